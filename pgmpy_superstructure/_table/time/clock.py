"""From times, as numbers or dates, to whole steps, and from steps back to times."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ..._core.messages import listed, on_command_line, option
from ..._core.notices import InputError
from ..column import numbers_among
from ..dates import are_durations, in_days, readings_in_days
from ..kinds import CLOCK_TIME
from .grid import Grid

Unit = Literal["number", "day", "month"]

_TOLERANCE = 0.2  # of a step, by which a row may come early or late, as a weekly visit does by a day
_SHORT_SHARE = 0.1  # of the intervals; a step is about as long as the longest of so many of the shortest
_LEAST_SHARE_OF_NEIGHBOURS = 0.25  # of the intervals, that are one step. With fewer, most earlier values are gaps
_LEAST_EXACT_SHARE = 0.85  # of the intervals, for the usual one to be the step as it is
# Whole numbers that stand for dates, by their digits.
_NUMBERED_DATES = {8: ("%Y%m%d",), 6: ("%Y%m", "%y%m%d")}
_YEARS_OF_NUMBERED_DATES = 1800, 2200
_MOST_STEPS = 10**9
_MOST_LOOKED_AT = 100  # intervals, for a message
_DAYS_A_YEAR = 365.2425
_EPOCH = pd.Timestamp("1970-01-01")


class IrregularTimes(InputError):
    pass


class Clock(NamedTuple):
    """Dates count in days since 1970, or in months if they keep to one day of the month. A duration counts in days."""

    unit: Unit
    origin: float  # the time of step 0
    step: float

    @classmethod
    def of(cls, cells: pd.Series, series: np.ndarray) -> "Clock":
        """`series` has the number of each row's."""
        unit = _unit_of(cells, series)
        times = _times(cells, unit)
        intervals = _Intervals.of(cells, times, series)
        if not len(intervals.lengths):
            raise IrregularTimes(
                f"No group has two rows, so {cells.name!r} orders nothing. Leave {option('time')} out."
            )
        lengths = intervals.lengths
        short = np.quantile(lengths, _SHORT_SHARE, method="higher")
        step = np.median(lengths[(lengths > short / 2) & (lengths < 1.5 * short)])
        is_exact = np.isclose(lengths / step, np.rint(lengths / step))
        if is_exact.mean() < _LEAST_EXACT_SHARE:  # the times are rounded, or kept only roughly
            step = lengths.sum() / np.rint(lengths / step).sum()
        _refuse_midnight(cells, times, step)
        clock = cls(unit, float(times.min()), float(step))
        n_steps = clock._whole_steps(intervals)
        if np.mean(n_steps == 1) < _LEAST_SHARE_OF_NEIGHBOURS:
            raise clock._irregular(intervals, n_steps > 1)
        return clock

    def grid(self, cells: pd.Series, series: np.ndarray) -> tuple[Grid, np.ndarray]:
        """Of these rows, with the order that sorts them into it. Each series may have a phase of its own."""
        times = _times(cells, self.unit)
        intervals = _Intervals.of(cells, times, series)
        order = intervals.order
        is_first = np.diff(series[order], prepend=-1) > 0
        advances = np.zeros(len(order), np.int64)
        advances[~is_first] = self._whole_steps(intervals)
        passed = advances.cumsum()
        starts = np.rint((times[order][is_first] - self.origin) / self.step) - passed[is_first]
        steps = passed + starts[series[order]]
        if np.abs(steps).max() > _MOST_STEPS:
            raise IrregularTimes(
                f"Column {cells.name!r} spans over {_MOST_STEPS:,} steps of {self.step_in_words}. Correct its ends."
            )
        return Grid(series[order], steps.astype(np.int64)), order

    def _whole_steps(self, intervals: "_Intervals") -> np.ndarray:
        in_steps = intervals.lengths / self.step
        whole = np.rint(in_steps)
        is_off = (np.abs(in_steps - whole) > _TOLERANCE) | (whole == 0)
        if is_off.any():
            raise self._irregular(intervals, is_off)
        return whole.clip(max=2 * _MOST_STEPS).astype(np.int64)

    def _irregular(self, intervals: "_Intervals", is_off: np.ndarray) -> IrregularTimes:
        cells = intervals.cells
        some = intervals.rows[is_off][:_MOST_LOOKED_AT]
        pairs = list(dict.fromkeys(f"{cells.iloc[first]} to {cells.iloc[second]}" for first, second in some))[:3]
        return IrregularTimes(
            f"Column {cells.name!r} is spaced too irregularly to have a step. The likeliest is {self.step_in_words}, "
            f"and {is_off.sum():,} of {len(is_off):,} intervals differ, such as from {', and from '.join(pairs)}. "
            f"Round the times to a common step or, if only their order matters, number them and give that as "
            f"{option('time')}."
        )

    @property
    def step_in_words(self) -> str:
        if self.unit == "number":
            return f"{self.step:.4g}"
        count, unit = self.step, str(self.unit)
        for smaller, factor in (("hour", 24), ("minute", 60), ("second", 60)):
            if round(count, 6) < 1:
                count, unit = count * factor, smaller
        return f"{count:.4g} {unit}{'' if round(count, 4) == 1 else 's'}"

    @property
    def natural_periods(self) -> dict[str, float]:
        """In steps, by name: the cycles of a calendar."""
        if self.unit == "number":
            return {}
        lengths = {"yearly": 12} if self.unit == "month" else {"daily": 1, "weekly": 7, "yearly": _DAYS_A_YEAR}
        periods = {name: round(length / self.step, 4) for name, length in lengths.items()}
        return {name: period for name, period in periods.items() if period >= 2}

    def later(self, cells: pd.Series, series: np.ndarray, rows: np.ndarray, n_steps: np.ndarray) -> Any:
        """The times so many steps after those of these rows. Dates that were text or numbers become dates."""
        if isinstance(cells.dtype, pd.PeriodDtype):
            starts = self.later(cells.dt.start_time, series, rows, n_steps)
            return pd.PeriodIndex(starts, dtype=cells.dtype)
        if self.unit == "number":
            times = numbers_among(cells)[rows] + n_steps * self.step
            return times if (times % 1).any() else times.astype(np.int64)
        precision = "ms" if self.step > 1 / 86_400 else "10us"  # days since 1970 are good to about a microsecond
        if are_durations(cells):
            return pd.to_timedelta(_times(cells, "day")[rows] + n_steps * self.step, unit="D").round(precision)
        dates = _dates(cells)
        if self.unit == "month":
            days = _usual_days(dates, series)[rows]
            offsets = (pd.DateOffset(months=n * self.step, day=day) for n, day in zip(n_steps, days, strict=True))
            times = pd.DatetimeIndex([date + offset for date, offset in zip(dates[rows], offsets, strict=True)])
        else:
            times = dates[rows] + pd.to_timedelta(n_steps * self.step, unit="D")
            times = times.round("D" if (dates == dates.normalize()).all() else precision)
        zone = getattr(cells.dtype, "tz", None)
        if zone is None:
            return times
        if _keeps_hour(cells):
            return times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
        return times.tz_localize("UTC").tz_convert(zone)


