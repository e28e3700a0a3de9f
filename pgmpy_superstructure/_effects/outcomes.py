"""A target as the records of a generalised linear model, and the figure that is compared between treatments."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy import special

from .._data.follow_up import FollowUp
from .._forms.hazard import LARGEST_LOG

_MOST_PERIODS = (
    8  # in each of which the hazard is in proportion to all rows'; more change a restricted mean by next to nothing
)
_FEWEST_EVENTS_A_PERIOD = 10
_PERIODS_A_TREND = 2  # with fewer, the treatment's effect would have nearly a coefficient for each period


class Outcome(ABC):
    """A row has one *record*, or one for each *period* that it was followed in. A record's *score* is the sum of the
    effects of its terms. Each link is the canonical one, so a record's information is its variance."""

    is_linear: ClassVar[bool] = False

    horizon: float | None = None  # of a time to an event
    rows: np.ndarray  # record: its row
    periods: np.ndarray  # record: its period
    observed: np.ndarray  # record
    trends: np.ndarray  # period x term: by these the treatment's effect may change with time

    def __init__(self, observed: np.ndarray) -> None:
        self.rows = np.arange(len(observed))
        self.periods = np.zeros(len(observed), np.intp)
        self.observed = observed
        self.trends = np.empty((1, 0))

    @property
    def n_periods(self) -> int:
        return len(self.trends)

    @property
    @abstractmethod
    def n_informative(self) -> float:
        """The rows or events that limit how many terms a regression can bear."""

    @abstractmethod
    def start(self) -> np.ndarray:
        """Period: about its best score with no terms."""

    @abstractmethod
    def moments(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each record's mean and variance."""

    @abstractmethod
    def log_likelihood(self, scores: np.ndarray) -> float: ...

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
        spread = np.ptp(numbers) or 1.0
        places = (numbers - numbers.min()) / spread  # squares of the raw numbers could overflow
        self.centre = numbers.min() + spread * places.mean()
        self.deviation = spread * (places.std() or 1.0)
        super().__init__((numbers - self.centre) / self.deviation)

    @property
    def n_informative(self) -> float:
        return len(self.observed)

    def start(self) -> np.ndarray:
        return np.zeros(1)

    def moments(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return scores, np.ones(len(scores))

    def log_likelihood(self, scores: np.ndarray) -> float:
        return -np.square(self.observed - scores).sum() / 2

    def figures(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.centre + self.deviation * scores[:, 0], np.full(scores.shape, self.deviation)


class Risk(Outcome):
    @property
    def n_informative(self) -> float:
        return min(self.observed.sum(), (1 - self.observed).sum())

    def start(self) -> np.ndarray:
        return special.logit([(self.observed.sum() + 0.5) / (len(self.observed) + 1)])

    def moments(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = special.expit(scores)
        return means, means * (1 - means)

    def log_likelihood(self, scores: np.ndarray) -> float:
        return special.log_expit((2 * self.observed - 1) * scores).sum()

    def figures(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, variances = self.moments(scores)
        return means[:, 0], variances


class RestrictedMean(Outcome):
    """Of a time to an event, up to the horizon: a Poisson regression on periods that have about equally many events.

    Time is measured on a *clock* that advances by Kaplan-Meier's hazard at each step. On it the hazard of all rows
    together is constant, whatever its shape in real time, and however many events are tied.
    """

    def __init__(self, follow_up: FollowUp, codes: np.ndarray) -> None:
        self.horizon = follow_up.horizon
        n_steps = int(np.searchsorted(follow_up.times, follow_up.horizon, side="right"))
        is_event = codes < n_steps
        n_survived = follow_up.n_survived(codes).clip(max=n_steps)
        hazards = -np.log1p(-follow_up.hazards(codes)[:n_steps].clip(max=1 - 0.5 / len(codes)))
        clock = np.append(0, hazards.cumsum())  # at the start, and after each step
        time_to_event = 1 - 1 / special.exprel(hazards)  # step: how far into it an event comes, on average
        ends = clock[n_survived] + is_event * np.append(time_to_event, 0)[n_survived]  # row

        n_periods = int(np.clip(is_event.sum() // _FEWEST_EVENTS_A_PERIOD, 1, _MOST_PERIODS))
        shares = np.arange(1, n_periods) / n_periods
        last_steps = np.quantile(codes[is_event], shares, method="lower") if n_periods > 1 else np.empty(0, np.intp)
        starts = np.unique(np.append(0, clock[last_steps + 1]))
        starts = starts[(starts == 0) | (starts < clock[-1])]
        widths = np.diff(starts, append=clock[-1])
        last_periods = (np.searchsorted(starts, ends) - 1).clip(min=0)

        self.rows, self.periods = np.nonzero(np.arange(len(starts)) <= last_periods[:, None])
        self.observed = (is_event[self.rows] & (self.periods == last_periods[self.rows])).astype(float)
        self._exposures = np.minimum(ends[self.rows] - starts[self.periods], widths[self.periods])
        self._passed = (clock - starts[:, None]).clip(0, widths[:, None])  # period x (step + 1): its part of the clock
        self._durations = np.diff(follow_up.means(), prepend=0)[: n_steps + 1]  # before the first step, and after each
        places = np.linspace(-1, 1, len(starts))
        trends = np.column_stack([places, np.square(places) - np.square(places).mean()])
        self.trends = trends[:, : (len(places) - 1) // _PERIODS_A_TREND]

    @property
    def n_informative(self) -> float:
        return self.observed.sum()

    def start(self) -> np.ndarray:
        return np.zeros(self.n_periods)

    def moments(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = self._exposures * _hazards(scores)
        return means, means

    def log_likelihood(self, scores: np.ndarray) -> float:
        return self.observed @ scores - self.moments(scores)[0].sum()

    def figures(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazards = _hazards(scores)
        times_free = np.exp(-hazards @ self._passed) * self._durations  # row x (step + 1)
        return times_free.sum(axis=1), -hazards * (times_free @ self._passed.T)

    def risks(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        met = _hazards(scores) * self._passed[:, -1]  # row x period
        total = met.sum(axis=1)
        return -np.expm1(-total), np.exp(-total)[:, None] * met


def _hazards(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores.clip(-LARGEST_LOG, LARGEST_LOG / 2))
