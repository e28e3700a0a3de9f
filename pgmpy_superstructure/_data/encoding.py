"""A DataFrame, checked and typed once, as a `Table`."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .._core.messages import advice, listed, require_columns, setting, warn
from .blocks import plain_columns
from .columns import (
    IDENTIFIER_STATE,
    MANY_STATES,
    as_categories,
    encode_column,
    guessed_kind,
    holds_numbers_as_text,
    is_identifier,
    is_numbering,
    is_whole,
    may_not_be_categories,
    with_plain_numbers,
)
from .frames import check_frame
from .plausibility import may_have_outliers, outlying_rows, refuse_matrix, warn_of_counts, warn_of_shared_gaps
from .table import Kind, StateNames, Table, measurement_blocks, table_of, with_stand_ins

MISSING_POLICIES = ("error", "drop", "category", "keep")


def encode(
    data: pd.DataFrame,
    state_names: StateNames | None = None,
    missing: str = "error",
    read_as: Kind = "mixed",
    continuous: Collection[Hashable] = (),
    guesses: bool = False,
) -> Table:
    """Type and encode every column. `read_as` is the kind of data that the chosen score or test takes.

    With `guesses`, the values of a numeric column decide its kind, and not only its type.
    """
    check_frame(data)
    refuse_matrix(data)
    state_names = {} if state_names is None else state_names
    if not isinstance(state_names, Mapping) or not all(map(types.is_list_like, state_names.values())):
        raise TypeError('state_names must map column names to lists of states, such as {"ward": [1, 2, 3]}.')
    require_columns("state_names", state_names, data.columns)
    data = _apply_missing_policy(data, missing)
    plain = dict(plain_columns(data, read_as))
    encoded: dict[Hashable, tuple] = {name: plain[name] for name in plain.keys() - {*state_names, *continuous}}
    rest = dict(data.iloc[:, [at for at, name in enumerate(data.columns) if name not in encoded]].items())
    undeclared = {name: with_plain_numbers(its) for name, its in rest.items() if name not in state_names}
    numberings = _numberings(undeclared).difference(continuous) if guesses else set()
    doubts = defaultdict(list)
    blank = data.isna().to_numpy().T if missing == "keep" and data.isna().any(axis=None) else None
    for name, series in rest.items():
        if blank is not None:  # typed by the cells that it has
            series, undeclared[name] = series.dropna(), undeclared.get(name, series).dropna()
        kind: Kind = "continuous" if name in continuous else read_as
        if name in state_names:
            encoded[name] = encode_column(name, series.infer_objects(), state_names[name], kind)
        else:
            doubt, *column = _encode_undeclared(name, undeclared[name], kind, guesses, name in numberings)
            encoded[name] = tuple(column)
            doubts[doubt].append(name)
    for doubt, words in _doubts().items():
        if doubts[doubt]:
            warn(f"Columns {listed(doubts[doubt])} {words}")
    names = list(data.columns)
    columns, states = ([encoded[name][part] for name in names] for part in range(2))
    table = table_of(names, columns if blank is None else list(map(with_stand_ins, columns, blank)), states)
    warn_of_counts(data, {name: its and len(its) for name, its in zip(names, table.states, strict=True)})  # type: ignore[misc]
    table = replace(table, blank=blank)
    return replace(table, outliers=_outliers(table, data.index))


def _numberings(columns: dict[Hashable, pd.Series]) -> set[Hashable]:
    """Several that are out of order are ranks."""
    found = {name for name, series in columns.items() if is_numbering(series)}
    return {name for name in found if len(found) == 1 or columns[name].is_monotonic_increasing}


def _encode_undeclared(
    name: Hashable, series: pd.Series, kind: Kind, guesses: bool, numbers_rows: bool
) -> tuple[str, np.ndarray, list[Any] | None]:
    """Also gives the doubt about this reading, or ""."""
    doubt = "numbering" if numbers_rows else "text" if holds_numbers_as_text(series) else ""
    if numbers_rows or (not (doubt and kind == "continuous") and is_identifier(series)):
        return doubt or "identifier", np.zeros(len(series), np.uint8), [IDENTIFIER_STATE]
    if guesses and kind == "mixed":
        kind = guessed_kind(series)
        doubt = "whole" if kind == "continuous" and is_whole(series) else doubt
    values, labels = encode_column(name, series, None, kind)
    return doubt or ("many" if labels and may_not_be_categories(series, len(labels)) else ""), values, labels


def _doubts() -> dict[str, str]:
    return {
        "identifier": "hold a different text in every row, as identifiers do, so they take no edge. "
        + advice("Drop them.", "Leave them out with --ignore."),
        "numbering": "number the rows, as identifiers do, so they take no edge. "
        + advice(
            "Drop them. If they are measurements, give them a unit in which they are not whole.",
            "Leave them out with --ignore. If they are measurements, --continuous says so.",
        ),
        "whole": f"hold over {MANY_STATES} different whole numbers and are read as measurements. "
        f"If they are codes, {as_categories()} says so.",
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
    suspects = [v for variables, block in measurement_blocks(table) for v in variables[may_have_outliers(block)]]
    for v in suspects:
        if len(rows := outlying_rows(table.observed(v))):
            known_index = index if table.blank is None else index[~table.blank[v]]
            name, labels = table.names[v], known_index[rows].unique().tolist()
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
        warn_of_shared_gaps(blank, list(data.columns))
    if missing in ("category", "keep"):
        return data
    complete = ~blank.any(axis=1)
    gaps = listed(name for name, count in counts.items() if count)
    if missing == "error":
        raise ValueError(
            f"Columns {gaps} have missing values{advice(' (NaN)', '')}. "
            f"Pass {setting('missing', 'keep')} to learn from every row, "
            f"{setting('missing', 'drop')} to keep the {complete.sum():,} complete rows of {len(data):,}, "
            f"or {setting('missing', 'category')} to make a blank a state of its own."
        )
    if complete.sum() < 2:
        raise ValueError(
            f"{setting('missing', 'drop')} leaves {complete.sum()} rows, because of the gaps in {gaps}. "
            f"Drop the emptiest columns, or pass {setting('missing', 'keep')}."
        )
    return data.loc[complete]
