"""Read a table, as people and programs really save it, into a typed DataFrame."""

import re
import warnings
from collections import defaultdict
from collections.abc import Collection
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from .._core.messages import listed, require_columns
from .._data.columns import MANY_STATES
from .._data.frames import MAX_COLUMNS
from .columns import WHOLE_NUMBER, is_blank, label_column, type_column
from .delimited import Row, Text, tidy
from .formats import read_content
from .layout import (
    FRACTION,
    SAMPLE_ROWS,
    find_decimal_mark,
    find_delimiter,
    given_delimiter,
    header_labels,
    no_table,
    require_width,
    skip_titles,
)
from .oddities import warn_if_header_is_data, warn_if_last_row_is_totals, warn_of_odd_end_rows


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
    only: Collection[str] | None = None,
    may_have_one_column: bool = False,
) -> pd.DataFrame:
    """Read columns of text as Categorical, of whole numbers as integers, and of other numbers as floats.

    Empty cells and those in `na` are missing. The columns in `ignore` are left out unchecked, and those in
    `categorical` keep their labels as written. With `only`, all other columns are ignored, and these may be absent.
    The index says where each row is in the file.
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
    delimiter = delimiter or given_delimiter(separator) or find_delimiter(utf8, header_line or 1, may_have_one_column)
    if delimiter == " ":
        utf8 = re.sub(rb"(?m)^ +| +$", b"", utf8.replace(b"\t", b" "))
    text = Text(utf8, delimiter, header_line or 1)
    rows = list(islice(text.rows(), SAMPLE_ROWS))
    if not rows:
        raise no_table(header_line or 1)
    header, *sample = rows if header_line else skip_titles(rows, no_header)
    if no_header:
        header, sample = Row(header.line, [f"V{at + 1}" for at in range(len(header.cells))]), [header, *sample]
    if len(header.cells) == 1 and separator:
        raise ValueError(f"--separator {separator} leaves one column. Give the character that is between the cells.")
    if not sample:
        raise ValueError(f"there are no rows below the header on line {header.line}.")

    labels = header_labels(header, sample)
    require_width(iter(sample), len(labels), header)
    if only is not None:
        if set(labels).isdisjoint(only):
            raise ValueError(f"the header on line {header.line} has none of the columns {listed(only)}.")
        ignore, categorical = set(labels).difference(only, [""]), set(labels).intersection(categorical)
    _check_selection(labels, ignore, categorical)
    body = Text(utf8, text.delimiter, sample[0].line)
    as_written = {*ignore, *categorical}
    typed = [position for position, label in enumerate(labels) if label not in as_written]
    decimal = decimal or find_decimal_mark(sample, typed, text.delimiter)
    missing = {"", *map(tidy, na)}

    cells = _parse(body, header, len(labels), _measurement_positions(sample, typed, decimal), decimal, missing)
    names = _name_columns(header, labels, ignore, cells, body)
    if not (no_header or is_named):
        warn_if_header_is_data(header, names, cells, decimal)
    # An ignored column of identifiers is the likeliest place for the word "Total".
    warn_if_last_row_is_totals(cells[next(at for at, label in enumerate(labels) if label)])
    warn_of_odd_end_rows(cells[list(names)], sample[0].line)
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


def _measurement_positions(sample: list[Row], positions: list[int], decimal: str) -> list[int]:
    columns = list(zip(*(row.cells for row in sample), strict=True))
    return [
        position
        for position in positions
        if sum(bool(FRACTION[decimal].fullmatch(cell.strip())) for cell in set(columns[position])) > MANY_STATES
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
        require_width(body.rows(), width, header)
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
    if delimiters != len(cells) * (width - 1) or is_blank(cells[width - 1]).any():
        require_width(body.rows(), width, header)

    is_empty_row = reduce(np.logical_and, (is_blank(column) for _, column in cells.items()))
    return cells[~is_empty_row].reset_index(drop=True) if is_empty_row.any() else cells


def _name_columns(
    header: Row, labels: list[str], ignore: Collection[str], cells: pd.DataFrame, body: Text
) -> dict[int, str]:
    """Names by position, leaving out row names, ignored columns and unnamed ones that are wholly empty."""
    names = {
        position: name
        for position, name in enumerate(labels)
        if name not in ignore and (name or not is_blank(cells[position]).all())
    }

    if names.get(0) == "" and cells[0].dtype == "category" and cells[0].is_unique:
        del names[0]
        if not all(map(WHOLE_NUMBER.fullmatch, map(str.strip, cells[0]))):
            warnings.warn("The first column has no name, so it is taken as row names and left out.", stacklevel=2)
    elif names.get(0) == "" and len(header.cells) < len(labels):
        require_width(body.rows(), len(header.cells), header)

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
