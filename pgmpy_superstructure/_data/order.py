"""An order of the columns that follows from what they hold, so that no answer depends on the order they came in."""

import numpy as np
from scipy import special

from .table import Table, measurement_blocks

_DIGITS = 7  # a change of unit moves later ones
_TIE_BREAKING_ROWS = 1_000


def order_by_content(table: Table) -> np.ndarray:
    """By entropy or kurtosis; then by the first rows; and by name only among copies."""
    direction = np.random.default_rng(0).normal(size=min(table.n_rows, _TIE_BREAKING_ROWS))
    shapes, shadows = np.zeros((2, len(table.names)))
    for v in (v for v, states in enumerate(table.states) if states is not None):
        shapes[v] = -special.entr(np.bincount(table.columns[v]) / table.n_rows).sum()
        shadows[v] = (table.columns[v][: len(direction)] * direction).sum()
    for variables, block in measurement_blocks(table):
        shadows[variables] = np.abs((block[:, : len(direction)] * direction).sum(axis=1))
        shapes[variables] = np.square(np.square(block)).mean(axis=1)
    return np.lexsort((np.array([repr(name) for name in table.names]), shadows.round(_DIGITS), shapes.round(_DIGITS)))
