"""Check the table of a format that stores types."""

import datetime
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.messages import listed
from ..._core.notices import InputError, notify
from ..._table.kinds import MANY_STATES, MAX_STATES, is_categorical, with_plain_numbers
from ..._table.missing_codes import is_missing_word
from ..._table.weights import DECLARED_WEIGHTS
from .delimited import Row, tidy, tidy_name
from .grid import Grid
from .labels import Labels, as_numbers, as_states, warn_of_near_repeats
from .numerals import DecimalMarks, to_numbers
from .request import ReadingFlags
from .text_table import read_transposed

_FIRST_LINE = 2  # rows are numbered as in a text file with a header


class TypedTable(NamedTuple):
    frame: pd.DataFrame
    value_labels: Mapping[str, Mapping[Any, str]] = {}  # by column: the text that stands for some of its values
    ordinal: Collection[str] = ()  # the labelled columns whose values are declared to be in order
    weights: str | None = None  # the column that the file declares as its rows' weights


def checked(table: TypedTable, request: ReadingFlags) -> pd.DataFrame:
    """With the types that `read_table` promises."""
    if table.frame.empty:
        raise InputError("the file holds no rows.")
    if request.transpose:
        return read_transposed(_as_grid(checked(table, ReadingFlags())), request._replace(decimal="."), ",")
    stored_names = list(table.frame.columns)
    names, request = request.applied_to([tidy_name(str(name)) for name in stored_names])
    _require_distinct([name for name in names if name not in request.ignore])
    frame = table.frame.set_axis(pd.RangeIndex(_FIRST_LINE, _FIRST_LINE + len(table.frame), name="line"))
    columns = {}
    for place, (name, stored_name) in enumerate(zip(names, stored_names, strict=True)):
        if name not in request.ignore:
            labels = {
                value: tidy(label) for value, label in table.value_labels.get(stored_name, {}).items() if tidy(label)
            }
            cells = frame.iloc[:, place].rename(name)
            columns[name] = _column(cells, labels, stored_name in table.ordinal, request)
    typed = pd.DataFrame(columns)
    if table.weights is not None:
        typed.attrs[DECLARED_WEIGHTS] = tidy_name(table.weights)
    return typed


def _as_grid(frame: pd.DataFrame) -> Grid:
    texts = frame.astype(object).map(_as_text, na_action="ignore").fillna("")
    return Grid.of(list(frame.columns), map(Row, frame.index, texts.to_numpy().tolist()))


def _require_distinct(names: list[str]) -> None:
    if "" in names:
        raise InputError("a column has no name. Give each column a name of its own.")
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"the file repeats {listed(repeated)}. Give each column a name of its own.")


def _column(cells: pd.Series, labels: Mapping[Any, str], is_ordinal: bool, request: ReadingFlags) -> pd.Series:
    """Numbers, if it holds them and its labels do not stand in the way. Otherwise as `_as_labels` reads it."""
    missing = {"", *map(tidy, request.na or ())}
    if cells.name in request.continuous and is_categorical(cells):
        cells = cells.astype(object)
    cells = _without_missing(_with_number_type(cells), labels, missing)
    if cells.dtype.kind in "iuf" and cells.name not in request.categorical and not _are_true_values(labels):
        is_number = cells.name in request.continuous or _stays_numbers(cells, labels)
        if is_number or is_ordinal:  # as a category, "refused" is a fair state
            cells = _without_labelled_gaps(cells, labels)
        if is_number:
            _warn_of_labelled_numbers(cells, labels)
            return _plain_numbers(cells)
    if cells.dtype.kind == "m" and cells.name not in request.categorical:
        return cells
    try:
        return _as_labels(cells, labels, missing, is_ordinal, request)
    except TypeError:  # lists and the like cannot be told apart: `analyze` sets them aside, and `learn` refuses them
        return cells


def _as_labels(
    cells: pd.Series, labels: Mapping[Any, str], missing: set[str], is_ordinal: bool, request: ReadingFlags
) -> pd.Series:
    """Each cell's label or text. They turn into numbers only where those were asked for, or are what was meant."""
    name = str(cells.name)
    has_own_order = cells.dtype.kind in "iuf" or is_categorical(cells)
    value_of_row, values = pd.factorize(cells, sort=has_own_order)
    texts = _distinct_texts(name, list(values), labels)
    in_order = dict.fromkeys(texts if has_own_order else sorted(texts))
    states = [state for state in in_order if state not in missing]
    code_of_state = {state: code for code, state in enumerate(states)}
    codes = np.array([*(code_of_state.get(text, -1) for text in texts), -1])[value_of_row]  # a gap is -1 throughout

    is_ordered = cells.dtype.ordered if is_categorical(cells) else is_ordinal
    column = Labels(name, codes, states, cells.index)
    marks = DecimalMarks(request.decimal)
    if name in request.continuous or (_are_true_values(labels) and name not in request.categorical):
        numbers = as_numbers(column, marks, is_measurement=True)
        return column.as_categories(is_ordered) if numbers is None else numbers  # the caller then names the word
    if has_own_order or labels or name in request.categorical:
        if request.only is None:
            warn_of_near_repeats(column)
        return column.as_categories(is_ordered)
    # Plain numbers stay the text that they were stored as, since they may be codes.
    are_formatted = len(states) > MANY_STATES and to_numbers(states, ".").hasnans
    numbers = as_numbers(column, marks) if are_formatted else None
    return as_states(column, marks.likeliest, finds_gaps=False) if numbers is None else numbers


