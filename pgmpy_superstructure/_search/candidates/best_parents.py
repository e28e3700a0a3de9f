"""A variable's best parent set among the neighbours that are open to it: F, in Definition 3 of Perrier et al.

Two variables are *neighbours* if either is in one of the other's parent sets. A *link* leads from a variable to one
neighbour, so each pair of neighbours has two. A search marks each link as OPEN, if that neighbour may be a parent, or
as BARRED.

Each link has a bitset of those of the variable's sets that contain the neighbour. The sets are sorted by score, so the
best one is the first that is in no barred link's bitset. That is found 64 sets at a time, whatever the degree.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import allocating_kernel, inline_kernel, kernel, lowest_bit
from ..._core.runtime import Runtime, in_chunks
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

        # A pair of variables is written as one number, so that pairs can be sorted and searched.
        scratch = np.full(n_variables, NONE)
        pairs = np.empty(2 * sets.parents.size, np.int64)
        n_pairs = _list_neighbours(first_set, sets.parents, scratch, pairs)
        links = np.sort(pairs[:n_pairs])
        links = links[np.diff(links, prepend=NONE) > 0]
        origin, neighbour = np.divmod(links, n_variables)
        first_link = origin.searchsorted(np.arange(n_variables + 1))

        degree = first_link[1:] - first_link[:-1]
        words_per_link = (first_set[1:] - first_set[:-1] + 63) // 64  # (n_variables,)
        first_word = np.concatenate([[0], (words_per_link * degree).cumsum()])

        # Finite, so that a search can pass through an ordering that bars a required parent; so low that it never stays.
        score_ranges = sets.scores[first_set[:-1]] - sets.scores[first_set[1:] - 1]
        ruled_out = sets.scores.min() - score_ranges.sum() - 1
        lookup = cls(
            first_set=first_set,
            scores=np.append(sets.scores, ruled_out),
            first_link=first_link,
            neighbour=neighbour,
            reverse_link=links.searchsorted(neighbour * n_variables + origin),
            first_word=first_word,
            bitsets=np.zeros(first_word[-1], np.uint64),
        )
        _fill_bitsets(lookup, sets.parents, scratch)
        return lookup


@kernel
def _list_neighbours(first_set: np.ndarray, parents: np.ndarray, last_child: np.ndarray, pairs: np.ndarray) -> int:
    """Write each arc of the sets into `pairs`, once each way round, and return how many were written.

    `last_child`, (n_variables,), is scratch space that must be NONE throughout.
    """
    n_variables = len(last_child)
    n_pairs = 0
    for child in range(n_variables):
        for row in range(first_set[child], first_set[child + 1]):
            for place in range(parents.shape[1]):
                parent = parents[row, place]
                if parent != NONE and last_child[parent] != child:
                    last_child[parent] = child
                    pairs[n_pairs] = child * n_variables + parent
                    pairs[n_pairs + 1] = parent * n_variables + child
                    n_pairs += 2
    return n_pairs


@kernel
def _fill_bitsets(lookup: BestParents, parents: np.ndarray, own_link: np.ndarray) -> None:
    """Set each set's bit at the link to each of its members. `own_link`, (n_variables,), is scratch space."""
    for child in range(len(own_link)):
        first_link = lookup.first_link[child]
        degree = lookup.first_link[child + 1] - first_link
        for link in range(degree):
            own_link[lookup.neighbour[first_link + link]] = link
        for row in range(lookup.first_set[child], lookup.first_set[child + 1]):
            rank = row - lookup.first_set[child]
            first_word = lookup.first_word[child] + (rank >> 6) * degree
            for place in range(parents.shape[1]):
                parent = parents[row, place]
                if parent != NONE:
                    lookup.bitsets[first_word + own_link[parent]] |= np.uint64(1) << np.uint64(rank & 63)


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
