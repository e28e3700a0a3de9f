"""What the observed cells of a table with gaps say of an arc.

A draw from the current graph agrees with that graph, and so would confirm even its false arcs. An arc therefore stays
only if it earns its place on the rows in which both of its ends were observed.
"""

import math
import time

import numpy as np

from .._core.constants import MIN_GAIN, padded
from .._core.runtime import Runtime
from .._data.interventions import FEWEST_FREE_ROWS
from .._data.table import Table
from .preparation import Input, named_score, prior_of

MUCH_BLANK = 0.4
"""From this share of gaps on, a column's draws cannot be trusted to stand in for it."""
_MOST_PREDICTORS = 8
_SECONDS_OF_GRACE = 1.0  # past a time limit, for checking arcs; enough for about a thousand


class ObservedCells:
    """The methods take the table as it is completed at the time."""

    def __init__(self, given: Input, runtime: Runtime) -> None:
        self._options = given.options
        self._runtime = runtime
        self._gaps = given.table.gaps()
        self._is_set = given.table.fixed
        self._is_much_blank = self._gaps.mean(axis=1) >= MUCH_BLANK
        self._prior = prior_of(given)
        self._required = set(map(tuple, given.constraints.required.tolist()))

    def informative_rows(self, child: int) -> np.ndarray:
        """Row: the child is known, and no experiment set it."""
        return ~self._gaps[child] if self._is_set is None else ~self._gaps[child] & ~self._is_set[child]

    def predictors(self, completed: Table, child: int) -> list[int]:
        """The columns that predict the child's known cells, by forward selection. They need not be its parents."""
        rows = np.flatnonzero(self.informative_rows(child))
        if len(rows) < FEWEST_FREE_ROWS:
            return []
        score = named_score(self._options, completed, completed.with_rows(rows))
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
            if gains.max(initial=0) <= MIN_GAIN:
                break
            chosen.append(int(candidates[gains.argmax()]))
        return chosen

    def supported(self, completed: Table, parents: list[list[int]]) -> list[list[int]]:
        """The parents that are borne out.

        The weakest goes first, since two parents may stand in for one another. An arc that there is no time to check
        is left out.
        """
        deadline = time.monotonic() + max(0.0, self._runtime.seconds_left()) + _SECONDS_OF_GRACE
        kept = [list(members) for members in parents]
        for child, members in enumerate(kept):
            while doubtful := self._doubtful(child, members):
                if time.monotonic() > deadline:
                    self._runtime.timed_out = True
                    kept[child] = [parent for parent in members if parent not in doubtful]
                    break
                gains = [self._support(completed, child, parent, members) for parent in doubtful]
                if min(gains) > MIN_GAIN:
                    break
                members.remove(doubtful[int(np.argmin(gains))])
        return kept

    def _doubtful(self, child: int, parents: list[int]) -> list[int]:
        """The parents whose arcs may owe something to draws."""
        has_empty_parent = self._is_much_blank[parents].any()
        free = [parent for parent in parents if (child, parent) not in self._required]
        return [parent for parent in free if has_empty_parent or self._gaps[[child, parent]].any()]

    def _support(self, completed: Table, child: int, parent: int, parents: list[int]) -> float:
        """A much blank parent that is related to this one might explain its arc away, so it must be known too."""
        others = [other for other in parents if other != parent]
        rivals = [
            other
            for other in others
            if self._is_much_blank[other] and self._gain(completed, other, parent, [], []) > MIN_GAIN
        ]
        return self._gain(completed, child, parent, others, rivals)

    def _gain(self, completed: Table, child: int, parent: int, others: list[int], also_known: list[int]) -> float:
        """Of the arc, given the other parents, on the rows that have its ends and `also_known`."""
        rows = np.flatnonzero(self.informative_rows(child) & ~self._gaps[[parent, *also_known]].any(axis=0))
        if len(rows) < FEWEST_FREE_ROWS:
            return -math.inf
        family = completed.with_variables(np.array([child, parent, *others])).with_rows(rows)
        score = named_score(self._options, completed, family)
        sets = padded([range(1, len(others) + 2), range(2, len(others) + 2)])
        with self._runtime.however_late():
            with_arc, without = score.families(np.zeros(2, int), sets, self._runtime)[0]
        if with_arc == -math.inf:
            return -math.inf
        return with_arc - without + self._prior.of_arcs(np.array([child]), np.array([parent]))[0]
