"""Tables that are valid, and yet not what a learner takes them for: a row for each observation."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..._core.messages import listed, setting
from ..._core.notices import InputError, notify

_MOST_CODES = 5  # a square table of so few whole numbers can be symmetric by chance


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
