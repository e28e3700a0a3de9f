"""The adaptive super-structure: search, admit more edges where the score shows a need, and search again.

Each variable has its *candidates*, the parents admitted for it so far, and a *pool* of good sets of them. A round has
three steps:

1. `widening.py` *probes*: it extends a parent set by variables that are not yet candidates, and admits the best. A
   *preview*, which is a rough and quick version of the score, may first choose which of them to score.
2. `growth.py` adds to the pool the best sets in several *contexts*, which are choices of the available candidates.
3. `insertion.py` searches the orderings of the variables, with parent sets from the pool.

The score's `EffortPlan` says how much of each to do.
"""

import numpy as np

from ..._core.constants import NONE, padded
from ..._core.runtime import OutOfTime
from ..._scores.plans import POLISH, Walks
from .. import effort
from ..candidates.admitted import AdmittedArcs
from ..candidates.contexts import Contexts
from ..candidates.guide import Guide
from ..candidates.memo import Remembered
from ..candidates.parent_sets import ParentSets
from ..candidates.pool import Pool
from ..graphs import mark_descendants, sort_topologically
from ..hill_climbing import climb
from ..problem import Problem
from .growth import grow_pool
from .insertion import improve_ordering
from .rounds import round_limit, rounds
from .widening import Widener

_SETS_PER_VARIABLE = 192  # a smaller pool forgets sets that are needed again; a larger one slows every look-up
_FIRST_POOL_WIDTH = 8  # parents besides the required ones; the pool is widened when the graph fills it
_ROUNDS_IN_PLAY = 2  # the ordering search sees the sets that were used this recently; older ones would only slow it
_MOST_PARENTS_WHEN_SPARSE = 2  # on average; a denser graph has many more local optima


class AdaptiveSearch:
    """Searches within `problem.allowed`. `start`, [child, parent], marks edges to admit from the beginning.

    After `run`, `graph` is the best graph found, `sets` is the pool, and `arcs[child, parent]` is what was admitted.
    `guide` holds the sets that were in play at the end.
    """

    def __init__(self, problem: Problem, start: np.ndarray | None = None) -> None:
        self._problem = problem._replace(score=Remembered(problem.score))
        self._plan = problem.score.plan
        self._most_parents = problem.most_heuristic_parents
        self._position = problem.ordering_like(np.arange(problem.n_variables))
        width = min(self._most_parents, _FIRST_POOL_WIDTH + problem.required.shape[1])
        self._pool = Pool.empty(problem.n_variables, _SETS_PER_VARIABLE, width)
        self._admitted = AdmittedArcs(problem.allowed)
        self.arcs = self._admitted.arcs
        self._fill_first_pool(problem)
        self._admitted.admit(*problem.score.favoured.T)
        if start is not None:
            self._admitted.admit(*np.nonzero(start))
        self._widener = Widener(self._problem, self._admitted)

    def run(self) -> None:
        problem = self._problem
        runtime = problem.runtime
        if problem.first_graph is not None:
            self._start_from(problem.first_graph)
        elif problem.n_variables <= self._plan.most_variables_to_climb:
            # The pool grows around the first graph, and in a small network one wrong region can spoil the rest.
            with runtime.time_share(effort.FIRST_CLIMB_SHARE):
                climbed = climb(problem._replace(max_indegree=self._most_parents))
                self._start_from(padded(climbed))

        plan = self._plan
        most_rounds = problem.most_rounds or round_limit(problem.n_variables, plan.most_rounds)
        all_rounds = rounds(problem.n_variables, self._score, runtime, most_rounds, plan.patience, plan.persistence)
        recent_sets = self.graph
        for round_number, has_stalled in all_rounds:
            self._make_room(self.graph.parents.shape[1])
            contexts = self._new_contexts(round_number)
            try:
                with runtime.time_share(effort.POOL_SHARE):
                    self._widener.widen(self._pool, self.graph, contexts, has_stalled)
                    grow_pool(problem, self._pool, self.arcs, self.graph, contexts)
            except OutOfTime:
                break
            recent_sets = self._pool.parent_sets(used_since=max(0, round_number - _ROUNDS_IN_PLAY))
            self._search_orderings(recent_sets, plan.walks.in_round(round_number))
        self.sets = self._pool.parent_sets()
        self._search_orderings(self.sets, POLISH)
        self.guide = Guide.of(recent_sets, self.graph)

    def _score(self) -> float:
        return self.graph.scores.sum()

    def _fill_first_pool(self, problem: Problem) -> None:
        """Make the required arcs the graph, and add every good set of the variables with few allowed parents.

        In a small neighbourhood, scoring all sets costs less than looking for the useful ones.
        """
        enumerated = np.flatnonzero(problem.degrees() <= self._plan.small_neighbourhood)
        enumerated_arcs = np.zeros(problem.allowed.shape, bool)
        enumerated_arcs[enumerated] = problem.allowed[enumerated]
        max_indegree = self._pool.width if len(enumerated) else 0
        sets, _ = problem._replace(allowed=enumerated_arcs, max_indegree=max_indegree).parent_sets()

        last_rows = sets.first_rows()[1:] - 1  # every other set beats the one with the required parents alone
        self.graph = sets[last_rows]
        self._pool.add(self.graph)  # first, to fill slot 0
        self._pool.add(sets)
        self._admitted.admit(*self.graph.members())
        indices, neighbours = np.nonzero(problem.allowed[enumerated])
        self._admitted.admit(enumerated[indices], neighbours)

    def _start_from(self, parents: np.ndarray) -> None:
        """Put a graph's families into the pool, and take an ordering that suits it."""
        problem = self._problem
        variables = np.arange(problem.n_variables, dtype=np.int32)
        with problem.runtime.however_late():
            scores, _ = problem.score.families(variables, parents, problem.runtime)
        graph = ParentSets(variables, parents, scores)
        self._make_room(parents.shape[1])
        self._pool.add(graph)
        self._admitted.admit(*graph.members())
        sort_topologically(parents, np.arange(problem.n_variables), self._position)

    def _make_room(self, n_parents: int) -> None:
        """Widen the pool, within the limit on parents, if a set of this size could not be extended in it."""
        if n_parents >= self._pool.width and self._pool.width < self._most_parents:
            self._pool = self._pool.widened(min(2 * n_parents, self._most_parents))

    def _new_contexts(self, round_number: int) -> Contexts:
        n_variables = self._problem.n_variables
        is_descendant = np.eye(n_variables, dtype=bool)
        mark_descendants(self.graph.parents, np.argsort(self._position), is_descendant)
        return Contexts(
            candidates=self._admitted.candidates,
            n_candidates=self._admitted.n_candidates,
            position=self._position,
            is_descendant=is_descendant,
            is_open=np.ones((n_variables, self._n_contexts()), bool),
            round_number=round_number,
            seed=self._problem.rng.integers(2**63, dtype=np.uint64),
        )

    def _n_contexts(self) -> int:
        n_arcs = np.count_nonzero(self.graph.parents != NONE)
        if self._plan.n_contexts_when_sparse and n_arcs <= _MOST_PARENTS_WHEN_SPARSE * self._problem.n_variables:
            return self._plan.n_contexts_when_sparse
        return self._plan.n_contexts

    def _search_orderings(self, sets: ParentSets, walks: Walks) -> None:
        problem = self._problem
        choice, self._position = improve_ordering(sets, self._position, walks, problem.rng, problem.runtime)
        self.graph = sets[choice]
