"""Whether the effect of an action rests on a direction that the data did not fix, and the network with it turned."""

from collections.abc import Collection, Mapping

import networkx as nx
import numpy as np

from ..._table.constraints import ROOT_TIER
from ..graphs.equivalence import oriented
from ..nodes.choice import fit_node
from ..nodes.family import Family
from ..parameters import Parameters


def doubtful_arcs(parameters: Parameters, acted: Collection[int], asked: Collection[int]) -> list[tuple[int, int]]:
    """The open arcs on a path that may be causal, from a variable that is set to one that is asked for or given.

    In an equivalence class only a first step can matter (Perković et al. 2018), since a fixed arc into an open one has
    a shortcut. A consensus lacks that property, so later steps count where the shortcut is missing.
    """
    guessed = _guessed_arcs(parameters)
    open_arcs = {*guessed, *((v, u) for u, v in guessed)}
    ways = nx.DiGraph((u, v) for u, v in {*parameters.causal_graph.edges, *open_arcs} if v not in acted)
    ways.add_nodes_from([*acted, *asked])
    reached = set(acted).union(*(nx.descendants(ways, v) for v in acted))
    leading = set(asked).union(*(nx.ancestors(ways, v) for v in asked))

    def matters(u: int, v: int) -> bool:
        if not (ways.has_edge(u, v) and u in reached and v in leading):
            return False
        feeders = (w for w in ways.pred[u] if w in reached and (w, u) not in open_arcs)
        return u in acted or any(not ways.has_edge(w, v) for w in feeders)

    doubtful = [(u, v) for u, v in guessed if matters(u, v) or matters(v, u)]
    return sorted(doubtful, key=lambda arc: set(arc).isdisjoint(acted))


def _guessed_arcs(parameters: Parameters) -> list[tuple[int, int]]:
    return [arc for arc in parameters.open_arcs if arc not in parameters.inert_arcs]


def with_arc_turned(parameters: Parameters, arc: tuple[int, int], draws: Mapping[int, np.ndarray]) -> Parameters | None:
    """The network with this open arc the other way round, and the others as that requires. None if it cannot turn.

    The families that change are fitted to `draws` from the network, so both describe the same rows.
    """
    tail, head = arc
    part = parameters.graph.subgraph(nx.node_connected_component(nx.Graph(parameters.graph), tail))
    free = [other for other in _guessed_arcs(parameters) if other != arc and part.has_edge(*other)]
    turned = nx.DiGraph(nx.restricted_view(part, [], [arc, *free]))
    if nx.has_path(turned, tail, head):
        return None
    turned.add_edge(head, tail)
    turned.add_edges_from(oriented(turned, dict.fromkeys(free, 1.0)))  # each leans the way that it points now
    nodes = list(parameters.nodes)
    for child in (child for child in part if set(turned.pred[child]) != set(part.pred[child])):
        family = Family.of(parameters.columns, child, sorted(turned.pred[child]))
        nodes[child] = fit_node(family, draws, np.ones(len(draws[child])), smoothing=1, is_mixed=True)
    return Parameters(parameters.columns, nodes, [], tiers=parameters.tiers, confounded=parameters.confounded)


def unlinked_actions(
    parameters: Parameters, acted: Collection[int], target: int, observed: Collection[int]
) -> list[int]:
    """The variables that are set, and have no effect on the target only because the learned graph has no path to it.

    Not so where the target is known to come first: by its tier, or by a path of arcs whose direction is not open.
    Nor where the two are known only to share a cause.
    """
    tiers = parameters.tiers
    if tiers is None or tiers.get(target) == ROOT_TIER:
        return []
    settled = nx.restricted_view(parameters.causal_graph, [], parameters.open_arcs)
    unaffected = nx.descendants(settled, target)
    unaffected |= {v for v, tier in tiers.items() if target in tiers and tier > tiers[target]}
    unaffected |= {end for arc in parameters.confounded if target in arc for end in arc}
    causes = nx.ancestors(parameters.causal_graph, target)
    unlinked = [v for v in acted if v not in causes and v not in unaffected]
    cut = nx.restricted_view(parameters.causal_graph, [], list(parameters.graph.in_edges(acted)))
    return [v for v in unlinked if nx.is_d_separator(cut, v, target, {*observed, *acted} - {v})]
