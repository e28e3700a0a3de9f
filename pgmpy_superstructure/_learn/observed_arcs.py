"""What the observed cells of a table with gaps say of an arc.

A draw from the current graph agrees with that graph, and so would confirm even its false arcs. An arc therefore stays
only if it earns its place on the rows in which both of its ends were observed.
"""

import math
import time
from collections import defaultdict
from typing import NamedTuple, cast

import numpy as np

from .._core.constants import MIN_GAIN, NONE, padded
from .._core.runtime import Runtime
from .._scores.protocols import Extensions
from .._table.interventions import FEWEST_FREE_ROWS
from .._table.table import Table
from .input import Input
from .preparation import named_score, prior_of

MUCH_BLANK = 0.4
"""From this share of gaps on, a column's draws cannot be trusted to stand in for it."""
_MOST_PREDICTORS = 8
_SECONDS_OF_GRACE = 1.0  # past a time limit, for checking arcs; enough for about a thousand


def _small_sample_correction(n_rows: int, n_parents: int) -> float:
    """What AICc adds to a regression's penalty (Hurvich and Tsai 1989), as a log-likelihood."""
    n_parameters = n_parents + 2  # with the intercept and the variance
    n_spare_rows = n_rows - n_parameters - 1
    return n_parameters * (n_parameters + 1) / n_spare_rows if n_spare_rows > 0 else math.inf


class _Trial(NamedTuple):
    """Of one arc, given the child's other parents."""

    child: int
    parent: int
    others: list[int]
    is_used: np.ndarray  # row


