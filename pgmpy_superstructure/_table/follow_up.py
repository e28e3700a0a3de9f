"""A time to an event, held as the *steps* of a survival curve: the times at which it falls.

A row's *code* says what was seen. With K steps:

    k < K        the event happened in step k
    K            there was none in any step
    K + 1 + j    the row was censored after just j steps

The first K + 1 codes are the column's states, and their probabilities sum to 1. The others occur only as evidence.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from .._regression.hazards import Exposures, reverse_cumsum
from .bins import summaries_of

MOST_STEPS = 100
"""Up to here each time of an event is a step. Beyond, close ones share a step, which moves a curve by about 0.01."""
_FOLLOWED_AT_HORIZON = 0.1  # share of the rows; later, a curve rests on too few of them


class FollowUp(NamedTuple):
    event: Hashable  # the name of the column that says how each row's follow-up ended
    labels: tuple[Any, ...]  # of that column: first the event's, and then those of censoring, the commonest first
    event_times: np.ndarray  # step
    limits: np.ndarray  # step: the latest event that counts as in it. The last is the end of follow-up
    horizon: float  # up to which a restricted mean is taken
    scores: np.ndarray  # code: the log-rank score, which is higher for a row that fared better

    @classmethod
    def of(cls, event: Hashable, labels: tuple[Any, ...], times: np.ndarray, is_event: np.ndarray) -> "FollowUp":
        """From the rows that have both cells."""
        step_times, limits = _steps(times, is_event)
        horizon = np.quantile(times, 1 - _FOLLOWED_AT_HORIZON, method="lower")
        if horizon <= step_times[0]:  # nearly all rows end at once
            horizon = times.max()
        without_scores = cls(event, labels, step_times, limits, float(horizon), np.empty(0))
        return without_scores._replace(scores=without_scores._log_rank_scores(without_scores.codes(times, is_event)))

    @property
    def n_steps(self) -> int:
        return len(self.event_times)

    @property
    def end(self) -> float:
        return float(self.limits[-1])

    def codes(self, times: np.ndarray, is_event: np.ndarray) -> np.ndarray:
        n_passed = np.searchsorted(self.event_times, times, side="right")
        if_censored = np.where(n_passed == self.n_steps, self.n_steps, self.n_steps + 1 + n_passed)
        return np.where(is_event, np.searchsorted(self.limits, times), if_censored)

    def decode(self, states: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        """Times and labels. With no event in any step, a row is censored at the end, if any row ever was."""
        censored = self.labels[1] if len(self.labels) > 1 else self.labels[0]
        labels = [self.labels[0] if is_event else censored for is_event in self.is_event(states)]
        return np.append(self.event_times, self.end)[states], labels

    def is_event(self, codes: np.ndarray) -> np.ndarray:
        return codes < self.n_steps

    def n_survived(self, codes: np.ndarray) -> np.ndarray:
        """The steps that each row came through. An event is in the next one."""
        return np.asarray(codes, np.intp) % (self.n_steps + 1)  # takes the offset off a censored row's code

    def exposures(self, log_hazards: np.ndarray, codes: np.ndarray) -> Exposures:
        return Exposures.of(log_hazards, self.n_survived(codes), self.is_event(codes))

    def n_at_risk(self, codes: np.ndarray) -> np.ndarray:
        """The steps in which each row could have been seen to have the event."""
        return self.n_survived(codes) + self.is_event(codes)

    def hazards(self, codes: np.ndarray, risks: np.ndarray | None = None) -> np.ndarray:
        """Step: its events for each row at risk. With the rows' relative `risks`, this is Breslow's baseline."""
        n_events = np.bincount(codes[self.is_event(codes)], minlength=self.n_steps)
        at_risk = reverse_cumsum(np.bincount(self.n_at_risk(codes), risks, self.n_steps + 1))[1:]
        return np.divide(n_events, at_risk, out=np.zeros(self.n_steps), where=n_events > 0)

    def _log_rank_scores(self, codes: np.ndarray) -> np.ndarray:
        """The events that were expected of a row, less those that it had."""
        all_codes = np.arange(2 * self.n_steps + 1)
        expected = np.append(0, self.hazards(codes).cumsum())[self.n_at_risk(all_codes)]
        return expected - self.is_event(all_codes)

    def curve(self, probabilities: np.ndarray, times: np.ndarray) -> np.ndarray:
        """From each state's probability to the share still free of the event at each time. NaN after follow-up."""
        shares = reverse_cumsum(probabilities)[np.searchsorted(self.event_times, times, side="right")]
        return np.where(times <= self.end, shares.clip(0, 1), np.nan)

    def means(self) -> np.ndarray:
        """State: the time free of the event, up to the horizon."""
        return np.append(self.event_times, np.inf).clip(max=self.horizon)

    def summaries(self, probabilities: np.ndarray, quantiles: tuple[float, ...]) -> np.ndarray:
        """From row x state to row x (the restricted mean, its deviation, and the quantiles or NaN)."""
        return summaries_of(probabilities, self.means(), np.append(self.event_times, np.nan), quantiles)


def kaplan_meier(times: np.ndarray, is_event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times of events, and the share still free of the event after each."""
    event_times, n_events = np.unique(times[is_event], return_counts=True)
    n_at_risk = len(times) - np.searchsorted(np.sort(times), event_times)
    return event_times, np.cumprod(1 - n_events / n_at_risk)


def _steps(times: np.ndarray, is_event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their times and limits. Events that share a step together lower Kaplan-Meier's curve about as far as any do.

    The step comes at their mean time, which keeps the area under the curve, and is no one row's time.
    """
    event_times, shares = kaplan_meier(times, is_event)
    falls = -np.diff(shares, prepend=1)
    midpoints = 1 - shares - falls / 2  # event time: how far the curve has fallen, halfway through its own fall
    bands = np.arange(len(event_times))
    if len(event_times) > MOST_STEPS:
        bands = (midpoints / falls.sum() * min(MOST_STEPS, len(event_times) // 2)).astype(int)
    firsts = np.flatnonzero(np.diff(bands, prepend=-1))
    lasts = np.append(firsts[1:], len(bands)) - 1
    between = event_times[lasts[:-1]] / 2 + event_times[firsts[1:]] / 2
    limits = np.minimum(between, np.nextafter(event_times[firsts[1:]], -np.inf))
    delays = event_times - np.repeat(event_times[firsts], lasts - firsts + 1)  # after the step's first event
    means = event_times[firsts] + np.add.reduceat(falls * delays, firsts) / np.add.reduceat(falls, firsts)
    return means, np.append(limits, times.max())
