"""Two checks on an effect: whether the arms hold like rows, and how much hidden confounding it could bear."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from .covariates import Covariate
from .outcomes import Risk
from .treatment import Treatment

LOPSIDED_ODDS = 20
"""A row whose odds of one arm are so many times the overall odds has hardly a counterpart in the other."""
_RIDGE = 1.0  # so that a small site, which by chance has just one arm, does not count as lacking the other
_LOG_RATIO_A_DEVIATION = 0.91  # turns a standardised difference into a risk ratio (VanderWeele and Ding 2017)


class Overlap(NamedTuple):
    """Between two arms, or between the lower and the upper part of a dose."""

    contrast: int
    propensities: np.ndarray  # row of either: the probability of the second, given the columns that are adjusted for
    is_second: np.ndarray  # row of either

    @property
    def lopsided_share(self) -> float:
        shifts = special.logit(self.propensities) - special.logit(self.is_second.mean())
        return float(np.mean(np.abs(shifts) > math.log(LOPSIDED_ODDS)))


def worst_overlap(treatment: Treatment, columns: list[Covariate]) -> Overlap:
    """Among the contrasts. No variable has a gap."""
    values = treatment.variable.values
    terms = np.hstack([np.ones((len(values), 1)), *(column.straight() for column in columns)])
    overlaps = []
    for contrast, level in enumerate(treatment.levels[1:]):
        if treatment.is_dose:
            rows = np.ones(len(values), bool)
            is_second = values > treatment.levels.mean()
        else:
            rows = np.isin(values, [treatment.levels[0], level])
            is_second = values[rows] == level
        fit = Risk(is_second.astype(float)).fit(terms[rows], _RIDGE)
        overlaps.append(Overlap(contrast, special.expit(fit.scores[:, 0]), is_second))
    return max(overlaps, key=lambda overlap: overlap.lopsided_share)


def ratio_from_difference(differences: np.ndarray, deviation: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(_LOG_RATIO_A_DEVIATION * differences / deviation)


def ratio_of_time_lost(differences: np.ndarray, time_lost: float) -> np.ndarray:
    """From differences of restricted means, and the time that the first level loses to the event before the horizon.

    The time lost is the area under the risk, so this is the ratio of the risks over all of follow-up.
    """
    return (1 - differences / time_lost).clip(min=0)


def e_value(ratios: np.ndarray) -> np.ndarray:
    """The least risk ratio that a hidden cause needs with both the treatment and the target, to explain these away."""
    with np.errstate(over="ignore", divide="ignore"):
        ratios = np.maximum(ratios, 1 / ratios)
        return ratios + np.sqrt(ratios * (ratios - 1))
