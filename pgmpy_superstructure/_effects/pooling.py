"""One estimate and interval from those under many adjustment sets and completions.

Each gives a t distribution for the effect. Their mixture holds the doubt about the graph and the gaps as well.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from .standardisation import Estimates

LEVEL = 0.95


class Interval(NamedTuple):
    """Each is an array with an entry for each contrast."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def exponential(self) -> "Interval":
        with np.errstate(over="ignore"):
            return Interval(*map(np.exp, self))


def pooled(fits: list[Estimates], weights: np.ndarray, figure: str) -> Interval:
    """`weights` sum to 1, and `figure` names a field of the fits."""
    values, errors, freedoms = np.transpose([getattr(fit, figure) for fit in fits], (1, 2, 0))  # contrast x fit

    def limits(share: float) -> np.ndarray:
        return np.array([_quantile(share, *own, weights) for own in zip(values, errors, freedoms, strict=True)])

    return Interval(values @ weights, limits((1 - LEVEL) / 2), limits((1 + LEVEL) / 2))


def _quantile(share: float, values: np.ndarray, errors: np.ndarray, freedoms: np.ndarray, weights: np.ndarray) -> float:
    own_quantiles = values + errors * special.stdtrit(freedoms, share)
    least = own_quantiles.min()
    spread = np.ptp(own_quantiles)
    if spread == 0:
        return least
    errors = errors.clip(min=np.finfo(float).eps * spread)

    def excess(place: float) -> float:
        return weights @ special.stdtr(freedoms, (least + place * spread - values) / errors) - share

    if excess(0) * excess(1) >= 0:  # the quantiles differ only by rounding
        return float(weights @ own_quantiles)
    return least + spread * optimize.brentq(excess, 0, 1)
