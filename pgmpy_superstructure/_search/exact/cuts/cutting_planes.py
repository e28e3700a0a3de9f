"""COS by branch and cut.

The *relaxation* lets each variable spread a weight of 1 over its parent sets, so its optimum is a bound on every DAG's
score. A *cut* is a constraint that every DAG obeys and the current weights break. Cuts are added until the bound meets
the best known graph. When they stop paying, the search branches on an arc. A *node* of the search is a mask of the
sets that are still allowed.
"""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...._core.constants import NONE
from ...._core.jit import allocating_kernel
from ...._core.runtime import Runtime
from ...._scores.plans import POLISH
from ...ordering.insertion import improve_ordering
from ..incumbent import Incumbent
from .clusters import broken_clusters, support_of
from .dual_ascent import ascend
from .highs import Programme
from .supermodular import broken_supermodular

_WEIGHT_TOLERANCE = 1e-6  # a weight this close to 0 or 1 is whole

# A node branches once so many rounds of cuts have closed less than a share of its gap. Branching sooner makes more
# nodes, and later makes each one slower.
_PATIENCE_AT_ROOT = 30  # the root's cuts serve every node
_PATIENCE_BELOW_ROOT = 2
_LEAST_SHARE_OF_GAP = 0.03

_SLOW_SHARE_OF_GAP = 0.05  # once two rounds close less, the costly supermodular cuts are sought too
_ROUNDS_PER_POLISH = 20  # an ordering search more often would cost more than the rounds; less often finds graphs later
_MOST_ARCS_TRIED = 6  # for one branching; each costs two solves, and fewer make for worse choices
_UNKNOWN_WORTH = 1e30  # of an arc that was never tried, so that it is tried first

_Arc = tuple[int, int]  # (parent, child)


class _Branch(NamedTuple):
    bound: float
    allowed: np.ndarray  # (n_sets,)


