"""Exact reductions that leave only the parts of a problem where cycles are at stake.

An arc between strong components of the candidate-parent graph is in no cycle, so it drops out of its
set. A variable with one neighbour has two outcomes, by whether that neighbour takes it as a parent, so
it folds into the neighbour's scores. Either step can leave sets dominated and so start the other again.
"""

import contextlib
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._candidates.best_parents import undominated
from ..._candidates.parent_sets import ParentSets
from ..._core.constants import NONE
from ..._core.runtime import OutOfTime, Runtime


class Decomposition:
    """`sets` is the reduced problem, over the same variables and with the same optimum."""

    def __init__(self, original: ParentSets, runtime: Runtime) -> None:
        self.sets = self._original = original
        self._origin = np.arange(len(original))
        self._folds: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        while self._drop_acyclic_arcs() or self._fold_leaves():
            self._select(self.sets.ranking())
            self._select(np.isfinite(self.sets.scores))
            with contextlib.suppress(OutOfTime):
                self._select(undominated(self.sets, runtime))

    def parts(self) -> Iterator[tuple[np.ndarray, ParentSets]]:
        """Each independent part, smallest first: its rows of `sets`, and those with variables numbered from 0."""
        sizes = np.bincount(self._component)
        for component in sorted(np.flatnonzero(sizes > 1), key=sizes.__getitem__):
            inside = self._component == component
            rows = np.flatnonzero(inside[self.sets.children])
            number = np.append(np.cumsum(inside) - 1, NONE).astype(np.int32)
            part = self.sets[rows]
            yield rows, ParentSets(number[part.children], number[part.parents], part.scores)

    def lift(self, choice: np.ndarray) -> np.ndarray:
        """From a row of `sets` for each variable to a row of the original sets."""
        choice = self._origin[choice]
        for leaves, hubs, without_hub in reversed(self._folds):
            taken = (self._original.parents[choice[hubs]] == leaves[:, None]).any(axis=1)
            choice[leaves[taken]] = without_hub[taken]
        return choice

    def _select(self, rows: np.ndarray) -> None:
        self.sets, self._origin = self.sets[rows], self._origin[rows]

    def _arcs(self) -> sparse.csr_array:
        rows, parents = self.sets.members()
        n = self.sets.n_variables
        return sparse.csr_array((np.ones(len(rows), bool), (self.sets.children[rows], parents)), shape=(n, n))

    def _drop_acyclic_arcs(self) -> bool:
        sets = self.sets
        self._component = connected_components(self._arcs(), connection="strong")[1]
        crossing = (sets.parents != NONE) & (self._component[sets.parents] != self._component[sets.children, None])
        self.sets = ParentSets(sets.children, np.where(crossing, NONE, sets.parents), sets.scores)
        return bool(crossing.any())

    def _fold_leaves(self) -> bool:
        sets, arcs = self.sets, self._arcs()
        edges = (arcs + arcs.T).tocsr()
        degree = np.diff(edges.indptr)
        leaves = np.flatnonzero(degree == 1)
        hubs = edges.indices[edges.indptr[leaves]]
        one_of_a_pair = (degree[hubs] > 1) | (hubs < leaves)
        leaves, hubs = leaves[one_of_a_pair], hubs[one_of_a_pair]
        best = sets.first_rows()[leaves]
        # Each child's best row that needs no parent; NONE, with a score of -inf, where an arc is required.
        alone = np.full(sets.n_variables, NONE)
        empty_rows = np.flatnonzero((sets.parents == NONE).all(axis=1))[::-1]
        alone[sets.children[empty_rows]] = empty_rows
        loss = np.zeros(sets.n_variables + 1)
        loss[leaves] = np.append(sets.scores, -np.inf)[alone[leaves]] - sets.scores[best]
        is_leaf = np.zeros(sets.n_variables + 1, bool)
        is_leaf[leaves] = True
        self._folds.append((leaves, hubs, self._origin[alone[leaves]]))
        parents = np.where(is_leaf[sets.parents] | is_leaf[sets.children, None], NONE, sets.parents)
        self.sets = ParentSets(sets.children, parents, sets.scores + loss[sets.parents].sum(axis=1))
        return len(leaves) > 0
