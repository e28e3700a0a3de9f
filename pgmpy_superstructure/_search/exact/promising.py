"""From the wide neighbourhoods of the adaptive search to a super-structure sparse enough to search exactly."""

import numpy as np

from ..candidates.best_parents import BestParents
from ..candidates.parent_sets import ParentSets
from .prices import Prices


class PromisingEdges:
    """Ranks the edges in some parent sets by the least shortfall (`Prices.shortfalls`) of a set that uses each."""

    def __init__(self, sets: ParentSets) -> None:
        rows, parents = sets.members()
        shortfalls = Prices.shortfalls(sets, BestParents.of(sets))
        ranking = np.argsort(shortfalls[rows], kind="stable")
        ends = np.sort([sets.children[rows[ranking]], parents[ranking]], axis=0).astype(np.int64)  # (2, n_members)
        _, first_uses = np.unique(ends[0] * sets.n_variables + ends[1], return_index=True)
        self._ranked_edges = ends[:, np.sort(first_uses)].T.tolist()

    def around(self, graph: ParentSets, others_per_variable: float, max_degree: int) -> np.ndarray:
        """Return a symmetric matrix of the graph's edges, and the best others that raise no degree above the limit."""
        n_variables = len(graph)
        edges = np.zeros((n_variables, n_variables), bool)
        children, parents = graph.members()
        edges[children, parents] = True
        edges[parents, children] = True
        degree = edges.sum(axis=1).tolist()
        n_to_add = int(others_per_variable * n_variables)
        for one, other in self._ranked_edges:
            if n_to_add == 0:
                break
            if not edges[one, other] and degree[one] < max_degree and degree[other] < max_degree:
                edges[one, other] = True
                edges[other, one] = True
                degree[one] += 1
                degree[other] += 1
                n_to_add -= 1
        return edges
