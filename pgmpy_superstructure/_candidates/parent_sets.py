"""Scored parent sets, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.constants import NONE


@dataclass(frozen=True)
class ParentSets:
    """Row `i` offers `children[i]` the set `parents[i]`. Rows are grouped by child, best score first."""

    children: np.ndarray  # row
    parents: np.ndarray  # row x place, padded with NONE
    scores: np.ndarray  # row

    @classmethod
    def joined(cls, parts: Sequence["ParentSets"]) -> "ParentSets":
        """Equal scores keep the order of `parts`."""
        parents = np.full((sum(map(len, parts)), max(part.parents.shape[1] for part in parts)), NONE, np.int32)
        first = 0
        for part in parts:
            parents[first : first + len(part), : part.parents.shape[1]] = part.parents
            first += len(part)
        children = np.concatenate([part.children for part in parts])
        rows = cls(children, parents, np.concatenate([part.scores for part in parts]))
        return rows[rows.ranking()]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray) -> "ParentSets":
        return ParentSets(self.children[rows], self.parents[rows], self.scores[rows])

    @property
    def n_variables(self) -> int:
        return int(self.children[-1]) + 1

    def ranking(self) -> np.ndarray:
        return np.lexsort((-self.scores, self.children))

    def first_rows(self) -> np.ndarray:
        """Where each child's rows start, and where the last child's end."""
        return np.searchsorted(self.children, np.arange(self.n_variables + 1))

    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """A (row, parent) pair for each member of each set."""
        rows, places = np.nonzero(self.parents != NONE)
        return rows, self.parents[rows, places]

    def as_lists(self) -> list[list[int]]:
        return [sorted(v for v in row if v != NONE) for row in self.parents.tolist()]
