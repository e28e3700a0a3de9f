"""Which columns "auto" reads as ordered: grades and counts, which keep their states, and amounts with heavy ties."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from .amounts import followed_exactly
from .associations import Associations, evenly_spaced, is_small_enough
from .column import Column
from .declared import MOST_ORDERED_STATES
from .kinds import FEWEST_ROWS_A_GRADE, with_plain_numbers
from .steps import FEWEST_TIED_ROWS, LEAST_TIED_SHARE, MOST_SINGLE_VALUES
from .table import Table

_LEAST_INNER_TIED_SHARE = 0.2  # of a value that is neither least nor greatest; mere rounding seldom ties more rows
# Of what the best scoring of its states shows. A real grade's trend has 0.7 or more; that of k codes, 1/(k - 1).
_LEAST_TREND_SHARE = 0.5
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
    changes |= _exact_amounts(table, changes)
    if grades:
        changes |= {v: table.schema[v]._replace(kind="ordered") for v in _not_contradicted(table, grades)}
    return table.with_columns(changes)


def _exact_amounts(table: Table, read: dict[int, Column]) -> dict[int, Column]:
    """The amounts among the columns that were `read` that must be measurements after all, as such."""
    amounts = [v for v, column in read.items() if column.is_amount]
    others = [v for v in table.measurements.tolist() if not read.get(v, table.schema[v]).is_amount]
    exact = followed_exactly(table, amounts, others)
    return {v: read[v]._replace(is_amount=False) for v in exact}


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
    """Those whose relations to other columns mostly follow their order, or are too weak to tell."""
    associations = Associations(table)
    kept = []
    for v in grades:
        in_trend, at_best = associations.evidence_for(v)
        if in_trend >= _LEAST_TREND_SHARE * at_best or at_best - in_trend < _LEAST_EVIDENCE:
            kept.append(v)
    return kept
