"""What every search is given."""

from typing import NamedTuple

import numpy as np

from .._runtime import Runtime
from .._statistics.protocols import LocalScore


class Problem(NamedTuple):
    score: LocalScore
    allowed: np.ndarray  # [child, parent]
    max_indegree: int
    rng: np.random.Generator
    runtime: Runtime
