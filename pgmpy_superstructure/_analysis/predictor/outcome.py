"""What the predictor says of its target: a mean, a probability for each state, both, or a restricted mean."""

from typing import NamedTuple, cast

import numpy as np

from ..._regression.hazards import INSTANT, Exposures, KnownBaseline, bounded_exp, reverse_cumsum
from ..._regression.likelihood import Likelihood, Normal
from ..._regression.logit import CumulativeLogit, Logistic, MultinomialLogit
from ..._table.column import NO_STATE, Column
from ..._table.disclosure import pooled_quantiles
from ..._table.follow_up import FollowUp
from .additive import IDENTITY, MULTINOMIAL_LOGIT, Additive
from .design import fit_additive
from .gaps import FeatureRows
from .terms import LINEAR, Group

_MOST_CLASSES = 25  # of a multinomial logit, whose work grows with their square. The rarest states share the last
_MOST_CODES = 12  # with more states, numbers are taken to be ordered without a trial
_BASELINE_ROUNDS = 3  # of fitting the effects and then the baseline; a further one hardly changes the rows' order


class MeanModel(NamedTuple):
    """Its score is the target's place in its range, from 0 to 1. The mean stays within that range."""

    additive: Additive
    least: float
    greatest: float

    @classmethod
    def fit(cls, groups: list[Group], rows: FeatureRows, numbers: np.ndarray) -> "MeanModel":
        least, greatest = pooled_quantiles(numbers, (0, 1)).tolist()
        if least == greatest:
            return cls(Additive(IDENTITY, np.zeros(1), np.empty(0), []), least, greatest)
        places = (numbers - least) / (greatest - least)
        deviation = places.std()
        additive = fit_additive(groups, rows, Normal(places / deviation)).model
        effects = [effect._replace(values=effect.values * deviation) for effect in additive.effects]
        return cls(additive._replace(intercepts=additive.intercepts * deviation, effects=effects), least, greatest)

    def means(self, rows: FeatureRows) -> np.ndarray:
        means = self.least + self.additive.scores(rows)[:, 0] * (self.greatest - self.least)
        return means.clip(self.least, self.greatest)


class SurvivalModel(NamedTuple):
    """Its score is the logarithm of a row's relative risk."""

    additive: Additive
    durations: np.ndarray  # step + 1: the time before the first step and after each, as far as the horizon
    hazards: np.ndarray  # step: at a score of 0

    @classmethod
    def fit(cls, groups: list[Group], rows: FeatureRows, follow_up: FollowUp, codes: np.ndarray) -> "SurvivalModel":
        is_event = follow_up.is_event(codes)
        risk_sets = _RiskSets(follow_up, codes, cast(np.ndarray, rows.sampling_weights))
        hazards = risk_sets.baseline(np.ones(len(codes)))
        for _ in range(_BASELINE_ROUNDS):
            met = risk_sets.hazard_met(hazards)
            likelihood = KnownBaseline(Exposures(met, np.full(len(met), INSTANT), is_event))
            additive = fit_additive(groups, rows, likelihood, strata=np.where(is_event, met, -met)).model
            hazards = risk_sets.baseline(_relative_risks(additive, rows))
        return cls(additive, np.diff(follow_up.means(), prepend=0), hazards)

    def means(self, rows: FeatureRows) -> np.ndarray:
        """The time free of the event, up to the horizon."""
        cumulative_hazards = np.outer(_relative_risks(self.additive, rows), np.append(0, self.hazards.cumsum()))
        return np.exp(-cumulative_hazards) @ self.durations


