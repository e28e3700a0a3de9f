"""Evidence that a column lies in a `pandas.Interval`."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..._core.messages import listed
from ..._core.notices import InputError, notify
from ..._table.basis import ModelColumn
from ..._table.column import MISSING_STATE, bin_labels
from ..nodes.family import Family, Values


def shares_within(column: ModelColumn, interval: pd.Interval) -> np.ndarray:
    """For each state of a discrete column, or each bin of an amount: the share of it that lies in the interval."""
    if column.basis.bins:
        bins = column.basis.bins
        is_within = np.array([value in interval for value in bins.values])
        shares = np.bincount(bins.bin_of(bins.values), bins.shares * is_within).clip(max=1)
        held = f"The model has values from {bins.values[0]:g} to {bins.values[-1]:g}"
    else:
        ranges = _ranges_of_bins(column)
        shares = np.array([_is_within(column, ranges.get(state, state), interval) for state in column.states], float)
        held = f"Its states are {listed(column.states)}"
    if not shares.any():
        raise InputError(f"{interval} holds no value that {column.name!r} has in the model. {held}. Widen it.")
    return shares


def _ranges_of_bins(column: ModelColumn) -> dict[Any, pd.Interval]:
    """The outer ones reach as far as the data did, so that an interval from 0 can hold the lowest."""
    if column.limits is None:
        return {}
    least, greatest = (column.span.least, column.span.greatest) if column.span else (-np.inf, np.inf)
    ranges = pd.IntervalIndex.from_breaks([least, *column.limits, max(greatest, column.limits[-1])])
    return dict(zip(bin_labels(column.limits), ranges, strict=True))


def _is_within(column: ModelColumn, state: Any, interval: pd.Interval) -> bool:
    """A state that is a range counts whole or not at all, whichever ends are closed."""
    if isinstance(state, Real):
        return state in interval
    if isinstance(state, pd.Interval):
        if state.left == state.right:
            return state.left in interval
        if interval.left <= state.left and state.right <= interval.right:
            return True
        if state.right <= interval.left or interval.right <= state.left:
            return False
        raise InputError(
            f"{interval} cuts the bin {state} of {column.name!r}. Give one that starts and ends where bins do: "
            f"{listed(column.states)}."
        )
    if state == MISSING_STATE:
        return False
    raise InputError(
        f"The states of {column.name!r} are not numbers, so it takes no interval. List some of {listed(column.states)}."
    )


def limits_on_model_scale(column: ModelColumn, interval: pd.Interval) -> tuple[float, float]:
    """Of a measurement. They hold just the draws that `sample` would give within the interval."""
    low, high = _around_whole_numbers(column, interval) if column.is_whole else (interval.left, interval.right)
    if not low < high:
        raise InputError(f"{interval} holds no range of {column.name!r}. Widen it, or give one number.")
    _warn_if_far(column, interval)
    if not column.basis.scale:
        return float(low), float(high)
    # All scores beyond the scale stand for the value at its end.
    least, greatest = column.basis.scale.raw[[0, -1]]
    low_score, high_score = column.basis.scale.forward(np.array([low, high], float))
    return (-np.inf if low <= least <= high else low_score), (np.inf if low <= greatest <= high else high_score)


def _around_whole_numbers(column: ModelColumn, interval: pd.Interval) -> tuple[float, float]:
    """A whole number stands for all that rounds to it, and the 0 of a count for all below too."""
    low, high = float(interval.left), float(interval.right)
    if math.isfinite(low):
        low = (math.ceil(low) if interval.closed_left else math.floor(low) + 1) - 0.5
    if math.isfinite(high):
        high = (math.floor(high) if interval.closed_right else math.ceil(high) - 1) + 0.5
    is_count = column.span is not None and column.span.least >= 0
    return (-np.inf if is_count and low < 0 < high else low), high


def _warn_if_far(column: ModelColumn, interval: pd.Interval) -> None:
    span = column.span
    if span is not None and span.is_far(np.clip(span.median, interval.left, interval.right)):
        notify(
            "extrapolation",
            f"The answer rests on values of {column.name!r} far outside the data: {interval}, where it ran from "
            f"{span.least:g} to {span.greatest:g}. The model can only guess there.",
            "Check the values and their unit.",
            columns=[column.name],
        )


@dataclass(frozen=True, eq=False)
class Window:
    """A known child of the measurement, with a probability of 1 within the limits and 0 outside.

    It has only what inference asks of a known node. Its family lists the measurement as curved, since inference draws
    such a measurement and does not integrate it. The sampler then takes those draws from `draw`.
    """

    family: Family
    low: float  # on the model's scale
    high: float

    def log_density(self, values: Values) -> np.ndarray:
        (measurement,) = self.family.parents
        return np.where((self.low <= values[measurement]) & (values[measurement] <= self.high), 0.0, -np.inf)

    def draw(self, mean: Any, deviation: Any, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the part of a normal distribution that lies within. Also gives the log of each draw's density."""
        within = stats.truncnorm((self.low - mean) / deviation, (self.high - mean) / deviation, mean, deviation)
        draws = within.ppf(uniforms).clip(self.low, self.high)
        return draws, within.logpdf(draws)
