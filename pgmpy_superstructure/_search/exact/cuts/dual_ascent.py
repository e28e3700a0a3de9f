"""Tightens the bound without the solver, and finds clusters on the way (Trösser, de Givry and Katsirelos 2021).

Equivalent graphs tie, so the solver can dodge one cut after another at no cost. This looks at all the ties at once.
Call a set *free* if it adds no loss, and a *source* of a cluster if it is a member's set with no parent in the cluster.
Every DAG uses a source of every cluster. So if the free sets admit no DAG, some cluster has no free source, and every
DAG loses at least what that cluster's cheapest source adds.
"""

import numpy as np

from ...._core.constants import NONE
from ...._core.jit import allocating_kernel, inner_kernel
from ...candidates.parent_sets import ParentSets
from .clusters import Cluster

_MOST_FREE_LOSS = 1e-7  # the solver's own tolerance
_MOST_CLUSTERS = 100  # in one call; later ones prove ever less, and fewer would take more rounds of the solver
_STRIDE = 37  # each cluster starts shrinking this many variables after the last, so that they differ


def ascend(sets: ParentSets, added_loss: np.ndarray) -> tuple[list[Cluster], float]:
    """Return clusters and the further loss that they prove. `added_loss`, (n_sets,), is lowered to match."""
    found = np.zeros((_MOST_CLUSTERS, sets.n_variables + 1), bool)  # masks of members, with a last column for NONE
    losses = np.zeros(_MOST_CLUSTERS)
    _ascend(sets.children, sets.parents, sets.first_rows(), added_loss, found, losses)
    clusters = [Cluster(tuple(np.flatnonzero(row).tolist())) for row in found[losses > 0]]
    return clusters, float(losses.sum())


@inner_kernel
def _peel(children: np.ndarray, parents: np.ndarray, free_rows: np.ndarray, is_inside: np.ndarray) -> int:
    """Take out of the cluster `is_inside`, again and again, each member that has a free source.

    The free sets of the members that stay are moved to the front of `free_rows`. Return their number.
    """
    n_kept = len(free_rows)
    has_shrunk = True
    while has_shrunk:
        has_shrunk = False
        index = 0
        while index < n_kept:
            row = free_rows[index]
            child = children[row]
            if is_inside[child]:
                is_source = True
                for place in range(parents.shape[1]):
                    is_source &= not is_inside[parents[row, place]]
                if is_source:
                    is_inside[child] = False
                    has_shrunk = True
            if is_inside[child]:
                index += 1
            else:
                n_kept -= 1
                free_rows[index] = free_rows[n_kept]
                free_rows[n_kept] = row
    return n_kept


@allocating_kernel
def _ascend(
    children: np.ndarray,
    parents: np.ndarray,
    first_set: np.ndarray,
    added_loss: np.ndarray,
    found: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Fill `found` and `losses` with one cluster after another, until the free sets admit a DAG."""
    n_variables = len(first_set) - 1
    n_sets = len(children)
    free_rows = np.empty(n_sets, np.int64)
    source_rows = np.empty(n_sets, np.int64)
    smaller = np.zeros(n_variables + 1, np.bool_)  # a cluster on trial
    for number in range(len(losses)):
        # Begin with all variables, and peel them down to a cluster that has no free source.
        is_inside = found[number]
        n_free = 0
        for row in range(n_sets):
            is_inside[children[row]] = True
            free_rows[n_free] = row
            n_free += added_loss[row] < _MOST_FREE_LOSS  # a set that is not free is overwritten by the next
        is_inside[NONE] = False
        n_free = _peel(children, parents, free_rows[:n_free], is_inside)
        if n_free == 0:
            return

        # Shrink the cluster until every member is needed.
        for step in range(n_variables):
            variable = (step + _STRIDE * number) % n_variables
            if not is_inside[variable]:
                continue
            for other in range(n_variables):
                smaller[other] = is_inside[other] and other != variable
            n_free_in_smaller = _peel(children, parents, free_rows[:n_free], smaller)
            if n_free_in_smaller > 0:
                n_free = n_free_in_smaller
                for other in range(n_variables):
                    is_inside[other] = smaller[other]

        # Its cheapest source is a certain loss, which is moved from all its sources into the bound.
        n_sources = 0
        least_loss = np.inf
        for variable in range(n_variables):
            if not is_inside[variable]:
                continue
            for row in range(first_set[variable], first_set[variable + 1]):
                is_source = True
                for place in range(parents.shape[1]):
                    is_source &= not is_inside[parents[row, place]]
                if is_source:
                    source_rows[n_sources] = row
                    n_sources += 1
                    least_loss = min(least_loss, added_loss[row])
        losses[number] = least_loss
        if least_loss == np.inf:  # no source is allowed, so there is no DAG at all
            return
        for row in source_rows[:n_sources]:
            added_loss[row] -= least_loss