class _RiskSets:
    """Those of Fine and Gray (1999), so that one hazard gives the share who have the event.

    After a competing event a row stays at risk, by the chance that it would have been under observation (Geskus 2011).
    With no such event, these are Cox's.
    """

    def __init__(self, follow_up: FollowUp, codes: np.ndarray, weights: np.ndarray) -> None:
        self._follow_up = follow_up
        self._codes = codes
        self._weights = weights
        own, other = (follow_up.hazards(own, weights) for own in (codes, follow_up.for_competing_event(codes)))
        free_before = np.append(1, np.cumprod(((1 - own) * (1 - other)).clip(min=1 / len(codes))))[:-1]
        self._observed = (
            follow_up.at_risk(codes, weights).clip(min=0) / free_before
        )  # step: in proportion to that chance
        self._n_reached = follow_up.n_at_risk(codes)
        is_competing = follow_up.is_competing(codes)
        self._staying = np.zeros(len(codes))  # row: its weight in a later step, for each unit that is observed then
        self._staying[is_competing] = 1 / self._observed[self._n_reached[is_competing] - 1]

    def baseline(self, risks: np.ndarray) -> np.ndarray:
        """Step: Breslow's hazard at a relative risk of 1."""
        amounts = self._weights * risks
        staying = np.bincount(self._n_reached, amounts * self._staying, len(self._observed) + 1).cumsum()[:-1]
        at_risk = self._follow_up.at_risk(self._codes, amounts) + self._observed * staying
        n_events = self._follow_up.n_events(self._codes, self._weights)
        return np.divide(n_events, at_risk, out=np.zeros(len(n_events)), where=n_events > 0)

    def hazard_met(self, hazards: np.ndarray) -> np.ndarray:
        """Row."""
        passed = np.append(0, hazards.cumsum())
        afterwards = np.append(reverse_cumsum(hazards * self._observed), 0)[self._n_reached]
        return passed[self._n_reached] - passed[self._follow_up.n_before(self._codes)] + self._staying * afterwards


def _relative_risks(additive: Additive, rows: FeatureRows) -> np.ndarray:
    return bounded_exp(additive.scores(rows)[:, 0])


class StateModel(NamedTuple):
    """The additive model tells *classes* apart. A class is one state, or some rare ones."""

    additive: Additive
    classes: np.ndarray  # state: its class, or 0 if it never occurred
    shares: np.ndarray  # state: the share of its class's probability that it gets
    floors: np.ndarray  # state: the probability that it gets besides, in every row

    @classmethod
    def fit(
        cls, groups: list[Group], rows: FeatureRows, column: Column, codes: np.ndarray, is_ordered: bool
    ) -> "StateModel":
        counts = np.bincount(codes, rows.sampling_weights, column.n_states)
        seen = np.flatnonzero(counts)
        classes = np.zeros(column.n_states, np.intp)
        classes[seen] = np.arange(len(seen))
        if len(seen) == 1:
            additive = Additive(MULTINOMIAL_LOGIT, np.zeros(1), np.empty(0), [])
        else:
            if not is_ordered and len(seen) > _MOST_CLASSES:
                commonest_first = seen[np.argsort(-counts[seen], kind="stable")]
                classes[commonest_first] = np.arange(len(seen)).clip(max=_MOST_CLASSES - 1)
            likelihood = _likelihood_of(groups, rows, classes[codes], is_ordered)
            additive = fit_additive(groups, rows, likelihood).model

        # One more row is spread over the states, as in the network, so that none is impossible.
        may_occur = np.ones(column.n_states)
        if column.blank_code != NO_STATE:
            may_occur[column.blank_code] = 0
        floors = may_occur / may_occur.sum() / (len(codes) + 1)
        shares = counts / np.bincount(classes, counts)[classes]
        return cls(additive, classes, shares * (1 - floors.sum()), floors)

    def probabilities(self, rows: FeatureRows) -> np.ndarray:
        """Row x state."""
        return self.additive.probabilities(rows)[:, self.classes] * self.shares + self.floors


def _likelihood_of(groups: list[Group], rows: FeatureRows, classes: np.ndarray, is_ordered: bool) -> Likelihood:
    """Numbers may be mere codes, so the order must prove its worth. The linear part is enough to try it on."""
    n_classes = classes.max() + 1
    if n_classes == 2:
        return Logistic(classes)
    if is_ordered and n_classes > _MOST_CODES:
        return CumulativeLogit(classes)
    if not is_ordered:
        return MultinomialLogit(classes)
    linear = [group for group in groups if group.part == LINEAR]
    rivals = [CumulativeLogit(classes), MultinomialLogit(classes)]
    return min(rivals, key=lambda likelihood: fit_additive(linear, rows, likelihood).cost)
