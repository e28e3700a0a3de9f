"""A time to an event, held as the *steps* of a survival curve: the times at which it falls.

A row's *code* says what was seen. With K steps:

    k < K         the event happened in step k
    K             it happened in no step
    K + 1 + j     the row was censored after just j steps
    2K + 2 + k    a competing event happened in step k

The first K + 1 codes are the column's states, and their probabilities sum to 1. The others occur only as evidence. A
row that entered after e steps has e (3K + 2) added to its code.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from .._regression.hazards import Exposures, reverse_cumsum
from .bins import summaries_of
from .spells import Incidence, Spells, sums_over_risk_sets

MOST_STEPS = 100
"""Up to here each time of an event is a step. Beyond, close ones share a step, which moves a curve by about 0.01."""
_FOLLOWED_AT_HORIZON = 0.1  # share of the rows; later, a curve rests on too few of them


class Status(NamedTuple):
    """What the labels in a column of events mean."""

    labels: tuple[Any, ...]  # first the event's, and then the others, the commonest first
    competing: tuple[Any, ...] = ()  # those of other events. The rest mean censoring

    @property
    def censoring(self) -> tuple[Any, ...]:
        return tuple(label for label in self.labels[1:] if label not in self.competing)


class FollowUp(NamedTuple):
    event: Hashable  # the name of the column that says how each row's follow-up ended
    status: Status
    entry: Hashable  # the name of the column that says when it began, or None
    event_times: np.ndarray  # step
    limits: np.ndarray  # step: the latest event that counts as in it. The last is the end of follow-up
    horizon: float  # up to which a restricted mean is taken
    expected: np.ndarray  # the events that are expected of a row in its first 0, 1, ..., K steps

    @classmethod
    def of(cls, event: Hashable, status: Status, entry: Hashable, spells: Spells, weights: np.ndarray) -> "FollowUp":
        step_times, limits = _steps(spells, weights)
        horizon = np.quantile(spells.times, 1 - _FOLLOWED_AT_HORIZON, method="lower")
        if horizon <= step_times[limits >= spells.times[spells.is_event].min()][0]:  # nearly all rows end at once
            horizon = spells.times.max()
        follow_up = cls(event, status, entry, step_times, limits, float(horizon), np.empty(0))
        return follow_up.expecting(follow_up.codes(spells), weights)

    def expecting(self, codes: np.ndarray, weights: np.ndarray | None = None) -> "FollowUp":
        """With the expected events of these rows."""
        return self._replace(expected=np.append(0, self.hazards(codes, weights).cumsum()))

    @property
    def n_steps(self) -> int:
        return len(self.event_times)

    @property
    def n_codes(self) -> int:
        return self._stride * (1 if self.entry is None else self.n_steps + 1)

    @property
    def _stride(self) -> int:
        return 3 * self.n_steps + 2

    @property
    def end(self) -> float:
        return float(self.limits[-1])

    @property
    def has_competing_events(self) -> bool:
        return bool(self.status.competing)

    def codes(self, spells: Spells) -> np.ndarray:
        n_steps = self.n_steps
        steps = np.searchsorted(self.limits, spells.times)
        has_ended = (spells.is_event | spells.is_competing) & (steps < n_steps)
        n_passed = np.where(has_ended, steps, np.searchsorted(self.event_times, spells.times, side="right"))
        n_before = np.minimum(np.searchsorted(self.event_times, spells.entries, side="right"), n_passed)
        return self.code_of(n_before, n_passed, has_ended & spells.is_event, has_ended & spells.is_competing)

    def code_of(
        self, n_before: np.ndarray, n_passed: np.ndarray, is_event: np.ndarray, is_competing: np.ndarray
    ) -> np.ndarray:
        """From the steps that had passed when each row entered, and when it was last free of both events."""
        n_steps = self.n_steps
        codes = n_passed + np.select([is_event, is_competing], [0, 2 * n_steps + 2], n_steps + 1)
        if not self.has_competing_events:  # to come through every step is then the only way to have no event
            codes[codes == 2 * n_steps + 1] = n_steps
        return codes + n_before * self._stride

    def decode(self, codes: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        """Times and labels. With no event in any step, a row is censored at the end, if any row ever was."""
        is_event, is_competing = self.is_event(codes), self.is_competing(codes)
        labels, competing = self.status
        kinds = [(*self.status.censoring, *labels)[0], labels[0], *competing[:1]]
        steps = self.n_survived(codes) - is_competing
        return np.append(self.event_times, self.end)[steps], [kinds[kind] for kind in is_event + 2 * is_competing]

    def without_entries(self, codes: np.ndarray) -> np.ndarray:
        return np.asarray(codes, np.intp) % self._stride

    def is_event(self, codes: np.ndarray) -> np.ndarray:
        return self.without_entries(codes) < self.n_steps

    def is_competing(self, codes: np.ndarray) -> np.ndarray:
        return self.without_entries(codes) >= 2 * self.n_steps + 2

    def n_before(self, codes: np.ndarray) -> np.ndarray:
        """The steps that had passed when each row entered."""
        return np.asarray(codes, np.intp) // self._stride

    def n_survived(self, codes: np.ndarray) -> np.ndarray:
        """The steps that had passed without the event when each row was last seen. An event is in the next one.

        Within a step, the event has the first chance, and a competing one the second.
        """
        return self.without_entries(codes) % (self.n_steps + 1) + self.is_competing(codes)

    def n_at_risk(self, codes: np.ndarray) -> np.ndarray:
        """The steps up to the last in which each row could have been seen to have the event."""
        return self.n_survived(codes) + self.is_event(codes)

    def for_competing_event(self, codes: np.ndarray) -> np.ndarray:
        """The same rows' codes if a competing event were the event, and the event itself only censored them."""
        is_competing = self.is_competing(codes)
        n_passed = self.n_survived(codes) - is_competing
        own = np.where(is_competing | (n_passed == self.n_steps), n_passed, self.n_steps + 1 + n_passed)
        return own + self.n_before(codes) * self._stride

    def exposures(self, log_hazards: np.ndarray, codes: np.ndarray) -> Exposures:
        return Exposures.of(log_hazards, self.n_before(codes), self.n_survived(codes), self.is_event(codes))

    def at_risk(self, codes: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Step: the sum of the amounts of the rows that are at risk in it."""
        return sums_over_risk_sets(self.n_before(codes), self.n_at_risk(codes), amounts, self.n_steps)

    def n_events(self, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Step."""
        return np.bincount(self.n_survived(codes), weights * self.is_event(codes), self.n_steps + 1)[:-1]

    def hazards(self, codes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Step: its events for each row at risk."""
        weights = np.ones(len(codes)) if weights is None else weights
        n_events = self.n_events(codes, weights)
        hazards = np.divide(n_events, self.at_risk(codes, weights), out=np.zeros(self.n_steps), where=n_events > 0)
        return hazards.clip(max=1)

    def log_rank_scores(self, codes: np.ndarray) -> np.ndarray:
        """The events that were expected of a row, less those that it had. So a row that fared better scores higher."""
        return self.expected[self.n_at_risk(codes)] - self.expected[self.n_before(codes)] - self.is_event(codes)

    def curve(self, probabilities: np.ndarray, times: np.ndarray) -> np.ndarray:
        """From each state's probability to the share that has not had the event by each time. NaN after follow-up."""
        shares = reverse_cumsum(probabilities)[np.searchsorted(self.event_times, times, side="right")]
        return np.where(times <= self.end, shares.clip(0, 1), np.nan)

    def means(self) -> np.ndarray:
        """State: the time free of the event, up to the horizon."""
        return np.append(self.event_times, np.inf).clip(max=self.horizon)

    def summaries(self, probabilities: np.ndarray, quantiles: tuple[float, ...]) -> np.ndarray:
        """From row x state to row x (the restricted mean, its deviation, and the quantiles or NaN)."""
        return summaries_of(probabilities, self.means(), np.append(self.event_times, np.nan), quantiles)


def _steps(spells: Spells, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their times and limits. Events that share a step together lower Kaplan-Meier's curve about as far as any do.

    The step comes at their mean time, which keeps the area under the curve, and is no one row's time. The entries are
    passed over, since with few rows at risk early on, that curve could fall to 0 at once.
    """
    incidence = Incidence(spells._replace(entries=np.full(len(weights), -np.inf)), weights)
    event_times, shares = incidence.times, incidence.free
    falls = (-np.diff(shares, prepend=1)).clip(min=np.finfo(float).tiny)
    midpoints = 1 - shares - falls / 2  # event time: how far the curve has fallen, halfway through its own fall
    bands = np.arange(len(event_times))
    if len(event_times) > MOST_STEPS:
        bands = (midpoints / falls.sum() * min(MOST_STEPS, len(event_times) // 2)).astype(int).clip(max=MOST_STEPS - 1)
    firsts = np.flatnonzero(np.diff(bands, prepend=-1))
    lasts = np.append(firsts[1:], len(bands)) - 1
    between = event_times[lasts[:-1]] / 2 + event_times[firsts[1:]] / 2
    limits = np.minimum(between, np.nextafter(event_times[firsts[1:]], -np.inf))
    delays = event_times - np.repeat(event_times[firsts], lasts - firsts + 1)  # after the step's first event
    means = event_times[firsts] + np.add.reduceat(falls * delays, firsts) / np.add.reduceat(falls, firsts)
    return means, np.append(limits, spells.times.max())
