"""What every search is given."""

from typing import NamedTuple

import numpy as np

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

    def ordering_like(self, position: np.ndarray) -> np.ndarray:
        """These positions, with required parents brought in front of their children."""
        feasible = np.empty(len(position), np.int64)
        sort_topologically(self.required, np.argsort(position), feasible)
        return feasible

    def random_ordering(self) -> np.ndarray:
        return self.ordering_like(self.rng.permutation(len(self.allowed)))
