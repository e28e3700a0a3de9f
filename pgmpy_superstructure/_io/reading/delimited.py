"""The rows of a delimited text file, each with its line number."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..._core.notices import InputError

# A tie goes to the earliest, since commas also occur inside numbers and names.
DELIMITERS = "\t;,|"
SAMPLE_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: list[str]


def delimited_rows(utf8: bytes, delimiter: str, first_line: int = 1) -> Iterator[Row]:
    """Those that are not empty."""
    if delimiter == " ":  # any run of blanks, and none at the ends of a line
        utf8 = re.sub(rb"(?m)^ +| +$", b"", utf8.replace(b"\t", b" "))
    is_past_the_end = False

    def lines() -> Iterator[str]:
        nonlocal is_past_the_end
        yield from map(bytes.decode, _lines_from(utf8, first_line))
        is_past_the_end = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            if is_past_the_end:  # the reader was still looking for a closing quote
                raise csv.Error
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error:
        raise InputError(f"line {line} has a cell that does not end: look for an unclosed quote.") from None


def _lines_from(utf8: bytes, first_line: int) -> Iterator[bytes]:
    return islice(io.BytesIO(utf8), first_line - 1, None)


def given_delimiter(separator: str | None) -> str | None:
    if separator is None:
        return None
    words = {"space": " ", "tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
    delimiter = words.get(separator.lower(), separator)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter.isalnum() or delimiter in '"\r\n\0':
        raise InputError(f"--separator must be one punctuation mark, or the word space or tab, not {separator!r}.")
    return delimiter


def find_delimiter(utf8: bytes, first_line: int, may_have_one_column: bool = False) -> str:
    """The one under which most of the first rows have the same number of cells."""
    head = b"".join(islice((line for line in _lines_from(utf8, first_line) if line.strip()), SAMPLE_ROWS))
    if not re.search(rb'[^\s,;|"]', head):
        raise no_table(first_line)
    agreeing_rows = {delimiter: _n_rows_of_one_width(head, delimiter) for delimiter in DELIMITERS}
    best = max(DELIMITERS, key=agreeing_rows.__getitem__)
    if not (agreeing_rows[best] or may_have_one_column):
        raise InputError("the file has only one column. Name what separates its cells, as in --separator space.")
    return best


def _n_rows_of_one_width(head: bytes, delimiter: str) -> int:
    widths = Counter[int]()
    try:
        for row in delimited_rows(head, delimiter):
            widths[len(row.cells)] += len(row.cells) > 1
    except InputError:  # The head may end within a cell, and a long line is one endless cell to the wrong delimiter.
        widths[0] = delimiter.encode() in head
    return max(widths.values(), default=0)


def no_table(first_line: int) -> InputError:
    return InputError("the file is empty." if first_line == 1 else f"--header-line {first_line} is past the table.")


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def tidy_name(cell: str) -> str:
    return " ".join(tidy(cell).splitlines())
