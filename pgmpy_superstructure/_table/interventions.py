"""Which cells an experiment set."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.messages import listed, option, require_columns
from .._core.notices import InputError, InputTypeError, notify

FEWEST_FREE_ROWS = 3
"""With fewer rows in which a variable was left alone, nothing can be learned about its parents."""


def read_interventions(interventions: Any, index: pd.Index, names: list[Hashable]) -> np.ndarray | None:
    """Variable x row, for the rows of this index. None if no cell was set."""
    if interventions is None:
        return None
    name = option("interventions")
    if not isinstance(interventions, pd.DataFrame):
        raise InputTypeError(
            "interventions must be a DataFrame that is True where an experiment set the value, such as "
            f'pd.DataFrame({{"treatment": True}}, index=data.index), not {type(interventions).__name__}.'
        )
    require_columns(name, interventions.columns, names)
    if interventions.columns.has_duplicates:
        repeated = interventions.columns[interventions.columns.duplicated()]
        raise InputError(f"{name} has {listed(repeated)} twice. Drop one.")
    if not interventions.index.equals(index):
        if not interventions.index.is_unique or not index.isin(interventions.index).all():
            raise InputError(
                f"{name} is matched to the data by its index, which lacks some of the data's {len(index):,} rows or "
                "repeats a label. Build it with index=data.index."
            )
        interventions = interventions.loc[index]
    fixed = np.zeros((len(names), len(index)), bool)
    for column, cells in interventions.items():
        others = [cell for cell in cells.unique().tolist() if pd.isna(cell) or cell not in (True, False)]
        if others:
            raise InputError(f"{name} holds {listed(others)} for {column!r}. Give True or False in every row.")
        fixed[names.index(column)] = cells.to_numpy(dtype=bool)
    return fixed if fixed.any() else None


def regimes_of(fixed: np.ndarray) -> np.ndarray:
    """A number for each variable, the same for those that were set in the same rows."""
    return pd.factorize(np.array([np.packbits(cells).tobytes() for cells in fixed], object))[0]


def patterns_of(fixed: np.ndarray) -> np.ndarray:
    """A number for each row, the same for those in which the same variables were set."""
    return np.unique(fixed[fixed.any(axis=1)], axis=1, return_inverse=True)[1].ravel()


class Experiment(NamedTuple):
    """The cells that were set in a table, in a form that can find its rows again without holding their values."""

    names: list[Hashable]  # of the columns in which some cell was set
    row_keys: np.ndarray  # row: a hash of its label and of its values in those columns
    is_set: np.ndarray  # those columns x row

    @classmethod
    def of(cls, data: pd.DataFrame, fixed: np.ndarray) -> "Experiment":
        variables = np.flatnonzero(fixed.any(axis=1))
        names = data.columns[variables].tolist()
        return cls(names, _row_keys(data, names), fixed[variables])

    def cells_set_in(self, data: pd.DataFrame, names: list[Hashable]) -> np.ndarray | None:
        """Variable x row, for these columns of a table. None, after a warning, unless its rows are among ours."""
        places = self._places_of(data)
        # A column that was set in every row has no parents, and is fitted on all its cells either way.
        if places is None and not self.is_set.all():
            notify(
                "other_rows",
                f"The network was learned with interventions on {listed(self.names)}, but these are not the rows that "
                "it was learned from, so every cell is taken as observed.",
                "If some were set, pass interventions.",
                columns=self.names,
            )
        if places is None:
            return None
        fixed = np.zeros((len(names), len(data)), bool)
        for name, is_set in zip(self.names, self.is_set, strict=True):
            if name in names:
                fixed[names.index(name)] = is_set[places]
        return fixed if fixed.any() else None

    def _places_of(self, data: pd.DataFrame) -> np.ndarray | None:
        if not all(name in data for name in self.names):
            return None
        keys = _row_keys(data, self.names)
        if np.array_equal(keys, self.row_keys):
            return np.arange(len(keys))
        own_keys = pd.Index(self.row_keys)
        if not own_keys.is_unique:
            return None
        places = own_keys.get_indexer(keys)
        return places if (places >= 0).all() else None


def _row_keys(data: pd.DataFrame, names: list[Hashable]) -> np.ndarray:
    cells = data.loc[:, names]
    as_floats = {name: float for name in names if cells[name].dtype.kind in "biuf"}  # so that 1 and 1.0 hash alike
    return pd.util.hash_pandas_object(cells.astype(as_floats), index=True).to_numpy()
