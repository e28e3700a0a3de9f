"""Find the columns that are a time to an event and its status, though nobody declared them."""

import re
from collections.abc import Hashable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import kinds
from ..associations import MOST_COLUMNS, evenly_spaced
from ..headers import words_of
from ..status_words import event_label, is_status_label
from ..survival import FEWEST_EVENTS, Survival
from .entry import find_entry, is_bounded_by, is_named_as_exit
from .group_signs import counts_visits

_UNIT = re.compile(r"days|weeks|months|years|yrs|duration")
_TIME = re.compile(r"(s|fu|os|obs|surv|survival|event|fail|failure|follow|followup)?time|followup|fu|tte|aval")
_DEATH = re.compile(r"os|dss|death|dead|died|deceased|vital|alive|surv|survival|survived|mortality")
_RELAPSE = re.compile(r"[pdre]f[si]|tt[pr]|relapsed?|recur(rence)?|progression|progressed")
_ENDPOINT_IN_SHORT = re.compile(r"os|dss|[pdre]f[si]|tt[pr]|survival")  # names a time as well as a status
_STATUS = re.compile(r"(fu|os)?stat(us)?|event|cens(or(ed|ing)?)?|cnsr|delta|fail(ure|ed)?")
_VAGUE_STATUS = re.compile(r"status|fail(ure|ed)?")
_CENSORED = re.compile(r"censored|cnsr")
_LIVING = re.compile(r"living|censored")
_EITHER_WAY = re.compile(r"surv|survival|vital")
_EXIT = re.compile(r"t?(stop|exit|end)|age|at")
_FILLER = re.compile(r"to|in|is|of|overall|free|follow|up|last|obs|observed|ind|indicator|flag|day|week|month|year")
_MOST_STATUS_CODES = 4
_LEAST_SHARED = 0.2  # of the rows, in which two times of one follow-up are equal
_LEAST_WITHOUT_EVENT = 0.1  # share of the rows
_MOST_OF_A_MARK = 0.9
_FALSE_ALARM = 1e-6
_FEWEST_TIMES = 10
_FEWEST_AT_END = 20  # rows that share the greatest time, as when a study closes
_LEAST_SHARE_AT_END = 0.05
_LEAST_CENSORED_AT_END = 0.95  # a few events may fall on the last day
_MOST_CENSORED_BEFORE = 1 / 3


class Endpoint(NamedTuple):
    survival: Survival  # with the event's code, if anything tells it
    is_sure: bool  # that the two are a pair, and which code is the event


def find_endpoints(data: pd.DataFrame, groups: pd.Series | None) -> list[Endpoint]:
    """Each column is in one at most. Those that their names tie most closely come first."""
    times = [name for name in data if _is_named_as_time(name) and _could_be_time(data[name], groups)]
    # The end of a spell, such as "stop" or "age_at_exit", is known by its start.
    exits = [name for name in data if is_named_as_exit(name) and _could_be_time(data[name], None)]
    exits = [name for name in exits if find_entry(data, name, groups) is not None]
    starts = {find_entry(data, name, groups) for name in (*times, *exits)}
    times = [name for name in dict.fromkeys([*exits, *times]) if name not in starts]
    statuses = [name for name in (data if times else ()) if _may_be_status(data[name], times)]
    ties = {(time, status): _tie(time, data[status]) for status in statuses for time in times}
    found = [_by_names(data, *pair) for pair in sorted(filter(ties.get, ties), key=ties.__getitem__, reverse=True)]
    endpoints: list[Endpoint] = []
    for endpoint in found or _by_end_of_study(data, groups):
        if all({*endpoint.survival[:2]}.isdisjoint(earlier.survival[:2]) for earlier in endpoints):
            endpoints.append(endpoint)
    return endpoints


def other_endpoints(data: pd.DataFrame, times: pd.Series, groups: pd.Series | None) -> list[Hashable]:
    """The columns of further times to events, and of their statuses. `data` lacks the first endpoint's columns."""
    pairs = [endpoint.survival.columns for endpoint in find_endpoints(data, groups)]
    names = [name for pair in pairs if not _are_vague(*pair) for name in pair]
    for name, cells in data.items():
        if cells.dtype.kind not in "iuf" or times.dtype.kind not in "iuf":
            continue
        if _shares_follow_up(cells, times):
            is_earlier = (cells < times).fillna(False).to_numpy(bool)
            names += [name, *(other for other in data if other != name and _marks(data[other], is_earlier))]
        elif cells.isna().mean() >= _LEAST_WITHOUT_EVENT and is_bounded_by(cells, times):
            names.append(name)  # the time of an event that not all had
    return list(dict.fromkeys(names))


