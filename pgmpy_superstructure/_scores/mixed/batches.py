"""The base class of the scores for mixed tables, which runs their kernels in short calls.

Such a kernel visits the rows for some families and not for others, so its time is hard to foresee. It therefore counts
its own work, and returns early when that reaches a limit.
"""

from collections.abc import Callable

import numpy as np

from ..._core.runtime import Runtime, in_chunks
from ..._table.table import Table
from .. import plans
from ..gaussian.scores import most_regressors
from ..protocols import Extensions, LocalScore
from .design import Design

WORK_A_CALL = 2e7
"""The work, in rows times terms, after which a kernel returns. More would delay Ctrl-C; less would cost more calls."""

_ROWS_PER_UNIT_OF_COST = 32  # fitting a family on so many rows takes about as long as counting one table
_LEAST_FAMILY_COST = 16  # however few the rows, a fit must set up and solve its equations


class MixedScore(LocalScore):
    """A score that fits regressions on the rows.

    `kernel(design, batch, floors, setting, first, stop, scores)` fills `scores` from `first` on, and returns the index
    at which it stopped, which is `stop` once it is done.
    """

    def __init__(self, table: Table, name: str, design: Design, kernel: Callable[..., int], setting: tuple) -> None:
        self.name = name
        self.constant = table.constant
        self._table = table
        self._design = design
        self._kernel = kernel
        self._setting = setting
        self.family_cost = max(_LEAST_FAMILY_COST, table.n_rows // _ROWS_PER_UNIT_OF_COST)
        self.plan = plans.for_regressions(self.family_cost)
        self.most_parents = min(self.most_parents, most_regressors(table.n_rows))

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        floors = np.full(len(batch.children), -np.inf) if floors is None else floors
        scores = np.empty(len(batch.extra))

        def work(first: int, stop: int) -> None:
            while True:
                first = self._kernel(self._design, batch, floors, self._setting, first, stop, scores)
                if first >= stop:
                    break
                runtime.check_time()

        seconds_each = 1e-8 * self._table.n_rows
        in_chunks(runtime, len(scores), seconds_each, work)
        return scores, np.zeros(len(scores))
