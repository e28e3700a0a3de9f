"""Find collinear measurements before a search. In a table with gaps, draws would hide them and leave false edges."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..._core.constants import COLLINEAR
from ..._core.messages import listed
from ..._core.notices import notify
from ..._core.runtime import Runtime
from ..._table.associations import squared_correlations
from ..._table.table import Table
from .collinearity import collinear, copies_among, is_due_to_outliers
from .correlations import Correlations

_SPARE_ROWS = 20  # beyond the measurements; with fewer complete rows, columns can be collinear by chance
_FEWEST_SHARED_VALUES = 5  # of a pair; a few repeated values, such as zeros and one dose, lie on a line by chance
_PRODUCTS_AT_ONCE = 2**28  # about a second's work, between two looks at the clock
_FEWEST_VARIABLES_AT_ONCE = 64  # with fewer, preparing a block takes longer than its products


def copied_pairs(table: Table, runtime: Runtime) -> list[np.ndarray]:
    """Pairs of measurements that are surely copies, perhaps in another unit."""
    measurements = table.measurements
    if len(measurements) < 2 or table.n_rows < _FEWEST_SHARED_VALUES:
        return []
    if table.gaps(measurements).any():
        pairs = [pair for pair, n_shared in _collinear_pairs(table, runtime) if n_shared >= _SPARE_ROWS]
    else:
        unit_rows = table.standardised_with_gaps(measurements) / math.sqrt(table.n_rows)
        pairs = [measurements[pair] for pair in copies_among(unit_rows, np.arange(len(measurements)))]
    return [pair for pair in pairs if not is_due_to_outliers(table, pair)]


def refuse_copies(table: Table, runtime: Runtime) -> None:
    """Each pair is judged on the rows that it shares, and larger sets on the complete rows."""
    if len(table.measurements) < 2:
        return
    for pair, n_shared in _collinear_pairs(table, runtime):
        if n_shared >= _SPARE_ROWS:
            raise collinear(table, pair)
        notify(
            "possible_copy",
            f"Columns {listed(table.names_of(pair))} are collinear in the {n_shared} rows that have both.",
            "If one is a copy of the other, drop it: it brings false edges.",
            columns=table.names_of(pair),
        )
    if not runtime.is_late():
        refuse_collinear(table, table.measurements)


def refuse_collinear(table: Table, variables: Iterable[int]) -> None:
    """Among these variables, on the rows that have all their measurements."""
    measurements = np.array(
        [v for v in variables if table.columns[v].is_measurement and not table.constant[v]], np.intp
    )
    rows = np.flatnonzero(~table.gaps(measurements).any(axis=0))
    fewest_rows = len(measurements) + _SPARE_ROWS
    if len(measurements) <= 2 or len(rows) < fewest_rows:
        return
    complete = table.with_variables(measurements).with_rows(rows)
    has_many_values = len(np.unique(complete.values[0])) >= fewest_rows  # this saves sorting whole rows
    if has_many_values or np.unique(np.array(complete.values), axis=1).shape[1] >= fewest_rows:
        Correlations(complete, refuses_exact_fits=True)


def _collinear_pairs(table: Table, runtime: Runtime) -> Iterator[tuple[np.ndarray, int]]:
    """Each with the number of rows that have both. Stops when time is up."""
    measurements = table.measurements
    values = table.standardised_with_gaps(measurements)  # measurement x row
    block_size = _FEWEST_VARIABLES_AT_ONCE + _PRODUCTS_AT_ONCE // values.size
    for first in range(0, len(values), block_size):
        if runtime.is_late():
            return
        squares = squared_correlations(values[first : first + block_size], values[first:])[0]
        for pair in first + np.argwhere(np.triu(squares > 1 - COLLINEAR, 1)):
            shared_values = values[pair[0], np.isfinite(values[pair]).all(axis=0)]
            if len(np.unique(shared_values)) >= _FEWEST_SHARED_VALUES:
                yield measurements[pair], len(shared_values)
