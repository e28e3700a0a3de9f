"""The `kinds` option, by which the caller overrides the reading of some columns."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from ..._core.messages import advice
from ..._core.notices import InputError, InputTypeError
from ..column import KINDS, Column, numbers_among
from ..dates import in_days
from ..kinds import MANY_STATES, holds_dates, is_categorical, with_plain_numbers
from ..table import StateNames, Table

Kinds = Mapping[Hashable, str]

MOST_ORDERED_STATES = 100
"""Each has a coefficient in an ordered regression, whose time grows with their cube."""


def check_kinds(kinds: Any) -> None:
    if not isinstance(kinds, Mapping | None):
        raise InputTypeError(f'kinds must map columns to kinds, such as {{"pain": "ordered"}}, not {kinds!r}.')
    for name, kind in (kinds or {}).items():
        if not isinstance(kind, str) or kind not in KINDS:
            raise InputError(f'kinds gives {name!r} the kind {kind!r}. Choose "category", "ordered" or "measurement".')


def typed_as_declared(data: pd.DataFrame, kinds: Kinds, state_names: StateNames) -> tuple[pd.DataFrame, list[Hashable]]:
    """A new frame, in which the columns that are to have states are Categoricals. And the names of the others."""
    frame = data.copy(deep=False)
    in_numbers = []
    for name, kind in kinds.items():
        if kind == "measurement":
            frame[name] = _as_numbers(name, data[name], state_names)
            in_numbers.append(name)
        elif is_categorical(data[name]):
            if kind == "category" or name in state_names:  # that list then gives any order
                frame[name] = data[name].cat.as_unordered()
            elif _is_merely_alphabetical(data[name].dtype):
                raise _order_is_unknown(name)
        elif name in state_names:
            continue
        elif kind == "ordered" and _is_amount(name, with_plain_numbers(data[name])):
            in_numbers.append(name)
        else:
            frame[name] = with_plain_numbers(data[name]).astype("category")
    return frame, in_numbers


def _as_numbers(name: Hashable, cells: pd.Series, state_names: StateNames) -> pd.Series:
    if name in state_names:
        raise InputError(f"kinds makes {name!r} a measurement, and state_names gives it states. Remove one of the two.")
    numbers = with_plain_numbers(cells.astype(object) if is_categorical(cells) else cells)
    if holds_dates(numbers):
        return in_days(name, numbers)
    if numbers.dtype.kind not in "biuf":
        numbers = pd.Series(numbers_among(cells), cells.index)
    if numbers.count() < cells.count():
        raise InputError(
            f"kinds makes {name!r} a measurement, but it does not hold numbers. Convert it with pandas.to_numeric."
        )
    return numbers


def _is_amount(name: Hashable, cells: pd.Series) -> bool:
    """For a column that is declared ordered: whether its values are too many to be states."""
    if cells.dtype.kind not in "biuf":
        raise _order_is_unknown(name)
    return cells.nunique() > MANY_STATES


def _is_merely_alphabetical(dtype: pd.CategoricalDtype) -> bool:
    """As pandas arranges labels when it is given no order: "high", "low", "medium"."""
    labels = dtype.categories
    is_text = labels.inferred_type == "string"
    return is_text and not dtype.ordered and labels.is_monotonic_increasing


def _order_is_unknown(name: Hashable) -> InputError:
    remedy = advice(
        "List them in state_names, lowest first, or make it an ordered Categorical.",
        f"List them, lowest first, as in --ordered {name}=low,medium,high.",
    )
    return InputError(f"Column {name!r} is to be ordered, but nothing tells the order of its labels. {remedy}")


def with_declared_order(table: Table, kinds: Kinds) -> Table:
    ordered = [table.schema.variables[name] for name, kind in kinds.items() if kind == "ordered"]
    return table.with_columns({v: _as_ordered(table.schema[v]) for v in ordered if not table.constant[v]})


def _as_ordered(column: Column) -> Column:
    if column.is_measurement:
        return replace(column, is_amount=True)
    if column.has_blank_state:
        raise InputError(
            f"Column {column.name!r} is to be ordered, but a blank has no place in its order. "
            f"Pass {advice('missing=' + repr('keep'), '--missing keep')}."
        )
    if column.n_states > MOST_ORDERED_STATES:
        raise InputError(
            f"Column {column.name!r} has {column.n_states:,} states, and an ordered one may have "
            f"{MOST_ORDERED_STATES}. Give it as numbers, or merge states."
        )
    return replace(column, kind="ordered")
