"""Find the rows that carry most of a column's variance, as a code such as 999999 would."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import stats

from ..._core.messages import advice, listed
from ..._core.notices import notify
from ..table import Table

_MOST_OUTLYING_SHARE = 0.05  # of the rows; a value that more of them have is a group, not a slip
_SIGNIFICANCE_LEVEL = 1e-6  # for each column, so that thousands of normal ones raise no alarm
_TAIL_VALUES = 10  # tell how quickly a tail thins out, if it does so by a power of the distance
_LEAST_CHANCE_IN_A_TAIL = 0.01
_MOST_PLACES_SHOWN = 5


def find_outliers(table: Table, index: pd.Index) -> dict[Hashable, str]:
    """For each column that has some, those rows in words. `index` holds each row's place, or its line in a file."""
    found = {}
    for variables, block in table.measurement_blocks():
        for v in variables[_may_have_outliers(block.values)]:
            rows = outlying_rows(table.observed(v))
            if len(rows):
                known_index = index if table.blank is None else index[~table.blank[v]]
                found[table.names[v]] = _in_words(known_index[rows])
    return found


def beyond_long_tails(table: Table) -> dict[Hashable, str]:
    """Of the table's outliers, those that are more than the end of a skewed column, such as the largest city."""
    values = {name: table.observed(table.schema.variables[name]) for name in table.outliers}
    return {name: rows for name, rows in table.outliers.items() if not _ends_a_long_tail(values[name])}


def _ends_a_long_tail(values: np.ndarray) -> bool:
    """In the logarithm of the distance from the other end, it lies as near to the next value as a tail allows."""
    is_high = values.max() - np.median(values) > np.median(values) - values.min()
    distances = np.unique(values - values.min() if is_high else values.max() - values)[1:]
    if len(distances) <= _TAIL_VALUES + 1:
        return False
    *tail, farthest = np.log(distances[-_TAIL_VALUES - 2 :])
    usual_excess = np.mean(tail[1:] - tail[0])
    return bool(np.exp((tail[-1] - farthest) / usual_excess) > _LEAST_CHANCE_IN_A_TAIL)


def warn_of_outliers(outliers: dict[Hashable, str]) -> None:
    """Such a row can make or break any number of edges."""
    if not outliers:
        return
    names_by_rows = defaultdict(list)
    for name, rows in outliers.items():
        names_by_rows[rows].append(name)
    places = [f"{rows} in {listed(names)}" for rows, names in names_by_rows.items()]
    shown = "; ".join(places[:_MOST_PLACES_SHOWN])
    if len(places) > _MOST_PLACES_SHOWN:
        shown += " and more"
    notify(
        "outlying_rows",
        f"Most of a column's variance comes from {shown}. That can decide the graph.",
        "Correct such a value or, if it is a code for a missing one, "
        + advice("replace it with NaN.", "name it with --na."),
        columns=outliers,
    )


def outlying_rows(values: np.ndarray) -> np.ndarray:
    """The rows of the most extreme value, if they carry most of the variance and are too far out to be chance."""
    n_rows = len(values)
    centred = values - values.mean()
    centred /= np.abs(centred).max()  # keeps squares within range
    is_extreme = values == values[np.abs(centred).argmax()]
    rest = centred[~is_extreme]
    is_rare = len(rest) >= max(3, min(n_rows - 1, n_rows * (1 - _MOST_OUTLYING_SHARE)))
    if not is_rare or 2 * rest.var() * len(rest) > centred @ centred:
        return np.empty(0, int)
    distance = abs(centred[is_extreme][0] - rest.mean())
    farthest_by_chance = stats.t.isf(_SIGNIFICANCE_LEVEL / n_rows, len(rest) - 1) * rest.std(ddof=1)
    return np.flatnonzero(is_extreme & (distance > farthest_by_chance))


def _may_have_outliers(standard_values: np.ndarray) -> np.ndarray:
    """For each variable of variable x row: a quick test that passes all that `outlying_rows` would find."""
    squares = np.square(standard_values)
    largest = squares.max(axis=1)
    n_largest = (squares == largest[:, None]).sum(axis=1)
    return largest * n_largest > standard_values.shape[1] / 3


def _in_words(rows: pd.Index) -> str:
    labels = rows.unique().tolist()
    noun = advice("row", str(rows.name or "row"))
    return f"{noun} {listed(labels)}" if len(labels) == 1 else f"{noun}s {listed(labels)}"
