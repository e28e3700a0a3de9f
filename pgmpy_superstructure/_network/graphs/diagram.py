"""A causal diagram without its hidden nodes: Verma and Pearl's latent projection.

What a hidden node passes on becomes an arc, and two columns that it both moves get a *bidirected* edge. A *district* is
a set of columns that such edges join. A column's *pillow* is its district with all their parents. Given that, it is
independent of everything else that does not follow from it (Tian and Pearl 2002; Richardson 2003).
"""

from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import networkx as nx

from ..._core.pgmpy_api import Arc, latents_of, mark_latents
from ..._table.causes import FEWEST_CHILDREN


class Diagram(NamedTuple):
    directed: nx.DiGraph
    bidirected: nx.Graph

    @classmethod
    def of_edges(cls, nodes: Iterable[Hashable], arcs: Iterable[Arc], pairs: Iterable[Arc]) -> "Diagram":
        directed = nx.empty_graph(list(nodes), nx.DiGraph)
        bidirected = nx.empty_graph(list(directed))
        directed.add_edges_from(arcs)
        bidirected.add_edges_from(pairs)
        return cls(directed, bidirected)

    @classmethod
    def of(cls, dag: nx.DiGraph, hidden: Collection[Hashable]) -> "Diagram":
        reached: dict[Hashable, dict[Hashable, None]] = {}  # by node: the first others on its paths that are not hidden
        for node in reversed(list(nx.topological_sort(dag))):
            reached[node] = {end: None for own in dag.succ[node] for end in (reached[own] if own in hidden else [own])}
        nodes = [node for node in dag if node not in hidden]
        arcs = [(node, end) for node in nodes for end in reached[node]]
        return cls.of_edges(nodes, arcs, (pair for node in hidden for pair in combinations(reached[node], 2)))

    def renamed(self, names: Mapping[Any, Any]) -> "Diagram":
        """Among the nodes that get a name."""
        arcs, pairs = ([(names[u], names[v]) for u, v in own.subgraph(names).edges] for own in self)
        return Diagram.of_edges([names[node] for node in self.directed if node in names], arcs, pairs)

    def with_ancestors(self, nodes: Collection[Hashable]) -> set[Any]:
        return set(nodes).union(*(nx.ancestors(self.directed, node) for node in nodes))

    def district(self, node: Hashable, within: Collection[Hashable]) -> set[Any]:
        if not self.bidirected[node]:
            return {node}
        return nx.node_connected_component(self.bidirected.subgraph(within), node)

    def pillow(self, node: Hashable, within: Collection[Hashable]) -> set[Any]:
        """`within` holds the node, none of its descendants, and the ancestors of all that it holds."""
        district = self.district(node, within)
        return district.union(*(self.directed.pred[member] for member in district)) - {node}

    def pillows(self, order: Iterable[Hashable]) -> dict[Any, set[Any]]:
        """Of each node among those before it. As parents, they give a network that can hold the joint distribution."""
        so_far = set()
        found = {}
        for node in order:
            so_far.add(node)
            found[node] = self.pillow(node, so_far)
        return found


def shared_cause(one: Hashable, other: Hashable) -> str:
    """The name of the latent node that stands for a bidirected edge."""
    return " <-> ".join(sorted(map(str, (one, other))))


def add_shared_causes(graph: nx.DiGraph, pairs: Iterable[Arc]) -> None:
    for pair in pairs:
        graph.add_edges_from([(shared_cause(*pair), end) for end in pair])
        mark_latents(graph, [shared_cause(*pair)])


def shared_causes_in(graph: nx.DiGraph) -> dict[Hashable, Arc]:
    """By latent node: the bidirected edge that it stands for."""
    children = {name: tuple(graph.succ[name]) for name in latents_of(graph) if not graph.pred[name]}
    return {name: pair for name, pair in children.items() if len(pair) == 2 and name == shared_cause(*pair)}


def unmeasured(dag: nx.DiGraph, learned: Collection[Hashable]) -> list[Hashable]:
    """The latent nodes whose values the columns cannot tell, so that a fit has to do without them.

    It takes a few children that are related in no other way. Those that were `learned` have passed a search.
    """
    latents = latents_of(dag)

    def n_indicators(latent: Hashable) -> int:
        own = [child for child in dag.succ[latent] if set(latents) & {child, *dag.pred[child]} == {latent}]
        indicators: list[Hashable] = []
        for child in sorted(own, key=lambda child: (dag.subgraph(own).degree[child], str(child))):
            if set(nx.all_neighbors(dag, child)).isdisjoint(indicators):
                indicators.append(child)
        return len(indicators)

    return [latent for latent in latents if latent not in learned and n_indicators(latent) < FEWEST_CHILDREN]


def factorised(
    dag: nx.DiGraph, hidden: Collection[Hashable], first: Collection[Hashable], last: Collection[Hashable]
) -> tuple[nx.DiGraph, Diagram | None]:
    """A graph without these nodes that can hold what the others do together, and the diagram that it comes from.

    The `first` nodes get no further parents from the others, and the `last` get no children.
    """
    if not hidden:
        return dag, None
    diagram = Diagram.of(dag, hidden)
    order = nx.lexicographical_topological_sort(
        diagram.directed, key=lambda node: (node in last, node not in first, str(node))
    )
    pillows = diagram.pillows(order)
    graph = nx.DiGraph()
    graph.add_nodes_from((node, dag.nodes[node]) for node in diagram.directed)
    graph.add_edges_from((parent, child) for child in graph for parent in diagram.directed if parent in pillows[child])
    return graph, diagram if diagram.bidirected.number_of_edges() else None
