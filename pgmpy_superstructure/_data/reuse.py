"""Encode a table by the schema that a graph was learned with, in order to fit that graph."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .cells import Encoded, compact
from .column import MISSING_STATE, NO_STATE, Column
from .encoding import encode
from .kinds import MANY_STATES, is_categorical
from .schema import Schema
from .table import Table


def encode_like(data: pd.DataFrame, learned: Schema) -> Table:
    """Each column keeps its kind, its states and their order, its bins, and a blank as a state. Other blanks are gaps.

    These may be other rows than those that were learned from. A column that holds new states gets its states afresh.
    """
    frame = data.copy(deep=False)
    continuous = []
    carried: dict[int, tuple[Encoded, np.ndarray]] = {}  # by variable, with whether each cell is known
    for v, name in enumerate(data):
        if name not in learned.variables:
            continue
        column = learned[learned.variables[name]]
        if column.is_measurement:
            if data[name].dtype.kind in "iuf":
                continuous.append(name)
        elif column.unused_as:
            carried[v] = Encoded.unused(name, column.unused_as, len(data)), np.ones(len(data), bool)
        else:
            codes, known, new_states = column.encode(data[name])
            if new_states or not known.any():
                frame[name] = _marked_as_category(data[name], column)
            else:
                carried[v] = Encoded(column, compact(codes, column.n_states)), known
        if v in carried:
            frame[name] = 0  # a constant holds its place

    table = encode(frame, None, "keep", continuous=continuous)
    blank = np.zeros((len(table.names), table.n_rows), bool) if table.blank is None else table.blank.copy()
    for v, (_, known) in carried.items():
        blank[v] = ~known
    table = table.replacing({v: encoded for v, (encoded, _) in carried.items()})
    return replace(table, blank=blank if blank.any() else None)


def _marked_as_category(cells: pd.Series, learned: Column) -> pd.Series:
    """Many numbers are left as they are, since they are no longer the codes that were learned."""
    is_numeric = cells.dtype.kind in "iuf"
    if is_numeric and cells.nunique() > MANY_STATES:
        return cells
    if learned.blank_code == NO_STATE:
        return cells.astype("category") if is_numeric else cells
    if not is_categorical(cells):
        cells = cells.astype("category")
    if MISSING_STATE not in cells.cat.categories:
        cells = cells.cat.add_categories(MISSING_STATE)
    return cells.fillna(MISSING_STATE)
