"""Penalised likelihoods for continuous data."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from pgmpy import structure_score

from ..._core.constants import COLLINEAR, NONE, padded
from ..._core.runtime import Runtime
from ..._table.table import Table
from ..protocols import Bounds, Extensions, LocalScore, Policy, Regressions, ScoreEntry
from .cholesky import Source, regress
from .collinearity import collinear
from .correlations import MOST_FOR_MATRIX, Correlations

_MOST_TELLING_PARENTS = 5  # many parents fit few rows exactly by chance, and a few do not
_MOST_NEIGHBOURS_FOR_A_BOUND = 200  # the regression on all of them takes cubic time


def most_regressors(n_rows: int) -> int:
    """Where a heuristic search stops adding parents, since enough of them fit any data."""
    return min(64, max(3, n_rows // 10))


class GaussianScore(LocalScore):
    """`weight` is the penalty for each parameter."""

    def __init__(self, table: Table, policy: Policy, name: str, weight: float) -> None:
        self.name = name
        self.constant = table.constant
        self.most_parents = most_regressors(table.n_rows)
        self._data = Correlations(table, policy.refuses_exact_fits)
        self._weight = weight

        def charges(children: np.ndarray, parents: np.ndarray) -> np.ndarray:
            return np.full(parents.shape, float(weight))

        self.regressions = Regressions([self._data], np.zeros(len(table.names), np.int64), charges)

    def _log_likelihoods(self, children: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
        log_variance = np.log(np.maximum(unexplained, 1e-300)) + self._data.log_variance[children]
        return -self._data.n_rows / 2 * (log_variance + math.log(2 * math.pi) + 1)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        unexplained, partial_correlations, n_parents, _ = self._data.regress(batch, runtime)
        unexplained *= 1 - partial_correlations**2
        n_parents += batch.extra != NONE
        children = np.repeat(batch.children, np.diff(batch.start))
        is_exact = unexplained < COLLINEAR / 10
        if self._data.refuses_exact_fits and is_exact.any():
            self._refuse_exact_fits(batch, is_exact, n_parents)
        scores = self._log_likelihoods(children, unexplained) - self._weight * (n_parents + 2)
        scores[is_exact | (n_parents > self._data.n_rows - 2)] = -np.inf
        scores[~self._data.varies[children]] = 0.0  # a constant has no density; it adds nothing
        return scores, unexplained

    def _refuse_exact_fits(self, batch: Extensions, is_exact: np.ndarray, n_parents: np.ndarray) -> None:
        """Beforehand, a wide table is checked only in pairs."""
        telling = np.flatnonzero(is_exact & (n_parents <= min(_MOST_TELLING_PARENTS, self._data.table.n_clusters / 4)))
        if len(telling):
            base = batch.bases()[telling[0]]
            family = [batch.children[base], *batch.parents[base], batch.extra[telling[0]]]
            raise collinear(self._data.table, [v for v in family if v != NONE])

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        variables = np.arange(len(allowed))
        has_bound = allowed.sum(axis=1) < min(self._data.n_rows - 2, _MOST_NEIGHBOURS_FOR_A_BOUND)
        neighbours = padded([np.flatnonzero(row).tolist() for row in allowed & has_bound[:, None]])
        batch = Extensions.of(variables, neighbours, variables, np.full(len(allowed), NONE))
        best_fit = self._log_likelihoods(variables, self._data.regress(batch, runtime)[0])
        return _PenaltyBounds(np.where(has_bound, best_fit, np.inf), self._weight)


class _PenaltyBounds(Bounds):
    def __init__(self, best_fit: np.ndarray, weight: float) -> None:
        self._best_fit = best_fit
        self._weight = weight

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """No set fits better than all neighbours together, and the penalty only grows."""
        return self._best_fit[children] - self._weight * ((parents != NONE).sum(axis=1) + 2)


class _RootSample(NamedTuple):
    """What the Gaussian search reads of `Correlations`."""

    n_rows: float
    matrix: np.ndarray | None
    rows: np.ndarray | None


class RootScore(LocalScore):
    """For correlations that no table has: the products of `roots`, which is variable x root."""

    name = "bic-g"
    regressions: Regressions

    def __init__(
        self, roots: np.ndarray, n_rows: float, charges: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> None:
        self.constant = np.zeros(len(roots), bool)
        self.most_parents = most_regressors(int(n_rows))
        is_wide = len(roots) > MOST_FOR_MATRIX
        sample = _RootSample(n_rows, None, roots) if is_wide else _RootSample(n_rows, roots @ roots.T, None)
        self.regressions = Regressions([sample], np.zeros(len(roots), np.int64), charges)
        self._source = Source(roots if is_wide else np.asarray(sample.matrix), not is_wide)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        fits = np.empty((4, len(batch.extra)))
        regress(self._source, batch, 0.0, 0, len(batch.extra), fits)
        unexplained = (fits[0] * (1 - fits[1] ** 2)).clip(min=COLLINEAR)
        children = batch.children[batch.bases(), None]
        parents = np.column_stack([batch.parents[batch.bases()], batch.extra])
        charges = (self.regressions.charges(children, parents) * (parents != NONE)).sum(axis=1)
        return -self.regressions.n_rows[0] / 2 * np.log(unexplained) - charges, unexplained


def _entry(name: str, cls: type, penalty: Callable[[int], float]) -> ScoreEntry:
    return ScoreEntry(
        name,
        "continuous",
        lambda table, policy: GaussianScore(table, policy, name, policy.share_of_penalty * penalty(table.n_rows)),
        cls,
    )


ENTRIES = (
    _entry("bic-g", structure_score.BICGauss, lambda n_rows: math.log(n_rows) / 2),
    _entry("aic-g", structure_score.AICGauss, lambda _: 1),
    _entry("ll-g", structure_score.LogLikelihoodGauss, lambda _: 0),
)
