"""What a search on some rows of a table can pass on to a search on others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from .parent_sets import ParentSets, falling


class Guide(NamedTuple):
    """Families that are worth scoring, and where to start. It holds no score, since those belong to the rows."""

    children: np.ndarray  # (n_families,)
    parents: np.ndarray  # (n_families, width), padded with NONE
    graph: np.ndarray  # (n_variables, width), likewise: the graph that the search ended in

    @classmethod
    def of(cls, sets: ParentSets, graph: ParentSets) -> "Guide":
        return cls(sets.children, sets.parents, graph.parents)

    def with_graphs(self, graphs: Sequence[np.ndarray]) -> "Guide":
        """Return the guide with the families of these graphs too, and with no family twice."""
        variables = np.arange(len(self.graph), dtype=np.int32)
        children = np.concatenate([self.children, *(variables for _ in graphs)])
        parts = [self.parents, *graphs]
        width = max(part.shape[1] for part in parts)
        padded_parts = [np.pad(part, ((0, 0), (0, width - part.shape[1])), constant_values=NONE) for part in parts]
        parents = falling(np.concatenate(padded_parts))
        families = np.unique(np.column_stack([children, parents]), axis=0)
        return self._replace(children=families[:, 0], parents=families[:, 1:])
