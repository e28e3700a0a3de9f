"""Iterated local search over orderings.

A *kick* disturbs a few related variables. A *repair* then moves each affected variable to its best position, and the
result stays unless it is worse than before. A *level move* is one that gains nothing. Only variables whose families
changed are looked at again, so a kick costs the same in a network of any size.

Throughout, `parents`, (n_sets, width), holds the members of the parent sets that `lookup` indexes.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..._core.jit import inline_kernel, inner_kernel, kernel
from ..._core.randomness import new_state, random_index, uniform
from ..candidates.best_parents import OPEN, BestParents, uses_link
from .positions import EARLIER, LATER, Ordering, move, passing_gains

# A walker's two stacks of variables.
_WAITING = 0  # for repair
_MOVED = 1  # since the last kick began

_LEVEL_MOVES_PER_KICK = 15  # enough to cross a run of equivalent graphs; more would only wander among them
_MOST_ANCESTORS_MOVED = 100  # with more, a kick is no longer local; with fewer, it breaks more arcs
_IMPOSING_SHARE = 0.6  # of kicks; a known better set succeeds more often than a shuffle, but varies less
_STRANGER_SHARE = 0.1  # of a group's members join by a link that the graph does not use; more would scatter the group
# The sizes of shuffled groups are log-uniform from 2 to 16. Small ones are cheap, and large ones escape further.
_SMALLEST_GROUP = 2
_LARGEST_GROUP_OVER_SMALLEST = 8
_TRIES_PER_GROUP_MEMBER = 3  # a try fails if it draws a member with no neighbour left to add

# Positions can tie, and a repair could then go on for ever. These allow far more moves than it otherwise needs.
_SPARE_MOVES = 100
_MOST_MOVES_PER_VARIABLE = 20
_MOST_VISITS_PER_VARIABLE = 60  # in a walk; only in a dense graph do kicks set off so many repairs
_ROUNDING = MIN_GAIN / 100  # a smaller loss counts as none


class Walker(NamedTuple):
    """One search's ordering and scratch arrays."""

    ordering: Ordering
    random_state: np.ndarray  # (1,)
    sorted_links: np.ndarray  # (n_links,), for `passing_gains`
    gains: np.ndarray  # (n_links,), from `passing_gains`
    stacks: np.ndarray  # (2, n_variables): _WAITING and _MOVED
    stack_sizes: np.ndarray  # (2,)
    is_stacked: np.ndarray  # (2, n_variables)
    old_position: np.ndarray  # (n_variables,): before the kick
    old_choice: np.ndarray  # (n_variables,): before the last move
    group: np.ndarray  # (n_variables,): begins with the variables that a kick moves
    in_group: np.ndarray  # (n_variables,); all False between kicks
    n_visits: np.ndarray  # (1,): how often a repair has looked at a variable

    @classmethod
    def of(cls, lookup: BestParents, position: np.ndarray, rng: np.random.Generator) -> "Walker":
        n_variables = len(position)
        n_links = len(lookup.neighbour)
        return cls(
            ordering=Ordering.of(lookup, position),
            random_state=new_state(rng),
            sorted_links=np.arange(n_links),
            gains=np.empty(n_links),
            stacks=np.empty((2, n_variables), np.int64),
            stack_sizes=np.zeros(2, np.int64),
            is_stacked=np.zeros((2, n_variables), bool),
            old_position=np.empty(n_variables),
            old_choice=np.empty(n_variables, np.int64),
            group=np.empty(n_variables, np.int64),
            in_group=np.zeros(n_variables, bool),
            n_visits=np.zeros(1, np.int64),
        )


@inline_kernel
def _push(walker: Walker, stack: int, variable: int) -> None:
    """Put the variable on the stack, unless it is there already."""
    if not walker.is_stacked[stack, variable]:
        walker.is_stacked[stack, variable] = True
        walker.stacks[stack, walker.stack_sizes[stack]] = variable
        walker.stack_sizes[stack] += 1


@inner_kernel
def _relocate(lookup: BestParents, parents: np.ndarray, walker: Walker, variable: int, position: float) -> float:
    """Move a variable so that it can be undone, queue the members of each family that changes, and return the gain."""
    choice = walker.ordering.choice
    old_choice = walker.old_choice
    if not walker.is_stacked[_MOVED, variable]:
        walker.old_position[variable] = walker.ordering.position[variable]
        _push(walker, _MOVED, variable)
    gain = move(lookup, walker.ordering, variable, position)

    stop = lookup.first_link[variable + 1]
    for link in range(lookup.first_link[variable], stop + 1):  # each neighbour, and then the variable itself
        child = lookup.neighbour[link] if link < stop else variable
        if choice[child] != old_choice[child]:
            _push(walker, _WAITING, child)
            for row in (choice[child], old_choice[child]):
                for place in range(parents.shape[1]):
                    if parents[row, place] != NONE:
                        _push(walker, _WAITING, np.int64(parents[row, place]))
            old_choice[child] = choice[child]
    return gain


