"""A score that leaves each cell that an experiment set out of its own family (Cooper and Yoo 1999).

All of a child's families still share their rows, so the bounds of the score on those rows hold.
"""

from collections.abc import Callable, Iterator

import numpy as np

from .._core.messages import option
from .._core.runtime import MEMORY_BUDGET, Runtime
from .._data.interventions import FEWEST_FREE_ROWS, regimes_of
from .._data.table import Table
from .protocols import Bounds, Extensions, LocalScore, ScoreWrapper


class WithInterventions(ScoreWrapper):
    """Variables that were set in the same rows share a *regime*, and a score. One that was always set scores 0."""

    def __init__(self, table: Table, build: Callable[[Table], LocalScore]) -> None:
        fixed, n = np.asarray(table.fixed), len(table.names)
        self._regimes = regimes_of(fixed)
        bytes_each = n * 16 * table.n_rows if table.kind != "discrete" else n * 4 * table.n_rows
        if (self._regimes.max() + 1) * bytes_each > 2 * MEMORY_BUDGET:
            raise ValueError(
                f"{option('interventions')} sets columns in {self._regimes.max():,} different sets of rows. Each needs "
                f"a copy of the table, which comes to over {2 * MEMORY_BUDGET / 2**30:g} GiB. Select fewer columns."
            )
        super().__init__(build(table))
        self.regressions, self._scores = None, dict[int, LocalScore]()
        for regime, example in zip(*np.unique(self._regimes, return_index=True), strict=True):
            if len(rows := np.flatnonzero(~fixed[example])) >= min(FEWEST_FREE_ROWS, table.n_rows):
                self._scores[regime] = self._score if len(rows) == table.n_rows else build(table.with_rows(rows))

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        out, regimes, counts = np.zeros((2, len(batch.extra))), self._regimes[batch.children], np.diff(batch.start)
        for regime in self._scores.keys() & set(regimes.tolist()):
            bases = regimes == regime
            extensions, start = np.repeat(bases, counts), np.append(0, counts[bases].cumsum())
            part = Extensions(batch.children[bases], batch.parents[bases], start, batch.extra[extensions])
            out[:, extensions] = self._scores[regime].evaluate(part, runtime, None if floors is None else floors[bases])
        return out[0], out[1]

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        parts = {
            regime: score.bounds(allowed & (self._regimes == regime)[:, None], runtime)
            for regime, score in self._scores.items()
        }
        return Bounds() if all(type(part) is Bounds for part in parts.values()) else _ByRegime(self._regimes, parts)


class _ByRegime(Bounds):
    def __init__(self, regimes: np.ndarray, parts: dict[int, Bounds]) -> None:
        self._regimes, self._parts = regimes, parts

    def _each(self, children: np.ndarray) -> Iterator[tuple[Bounds, np.ndarray]]:
        regimes = self._regimes[children]
        return ((self._parts[regime], regimes == regime) for regime in self._parts.keys() & set(regimes.tolist()))

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        ceilings = np.zeros(len(children))
        for part, sets in self._each(children):
            ceilings[sets] = part.ceiling(children[sets], parents[sets])
        return ceilings

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        found = np.zeros(len(children), bool)
        for part, sets in self._each(children):
            found[sets] = part.hopeless(children[sets], parents[sets], detail[sets], detail_without[sets], best[sets])
        return found
