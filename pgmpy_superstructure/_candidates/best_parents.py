"""A variable's best parent set among the neighbours that are open to it: F, in Definition 3 of Perrier et al.

Two variables are *neighbours* if either is in one of the other's parent sets. A *link* leads from a variable to one
neighbour, so each pair of neighbours has two. A search marks each link as OPEN, if that neighbour may be a parent, or
as BARRED.

Each link has a bitset of those of the variable's sets that contain the neighbour. The sets are sorted by score, so the
best one is the first that is in no barred link's bitset. That is found 64 sets at a time, whatever the degree.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.constants import NONE
from .._core.jit import allocating_kernel, inline_kernel, lowest_bit
from .._core.runtime import Runtime, in_chunks
from .parent_sets import ParentSets

# The state of a link is a mask for its bitset.
BARRED = np.uint64(2**64 - 1)
OPEN = np.uint64(0)


class BestParents(NamedTuple):
    """The lookup table over some `ParentSets`, whose row numbers it shares.

    The sets of variable `v` are the rows from `first_set[v]` to `first_set[v + 1]`. Links and words are alike.
    """

    first_set: np.ndarray  # (n_variables + 1,)
    scores: np.ndarray  # (n_sets + 1,); the last is that of row NONE, which stands where a required parent is barred
    first_link: np.ndarray  # (n_variables + 1,)
    neighbour: np.ndarray  # (n_links,): where the link leads
    reverse_link: np.ndarray  # (n_links,): the link that leads back
    first_word: np.ndarray  # (n_variables + 1,)
    bitsets: np.ndarray  # (n_words,): a variable has a word for each link for its first 64 sets, then for the next 64

    @classmethod
    def of(cls, sets: ParentSets) -> "BestParents":
        n_variables = sets.n_variables
        first_set = sets.first_rows()
        rows, parents = sets.members()  # (n_members,) each
        children = sets.children[rows].astype(np.int64)

        # A pair of variables is written as one number, so that pairs can be sorted and searched.
        def reversed_pairs(pairs: np.ndarray) -> np.ndarray:
            return pairs % n_variables * n_variables + pairs // n_variables

        arc_of_member, arcs = pd.factorize(children * n_variables + parents)
        links = np.union1d(arcs, reversed_pairs(arcs))
        first_link = np.searchsorted(links, np.arange(n_variables + 1) * n_variables)
        degree = np.diff(first_link)

        words_per_link = (np.diff(first_set) + 63) // 64  # (n_variables,)
        first_word = np.concatenate([[0], np.cumsum(words_per_link * degree)])
        rank = rows - first_set[children]  # of the member's set, among its child's
        own_link = np.searchsorted(links, arcs)[arc_of_member] - first_link[children]
        words = first_word[children] + rank // 64 * degree[children] + own_link
        bitsets = np.zeros(first_word[-1], np.uint64)
        np.add.at(bitsets, words, np.uint64(1) << (rank % 64).astype(np.uint64))

        # Finite, so that a search can pass through an ordering that bars a required parent; so low that it never stays.
        score_ranges = sets.scores[first_set[:-1]] - sets.scores[first_set[1:] - 1]
        ruled_out = sets.scores.min() - score_ranges.sum() - 1
        return cls(
            first_set=first_set,
            scores=np.append(sets.scores, ruled_out),
            first_link=first_link,
            neighbour=links % n_variables,
            reverse_link=np.searchsorted(links, reversed_pairs(links)),
            first_word=first_word,
            bitsets=bitsets,
        )


@inline_kernel
def best_set(lookup: BestParents, variable: int, barred: np.ndarray) -> int:
    """Return the row of the variable's best set that uses no barred link, or NONE if every set uses one.

    `barred` has the state of each link. The row is the paper's F_p, and `lookup.scores` at that row is F_s.
    """
    first_link = np.uint64(lookup.first_link[variable])
    stop_link = np.uint64(lookup.first_link[variable + 1])
    word = np.uint64(lookup.first_word[variable])
    row = lookup.first_set[variable]
    stop_row = lookup.first_set[variable + 1]
    while row < stop_row:
        blocked = OPEN  # a bit for each of the next 64 sets
        for link in range(first_link, stop_link):
            blocked |= lookup.bitsets[word + link - first_link] & barred[link]
        if blocked != BARRED:
            row += lowest_bit(~blocked)
            break
        row += 64
        word += stop_link - first_link
    return row if row < stop_row else NONE


@inline_kernel
def uses_link(lookup: BestParents, variable: int, row: int, link: int) -> bool:
    """Return whether the variable's set in this row contains the neighbour to which the link leads."""
    rank = row - lookup.first_set[variable]
    first_link = lookup.first_link[variable]
    degree = lookup.first_link[variable + 1] - first_link
    word = lookup.first_word[variable] + (rank >> 6) * degree + link - first_link
    return (lookup.bitsets[word] >> np.uint64(rank & 63)) & np.uint64(1) != 0


@allocating_kernel
def _mark_undominated(lookup: BestParents, children: np.ndarray, first: int, stop: int, keep: np.ndarray) -> None:
    """Mark each of these rows whose set is the best one when only its own members are open."""
    barred = np.empty(len(lookup.neighbour), np.uint64)
    for row in range(first, stop):
        child = np.int64(children[row])
        for link in range(lookup.first_link[child], lookup.first_link[child + 1]):
            barred[link] = OPEN if uses_link(lookup, child, row, link) else BARRED
        keep[row] = best_set(lookup, child, barred) == row


def undominated(sets: ParentSets, runtime: Runtime) -> np.ndarray:
    """Return a mask of the sets that have no subset in an earlier row, and so none that scores higher."""
    lookup = BestParents.of(sets)
    keep = np.empty(len(sets), bool)

    def work(first: int, stop: int) -> None:
        _mark_undominated(lookup, sets.children, first, stop, keep)

    seconds_each = 5e-8 + 3e-10 * np.diff(lookup.first_word).max()
    in_chunks(runtime, len(sets), seconds_each, work)
    return keep
