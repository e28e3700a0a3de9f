"""Which parents of a regression get more than a straight line. Least squares proposes that, for every form.

All parents start straight. Then, as long as one pays its penalty, the best change is made: one straight parent gets a
bend, a curve or free effects.
"""

import math

import numpy as np

from ..._core.constants import COLLINEAR
from ..._regression.bases import FREE, STRAIGHT
from ..._regression.standardising import standardise
from ..._table.basis import ModelColumn
from .design import MOST_COEFFICIENTS
from .family import Family, Values

SHAPE_CHARGE = 3.0
"""For each parent that is not straight, besides BIC's penalty. With less, chance earns more arcs through shapes."""
FEWEST_ROWS_A_TERM = 5
"""With fewer, no parent gets more terms."""
DISORDER_MARGIN = 1.5
"""A logistic fit of an ordered child is slow. It is made if so many times its gain by least squares would pay."""


def proposed_shapes(family: Family, values: Values, weights: np.ndarray, child_width: int) -> list[Family]:
    """The straight family, and the family after each change. `child_width` says by which terms the child is read."""
    if not any(map(_other_widths, family.parent_columns.values())):
        return [family.straight]
    return _LeastSquares(family, values, weights).path(child_width)


def shapes_against_order(family: Family, values: Values, weights: np.ndarray) -> list[Family]:
    """For an ordered child: its last proposed shapes, if the parents tell enough of its states beyond their trend."""
    fits = _LeastSquares(family, values, weights)
    shaped = fits.path(STRAIGHT)[-1]
    gain = fits.gain(shaped, FREE) - fits.gain(shaped, STRAIGHT)
    n_more_parameters = (family.n_states - 2) * (shaped.n_terms - 1)
    is_small = (family.n_states - 1) * shaped.n_terms <= MOST_COEFFICIENTS
    return [shaped] if is_small and DISORDER_MARGIN * gain > fits.weight * n_more_parameters else []


def _other_widths(column: ModelColumn) -> list[int]:
    return [*column.widths[1:], FREE] if column.may_be_free and column.basis.trend else list(column.widths[1:])


class _LeastSquares:
    """The correlations among all terms that the members of a family could have."""

    def __init__(self, family: Family, values: Values, weights: np.ndarray) -> None:
        self._family = family
        self._n_rows = weights.sum()
        factor = family.column.clustering.penalty_factor(self._n_rows)
        self.weight = factor * math.log(self._n_rows) / 2  # the penalty for a parameter
        self._places: dict[tuple[int, int], range] = {}  # by member and width
        terms: list[np.ndarray] = []
        for member, column in (family.parent_columns | {family.child: family.column}).items():
            if column.widths:
                self._places |= {(member, width): range(len(terms), len(terms) + width) for width in column.widths}
                terms += column.terms(values[member], column.widths[-1])
            if column.may_be_free or not column.widths:
                self._places[member, FREE] = range(len(terms), len(terms) + column.n_states - 1)
                terms += [values[member] == state for state in range(1, column.n_states)]
        standard = standardise(np.array(terms, float), weights).values  # term x row
        self._correlations = (standard * weights) @ standard.T / self._n_rows

    def path(self, child_width: int) -> list[Family]:
        path = [self._family.straight]
        n_child_terms = len(self._places[self._family.child, child_width])
        while True:
            changes = [changed for changed in self._changes(path[-1]) if self._has_room(changed, n_child_terms)]
            scores = [
                self.gain(shaped, child_width)
                - self.weight * n_child_terms * shaped.n_terms
                - SHAPE_CHARGE * shaped.n_shaped
                for shaped in (path[-1], *changes)
            ]
            best = int(np.argmax(scores))
            if best == 0:
                return path
            path.append(changes[best - 1])

    def _changes(self, family: Family) -> list[Family]:
        straight = [parent for parent in family.parents if family.width_of(parent) == STRAIGHT]
        return [
            family.with_width(parent, width)
            for parent in straight
            for width in _other_widths(family.parent_columns[parent])
        ]

    def _has_room(self, family: Family, n_child_terms: int) -> bool:
        has_rows = FEWEST_ROWS_A_TERM * family.n_terms <= self._n_rows
        return has_rows and n_child_terms * family.n_terms <= MOST_COEFFICIENTS

    def gain(self, family: Family, child_width: int) -> float:
        """The Gaussian log-likelihood of the child's terms, up to a constant. Minus infinity for an exact fit."""
        given = [place for parent in family.parents for place in self._places[parent, family.width_of(parent)]]
        own = list(self._places[family.child, child_width])
        between = self._correlations[np.ix_(given, own)]
        coefficients = np.linalg.lstsq(self._correlations[np.ix_(given, given)], between, rcond=COLLINEAR)[0]
        among_own = self._correlations[np.ix_(own, own)]
        unexplained = np.linalg.eigvalsh(among_own - between.T @ coefficients)
        if family.column.is_measurement and unexplained[0] <= COLLINEAR:
            return -math.inf
        in_all = np.linalg.eigvalsh(among_own)
        return self._n_rows / 2 * np.log(in_all.clip(min=COLLINEAR) / unexplained.clip(min=COLLINEAR)).sum()
