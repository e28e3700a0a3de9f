"""What every search is given.

Variables are numbers from 0. An ordering is written in one of two ways: `order` lists the variables from first to
last, and `position[v]` says where variable `v` stands. Each is the `argsort` of the other.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.constants import NONE, padded
from .._core.runtime import Runtime
from .._scores.protocols import LocalScore
from .candidates.enumeration import candidate_parent_sets
from .candidates.guide import Guide
from .candidates.parent_sets import ParentSets
from .graphs import sort_topologically


class Problem(NamedTuple):
    """A score to maximise, the graphs that are allowed, and the means to search them."""

    score: LocalScore
    allowed: np.ndarray  # [child, parent]
    max_indegree: int
    rng: np.random.Generator
    runtime: Runtime
    required: np.ndarray  # (n_variables, width), padded: the parents that each child must have, all of them allowed
    first_graph: np.ndarray | None = None  # like `required`: allowed parents for a heuristic search to start from
    most_rounds: int | None = None  # of such a search
    guide: Guide | None = None  # from a search on similar rows, which spares this one most of its work

    @property
    def n_variables(self) -> int:
        return len(self.allowed)

    @property
    def most_heuristic_parents(self) -> int:
        """The most parents that a heuristic search gives a variable: the score's limit, unless more are required."""
        return min(self.max_indegree, max(self.required.shape[1], self.score.most_parents))

    def degrees(self) -> np.ndarray:
        """Return each variable's number of allowed parents."""
        return np.array([np.count_nonzero(row) for row in self.allowed])  # much quicker than a sum along the rows

    def parent_sets(self, prune: bool = True, most_sets: float = math.inf) -> tuple[ParentSets, bool]:
        """Return the parent sets that an optimal graph may need, and whether time allowed for all of them."""
        return candidate_parent_sets(
            self.score, self.allowed, self.required, self.max_indegree, self.runtime, prune, most_sets
        )

    def within(self, edges: np.ndarray) -> "Problem":
        """Return the problem restricted to a symmetric matrix of edges, which must include the required ones."""
        restricted = self._replace(allowed=self.allowed & edges)
        if self.first_graph is None:
            return restricted
        kept_parents = [
            [parent for parent in parents if parent != NONE and edges[child, parent]]
            for child, parents in enumerate(self.first_graph.tolist())
        ]
        return restricted._replace(first_graph=padded(kept_parents))

    def ordering_like(self, position: np.ndarray) -> np.ndarray:
        """Return these positions, but with required parents brought in front of their children."""
        feasible = np.empty(len(position), np.int64)
        sort_topologically(self.required, np.argsort(position), feasible)
        return feasible

    def random_ordering(self) -> np.ndarray:
        """Return the positions of a random ordering that suits the required arcs."""
        return self.ordering_like(self.rng.permutation(self.n_variables))

    def in_blocks(self, variables: np.ndarray, block_size: int, work: Callable[[np.ndarray], None]) -> None:
        """Call `work` on blocks of the variables, in parallel if the score allows. Blocks must be independent."""
        n_blocks = math.ceil(len(variables) / block_size)
        if n_blocks == 0:
            return
        if self.score.is_thread_safe:
            n_blocks += -n_blocks % self.runtime.threads  # up to a multiple, so that no thread idles
            self.runtime.run_all(work, np.array_split(variables, min(len(variables), n_blocks)))
        else:
            for block in np.array_split(variables, n_blocks):
                work(block)
