"""Raise the bound without the solver, and find clusters on the way (Trösser, de Givry and Katsirelos 2021).

Equivalent graphs tie, so the solver can dodge one cut after another at no cost. This looks at all the ties at once:
if the sets that add no loss admit no DAG, some cluster has no source among them, and its cheapest source is a loss.
"""

import numpy as np

from ...._candidates.parent_sets import ParentSets
from ...._core.constants import NONE
from ...._core.jit import allocating_kernel, inner_kernel
from .clusters import Cluster

_NO_LOSS = 1e-7  # the solver's own tolerance
_MOST_CLUSTERS = 100  # in one call; later ones prove ever less
_STRIDE = 37  # each cluster is shrunk from another variable on, so that they differ


def ascend(sets: ParentSets, added_loss: np.ndarray) -> tuple[list[Cluster], float]:
    """Returns the clusters and the further loss that they prove. `added_loss` is lowered to match."""
    found, losses = np.zeros((_MOST_CLUSTERS, sets.n_variables + 1), bool), np.zeros(_MOST_CLUSTERS)
    _ascend(sets.children, sets.parents, sets.first_rows(), added_loss, found, losses)
    return [Cluster(tuple(np.flatnonzero(row).tolist())) for row in found[losses > 0]], float(losses.sum())


@inner_kernel
def _peel(children: np.ndarray, parents: np.ndarray, free: np.ndarray, inside: np.ndarray) -> int:
    """Take out, again and again, each variable with a `free` set wholly outside. The free sets of those that
    stay move to the front, and their number is returned."""
    count, changed = len(free), True
    while changed:
        changed, at = False, 0
        while at < count:
            row = free[at]
            is_outside = inside[children[row]]
            for place in range(parents.shape[1] if is_outside else 0):
                is_outside &= not inside[parents[row, place]]
            if is_outside:
                inside[children[row]], changed = False, True
            if inside[children[row]]:
                at += 1
            else:
                count -= 1
                free[at], free[count] = free[count], row
    return count


@allocating_kernel
def _ascend(
    children: np.ndarray,
    parents: np.ndarray,
    first: np.ndarray,
    added_loss: np.ndarray,
    found: np.ndarray,
    losses: np.ndarray,
) -> None:
    n = len(first) - 1
    free, trial, sources = (
        np.empty(len(children), np.int64),
        np.zeros(n + 1, np.bool_),
        np.empty(len(children), np.int64),
    )
    for number in range(len(losses)):
        inside, count = found[number], 0
        for row in range(len(children)):
            inside[children[row]], free[count] = True, row
            count += added_loss[row] < _NO_LOSS
        inside[NONE] = False
        count = _peel(children, parents, free[:count], inside)
        if count == 0:
            return
        for step in range(n):  # shrink the cluster until every member is needed
            variable = (step + _STRIDE * number) % n
            if inside[variable]:
                for other in range(n):
                    trial[other] = inside[other] and other != variable
                left = _peel(children, parents, free[:count], trial)
                for other in range(n if left else 0):
                    inside[other] = trial[other]
                count = left if left else count
        n_sources, least = 0, np.inf
        for variable in range(n):
            for row in range(first[variable], first[variable + 1] if inside[variable] else 0):
                is_outside = True
                for place in range(parents.shape[1]):
                    is_outside &= not inside[parents[row, place]]
                if is_outside:
                    sources[n_sources], least = row, min(least, added_loss[row])
                    n_sources += 1
        losses[number] = least
        if least == np.inf:
            return
        for row in sources[:n_sources]:
            added_loss[row] -= least
