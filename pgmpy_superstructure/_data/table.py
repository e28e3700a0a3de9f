"""The data as the flat arrays that kernels read."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

Kind = Literal["discrete", "continuous", "mixed"]
StateNames = Mapping[Hashable, Sequence[Any]]


@dataclass(frozen=True)
class Table:
    """Variable `v` is column `names[v]`: state codes if `states[v]` is a list, else floats."""

    names: list[Hashable]
    columns: list[np.ndarray]  # for each variable: row
    states: list[list[Any] | None]
    constant: np.ndarray  # not where a second state is declared, since that alone changes a score
    is_resample: bool = False  # repeated rows fit exactly by chance, which is no fault of the data
    outliers: dict[Hashable, str] = field(default_factory=dict)  # the rows, in words, that dominate a column

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def kind(self) -> Kind:
        """Constant columns take no edge, so they have no say in the kind."""
        continuous = {states is None for states, flat in zip(self.states, self.constant, strict=True) if not flat}
        return "mixed" if len(continuous) == 2 else "continuous" if True in continuous else "discrete"

    def with_rows(self, rows: np.ndarray) -> "Table":
        return replace(table_of(self.names, [column[rows] for column in self.columns], self.states), is_resample=True)

    def standardised(self) -> tuple["Table", np.ndarray]:
        """The table with each measurement at mean 0 and deviation 1, and the logarithm of each divisor."""
        columns, log_scales = list(self.columns), np.zeros(len(self.names))
        for v in (v for v, states in enumerate(self.states) if states is None and not self.constant[v]):
            spread = np.ptp(columns[v])
            within_range = (columns[v] - columns[v].mean()) / spread  # squares of the raw values may overflow
            deviation = within_range.std()
            columns[v], log_scales[v] = within_range / deviation, np.log(spread * deviation)
        return replace(self, columns=columns), log_scales

    def to_frame(self, names: Sequence[Hashable]) -> pd.DataFrame:
        """The table for pgmpy's own objects, with state codes as labels, since pgmpy sorts labels."""
        columns = [
            column if states is None and not constant else pd.Categorical(column)
            for column, states, constant in zip(self.columns, self.states, self.constant, strict=True)
        ]
        return pd.DataFrame(dict(enumerate(columns))).set_axis(pd.Index(names, tupleize_cols=False), axis=1)


def table_of(names: list[Hashable], columns: list[np.ndarray], states: list[list[Any] | None]) -> Table:
    constant = [c.min() == c.max() if s is None else len(s) == 1 for c, s in zip(columns, states, strict=True)]
    return Table(names, columns, states, np.array(constant))
