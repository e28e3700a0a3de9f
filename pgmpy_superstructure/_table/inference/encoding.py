"""From a DataFrame to a `Table`. This is the one place where a schema is decided."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from pandas.api import types

from ..._core.messages import listed, option, require_columns, setting
from ..._core.notices import InputError, InputTypeError, notify
from .. import kinds
from ..checks.frames import check_frame, rows_to_learn_from, without_columns
from ..checks.outliers import beyond_long_tails, find_outliers, warn_of_outliers
from ..checks.plausibility import refuse_matrix
from ..clusters import read_clusters, with_clusters
from ..column import Cells, Column, Encoded, compact, numbers_among, with_rare_states
from ..counts import refuse_counts
from ..kinds import DataKind
from ..missing_codes import MissingCodes
from ..schema import Roles, Schema
from ..survival import count_intervals
from ..table import StateNames, Table, with_stand_ins
from ..weights import read_weights
from .batches import with_numbered_batches
from .binning import Bins, binned
from .declared import typed_as_declared, with_declared_order
from .grades import guessed_order, without_order
from .states import encode_column, how_to_mark_categories, plain_columns


class Reading(NamedTuple):
    """All that is settled before the cells are looked at."""

    missing: str = "error"
    read_as: DataKind = "mixed"  # the kind of data that the chosen score or test takes
    guesses: bool = False  # the values of a numeric column decide its kind, and not only its type
    state_names: StateNames | None = None
    kinds: Mapping[Hashable, str] = {}
    continuous: Collection[Hashable] = ()  # measurements, whatever they look like
    n_bins: int | None = None  # that each measurement is cut into
    roles: Roles = Roles()
    missing_codes: MissingCodes = MissingCodes()  # that the table's gaps were, for the schema to remember
    finds_batches: bool = False  # numbers may be the codes of batches; see `with_numbered_batches`
    roots: Collection[Hashable] = ()  # which need less evidence for that
    learned: Mapping[Hashable, tuple[Column, Cells]] = {}  # discrete columns that keep an earlier reading
    # Given the table with its guesses, names the ordered variables that are better read as categories.
    unordered: Callable[[Table], Iterable[int]] = lambda table: ()

    @property
    def declared(self) -> set[Hashable]:
        """The columns that are given a kind."""
        return {*self.kinds, *self.continuous}


def encode(data: pd.DataFrame, reading: Reading) -> Table:
    """Decide the schema, and encode every column that is a node. The steps below are all that can set a kind."""
    check_frame(data)
    reading = _checked(reading, data)
    rows = reading.roles.read_columns(reading.roles.without_placeholders(data))
    rows = with_rare_states(rows, reading.roles.usual_labels)
    if reading.missing == "drop" and reading.roles.names:
        rows = rows_to_learn_from(rows, "drop")
    plain = without_columns(rows, {*reading.roles.names, *reading.learned})
    dated = [name for name, kind in reading.kinds.items() if kind == "measurement" and kinds.holds_dates(plain[name])]
    plain, measured, bins = _typed(plain, reading)
    refuse_matrix(plain)
    plain = rows_to_learn_from(plain, reading.missing)

    table = _table_of(rows, plain, measured, reading)
    table = _with_bins_and_dates(table, bins, dated)
    table = with_declared_order(table, reading.kinds)
    if reading.guesses and reading.read_as == "mixed":
        settled = {*reading.declared, *(reading.state_names or ())}
        table = table.with_columns(guessed_order(table.without_survival(), plain, settled))
    if reading.roles.time is None:
        refuse_counts(plain, [column for column in table.schema.columns if column.name in plain], reading.declared)
    table = replace(table, outliers=find_outliers(table, plain.index))
    warn_of_outliers(beyond_long_tails(table) if reading.guesses else table.outliers)  # "auto" allows for skew

    if reading.roles.weights is not None:
        table = replace(table, weights=read_weights(reading.roles.weights, rows))
    if reading.roles.groups is not None and reading.roles.time is None:  # else each group is a series
        clusters = read_clusters(reading.roles.groups, rows[reading.roles.groups])
        table = with_clusters(table, clusters)
        if table.schema.entries:
            time = table.schema[cast(int, table.schema.survival)]
            table = replace(table, n_intervals=count_intervals(time, rows, clusters, reading.roles.groups))
    if reading.finds_batches and reading.roles.time is None:
        table = with_numbered_batches(table, rows, reading.roots, reading.declared)
    return without_order(table, reading.unordered(table))


def _checked(reading: Reading, data: pd.DataFrame) -> Reading:
    """Refuse names that the table lacks, and drop the kinds that are declared for columns that are set aside."""
    state_names = {} if reading.state_names is None else reading.state_names
    if not isinstance(state_names, Mapping) or not all(map(types.is_list_like, state_names.values())):
        raise InputTypeError('state_names must map column names to lists of states, such as {"ward": [1, 2, 3]}.')
    require_columns("state_names", state_names, data.columns)
    require_columns(option("kinds"), reading.kinds, data.columns)
    declared_kinds = {name: kind for name, kind in reading.kinds.items() if name not in reading.roles.set_aside}
    return reading._replace(state_names=state_names, kinds=declared_kinds)


def _typed(data: pd.DataFrame, reading: Reading) -> tuple[pd.DataFrame, set[Hashable], dict[Hashable, Bins]]:
    """A frame whose types follow the declarations, the columns that must be measurements, and the bins of others."""
    state_names = reading.state_names or {}
    if reading.guesses and reading.read_as != "discrete":
        data = _with_text_as_numbers(data, {*state_names, *reading.kinds})
    data, in_numbers = typed_as_declared(data, reading.kinds, state_names)
    measured = {*reading.continuous, *in_numbers}
    if not reading.n_bins:
        return data, measured, {}
    data, bins = binned(data, reading.n_bins, measured, reading.guesses)
    return data, set(), bins


def _table_of(rows: pd.DataFrame, plain: pd.DataFrame, measured: Collection[Hashable], reading: Reading) -> Table:
    """With the kinds that the types give. `plain` has the columns of `rows` that have no role or earlier reading."""
    is_blank = plain.isna().to_numpy().T if reading.missing == "keep" else np.zeros((0, 0), bool)  # column x row
    gaps = {plain.columns[at]: is_blank[at] for at in np.flatnonzero(is_blank.any(axis=1))}
    encoded = {found.column.name: found for found in plain_columns(plain, reading.read_as)}
    settled = encoded.keys() - {*(reading.state_names or ()), *measured}
    encoded |= _encode_each(without_columns(plain, settled), reading, measured, gaps)
    for name, (column, cells) in {**reading.learned, **_survival(rows, reading)}.items():
        n_codes = column.follow_up.n_codes if column.follow_up else column.n_states
        encoded[name] = Encoded(column, compact(cells.values, n_codes))
        if not cells.known.all():
            gaps[name] = ~cells.known

    nodes = [encoded[name] for name in rows if name in encoded]
    if not nodes:
        raise InputError(
            f"The table has no column but {listed(reading.roles.not_nodes)}, which identifies rows. Add some."
        )
    no_gaps = np.zeros(len(plain), bool)
    blank = np.array([gaps.get(node.column.name, no_gaps) for node in nodes]) if gaps else None
    schema = Schema(tuple(node.column for node in nodes), reading.roles, reading.missing_codes)
    return Table.of(schema, [node.values for node in nodes], blank)


def _survival(rows: pd.DataFrame, reading: Reading) -> dict[Hashable, tuple[Column, Cells]]:
    """The time to an event by its name, if there is one."""
    survival = reading.roles.survival
    if survival is None:
        return {}
    weights = np.ones(len(rows)) if reading.roles.weights is None else read_weights(reading.roles.weights, rows)
    column = survival.column(rows, weights)
    cells = column.encode_pair(rows)
    if reading.missing != "keep" and not cells.known.all():
        raise InputError(
            f"{np.count_nonzero(~cells.known):,} rows lack {survival.time!r} or {survival.event!r}. Pass "
            f"{setting('missing', 'keep')} to learn from their other cells, or {setting('missing', 'drop')}."
        )
    return {survival.time: (column, cells)}


def _with_bins_and_dates(table: Table, bins: Mapping[Hashable, Bins], dated: Collection[Hashable]) -> Table:
    columns = {}
    for name in {*bins, *dated}:
        v = table.schema.variables[name]
        limits, span = bins.get(name, (None, None))
        columns[v] = replace(table.schema[v], limits=limits, span=span, is_date=name in dated)
    return table.with_columns(columns)


def _with_text_as_numbers(data: pd.DataFrame, settled: Collection[Hashable]) -> pd.DataFrame:
    frame = data.copy(deep=False)
    for name, dtype in data.dtypes.items():
        could_be_text = dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype)
        if could_be_text and name not in settled and kinds.holds_numbers_as_text(data[name]):
            frame[name] = numbers_among(data[name])
    return frame


def _encode_each(
    data: pd.DataFrame, reading: Reading, measured: Collection[Hashable], gaps: Mapping[Hashable, np.ndarray]
) -> dict[Hashable, Encoded]:
    """One column at a time. The cells that `gaps` marks get stand-ins."""
    state_names = reading.state_names or {}
    encoded = {}
    doubtful = []
    for name, given in data.items():
        kind: DataKind = "continuous" if name in measured else reading.read_as
        cells = given.dropna() if name in gaps else given
        if name in state_names:
            column, values = encode_column(name, cells.infer_objects(), state_names[name], kind)
        elif kinds.differs_in_every_row(cells := kinds.with_plain_numbers(cells), len(given)):
            column, values = Encoded.constant(name, len(cells), is_identifier=True)  # a node of the caller's own graph
        else:
            kind = kinds.guessed_kind(cells) if reading.guesses and kind == "mixed" else kind
            column, values = encode_column(name, cells, None, kind)
            has_many_states = column.n_states > kinds.MANY_STATES
            if has_many_states and (types.is_numeric_dtype(cells) or kinds.holds_numbers_as_text(cells)):
                doubtful.append(name)
        encoded[name] = Encoded(column, with_stand_ins(values, gaps[name]) if name in gaps else values)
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
