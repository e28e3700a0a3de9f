"""Exact reductions that leave only the parts of a problem where cycles are at stake.

An arc between strong components of the candidate-parent graph is in no cycle, so it drops out of its set.

A *leaf* is a variable with one neighbour, its *hub*. It has two outcomes: its best set or, if the hub takes it as a
parent, no parents. So it *folds* into the hub, whose sets that contain the leaf pay the difference.

Either step can leave sets dominated, and so make the other possible again.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._core.constants import NONE
from ..._core.runtime import OutOfTime, Runtime
from ..candidates.best_parents import undominated
from ..candidates.parent_sets import ParentSets


class _Fold(NamedTuple):
    """One round of folding. Each array is (n_leaves,)."""

    leaves: np.ndarray
    hubs: np.ndarray
    rows_without_hub: np.ndarray  # of the original sets: what each leaf gets if its hub takes it as a parent


class Decomposition:
    """Reduces a problem. `sets` is the result, over the same variables and with the same optimum."""

    def __init__(self, original: ParentSets, runtime: Runtime) -> None:
        self.sets = original
        self._original = original
        self._original_rows = np.arange(len(original))  # for each row of `sets`
        self._folds: list[_Fold] = []
        while self._drop_acyclic_arcs() or self._fold_leaves():
            self._select(self.sets.ranking())
            self._select(np.isfinite(self.sets.scores))
            with contextlib.suppress(OutOfTime):
                self._select(undominated(self.sets, runtime))

    def parts(self) -> Iterator[tuple[np.ndarray, ParentSets]]:
        """Yield each independent part, smallest first: its rows of `sets`, and its sets with variables from 0."""
        sizes = np.bincount(self._component_of)
        for component in sorted(np.flatnonzero(sizes > 1), key=lambda component: sizes[component]):
            is_inside = self._component_of == component
            rows = np.flatnonzero(is_inside[self.sets.children])
            new_number = np.append(np.cumsum(is_inside) - 1, NONE).astype(np.int32)  # (n_variables + 1,); NONE stays
            part = self.sets[rows]
            yield rows, ParentSets(new_number[part.children], new_number[part.parents], part.scores)

    def original_choice(self, choice: np.ndarray) -> np.ndarray:
        """Turn each variable's row of `sets` into its row of the original sets."""
        choice = self._original_rows[choice]
        for leaves, hubs, rows_without_hub in reversed(self._folds):
            is_taken = (self._original.parents[choice[hubs]] == leaves[:, None]).any(axis=1)
            choice[leaves[is_taken]] = rows_without_hub[is_taken]
        return choice

    def _select(self, rows: np.ndarray) -> None:
        self.sets = self.sets[rows]
        self._original_rows = self._original_rows[rows]

    def _arcs(self) -> sparse.csr_array:
        """Return the candidate-parent graph, as [child, parent]."""
        rows, parents = self.sets.members()
        shape = (self.sets.n_variables, self.sets.n_variables)
        return sparse.csr_array((np.ones(len(rows), bool), (self.sets.children[rows], parents)), shape=shape)

    def _drop_acyclic_arcs(self) -> bool:
        """Take each parent that is in another strong component out of its sets. Return whether there was any."""
        sets = self.sets
        _, self._component_of = connected_components(self._arcs(), connection="strong")  # (n_variables,)
        is_elsewhere = self._component_of[sets.parents] != self._component_of[sets.children, None]
        is_crossing = (sets.parents != NONE) & is_elsewhere
        self.sets = ParentSets(sets.children, np.where(is_crossing, NONE, sets.parents), sets.scores)
        return bool(is_crossing.any())

    def _leaves_and_hubs(self) -> tuple[np.ndarray, np.ndarray]:
        arcs = self._arcs()
        edges = (arcs + arcs.T).tocsr()
        degree = np.diff(edges.indptr)
        leaves = np.flatnonzero(degree == 1)
        hubs = edges.indices[edges.indptr[leaves]]
        is_folded = (degree[hubs] > 1) | (hubs < leaves)  # of two leaves that are each other's hub, only one
        return leaves[is_folded], hubs[is_folded]

    def _fold_leaves(self) -> bool:
        """Fold every leaf into its hub. Return whether there was any."""
        sets = self.sets
        leaves, hubs = self._leaves_and_hubs()

        # Each child's best row that has no parent. It is NONE, with a score of minus infinity, if an arc is required.
        parentless_row = np.full(sets.n_variables, NONE)
        empty_rows = np.flatnonzero((sets.parents == NONE).all(axis=1))[::-1]  # reversed, so the best is written last
        parentless_row[sets.children[empty_rows]] = empty_rows
        rows_without_hub = parentless_row[leaves]
        self._folds.append(_Fold(leaves, hubs, self._original_rows[rows_without_hub]))

        # These two are (n_variables + 1,), with a last entry for NONE.
        change_if_taken = np.zeros(sets.n_variables + 1)
        best_scores = sets.scores[sets.first_rows()[leaves]]
        change_if_taken[leaves] = np.append(sets.scores, -np.inf)[rows_without_hub] - best_scores
        is_leaf = np.zeros(sets.n_variables + 1, bool)
        is_leaf[leaves] = True

        parents = np.where(is_leaf[sets.parents] | is_leaf[sets.children, None], NONE, sets.parents)
        self.sets = ParentSets(sets.children, parents, sets.scores + change_if_taken[sets.parents].sum(axis=1))
        return len(leaves) > 0
