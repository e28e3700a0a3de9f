"""Find the column that orders the rows in time, and the others that only restate it."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._core.constants import NONE
from .._core.messages import advice, option, require_columns
from .._core.notices import InputError, notify
from .._table import kinds
from .._table.checks.frames import without_columns
from .._table.headers import words_of
from .._table.inference.identifiers import is_named_as_identifier, is_named_as_measure
from .._table.schema import Roles
from .._table.time.clock import Clock, with_time_column
from .._table.time.grid import Grid, series_numbers
from .._table.time.serial import n_following_their_past
from .recipe import Recipe

_CALENDAR_WORD = re.compile(r"year|yr|quarter|qtr|month|mnth|week|weekday|dow|day|hour|hr|season|date|datetime")
_TIME_WORD = re.compile(rf"({_CALENDAR_WORD.pattern}|time|timestamp|minute|period|wave|visit|step|session)s?|t")
_MOST_CANDIDATES = 5
_LONGEST_CYCLE = 60  # in steps, of a column that restates the time
_FEWEST_CYCLES = 3


def with_dated_index(data: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """With its index as a column too, if that is the time."""
    if recipe.time is not None:
        return with_time_column(data, recipe.time)
    name = "time" if data.index.name is None else data.index.name
    if not (_may_infer(recipe) and isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex)) or name in data:
        return data
    with_column = with_time_column(data, name)
    groups = recipe.groups if recipe.groups in data else None
    return with_column if _orders_series(with_column, name, groups) else data


def with_time(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> Roles:
    """With the time, if the rows show one that was not declared, and with the columns that restate it."""
    is_about_groups = _stays_the_same(data, recipe.target, roles.groups)
    if roles.time is None and roles.survival is None and _may_infer(recipe) and not is_about_groups:
        roles = _with_inferred_time(roles, data, recipe)
    if roles.time is None:
        if recipe.max_lag is not None:
            raise InputError(f"{option('max_lag')} is for the steps of a series. Name their {option('time')}.")
        return roles
    if is_about_groups:
        raise InputError(
            f"The target {recipe.target!r} has one value for each {roles.groups!r}, so it is no series. Leave "
            f"{option('time')} out, and whole groups are held out to validate its prediction."
        )
    if roles.groups is not None:
        require_columns(option("groups"), [roles.groups], data.columns)
    clock, grid, order = _laid_out(data, roles.time, roles.groups)
    others = without_columns(data, {*roles.names, *recipe.declared.placed}).iloc[order]
    clocks = [name for name, cells in others.items() if _restates_time(cells, clock, grid)]
    counters = [name for name, cells in others.items() if name not in clocks and _counts_steps(cells, grid)]
    return roles._replace(clocks=clocks, counters=counters)


def _stays_the_same(data: pd.DataFrame, name: Hashable, groups: Hashable) -> bool:
    """Within each group."""
    if name is None or groups is None or name not in data or groups not in data or name == groups:
        return False
    return bool(data[name].astype(str).where(data[name].notna()).groupby(data[groups].astype(str)).nunique().max() <= 1)


def _counts_steps(cells: pd.Series, grid: Grid) -> bool:
    """Within each series, as the number of a visit does beside its date."""
    if cells.dtype.kind not in "iuf" or grid.n_series == 1 or cells.hasnans:
        return False
    values = cells.to_numpy(float)
    return _changes_evenly(values, grid, 1) and bool(np.diff(values)[grid.depths[1:] > 0].any())


def _may_infer(recipe: Recipe) -> bool:
    return recipe.is_auto and recipe.finds_time and not recipe.objects


def _with_inferred_time(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> Roles:
    free = without_columns(data, {roles.groups, roles.weights, *roles.cluster_identifiers, *recipe.declared.placed})
    for name in _candidates(free, has_groups=roles.groups is not None):
        identifiers = [own for own in roles.row_identifiers if own != name]
        rows = without_columns(data, {*identifiers, *roles.cluster_identifiers, roles.weights})
        if _orders_series(rows, name, roles.groups):
            notify(
                "time_inferred",
                f"Column {name!r} orders the rows, and other columns follow their own past along it. So it is taken "
                "for the time, and links may have lags.",
                f"If it is a plain variable, {advice('give its kind in kinds', 'name it with --continuous')}.",
                [name],
            )
            return roles._replace(time=name, row_identifiers=identifiers)
    return roles


def _candidates(data: pd.DataFrame, has_groups: bool) -> list[Hashable]:
    """Dates, then numbers that are named as times, then mere counters. The number of a file's row is none."""
    dates = [name for name, dtype in data.dtypes.items() if dtype.kind in "OmM" and kinds.holds_dates(data[name])]
    numeric = [name for name, dtype in data.dtypes.items() if dtype.kind in "iuf"]
    named = [name for name in numeric if _is_named_as_time(name)]
    first_steps = np.diff(data.iloc[:3].loc[:, numeric].to_numpy(float, na_value=np.nan), axis=0)
    counters = [
        name
        for name, counts in zip(numeric, (first_steps[0] == 1) & (first_steps[-1] >= 1), strict=True)
        if counts and not (is_named_as_identifier(name) or is_named_as_measure(name))
        if has_groups or (kinds.is_numbering(data[name]) and data[name].is_monotonic_increasing)
    ]
    in_order = [name for own in (dates, named, counters) for name in sorted(own, key=str)]
    if has_groups:  # patients are alike by the number of their visit, whenever each began
        in_order.sort(key=lambda name: name not in named or data[name].nunique() > kinds.MAX_STATES)
    return list(dict.fromkeys(in_order))[:_MOST_CANDIDATES]


