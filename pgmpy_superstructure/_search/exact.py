"""COS: reduce the problem, then solve each part to optimality."""

import numpy as np

from .._runtime import Runtime
from .connected_subsets import ConnectedSubsets
from .decomposition import Decomposition
from .parent_sets import ParentSets


def exact_search(sets: ParentSets, runtime: Runtime) -> np.ndarray:
    """The row of each variable's parent set in an optimal graph."""
    decomposition = Decomposition(sets, runtime)
    choice = decomposition.sets.first_rows()[:-1]
    parts = [(rows, ConnectedSubsets(part)) for rows, part in decomposition.parts()]
    for rows, solver in reversed(parts):  # the largest first: refuse before any long work
        chosen = rows[solver.solve(runtime)]
        choice[decomposition.sets.children[chosen]] = chosen
    return decomposition.lift(choice)
