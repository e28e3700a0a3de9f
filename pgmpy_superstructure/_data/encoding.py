"""A DataFrame, checked and typed once, as a `Table`."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .._core.messages import advice, listed, require_columns, setting, warn
from .columns import (
    IDENTIFIER_STATE,
    MANY_STATES,
    as_categories,
    encode_column,
    holds_numbers_as_text,
    is_identifier,
    may_not_be_categories,
    with_plain_numbers,
)
from .frames import check_frame
from .plausibility import outlying_rows, refuse_matrix, warn_of_counts
from .table import Kind, StateNames, Table, table_of

MISSING_POLICIES = ("error", "drop", "category")


def encode(
    data: pd.DataFrame,
    state_names: StateNames | None = None,
    missing: str = "error",
    read_as: Kind = "mixed",
    continuous: Collection[Hashable] = (),
) -> Table:
    """Type and encode every column. `read_as` is the kind of data that the chosen score or test takes."""
    check_frame(data)
    refuse_matrix(data)
    state_names = {} if state_names is None else state_names
    if not isinstance(state_names, Mapping) or not all(map(types.is_list_like, state_names.values())):
        raise TypeError('state_names must map column names to lists of states, such as {"ward": [1, 2, 3]}.')
    require_columns("state_names", state_names, data.columns)
    data = _apply_missing_policy(data, missing)
    columns, states = [], list[list[Any] | None]()
    labels: list[Any] | None
    doubts: dict[str, list[Hashable]] = {doubt: [] for doubt in _doubts()}
    for name, series in data.items():
        declared = state_names.get(name)
        series = with_plain_numbers(series) if declared is None else series.infer_objects()
        is_numbers_as_text = declared is None and holds_numbers_as_text(series)
        if is_numbers_as_text:
            doubts["text"].append(name)
        if declared is None and not (is_numbers_as_text and read_as == "continuous") and is_identifier(series):
            values, labels = np.zeros(len(series), np.uint8), [IDENTIFIER_STATE]
            doubts["identifier"] += [] if is_numbers_as_text else [name]
        else:
            values, labels = encode_column(name, series, declared, "continuous" if name in continuous else read_as)
            if labels and declared is None and not is_numbers_as_text and may_not_be_categories(series, len(labels)):
                doubts["many"].append(name)
        columns.append(values)
        states.append(labels)
    for doubt, names in doubts.items():
        if names:
            warn(f"Columns {listed(names)} {_doubts()[doubt]}")
    table = table_of(list(data.columns), columns, states)
    warn_of_counts(data, {name: its and len(its) for name, its in zip(data, table.states, strict=True)})  # type: ignore[misc]
    return replace(table, outliers=_outliers(table, data.index))


def _doubts() -> dict[str, str]:
    return {
        "identifier": "hold a different text in every row, as identifiers do, so they take no edge. "
        + advice("Drop them.", "Leave them out with --ignore."),
        "text": f"hold over {MANY_STATES} numbers as text, which is not read as measurements. "
        f"Convert them with pandas.to_numeric. If they are categories, {as_categories()} says so.",
        "many": f"have over {MANY_STATES} distinct values and are read as categories. "
        + advice(
            "Drop identifiers. Bin measurements, or make them floats to model them as continuous. "
            'If they are categories, .astype("category") says so.',
            "Leave out identifiers with --ignore, and bin measurements with --bins or name them with --continuous. "
            "If they are categories, --categorical says so.",
        ),
    }


def _outliers(table: Table, index: pd.Index) -> dict[Hashable, str]:
    """Warns too: such a row can make or break any number of edges."""
    found: dict[Hashable, str] = {}
    columns_of: dict[str, list[Hashable]] = {}
    for name, column, states, is_constant in zip(table.names, table.columns, table.states, table.constant, strict=True):
        if states is None and not is_constant and len(rows := outlying_rows(column)):
            labels = index[rows].unique().tolist()
            found[name] = f"{advice('row', str(index.name or 'row'))}{'s' * (len(labels) > 1)} {listed(labels)}"
            columns_of.setdefault(found[name], []).append(name)
    if found:
        places = [f"{rows} in {listed(names)}" for rows, names in columns_of.items()]
        warn(
            f"Most of a column's variance comes from {'; '.join(places[:5])}{' and more' * (len(places) > 5)}. "
            "That can decide the graph. Correct such a value or, if it is a code for a missing one, "
            + advice("replace it with NaN.", "name it with --na.")
        )
    return found


def _apply_missing_policy(data: pd.DataFrame, missing: str) -> pd.DataFrame:
    blank = data.isna().to_numpy()
    if not blank.any():
        return data
    counts = dict(zip(data.columns, blank.sum(axis=0).tolist(), strict=True))
    if empty := [name for name, count in counts.items() if count == len(data)]:
        raise ValueError(
            f"Columns {listed(empty)} hold only missing values. {advice('Drop them', 'Leave them out with --ignore')}."
        )
    if missing == "category":
        return data
    complete = ~blank.any(axis=1)
    gaps = listed(name for name, count in counts.items() if count)
    if missing == "error":
        raise ValueError(
            f"Columns {gaps} have missing values{advice(' (NaN)', '')}. Impute them, or pass "
            f"{setting('missing', 'drop')} to keep the {complete.sum():,} complete rows of {len(data):,}, "
            f"or {setting('missing', 'category')} to make a blank a state of its own."
        )
    if complete.sum() < 2:
        raise ValueError(
            f"{setting('missing', 'drop')} leaves {complete.sum()} rows, because of the gaps in {gaps}. "
            f"Drop the emptiest columns, impute, or pass {setting('missing', 'category')}."
        )
    return data.loc[complete]
