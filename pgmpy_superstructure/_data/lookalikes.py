"""Columns that look like a time to an event, or like a patient's id, and were not declared as such."""

import functools
import math
import re
from collections.abc import Callable, Collection, Hashable, Iterable

import numpy as np
import pandas as pd

from .._core.messages import advice, warn
from .associations import MOST_COLUMNS, evenly_spaced
from .kinds import MANY_STATES, is_categorical
from .table import Table
from .units import FEWEST_UNITS

_TIME_WORD = re.compile(r"\w*time|days?|weeks?|months?|years|duration|survival|followup|fu|tte|os|[pdre]fs|aval")
_EVENT_WORD = re.compile(r"\w*status|\w*event|cens\w*|cnsr|death|dead|died|fustat|delta|relapse|recurrence")
_OTHER_MEANING = re.compile(r"age|educ\w*|school\w*|marital|smok\w*|employ\w*|job|insur\w*|performance|meno\w*")
_ID_WORD = re.compile(r"id|ids|[ps]id|\w*(pat|subj|pt)(id|no)|patient|subject|subj|participant|person|individual")
_MOST_EVENT_CODES = 4
_FEWEST_TIMES = 10
_FEWEST_AT_END = 20  # rows that share the greatest time, as when a study closes
_LEAST_SHARE_AT_END = 0.05
_LEAST_CENSORED_AT_END = 0.95  # a few events may fall on the last day
_MOST_CENSORED_BEFORE = 1 / 3
_LEAST_UNIT_SIZE = 1.2  # on average; with less, the repeats are stray duplicates
_MOST_UNNAMED_IDS = 20  # that are tried; an id is seldom far to the right
_LEAST_SURPRISE = math.log(1e6)  # of a column being the same within each unit, if it had nothing to do with them


def warn_of_survival_pair(table: Table) -> None:
    pair = _pair_by_name(table) or _pair_by_end_of_study(table)
    if pair:
        time, event = pair
        remedy = advice(f"pass survival=({time!r}, {event!r})", f"pass --survival-time {time} --event {event}")
        warn(
            f"Columns {time!r} and {event!r} look like a time to an event and its status. They are read as two plain "
            f"columns, so a censored time counts as if the event had happened then. If they are such a pair, {remedy}."
        )


def _words(name: Hashable) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def _is_named_like(name: Hashable, pattern: re.Pattern[str]) -> bool:
    words = _words(name)
    return any(map(pattern.fullmatch, words)) and not any(map(_OTHER_MEANING.fullmatch, words))


def _possible_events(table: Table) -> list[int]:
    return np.flatnonzero((table.schema.n_states >= 2) & (table.schema.n_states <= _MOST_EVENT_CODES)).tolist()


def _possible_times(table: Table) -> list[int]:
    is_binned = np.array([column.is_binned for column in table.schema.columns])
    return np.flatnonzero(table.schema.is_measurement | is_binned | (table.schema.n_states >= _FEWEST_TIMES)).tolist()


def _pair_by_name(table: Table) -> tuple[Hashable, Hashable] | None:
    """Of several, one whose names share a word, such as os_months and os_status."""
    times = [v for v in _possible_times(table) if _is_named_like(table.names[v], _TIME_WORD)]
    times = [v for v in times if table.observed(v).min() >= 0]
    if not times:
        return None
    events = [v for v in _possible_events(table) if _is_named_like(table.names[v], _EVENT_WORD)]
    pairs = [(table.names[time], table.names[event]) for time in times for event in events if time != event]
    return max(pairs, key=lambda pair: len(set(_words(pair[0])) & set(_words(pair[1]))), default=None)


def _pair_by_end_of_study(table: Table) -> tuple[Hashable, Hashable] | None:
    """Many rows share the greatest time, and nearly all of them have one status, which the other rows mostly lack."""
    if len(table.names) > MOST_COLUMNS:
        return None
    rows = evenly_spaced(np.arange(table.n_rows))
    for time in table.measurements.tolist():
        times = table.values[time][rows]
        is_at_end = times == times.max()
        has_end = is_at_end.sum() >= max(_FEWEST_AT_END, _LEAST_SHARE_AT_END * len(rows))
        if times.min() < 0 or not has_end or len(np.unique(times)) <= MANY_STATES:
            continue
        just_before = np.argsort(times[~is_at_end], kind="stable")[-_FEWEST_AT_END:]
        for event in _possible_events(table):
            statuses = table.values[event][rows]
            is_censored = statuses == np.bincount(statuses[is_at_end]).argmax()
            before = is_censored[~is_at_end]
            are_events = max(before.mean(), before[just_before].mean()) < _MOST_CENSORED_BEFORE
            if are_events and is_censored[is_at_end].mean() >= _LEAST_CENSORED_AT_END:
                return table.names[time], table.names[event]
    return None


