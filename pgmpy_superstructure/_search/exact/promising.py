"""From the wide neighbourhoods of the adaptive search to a super-structure sparse enough to search exactly."""

import numpy as np

from ..._candidates.best_parents import BestParents
from ..._candidates.parent_sets import ParentSets
from .prices import Prices


class PromisingEdges:
    """Edges in order of how little the best set that uses them falls short."""

    def __init__(self, sets: ParentSets) -> None:
        n = sets.n_variables
        rows, parents = sets.members()
        order = np.argsort(Prices.shortfalls(sets, BestParents.of(sets))[rows], kind="stable")
        ends = np.sort([sets.children[rows[order]], parents[order]], axis=0).astype(np.int64)
        ends = ends[:, np.sort(np.unique(ends[0] * n + ends[1], return_index=True)[1])]
        self._ranked = ends.T.tolist()

    def around(self, graph: ParentSets, others_per_variable: float, max_degree: int) -> np.ndarray:
        """The graph's edges, and the best others that raise no degree above `max_degree`."""
        edges, (children, parents) = np.zeros((len(graph), len(graph)), bool), graph.members()
        edges[children, parents] = edges[parents, children] = True
        degree, room = edges.sum(axis=1).tolist(), int(others_per_variable * len(edges))
        for u, v in self._ranked:
            if room > 0 and not edges[u, v] and degree[u] < max_degree and degree[v] < max_degree:
                edges[u, v] = edges[v, u] = True
                degree[u], degree[v], room = degree[u] + 1, degree[v] + 1, room - 1
        return edges
