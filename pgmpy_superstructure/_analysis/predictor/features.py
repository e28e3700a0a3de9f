"""The predictor's own record of a column, and how its cells become weights on the column's levels."""

from collections.abc import Hashable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.notices import notify
from ..._table.column import MISSING_STATE, Column, numbers_among, warn_of_unknown_states
from ..._table.disclosure import FEWEST_POOLED_ROWS, pooled_quantiles
from ..._table.kinds import is_categorical

# A curve may bend at these quantiles. They are closer in the tails, where the values lie further apart.
_KNOT_QUANTILES = (0.01, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96, 0.99)
_MOST_VALUES_AS_KNOTS = 20  # up to here the numbers may be codes, so each can have an effect of its own


def has_states(column: Column) -> bool:
    """Of a column as a study holds it: whether it is answered with a probability for each state."""
    return not column.is_quantity


def is_numeric(column: Column, cells: pd.Series) -> bool:
    """Whether the cells are amounts. Two numbers are only labels, and so are those of a Categorical."""
    if not has_states(column) or column.is_binned:
        return True
    states = [state for state in column.states if state != MISSING_STATE]
    return len(states) > 2 and all(isinstance(state, Real) for state in states) and not is_categorical(cells)


def state_numbers(column: Column, cells: pd.Series) -> np.ndarray:
    """State: the number that it stands for, which for a bin is the mean of its cells. NaN if there is none."""
    if not column.is_binned:
        return numbers_among(pd.Series(column.states, dtype=object))
    means = pd.Series(column.numbers(cells)).groupby(column.encode(cells).values).mean()
    return means.reindex(range(column.n_states)).to_numpy()


class Feature(NamedTuple):
    """A column that the predictor reads.

    Its *levels* are its states or, if it is numeric, its knots and then any state that stands for a blank. An effect
    has a value at each level. A cell is a weight on each level, and a number between two knots weighs on both.
    """

    name: Hashable
    states: tuple[Any, ...]  # as in the network's answers. A measurement has none
    knots: np.ndarray  # rising. None at all if the cells are labels
    state_numbers: np.ndarray  # state, if there are knots too
    shares: np.ndarray  # level: its mean weight in the rows that were learned from
    unexplained: float = 1.0  # the share of a measurement's variance that its neighbours in the network leave

    @classmethod
    def of(cls, column: Column, cells: pd.Series, sampling_weights: np.ndarray, may_curve: bool) -> "Feature | None":
        """None if the cells do not vary."""
        if cells.nunique(dropna=MISSING_STATE not in column.states) < 2:
            return None
        nothing = np.empty(0)
        feature = cls(column.name, column.states if has_states(column) else (), nothing, nothing, nothing)
        if is_numeric(column, cells) and cells.nunique() > 1:
            feature = feature._replace(knots=_knots(column.numbers(cells), may_curve, has_states(column)))
            if has_states(column):
                feature = feature._replace(state_numbers=state_numbers(column, cells))
        elif column.is_binned:  # one number and blanks, which its states cannot tell from other numbers
            return None
        weights, known = feature.read(cells)
        return feature._replace(shares=np.average(weights[known], axis=0, weights=sampling_weights[known]))

    @property
    def is_numeric(self) -> bool:
        return len(self.knots) > 0

    @property
    def has_blank_state(self) -> bool:
        """Then it is the last level."""
        return MISSING_STATE in self.states

    @property
    def n_levels(self) -> int:
        if not self.is_numeric:
            return len(self.states)
        return len(self.knots) + int(self.has_blank_state)

    def read(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """The weights, row x level, and whether each cell is known. The weights of a gap mean nothing."""
        if not self.states:
            numbers = Column(self.name, "measurement").numbers(cells)
            self._warn_of_far_values(numbers)
            return self.weights_at(numbers), ~np.isnan(numbers)

        codes, known, unseen_labels = Column(self.name, "category", self.states).encode(cells)
        weights = self.state_weights()[codes]
        if self.is_numeric:  # a number counts as it is, whether or not it is a state
            numbers = numbers_among(cells)
            is_number = np.isfinite(numbers)
            self._warn_of_far_values(numbers[is_number])
            weights[is_number] = self.weights_at(numbers[is_number])
            known = known | is_number
            unseen_labels = cells[~known].dropna().unique().tolist()
        warn_of_unknown_states(self.name, unseen_labels, self.states)
        return weights, known

    def weights_at(self, numbers: np.ndarray) -> np.ndarray:
        """Row x level: linear B-splines. A number beyond the outer knots counts as lying on them."""
        places = np.interp(numbers, self.knots, np.arange(len(self.knots)))
        distances = np.abs(places[:, None] - np.arange(self.n_levels))
        return np.nan_to_num(1 - distances).clip(min=0)

    def state_weights(self) -> np.ndarray:
        """State x level."""
        if not self.is_numeric:
            return np.eye(len(self.states))
        weights = self.weights_at(self.state_numbers)
        if self.has_blank_state:
            weights[self.states.index(MISSING_STATE), -1] = 1
        is_empty_bin = ~weights.any(axis=1)
        weights[is_empty_bin] = 1 / self.n_levels
        return weights

    def _warn_of_far_values(self, numbers: np.ndarray) -> None:
        far = numbers[(numbers < self.knots[0]) | (numbers > self.knots[-1])]
        if len(far):
            taken_as = np.clip(far[0], self.knots[0], self.knots[-1])
            notify(
                "extrapolation",
                f"In {len(far):,} of the rows, {self.name!r} is far outside the data, so the predictor can only guess. "
                f"It takes {far[0]:g} as {taken_as:g}.",
                "Check the value and its unit.",
                columns=[self.name],
            )


def _knots(numbers: np.ndarray, may_curve: bool, are_states: bool) -> np.ndarray:
    """The outer two lie beyond the data, about where the network too calls a value far. A slope goes on up to them."""
    numbers = numbers[~np.isnan(numbers)]
    least, greatest = numbers.min(), numbers.max()
    lowest, median, highest = pooled_quantiles(numbers, (0, 0.5, 1))
    outer = [least - (median - least) / 2, greatest + (greatest - median) / 2]
    if not may_curve:
        return np.array(outer)
    inner, counts = np.unique(numbers, return_counts=True)
    if len(inner) > _MOST_VALUES_AS_KNOTS or not (are_states or counts.min() >= FEWEST_POOLED_ROWS):
        untied = numbers[(numbers > least) & (numbers < greatest)]  # or a cost that is mostly 0 would get few knots
        is_poolable = len(untied) >= FEWEST_POOLED_ROWS
        inner = np.r_[lowest, pooled_quantiles(untied, _KNOT_QUANTILES) if is_poolable else [], highest]
    return np.unique(np.r_[outer, inner])
