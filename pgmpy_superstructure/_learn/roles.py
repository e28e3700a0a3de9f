"""Find the columns that are no plain variables, and hold the other options to them."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._core.messages import advice, listed, option, require_columns
from .._core.notices import InputError, notify
from .._table.checks.frames import without_columns
from .._table.constraints import Constraints
from .._table.inference.identifiers import find_identifiers
from .._table.kinds import holds_dates
from .._table.schema import Roles
from .._table.survival import require_pair
from .recipe import Recipe


def declared_roles(recipe: Recipe) -> Roles:
    return Roles(recipe.survival, recipe.groups)


def roles_in(data: pd.DataFrame, recipe: Recipe) -> Roles:
    """The declared roles, and the identifiers that the table shows."""
    roles = declared_roles(recipe)
    others = without_columns(data, roles.names)
    of_rows, of_groups = find_identifiers(others, recipe.declared, has_groups=roles.groups is not None)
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
    return roles._replace(row_identifiers=of_rows, cluster_identifiers=of_groups)


def dates_in(data: pd.DataFrame, recipe: Recipe, roles: Roles) -> list[Hashable]:
    """The dates that the options name, and that are therefore read in days."""
    if "scoring_method" in recipe.objects:
        return []
    placed = set(recipe.declared.placed).difference(roles.names)
    return [name for name in data if name in placed and holds_dates(data[name])]


def check_roles(roles: Roles, columns: pd.Index, recipe: Recipe) -> None:
    if not roles.names:
        return
    if roles.survival:
        require_pair(roles.survival, columns)
    if roles.groups is not None:
        require_columns(option("groups"), [roles.groups], columns)
    if len(set(roles.names)) < len(roles.names):
        raise InputError(f"{roles.groups!r} cannot both name the groups and be part of the time to an event.")
    others = {advice("kinds", "--ordered"): recipe.kinds, "state_names": recipe.state_names}
    if isinstance(recipe.interventions, pd.DataFrame):
        others[option("interventions")] = [name for name, cells in recipe.interventions.items() if cells.any()]
    for label, named in others.items():
        clashes = [name for name in roles.names if name in (named or ())]
        if clashes:
            raise InputError(
                f"{label} names {listed(clashes)}, which is an identifier, or which {option('survival')} or "
                f"{option('groups')} reads in a way of its own. Remove it from {label}."
            )


def constrained_by(roles: Roles, constraints: Constraints, names: list[Hashable]) -> Constraints:
    """`constraints` are among all these columns, nodes or not."""
    if roles.not_nodes and len(constraints.required):
        is_no_node = np.array([name in roles.not_nodes for name in names])
        reason = f"have an end in {listed(roles.not_nodes)}, which is no node"
        constraints = constraints.without_arcs(is_no_node | is_no_node[:, None], names, reason)
    if roles.survival:
        is_barred = np.zeros_like(constraints.allowed)  # [child, parent]
        is_barred[:, names.index(roles.survival.time)] = True
        constraints = constraints.without_arcs(is_barred, names, "leave a time to an event, which has no children")
    return constraints
