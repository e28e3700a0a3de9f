"""Orders of the columns and of the rows that follow from what they hold, and not from the order they came in."""

import numpy as np
from scipy import special

from .table import Table

_DIGITS = 7  # a change of unit moves later ones
_TIE_BREAKING_ROWS = 1_000


def order_by_content(table: Table) -> np.ndarray:
    """By a column's shape: its entropy or its kurtosis. Then by a random projection of its first rows, and by its name
    only among copies."""
    direction = np.random.default_rng(0).normal(size=min(table.n_rows, _TIE_BREAKING_ROWS))
    shapes = np.zeros(len(table.names))
    projections = np.zeros(len(table.names))
    for v in np.flatnonzero(~table.columns.is_measurement):
        codes = table.values[v]
        shapes[v] = -special.entr(np.bincount(codes) / table.n_rows).sum()
        projections[v] = (codes[: len(direction)] * direction).sum()
    for variables, block in table.measurement_blocks():
        shapes[variables] = np.square(np.square(block.values)).mean(axis=1)
        projections[variables] = np.abs((block.values[:, : len(direction)] * direction).sum(axis=1))
    names = np.array([repr(name) for name in table.names])
    return np.lexsort((names, projections.round(_DIGITS), shapes.round(_DIGITS)))


def rows_by_content(table: Table) -> np.ndarray:
    """By how unusual a row's cells are, which no unit or label changes, and then by the cells themselves.

    One fixed shuffle follows, so that any stretch of the rows is a fair sample.
    """
    rarity = np.zeros(table.n_rows)
    gaps = table.gaps()
    for v in np.flatnonzero(~table.columns.is_measurement):
        codes = table.values[v]
        rarity -= np.log(np.bincount(codes)[codes] / table.n_rows)
    for _, block in table.measurement_blocks():
        rarity += np.abs(block.values).sum(axis=0)
    cells = [own for v in order_by_content(table) for own in (table.values[v], gaps[v])]
    others = [own for own in (table.clusters, table.weights) if own is not None]
    order = np.lexsort((*others, *cells, rarity.round(_DIGITS)))
    return order[np.random.default_rng(0).permutation(table.n_rows)]
