"""Cuts from supermodular functions on a few variables, for what cluster constraints leave fractional.

If m is supermodular on a cluster C, a variable's increment m(parents + itself) - m(parents) grows with its parents.
So in any DAG the increments sum to at most those of a full ordering, m(C). Cluster constraints are special cases.
The best m for a fractional solution comes from a small linear programme.
"""

import functools
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from ...._candidates.parent_sets import ParentSets
from ...._core.runtime import Runtime

_CLUSTER_SIZES = (5, 7)
_MOST_CLUSTERS = 24
_LEAST_VIOLATION = 2e-3


class Supermodular(NamedTuple):
    members: tuple[int, ...]
    values: tuple[float, ...]  # m, by bitmask over the members
    limit: float

    def row(self, sets: ParentSets) -> sparse.csr_array:
        rows, with_child, without = _masks(sets, self.members)
        increments = np.array(self.values)[with_child] - np.array(self.values)[without]
        kept = increments > 1e-9  # leaving out a term only loosens the cut
        return sparse.csr_array((increments[kept], rows[kept], [0, kept.sum()]), shape=(1, len(sets)))


def broken_supermodular(
    sets: ParentSets, weights: np.ndarray, rng: np.random.Generator, runtime: Runtime
) -> list[Supermodular]:
    used = weights > 1e-6
    support, cuts = ParentSets(sets.children[used], sets.parents[used], weights[used]), []
    for members in _tangled_clusters(support, rng):
        runtime.check_time()
        rows, with_child, without = _masks(support, members)
        n_subsets, convexity = 2 ** len(members), _supermodularity(len(members))
        worth = np.bincount(with_child, support.scores[rows], n_subsets)
        worth -= np.bincount(without, support.scores[rows], n_subsets)
        bounds = [(0, 1 if mask & (mask - 1) else 0) for mask in range(n_subsets - 1)] + [(1, 1)]
        best = optimize.linprog(-worth, -convexity, np.zeros(convexity.shape[0]), bounds=bounds, method="highs-ds")
        if best.success and -best.fun > 1 + _LEAST_VIOLATION:
            values = best.x.round(12)
            slack = len(members) ** 2 * max(0.0, -(convexity @ values).min())  # m is supermodular only to rounding
            cuts.append(Supermodular(members, tuple(values.tolist()), 1 + slack))
    return cuts


def _masks(sets: ParentSets, members: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The members' rows of `sets`, and the part of each family within the cluster: with the child, and without."""
    bit = np.zeros(sets.n_variables + 1, np.int64)
    bit[list(members)] = 1 << np.arange(len(members))
    rows = np.flatnonzero(bit[sets.children])
    without = bit[sets.parents[rows]].sum(axis=1)
    return rows, without + bit[sets.children[rows]], without


@functools.cache
def _supermodularity(size: int) -> sparse.csr_array:
    """Rows m(A + u + v) - m(A + u) - m(A + v) + m(A), which must not be negative."""
    pairs = combinations([1 << place for place in range(size)], 2)
    corners = np.array([(a + u + v, a + u, a + v, a) for u, v in pairs for a in range(2**size) if not a & (u + v)])
    signs, starts = np.tile([1.0, -1, -1, 1], len(corners)), 4 * np.arange(len(corners) + 1)
    return sparse.csr_array((signs, corners.ravel(), starts), shape=(len(corners), 2**size))


def _tangled_clusters(support: ParentSets, rng: np.random.Generator) -> list[tuple[int, ...]]:
    """Around variables with fractional weights, the variables that they are most tied to."""
    rows, parents = support.members()
    n, doubt = support.n_variables, support.scores * (1.2 - support.scores)
    ties = sparse.csr_array((doubt[rows], (support.children[rows], parents)), shape=(n, n))
    ties = (ties + ties.T).tocsr()
    clusters = []
    for root in rng.permutation(np.unique(support.children[support.scores < 1 - 1e-6]))[:_MOST_CLUSTERS].tolist():
        members, pull = [root], np.zeros(n)
        while len(members) < max(_CLUSTER_SIZES):
            span = slice(ties.indptr[members[-1]], ties.indptr[members[-1] + 1])
            pull[ties.indices[span]] += ties.data[span] * rng.uniform(0.5, 1.5, span.stop - span.start)
            pull[members] = 0
            if not pull.any():
                break
            members.append(int(pull.argmax()))
        clusters += [tuple(sorted(members[:size])) for size in _CLUSTER_SIZES if len(members) > 2]
    return list(dict.fromkeys(clusters))
