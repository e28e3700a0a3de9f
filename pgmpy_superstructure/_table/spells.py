"""Each row's *spell*: the time for which it was at risk, and how that ended. And the curve that spells give."""

from typing import NamedTuple

import numpy as np

from .._regression.hazards import reverse_cumsum

_LEAST_CONSECUTIVE = 0.9  # share of the rows that follow on from their group's last, if a group is one patient


class Spells(NamedTuple):
    """Each is an array with an entry for each row."""

    entries: np.ndarray  # the row is at risk only after this. Minus infinity if it is so from the start
    times: np.ndarray
    is_event: np.ndarray
    is_competing: np.ndarray  # it ended in another event, after which this one cannot happen

    def at(self, rows: np.ndarray) -> "Spells":
        return Spells(*(part[rows] for part in self))

    @property
    def is_known(self) -> np.ndarray:
        """A spell of no length tells nothing."""
        return self.entries < self.times

    def at_risk(self, times: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each of these rising times: the weight of the rows that are at risk just then."""
        n_before, n_reached = (np.searchsorted(times, ends, side="right") for ends in (self.entries, self.times))
        return sums_over_risk_sets(n_before, n_reached, weights, len(times))

    def overlaps(self, clusters: np.ndarray) -> np.ndarray:
        """For each row but the first of its cluster: it starts before the previous one stops."""
        order = np.lexsort((self.times, clusters))
        return (self.entries[order[1:]] < self.times[order[:-1]])[np.diff(clusters[order]) == 0]

    def are_intervals(self, clusters: np.ndarray) -> bool:
        """Whether each cluster is one patient's follow-up. A hospital's rows run side by side instead."""
        overlaps = self.overlaps(clusters)
        return bool(len(overlaps) and 1 - overlaps.mean() >= _LEAST_CONSECUTIVE)


def sums_over_risk_sets(n_before: np.ndarray, n_reached: np.ndarray, amounts: np.ndarray, n_times: int) -> np.ndarray:
    """Time: the sum of the rows' amounts. A row is at risk at its first `n_reached` times, but for `n_before`."""
    changes = np.bincount(n_reached, amounts, n_times + 1) - np.bincount(n_before, amounts, n_times + 1)
    return reverse_cumsum(changes)[1:]


class Incidence:
    """Aalen and Johansen's estimate of the share who have had the event. With no competing events, one less
    Kaplan-Meier's curve."""

    def __init__(self, spells: Spells, weights: np.ndarray) -> None:
        self._spells = spells
        self._weights = weights
        has_ended = spells.is_event | spells.is_competing
        self.times, places = np.unique(spells.times[has_ended], return_inverse=True)
        self._at_risk = spells.at_risk(self.times, weights)
        self._hazards = np.bincount(places, (weights * spells.is_event)[has_ended]) / self._at_risk
        self._any_hazards = (np.bincount(places, weights[has_ended]) / self._at_risk).clip(max=1)
        self.free = np.cumprod(1 - self._any_hazards)  # time: the share that has had neither event
        self._free_before = np.append(1, self.free)[:-1]
        self.shares = np.cumsum(self._free_before * self._hazards)  # time

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.append(0, self.shares)[np.searchsorted(self.times, times, side="right")]

    def errors_at(self, times: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """Standard errors, by the infinitesimal jackknife over these clusters of rows."""
        return np.array([np.linalg.norm(np.bincount(clusters, self._influences(time))) for time in times])

    def _influences(self, time: float) -> np.ndarray:
        """Row: how the share at this time changes with the logarithm of its weight."""
        spells = self._spells
        is_counted = self.times <= time
        of_event = is_counted * self._free_before / self._at_risk
        still_to_come = is_counted * (self.at(np.array(time)) - self.shares)
        survivors = self._at_risk * (1 - self._any_hazards)
        of_any = np.divide(still_to_come, survivors, out=np.zeros(len(survivors)), where=self.free > 0)
        expected = np.append(0, np.cumsum(of_event * self._hazards - of_any * self._any_hazards))
        n_before, n_reached = (np.searchsorted(self.times, ends, side="right") for ends in spells[:2])
        seen = spells.is_event * np.append(0, of_event)[n_reached]
        seen -= (spells.is_event | spells.is_competing) * np.append(0, of_any)[n_reached]
        return self._weights * (seen - expected[n_reached] + expected[n_before])
