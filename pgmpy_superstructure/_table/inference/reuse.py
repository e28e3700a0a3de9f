"""Encode a table by the schema that a graph was learned with, in order to fit that graph."""

import contextlib
from dataclasses import replace
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd

from ..column import MISSING_STATE, NO_STATE, Cells, Column, numbers_among
from ..dates import in_days
from ..follow_up import FollowUp
from ..kinds import MANY_STATES, holds_numbers_as_text, is_categorical
from ..schema import Schema
from ..survival import Survival, with_survival
from ..table import Table
from .declared import Kinds
from .encoding import encode
from .states import Encoded, compact


def encode_like(data: pd.DataFrame, learned: Schema, declared: Kinds) -> Table:
    """Each column keeps its kind, its states and their order, its bins, and a blank as a state. Other blanks are gaps.

    These may be other rows than those that were learned from. The categories are encoded by their learned columns, and
    all else is left to `encode`, which also checks the table. So is a column whose kind is `declared`.
    A time to an event gets the steps of these rows, from `data`'s column of events.
    """
    if learned.survival is None or learned.names[learned.survival] not in data:
        table = _encode_like(data, learned, declared)
    else:
        column = learned[learned.survival]
        follow_up = cast(FollowUp, column.follow_up)
        others = data.drop(columns=[follow_up.event])
        others[column.name] = 0
        table = _encode_like(others, learned, declared)
        table = with_survival(table, data, Survival(column.name, follow_up.event, follow_up.labels[0]), "keep")
    columns = {
        v: column._replace(clustering=learned[learned.variables[column.name]].clustering)
        for v, column in enumerate(table.schema.columns)
        if column.name in learned.variables
    }
    return table.with_columns(columns)


def _encode_like(data: pd.DataFrame, learned: Schema, declared: Kinds) -> Table:
    frame = data.copy(deep=False)
    measurements: dict[int, Column] = {}  # by variable
    categories: dict[int, tuple[Column, Cells]] = {}  # by variable
    for v, name in enumerate(data):
        if name not in learned.variables or name in declared:
            continue
        column = learned[learned.variables[name]].as_read()
        if column.follow_up:
            continue
        if column.is_measurement:
            if column.is_date:
                frame[name] = in_days(name, data[name])
            elif holds_numbers_as_text(data[name]):
                frame[name] = numbers_among(data[name])
            if frame[name].dtype.kind in "iuf":
                measurements[v] = column
            continue
        category = _as_learned(data[name], column)
        if category is None:
            frame[name] = _marked_as_category(data[name], column)
        else:
            categories[v] = category
            frame[name] = 0  # leaves `encode` nothing to decide or to warn of

    continuous = [column.name for column in measurements.values()]
    table = encode(frame, None, "keep", continuous=continuous, declared_kinds=declared)
    table = table.with_columns({v: _as_learned_measurement(table, v, column) for v, column in measurements.items()})
    blank = np.zeros((len(table.names), table.n_rows), bool) if table.blank is None else table.blank.copy()
    changes = {}
    for v, (column, cells) in categories.items():
        changes[v] = Encoded(column, compact(cells.values, column.n_states))
        blank[v] = ~cells.known
    return replace(table.replacing(changes), blank=blank if blank.any() else None)


def _as_learned_measurement(table: Table, variable: int, learned: Column) -> Column:
    is_whole = learned.is_whole and not (table.observed(variable) % 1).any()
    return table.schema[variable]._replace(is_amount=learned.is_amount, is_whole=is_whole, is_date=learned.is_date)


def _as_learned(given: pd.Series, column: Column) -> tuple[Column, Cells] | None:
    """With any new states added. None if the cells have little to do with the learned states, as after recoding."""
    if column.unused_as:
        return column, Cells(np.zeros(len(given), np.intp), np.ones(len(given), bool), [])
    cells = column.encode(given)
    has_learned_state = (cells.known & given.notna().to_numpy()).any()
    if not has_learned_state or len(cells.unknown_labels) > MANY_STATES:
        return None
    if cells.unknown_labels:
        column = column._replace(states=_with_new_states(column, cells.unknown_labels))
        if column.is_ordered and not _are_in_order(column):
            column = column._replace(kind="category")
        cells = column.encode(given)
    return column, cells


def _with_new_states(column: Column, new_states: list[Any]) -> tuple[Any, ...]:
    """In the order of the levels, or sorted if the learned ones were. Otherwise the new ones come last."""
    states = [*column.states, *new_states]
    if set(states) <= set(column.levels):
        return tuple(sorted(states, key=column.levels.index))
    with contextlib.suppress(TypeError):  # of different types
        if not column.levels and list(column.states) == sorted(column.states):
            return tuple(sorted(states))
    return tuple(states)


def _are_in_order(column: Column) -> bool:
    """A new label that is neither a number nor a known level has no place in the order."""
    are_numbers = all(isinstance(state, Real) for state in column.states)
    return set(column.states) <= set(column.levels) or (are_numbers and list(column.states) == sorted(column.states))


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
