"""The *terms* of a regression on main effects: an intercept, and those of each parent's shape."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._regression.bases import FREE, trend_terms
from ..._regression.standardising import standardise
from .family import Family, Values

MOST_COEFFICIENTS = 200
"""Of a regression that a search tries. The time of a fit grows with their cube."""


class DesignMatrix(NamedTuple):
    """The terms of some rows, centred, and but for indicators at deviation 1, so that no unit matters."""

    matrix: np.ndarray  # row x term
    centres: np.ndarray  # term: what was taken off
    factors: np.ndarray  # term: what it was then multiplied by; 0 for one that does not vary

    @classmethod
    def of(cls, family: Family, values: Values, weights: np.ndarray) -> "DesignMatrix":
        matrix = np.ones((len(weights), family.n_terms))
        centres = np.zeros(family.n_terms)
        factors = np.ones(family.n_terms)
        for parent, own in _places(family).items():
            column = family.parent_columns[parent]
            width = family.width_of(parent)
            if width != FREE:
                standard = standardise(np.array(column.terms(values[parent], width)), weights)
                matrix[:, own] = standard.values.T
                centres[own] = standard.means
                factors[own] = 1 / np.where(standard.deviations > 0, standard.deviations, np.inf)
            else:
                indicators = values[parent][:, None] == np.arange(1, column.n_states)
                centres[own] = weights @ indicators / weights.sum()
                matrix[:, own] = indicators - centres[own]
        return cls(matrix, centres, factors)

    def to_raw(self, coefficients: np.ndarray) -> np.ndarray:
        """From coefficients of these terms to those of the raw ones. The terms are the last axis."""
        raw = coefficients * self.factors
        raw[..., 0] -= raw @ self.centres
        return raw

    def from_raw(self, raw: np.ndarray) -> np.ndarray:
        varies = self.factors > 0
        coefficients = np.divide(raw, self.factors, out=np.zeros_like(raw), where=varies)
        coefficients[..., 0] += raw @ self.centres
        return coefficients

    def least_squares(self, rows: np.ndarray | slice, target: np.ndarray, weights: np.ndarray) -> "LeastSquares":
        """On some of the rows. `target` and `weights` cover them all."""
        matrix, target, weights = self.matrix[rows], target[rows], weights[rows]
        shifted = target - target[0]  # so that a large offset costs no digits
        roots = np.sqrt(weights)
        coefficients = np.linalg.lstsq(matrix * roots[:, None], shifted * roots, rcond=1e-10)[0]
        residuals = shifted - matrix @ coefficients
        largest = np.abs(residuals).max() or 1.0  # keeps squares within range
        residual_norm = largest * math.sqrt(weights @ np.square(residuals / largest))
        coefficients[0] += target[0]
        return LeastSquares(self.to_raw(coefficients), residual_norm, weights.sum())


class LeastSquares(NamedTuple):
    coefficients: np.ndarray  # raw term
    residual_norm: float
    n_rows: float

    def deviation(self, is_unbiased: bool) -> float:
        """A model's variance is the unbiased one, as in pgmpy and R. A score's is that of maximum likelihood."""
        divisor = self.n_rows - len(self.coefficients) if is_unbiased else self.n_rows
        return self.residual_norm / math.sqrt(max(divisor, 1))


class Effects:
    """A regression's coefficients, parent by parent. Their first axis is the terms; any other is last in a result."""

    def __init__(self, family: Family, coefficients: np.ndarray) -> None:
        self._family = family
        self._intercept = coefficients[0]
        self._by_parent = {}  # a discrete parent's has a line for each state, and a measurement's for each term
        for parent, own in _places(family).items():
            column = family.parent_columns[parent]
            width = family.width_of(parent)
            if width == FREE:
                self._by_parent[parent] = np.concatenate([np.zeros_like(coefficients[:1]), coefficients[own]])
            elif column.is_ordered:
                self._by_parent[parent] = trend_terms(column.basis.trend)[:, :width] @ coefficients[own]
            else:
                self._by_parent[parent] = coefficients[own]

    def total(self, values: Values) -> Any:
        """The intercept and the effects of all parents."""
        total = self._intercept
        for parent, column in self._family.parent_columns.items():
            own = self._by_parent[parent]
            if column.is_discrete:
                total = total + own[values[parent]]
                continue
            for term, coefficient in zip(column.terms(values[parent], len(own)), own, strict=True):
                total = total + np.multiply.outer(term, coefficient)
        return total

    def slope(self, parent: int) -> Any:
        """Of a measurement whose effect is straight."""
        return self._by_parent[parent][0]


def _places(family: Family) -> dict[int, slice]:
    """Where each parent's terms lie, after the intercept."""
    places = {}
    first = 1
    for parent in family.parents:
        places[parent] = slice(first, first + family.n_terms_of(parent))
        first = places[parent].stop
    return places