def _are_true_values(labels: Mapping[Any, str]) -> bool:
    """Whether the labels are numbers that the codes only stand for, as Stata's `encode` leaves them."""
    if not labels:
        return False
    numbers = to_numbers(list(labels.values()), ".").tolist()
    pairs = [(code, number) for code, number in zip(labels, numbers, strict=True) if not np.isnan(number)]
    return len(pairs) > len(labels) / 2 and any(code != number for code, number in pairs)


def _with_number_type(cells: pd.Series) -> pd.Series:
    """Whole numbers with a gap, and Decimals, arrive as Python objects."""
    if cells.dtype != object:
        return cells
    if pd.api.types.infer_dtype(cells) == "integer":
        return cells.convert_dtypes()
    return with_plain_numbers(cells)


def _without_missing(cells: pd.Series, labels: Mapping[Any, str], missing: set[str]) -> pd.Series:
    """With gaps for the codes that are named, as themselves or by their labels."""
    codes = [code for code, label in labels.items() if label in missing]
    if cells.dtype.kind in "iuf":
        numbers = to_numbers(list(missing), ".").dropna().tolist()
        if _are_true_values(labels):  # a number then means a label, unless its code has a word
            numeric_labels = set(to_numbers(list(labels.values()), ".").dropna().index)
            numbers = [number for number in numbers if labels.get(number) not in numeric_labels]
        codes += numbers
    if cells.dtype.kind == "f":  # -99.9 differs in 32 and 64 bits
        codes = np.array(codes, getattr(cells.dtype, "numpy_dtype", cells.dtype)).tolist()
    if not codes:
        return cells
    can_hold_gaps = cells.convert_dtypes() if cells.dtype.kind in "iu" else cells
    return can_hold_gaps.mask(cells.isin(codes))


def _without_labelled_gaps(cells: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """With gaps for the codes whose labels say so, such as "refused"."""
    present = set(cells[cells.isin(list(labels))].tolist()) if labels else set()
    gaps = {code: label for code, label in labels.items() if code in present and is_missing_word(label)}
    if not gaps:
        return cells
    notify(
        "missing_codes",
        f"In column {cells.name!r}, {listed(f'{code:g} = {label}' for code, label in gaps.items())} is read as a gap.",
        "To keep it as a state, name the column with --categorical.",
        columns=[cells.name],
    )
    return _without_missing(cells, labels, set(gaps.values()))


def _stays_numbers(cells: pd.Series, labels: Mapping[Any, str]) -> bool:
    """A few labels, such as "90 or older", do not make a category of a measurement."""
    if not labels:
        return True
    values = cells.dropna().unique().tolist()
    n_labelled = sum(value in labels for value in values)
    is_like_a_measurement = len(values) > MANY_STATES or any(value % 1 for value in values)
    return n_labelled == 0 or (is_like_a_measurement and n_labelled < len(values) / 2)


def _warn_of_labelled_numbers(cells: pd.Series, labels: Mapping[Any, str]) -> None:
    present = set(cells[cells.isin(list(labels))].tolist()) if labels else set()
    if present:
        examples = listed(f"{value:g} = {label}" for value, label in labels.items() if value in present)
        notify(
            "possible_missing_code",
            f"Column {cells.name!r} is read as numbers, with the labelled values {examples} among them.",
            "If one means missing, name its code or its label with --na.",
            columns=[cells.name],
        )


def _plain_numbers(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "iu":
        widest = "UInt64" if cells.dtype.kind == "u" and cells.dtype.itemsize == 8 else "Int64"
        return cells.astype(widest if cells.hasnans else widest.lower())  # only pandas' own types can hold a gap
    stored = cells.to_numpy(dtype=getattr(cells.dtype, "numpy_dtype", cells.dtype), na_value=np.nan)
    values = stored.astype(float)
    if stored.dtype != float:
        distinct, places = np.unique(stored, return_inverse=True)
        if len(distinct) <= MAX_STATES:  # they may become states, so 0.1 must not turn into 0.10000000149
            values = distinct.astype(str).astype(float)[places]
    return pd.Series(values, cells.index)


def _distinct_texts(name: str, values: list[Any], labels: Mapping[Any, str]) -> list[str]:
    """Each value's label, or the value as text. Where codes share a label, each gets its code too."""
    texts = [labels.get(value) or _as_text(value) for value in values] if labels else list(map(_as_text, values))
    counts = Counter(labels.values())  # of all codes, so that a state's name does not depend on which of them occur
    counts.update(text for text, value in zip(texts, values, strict=True) if text in counts and value not in labels)
    shared = sorted({text for text in texts if counts[text] > 1})
    if shared:
        notify(
            "shared_label",
            f"Column {name!r} has several codes with the same label: {listed(shared)}. They are kept apart, each "
            "with its code.",
            columns=[name],
        )
    pairs = zip(texts, values, strict=True)
    return [f"{text} ({_as_text(value)})" if counts[text] > 1 else text for text, value in pairs]


def _as_text(value: Any) -> str:
    """A value's text never depends on the other values."""
    if isinstance(value, bytes):
        return tidy(value.decode(errors="backslashreplace"))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return tidy(str(value))
