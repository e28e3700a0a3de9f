"""Which of a study's rows and cells its predictor learns from."""

from collections.abc import Hashable

import networkx as nx
import numpy as np
import pandas as pd

from ..._network.fitted import FittedNetwork
from ..._table.table import Table
from ..study import Study
from .fitting import fit_predictor
from .predictor import Predictor


def predictor_for(study: Study, target: Hashable, dag: nx.DiGraph, model: FittedNetwork | None) -> Predictor:
    """`model` is that of `dag`, if one could be fitted."""
    study = study.for_regressions()
    table = study.given.table
    v = table.schema.variables[target]
    graph = _among(table.names, dag)
    is_read = ~table.without_survival().constant  # a time to an event is not known yet when a prediction is wanted
    columns = [column for u, column in enumerate(table.schema.columns) if u != v and is_read[u]]
    if model is not None and study.series is not None:  # new rows get only the model's earlier values
        columns = [column for column in columns if column.name in model._schema.variables]
    scored = scored_rows(table, v)
    rows = evidence_about(target, study, dag).iloc[scored]
    clusters = None if table.clusters is None else table.clusters[scored]
    return fit_predictor(rows, clusters, table.row_weights[scored], columns, table.columns[v], graph, model)


def scored_rows(table: Table, v: int) -> np.ndarray:
    """Those in which the target was observed, and not set."""
    is_scored = np.ones(table.n_rows, bool)
    if table.blank is not None:
        is_scored &= ~table.blank[v]
    if table.fixed is not None:
        is_scored &= ~table.fixed[v]
    if table.columns[v].is_discrete:
        is_scored &= table.values[v].astype(np.intp) != table.columns[v].blank_code
    return np.flatnonzero(is_scored)


def evidence_about(target: Hashable, study: Study, dag: nx.DiGraph) -> pd.DataFrame:
    """The study's raw rows, with gaps where an experiment cut a cell off from the target.

    An effect of the target says nothing about it once it is set, and what follows from that cell misleads too. Nor do
    the usual causes of a cell that was set say what it holds, if it was not recorded.
    """
    table = study.given.table
    if table.fixed is None:
        return study.raw
    dag = _among(table.names, dag)
    is_cut_off = np.zeros_like(table.fixed)  # variable x row
    variables = table.schema.variables
    effects = nx.descendants(dag, target)
    for v in np.flatnonzero(table.fixed.any(axis=1)):
        name = table.names[v]
        if name in effects:  # such as a marker that was set: it and its own effects no longer reflect the target
            affected = [variables[other] for other in (name, *nx.descendants(dag, name))]
            is_cut_off[affected] |= table.fixed[v]
        elif name != target and table.blank is not None:  # such as a dose that was set and not recorded
            unrelated = [variables[other] for other in _unrelated_once_set(dag, name, target)]
            is_cut_off[unrelated] |= table.fixed[v] & table.blank[v]
    rows = study.raw.copy()
    for v in np.flatnonzero(is_cut_off.any(axis=1)):
        rows[table.names[v]] = rows[table.names[v]].mask(is_cut_off[v])
    return rows


def _unrelated_once_set(dag: nx.DiGraph, name: Hashable, target: Hashable) -> set[Hashable]:
    """The columns that only the arcs into `name` join to the target."""
    graph = dag.to_undirected()
    related = nx.node_connected_component(graph, target)
    graph.remove_edges_from(dag.in_edges(name))
    return related - nx.node_connected_component(graph, target)


def _among(names: list[Hashable], dag: nx.DiGraph) -> nx.DiGraph:
    """With just these nodes. A model has no constant column, but has the copies that a study lacks."""
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(arc for arc in dag.edges if all(end in graph for end in arc))
    return graph