def _shares_follow_up(cells: pd.Series, times: pd.Series) -> bool:
    """As a time to progression does with the time to death, in all who never progressed."""
    is_equal = (cells == times).fillna(False).to_numpy(bool)
    return _LEAST_SHARED <= is_equal.mean() < 1 and cells[is_equal].nunique() >= _FEWEST_TIMES


def _marks(statuses: pd.Series, is_earlier: np.ndarray) -> bool:
    """Whether one status belongs to these rows, beyond chance: all have it, or most do and few others do."""
    if not _could_be_status(statuses) or not statuses[is_earlier].count():
        return False
    is_marked = statuses.eq(statuses[is_earlier].mode().iloc[0]).fillna(False).to_numpy(bool)
    is_known = statuses.notna().to_numpy()
    among, elsewhere = (is_marked[is_known & rows] for rows in (is_earlier, ~is_earlier))
    is_nearly_theirs = among.mean() >= _MOST_OF_A_MARK and (~elsewhere).sum() >= _MOST_OF_A_MARK * len(elsewhere)
    return bool((among.all() or is_nearly_theirs) and is_marked[is_known].mean() ** among.sum() < _FALSE_ALARM)


def _have(words: list[str], *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word) for word in words for pattern in patterns)


def _is_named_as_time(name: Hashable) -> bool:
    words = words_of(name)
    return _have(words, _TIME, _UNIT, _ENDPOINT_IN_SHORT) or words[:2] == ["follow", "up"]


def _may_be_status(cells: pd.Series, times: list[Hashable]) -> bool:
    is_named = _have(words_of(cells.name), _STATUS, _DEATH, _RELAPSE) or _is_awaited(cells.name, times)
    return (is_named or _says_dead_or_alive(cells)) and _could_be_status(cells)


def _says_dead_or_alive(cells: pd.Series) -> bool:
    if not kinds.holds_labels(cells):
        return False
    labels = cells.iloc[: kinds.FIRST_ROWS].dropna().unique().tolist()
    return 2 <= len(labels) <= _MOST_STATUS_CODES and all(_have(words_of(label), _DEATH, _LIVING) for label in labels)


def _is_awaited(name: Hashable, times: list[Hashable]) -> bool:
    """As "stroke" is by "time_to_stroke"."""
    words = words_of(name)
    return bool(words) and any(words_of(time)[-len(words) - 1 :] == ["to", *words] for time in times)


def _tie(time: Hashable, statuses: pd.Series) -> tuple[bool, ...]:
    """The signs that the two belong together, the strongest first.

    Empty if one is about something else, as "waiting_time" or "job_status" is.
    """
    of_time, of_status = words_of(time), words_of(statuses.name)
    has_one_subject = _subject(time) == _subject(statuses.name)
    is_telling = _have(of_status, _DEATH, _CENSORED) or _says_dead_or_alive(statuses)
    if not has_one_subject and not (is_telling and _have(of_time, _TIME) and not _subject(time)):
        return ()
    if _subject(time) and _are_vague(time, statuses.name):  # as "smoking_years" and "smoking_status" are
        return ()
    ends = [{pattern for pattern in (_DEATH, _RELAPSE) if _have(words, pattern)} for words in (of_time, of_status)]
    if all(ends) and not ends[0] & ends[1]:
        return ()
    has_one_number = re.sub(r"\D", "", str(time)) == re.sub(r"\D", "", str(statuses.name)) != ""
    shares_a_word = bool(set(of_time) & set(of_status)) or has_one_number
    return has_one_subject, shares_a_word, ends[0] == ends[1], _DEATH in ends[1]


def _are_vague(time: Hashable, status: Hashable) -> bool:
    """As "years" and "status", or "duration" and "failed", which may be about anything."""
    of_time, of_status = (set(words_of(name)) - _subject(name) for name in (time, status))
    return bool(of_status) and all(map(_UNIT.fullmatch, of_time)) and all(map(_VAGUE_STATUS.fullmatch, of_status))


def _subject(name: Hashable) -> set[str]:
    """The words that are not of follow-up as such."""
    patterns = (_UNIT, _TIME, _DEATH, _RELAPSE, _STATUS, _FILLER, _EXIT)
    return {word for word in words_of(name) if not _have([word], *patterns)}


