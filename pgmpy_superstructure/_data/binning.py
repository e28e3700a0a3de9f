"""Cut measurements into bins of about equal counts."""

from collections.abc import Collection, Hashable
from itertools import pairwise

import numpy as np
import pandas as pd

from .._core.messages import option, warn
from .columns import MANY_STATES, guessed_kind, is_numbering, with_plain_numbers


def is_measurement(column: pd.Series, is_declared: bool = False) -> bool:
    """Fractions, or whole numbers too many to be codes. Infinite values are left for the learner to refuse."""
    if not pd.api.types.is_numeric_dtype(column):
        return False
    values = np.asarray(column.dropna().unique(), dtype=float)
    if len(values) < 2 or np.isinf(values).any():
        return False
    return is_declared or len(values) > MANY_STATES or bool((values % 1).any())


def limits_of(values: np.ndarray, n_bins: int) -> list[float]:
    """Each bin's upper limit, but the last's. Ties can leave fewer than `n_bins`, but never fewer than two."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        return [float(distinct.sum())]
    quantiles = np.nanquantile(values, np.arange(1, n_bins) / n_bins, method="inverted_cdf")
    last_of_bin = np.unique(np.searchsorted(distinct, quantiles).clip(max=len(distinct) - 2))
    return [_short_number(distinct[at], distinct[at + 1]) for at in last_of_bin]


def labels_of(limits: list[float]) -> list[str]:
    """Unlike qcut's, they hold the exact limits."""
    texts = [repr(limit).removesuffix(".0") for limit in limits]
    return [f"<={texts[0]}", *(f"({low}, {high}]" for low, high in pairwise(texts)), f">{texts[-1]}"]


def cut_at(values: np.ndarray, limits: list[float]) -> pd.Categorical:
    return pd.cut(values, [-np.inf, *limits, np.inf], labels=labels_of(limits))


def _short_number(low: float, high: float) -> float:
    """A number of few digits, from `low` and below `high`."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18) for value in (low, low / 2 + high / 2))
    return next(number for number in rounded if low <= number < high)


def binned(
    frame: pd.DataFrame, n_bins: int, continuous: Collection[Hashable], guesses: bool
) -> tuple[pd.DataFrame, dict[Hashable, list[float]]]:
    """A new frame, and the limits of each column that was cut. With `guesses`, grades and row numbers are not."""
    limits, frame = {}, frame.copy(deep=False)
    for name, cells in list(frame.items()):
        column, is_declared = with_plain_numbers(cells), name in continuous
        is_spared = guesses and not is_declared and (is_numbering(column) or guessed_kind(column) == "discrete")
        if is_measurement(column, is_declared) and not is_spared:
            values = column.to_numpy(dtype=float, na_value=np.nan)
            limits[name] = limits_of(values, n_bins)
            frame[name] = cut_at(values, limits[name])
    if not limits:
        warn(f"{option('bins')} has no effect, because no column holds measurements.")
    return frame, limits
