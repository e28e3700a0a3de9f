"""Each row's chance of each arm, and the weights that make the arms alike.

A regression under these weights is *doubly robust*: its effect is right if either it or the chances are (Robins, Sued,
Lei-Gomez and Rotnitzky 2007).
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ..._regression.dependence import orthonormal
from ..._regression.likelihood import effective_rows
from ..._regression.newton import Fit
from .covariates import Covariate
from .outcomes import Risk
from .selection import MOST_REFINED, refined, shapes_of

Among = Literal["all", "treated", "overlap"]
AMONG = ("all", "treated", "overlap")

LOPSIDED_ODDS = 20
"""A row whose odds of one arm are so many times the overall odds has hardly a counterpart in the other."""
_MOST_LOPSIDED_SHARE = 0.1  # of the rows; with more, an effect on all of them rests largely on extrapolation
_RIDGE = 1.0  # so that a small site, which by chance has just one arm, does not count as lacking the other
_FEWEST_ROWS_A_TERM = 10  # in the smaller arm. With more terms the chances would mostly fit noise
_CLEAR_EVIDENCE = 10.0  # a chi-squared, for which a column joins however few the rows are


class Overlap(NamedTuple):
    """Between two arms, or between the lower and the upper part of a dose."""

    contrast: int
    propensities: np.ndarray  # row of either: the probability of the second, given the columns that are adjusted for
    is_second: np.ndarray  # row of either
    weights: np.ndarray  # row of either

    @property
    def lopsided_share(self) -> float:
        shifts = special.logit(self.propensities) - special.logit(np.average(self.is_second, weights=self.weights))
        return float(np.average(np.abs(shifts) > math.log(LOPSIDED_ODDS), weights=self.weights))

    @property
    def is_poor(self) -> bool:
        return self.lopsided_share > _MOST_LOPSIDED_SHARE


class Propensities(NamedTuple):
    arms: np.ndarray  # row: its own, from 0
    log_odds: np.ndarray  # row x arm: against the first
    weights: np.ndarray  # row: its sampling weight

    @classmethod
    def of(
        cls, arms: np.ndarray, columns: list[Covariate], weights: np.ndarray, clusters: np.ndarray | None
    ) -> "Propensities":
        """By a logistic regression of each arm against the first (Begg and Gray 1984). No column has a gap."""
        log_odds = np.zeros((len(arms), arms.max() + 1))
        for arm in range(1, arms.max() + 1):
            log_odds[:, arm] = _log_odds(
                np.where(np.isin(arms, [0, arm]), arms == arm, np.nan), columns, weights, clusters
            )
        return cls(arms, log_odds, weights)

    def worst_overlap(self) -> Overlap:
        """Among the contrasts."""
        overlaps = []
        for arm in range(1, self.log_odds.shape[1]):
            rows = np.isin(self.arms, [0, arm])
            propensities = special.expit(self.log_odds[rows, arm])
            overlaps.append(Overlap(arm - 1, propensities, self.arms[rows] == arm, self.weights[rows]))
        return max(overlaps, key=lambda overlap: overlap.lopsided_share)

    def membership(self, among: Among) -> np.ndarray:
        """Row: how far it counts among those whose effect is wanted, apart from its sampling weight."""
        return 1.0 * (self.arms > 0) if among == "treated" else self._tilt(among)

    def _tilt(self, among: Among) -> np.ndarray:
        """Row: likewise, for all rows that are like it. The overlap's are the weights of Li and Li (2019)."""
        chances = self._chances()
        if among == "overlap":
            return 1 / (1 / chances).sum(axis=1)
        return chances[:, 1:].sum(axis=1) if among == "treated" else np.ones(len(chances))

    def _chances(self) -> np.ndarray:
        return special.softmax(self.log_odds, axis=1).clip(min=np.finfo(float).eps)

    def balancing(self, among: Among) -> np.ndarray:
        """Row: the factor that makes its arm like those rows. It is 1 on average in each arm.

        It is bounded as Gruber et al. (2022) propose. The regression answers for what the bound cuts off.
        """
        factors = self._tilt(among) / self._chances()[np.arange(len(self.arms)), self.arms]
        n_rows = effective_rows(self.weights)
        bound = max(1.0, math.sqrt(n_rows) * math.log(n_rows) / 5) * np.average(self._tilt(among), weights=self.weights)
        factors = factors.clip(max=bound) if among != "overlap" else factors
        means = np.bincount(self.arms, factors * self.weights) / np.bincount(self.arms, self.weights)
        return factors / means[self.arms]


def _log_odds(
    is_second: np.ndarray, columns: list[Covariate], weights: np.ndarray, clusters: np.ndarray | None
) -> np.ndarray:
    """Row. `is_second` is NaN in the other arms, whose rows get their odds too."""
    outcome = Risk(is_second)
    used = _most_related(outcome, columns)
    blocks = [np.ones((len(is_second), 1)), *(column.straight() for column in used)]
    candidates = shapes_of(used[:MOST_REFINED])

    def add(place: int, fit: Fit) -> Fit:
        blocks.append(candidates[place])
        return outcome.fit(np.hstack(blocks)[outcome.rows], weights, _RIDGE, fit.as_start)

    fit = outcome.fit(np.hstack(blocks)[outcome.rows], weights, _RIDGE)
    of_records = None if clusters is None else clusters[outcome.rows]
    fit = refined(fit, [block[outcome.rows] for block in candidates], outcome.n_informative, of_records, add)
    return np.hstack(blocks) @ fit.coefficients[0]


def _most_related(outcome: Risk, columns: list[Covariate]) -> list[Covariate]:
    """As many as the rows can bear, the most related to the arm first. The target's regression has the others."""
    blocks = [column.straight()[outcome.rows] for column in columns]
    bases = [orthonormal(block - block.mean(axis=0)) for block in blocks]
    signal = (outcome.observed - outcome.observed.mean()) / (outcome.observed.std() or 1)
    n_terms = np.array([basis.shape[1] for basis in bases])
    evidence = np.array([np.square(signal @ basis).sum() for basis in bases]) - n_terms
    order = np.argsort(-evidence, kind="stable")
    has_room = n_terms[order].cumsum() * _FEWEST_ROWS_A_TERM <= outcome.n_informative
    return [columns[at] for at in order[has_room | (evidence[order] > _CLEAR_EVIDENCE)] if n_terms[at]]
