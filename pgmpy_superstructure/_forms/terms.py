"""The *terms* of a regression on main effects: an intercept, each measurement, and each state but a parent's first."""

import math
from typing import NamedTuple

import numpy as np

from .._data.standardising import standardise
from .family import Family, Values

MOST_COEFFICIENTS = 200
"""Of a regression that a search tries. The time of a fit grows with their cube."""


class Terms(NamedTuple):
    """The terms of some rows, centred, and with the measurements at deviation 1, so that no unit matters."""

    matrix: np.ndarray  # row x term
    centres: np.ndarray  # term: what was taken off
    factors: np.ndarray  # term: what it was then multiplied by; 0 for a measurement that does not vary

    @classmethod
    def of(cls, family: Family, values: Values, weights: np.ndarray) -> "Terms":
        matrix = np.ones((len(weights), family.n_terms))
        centres = np.zeros(family.n_terms)
        factors = np.ones(family.n_terms)
        for parent, own in _places(family).items():
            column = family.parent_columns[parent]
            if column.is_measurement:
                standard = standardise(values[parent][None], weights)
                matrix[:, own] = standard.values.T
                centres[own] = standard.means
                factors[own] = 1 / standard.deviations if standard.deviations[0] else 0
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


def effects_by_parent(family: Family, coefficients: np.ndarray) -> dict[int, np.ndarray]:
    """A measurement's slope, or the effect of each of a category's states. The terms are the first axis."""
    effects = {}
    for parent, own in _places(family).items():
        if family.parent_columns[parent].is_measurement:
            effects[parent] = coefficients[own.start]
        else:
            of_first_state = np.zeros_like(coefficients[:1])
            effects[parent] = np.concatenate([of_first_state, coefficients[own]])
    return effects


def _places(family: Family) -> dict[int, slice]:
    """Where each parent's terms lie, after the intercept."""
    places = {}
    first = 1
    for parent, column in family.parent_columns.items():
        places[parent] = slice(first, first + column.n_terms)
        first += column.n_terms
    return places
