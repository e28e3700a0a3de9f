"""Iterated local search over orderings: disturb a few related variables, repair by insertions, keep it unless worse.

Only variables whose families changed are looked at again, so a kick costs the same in a network of any size.
"""

from typing import NamedTuple

import numpy as np

from ..._candidates.best_parents import OPEN, BestParents, holds
from ..._core.constants import MIN_GAIN, NONE
from ..._core.jit import inline_kernel, inner_kernel, kernel
from ..._core.randomness import below, new_state, uniform
from .positions import Ordering, move, passing_gains

_WAITING, _MOVED = 0, 1
_LEVEL_MOVES = 15  # after a kick; enough to cross a run of equivalent graphs
_MOST_ANCESTORS = 100  # keeps a kick local
_IMPOSING_SHARE = 0.6  # of kicks; a known better set succeeds more often than a blind shuffle
_STRANGER_SHARE = 0.1  # of a group's members, which may be joined by a candidate edge that the graph lacks
_SMALLEST_GROUP, _GROUP_RANGE = 2, 8  # sizes are log-uniform from 2 to 16
_SPARE_MOVES, _MOVES_A_VARIABLE = 100, 20  # far more than a repair needs
_MOST_VISITS = 60  # for each variable; only in a dense graph do kicks set off so many repairs
_ROUNDING = MIN_GAIN / 100


class Walker(NamedTuple):
    """One search's ordering and scratch arrays."""

    ordering: Ordering
    random: np.ndarray
    links: np.ndarray  # link: each variable's, in order of position
    gains: np.ndarray  # link
    stacks: np.ndarray  # 2 x variable: those waiting for repair, and those that this kick has moved
    heights: np.ndarray  # 2
    is_stacked: np.ndarray  # 2 x variable
    old_position: np.ndarray  # variable: before the kick
    old_choice: np.ndarray  # variable: before the last move
    group: np.ndarray  # variable: those that a kick moves together
    in_group: np.ndarray  # variable
    n_visits: np.ndarray  # one number: how often a variable has been repaired

    @classmethod
    def of(cls, f: BestParents, position: np.ndarray, rng: np.random.Generator) -> "Walker":
        n, n_links = len(position), len(f.neighbour)
        return cls(
            ordering=Ordering.of(f, position),
            random=new_state(rng),
            links=np.arange(n_links),
            gains=np.empty(n_links),
            stacks=np.empty((2, n), np.int64),
            heights=np.zeros(2, np.int64),
            is_stacked=np.zeros((2, n), bool),
            old_position=np.empty(n),
            old_choice=np.empty(n, np.int64),
            group=np.empty(n, np.int64),
            in_group=np.zeros(n, bool),
            n_visits=np.zeros(1, np.int64),
        )


@inline_kernel
def _push(walker: Walker, stack: int, variable: int) -> None:
    if not walker.is_stacked[stack, variable]:
        walker.is_stacked[stack, variable] = True
        walker.stacks[stack, walker.heights[stack]] = variable
        walker.heights[stack] += 1


@inner_kernel
def _relocate(f: BestParents, parents: np.ndarray, walker: Walker, variable: int, position: float) -> float:
    """Move a variable so that it can be undone, and queue the members of each family that changes."""
    choice, old_choice = walker.ordering.choice, walker.old_choice
    if not walker.is_stacked[_MOVED, variable]:
        walker.old_position[variable] = walker.ordering.position[variable]
        _push(walker, _MOVED, variable)
    gain = move(f, walker.ordering, variable, position)
    for link in range(f.first_link[variable], f.first_link[variable + 1] + 1):
        child = f.neighbour[link] if link < f.first_link[variable + 1] else variable
        if choice[child] != old_choice[child]:
            _push(walker, _WAITING, child)
            for row in (choice[child], old_choice[child]):
                for place in range(parents.shape[1]):
                    if parents[row, place] != NONE:
                        _push(walker, _WAITING, np.int64(parents[row, place]))
            old_choice[child] = choice[child]
    return gain


@inline_kernel
def _just_past(f: BestParents, walker: Walker, variable: int, at: int) -> float:
    """A random position between the neighbour at this place of the sorted links and the next one beyond."""
    position, links = walker.ordering.position, walker.links
    step = -1 if walker.ordering.barred[links[at]] == OPEN else 1
    near = position[f.neighbour[links[at]]]
    is_last = not f.first_link[variable] <= at + step < f.first_link[variable + 1]
    far = near + step if is_last else position[f.neighbour[links[at + step]]]
    between = near + (far - near) * (0.1 + 0.8 * uniform(walker.random))
    return position[variable] if between in (near, far) else between  # floats can run out


