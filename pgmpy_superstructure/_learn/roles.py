"""Find the columns that are no plain variables, and hold the other options to them."""

from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._core.messages import advice, listed, option, require_columns
from .._core.notices import InputError, collecting_notices, issue, notify
from .._table.checks.frames import without_columns
from .._table.constraints import Constraints
from .._table.dates import readings_in_days
from .._table.headers import words_of
from .._table.inference.group_signs import GroupSigns
from .._table.inference.identifiers import (
    are_people,
    can_name_groups,
    find_identifiers,
    names_people,
    surely_names_groups,
)
from .._table.inference.lab_values import measurements_as_text, refuse_measurements_as_text
from .._table.inference.placeholders import placeholders_in, words_for_nobody
from .._table.inference.rare_labels import find_usual_labels
from .._table.kinds import holds_dates
from .._table.schema import Roles
from .endpoints import with_endpoint, with_options
from .recipe import Recipe
from .time_column import with_time

_END_OF_FOLLOW_UP = {"death", "died", "dod", "last", "end", "exit", "event", "relapse", "follow", "fu", "discharge"}


def declared_roles(recipe: Recipe) -> Roles:
    survival = recipe.survival and with_options(recipe.survival, recipe)
    return Roles(survival, recipe.groups, weights=recipe.weights, time=recipe.time)


def roles_in(data: pd.DataFrame, recipe: Recipe) -> Roles:
    """The declared roles, and the identifiers, the time to an event and the time of a series that the table shows."""
    roles = declared_roles(recipe)
    if roles.time is not None:
        require_columns(option("time"), [roles.time], data.columns)
        if roles.survival or recipe.entry is not None:
            raise InputError(
                f"A time to an event cannot be one of the series that {option('time')} orders. Leave that out: with "
                f"{option('groups')} and {option('entry')}, a patient's rows are the intervals of one follow-up."
            )
    others = without_columns(data, {*roles.names, recipe.entry})
    if recipe.is_auto:
        if recipe.network is not None:  # outside the graph they do no harm, unless they pass for groups
            others = without_columns(others, measurements_as_text(without_columns(others, recipe.declared.needed)))
        refuse_measurements_as_text(without_columns(others, recipe.declared.typed))
    with collecting_notices(silently=True) as of_identifiers:  # a counter may yet turn out to be the time
        of_rows, of_groups = find_identifiers(others, recipe.declared, has_groups=roles.groups is not None)
    if of_groups and roles.groups is None:
        groups, *of_groups = of_groups
        roles = roles._replace(groups=groups, has_inferred_groups=True)
        if not surely_names_groups(others, groups):  # else the list of columns says enough, as for any identifier
            _tell_of_groups(data[groups])
    roles = _with_placeholders(roles._replace(row_identifiers=of_rows, cluster_identifiers=of_groups), data)
    data = roles.without_placeholders(data)
    roles = _with_long_tails(roles, data, recipe)
    if roles.time is None or recipe.censoring is not None or recipe.horizon is not None:
        roles = with_endpoint(roles, data, recipe)
    roles = with_time(roles, data, recipe)
    for notice in of_identifiers:
        if roles.time not in notice.columns:
            issue(notice)
    return roles


def _with_placeholders(roles: Roles, data: pd.DataFrame) -> Roles:
    """Among declared groups, only a plain word is one. A declared series keeps any name."""
    if roles.groups not in data or roles.time is not None or not can_name_groups(data[roles.groups]):
        return roles
    cells = data[roles.groups]
    found = placeholders_in(cells, GroupSigns(data)) if roles.has_inferred_groups else words_for_nobody(cells)
    return roles._replace(placeholders=found)


def _with_long_tails(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> Roles:
    """The usual labels of each column that has a long tail of rare ones. With no usual label, it is free text."""
    declared = recipe.declared
    has_people = roles.groups in data and can_name_groups(data[roles.groups]) and are_people(data[roles.groups])
    variables = without_columns(data, {*roles.names, recipe.entry, *declared.typed, *recipe.asked})
    found = find_usual_labels(variables, variables.columns, declared.needed, data[roles.groups] if has_people else None)
    if recipe.network is not None:
        found |= {name: list(labels) for name, labels in recipe.network.usual_labels.items() if name in variables}
    free_text = [name for name, labels in found.items() if not labels and name not in declared.needed]
    return roles._replace(
        row_identifiers=[*roles.row_identifiers, *free_text],
        usual_labels={name: labels for name, labels in found.items() if name not in free_text},
    )


def _tell_of_groups(cells: pd.Series) -> None:
    notify(
        "groups_inferred",
        f"Column {cells.name!r} seems to identify {cells.nunique():,} patients or other groups. Rows that share it "
        "are taken to belong together, and it is no variable.",
        f"If it is one, {advice('give its kind in kinds', 'name it with --categorical or --continuous')}.",
        [cells.name],
    )


def dates_in(data: pd.DataFrame, recipe: Recipe, roles: Roles) -> list[Hashable]:
    """The dates and durations that are read in days: those that the options name, and others that do no harm."""
    if "scoring_method" in recipe.objects:
        return []
    left_out = {*roles.names, *roles.set_aside}
    names = [name for name, dtype in data.dtypes.items() if dtype.kind in "OmM" and name not in left_out]
    names = [name for name in names if holds_dates(data[name])]
    days = {}
    if recipe.read_as != "discrete" or recipe.n_bins:
        readings = {name: readings_in_days(data[name]) for name in names if not names_people(name)}
        days = {
            name: own[0] for name, own in readings.items() if len(own) == 1 and name not in (recipe.state_names or ())
        }
    if roles.survival and days:  # a later date would give the time away
        first = min(days, key=lambda name: days[name].median())
        days = {} if _END_OF_FOLLOW_UP.intersection(words_of(first)) else {first: days[first]}
    return [name for name in names if name in days or name in recipe.declared.placed]


def check_roles(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> None:
    if not roles.names:
        return
    if roles.groups is not None:
        require_columns(option("groups"), [roles.groups], data.columns)
    for name in (name for name, count in Counter(roles.names).items() if count > 1):
        raise InputError(
            f"{name!r} can be only one of these: the groups, the weights, the time, the entry, and part of a "
            "time to an event."
        )
    if roles.survival and recipe.missing == "drop":
        roles.survival.require_whole_follow_up(data)
    others = {advice("kinds", "--ordered"): recipe.kinds, "state_names": recipe.state_names}
    if isinstance(recipe.interventions, pd.DataFrame):
        others[option("interventions")] = [name for name, cells in recipe.interventions.items() if cells.any()]
    for label, named in others.items():
        clashes = [name for name in roles.names if name in (named or ())]
        if clashes:
            raise InputError(
                f"{label} names {listed(clashes)}, which is an identifier, or which another option, such as "
                f"{option('survival')} or {option('groups')}, reads in a way of its own. Remove it from {label}."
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
