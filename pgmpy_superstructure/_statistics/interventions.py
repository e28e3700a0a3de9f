"""A score and a test that leave each cell that an experiment set out of its own family (Cooper and Yoo 1999).

Variables that were set in the same rows share a *regime*. All of a child's families still share their rows, so the
bounds of the score on those rows hold.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from .._core.messages import option
from .._core.runtime import MEMORY_BUDGET, Runtime
from .._data.interventions import FEWEST_FREE_ROWS, regimes_of
from .._data.table import Table
from .protocols import Bounds, Extensions, IndependenceTest, LocalScore, Regressions, ScoreWrapper

Built = TypeVar("Built")


def _by_regime(table: Table, build: Callable[[Table], Built], on_all_rows: Built) -> dict[int, Built]:
    """On the rows in which each regime's variables were left alone. A regime that was always set is absent."""
    fixed = np.asarray(table.fixed)
    regimes, examples = np.unique(regimes_of(fixed), return_index=True)
    bytes_a_cell = 4 if table.score_kind == "discrete" else 16
    if len(regimes) * fixed.size * bytes_a_cell > 2 * MEMORY_BUDGET:
        raise ValueError(
            f"{option('interventions')} sets columns in {regimes.max():,} different sets of rows. Each needs "
            f"a copy of the table, which comes to over {2 * MEMORY_BUDGET / 2**30:g} GiB. Select fewer columns."
        )
    built = {}
    for regime, example in zip(regimes.tolist(), examples, strict=True):
        rows = np.flatnonzero(~fixed[example])
        if len(rows) >= min(FEWEST_FREE_ROWS, table.n_rows):
            built[regime] = on_all_rows if len(rows) == table.n_rows else build(table.with_rows(rows))
    return built


class TestWithInterventions(IndependenceTest):
    """An edge is an arc into one of its ends, and shows on the rows in which that end was left alone. So two variables
    are dependent if they are on either's rows."""

    def __init__(self, table: Table, build: Callable[[Table], IndependenceTest]) -> None:
        self._regimes = regimes_of(np.asarray(table.fixed))
        self._tests = _by_regime(table, build, build(table))

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        bases = batch.bases()
        ends = self._regimes[np.array([batch.children[bases], batch.extra])]
        strongest = np.zeros(len(batch.extra))
        for regime, test in self._tests.items():
            asked = np.flatnonzero((ends == regime).any(axis=0))
            if len(asked):
                kept_bases, own_bases = np.unique(bases[asked], return_inverse=True)
                part = Extensions.of(
                    batch.children[kept_bases], batch.parents[kept_bases], own_bases, batch.extra[asked]
                )
                strongest[asked] = np.maximum(strongest[asked], test.association(part, significance_level, runtime))
        return strongest


class WithInterventions(ScoreWrapper):
    """A variable that was always set scores 0."""

    def __init__(self, table: Table, build: Callable[[Table], LocalScore]) -> None:
        super().__init__(build(table))
        self._regimes = regimes_of(np.asarray(table.fixed))
        self._scores = _by_regime(table, build, self._score)
        if self.regressions is not None:
            self.regressions = self._joined_regressions(self.regressions)

    def _joined_regressions(self, on_all_rows: Regressions) -> Regressions:
        """A variable that was always set has no parents, so any rows will do for it."""
        parts: list[Any] = [
            self._scores[regime].regressions if regime in self._scores else on_all_rows
            for regime in range(self._regimes.max() + 1)
        ]

        def charges(children: np.ndarray, parents: np.ndarray) -> np.ndarray:
            children, parents = np.broadcast_arrays(children, parents)
            found = np.empty(parents.shape)
            for regime, part in enumerate(parts):
                is_own = self._regimes[children] == regime
                found[is_own] = part.charges(children[is_own], parents[is_own])
            return found

        return on_all_rows._replace(
            samples=[part.samples[0] for part in parts], sample_of=self._regimes, charges=charges
        )

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = np.zeros(len(batch.extra))
        detail = np.zeros(len(batch.extra))
        regimes = self._regimes[batch.children]  # base
        n_extensions = np.diff(batch.start)  # base
        for regime in self._scores.keys() & set(regimes.tolist()):
            bases = regimes == regime
            extensions = np.repeat(bases, n_extensions)
            start = np.append(0, n_extensions[bases].cumsum())
            part = Extensions(batch.children[bases], batch.parents[bases], start, batch.extra[extensions])
            own_floors = None if floors is None else floors[bases]
            scores[extensions], detail[extensions] = self._scores[regime].evaluate(part, runtime, own_floors)
        return scores, detail

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        parts = {
            regime: score.bounds(allowed & (self._regimes == regime)[:, None], runtime)
            for regime, score in self._scores.items()
        }
        return Bounds() if all(type(part) is Bounds for part in parts.values()) else _ByRegime(self._regimes, parts)


class _ByRegime(Bounds):
    def __init__(self, regimes: np.ndarray, parts: dict[int, Bounds]) -> None:
        self._regimes = regimes
        self._parts = parts

    def _each(self, children: np.ndarray) -> Iterator[tuple[Bounds, np.ndarray]]:
        """Each regime's bounds, and which of these children belong to it."""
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
