"""Read a table, as people and programs really save it, into a typed DataFrame."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from .._core.messages import require_columns
from .._data.table import MANY_STATES, MAX_COLUMNS
from .columns import WHOLE_NUMBER, label_column, type_column
from .delimited import DELIMITERS, Row, Text, tidy, tidy_name
from .formats import read_content

_SAMPLE_ROWS = 200

_FRACTION = {mark: re.compile(rf"[+-]?[0-9]*[{mark}][0-9]+([eE][+-]?[0-9]+)?") for mark in ".,"}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_TOTALS_LABEL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def read_table(
    path: Path,
    *,
    encoding: str = "utf-8",
    na: Collection[str] = ("NA",),
    decimal: str | None = None,
    header_line: int | None = None,
    no_header: bool = False,
    separator: str | None = None,
    sheet: str | None = None,
    ignore: Collection[str] = (),
    categorical: Collection[str] = (),
) -> pd.DataFrame:
    """Read columns of text as Categorical, of whole numbers as integers, and of other numbers as floats.

    Empty cells and those in `na` are missing. The columns in `ignore` are left out unchecked, and those in
    `categorical` keep their labels as written. The index says where each row is in the file.
    Errors and warnings name the command line's flags.
    """
    if no_header and header_line:
        raise ValueError("--no-header and --header-line contradict each other. Choose one.")
    utf8, delimiter, is_named = read_content(path, encoding, sheet, decimal)
    if (delimiter and separator) or (is_named and (no_header or header_line)):
        flag = "--separator" if separator else "--no-header" if no_header else "--header-line"
        raise ValueError(f"{flag} does not apply to a file of this format. Leave it out.")
    if is_named:
        header_line, decimal = 1, decimal or "."
    delimiter = delimiter or _given_delimiter(separator) or _find_delimiter(utf8, header_line or 1)
    if delimiter == " ":
        utf8 = re.sub(rb"(?m)^ +| +$", b"", utf8.replace(b"\t", b" "))
    text = Text(utf8, delimiter, header_line or 1)
    rows = list(islice(text.rows(), _SAMPLE_ROWS))
    if not rows:
        raise _no_table(header_line or 1)
    header, *sample = rows if header_line else _skip_titles(rows, no_header)
    if no_header:
        header, sample = Row(header.line, [f"V{at + 1}" for at in range(len(header.cells))]), [header, *sample]
    if len(header.cells) == 1 and separator:
        raise ValueError(f"--separator {separator} leaves one column. Give the character that is between the cells.")
    if not sample:
        raise ValueError(f"there are no rows below the header on line {header.line}.")

    labels = _header_labels(header, sample)
    _require_width(iter(sample), len(labels), header)
    _check_selection(labels, ignore, categorical)
    body = Text(utf8, text.delimiter, sample[0].line)
    as_written = {*ignore, *categorical}
    typed = [position for position, label in enumerate(labels) if label not in as_written]
    decimal = decimal or _find_decimal_mark(sample, typed, text.delimiter)
    missing = {"", *map(tidy, na)}

    cells = _parse(body, header, len(labels), _measurement_positions(sample, typed, decimal), decimal, missing)
    names = _name_columns(header, labels, ignore, cells, body)
    if not (no_header or is_named):
        _warn_if_header_is_data(header, names, cells, decimal)
    # An ignored column of identifiers is the likeliest place for the word "Total".
    _warn_if_last_row_is_totals(cells[next(at for at, label in enumerate(labels) if label)])
    _warn_of_odd_end_rows(cells[list(names)], sample[0].line)
    return pd.DataFrame(
        {
            name: label_column(cells[position], name, decimal, missing)
            if name in as_written
            else type_column(cells[position], name, position, body, decimal, missing)
            for position, name in names.items()
        }
    ).set_axis(_places(body, len(cells)))


def _places(body: Text, n_rows: int) -> pd.Index:
    if body.utf8.rstrip().count(b"\n", body.stream().tell()) + 1 == n_rows:
        return pd.RangeIndex(body.first_line, body.first_line + n_rows, name="line")
    lines = [row.line for row in body.rows()]
    return pd.Index(lines, name="line") if len(lines) == n_rows else pd.RangeIndex(1, n_rows + 1, name="row")


def _given_delimiter(separator: str | None) -> str | None:
    if separator is None:
        return None
    words = {"space": " ", "tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
    delimiter = words.get(separator.lower(), separator)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter.isalnum() or delimiter in '"\r\n\0':
        raise ValueError(f"--separator must be one punctuation mark, or the word space or tab, not {separator!r}.")
    return delimiter


def _no_table(first_line: int) -> ValueError:
    return ValueError("the file is empty." if first_line == 1 else f"--header-line {first_line} is past the table.")


def _header_labels(header: Row, sample: list[Row]) -> list[str]:
    """A label for each cell of a row, blank where the header has none."""
    labels = list(map(tidy_name, header.cells))
    if any(len(row.cells) != len(labels) + 1 for row in sample):
        return labels
    # Either each row ends in a delimiter, or it starts with a row name, to which R's write.table gives no header cell.
    return ["", *labels] if any(row.cells[-1].strip() for row in sample) else [*labels, ""]


def _check_selection(labels: list[str], ignore: Collection[str], categorical: Collection[str]) -> None:
    names = list(filter(None, labels))
    require_columns("--ignore", ignore, names)
    require_columns("--categorical", categorical, names)
    n_kept = len(set(names).difference(ignore))
    if ignore and not n_kept:
        raise ValueError("--ignore leaves no column. Keep those to learn from.")
    if n_kept > MAX_COLUMNS:
        raise ValueError(
            f"the file has {n_kept:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select fewer, and check that each row is an observation."
        )


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _find_delimiter(utf8: bytes, first_line: int) -> str:
    lines = islice(filter(bytes.strip, Text(utf8, ",", first_line).stream()), _SAMPLE_ROWS)
    head = b"".join(lines)
    if not re.search(rb'[^\s,;|"]', head):
        raise _no_table(first_line)
    agreeing_rows = {}
    for delimiter in DELIMITERS:
        try:
            agreeing_rows[delimiter] = _usual_width(list(Text(head, delimiter, 1).rows()))[1]
        except ValueError:  # A long line is one endless cell to the wrong delimiter.
            agreeing_rows[delimiter] = int(delimiter.encode() in head)
    best = max(DELIMITERS, key=agreeing_rows.__getitem__)
    if not agreeing_rows[best]:
        raise ValueError("the file has only one column. Name what separates its cells, as in --separator space.")
    return best


def _skip_titles(rows: list[Row], no_header: bool) -> list[Row]:
    """Drop the leading rows that have one filled cell."""
    start = next((i for i, row in enumerate(rows) if sum(bool(cell.strip()) for cell in row.cells) > 1), 0)
    if no_header:  # a first row may have gaps
        return rows if len(rows[0].cells) == len(rows[start].cells) else rows[start:]
    # In a table of two columns, such a row may as well be a header that lacks a name.
    if start and len(rows[start].cells) == len(rows[start - 1].cells) == 2:
        raise ValueError(
            f"line {rows[start - 1].line} is either a title or a header with a blank name. "
            "Name both columns, or give the header's line with --header-line."
        )
    if start:
        warnings.warn(f"Line {rows[start].line} is taken as the header (--header-line changes that).", stacklevel=2)
    return rows[start:]


def _require_width(rows: Iterator[Row], width: int, header: Row) -> None:
    for row in rows:
        if len(row.cells) != width:
            if any("\n" in cell for cell in row.cells):
                raise ValueError(f"line {row.line} runs on into the next lines: look for an unclosed quote.")
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cell(s), but the header on line {header.line} calls for "
                f"{width}. Correct the row, or give the header's line with --header-line."
            )


def _find_decimal_mark(sample: list[Row], positions: list[int], delimiter: str) -> str:
    usual, other = (",", ".") if delimiter == ";" else (".", ",")

    def fractions(mark: str) -> Iterator[tuple[int, str]]:
        cells = ((row.line, row.cells[position]) for row in sample for position in positions)
        return ((line, cell) for line, cell in cells if _FRACTION[mark].fullmatch(cell.strip()))

    if any(fractions(usual)) or not any(fractions(other)):
        return usual
    if delimiter == "," or all(_MAYBE_THOUSANDS.fullmatch(cell.strip()) for _, cell in fractions(other)):
        line, cell = next(fractions(other))
        raise ValueError(
            f"line {line} has {cell!r}, where {other!r} may or may not be the decimal mark. "
            f"Say which mark the file uses: --decimal {other} or --decimal {usual}"
        )
    return other


def _measurement_positions(sample: list[Row], positions: list[int], decimal: str) -> list[int]:
    columns = list(zip(*(row.cells for row in sample), strict=True))
    return [
        position
        for position in positions
        if sum(bool(_FRACTION[decimal].fullmatch(cell.strip())) for cell in set(columns[position])) > MANY_STATES
    ]


def _parse(
    body: Text, header: Row, width: int, measurements: list[int], decimal: str, missing: set[str]
) -> pd.DataFrame:
    """Parse `measurements` as floats and the rest as categories, so that Python sees each distinct label only once."""
    try:
        cells = pd.read_csv(
            body.stream(),
            sep=body.delimiter,
            header=None,
            names=range(width),
            # Asked for "category", some versions of pandas convert labels such as 1 and TRUE.
            dtype=dict.fromkeys(range(width), "object") | dict.fromkeys(measurements, "float64"),
            decimal=decimal,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=dict.fromkeys(measurements, missing),
        )
    except pd.errors.ParserError as error:
        _require_width(body.rows(), width, header)
        if "EOF inside string" in str(error):
            raise ValueError(f"line {max(row.line for row in body.rows())} has an unclosed quote.") from None
        raise
    except ValueError:
        if not measurements:
            raise
        # Some measurement is not a number. Reading it as text lets the message name it.
        return _parse(body, header, width, [], decimal, missing)

    cells = pd.DataFrame(
        {
            position: column.astype("category") if column.dtype == object else column
            for position, column in cells.items()
        }
    )

    # pandas pads short rows, and cuts a long one that starts a chunk, without a word.
    delimiters = body.utf8.count(body.delimiter.encode(), body.stream().tell())
    if delimiters != len(cells) * (width - 1) or _is_blank(cells[width - 1]).any():
        _require_width(body.rows(), width, header)

    is_empty_row = reduce(np.logical_and, (_is_blank(column) for _, column in cells.items()))
    return cells[~is_empty_row].reset_index(drop=True) if is_empty_row.any() else cells


def _is_blank(column: pd.Series) -> np.ndarray:
    if not isinstance(column.array, pd.Categorical):
        return np.isnan(column.to_numpy())
    # The last entry serves code -1, a cell that pandas made up.
    return np.array([not label.strip() for label in column.array.categories.tolist()] + [True])[column.array.codes]


def _name_columns(
    header: Row, labels: list[str], ignore: Collection[str], cells: pd.DataFrame, body: Text
) -> dict[int, str]:
    """Names by position, leaving out row names, ignored columns and unnamed ones that are wholly empty."""
    names = {
        position: name
        for position, name in enumerate(labels)
        if name not in ignore and (name or not _is_blank(cells[position]).all())
    }

    if names.get(0) == "" and cells[0].dtype == "category" and cells[0].is_unique:
        del names[0]
        if not all(map(WHOLE_NUMBER.fullmatch, map(str.strip, cells[0]))):
            warnings.warn("The first column has no name, so it is taken as row names and left out.", stacklevel=2)
    elif names.get(0) == "" and len(header.cells) < len(labels):
        _require_width(body.rows(), len(header.cells), header)

    positions = defaultdict(list)
    for position, name in names.items():
        positions[name].append(str(position + 1))
    faults = [
        f"repeats {name!r} in columns {', '.join(places)}" if name else f"has no name for column {', '.join(places)}"
        for name, places in positions.items()
        if not name or len(places) > 1
    ]
    if faults:
        raise ValueError(
            f"the header on line {header.line} {' and '.join(faults[:5])}. "
            "Give each column a name of its own, or give the header's line with --header-line."
        )
    return names


def _warn_if_header_is_data(header: Row, names: dict[int, str], cells: pd.DataFrame, decimal: str) -> None:
    is_numbering = all(map(WHOLE_NUMBER.fullmatch, names.values())) and set(np.diff([*map(int, names.values())])) == {1}
    like_data = {
        position: bool(_FRACTION[decimal].fullmatch(name) or (WHOLE_NUMBER.fullmatch(name) and not is_numbering))
        or cells[position].eq(name).any()
        for position, name in names.items()
    }
    # An identifier in the first row recurs no more than any other.
    n_unlike = sum(not is_like for is_like in like_data.values())
    if not n_unlike or (n_unlike == 1 < len(names) - 1 and cells[min(like_data, key=like_data.__getitem__)].is_unique):
        warnings.warn(
            f"The header on line {header.line} looks like a row of data. If the file has none, give --no-header. "
            "If it is repeated further down, delete the repeat.",
            stacklevel=2,
        )


def _warn_if_last_row_is_totals(first_column: pd.Series) -> None:
    label = first_column.iloc[-1]
    if _TOTALS_LABEL.fullmatch(str(label).strip()) and first_column.eq(label).sum() == 1:
        warnings.warn(f"The last row, {label!r}, is read as data. If it holds totals, delete it.", stacklevel=2)


def _warn_of_odd_end_rows(cells: pd.DataFrame, first_line: int) -> None:
    """A header, units or a footnote shows as labels that no other row has, in columns whose labels otherwise recur."""
    columns = [column for _, column in cells.items() if column.dtype == "category"]
    recurring = [column for column in columns if len(column.cat.categories) <= len(column) / 5]
    advice = {
        0: (f"Line {first_line}", "If it is the header, give --header-line; if it holds units, delete it."),
        -1: ("The last row", "If it is a footnote, delete it."),
    }
    for row, (place, remedy) in advice.items():
        filled = [column for column in recurring if not _is_blank(column.iloc[[row]])[0]]
        if len(recurring) > 1 and filled and all(column.eq(column.iloc[row]).sum() == 1 for column in filled):
            label = filled[0].iloc[row].strip()[:40]
            warnings.warn(f"{place} is read as data, but is like no other row ({label!r}). {remedy}", stacklevel=2)
