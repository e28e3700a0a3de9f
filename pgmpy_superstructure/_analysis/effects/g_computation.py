"""The effect under one adjustment set: regress the target, then average its predictions with all rows at each level.

The regression starts with a straight effect of each column. A curve, or an effect that differs with the treatment or
with another column, joins if the rows clearly show it. Then it is refitted under the weights that balance the arms,
unless they would move the effect by no more than chance. So it is doubly robust, and as sharp as least squares where
that is right.
"""

import math
from collections.abc import Callable
from functools import partial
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
from .selection import FALSE_ALARM, MOST_INTERACTING_TERMS, MOST_REFINED, refined, shapes_of
from .strata import stratum_means
from .treatment import Treatment

# In a logistic or a hazard regression, a normal prior with variance 25 on each coefficient. It matters only where a
# state has no event. A stronger one would shrink the confounders' effects, and leave some of their bias.
_RIDGE = 0.04
_EVENTS_AN_INTERCEPT = 10
_MOST_INTERCEPTS = 100  # more would make each fit slow

Block = Callable[[np.ndarray], np.ndarray]
"""From each row's treatment to row x term."""


class Design(NamedTuple):
    """What a regression of the target is given. Only the target may have gaps."""

    outcome: Outcome
    treatment: Treatment
    columns: list[Covariate]
    strata: list[np.ndarray]  # each numbers the rows' strata from 0
    clusters: np.ndarray | None  # likewise
    weights: np.ndarray  # row: its sampling weight
    subgroups: Covariate | None = None  # each of its labels has an effect of its own
    is_always_weighted: bool = False  # since the rows whose effect is wanted are unlike the others


class Estimate(NamedTuple):
    """Each is an array with an entry for each contrast: those of all rows, and then those of each subgroup."""

    value: np.ndarray
    error: np.ndarray  # standard
    freedom: np.ndarray  # of that


class Estimates(NamedTuple):
    difference: Estimate
    log_ratio: Estimate | None  # of the risks
    score_difference: Estimate | None  # the logarithm of the odds ratio or of the hazard ratio, between like rows
    figures: np.ndarray  # contrast x its two levels: the mean of the rows' figures


def standardised(design: Design, balancing: np.ndarray, shares: np.ndarray) -> Estimates:
    """Both arrays are by row: a factor on its weight in the regression, and its weight in the averages."""
    outcome = design.outcome
    model = _Model(design, balancing)
    at_levels = [model.terms_at(level) for level in design.treatment.levels]
    populations = [shares]
    if design.subgroups is not None:
        populations += [shares * (design.subgroups.values == code) for code in range(len(design.subgroups.labels))]

    def pairs(average: Callable[[_LevelTerms, np.ndarray], _Average]) -> list[tuple[_Average, _Average]]:
        by_population = [[average(terms, own / own.sum()) for terms in at_levels] for own in populations]
        return [(first, other) for first, *others in by_population for other in others]

    figures = pairs(partial(model.average, outcome.figures))
    log_ratio = score_difference = None
    if not outcome.is_linear:
        log_ratio = model.contrasts(pairs(lambda *arguments: model.average(outcome.risks, *arguments).logarithm()))
        score_difference = model.contrasts(pairs(model.mean_score))
    values = np.array([[first.value, other.value] for first, other in figures])
    return Estimates(model.contrasts(figures), log_ratio, score_difference, values)


def drawn_scores(design: Design, rng: np.random.Generator) -> np.ndarray:
    """Row x period, under each row's own treatment, with coefficients that are drawn from their likelihood."""
    return _Model(design, np.ones(len(design.weights))).drawn_scores(rng)


class _Average(NamedTuple):
    value: float
    gradient: np.ndarray  # in the coefficients
    sampling: np.ndarray  # row: its own part in the value's error, as one of a sample of rows

    def logarithm(self) -> "_Average":
        value = max(self.value, np.finfo(float).tiny)
        return _Average(math.log(value), self.gradient / value, self.sampling / value)


class _LevelTerms(NamedTuple):
    """The terms of all rows at one level. A record's are its period's, and then its row's."""

    of_periods: np.ndarray  # period x term
    of_rows: np.ndarray  # row x term


