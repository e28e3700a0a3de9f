"""Cut measurements into bins of about equal counts."""

from itertools import pairwise

import numpy as np
import pandas as pd

from .._core.messages import option, warn
from .columns import MANY_STATES


def is_measurement(column: pd.Series, is_declared: bool = False) -> bool:
    """Fractions, or whole numbers too many to be codes. Infinite values are left for the learner to refuse."""
    if not pd.api.types.is_numeric_dtype(column):
        return False
    values = np.asarray(column.dropna().unique(), dtype=float)
    if len(values) < 2 or np.isinf(values).any():
        return False
    return is_declared or len(values) > MANY_STATES or bool((values % 1).any())


def binned(column: pd.Series, n_bins: int) -> pd.Series:
    """Ties can leave fewer than `n_bins`, but never fewer than two. Unlike qcut's, the labels are the exact limits."""
    values = column.astype(float)
    distinct = np.unique(values.dropna())
    quantiles = np.nanquantile(values, np.arange(1, n_bins) / n_bins, method="inverted_cdf")
    last_of_bin = np.unique(np.searchsorted(distinct, quantiles).clip(max=len(distinct) - 2))
    limits = [_short_number(distinct[at], distinct[at + 1]) for at in last_of_bin]
    texts = [repr(limit).removesuffix(".0") for limit in limits]
    labels = [f"<={texts[0]}", *(f"({low}, {high}]" for low, high in pairwise(texts)), f">{texts[-1]}"]
    return pd.cut(values, [-np.inf, *limits, np.inf], labels=labels)


def _short_number(low: float, high: float) -> float:
    """A number of few digits, from `low` and below `high`."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18) for value in (low, low / 2 + high / 2))
    return next(number for number in rounded if low <= number < high)


def bin_measurements(frame: pd.DataFrame, n_bins: int, continuous: list[str]) -> dict[str, str]:
    """Returns the range of each, which shows up a code such as -999."""
    measurements = {
        name: f"from {column.min():g} to {column.max():g}"
        for name, column in frame.items()
        if is_measurement(column, name in continuous)
    }
    if not measurements:
        warn(f"{option('bins')} has no effect, because no column holds measurements.")
    for name in measurements:
        frame[name] = binned(frame[name], n_bins)
    return measurements
