"""Cluster constraints, and the search for those that a fractional solution breaks.

A *cluster* C is any set of variables. In any DAG, its first k members have fewer than k parents in C. So at most
|C| - k members have k or more (Jaakkola et al. 2010 for k = 1; Bartlett and Cussens 2017).

A solution gives each parent set a weight. Its *support* is the sets with positive weight, held as `ParentSets` whose
scores are the weights.
"""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...._core.constants import NONE, padded
from ...._core.jit import allocating_kernel, kernel
from ...._core.runtime import Runtime, in_chunks
from ...candidates.parent_sets import ParentSets

_LEAST_WEIGHT = 1e-7  # a smaller one is within the solver's tolerance of 0
_LEAST_VIOLATION = 1e-3  # a constraint that is broken by less would hardly move the bound
_MOST_BRANCHES = 2_000  # for each root; more would find a few better clusters, in much more time
_MOST_PARENTS_FOR_CLIQUES = 8  # a larger set has too many subsets to count
_SIZE_COST = 0.02  # of a cluster of all variables; it favours the smaller of equal clusters, whose row is sparser
_UNDECIDED, _IN, _OUT = range(3)


class Cluster(NamedTuple):
    """The constraint that at most `limit` of the members have `k` or more parents among the members."""

    members: tuple[int, ...]
    k: int = 1

    @property
    def limit(self) -> float:
        return len(self.members) - self.k


def support_of(sets: ParentSets, weights: np.ndarray, least_weight: float) -> ParentSets:
    """Return the sets with more than this weight, with their weights in place of their scores."""
    rows = np.flatnonzero(weights > least_weight)
    return ParentSets(sets.children[rows], sets.parents[rows], weights[rows])


def constraint_rows(sets: ParentSets, clusters: list[Cluster]) -> sparse.csr_array:
    """Return a matrix (n_clusters, n_sets), with a 1 for each member's set that has k or more parents inside."""
    members = padded([cluster.members for cluster in clusters])  # (n_clusters, largest_size)
    least_inside = np.array([cluster.k for cluster in clusters], np.int64)
    first_set = sets.first_rows()
    n_sets_of = np.append(np.diff(first_set), 0)  # (n_variables + 1,); NONE has none
    row_starts = np.zeros(len(clusters) + 1, np.int64)
    columns = np.empty(n_sets_of[members].sum() + 1, np.int32)
    _fill_rows(sets.parents, first_set, members, least_inside, np.zeros(len(first_set), np.int8), row_starts, columns)
    n_entries = row_starts[-1]
    return sparse.csr_array((np.ones(n_entries), columns[:n_entries], row_starts), shape=(len(clusters), len(sets)))


