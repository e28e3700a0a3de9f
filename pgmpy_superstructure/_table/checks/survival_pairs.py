"""Columns that look like a time to an event and its status, and were not declared as such."""

import re
from collections.abc import Collection, Hashable

import numpy as np

from ..._core.messages import advice
from ..._core.notices import InputError, notify
from ..associations import MOST_COLUMNS, evenly_spaced
from ..headers import words_of
from ..kinds import MANY_STATES
from ..table import Table

_TIME_WORD = re.compile(r"\w*time|days?|weeks?|months?|years|duration|survival|followup|fu|tte|os|[pdre]fs|aval")
_EVENT_WORD = re.compile(r"\w*status|\w*event|cens\w*|cnsr|death|dead|died|fustat|delta|relapse|recurrence")
_OTHER_MEANING = re.compile(r"age|educ\w*|school\w*|marital|smok\w*|employ\w*|job|insur\w*|performance|meno\w*")
_MOST_EVENT_CODES = 4
_FEWEST_TIMES = 10
_FEWEST_AT_END = 20  # rows that share the greatest time, as when a study closes
_LEAST_SHARE_AT_END = 0.05
_LEAST_CENSORED_AT_END = 0.95  # a few events may fall on the last day
_MOST_CENSORED_BEFORE = 1 / 3


def warn_of_survival_pair(table: Table, declared: Collection[Hashable]) -> None:
    """A time that was `declared` to be of some kind is just that."""
    pair = _survival_pair(table, declared)
    if pair:
        notify(
            "undeclared_survival",
            f"Columns {pair[0]!r} and {pair[1]!r} look like a time to an event and its status, and are read as two "
            "plain columns.",
            _remedies(*pair),
            columns=pair,
        )


def refuse_censored_target(table: Table, target: Hashable, declared: Collection[Hashable]) -> None:
    pair = _survival_pair(table, declared)
    if pair and pair[0] == target:
        raise InputError(
            f"The target {target!r} looks like a time to an event, with the status {pair[1]!r}. As a plain number, a "
            f"censored time would count as if the event had happened then. {_remedies(*pair)}"
        )


def _survival_pair(table: Table, declared: Collection[Hashable]) -> tuple[Hashable, Hashable] | None:
    pair = _pair_by_name(table) or _pair_by_end_of_study(table)
    return None if pair is None or pair[0] in declared else pair


def _remedies(time: Hashable, event: Hashable) -> str:
    as_pair = advice(f"survival=({time!r}, {event!r})", f"--survival-time {time} --event {event}")
    as_number = advice(f"kinds={{{time!r}: 'measurement'}}", f"--continuous {time}")
    return f"If they are such a pair, pass {as_pair}. If not, pass {as_number}."


def _is_named_like(name: Hashable, pattern: re.Pattern[str]) -> bool:
    words = words_of(name)
    return any(map(pattern.fullmatch, words)) and not any(map(_OTHER_MEANING.fullmatch, words))


def _possible_events(table: Table) -> list[int]:
    return np.flatnonzero((table.columns.n_states >= 2) & (table.columns.n_states <= _MOST_EVENT_CODES)).tolist()


def _possible_times(table: Table) -> list[int]:
    is_binned = np.array([column.is_binned for column in table.columns])
    return np.flatnonzero(table.columns.is_measurement | is_binned | (table.columns.n_states >= _FEWEST_TIMES)).tolist()


def _pair_by_name(table: Table) -> tuple[Hashable, Hashable] | None:
    """Of several, one whose names share a word, such as os_months and os_status."""
    times = [v for v in _possible_times(table) if _is_named_like(table.names[v], _TIME_WORD)]
    times = [v for v in times if table.observed(v).min() >= 0]
    if not times:
        return None
    events = [v for v in _possible_events(table) if _is_named_like(table.names[v], _EVENT_WORD)]
    pairs = [(table.names[time], table.names[event]) for time in times for event in events if time != event]
    return max(pairs, key=lambda pair: len(set(words_of(pair[0])) & set(words_of(pair[1]))), default=None)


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
