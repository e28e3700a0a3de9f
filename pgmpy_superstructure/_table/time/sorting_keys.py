"""What a table is sorted by. Neighbouring rows are alike for that alone, which does no harm."""

import numpy as np
import pandas as pd
from scipy import special

from ..._regression.dependence import orthonormal
from ..._regression.standardising import standardise
from .. import kinds
from .grid import Grid

_MOST_RISING_KEYS = 2  # one may be a copy of the other. More columns that only rise are series that grow
_KEY_DEGREE = 5  # of the polynomial in the place within a block, which stands for a key with shorter runs
_LEAST_SHARE_IN_ORDER = 0.85  # of the changes of a key
_FEWEST_CHANGES = 5
_LEAST_ROWS_A_RUN = 4  # on average, for a key's runs to be blocks with means of their own
_MOST_PARTS = 200  # columns, among which a total is sought
_LEAST_ROWS_A_PART = 2
_MOST_LEFT_OF_CHANGES = 0.1  # in variance, when a total's parts offset one another. A shared trend leaves about all
_LEAST_RANK_CORRELATION = 0.98  # of a total with the order of the rows, which rounding keeps from 1


class SortingKeys:
    """The columns that the rows are sorted by, one within another, and those that repeat a pattern exactly."""

    def __init__(self, values: np.ndarray, scores: np.ndarray) -> None:
        """Both are row x column. `values` has codes or numbers in every cell."""
        self._blocks = np.zeros(len(values), np.intp)  # row: its run of the keys that have long runs
        self._is_pattern = np.array([_repeats_exactly(column) for column in values.T])
        self.has_ties = np.array([_LEAST_ROWS_A_RUN * len(np.unique(column)) <= len(column) for column in values.T])
        self.starts = np.zeros(values.shape, bool)  # row x column: it is such a key, and a new run begins
        while found := [at for at, column in enumerate(values.T) if self._makes_blocks(column)]:
            self.starts[1:, found] = np.diff(values[:, found], axis=0) != 0
            self._blocks = self.starts.any(axis=1).cumsum()

        # A key with many values may start afresh now and then, where a table was put together from sorted parts.
        shares = np.array([self._share_in_order(column) for column in values.T])
        has_rising_key = shares.max() >= _LEAST_SHARE_IN_ORDER and np.count_nonzero(shares == 1) <= _MOST_RISING_KEYS
        self._rising = np.nan_to_num(scores[:, shares.argmax()]) if has_rising_key else None
        if not has_rising_key and _is_sorted_by_a_total(np.where(np.isnan(scores), np.nan, values), self._blocks):
            self._rising = special.ndtri(_ranks_within(np.arange(len(values)), self._blocks))

        # So it is in a table of counts that was expanded.
        n_distinct = len(np.unique(values, axis=0))
        n_runs = 1 + np.count_nonzero(np.diff(values, axis=0).any(axis=1))
        self._explain_all = n_distinct == n_runs <= len(values) / 2

    def _changes(self, values: np.ndarray) -> np.ndarray:
        """Within the blocks."""
        changes = np.diff(values)[np.diff(self._blocks) == 0]
        return changes[changes != 0]

    def _makes_blocks(self, values: np.ndarray) -> bool:
        """Within each block, the rows of each of its few values lie together."""
        n_changes = len(self._changes(values))
        n_runs = n_changes + self._blocks[-1] + 1
        if not n_changes or _LEAST_ROWS_A_RUN * n_runs > len(values):
            return False
        return n_runs == len(np.unique(np.column_stack([self._blocks, values]), axis=0))

    def _share_in_order(self, values: np.ndarray) -> float:
        """Of its changes, those that go the usual way."""
        rises = self._changes(values) > 0
        return float(max(rises.mean(), 1 - rises.mean())) if len(rises) >= _FEWEST_CHANGES else 0.0

    def allowed_for(self, scores: np.ndarray, with_rising_key: bool = True) -> np.ndarray:
        """The scores less the means of the blocks, and perhaps less a smooth curve in the key with many values."""
        if self._explain_all:
            return np.zeros_like(scores)
        grid = Grid(self._blocks, np.arange(len(scores)))
        left = grid.centred(scores) * ~self._is_pattern
        if with_rising_key and self._rising is not None:
            curves = curves_in(self._rising)
            for rows in np.split(np.arange(len(left)), grid.firsts[1:]):
                left[rows] = residuals_of(left[rows], curves[rows])
        return left

    def less_states(self, left: np.ndarray, states: np.ndarray, is_measured: np.ndarray) -> np.ndarray:
        """The measurements lose what the terms of some `states` explain, as a sex that alternates explains a weight."""
        if not states.size:
            return left
        return np.where(is_measured, residuals_of(left, Grid(self._blocks, np.arange(len(left))).centred(states)), left)


def curves_in(key: np.ndarray) -> np.ndarray:
    """Row x term, from a key's normal scores."""
    return np.column_stack([np.polynomial.legendre.legvander(2 * special.ndtr(key) - 1, _KEY_DEGREE), key])


def residuals_of(scores: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """What a regression on the terms leaves. A gap stays one."""
    known = orthonormal(terms)
    return scores - known @ (known.T @ np.nan_to_num(scores))


def _is_sorted_by_a_total(values: np.ndarray, blocks: np.ndarray) -> bool:
    """Within each block, by a sum of the columns with positive weights, as a ranking is. `values` has NaN in the gaps.

    That would be the sum that changes least from row to row. Unlike in series with a shared trend, one
    of its parts rises when another falls.
    """
    values = values[:, np.isfinite(values).mean(axis=0) > 1 / 2]
    is_complete = np.isfinite(values).all(axis=1)
    values, blocks = values[is_complete], blocks[is_complete]
    is_within = np.diff(blocks) == 0
    if not 1 < values.shape[1] <= min(_MOST_PARTS, is_within.sum() / _LEAST_ROWS_A_PART):
        return False
    grid = Grid(np.unique(blocks, return_inverse=True)[1], np.arange(len(blocks)))
    parts = grid.centred(standardise(values.T).values.T)
    sums = orthonormal(parts)
    if not sums.size:
        return False
    changes_of_sums = np.diff(sums, axis=0)[is_within]
    smoothest = sums @ np.linalg.eigh(changes_of_sums.T @ changes_of_sums)[1][:, 0]
    weights = np.linalg.lstsq(parts, smoothest, rcond=None)[0]
    # The difference of two sensors with the same noise is smooth too, and they are series all the same.
    weights = (weights * np.sign(weights.sum())).clip(min=0)
    changes = np.diff(parts, axis=0)[is_within] * weights  # step x part
    if np.square(changes.sum(axis=1)).sum() >= _MOST_LEFT_OF_CHANGES * np.square(changes).sum():
        return False
    ranks, places = _ranks_within(parts @ weights, blocks), _ranks_within(np.arange(len(blocks)), blocks)
    return bool(abs(np.corrcoef(ranks, places)[0, 1]) > _LEAST_RANK_CORRELATION)


def _ranks_within(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Row: its rank as a share of its block, between 0 and 1."""
    return (pd.Series(values).groupby(blocks).rank().to_numpy() - 0.5) / np.bincount(blocks)[blocks]


def _repeats_exactly(values: np.ndarray) -> bool:
    """As the factors of a designed experiment do. Its first run comes again at the start of each cycle."""
    starts = np.flatnonzero((values[1:] == values[0]) & (values[:-1] != values[0])) + 1
    periods = starts[starts <= len(values) // 2][: kinds.MANY_STATES]
    return any(np.array_equal(values[period:], values[:-period]) for period in periods)
