"""A real table as a source. Its replicates are splits. With no true graph, its only measure is held-out fit."""

import hashlib
import inspect
import os
import warnings
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from .._calls import Call
from .truth import truth_of

MANY_VALUES = 20
"""With more different values, whole numbers are a measurement and not codes."""
_HELD_OUT_SHARE = 0.2
_FEWEST_ROWS = 20  # with fewer, a split holds out too few to tell methods apart
_MOST_STATES = 1_000  # that COS and PERM take
_PACKED = (".gz", ".bz2", ".xz", ".zip")


@dataclass(frozen=True, eq=False)
class RealTable:
    data: pd.DataFrame  # complete rows of Categoricals and floats
    n_incomplete: int  # rows that were left out
    truth: nx.DiGraph | None = None

    @property
    def most_rows(self) -> int:
        """That a method can be given."""
        return len(self.data) - round(_HELD_OUT_SHARE * len(self.data))

    def split(self, n_rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows to learn from, and the held-out ones, which do not depend on `n_rows`."""
        shuffled = self.data.iloc[rng.permutation(len(self.data))].reset_index(drop=True)
        # All rows set the unit, so that it is the same in every split. No method's graph depends on it.
        measurements = self.data.select_dtypes(float)
        for name, cells in measurements.items():
            shuffled[name] = (shuffled[name] - cells.mean()) / cells.std()
        return shuffled[:n_rows], shuffled[self.most_rows :]

    def _describe(self) -> dict[str, Any]:
        content = self.data.to_csv(index=False, lineterminator="\n", float_format="%.12g")
        description = {
            "nodes": self.data.shape[1],
            "rows": len(self.data),
            "incomplete_rows": self.n_incomplete,
            "categories": list(map(str, self.data.select_dtypes("category"))),
            "digest": _digest(content),
        }
        if self.truth is not None:
            description["arcs"] = self.truth.number_of_edges()
            description["truth_digest"] = _digest(
                str(sorted((str(tail), str(head)) for tail, head in self.truth.edges))
            )
            description["unconnected"] = list(map(str, nx.isolates(self.truth)))
        return description


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def is_with_truth(source: Any) -> bool:
    """A pair of a table and its true graph."""
    return isinstance(source, tuple) and len(source) == 2


def name_of_file(source: str | os.PathLike[str]) -> str:
    path = Path(_call_of(source).name)
    return Path(path.stem).stem if path.suffix.lower() in _PACKED else path.stem


def table_of(name: str, source: Any) -> RealTable:
    """From a DataFrame, or from a file's name with any options of the reader. Either may be paired with its truth."""
    source, truth = source if is_with_truth(source) else (source, None)
    options: dict[str, Any] = {}
    if isinstance(source, pd.DataFrame):
        data = source
    elif isinstance(source, str | os.PathLike):
        path, options = _call_of(source)
        if truth is not None and "truth" in options:
            raise ValueError(f"{source} has two true graphs. Give it in the pair or as truth, not both.")
        truth = options.pop("truth", truth)
        data = _read(path, options)
    else:
        raise TypeError(
            f"A table is a file or a DataFrame, not {type(source).__name__}. With its true graph, give "
            "tables=[(table, graph)]."
        )
    table = _prepared(name, data, _names_in(options, "continuous"), _names_in(options, "categorical"))
    if truth is None:
        return table
    left_out = {*data, *_names_in(options, "ignore")}.difference(table.data)
    return replace(table, truth=truth_of(name, truth, list(table.data), left_out))


def _read(path: str, options: dict[str, Any]) -> pd.DataFrame:
    from pgmpy_superstructure.tables import read_table

    known = [*list(inspect.signature(read_table).parameters)[1:], "truth"]
    if unknown := [option for option in options if option not in known]:
        raise ValueError(f"{path}: a table has no option {unknown[0]}. Choose from: {', '.join(known)}.")
    try:
        return read_table(path, **options)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        how = f" Here, put such a flag after the file's name, as in {Path(path).name}(na=[NA, '?'], header_line=3)."
        raise ValueError(f"{path}: {cause}{how if ' --' in f' {cause}' else ''}") from None


def _names_in(options: dict[str, Any], option: str) -> list[str]:
    names = options.get(option, [])
    return [str(name).strip() for name in (names if isinstance(names, list | tuple | set) else [names])]


def _call_of(source: str | os.PathLike[str]) -> Call:
    is_plain = not isinstance(source, str) or Path(source).exists()
    return Call(os.fspath(source), {}) if is_plain else Call.parse(str(source))


def _prepared(
    name: str, data: pd.DataFrame, continuous: Collection[Hashable], categorical: Collection[Hashable]
) -> RealTable:
    """Every method gets the same table, so it holds only what all of them take."""
    if data.columns.has_duplicates:
        raise ValueError(f"{name} repeats the columns {_listed(data.columns[data.columns.duplicated()])}. Rename them.")
    undeclared = [column for column in data if column not in continuous and column not in categorical]
    data = _without(name, data, [column for column in undeclared if _is_unusable(data[column])])
    complete = data.dropna()
    emptiest = _listed(data.isna().sum().loc[lambda gaps: gaps > 0].sort_values(ascending=False, kind="stable").index)
    if len(complete) < _FEWEST_ROWS:
        remedy = f"The emptiest columns are {emptiest}: leave some out with ignore." if emptiest else "Add rows."
        raise ValueError(f"{name} has {len(complete):,} complete rows, and a study needs {_FEWEST_ROWS}. {remedy}")
    if len(complete) < len(data):
        _warn(
            f"Few methods take gaps, so the study uses the {len(complete):,} complete rows of {name}, of "
            f"{len(data):,}. The emptiest columns are {emptiest}. To keep more rows, leave some out with ignore."
        )
    complete = _without(name, complete, complete.columns[complete.nunique() < 2].tolist())
    if complete.shape[1] < 2:
        raise ValueError(f"{name} has fewer than two columns that a network can use. Give a table with more.")
    columns = {column: _typed(name, cells, column in continuous) for column, cells in complete.items()}
    return RealTable(pd.DataFrame(columns).reset_index(drop=True), len(data) - len(complete))


def _is_unusable(cells: pd.Series) -> bool:
    """It is constant, holds mostly labels that occur once, or numbers the rows."""
    cells = cells.dropna()
    n_values = cells.nunique()
    if n_values <= MANY_VALUES:
        return n_values < 2
    if cells.dtype.kind not in "iuf":
        return n_values > min(len(cells) / 2, _MOST_STATES)
    return cells.is_unique and not (cells % 1).any() and cells.max() - cells.min() < 2 * len(cells)


def _without(name: str, data: pd.DataFrame, columns: list[Hashable]) -> pd.DataFrame:
    if columns:
        _warn(f"The columns {_listed(columns)} of {name} are identifiers or do not vary, so they are left out.")
    return data.drop(columns=columns)


def _typed(name: str, cells: pd.Series, is_continuous: bool) -> pd.Series:
    if cells.dtype.kind not in "iuf":
        if is_continuous:
            raise ValueError(f"Column {cells.name!r} of {name} is to be continuous, but holds text. Name it in na.")
        _warn_if_mostly_numbers(name, cells)
        return cells.astype("category").cat.remove_unused_categories().cat.as_unordered()
    numbers = cells.astype(float)
    if not np.isfinite(numbers).all():
        raise ValueError(f"Column {cells.name!r} of {name} holds an infinite value. Correct it, or leave it blank.")
    n_values = numbers.nunique()
    are_codes = n_values == 2 or (n_values <= MANY_VALUES and not (numbers % 1).any())
    return numbers.astype("category") if are_codes and not is_continuous else numbers


def _warn_if_mostly_numbers(name: str, cells: pd.Series) -> None:
    """One stray cell turns a measurement of few values into a category."""
    labels = pd.Series(cells.unique().tolist()).astype(str)
    is_number = np.isfinite(pd.to_numeric(labels, errors="coerce"))
    if is_number.sum() > 2 * (~is_number).sum() > 0:
        _warn(
            f"Column {cells.name!r} of {name} holds numbers, but also {_listed(labels[~is_number])}, so it is a "
            "category. If it is a measurement, correct those or name them in na."
        )


def _listed(names: Collection[Hashable]) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:8]) + (f" and {len(shown) - 8:,} more" if len(shown) > 8 else "")


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
