"""An ordering of the variables, its optimal graph (equation 11), and what moving a variable would gain."""

from typing import NamedTuple

import numpy as np

from ..._candidates.best_parents import BARRED, OPEN, BestParents, best_set, holds
from ..._core.constants import NONE
from ..._core.jit import inner_kernel, kernel


class Ordering(NamedTuple):
    position: np.ndarray  # floats, so that a variable can move between two others without shifting the rest
    barred: np.ndarray  # the links to later neighbours
    choice: np.ndarray  # each variable's best parent set among the earlier ones

    @classmethod
    def of(cls, f: BestParents, position: np.ndarray) -> "Ordering":
        ordering = cls(position.astype(float), np.empty(len(f.neighbour), np.uint64), np.empty(len(position), np.int64))
        refresh(f, ordering)
        return ordering


@kernel
def refresh(f: BestParents, ordering: Ordering) -> None:
    position, barred, choice = ordering
    for variable in range(len(position)):
        for link in range(f.first_link[variable], f.first_link[variable + 1]):
            barred[link] = OPEN if position[f.neighbour[link]] < position[variable] else BARRED
        choice[variable] = best_set(f, variable, barred)


@inner_kernel
def move(f: BestParents, ordering: Ordering, variable: int, new_position: float) -> float:
    """Move the variable, rescoring only it and the neighbours that it passes. Returns the gain."""
    position, barred, choice = ordering
    position[variable] = new_position
    gain = 0.0
    for link in range(f.first_link[variable], f.first_link[variable + 1]):
        neighbour = f.neighbour[link]
        state = OPEN if position[neighbour] < new_position else BARRED
        if state != barred[link]:
            barred[link], barred[f.twin[link]] = state, ~state
            row = best_set(f, neighbour, barred)
            gain += f.scores[row] - f.scores[choice[neighbour]]
            choice[neighbour] = row
    row = best_set(f, variable, barred)
    gain += f.scores[row] - f.scores[choice[variable]]
    choice[variable] = row
    return gain


@inner_kernel
def passing_gains(f: BestParents, ordering: Ordering, variable: int, links: np.ndarray, gains: np.ndarray) -> None:
    """Set `gains[link]` to the gain of moving the variable just past that neighbour, for each of its links.

    The variable's stretch of `links`, a permutation of those links, is left sorted by position.
    """
    position, barred, choice = ordering
    first, stop = f.first_link[variable], f.first_link[variable + 1]
    middle = first
    for at in range(first, stop):  # insertion sort: the stretch is nearly sorted from the last call
        link, to = links[at], at
        while to > first and position[f.neighbour[links[to - 1]]] > position[f.neighbour[link]]:
            links[to] = links[to - 1]
            to -= 1
        links[to] = link
        middle += barred[link] == OPEN
    for step in (-1, 1):
        start, end = (middle, stop) if step == 1 else (middle - 1, first - 1)
        own, others = choice[variable], -f.scores[choice[variable]]
        for at in range(start, end, step):
            link = links[at]
            neighbour, twin = f.neighbour[link], f.twin[link]
            barred[link] = ~barred[link]
            # Losing a neighbour changes nothing unless it is a parent.
            if step == 1 or (own != NONE and holds(f, variable, own, link)):
                own = best_set(f, variable, barred)
            if step == -1 or (choice[neighbour] != NONE and holds(f, neighbour, choice[neighbour], twin)):
                barred[twin] = ~barred[twin]
                others += f.scores[best_set(f, neighbour, barred)] - f.scores[choice[neighbour]]
                barred[twin] = ~barred[twin]
            gains[link] = others + f.scores[own]
        for at in range(start, end, step):
            barred[links[at]] = ~barred[links[at]]
