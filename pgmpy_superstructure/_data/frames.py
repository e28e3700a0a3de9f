"""What every DataFrame must satisfy, whatever its columns hold."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from .._core.messages import listed
from .._core.notices import InputError, InputTypeError

MAX_COLUMNS = 10_000


def as_frame(data: Any) -> Any:
    """An array's columns are named x0, x1 and so on."""
    return pd.DataFrame(data).add_prefix("x") if isinstance(data, np.ndarray) and data.ndim == 2 else data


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