@inline_kernel
def _just_past(lookup: BestParents, walker: Walker, variable: int, index: int) -> float:
    """Return a random position between the neighbour at this index of the sorted links and the next one beyond."""
    position = walker.ordering.position
    links = walker.sorted_links
    direction = EARLIER if walker.ordering.barred[links[index]] == OPEN else LATER
    near = position[lookup.neighbour[links[index]]]
    has_next = lookup.first_link[variable] <= index + direction < lookup.first_link[variable + 1]
    far = position[lookup.neighbour[links[index + direction]]] if has_next else near + direction
    between = near + (far - near) * (0.1 + 0.8 * uniform(walker.random_state))
    if between in (near, far):  # no float is left between the two, so the variable stays
        return position[variable]
    return between


@inner_kernel
def _repair(lookup: BestParents, parents: np.ndarray, walker: Walker, level_moves: int) -> float:
    """Give each waiting variable its best position, in random order, and return the total gain.

    Some level moves are made too, since a better graph often lies beyond a run of equivalent ones.
    """
    waiting = walker.stacks[_WAITING]
    total_gain = 0.0
    moves_left = _SPARE_MOVES + _MOST_MOVES_PER_VARIABLE * (walker.stack_sizes[_WAITING] + level_moves)
    while walker.stack_sizes[_WAITING] > 0:
        drawn = random_index(walker.random_state, walker.stack_sizes[_WAITING])
        variable = waiting[drawn]
        walker.stack_sizes[_WAITING] -= 1
        waiting[drawn] = waiting[walker.stack_sizes[_WAITING]]
        walker.n_visits[0] += 1

        # Find the best neighbour to pass, among the moves that lose nothing. Tied moves are equally likely.
        passing_gains(lookup, walker.ordering, variable, walker.sorted_links, walker.gains)
        best_gain = -MIN_GAIN
        best_index = NONE
        n_tied = 0
        for index in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
            gain = walker.gains[walker.sorted_links[index]]
            if gain > best_gain + MIN_GAIN:
                best_gain = gain
                n_tied = 0
            if gain > best_gain - MIN_GAIN / 4 and gain > -_ROUNDING:
                n_tied += 1
                if random_index(walker.random_state, n_tied) == 0:
                    best_index = index

        is_level = best_gain <= MIN_GAIN
        may_move_level = level_moves > 0 and not walker.is_stacked[_MOVED, variable]
        if best_index != NONE and moves_left > 0 and (may_move_level or not is_level):
            moves_left -= 1
            if is_level:
                level_moves -= 1
            new_position = _just_past(lookup, walker, variable, best_index)
            total_gain += _relocate(lookup, parents, walker, variable, new_position)
        walker.is_stacked[_WAITING, variable] = False  # only now, so that its own move does not queue it again
    return total_gain


@inner_kernel
def _shuffle_group(lookup: BestParents, parents: np.ndarray, walker: Walker, start: int, most_members: int) -> float:
    """Kick by reversing or shuffling the positions of a connected group around `start`. Return the gain."""
    group = walker.group
    in_group = walker.in_group
    position = walker.ordering.position
    choice = walker.ordering.choice

    # Grow the group by random neighbours of random members.
    group[0] = start
    in_group[start] = True
    n_members = 1
    for _ in range(_TRIES_PER_GROUP_MEMBER * most_members):
        member = group[random_index(walker.random_state, n_members)]
        takes_stranger = uniform(walker.random_state) < _STRANGER_SHARE
        picked = NONE
        n_eligible = 0
        for link in range(lookup.first_link[member], lookup.first_link[member + 1]):
            other = lookup.neighbour[link]
            if in_group[other]:
                continue
            if (
                takes_stranger
                or uses_link(lookup, member, choice[member], link)
                or uses_link(lookup, other, choice[other], lookup.reverse_link[link])
            ):
                n_eligible += 1
                if random_index(walker.random_state, n_eligible) == 0:
                    picked = other
        if picked != NONE and n_members < most_members:
            group[n_members] = picked
            in_group[picked] = True
            n_members += 1

    # Move the members within the stretch of the ordering that they span.
    reverses = uniform(walker.random_state) < 0.5
    low = np.inf
    high = -np.inf
    for index in range(n_members):
        low = min(low, position[group[index]] - 1)
        high = max(high, position[group[index]] + 1)
    gain = 0.0
    for index in range(n_members):
        member = group[index]
        in_group[member] = False
        draw = uniform(walker.random_state)
        mirrored = low + high - position[member] + draw / 1000  # nudged, so that it ties with no other position
        shuffled = low + (high - low) * draw
        gain += _relocate(lookup, parents, walker, member, mirrored if reverses else shuffled)
    return gain


