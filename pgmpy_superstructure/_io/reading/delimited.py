"""The rows of a delimited text file, each with its line number."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ..._core.notices import InputError

# A tie goes to the earliest, since commas also occur inside numbers and names.
DELIMITERS = "\t;,|"
BREAK_IN_A_CELL = "\u2028"
"""Stands for a line break in the text of a sheet, whose lines must remain its rows."""


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Text:
    """The file from `first_line` on. Walking its rows is slow: it serves to sample them and to place faults."""

    utf8: bytes
    delimiter: str
    first_line: int

    def stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.utf8)
        for _ in islice(stream, self.first_line - 1):
            pass
        return stream

    def rows(self) -> Iterator[Row]:
        reader = csv.reader(map(bytes.decode, self.stream()), delimiter=self.delimiter, skipinitialspace=True)
        line = self.first_line
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield Row(line, cells)
                line = self.first_line + reader.line_num
        except csv.Error:
            raise InputError(f"line {line} has a cell that does not end: look for an unclosed quote.") from None

    def locate(self, position: int, label: str) -> str:
        """In words, where the column at this position first has the label."""
        return next((f"line {row.line}" for row in self.rows() if tidy(row.cells[position]) == label), "a row")


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().replace(BREAK_IN_A_CELL, "\n"))


def tidy_name(cell: str) -> str:
    return " ".join(tidy(cell).splitlines())


def as_utf8(content: bytes, encoding: str | None) -> bytes:
    encoding = encoding or "utf-8"
    advice = "Give its encoding with --encoding (often cp1252 or utf-16), or save it as UTF-8 CSV."
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known text encoding.") from None
    except UnicodeError as error:
        raise InputError(f"the file is not {encoding} text ({error}). {advice}") from None
    if "\0" in text:
        raise InputError(f"the file is not {encoding} text (it holds NUL characters). {advice}")
    return text.removeprefix("\ufeff").encode()