def _could_be_time(cells: pd.Series, groups: pd.Series | None) -> bool:
    """And not the time of a visit, or of a row in a series."""
    if cells.dtype.kind not in "iuf" or cells.nunique() < _FEWEST_TIMES or not 0 <= cells.min() <= cells.max() < np.inf:
        return False
    counts = cells.value_counts()
    is_balanced = counts.min() == counts.max() > 1
    is_series = (
        cells.is_monotonic_increasing and cells.drop_duplicates().diff().round(6).nunique() == 1 and counts.max() == 1
    )
    if is_balanced or is_series:
        return False
    if groups is None:
        return True
    codes = pd.factorize(groups, use_na_sentinel=False)[0]
    return not counts_visits(cells, codes, np.bincount(codes))


def _could_be_status(cells: pd.Series) -> bool:
    if not (cells.dtype.kind in "biuf" or kinds.holds_labels(cells)):
        return False
    labels = cells.dropna().unique().tolist()
    return 2 <= len(labels) <= _MOST_STATUS_CODES and any(map(is_status_label, labels))


def _by_names(data: pd.DataFrame, time: Hashable, status: Hashable) -> Endpoint:
    """The codes 1 and 2 are used both ways round, and so are 0 and 1 under a name such as "survival"."""
    labels = data[status].dropna().unique().tolist()
    is_in_words = _says_dead_or_alive(data[status])
    is_two_way = set(labels) == {1, 2} or (_have(words_of(status), _EITHER_WAY) and not is_in_words)
    code = None if is_two_way else event_label(status, labels)
    code = _event_by_end_of_study(data[time], data[status]) if code is None else code
    are_a_pair = is_in_words or (_subject(time) == _subject(status) and not _are_vague(time, status))
    return Endpoint(Survival(time, status, code), are_a_pair and _has_events(data[status], code))


def _has_events(statuses: pd.Series, code: Any) -> bool:
    return code is not None and statuses.nunique() == 2 and statuses.eq(code).sum() >= FEWEST_EVENTS


def _by_end_of_study(data: pd.DataFrame, groups: pd.Series | None) -> list[Endpoint]:
    """Under any names. It is sure only if one of them is of time."""
    if data.shape[1] > MOST_COLUMNS:
        return []
    rows = data.iloc[evenly_spaced(np.arange(len(data)))]
    numbers = rows.loc[:, [dtype.kind in "iuf" for dtype in rows.dtypes]]
    values = numbers.to_numpy(float, na_value=np.nan)
    rising = np.sort(values, axis=0)
    greatest = np.fmax.reduce(values, axis=0)
    has_end = ((values == greatest).sum(axis=0) >= _fewest_at_end(len(rows))) & (
        np.sum(rising[1:] > rising[:-1], axis=0) >= kinds.MANY_STATES
    )
    times = [name for name in numbers.columns[has_end] if _could_be_time(data[name], groups)]
    statuses = [name for name, cells in rows.items() if _could_be_status(cells)] if times else []
    endpoints = []
    for time, status in product(times, statuses):
        if (code := _event_by_end_of_study(rows[time], rows[status])) is not None:
            is_of_time = _is_named_as_time(time) or _have([f"{word}s" for word in words_of(time)], _UNIT)
            endpoints.append(Endpoint(Survival(time, status, code), is_of_time and _has_events(data[status], code)))
    return endpoints


def _fewest_at_end(n_rows: int) -> float:
    return max(_FEWEST_AT_END, _LEAST_SHARE_AT_END * n_rows)


def _event_by_end_of_study(times: pd.Series, statuses: pd.Series) -> Any:
    """Many rows share the greatest time, and nearly all of them have one status, which the other rows mostly lack."""
    is_known = (times.notna() & statuses.notna()).to_numpy()
    numbers = times[is_known].to_numpy(float)
    codes, labels = pd.factorize(statuses[is_known])
    is_at_end = numbers == numbers.max(initial=0)
    if not _fewest_at_end(len(numbers)) <= is_at_end.sum() < len(numbers):
        return None
    is_censored = codes == np.bincount(codes[is_at_end]).argmax()
    before = is_censored[~is_at_end]
    just_before = before[np.argsort(numbers[~is_at_end], kind="stable")[-_FEWEST_AT_END:]]
    are_events = max(before.mean(), just_before.mean()) < _MOST_CENSORED_BEFORE
    if not are_events or is_censored[is_at_end].mean() < _LEAST_CENSORED_AT_END:
        return None
    return labels.tolist()[np.bincount(codes[~is_censored]).argmax()]
