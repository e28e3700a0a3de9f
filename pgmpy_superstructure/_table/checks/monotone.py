"""Columns that put the rows in the same order, as a value and its logarithm do."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ..column import Column, numbers_among
from ..dates import in_days
from ..kinds import MANY_STATES

_PAIRS_OF_ROWS = 512  # that are compared first; hardly any other two columns agree on them all
_COLUMNS_AT_ONCE = 1_000
_FEWEST_ROWS = 20  # that differ from the commonest value; fewer are in the same order by chance
_MOST_MARGIN = 10  # at a cut, in the usual distances between values there; a wider one parts two real kinds
_MOST_ROUNDED = 0.1  # share of the pairs of rows that rounding may tie
_NEARBY = 10  # values on each side of a cut
_LEAST_FIT = 0.9999  # of a line through two series, or their logarithms


class Pair(NamedTuple):
    one: int
    other: int
    is_coarser: bool  # one only cuts the other into a few classes


def ranked(cells: pd.Series, column: Column) -> np.ndarray | None:
    """Numbers in the column's order, with NaN in its gaps. None if it has no order."""
    if column.is_date:
        return in_days(column.name, cells).to_numpy(float)
    if column.is_measurement or column.is_binned or cells.dtype.kind in "biuf":
        return numbers_among(cells)
    if not column.has_direction:
        return None
    codes, is_known, _ = column.encode(cells)
    return np.where(is_known, codes, np.nan)


def ordered_alike(columns: Mapping[int, np.ndarray]) -> Iterator[Pair]:
    """In the rows that have both, one never falls where the other rises, or never rises."""
    if len(columns) < 2:
        return
    variables = list(columns)
    first, second = np.random.default_rng(0).integers(len(columns[variables[0]]), size=(2, _PAIRS_OF_ROWS))
    signs = np.array([1 * (own[first] > own[second]) - (own[first] < own[second]) for own in columns.values()], "f4")
    differs = np.abs(signs)  # variable x pair of rows
    for start in range(0, len(variables), _COLUMNS_AT_ONCE):
        block = slice(start, start + _COLUMNS_AT_ONCE)
        n_telling = differs[block] @ differs[start:].T
        # A coarser column differs only where the finer one does, so rare values that happen to coincide do not count.
        n_of_coarser = np.minimum.outer(differs[block].sum(axis=1), differs[start:].sum(axis=1))
        agree = (np.abs(signs[block] @ signs[start:].T) == n_telling) & (4 * n_telling > n_of_coarser)
        for one, other in np.array(variables)[start + np.argwhere(np.triu(agree, 1))].tolist():
            relation = _relation(columns[one], columns[other])
            if relation is not None:
                yield Pair(one, other, relation == "coarser")


def cut_into(classes: np.ndarray, columns: Mapping[int, np.ndarray]) -> Iterator[int]:
    """The variables whose numbers fall into these unordered classes, which are codes with NaN in the gaps."""
    for v, numbers in columns.items():
        is_shared = ~np.isnan(classes + numbers)
        own, values = classes[is_shared].astype(np.intp), numbers[is_shared]
        means = (np.bincount(own, values) / np.bincount(own).clip(min=1))[own]
        if _never_falls(values[:_PAIRS_OF_ROWS], means[:_PAIRS_OF_ROWS]) and _relation(means, values):
            yield v


def _relation(one: np.ndarray, other: np.ndarray) -> Literal["copy", "coarser"] | None:
    is_shared = ~np.isnan(one + other)
    coarse, fine = sorted((one[is_shared], other[is_shared]), key=lambda values: len(np.unique(values)))
    coarse_counts, fine_counts, joint_counts = (
        np.unique(values, return_counts=True)[1] for values in (coarse, fine, coarse + 1j * fine)
    )
    if len(coarse) - coarse_counts.max(initial=0) < _FEWEST_ROWS:
        return None
    if not (_never_falls(fine, coarse) or _never_falls(fine, -coarse)):
        return None
    # Pairs of rows that one of them tells apart, and that both do. Rounding makes a few of the first kind.
    tied_in_both = np.square(joint_counts).sum()
    apart_in_one = np.square(coarse_counts).sum() + np.square(fine_counts).sum() - 2 * tied_in_both
    has_many_values = len(coarse_counts) > MANY_STATES
    if apart_in_one <= has_many_values * _MOST_ROUNDED * (len(coarse) ** 2 - tied_in_both):
        are_series = has_many_values and any((np.diff(fine) * sign >= 0).all() for sign in (1, -1))
        return "copy" if not are_series or _follow_a_formula(coarse, fine) else None
    is_function = len(joint_counts) == len(fine_counts)
    may_be_rounded = len(fine_counts) > MANY_STATES and fine_counts.max() <= _MOST_ROUNDED * len(fine)
    return "coarser" if (is_function or may_be_rounded) and _has_no_margin(coarse, fine) else None


def _never_falls(fine: np.ndarray, coarse: np.ndarray) -> bool:
    """Rounding may have tied either of them."""
    return bool((np.diff(coarse[np.lexsort((coarse, fine))]) >= 0).all())


def _follow_a_formula(one: np.ndarray, other: np.ndarray) -> bool:
    """Two columns that both grow from row to row, as prices and a population do, share their order in any case."""
    with np.errstate(all="ignore"):
        forms = [form for values in (one, other) for form in (values, np.log(values), np.log1p(values))]
        correlations = np.corrcoef(np.array(forms))[:3, 3:]
    return bool((np.square(np.nan_to_num(correlations)) > _LEAST_FIT).any())


def _has_no_margin(coarse: np.ndarray, fine: np.ndarray) -> bool:
    """The classes touch, as they do where one column was cut from the other."""
    classes = pd.Series(coarse).groupby(fine).min()  # by value of `fine`
    distances = np.diff(classes.index)
    cuts = np.flatnonzero(np.diff(classes))
    return all(
        distances[at] <= _MOST_MARGIN * np.median(distances[max(0, at - _NEARBY) : at + _NEARBY + 1]) for at in cuts
    )
