"""Which columns "auto" reads as ordered: grades and counts, which keep their states, and amounts with heavy ties."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from .associations import Associations, evenly_spaced, is_small_enough
from .column import Column
from .declared import MOST_ORDERED_STATES
from .kinds import FEWEST_ROWS_A_GRADE, with_plain_numbers
from .steps import FEWEST_TIED_ROWS, LEAST_TIED_SHARE, MOST_SINGLE_VALUES
from .table import Table

_LEAST_INNER_TIED_SHARE = 0.2  # of a value that is neither least nor greatest; mere rounding seldom ties more rows
# Of a column's associations, the trend of k shuffled codes carries 1/(k - 1). That of a real grade carries 0.4 to 0.9.
_LEAST_TIMES_CHANCE = 1.5
_SUFFICIENT_TREND_SHARE = 0.5
_LEAST_EVIDENCE = 20  # the chi-squared, beyond chance, that a trend must miss before the data speak against it


def with_guessed_order(table: Table, data: pd.DataFrame, settled: Collection[Hashable]) -> Table:
    """`data` is what the table was encoded from. The `settled` columns were declared, and stay as they are."""
    if not is_small_enough(table):
        return table
    changes = {}
    grades = []
    for v, column in enumerate(table.schema.columns):
        if table.constant[v] or column.name in settled:
            continue
        if column.is_measurement:
            values = evenly_spaced(table.observed(v))
            changes[v] = column._replace(is_amount=_has_heavy_ties(values), is_whole=not (table.observed(v) % 1).any())
        elif _may_be_ordered(column, data[column.name]):
            grades.append(v)
    if grades:
        changes |= {v: table.schema[v]._replace(kind="ordered") for v in _not_contradicted(table, grades)}
    return table.with_columns(changes)


def _has_heavy_ties(values: np.ndarray) -> bool:
    """Which no normal distribution could give: few values in all, a floor or a ceiling, or one dominant value."""
    counts = np.unique(values, return_counts=True)[1]
    if len(counts) <= min(MOST_SINGLE_VALUES, len(values) / FEWEST_ROWS_A_GRADE):
        return True
    has_tied_end = max(counts[0], counts[-1]) >= max(FEWEST_TIED_ROWS, LEAST_TIED_SHARE * len(values))
    return bool(has_tied_end or counts.max() >= max(FEWEST_TIED_ROWS, _LEAST_INNER_TIED_SHARE * len(values)))


def _may_be_ordered(column: Column, cells: pd.Series) -> bool:
    """Two states are in order either way round, and need no trend."""
    has_order = bool(column.levels) or with_plain_numbers(cells).dtype.kind in "iuf"
    return has_order and 2 < column.n_states <= MOST_ORDERED_STATES and not column.has_blank_state


def _not_contradicted(table: Table, grades: list[int]) -> list[int]:
    """Those whose relations to other columns follow their order better than chance would, or are too weak to tell."""
    associations = Associations(table)
    kept = []
    for v in grades:
        in_trend, in_all = associations.evidence_for(v)
        least_share = min(_SUFFICIENT_TREND_SHARE, _LEAST_TIMES_CHANCE / (table.schema[v].n_states - 1))
        if in_trend >= least_share * in_all or in_all - in_trend < _LEAST_EVIDENCE:
            kept.append(v)
    return kept
