"""The effect under one adjustment set: regress the target, then average its predictions with all rows at each level.

The regression starts with a straight effect of each column. A curve, or an effect that differs with the treatment or
with another column, joins if the rows clearly show it.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._regression.bases import products
from ..._regression.dependence import orthonormal
from ..._regression.likelihood import Start
from ..._regression.newton import Fit
from ..._regression.sandwich import ClusterErrors, RowErrors, score_tests
from .covariates import Covariate
from .outcomes import Outcome
from .strata import stratum_means
from .treatment import Treatment

# In a logistic or a hazard regression, a normal prior with variance 25 on each coefficient. It matters only where a
# state has no event. A stronger one would shrink the confounders' effects, and leave some of their bias.
_RIDGE = 0.04
_FALSE_ALARM = 0.005  # the chance that any one further block of terms joins for no reason
_MOST_FURTHER_BLOCKS = 12
_MOST_REFINED = 25  # columns that may curve or change the effect: those most related to the treatment and the target
_MOST_PAIRED = 5  # of those, that may interact with one another
_MOST_INTERACTING_TERMS = 12
_FEWEST_ROWS_A_TERM = 5  # rows or events; with fewer, no further terms join
_EVENTS_AN_INTERCEPT = 10
_MOST_INTERCEPTS = 100  # more would make each fit slow

Block = Callable[[np.ndarray], np.ndarray]
"""From each row's treatment to row x term."""


class Estimate(NamedTuple):
    """Each is an array with an entry for each contrast."""

    value: np.ndarray
    error: np.ndarray  # standard
    freedom: np.ndarray  # of that


class Estimates(NamedTuple):
    difference: Estimate
    log_ratio: Estimate | None  # of the risks
    log_hazard_ratio: Estimate | None
    figures: np.ndarray  # level: the mean of the rows' figures


def standardised(
    outcome: Outcome,
    treatment: Treatment,
    columns: list[Covariate],
    strata: list[np.ndarray],
    clusters: np.ndarray | None,
) -> Estimates:
    """Only the target may have gaps. `clusters` numbers the rows' clusters from 0, and each of `strata` likewise."""
    model = _Model(outcome, treatment, columns, strata, clusters)
    at_levels = [model.terms_at(level) for level in treatment.levels]
    figures = [model.average(terms, outcome.figures) for terms in at_levels]
    difference = model.contrasts(figures)
    log_ratio = None
    if not outcome.is_linear:
        log_ratio = model.contrasts([model.average(terms, outcome.risks).logarithm() for terms in at_levels])
    log_hazard_ratio = None
    if outcome.horizon is not None:
        log_hazard_ratio = model.contrasts([model.score_of_events(terms) for terms in at_levels])
    return Estimates(difference, log_ratio, log_hazard_ratio, np.array([own.value for own in figures]))


