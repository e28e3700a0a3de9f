"""A score whose kernel visits the rows for some families and not for others, so that its time is hard to foresee."""

from collections.abc import Callable

import numpy as np

from ..._core.runtime import Runtime, in_chunks
from ..._data.table import Table
from ..gaussian.scores import most_regressors
from ..protocols import Extensions, LocalScore
from .design import Design

WORK_A_CALL = 2e7
"""Rows times terms, after which a kernel returns, so that the clock is seen."""


class MixedScore(LocalScore):
    """`kernel(design, batch, floors, setting, first, stop, scores)` returns how far it got."""

    def __init__(self, table: Table, name: str, design: Design, kernel: Callable[..., int], setting: tuple) -> None:
        self.name, self.constant, self._table = name, table.constant, table
        self._design, self._kernel, self._setting = design, kernel, setting
        self.slowness = max(16, table.n_rows // 32)
        self.most_parents = min(self.most_parents, most_regressors(table.n_rows))

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        floors = np.full(len(batch.children), -np.inf) if floors is None else floors
        scores = np.empty(len(batch.extra))

        def work(first: int, stop: int) -> None:
            while (first := self._kernel(self._design, batch, floors, self._setting, first, stop, scores)) < stop:
                runtime.check_time()

        in_chunks(runtime, len(scores), 1e-8 * self._table.n_rows, work)
        return scores, np.zeros(len(scores))
