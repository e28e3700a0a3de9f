"""Which skewed measurements a model holds as normal scores. Only a column's neighbours in the graph have a say."""

import numpy as np
import pandas as pd

from ..._core.messages import listed
from ..._core.notices import notify
from ..._table.associations import squared_correlations
from ..._table.shaping import gain_in_relation, is_skewed, rescaled, skewed_scales
from ..._table.table import Table
from ..nodes.family import Family
from .families import graph_of

_TELLING_SHARE = 0.1  # of the variance of being blank that a neighbour explains; with less the knots hardly move
_TELLING_CHI_SQUARED = 25  # and it is no chance
_LEAST_BLANK_SHARE = 0.05  # fewer gaps cannot move the knots far, whatever they depend on


def on_model_scales(table: Table, families: list[Family], may_change: np.ndarray) -> Table:
    """With those measurements as normal scores. `may_change` says which variables are considered at all."""
    families = sorted(families, key=lambda family: family.child)
    graph = graph_of([family.parents for family in families]).to_undirected()
    candidates = skewed_scales(table, may_change, is_pooled=bool(table.schema.causes))
    scales = {v: scale for v, scale in candidates.items() if _is_skewed_within_groups(table, families[v])}
    changed = rescaled(table, scales)
    kept = {}
    for v, scale in scales.items():
        partners = np.array([u for u in graph[v] if table.columns[u].is_measurement], np.intp)
        if not len(partners) or gain_in_relation(table, changed, np.array([v]), partners)[0] >= 0:
            kept[v] = scale
    gappy = [v for v in kept if table.gaps(np.array([v])).mean() >= _LEAST_BLANK_SHARE]
    doubtful = [v for v in gappy if any(_gaps_depend_on(table, v, neighbour) for neighbour in graph[v])]
    if doubtful:
        notify(
            "skewed_gaps",
            f"The gaps of the skewed columns {listed(table.names_of(doubtful))} depend on other columns. Their normal "
            "scores come from the observed values alone, so answers about them may be off.",
            "If a logarithm makes them symmetric, take it first.",
            columns=table.names_of(doubtful),
        )
    return rescaled(table, kept)


def _is_skewed_within_groups(table: Table, family: Family) -> bool:
    """A small group far from the rest skews a column that is normal in each group."""
    categories = [parent for parent in family.categories if not table.columns[parent].is_amount]
    if not categories:
        return True
    rows = ~table.gaps(np.array([family.child, *categories])).any(axis=0)
    values = pd.Series(table.standardised_with_gaps(np.array([family.child]))[0, rows])
    groups = [table.values[parent][rows] for parent in categories]
    residuals = (values - values.groupby(groups).transform("mean")).to_numpy()
    if not residuals.any():
        return True
    return bool(is_skewed(residuals[None] / residuals.std(), np.array([len(residuals)]))[0])


def _gaps_depend_on(table: Table, variable: int, neighbour: int) -> bool:
    is_blank, is_unknown = table.gaps(np.array([variable, neighbour]))
    if not is_blank.any():
        return False
    column = table.columns[neighbour]
    if column.is_measurement:
        terms = table.standardised_with_gaps(np.array([neighbour]))
    else:
        terms = np.where(is_unknown, np.nan, table.values[neighbour] == np.arange(column.n_states)[:, None])
    shares, n_rows = squared_correlations(is_blank[None].astype(float), terms)
    return bool(((shares > _TELLING_SHARE) & (shares * n_rows > _TELLING_CHI_SQUARED)).any())