class CuttingPlanes:
    """Improves the incumbent's graph and bound. `report` is called whenever either may have changed."""

    def __init__(
        self, incumbent: Incumbent, rng: np.random.Generator, runtime: Runtime, report: Callable[[], None]
    ) -> None:
        self._incumbent = incumbent
        self._rng = rng
        self._runtime = runtime
        self._report = report
        self._sets = incumbent.sets
        best_scores = self._sets.scores[self._sets.first_rows()[:-1]]  # (n_variables,)
        self._lossless_score = float(best_scores.sum())
        losses = best_scores[self._sets.children] - self._sets.scores  # (n_sets,)
        self._programme = Programme(self._sets, losses)
        self._worth_per_variance: dict[_Arc, float] = {}  # each tried arc's record, known as its pseudo-cost
        self._n_rounds = 0

    @property
    def work(self) -> float:
        """Simplex iterations times the programme's size: a clock that does not depend on the machine's load."""
        return self._programme.work

    def run(self, most_work: float) -> None:
        """Work on the open node with the highest bound, until the gap is closed or the work is spent."""
        incumbent = self._incumbent
        n_sets = len(self._sets)
        node_numbers = itertools.count()
        # A heap of each node's negated bound, its number, which breaks ties, and its mask as packed bits.
        nodes = [(-incumbent.bound, next(node_numbers), np.packbits(np.ones(n_sets, bool)))]
        stuck_bound = -np.inf  # of the nodes that rounding errors leave with nothing to branch on
        while nodes and incumbent.gap and self.work < most_work:
            _, number, packed = heapq.heappop(nodes)
            allowed = np.unpackbits(packed, count=n_sets).view(bool)
            bound, weights, allowed = self._cut(allowed, number == 0, most_work)
            if self._is_hopeful(bound):
                branches = self._branches(allowed, weights, bound)
                if not branches:
                    stuck_bound = max(stuck_bound, bound)
                for branch in branches:
                    heapq.heappush(nodes, (-branch.bound, next(node_numbers), np.packbits(branch.allowed)))
            open_bound = -nodes[0][0] if nodes else -np.inf
            incumbent.tighten_bound(max(incumbent.score, stuck_bound, open_bound))
            self._report()

    def _is_hopeful(self, bound: Any) -> Any:
        """Return whether a bound, or each of an array of bounds, leaves room for a better graph."""
        return bound > self._incumbent.score + self._incumbent.tolerance

    def _cut(self, allowed: np.ndarray, is_root: bool, most_work: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Add cuts to a node while they pay. Return its bound, the last weights, and the sets still worth allowing."""
        incumbent = self._incumbent
        programme = self._programme
        patience = _PATIENCE_AT_ROOT if is_root else _PATIENCE_BELOW_ROOT
        history = [np.inf]  # the node's bound after each round
        while True:
            weights, least_loss, added_loss = programme.relax(allowed, self._runtime)
            if least_loss == np.inf:
                return -np.inf, weights, allowed
            clusters, further_loss = ascend(self._sets, added_loss)
            round_bound = self._lossless_score - least_loss - further_loss
            bound = min(history[-1], round_bound)
            history.append(bound)
            self._n_rounds += 1
            self._offer_rounded_graph(weights, polish=self._n_rounds % _ROUNDS_PER_POLISH == 0)
            if is_root:
                incumbent.tighten_bound(max(incumbent.score, round_bound))
                self._report()

            # Reduced-cost fixing: a set that adds more loss than the gap is in no better graph.
            allowed = allowed & self._is_hopeful(round_bound - added_loss)
            if not self._is_hopeful(bound):
                break
            is_used = weights > _WEIGHT_TOLERANCE
            is_fractional = weights[is_used].min() <= 1 - _WEIGHT_TOLERANCE
            gap = bound - incumbent.score
            recent_progress = history[max(0, len(history) - 1 - patience)] - bound
            if self.work >= most_work or (is_fractional and recent_progress < _LEAST_SHARE_OF_GAP * gap):
                break

            n_old_cuts = len(programme.cuts)
            programme.add(clusters + broken_clusters(self._sets, weights, self._runtime))
            is_slowing = len(history) > 2 and history[-3] - bound < _SLOW_SHARE_OF_GAP * gap
            needs_stronger_cuts = is_fractional and (is_slowing or len(programme.cuts) == n_old_cuts)
            is_first_round = len(history) == 2
            if needs_stronger_cuts and (is_root or is_first_round):
                programme.add(broken_supermodular(self._sets, weights, self._rng, self._runtime))
            if len(programme.cuts) == n_old_cuts and allowed[is_used].all():
                break  # the next round would find the same weights
            programme.drop_idle_cuts()
        return bound, weights, allowed

    def _branches(self, allowed: np.ndarray, weights: np.ndarray, bound: float) -> list[_Branch]:
        """Return the node without and with one arc, or nothing if no arc is fractional.

        A few arcs are tried. The one that is taken has the greatest *worth*: the geometric mean of how far its two
        branches lower the bound.
        """
        incumbent = self._incumbent
        variances = self._arc_variances(weights)

        def expected_worth(arc: _Arc) -> float:
            return variances[arc] * self._worth_per_variance.get(arc, _UNKNOWN_WORTH)

        best_worth = -math.inf
        best_branches: list[_Branch] = []
        for arc in sorted(variances, key=expected_worth, reverse=True)[:_MOST_ARCS_TRIED]:
            branches = self._split(allowed, arc, bound)
            falls = [bound - max(branch.bound, incumbent.score) + incumbent.tolerance for branch in branches]
            worth = math.prod(falls) ** 0.5
            if worth > best_worth:
                best_worth = worth
                best_branches = branches
            observed = worth / variances[arc]
            if arc in self._worth_per_variance:
                self._worth_per_variance[arc] = (self._worth_per_variance[arc] + observed) / 2
                break  # on its record, it ranks above the arcs that are left
            self._worth_per_variance[arc] = observed
        return best_branches

    def _arc_variances(self, weights: np.ndarray) -> dict[_Arc, float]:
        """Return p (1 - p) for each arc whose total weight p is fractional."""
        support = support_of(self._sets, weights, _WEIGHT_TOLERANCE)
        arc_weights: dict[_Arc, float] = defaultdict(float)
        for child, parents, weight in zip(support.children.tolist(), support.as_lists(), support.scores, strict=True):
            for parent in parents:
                arc_weights[parent, child] += weight
        return {
            arc: weight * (1 - weight)
            for arc, weight in arc_weights.items()
            if _WEIGHT_TOLERANCE < weight < 1 - _WEIGHT_TOLERANCE
        }

    def _split(self, allowed: np.ndarray, arc: _Arc, bound: float) -> list[_Branch]:
        """Return the node without the arc and with it, each with the bound of its relaxation."""
        parent, child = arc
        is_of_child = self._sets.children == child
        has_parent = (self._sets.parents == parent).any(axis=1)
        without_arc = allowed & ~(is_of_child & has_parent)
        with_arc = allowed & ~(is_of_child & ~has_parent)
        branches = []
        for side in (without_arc, with_arc):
            least_loss = self._programme.relax(side, self._runtime).least_loss
            branches.append(_Branch(min(bound, self._lossless_score - least_loss), side))
        return branches

    def _offer_rounded_graph(self, weights: np.ndarray, polish: bool) -> None:
        """Offer the incumbent an ordering that follows the weights and, if `polish`, a search from that ordering."""
        incumbent = self._incumbent
        support = support_of(self._sets, weights, _WEIGHT_TOLERANCE)
        position = np.empty(support.n_variables, np.int64)
        _order_by_weight(support.children, support.parents, support.scores, position)
        suits_required_arcs = incumbent.offer(position)
        if polish and suits_required_arcs and incumbent.gap:
            _, improved = improve_ordering(self._sets, position, POLISH, self._rng, self._runtime)
            incumbent.offer(improved)


@allocating_kernel
def _order_by_weight(children: np.ndarray, parents: np.ndarray, weights: np.ndarray, position: np.ndarray) -> None:
    """Fill `position` by placing next, each time, the variable with most weight on sets of placed variables.

    Weights that describe a DAG get one of that DAG's own orderings.
    """
    n_variables = len(position)
    ready_weight = np.empty(n_variables)
    is_placed = np.zeros(n_variables + 1, np.bool_)
    is_placed[NONE] = True
    for next_position in range(n_variables):
        for variable in range(n_variables):
            ready_weight[variable] = -np.inf if is_placed[variable] else 0.0
        for row in range(len(children)):
            if is_placed[children[row]]:
                continue
            is_ready = True
            for place in range(parents.shape[1]):
                is_ready &= is_placed[parents[row, place]]
            if is_ready:
                ready_weight[children[row]] += weights[row]
        best = 0
        for variable in range(n_variables):
            if ready_weight[variable] > ready_weight[best]:
                best = variable
        position[best] = next_position
        is_placed[best] = True
