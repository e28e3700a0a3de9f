"""The signs that the rows which share a value belong together, as a patient's visits do."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import kinds
from ..associations import MOST_COLUMNS, evenly_spaced

_LEAST_SURPRISE = math.log(1e6)  # of a column being the same within each group, if it had nothing to do with them
_PAIRS_IN_A_QUICK_LOOK = 500


class Signs(NamedTuple):
    """That the rows with one value of a column belong together."""

    n_of_layout: int = 0  # they lie together; in runs of equal length; another column counts the visits in each
    n_traits: int = 0  # other columns that are the same within each value

    @property
    def are_two(self) -> bool:
        return self.n_of_layout + self.n_traits >= 2

    @property
    def have_both_kinds(self) -> bool:
        return self.n_of_layout >= 2 and self.n_traits >= 1


def lie_together(cells: pd.Series) -> bool:
    """The rows of each value do."""
    groups, values = pd.factorize(cells)
    return np.count_nonzero(np.diff(groups[groups >= 0])) == len(values) - 1


class GroupSigns:
    """Finds them for any column of one table."""

    def __init__(self, data: pd.DataFrame) -> None:
        self._data = data
        self._sampled_rows = evenly_spaced(np.arange(len(data)))

    def of(self, cells: pd.Series) -> Signs:
        groups = pd.factorize(cells)[0]
        rows = np.flatnonzero(groups >= 0)
        sizes = np.bincount(groups[rows])
        is_in_runs = lie_together(cells)
        rows = rows[np.argsort(groups[rows], kind="stable")]
        neighbours = evenly_spaced(np.flatnonzero(np.diff(groups[rows]) == 0))
        firsts = rows[np.flatnonzero(np.diff(groups[rows], prepend=-1))]
        n_traits = 0
        n_of_layout = int(is_in_runs) + int(is_in_runs and sizes.min() == sizes.max())
        vary = self._vary_within(groups)
        has_variation = bool(vary.any())  # else the rows may be mere copies
        for other, varies in zip(self._columns, vary, strict=True):
            may_be_a_sign = not varies or is_in_runs  # as a trait, or as a counter of visits
            if other.name == cells.name or not may_be_a_sign:
                continue
            one, following = pd.factorize(other.iloc[rows[np.r_[neighbours, neighbours + 1]]])[0].reshape(2, -1)
            are_equal = (one == following)[(one >= 0) & (following >= 0)]
            has_variation |= not are_equal.all()
            if are_equal.all():
                n_traits += _is_a_trait(other.iloc[firsts], cells.iloc[firsts], len(are_equal))
            elif is_in_runs and not are_equal.any():
                n_of_layout += counts_visits(other.iloc[rows], groups[rows], sizes)
        return Signs(n_of_layout, n_traits) if has_variation else Signs()

    @cached_property
    def _columns(self) -> list[pd.Series]:
        columns = (cells for _, cells in self._data.iloc[:, :MOST_COLUMNS].items())
        return [cells for cells in columns if cells.dtype.kind in "biufmM" or kinds.holds_labels(cells)]

    @cached_property
    def _sampled_codes(self) -> np.ndarray:
        """Sampled row x column, with -1 in a gap."""
        return np.column_stack([pd.factorize(cells.iloc[self._sampled_rows])[0] for cells in self._columns])

    def _vary_within(self, groups: np.ndarray) -> np.ndarray:
        """Column: a quick look at all of them at once shows two values in one group."""
        groups = groups[self._sampled_rows]
        in_order = np.argsort(groups, kind="stable")
        pairs = np.flatnonzero((np.diff(groups[in_order]) == 0) & (groups[in_order][1:] >= 0))[:_PAIRS_IN_A_QUICK_LOOK]
        one, following = self._sampled_codes[in_order[pairs]], self._sampled_codes[in_order[pairs + 1]]
        return ((one != following) & (one >= 0) & (following >= 0)).any(axis=0)


def counts_visits(cells: pd.Series, groups: np.ndarray, sizes: np.ndarray) -> bool:
    """It has about as many values as a group has rows, and no group has one twice."""
    is_repeated = pd.DataFrame({"group": groups, "visit": cells.to_numpy()}).duplicated()
    return cells.nunique() <= 2 * sizes.max() and not is_repeated.any()


def _is_a_trait(by_group: pd.Series, ids: pd.Series, n_pairs: int) -> bool:
    """Of a column that is the same within each group: that is no chance, nor is it a coarsening such as an age band."""
    chance_of_a_match = np.square(by_group.value_counts(normalize=True)).sum()
    if by_group.nunique() < 2 or -n_pairs * math.log(chance_of_a_match) < _LEAST_SURPRISE:
        return False
    if ids.dtype.kind not in "iuf":
        return True
    in_order = by_group.iloc[np.argsort(ids.to_numpy(), kind="stable")].dropna()
    if in_order.dtype.kind in "biuf":
        return not (in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing)
    return bool(np.count_nonzero(np.diff(pd.factorize(in_order)[0])) >= in_order.nunique())
