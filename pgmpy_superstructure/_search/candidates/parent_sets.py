"""Scored parent sets, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._core.constants import NONE


def falling(parents: np.ndarray) -> np.ndarray:
    """Return each row in falling order, which puts NONE last."""
    return np.sort(parents, axis=1)[:, ::-1]


@dataclass(frozen=True)
class ParentSets:
    """Row `i` offers `children[i]` the set `parents[i]`. Rows are grouped by child, best score first.

    A graph is the special case with one row for each child. A *place* is a column of `parents`.
    """

    children: np.ndarray  # (n_sets,)
    parents: np.ndarray  # (n_sets, width), padded with NONE
    scores: np.ndarray  # (n_sets,)

    @classmethod
    def joined(cls, parts: Sequence["ParentSets"]) -> "ParentSets":
        """Return the sets of all parts, sorted. Sets with equal scores keep the order in which they came."""
        n_sets = sum(map(len, parts))
        width = max(part.parents.shape[1] for part in parts)
        parents = np.full((n_sets, width), NONE, np.int32)
        first = 0
        for part in parts:
            parents[first : first + len(part), : part.parents.shape[1]] = part.parents
            first += len(part)
        children = np.concatenate([part.children for part in parts])
        scores = np.concatenate([part.scores for part in parts])
        unsorted = cls(children, parents, scores)
        return unsorted[unsorted.ranking()]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray) -> "ParentSets":
        return ParentSets(self.children[rows], self.parents[rows], self.scores[rows])

    @property
    def n_variables(self) -> int:
        return int(self.children[-1]) + 1

    def ranking(self) -> np.ndarray:
        """Return the order of the rows by child, and then by falling score."""
        return np.lexsort((-self.scores, self.children))

    def first_rows(self) -> np.ndarray:
        """Return where each child's rows start, and then where the last child's end: (n_variables + 1,)."""
        return np.searchsorted(self.children, np.arange(self.n_variables + 1))

    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the parent of each member of each set. In a graph, these are the arcs' two ends."""
        rows, places = np.nonzero(self.parents != NONE)
        return rows, self.parents[rows, places]

    def compacted(self) -> "ParentSets":
        """Return the sets with their members in the first places, and no more places than the largest needs."""
        parents = falling(self.parents)
        width = np.count_nonzero((parents != NONE).any(axis=0))
        return ParentSets(self.children, np.ascontiguousarray(parents[:, :width]), self.scores)

    def as_lists(self) -> list[list[int]]:
        """Return each set as a sorted list."""
        return [sorted(parent for parent in row if parent != NONE) for row in self.parents.tolist()]
