"""A score and a test that leave each cell that an experiment set out of its own family (Cooper and Yoo 1999).

Variables that were set in the same rows share a *regime*. All of a child's families still share their rows, so the
bounds of the score on those rows hold.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._core.messages import option
from .._core.notices import InputError
from .._core.runtime import MEMORY_BUDGET, Runtime
from .._table.interventions import FEWEST_FREE_ROWS, regimes_of
from .._table.table import Table
from .protocols import Extensions, IndependenceTest, LocalScore, Policy, Regressions
from .routing import ByChild

Built = TypeVar("Built")


def _by_regime(
    table: Table, policy: Policy, build: Callable[[Table, Policy], Built], on_all_rows: Built
) -> dict[int, Built]:
    """On the rows in which each regime's variables were left alone. A regime that was always set is absent."""
    fixed = np.asarray(table.fixed)
    regimes, examples = np.unique(regimes_of(fixed), return_index=True)
    bytes_a_cell = 4 if table.score_kind == "discrete" else 16
    if len(regimes) * fixed.size * bytes_a_cell > 2 * MEMORY_BUDGET:
        raise InputError(
            f"{option('interventions')} sets columns in {regimes.max():,} different sets of rows. Each needs "
            f"a copy of the table, which comes to over {2 * MEMORY_BUDGET / 2**30:g} GiB. Select fewer columns."
        )
    built = {}
    for regime, example in zip(regimes.tolist(), examples, strict=True):
        rows = np.flatnonzero(~fixed[example])
        if len(rows) >= min(FEWEST_FREE_ROWS, table.n_rows):
            built[regime] = (
                on_all_rows if len(rows) == table.n_rows else build(table.with_rows(rows), policy.for_part())
            )
    return built


class TestWithInterventions(IndependenceTest):
    """An edge is an arc into one of its ends, and shows on the rows in which that end was left alone. So two variables
    are dependent if they are on either's rows."""

    def __init__(self, table: Table, policy: Policy, build: Callable[[Table, Policy], IndependenceTest]) -> None:
        self._regimes = regimes_of(np.asarray(table.fixed))
        self._tests = _by_regime(table, policy, build, build(table, policy))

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


class WithInterventions(ByChild):
    """A variable that was always set scores 0."""

    def __init__(self, table: Table, policy: Policy, build: Callable[[Table, Policy], LocalScore]) -> None:
        on_all_rows = build(table, policy)
        super().__init__(
            on_all_rows, regimes_of(np.asarray(table.fixed)), _by_regime(table, policy, build, on_all_rows)
        )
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
