"""Which part of a network a row's answer depends on."""

from typing import NamedTuple

import numpy as np

from ..nodes import Node


class Relevance(NamedTuple):
    """Arrays of variable x row."""

    alive: np.ndarray  # known, asked for, or an ancestor of one that is. The rest sums to 1
    hidden: np.ndarray  # unknown, and tied to the target through unknown variables alone
    used: np.ndarray  # its distribution involves a hidden variable

    @classmethod
    def of(cls, nodes: list[Node], known: np.ndarray, target: int | None) -> "Relevance":
        """`nodes` has parents first. With no target, the question is how likely the row is."""
        alive, hidden, used = known.copy(), np.zeros_like(known), np.zeros_like(known)
        if target is not None:
            alive[target] = hidden[target] = True
        for node in reversed(nodes):
            alive[list(node.family.parents)] |= alive[node.family.child]
        if target is None:
            return cls(alive, alive & ~known, alive)
        n_hidden = 0
        while n_hidden < (n_hidden := int(hidden.sum())):
            for node in (*nodes, *reversed(nodes)):
                members = list(node.family.members)
                used[members[-1]] = alive[members[-1]] & hidden[members].any(axis=0)
                hidden[members] |= used[members[-1]] & ~known[members]
        return cls(alive, hidden, used)

    def at(self, rows: np.ndarray) -> "Relevance":
        return Relevance(*(part[:, rows] for part in self))


def alike(patterns: np.ndarray) -> list[np.ndarray]:
    """The rows of each distinct column of a boolean array."""
    groups = np.unique(np.packbits(patterns, axis=0).T, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []
