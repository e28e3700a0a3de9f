"""An ordering of the variables, its best graph (equation 11 in Perrier et al.), and what moving a variable would gain.

`_candidates/best_parents.py` defines links. In an ordering, a link is open if it leads to an earlier variable.
"""

from typing import NamedTuple

import numpy as np

from ..._candidates.best_parents import BARRED, OPEN, BestParents, best_set, uses_link
from ..._core.constants import NONE
from ..._core.jit import inner_kernel, kernel

EARLIER = -1
LATER = 1
"""The two directions in which a variable can move."""


class Ordering(NamedTuple):
    """Positions, and the links and parent sets that follow from them."""

    position: np.ndarray  # (n_variables,) floats, so that a variable can move between two others without shifting any
    barred: np.ndarray  # (n_links,): BARRED for a link to a later neighbour, and otherwise OPEN
    choice: np.ndarray  # (n_variables,): the row of each one's best parent set among the earlier variables

    @classmethod
    def of(cls, lookup: BestParents, position: np.ndarray) -> "Ordering":
        ordering = cls(
            position=position.astype(float),
            barred=np.empty(len(lookup.neighbour), np.uint64),
            choice=np.empty(len(position), np.int64),
        )
        refresh(lookup, ordering)
        return ordering


@kernel
def refresh(lookup: BestParents, ordering: Ordering) -> None:
    """Work out `barred` and `choice` afresh from the positions."""
    position, barred, choice = ordering
    for variable in range(len(position)):
        for link in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
            barred[link] = OPEN if position[lookup.neighbour[link]] < position[variable] else BARRED
        choice[variable] = best_set(lookup, variable, barred)


@inner_kernel
def move(lookup: BestParents, ordering: Ordering, variable: int, new_position: float) -> float:
    """Move the variable, and return the gain. Only it and the neighbours that it passes choose their sets again."""
    position, barred, choice = ordering
    position[variable] = new_position
    gain = 0.0
    for link in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
        neighbour = lookup.neighbour[link]
        state = OPEN if position[neighbour] < new_position else BARRED
        if state != barred[link]:
            barred[link] = state
            barred[lookup.reverse_link[link]] = ~state
            row = best_set(lookup, neighbour, barred)
            gain += lookup.scores[row] - lookup.scores[choice[neighbour]]
            choice[neighbour] = row
    row = best_set(lookup, variable, barred)
    gain += lookup.scores[row] - lookup.scores[choice[variable]]
    choice[variable] = row
    return gain


@inner_kernel
def passing_gains(
    lookup: BestParents, ordering: Ordering, variable: int, sorted_links: np.ndarray, gains: np.ndarray
) -> None:
    """For each of the variable's links, set `gains[link]` to the gain of moving it just past that neighbour.

    `sorted_links`, (n_links,), has each variable's links in that variable's stretch, in any order. This variable's
    are left sorted by the neighbour's position.
    """
    position, barred, choice = ordering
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

    for direction in (EARLIER, LATER):
        nearest = first_later if direction == LATER else first_later - 1
        end = stop if direction == LATER else first - 1
        own_row = choice[variable]
        # What the passed neighbours gain, less the variable's present score.
        rest_of_gain = -lookup.scores[own_row]
        for index in range(nearest, end, direction):
            link = sorted_links[index]
            back = lookup.reverse_link[link]
            neighbour = neighbours[link]
            neighbour_row = choice[neighbour]
            barred[link] = ~barred[link]
            # One end gains a possible parent. The other loses one, which changes nothing unless it was a parent.
            if direction == LATER or (own_row != NONE and uses_link(lookup, variable, own_row, link)):
                own_row = best_set(lookup, variable, barred)
            if direction == EARLIER or (neighbour_row != NONE and uses_link(lookup, neighbour, neighbour_row, back)):
                barred[back] = ~barred[back]
                rest_of_gain += lookup.scores[best_set(lookup, neighbour, barred)] - lookup.scores[neighbour_row]
                barred[back] = ~barred[back]
            gains[link] = rest_of_gain + lookup.scores[own_row]
        for index in range(nearest, end, direction):  # put the links back as they were
            barred[sorted_links[index]] = ~barred[sorted_links[index]]
