"""From a DataFrame to a `Table`. This is the one place where a schema is decided."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

import pandas as pd
from pandas.api import types

from .._core.messages import advice, listed, require_columns, warn
from . import kinds
from .binning import Bins, binned
from .blanks import rows_to_learn_from
from .blocks import plain_columns
from .cells import Encoded, encode_column, how_to_mark_categories
from .declared import Kinds, typed_as_declared, with_declared_order
from .frames import check_frame
from .grades import with_guessed_order
from .kinds import DataKind
from .outliers import find_outliers, warn_of_outliers
from .plausibility import refuse_matrix, warn_of_counts
from .schema import Schema
from .table import StateNames, Table, with_stand_ins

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

    table = Table.of(Schema(columns), values, blank)
    table = with_declared_order(table, declared_kinds)
    if guesses and read_as == "mixed":
        table = with_guessed_order(table, data, settled)
    warn_of_counts(data, table.schema)
    outliers = find_outliers(table, data.index)
    warn_of_outliers(outliers)
    return replace(table, outliers=outliers)


def _checked_state_names(state_names: StateNames | None, data: pd.DataFrame) -> StateNames:
    if state_names is None:
        return {}
    if not isinstance(state_names, Mapping) or not all(map(types.is_list_like, state_names.values())):
        raise TypeError('state_names must map column names to lists of states, such as {"ward": [1, 2, 3]}.')
    require_columns("state_names", state_names, data.columns)
    return state_names


def _encode_each(
    data: pd.DataFrame,
    state_names: StateNames,
    read_as: DataKind,
    continuous: Collection[Hashable],
    guesses: bool,
    keeps_gaps: bool,
) -> dict[Hashable, Encoded]:
    """One column at a time, with a warning where a reading is doubtful. With `keeps_gaps`, only the known cells."""
    columns = dict(data.items())
    undeclared = {name: kinds.with_plain_numbers(cells) for name, cells in columns.items() if name not in state_names}
    numberings = _numberings(undeclared).difference(continuous) if guesses else set()
    encoded = {}
    doubts = defaultdict(list)
    for name, cells in (columns | undeclared).items():
        if keeps_gaps:
            cells = cells.dropna()
        kind: DataKind = "continuous" if name in continuous else read_as
        if name in state_names:
            typed = cells.infer_objects() if cells.dtype == object else cells
            encoded[name] = encode_column(name, typed, state_names[name], kind)
        elif name in numberings:
            encoded[name] = Encoded.unused(name, IDENTIFIER, len(cells))
            doubts["numbering"].append(name)
        else:
            encoded[name], doubt = _encode_undeclared(name, cells, kind, guesses)
            doubts[doubt].append(name)
    for doubt, words in _doubts_in_words().items():
        if doubts[doubt]:
            warn(f"Columns {listed(doubts[doubt])} {words}")
    return encoded


def _numberings(columns: dict[Hashable, pd.Series]) -> set[Hashable]:
    """The columns that number the rows. Where there are several, those that are out of order are ranks."""
    found = {name for name, cells in columns.items() if kinds.is_numbering(cells)}
    return {name for name in found if len(found) == 1 or columns[name].is_monotonic_increasing}


def _encode_undeclared(name: Hashable, cells: pd.Series, kind: DataKind, guesses: bool) -> tuple[Encoded, str]:
    """Also gives the doubt about this reading, or ""."""
    doubt = "text" if kinds.holds_numbers_as_text(cells) else ""
    was_meant_as_numbers = doubt == "text" and kind == "continuous"
    if kinds.is_identifier(cells) and not was_meant_as_numbers:
        return Encoded.unused(name, IDENTIFIER, len(cells)), doubt or "identifier"
    if guesses and kind == "mixed":
        kind = kinds.guessed_kind(cells)
        if kind == "continuous" and kinds.is_whole(cells):
            doubt = "whole"
    encoded = encode_column(name, cells, None, kind)
    if not doubt and encoded.column.n_states > kinds.MANY_STATES:
        if kinds.holds_dates_as_text(cells):
            doubt = "dates"
        elif kinds.may_not_be_categories(cells, encoded.column.n_states):
            doubt = "many"
    return encoded, doubt


def _doubts_in_words() -> dict[str, str]:
    many = kinds.MANY_STATES
    marking = how_to_mark_categories()
    leave_out = advice("Drop them.", "Leave them out with --ignore.")
    return {
        "identifier": f"hold a different text in every row, as identifiers do, so they take no edge. {leave_out}",
        "numbering": f"number the rows, as identifiers do, so they take no edge. {leave_out} If they are measurements, "
        + advice("give them a unit in which they are not whole.", "--continuous says so."),
        "whole": f"hold over {many} different whole numbers and are read as measurements. "
        f"If they are codes, {marking} says so.",
        "text": f"hold over {many} numbers as text, which is not read as measurements. "
        f"Convert them with {advice('pandas.to_numeric', '--continuous')}. If they are categories, {marking} says so.",
        "dates": f"hold dates, each of which becomes a state. {leave_out}",
        "many": f"have over {many} distinct values and are read as categories. "
        + advice(
            "Drop identifiers. Bin measurements, or make them floats to model them as continuous. ",
            "Leave out identifiers with --ignore, and bin measurements with --bins or name them with --continuous. ",
        )
        + f"If they are categories, {marking} says so.",
    }
