"""What every DataFrame must satisfy, and what the `missing` option does with its blank cells."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from scipy import sparse

from ..._core.messages import advice, listed, setting
from ..._core.notices import InputError, InputTypeError
from .plausibility import warn_of_shared_gaps

MAX_COLUMNS = 10_000


def as_frame(data: Any) -> Any:
    """An array's columns are named x0, x1 and so on."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pd.DataFrame(data).add_prefix("x")
    return without_arrow_types(data) if isinstance(data, pd.DataFrame) else data


def without_arrow_types(data: pd.DataFrame) -> pd.DataFrame:
    """A new frame with pandas' usual types, which the rules for reading a column are written for."""
    places = [at for at, dtype in enumerate(data.dtypes) if isinstance(dtype, pd.ArrowDtype)]
    data = data.copy(deep=False)
    for at in places:
        data.isetitem(at, pa.array(data.iloc[:, at]).to_pandas().array)
    return data


def check_frame(data: object) -> None:
    if not isinstance(data, pd.DataFrame):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}".removeprefix("builtins.")
        remedy = " Convert it with .to_pandas()." if hasattr(data, "to_pandas") else ""
        if sparse.issparse(data):
            remedy = " Make a sparse matrix dense with .toarray()."
        raise InputTypeError(f"data must be a pandas DataFrame with a column for each variable, not {kind}.{remedy}")
    if not 1 <= data.shape[1] <= MAX_COLUMNS:
        raise InputError(f"The data has {data.shape[1]:,} columns. Select between 1 and {MAX_COLUMNS:,}.")
    if data.columns.has_duplicates:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise InputError(f"Duplicate column names: {listed(repeated)}. Rename or drop the repeats.")
    if any(types.is_scalar(name) and pd.isna(name) for name in data.columns):
        raise InputError("A column's name is missing (None or NaN). Give it a name.")
    if len(data) < 2:
        raise InputError(f"The data has {'one sample' if len(data) else 'no rows'}. Learning needs at least 2 rows.")


def rows_to_learn_from(data: pd.DataFrame, missing: str) -> pd.DataFrame:
    """All rows, or under "drop" the complete ones."""
    blank = data.isna().to_numpy()  # row x column
    if not blank.any():
        return data
    empty = data.columns[blank.all(axis=0)].tolist()
    if empty:
        raise InputError(
            f"Columns {listed(empty)} hold only missing values. {advice('Drop them', 'Leave them out with --ignore')}."
        )
    if missing == "category":
        warn_of_shared_gaps(blank, list(data.columns))
    if missing in ("category", "keep"):
        return data

    is_complete = ~blank.any(axis=1)
    with_gaps = listed(data.columns[blank.any(axis=0)].tolist())
    if missing == "error":
        raise InputError(
            f"Columns {with_gaps} have missing values{advice(' (NaN)', '')}. "
            f"Pass {setting('missing', 'keep')} to learn from every row, "
            f"{setting('missing', 'drop')} to keep the {is_complete.sum():,} complete rows of {len(data):,}, "
            f"or {setting('missing', 'category')} to make a blank a state of its own."
        )
    if is_complete.sum() < 2:
        raise InputError(
            f"{setting('missing', 'drop')} leaves {is_complete.sum()} rows, because of the gaps in {with_gaps}. "
            f"Drop the emptiest columns, or pass {setting('missing', 'keep')}."
        )
    return data.loc[is_complete]


def without_columns(data: pd.DataFrame, names: Collection[Hashable]) -> pd.DataFrame:
    return data.loc[:, [name not in names for name in data]] if names else data
