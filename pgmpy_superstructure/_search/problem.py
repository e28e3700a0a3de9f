"""What every search is given."""

import math
from typing import NamedTuple

import numpy as np

from .._candidates.enumeration import candidate_parent_sets
from .._candidates.parent_sets import ParentSets
from .._core.constants import NONE, padded
from .._core.runtime import Runtime
from .._statistics.protocols import LocalScore
from .graphs import sort_topologically


class Problem(NamedTuple):
    score: LocalScore
    allowed: np.ndarray  # [child, parent]
    max_indegree: int
    rng: np.random.Generator
    runtime: Runtime
    required: np.ndarray  # a padded row for each child: the parents that it must have, all of them allowed
    first_graph: np.ndarray | None = None  # like `required`: allowed parents for a heuristic search to start from
    most_rounds: int | None = None  # of such a search

    def parent_sets(self, prune: bool = True, most_sets: float = math.inf) -> tuple[ParentSets, bool]:
        """All that an optimal graph may need, and whether time allowed for all."""
        return candidate_parent_sets(
            self.score, self.allowed, self.required, self.max_indegree, self.runtime, prune, most_sets
        )

    def within(self, edges: np.ndarray) -> "Problem":
        """`edges` is symmetric, and has the required ones."""
        first = self.first_graph
        if first is not None:
            first = padded([[u for u in its if u != NONE and edges[v, u]] for v, its in enumerate(first.tolist())])
        return self._replace(allowed=self.allowed & edges, first_graph=first)

    def ordering_like(self, position: np.ndarray) -> np.ndarray:
        """These positions, with required parents brought in front of their children."""
        feasible = np.empty(len(position), np.int64)
        sort_topologically(self.required, np.argsort(position), feasible)
        return feasible

    def random_ordering(self) -> np.ndarray:
        return self.ordering_like(self.rng.permutation(len(self.allowed)))
