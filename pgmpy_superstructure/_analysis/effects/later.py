"""A treatment's effect on the target some steps later, by local projections (Jordà 2005).

Each is the same estimate as that of the present step, with a later value in the place of the target. It is a total
effect: the treatment of the steps between follows as it did in the rows.
"""

from collections.abc import Hashable
from typing import cast

import networkx as nx
import pandas as pd

from ..._core.notices import collecting_notices
from ..._network.graphs.result import LearnedArcs
from ..._table.time.series import Unrolled
from ..._table.time.timeline import cells_at, source_of
from ..edges.reported import Edges
from ..study import Study
from .adjustment import EffectOptions
from .study import EffectStudy


def later_effects(
    study: Study, first: EffectStudy, options: EffectOptions, edges: Edges, graphs: list[LearnedArcs], deadline: float
) -> list[pd.DataFrame]:
    """A table for each lag from 1, as far as the links take to pass the effect on. Empty for a table with no time."""
    if study.steps is None:
        return []
    treatment, target = first.question.treatment, first.question.target
    unrolled = cast(Unrolled, study.given.unrolled)
    series = unrolled.series
    cells = study.steps.raw[target].iloc[series.order]
    tables = []
    for lag in range(1, _delay(edges.dag, treatment, target) + 1):
        raw = study.raw.copy()
        raw[target] = cells_at(cells, series.grid.earlier(-lag)[unrolled.rows]).array
        with collecting_notices(silently=True):  # the present step gives them too
            later = EffectStudy.of(study._replace(raw=raw), treatment, target, options)
            tables.append(later.with_hidden_causes(study, edges).effect(study, edges, graphs, deadline).table)
    return tables


def _delay(dag: nx.DiGraph, treatment: Hashable, target: Hashable) -> int:
    """The longest lag of a direct link, or of the quickest path if that is longer. 0 if there is no path."""
    columns = nx.MultiDiGraph()
    columns.add_nodes_from([treatment, target])
    for tail, head in dag.edges:
        source, lag = source_of(tail)
        columns.add_edge(source, head, lag=lag)
    if not nx.has_path(columns, treatment, target):
        return 0
    direct = [link["lag"] for link in columns.get_edge_data(treatment, target, default={}).values()]
    return max([*direct, nx.shortest_path_length(columns, treatment, target, weight="lag")])