def possible_ids(table: Table) -> list[Hashable]:
    """The columns with many labels, or with whole numbers."""
    names = []
    for v in np.flatnonzero(table.schema.is_measurement | (table.schema.n_states >= FEWEST_UNITS)).tolist():
        has_whole_ends = table.values[v][0] % 1 == 0 and table.values[v][-1] % 1 == 0
        if has_whole_ends:
            names.append(table.names[v])
    return names


def warn_of_repeated_ids(data: pd.DataFrame, candidates: Iterable[Hashable], declared: Collection[Hashable]) -> None:
    """A `declared` column, such as a root, has been given its role."""
    candidates = [name for name in candidates if name not in declared]
    named = [name for name in candidates if _is_named_as_id(name)]
    comparable = functools.cache(lambda name: _comparable(data[name]))
    for name in dict.fromkeys([*named, *candidates[:_MOST_UNNAMED_IDS]]):
        units = pd.factorize(data[name], sort=False)[0]
        sizes = np.bincount(units[units >= 0])
        has_repeats = len(sizes) >= FEWEST_UNITS and sizes.mean() >= _LEAST_UNIT_SIZE
        if has_repeats and (name in named or _holds_units(data, comparable, name, units, sizes)):
            warn(
                f"Column {name!r} looks like the id of {len(sizes):,} patients or other groups, with about "
                f"{sizes.mean():.2g} rows each. The rows are taken as independent, so chance links will look strong. "
                f"If they belong together, pass {advice(f'groups={name!r}', f'--group {name}')}."
            )
            return


def _is_named_as_id(name: Hashable) -> bool:
    """Such as "patient" or "PatientID", and not "patient_age"."""
    words = [word for word in _words(name) if word not in ("no", "nr", "num", "number", "code")]
    return bool(words) and _ID_WORD.fullmatch(words[-1]) is not None


def _comparable(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's value, in a form that is quick to compare, and whether it is known."""
    values = cells.array.codes if is_categorical(cells) else cells.to_numpy()
    return values, cells.notna().to_numpy()


def _holds_units(
    data: pd.DataFrame,
    comparable: Callable[[Hashable], tuple[np.ndarray, np.ndarray]],
    name: Hashable,
    units: np.ndarray,
    sizes: np.ndarray,
) -> bool:
    """There are three signs, and it takes two: each value's rows lie together; another column counts the visits; or
    a *trait* is the same within each value. Two traits will do too, and so will equal runs of rows."""
    rows = np.flatnonzero(units >= 0)
    is_in_runs = np.count_nonzero(np.diff(units[rows])) == len(sizes) - 1
    has_many_values = len(sizes) > MANY_STATES  # with fewer it may well be a category that fixes others
    if is_in_runs and has_many_values and sizes.min() == sizes.max():
        return True
    if not (is_in_runs or has_many_values):
        return False
    rows = rows[np.argsort(units[rows], kind="stable")]
    neighbours = evenly_spaced(np.flatnonzero(np.diff(units[rows]) == 0))
    one_row = rows[neighbours]
    next_row = rows[neighbours + 1]
    firsts = rows[np.flatnonzero(np.diff(units[rows], prepend=-1))]
    n_signs = int(is_in_runs)
    has_variation = False  # else the rows are mere copies
    for other in data.columns[:MOST_COLUMNS].drop(name, errors="ignore"):
        values, is_known = comparable(other)
        are_known = is_known[one_row] & is_known[next_row]
        are_equal = values[one_row[are_known]] == values[next_row[are_known]]
        has_variation |= not are_equal.all()
        if are_equal.all() and has_many_values:
            n_signs += _is_a_trait(data[other].iloc[firsts], data[name].iloc[firsts], are_known.sum())
        elif is_in_runs and not are_equal.any():
            n_signs += _counts_visits(data[other].iloc[rows], units[rows], sizes)
    return has_variation and n_signs >= 2


def _counts_visits(cells: pd.Series, units: np.ndarray, sizes: np.ndarray) -> bool:
    """It has about as many values as a unit has rows, and no unit has one twice."""
    is_repeated = pd.DataFrame({"unit": units, "visit": cells.to_numpy()}).duplicated()
    return cells.nunique() <= 2 * sizes.max() and not is_repeated.any()


def _is_a_trait(by_unit: pd.Series, ids: pd.Series, n_pairs: int) -> bool:
    """Of a column that is the same within each unit: that is no chance, nor is it a coarsening such as an age band."""
    chance_of_a_match = np.square(by_unit.value_counts(normalize=True)).sum()
    if by_unit.nunique() < 2 or -n_pairs * math.log(chance_of_a_match) < _LEAST_SURPRISE:
        return False
    if ids.dtype.kind not in "iuf":
        return True
    in_order = by_unit.iloc[np.argsort(ids.to_numpy(), kind="stable")].dropna()
    if in_order.dtype.kind in "biuf":
        return not (in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing)
    return bool(np.count_nonzero(np.diff(pd.factorize(in_order)[0])) >= in_order.nunique())
