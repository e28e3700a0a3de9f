"""Among rows that follow one another: the pairs of columns that the order of the rows alone could make alike.

Two series with one season or one trend can be so alike that no discount of their rows would part them. So what is new
in one must say something of what is new in the other. But little is ever new in a column that the rows are sorted by,
and such a column is judged by its values.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._core.constants import NONE
from ..._regression.bases import commonest_first, indicators
from ..table import Table
from .autocorrelation import NOISE_BAND, clear_autocorrelations, design_effects_of, excesses_of, unit_length
from .calendar import Calendar, find_calendar, innovations_of
from .grid import Grid
from .sorting_keys import SortingKeys, residuals_of

LEAST_DESIGN_EFFECT = 1.5  # of some pair of columns, for the rows to be discounted
_FALSE_PAIRS = 0.05  # the chance that any two unrelated series pass for related
_MOST_INDICATORS = 4  # of a category
_RIDGE = 1e-3  # on correlations, so that two copies stay related
_TINY = 1e-12  # stands for the variance of a constant
_LEAST_TREND_TERMS = 9  # so that a trend can follow a wave with too few cycles to count as a season
_TREND_TERMS_BESIDE_BLOCKS = 2  # a more supple trend would follow the blocks' own steps
_MOST_ERRORS_APART = 2  # standard errors, between two estimates of one slope

# From row x term to term x term: the edges that a search finds.
SkeletonSearch = Callable[[np.ndarray], np.ndarray]


class Unrelated(NamedTuple):
    """The pairs of columns that may have no edge. It holds however a search numbers them."""

    variables: Mapping[Hashable, int]
    matrix: np.ndarray

    def among(self, names: list[Hashable]) -> np.ndarray:
        """Variable x variable, which may include hidden causes."""
        places = [self.variables.get(name, NONE) for name in names]
        return np.pad(self.matrix, (0, 1))[np.ix_(places, places)]


class _Slopes(NamedTuple):
    """Each is cause x effect."""

    values: np.ndarray
    variances: np.ndarray  # that independent rows would give
    chi_squares: np.ndarray  # against a slope of 0, in the rows that are left once their likeness is allowed for

    @classmethod
    def of(cls, values: np.ndarray, variances: np.ndarray, n_rows: int, design_effects: np.ndarray) -> "_Slopes":
        squared_correlations = np.square(values) / (np.square(values) + n_rows * variances).clip(min=_TINY)
        return cls(values, variances, (n_rows / design_effects.clip(min=1) - 2) * squared_correlations)

    @classmethod
    def marginal(cls, terms: np.ndarray, causes: np.ndarray, noise_correlations: np.ndarray) -> "_Slopes":
        """`noise_correlations` is lag x term: the autocorrelations of what the causes leave."""
        squares = np.square(terms).sum(axis=0).clip(min=_TINY)
        products = terms[:, causes].T @ terms
        slopes = products / squares[causes, None]
        variances = (squares - slopes * products) / squares[causes, None] / len(terms)
        of_causes = clear_autocorrelations(terms[:, causes])
        return cls.of(slopes, variances, len(terms), design_effects_of(of_causes, noise_correlations[: len(of_causes)]))

    @classmethod
    def partial(cls, terms: np.ndarray) -> "_Slopes":
        """Each is given all other terms."""
        precision = _precision_of(terms)
        diagonal = np.diag(precision)
        n_spare_rows = len(terms) - len(precision)
        variances = (np.outer(diagonal, diagonal) - np.square(precision)) / np.square(diagonal) / n_spare_rows
        of_residuals = clear_autocorrelations(terms @ precision)
        return cls.of(-precision / diagonal, variances, n_spare_rows, design_effects_of(of_residuals, of_residuals))


def unrelated_pairs(
    table: Table,
    variables: np.ndarray,
    scores: np.ndarray,
    correlations: np.ndarray,
    keys: SortingKeys,
    skeleton_of: SkeletonSearch,
) -> Unrelated:
    """`scores` is row x variable, of these. `correlations` are their autocorrelations once the keys are allowed for."""
    of_order = excesses_of(clear_autocorrelations(scores))  # as the rows lie, keys included
    of_order += 2 * NOISE_BAND**2 / table.n_rows  # one more may hide in the noise
    may_mislead = 1 + np.sqrt(np.outer(excesses_of(correlations), of_order)) > LEAST_DESIGN_EFFECT
    may_mislead |= may_mislead.T

    is_related = np.zeros_like(may_mislead)
    places = np.flatnonzero(may_mislead.any(axis=0))
    if len(places):
        grid = Grid(np.zeros(table.n_rows, np.intp), np.arange(table.n_rows))
        blocks = [_terms_of(table, v) for v in variables[places].tolist()]
        owners = np.repeat(places, [block.shape[1] for block in blocks])  # term: its column
        terms = unit_length(grid.interpolated(np.hstack(blocks)))
        level = _FALSE_PAIRS / max(1, int(np.triu(may_mislead, 1).sum()))
        starts = keys.starts[:, owners]
        calendar = find_calendar(terms * math.sqrt(table.n_rows), grid, ())[0]
        innovations = innovations_of(terms * math.sqrt(table.n_rows), grid, calendar)
        is_linked = _linked_by_innovations(*innovations, starts, keys.starts.any(axis=1), level, skeleton_of)
        block_keys = np.flatnonzero(starts.any(axis=0))
        is_linked |= _linked_by_values(terms, calendar, block_keys, correlations[:, owners], level)
        np.logical_or.at(is_related, (owners[:, None], owners), is_linked | is_linked.T)
    matrix = np.zeros((len(table.names),) * 2, bool)
    matrix[np.ix_(variables, variables)] = may_mislead & ~is_related
    return Unrelated(table.schema.variables, matrix)


def _linked_by_innovations(
    innovations: np.ndarray,
    n_spare_rows: int,
    starts: np.ndarray,
    is_start: np.ndarray,
    level: float,
    skeleton_of: SkeletonSearch,
) -> np.ndarray:
    """Term x term: what is new in the two is correlated (Haugh 1976), and the network of what is new links them.

    For a key whose runs are blocks, the other must jump where the key does. `starts` is row x term, and marks where
    such a key begins a run. `is_start` marks the first row of each block.
    """
    first = len(starts) - len(innovations)
    is_within = ~is_start[first:]
    within = unit_length(innovations[is_within])
    is_linked = _are_correlated(within, n_spare_rows * is_within.mean(), level) & skeleton_of(within)
    variances = np.square(innovations[is_within]).mean(axis=0).clip(min=_TINY)
    for key in np.flatnonzero(starts.any(axis=0)):
        jumps = innovations[starts[first:, key]]
        is_linked[key] |= np.square(jumps).sum(axis=0) > variances * special.chdtri(max(1, len(jumps)), level)
    return is_linked


def _are_correlated(terms: np.ndarray, n_rows: float, level: float) -> np.ndarray:
    """Term x term, of unit length: clearly so by themselves, or given all the others.

    One cause can mask another with which it is correlated, and then only the second test shows that other.
    """
    correlations = terms.T @ terms
    is_clear = n_rows * np.square(correlations) > special.chdtri(1, level)
    if 2 * len(correlations) > n_rows:
        return is_clear
    precision = _precision_of(terms)
    squares = np.square(precision) / np.outer(np.diag(precision), np.diag(precision))
    return is_clear | ((n_rows - len(correlations)) * squares > special.chdtri(1, level))


def _linked_by_values(
    terms: np.ndarray, calendar: Calendar, keys: np.ndarray, correlations: np.ndarray, level: float
) -> np.ndarray:
    """Term x term: the first changes too little from row to row for its innovations to tell, and its values do tell.

    They do so given all other terms or, if it is one of the `keys`, by themselves.
    """
    n_rows, n_terms = terms.shape

    def are_real(slopes_of: Callable[[np.ndarray], _Slopes], n_trend_terms: int) -> np.ndarray:
        of_time = calendar._replace(n_trend_terms=n_trend_terms).terms(np.arange(n_rows))
        detrended = residuals_of(terms, np.column_stack([np.ones(n_rows), *of_time.values()]))
        return _are_slopes_real(slopes_of(terms), slopes_of(detrended), slopes_of(np.diff(terms, axis=0)), level)

    is_linked = np.zeros((n_terms, n_terms), bool)
    if 2 * n_terms <= n_rows:
        is_linked = are_real(_Slopes.partial, max(calendar.n_trend_terms, _LEAST_TREND_TERMS))
    if len(keys):
        is_linked[keys] |= are_real(lambda own: _Slopes.marginal(own, keys, correlations), _TREND_TERMS_BESIDE_BLOCKS)
    return is_linked


def _are_slopes_real(slopes: _Slopes, detrended: _Slopes, of_changes: _Slopes, level: float) -> np.ndarray:
    """Clear, and still there without the trend and the seasons. The changes are too vague to tell, and do not disagree.

    A real slope is also that of the changes, unlike one from a shared drift (Plosser, Schwert and White 1982).
    """
    is_clear = slopes.chi_squares > special.chdtri(1, level)
    remains = (detrended.chi_squares > NOISE_BAND**2) & (detrended.values * slopes.values > 0)
    are_changes_vague = of_changes.variances > _MOST_ERRORS_APART**2 * slopes.variances
    do_agree = np.square(of_changes.values - slopes.values) < _MOST_ERRORS_APART**2 * of_changes.variances
    return is_clear & remains & are_changes_vague & do_agree


def _precision_of(terms: np.ndarray) -> np.ndarray:
    products = terms.T @ terms
    return np.linalg.inv(products + _RIDGE * np.diag(np.diag(products).clip(min=_TINY)))


def _terms_of(table: Table, variable: int) -> np.ndarray:
    """Row x term, with NaN in the gaps."""
    values = table.values[variable]
    terms = values[:, None].astype(float)
    if table.columns[variable].is_category:
        terms = indicators(values, commonest_first(values)[:-1][:_MOST_INDICATORS])
    return np.where(table.gaps(np.array([variable])).T, np.nan, terms)
