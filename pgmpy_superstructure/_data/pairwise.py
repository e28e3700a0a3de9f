"""Correlations between columns with gaps, each on the rows in which both are known."""

import numpy as np

_LEAST_VARIANCE = 1e-9  # on those rows, as a share of the column's own; less is rounding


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
