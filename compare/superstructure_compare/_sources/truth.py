"""The true graph that comes with a real table."""

import os
from collections.abc import Collection, Hashable
from typing import Any

import networkx as nx
import pandas as pd

from .._metrics.marks import arcs_of_matrix, marks_of


def truth_of(name: str, source: Any, columns: Collection[Hashable], left_out: Collection[Hashable]) -> nx.DiGraph:
    """A DAG with all the columns. Its other nodes are hidden: its latents, and the columns that were left out."""
    graph = _graph_in(source)
    subject = f"The true graph of {name}"
    hidden = {*getattr(graph, "latents", ()), *left_out}
    if unknown := [node for node in graph if node not in columns and node not in hidden]:
        raise ValueError(f"{subject} has the nodes {unknown[:8]}, which are no columns. Spell them as the table does.")
    if open_edges := [tuple(edge) for edge, arc in marks_of(graph.edges).items() if arc is None]:
        raise ValueError(f"{subject} has no direction at {open_edges[:8]}. Give each edge one.")
    if not nx.is_directed_acyclic_graph(graph):
        raise ValueError(f"{subject} has the cycle {nx.find_cycle(graph)}. Remove one of these arcs.")
    dag = nx.empty_graph(list(columns), nx.DiGraph)  # a list of edges lacks the columns that have none
    dag.add_edges_from(graph.edges)
    return dag


def _graph_in(source: Any) -> nx.DiGraph:
    if isinstance(source, nx.DiGraph):
        return source
    if isinstance(source, pd.DataFrame):
        if list(source) in (["from", "to"], ["source", "target"]):
            return nx.from_pandas_edgelist(source, *source, create_using=nx.DiGraph)
        graph = nx.empty_graph(list(source), nx.DiGraph)
        graph.add_edges_from(arcs_of_matrix(source, list(source)))
        return graph
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"A true graph is a file, a DAG, an adjacency frame or a frame of from and to, not {type(source).__name__}."
        )
    from pgmpy_superstructure import read_network

    return read_network(source)
