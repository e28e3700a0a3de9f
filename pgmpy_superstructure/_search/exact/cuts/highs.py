"""The linear programme on HiGHS: a weight for each candidate parent set, which sum to 1 for each child.

It minimises *loss*, by which a set falls short of its child's best, because small numbers suit a solver. Its rows are
one for each child, and then one for each cut.
"""

from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from ...._core.runtime import Runtime
from ...candidates.parent_sets import ParentSets
from .clusters import Cluster, constraint_rows
from .supermodular import Supermodular

_STATUS = highspy.HighsModelStatus
_ITERATIONS_PER_CALL = 300  # between looks at the clock; a count, so that the solver's path never depends on timing
_OVERHEAD_ITERATIONS = 20  # what a call costs besides its iterations, for `Programme.work`
_LEAST_SLACK = 1e-4  # a cut with more slack than this is idle
_MOST_IDLE_SOLVES = 10  # then a cut may go; sooner it would often be needed again, and later it slows the solver
_MOST_SHARE_KEPT = 0.8  # idle cuts go only once that leaves less than this share, since deleting rows has its own cost


class Relaxation(NamedTuple):
    """A solution. The losses are worked out from the multipliers, so they hold whatever the solver's tolerances."""

    weights: np.ndarray  # (n_sets,)
    least_loss: float  # of any DAG; infinite if there is none
    added_loss: np.ndarray  # (n_sets,): the reduced costs, which using each set adds to the least loss

    @classmethod
    def infeasible(cls, n_sets: int) -> "Relaxation":
        return cls(np.zeros(n_sets), np.inf, np.zeros(n_sets))


class Programme:
    """The solver, with a copy of its cuts. `losses` is (n_sets,)."""

    def __init__(self, sets: ParentSets, losses: np.ndarray) -> None:
        n_sets = len(sets)
        self.work = 0.0
        self._sets = sets
        self._losses = losses
        self._n_variables = sets.n_variables
        self._first_set = sets.first_rows()[:-1]  # (n_variables,)
        self._allowed = np.ones(n_sets, bool)  # as the solver has it now

        self.cuts: list[Cluster | Supermodular] = []
        self._cut_rows = sparse.csr_array((0, n_sets))  # (n_cuts, n_sets)
        self._cut_limits = np.zeros(0)  # (n_cuts,)
        self._n_idle_solves = np.zeros(0, int)  # (n_cuts,), since each cut last had a positive multiplier

        self._highs = highspy.Highs()
        self._highs.silent()
        self._highs.setOptionValue("presolve", "off")
        self._highs.setOptionValue("simplex_iteration_limit", _ITERATIONS_PER_CALL)
        columns = np.arange(n_sets, dtype=np.int32)
        self._highs.addVars(n_sets, np.zeros(n_sets), np.full(n_sets, highspy.kHighsInf))
        self._highs.changeColsCost(n_sets, columns, losses)
        totals = np.ones(self._n_variables)
        starts = self._first_set.astype(np.int32)
        self._highs.addRows(self._n_variables, totals, totals, n_sets, starts, columns, np.ones(n_sets))

    def add(self, cuts: Sequence[Cluster | Supermodular]) -> None:
        """Add those of the cuts that are new."""
        known = set(self.cuts)
        unknown = [cut for cut in dict.fromkeys(cuts) if cut not in known]
        clusters = [cut for cut in unknown if isinstance(cut, Cluster)]
        supermodulars = [cut for cut in unknown if isinstance(cut, Supermodular)]
        new_cuts: list[Cluster | Supermodular] = [*clusters, *supermodulars]
        n_new = len(new_cuts)

        blocks = [constraint_rows(self._sets, clusters), *(cut.row(self._sets) for cut in supermodulars)]
        rows = sparse.vstack(blocks, format="csr")
        limits = np.array([cut.limit for cut in new_cuts], float)
        starts = rows.indptr[:-1].astype(np.int32)
        self._highs.addRows(n_new, np.full(n_new, -np.inf), limits, rows.nnz, starts, rows.indices, rows.data)
        self.cuts += new_cuts
        self._cut_rows = sparse.vstack([self._cut_rows, rows], format="csr")
        self._cut_limits = np.append(self._cut_limits, limits)
        self._n_idle_solves = np.append(self._n_idle_solves, np.zeros(n_new, int))

    def relax(self, allowed: np.ndarray, runtime: Runtime) -> Relaxation:
        """Solve the linear programme over the allowed sets."""
        child_has_set = np.logical_or.reduceat(allowed, self._first_set)
        if not child_has_set.all():
            return Relaxation.infeasible(len(allowed))
        self._allow(allowed)
        if self._solve(runtime) == _STATUS.kInfeasible:
            return Relaxation.infeasible(len(allowed))

        solution = self._highs.getSolution()
        weights = np.array(solution.col_value)
        multipliers = np.maximum(0, -np.array(solution.row_dual[self._n_variables :]))  # (n_cuts,)
        has_slack = self._cut_rows @ weights < self._cut_limits - _LEAST_SLACK
        self._n_idle_solves = np.where(multipliers > 0, 0, self._n_idle_solves + has_slack)

        # The Lagrangian bound: each child takes its cheapest set, with the cuts priced by their multipliers.
        priced_losses = np.where(allowed, self._losses + multipliers @ self._cut_rows, np.inf)
        cheapest = np.minimum.reduceat(priced_losses, self._first_set)  # (n_variables,)
        least_loss = float(cheapest.sum() - multipliers @ self._cut_limits)
        return Relaxation(weights, least_loss, priced_losses - cheapest[self._sets.children])

    def drop_idle_cuts(self) -> None:
        """Delete the cuts that have long been idle, if there are enough of them."""
        is_kept = self._n_idle_solves < _MOST_IDLE_SOLVES
        if is_kept.sum() >= _MOST_SHARE_KEPT * len(is_kept):
            return
        dropped_rows = np.flatnonzero(~is_kept).astype(np.int32) + self._n_variables
        self._highs.deleteRows(len(dropped_rows), dropped_rows)
        self.cuts = [cut for cut, keep in zip(self.cuts, is_kept, strict=True) if keep]
        self._cut_rows = self._cut_rows[is_kept]
        self._cut_limits = self._cut_limits[is_kept]
        self._n_idle_solves = self._n_idle_solves[is_kept]

    def _allow(self, allowed: np.ndarray) -> None:
        """Hold the weights of the other sets at 0, and free those of these."""
        changed = np.flatnonzero(allowed != self._allowed).astype(np.int32)
        upper_bounds = np.where(allowed[changed], highspy.kHighsInf, 0)
        self._highs.changeColsBounds(len(changed), changed, np.zeros(len(changed)), upper_bounds)
        self._allowed = allowed.copy()

    def _solve(self, runtime: Runtime) -> highspy.HighsModelStatus:
        """Run the solver to its end, in short calls, and return its status."""
        while True:
            runtime.check_time()
            self._highs.run()
            n_iterations = max(0, self._highs.getInfo().simplex_iteration_count)
            self.work += (_OVERHEAD_ITERATIONS + n_iterations) * (self._cut_rows.nnz + len(self._sets))
            status = self._highs.getModelStatus()
            if status != _STATUS.kIterationLimit:
                return status
