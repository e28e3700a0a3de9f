"""Between a DAG and the partially directed graph (PDAG) of all the DAGs that are equivalent to it.

Equivalent DAGs have the same edges and the same *colliders*: pairs of arcs into one head from tails that are not
adjacent. An arc is *compelled* if all of them direct it alike.
"""

from collections.abc import Collection, Hashable, Mapping
from itertools import combinations
from typing import Any

import networkx as nx

from ..._core.pgmpy_api import Arc


def compelled_arcs(dag: nx.DiGraph, fixed: Collection[Arc] = ()) -> set[Arc]:
    """Return the arcs that are shared by every equivalent DAG that has the `fixed` ones.

    These are the colliders, the fixed arcs, and what follows by the rules of Meek (1995). pgmpy's version of the third
    rule orients too much.
    """
    adjacent = {variable: {*dag.pred[variable], *dag.succ[variable]} for variable in dag}
    in_colliders = {(tail, head) for tail, head in dag.edges() if set(dag.pred[head]) - adjacent[tail] - {tail}}
    known = in_colliders | set(fixed)

    def follows_by_a_rule(tail: Hashable, head: Hashable) -> bool:
        # Rule 1: turned round, the arc would make a new collider with a known arc into its tail.
        if any((parent, tail) in known and parent not in adjacent[head] for parent in dag.pred[tail]):
            return True
        # The other rules need a known arc into the head from a neighbour of the tail.
        middles = [parent for parent in dag.pred[head] if (parent, head) in known and parent in adjacent[tail]]
        # Rule 2: turned round, the arc would close a cycle.
        if any((tail, middle) in known for middle in middles):
            return True
        # Rule 3: it would force two middles that are not adjacent into a new collider at the tail.
        for one, other in combinations(middles, 2):
            both_are_parents = one in dag.pred[tail] and other in dag.pred[tail]
            if one not in adjacent[other] and not both_are_parents:
                return True
        # Rule 4: a known arc leads to a middle from a neighbour of the tail that is not adjacent to the head.
        for middle in middles:
            if any((start, middle) in known for start in adjacent[tail] - adjacent[head] - {head}):
                return True
        return False

    undecided = [(tail, head) for head in nx.topological_sort(dag) for tail in dag.pred[head]]
    while True:
        n_known = len(known)
        for arc in undecided:
            if arc not in known and follows_by_a_rule(*arc):
                known.add(arc)
        if len(known) == n_known:
            return known


def oriented(directed: nx.DiGraph, undirected: Mapping[Any, float]) -> list[Arc]:
    """Return directions for the undirected edges that close no cycle and, where that can be, make no new collider.

    Sinks are taken off one by one (Dor and Tarsi 1992). `directed` must be acyclic. `undirected` says how far each
    edge leans the way that it is written, which decides where there is a choice.
    """
    arcs = directed.copy()
    edges = nx.Graph(list(undirected))
    edges.add_nodes_from(arcs)

    def are_adjacent(one: Hashable, other: Hashable) -> bool:
        return edges.has_edge(one, other) or arcs.has_edge(one, other) or arcs.has_edge(other, one)

    def makes_no_collider(sink: Hashable) -> bool:
        all_parents = [*edges[sink], *arcs.pred[sink]]
        return all(are_adjacent(new, other) for new in edges[sink] for other in all_parents if other != new)

    def outward_lean(variable: Hashable) -> float:
        return max((undirected.get((variable, neighbour), 0) for neighbour in edges[variable]), default=0)

    chosen = []
    while arcs:
        sinks = [variable for variable, children in arcs.succ.items() if not children]
        sinks.reverse()  # so that the last of equal sinks is preferred
        sinks.sort(key=outward_lean)
        sink = next(filter(makes_no_collider, sinks), sinks[0])
        chosen += [(neighbour, sink) for neighbour in edges[sink]]
        arcs.remove_node(sink)
        edges.remove_node(sink)
    return chosen
