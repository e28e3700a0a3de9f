"""Counts and summarises a batch's contingency tables, on as many threads as there are."""

import threading

import numpy as np
from scipy import special

from ..._core.notices import InputError
from ..._core.runtime import Runtime, in_chunks
from ..._table.table import Table
from ..protocols import Extensions
from . import tabulation
from .counting import Codes
from .penalties import Penalty
from .summaries import Dirichlet


class Counter:
    """Holds a table's categories in the forms that the counting kernels read, and a workspace for each thread."""

    def __init__(self, table: Table) -> None:
        self.codes = Codes.of(table)
        self.n_rows = table.n_rows
        self._workspaces: dict[int, tabulation.Workspace] = {}  # by thread
        most_states = int(self.codes.n_states.max())
        most_rows = 2**32 // max(4, most_states) - 4096  # stratum labels are 32 bits wide
        if self.n_rows > most_rows:
            raise InputError(
                f"The data has {self.n_rows:,} rows, and the limit at {most_states} states "
                f"a column is {most_rows:,}. Sample the rows or merge states."
            )
        counts = np.arange(self.n_rows + 1.0)
        self.n_log_n = special.xlogy(counts, counts)  # (n_rows + 1,), indexed by a count

    def summarise(
        self, batch: Extensions, summary: Penalty | Dirichlet | int, runtime: Runtime, floors: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the two numbers that `summaries.py` describes for each extension, as (2, n_extensions).

        `summary` is a penalty for a penalised likelihood, a prior for a Dirichlet score, or the number of a test.
        """
        penalty = summary if isinstance(summary, Penalty) else None
        prior = summary if isinstance(summary, Dirichlet) else None
        test = summary if isinstance(summary, int) else None
        floors = np.full(len(batch.children), -np.inf) if floors is None else floors
        n_extensions = len(batch.extra)
        out = np.empty((2, n_extensions))

        def work(first: int, stop: int) -> None:
            thread = threading.get_ident()
            if thread not in self._workspaces:
                self._workspaces[thread] = tabulation.Workspace.of(self.codes)
            while True:
                workspace = self._workspaces[thread]
                n_counts_needed = tabulation.summarise(
                    self.codes, workspace, batch, floors, penalty, prior, test, self.n_log_n, first, stop, out
                )
                if n_counts_needed == 0:
                    break
                self._workspaces[thread] = tabulation.Workspace.of(self.codes, 2 * n_counts_needed)

        # An extension takes one pass over the rows, and shares its base's pass for each parent.
        bases_per_extension = min(1, len(batch.children) / max(1, n_extensions))
        seconds_per_row = 5e-10 * (1 + batch.parents.shape[1] * bases_per_extension)
        in_chunks(runtime, n_extensions, 1e-7 + seconds_per_row * self.n_rows, work)
        return out