@kernel
def _fill_rows(
    parents: np.ndarray,
    first_set: np.ndarray,
    members: np.ndarray,
    least_inside: np.ndarray,
    is_inside: np.ndarray,
    row_starts: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Fill the CSR arrays of `constraint_rows`. `is_inside`, (n_variables + 1,), is scratch space of zeros."""
    n_entries = 0
    for cluster in range(len(members)):
        for member in members[cluster]:
            is_inside[member] = member != NONE
        for member in members[cluster]:
            if member == NONE:
                break
            for row in range(first_set[member], first_set[member + 1]):
                n_inside = 0
                for place in range(parents.shape[1]):
                    n_inside += is_inside[parents[row, place]]
                columns[n_entries] = row
                n_entries += n_inside >= least_inside[cluster]  # a set with too few is overwritten by the next
        for member in members[cluster]:
            is_inside[member] = 0
        row_starts[cluster + 1] = n_entries


class _CyclicSupport(NamedTuple):
    """The support, without the parents that are in no cycle, indexed from both sides."""

    first_set: np.ndarray  # (n_variables + 1,): where each child's sets begin
    child: np.ndarray  # (n_sets,)
    weight: np.ndarray  # (n_sets,)
    first_parent: np.ndarray  # (n_sets + 1,): where each set begins in `parents`
    parents: np.ndarray  # (n_entries,)
    first_containing: np.ndarray  # (n_variables + 1,): where each variable begins in `containing`
    containing: np.ndarray  # (n_entries,): the sets that have that variable as a parent


def broken_clusters(sets: ParentSets, weights: np.ndarray, runtime: Runtime) -> list[Cluster]:
    """Return constraints that these weights on the sets break. For whole weights, there are none only in a DAG."""
    support = support_of(sets, weights, _LEAST_WEIGHT)
    cyclic_support, roots = _cyclic_part(support)
    found = np.zeros((len(roots), sets.n_variables), bool)  # a cluster around each root, or an empty row

    def work(first: int, stop: int) -> None:
        _best_clusters(cyclic_support, roots[first:stop], found[first:stop])

    in_chunks(runtime, len(roots), 1e-3, work)
    clusters = [Cluster(tuple(np.flatnonzero(row).tolist())) for row in found if row.any()]
    return list(dict.fromkeys(clusters)) + _broken_cliques(support)


def _cyclic_part(support: ParentSets) -> tuple[_CyclicSupport, np.ndarray]:
    """Return the support without the arcs that are in no cycle, and the variables that are in a cycle."""
    n_variables = support.n_variables
    rows, parents = support.members()
    children = support.children[rows]
    arcs = sparse.csr_array((np.ones(len(rows)), (children, parents)), shape=(n_variables, n_variables))
    _, component_of = connected_components(arcs, connection="strong")
    is_cyclic = component_of[parents] == component_of[children]
    entries = (np.ones(is_cyclic.sum()), (rows[is_cyclic], parents[is_cyclic]))
    by_parent = sparse.csc_array(entries, shape=(len(support), n_variables))
    by_set = by_parent.tocsr()
    cyclic_support = _CyclicSupport(
        first_set=support.first_rows(),
        child=support.children.astype(np.int64),
        weight=support.scores,
        first_parent=by_set.indptr.astype(np.int64),
        parents=by_set.indices.astype(np.int64),
        first_containing=by_parent.indptr.astype(np.int64),
        containing=by_parent.indices.astype(np.int64),
    )
    return cyclic_support, np.flatnonzero(np.bincount(component_of)[component_of] > 1)


def _broken_cliques(support: ParentSets) -> list[Cluster]:
    """Return the broken constraints, on three or four variables, that only one has all the others as parents."""
    totals: Counter = Counter()
    for child, parents, weight in zip(support.children.tolist(), support.as_lists(), support.scores, strict=True):
        if len(parents) > _MOST_PARENTS_FOR_CLIQUES:
            continue
        for n_others in (2, 3):
            for others in combinations(parents, n_others):
                totals[tuple(sorted((child, *others)))] += weight
    return [Cluster(members, len(members) - 1) for members, total in totals.items() if total > 1 + _LEAST_VIOLATION]


@allocating_kernel
def _best_clusters(support: _CyclicSupport, roots: np.ndarray, found: np.ndarray) -> None:
    """Mark in `found` the most broken cluster around each root, if one is found, by branch and bound.

    A cluster's *cost* is the weight that its members put on sets that lie wholly outside it, and a cost below 1 breaks
    the constraint. The search goes depth first. Each step puts a parent of some member in, and on the way back out.
    """
    first_set, child, weight, first_parent, parents, first_containing, containing = support
    n_variables = len(first_set) - 1
    n_sets = len(child)
    cost_per_member = _SIZE_COST / n_variables
    state = np.zeros(n_variables, np.int8)  # _UNDECIDED, _IN or _OUT
    path = np.empty(n_variables, np.int64)  # the variable that was decided at each depth
    certain_costs = np.empty(n_variables + 1)  # at each depth: the cost that no later step can avoid
    n_in = np.zeros(n_sets, np.int64)  # of each set's parents
    n_not_out = np.empty(n_sets, np.int64)
    weight_outside = np.zeros(n_variables)  # that each variable puts on sets whose parents are all out
    for row in range(n_sets):
        n_not_out[row] = first_parent[row + 1] - first_parent[row]
        if n_not_out[row] == 0:
            weight_outside[child[row]] += weight[row]

    for number in range(len(roots)):
        cost_to_beat = 1 - _LEAST_VIOLATION
        n_branches = 0
        depth = 0
        certain_costs[0] = 0.0
        entering = roots[number]
        while True:
            if entering != NONE:
                # Step down, with one more variable in.
                state[entering] = _IN
                path[depth] = entering
                for entry in range(first_containing[entering], first_containing[entering + 1]):
                    n_in[containing[entry]] += 1
                certain_costs[depth + 1] = certain_costs[depth] + weight_outside[entering] + cost_per_member
                depth += 1
                n_branches += 1
            else:
                # Undo the deepest step. If its variable was in, try it out; otherwise step up.
                last = path[depth - 1]
                was_in = state[last] == _IN
                goes_out = was_in and depth > 1 and n_branches < _MOST_BRANCHES
                certain_costs[depth] = certain_costs[depth - 1]
                for entry in range(first_containing[last], first_containing[last + 1]):
                    row = containing[entry]
                    if was_in:
                        n_in[row] -= 1
                    else:
                        if n_not_out[row] == 0:
                            weight_outside[child[row]] -= weight[row]
                        n_not_out[row] += 1
                    if goes_out:
                        n_not_out[row] -= 1
                        if n_not_out[row] == 0:
                            weight_outside[child[row]] += weight[row]
                            if state[child[row]] == _IN:
                                certain_costs[depth] += weight[row]
                state[last] = _OUT if goes_out else _UNDECIDED
                if not goes_out:
                    depth -= 1
                    if depth == 0:
                        break
                    continue

            entering = NONE
            cost = certain_costs[depth]
            if cost >= cost_to_beat:
                continue

            # The cluster as it stands also pays for the sets that no parent has entered yet.
            heaviest = NONE
            for member in path[:depth]:
                if state[member] != _IN:
                    continue
                for row in range(first_set[member], first_set[member + 1]):
                    if n_in[row] == 0 and n_not_out[row] > 0:
                        cost += weight[row]
                        if heaviest == NONE or weight[row] > weight[heaviest]:
                            heaviest = row
            if cost < cost_to_beat:
                cost_to_beat = cost - cost_per_member / 2
                for variable in range(n_variables):
                    found[number, variable] = state[variable] == _IN

            # Branch on the cheapest undecided parent in the heaviest of those sets.
            if heaviest != NONE:
                for entry in range(first_parent[heaviest], first_parent[heaviest + 1]):
                    parent = parents[entry]
                    is_cheaper = entering == NONE or weight_outside[parent] < weight_outside[entering]
                    if state[parent] == _UNDECIDED and is_cheaper:
                        entering = parent
