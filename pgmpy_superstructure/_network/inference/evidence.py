"""A query's `given` and `do`, as a row of evidence and the factors that it is weighed by."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from ..._core.messages import advice, listed, option
from ..._core.notices import InputError, InputTypeError, notify
from ..._regression.bases import WIDTHS
from ..._table.basis import Evidence, ModelColumn
from ..._table.column import RARE_STATE
from ..._table.dates import in_days
from ..._table.schema import Schema
from ..nodes.family import Family
from ..nodes.node import Node
from ..nodes.table import TableNode
from ..parameters import Parameters
from .intervals import Window, limits_on_model_scale, shares_within


class Conditions(NamedTuple):
    row: pd.DataFrame  # the single values, as they were given
    evidence: Evidence
    nodes: list[Node]  # parents first, without those that were set
    observed: list[int]
    forced: list[int]


def as_dict(values: Any) -> dict[Hashable, Any]:
    if not isinstance(values, Mapping | pd.Series | None):
        raise InputTypeError(f'given and do map columns to values, such as {{"smoker": "yes"}}, unlike {values!r}.')
    return {} if values is None else dict(values)


def read_times(times: Any) -> np.ndarray:
    """One number, or several."""
    numbers = np.atleast_1d(np.asarray(list(times) if pd.api.types.is_list_like(times) else times))
    if numbers.ndim > 1 or numbers.dtype.kind not in "iuf" or not (numbers >= 0).all():
        raise InputError(f"times must be numbers from 0, in the unit of the time's column, not {times!r}.")
    return numbers


def read_conditions(
    parameters: Parameters, targets: list[Hashable], given: dict[Hashable, Any], do: dict[Hashable, Any]
) -> Conditions:
    schema = parameters.schema
    _check_survival(schema, given, do)
    given, do = _with_days(schema, given), _with_days(schema, do)
    events = {name: value for name, value in given.items() if name in schema.events}
    given = {name: value for name, value in given.items() if name not in events}
    observed = [schema.number(option("given"), name) for name in given]
    forced = [schema.number(option("do"), name) for name in do]
    roles = [*targets, *given, *do]
    if repeated := [name for name in dict.fromkeys(roles) if roles.count(name) > 1]:
        raise InputError(f"{listed(repeated)} can be only one of the target, {option('given')} and {option('do')}.")
    for v, value in zip(forced, do.values(), strict=True):
        _require_settable(parameters.columns[v], value)

    pairs = zip(observed, given.values(), strict=True)
    choices = {v: value for v, value in pairs if _is_choice(parameters.columns[v], value)}
    single = {schema.names[v]: given[schema.names[v]] for v in observed if v not in choices} | events | do
    for v in set(observed).difference(choices):
        _refuse_rare_label(parameters.columns[v], single[schema.names[v]])
    row = pd.DataFrame({name: _cells([value]) for name, value in single.items()}, index=[0])
    evidence = parameters.columns.encode(row)
    is_named = np.isin(np.arange(len(schema.names)), observed + forced)
    evidence.known[~is_named] = False  # or an absent column would be the state "(missing)"
    nodes, evidence = _under_actions(parameters, forced, evidence)

    for v, choice in choices.items():
        nodes.append(_witness(len(evidence.values), v, parameters.columns[v], choice))
        evidence = Evidence([*evidence.values, np.ones(1, np.intp)], np.vstack([evidence.known, [True]]))
    return Conditions(row, evidence, nodes, observed, forced)


def _under_actions(parameters: Parameters, forced: list[int], evidence: Evidence) -> tuple[list[Node], Evidence]:
    """The nodes that are left once these variables are set.

    No action passes along an inert arc. So its head depends on the tail's *twin*: a further variable, which is never
    known and holds the value that the tail would have had.
    """
    twinned = sorted({tail for tail, _ in parameters.inert_arcs}.intersection(forced))
    twins = {tail: len(evidence.values) + at for at, tail in enumerate(twinned)}
    nodes = []
    for node in parameters.in_order:
        child = node.family.child
        if child in twins or child not in forced:
            own = {v: twin for v, twin in twins.items() if v == child or (v, child) in parameters.inert_arcs}
            nodes.append(replace(node, family=node.family.renumbered(own)) if own else node)
    values = [*evidence.values, *(np.zeros_like(evidence.values[tail]) for tail in twinned)]
    return nodes, Evidence(values, np.pad(evidence.known, ((0, len(twinned)), (0, 0))))


def _with_days(schema: Schema, values: dict[Hashable, Any]) -> dict[Hashable, Any]:
    dated = [column.name for column in schema.columns if column.is_date and column.name in values]
    return values | {
        name: in_days(name, _cells([values[name]])).item() for name in dated if not _are_several(values[name])
    }


def _witness(child: int, variable: int, column: ModelColumn, choice: Any) -> Node:
    """A further child, which is known to be in state 1, and can be only where the variable has one of these values."""
    family = Family(child, ModelColumn(None, "category", (False, True)), {variable: column})
    if not isinstance(choice, pd.Interval):
        shares = _listed_states(column, choice).astype(float)
    elif not isinstance(choice.left, Real):
        raise InputError(f"The interval for {column.name!r} must be of numbers, unlike {choice}.")
    elif column.is_measurement:
        curved = family.with_width(variable, WIDTHS[-1])
        return cast(Node, Window(curved, *limits_on_model_scale(column, choice)))
    else:
        shares = shares_within(column, choice)
    return TableNode(family, np.column_stack([1 - shares, shares]))


def _check_survival(schema: Schema, given: dict[Hashable, Any], do: dict[Hashable, Any]) -> None:
    for event, v in schema.events.items():
        time = schema.names[v]
        if time in do or event in do:
            raise InputError(f"{time!r} is a time to an event, which has no effects, so {option('do')} cannot set it.")
        if (time in given) != (event in given) or _are_several(given.get(time)) or _are_several(given.get(event)):
            raise InputError(f"{option('given')} needs both {time!r} and {event!r}, with one value each, or neither.")


def _cells(values: Any) -> pd.Series:
    return pd.Series(list(values), dtype=object)


def _are_several(value: Any) -> bool:
    return pd.api.types.is_list_like(value) or isinstance(value, pd.Interval)


def _is_choice(column: ModelColumn, value: Any) -> bool:
    """A tuple or an interval can be a state itself."""
    is_state = isinstance(value, tuple | pd.Interval) and value in column.states
    return _are_several(value) and not is_state


def _require_settable(column: ModelColumn, value: Any) -> None:
    if _is_choice(column, value) or not column.encode(_cells([value])).known[0]:
        wanted = "a number" if column.is_quantity else f"one of {listed(column.states)}"
        raise InputError(f"{column.name!r} cannot be set to {value!r}. Give {wanted}.")


def _refuse_rare_label(column: ModelColumn, value: Any) -> None:
    """Nothing tells one from a misspelt state."""
    if RARE_STATE in column.states and column.encode(_cells([value])).unknown_labels:
        raise InputError(
            f"{value!r} is no state of {column.name!r}. Give one of {listed(column.states)}, where {RARE_STATE!r} "
            "stands for every label that few rows had."
        )


def _listed_states(column: ModelColumn, states: Any) -> np.ndarray:
    if column.is_quantity:
        raise InputError(
            f"{column.name!r} is a measurement, so {option('given')} takes one number for it, not {states!r}. "
            f"To ask about a range, {advice('give a pandas.Interval', 'bin the column')}."
        )
    codes, is_state, unknown = column.encode(_cells(states))
    if not is_state.any():
        raise InputError(f"{states!r} holds no state of {column.name!r}. List some of {listed(column.states)}.")
    if unknown:
        notify(
            "unknown_state",
            f"The list for {column.name!r} holds {listed(unknown)}, which the model never saw and passes over.",
            f"Its states are {listed(column.states)}.",
            columns=[column.name],
        )
    return np.isin(np.arange(len(column.states)), codes[is_state])
