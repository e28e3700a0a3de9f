"""What a learned DAG remembers for fitting. Plain attributes, so that it stays a plain pgmpy DAG."""

from collections.abc import Hashable

import networkx as nx

from .._data.constraints import OneWay
from .._data.table import Table
from .equivalence import Arc, compelled_arcs


def remember(dag: nx.DiGraph, one_way: OneWay, table: Table) -> None:
    dag._fixed_arcs = one_way.among(dag)
    dag._measurements = [name for name, states in zip(table.names, table.states, strict=True) if states is None]


def reversible_arcs(dag: nx.DiGraph) -> set[Arc]:
    """In a graph that was not learned here, every direction is the caller's word."""
    if not hasattr(dag, "_fixed_arcs"):
        return set()
    return set(dag.edges) - compelled_arcs(dag, [arc for arc in dag._fixed_arcs if dag.has_edge(*arc)])


def measurements_of(dag: nx.DiGraph) -> list[Hashable] | None:
    return getattr(dag, "_measurements", None)
