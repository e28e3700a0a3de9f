"""The columns that `survival` and `groups` name. They are read apart, while a constant stands in for each."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.messages import advice, listed, option, require_columns
from .._data.constraints import Constraints, read_roots
from .._data.lookalikes import possible_ids, warn_of_repeated_ids, warn_of_survival_pair
from .._data.survival import Survival, read_survival, require_pair, with_survival
from .._data.table import StateNames, Table
from .._data.units import read_units, with_units
from .options import Options


class Roles(NamedTuple):
    survival: Survival | None
    groups: Hashable

    @classmethod
    def of(cls, options: Options) -> "Roles":
        return cls(read_survival(options.survival), options.groups)

    @property
    def names(self) -> list[Hashable]:
        return [self.survival.time, *self.not_nodes] if self.survival else self.not_nodes

    @property
    def not_nodes(self) -> list[Hashable]:
        names = [self.survival.event] if self.survival else []
        return names if self.groups is None else [*names, self.groups]

    def check(self, columns: pd.Index, state_names: StateNames | None, options: Options) -> None:
        if not self.names:
            return
        if self.survival:
            require_pair(self.survival, columns)
        if self.groups is not None:
            require_columns(option("groups"), [self.groups], columns)
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"{self.groups!r} cannot both name the groups and be part of the time to an event.")
        others = {advice("kinds", "--ordered"): options.kinds, "state_names": state_names}
        if isinstance(options.interventions, pd.DataFrame):
            others[option("interventions")] = [name for name, cells in options.interventions.items() if cells.any()]
        for label, named in others.items():
            clashes = [name for name in self.names if name in (named or ())]
            if clashes:
                raise ValueError(
                    f"{label} names {listed(clashes)}, which {option('survival')} or {option('groups')} reads in a "
                    f"way of its own. Remove it from {label}."
                )

    def with_stand_ins(self, data: pd.DataFrame) -> pd.DataFrame:
        frame = data.copy(deep=False)
        for name in self.names:
            frame[name] = 0
        return frame

    def applied_to(self, table: Table, data: pd.DataFrame, options: Options) -> Table:
        """`table` is from these rows, with the stand-ins."""
        if self.survival is None:
            warn_of_survival_pair(table)
        else:
            table = with_survival(table, data, self.survival, options.missing)
        if self.groups is None:
            warn_of_repeated_ids(data, possible_ids(table.without_survival()), read_roots(options.roots))
            return table
        return with_units(table, read_units(self.groups, data[self.groups]))

    def constrained(self, constraints: Constraints, table: Table) -> Constraints:
        names = table.names
        if self.not_nodes and len(constraints.required):
            is_no_node = np.array([name in self.not_nodes for name in names])
            reason = f"have an end in {listed(self.not_nodes)}, which is no node"
            constraints = constraints.without_arcs(is_no_node | is_no_node[:, None], names, reason)
        if self.survival:
            is_barred = np.zeros_like(constraints.allowed)  # [child, parent]
            is_barred[:, table.schema.survival] = True
            constraints = constraints.without_arcs(is_barred, names, "leave a time to an event, which has no children")
        return constraints
