"""Find the column that says when each row came under observation, though nobody declared it."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..headers import words_of

_START = re.compile(r"t?(start|entry|enter|begin)|entrytime|starttime|t0")
_STOP = re.compile(r"t?(stop|exit|end)|exittime|stoptime|t1|death|event|last|censor\w*")
_NEUTRAL = re.compile(r"at|of|in|time|follow|up|followup|seen|study")
_AGE = re.compile(r"age(in|out|entry|exit|start|stop|end)?")
_FEWEST_EXPECTED = 20  # rows that would exceed their time by chance, for it to tell that none does
_LEAST_IN_ORDER = 0.95  # share of the rows whose entry is no later than their time. The others are slips


def find_entry(data: pd.DataFrame, time: Hashable, groups: pd.Series | None) -> Hashable:
    """By its name or, in a patient's rows, by each starting where the last one stopped. None if there is none.

    Of several, such as the ages at diagnosis and at enrolment, observation began with the latest.
    """
    if data[time].dtype.kind not in "iuf":
        return None
    found = [
        name
        for name, cells in data.items()
        if name != time and cells.dtype.kind in "iuf"
        if _carries_on(cells, data[time], groups)
        or (_are_named_as_ends(cells, data[time]) and _precedes(cells, data[time]))
    ]
    return max(found, key=lambda name: data[name].mean(), default=None)


def is_bounded_by(cells: pd.Series, times: pd.Series) -> bool:
    """Whether these numbers never exceed their row's time, though they would often exceed another row's."""
    is_known = (cells.notna() & times.notna()).to_numpy()
    own, limits = (column[is_known].to_numpy(float) for column in (cells, times))
    n_expected = np.searchsorted(np.sort(limits), own).sum() / max(1, len(own))
    return bool(n_expected >= _FEWEST_EXPECTED and (own > limits).sum() <= (1 - _LEAST_IN_ORDER) * n_expected)


def _is_age(name: Hashable) -> bool:
    return any(map(_AGE.fullmatch, words_of(name)))


def is_named_as_exit(name: Hashable) -> bool:
    return any(map(_STOP.fullmatch, words_of(name)))


def _are_named_as_ends(entries: pd.Series, times: pd.Series) -> bool:
    """As "start" and "stop" are, or two ages. An "age_at_entry" is on another scale than a "time"."""
    if _is_age(entries.name) and _is_age(times.name) and is_bounded_by(entries, times):  # unlike an age at menarche
        return True
    of_entry, of_time = (
        {word for word in words_of(cells.name) if not (_NEUTRAL.fullmatch(word) or end.fullmatch(word))}
        for cells, end in ((entries, _START), (times, _STOP))
    )
    is_start = any(map(_START.fullmatch, words_of(entries.name)))
    return is_start and (of_entry == of_time or (not of_entry and is_bounded_by(entries, times)))


def _precedes(entries: pd.Series, times: pd.Series) -> bool:
    """And is no switch, such as a flag for the first visit."""
    is_known = (entries.notna() & times.notna()).to_numpy()
    first, last = (cells[is_known].to_numpy(float) for cells in (entries, times))
    has_times = not np.isin(first, [0, 1]).all() and first.min() >= 0
    return bool(has_times and np.mean(first <= last) >= _LEAST_IN_ORDER and np.mean(first < last) > 0.5)


def _carries_on(entries: pd.Series, times: pd.Series, groups: pd.Series | None) -> bool:
    if groups is None:
        return False
    codes = pd.factorize(groups, use_na_sentinel=False)[0]
    first, last = (cells.to_numpy(float, na_value=np.nan) for cells in (entries, times))
    order = np.lexsort((last, codes))
    follows = (first[order[1:]] == last[order[:-1]])[np.diff(codes[order]) == 0]
    return bool(len(follows) and min(follows.mean(), np.mean(first < last)) >= _LEAST_IN_ORDER)
