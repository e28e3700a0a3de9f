"""From a search with no hidden cause to the causes that its table shows."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ..._core.runtime import Runtime
from ..._core.seeds import seed_of
from ..._table.causes import Support
from ..._table.column import Column
from ..input import Input
from . import places
from .continuous import continuous_causes
from .discrete import discrete_causes
from .trials import Trial


class HiddenCauses(NamedTuple):
    columns: list[Column]
    draws: list[np.ndarray]  # for each cause: row
    supports: list[Support]
    log_density: float  # of all the draws
    closeness: dict[Hashable, np.ndarray]  # by column: to each cause

    def added_to(self, given: Input, left_out: set[Hashable]) -> Input:
        """To an input of the same rows."""
        kept = [at for at, column in enumerate(self.columns) if column.name not in left_out]
        closeness = np.column_stack([self.closeness[name][kept] for name in given.table.names])
        given = places.with_causes(given, [self.columns[at] for at in kept], closeness)
        draws = dict(zip(given.table.causes.tolist(), (self.draws[at] for at in kept), strict=True))
        return given._replace(
            table=given.table.with_values(draws),
            policy=given.policy._replace(refuses_exact_fits=False),  # the columns have passed, and a draw is none
            supports=[self.supports[at] for at in kept],
            log_density_of_draws=self.log_density * len(kept) / len(self.columns),
        )


def hidden_causes(completed: Input, parents: list[list[int]], runtime: Runtime) -> HiddenCauses | None:
    """`completed` is on its own scales, with draws in any gaps, and `parents` is its graph. None if it shows none."""
    table = completed.table.without_survival()
    has_only_categories = all(table.columns[v].is_category for v in np.flatnonzero(~table.constant))
    find = discrete_causes if has_only_categories else continuous_causes
    plain = Trial(completed.on_part(completed.table), parents)
    found = find(plain, np.random.default_rng(seed_of(completed.recipe.random_state)), runtime)
    if found is None:
        return None
    trial, supports = found
    table = trial.given.table
    columns, draws = [table.schema[v] for v in table.causes], [table.values[v] for v in table.causes]
    closeness = dict(zip(table.names, places.closeness(table).T, strict=True))
    return HiddenCauses(columns, draws, supports, trial.log_density, closeness)
