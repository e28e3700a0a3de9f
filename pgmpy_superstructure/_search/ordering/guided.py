"""A quick search, for rows that resemble those of an earlier one.

Most of an adaptive search goes into finding the parent sets that are worth having. A `Guide` lists them, so this search
scores them on its own rows and searches their orderings. What these rows alone support is found by *amending* the
graph: each family is tried with one parent more, one fewer, or one exchanged.
"""

import contextlib

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..._core.runtime import OutOfTime
from ..._scores.plans import POLISH, Walks
from ..._scores.protocols import Extensions
from ..candidates.best_parents import undominated
from ..candidates.guide import Guide
from ..candidates.parent_sets import ParentSets
from ..graphs import mark_descendants, sort_topologically
from ..problem import Problem
from .insertion import improve_ordering

_FIRST_WALKS = Walks(n_walks=1, surcharge=4)
_MOST_AMENDMENTS = 4  # each adds at most one parent to a family; later ones find next to nothing
_KEPT_EXTENSIONS = 4  # of a family; the others would seldom be chosen, and slow the walks
_KEPT_AFTER_PREVIEW = 6  # with fewer, the preview's errors lose good parents


class GuidedSearch:
    """After `run`, `graph` is the best graph found, `sets` is what it chose from, and `arcs` holds their arcs."""

    def __init__(self, problem: Problem, guide: Guide) -> None:
        self._problem = problem
        self._guide = guide
        self._variables = np.arange(problem.n_variables, dtype=np.int32)
        plan = problem.score.plan
        wants_preview = plan.previews_first_round or plan.previews_every_probe
        self._preview = problem.score.preview() if wants_preview else None
        position = np.empty(problem.n_variables, np.int64)
        sort_topologically(guide.graph, problem.rng.permutation(problem.n_variables), position)
        self._position = problem.ordering_like(position)
        with problem.runtime.however_late():
            self.graph = self.sets = self._scored(self._variables, problem.required)

    def run(self) -> None:
        with contextlib.suppress(OutOfTime):
            self._search_with(self._scored(*self._allowed_families()), _FIRST_WALKS)
            amended_scores = np.full(self._problem.n_variables, np.inf)  # of each family, when it was last amended
            for _ in range(_MOST_AMENDMENTS):
                changed = np.flatnonzero(np.abs(self.graph.scores - amended_scores) > MIN_GAIN)
                amended_scores = self.graph.scores
                amendments = self._amendments(changed)
                if not (amendments.scores > self.graph.scores[amendments.children] + MIN_GAIN).any():
                    break
                self._search_with(amendments, POLISH)
        rows, parents = self.sets.members()
        children = self.sets.children[rows]
        self.arcs = np.zeros(self._problem.allowed.shape, bool)
        self.arcs[children, parents] = True
        self.arcs[parents, children] = self._problem.allowed[parents, children]

    def _scored(self, children: np.ndarray, parents: np.ndarray) -> ParentSets:
        scores, _ = self._problem.score.families(children, parents, self._problem.runtime)
        return ParentSets(children, parents, scores)

    def _allowed_families(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the guide's families, each with the parents that are required and without those that are barred."""
        problem = self._problem
        children = self._guide.children
        parents = self._guide.parents
        required = problem.required[children]
        is_required = (parents[:, :, None] == required[:, None, :]).any(axis=2)
        is_optional = problem.allowed[children[:, None], parents] & ~is_required
        parents = np.column_stack([required, np.where(is_optional, parents, NONE)])
        is_small = (parents != NONE).sum(axis=1) <= problem.most_heuristic_parents
        return children[is_small], parents[is_small]

    def _search_with(self, new_sets: ParentSets, walks: Walks) -> None:
        problem = self._problem
        sets = ParentSets.joined([self.sets, new_sets])
        sets = sets[np.isfinite(sets.scores)]
        self.sets = sets[undominated(sets, problem.runtime)].compacted()
        choice, self._position = improve_ordering(self.sets, self._position, walks, problem.rng, problem.runtime)
        self.graph = self.sets[choice]

    def _amendments(self, children: np.ndarray) -> ParentSets:
        """Return sets that differ from these children's families by one parent, and would close no cycle."""
        n_variables = self._problem.n_variables
        is_descendant = np.eye(n_variables, dtype=bool)
        mark_descendants(self.graph.parents, np.argsort(self._position), is_descendant)
        shrunk = self._shrunk(children)
        bases = ParentSets.joined([self.graph[children], shrunk])
        block_size = 1 + int(self._problem.score.plan.probes_per_block / n_variables)
        blocks = [np.arange(first, min(first + block_size, len(bases))) for first in range(0, len(bases), block_size)]
        return ParentSets.joined([shrunk, *(self._extended(bases[block], is_descendant) for block in blocks)])

    def _shrunk(self, children: np.ndarray) -> ParentSets:
        """Return the families without each of their parents in turn."""
        families = self.graph[children]
        rows, left_out = families.members()
        parents = families.parents[rows]
        sets = self._scored(families.children[rows], np.where(parents == left_out[:, None], NONE, parents))
        return sets[np.isfinite(sets.scores)]

    def _extended(self, families: ParentSets, is_descendant: np.ndarray) -> ParentSets:
        """Return the few best of the families that do better with one more parent."""
        problem = self._problem
        children = families.children
        is_tried = problem.allowed[children] & ~is_descendant[children]  # (n_families, n_variables)
        is_tried[families.members()] = False
        is_tried[(families.parents != NONE).sum(axis=1) >= problem.most_heuristic_parents] = False
        batch = Extensions.of(children, families.parents, *np.nonzero(is_tried))
        if self._preview is not None:
            previews, _ = self._preview.evaluate(batch, problem.runtime, families.scores)
            bases = batch.bases()
            kept = _leaders(bases, previews, np.isfinite(previews), _KEPT_AFTER_PREVIEW)
            batch = Extensions.of(children, families.parents, bases[kept], batch.extra[kept])

        scores, _ = problem.score.evaluate(batch, problem.runtime, families.scores)
        bases = batch.bases()
        kept = _leaders(bases, scores, scores > families.scores[bases] + MIN_GAIN, _KEPT_EXTENSIONS)
        parents = np.column_stack([families.parents[bases[kept]], batch.extra[kept]])
        return ParentSets(families.children[bases[kept]], parents, scores[kept])


def _leaders(bases: np.ndarray, scores: np.ndarray, is_eligible: np.ndarray, most_kept: int) -> np.ndarray:
    """Return the numbers of each base's best extensions, among the eligible ones, in order of base."""
    eligible = np.flatnonzero(is_eligible)
    ranked = eligible[np.lexsort((-scores[eligible], bases[eligible]))]
    ranks = np.arange(len(ranked)) - bases[ranked].searchsorted(bases[ranked])
    return ranked[ranks < most_kept]
