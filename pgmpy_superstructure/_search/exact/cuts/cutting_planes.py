"""COS by cutting planes: add the cluster constraints that the relaxation breaks, until its bound meets the graph."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ...._candidates.parent_sets import ParentSets
from ...._core.constants import NONE
from ...._core.jit import allocating_kernel
from ...._core.runtime import Runtime
from ...ordering.insertion import improve_ordering
from ..incumbent import Incumbent
from .clusters import broken_clusters
from .dual_ascent import ascend
from .highs import Programme
from .supermodular import broken_supermodular

_ARCS_TRIED = 6
_WHOLE = 1e-6


class CuttingPlanes:
    def __init__(self, best: Incumbent, rng: np.random.Generator, runtime: Runtime, report: Callable[[], None]) -> None:
        self._best, self._rng, self._runtime, self._report = best, rng, runtime, report
        top_scores = best.sets.scores[best.sets.first_rows()[:-1]]
        self._top, self._sets = float(top_scores.sum()), best.sets
        self._losses = top_scores[best.sets.children] - best.sets.scores
        self._programme = Programme(self._sets, self._losses)
        self._arc_worth: dict[tuple[int, int], float] = {}
        self._n_rounds = 0

    @property
    def work(self) -> float:
        """Simplex iterations times the programme's size: a clock that does not depend on the machine's load."""
        return self._programme.work

    def run(self, most_work: float) -> None:
        """Branch and cut, always on the open node with the highest bound. A node is a choice of allowed sets."""
        best, tie_breaker = self._best, itertools.count()
        nodes = [(-best.bound, next(tie_breaker), np.packbits(np.ones(len(self._sets), bool)))]
        undecided = -np.inf  # the bound of nodes that rounding errors leave with nothing to branch on
        while nodes and best.gap and self.work < most_work:
            _, number, packed = heapq.heappop(nodes)
            allowed = np.unpackbits(packed, count=len(self._sets)).view(bool)
            bound, weights, allowed = self._cut(allowed, number == 0, most_work)
            if self._is_hopeful(bound):
                branches = self._branches(allowed, weights, bound)
                undecided = undecided if branches else max(undecided, bound)
                for its_bound, its_sets in branches:
                    heapq.heappush(nodes, (-its_bound, next(tie_breaker), np.packbits(its_sets)))
            best.tighten_bound(max(best.score, undecided, -nodes[0][0] if nodes else -np.inf))
            self._report()

    def _is_hopeful(self, bound: Any) -> Any:
        return bound > self._best.score + self._best.tolerance

    def _cut(self, allowed: np.ndarray, is_root: bool, most_work: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Add cuts while they pay. Returns the bound, the last weights, and the sets still worth allowing."""
        bounds, patience = [np.inf], 30 if is_root else 2
        while True:
            weights, least_loss, added_loss = self._programme.relax(allowed, self._runtime)
            if least_loss == np.inf:
                return -np.inf, weights, allowed
            clusters, further_loss = ascend(self._sets, added_loss)
            bound = self._top - least_loss - further_loss
            bounds.append(min(bounds[-1], bound))
            self._n_rounds += 1
            self._round(weights, polish=self._n_rounds % 20 == 0)
            if is_root:
                self._best.tighten_bound(max(self._best.score, bound))
                self._report()
            # Reduced-cost fixing: a set that adds more loss than the gap is in no better graph.
            allowed = allowed & self._is_hopeful(bound - added_loss)
            if not self._is_hopeful(bounds[-1]):
                return bounds[-1], weights, allowed
            is_whole = weights[weights > _WHOLE].min() > 1 - _WHOLE
            gap, progress = bounds[-1] - self._best.score, bounds[max(0, len(bounds) - 1 - patience)] - bounds[-1]
            if self.work >= most_work or (progress < 0.03 * gap and not is_whole):
                return bounds[-1], weights, allowed
            n_known = len(self._programme.cuts)
            self._programme.add(clusters + broken_clusters(self._sets, weights, self._runtime))
            is_slowing = len(bounds) > 2 and bounds[-3] - bounds[-1] < 0.05 * gap
            if not is_whole and (is_slowing or len(self._programme.cuts) == n_known) and (is_root or len(bounds) == 2):
                self._programme.add(broken_supermodular(self._sets, weights, self._rng, self._runtime))
            if len(self._programme.cuts) == n_known and allowed[weights > _WHOLE].all():
                return bounds[-1], weights, allowed
            self._programme.drop_idle_cuts()

    def _branches(self, allowed: np.ndarray, weights: np.ndarray, bound: float) -> list[tuple[float, np.ndarray]]:
        """The node with and without one arc. A few fractional arcs are tried, and the most telling is taken."""
        sets, shares = self._sets, defaultdict[tuple[int, int], float](float)
        used = np.flatnonzero(weights > _WHOLE)
        for child, parents, weight in zip(
            sets.children[used].tolist(), sets[used].as_lists(), weights[used], strict=True
        ):
            for parent in parents:
                shares[parent, child] += weight
        doubt = {arc: share * (1 - share) for arc, share in shares.items() if _WHOLE < share < 1 - _WHOLE}
        options = []
        for arc in sorted(doubt, key=lambda arc: -doubt[arc] * self._arc_worth.get(arc, 1e30))[:_ARCS_TRIED]:
            is_child, has_parent = sets.children == arc[1], (sets.parents == arc[0]).any(axis=1)
            sides = [allowed & ~(is_child & (has_parent == wanted)) for wanted in (True, False)]
            bounds = [min(bound, self._top - self._programme.relax(side, self._runtime).least_loss) for side in sides]
            worth = math.prod(bound - max(its, self._best.score) + self._best.tolerance for its in bounds) ** 0.5
            options.append((worth, list(zip(bounds, sides, strict=True))))
            known = self._arc_worth.get(arc)
            self._arc_worth[arc] = worth / doubt[arc] if known is None else (known + worth / doubt[arc]) / 2
            if known is not None:
                break  # it ranks above the rest on its record
        return max(options, key=lambda option: option[0])[1] if options else []

    def _round(self, weights: np.ndarray, polish: bool) -> None:
        used = weights > _WHOLE
        support = ParentSets(self._sets.children[used], self._sets.parents[used], weights[used])
        position = np.empty(support.n_variables, np.int64)
        _order_by_weight(support.children, support.parents, support.scores, position)
        if self._best.offer(position) and polish and self._best.gap:
            self._best.offer(improve_ordering(self._best.sets, position, None, self._rng, self._runtime)[1])


@allocating_kernel
def _order_by_weight(children: np.ndarray, parents: np.ndarray, weights: np.ndarray, position: np.ndarray) -> None:
    """Place next the variable with most weight on sets that are already placed. A DAG gets one of its own orders."""
    n = len(position)
    ready, is_placed = np.empty(n), np.zeros(n + 1, np.bool_)
    is_placed[NONE] = True
    for place in range(n):
        for variable in range(n):
            ready[variable] = -np.inf if is_placed[variable] else 0.0
        for row in range(len(children)):
            fits = not is_placed[children[row]]
            for column in range(parents.shape[1] if fits else 0):
                fits &= is_placed[parents[row, column]]
            ready[children[row]] += weights[row] * fits
        best = 0
        for variable in range(n):
            best = variable if ready[variable] > ready[best] else best
        position[best], is_placed[best] = place, True
