"""COS: reduce the problem, then solve each part to optimality."""

import math

import numpy as np

from .._runtime import OutOfTime, Runtime, TooLarge
from .best_parents import BestParents
from .connected_subsets import optimal_graph
from .decomposition import Decomposition
from .insertion import insertion_search
from .parent_sets import ParentSets
from .prices import Prices


def exact_search(sets: ParentSets, rng: np.random.Generator, runtime: Runtime) -> tuple[np.ndarray, float | None]:
    """Each variable's row of `sets`; and None if that graph is optimal, else how much higher the optimum may be."""
    decomposition = Decomposition(sets, runtime)
    reduced = decomposition.sets
    choice, gaps = reduced.first_rows()[:-1], []
    for rows, part in decomposition.parts():
        best = insertion_search(part, rng, runtime)
        f = BestParents.of(part)
        prices, known_score = Prices.of(part, f), float(part.scores[best].sum())
        try:
            best = optimal_graph(f, prices, known_score, runtime)
        except (OutOfTime, TooLarge):
            if runtime.seconds_left() == math.inf:
                raise
            runtime.timed_out = True  # with a time limit, the caller has asked for the best so far
            gaps.append(max(0.0, prices.bound() - known_score))
        choice[reduced.children[rows[best]]] = rows[best]
    return decomposition.lift(choice), sum(gaps) if gaps else None
