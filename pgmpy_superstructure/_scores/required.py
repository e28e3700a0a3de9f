"""A score that rules out each parent set which lacks a required parent, so that no heuristic needs to check."""

import numpy as np

from .._core.runtime import Runtime
from .protocols import Extensions, LocalScore, ScoreWrapper


class WithRequiredParents(ScoreWrapper):
    """Gives minus infinity to a family that lacks a required parent. `required` has a (child, parent) row per arc."""

    def __init__(self, score: LocalScore, required: np.ndarray) -> None:
        super().__init__(score)
        n_variables = len(score.constant)
        children, parents = required.T
        self._n_required = np.bincount(children, minlength=n_variables)
        self._is_required = np.zeros((n_variables, n_variables + 1), bool)  # [child, parent]; the last column is NONE
        self._is_required[children, parents] = True

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, detail = self._score.evaluate(batch, runtime, floors)
        n_in_base = self._is_required[batch.children[:, None], batch.parents].sum(axis=1)  # (n_bases,)
        n_absent = self._n_required[batch.children] - n_in_base
        bases = batch.bases()
        extra_is_required = self._is_required[batch.children[bases], batch.extra]  # (n_extensions,)
        scores[n_absent[bases] - extra_is_required > 0] = -np.inf
        return scores, detail
