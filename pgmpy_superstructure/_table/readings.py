"""How each column was read, in words."""

from collections.abc import Hashable
from typing import cast

import numpy as np

from .._regression.likelihood import effective_rows
from .column import RARE_STATE, Column
from .disclosure import FEWEST_POOLED_ROWS, rounded_range
from .follow_up import FollowUp
from .table import Table

_MOST_STATES_SHOWN = 6
_MOST_LETTERS_SHOWN = 40  # of a state


def readings_of(table: Table, n_blank: dict[Hashable, int]) -> dict[Hashable, str]:
    """`n_blank` counts each column's blanks before any row was dropped."""
    readings = {}
    for v, column in enumerate(table.columns):
        reading = _reading(column, table.values[v], table.constant[v])
        if n_blank[column.name] and not column.is_identifier:
            reading += f"; {n_blank[column.name]:,} missing"
        readings[column.name] = reading
    for event, v in table.schema.events.items():
        readings[event] = _event_reading(table, v)
    readings |= dict.fromkeys(table.schema.entries, "when each row came under observation")
    if table.weights is not None:
        n_effective = effective_rows(table.weights)
        readings[table.schema.roles.weights] = f"sampling weights, which leave {n_effective:,.0f} effective rows"
    return readings


def _event_reading(table: Table, variable: int) -> str:
    follow_up = cast(FollowUp, table.columns[variable].follow_up)
    status = follow_up.status
    is_event, is_competing = (test(table.observed(variable)) for test in (follow_up.is_event, follow_up.is_competing))
    parts = [
        (status.labels[:1], "is the event", is_event),
        (status.competing, "competes with it", is_competing),
        (status.censoring, "is censoring", ~is_event & ~is_competing),
    ]
    meanings = [f"{' or '.join(map(str, own))} {what}, in {rows.sum():,} rows" for own, what, rows in parts if own]
    return f"how {table.names[variable]} ended: {'; '.join(meanings)}"


def _reading(column: Column, values: np.ndarray, is_constant: bool) -> str:
    """A range shows up a code such as -999."""
    if column.is_identifier:
        return "an identifier, so it takes no edge"
    if column.follow_up:
        return f"a time to an event, followed up to {column.follow_up.end:g}"
    if is_constant:
        return f"constant, so it takes no edge: {values[0] if column.is_measurement else column.states[0]}"
    if column.is_measurement:
        kind = "an ordered amount" if column.is_amount else "continuous"
        least, greatest = rounded_range(values)
        return f"{'days since 1970, or days that passed' if column.is_date else kind}, from {least:g} to {greatest:g}"

    shown = [str(state)[:_MOST_LETTERS_SHOWN] for state in column.states[:_MOST_STATES_SHOWN]]
    if column.n_states > _MOST_STATES_SHOWN:
        shown.append("...")
    if column.is_ordered:
        states = f"{column.n_states:,} ordered states: {' < '.join(shown)}"
    else:
        states = f"{column.n_states:,} states: {' | '.join(shown)}"
    if RARE_STATE in column.states:
        states += f"; {RARE_STATE} stands for the labels that fewer than {FEWEST_POOLED_ROWS} rows or groups have"
    if column.span is None:
        return states
    return f"from {column.span.least:g} to {column.span.greatest:g}, binned into {states}"
