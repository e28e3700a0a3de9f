"""Summaries of a batch's contingency tables, on as many threads as there are."""

import threading

import numpy as np
from scipy import special

from ..._core.runtime import Runtime, in_chunks
from ..._data.table import Table
from ..protocols import Extensions
from . import tabulation
from .counting import Codes
from .penalties import Penalty
from .summaries import Dirichlet


class Counter:
    def __init__(self, table: Table) -> None:
        self.codes = Codes.of(table)
        self.n_rows = table.n_rows
        self._workspaces: dict[int, tabulation.Workspace] = {}
        most_rows = 2**32 // max(4, int(self.codes.n_states.max())) - 4096  # stratum labels are 32 bits wide
        if self.n_rows > most_rows:
            raise ValueError(
                f"The data has {self.n_rows:,} rows, and the limit at {self.codes.n_states.max()} states "
                f"a column is {most_rows:,}. Sample the rows or merge states."
            )
        counts = np.arange(self.n_rows + 1.0)
        self.n_log_n = special.xlogy(counts, counts)

    def summarise(
        self, batch: Extensions, summary: Penalty | Dirichlet | int, runtime: Runtime, floors: np.ndarray | None = None
    ) -> np.ndarray:
        size = len(batch.extra)
        floors = np.full(len(batch.children), -np.inf) if floors is None else floors
        out = np.empty((2, size))
        kinds = [summary if isinstance(summary, kind) else None for kind in (Penalty, Dirichlet, int)]
        per_row = 5e-10 * (1 + batch.parents.shape[1] * min(1, len(batch.children) / max(1, size)))

        def work(first: int, stop: int) -> None:
            if (thread := threading.get_ident()) not in self._workspaces:
                self._workspaces[thread] = tabulation.Workspace.of(self.codes)
            task = batch, floors, *kinds, self.n_log_n, first, stop, out
            while n_counts := tabulation.summarise(self.codes, self._workspaces[thread], *task):
                self._workspaces[thread] = tabulation.Workspace.of(self.codes, 2 * n_counts)

        in_chunks(runtime, size, 1e-7 + per_row * self.n_rows, work)
        return out
