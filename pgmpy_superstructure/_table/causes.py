"""Hidden causes as further columns of a table, which no row has. A search or a fit gives them draws."""

from itertools import count, islice
from typing import NamedTuple

import numpy as np

from .column import Clustering, Column, Kind
from .schema import Schema
from .table import Table

FEWEST_CHILDREN = 3
"""Of a hidden cause. With fewer, the rows cannot tell it from an arc."""
MOST_TOLD_BY_A_COLUMN = 0.85
"""Of a cause's variance or entropy. With more, it only stands for that column's states."""


def cause_names(schema: Schema, n_causes: int) -> list[str]:
    """The next of "hidden 1", "hidden 2" and so on, but for any that a column has."""
    taken = {str(name).casefold() for name in (*schema.names, *schema.roles.names, *schema.roles.set_aside)}
    return list(islice((name for number in count(1) if (name := f"hidden {number}") not in taken), n_causes))


def blank_causes(names: list[str], table: Table, n_states: int = 0) -> list[Column]:
    """Measurements or, with states, categories. Each counts as being as alike within a cluster as any column is."""
    clustering = Clustering(*np.max([column.clustering for column in table.columns], axis=0).tolist())
    kind: Kind = "category" if n_states else "measurement"
    states = tuple(f"class {number + 1}" for number in range(n_states))
    return [Column(name, kind, states, clustering=clustering, is_hidden=True) for name in names]


class Support(NamedTuple):
    """The evidence for a cause, against the best network without it.

    It is kept by row, so that a resample can be judged without a new fit (Kishino, Miyata and Hasegawa 1990).
    """

    gains: np.ndarray  # row: in log-likelihood
    charge: float  # how much greater the penalty is with the cause

    @classmethod
    def of(cls, gains: np.ndarray, gain_in_score: float) -> "Support":
        return cls(gains, float(gains.sum()) - gain_in_score)

    def holds_in(self, rows: np.ndarray, share_of_penalty: float) -> bool:
        return bool(self.gains[rows].sum() > share_of_penalty * self.charge)
