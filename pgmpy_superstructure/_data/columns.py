"""Whether a column holds categories or measurements, and its cells as codes or floats."""

from collections.abc import Hashable, Sequence
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .._core.messages import advice, listed, setting
from .table import Kind

MAX_STATES = 1_000
MANY_STATES = 20
MISSING_STATE = "(missing)"
IDENTIFIER_STATE = "(identifier)"
_MOST_GRADES, _ROWS_A_GRADE = 5, 4
_FEWEST_IDENTIFIERS = 4  # two or three rows differ by chance


def as_categories() -> str:
    return advice('.astype("category")', "--categorical")


def encode_column(
    name: Hashable, series: pd.Series, declared: Sequence[Any] | None, read_as: Kind
) -> tuple[np.ndarray, list[Any] | None]:
    if series.dtype.kind in "mMc":
        cause = "Complex data not supported: convert" if series.dtype.kind == "c" else "Convert"
        raise ValueError(f"Column {name!r} has type {series.dtype}. {cause} it to numbers or categories, or drop it.")
    if read_as == "continuous":
        if declared is not None or not (types.is_numeric_dtype(series) or series.nunique() == 1):
            raise ValueError(
                f"Column {name!r} holds categories, but the chosen score or test is for continuous data. "
                'Convert or drop the column, or choose one for mixed data, such as the score "bic-mixed".'
            )
        return _as_floats(name, series if types.is_numeric_dtype(series) else series.isna().astype(float)), None
    if types.is_float_dtype(series):
        if np.isinf(series).any():
            raise ValueError(f"Column {name!r} holds infinite values. Replace them or drop those rows.")
        if declared is None and not _few_values(series, whole=read_as == "mixed"):
            if read_as == "mixed":
                return _as_floats(name, series), None
            raise ValueError(
                f"Column {name!r} is continuous, but the chosen score or test is for categories. Bin the column "
                f"{advice('(pandas.qcut)', 'with --bins')}, mark it with {as_categories()}, "
                'or choose a score such as "bic-g" or "bic-cg".'
            )
    return _as_codes(name, series, declared)


def _few_values(series: pd.Series, whole: bool) -> bool:
    """Whole numbers turn into floats when a cell is blank; they are categories all the same."""
    if len(np.unique(series.array[: 4 * MANY_STATES].dropna())) > MANY_STATES:
        return False
    values = np.asarray(series.dropna().unique(), dtype=float)
    return len(values) <= MANY_STATES and (not whole or bool((values == np.round(values)).all()))


def guessed_kind(series: pd.Series) -> Kind:
    """As an analyst would read numbers: many whole ones are measurements, and a few steps such as 0, 0.5, 1 a grade."""
    if series.dtype.kind not in "iuf":
        return "mixed"
    if (n_values := series.iloc[: 4 * MANY_STATES].nunique()) <= MANY_STATES:
        n_values = series.nunique()
    if n_values <= _MOST_GRADES and series.count() >= _ROWS_A_GRADE * n_values:
        return "discrete"
    return "continuous" if n_values > MANY_STATES else "mixed"


def is_whole(series: pd.Series) -> bool:
    parts = (series.iloc[:MANY_STATES], series)  # the first rows usually settle it
    return series.dtype.kind in "iu" or all((part.dropna() % 1 == 0).all() for part in parts)


def is_numbering(series: pd.Series) -> bool:
    """Whole numbers, each once, with few left out between them."""
    if series.dtype.kind not in "iuf" or len(series) <= MANY_STATES or series.hasnans:
        return False
    return (
        np.isfinite(series.max())
        and is_whole(series)
        and int(series.max()) - int(series.min()) < 2 * len(series)
        and series.is_unique
    )


def may_not_be_categories(series: pd.Series, n_states: int) -> bool:
    if n_states <= MANY_STATES or isinstance(series.dtype, pd.CategoricalDtype):
        return False
    return types.is_numeric_dtype(series) or n_states > len(series) / 2


