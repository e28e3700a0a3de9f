"""From a search with no hidden cause to the causes that its table shows."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ..._core.runtime import Runtime
from ..._core.seeds import seed_of
from ..._table.causes import Support, shares_place
from ..._table.column import Column
from ..._table.constraints import Constraints
from ..input import Input
from .continuous import continuous_causes
from .discrete import discrete_causes
from .trials import Trial


class HiddenCauses(NamedTuple):
    columns: list[Column]
    draws: list[np.ndarray]  # for each cause: row
    supports: list[Support]
    log_density: float  # of all the draws
    children: list[list[Hashable]]  # for each cause: the columns that it moved when it was found

    def added_to(self, given: Input, left_out: set[Hashable]) -> Input:
        """To an input of the same rows."""
        kept = [at for at, column in enumerate(self.columns) if column.name not in left_out]
        given = given.with_causes([self.columns[at] for at in kept])
        draws = dict(zip(given.table.causes.tolist(), (self.draws[at] for at in kept), strict=True))
        return given._replace(
            table=given.table.with_values(draws),
            constraints=_in_place(given, [self.children[at] for at in kept]),
            policy=given.policy._replace(refuses_exact_fits=False),  # the columns have passed, and a draw is none
            supports=[self.supports[at] for at in kept],
            log_density_of_draws=self.log_density * len(kept) / len(self.columns),
        )


def _in_place(given: Input, children: list[list[Hashable]]) -> Constraints:
    """Nothing may move a cause that could not move its columns, or else a path through it would defy the tiers."""
    allowed = given.constraints.allowed.copy()  # [child, parent]
    variables = given.table.schema.variables
    ends = [variables[name] for name in given.precedence or ()]  # the only columns that may move one, but for roots
    for cause, names in zip(given.table.causes.tolist(), children, strict=True):
        columns = [variables[name] for name in names if variables[name] not in ends]
        for end in ends:
            allowed[cause, end] &= not shares_place(sum(~allowed[columns, end]), len(columns))
    return given.constraints._replace(allowed=allowed)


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
    children = [[table.names[v] for v, own in enumerate(trial.parents) if cause in own] for cause in table.causes]
    return HiddenCauses(columns, draws, supports, trial.log_density, children)
