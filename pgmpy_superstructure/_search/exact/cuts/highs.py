"""The linear programme on HiGHS: a weight for each candidate parent set, which sum to 1 for each child."""

from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from ...._candidates.parent_sets import ParentSets
from ...._core.runtime import Runtime
from .clusters import Cluster, constraint_rows
from .supermodular import Supermodular

_STATUS = highspy.HighsModelStatus
_ITERATIONS_A_CALL = 300  # between looks at the clock; a count, so that the path never depends on timing


class Relaxation(NamedTuple):
    """The losses are worked out from the multipliers, so they hold whatever the solver's tolerances."""

    weights: np.ndarray
    least_loss: float  # of any DAG
    added_loss: np.ndarray  # what each set adds to that


class Programme:
    """Minimises `losses`, by which each set falls short of its child's best: small numbers suit a solver."""

    def __init__(self, sets: ParentSets, losses: np.ndarray) -> None:
        self._sets, self._losses, self._n = sets, losses, sets.n_variables
        self.cuts: list[Cluster | Supermodular] = []
        self._rows = sparse.csr_array((0, len(sets)))
        self._limits, self._n_idle = np.zeros(0), np.zeros(0, int)
        self._first, self._allowed = sets.first_rows(), np.ones(len(sets), bool)
        self.work = 0.0
        self._highs = highspy.Highs()
        self._highs.silent()
        self._highs.setOptionValue("presolve", "off")
        self._highs.setOptionValue("simplex_iteration_limit", _ITERATIONS_A_CALL)
        columns = np.arange(len(sets), dtype=np.int32)
        self._highs.addVars(len(sets), np.zeros(len(sets)), np.full(len(sets), highspy.kHighsInf))
        self._highs.changeColsCost(len(sets), columns, losses)
        ones, starts = np.ones(self._n), self._first[:-1].astype(np.int32)
        self._highs.addRows(self._n, ones, ones, len(sets), starts, columns, np.ones(len(sets)))

    def add(self, cuts: Sequence[Cluster | Supermodular]) -> None:
        known = set(self.cuts)
        cuts = [cut for cut in dict.fromkeys(cuts) if cut not in known]
        clusters = [cut for cut in cuts if isinstance(cut, Cluster)]
        others = [cut for cut in cuts if isinstance(cut, Supermodular)]
        rows = sparse.vstack([constraint_rows(self._sets, clusters), *(cut.row(self._sets) for cut in others)], "csr")
        cuts = [*clusters, *others]
        limits, starts = np.array([cut.limit for cut in cuts], float), rows.indptr[:-1].astype(np.int32)
        self._highs.addRows(len(cuts), np.full(len(cuts), -np.inf), limits, rows.nnz, starts, rows.indices, rows.data)
        self.cuts += cuts
        self._limits = np.append(self._limits, limits)
        self._rows = sparse.vstack([self._rows, rows], format="csr")
        self._n_idle = np.append(self._n_idle, np.zeros(len(cuts), int))

    def relax(self, allowed: np.ndarray, runtime: Runtime) -> Relaxation:
        """Solve the linear programme over the allowed sets."""
        if not np.logical_or.reduceat(allowed, self._first[:-1]).all():
            return Relaxation(np.zeros(len(allowed)), np.inf, np.zeros(len(allowed)))
        changed = np.flatnonzero(allowed != self._allowed).astype(np.int32)
        upper = np.where(allowed[changed], highspy.kHighsInf, 0)
        self._highs.changeColsBounds(len(changed), changed, np.zeros(len(changed)), upper)
        self._allowed, status = allowed.copy(), _STATUS.kIterationLimit
        while status == _STATUS.kIterationLimit:
            runtime.check_time()
            self._highs.run()
            status = self._highs.getModelStatus()
            n_iterations = max(0, self._highs.getInfo().simplex_iteration_count)
            self.work += (20 + n_iterations) * (self._rows.nnz + len(self._sets))
        if status == _STATUS.kInfeasible:
            return Relaxation(np.zeros(len(allowed)), np.inf, np.zeros(len(allowed)))
        solution = self._highs.getSolution()
        weights, multipliers = np.array(solution.col_value), np.maximum(0, -np.array(solution.row_dual[self._n :]))
        priced = np.where(allowed, self._losses + multipliers @ self._rows, np.inf)
        least = np.minimum.reduceat(priced, self._first[:-1])
        self._n_idle = np.where(multipliers > 0, 0, self._n_idle + (self._rows @ weights < self._limits - 1e-4))
        return Relaxation(weights, float(least.sum() - multipliers @ self._limits), priced - least[self._sets.children])

    def drop_idle_cuts(self) -> None:
        keep = self._n_idle < 10
        if keep.sum() < 0.8 * len(keep):
            dropped = np.flatnonzero(~keep).astype(np.int32) + self._n
            self._highs.deleteRows(len(dropped), dropped)
            self.cuts = [cut for cut, kept in zip(self.cuts, keep, strict=True) if kept]
            self._rows, self._limits, self._n_idle = self._rows[keep], self._limits[keep], self._n_idle[keep]
