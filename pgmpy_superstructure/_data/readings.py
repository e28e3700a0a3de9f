"""How each column was read, in words."""

from collections.abc import Collection, Hashable

import pandas as pd

from .columns import IDENTIFIER_STATE
from .table import Table

_STATES_SHOWN = 6


def readings_of(frame: pd.DataFrame, table: Table, binned: Collection[Hashable]) -> dict[Hashable, str]:
    """`frame` is as it was before binning. A range shows up a code such as -999."""
    readings = {}
    for name, column, states, is_constant in zip(frame, table.columns, table.states, table.constant, strict=True):
        if states == [IDENTIFIER_STATE]:
            reading = "an identifier, so it takes no edge"
        elif is_constant:
            reading = f"constant, so it takes no edge: {column[0] if states is None else states[0]}"
        elif states is None:
            reading = f"continuous, from {column.min():g} to {column.max():g}"
        else:
            shown = [str(state)[:40] for state in states[:_STATES_SHOWN]] + ["..."] * (len(states) > _STATES_SHOWN)
            reading = f"{len(states):,} states: {' | '.join(shown)}"
            if name in binned:
                reading = f"from {frame[name].min():g} to {frame[name].max():g}, binned into {reading}"
        n_missing = frame[name].isna().sum()
        readings[name] = f"{reading}; {n_missing:,} missing" if n_missing else reading
    return readings
