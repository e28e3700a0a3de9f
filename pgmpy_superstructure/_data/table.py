"""The data as the flat arrays that kernels read."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

Kind = Literal["discrete", "continuous", "mixed"]
StateNames = Mapping[Hashable, Sequence[Any]]
_BLOCK_CELLS = 2**16  # fits the cache
_ALL = slice(None)


@dataclass(frozen=True)
class Table:
    """Variable `v` is column `names[v]`: state codes if `states[v]` is a list, else floats."""

    names: list[Hashable]
    columns: list[np.ndarray]  # for each variable: row
    states: list[list[Any] | None]
    constant: np.ndarray  # not where a second state is declared, since that alone changes a score
    is_resample: bool = False  # repeated rows fit exactly by chance, which is no fault of the data
    outliers: dict[Hashable, str] = field(default_factory=dict)  # the rows, in words, that dominate a column
    blank: np.ndarray | None = None  # variable x row: the cell is a gap, and holds a stand-in
    fixed: np.ndarray | None = None  # variable x row: an experiment set the cell
    places: np.ndarray | None = None  # variable: its place among the caller's columns, if that is not its number
    share_of_penalty: float = 1.0  # that the scores of "auto" charge. Less where the rows understate the evidence

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def kind(self) -> Kind:
        """Constant columns take no edge, so they have no say in the kind."""
        continuous = {states is None for states, flat in zip(self.states, self.constant, strict=True) if not flat}
        return "mixed" if len(continuous) == 2 else "continuous" if True in continuous else "discrete"

    def with_rows(self, rows: np.ndarray) -> "Table":
        """The stand-ins in the gaps follow from these rows alone."""
        table = self._masked((slice(None), rows))
        columns = [column[rows] for column in self.columns]
        if table.blank is not None:
            columns = [with_stand_ins(column[~gaps], gaps) for column, gaps in zip(columns, table.blank, strict=True)]
        return table.with_columns(columns)

    def with_columns(self, columns: list[np.ndarray]) -> "Table":
        return replace(self, columns=columns, constant=_constant(columns, self.states), is_resample=True)

    def charging(self, share_of_penalty: float) -> "Table":
        return replace(self, share_of_penalty=share_of_penalty * self.share_of_penalty)

    def reordered(self, order: np.ndarray) -> "Table":
        """With these variables, in this order."""
        names, columns = [self.names[v] for v in order], [self.columns[v] for v in order]
        states = [self.states[v] for v in order]
        table = replace(self, names=names, columns=columns, states=states, constant=self.constant[order], places=order)
        return table._masked(order)

    def _masked(self, index: Any) -> "Table":
        blank, fixed = (None if mask is None else mask[index] for mask in (self.blank, self.fixed))
        return replace(self, blank=blank, fixed=fixed)

    def gaps(self, variables: np.ndarray | slice = _ALL) -> np.ndarray:
        """Variable x row: the blank cells, but for those of a constant or empty column, which keep their stand-ins."""
        if self.blank is None:
            return np.zeros((len(self.constant[variables]), self.n_rows), bool)
        blank = self.blank[variables]
        return blank & ~(self.constant[variables] | blank.all(axis=1))[:, None]

    def observed(self, variable: int) -> np.ndarray:
        """The column without its gaps, unless it has nothing else."""
        column = self.columns[variable]
        return column if self.blank is None or self.blank[variable].all() else column[~self.blank[variable]]

    def names_of(self, variables: Iterable[int]) -> list[Hashable]:
        """In the caller's order."""
        return [self.names[v] for v in sorted(variables, key=None if self.places is None else self.places.__getitem__)]

    def standardised(self) -> tuple["Table", np.ndarray]:
        """The table with each measurement at mean 0 and deviation 1, and the logarithm of each divisor."""
        columns, log_scales = list(self.columns), np.zeros(len(self.names))
        for v in (v for v, states in enumerate(self.states) if states is None and not self.constant[v]):
            spread = np.ptp(columns[v])
            within_range = (columns[v] - columns[v].mean()) / spread  # squares of the raw values may overflow
            deviation = within_range.std()
            columns[v], log_scales[v] = within_range / deviation, np.log(spread * deviation)
        return replace(self, columns=columns), log_scales

    def standardised_rows(self, variables: np.ndarray) -> np.ndarray:
        """Variable x row of some measurements that vary: NaN in the gaps, and else at mean 0 and deviation 1."""
        rows = np.array([self.columns[v] for v in variables])
        if self.blank is not None:
            rows[self.blank[variables]] = np.nan
        rows -= np.nanmean(rows, axis=1, keepdims=True)
        rows /= np.nanmax(np.abs(rows), axis=1, keepdims=True)  # keeps squares within range
        return rows / np.nanstd(rows, axis=1, keepdims=True)

    def to_frame(self, names: Sequence[Hashable]) -> pd.DataFrame:
        """The table for pgmpy's own objects, with state codes as labels, since pgmpy sorts labels."""
        columns = [
            column if states is None and not constant else pd.Categorical(column)
            for column, states, constant in zip(self.columns, self.states, self.constant, strict=True)
        ]
        return pd.DataFrame(dict(enumerate(columns))).set_axis(pd.Index(names, tupleize_cols=False), axis=1)


def table_of(names: list[Hashable], columns: list[np.ndarray], states: list[list[Any] | None]) -> Table:
    return Table(names, columns, states, _constant(columns, states))


def with_stand_ins(values: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
    """A column of these values, with their median or the first state in the gaps."""
    stand_in = np.median(values) if values.dtype == float and len(values) else 0
    column = np.full(len(is_blank), stand_in, values.dtype)
    column[~is_blank] = values
    return column


def _constant(columns: list[np.ndarray], states: list[list[Any] | None]) -> np.ndarray:
    pairs = zip(columns, states, strict=True)
    return np.array([c[0] == c[-1] and c.min() == c.max() if s is None else len(s) == 1 for c, s in pairs])


def measurement_blocks(table: Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The measurements that vary, some at a time: their numbers, and variable x row at mean 0 and deviation 1."""
    varying = np.flatnonzero(np.array([states is None for states in table.states]) & ~table.constant)
    step = 1 + _BLOCK_CELLS // table.n_rows
    for variables in (varying[first : first + step] for first in range(0, len(varying), step)):
        block = np.array([table.columns[v] for v in variables])
        block -= block.mean(axis=1, keepdims=True)
        block /= np.ptp(block, axis=1, keepdims=True)  # keeps squares within range
        block /= np.sqrt(np.square(block).mean(axis=1, keepdims=True))
        yield variables, block
