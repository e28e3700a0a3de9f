"""Frequency tables, in which a column says how often each row occurred."""

import math
from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from .._core.messages import advice, require_columns
from .._core.notices import InputError, notify
from .column import Column
from .inference.identifiers import names_people
from .kinds import is_text

MAX_TOTAL = 10_000_000
MAX_CELLS = 100_000_000
_SURE_NAME = "freq"  # as R calls it. A "count" or a "frequency" may as well be what an experiment measured
_COUNT_NAMES = {_SURE_NAME, "frequency", "count", "counts", "n", "cases", "total"}
_LEAST_UNNAMED_COUNT = 20  # smaller whole numbers may as well be codes
# The share of all combinations of states that a frequency table lists. A telling name needs less evidence.
_LEAST_COVERAGE_IF_NAMED = 0.1
_LEAST_COVERAGE = 0.75


def expanded(frame: pd.DataFrame, column: Hashable) -> pd.DataFrame:
    """The rows that the table stands for."""
    require_columns("--counts", [column], frame.columns)
    counts = pd.to_numeric(frame[column].astype(object), errors="coerce").astype(float)
    with np.errstate(invalid="ignore"):
        faulty = frame.loc[~((counts >= 0) & (counts % 1 == 0)), column]
    if len(faulty):
        cell = "no value" if pd.isna(faulty.iloc[0]) else repr(str(faulty.iloc[0]))
        raise InputError(
            f"{frame.index.name} {faulty.index[0]} has {cell} in column {column!r}, and --counts takes whole numbers "
            "from 0. Correct it: shares and weights do not say how much evidence there is."
        )
    total = counts.sum()
    most = min(MAX_TOTAL, MAX_CELLS // max(1, frame.shape[1] - 1))
    if not 2 <= total <= most:
        raise InputError(f"the counts in {column!r} add up to {total:,.0f}, and may add up to 2 to {most:,}.")
    rest = frame.drop(columns=[column])
    texts = [name for name in rest if rest[name].dtype == object and is_text(rest[name])]
    rest = rest.astype(dict.fromkeys(texts, "category"))  # each row of such a table may well have its own label
    return rest.iloc[np.repeat(np.arange(len(frame)), counts.astype(int))]


def expanded_if_frequencies(data: pd.DataFrame, declared: Collection[Hashable]) -> pd.DataFrame:
    """Where a column's name says so, and the others list combinations of their states, each once."""
    names = [name for name in data if _plainly(name) == _SURE_NAME and name not in declared]
    if len(names) != 1 or data.shape[1] > _most_columns(data):
        return data
    name = names[0]
    if not data.map(pd.api.types.is_hashable).all(axis=None):
        return data
    # A row number belongs to the combination, and would pass for a patient's once it is repeated.
    numbering = [other for other in data if other != name and other not in declared and _numbers_rows(data[other])]
    table = data.drop(columns=numbering)
    n_states = dict(table.drop(columns=[name]).nunique(dropna=False))
    are_categories = all(2 * count <= len(table) and not names_people(other) for other, count in n_states.items())
    if not are_categories or not _counts_combinations(table, name, n_states):
        return data
    notify(
        "counts_inferred",
        f"Column {name!r} is taken to say how often each row occurred, so there are {data[name].sum():,.0f} in all.",
        f"If it is a variable, {_how_to_keep()}.",
        [name],
    )
    return expanded(table, name)


def _numbers_rows(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf" and bool((cells.diff().iloc[1:] == 1).all())


def refuse_counts(data: pd.DataFrame, columns: list[Column], declared: Collection[Hashable]) -> None:
    """Where a column may hold counts, and nothing says so for sure."""
    measurements = [column for column in columns if column.is_measurement]
    if len(measurements) > 1 or not 2 < len(columns) < _most_columns(data):
        return
    for candidate in measurements or reversed(columns):
        name = candidate.name
        n_states = {column.name: column.n_states for column in columns if column is not candidate}
        if name not in declared and _counts_combinations(data, name, n_states):
            as_counts = advice(
                f"repeat the rows: data.loc[data.index.repeat(data[{name!r}])].drop(columns={name!r})",
                "name it with --counts",
            )
            raise InputError(
                f"The table looks like counts: it lists each combination of states once, beside {name!r}. If that "
                f"says how often each row occurred, {as_counts}. If it is a variable, {_how_to_keep()}."
            )


def _how_to_keep() -> str:
    return advice("give its kind in kinds", "name it with --continuous")


def _plainly(name: Hashable) -> str:
    return str(name).strip().lower()


def _most_columns(data: pd.DataFrame) -> float:
    """More have too many combinations to be listed."""
    return 2 * math.log2(len(data)) + 3


def _counts_combinations(data: pd.DataFrame, name: Hashable, n_states: dict[Hashable, int]) -> bool:
    """`n_states` is by other column."""
    is_named = _plainly(name) in _COUNT_NAMES
    coverage = len(data) / math.prod(map(int, n_states.values()))
    least_coverage = _LEAST_COVERAGE_IF_NAMED if is_named else _LEAST_COVERAGE
    if not least_coverage <= coverage <= 1 or data[name].dtype.kind not in "iuf":
        return False
    counts = data[name].to_numpy(dtype=float, na_value=np.nan)
    return bool(
        np.isfinite(counts).all()
        and ((counts >= 0) & (counts % 1 == 0)).all()
        and counts.max() > (1 if is_named else _LEAST_UNNAMED_COUNT)
        and sum(count > 1 for count in n_states.values()) > 1
        and not data.loc[:, list(n_states)].duplicated().any()
    )