@inner_kernel
def _repair(f: BestParents, parents: np.ndarray, walker: Walker, level_moves: int) -> float:
    """Give each waiting variable its best position. Some moves that gain nothing are made too, since a better
    graph often lies beyond a run of equivalent ones."""
    ordering, links, gains, waiting = walker.ordering, walker.links, walker.gains, walker.stacks[_WAITING]
    total = 0.0
    moves_left = _SPARE_MOVES + _MOVES_A_VARIABLE * (walker.heights[_WAITING] + level_moves)  # positions can tie
    while walker.heights[_WAITING] > 0:
        at = below(walker.random, walker.heights[_WAITING])
        variable = waiting[at]
        walker.heights[_WAITING] -= 1
        waiting[at] = waiting[walker.heights[_WAITING]]
        walker.n_visits[0] += 1
        passing_gains(f, ordering, variable, links, gains)
        first, stop = f.first_link[variable], f.first_link[variable + 1]
        best, best_at, n_tied = -MIN_GAIN, NONE, 0
        for at in range(first, stop):
            if gains[links[at]] > best + MIN_GAIN:
                best, n_tied = gains[links[at]], 0
            if gains[links[at]] > best - MIN_GAIN / 4 and gains[links[at]] > -_ROUNDING:
                n_tied += 1
                if below(walker.random, n_tied) == 0:
                    best_at = at
        may_idle = level_moves > 0 and not walker.is_stacked[_MOVED, variable]
        if best_at != NONE and moves_left > 0 and (best > MIN_GAIN or may_idle):
            moves_left -= 1
            level_moves -= best <= MIN_GAIN
            total += _relocate(f, parents, walker, variable, _just_past(f, walker, variable, best_at))
        walker.is_stacked[_WAITING, variable] = False
    return total


@inner_kernel
def _shuffle_group(f: BestParents, parents: np.ndarray, walker: Walker, start: int, size: int) -> float:
    """Reverse or shuffle the positions of a connected group of variables."""
    group, in_group, position, choice = walker.group, walker.in_group, walker.ordering.position, walker.ordering.choice
    group[0], in_group[start], count = start, True, 1
    for _ in range(3 * size):
        member, picked, n_seen = group[below(walker.random, count)], NONE, 0
        anyone = uniform(walker.random) < _STRANGER_SHARE
        for link in range(f.first_link[member], f.first_link[member + 1]):
            other = f.neighbour[link]
            if not in_group[other] and (
                anyone or holds(f, member, choice[member], link) or holds(f, other, choice[other], f.twin[link])
            ):
                n_seen += 1
                if below(walker.random, n_seen) == 0:
                    picked = other
        if picked != NONE and count < size:
            group[count], in_group[picked] = picked, True
            count += 1
    reverse = uniform(walker.random) < 0.5
    low, high = np.inf, -np.inf
    for at in range(count):
        low, high = min(low, position[group[at]] - 1), max(high, position[group[at]] + 1)
    gain = 0.0
    for at in range(count):
        member = group[at]
        in_group[member] = False
        chance = uniform(walker.random)
        new = low + high - position[member] + chance / 1000 if reverse else low + (high - low) * chance
        gain += _relocate(f, parents, walker, member, new)
    return gain


@inner_kernel
def _impose_better_set(f: BestParents, parents: np.ndarray, walker: Walker, child: int) -> float:
    """Bring a better parent set in front of the child, with those of its ancestors that must come along."""
    group, in_group, position, choice = walker.group, walker.in_group, walker.ordering.position, walker.ordering.choice
    row = choice[child] - 1 - int(uniform(walker.random) ** 2 * (choice[child] - f.first_set[child]))
    limit, count, at = position[child], 0, 0
    while True:
        for place in range(parents.shape[1]):
            parent = parents[row, place]
            if parent != NONE and position[parent] > limit and not in_group[parent] and count < _MOST_ANCESTORS:
                group[count], in_group[parent] = parent, True
                count += 1
        if at == count:
            break
        row, at = choice[group[at]], at + 1
    for at in range(1, count):  # sorted and then evenly spaced, since squeezed positions would soon tie
        member, to = group[at], at
        while to > 0 and position[group[to - 1]] > position[member]:
            group[to] = group[to - 1]
            to -= 1
        group[to] = member
    gain, room = 0.0, 0.01 * uniform(walker.random)
    for at in range(count):
        member = group[at]
        in_group[member] = False
        gain += _relocate(f, parents, walker, member, limit - room * (1 - at / count))
    return gain


@inner_kernel
def _settle(f: BestParents, walker: Walker, keep: bool) -> None:
    for at in range(walker.heights[_MOVED]):
        variable = walker.stacks[_MOVED, at]
        walker.is_stacked[_MOVED, variable] = False
        if not keep:
            move(f, walker.ordering, variable, walker.old_position[variable])
    for at in range(0 if keep else walker.heights[_MOVED]):
        variable = walker.stacks[_MOVED, at]
        walker.old_choice[variable] = walker.ordering.choice[variable]
        for link in range(f.first_link[variable], f.first_link[variable + 1]):
            walker.old_choice[f.neighbour[link]] = walker.ordering.choice[f.neighbour[link]]
    walker.heights[_MOVED] = 0


@kernel
def kick_around(f: BestParents, parents: np.ndarray, walker: Walker, variables: np.ndarray) -> None:
    """Repair these variables, then make up to as many kicks at random ones among them."""
    choice = walker.ordering.choice
    for variable in range(len(choice)):
        walker.old_choice[variable] = choice[variable]
    for variable in variables:
        _push(walker, _WAITING, variable)
    _repair(f, parents, walker, len(variables))
    _settle(f, walker, len(variables) > 0)
    for _ in range(len(variables)):
        if walker.n_visits[0] > _MOST_VISITS * len(variables):
            break
        variable = variables[below(walker.random, len(variables))]
        if choice[variable] > f.first_set[variable] and uniform(walker.random) < _IMPOSING_SHARE:
            gain = _impose_better_set(f, parents, walker, variable)
        else:
            gain = _shuffle_group(
                f, parents, walker, variable, int(_SMALLEST_GROUP * _GROUP_RANGE ** uniform(walker.random))
            )
        gain += _repair(f, parents, walker, np.int64(_LEVEL_MOVES))
        _settle(f, walker, gain > -_ROUNDING)