class ObservedCells:
    """The methods take the table as it is completed at the time."""

    def __init__(self, given: Input, runtime: Runtime) -> None:
        self._given = given
        self._runtime = runtime
        self._gaps = given.table.gaps()
        self._is_set = given.table.fixed
        self._is_much_blank = self._gaps.mean(axis=1) >= MUCH_BLANK
        # An earlier value has no parents, so its draws know nothing of what came before it.
        self._is_much_blank |= given.table.columns.is_past & self._gaps.any(axis=1)
        self._is_empty = cast(np.ndarray, given.table.blank).all(axis=1)  # as a column may be in a resample
        self._prior = prior_of(given)
        self._fits_regressions = given.table.score_kind != "discrete"
        self._required = set(map(tuple, given.constraints.required.tolist()))

    def informative_rows(self, child: int) -> np.ndarray:
        """Row: the child is known, and no experiment set it."""
        return ~self._gaps[child] if self._is_set is None else ~self._gaps[child] & ~self._is_set[child]

    def predictors(self, completed: Table, child: int) -> list[int]:
        """The columns that predict the child's known cells, by forward selection. They need not be its parents."""
        rows = np.flatnonzero(self.informative_rows(child))
        if len(rows) < FEWEST_FREE_ROWS:
            return []
        score = named_score(self._given._replace(table=completed), completed.with_rows(rows))
        score = score.preview() or score  # a logistic fit for every candidate would take too long
        candidates = np.flatnonzero(~score.constant)
        chosen: list[int] = []
        while len(chosen) < min(_MOST_PREDICTORS, score.most_parents):
            candidates = np.setdiff1d(candidates, [child, *chosen])
            sets = padded([chosen, *([*chosen, candidate] for candidate in candidates.tolist())])
            with self._runtime.however_late():
                scores = score.families(np.full(len(sets), child), sets, self._runtime)[0]
            if not np.isfinite(scores[0]):
                break
            gains = scores[1:] - scores[0] + self._prior.of_arcs(np.full(len(candidates), child), candidates)
            if gains.max(initial=0) <= self._surcharge(len(rows), len(chosen) + 1) + MIN_GAIN:  # both may be infinite
                break
            chosen.append(int(candidates[gains.argmax()]))
        return chosen

    def supported(self, completed: Table, parents: list[list[int]]) -> list[list[int]]:
        """The parents that are borne out.

        The weakest goes first, since two parents may stand in for one another. An arc that there is no time to check
        is left out.
        """
        deadline = time.monotonic() + max(0.0, self._runtime.seconds_left()) + _SECONDS_OF_GRACE
        kept = [
            [parent for parent in members if self._may_stay(child, parent)] for child, members in enumerate(parents)
        ]
        unsettled = list(range(len(kept)))
        while unsettled:
            doubtful = {child: self._doubtful(child, kept[child]) for child in unsettled}
            trials = [
                self._trial(completed, child, parent, kept[child]) for child in unsettled for parent in doubtful[child]
            ]
            gains = self._gains(completed, trials, deadline)
            stop = 0  # the trials are grouped by child
            unsettled = []
            for child, members in doubtful.items():
                start = stop
                stop += len(members)
                if np.isnan(gains[start:stop]).any():
                    self._runtime.timed_out = True
                    kept[child] = [parent for parent in kept[child] if parent not in members]
                elif members:
                    weakest, net_gain = self._weakest(child, len(kept[child]), members, gains[start:stop])
                    if net_gain <= MIN_GAIN:
                        kept[child].remove(weakest)
                        unsettled.append(child)
        return kept

    def _may_stay(self, child: int, parent: int) -> bool:
        return (child, parent) in self._required or not (self._is_empty[child] or self._is_empty[parent])

    def _weakest(self, child: int, n_parents: int, tried: list[int], gains: np.ndarray) -> tuple[int, float]:
        """The tried parent with the least gain after its surcharge, and that gain.

        The surcharge counts the rows that have both ends of the arc. Its trial may use fewer, if it needs a much blank
        parent too, but a strong arc between complete columns must not pay for that parent's gaps.

        Infinite surcharges tie. The parent with the fewest rows then goes, since its gaps may have left the others'
        trials too few rows to be scored; among equals, the one with the least gain.
        """
        n_rows = [int(self._rows_with(child, parent).sum()) for parent in tried]
        net_gains = gains - [self._surcharge(n, n_parents) for n in n_rows]
        weakest = min(range(len(tried)), key=lambda place: (net_gains[place], n_rows[place], gains[place]))
        return tried[weakest], net_gains[weakest]

    def _surcharge(self, n_rows: int, n_parents: int) -> float:
        """What the last of so many parents must gain beyond the score's penalty and the prior.

        Enough regressors fit a few rows by chance. The search limits the parents by all the rows, and an arc may be
        known in far fewer.
        """
        if not self._fits_regressions:
            return 0.0
        with_arc = _small_sample_correction(n_rows, n_parents)
        return with_arc if with_arc == math.inf else with_arc - _small_sample_correction(n_rows, n_parents - 1)

    def _doubtful(self, child: int, parents: list[int]) -> list[int]:
        """The parents whose arcs may owe something to draws."""
        has_empty_parent = self._is_much_blank[parents].any()
        free = [parent for parent in parents if (child, parent) not in self._required]
        return [parent for parent in free if has_empty_parent or self._gaps[[child, parent]].any()]

    def _trial(self, completed: Table, child: int, parent: int, parents: list[int]) -> _Trial:
        """A much blank parent that is related to this one might explain its arc away, so it must be known too."""
        others = [other for other in parents if other != parent]
        is_used = self._rows_with(child, parent)
        for other in others:
            if self._is_much_blank[other]:
                relation = _Trial(other, parent, [], self._rows_with(other, parent))
                if self._gains(completed, [relation])[0] > MIN_GAIN:
                    is_used &= ~self._gaps[other]
        return _Trial(child, parent, others, is_used)

    def _rows_with(self, child: int, parent: int) -> np.ndarray:
        return self.informative_rows(child) & ~self._gaps[parent]

    def _gains(self, completed: Table, trials: list[_Trial], deadline: float = math.inf) -> np.ndarray:
        """Of each trial, or NaN if the deadline came first. Those with the same rows share one score."""
        numbers_by_rows = defaultdict(list)
        for number, trial in enumerate(trials):
            numbers_by_rows[np.packbits(trial.is_used).tobytes()].append(number)
        gains = np.full(len(trials), np.nan)
        for numbers in numbers_by_rows.values():
            if time.monotonic() > deadline:
                break
            gains[numbers] = self._gains_on_same_rows(completed, [trials[number] for number in numbers])
        return gains

    def _gains_on_same_rows(self, completed: Table, trials: list[_Trial]) -> np.ndarray:
        rows = np.flatnonzero(trials[0].is_used)
        if len(rows) < FEWEST_FREE_ROWS:
            return np.full(len(trials), -np.inf)
        variables = sorted({v for trial in trials for v in (trial.child, trial.parent, *trial.others)})
        score = named_score(
            self._given._replace(table=completed), completed.with_variables(np.array(variables)).with_rows(rows)
        )
        children = np.array([trial.child for trial in trials])
        parents = np.array([trial.parent for trial in trials])

        # Each base is extended by its trial's parent, and by nothing.
        bases = padded([np.searchsorted(variables, trial.others).tolist() for trial in trials])
        extra = np.column_stack([np.searchsorted(variables, parents), np.full(len(trials), NONE)]).ravel()
        batch = Extensions.of(np.searchsorted(variables, children), bases, np.arange(len(extra)) // 2, extra)
        with self._runtime.however_late():
            with_arc, without = score.evaluate(batch, self._runtime)[0].reshape(-1, 2).T
        gains = np.subtract(with_arc, without, out=np.full(len(trials), -np.inf), where=with_arc > -np.inf)
        return gains + self._prior.of_arcs(children, parents)
