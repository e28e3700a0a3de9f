"""The columns that `analyze` sets aside, as far as a look at the table shows them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from .. import kinds
from ..table import Table

_FEWEST_ROWS_OF_A_COPY = 20  # with fewer, two categories agree by chance


def unusable_as(cells: pd.Series) -> str:
    """What the column is, such as "a date or time", if no model can take it. Otherwise ""."""
    if cells.isna().all():
        return "empty"
    if kinds.with_plain_numbers(cells).dtype.kind in "biuf" or kinds.holds_numbers_as_text(cells):
        return ""
    if cells.dtype.kind == "c":
        return "complex numbers"
    if kinds.holds_dates(cells):
        return "a date or time"
    try:
        n_values = cells.nunique()
    except TypeError:
        return "lists or other nested values"
    return f"a category of over {kinds.MAX_STATES:,} states" if n_values > kinds.MAX_STATES else ""


def equal_categories(table: Table) -> list[list[int]]:
    """The sets of categories that differ only in the labels of their states, and perhaps in their gaps.

    Each set starts with its fullest column, which is known wherever the others are.
    """
    table = table.without_survival()
    categories = np.flatnonzero(~table.columns.is_measurement & ~table.constant).tolist()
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


def restating(status: pd.Series, table: Table) -> Iterator[int]:
    """The variables that say how follow-up ended in other words, as "alive" or a cause of death does beside "died"."""
    codes, labels = pd.factorize(status)
    for v, column in enumerate(table.columns):
        if column.is_quantity or column.is_binned or not 1 < column.n_states <= kinds.MANY_STATES or len(labels) < 2:
            continue
        is_shared = (codes >= 0) & ~table.gaps(np.array([v]))[0]
        pairs = np.unique(np.column_stack([table.values[v], codes])[is_shared], axis=0)
        n_states, n_labels = (len(np.unique(side)) for side in pairs.T)
        if (
            min(n_states, n_labels) > 1
            and len(pairs) == max(n_states, n_labels)
            and is_shared.sum() >= _FEWEST_ROWS_OF_A_COPY
        ):
            yield v
