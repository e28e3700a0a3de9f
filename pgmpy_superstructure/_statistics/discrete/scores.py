"""Compiled scores and tests for categorical data."""

import math
import threading

import numpy as np
from scipy import special

from ..._core.runtime import Runtime
from ..._data.table import Table
from ..protocols import NONE, Bounds, Extensions, IndependenceTest, LocalScore, in_chunks, padded
from . import summaries
from .counting import Codes

DIRICHLET_SCORES = {"bdeu": summaries.BDEU, "bds": summaries.BDS, "k2": summaries.K2}
SCORES = ("bic-d", "aic-d", "ll-d", *DIRICHLET_SCORES)
TESTS = {"mi": summaries.MUTUAL_INFORMATION, "g_sq": summaries.G_SQUARED, "chi_square": summaries.CHI_SQUARED}


class _Counter:
    def __init__(self, table: Table) -> None:
        self.codes = Codes.of(table)
        self.n_rows = table.n_rows
        self._workspaces: dict[int, summaries.Workspace] = {}
        most_rows = 2**32 // max(4, int(self.codes.n_states.max())) - 4096  # stratum labels are 32 bits wide
        if self.n_rows > most_rows:
            raise ValueError(
                f"The data has {self.n_rows:,} rows, and the limit at {self.codes.n_states.max()} states "
                f"a column is {most_rows:,}. Sample the rows or merge states."
            )
        counts = np.arange(self.n_rows + 1.0)
        self.n_log_n = special.xlogy(counts, counts)

    def summarise(
        self, batch: Extensions, summary: int, weight: float, runtime: Runtime, floors: np.ndarray | None = None
    ) -> np.ndarray:
        size = len(batch.extra)
        floors = np.full(len(batch.children), -np.inf) if floors is None else floors
        out = np.empty((2, size))
        per_row = 5e-10 * (1 + batch.parents.shape[1] * min(1, len(batch.children) / max(1, size)))

        def work(first: int, stop: int) -> None:
            if (thread := threading.get_ident()) not in self._workspaces:
                self._workspaces[thread] = summaries.Workspace.of(self.codes)
            task = batch, floors, summary, weight, self.n_log_n, first, stop, out
            while n_counts := summaries.summarise(self.codes, self._workspaces[thread], *task):
                self._workspaces[thread] = summaries.Workspace.of(self.codes, 2 * n_counts)

        in_chunks(runtime, size, 1e-7 + per_row * self.n_rows, work)
        return out


class DiscreteScore(LocalScore):
    def __init__(self, table: Table, name: str, equivalent_sample_size: float = 10) -> None:
        self.name, self.constant = name, table.constant
        self._counter = _Counter(table)
        self._summary = DIRICHLET_SCORES.get(name, summaries.PENALISED_LIKELIHOOD)
        penalties = {"bic-d": math.log(table.n_rows) / 2, "aic-d": 1, "ll-d": 0}
        self._weight = float(penalties.get(name, equivalent_sample_size))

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
        if self.name in DIRICHLET_SCORES:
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


class DiscreteTest(IndependenceTest):
    def __init__(self, table: Table, name: str) -> None:
        self._counter, self._summary = _Counter(table), TESTS[name]

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        """The statistic and the degrees of freedom of each test."""
        return self._counter.summarise(batch, self._summary, 0.0, runtime)

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        statistic, freedom = self.statistics(batch, runtime)
        p_value = np.ones(len(statistic))
        # The tail is costly, and holds over 0.3 where the statistic is below its mean.
        open_cases = (freedom > 0) & ((statistic > freedom) | (significance_level > 0.3))
        p_value[open_cases] = special.chdtrc(freedom[open_cases], statistic[open_cases])
        log_p = np.log(np.maximum(p_value, 1e-300))
        tiny = p_value <= 1e-300  # the tail's leading term keeps such evidence in order
        half, shape = statistic[tiny] / 2, freedom[tiny] / 2
        log_p[tiny] = np.minimum(log_p[tiny], (shape - 1) * np.log(half) - half - special.gammaln(shape))
        return math.log(significance_level) - log_p
