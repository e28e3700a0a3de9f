"""A target as the records of a generalised linear model, and the figure that is compared between treatments."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from ..._regression.hazards import LARGEST_LOG, Exposures, KnownBaseline
from ..._regression.likelihood import NO_BASELINE, Likelihood, Normal, Start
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
    effects of its terms."""

    is_linear: ClassVar[bool] = False

    horizon: float | None = None  # of a time to an event
    rows: np.ndarray  # record: its row
    periods: np.ndarray  # record: its period
    observed: np.ndarray  # record
    trends: np.ndarray  # period x term: by these the treatment's effect may change with time
    likelihood: Likelihood  # of the records

    def __init__(self, observed: np.ndarray) -> None:
        """`observed` has NaN for a row with no record."""
        self.rows = np.flatnonzero(~np.isnan(observed))
        self.periods = np.zeros(len(self.rows), np.intp)
        self.observed = observed[self.rows]
        self.trends = np.empty((1, 0))

    @property
    def n_periods(self) -> int:
        return len(self.trends)

    @property
    @abstractmethod
    def n_informative(self) -> float:
        """The rows or events that limit how many terms a regression can bear."""

    def fit(self, terms: np.ndarray, ridge: float, start: Start | None = None) -> Fit:
        """`terms` is record x term, and begins with a constant for each period. Those have no `ridge`."""
        penalties = np.full(terms.shape[1], max(ridge, _LEAST_PENALTY))
        penalties[: self.n_periods] = _LEAST_PENALTY
        return Regression(terms, self.likelihood, _TOLERANCE).fit(penalties, start)

    def residuals(self) -> np.ndarray:
        """Record: from a model with no terms."""
        score = self.likelihood.start().coefficients.sum()
        return -self.likelihood.derivatives(np.full((len(self.rows), 1), score), NO_BASELINE).slopes[:, 0]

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


class RestrictedMean(Outcome):
    """Of a time to an event, up to the horizon. The steps of its curve are joined into periods.

    A record's hazard in each step is that of Kaplan-Meier's curve of all rows, times the exponential of its score.
    So the baseline may have any shape, and events may be tied.
    """

    def __init__(self, follow_up: FollowUp, codes: np.ndarray) -> None:
        self.horizon = follow_up.horizon
        self._codes = codes
        self._no_event = follow_up.n_steps
        n_steps = int(np.searchsorted(follow_up.event_times, follow_up.horizon, side="right"))
        is_event = codes < n_steps
        n_survived = follow_up.n_survived(codes).clip(max=n_steps)
        # If all rows were lost in a step, its hazard would be endless.
        shares_lost = follow_up.hazards(codes)[:n_steps].clip(max=1 - 0.5 / len(codes))
        hazards = -np.log1p(-shares_lost)  # step

        period_of_step = _periods(codes[is_event], n_steps)
        n_periods = period_of_step[-1] + 1
        by_period = hazards * (period_of_step == np.arange(n_periods)[:, None])  # period x step
        self.n_survived = n_survived
        self.has_dropped_out = ~is_event & (n_survived < n_steps)  # row
        self._passed = np.pad(by_period.cumsum(axis=1), ((0, 0), (1, 0)))  # its hazard in the first 0, 1, ... steps
        self._durations = np.diff(follow_up.means(), prepend=0)[: n_steps + 1]  # before the first step, and after each

        last_periods = np.append(-1, period_of_step)[n_survived + is_event]  # row; -1 if it reached no step
        self.rows, self.periods = np.nonzero(np.arange(n_periods) <= last_periods[:, None])
        self.observed = (is_event[self.rows] & (self.periods == last_periods[self.rows])).astype(float)
        survived = self._passed[self.periods, n_survived[self.rows]]  # record: the hazard that it came through
        last = np.where(self.observed, np.append(hazards, 1)[n_survived[self.rows]], 1)  # that of its event's step
        self.likelihood = KnownBaseline(Exposures(survived, last, self.observed))

        places = np.linspace(-1, 1, n_periods)
        self.trends = np.column_stack([places, np.square(places) - np.square(places).mean()])[:, : n_periods - 1]

    @property
    def n_informative(self) -> float:
        return self.observed.sum()

    def figures(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazards = _hazards(scores)
        times_free = np.exp(-hazards @ self._passed) * self._durations  # row x (step + 1)
        return times_free.sum(axis=1), -hazards * (times_free @ self._passed.T)

    def risks(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        met = _hazards(scores) * self._passed[:, -1]  # row x period
        total = met.sum(axis=1)
        return -np.expm1(-total), np.exp(-total)[:, None] * met

    def with_drawn_ends(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows' codes, as if those that dropped out had been followed to the horizon. `scores` is row x period."""
        rows = np.flatnonzero(self.has_dropped_out)
        passed = _hazards(scores[rows]) @ self._passed  # row x (step + 1)
        bearable = passed[np.arange(len(rows)), self.n_survived[rows]] + rng.exponential(size=len(rows))
        n_survived = (passed[:, 1:] <= bearable[:, None]).sum(axis=1)
        codes = self._codes.copy()
        codes[rows] = np.where(n_survived < passed.shape[1] - 1, n_survived, self._no_event)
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
    variable: Covariate  # of a time to an event, its codes
    follow_up: FollowUp | None = None

    @property
    def is_binary(self) -> bool:
        return len(self.variable.labels) == 2

    def at(self, rows: np.ndarray) -> "Target":
        return self._replace(variable=self.variable.at(rows))

    def outcome(self) -> Outcome:
        """A row with a gap has no record. A time to an event must have none."""
        values = self.variable.values
        if self.follow_up:
            return RestrictedMean(self.follow_up, values.astype(np.intp))
        return Risk(values) if self.is_binary else Mean(values)

    def stand_ins(self) -> list[Covariate]:
        """For filling other columns' gaps. Of a time, the event and the cumulative hazard (White and Royston 2009)."""
        if not self.follow_up:
            return [self.variable]
        codes = self.variable.values.astype(np.intp)
        is_event = self.follow_up.is_event(codes).astype(float)
        return [self.variable._replace(values=values) for values in (is_event, self.follow_up.scores[codes] + is_event)]
