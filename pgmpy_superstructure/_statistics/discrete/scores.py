"""Compiled scores for categorical data."""

import math
from collections.abc import Callable

import numpy as np
from pgmpy import structure_score

from ..._core.constants import NONE, padded
from ..._core.runtime import Runtime
from ..._data.table import Table
from ..entry import ScoreEntry
from ..protocols import Bounds, Extensions, LocalScore
from . import summaries
from .counter import Counter


class DiscreteScore(LocalScore):
    """`weight` is the penalty for each parameter, or the equivalent sample size."""

    def __init__(self, table: Table, name: str, summary: int, weight: float) -> None:
        self.name, self.constant = name, table.constant
        self._counter, self._summary, self._weight = Counter(table), summary, float(weight)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, details = self._counter.summarise(batch, self._summary, self._weight, runtime, floors)
        return scores, details

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        variables = np.arange(len(allowed))
        everyone = padded([np.flatnonzero(row).tolist() for row in allowed])
        batch = Extensions.of(variables, everyone, variables, np.full(len(allowed), NONE))
        best_fit = self._counter.summarise(batch, summaries.PENALISED_LIKELIHOOD, 0.0, runtime)[0]
        if self._summary != summaries.PENALISED_LIKELIHOOD:
            return _DirichletBounds(best_fit, self._counter.codes.n_states)
        return _PenaltyBounds(best_fit, self._counter.codes.n_states, self._weight)


class _PenaltyBounds(Bounds):
    def __init__(self, best_fit: np.ndarray, n_states: np.ndarray, weight: float) -> None:
        self._best_fit, self._n_states, self._weight = best_fit, np.append(n_states, 1.0), weight  # NONE adds no state

    def _penalty(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        return self._weight * (self._n_states[children] - 1) * self._n_states[parents].prod(axis=1)

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """No set fits better than all neighbours together, and the penalty only grows (de Campos and Ji 2011)."""
        return self._best_fit[children] - self._penalty(children, parents)

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """A parent adds no more fit than its own entropy given the others (de Campos et al. 2018)."""
        entropy = detail_without - detail[:, None]
        share_of_penalty = 1 - 1 / self._n_states[parents[:, -detail_without.shape[1] :]]
        return (entropy <= self._penalty(children, parents)[:, None] * share_of_penalty).any(axis=1)


class _DirichletBounds(Bounds):
    def __init__(self, best_fit: np.ndarray, n_states: np.ndarray) -> None:
        self._best_fit, self._log_states = best_fit, np.log(n_states)

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """A likelihood averaged over a prior is at most the greatest likelihood."""
        return self._best_fit[children]

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """A cell's first row has probability at most 1 / states, and more parents only split cells."""
        return -detail * self._log_states[children] <= best


def _penalised(name: str, cls: type, penalty: Callable[[int], float]) -> ScoreEntry:
    def build(table: Table, _: float) -> LocalScore:
        return DiscreteScore(table, name, summaries.PENALISED_LIKELIHOOD, penalty(table.n_rows))

    return ScoreEntry(name, "discrete", build, cls)


def _dirichlet(name: str, summary: int) -> ScoreEntry:
    return ScoreEntry(name, "discrete", lambda table, size: DiscreteScore(table, name, summary, size))


ENTRIES = (
    _penalised("bic-d", structure_score.BIC, lambda n_rows: math.log(n_rows) / 2),
    _penalised("aic-d", structure_score.AIC, lambda _: 1),
    _penalised("ll-d", structure_score.LogLikelihood, lambda _: 0),
    _dirichlet("bdeu", summaries.BDEU)._replace(pgmpy_class=structure_score.BDeu, takes_sample_size=True),
    _dirichlet("bds", summaries.BDS)._replace(differing_class=structure_score.BDs, takes_sample_size=True),
    _dirichlet("k2", summaries.K2)._replace(differing_class=structure_score.K2),
)
