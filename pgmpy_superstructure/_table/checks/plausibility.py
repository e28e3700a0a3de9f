"""Tables that are valid, and yet not what a learner takes them for: a row for each observation."""

import math
from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from ..._core.messages import advice, listed, setting
from ..._core.notices import InputError, notify
from ..column import Column

_MOST_CODES = 5  # a square table of so few whole numbers can be symmetric by chance

_COUNT_NAMES = {"freq", "frequency", "count", "counts", "n", "cases", "total"}
_LEAST_UNNAMED_COUNT = 20  # smaller whole numbers may as well be codes
# The share of all combinations of states that a frequency table lists. A telling name needs less evidence.
_LEAST_COVERAGE_IF_NAMED = 0.1
_LEAST_COVERAGE = 0.75

_FEWEST_SHARED_GAPS = 3  # fewer earn no edge
_MOST_COMPARED_COLUMNS = 2_000  # all pairs of more would take too long
_LEAST_GAP_CORRELATION = 0.3  # a weaker one hardly matters
_LEAST_GAP_CHI_SQUARED = 25  # a smaller one may be chance


def refuse_matrix(data: pd.DataFrame) -> None:
    """Correlations, covariances or distances: whole or as a triangle, with or without a column of labels."""
    size = len(data)
    if data.shape[1] not in (size, size + 1) or any(dtype.kind == "c" for dtype in data.dtypes):
        return
    square = data.iloc[:, -size:]
    if not all(map(pd.api.types.is_numeric_dtype, square.dtypes)):
        return
    values = square.to_numpy(dtype=float, na_value=np.nan)
    if not _is_symmetric(values):
        return

    row_labels = data.index if data.shape[1] == size else data.iloc[:, 0]
    is_labelled = not isinstance(row_labels, pd.RangeIndex) and list(row_labels) == list(square.columns)
    numbers = np.unique(values[np.isfinite(values)])
    if is_labelled or (numbers % 1).any() or len(numbers) > _MOST_CODES:
        has_unit_diagonal = np.allclose(np.nan_to_num(np.diag(values), nan=1), 1)
        is_correlation = has_unit_diagonal and (np.abs(numbers) < 1.001).all()
        raise InputError(
            f"The table is a {'correlation' if is_correlation else 'covariance or distance'} matrix: it is square and "
            "symmetric. Learning needs the observations that it was computed from, one in each row."
        )


def _is_symmetric(values: np.ndarray) -> bool:
    is_blank = np.isnan(values)
    is_on_one_side = is_blank != is_blank.T
    is_mirrored = np.isclose(values, values.T, rtol=1e-6, atol=0)
    return bool((is_on_one_side | is_mirrored | np.eye(len(values), dtype=bool)).all())


def refuse_counts(data: pd.DataFrame, columns: list[Column], declared: Collection[Hashable]) -> None:
    """In a frequency table, one column holds counts and the others list combinations of their states, each once."""
    measurements = [column for column in columns if column.is_measurement]
    most_columns = 2 * math.log2(len(data)) + 3  # more have too many combinations to be listed
    if len(measurements) > 1 or not 2 < len(columns) < most_columns:
        return
    for candidate in measurements or reversed(columns):
        name = candidate.name
        others = [column for column in columns if column is not candidate]
        if name not in declared and _counts_combinations(data, name, others):
            as_counts = advice(
                f"repeat the rows: data.loc[data.index.repeat(data[{name!r}])].drop(columns={name!r})",
                "name it with --counts",
            )
            raise InputError(
                f"The table looks like counts: it lists each combination of states once, beside {name!r}. If that "
                f"says how often each row occurred, {as_counts}. If it is a variable, "
                f"{advice('give its kind in kinds', 'name it with --continuous')}."
            )


def _counts_combinations(data: pd.DataFrame, name: Hashable, others: list[Column]) -> bool:
    is_named = str(name).strip().lower() in _COUNT_NAMES
    coverage = len(data) / math.prod(column.n_states for column in others)
    least_coverage = _LEAST_COVERAGE_IF_NAMED if is_named else _LEAST_COVERAGE
    if not least_coverage <= coverage <= 1 or data[name].dtype.kind not in "iuf":
        return False
    counts = data[name].to_numpy(dtype=float, na_value=np.nan)
    return bool(
        ((counts >= 0) & (counts % 1 == 0)).all()
        and counts.max() > (1 if is_named else _LEAST_UNNAMED_COUNT)
        and sum(column.n_states > 1 for column in others) > 1
        and not data.loc[:, [column.name for column in others]].duplicated().any()
    )


def warn_of_shared_gaps(blank: np.ndarray, names: list[Hashable]) -> None:
    """`blank` is row x column. As a state, a gap that two columns share is a dependence between them."""
    with_gaps = np.flatnonzero(blank.sum(axis=0) >= _FEWEST_SHARED_GAPS)[:_MOST_COMPARED_COLUMNS]
    if len(with_gaps) < 2:
        return
    correlations = np.corrcoef(blank[:, with_gaps].T, dtype=np.float32)
    is_shared = (correlations > _LEAST_GAP_CORRELATION) & (len(blank) * correlations**2 > _LEAST_GAP_CHI_SQUARED)
    sharing = with_gaps[is_shared.sum(axis=1) > 1]  # each column counts itself once
    if len(sharing):
        notify(
            "shared_gaps",
            f"Columns {listed(names[at] for at in sharing)} are often blank in the same rows, which "
            f"{setting('missing', 'category')} turns into edges between them.",
            f"{setting('missing', 'keep')} does not.",
            columns=[names[at] for at in sharing],
        )
