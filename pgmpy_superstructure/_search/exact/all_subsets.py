"""The optimum over a few variables, by dynamic programming over all their subsets (Silander and Myllymäki 2006).

Every DAG has a *sink*, a variable with no child. So the best graph on a subset is, for the best choice of sink, the
sink's best parent set within the rest plus the best graph on the rest. A subset is a number with a bit for each member.

This is plain NumPy, so a small table needs no search kernel compiled.
"""

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..candidates.parent_sets import ParentSets

MOST_VARIABLES = 13
"""Up to here it takes milliseconds. Each further variable doubles that."""


def best_graph(sets: ParentSets) -> np.ndarray:
    """Return each variable's row of `sets` in an optimal graph."""
    n_variables = sets.n_variables
    variables = np.arange(n_variables)
    subsets = np.arange(2**n_variables)
    best_rows = _best_rows(sets)
    set_scores = np.append(sets.scores, -np.inf)
    graph_scores = np.full(len(subsets), -np.inf)  # of the best graph on each subset
    graph_scores[0] = 0

    def scores_by_sink(chosen: np.ndarray) -> np.ndarray:
        """Return the best score of each chosen subset with each variable as its sink: (n_chosen, n_variables)."""
        rest = chosen[:, None] ^ (1 << variables)
        is_member = rest < chosen[:, None]
        return np.where(is_member, graph_scores[rest] + set_scores[best_rows[variables, rest]], -np.inf)

    sizes = ((subsets[:, None] >> variables) & 1).sum(axis=1)
    for size in range(1, n_variables + 1):
        graph_scores[sizes == size] = scores_by_sink(subsets[sizes == size]).max(axis=1)

    # Take sinks off the whole set. Of tied ones take the last, so that rounding does not choose among equal graphs.
    choice = np.empty(n_variables, np.int64)
    remaining = 2**n_variables - 1
    while remaining:
        is_best = scores_by_sink(np.array([remaining]))[0] >= graph_scores[remaining] - MIN_GAIN / n_variables
        sink = int(np.flatnonzero(is_best)[-1])
        remaining ^= 1 << sink
        choice[sink] = best_rows[sink, remaining]
    return choice


def _best_rows(sets: ParentSets) -> np.ndarray:
    """Return the row of each variable's best set within each subset, (n_variables, n_subsets), or else `len(sets)`."""
    n_variables = sets.n_variables
    as_subsets = np.where(sets.parents == NONE, 0, 1 << sets.parents.clip(min=0)).sum(axis=1)
    rows = np.full((n_variables, 2**n_variables), len(sets))
    np.minimum.at(rows, (sets.children, as_subsets), np.arange(len(sets)))  # an earlier row is a better set
    for variable in range(n_variables):
        split = rows.reshape(n_variables, -1, 2, 2**variable)  # a view, whose third axis is this variable's bit
        without_variable = split[:, :, 0]
        with_variable = split[:, :, 1]
        np.minimum(without_variable, with_variable, out=with_variable)
    return rows
