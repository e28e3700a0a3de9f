"""One estimate and interval from those under many adjustment sets and completions.

Each set gives a t distribution for the effect, which Rubin's rules widen by the doubt about the gaps. Their mixture
holds the doubt about the graph as well.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from .g_computation import Estimates

LEVEL = 0.95


class Interval(NamedTuple):
    """Each is an array with an entry for each contrast."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def exponential(self) -> "Interval":
        with np.errstate(over="ignore"):
            return Interval(*map(np.exp, self))


class Fits(NamedTuple):
    """A regression for each of some pairs of an adjustment set and a completion."""

    estimates: list[Estimates]
    weights: np.ndarray  # fit; they sum to 1
    completions: np.ndarray  # fit: the number of its completion
    of_usual_set: list[Estimates]  # completion. These show what the completions alone change

    @classmethod
    def of_one(cls, estimates: Estimates) -> "Fits":
        return cls([estimates], np.ones(1), np.zeros(1, int), [estimates])


def pooled(fits: Fits, figure: str) -> Interval:
    """`figure` names a field of the estimates."""
    values, errors, freedoms = _parts(fits.estimates, figure)  # contrast x fit
    if len(fits.of_usual_set) > 1:
        usual = _parts(fits.of_usual_set, figure)[0]  # contrast x completion
        values = values - (usual - usual.mean(axis=1, keepdims=True))[:, fits.completions]
        errors, freedoms = _by_rubins_rules(errors, freedoms, usual)

    def limits(share: float) -> np.ndarray:
        return np.array([_quantile(share, *own, fits.weights) for own in zip(values, errors, freedoms, strict=True)])

    return Interval(values @ fits.weights, limits((1 - LEVEL) / 2), limits((1 + LEVEL) / 2))


def noise_of_completions(estimates: list[Estimates]) -> float:
    """How far other draws would move the effect that these completions give together, in its standard errors.

    Of several contrasts, it is the noisiest one's.
    """
    effects, errors, _ = _parts(estimates, "difference")  # contrast x completion
    spreads = _scatter(effects) / math.sqrt(len(estimates) - 1)
    with np.errstate(divide="ignore", invalid="ignore"):  # an effect with no error never settles
        return float((spreads / errors.mean(axis=1)).max() / math.sqrt(len(estimates)))


def _scatter(values: np.ndarray) -> np.ndarray:
    """Contrast: the root of the completions' sum of squares about their mean. No square can overflow."""
    return np.hypot.reduce(values - values.mean(axis=1, keepdims=True), axis=1)


def _parts(estimates: list[Estimates], figure: str) -> np.ndarray:
    return np.transpose([getattr(own, figure) for own in estimates], (1, 2, 0))


def _by_rubins_rules(errors: np.ndarray, freedoms: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With the variance between the completions' `values`, and the degrees of freedom of Barnard and Rubin (1999)."""
    n_completions = values.shape[1]
    between = _scatter(values)[:, None] * math.sqrt((1 + 1 / n_completions) / (n_completions - 1))
    totals = np.hypot(errors, between)
    lost_share = np.square(np.divide(between, totals, out=np.zeros(totals.shape), where=totals > 0))
    observed = freedoms * (1 - 2 / (freedoms + 3)) * (1 - lost_share).clip(min=np.finfo(float).eps)
    with np.errstate(divide="ignore"):
        return totals, (1 / (np.square(lost_share) / (n_completions - 1) + 1 / observed)).clip(min=1)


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
