"""The columns that `analyze` sets aside, as far as a look at the table shows them."""

import hashlib
from collections import defaultdict

import numpy as np
import pandas as pd
from pandas.api import types

from . import kinds
from .table import Table

_TIME_TYPES = {"date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64"}  # as pandas infers them
_FEWEST_ROWS_OF_A_COPY = 20  # with fewer, two categories agree by chance
_NUMBERS_AS_TEXT = "numbers that are stored as text"
_FREE_TEXT = "free text"
_TOO_MANY_STATES = f"a category of over {kinds.MAX_STATES:,} states"


def unusable_as(cells: pd.Series) -> str:
    """What the column is, such as "a date or time", if no model can take it. Otherwise ""."""
    if cells.isna().all():
        return "empty"
    if cells.dtype.kind in "biuf":
        return ""
    if kinds.is_categorical(cells):
        return _too_many_states(cells.nunique())
    if cells.dtype.kind == "c":
        return "complex numbers"
    if types.infer_dtype(cells.dropna()) in _TIME_TYPES or kinds.holds_dates_as_text(cells):
        return "a date or time"
    if kinds.with_plain_numbers(cells).dtype.kind in "iuf":
        return ""
    try:
        n_values = cells.nunique()
    except TypeError:
        return "lists or other nested values"
    if kinds.is_identifier(cells):
        return ""  # every learner leaves these out, and says so
    is_mostly_distinct = n_values > max(kinds.MANY_STATES, cells.count() / 2)
    if kinds.holds_numbers_as_text(cells) and (is_mostly_distinct or n_values > kinds.MAX_STATES):
        return _NUMBERS_AS_TEXT
    return _FREE_TEXT if is_mostly_distinct else _too_many_states(n_values)


def _too_many_states(n_values: int) -> str:
    return _TOO_MANY_STATES if n_values > kinds.MAX_STATES else ""


def holds_many_labels(reason: str) -> bool:
    """Of a column that is unusable for this reason: it may be an id."""
    return reason in (_NUMBERS_AS_TEXT, _FREE_TEXT, _TOO_MANY_STATES)


def equal_categories(table: Table) -> list[list[int]]:
    """The sets of categories that differ only in the labels of their states, and perhaps in their gaps.

    Each set starts with its fullest column, which is known wherever the others are.
    """
    table = table.without_survival()
    categories = np.flatnonzero(~table.schema.is_measurement & ~table.constant).tolist()
    known = ~table.gaps()
    has_all = known[categories].all(axis=0)  # row
    # Comparing all pairs would be slow, so the columns are first sorted by their pattern in some rows.
    alike = defaultdict(list)
    for v in sorted(categories, key=lambda v: -known[v].sum()):
        rows = has_all if has_all.sum() >= _FEWEST_ROWS_OF_A_COPY else known[v]
        alike[hashlib.sha256(_pattern(table.values[v][rows]).tobytes() + rows.tobytes()).digest()].append(v)
    found = []
    for waiting in alike.values():
        while len(waiting) > 1:
            original, *others = waiting
            copies = [v for v in others if _is_copy(table, known, v, original)]
            if copies:
                found.append([original, *copies])
            waiting = [v for v in others if v not in copies]
    return found


def _pattern(codes: np.ndarray) -> np.ndarray:
    """The states numbered by their first rows, which is the same whatever their labels are."""
    return pd.factorize(codes)[0]


def _is_copy(table: Table, known: np.ndarray, copy: int, original: int) -> bool:
    rows = known[copy]
    if rows.sum() < _FEWEST_ROWS_OF_A_COPY or not known[original, rows].all():
        return False
    pattern = _pattern(table.values[copy][rows])
    n_states = pattern.max() + 1
    # Two columns in which nearly every row has a state of its own would agree by chance.
    return 1 < n_states <= len(pattern) / 2 and np.array_equal(pattern, _pattern(table.values[original][rows]))
