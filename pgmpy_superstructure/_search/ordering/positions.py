"""An ordering of the variables, its best graph (equation 11 in Perrier et al.), and what moving a variable would gain.

`_search/candidates/best_parents.py` defines links. In an ordering, a link is open if it leads to an earlier variable.

A variable's *leading sets* are its best 64. It nearly always takes one of them, so an ordering keeps two bits for each:
whether a barred link blocks it, and whether several do. What opening or barring one link would do follows at once.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inline_kernel, inner_kernel, kernel, lowest_bit
from ..candidates.best_parents import BARRED, OPEN, BestParents, best_set, uses_link

EARLIER = -1
LATER = 1
"""The two directions in which a variable can move."""

_ALL_BLOCKED = np.uint64(2**64 - 1)  # every leading set is, so the best set lies beyond them


class Ordering(NamedTuple):
    """Positions, and the links and parent sets that follow from them."""

    position: np.ndarray  # (n_variables,) floats, so that a variable can move between two others without shifting any
    barred: np.ndarray  # (n_links,): BARRED for a link to a later neighbour, and otherwise OPEN
    choice: np.ndarray  # (n_variables,): the row of each one's best parent set among the earlier variables
    blocked: np.ndarray  # (n_variables,): a bit for each leading set that uses a barred link
    blocked_twice: np.ndarray  # (n_variables,): likewise, two or more

    @classmethod
    def of(cls, lookup: BestParents, position: np.ndarray) -> "Ordering":
        ordering = cls(
            position=position.astype(float),
            barred=np.empty(len(lookup.neighbour), np.uint64),
            choice=np.empty(len(position), np.int64),
            blocked=np.empty(len(position), np.uint64),
            blocked_twice=np.empty(len(position), np.uint64),
        )
        refresh(lookup, ordering)
        return ordering


@inline_kernel
def _leading_sets_with(lookup: BestParents, variable: int, link: int) -> np.uint64:
    """Return a bit for each of the variable's leading sets that uses its link."""
    return lookup.bitsets[np.uint64(lookup.first_word[variable] + link - lookup.first_link[variable])]


@inline_kernel
def _best_unblocked(lookup: BestParents, variable: int, blocked: np.uint64, barred: np.ndarray) -> int:
    """Return what `best_set` does, given the leading sets that `barred` blocks."""
    if blocked == _ALL_BLOCKED:
        return best_set(lookup, variable, barred)
    row = lookup.first_set[variable] + lowest_bit(~blocked)
    return row if row < lookup.first_set[variable + 1] else NONE


@inline_kernel
def _choose(lookup: BestParents, ordering: Ordering, variable: int) -> int:
    """Work out which of the variable's leading sets are blocked, and return the row of its best set."""
    blocked = OPEN
    blocked_twice = OPEN
    for link in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
        by_link = _leading_sets_with(lookup, variable, link) & ordering.barred[np.uint64(link)]
        blocked_twice |= blocked & by_link
        blocked |= by_link
    ordering.blocked[variable] = blocked
    ordering.blocked_twice[variable] = blocked_twice
    return _best_unblocked(lookup, variable, blocked, ordering.barred)


@kernel
def refresh(lookup: BestParents, ordering: Ordering) -> None:
    """Work out all else afresh from the positions."""
    position = ordering.position
    for variable in range(len(position)):
        for link in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
            ordering.barred[link] = OPEN if position[lookup.neighbour[link]] < position[variable] else BARRED
        ordering.choice[variable] = _choose(lookup, ordering, variable)


@inner_kernel
def move(lookup: BestParents, ordering: Ordering, variable: int, new_position: float) -> float:
    """Move the variable, and return the gain. Only it and the neighbours that it passes choose their sets again."""
    position, barred, choice, _, _ = ordering
    position[variable] = new_position
    gain = 0.0
    for link in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
        neighbour = lookup.neighbour[link]
        state = OPEN if position[neighbour] < new_position else BARRED
        if state != barred[link]:
            barred[link] = state
            barred[lookup.reverse_link[link]] = ~state
            row = _choose(lookup, ordering, neighbour)
            gain += lookup.scores[row] - lookup.scores[choice[neighbour]]
            choice[neighbour] = row
    row = _choose(lookup, ordering, variable)
    gain += lookup.scores[row] - lookup.scores[choice[variable]]
    choice[variable] = row
    return gain


@inline_kernel
def _gain_of_being_passed(lookup: BestParents, ordering: Ordering, link: int) -> float:
    """Return what the neighbour at the end of this link gains if the two change their order."""
    barred = ordering.barred
    neighbour = np.uint64(lookup.neighbour[link])
    back = lookup.reverse_link[link]
    with_link = _leading_sets_with(lookup, np.int64(neighbour), back)
    if barred[back] == OPEN:
        blocked = ordering.blocked[neighbour] | with_link
    else:
        blocked = (ordering.blocked[neighbour] & ~with_link) | ordering.blocked_twice[neighbour]
    barred[back] = ~barred[back]
    row = _best_unblocked(lookup, np.int64(neighbour), blocked, barred)
    barred[back] = ~barred[back]
    return lookup.scores[row] - lookup.scores[ordering.choice[neighbour]]


@inner_kernel
def passing_gains(
    lookup: BestParents, ordering: Ordering, variable: int, sorted_links: np.ndarray, gains: np.ndarray
) -> None:
    """For each of the variable's links, set `gains[link]` to the gain of moving it just past that neighbour.

    `sorted_links`, (n_links,), has each variable's links in that variable's stretch, in any order. This variable's
    are left sorted by the neighbour's position.
    """
    position, barred, choice, _, _ = ordering
    neighbours = lookup.neighbour
    first = lookup.first_link[variable]
    stop = lookup.first_link[variable + 1]

    # An insertion sort, since the stretch is nearly sorted from the last call.
    first_later = first
    for index in range(first, stop):
        link = sorted_links[index]
        hole = index
        while hole > first and position[neighbours[sorted_links[hole - 1]]] > position[neighbours[link]]:
            sorted_links[hole] = sorted_links[hole - 1]
            hole -= 1
        sorted_links[hole] = link
        first_later += barred[link] == OPEN
        barred[link] = OPEN

    # A gain has two terms. The first is the variable's own score in the new place, which is found by moving it from
    # behind its last neighbour to before its first.
    blocked = OPEN
    row = lookup.first_set[variable]
    for index in range(stop - 1, first - 1, -1):
        link = sorted_links[index]
        score_behind = lookup.scores[row]
        barred[link] = BARRED
        blocked |= _leading_sets_with(lookup, variable, link)
        if row != NONE and (blocked != _ALL_BLOCKED or uses_link(lookup, variable, row, link)):
            row = _best_unblocked(lookup, variable, blocked, barred)
        gains[link] = score_behind if index >= first_later else lookup.scores[row]
    for index in range(first, first_later):  # put the links back as they were
        barred[sorted_links[index]] = OPEN

    # The second is what the passed neighbours gain, less the variable's present score.
    for direction in (EARLIER, LATER):
        nearest = first_later if direction == LATER else first_later - 1
        end = stop if direction == LATER else first - 1
        rest_of_gain = -lookup.scores[choice[variable]]
        for index in range(nearest, end, direction):
            link = sorted_links[index]
            rest_of_gain += _gain_of_being_passed(lookup, ordering, link)
            gains[link] += rest_of_gain