class _Intervals(NamedTuple):
    """Between the rows that follow one another in a series."""

    cells: pd.Series
    order: np.ndarray  # of all rows
    rows: np.ndarray  # interval x its two ends
    lengths: np.ndarray

    @classmethod
    def of(cls, cells: pd.Series, times: np.ndarray, series: np.ndarray) -> "_Intervals":
        order = np.lexsort((times, series))
        rows = np.column_stack([order[:-1], order[1:]])[np.diff(series[order]) == 0]
        lengths = times[rows[:, 1]] - times[rows[:, 0]]
        if not lengths.all():
            raise _repeated(cells, rows[lengths == 0], has_groups=bool(series.any()))
        return cls(cells, order, rows, lengths)


def _repeated(cells: pd.Series, pairs: np.ndarray, has_groups: bool) -> IrregularTimes:
    """A file's index holds its lines. Any other may hold identifiers."""
    noun, places = (cells.index.name, cells.index) if on_command_line.get() else ("row", range(len(cells)))
    shown = [f"{noun}s {places[one]} and {places[other]}, at {cells.iloc[one]}" for one, other in pairs[:3]]
    more = f", and {len(pairs) - len(shown):,} more" if len(pairs) > len(shown) else ""
    remedy = (
        "" if has_groups else f" If they are of several patients or places, name that column in {option('groups')}."
    )
    return IrregularTimes(
        f"Two rows{' of one group' if has_groups else ''} have the same {cells.name!r}: {'; '.join(shown)}{more}. Keep "
        f"one row for each time.{remedy}"
    )


def _unit_of(cells: pd.Series, series: np.ndarray) -> Unit:
    _require_times(cells)
    if _are_numbers(cells) and _numbered_dates(cells) is None:
        return "number"
    if are_durations(cells):
        return "day"
    dates = _dates(cells)
    keeps_day = (dates.day == np.minimum(_usual_days(dates, series), dates.days_in_month)).all()
    return "month" if keeps_day and len(set(dates.time)) == 1 else "day"


def _usual_days(dates: pd.DatetimeIndex, series: np.ndarray) -> np.ndarray:
    """Row: its series' day of the month, which a short month may lack."""
    if dates.is_month_end.all():
        return np.full(len(dates), 31)
    return pd.Series(dates.day).groupby(series).transform("max").to_numpy()


def _are_numbers(cells: pd.Series) -> bool:
    return cells.dtype.kind not in "mM" and bool(np.isfinite(numbers_among(cells)).all())


def _numbered_dates(cells: pd.Series) -> pd.Series | None:
    """The dates that numbers such as 20240131 or 202401 stand for. None if they are other numbers."""
    numbers = numbers_among(cells)
    if (numbers % 1).any() or numbers.min() <= 0 or numbers.max() >= 10**8:
        return None
    texts = pd.Series(numbers.astype(np.int64).astype(str), cells.index, name=cells.name)
    for form in _NUMBERED_DATES.get(len(texts.iloc[0]), ()) if texts.str.len().nunique() == 1 else ():
        dates = pd.to_datetime(texts, format=form, errors="coerce")
        if dates.dt.year.between(*_YEARS_OF_NUMBERED_DATES).all():
            return dates
    return None


def _refuse_midnight(cells: pd.Series, times: np.ndarray, step: float) -> None:
    """Times of day that begin just after midnight, end just before it, and have a hole between."""
    is_time_of_day = CLOCK_TIME.fullmatch(str(cells.iloc[0])) and times.max() < 1
    if is_time_of_day and 1 - np.ptp(times) < 2 * step and np.diff(np.unique(times)).max() > 1 / 4:
        raise IrregularTimes(f"The times in column {cells.name!r} seem to pass midnight. Give each its date too.")


def _require_times(cells: pd.Series) -> None:
    if cells.hasnans:
        raise IrregularTimes(
            f"{cells.isna().sum():,} rows have no {cells.name!r}, so they have no place in time. Fill it in, or leave "
            "them out."
        )
    if cells.dtype.kind in "iuf" and not np.isfinite(numbers_among(cells)).all():
        raise IrregularTimes(f"Column {cells.name!r} holds an infinite time. Correct it.")
    if not readings_in_days(_plain(cells)):
        raise IrregularTimes(
            f"Column {cells.name!r} is the {option('time')}, and holds {listed(cells.astype(str).unique()[:3])}. Give "
            "numbers, or dates such as 2024-01-31."
        )


def _times(cells: pd.Series, unit: Unit) -> np.ndarray:
    _require_times(cells)
    if unit == "number" and _are_numbers(cells):
        return numbers_among(cells)
    if unit == "number" or _are_numbers(_plain(cells)):
        wanted = "numbers" if unit == "number" else "dates"
        raise IrregularTimes(f"The model was learned with {wanted} in column {cells.name!r}. Give {wanted} there.")
    if unit == "month":
        dates = _dates(cells)
        return np.asarray(12 * (dates.year - _EPOCH.year) + dates.month - 1, float)
    return in_days(cells.name, _plain(cells)).to_numpy(float)


def _plain(cells: pd.Series) -> pd.Series:
    """A period is its start. Where all times have the same hour, the clocks' change in summer does not count."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.start_time
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _plain(cells.astype(cells.dtype.categories.dtype))
    if _are_numbers(cells):
        dates = _numbered_dates(cells)
        return cells if dates is None else dates
    return cells.dt.tz_localize(None) if getattr(cells.dtype, "tz", None) and _keeps_hour(cells) else cells


def _keeps_hour(cells: pd.Series) -> bool:
    return cells.dt.time.nunique() == 1


def _dates(cells: pd.Series) -> pd.DatetimeIndex:
    return (_EPOCH + pd.to_timedelta(in_days(cells.name, _plain(cells)).to_numpy(float), unit="D")).round("10us")


def with_time_column(rows: pd.DataFrame, name: Hashable) -> pd.DataFrame:
    """With the index as a column too, if it holds the time of this name. An unnamed index of dates is "time"."""
    index = rows.index
    is_dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex) and index.name is None
    if name is None or name in rows.columns or not (name in index.names or (is_dated and name == "time")):
        return rows
    rows = rows.copy(deep=False)
    rows.insert(rows.shape[1], name, index.get_level_values(0 if is_dated else name))
    return rows.rename_axis([None if own == name else own for own in index.names])
