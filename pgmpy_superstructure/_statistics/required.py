"""A score that rules out each parent set which lacks a required parent, so that no heuristic needs to check."""

import numpy as np

from .._core.runtime import Runtime
from .protocols import Extensions, LocalScore, ScoreWrapper


class WithRequiredParents(ScoreWrapper):
    def __init__(self, score: LocalScore, required: np.ndarray) -> None:
        """`required` has a row (child, parent) for each arc."""
        super().__init__(score)
        n = len(score.constant)
        self._n_required = np.bincount(required[:, 0], minlength=n)
        self._required = np.zeros((n, n + 1), bool)  # a last column for NONE
        self._required[*required.T] = True

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, detail = self._score.evaluate(batch, runtime, floors)
        children, bases = batch.children, batch.bases()
        n_absent = self._n_required[children] - self._required[children[:, None], batch.parents].sum(axis=1)
        scores[n_absent[bases] > self._required[children[bases], batch.extra]] = -np.inf
        return scores, detail
