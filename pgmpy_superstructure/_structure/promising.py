"""From the wide neighbourhoods of the adaptive search to a super-structure sparse enough to search exactly."""

import numpy as np

from .._search.best_parents import BestParents
from .._search.parent_sets import ParentSets
from .._search.prices import Prices


class PromisingEdges:
    """The edges of a graph, and others in order of how little the best set that uses them falls short."""

    def __init__(self, graph: ParentSets, sets: ParentSets) -> None:
        n = graph.n_variables
        self._skeleton = np.zeros((n, n), bool)
        children, parents = graph.members()
        self._skeleton[children, parents] = self._skeleton[parents, children] = True
        rows, parents = sets.members()
        order = np.argsort(Prices.shortfalls(sets, BestParents.of(sets))[rows], kind="stable")
        ends = np.sort([sets.children[rows[order]], parents[order]], axis=0).astype(np.int64)
        ends = ends[:, np.sort(np.unique(ends[0] * n + ends[1], return_index=True)[1])]
        self._others = ends.T[~self._skeleton[ends[0], ends[1]]].tolist()

    def super_structure(self, others_per_variable: float, max_degree: int) -> np.ndarray:
        """The graph's edges, and the best others that raise no degree above `max_degree`."""
        edges, degree = self._skeleton.copy(), self._skeleton.sum(axis=1).tolist()
        room = int(others_per_variable * len(edges))
        for u, v in self._others:
            if room > 0 and degree[u] < max_degree and degree[v] < max_degree:
                edges[u, v] = edges[v, u] = True
                degree[u], degree[v], room = degree[u] + 1, degree[v] + 1, room - 1
        return edges
