"""How variables and scores are written down everywhere."""

from collections.abc import Sequence

import numpy as np

NONE = -1
"""Stands for no variable, anywhere in a row of variables."""

MIN_GAIN = 1e-6
"""A smaller difference between scores is rounding, and never a reason to prefer a graph."""

COLLINEAR = 1e-11
"""A smaller share of unexplained variance is rounding error."""


def padded(sets: Sequence[Sequence[int]]) -> np.ndarray:
    """Set x place, with NONE after the last member."""
    rows = np.full((len(sets), max(map(len, sets), default=0)), NONE, np.int32)
    for row, members in zip(rows, sets, strict=True):
        row[: len(members)] = list(members)
    return rows
