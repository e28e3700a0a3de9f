"""The one form that drawings and graph files are made from."""

from collections.abc import Collection, Hashable, Iterable
from itertools import islice
from typing import Any, NamedTuple

import networkx as nx
import pandas as pd
from pgmpy.base import PDAG

from ..._core.messages import listed
from ..._core.notices import InputError, InputTypeError
from ..._core.pgmpy_api import arcs_of
from ..._table.time.timeline import source_of
from .diagram import shared_causes_in
from .learned import causes_of, origin_of

# What may support an arrow in a report.
KNOWLEDGE = "knowledge"
EXPERIMENT = "experiment"
COLLIDER = "collider"
IMPLIED = "implied"
TIME = "time"

# What an edge of a report may claim.
CAUSE = "cause"
CAUSE_OR_CONFOUNDED = "cause or confounded"
CONFOUNDED = "confounded"
OPEN = "open"


class Edge(NamedTuple):
    tail: Hashable
    head: Hashable
    is_directed: bool
    strength: float | None = None
    support: str = ""  # of its arrow, where that was asked
    sign: int | None = None  # of its effect, where that was measured; 0 if it has no one clear sign
    relation: str = ""  # where that was asked
    lag: int = 0  # in a network that is `folded`

    @property
    def pair(self) -> tuple[Hashable, Hashable]:
        return self.tail, self.head

    @property
    def ends(self) -> frozenset[Hashable]:
        return frozenset((self.tail, self.head))


class Network(NamedTuple):
    nodes: list[Hashable]
    edges: list[Edge]
    hidden: frozenset[Hashable] = frozenset()  # the nodes that are no columns

    def folded(self) -> "Network":
        """With one node for each column. An edge from an earlier value starts at its column, and has the lag."""
        earlier = earlier_values(self.nodes, [edge.head for edge in self.edges])
        edges = [
            edge._replace(tail=earlier[edge.tail][0], lag=earlier[edge.tail][1]) if edge.tail in earlier else edge
            for edge in self.edges
        ]
        return self._replace(nodes=[name for name in self.nodes if name not in earlier], edges=edges)

    def around(self, centres: Collection[Hashable], depth: int) -> "Network":
        """The part within so many edges of these nodes, either way. A column comes with its earlier values."""
        folded = self.folded()
        skeleton = nx.Graph(edge.pair for edge in folded.edges)
        skeleton.add_nodes_from(centres)
        near = {name for layer in islice(nx.bfs_layers(skeleton, list(centres)), depth + 1) for name in layer}
        edges = [edge for edge, own in zip(self.edges, folded.edges, strict=True) if own.ends <= near]
        near.update(edge.tail for edge in edges)
        return Network([name for name in self.nodes if name in near], edges, self.hidden & near)


def earlier_values(nodes: Iterable[Hashable], heads: Iterable[Hashable]) -> dict[Hashable, tuple[Hashable, int]]:
    """Each with its column and its lag. Its column is a node too, and no arc leads into it."""
    names = set(nodes)
    found = {name: source_of(name) for name in names.difference(heads)}
    return {name: (column, lag) for name, (column, lag) in found.items() if lag and column in names}


def network_of(graph: nx.DiGraph, directed: set[tuple[Hashable, Hashable]]) -> Network:
    # The order of a PDAG's nodes follows the hash seed.
    nodes = sorted(graph, key=repr) if isinstance(graph, PDAG) else list(graph)
    # Beside an arc between the same two, a bidirected edge keeps its node.
    shared = {name: pair for name, pair in shared_causes_in(graph).items() if not graph.subgraph(pair).edges}
    nodes = [node for node in nodes if node not in shared]
    place = {node: at for at, node in enumerate(nodes)}
    one_way, both_ways = arcs_of(graph)
    once_each = [*(arc for arc in one_way if arc[0] in place), *((u, v) for u, v in both_ways if place[u] < place[v])]
    arcs = sorted([*once_each, *shared.values()], key=lambda arc: (place[arc[0]], place[arc[1]]))
    origin = origin_of(graph)
    confounded = {*shared.values(), *(origin.confounded if origin else ())}
    edges = [
        Edge(*arc, False, relation=CONFOUNDED) if arc in confounded else Edge(*arc, arc in directed) for arc in arcs
    ]
    return Network(nodes, edges, frozenset(cause.name for cause in causes_of(graph, origin)).difference(shared))


def with_strengths(network: Network, strengths: Any) -> Network:
    """An edge that `strengths` lacks was never seen, and has strength 0."""
    strengths = strengths if isinstance(strengths, pd.DataFrame) else getattr(strengths, "strengths", None)
    if not isinstance(strengths, pd.DataFrame) or not {"from", "to", "strength"} <= set(strengths.columns):
        raise InputTypeError("strengths must be the outcome of bootstrap, or a DataFrame with from, to and strength.")
    if not pd.to_numeric(strengths["strength"], errors="coerce").astype(float).between(0, 1).all():
        raise InputError("Each strength must be a number from 0 to 1.")
    named = [*strengths["from"], *strengths["to"]]
    if set(named).isdisjoint(network.nodes):  # a part of a network may come with the strengths of the whole
        require_nodes("strengths", named, network)
    rows = zip(strengths["from"], strengths["to"], strengths["strength"], strict=True)
    known = {frozenset((u, v)): float(strength) for u, v, strength in rows}
    return network._replace(edges=[edge._replace(strength=known.get(edge.ends, 0.0)) for edge in network.edges])


def require_nodes(option: str, names: list[Hashable], network: Network) -> None:
    if unknown := set(names).difference(network.nodes):
        raise InputError(
            f"{option} names {listed(sorted(unknown, key=repr))}, which the network lacks. "
            f"Its variables are {listed(network.nodes)}."
        )


def open_arcs(network: Network) -> list[tuple[Hashable, Hashable]]:
    return [edge.pair for edge in network.edges if not edge.is_directed and edge.relation != CONFOUNDED]
