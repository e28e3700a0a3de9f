"""The optimum over a few variables, by dynamic programming over all their subsets (Silander and Myllymäki 2006).

It is plain NumPy, so a small table needs no search kernel compiled.
"""

import numpy as np

from ..._candidates.parent_sets import ParentSets
from ..._core.constants import MIN_GAIN, NONE

MOST_VARIABLES = 13
"""Up to here it takes milliseconds."""


def best_graph(sets: ParentSets) -> np.ndarray:
    """The row of each variable's parent set."""
    n = sets.n_variables
    variables, subsets = np.arange(n), np.arange(2**n)
    masks = np.where(sets.parents == NONE, 0, 1 << sets.parents.clip(min=0)).sum(axis=1)
    rows = np.full((n, 2**n), len(sets))  # F_p: the first row, and so the best, within each subset
    np.minimum.at(rows, (sets.children, masks), np.arange(len(sets)))
    for variable in variables:
        halves = rows.reshape(n, -1, 2, 2**variable)
        np.minimum(halves[:, :, 0], halves[:, :, 1], out=halves[:, :, 1])
    scores, best = np.append(sets.scores, -np.inf), np.full(2**n, -np.inf)
    best[0] = 0

    def as_sinks(within: np.ndarray) -> np.ndarray:
        """Subset x variable."""
        rest = within[:, None] ^ (1 << variables)
        return np.where(rest < within[:, None], best[rest] + scores[rows[variables, rest]], -np.inf)

    sizes = ((subsets[:, None] >> variables) & 1).sum(axis=1)
    for size in range(1, n + 1):
        best[sizes == size] = as_sinks(subsets[sizes == size]).max(axis=1)
    choice, left = np.empty(n, np.int64), 2**n - 1
    while left:  # rounding must not choose among equivalent graphs
        sink = int(np.flatnonzero(as_sinks(np.array([left]))[0] >= best[left] - MIN_GAIN / n)[-1])
        left ^= 1 << sink
        choice[sink] = rows[sink, left]
    return choice
