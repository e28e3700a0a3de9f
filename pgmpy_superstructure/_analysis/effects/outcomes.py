"""A target as the records of a generalised linear model, and the figure that is compared between treatments."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import linalg, special

from ..._regression.bases import products
from ..._regression.hazards import LARGEST_LOG, Exposures, KnownBaseline
from ..._regression.likelihood import NO_BASELINE, Likelihood, Normal, Start, as_effective
from ..._regression.logit import Logistic
from ..._regression.newton import Fit, Regression
from ..._regression.standardising import Standardiser
from ..._table.follow_up import FollowUp
from .covariates import Covariate

_MOST_PERIODS = 8  # in each, the hazard is in proportion to all rows'; more hardly change a restricted mean
_FEWEST_EVENTS_A_PERIOD = 10
_LEAST_PENALTY = 1e-8  # keeps the coefficients unique
_TOLERANCE = 1e-7  # of the solver


class Outcome(ABC):
    """A row has one *record*, or one for each *period* that it was followed in. A record's *score* is the sum of the
    effects of its terms.

    A competing event is a second *cause*, with periods and effects of its own.
    """

    is_linear: ClassVar[bool] = False

    horizon: float | None = None  # of a time to an event
    rows: np.ndarray  # record: its row
    periods: np.ndarray  # record: its period
    observed: np.ndarray  # record
    trends: np.ndarray  # period x term: by these the treatment's effect may change with time
    causes: np.ndarray  # period x cause: 1 at its own. The first cause is the event
    likelihood: Likelihood  # of the records

    def __init__(self, observed: np.ndarray) -> None:
        """`observed` has NaN for a row with no record."""
        self.rows = np.flatnonzero(~np.isnan(observed))
        self.periods = np.zeros(len(self.rows), np.intp)
        self.observed = observed[self.rows]
        self.trends = np.empty((1, 0))
        self.causes = np.ones((1, 1))

    @property
    def n_periods(self) -> int:
        return len(self.trends)

    @property
    def of_event(self) -> np.ndarray:
        """Record: 1 unless it is of a competing event."""
        return self.causes[self.periods, 0]

    @property
    @abstractmethod
    def n_informative(self) -> float:
        """The rows or events that limit how many terms a regression can bear."""

    def of_records(self, terms: np.ndarray) -> np.ndarray:
        """From row x term to record x each pair of a term and a cause."""
        return products(terms[self.rows], self.causes[self.periods])

    def fit(self, terms: np.ndarray, weights: np.ndarray, ridge: float, start: Start | None = None) -> Fit:
        """`terms` is record x term, and begins with a constant for each period. Those have no `ridge`.

        `weights` has one for each row, in any unit.
        """
        penalties = np.full(terms.shape[1], max(ridge, _LEAST_PENALTY))
        penalties[: self.n_periods] = _LEAST_PENALTY
        likelihood = self.likelihood.weighted(as_effective(weights)[self.rows])
        return Regression(terms, likelihood, _TOLERANCE).fit(penalties, start)

    def residuals(self) -> np.ndarray:
        """Record: from a model with no terms. 0 for one of a competing event."""
        score = self.likelihood.start().coefficients.sum()
        slopes = self.likelihood.derivatives(np.full((len(self.rows), 1), score), NO_BASELINE).slopes[:, 0]
        return -slopes * self.of_event

    @abstractmethod
    def figures(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From row x period: each row's figure, and its slope in each score."""

    def risks(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Likewise its probability of the event, unless the outcome is linear."""
        return self.figures(scores)


class Mean(Outcome):
    """The observations are standardised, and the figures are in the target's unit."""

    is_linear = True

    def __init__(self, numbers: np.ndarray) -> None:
        scale = Standardiser.of(numbers[~np.isnan(numbers)])
        self.centre = scale.mean
        self.deviation = scale.deviation or 1.0
        super().__init__((numbers - self.centre) / self.deviation)
        self.likelihood = Normal(self.observed)

    @property
    def n_informative(self) -> float:
        return len(self.observed)

    def figures(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.centre + self.deviation * scores[:, 0], np.full(scores.shape, self.deviation)


class Risk(Outcome):
    def __init__(self, observed: np.ndarray) -> None:
        super().__init__(observed)
        self.likelihood = Logistic(self.observed)

    @property
    def n_informative(self) -> float:
        return min(self.observed.sum(), (1 - self.observed).sum())

    def figures(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = special.expit(scores)
        return means[:, 0], means * (1 - means)


class _Cause(NamedTuple):
    """The records of the event, or of a competing one."""

    hazards: np.ndarray  # period x step: that of all rows, in the period's own steps
    rows: np.ndarray  # record
    periods: np.ndarray  # record
    exposures: Exposures  # record

    @classmethod
    def of(cls, follow_up: FollowUp, codes: np.ndarray, weights: np.ndarray, n_steps: int) -> "_Cause":
        n_before = follow_up.n_before(codes).clip(max=n_steps)
        n_survived = follow_up.n_survived(codes).clip(max=n_steps)
        is_event = follow_up.is_event(codes) & (n_survived < n_steps)
        # If all rows were lost in a step, its hazard would be endless.
        hazards = -np.log1p(-follow_up.hazards(codes, weights)[:n_steps].clip(max=1 - 0.5 / len(codes)))  # step
        period_of_step = _periods(n_survived[is_event], n_steps)
        by_period = hazards * (period_of_step == np.arange(period_of_step[-1] + 1)[:, None])
        passed = np.pad(by_period.cumsum(axis=1), ((0, 0), (1, 0)))  # period x the first 0, 1, ... steps

        survived = (passed[:, n_survived] - passed[:, n_before]).T  # row x period: the hazard that it came through
        has_event = is_event[:, None] & (np.append(period_of_step, 0)[n_survived, None] == np.arange(len(passed)))
        rows, periods = np.nonzero((survived > 0) | has_event)
        observed = has_event[rows, periods].astype(float)
        last = np.where(observed, np.append(hazards, 1)[n_survived[rows]], 1)  # the hazard of its event's step
        return cls(by_period, rows, periods, Exposures(survived[rows, periods], last, observed))

    def trends(self) -> np.ndarray:
        places = np.linspace(-1, 1, len(self.hazards))
        return np.column_stack([places, np.square(places) - np.square(places).mean()])[:, : len(places) - 1]


class RestrictedMean(Outcome):
    """Of a time to an event, up to the horizon. The steps of its curve are joined into periods.

    A record's hazard in each step is that of all rows, times the exponential of its score. So the baseline may have any
    shape, and events may be tied.
    """

    def __init__(self, follow_up: FollowUp, codes: np.ndarray, weights: np.ndarray, goes_on: np.ndarray) -> None:
        """The follow-up of the rows that `goes_on` marks does so in another row."""
        self.horizon = follow_up.horizon
        self._follow_up = follow_up
        self._codes = codes
        n_steps = int(np.searchsorted(follow_up.event_times, follow_up.horizon, side="right"))
        self._time_lost = follow_up.horizon - follow_up.event_times[:n_steps]  # step: by an event in it
        self.n_before = follow_up.n_before(codes).clip(max=n_steps)
        self.n_survived = follow_up.n_survived(codes).clip(max=n_steps)
        has_ended = follow_up.is_event(codes) | follow_up.is_competing(codes)
        self.has_dropped_out = ~has_ended & ~goes_on & (self.n_survived < n_steps)  # row

        causes = [_Cause.of(follow_up, codes, weights, n_steps)]
        if (follow_up.is_competing(codes) & (follow_up.n_survived(codes) <= n_steps)).any():
            causes.append(_Cause.of(follow_up, follow_up.for_competing_event(codes), weights, n_steps))
        n_periods = [len(cause.hazards) for cause in causes]
        self._hazards = np.vstack([cause.hazards for cause in causes])
        self.causes = np.repeat(np.eye(len(causes)), n_periods, axis=0)
        self.trends = linalg.block_diag(*(cause.trends() for cause in causes))
        self.rows = np.concatenate([cause.rows for cause in causes])
        self.periods = np.concatenate([cause.periods + at * n_periods[0] for at, cause in enumerate(causes)])
        exposures = Exposures(*np.hstack([cause.exposures for cause in causes]))
        self.observed = exposures.is_event
        self.likelihood = KnownBaseline(exposures)

    @property
    def n_informative(self) -> float:
        return self.observed.sum()

    def figures(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        time_lost, slopes = self._expected(self._time_lost, scores)
        return self._follow_up.horizon - time_lost, -slopes

    def risks(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._expected(np.ones(len(self._time_lost)), scores)

    def _by_step(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Row x step: the hazard of the event, and that of either cause."""
        return (_hazards(scores) * self.causes[:, 0]) @ self._hazards, _hazards(scores) @ self._hazards

    def _expected(self, costs: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's expected cost, where an event has one by its step. And the slope of that in each score."""
        risks = _hazards(scores)
        before = self._hazards.cumsum(axis=1) - self._hazards  # period x step
        of_event = self._hazards * self.causes[:, :1]
        at_risk = np.exp(-risks @ before)  # row x step, as is the chance of the event
        events = at_risk * -np.expm1(-risks @ of_event)
        # A greater hazard brings more events in its own step, and forestalls later ones.
        slopes = at_risk @ (costs * of_event).T - events @ (costs * (of_event + before)).T
        return events @ costs, risks * slopes

    def with_drawn_ends(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows' codes, as if those that dropped out had been followed to the horizon. `scores` is row x period."""
        rows = np.flatnonzero(self.has_dropped_out)
        places = np.arange(len(rows))
        of_event, of_either = (np.pad(own, ((0, 0), (0, 1))) for own in self._by_step(scores[rows]))
        passed = np.pad(of_either.cumsum(axis=1), ((0, 0), (1, 0)))[:, :-1]  # row x (step + 1)
        bearable = passed[places, self.n_survived[rows]] + rng.exponential(size=len(rows))
        steps = (passed[:, 1:] <= bearable[:, None]).sum(axis=1)
        has_ended = steps < len(self._time_lost)
        is_event = has_ended & (bearable - passed[places, steps] <= of_event[places, steps])
        codes = self._codes.copy()
        n_passed = np.where(has_ended, steps, self._follow_up.n_steps)
        n_before = self._follow_up.n_before(codes[rows])
        codes[rows] = self._follow_up.code_of(n_before, n_passed, is_event, has_ended & ~is_event)
        return codes


def _periods(event_steps: np.ndarray, n_steps: int) -> np.ndarray:
    """Step: its period. The periods have about equally many events, and each has some."""
    n_periods = int(np.clip(len(event_steps) // _FEWEST_EVENTS_A_PERIOD, 1, _MOST_PERIODS))
    if n_periods == 1:
        return np.zeros(n_steps, np.intp)
    last_steps = np.unique(np.quantile(event_steps, np.arange(1, n_periods) / n_periods, method="lower"))
    return np.searchsorted(last_steps[last_steps < event_steps.max()], np.arange(n_steps))


def _hazards(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores.clip(-LARGEST_LOG, LARGEST_LOG / 2))


class Target(NamedTuple):
    variable: Covariate  # of a time to an event, its codes. Of two labels, the second is the event
    follow_up: FollowUp | None = None
    goes_on: np.ndarray | None = None  # row, of a time to an event: the patient has a later interval

    @property
    def is_binary(self) -> bool:
        return len(self.variable.labels) == 2

    @property
    def event(self) -> Any:
        """The label whose risk is given, if any is."""
        if self.follow_up:
            return self.follow_up.status.labels[0]
        return self.variable.labels[1] if self.is_binary else None

    def has_event(self) -> np.ndarray:
        """Row, of a target with an `event`."""
        values = self.variable.values
        return self.follow_up.is_event(values) if self.follow_up else values == 1

    def at(self, rows: np.ndarray) -> "Target":
        return self._replace(
            variable=self.variable.at(rows), goes_on=None if self.goes_on is None else self.goes_on[rows]
        )

    def outcome(self, weights: np.ndarray) -> Outcome:
        """A row with a gap has no record. A time to an event must have none."""
        values = self.variable.values
        if self.follow_up:
            goes_on = np.zeros(len(values), bool) if self.goes_on is None else self.goes_on
            return RestrictedMean(self.follow_up, values.astype(np.intp), weights, goes_on)
        return Risk(values) if self.is_binary else Mean(values)

    def stand_ins(self) -> list[Covariate]:
        """For filling other columns' gaps. Of a time, the events and the cumulative hazard (White and Royston 2009)."""
        if not self.follow_up:
            return [self.variable]
        codes = self.variable.values.astype(np.intp)
        is_event = self.follow_up.is_event(codes).astype(float)
        parts = [is_event, self.follow_up.log_rank_scores(codes) + is_event]
        if self.follow_up.has_competing_events:
            parts.append(self.follow_up.is_competing(codes).astype(float))
        return [self.variable._replace(values=values) for values in parts]
