"""Cuts from supermodular functions on a few variables, for what cluster constraints leave fractional.

If m is supermodular on a cluster C, a variable's increment m(parents + itself) - m(parents) grows with its parents.
So in any DAG the increments sum to at most those of a full ordering, m(C). Cluster constraints are special cases.
The best m for a fractional solution comes from a small linear programme.

A subset of the cluster is written as a *mask*: a number with a bit for each member.
"""

import functools
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from ...._core.runtime import Runtime
from ...candidates.parent_sets import ParentSets
from .clusters import support_of

_CLUSTER_SIZES = (5, 7)  # each further member allows stronger cuts, and doubles the size of the small programme
_MOST_ROOTS = 24  # of clusters, in one call; more would take longer than the rounds that they save
_LEAST_VIOLATION = 2e-3  # a cut that is broken by less would hardly move the bound
_WEIGHT_TOLERANCE = 1e-6  # a weight this close to 0 or 1 is whole
_LEAST_INCREMENT = 1e-9  # a smaller one is left out of a cut's row, which only loosens the cut


class Supermodular(NamedTuple):
    """The cut that the members' increments of m sum to at most `limit`."""

    members: tuple[int, ...]
    values: tuple[float, ...]  # m, by mask
    limit: float

    def row(self, sets: ParentSets) -> sparse.csr_array:
        """Return each set's increment, as a matrix (1, n_sets)."""
        rows, family_masks, parent_masks = _masks(sets, self.members)
        values = np.array(self.values)
        increments = values[family_masks] - values[parent_masks]
        is_kept = increments > _LEAST_INCREMENT
        return sparse.csr_array((increments[is_kept], rows[is_kept], [0, is_kept.sum()]), shape=(1, len(sets)))


def broken_supermodular(
    sets: ParentSets, weights: np.ndarray, rng: np.random.Generator, runtime: Runtime
) -> list[Supermodular]:
    """Return cuts that these weights on the sets break."""
    support = support_of(sets, weights, _WEIGHT_TOLERANCE)
    cuts = []
    for members in _tangled_clusters(support, rng):
        runtime.check_time()
        cut = _most_broken_cut(support, members)
        if cut is not None:
            cuts.append(cut)
    return cuts


def _most_broken_cut(support: ParentSets, members: tuple[int, ...]) -> Supermodular | None:
    """Return the cut on this cluster whose weighted increments sum highest, if that breaks it."""
    n_subsets = 2 ** len(members)
    rows, family_masks, parent_masks = _masks(support, members)
    weights = support.scores[rows]
    objective = np.bincount(family_masks, weights, n_subsets) - np.bincount(parent_masks, weights, n_subsets)

    # m is scaled to be 0 on subsets of at most one member, and 1 on the whole cluster.
    bounds = [(0, 1 if mask.bit_count() > 1 else 0) for mask in range(n_subsets - 1)] + [(1, 1)]
    conditions = _supermodularity(len(members))
    best = optimize.linprog(-objective, -conditions, np.zeros(conditions.shape[0]), bounds=bounds, method="highs-ds")
    if not best.success or -best.fun <= 1 + _LEAST_VIOLATION:
        return None
    values = best.x.round(12)
    worst_rounding = max(0.0, -(conditions @ values).min())  # m is supermodular only up to this
    return Supermodular(members, tuple(values.tolist()), 1 + len(members) ** 2 * worst_rounding)


def _masks(sets: ParentSets, members: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the members' rows of `sets`, and for each the masks of its family and its parents within the cluster."""
    bit_of = np.zeros(sets.n_variables + 1, np.int64)  # 0 for other variables, and for NONE
    bit_of[list(members)] = 1 << np.arange(len(members))
    rows = np.flatnonzero(bit_of[sets.children])
    parent_masks = bit_of[sets.parents[rows]].sum(axis=1)
    return rows, parent_masks + bit_of[sets.children[rows]], parent_masks


@functools.cache
def _supermodularity(size: int) -> sparse.csr_array:
    """Return a row for each m(A + u + v) - m(A + u) - m(A + v) + m(A). None of them may be negative."""
    corners = []
    for u, v in combinations([1 << place for place in range(size)], 2):
        for rest in range(2**size):
            if not rest & (u + v):
                corners.append((rest + u + v, rest + u, rest + v, rest))
    signs = np.tile([1.0, -1, -1, 1], len(corners))
    row_starts = 4 * np.arange(len(corners) + 1)
    return sparse.csr_array((signs, np.ravel(corners), row_starts), shape=(len(corners), 2**size))


def _tangled_clusters(support: ParentSets, rng: np.random.Generator) -> list[tuple[int, ...]]:
    """Return clusters around random variables with fractional weights, of those that each is most tied to."""
    n_variables = support.n_variables
    weights = support.scores
    rows, parents = support.members()
    strengths = weights * (1.2 - weights)  # greatest for a fractional set; a whole one still counts a little
    arcs = sparse.csr_array((strengths[rows], (support.children[rows], parents)), shape=(n_variables, n_variables))
    ties = (arcs + arcs.T).tocsr()
    undecided = np.unique(support.children[weights < 1 - _WEIGHT_TOLERANCE])
    clusters = []
    for root in rng.permutation(undecided)[:_MOST_ROOTS].tolist():
        members = _grown_cluster(ties, root, rng)
        if len(members) > 2:
            clusters += [tuple(sorted(members[:size])) for size in _CLUSTER_SIZES]
    return list(dict.fromkeys(clusters))


def _grown_cluster(ties: sparse.csr_array, root: int, rng: np.random.Generator) -> list[int]:
    """Return members in order of entry. Each has the strongest ties to the earlier ones, give or take some noise."""
    members = [root]
    pull = np.zeros(ties.shape[0])  # (n_variables,)
    while len(members) < max(_CLUSTER_SIZES):
        newest = members[-1]
        entries = slice(ties.indptr[newest], ties.indptr[newest + 1])
        neighbours = ties.indices[entries]
        pull[neighbours] += ties.data[entries] * rng.uniform(0.5, 1.5, len(neighbours))
        pull[members] = 0
        if not pull.any():
            break
        members.append(int(pull.argmax()))
    return members
