"""Find how a text file is laid out: its delimiter, titles, header and decimal mark."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ..._core.notices import InputError, notify
from .delimited import DELIMITERS, Row, Text, tidy_name

SAMPLE_ROWS = 200

FRACTION = {mark: re.compile(rf"[+-]?[0-9]*[{mark}][0-9]+([eE][+-]?[0-9]+)?") for mark in ".,"}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def given_delimiter(separator: str | None) -> str | None:
    if separator is None:
        return None
    words = {"space": " ", "tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
    delimiter = words.get(separator.lower(), separator)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter.isalnum() or delimiter in '"\r\n\0':
        raise InputError(f"--separator must be one punctuation mark, or the word space or tab, not {separator!r}.")
    return delimiter


def no_table(first_line: int) -> InputError:
    return InputError("the file is empty." if first_line == 1 else f"--header-line {first_line} is past the table.")


def header_labels(header: Row, sample: list[Row]) -> list[str]:
    """A label for each cell of a row, blank where the header has none."""
    labels = list(map(tidy_name, header.cells))
    if any(len(row.cells) != len(labels) + 1 for row in sample):
        return labels
    # Either each row ends in a delimiter, or it starts with a row name, to which R's write.table gives no header cell.
    return ["", *labels] if any(row.cells[-1].strip() for row in sample) else [*labels, ""]


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def find_delimiter(utf8: bytes, first_line: int, may_have_one_column: bool = False) -> str:
    lines = islice(filter(bytes.strip, Text(utf8, ",", first_line).stream()), SAMPLE_ROWS)
    head = b"".join(lines)
    if not re.search(rb'[^\s,;|"]', head):
        raise no_table(first_line)
    agreeing_rows = {}
    for delimiter in DELIMITERS:
        try:
            agreeing_rows[delimiter] = _usual_width(list(Text(head, delimiter, 1).rows()))[1]
        except InputError:  # A long line is one endless cell to the wrong delimiter.
            agreeing_rows[delimiter] = int(delimiter.encode() in head)
    best = max(DELIMITERS, key=agreeing_rows.__getitem__)
    if not (agreeing_rows[best] or may_have_one_column):
        raise InputError("the file has only one column. Name what separates its cells, as in --separator space.")
    return best


def skip_titles(rows: list[Row], no_header: bool) -> list[Row]:
    """Drop the leading rows that have one filled cell."""
    start = next((i for i, row in enumerate(rows) if sum(bool(cell.strip()) for cell in row.cells) > 1), 0)
    if no_header:  # a first row may have gaps
        return rows if len(rows[0].cells) == len(rows[start].cells) else rows[start:]
    # In a table of two columns, such a row may as well be a header that lacks a name.
    if start and len(rows[start].cells) == len(rows[start - 1].cells) == 2:
        raise InputError(
            f"line {rows[start - 1].line} is either a title or a header with a blank name. "
            "Name both columns, or give the header's line with --header-line."
        )
    if start:
        notify("header_line", f"Line {rows[start].line} is taken as the header.", "--header-line changes that.")
    return rows[start:]


def require_width(rows: Iterator[Row], width: int, header: Row) -> None:
    for row in rows:
        if len(row.cells) != width:
            if any("\n" in cell for cell in row.cells):
                raise InputError(f"line {row.line} runs on into the next lines: look for an unclosed quote.")
            raise InputError(
                f"line {row.line} has {len(row.cells)} cell(s), but the header on line {header.line} calls for "
                f"{width}. Correct the row, or give the header's line with --header-line."
            )


def find_decimal_mark(sample: list[Row], positions: list[int], delimiter: str) -> str:
    """The one that goes with the delimiter, unless the sample clearly has only the other."""
    usual, other = (",", ".") if delimiter == ";" else (".", ",")

    def fractions(mark: str) -> Iterator[tuple[int, str]]:
        cells = ((row.line, row.cells[position]) for row in sample for position in positions)
        return ((line, cell) for line, cell in cells if FRACTION[mark].fullmatch(cell.strip()))

    if any(fractions(usual)) or not any(fractions(other)):
        return usual
    if delimiter == "," or all(_MAYBE_THOUSANDS.fullmatch(cell.strip()) for _, cell in fractions(other)):
        line, cell = next(fractions(other))
        raise InputError(
            f"line {line} has {cell!r}, where {other!r} may or may not be the decimal mark. "
            f"Say which mark the file uses: --decimal {other} or --decimal {usual}"
        )
    return other
