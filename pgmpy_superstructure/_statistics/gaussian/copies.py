"""Refuse collinear measurements in a table with gaps, where draws would hide them and leave false edges."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..._core.constants import COLLINEAR
from ..._core.messages import listed, warn
from ..._core.runtime import Runtime
from ..._data.pairwise import squared_correlations
from ..._data.table import Table
from .correlations import Correlations, collinear

_SPARE_ROWS = 20  # beyond the measurements; with fewer complete rows, columns can be collinear by chance
_FEWEST_SHARED_VALUES = 5  # of a pair; a few repeated values, such as zeros and one dose, lie on a line by chance
_PRODUCTS_AT_ONCE = 2**28


def refuse_copies(table: Table, runtime: Runtime) -> None:
    """Each pair is judged on the rows that it shares, and larger sets on the complete rows."""
    measurements = _measurements(table, range(len(table.names)))
    if len(measurements) < 2:
        return
    rows = table.standardised_rows(measurements)
    step = 64 + _PRODUCTS_AT_ONCE // rows.size
    for first in range(0, len(rows), step):
        if runtime.is_late():
            return
        squares = squared_correlations(rows[first : first + step], rows[first:])[0]
        for pair in first + np.argwhere(np.triu(squares > 1 - COLLINEAR, 1)):
            shared = rows[pair[0], np.isfinite(rows[pair]).all(axis=0)]
            if len(np.unique(shared)) < _FEWEST_SHARED_VALUES:
                continue
            if len(shared) >= _SPARE_ROWS:
                raise collinear(table, measurements[pair])
            warn(
                f"Columns {listed(table.names_of(measurements[pair]))} are collinear in the {len(shared)} rows that "
                "have both. If one is a copy of the other, drop it: it brings false edges."
            )
    refuse_collinear(table, measurements)


def refuse_collinear(table: Table, variables: Iterable[int]) -> None:
    """Among these variables, on the rows that have all their measurements."""
    measurements = _measurements(table, variables)
    rows = np.flatnonzero(~table.gaps(measurements).any(axis=0))
    if len(measurements) > 2 and len(rows) >= len(measurements) + _SPARE_ROWS:
        complete = table.reordered(measurements).with_rows(rows)
        if len(np.unique(np.array(complete.columns), axis=1).T) >= len(measurements) + _SPARE_ROWS:
            Correlations(replace(complete, is_resample=False))


def _measurements(table: Table, variables: Iterable[int]) -> np.ndarray:
    return np.array([v for v in variables if table.states[v] is None and not table.constant[v]], np.intp)
