"""Numbers that describe a column without being any one row's value. Stored models and reports hold only such numbers.

A value that several rows share, such as a cost of 0, is nobody's in particular, and comes through as it is.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

FEWEST_POOLED_ROWS = 5


def pooled_mean(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Of equal values it is exactly that value."""
    return values[..., 0] + (values - values[..., :1]).mean(axis=-1)


def pooled_at(rising: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each rank among the sorted values: the mean of the few around it. Near an end, that end counts for more."""
    offsets = np.arange(FEWEST_POOLED_ROWS) - FEWEST_POOLED_ROWS // 2
    return pooled_mean(rising[(ranks[:, None] + offsets).clip(0, len(rising) - 1)])


def pooled_quantiles(values: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    return pooled_at(np.sort(values), np.round(np.array(shares) * (len(values) - 1)).astype(int))


def rounded_range(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest, rounded outwards to two digits of their distance."""
    least, greatest = float(values.min()), float(values.max())
    if least == greatest:
        return least, greatest
    step = Decimal(10) ** (math.floor(math.log10(greatest - least)) - 1)

    def rounded(value: float, direction: str) -> float:
        return float((Decimal(repr(value)) / step).to_integral_value(direction) * step)

    return rounded(least, ROUND_FLOOR), rounded(greatest, ROUND_CEILING)
