"""Dates and durations as measurements: the days since the start of 1970, or the days that passed."""

import contextlib
import datetime
import re
from collections.abc import Hashable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .._core.notices import InputError
from .kinds import CLOCK_TIME

_EPOCH = pd.Timestamp("1970-01-01", tz="UTC")
_DAY = pd.Timedelta(days=1)
_ORDERS = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_DATE_FORMATS = [
    *(order.replace(" ", mark) for order in (*_ORDERS, "%Y %m %d") for mark in "/.- "),
    *("%d%b%Y", "%b %d, %Y", "%B %d, %Y", "%Y %b", "%b %Y", "%b-%Y", "%B %Y"),
]
_QUARTER = re.compile(r"^([0-9]{4})[- ]?[Qq]([1-4])$")
_TIME_FORMATS = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def in_days(name: Hashable, cells: pd.Series) -> pd.Series:
    readings = readings_in_days(cells)
    if len(readings) != 1:
        fault = "could have the day or the month first" if readings else "are not all written in one known way"
        raise InputError(f"The dates in column {name!r} {fault}. Write them as 2024-01-31, or give a number of days.")
    return readings[0]


def from_days(days: np.ndarray, like: pd.Series) -> Any:
    """Dates, durations or plain numbers, as the cells of the other column are."""
    if like.dtype.kind in "iuf" or not like.count():
        return days
    passed = pd.to_timedelta(days, unit="D").round("s")
    return passed if are_durations(like.dropna()) else _EPOCH.tz_localize(None) + passed


def are_durations(cells: pd.Series) -> bool:
    """Or times of day."""
    return types.infer_dtype(cells).startswith("timedelta") or bool(CLOCK_TIME.fullmatch(str(cells.iloc[0])))


def readings_in_days(cells: pd.Series) -> list[pd.Series]:
    """Each different way in which all the cells can be read. Numbers are days already."""
    numbers = pd.to_numeric(cells.astype(object), errors="coerce") if cells.dtype.kind not in "mM" else None
    if numbers is not None and numbers.count() == cells.count():
        return [numbers.astype(float)]
    if types.infer_dtype(cells.dropna()).startswith("timedelta"):
        return [pd.to_timedelta(cells) / _DAY]
    if cells.dtype.kind == "M":
        return [(pd.to_datetime(cells, utc=True) - _EPOCH) / _DAY]
    texts = cells.astype(object).map(_as_text, na_action="ignore")
    first = texts.dropna().iloc[0]
    if all(map(CLOCK_TIME.fullmatch, texts.dropna())):
        return [texts.map(_clock_time_in_days, na_action="ignore").astype(float)]
    readings: list[pd.Series] = []
    for form in ["ISO8601", *_formats_of(first)]:
        days = (pd.to_datetime(texts, format=form, errors="coerce", utc=True) - _EPOCH) / _DAY
        if days.count() == cells.count() and not any(map(days.equals, readings)):
            readings.append(days)
    return readings


def _as_text(cell: object) -> str:
    """A quarter, such as 2024 Q2, is its first month."""
    return _QUARTER.sub(lambda quarter: f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}", str(cell))


def _clock_time_in_days(text: str) -> float:
    """Hours and minutes, and perhaps seconds. There may be over 24 hours."""
    return sum(float(part) / 60**place for place, part in enumerate(text.split(":"))) / 24


def _formats_of(text: str) -> Iterator[str]:
    for date, time in product(_DATE_FORMATS, _TIME_FORMATS if ":" in text else [""]):
        with contextlib.suppress(ValueError):
            datetime.datetime.strptime(text, date + time)
            yield date + time
