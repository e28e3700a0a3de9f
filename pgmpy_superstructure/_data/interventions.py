"""Which cells an experiment set."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from .._core.messages import listed, option, require_columns

FEWEST_FREE_ROWS = 3
"""With fewer rows in which a variable was left alone, nothing can be learned about its parents."""


def read_interventions(interventions: Any, index: pd.Index, names: list[Hashable]) -> np.ndarray | None:
    """Variable x row, for the rows of this index. None if no cell was set."""
    if interventions is None:
        return None
    name = option("interventions")
    if not isinstance(interventions, pd.DataFrame):
        raise TypeError(
            "interventions must be a DataFrame that is True where an experiment set the value, such as "
            f'pd.DataFrame({{"treatment": True}}, index=data.index), not {type(interventions).__name__}.'
        )
    require_columns(name, interventions.columns, names)
    if interventions.columns.has_duplicates:
        raise ValueError(
            f"{name} has {listed(interventions.columns[interventions.columns.duplicated()])} twice. Drop one."
        )
    if not interventions.index.equals(index):
        if not interventions.index.is_unique or not index.isin(interventions.index).all():
            raise ValueError(
                f"{name} is matched to the data by its index, which lacks some of the data's {len(index):,} rows or "
                "repeats a label. Build it with index=data.index."
            )
        interventions = interventions.loc[index]
    fixed = np.zeros((len(names), len(index)), bool)
    for column, cells in interventions.items():
        if len(others := [cell for cell in cells.unique().tolist() if pd.isna(cell) or cell not in (True, False)]):
            raise ValueError(f"{name} holds {listed(others)} for {column!r}. Give True or False in every row.")
        fixed[names.index(column)] = cells.to_numpy(dtype=bool)
    return fixed if fixed.any() else None


def regimes_of(fixed: np.ndarray) -> np.ndarray:
    """A number for each variable, the same for those that were set in the same rows."""
    return pd.factorize(np.array([np.packbits(cells).tobytes() for cells in fixed], object))[0]
