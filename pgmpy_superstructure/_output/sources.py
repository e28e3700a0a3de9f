"""Results, learners, bootstraps and graphs, in the one form that drawings and graph files are made from."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import networkx as nx
import pandas as pd
from pgmpy.base import PDAG

from .._core.messages import listed
from .._graphs.equivalence import compelled_arcs
from .._graphs.result import Result
from .._learning.bootstrap import Confidence

# From here on, the replicates that point an edge one way lead those that point it the other way by half of all.
CLEAR_DIRECTION = 0.75


class Edge(NamedTuple):
    tail: Hashable
    head: Hashable
    is_directed: bool
    strength: float | None = None

    @property
    def ends(self) -> frozenset[Hashable]:
        return frozenset((self.tail, self.head))


class Network(NamedTuple):
    nodes: list[Hashable]
    edges: list[Edge]


def graph_of(source: Any, option: str = "network") -> nx.DiGraph:
    source = getattr(source, "result_", source)
    if isinstance(source, Result):
        return source.dag
    if isinstance(source, Confidence):
        return source.consensus
    if isinstance(source, nx.DiGraph):
        return source
    raise TypeError(
        f"{option} must be a learner that has been run, its result_, the outcome of bootstrap, "
        f"or a pgmpy DAG, PDAG or model, not this {type(source).__name__}."
    )


def as_network(source: Any) -> Network:
    """With the directions that `source` stands for: a DAG or a model has them all."""
    graph, source = graph_of(source), getattr(source, "result_", source)
    if isinstance(source, Result):
        return _network(graph, source.pdag.directed_edges)
    if isinstance(source, Confidence):
        clear = source.strengths[source.strengths["direction"] >= CLEAR_DIRECTION]
        return _network(graph, set(zip(clear["from"], clear["to"], strict=True)))
    return _network(graph, {(u, v) for u, v in graph.edges() if not graph.has_edge(v, u)})


def as_cpdag(source: Any, option: str, rival: Any) -> Network:
    """With only the directions shared by all equivalent DAGs that obey the constraints under which either it or
    its rival was learned. A PDAG is taken as it is."""
    graph = graph_of(source, option)
    if isinstance(graph, PDAG):
        return as_network(graph)
    if not nx.is_directed_acyclic_graph(graph):
        raise ValueError(f"{option} has the cycle {listed(nx.find_cycle(graph))}. Remove one of these arcs.")
    learned = [
        it for it in (getattr(it, "result_", it) for it in (source, rival)) if isinstance(it, Result | Confidence)
    ]
    return _network(graph, compelled_arcs(graph, [arc for it in learned for arc in it._one_way.among(graph)]))


def _network(graph: nx.DiGraph, directed: set[tuple[Hashable, Hashable]]) -> Network:
    # The order of a PDAG's nodes follows the hash seed.
    nodes = sorted(graph, key=repr) if isinstance(graph, PDAG) else list(graph)
    place = {node: at for at, node in enumerate(nodes)}
    arcs = sorted(graph.edges(), key=lambda arc: (place[arc[0]], place[arc[1]]))
    return Network(
        nodes, [Edge(u, v, (u, v) in directed) for u, v in arcs if place[u] <= place[v] or not graph.has_edge(v, u)]
    )


def with_strengths(network: Network, strengths: Any) -> Network:
    """An edge that `strengths` lacks was never seen, and has strength 0."""
    if isinstance(strengths, Confidence):
        strengths = strengths.strengths
    if not isinstance(strengths, pd.DataFrame) or not {"from", "to", "strength"} <= set(strengths.columns):
        raise TypeError("strengths must be the outcome of bootstrap, or a DataFrame with from, to and strength.")
    if not pd.to_numeric(strengths["strength"], errors="coerce").astype(float).between(0, 1).all():
        raise ValueError("Each strength must be a number from 0 to 1.")
    named = [*strengths["from"], *strengths["to"]]
    if set(named).isdisjoint(network.nodes):  # a part of a network may come with the strengths of the whole
        require_nodes("strengths", named, network)
    rows = zip(strengths["from"], strengths["to"], strengths["strength"], strict=True)
    known = {frozenset((u, v)): float(strength) for u, v, strength in rows}
    return network._replace(edges=[edge._replace(strength=known.get(edge.ends, 0.0)) for edge in network.edges])


def require_nodes(option: str, names: list[Hashable], network: Network) -> None:
    if unknown := set(names).difference(network.nodes):
        raise ValueError(
            f"{option} names {listed(sorted(unknown, key=repr))}, which the network lacks. "
            f"Its variables are {listed(network.nodes)}."
        )
