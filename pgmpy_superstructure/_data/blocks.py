"""Columns whose kind is beyond doubt, encoded a block at a time. A call for each of thousands would take seconds."""

from collections.abc import Hashable, Iterator
from itertools import compress

import numpy as np
import pandas as pd

from .cells import Encoded
from .column import Column
from .kinds import FIRST_ROWS, MANY_STATES, DataKind

_MOST_ROWS = 5_000  # with more, copying the block costs more than the calls


def plain_columns(data: pd.DataFrame, read_as: DataKind) -> Iterator[Encoded]:
    if len(data) > _MOST_ROWS:
        return
    places_by_type: dict[np.dtype, list[int]] = {}
    for place, dtype in enumerate(data.dtypes):
        if isinstance(dtype, np.dtype):
            places_by_type.setdefault(dtype, []).append(place)
    for dtype, places in places_by_type.items():
        if dtype == np.float64 and read_as != "discrete":
            encode_block = _measurements
        elif dtype.kind in "bi" and read_as != "continuous":
            encode_block = _small_codes
        else:
            continue
        block = data.iloc[:, places]
        yield from encode_block(list(block.columns), block.to_numpy().T)


def _measurements(names: list[Hashable], block: np.ndarray) -> Iterator[Encoded]:
    """Finite floats that start with many different values, some of them fractions. `block` is column x row."""
    first_values = np.sort(block[:, :FIRST_ROWS], axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        has_many = (np.diff(first_values) > 0).sum(axis=1) >= MANY_STATES
        has_fraction = (first_values % 1 > 0).any(axis=1)
        is_finite = np.isfinite(block.sum(axis=1))
    for at in np.flatnonzero(has_many & has_fraction & is_finite):
        yield Encoded(Column(names[at], "measurement"), block[at])


def _small_codes(names: list[Hashable], block: np.ndarray) -> Iterator[Encoded]:
    """Booleans and small whole numbers from 0, such as genotypes. `block` is column x row."""
    is_small = (block.min(axis=1) >= 0) & (block.max(axis=1) < MANY_STATES)
    numbers = block[is_small].astype(np.uint8)
    occurs = np.zeros((len(numbers), MANY_STATES), bool)  # column x number
    np.put_along_axis(occurs, numbers, True, axis=1)
    code_of_number = (occurs.cumsum(axis=1) - 1).astype(np.uint8)
    codes = np.ascontiguousarray(np.take_along_axis(code_of_number, numbers, axis=1))
    possible_states = np.arange(MANY_STATES).astype(block.dtype)
    for at, name in enumerate(compress(names, is_small)):
        states = tuple(possible_states[occurs[at]].tolist())
        yield Encoded(Column(name, "category", states), codes[at])
