"""Between a DAG and the partially directed graph of all that are equivalent to it."""

from collections.abc import Collection, Hashable, Mapping
from itertools import combinations
from typing import Any

import networkx as nx
from pgmpy.base import PDAG

Arc = tuple[Hashable, Hashable]


def equivalence_class(dag: nx.DiGraph, fixed: Collection[Arc] = ()) -> PDAG:
    compelled = compelled_arcs(dag, fixed)
    pdag = PDAG(compelled, set(dag.edges()) - compelled)
    # pgmpy fills the graph from sets, so its order would follow the hash seed.
    pdag.clear()
    pdag.add_nodes_from(dag)
    pdag.add_edges_from([*dag.edges(), *((v, u) for u, v in dag.edges() if (u, v) not in compelled)])
    return pdag


def compelled_arcs(dag: nx.DiGraph, fixed: Collection[Arc] = ()) -> set[Arc]:
    """The arcs shared by every equivalent DAG that has the `fixed` ones (Meek 1995).

    pgmpy's version of Meek's third rule orients too much.
    """
    adjacent = {v: {*dag.pred[v], *dag.succ[v]} for v in dag}
    known = {(u, v) for u, v in dag.edges() if set(dag.pred[v]) - adjacent[u] - {u}} | set(fixed)

    def follows(tail: Hashable, head: Hashable) -> bool:
        if any((w, tail) in known and w not in adjacent[head] for w in dag.pred[tail]):
            return True
        shared = [w for w in dag.pred[head] if (w, head) in known and w in adjacent[tail]]
        return (
            any((tail, w) in known for w in shared)
            or any(u not in adjacent[w] and not {u, w} <= dag.pred[tail].keys() for u, w in combinations(shared, 2))
            or any((z, w) in known for w in shared for z in adjacent[tail] - adjacent[head] - {head})
        )

    undecided = [(u, v) for v in nx.topological_sort(dag) for u in dag.pred[v] if (u, v) not in known]
    while True:
        n_known = len(known)
        for arc in undecided:
            if arc not in known and follows(*arc):
                known.add(arc)
        if len(known) == n_known:
            return known


def oriented(directed: nx.DiGraph, undirected: Mapping[Any, float]) -> list[Arc]:
    """Directions for the undirected edges that close no cycle and, where that can be, make no new collider.

    Sinks are taken off one by one (Dor and Tarsi 1992). `directed` must be acyclic. `undirected` says how far each
    edge leans the way that it is written, which decides where there is a choice.
    """
    arcs, edges, found = directed.copy(), nx.Graph(list(undirected)), []
    edges.add_nodes_from(arcs)

    def makes_no_collider(sink: Hashable) -> bool:
        pairs = ((u, w) for u in edges[sink] for w in (*edges[sink], *arcs.pred[sink]) if u != w)
        return all(edges.has_edge(u, w) or arcs.has_edge(u, w) or arcs.has_edge(w, u) for u, w in pairs)

    while arcs:
        sinks = [v for v, children in arcs.succ.items() if not children]
        sinks.sort(key=lambda v: max((undirected.get((v, u), 0) for u in edges[v]), default=0), reverse=True)
        sink = next(filter(makes_no_collider, reversed(sinks)), sinks[-1])
        found += [(u, sink) for u in edges[sink]]
        arcs.remove_node(sink)
        edges.remove_node(sink)
    return found
