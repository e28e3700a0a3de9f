"""A discrete variable as a table of probabilities, with a line for each group of its parents.

Where a group has few rows, its prior leans on the table with one parent less.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from ..._core.constants import MIN_GAIN
from .family import Family, Values
from .labelled import groups_index, states_index
from .node import CategoryNode, stored_array

MOST_CELLS_A_ROW = 4
"""The penalty of a larger table is beyond any fit."""
PLENTY_OF_ROWS = 20
"""A group with so many has the plain BDeu prior, whose direction then hardly matters."""
_MOST_PARENTS_FOR_TIES = 4  # with more, following every tie could take factorial time
_LEAST_PROBABILITY = 1e-12  # of an extrapolated table; EM could never leave a probability of 0
_SUM_TOLERANCE = 0.01  # of a stored group's probabilities, as in pgmpy


@dataclass(frozen=True, eq=False)
class TableNode(CategoryNode):
    table: np.ndarray  # group x state

    stored_key = "table"
    is_plain = True
    is_compiled = True
    fewest_group_rows = 5  # a regression borrows from the other groups, and a table cannot

    @classmethod
    def takes(cls, family: Family) -> bool:
        return (family.column.is_category or family.column.is_ordered) and not family.measurements

    @classmethod
    def suits(cls, family: Family, n_rows: float) -> bool:
        return family.n_groups == 1 or family.n_groups * family.n_states <= MOST_CELLS_A_ROW * n_rows

    @classmethod
    def n_parameters(cls, family: Family) -> int:
        return family.n_groups * (family.n_states - 1)

    @classmethod
    def fit(cls, family: Family, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        """Without smoothing, a group that has no rows is uniform, as in pgmpy."""
        cells = family.groups(values) * family.n_states + values[family.child]
        counts = np.bincount(cells, weights, family.n_groups * family.n_states)
        parent_axes = [size for size in family.category_sizes if size > 1]
        table = _probabilities(counts.reshape(*parent_axes, family.n_states), smoothing)
        return cls(family, table.reshape(-1, family.n_states))

    @cached_property
    def _logarithms(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.table)

    def probabilities(self, values: Values) -> np.ndarray:
        return self.table[self.family.groups(values)]

    def log_density(self, values: Values) -> np.ndarray:
        return self._logarithms[self.family.groups(values), values[self.family.child]]

    def coordinates(self) -> np.ndarray:
        return self._logarithms.ravel()

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        table = special.softmax(coordinates.reshape(self.table.shape), axis=1)
        return replace(self, table=np.maximum(table, _LEAST_PROBABILITY))

    def labelled(self) -> pd.DataFrame:
        return pd.DataFrame(self.table.T, states_index(self.family.column), groups_index(self.family), copy=True)

    def stored(self) -> dict[str, Any]:
        return {"table": self.table.T.tolist()}

    @classmethod
    def restored(cls, family: Family, stored: dict[str, Any]) -> Self:
        table = stored_array(stored, "table", (family.n_states, family.n_groups)).T
        if (table < 0).any() or not np.allclose(table.sum(axis=1), 1, atol=_SUM_TOLERANCE):
            raise ValueError("a variable's table does not hold probabilities")
        return cls(family, np.ascontiguousarray(table))


def _probabilities(counts: np.ndarray, smoothing: float) -> np.ndarray:
    """`counts` has an axis for each parent, of length 1 once that is dropped, and then the child's states."""
    totals = counts.sum(axis=-1, keepdims=True)
    prior = np.full(counts.shape, smoothing / counts.size)
    parents = [axis for axis, size in enumerate(counts.shape[:-1]) if size > 1]
    if smoothing and parents and totals.min() < PLENTY_OF_ROWS:
        # Half the sample size is what BDeu gives a group in the smallest table with a parent.
        simpler_prior = smoothing / 2 * _simpler_probabilities(counts, parents, smoothing)
        thinness = (1 - totals / PLENTY_OF_ROWS).clip(min=0)
        prior = (1 - thinness) * prior + thinness * simpler_prior
    smoothed = counts + prior
    smoothed[smoothed.sum(axis=-1) == 0] = 1
    return smoothed / smoothed.sum(axis=-1, keepdims=True)


def _simpler_probabilities(counts: np.ndarray, parents: list[int], smoothing: float) -> np.ndarray:
    """Without the parent that BIC misses least. Where parents tie, as copies do, their tables are averaged."""
    candidates = [counts.sum(axis=parent, keepdims=True) for parent in parents]
    scores = [_bic(candidate) for candidate in candidates]
    best = [candidate for candidate, score in zip(candidates, scores, strict=True) if score > max(scores) - MIN_GAIN]
    if len(parents) > _MOST_PARENTS_FOR_TIES:
        best = best[:1]
    return np.mean([np.broadcast_to(_probabilities(table, smoothing), counts.shape) for table in best], axis=0)


def _bic(counts: np.ndarray) -> float:
    totals = counts.sum(axis=-1)
    log_likelihood = special.xlogy(counts, counts).sum() - special.xlogy(totals, totals).sum()
    return log_likelihood - math.log(max(totals.sum(), 1)) / 2 * (counts.size - totals.size)
