"""A row's hidden cells fall into *clusters*, which are independent of each other given the known cells."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..._core.constants import NONE
from ..nodes.node import LinkNode, Node
from .relevance import Part

_CELLS_AT_ONCE = 2**22  # of a batch: 32 MiB for each array
_LARGEST_STRIDE = 2**31 - 1  # a cluster with more configurations is never enumerated


class Clusters:
    """The clusters of many rows, numbered from 0, and the size of each.

    `of_cells` and `of_nodes` are variable x row: the cluster that holds this cell, and the one that this variable's
    distribution involves. Both are NONE where there is none.
    """

    def __init__(self, nodes: list[Node], of_cells: np.ndarray, of_nodes: np.ndarray) -> None:
        self.of_cells = of_cells
        self.of_nodes = of_nodes
        n_clusters = int(of_nodes.max(initial=NONE)) + 1
        self.rows = np.zeros(n_clusters, np.intp)
        self.n_nodes = np.zeros(n_clusters, np.intp)
        self.n_configurations = np.ones(n_clusters)  # of the hidden categories
        self.n_measurements = np.zeros(n_clusters, np.intp)  # that are hidden
        self.n_causes = np.zeros(n_clusters, np.intp)  # those of them that are no columns
        self.has_link = np.zeros(n_clusters, bool)  # a discrete child of a hidden measurement: no closed form
        self.has_curve = np.zeros(n_clusters, bool)  # of a hidden measurement, which must then be drawn
        self.strides = np.ones(of_cells.shape, np.int32)  # a hidden category's place value in a configuration
        self.slots = np.full(of_cells.shape, NONE, np.int32)  # a hidden measurement's number within its cluster
        for node in nodes:
            self._count_cells(node)
            self._count_factors(node)

    def _count_cells(self, node: Node) -> None:
        child = node.family.child
        n_states = node.family.n_states
        rows = np.flatnonzero(self.of_cells[child] != NONE)
        clusters = self.of_cells[child, rows]
        if node.family.column.is_discrete:
            self.strides[child, rows] = self.n_configurations[clusters]
            self.n_configurations[clusters] = np.minimum(self.n_configurations[clusters] * n_states, _LARGEST_STRIDE)
        else:
            self.slots[child, rows] = self.n_measurements[clusters]
            self.n_measurements[clusters] += 1
            self.n_causes[clusters] += node.family.column.is_hidden

    def _count_factors(self, node: Node) -> None:
        rows = np.flatnonzero(self.of_nodes[node.family.child] != NONE)
        clusters = self.of_nodes[node.family.child, rows]
        self.rows[clusters] = rows
        self.n_nodes[clusters] += 1
        if isinstance(node, LinkNode):
            for parent in node.family.measurements:
                self.has_link[clusters] |= self.of_cells[parent, rows] != NONE
        for parent in node.family.curved:
            self.has_curve[clusters] |= self.of_cells[parent, rows] != NONE

    @classmethod
    def of(cls, nodes: list[Node], part: Part) -> "Clusters":
        """Two hidden cells are joined if they are in one family that the row uses."""
        n_cells = int(part.hidden.sum())
        cells = np.full(part.hidden.shape, NONE, np.int32)
        cells[part.hidden] = np.arange(n_cells)
        one_of_family = np.full(part.hidden.shape, NONE, np.int32)
        links = [np.empty((2, 0), np.int32)]
        for node in nodes:
            child = node.family.child
            family = np.where(part.used[child], cells[list(node.family.members)], NONE)  # member x row
            one_of_family[child] = family.max(axis=0)
            members, rows = np.nonzero(family != NONE)
            links.append(np.array([family[members, rows], one_of_family[child, rows]]))
        ends = np.concatenate(links, axis=1)
        graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(n_cells, n_cells))
        labels = csgraph.connected_components(graph, directed=False)[1]
        labels = np.append(labels, NONE).astype(np.int32)  # so that the cell NONE has the cluster NONE
        return cls(nodes, labels[cells], labels[one_of_family])

    @property
    def cells_a_case(self) -> np.ndarray:
        """Cluster: about how many numbers it takes to integrate its measurements for one configuration."""
        return self.n_nodes * (self.n_measurements + 1)

    def part(self, is_chosen: np.ndarray) -> Part:
        is_chosen = np.append(is_chosen, False)  # for NONE
        return Part(is_chosen[self.of_cells], is_chosen[self.of_nodes])

    def batches(self, is_chosen: np.ndarray, cells: np.ndarray) -> Iterator[np.ndarray]:
        """The chosen clusters, in batches that fit in memory and agree in their measurements and link factors."""
        shapes = 2 * self.n_measurements + self.has_link
        for shape in np.unique(shapes[is_chosen]):
            clusters = np.flatnonzero(is_chosen & (shapes == shape))
            batch = np.cumsum(cells[clusters]) // _CELLS_AT_ONCE
            yield from np.split(clusters, np.flatnonzero(np.diff(batch)) + 1)