def _is_named_as_time(name: Hashable) -> bool:
    return any(map(_TIME_WORD.fullmatch, words_of(name)))


def _orders_series(data: pd.DataFrame, name: Hashable, groups: Hashable) -> bool:
    """A mere counter may have been added after sorting, so it needs more evidence."""
    if groups is None and not data[name].iloc[: kinds.FIRST_ROWS].is_unique:
        return False
    try:
        clock, grid, order = _laid_out(data, name, groups)
    except InputError:
        return False
    others = without_columns(data, {name, groups}).iloc[order]
    others = others.loc[:, [not _restates_time(cells, clock, grid) for _, cells in others.items()]]
    if not others.shape[1]:
        return False
    is_mere_counter = clock.unit == "number" and not _is_named_as_time(name)
    return n_following_their_past(others, grid, allows_for_keys=is_mere_counter) >= (2 if is_mere_counter else 1)


def _laid_out(data: pd.DataFrame, time: Hashable, groups: Hashable) -> tuple[Clock, Grid, np.ndarray]:
    series = series_numbers(groups, data)
    clock = Clock.of(data[time], series)
    return clock, *clock.grid(data[time], series)


def _restates_time(cells: pd.Series, clock: Clock, grid: Grid) -> bool:
    """It is the same in all series, and names a part of the date, or goes round or up in a fixed cycle."""
    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(float, na_value=np.nan)
    elif kinds.holds_dates(cells) or kinds.holds_labels(cells) or cells.dtype.kind == "b":
        values = pd.factorize(cells)[0].astype(float)
    else:
        return False
    firsts, times = np.unique(grid.steps, return_index=True, return_inverse=True)[1:]
    if not (np.isfinite(values).all() and np.ptp(values) and np.array_equal(values, values[firsts][times])):
        return False
    words = words_of(cells.name)
    if clock.unit != "number" and len(words) == 1 and _CALENDAR_WORD.fullmatch(words[0]):
        return True
    values, steps = values[firsts], Grid(np.zeros(len(firsts), np.intp), grid.steps[firsts])
    head = Grid(steps.series[: kinds.FIRST_ROWS], steps.steps[: kinds.FIRST_ROWS])
    cycles = range(1, min(_LONGEST_CYCLE, len(values) // _FEWEST_CYCLES) + 1)
    return any(_changes_evenly(values, head, cycle) and _changes_evenly(values, steps, cycle) for cycle in cycles)


def _changes_evenly(values: np.ndarray, grid: Grid, cycle: int) -> bool:
    earlier = grid.earlier(cycle)
    changes = (values[: len(grid)] - values[earlier])[earlier != NONE]
    return len(changes) > 1 and np.ptp(changes) <= 1e-6 * np.abs(changes).max()
