"""Cut measurements into bins of about equal counts."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._core.messages import option
from ..._core.notices import notify
from ..column import Span, bin_labels
from ..kinds import MANY_STATES, guessed_kind, is_numbering, with_plain_numbers

_MOST_DIGITS = 17  # enough to tell any two floats apart


class Bins(NamedTuple):
    limits: list[float]
    span: Span  # of the numbers that were cut


def binned(
    data: pd.DataFrame, n_bins: int, continuous: Collection[Hashable], guesses: bool
) -> tuple[pd.DataFrame, dict[Hashable, Bins]]:
    """A new frame, and the bins of each column that was cut. With `guesses`, grades and row numbers are not cut."""
    frame = data.copy(deep=False)
    bins = {}
    for name in data:
        cells = with_plain_numbers(data[name])
        is_declared = name in continuous
        if guesses and not is_declared and (is_numbering(cells) or guessed_kind(cells) == "discrete"):
            continue
        if _can_be_cut(cells, is_declared):
            values = cells.to_numpy(dtype=float, na_value=np.nan)
            bins[name] = Bins(limits_of(values, n_bins), Span.of(values))
            frame[name] = cut_at(values, bins[name].limits)
    if not bins:
        notify("idle_option", f"{option('bins')} has no effect, because no column holds measurements.")
    return frame, bins


def limits_of(values: np.ndarray, n_bins: int) -> list[float]:
    """Each bin's upper limit, but the last's. Ties can leave fewer than `n_bins`, but never fewer than two."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        return [float(distinct[0]) if len(distinct) else 0.0]
    quantiles = np.nanquantile(values, np.arange(1, n_bins) / n_bins, method="inverted_cdf")
    last_of_bins = np.unique(np.searchsorted(distinct, quantiles).clip(max=len(distinct) - 2))
    return [_short_number(distinct[last], distinct[last + 1]) for last in last_of_bins]


def cut_at(values: np.ndarray, limits: list[float]) -> pd.Categorical:
    """The bins keep their order, but come back from a model as plain labels."""
    return pd.cut(values, [-np.inf, *limits, np.inf], labels=bin_labels(limits)).as_unordered()


def _can_be_cut(cells: pd.Series, is_declared: bool) -> bool:
    """Fractions, or whole numbers too many to be codes. Infinite values are left for the learner to refuse."""
    if not pd.api.types.is_numeric_dtype(cells):
        return False
    values = np.asarray(cells.dropna().unique(), dtype=float)
    if len(values) < 2 or np.isinf(values).any():
        return False
    return is_declared or len(values) > MANY_STATES or bool((values % 1).any())


def _short_number(low: float, high: float) -> float:
    """A number of few digits, from `low` and below `high`."""
    middle = low / 2 + high / 2
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, _MOST_DIGITS + 1) for value in (low, middle))
    return next(number for number in rounded if low <= number < high)
