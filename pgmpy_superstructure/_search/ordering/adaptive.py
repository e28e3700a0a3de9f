"""The adaptive super-structure: search, widen the allowed edges where the score shows a need, and search again."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._candidates.memo import Remembered
from ..._candidates.parent_sets import ParentSets
from ..._candidates.pool import Contexts, Pool, absorb, propose
from ..._candidates.probes import N_SORTS, Probe, absorb_probes, keep_likeliest, propose_probes
from ..._core.constants import NONE, padded
from ..._core.jit import kernel
from ..._core.runtime import OutOfTime
from ..._statistics.protocols import Extensions
from .. import effort
from ..graphs import mark_descendants, sort_topologically
from ..hill_climbing import climb
from ..problem import Problem
from .insertion import improve_ordering, rounds

_POOL_SLOTS = 192
_N_CONTEXTS, _N_SLOW_CONTEXTS = 16, 4
_MIXED_PATIENCE = 2  # rounds, for a compiled score that fits each family on the rows
_FIRST_PICKS, _LATER_PICKS = 8, 2
_N_PROBES, _PROBE_SAMPLE = 3, 96
_FEWEST_FOR_PREVIEWS, _PREVIEWED_PICKS = 64, 3
_PROBES_A_BLOCK, _QUICK_ENOUGH = 15_000, 64  # a block that a deadline cuts is lost, so slower scores get smaller ones
_MOST_FOR_LARGE_TABLES = 256  # variables; beyond, a score that counts every table previews all probes
_FEW_NEIGHBOURS = 7
_MOST_FOR_CLIMBING = 150
_ROUNDS_IN_PLAY = 2
"""The ordering search sees the sets that were best in some context this recently. The rest would only slow it."""


class AdaptiveSearch:
    """Within `problem.allowed`. After `run`, `graph` is the best found, `sets` is the pool, and
    `arcs[child, parent]` is what was admitted."""

    def __init__(self, problem: Problem, start: np.ndarray | None = None) -> None:
        self._problem, n = problem._replace(score=Remembered(problem.score)), len(problem.allowed)
        n_required = problem.required.shape[1]
        self._most_parents = min(problem.max_indegree, max(n_required, problem.score.most_parents))
        self.arcs, self._is_related = np.zeros((n, n), bool), np.zeros((n, n), bool)
        self._candidates, self._n_candidates = np.empty((n, n), np.int16), np.zeros(n, np.int64)
        self._probed_score, self._is_crowded = np.full(n, np.inf), np.zeros(n, bool)
        self.position = problem.ordering_like(np.arange(n))
        self._pool = Pool.empty(n, _POOL_SLOTS, min(self._most_parents, 8 + n_required))
        # Where a neighbourhood is small, all of F costs less than looking for its useful part.
        most = _FEW_NEIGHBOURS if problem.score.slowness == 1 else 3
        few = [v for v, row in enumerate(problem.allowed) if np.count_nonzero(row) <= most]
        whole = np.zeros((n, n), bool)
        whole[few] = problem.allowed[few]
        known = problem._replace(allowed=whole, max_indegree=self._width if few else 0).parent_sets()[0]
        self.graph = known[known.first_rows()[1:] - 1]
        self._pool.add(self.graph)  # first, to fill slot 0
        self._pool.add(known)
        self._admit(*self.graph.members())
        places, neighbours = np.nonzero(problem.allowed[few])
        self._admit(np.array(few)[places], neighbours)
        self._admit(*problem.score.favoured.T)
        self._preview = problem.score.preview() if n * problem.score.slowness >= _FEWEST_FOR_PREVIEWS else None
        self._starts_by_preview = self._preview is not None and problem.score.slowness > _QUICK_ENOUGH
        self._is_thrifty = not problem.score.heeds_floors and n > _MOST_FOR_LARGE_TABLES
        if start is not None:
            self._admit(*np.nonzero(start))

    @property
    def _width(self) -> int:
        return self._pool.members.shape[2]

    def run(self) -> None:
        problem = self._problem
        if problem.first_graph is not None:
            self._start_from(problem.first_graph)
        elif problem.score.slowness == 1 and len(self.arcs) <= _MOST_FOR_CLIMBING:
            # The pool grows around the first graph, and in a small network one wrong region can spoil the rest.
            with problem.runtime.time_share(effort.FIRST_CLIMB_SHARE):
                self._start_from(padded(climb(problem._replace(max_indegree=self._most_parents))))
        patience = _MIXED_PATIENCE if problem.score.is_cheap and problem.score.slowness > 1 else None
        for number, is_idle in rounds(
            len(self.arcs), lambda: self.graph.scores.sum(), problem.runtime, problem.most_rounds, patience
        ):
            contexts = self._new_contexts(number)
            try:
                with problem.runtime.time_share(effort.POOL_SHARE):
                    self._widen(contexts, recheck=is_idle)
                    self._each_block(np.arange(len(self.arcs)), 64, partial(self._grow_pool, contexts))
            except OutOfTime:
                break
            self._search(self._pool.parent_sets(since=max(0, number - _ROUNDS_IN_PLAY)), number)
        self.sets = self._pool.parent_sets()
        self._search(self.sets, None)

    def _start_from(self, parents: np.ndarray) -> None:
        problem, variables = self._problem, np.arange(len(self.arcs), dtype=np.int32)
        with problem.runtime.however_late():
            graph = ParentSets(variables, parents, problem.score.families(variables, parents, problem.runtime)[0])
        self._make_room(parents.shape[1])
        self._pool.add(graph)
        self._admit(*graph.members())
        sort_topologically(parents, np.arange(len(variables)), self.position)

    def _make_room(self, n_parents: int) -> None:
        if n_parents >= self._width < self._most_parents:
            self._pool = self._pool.widened(min(2 * n_parents, self._most_parents))

    def _search(self, sets: ParentSets, number: int | None) -> None:
        choice, self.position = improve_ordering(sets, self.position, number, self._problem.rng, self._problem.runtime)
        self.graph = sets[choice]

    def _new_contexts(self, number: int) -> Contexts:
        n = len(self.arcs)
        self._make_room(self.graph.parents.shape[1])
        below = np.eye(n, dtype=bool)
        mark_descendants(self.graph.parents, np.argsort(self.position), below)
        is_open = np.ones(
            (n, _N_CONTEXTS if self._problem.score.slowness == 1 and not self._is_thrifty else _N_SLOW_CONTEXTS), bool
        )
        seed = self._problem.rng.integers(2**63, dtype=np.uint64)
        return Contexts(self._candidates, self._n_candidates, self.position, below, is_open, number, seed)

    def _widen(self, contexts: Contexts, recheck: bool) -> None:
        """Admit the best new parents that probes find, and the edges between parents of one child."""
        graph, n = self.graph, len(self.arcs)
        is_due = (np.abs(self._probed_score - graph.scores) > 1e-9) | (self._is_crowded & recheck)
        if contexts.round > 0 or not self._starts_by_preview:
            self._probed_score = graph.scores
        probes = [(0, NONE, is_due)]
        if recheck:  # a parent may have a stand-in that would free it to become a child
            probes += [(0, place, column != NONE) for place, column in enumerate(graph.parents.T)]
        elif contexts.round > 0 and self._problem.score.is_cheap:
            probes += [(number + 1, NONE, np.ones(n, bool)) for number in range(_N_PROBES)]
        most_probes = _PROBES_A_BLOCK / max(1, self._problem.score.slowness / _QUICK_ENOUGH) ** 2
        for place, (number, left_out, who) in enumerate(probes):
            picks = np.full((n, N_SORTS, _LATER_PICKS if contexts.round else _FIRST_PICKS), NONE)
            share = min(1.0, _PROBE_SAMPLE / n) if place else 1.0
            probe = Probe(
                number, left_out, self._problem.allowed, graph.parents, share, picks, self._is_crowded, self._is_related
            )
            try:
                self._each_block(
                    np.flatnonzero(who), 1 + int(most_probes / n / share), partial(self._probe, contexts, probe)
                )
            finally:  # the pool may hold a pick even if time ran out
                self._admit(np.repeat(np.arange(n), picks[0].size), picks.ravel())
        first, second = np.triu_indices(graph.parents.shape[1], 1)
        self._admit(graph.parents[:, first].ravel(), graph.parents[:, second].ravel())

    def _add_reversals(self, variables: np.ndarray, number: int) -> None:
        """The sets that turning each arc round calls for. A hub has too many for random contexts to meet."""
        heads, tails = self.graph.members()
        is_wanted = np.zeros(len(self.arcs), bool)
        is_wanted[variables] = True
        touching = is_wanted[heads] | is_wanted[tails]
        heads, tails = heads[touching], tails[touching]
        of_head, of_tail = self.graph.parents[heads], self.graph.parents[tails]
        others, nobody = np.where(of_head == tails[:, None], NONE, of_head), np.full_like(of_head, NONE)
        for_tail = [
            np.column_stack([heads, *parts]) for parts in ((others, of_tail), (others, nobody), (nobody, of_tail))
        ]
        for_head = [np.column_stack([np.full_like(heads, NONE), others, rest]) for rest in (of_tail, nobody)]
        children = np.concatenate([tails] * len(for_tail) + [heads] * len(for_head))
        children, parents = children[is_wanted[children]], np.concatenate(for_tail + for_head)[is_wanted[children]]
        parents = np.sort(parents, axis=1)[:, ::-1]
        parents[:, 1:][parents[:, 1:] == parents[:, :-1]] = NONE
        parents = np.where(self.arcs[children[:, None], parents], parents, NONE)
        fits = (parents != NONE).sum(axis=1) <= self._width
        children, parents = children[fits], np.sort(parents[fits], axis=1)[:, ::-1][:, : self._width]
        scores = self._problem.score.families(children, parents, self._problem.runtime)[0]
        self._pool.add(ParentSets(children, parents, scores), number)

    def _probe(self, contexts: Contexts, probe: Probe, variables: np.ndarray) -> None:
        n = len(self.arcs)
        room, floors = Extensions.room(len(variables), self._width, len(variables) * n + 1), np.empty(len(variables))
        propose_probes(self._pool, contexts, probe, variables, room, floors, np.empty(n, bool))
        batch = room.first(len(variables))
        if self._preview is not None and (
            probe.number > 0 or self._is_thrifty or (contexts.round == 0 and self._starts_by_preview)
        ):
            previews = self._preview.evaluate(batch, self._problem.runtime, floors)[0]
            keep_likeliest(contexts, probe, batch, previews, np.empty((N_SORTS, _PREVIEWED_PICKS), np.int64))
            batch = room.first(len(variables))
        scores = self._problem.score.evaluate(batch, self._problem.runtime, floors)[0]
        absorb_probes(self._pool, contexts, probe, batch, floors, scores)

    def _grow_pool(self, contexts: Contexts, variables: np.ndarray) -> None:
        self._add_reversals(variables, contexts.round)
        n_contexts, width = contexts.is_open.shape[1], self._width
        most_bases = len(variables) * n_contexts * (width + 1)
        room = Extensions.room(most_bases, width, most_bases + n_contexts * self._n_candidates[variables].sum())
        floors, marks, members = np.empty(most_bases), np.empty(len(self.arcs), bool), np.empty(width, np.int32)
        for _ in range(2 * width + 1):
            batch = room.first(propose(self._pool, contexts, variables, room, floors, marks))
            if not len(batch.children):
                break
            scores = self._problem.score.evaluate(batch, self._problem.runtime, floors[: len(batch.children)])[0]
            absorb(self._pool, batch, floors, scores, members)

    def _each_block(self, variables: np.ndarray, size: int, work: Callable[[np.ndarray], None]) -> None:
        """Variables do not affect one another here, so blocks of them can go to different threads."""
        runtime = self._problem.runtime
        n_blocks = -(-len(variables) // size)
        if not self._problem.score.is_thread_safe:
            for block in np.array_split(variables, n_blocks) if n_blocks else []:
                work(block)
        elif n_blocks:
            runtime.run_all(
                work, np.array_split(variables, min(len(variables), n_blocks + -n_blocks % runtime.threads))
            )

    def _admit(self, ones: np.ndarray, others: np.ndarray) -> None:
        ends = np.array([ones, others], np.int64)
        _add_edges(ends, self._problem.allowed, self.arcs, self._candidates, self._n_candidates)


@kernel
def _add_edges(
    ends: np.ndarray, allowed: np.ndarray, arcs: np.ndarray, candidates: np.ndarray, counts: np.ndarray
) -> None:
    for at in range(ends.shape[1]):
        for side in range(2):
            child, parent = ends[side, at], ends[1 - side, at]
            if child != NONE and parent != NONE and allowed[child, parent] and not arcs[child, parent]:
                arcs[child, parent] = True
                candidates[child, counts[child]] = parent
                counts[child] += 1
