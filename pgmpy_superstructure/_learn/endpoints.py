"""What is done about the columns that look like part of a follow-up: act on them, leave them out, or stop."""

import math
from collections.abc import Hashable
from typing import cast

import pandas as pd

from .._core.messages import advice, listed, option
from .._core.notices import InputError, notify
from .._table.checks.frames import without_columns
from .._table.checks.monotone import ordered_alike
from .._table.column import numbers_among
from .._table.inference.censoring import find_endpoints, other_endpoints
from .._table.inference.entry import find_entry, is_bounded_by
from .._table.schema import Roles
from .._table.survival import Survival, require_in_table
from .recipe import Recipe


def with_options(survival: Survival, recipe: Recipe) -> Survival:
    return survival._replace(censoring=recipe.censoring, entry=recipe.entry, horizon=recipe.horizon)


def with_endpoint(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> Roles:
    """With any time to an event and its entry, and without the columns that would give it away."""
    if roles.survival is None:
        roles = _with_undeclared_survival(roles, data, recipe)
    if roles.survival is None:
        _refuse_options_of_survival(recipe)
        return roles
    require_in_table(roles.survival, data)
    roles = _without_other_endpoints(_with_undeclared_entry(roles, data, recipe), data, recipe)
    return _without_possible_entries(roles, data, recipe)


def _refuse_options_of_survival(recipe: Recipe) -> None:
    for name in ("entry", "censoring", "horizon"):
        if getattr(recipe, name) is not None:
            raise InputError(f"{option(name)} is for a time to an event. Name one with {option('survival')}.")


def _free_columns(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """Those that have no role yet, and that the caller's options do not make variables."""
    last_tier = recipe.tiers.get(cast(Survival, roles.survival).time, max(recipe.tiers.values(), default=0))
    earlier = [name for name, tier in recipe.tiers.items() if tier < last_tier]
    declared = {*recipe.declared.needed, *earlier} - ({recipe.target} - set(recipe.declared.typed))
    return without_columns(data, {*roles.names, *declared})


def _with_undeclared_entry(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> Roles:
    """As a plain column, a late entry would seem to protect: nobody has the event before she enters."""
    survival = cast(Survival, roles.survival)
    if survival.entry is not None:
        return roles
    others = without_columns(data, {*roles.names, *recipe.declared.typed} - {survival.time})
    entry = find_entry(others, survival.time, data.get(roles.groups))
    if entry is None:
        return roles
    finding = f"Column {entry!r} looks like the time from which each row was followed"
    if entry in recipe.declared.placed:
        raise InputError(
            f"{finding}, but your options name it as a variable. If it is the entry, pass {_as_entry(entry)}. If not, "
            f"pass {_as_plain_number(entry)}."
        )
    remedy = f"If it is a plain column, pass {_as_plain_number(entry)}."
    notify("entry_inferred", f"{finding}, and is read so.", remedy, [entry])
    return roles._replace(survival=survival._replace(entry=entry))


def _as_entry(name: Hashable) -> str:
    return advice(f"entry={name!r}", f"--entry {name}")


def _without_possible_entries(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> Roles:
    """A column that follow-up bounds is an entry, or was recorded on the way. Either would seem to protect."""
    survival = cast(Survival, roles.survival)
    others = without_columns(data, {*roles.names, *roles.set_aside, *recipe.declared.typed})
    times = data[survival.time]
    for name, cells in others.items() if times.dtype.kind in "iuf" else ():
        if cells.dtype.kind not in "iuf" or not is_bounded_by(cells, times) or _is_function_of(cells, times):
            continue
        if survival.entry is not None and not (cells > data[survival.entry]).any():  # it was known on entry
            continue
        finding = f"Column {name!r} never exceeds the time {survival.time!r}, so it seems to be part of follow-up."
        remedy = f"If it was recorded on the way, leave it out. If it was known before, pass {_as_plain_number(name)}."
        if survival.entry is None:
            remedy = f"If each row was followed only from then, pass {_as_entry(name)}. {remedy}"
        if recipe.survival is not None or recipe.target in survival.columns or name in recipe.declared.placed:
            raise InputError(f"{finding} {remedy}")
        notify("set_aside", f"{finding} It is left out.", remedy, [name])
        roles = roles._replace(set_aside={**roles.set_aside, name: "it seems to be part of follow-up"})
    return roles


def _is_function_of(cells: pd.Series, times: pd.Series) -> bool:
    """Such as the time's logarithm, which is a copy like any other."""
    return any(ordered_alike({0: numbers_among(cells), 1: numbers_among(times)}))


def _without_other_endpoints(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> Roles:
    """They are known only once follow-up is over, so they would give the first one away."""
    time = cast(Survival, roles.survival).time
    names = other_endpoints(_free_columns(roles, data, recipe), data[time], data.get(roles.groups))
    if not names:
        return roles
    finding = f"Columns {listed(names)} look like another endpoint than {time!r}"
    as_variables = advice("give their kinds in kinds", "name them with --continuous or --categorical")
    if recipe.target in names:
        raise InputError(
            f"{finding}, so {recipe.target!r} alone would be a misleading target. Name that pair with "
            f"{option('survival')}. If they are plain columns, {as_variables}."
        )
    notify("set_aside", f"{finding}, so they are left out.", f"If they were known at the start, {as_variables}.", names)
    return roles._replace(set_aside={**roles.set_aside, **dict.fromkeys(names, "part of another endpoint")})


def _with_undeclared_survival(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> Roles:
    """As a plain number, a censored time would count as if the event had happened then."""
    groups = data.get(roles.groups)
    found = find_endpoints(without_columns(data, roles.names), groups)
    # A time that is given a kind is just that, and a cause is no outcome.
    causes = {*recipe.asked, *recipe.roots} - {recipe.target}
    found = [
        own for own in found if own.survival.time not in recipe.declared.typed and causes.isdisjoint(own.survival[:2])
    ]
    found.sort(key=lambda own: (recipe.target not in own.survival[:2], not own.is_sure))
    for survival, is_sure in found:
        time, status, code = survival[:3]
        finding = f"Columns {time!r} and {status!r} look like a time to an event and its status"
        can_be_one_node = not recipe.objects and _allow_one_node(recipe, survival)
        if is_sure and can_be_one_node:
            notify(
                "survival_inferred",
                f"{finding}, and are read so, with {code!r} as the event."
                + (" That pair is the target." if recipe.target in (time, status) else ""),
                f"If they are plain columns, pass {_as_plain_number(time)}.",
                [time, status],
            )
            return roles._replace(survival=with_options(survival, recipe))
        remedy = f"If they are such a pair, pass {_as_pair(survival, is_sure)}. If not, pass {_as_plain_number(time)}."
        if recipe.target in (time, status):
            raise InputError(f"{finding}, so {recipe.target!r} alone would be a misleading target. {remedy}")
        if can_be_one_node:
            roles = roles._replace(set_aside={**roles.set_aside, time: f"it may be a time that {status!r} censors"})
        outcome = f"so {time!r} is left out" if can_be_one_node else "but are read as two plain columns"
        notify("undeclared_survival", f"{finding}, {outcome}.", remedy, [time, status])
    return roles


def _allow_one_node(recipe: Recipe, survival: Survival) -> bool:
    """Whether the caller's options fit a time that comes last, and a status that is no node."""
    comes_last = recipe.tiers.get(survival.time, math.inf) >= max(recipe.tiers.values(), default=0)
    is_named = survival.event in recipe.declared.typed or not recipe.indispensable.isdisjoint(survival[:2])
    return comes_last and not is_named


def _as_pair(survival: Survival, has_clear_code: bool) -> str:
    time, status = survival[:2]
    if has_clear_code:
        return advice(f"survival=({time!r}, {status!r})", f"--survival-time {time} --event {status}")
    return (
        advice(f"survival=({time!r}, {status!r}, code)", f"--survival-time {time} --event {status}=CODE")
        + " with the event's code"
    )


def _as_plain_number(time: Hashable) -> str:
    return advice(f"kinds={{{time!r}: 'measurement'}}", f"--continuous {time}")