class _Model:
    def __init__(self, design: Design, balancing: np.ndarray) -> None:
        outcome, treatment, columns, strata, clusters, weights, subgroups, _ = design
        self._outcome = outcome
        self._treatment = treatment
        self._weights = weights
        self._given = treatment.variable.values
        self._strata = [codes for codes in strata if not _can_bear_intercepts(outcome, codes)]
        self._blocks: list[Block] = []
        for block in (treatment.terms, *(_constant_block(column.straight()) for column in columns)):
            self._add(block)
        for codes in (codes for codes in strata if _can_bear_intercepts(outcome, codes)):
            self._add(_constant_block(Covariate(None, codes.astype(float), has_order=False).straight()))
        if subgroups is not None:
            self._add(_constant_block(subgroups.straight()))
            self._add(partial(_with_treatment, treatment, subgroups.straight()))
        if clusters is None and self._strata:  # what a stratum's rows share is left in their residuals
            clusters = self._strata[0]
        self._fit = self._refined(self._candidates(columns), clusters)
        if np.ptp(balancing) and (design.is_always_weighted or self._misses_the_effect(balancing, subgroups, clusters)):
            self._fit = self._fitted(weights * balancing, self._fit.as_start)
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
            self._blocks.append(
                _constant_block(stratum_means(block(self._given), self._strata, has_record, self._weights))
            )

    def _of_rows(self, treatments: np.ndarray) -> np.ndarray:
        return np.hstack([block(treatments) for block in self._blocks])

    def _fitted(self, weights: np.ndarray, start: Start | None) -> Fit:
        outcome = self._outcome
        of_treatment = self._treatment.terms(self._given)[outcome.rows]
        over_time = products(of_treatment, outcome.trends[outcome.periods])
        of_rows = outcome.of_records(self._of_rows(self._given))
        terms = np.hstack([np.eye(outcome.n_periods)[outcome.periods], over_time, of_rows])
        return outcome.fit(terms, weights, 0 if outcome.is_linear else _RIDGE, start)

    def _candidates(self, columns: list[Covariate]) -> list[Block]:
        treatment = self._treatment
        straight = [column.straight() for column in columns]
        order = np.argsort(-relevance(self._outcome, treatment, straight), kind="stable")[:MOST_REFINED]
        candidates = [*treatment.curves(), *map(_constant_block, shapes_of([columns[at] for at in order]))]
        n_treatment_terms = treatment.terms(self._given).shape[1]
        for terms in (straight[at] for at in order):
            if 0 < terms.shape[1] * n_treatment_terms <= MOST_INTERACTING_TERMS:
                candidates.append(partial(_with_treatment, treatment, terms))
        return [block for block in candidates if block(self._given).shape[1]]

    def _refined(self, candidates: list[Block], clusters: np.ndarray | None) -> Fit:
        outcome = self._outcome

        def add(place: int, fit: Fit) -> Fit:
            self._add(candidates[place])
            return self._fitted(self._weights, fit.as_start)

        terms = [outcome.of_records(block(self._given)) for block in candidates]
        of_records = None if clusters is None else clusters[outcome.rows]
        return refined(self._fitted(self._weights, None), terms, outcome.n_informative, of_records, add)

    def _misses_the_effect(
        self, balancing: np.ndarray, subgroups: Covariate | None, clusters: np.ndarray | None
    ) -> bool:
        """By a score test of the weighted residuals, which are what the augmented estimator of Robins et al. adds."""
        outcome = self._outcome
        is_in_arm = self._given[:, None] == self._treatment.levels
        by_arm = balancing[:, None] * is_in_arm / np.average(is_in_arm, axis=0, weights=self._weights)
        terms = by_arm[:, 1:] - by_arm[:, :1]
        if subgroups is not None:
            terms = np.hstack([terms, products(terms, subgroups.straight())])
        terms = outcome.of_records(terms)
        statistic = score_tests(self._fit, [terms], None if clusters is None else clusters[outcome.rows])[0]
        return bool(statistic > special.chdtri(terms.shape[1], FALSE_ALARM))

    def terms_at(self, level: float) -> _LevelTerms:
        outcome = self._outcome
        of_treatment = self._treatment.terms(np.full(outcome.n_periods, level))
        of_periods = np.hstack([np.eye(outcome.n_periods), products(of_treatment, outcome.trends)])
        return _LevelTerms(of_periods, self._of_rows(np.full(len(self._given), level)))

    def drawn_scores(self, rng: np.random.Generator) -> np.ndarray:
        trends = self._outcome.trends
        of_treatment = self._treatment.terms(self._given)
        n_over_time = of_treatment.shape[1] * trends.shape[1]
        of_periods, over_time, of_rows = np.split(
            self._fit.drawn_coefficients(rng), [len(trends), len(trends) + n_over_time]
        )
        changes = of_treatment @ over_time.reshape(of_treatment.shape[1], -1) @ trends.T
        return of_periods + changes + self._row_effects(self._of_rows(self._given), of_rows)

    def _row_effects(self, terms: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Row x period."""
        return terms @ coefficients.reshape(terms.shape[1], -1) @ self._outcome.causes.T

    def _gradient(self, terms: _LevelTerms, slopes: np.ndarray) -> np.ndarray:
        """In the coefficients, from a figure's slope in each score, which is row x period."""
        return np.append(slopes.sum(axis=0) @ terms.of_periods, terms.of_rows.T @ (slopes @ self._outcome.causes))

    def average(
        self, figures_of: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], terms: _LevelTerms, shares: np.ndarray
    ) -> _Average:
        """The rows' `shares` sum to 1."""
        of_periods, of_rows = np.split(self._fit.coefficients[0], [terms.of_periods.shape[1]])
        figures, slopes = figures_of(self._row_effects(terms.of_rows, of_rows) + terms.of_periods @ of_periods)
        mean = shares @ figures
        return _Average(mean, self._gradient(terms, slopes * shares[:, None]), shares * (figures - mean))

    def mean_score(self, terms: _LevelTerms, shares: np.ndarray) -> _Average:
        """Over the rows, and over the periods by their events. Between levels it differs by a mean log ratio."""
        outcome = self._outcome
        n_events = np.bincount(outcome.periods, outcome.observed * outcome.of_event * self._weights[outcome.rows])
        gradient = self._gradient(terms, np.outer(shares, n_events / (n_events.sum() or 1)))
        return _Average(gradient @ self._fit.coefficients[0], gradient, np.zeros(len(shares)))

    def contrasts(self, pairs: list[tuple[_Average, _Average]]) -> Estimate:
        """Of the second of each pair with the first."""
        errors = [self._errors.of(other.gradient - one.gradient, other.sampling - one.sampling) for one, other in pairs]
        return Estimate(np.array([other.value - one.value for one, other in pairs]), *np.transpose(errors))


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
