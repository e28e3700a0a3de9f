"""Bring numbers to mean 0 and deviation 1, so that nothing after depends on their unit."""

from typing import NamedTuple

import numpy as np


class Standardised(NamedTuple):
    values: np.ndarray  # variable x row; all 0 for a variable that does not vary
    means: np.ndarray  # variable
    deviations: np.ndarray  # variable; 0 if it does not vary


def standardise(raw: np.ndarray, weights: np.ndarray | None = None) -> Standardised:
    """`raw` is variable x row, and is not changed. `weights` has a weight for each row, or for each cell."""
    means = np.average(raw, axis=1, weights=weights)
    ranges = np.ptp(raw, axis=1)
    values = raw - means[:, None]
    values /= np.where(ranges > 0, ranges, np.inf)[:, None]  # first, since squares of the raw values may overflow
    if weights is None:
        variances = np.einsum("ij,ij->i", values, values) / raw.shape[1]
    else:
        variances = np.average(np.square(values), axis=1, weights=weights)
    spreads = np.sqrt(variances)
    values /= np.where(spreads > 0, spreads, np.inf)[:, None]
    return Standardised(values, means, ranges * spreads)
