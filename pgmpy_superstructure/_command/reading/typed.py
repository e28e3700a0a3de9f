"""Check the table of a format that stores types. Nothing here guesses a type from text."""

import datetime
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.messages import listed
from ..._data.kinds import MANY_STATES, MAX_STATES, is_categorical, with_plain_numbers
from .delimited import tidy, tidy_name
from .labels import check_labels, text_column, to_numbers, warn_of_near_repeats
from .request import Request

_FIRST_LINE = 2  # rows are numbered as in a text file with a header


class TypedTable(NamedTuple):
    frame: pd.DataFrame
    value_labels: Mapping[str, Mapping[Any, str]] = {}  # by column: the text that stands for some of its values
    ordinal: Collection[str] = ()  # the labelled columns whose values are declared to be in order


def checked(table: TypedTable, request: Request) -> pd.DataFrame:
    """With the types that `read_table` promises."""
    if table.frame.empty:
        raise ValueError("the file holds no rows.")
    stored_names = list(table.frame.columns)
    names, request = request.applied_to([tidy_name(str(name)) for name in stored_names])
    _require_distinct([name for name in names if name not in request.ignore])
    frame = table.frame.set_axis(pd.RangeIndex(_FIRST_LINE, _FIRST_LINE + len(table.frame), name="line"))
    columns = {}
    for place, (name, stored_name) in enumerate(zip(names, stored_names, strict=True)):
        if name not in request.ignore:
            labels = {value: tidy(label) for value, label in table.value_labels.get(stored_name, {}).items()}
            cells = frame.iloc[:, place].rename(name)
            columns[name] = _column(cells, labels, stored_name in table.ordinal, request)
    return pd.DataFrame(columns)


def _require_distinct(names: list[str]) -> None:
    if "" in names:
        raise ValueError("a column has no name. Give each column a name of its own.")
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"the file repeats {listed(repeated)}. Give each column a name of its own.")


def _column(cells: pd.Series, labels: Mapping[Any, str], is_ordinal: bool, request: Request) -> pd.Series:
    name = str(cells.name)
    missing = {"", *map(tidy, request.na or ())}
    labels = {value: label for value, label in labels.items() if label}
    cells = cells.mask(cells.isin([value for value, label in labels.items() if label in missing])) if labels else cells
    if name in request.continuous and is_categorical(cells):
        cells = cells.astype(object)
    cells = _with_number_type(cells)
    is_number = cells.dtype.kind in "iuf"
    if is_number:
        cells = _without_missing_codes(cells, missing)
        if name in request.continuous or (name not in request.categorical and _stays_numbers(cells, labels)):
            _warn_of_labelled_numbers(cells, labels)
            return _plain_numbers(cells)

    try:
        codes, values = pd.factorize(cells, sort=is_number or is_categorical(cells))
    except TypeError:  # lists and the like: `analyze` sets them aside, and `learn` refuses them
        return cells
    texts = _distinct_texts(name, list(values), labels)
    has_own_order = is_number or is_categorical(cells)
    states = list(dict.fromkeys(texts) if has_own_order else sorted(set(texts)))
    states = [state for state in states if state not in missing]
    codes = np.append(pd.Index(states, dtype=object).get_indexer(pd.Index(texts, dtype=object)), -1)[codes]
    if name in request.continuous:
        return _texts_as_numbers(pd.Series(pd.Categorical.from_codes(codes, states), cells.index), request.decimal)
    if has_own_order or labels or name in request.categorical:
        warn_of_near_repeats(states, name)
        is_ordered = cells.dtype.ordered if is_categorical(cells) else is_ordinal
        return pd.Series(pd.Categorical.from_codes(codes, states, ordered=is_ordered), cells.index)

    def locate(label: str) -> str:
        return f"line {cells.index[np.argmax(codes == states.index(label))]}"

    check_labels(states, name, locate, request.decimal or ".")
    return text_column(codes, states).set_axis(cells.index)


def _with_number_type(cells: pd.Series) -> pd.Series:
    """Whole numbers with a gap, and Decimals, arrive as Python objects."""
    if cells.dtype != object:
        return cells
    if pd.api.types.infer_dtype(cells) == "integer":
        return cells.convert_dtypes()
    return with_plain_numbers(cells)


def _without_missing_codes(cells: pd.Series, missing: set[str]) -> pd.Series:
    codes = to_numbers(list(missing), ".").dropna().to_numpy()
    if cells.dtype.kind == "f":
        codes = codes.astype(getattr(cells.dtype, "numpy_dtype", cells.dtype))  # -99.9 differs in 32 and 64 bits
    is_code = cells.isin(codes)
    return cells.convert_dtypes(convert_integer=cells.dtype.kind != "f").mask(is_code) if is_code.any() else cells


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
        warnings.warn(
            f"Column {cells.name!r} is read as numbers, with the labelled values {examples} among them. "
            "If one means missing, name its code or its label with --na.",
            stacklevel=2,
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
    shared = sorted({text for text in texts if counts[text] > 1})
    if shared:
        warnings.warn(
            f"Column {name!r} has several codes with the same label: {listed(shared)}. They are kept apart, each "
            "with its code.",
            stacklevel=2,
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


def _texts_as_numbers(cells: pd.Series, decimal: str | None) -> pd.Series:
    """If some text is no number, the cells stay as they are, for the caller to name it."""
    numbers = to_numbers(cells.cat.categories.tolist(), decimal or ".")
    return cells if numbers.hasnans else pd.Series(np.append(numbers, np.nan)[cells.cat.codes], cells.index)
