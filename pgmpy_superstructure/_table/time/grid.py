"""Where each row lies in time, and which rows came before it."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..._core.constants import NONE
from ..._core.notices import InputError

_FEWEST_BLOCKS = 20
_LEAST_SHARE_WITH_PAST = 2 / 3
_STRIDE = 2**38  # between the keys of two series; no series has half as many steps


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows of one or more series, such as each patient's visits, sorted by series and then by step."""

    series: np.ndarray  # row: the number of its series, from 0
    steps: np.ndarray  # row: whole steps since the clock's origin

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def n_series(self) -> int:
        return int(self.series[-1]) + 1

    @cached_property
    def firsts(self) -> np.ndarray:
        """Series: its first row."""
        return np.searchsorted(self.series, np.arange(self.n_series))

    @property
    def lasts(self) -> np.ndarray:
        return np.append(self.firsts[1:], len(self)) - 1

    @cached_property
    def depths(self) -> np.ndarray:
        """Row: the steps since its series began."""
        return self.steps - self.steps[self.firsts][self.series]

    @cached_property
    def usual_length(self) -> float:
        """The rows of the series that a random row is in."""
        sizes = np.bincount(self.series)
        return float(sizes @ sizes / len(self))

    @cached_property
    def _keys(self) -> np.ndarray:
        return self.series * _STRIDE + self.steps

    def with_rows(self, rows: np.ndarray) -> "Grid":
        """The series that are left are numbered anew."""
        return Grid(np.unique(self.series[rows], return_inverse=True)[1], self.steps[rows])

    def latest(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The last row of each of these series up to that step, or NONE."""
        rows = np.searchsorted(self._keys, series * _STRIDE + steps, side="right") - 1
        return np.where(rows >= self.firsts[series], rows, NONE)

    def at(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The row of each of these series at just that step, or NONE."""
        rows = self.latest(series, steps)
        return np.where(self.steps[rows] == steps, rows, NONE)

    def earlier(self, lag: int) -> np.ndarray:
        """Row: the row so many steps before it, or NONE."""
        return self.at(self.series, self.steps - lag)

    def nearest_earlier(self, lag: int) -> np.ndarray:
        """Row: the same, but with the row before that one where it is absent, or else the first of the series."""
        return np.maximum(self.latest(self.series, self.steps - lag), self.firsts[self.series])

    def has_past(self, n_lags: int) -> np.ndarray:
        """Row: none of so many steps before it is absent."""
        return np.all([self.earlier(lag) != NONE for lag in range(n_lags + 1)], axis=0)

    def rows_with_past(self, n_lags: int) -> np.ndarray:
        """For a regression on `nearest_earlier`: those with all these earlier rows or, if they are few, with some."""
        is_whole = self.has_past(n_lags)
        least = _LEAST_SHARE_WITH_PAST * np.count_nonzero(self.depths)
        return np.flatnonzero(
            next(own for own in (is_whole, self.depths >= n_lags, self.depths > 0) if own.sum() >= least)
        )

    def latest_known(self, is_known: np.ndarray) -> np.ndarray:
        """Row: itself if it is known, or else the last known row of its series before it, or NONE."""
        rows = np.maximum.accumulate(np.where(is_known, np.arange(len(self)), NONE))
        return np.where(rows >= self.firsts[self.series], rows, NONE)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """From row x term to series x term."""
        return np.add.reduceat(values, self.firsts, dtype=float)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Row x term: less the mean of its series. NaN is a gap, and stays one."""
        return values - self.means(values)[self.series]

    def means(self, values: np.ndarray) -> np.ndarray:
        """From row x term, with NaN in the gaps, to series x term. A series with no value has 0."""
        is_known = ~np.isnan(values)
        return self.sums(np.where(is_known, values, 0)) / self.sums(is_known).clip(min=1)

    def interpolated(self, values: np.ndarray) -> np.ndarray:
        """Row x term, with each NaN on the line between its neighbours in its series, or 0 if it has none."""
        filled = values.copy()
        for term in filled.T:
            is_known = ~np.isnan(term)
            if is_known.any() and not is_known.all():
                term[:] = np.interp(self._keys, self._keys[is_known], term[is_known])
                term *= self.sums(is_known)[self.series] > 0
        return np.nan_to_num(filled)


def series_numbers(name: Hashable, rows: pd.DataFrame) -> np.ndarray:
    """Row: the number of its series, by the column of this name. They do not depend on the order of the rows."""
    if name is None:
        return np.zeros(len(rows), np.intp)
    try:
        codes, labels = pd.factorize(rows[name])
    except TypeError as error:
        raise InputError(f"Column {name!r} cannot name groups ({error}). Convert it to text or numbers.") from None
    if (codes < 0).any():
        raise InputError(
            f"{np.count_nonzero(codes < 0):,} rows have no {name!r}, so they belong to no series. Fill it in, or leave "
            "them out."
        )
    return np.argsort(np.argsort([str(label) for label in labels], kind="stable"))[codes]


def blocks_of(n_rows: int, length: float) -> np.ndarray:
    """Row: the number of its stretch of about this length, or shorter if there would be too few to resample."""
    n_blocks = min(n_rows, max(_FEWEST_BLOCKS, round(n_rows / length)))
    return np.arange(n_rows) * n_blocks // n_rows
