"""The paper's F (Definition 3): a variable's best parent set among the neighbours open to it.

A *link* is a variable's view of one neighbour: a variable that is in one of its sets, or has it in one.
Each link has a bitset of the variable's sets that hold the neighbour. Sets are sorted by score, so F is
the first set that no barred link holds, found 64 sets at a time whatever the degree.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.constants import NONE
from .._core.jit import allocating_kernel, inline_kernel, lowest_bit
from .._core.runtime import Runtime, in_chunks
from .parent_sets import ParentSets

BARRED, OPEN = np.uint64(2**64 - 1), np.uint64(0)


class BestParents(NamedTuple):
    first_set: np.ndarray  # variable + 1
    scores: np.ndarray  # ends in the score of set NONE, which F gives where a required parent is barred
    first_link: np.ndarray  # variable + 1
    neighbour: np.ndarray  # link
    twin: np.ndarray  # the same link from its other end
    first_word: np.ndarray  # variable + 1
    holders: np.ndarray  # for each variable, word x link

    @classmethod
    def of(cls, sets: ParentSets) -> "BestParents":
        n, first_set = sets.n_variables, sets.first_rows()
        rows, parents = sets.members()
        children = sets.children[rows].astype(np.int64)
        arc_of, arcs = pd.factorize(children * n + parents)
        links = np.union1d(arcs, arcs % n * n + arcs // n)
        first_link = np.searchsorted(links, np.arange(n + 1) * n)
        degree = np.diff(first_link)
        first_word = np.concatenate([[0], np.cumsum(-(-np.diff(first_set) // 64) * degree)])
        rank = rows - first_set[children]
        place = np.searchsorted(links, arcs)[arc_of] - first_link[children]
        holders = np.zeros(first_word[-1], np.uint64)
        bits = np.uint64(1) << (rank % 64).astype(np.uint64)
        np.add.at(holders, first_word[children] + rank // 64 * degree[children] + place, bits)
        twin = np.searchsorted(links, links % n * n + links // n)
        # Finite, so that a search can pass through such orderings; so low that it never stays in one.
        ruled_out = sets.scores.min() - (sets.scores[first_set[:-1]] - sets.scores[first_set[1:] - 1]).sum() - 1
        return cls(first_set, np.append(sets.scores, ruled_out), first_link, links % n, twin, first_word, holders)


@inline_kernel
def best_set(f: BestParents, variable: int, barred: np.ndarray) -> int:
    """F_p, as a row of the parent sets; `f.scores` at that row is F_s."""
    first, stop = np.uint64(f.first_link[variable]), np.uint64(f.first_link[variable + 1])
    word = np.uint64(f.first_word[variable])
    row, end = f.first_set[variable], f.first_set[variable + 1]
    while row < end:
        blocked = OPEN
        for link in range(first, stop):
            blocked |= f.holders[word + link - first] & barred[link]
        if blocked != BARRED:
            row += lowest_bit(~blocked)
            break
        row += 64
        word += stop - first
    return row if row < end else NONE


@inline_kernel
def holds(f: BestParents, variable: int, row: int, link: int) -> bool:
    rank, first = row - f.first_set[variable], f.first_link[variable]
    word = f.first_word[variable] + (rank >> 6) * (f.first_link[variable + 1] - first) + link - first
    return (f.holders[word] >> np.uint64(rank & 63)) & np.uint64(1) != 0


@allocating_kernel
def _mark_undominated(f: BestParents, children: np.ndarray, first: int, stop: int, keep: np.ndarray) -> None:
    barred = np.empty(len(f.neighbour), np.uint64)
    for row in range(first, stop):
        child = np.int64(children[row])
        for link in range(f.first_link[child], f.first_link[child + 1]):
            barred[link] = OPEN if holds(f, child, row, link) else BARRED
        keep[row] = best_set(f, child, barred) == row


def undominated(sets: ParentSets, runtime: Runtime) -> np.ndarray:
    """Which sets have no subset in an earlier row."""
    f, keep = BestParents.of(sets), np.empty(len(sets), bool)
    seconds_each = 5e-8 + 3e-10 * np.diff(f.first_word).max()
    in_chunks(
        runtime, len(sets), seconds_each, lambda first, stop: _mark_undominated(f, sets.children, first, stop, keep)
    )
    return keep
