"""Penalised likelihoods for continuous data."""

import math
from collections.abc import Callable

import numpy as np
from pgmpy import structure_score

from ..._core.constants import COLLINEAR, NONE, padded
from ..._core.runtime import Runtime
from ..._data.table import Table
from ..entry import ScoreEntry
from ..protocols import Bounds, Extensions, LocalScore, Regressions
from .correlations import Correlations, collinear


def most_regressors(n_rows: int) -> int:
    """Any data fits enough of them."""
    return min(64, max(3, n_rows // 10))


class GaussianScore(LocalScore):
    def __init__(self, table: Table, name: str, weight: float) -> None:
        self.name, self.constant = name, table.constant
        self._data = Correlations(table)
        self.most_parents = most_regressors(table.n_rows)
        self._weight = weight  # the penalty for each parameter
        self.regressions = Regressions(
            [self._data], np.zeros(len(table.names), np.int64), lambda _, parents: np.full(parents.shape, float(weight))
        )

    def _fit(self, children: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
        log_variance = np.log(np.maximum(unexplained, 1e-300)) + self._data.log_variance[children]
        return -self._data.n_rows / 2 * (log_variance + math.log(2 * math.pi) + 1)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        unexplained, partial, n_parents, _ = self._data.regress(batch, runtime)
        unexplained *= 1 - partial**2
        n_parents += batch.extra != NONE
        children = np.repeat(batch.children, np.diff(batch.start))
        exact = unexplained < COLLINEAR / 10
        # Wide data is only checked in pairs beforehand. Many parents fit few rows exactly by chance, a few do not.
        is_telling = exact & (n_parents <= min(5, self._data.n_rows / 4)) & self._data.refuses_collinear
        for at in np.flatnonzero(is_telling)[:1]:
            family = [children[at], *batch.parents[batch.bases()[at]], batch.extra[at]]
            raise collinear(self._data.table, [v for v in family if v != NONE])
        scores = self._fit(children, unexplained) - self._weight * (n_parents + 2)
        scores[exact | (n_parents > self._data.n_rows - 2)] = -np.inf
        scores[~self._data.varies[children]] = 0.0  # a constant has no density; it adds nothing
        return scores, unexplained

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        variables = np.arange(len(allowed))
        few = allowed.sum(axis=1) < min(self._data.n_rows - 2, 200)  # the regression is cubic in the neighbours
        everyone = padded([np.flatnonzero(row).tolist() for row in allowed & few[:, None]])
        batch = Extensions.of(variables, everyone, variables, np.full(len(allowed), NONE))
        best_fit = self._fit(variables, self._data.regress(batch, runtime)[0])
        return _PenaltyBounds(np.where(few, best_fit, np.inf), self._weight)


class _PenaltyBounds(Bounds):
    def __init__(self, best_fit: np.ndarray, weight: float) -> None:
        self._best_fit, self._weight = best_fit, weight

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """No set fits better than all neighbours together, and the penalty only grows."""
        return self._best_fit[children] - self._weight * ((parents != NONE).sum(axis=1) + 2)


def _entry(name: str, cls: type, penalty: Callable[[int], float]) -> ScoreEntry:
    return ScoreEntry(
        name,
        "continuous",
        lambda table, _: GaussianScore(table, name, table.share_of_penalty * penalty(table.n_rows)),
        cls,
    )


ENTRIES = (
    _entry("bic-g", structure_score.BICGauss, lambda n_rows: math.log(n_rows) / 2),
    _entry("aic-g", structure_score.AICGauss, lambda _: 1),
    _entry("ll-g", structure_score.LogLikelihoodGauss, lambda _: 0),
)
