"""How alike two arms are in each column that is adjusted for, before and after they are weighted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._regression.bases import commonest_first
from .covariates import Covariate
from .propensity import Propensities
from .sample import EffectSample

_MOST_STATES = 8  # of a category: the commonest are listed
_FEWEST_ROWS = 5  # whose mean is shown, so that it is no one row's value


def balance_of(rows: EffectSample, columns: list[Covariate], propensities: Propensities) -> pd.DataFrame:
    """A row for each contrast and each of the `columns`, or each of its states. Gaps are passed over.

    `first` and `second` are the arms' means or shares. `before` and `after` are their difference, in the standard
    deviations of the arms as they came. `after` is blank unless the arms were weighted.
    """
    after = rows.weights * propensities.balancing(rows.among)
    lines = []
    for arm in range(1, len(rows.treatment.levels)):
        for name, state, values in (term for column in columns for term in _terms(column)):
            sides = [(propensities.arms == own) & ~np.isnan(values) for own in (0, arm)]
            if min(side.sum() for side in sides) < _FEWEST_ROWS:
                continue
            size = np.nanmax(np.abs(values)) or 1.0  # keeps squares within range
            means, weighted = (_means(values / size, sides, weights) for weights in (rows.weights, after))
            squares = np.square(values / size - np.where(sides[0], *means))
            deviation = np.sqrt(_means(squares, sides, rows.weights).mean())
            if deviation > 0:
                shifts = np.diff([means, weighted])[:, 0] / deviation
                lines.append(
                    (arm - 1, name, state, *(size * means), shifts[0], shifts[1] if rows.is_balanced else np.nan)
                )
    return pd.DataFrame(
        lines, columns=["contrast", "column", "state", "first", "second", "before", "after"], dtype=object
    )


def _terms(column: Covariate) -> Iterator[tuple[object, object, np.ndarray]]:
    """The column's name, a state or None, and that state's indicator or the column's numbers."""
    if not column.labels:
        yield column.name, None, column.values
        return
    codes = [1] if len(column.labels) == 2 else sorted(commonest_first(column.known)[:_MOST_STATES])
    for code in codes:
        yield column.name, column.labels[int(code)], np.where(np.isnan(column.values), np.nan, column.values == code)


def _means(values: np.ndarray, sides: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    return np.array([np.average(values[side], weights=weights[side]) for side in sides])
