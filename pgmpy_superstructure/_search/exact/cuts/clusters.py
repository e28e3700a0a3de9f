"""Cluster constraints, and the search for those that a fractional solution breaks.

In any DAG, the first k members of a cluster C have fewer than k parents in C. So at most |C| - k members have k
or more (Jaakkola et al. 2010 for k = 1; Bartlett and Cussens 2017).
"""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...._candidates.parent_sets import ParentSets
from ...._core.constants import NONE, padded
from ...._core.jit import allocating_kernel, kernel
from ...._core.runtime import Runtime, in_chunks

_LEAST_VIOLATION = 1e-3
_MOST_BRANCHES = 2_000  # for each root
_IN, _OUT = 1, 2


class Cluster(NamedTuple):
    members: tuple[int, ...]
    k: int = 1

    @property
    def limit(self) -> float:
        return len(self.members) - self.k


def constraint_rows(sets: ParentSets, clusters: list[Cluster]) -> sparse.csr_array:
    """A row for each cluster, with a 1 for each of its members' sets that has k or more parents in it."""
    members, first = padded([cluster.members for cluster in clusters]), sets.first_rows()
    least = np.array([cluster.k for cluster in clusters], np.int64)
    start = np.zeros(len(clusters) + 1, np.int64)
    columns = np.empty(np.append(np.diff(first), 0)[members].sum() + 1, np.int32)
    _fill_rows(sets.parents, first, members, least, np.zeros(len(first), np.int8), start, columns)
    return sparse.csr_array((np.ones(start[-1]), columns[: start[-1]], start), shape=(len(clusters), len(sets)))


@kernel
def _fill_rows(
    parents: np.ndarray,
    first: np.ndarray,
    members: np.ndarray,
    least: np.ndarray,
    inside: np.ndarray,
    start: np.ndarray,
    columns: np.ndarray,
) -> None:
    count = 0
    for cluster in range(len(members)):
        for member in members[cluster]:
            inside[member] = member != NONE
        for member in members[cluster]:
            for row in range(first[member], first[member + 1] if member != NONE else 0):
                n_inside = 0
                for place in range(parents.shape[1]):
                    n_inside += inside[parents[row, place]]
                columns[count] = row
                count += n_inside >= least[cluster]
        for member in members[cluster]:
            inside[member] = 0
        start[cluster + 1] = count


def broken_clusters(sets: ParentSets, weights: np.ndarray, runtime: Runtime) -> list[Cluster]:
    """Constraints that these weights on the sets break. For whole weights, there are none only in a DAG."""
    used = np.flatnonzero(weights > 1e-7)
    support, n = ParentSets(sets.children[used], sets.parents[used], weights[used]), sets.n_variables
    rows, parents = support.members()
    arcs = sparse.csr_array((np.ones(len(rows)), (support.children[rows], parents)), shape=(n, n))
    component = connected_components(arcs, connection="strong")[1]
    cyclic = component[parents] == component[support.children[rows]]
    holders = sparse.csc_array((np.ones(cyclic.sum()), (rows[cyclic], parents[cyclic])), shape=(len(used), n))
    members = holders.tocsr()
    problem = _Support(
        support.first_rows(),
        support.children.astype(np.int64),
        support.scores,
        *(part.astype(np.int64) for part in (members.indptr, members.indices, holders.indptr, holders.indices)),
    )
    roots = np.flatnonzero(np.bincount(component)[component] > 1)
    found = np.zeros((len(roots), n), bool)
    in_chunks(runtime, len(roots), 1e-3, lambda a, b: _best_clusters(problem, roots[a:b], found[a:b]))
    clusters = [Cluster(tuple(np.flatnonzero(row).tolist())) for row in found if row.any()]
    return list(dict.fromkeys(clusters)) + _broken_cliques(support)


def _broken_cliques(support: ParentSets) -> list[Cluster]:
    """k = |C| - 1: only one member of a cluster has all the others as parents."""
    totals: Counter = Counter()
    for child, parents, weight in zip(support.children.tolist(), support.as_lists(), support.scores, strict=True):
        for size in (2, 3) if len(parents) <= 8 else ():
            for others in combinations(parents, size):
                totals[tuple(sorted((child, *others)))] += weight
    return [Cluster(members, len(members) - 1) for members, total in totals.items() if total > 1 + _LEAST_VIOLATION]


class _Support(NamedTuple):
    """The sets with weight, less the parents that are in no cycle."""

    first_set: np.ndarray
    child: np.ndarray
    weight: np.ndarray
    first_member: np.ndarray
    members: np.ndarray
    first_holder: np.ndarray
    holders: np.ndarray  # for each variable, the sets that it is in


@allocating_kernel
def _best_clusters(support: _Support, roots: np.ndarray, found: np.ndarray) -> None:
    """For each root, branch and bound for the cluster around it whose members put least weight on sets wholly
    outside it. Less than 1 breaks the constraint. Each step puts a parent of a member in, and later out."""
    first_set, child, weight, first_member, members, first_holder, holders = support
    n = len(first_set) - 1
    per_member = 0.02 / n  # of equal clusters the smaller makes the sparser row
    state, path, costs = np.zeros(n, np.int8), np.empty(n, np.int64), np.empty(n + 1)
    n_in, n_left = np.zeros(len(child), np.int64), np.empty(len(child), np.int64)  # members in; members not out
    outside = np.zeros(n)  # each variable's weight on sets with every member out
    for row in range(len(child)):
        n_left[row] = first_member[row + 1] - first_member[row]
        outside[child[row]] += weight[row] * (n_left[row] == 0)
    for number in range(len(roots)):
        best, branches, depth, chosen = 1 - _LEAST_VIOLATION, 0, 0, roots[number]
        costs[0] = 0.0
        while True:
            if chosen != NONE:
                state[chosen], path[depth] = _IN, chosen
                for at in range(first_holder[chosen], first_holder[chosen + 1]):
                    n_in[holders[at]] += 1
                costs[depth + 1] = costs[depth] + outside[chosen] + per_member
                depth, branches = depth + 1, branches + 1
            else:  # undo the deepest step; a variable that was in is then tried out
                last = path[depth - 1]
                was_in = state[last] == _IN
                goes_out = was_in and depth > 1 and branches < _MOST_BRANCHES
                costs[depth] = costs[depth - 1]
                for at in range(first_holder[last], first_holder[last + 1]):
                    row = holders[at]
                    n_in[row] -= was_in
                    if goes_out:
                        n_left[row] -= 1
                        if n_left[row] == 0:
                            outside[child[row]] += weight[row]
                            costs[depth] += weight[row] * (state[child[row]] == _IN)
                    elif not was_in:
                        outside[child[row]] -= weight[row] * (n_left[row] == 0)
                        n_left[row] += 1
                state[last] = _OUT if goes_out else 0
                if not goes_out:
                    depth -= 1
                    if depth == 0:
                        break
                    continue
            chosen, heaviest, cost = NONE, NONE, costs[depth]
            if cost >= best:
                continue
            for member in path[:depth]:
                for row in range(first_set[member], first_set[member + 1] if state[member] == _IN else 0):
                    if n_in[row] == 0 and n_left[row] > 0:
                        cost += weight[row]
                        if heaviest == NONE or weight[row] > weight[heaviest]:
                            heaviest = row
            if cost < best:
                best = cost - per_member / 2
                for variable in range(n):
                    found[number, variable] = state[variable] == _IN
            for at in range(first_member[heaviest], first_member[heaviest + 1] if heaviest != NONE else 0):
                if state[members[at]] == 0 and (chosen == NONE or outside[members[at]] < outside[chosen]):
                    chosen = members[at]
