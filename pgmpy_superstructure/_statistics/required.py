"""A score that rules out each parent set which lacks a required parent, so that no heuristic needs to check."""

import numpy as np

from .._core.runtime import Runtime
from .protocols import Bounds, Extensions, LocalScore


class WithRequiredParents(LocalScore):
    def __init__(self, score: LocalScore, required: np.ndarray) -> None:
        self.name, self.constant, self.offset = score.name, score.constant, score.offset
        self.most_parents, self.is_compiled = score.most_parents, score.is_compiled
        self._score, self._n_required = score, required.sum(axis=1)
        self._required = np.pad(required, ((0, 0), (0, 1)))  # a last column for NONE

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, detail = self._score.evaluate(batch, runtime, floors)
        children, bases = batch.children, batch.bases()
        n_absent = self._n_required[children] - self._required[children[:, None], batch.parents].sum(axis=1)
        scores[n_absent[bases] > self._required[children[bases], batch.extra]] = -np.inf
        return scores, detail

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        return self._score.bounds(allowed, runtime)
