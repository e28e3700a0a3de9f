"""The columns that are no plain variables: a time and its event, the groups, and identifiers.

They are read apart, while a constant stands in for each.
"""

from collections.abc import Collection, Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from pgmpy.causal_discovery import ExpertKnowledge

from .._core.messages import advice, listed, option, require_columns
from .._core.notices import InputError, notify
from .._table.checks.survival_pairs import warn_of_survival_pair
from .._table.clusters import read_units, with_units
from .._table.constraints import Constraints, read_roots, tier_numbers
from .._table.inference.identifiers import Declared, Identifiers, find_identifiers
from .._table.kinds import holds_dates
from .._table.survival import Survival, read_survival, require_pair, with_survival
from .._table.table import StateNames, Table
from .options import Options


class Roles(NamedTuple):
    survival: Survival | None
    groups: Hashable
    identifiers: Identifiers = Identifiers([], [])  # besides the one that names the groups
    dates: Collection[Hashable] = ()  # that the options name, and that are therefore read in days
    has_inferred_groups: bool = False
    typed: Collection[Hashable] = ()  # that were given a kind, and are therefore just that

    @classmethod
    def of(cls, options: Options) -> "Roles":
        """Just those that the options give."""
        return cls(read_survival(options.survival), options.groups)

    @classmethod
    def found_in(
        cls,
        data: pd.DataFrame,
        state_names: StateNames | None,
        options: Options,
        continuous: Collection[Hashable] = (),
        asked: Collection[Hashable] = (),
    ) -> "Roles":
        """With those that the table shows. `asked` holds the target and the treatment."""
        roles = cls.of(options)
        declared = declared_in(options, state_names, continuous, asked)
        others = data.loc[:, [name not in roles.names for name in data]] if roles.names else data
        of_rows, of_groups = find_identifiers(others, declared, has_groups=roles.groups is not None)
        if of_groups and roles.groups is None:
            groups, *of_groups = of_groups
            roles = roles._replace(groups=groups, has_inferred_groups=True)
            notify(
                "groups_inferred",
                f"Column {groups!r} identifies {data[groups].nunique():,} patients or other groups. Rows that share it "
                "are taken to belong together, and it is no variable.",
                f"If it is one, {advice('give its kind in kinds', 'name it with --categorical or --continuous')}.",
                [groups],
            )
        dates = []
        if isinstance(options.scoring_method, str | None):
            dates = [name for name in others if name in declared.placed and holds_dates(data[name])]
        return roles._replace(identifiers=Identifiers(of_rows, of_groups), dates=dates, typed=declared.typed)

    @property
    def names(self) -> list[Hashable]:
        return [self.survival.time, *self.not_nodes] if self.survival else self.not_nodes

    @property
    def left_out(self) -> list[Hashable]:
        """The identifiers that have no part in the search."""
        return [*self.identifiers.of_rows, *self.identifiers.of_groups]

    @property
    def not_nodes(self) -> list[Hashable]:
        names = [self.survival.event, *self.left_out] if self.survival else self.left_out
        return names if self.groups is None else [*names, self.groups]

    def is_kept(self, data: pd.DataFrame, missing: str) -> np.ndarray:
        """Row: the policy for gaps keeps it. A gap in an identifier that is left out costs no row."""
        if missing != "drop":
            return np.ones(len(data), bool)
        return data.loc[:, [name not in self.left_out for name in data]].notna().all(axis=1).to_numpy()

    def check(self, columns: pd.Index, state_names: StateNames | None, options: Options) -> None:
        if not self.names:
            return
        if self.survival:
            require_pair(self.survival, columns)
        if self.groups is not None:
            require_columns(option("groups"), [self.groups], columns)
        if len(set(self.names)) < len(self.names):
            raise InputError(f"{self.groups!r} cannot both name the groups and be part of the time to an event.")
        others = {advice("kinds", "--ordered"): options.kinds, "state_names": state_names}
        if isinstance(options.interventions, pd.DataFrame):
            others[option("interventions")] = [name for name, cells in options.interventions.items() if cells.any()]
        for label, named in others.items():
            clashes = [name for name in self.names if name in (named or ())]
            if clashes:
                raise InputError(
                    f"{label} names {listed(clashes)}, which is an identifier, or which {option('survival')} or "
                    f"{option('groups')} reads in a way of its own. Remove it from {label}."
                )

    def applied_to(self, table: Table, data: pd.DataFrame, options: Options) -> Table:
        """`table` is from these rows, with the stand-ins."""
        if self.survival is None:
            warn_of_survival_pair(table, self.typed)
        else:
            table = with_survival(table, data, self.survival, options.missing)
        return self.with_groups(table, data)

    def with_groups(self, table: Table, data: pd.DataFrame) -> Table:
        return table if self.groups is None else with_units(table, read_units(self.groups, data[self.groups]))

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


def with_constants_for(data: pd.DataFrame, names: Collection[Hashable]) -> pd.DataFrame:
    frame = data.copy(deep=False)
    for name in names:
        frame[name] = 0
    return frame


def declared_in(
    options: Options, state_names: StateNames | None, continuous: Collection[Hashable], asked: Collection[Hashable]
) -> Declared:
    """Options of the wrong type name nothing here, and are refused when the table is read."""
    typed = {*(state_names if isinstance(state_names, Mapping) else ()), *(options.kinds or ()), *continuous}
    needed = {*typed, *asked, *read_roots(options.roots), *indispensable_columns(options)}
    return Declared(typed, needed, {*needed, *tiers_in(options)})


def tiers_in(options: Options) -> dict[Hashable, int]:
    knowledge = options.expert_knowledge if isinstance(options.expert_knowledge, ExpertKnowledge) else None
    return tier_numbers(knowledge, read_roots(options.roots))


def indispensable_columns(options: Options) -> set[Hashable]:
    """The ends of required edges, and the columns that an experiment set."""
    required_edges = getattr(options.expert_knowledge, "required_edges", ())
    names = {name for edge in required_edges for name in edge}
    if isinstance(options.interventions, pd.DataFrame):
        names.update(name for name, is_set in options.interventions.items() if is_set.eq(True).any())
    return names
