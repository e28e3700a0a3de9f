"""A weighted table as a *pseudo-population*: each row is repeated in proportion to its weight.

The compiled scores count rows, and know nothing of weights. The copies of a row form a cluster, so a score charges for
the effective rows, and a bootstrap draws the rows that were sampled.
"""

from dataclasses import replace

import numpy as np

from .clusters import with_clusters
from .column import Clustering
from .table import Table

_COPIES_A_ROW = 2  # on average. Rounding to whole copies then costs about 4% of the effective rows
_MOST_SORTING_COLUMNS = 20


def pseudo_population(table: Table) -> Table:
    if table.weights is None:
        return table
    rows = np.repeat(np.arange(table.n_rows), _n_copies(table, table.weights))
    population = replace(table, weights=None).with_rows(rows)
    if len(rows) == table.n_rows:
        return population
    if population.clusters is not None:
        return with_clusters(population, np.unique(population.clusters, return_inverse=True)[1])
    clusters, sizes = np.unique(rows, return_inverse=True, return_counts=True)[1:]
    clustering = Clustering(1.0, float(sizes @ sizes / len(rows)))
    columns = {v: replace(column, clustering=clustering) for v, column in enumerate(table.schema.columns)}
    return replace(population.with_columns(columns), clusters=clusters)


def _n_copies(table: Table, weights: np.ndarray) -> np.ndarray:
    """Row. Each passes its rounding error on to the next heavier one, so no kind of row gains by it."""
    if np.ptp(weights) == 0:
        return np.ones(len(weights), np.intp)
    order = np.lexsort((*table.values[:_MOST_SORTING_COLUMNS], weights))  # whatever the order of the rows
    totals = np.rint(weights[order].cumsum() * _COPIES_A_ROW / weights.mean())
    n_copies = np.empty(len(weights), np.intp)
    n_copies[order] = np.diff(totals, prepend=0)
    return n_copies
