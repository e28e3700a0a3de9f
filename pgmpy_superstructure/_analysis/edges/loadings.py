"""How strongly a hidden cause moves each of its columns."""

from collections.abc import Hashable

import numpy as np

from ..._regression.dependence import orthonormal
from ..._regression.standardising import standardise
from ..._table.normal_scores import NormalScores


def loading_of(terms: NormalScores, cause: Hashable, child: Hashable, other_parents: list[Hashable]) -> float:
    """The standardised coefficient of the cause, beside the child's other parents.

    Where either has states in no order, it has no sign. It is then the greatest that any scoring of the states gives.
    """
    rows = terms.rows([child, *other_parents], left_alone=[child])
    of_cause, of_child = (_standard_basis(terms.straight(name)[rows]) for name in (cause, child))
    if not (of_cause.size and of_child.size):
        return np.nan
    regressors = np.hstack([of_cause, np.ones((len(rows), 1)), *(terms.straight(name)[rows] for name in other_parents)])
    coefficients = np.linalg.lstsq(regressors, of_child)[0][: of_cause.shape[1]]
    has_sign = terms.column(cause).is_measurement and terms.column(child).has_direction
    return float(coefficients.item() if has_sign else np.linalg.norm(coefficients, 2))


def _standard_basis(terms: np.ndarray) -> np.ndarray:
    """Row x term, uncorrelated and of variance 1. A single term keeps its sign."""
    if not len(terms):
        return terms
    standard = standardise(terms.T).values.T
    return standard if terms.shape[1] == 1 else orthonormal(standard) * np.sqrt(len(terms))
