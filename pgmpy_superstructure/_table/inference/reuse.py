"""Encode a table by the schema that a graph was learned with, in order to fit that graph."""

import contextlib
from collections.abc import Hashable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..column import MISSING_STATE, NO_STATE, Cells, Column, numbers_among
from ..dates import in_days
from ..kinds import MANY_STATES, holds_numbers_as_text, is_categorical
from ..schema import Roles, Schema
from ..survival import Survival
from ..table import Table
from .declared import Kinds
from .encoding import Reading, encode


def encode_like(data: pd.DataFrame, learned: Schema, declared: Kinds, weights: Hashable = None) -> Table:
    """Each column keeps its kind, its states and their order, its bins, and a blank as a state. Other blanks are gaps.

    These may be other rows than those that were learned from. A column whose kind is `declared` is read afresh. A time
    to an event gets the curve of these rows.
    """
    frame = data.copy(deep=False)
    roles = Roles(weights=weights)
    measurements = set()
    categories = {}
    for column in learned.columns:
        name = column.name
        if name not in data or name in declared:
            continue
        if column.follow_up:
            roles = roles._replace(survival=Survival.of(column))
            if learned.entries and learned.roles.groups in data:
                roles = roles._replace(groups=learned.roles.groups)
        elif column.is_measurement:
            if column.is_date:
                frame[name] = in_days(name, data[name])
            elif holds_numbers_as_text(data[name]):
                frame[name] = numbers_among(data[name])
            if frame[name].dtype.kind in "iuf":
                measurements.add(name)
        elif category := _as_learned(data[name], column):
            categories[name] = category
        else:
            frame[name] = _marked_as_category(data[name], column)

    table = encode(
        frame,
        Reading(
            "keep",
            kinds=declared,
            continuous=measurements,
            roles=roles,
            missing_codes=learned.missing_codes,
            learned=categories,
        ),
    )
    columns = {}
    for v, column in enumerate(table.schema.columns):
        if column.name in learned.variables:
            earlier = learned[learned.variables[column.name]]
            columns[v] = replace(column, clustering=earlier.clustering)
            if column.name in measurements:
                is_whole = earlier.is_whole and not (table.observed(v) % 1).any()
                columns[v] = replace(earlier, is_whole=is_whole)
    return table.with_columns(columns)


def _as_learned(given: pd.Series, column: Column) -> tuple[Column, Cells] | None:
    """With any new states added. None if the cells have little to do with the learned states, as after recoding."""
    if column.is_identifier:
        return column, Cells(np.zeros(len(given), np.intp), np.ones(len(given), bool), [])
    cells = column.encode(given)
    has_learned_state = (cells.known & given.notna().to_numpy()).any()
    if not has_learned_state or len(cells.unknown_labels) > MANY_STATES:
        return None
    if cells.unknown_labels:
        column = replace(column, states=_with_new_states(column, cells.unknown_labels))
        if column.is_ordered and not _are_in_order(column):
            column = replace(column, kind="category")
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
