"""A quick look at every pair of columns, which tells how much of their association is not straight."""

import numpy as np
from scipy import special, stats

from .._regression.bases import STRAIGHT, WIDTHS, commonest_first, indicators, spline_terms, trend_of
from .basis import knots_of
from .kinds import MANY_STATES
from .table import Table

MOST_COLUMNS = 300
MOST_CELLS = 25_000_000
"""A larger table gets no ordered columns and no curves. Their terms would take gigabytes, and its search too long."""
_MOST_ROWS = 5_000  # that are looked at; more would only show departures that are too small to matter
_FALSE_ALARMS = 0.01  # the chance that any pair of a table seems related, or curved, when none is
_LEAST_NORM = 1e-6  # of what a term adds to the earlier ones of its column, as a share of its own length

_LEAST_VARIANCE = 1e-9  # on the rows that a pair shares, as a share of the column's own; less is rounding


def is_small_enough(table: Table) -> bool:
    return len(table.names) <= MOST_COLUMNS and len(table.names) * table.n_rows <= MOST_CELLS


def evenly_spaced(values: np.ndarray) -> np.ndarray:
    """All of them, or a few thousand."""
    if len(values) <= _MOST_ROWS:
        return values
    return values[np.linspace(0, len(values) - 1, _MOST_ROWS).astype(int)]


class Associations:
    """Each column gets uncorrelated terms, of which the first is straight. Between two unrelated columns, the squared
    correlation of two terms, times the rows, is chi-squared with one degree of freedom."""

    def __init__(self, table: Table) -> None:
        rows = evenly_spaced(np.arange(table.n_rows))
        known = ~table.gaps()[:, rows]  # variable x row
        blocks = [_uncorrelated_terms(table, v, rows, known[v]) for v in range(len(table.names))]
        self._n_terms = np.array([len(block) for block in blocks])
        self._first_terms = self._n_terms.cumsum() - self._n_terms
        owners = np.repeat(np.arange(len(blocks)), self._n_terms)  # term: its variable
        terms = np.concatenate(blocks)  # term x row
        n_shared = known.astype(float) @ known.T  # variable x variable
        self._z = terms @ terms.T / np.sqrt(np.maximum(n_shared[owners][:, owners], 1))  # term x term
        self._z[owners[:, None] == owners] = 0
        design_effects: np.ndarray | float = 1.0
        if table.clusters is not None:
            design_effects = table.schema.design_effects(owners[:, None], owners)
        self._squares = np.square(self._z)
        self._chi_squared = self._squares / design_effects
        self._n_rows = len(rows)
        self._level = _FALSE_ALARMS / len(blocks) ** 2

    def evidence_for(self, variable: int) -> tuple[float, float]:
        """The chi-squared, beyond chance, with related columns: of the variable's trend, and of its best scoring.

        That scoring is found anew for each related column, as their first canonical correlation.
        """
        own = self._terms_of(variable)
        by_partner = np.add.reduceat(self._chi_squared[own], self._first_terms, axis=1)  # own term x variable
        n_own = len(by_partner)
        shows_in_trend = special.chdtrc(self._n_terms, by_partner[0]) < self._level
        shows_in_all = special.chdtrc(n_own * self._n_terms, by_partner.sum(axis=0)) < self._level
        in_trend = at_best = 0.0
        for partner in np.flatnonzero(shows_in_trend | shows_in_all).tolist():
            n_theirs = self._n_terms[partner]
            in_trend += by_partner[0, partner] - n_theirs
            at_best += np.linalg.norm(self._z[own, self._terms_of(partner)], 2) ** 2 - (n_own + n_theirs - 1)
        return in_trend, at_best

    def _terms_of(self, variable: int) -> slice:
        return slice(self._first_terms[variable], self._first_terms[variable] + self._n_terms[variable])

    def curve_shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Variable x variable: the share of the second's variance that a straight line in the first explains. And the
        further share that its other terms do, which is 0 where it may be chance."""
        straight, beyond = self._with_straight_terms(self._squares)
        evidence = self._with_straight_terms(self._chi_squared)[1]
        freedom = np.maximum(self._n_terms - STRAIGHT, 1)[:, None]
        is_clear = special.chdtrc(freedom, evidence.clip(min=0)) < self._level
        return straight / self._n_rows, is_clear * beyond / self._n_rows

    def _with_straight_terms(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From term x term to variable x variable: the sums for the first's straight term, and for its others."""
        with_straight = squares[:, self._first_terms]  # term x variable
        straight = with_straight[self._first_terms]
        return straight, np.add.reduceat(with_straight, self._first_terms, axis=0) - straight


def _uncorrelated_terms(table: Table, variable: int, rows: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Term x row, each with mean 0 and variance 1, and with 0 in the gaps. A constant has one, which is all 0."""
    values = table.values[variable][rows][is_known]
    if not len(values) or values.min() == values.max():
        return np.zeros((1, len(rows)))
    raw = _measurement_terms(values) if table.columns[variable].is_measurement else _state_terms(values)
    raw = raw - raw.mean(axis=1, keepdims=True)
    directions, triangle = np.linalg.qr(raw.T)
    is_new = np.abs(np.diag(triangle)) > _LEAST_NORM * np.linalg.norm(raw[: len(triangle)], axis=1)
    terms = np.zeros((is_new.sum(), len(rows)))
    terms[:, is_known] = directions.T[is_new] * np.sqrt(len(values))
    return terms


def _measurement_terms(values: np.ndarray) -> np.ndarray:
    """Of the ranks, so that no long tail passes for a curve."""
    values = stats.rankdata(values) / len(values)
    knots = knots_of(values)
    return np.array(spline_terms(values, knots, WIDTHS[-1]) if knots else [values])


def _state_terms(codes: np.ndarray) -> np.ndarray:
    """The trend, and with it enough indicators to tell the commonest states apart."""
    codes = np.unique(codes, return_inverse=True)[1]
    counts = np.bincount(codes)
    commonest = commonest_first(codes)[: min(MANY_STATES, len(counts) - 2)]
    return np.vstack([np.array(trend_of(counts))[codes], indicators(codes, commonest).T])


def squared_correlations(some: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Between standardised rows, as some x others; 0 where one does not vary. And the rows that each pair shares."""
    some_known, others_known = np.isfinite(some).astype(float), np.isfinite(others).astype(float)
    some, others = np.nan_to_num(some), np.nan_to_num(others)
    n_shared = some_known @ others_known.T
    divisor = np.maximum(n_shared, 1)
    some_means = some @ others_known.T / divisor
    others_means = some_known @ others.T / divisor
    some_variances = np.square(some) @ others_known.T / divisor - np.square(some_means)
    others_variances = some_known @ np.square(others).T / divisor - np.square(others_means)
    covariances = some @ others.T / divisor - some_means * others_means
    both_vary = (some_variances > _LEAST_VARIANCE) & (others_variances > _LEAST_VARIANCE)
    squares = np.zeros(n_shared.shape)
    np.divide(np.square(covariances), some_variances * others_variances, out=squares, where=both_vary)
    return squares, n_shared
