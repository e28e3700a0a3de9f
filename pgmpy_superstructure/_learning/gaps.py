"""Structural EM (Friedman 1997), with drawn values in place of expected counts.

A draw from the current graph agrees with that graph, and so would confirm even its false arcs. An arc therefore stays
only if it earns its place on the rows in which both of its ends were observed.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.constants import MIN_GAIN, padded
from .._core.runtime import Runtime
from .._core.seeds import seed_of
from .._data.edges import pair_matrix
from .._data.interventions import FEWEST_FREE_ROWS
from .._models.completion import Completion, families_of
from .._search import effort
from .._search.problem import Problem
from .._statistics.gaussian.correlations import Correlations
from .._statistics.registry import SCORES
from .._statistics.selection import entry_for
from . import learners
from .preparation import Input, prior_of, problem_of

_SMOOTHING = 1.0
LAST_ROUNDS = 2  # of the search on the last completed table
_LENIENCY = 20  # draws hide part of an absent arc's gain, so its charge is cut by the observed share to this power
_SPARE_COMPLETE_ROWS = 20  # beyond the measurements; with fewer, columns can be collinear by chance


class _Effort(NamedTuple):
    fewest_rounds: int
    rounds_if_all_blank: int  # beyond those
    fits: int  # in a round
    sweeps: int  # of drawing, after each fit


_EFFORT, _MIXED_EFFORT = _Effort(4, 20, 2, 1), _Effort(2, 10, 1, 2)  # logistic fits are slow


class StructuralEM:
    """`given` holds the latest completed table, and `parents` the graph that it was drawn from."""

    def __init__(self, given: Input, runtime: Runtime) -> None:
        table, self._runtime, self._blank = given.table, runtime, np.asarray(given.table.blank)
        complete = np.flatnonzero(~self._blank.any(axis=0))
        if not table.is_resample and len(complete) >= table.states.count(None) + _SPARE_COMPLETE_ROWS:
            Correlations(replace(table.with_rows(complete), is_resample=False))  # refuses collinear columns
        self._rng = np.random.default_rng(seed_of(given.options.random_state))
        self._completion, self._banned = Completion(table, self._rng), np.empty((0, 2), np.int64)
        self.given, self._edges = given._replace(table=self._completion.table()), None
        self._effort = _MIXED_EFFORT if table.kind == "mixed" else _EFFORT
        self.parents: list[list[int]] | None = None
        if not isinstance(given.options.super_structure, str):
            self._edges = pair_matrix("super_structure", given.options.super_structure, table.names)
            self._edges[*given.constraints.required.T] = True

    def problem(self, share_of_charge: float = 1.0) -> Problem:
        """On the completed table, from the latest graph, and without the edges that only draws supported."""
        problem = problem_of(self.given, self._runtime, share_of_charge)
        if len(self._banned):
            problem = problem._replace(allowed=problem.allowed.copy())
            problem.allowed[*self._banned.T] = problem.allowed.T[*self._banned.T] = False
        return problem._replace(rng=self._rng, first_graph=None if self.parents is None else padded(self.parents))

    def run(self) -> None:
        share = self._blank.mean()
        n_rounds = self._effort.fewest_rounds + round(self._effort.rounds_if_all_blank * share)
        with self._runtime.time_share(effort.EM_SHARE):
            for number in self._runtime.progress("Filling gaps", "rounds", iterable=range(n_rounds)):
                if self._runtime.is_late():
                    break
                problem = self.problem((1 - share) ** _LENIENCY)._replace(most_rounds=1)
                if self._edges is not None:
                    problem = problem.within(self._edges | self._edges.T)
                self.parents = learners.perm(problem, learners.Request("auto", True)).parents
                if number == n_rounds - 1:
                    self.parents = self.supported(self.parents)
                self._redraw(self.parents)

    def _redraw(self, parents: list[list[int]]) -> None:
        families = families_of(self.given.table, parents)
        for _ in range(self._effort.fits):
            if not self._runtime.is_late():
                nodes = self._completion.fit(families, _SMOOTHING)
                for _ in range(self._effort.sweeps):
                    self._completion.redraw(nodes)
        self.given = self.given._replace(table=self._completion.table())

    def supported(self, parents: list[list[int]]) -> list[list[int]]:
        """Without the arcs that observed cells do not bear out, which are banned from then on. Weakest first, since
        two parents may stand in for one another."""
        prior, required = prior_of(self.given), set(map(tuple, self.given.constraints.required.tolist()))
        kept = [list(its) for its in parents]
        for child, its in enumerate(kept):
            while not self._runtime.is_late():
                doubtful = [u for u in its if (child, u) not in required and self._blank[[child, u]].any()]
                gains = [
                    self._observed_gain(child, u, its) + prior.of_arcs(*np.array([[child], [u]]))[0] for u in doubtful
                ]
                if min(gains, default=math.inf) > MIN_GAIN:
                    break
                its.remove(weakest := doubtful[int(np.argmin(gains))])
                self._banned = np.vstack([self._banned, [child, weakest]])
        return kept

    def _observed_gain(self, child: int, parent: int, parents: list[int]) -> float:
        table, options = self.given.table, self.given.options
        is_usable = ~self._blank[[child, parent]].any(axis=0) & (True if table.fixed is None else ~table.fixed[child])
        if is_usable.sum() < FEWEST_FREE_ROWS:
            return -math.inf
        family = table.reordered(np.array([child, parent, *(u for u in parents if u != parent)]))
        entry = SCORES[entry_for(options.scoring_method, table).name]  # type: ignore[union-attr]
        score = entry.build(family.with_rows(np.flatnonzero(is_usable)), options.equivalent_sample_size)
        sets = padded([range(1, len(parents) + 1), range(2, len(parents) + 1)])
        with self._runtime.however_late():
            with_it, without = score.families(np.zeros(2, int), sets, self._runtime)[0]
        return with_it - without if with_it > -math.inf else with_it
