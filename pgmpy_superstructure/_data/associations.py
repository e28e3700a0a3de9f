"""A quick look at every pair of columns, which tells how much of their association is not straight."""

import numpy as np
from scipy import special

from .bases import STRAIGHT, WIDTHS, knots_of, spline_terms, trend_of
from .kinds import MANY_STATES
from .table import Table

MOST_COLUMNS = 300
MOST_CELLS = 25_000_000
"""A larger table gets no ordered columns and no curves. Their terms would take gigabytes, and its search too long."""
_MOST_ROWS = 5_000  # that are looked at; more would only show departures that are too small to matter
_FALSE_ALARMS = 0.01  # the chance that any pair of a table seems related, or curved, when none is
_LEAST_NORM = 1e-6  # of what a term adds to the earlier ones of its column, as a share of its own length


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
        self._chi_squared = np.square(terms @ terms.T) / np.maximum(n_shared[owners][:, owners], 1)  # term x term
        self._chi_squared[owners[:, None] == owners] = 0
        self._level = _FALSE_ALARMS / len(blocks) ** 2

    def evidence_for(self, variable: int) -> tuple[float, float]:
        """The chi-squared, beyond chance, of the variable's straight term and of all its terms with related columns."""
        first = self._first_terms[variable]
        own = self._chi_squared[first : first + self._n_terms[variable]]
        by_partner = np.add.reduceat(own, self._first_terms, axis=1)  # own term x variable
        in_trend = by_partner[0]
        in_all = by_partner.sum(axis=0)
        freedom = len(own) * self._n_terms
        is_related = (special.chdtrc(freedom, in_all) < self._level) | (
            special.chdtrc(self._n_terms, in_trend) < self._level
        )
        return (in_trend - self._n_terms)[is_related].sum(), (in_all - freedom)[is_related].sum()

    def shows_a_curve(self) -> bool:
        """Whether some column's further terms tell more of another column than a straight line does."""
        with_straight = self._chi_squared[:, self._first_terms]  # term x variable
        straight = with_straight[self._first_terms]  # variable x variable
        beyond = np.add.reduceat(with_straight, self._first_terms, axis=0) - straight
        freedom = np.maximum(self._n_terms - STRAIGHT, 1)[:, None]
        return bool((special.chdtrc(freedom, beyond.clip(min=0)) < self._level).any())


def _uncorrelated_terms(table: Table, variable: int, rows: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Term x row, each with mean 0 and variance 1, and with 0 in the gaps. A constant has one, which is all 0."""
    values = table.values[variable][rows][is_known]
    if not len(values) or values.min() == values.max():
        return np.zeros((1, len(rows)))
    raw = _measurement_terms(values) if table.schema[variable].is_measurement else _state_terms(values)
    raw = raw - raw.mean(axis=1, keepdims=True)
    directions, triangle = np.linalg.qr(raw.T)
    is_new = np.abs(np.diag(triangle)) > _LEAST_NORM * np.linalg.norm(raw[: len(triangle)], axis=1)
    terms = np.zeros((is_new.sum(), len(rows)))
    terms[:, is_known] = directions.T[is_new] * np.sqrt(len(values))
    return terms


def _measurement_terms(values: np.ndarray) -> np.ndarray:
    values = (values - values.min()) / np.ptp(values)
    knots = knots_of(values)
    return np.array(spline_terms(values, knots, WIDTHS[-1]) if knots else [values])


def _state_terms(codes: np.ndarray) -> np.ndarray:
    """The trend, and with it enough indicators to tell the commonest states apart."""
    codes = np.unique(codes, return_inverse=True)[1]
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[: min(MANY_STATES, len(counts) - 2)]
    return np.vstack([np.array(trend_of(counts))[codes], codes == commonest[:, None]])
