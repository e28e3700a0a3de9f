"""Columns whose kind is beyond doubt, encoded a block at a time. A call for each of thousands would take seconds."""

from collections.abc import Hashable, Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .columns import MANY_STATES
from .table import Kind

_MOST_ROWS = 5_000  # with more, a copy costs more than the calls

Encoded = tuple[Hashable, tuple[np.ndarray, list[Any] | None]]


def plain_columns(data: pd.DataFrame, read_as: Kind) -> Iterator[Encoded]:
    dtypes = data.dtypes.tolist() if len(data) <= _MOST_ROWS else []
    for dtype in {dtype for dtype in dtypes if isinstance(dtype, np.dtype)}:
        is_measured = dtype == np.float64 and read_as != "discrete"
        if is_measured or (dtype.kind in "bi" and read_as != "continuous"):
            block = data.iloc[:, [at for at, its in enumerate(dtypes) if isinstance(its, np.dtype) and its == dtype]]
            yield from (_measurements if is_measured else _codes)(list(block.columns), block.to_numpy().T)


def _measurements(names: list[Hashable], values: np.ndarray) -> Iterator[Encoded]:
    """Finite floats that start with many fractions."""
    first = np.sort(values[:, : 4 * MANY_STATES], axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        is_plain = ((np.diff(first) > 0).sum(axis=1) >= MANY_STATES) & (first % 1 > 0).any(axis=1)
        is_plain &= np.isfinite(values.sum(axis=1))
    return compress(zip(names, ((column, None) for column in values), strict=True), is_plain)


def _codes(names: list[Hashable], values: np.ndarray) -> Iterator[Encoded]:
    """Booleans and small whole numbers from 0, such as genotypes."""
    is_plain = (values.min(axis=1) >= 0) & (values.max(axis=1) < MANY_STATES)
    small, states = values[is_plain].astype(np.uint8), np.arange(MANY_STATES).astype(values.dtype)
    occurs = np.zeros((len(small), MANY_STATES), bool)
    np.put_along_axis(occurs, small, True, axis=1)
    codes = np.ascontiguousarray(np.take_along_axis((occurs.cumsum(axis=1) - 1).astype(np.uint8), small, axis=1))
    return zip(
        compress(names, is_plain), zip(codes, (states[its].tolist() for its in occurs), strict=True), strict=True
    )
