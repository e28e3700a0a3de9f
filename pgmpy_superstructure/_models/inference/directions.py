"""Whether the effect of an action rests on a direction that the data did not fix."""

from collections.abc import Collection

import networkx as nx

from ..._data.constraints import ROOT_TIER
from ..parameters import Parameters


def doubtful_arcs(parameters: Parameters, acted: Collection[int], asked: Collection[int]) -> list[tuple[int, int]]:
    """The open arcs on a path that may be causal, from a variable that is set to one that is asked for or given.

    In an equivalence class only a first step can matter (Perković et al. 2018), since a fixed arc into an open one has
    a shortcut. A consensus lacks that property, so later steps count where the shortcut is missing.
    """
    open_arcs = {*parameters.open_arcs, *((v, u) for u, v in parameters.open_arcs)}
    ways = nx.DiGraph((u, v) for u, v in {*parameters.graph.edges, *open_arcs} if v not in acted)
    ways.add_nodes_from([*acted, *asked])
    reached = set(acted).union(*(nx.descendants(ways, v) for v in acted))
    leading = set(asked).union(*(nx.ancestors(ways, v) for v in asked))

    def matters(u: int, v: int) -> bool:
        if not (ways.has_edge(u, v) and u in reached and v in leading):
            return False
        feeders = (w for w in ways.pred[u] if w in reached and (w, u) not in open_arcs)
        return u in acted or any(not ways.has_edge(w, v) for w in feeders)

    return [(u, v) for u, v in parameters.open_arcs if matters(u, v) or matters(v, u)]


def unlinked_actions(
    parameters: Parameters, acted: Collection[int], target: int, observed: Collection[int]
) -> list[int]:
    """The variables that are set, and have no effect on the target only because the learned graph has no path to it.

    Not so where the target is known to come first: by its tier, or by a path of arcs whose direction is not open.
    """
    tiers = parameters.tiers
    if tiers is None or tiers.get(target) == ROOT_TIER:
        return []
    settled = nx.restricted_view(parameters.graph, [], parameters.open_arcs)
    unaffected = nx.descendants(settled, target)
    unaffected |= {v for v, tier in tiers.items() if target in tiers and tier > tiers[target]}
    causes = nx.ancestors(parameters.graph, target)
    unlinked = [v for v in acted if v not in causes and v not in unaffected]
    cut = nx.restricted_view(parameters.graph, [], list(parameters.graph.in_edges(acted)))
    return [v for v in unlinked if nx.is_d_separator(cut, v, target, {*observed, *acted} - {v})]
