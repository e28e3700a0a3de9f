"""Tables that are valid, and yet not what a learner takes them for: a row for each observation."""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import stats

from .._core.messages import advice, listed, setting, warn

_COUNT_NAMES = {"freq", "frequency", "count", "counts", "n", "cases", "total"}
_LEAST_UNNAMED_COUNT = 20  # smaller whole numbers may as well be codes
_MOST_CODES = 5  # a square table of so few whole numbers can be symmetric by chance
_MOST_OUTLYING_SHARE = 0.05  # of the rows; a value that more of them have is a group, not a slip
_FEWEST_SHARED_GAPS, _MOST_COMPARED = 3, 2_000
_SHARED, _SHARED_CHI_SQUARED = 0.3, 25  # a correlation between two columns' gaps that matters, and is no chance
_OUTLIER_LEVEL = 1e-6  # for each column, so that thousands of normal ones raise no alarm


def refuse_matrix(data: pd.DataFrame) -> None:
    """Correlations, covariances or distances: whole or as a triangle, with or without a column of labels."""
    n = len(data)
    if data.shape[1] not in (n, n + 1) or not all(map(pd.api.types.is_numeric_dtype, data.dtypes.iloc[-n:])):
        return
    if any(dtype.kind == "c" for dtype in data.dtypes):
        return
    values = data.iloc[:, -n:].to_numpy(dtype=float, na_value=np.nan)
    is_blank = np.isnan(values)
    pairs = (is_blank != is_blank.T) | np.isclose(values, values.T, rtol=1e-6, atol=0)
    if not (pairs | np.eye(n, dtype=bool)).all():
        return
    labels = data.index if data.shape[1] == n else data.iloc[:, 0]
    is_labelled = not isinstance(labels, pd.RangeIndex) and list(labels) == list(data.columns[-n:])
    numbers = np.unique(values[np.isfinite(values)])
    if is_labelled or (numbers % 1).any() or len(numbers) > _MOST_CODES:
        is_correlation = np.allclose(np.nan_to_num(np.diag(values), nan=1), 1) and (np.abs(numbers) < 1.001).all()
        raise ValueError(
            f"The table is a {'correlation' if is_correlation else 'covariance or distance'} matrix: it is square and "
            "symmetric. Learning needs the observations that it was computed from, one in each row."
        )


def warn_of_counts(data: pd.DataFrame, n_states: dict[Hashable, int | None]) -> None:
    """In a frequency table the other columns list combinations of their states, most of them, each once."""
    measurements = [name for name, count in n_states.items() if count is None]
    if len(measurements) > 1 or not 2 < len(n_states) < 2 * math.log2(len(data)) + 3:
        return
    for name in measurements or reversed(n_states):
        others = {other: count or 1 for other, count in n_states.items() if other != name}
        coverage, is_named = len(data) / math.prod(others.values()), str(name).strip().lower() in _COUNT_NAMES
        if not (0.1 if is_named else 0.75) <= coverage <= 1 or data[name].dtype.kind not in "iuf":
            continue
        counts = data[name].to_numpy(dtype=float, na_value=np.nan)
        if (
            ((counts >= 0) & (counts % 1 == 0)).all()
            and counts.max() > (1 if is_named else _LEAST_UNNAMED_COUNT)
            and sum(count > 1 for count in others.values()) > 1
            and not data.loc[:, list(others)].duplicated().any()
        ):
            remedy = advice(
                f"repeat the rows: data.loc[data.index.repeat(data[{name!r}])].drop(columns={name!r})",
                "name it with --counts.",
            )
            warn(
                f"The table looks like counts, but each row is read as one observation and {name!r} as a variable. "
                f"If {name!r} says how often each row occurred, {remedy}"
            )
            return


def warn_of_shared_gaps(blank: np.ndarray, names: list[Hashable]) -> None:
    """`blank` is row x column. As a state, a gap that two columns share is a dependence between them."""
    counts = blank.sum(axis=0)
    gappy = np.flatnonzero(counts >= _FEWEST_SHARED_GAPS)[:_MOST_COMPARED]
    if len(gappy) < 2:
        return
    correlations = np.corrcoef(blank[:, gappy].T, dtype=np.float32)
    is_shared = (correlations > _SHARED) & (len(blank) * correlations**2 > _SHARED_CHI_SQUARED)
    if shared := [names[column] for column in gappy[is_shared.sum(axis=1) > 1]]:
        warn(
            f"Columns {listed(shared)} are often blank in the same rows, which {setting('missing', 'category')} turns "
            f"into edges between them. {setting('missing', 'keep')} does not."
        )


def may_have_outliers(block: np.ndarray) -> np.ndarray:
    """For standardised columns, one in each row: a quick test that passes all that `outlying_rows` would find."""
    squares = np.square(block)
    largest = squares.max(axis=1)
    return largest * (squares == largest[:, None]).sum(axis=1) > block.shape[1] / 3


def outlying_rows(values: np.ndarray) -> np.ndarray:
    """The rows of the most extreme value, if they carry most of the variance and are too far out to be chance."""
    centred = values - values.mean()
    centred /= np.abs(centred).max()  # keeps squares within range
    is_extreme = values == values[np.abs(centred).argmax()]
    rest, n = centred[~is_extreme], len(values)
    if len(rest) < max(3, min(n - 1, n * (1 - _MOST_OUTLYING_SHARE))) or 2 * rest.var() * len(rest) > centred @ centred:
        return np.empty(0, int)
    distance = abs(centred[is_extreme][0] - rest.mean())
    is_far = distance > stats.t.isf(_OUTLIER_LEVEL / n, len(rest) - 1) * rest.std(ddof=1)
    return np.flatnonzero(is_extreme & is_far)
