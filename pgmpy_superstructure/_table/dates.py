"""Dates and durations as measurements: the days since the start of 1970, or the days that passed."""

from collections.abc import Hashable

import pandas as pd
from pandas.api import types

from .._core.notices import InputError

_EPOCH = pd.Timestamp("1970-01-01", tz="UTC")
_DAY = pd.Timedelta(days=1)
_TEXT_FORMATS = [
    "ISO8601",
    *(mark.join(parts) for mark in "/.-" for parts in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%d", "%b", "%Y"))),
]


def in_days(name: Hashable, cells: pd.Series) -> pd.Series:
    readings = readings_in_days(cells)
    if len(readings) != 1:
        fault = "could have the day or the month first" if readings else "are not all written in one known way"
        raise InputError(f"The dates in column {name!r} {fault}. Write them as 2024-01-31, or give a number of days.")
    return readings[0]


def readings_in_days(cells: pd.Series) -> list[pd.Series]:
    """Each different way in which all the cells can be read. Numbers are days already."""
    numbers = pd.to_numeric(cells.astype(object), errors="coerce") if cells.dtype.kind not in "mM" else None
    if numbers is not None and numbers.count() == cells.count():
        return [numbers.astype(float)]
    if types.infer_dtype(cells.dropna()).startswith("timedelta"):
        return [pd.to_timedelta(cells) / _DAY]
    if cells.dtype.kind == "M":
        return [(pd.to_datetime(cells, utc=True) - _EPOCH) / _DAY]
    texts = cells.astype(object).map(str, na_action="ignore")
    readings: list[pd.Series] = []
    for form in _TEXT_FORMATS:
        days = (pd.to_datetime(texts, format=form, errors="coerce", utc=True) - _EPOCH) / _DAY
        if days.count() == cells.count() and not any(map(days.equals, readings)):
            readings.append(days)
    return readings