def drawn_scores(
    outcome: Outcome, treatment: Treatment, columns: list[Covariate], strata: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Row x period, under each row's own treatment, with coefficients that are drawn from their likelihood."""
    return _Model(outcome, treatment, columns, strata, None).drawn_scores(rng)


class _Average(NamedTuple):
    value: float
    gradient: np.ndarray  # in the coefficients
    sampling: np.ndarray  # row: its own part in the value's error, as one of a sample of rows

    def logarithm(self) -> "_Average":
        return _Average(math.log(self.value), self.gradient / self.value, self.sampling / self.value)


class _LevelTerms(NamedTuple):
    """The terms of all rows at one level. A record's are its period's, and then its row's."""

    of_periods: np.ndarray  # period x term
    of_rows: np.ndarray  # row x term


class _Model:
    def __init__(
        self,
        outcome: Outcome,
        treatment: Treatment,
        columns: list[Covariate],
        strata: list[np.ndarray],
        clusters: np.ndarray | None,
    ) -> None:
        self._outcome = outcome
        self._treatment = treatment
        self._given = treatment.variable.values
        self._adjusting = [column.straight() for column in columns]
        self._strata = [codes for codes in strata if not _can_bear_intercepts(outcome, codes)]
        self._blocks: list[Block] = []
        for block in (treatment.terms, *map(_constant_block, self._adjusting)):
            self._add(block)
        for codes in (codes for codes in strata if _can_bear_intercepts(outcome, codes)):
            self._add(_constant_block(Covariate(None, codes.astype(float), has_order=False).straight()))
        if clusters is None and self._strata:  # what a stratum's rows share is left in their residuals
            clusters = self._strata[0]
        self._fit = self._fitted(None)
        self._refine(self._candidates(columns), clusters)
        self._errors: RowErrors | ClusterErrors
        if clusters is None:
            self._errors = RowErrors(self._fit, outcome.rows, len(self._given))
        else:
            self._errors = ClusterErrors(self._fit, outcome.rows, clusters, is_paired=treatment.n_varying(clusters) > 0)

    def _add(self, block: Block) -> None:
        """The means stay as they are when the treatment is set: they tell of the stratum, and not of the row."""
        self._blocks.append(block)
        if self._strata:
            has_record = np.isin(np.arange(len(self._given)), self._outcome.rows)
            self._blocks.append(_constant_block(stratum_means(block(self._given), self._strata, has_record)))

    def _fitted(self, start: Start | None) -> Fit:
        outcome = self._outcome
        of_treatment = self._treatment.terms(self._given)[outcome.rows]
        over_time = products(of_treatment, outcome.trends[outcome.periods])
        of_rows = np.hstack([block(self._given) for block in self._blocks])[outcome.rows]
        terms = np.hstack([np.eye(outcome.n_periods)[outcome.periods], over_time, of_rows])
        return outcome.fit(terms, 0 if outcome.is_linear else _RIDGE, start)

    def _candidates(self, columns: list[Covariate]) -> list[Block]:
        treatment = self._treatment
        candidates = list(treatment.curves())
        order = np.argsort(-relevance(self._outcome, treatment, self._adjusting), kind="stable")[:_MOST_REFINED]
        n_treatment_terms = treatment.terms(self._given).shape[1]
        for at in order:
            terms = self._adjusting[at]
            candidates += map(_constant_block, columns[at].curves())
            if 0 < terms.shape[1] * n_treatment_terms <= _MOST_INTERACTING_TERMS:
                candidates.append(partial(_with_treatment, treatment, terms))
        for one, other in combinations(order[:_MOST_PAIRED], 2):
            if 0 < self._adjusting[one].shape[1] * self._adjusting[other].shape[1] <= _MOST_INTERACTING_TERMS:
                candidates.append(_constant_block(products(self._adjusting[one], self._adjusting[other])))
        return [block for block in candidates if block(self._given).shape[1]]

    def _refine(self, candidates: list[Block], clusters: np.ndarray | None) -> None:
        terms = [block(self._given)[self._outcome.rows] for block in candidates]
        n_terms = np.array([own.shape[1] for own in terms])
        of_records = None if clusters is None else clusters[self._outcome.rows]
        for _ in range(_MOST_FURTHER_BLOCKS if candidates else 0):
            has_room = _FEWEST_ROWS_A_TERM * (self._fit.coefficients.size + n_terms) <= self._outcome.n_informative
            margins = score_tests(self._fit, terms, of_records) - special.chdtri(n_terms, _FALSE_ALARM)
            margins[~has_room] = 0
            if margins.max() <= 0:
                return
            self._add(candidates[margins.argmax()])
            self._fit = self._fitted(self._fit.as_start)

    def terms_at(self, level: float) -> _LevelTerms:
        outcome = self._outcome
        at_level = np.full(len(self._given), level)
        of_treatment = self._treatment.terms(np.full(outcome.n_periods, level))
        of_periods = np.hstack([np.eye(outcome.n_periods), products(of_treatment, outcome.trends)])
        return _LevelTerms(of_periods, np.hstack([block(at_level) for block in self._blocks]))

    def drawn_scores(self, rng: np.random.Generator) -> np.ndarray:
        trends = self._outcome.trends
        of_treatment = self._treatment.terms(self._given)
        n_over_time = of_treatment.shape[1] * trends.shape[1]
        of_periods, over_time, of_rows = np.split(
            self._fit.drawn_coefficients(rng), [len(trends), len(trends) + n_over_time]
        )
        changes = of_treatment @ over_time.reshape(of_treatment.shape[1], -1) @ trends.T
        return of_periods + changes + (np.hstack([block(self._given) for block in self._blocks]) @ of_rows)[:, None]

    def _scores(self, terms: _LevelTerms) -> np.ndarray:
        """Row x period."""
        of_periods, of_rows = np.split(self._fit.coefficients[0], [terms.of_periods.shape[1]])
        return (terms.of_rows @ of_rows)[:, None] + terms.of_periods @ of_periods

    def average(
        self, terms: _LevelTerms, figures_of: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    ) -> _Average:
        figures, slopes = figures_of(self._scores(terms))
        gradient = np.append(slopes.sum(axis=0) @ terms.of_periods, slopes.sum(axis=1) @ terms.of_rows)
        return _Average(figures.mean(), gradient / len(figures), (figures - figures.mean()) / len(figures))

    def score_of_events(self, terms: _LevelTerms) -> _Average:
        """The mean score of the records with an event. It differs between levels by an average log hazard ratio."""
        events = self._outcome.observed > 0
        of_periods = terms.of_periods[self._outcome.periods[events]]
        gradient = np.hstack([of_periods, terms.of_rows[self._outcome.rows[events]]]).mean(axis=0)
        return _Average(gradient @ self._fit.coefficients[0], gradient, np.zeros(len(self._given)))

    def contrasts(self, averages: list[_Average]) -> Estimate:
        """Of each later level with the first."""
        first, *others = averages
        errors = [self._errors.of(other.gradient - first.gradient, other.sampling - first.sampling) for other in others]
        return Estimate(np.array([other.value - first.value for other in others]), *np.transpose(errors))


def row_scores(outcome: Outcome, n_rows: int) -> np.ndarray:
    """Row x 1: each row's residual from a model with no terms, whatever the kind of target."""
    return np.bincount(outcome.rows, outcome.residuals(), n_rows)[:, None]


def relevance(outcome: Outcome, treatment: Treatment, blocks: list[np.ndarray]) -> np.ndarray:
    """For each block of row x term: the greater of its squared correlations with the treatment and with the target."""
    of_target = row_scores(outcome, len(treatment.variable.values))
    ends = [
        orthonormal(terms - terms.mean(axis=0)) for terms in (treatment.terms(treatment.variable.values), of_target)
    ]
    bases = [orthonormal(block) for block in blocks]
    by_chance = 1 / len(of_target)
    return np.array(
        [
            max(np.square(basis.T @ end).sum() - by_chance * basis.shape[1] * end.shape[1] for end in ends)
            for basis in bases
        ]
    )


def _can_bear_intercepts(outcome: Outcome, strata: np.ndarray) -> bool:
    """One for each stratum. They give the ratios within strata, which means alone would shrink a little."""
    n_strata = len(np.unique(strata))
    return not outcome.is_linear and n_strata <= min(_MOST_INTERCEPTS, outcome.n_informative / _EVENTS_AN_INTERCEPT)


def _constant_block(terms: np.ndarray) -> Block:
    return lambda _: terms


def _with_treatment(treatment: Treatment, terms: np.ndarray, given: np.ndarray) -> np.ndarray:
    return products(treatment.terms(given), terms)
