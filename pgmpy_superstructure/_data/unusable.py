"""The columns that `analyze` sets aside, as far as a look at the table shows them."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable

import numpy as np
import pandas as pd
from pandas.api import types

from . import kinds
from .table import Table

_TIME_TYPES = {"date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64"}  # as pandas infers them
_FEWEST_ROWS_OF_A_COPY = 20  # with fewer, two categories agree by chance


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
        return "numbers that are stored as text"
    return "free text" if is_mostly_distinct else _too_many_states(n_values)


def _too_many_states(n_values: int) -> str:
    return f"a category of over {kinds.MAX_STATES:,} states" if n_values > kinds.MAX_STATES else ""


def equal_categories(table: Table) -> list[list[Hashable]]:
    """The sets of categories that differ only in the labels of their states, each in the order of the columns."""
    if table.n_rows < _FEWEST_ROWS_OF_A_COPY:
        return []
    gaps = table.gaps()
    names_by_pattern = defaultdict(list)
    for v, column in enumerate(table.schema.columns):
        if column.is_category and not table.constant[v]:
            observed = table.observed(v)
            by_first_row = pd.factorize(observed)[0].astype(np.uint16)  # the same whatever the labels are
            if len(observed) >= _FEWEST_ROWS_OF_A_COPY and 0 < by_first_row.max() < len(observed) / 2:
                pattern = hashlib.sha256(by_first_row.tobytes() + gaps[v].tobytes()).digest()
                names_by_pattern[pattern].append(column.name)
    return [names for names in names_by_pattern.values() if len(names) > 1]
