"""What a learned DAG remembers for fitting. Plain attributes, so that it stays a plain pgmpy DAG."""

from collections.abc import Hashable
from typing import NamedTuple

import networkx as nx

from .._data.constraints import OneWay
from .._data.table import Table
from .equivalence import Arc, compelled_arcs


class Origin(NamedTuple):
    fixed_arcs: list[Arc]  # by the constraints or an experiment
    measurements: list[Hashable]
    is_auto: bool  # then skewed measurements were replaced by their normal scores


def remember(dag: nx.DiGraph, one_way: OneWay, table: Table, is_auto: bool) -> None:
    dag._fixed_arcs = one_way.among(dag)
    dag._measurements = [name for name, states in zip(table.names, table.states, strict=True) if states is None]
    dag._is_auto = is_auto


def pass_on(dag: nx.DiGraph, pdag: nx.DiGraph) -> None:
    if origin := origin_of(dag):
        pdag._fixed_arcs, pdag._measurements, pdag._is_auto = origin


def origin_of(dag: nx.DiGraph) -> Origin | None:
    """None for a graph that was not learned here."""
    if not hasattr(dag, "_fixed_arcs"):
        return None
    return Origin(dag._fixed_arcs, dag._measurements, getattr(dag, "_is_auto", False))


def reversible_arcs(dag: nx.DiGraph) -> set[Arc]:
    """In a graph that was not learned here, every direction is the caller's word."""
    origin = origin_of(dag)
    if origin is None:
        return set()
    return set(dag.edges) - compelled_arcs(dag, [arc for arc in origin.fixed_arcs if dag.has_edge(*arc)])
