"""A table's cells as text. Arrow holds them in a tenth of the memory that Python's strings would take."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from ..._core.messages import listed
from ..._core.notices import InputError, notify
from ..._table.kinds import FIRST_ROWS
from ..._table.missing_codes import is_missing_word
from .delimited import Row, tidy_name

SAMPLE_COLUMN = "sample"
"""Holds the header's names, once a table is transposed."""
_CELLS_AT_ONCE = 2**18
_NUMBER = re.compile(r"[+-]?[0-9.,]+([eE][+-]?[0-9]+)?")
_ANNOTATION = re.compile(
    r"(entrez|gene|probe|transcript)([\W_]*(gene|id|length))*|chr(om(osome)?)?|start|end|pos|strand|length|g?weight",
    re.IGNORECASE,
)


class Grid(NamedTuple):
    labels: list[str]  # column: its name, which may be blank
    places: pd.Index  # row: where it is in the file
    cells: pa.Array  # row by row, without padding

    @classmethod
    def of(cls, labels: list[str], rows: Iterator[Row]) -> "Grid":
        lines: list[int] = []
        batches = []
        while batch := list(islice(rows, 1 + _CELLS_AT_ONCE // len(labels))):
            lines += [row.line for row in batch]
            cells = pa.array(list(chain.from_iterable(row.cells for row in batch)), pa.large_string())
            batches.append(compute.utf8_trim_whitespace(cells))
        if not lines:
            raise InputError("there are no rows below the header.")
        return cls(labels, pd.Index(lines, name="line"), pa.concat_arrays(batches))

    def column(self, position: int, n_rows: int | None = None) -> pa.Array:
        """Its first `n_rows` cells, or all."""
        return self.cells.take(np.arange(position, len(self.cells), len(self.labels))[:n_rows])

    def first_cells(self, position: int) -> list[str]:
        return self.column(position, FIRST_ROWS).to_pylist()

    def is_empty(self, position: int) -> bool:
        return not compute.max(compute.binary_length(self.column(position))).as_py()

    def transposed(self) -> "Grid":
        """The first column names the variables. Those beside it that describe them are no samples."""
        width = len(self.labels)
        names_at, *others = [at for at in range(width) if self.labels[at] or not self.is_empty(at)]
        annotations = self._annotations(others)
        samples = [at for at in others if at not in annotations]
        if not samples:
            raise InputError("--transpose leaves no sample. Leave it out if each row is an observation.")
        if annotations:
            left_out = [self.labels[at] for at in annotations]
            notify("rows_left_out", f"The columns {listed(left_out)} describe the rows, so they are no samples.")
        names = [SAMPLE_COLUMN, *self._names_of_rows(names_at)]
        n_cells = len(self.cells)
        with_labels = pa.concat_arrays([self.cells, pa.array(self.labels, pa.large_string())])
        starts = np.r_[n_cells, 0:n_cells:width]  # of the labels, and of each row
        cells = with_labels.take(np.add.outer(samples, starts).ravel())
        return Grid(names, pd.Index(np.array(samples) + 1, name="column"), cells)

    def _annotations(self, positions: list[int]) -> Collection[int]:
        """Named as annotations are, or holding text where most columns hold numbers."""
        with_text = [at for at in positions if not self._has_mostly_numbers(at)]
        named = [at for at in positions if _ANNOTATION.fullmatch(self.labels[at])]
        return sorted({*named, *(with_text if 2 * len(with_text) < len(positions) else ())})

    def _has_mostly_numbers(self, position: int) -> bool:
        cells = [cell for cell in self.first_cells(position) if cell and not is_missing_word(cell)]
        return 2 * sum(_NUMBER.fullmatch(cell) is not None for cell in cells) >= len(cells)

    def _names_of_rows(self, position: int) -> list[str]:
        """Tables of genes often repeat a symbol, or lack one. The line then tells the rows apart."""
        names = list(map(tidy_name, self.column(position).to_pylist()))
        counts = Counter([*names, SAMPLE_COLUMN, ""])
        pairs = zip(names, self.places, strict=True)
        return [name if counts[name] == 1 else f"{name} (line {line})".strip() for name, line in pairs]
