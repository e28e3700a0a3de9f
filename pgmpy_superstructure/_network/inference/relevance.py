"""Which part of a network a row's answer depends on."""

from typing import NamedTuple

import numpy as np

from ..nodes.family import Family


class Part(NamedTuple):
    """A part of the network for each row, as arrays of variable x row. `families` has parents first."""

    hidden: np.ndarray  # the cell is unknown, and is summed or integrated out
    used: np.ndarray  # the variable's distribution is a factor

    @classmethod
    def for_likelihood(cls, families: list[Family], known: np.ndarray, left_out: np.ndarray | None = None) -> "Part":
        """The known cells and their ancestors. All else sums to 1, and a cell that is `left_out` has no factor."""
        needed = known.copy()
        used = np.zeros_like(known)
        for family in reversed(families):
            child = family.child
            used[child] = needed[child] if left_out is None else needed[child] & ~left_out[child]
            needed[list(family.parents)] |= used[child]
        return cls(needed & ~known, used)

    @classmethod
    def for_target(
        cls, families: list[Family], known: np.ndarray, target: int, left_out: np.ndarray | None = None
    ) -> "Part":
        """The target, and the unknown cells that are tied to it through unknown cells alone."""
        known_or_asked = known.copy()
        known_or_asked[target] = True
        may_be_used = cls.for_likelihood(families, known_or_asked, left_out).used
        hidden = np.zeros_like(known)
        hidden[target] = True
        used = np.zeros_like(known)
        while True:
            n_hidden = hidden.sum()
            for family in (*families, *reversed(families)):
                child = family.child
                members = list(family.members)
                used[child] = may_be_used[child] & hidden[members].any(axis=0)
                hidden[members] |= used[child] & ~known[members]
            if hidden.sum() == n_hidden:
                return cls(hidden, used)

    def at(self, rows: np.ndarray) -> "Part":
        return Part(self.hidden[:, rows], self.used[:, rows])

    def without(self, other: "Part") -> "Part":
        return Part(self.hidden & ~other.hidden, self.used & ~other.used)


def alike(patterns: np.ndarray) -> list[np.ndarray]:
    """The rows of each distinct column of a boolean array."""
    groups = np.unique(np.packbits(patterns, axis=0).T, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []
