"""Find the column that says when each row came under observation, though nobody declared it."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..headers import words_of

_START = re.compile(r"t?(start|entry|enter|begin)|entrytime|starttime|t0|baseline|enrol\w*|recruitment|left")
_STOP = re.compile(r"t?(stop|exit|end)|exittime|stoptime|t1|death|event|last|censor\w*")
_NEUTRAL = re.compile(r"at|of|in|time|follow|up|followup|seen|study")
_LEAST_IN_ORDER = 0.95  # share of the rows whose entry is no later than their time. The others are slips


def find_entry(data: pd.DataFrame, time: Hashable, groups: pd.Series | None) -> Hashable:
    """By its name or, in a patient's rows, by each starting where the last one stopped. None if there is none."""
    if data[time].dtype.kind not in "iuf":
        return None
    for name, cells in data.items():
        if name == time or cells.dtype.kind not in "iuf":
            continue
        if (_are_named_as_ends(name, time) or _carries_on(cells, data[time], groups)) and _precedes(cells, data[time]):
            return name
    return None


def is_named_as_exit(name: Hashable) -> bool:
    return any(map(_STOP.fullmatch, words_of(name)))


def _are_named_as_ends(entry: Hashable, time: Hashable) -> bool:
    """As "start" and "stop" are, or "age" and "age_at_death". An "age_at_entry" is on another scale than a "time"."""
    of_entry, of_time = (
        {word for word in words_of(name) if not (_NEUTRAL.fullmatch(word) or end.fullmatch(word))}
        for name, end in ((entry, _START), (time, _STOP))
    )
    is_start = any(map(_START.fullmatch, words_of(entry)))
    if not is_start:
        return of_entry == of_time == {"age"}
    return of_entry == of_time or not of_entry


def _precedes(entries: pd.Series, times: pd.Series) -> bool:
    """And is no switch, such as a flag for the first visit."""
    is_known = (entries.notna() & times.notna()).to_numpy()
    first, last = (cells[is_known].to_numpy(float) for cells in (entries, times))
    has_times = len(np.unique(first)) > 2 and first.min() >= 0
    return bool(has_times and np.mean(first <= last) >= _LEAST_IN_ORDER and np.mean(first < last) > 0.5)


def _carries_on(entries: pd.Series, times: pd.Series, groups: pd.Series | None) -> bool:
    if groups is None:
        return False
    codes = pd.factorize(groups, use_na_sentinel=False)[0]
    first, last = (cells.to_numpy(float, na_value=np.nan) for cells in (entries, times))
    order = np.lexsort((last, codes))
    follows = (first[order[1:]] == last[order[:-1]])[np.diff(codes[order]) == 0]
    return bool(len(follows) and follows.mean() >= _LEAST_IN_ORDER)
