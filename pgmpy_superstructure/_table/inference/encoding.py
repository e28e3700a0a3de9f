"""From a DataFrame to a `Table`. This is the one place where a schema is decided."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

import pandas as pd
from pandas.api import types

from ..._core.messages import listed, require_columns, setting
from ..._core.notices import InputTypeError, notify
from .. import kinds
from ..checks.frames import check_frame, rows_to_learn_from
from ..checks.outliers import find_outliers, warn_of_outliers
from ..checks.plausibility import refuse_counts, refuse_matrix
from ..column import numbers_among
from ..kinds import DataKind
from ..schema import Schema
from ..table import StateNames, Table, with_stand_ins
from .binning import Bins, binned
from .declared import Kinds, typed_as_declared, with_declared_order
from .grades import with_guessed_order
from .states import Encoded, encode_column, how_to_mark_categories, plain_columns

IDENTIFIER = "an identifier"


def encode(
    data: pd.DataFrame,
    state_names: StateNames | None = None,
    missing: str = "error",
    read_as: DataKind = "mixed",
    *,
    continuous: Collection[Hashable] = (),
    guesses: bool = False,
    n_bins: int | None = None,
    declared_kinds: Kinds | None = None,
) -> Table:
    """Type and encode every column.

    `read_as` is the kind of data that the chosen score or test takes, and `continuous` names the columns that are
    measurements whatever they look like. With `guesses`, the values of a numeric column decide its kind, and not only
    its type. With `n_bins`, measurements are cut into so many bins. `declared_kinds` is the caller's `kinds`.
    """
    check_frame(data)
    state_names = _checked_state_names(state_names, data)
    declared_kinds = declared_kinds or {}
    settled = {*state_names, *continuous, *declared_kinds}
    dated = [name for name, kind in declared_kinds.items() if kind == "measurement" and name in data]
    dated = [name for name in dated if kinds.holds_dates(data[name])]
    if guesses and read_as != "discrete":
        data = _with_text_as_numbers(data, {*state_names, *declared_kinds})
    if declared_kinds:
        data, in_numbers = typed_as_declared(data, declared_kinds, state_names)
        continuous = {*continuous, *in_numbers}
    bins: dict[Hashable, Bins] = {}
    if n_bins:
        data, bins = binned(data, n_bins, continuous, guesses)
        continuous = ()
    refuse_matrix(data)
    data = rows_to_learn_from(data, missing)
    blank = data.isna().to_numpy().T if missing == "keep" else None  # variable x row
    if blank is not None and not blank.any():
        blank = None

    encoded = {plain.column.name: plain for plain in plain_columns(data, read_as)}
    is_left = [name not in encoded or name in state_names or name in continuous for name in data]
    left = data if all(is_left) else data.loc[:, is_left]
    encoded |= _encode_each(left, state_names, read_as, continuous, guesses, blank is not None)
    columns = [encoded[name].column for name in data]
    values = [encoded[name].values for name in data]
    if blank is not None:
        values = list(map(with_stand_ins, values, blank))
    for v, column in enumerate(columns):
        if column.name in bins:
            columns[v] = column._replace(limits=bins[column.name].limits, span=bins[column.name].span)
        if column.name in dated:
            columns[v] = columns[v]._replace(is_date=True)

    table = Table.of(Schema(columns), values, blank)
    table = with_declared_order(table, declared_kinds)
    if guesses and read_as == "mixed":
        table = with_guessed_order(table, data, settled)
    refuse_counts(data, table.schema, {*declared_kinds, *continuous})
    outliers = find_outliers(table, data.index)
    warn_of_outliers(outliers)
    return replace(table, outliers=outliers)


def _checked_state_names(state_names: StateNames | None, data: pd.DataFrame) -> StateNames:
    if state_names is None:
        return {}
    if not isinstance(state_names, Mapping) or not all(map(types.is_list_like, state_names.values())):
        raise InputTypeError('state_names must map column names to lists of states, such as {"ward": [1, 2, 3]}.')
    require_columns("state_names", state_names, data.columns)
    return state_names


def _with_text_as_numbers(data: pd.DataFrame, settled: Collection[Hashable]) -> pd.DataFrame:
    frame = data.copy(deep=False)
    for name, dtype in data.dtypes.items():
        could_be_text = dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype)
        if could_be_text and name not in settled and kinds.holds_numbers_as_text(data[name]):
            frame[name] = numbers_among(data[name])
    return frame


def _encode_each(
    data: pd.DataFrame,
    state_names: StateNames,
    read_as: DataKind,
    continuous: Collection[Hashable],
    guesses: bool,
    keeps_gaps: bool,
) -> dict[Hashable, Encoded]:
    """One column at a time. With `keeps_gaps`, only the known cells."""
    encoded = {}
    doubtful = []
    for name, given in data.items():
        cells = given.dropna() if keeps_gaps else given
        kind: DataKind = "continuous" if name in continuous else read_as
        if name in state_names:
            typed = cells.infer_objects() if cells.dtype == object else cells
            encoded[name] = encode_column(name, typed, state_names[name], kind)
            continue
        cells = kinds.with_plain_numbers(cells)
        if kinds.differs_in_every_row(
            kinds.with_plain_numbers(given)
        ):  # only a graph that the caller wrote still has such a node
            encoded[name] = Encoded.unused(name, IDENTIFIER, len(cells))
            continue
        if guesses and kind == "mixed":
            kind = kinds.guessed_kind(cells)
        encoded[name] = encode_column(name, cells, None, kind)
        has_many_states = encoded[name].column.n_states > kinds.MANY_STATES
        if has_many_states and (types.is_numeric_dtype(cells) or kinds.holds_numbers_as_text(cells)):
            doubtful.append(name)
    if doubtful:
        notify(
            "numbers_as_categories",
            f"Columns {listed(doubtful)} have over {kinds.MANY_STATES} different numbers, which the chosen score or "
            "test reads as categories.",
            f"If they are measurements, choose {setting('scoring_method', 'auto')}, with its default test. If they "
            f"are categories, {how_to_mark_categories()} says so.",
            doubtful,
        )
    return encoded
