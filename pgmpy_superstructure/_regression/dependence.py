"""How clearly two sets of terms are related, given a third: Wilks' test, on one scale for any number of terms."""

import numpy as np
from scipy import special

_LEAST_VARIANCE = 1e-9  # a row, of a direction among the terms. With less, other terms fix it
_MOST_CORRELATION = 1 - 1e-12  # squared; keeps an exact fit finite
_LEAST_P_VALUE = 1e-300  # below, it underflows


def dependence(first: np.ndarray, second: np.ndarray, adjusting: np.ndarray) -> float:
    """The chi-squared with one degree of freedom that has the test's p-value. Each argument is row x term."""
    known = orthonormal(adjusting)
    first = orthonormal(first - known @ (known.T @ first))
    second = orthonormal(second - known @ (known.T @ second))
    freedom = first.shape[1] * second.shape[1]
    n_spare_rows = len(known) - known.shape[1] - first.shape[1] - second.shape[1]
    if not freedom or n_spare_rows <= 0:
        return 0.0
    squared_correlations = np.square(np.linalg.svd(first.T @ second, compute_uv=False)).clip(max=_MOST_CORRELATION)
    bartlett_rows = len(known) - known.shape[1] - (first.shape[1] + second.shape[1] + 1) / 2
    statistic = -bartlett_rows * np.log1p(-squared_correlations).sum()
    p_value = special.chdtrc(freedom, statistic)
    if p_value < _LEAST_P_VALUE:
        return float(max(statistic - freedom, special.chdtri(1, _LEAST_P_VALUE)))
    return float(special.chdtri(1, p_value))


def orthonormal(terms: np.ndarray) -> np.ndarray:
    """Row x direction: a basis of what the terms span."""
    variances, directions = np.linalg.eigh(terms.T @ terms)
    is_new = variances > _LEAST_VARIANCE * len(terms)
    return terms @ (directions[:, is_new] / np.sqrt(variances[is_new]))