def with_plain_numbers(series: pd.Series) -> pd.Series:
    """Database drivers return numbers as Decimal objects."""
    if series.dtype == object:
        series = series.infer_objects()
    if series.dtype.kind != "O" or isinstance(series.dtype, pd.CategoricalDtype | pd.StringDtype):
        return series
    cells = series.dropna()
    if all(isinstance(cell, Decimal | Real) and not isinstance(cell, bool) for cell in cells):
        if all(isinstance(cell, int | np.integer) for cell in cells):
            return series  # floats would merge long codes
        return series.astype(object).where(series.notna(), np.nan).astype(float)
    return series


def _is_text(series: pd.Series) -> bool:
    values = series.dtype.categories if isinstance(series.dtype, pd.CategoricalDtype) else series
    return types.infer_dtype(values) == "string"


def is_identifier(series: pd.Series) -> bool:
    """A Categorical is trusted while its states are within the limit."""
    is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
    if (is_categorical and len(series.dtype.categories) <= MAX_STATES) or not _is_text(series):
        return False
    filled = series.dropna()
    return len(filled) >= max(_FEWEST_IDENTIFIERS, len(series) / 2) and filled[:100].is_unique and filled.is_unique


def holds_numbers_as_text(series: pd.Series) -> bool:
    if isinstance(series.dtype, pd.CategoricalDtype) or not _is_text(series):
        return False
    labels = pd.Series(series.dropna().unique())
    return len(labels) > MANY_STATES and bool(pd.to_numeric(labels, errors="coerce").notna().all())


def _as_floats(name: Hashable, series: pd.Series) -> np.ndarray:
    values = series.to_numpy(dtype=float, na_value=np.nan)
    if np.isnan(values).any():
        raise ValueError(
            f"Column {name!r} is continuous, so {setting('missing', 'category')} cannot fill its gaps. "
            f"Pass {setting('missing', 'keep')}, or {advice('bin it', 'bin it with --bins')}."
        )
    if np.isinf(values).any():
        raise ValueError(f"Column {name!r} holds infinite values. Replace them or drop those rows.")
    return values


def _factorized(series: pd.Series) -> tuple[np.ndarray, list[Any]]:
    if not isinstance(series.dtype, pd.CategoricalDtype):
        codes, observed = pd.factorize(series, sort=True)
        return codes, observed.tolist()
    codes, categories = series.array.codes, series.dtype.categories.tolist()  # the same result, several times sooner
    occurs = np.bincount(codes.astype(np.intp) + 1, minlength=len(categories) + 1)[1:] > 0
    if occurs.all():
        return codes, categories
    return np.append(occurs.cumsum() - 1, -1)[codes], list(compress(categories, occurs))


def _as_codes(name: Hashable, series: pd.Series, declared: Sequence[Any] | None) -> tuple[np.ndarray, list[Any]]:
    try:
        codes, states = _factorized(series)
    except TypeError as error:
        raise ValueError(f"Column {name!r} holds values that cannot be states ({error}). Convert or drop it.") from None
    if declared is not None and list(declared) != states:
        declared = list(declared)
        position = {state: code for code, state in enumerate(declared)}
        if len(position) < len(declared):
            raise ValueError(f"state_names lists a state of {name!r} twice. List each once.")
        if unexpected := [state for state in states if state not in position]:
            raise ValueError(f"Column {name!r} holds {listed(unexpected)}, which state_names lacks. Add them there.")
        codes = np.array([position[state] for state in states] + [-1])[codes]
    states = states if declared is None else list(declared)
    if codes.min() < 0:
        if MISSING_STATE in states:
            raise ValueError(f"Column {name!r} has both blanks and a state {MISSING_STATE!r}. Rename that state.")
        codes = np.where(codes < 0, len(states), codes.astype(np.intp))
        states = [*states, MISSING_STATE]
    if len(states) > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {len(states):,} distinct values, and a categorical column may have {MAX_STATES:,}. "
            + advice(
                "Drop it if it is an identifier. Bin a measurement, or make it float to model it as continuous.",
                "Leave out an identifier with --ignore. Name a measurement with --continuous, or bin it with --bins.",
            )
        )
    return codes.astype(np.uint8 if len(states) <= 256 else np.uint16), states