@inner_kernel
def _impose_better_set(lookup: BestParents, parents: np.ndarray, walker: Walker, child: int) -> float:
    """Kick by bringing a better parent set, with its ancestors, in front of the child. Return the gain."""
    group = walker.group
    in_group = walker.in_group
    position = walker.ordering.position
    choice = walker.ordering.choice
    child_position = position[child]

    # The square favours the sets that are only a little better.
    n_better = choice[child] - lookup.first_set[child]
    row = choice[child] - 1 - int(uniform(walker.random_state) ** 2 * n_better)

    # Gather the set's members and their ancestors, breadth first, as far as they come after the child.
    n_members = 0
    n_expanded = 0
    while True:
        for place in range(parents.shape[1]):
            parent = parents[row, place]
            is_later = parent != NONE and position[parent] > child_position
            if is_later and not in_group[parent] and n_members < _MOST_ANCESTORS_MOVED:
                group[n_members] = parent
                in_group[parent] = True
                n_members += 1
        if n_expanded == n_members:
            break
        row = choice[group[n_expanded]]
        n_expanded += 1

    # Sort them by position, and then space them evenly, since positions that were only squeezed would soon tie.
    for index in range(1, n_members):
        member = group[index]
        hole = index
        while hole > 0 and position[group[hole - 1]] > position[member]:
            group[hole] = group[hole - 1]
            hole -= 1
        group[hole] = member
    span = 0.01 * uniform(walker.random_state)
    gain = 0.0
    for index in range(n_members):
        member = group[index]
        in_group[member] = False
        gain += _relocate(lookup, parents, walker, member, child_position - span * (1 - index / n_members))
    return gain


@inner_kernel
def _keep_or_undo(lookup: BestParents, walker: Walker, keep: bool) -> None:
    """Empty the stack of moved variables. Unless `keep`, put each of them back where it was."""
    n_moved = walker.stack_sizes[_MOVED]
    walker.stack_sizes[_MOVED] = 0
    for index in range(n_moved):
        variable = walker.stacks[_MOVED, index]
        walker.is_stacked[_MOVED, variable] = False
        if not keep:
            move(lookup, walker.ordering, variable, walker.old_position[variable])
    if keep:
        return
    choice = walker.ordering.choice
    for index in range(n_moved):
        variable = walker.stacks[_MOVED, index]
        walker.old_choice[variable] = choice[variable]
        for link in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
            neighbour = lookup.neighbour[link]
            walker.old_choice[neighbour] = choice[neighbour]


@kernel
def kick_around(lookup: BestParents, parents: np.ndarray, walker: Walker, variables: np.ndarray) -> None:
    """Repair these variables, and then make up to as many kicks, each at a random one of them."""
    choice = walker.ordering.choice
    for variable in range(len(choice)):
        walker.old_choice[variable] = choice[variable]
    for variable in variables:
        _push(walker, _WAITING, variable)
    _repair(lookup, parents, walker, len(variables))
    _keep_or_undo(lookup, walker, np.bool_(True))

    for _ in range(len(variables)):
        if walker.n_visits[0] > _MOST_VISITS_PER_VARIABLE * len(variables):
            break
        variable = variables[random_index(walker.random_state, len(variables))]
        has_better_set = choice[variable] > lookup.first_set[variable]
        if has_better_set and uniform(walker.random_state) < _IMPOSING_SHARE:
            gain = _impose_better_set(lookup, parents, walker, variable)
        else:
            most_members = int(_SMALLEST_GROUP * _LARGEST_GROUP_OVER_SMALLEST ** uniform(walker.random_state))
            gain = _shuffle_group(lookup, parents, walker, variable, most_members)
        gain += _repair(lookup, parents, walker, np.int64(_LEVEL_MOVES_PER_KICK))
        _keep_or_undo(lookup, walker, gain > -_ROUNDING)
