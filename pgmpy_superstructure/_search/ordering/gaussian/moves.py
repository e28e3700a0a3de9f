"""Iterated local search by reinsertion, as in BOSS (Andrews et al. 2023) and FLOP (arXiv 2510.04970).

A *sweep* carries one variable along the ordering, and stops only where a parent set would change. A *repair* sweeps a
variable both ways on trial, and moves it to the best position. A *kick* moves a few connected variables whatever that
costs; the families that it disturbed are then repaired, and the result stays unless it is worse than before. A *level
move* is one that gains nothing. Gains are falls in the cost that `fits.py` defines.
"""

from typing import NamedTuple

import numpy as np

from ...._core.constants import NONE
from ...._core.jit import inline_kernel, inner_kernel, kernel
from ...._core.randomness import new_state, random_index, uniform
from ..positions import EARLIER, LATER
from .fits import NEARLY_EXPLAINED, Fits, Lists, add_parent, can_add, copy_fit, is_gainful, settle

# A walker's two stacks of variables.
_WAITING = 0  # for repair
_BACKED_UP = 1  # their fits have changed since the last kick began

_NOWHERE = 2**30  # a position beyond all others
_ROUNDING = 1e-9  # a smaller difference in cost is a tie
_LEVEL_MOVES_PER_KICK = 8  # enough to cross a run of equivalent graphs; more would only wander among them
_MOST_REPAIRS_PER_KICK = 30  # a kick that needs more seldom gains; with fewer, good kicks are given up
_LARGEST_GROUP = 6  # of the variables in a kick; a larger one escapes further, and is seldom repaired in time


class Walker(NamedTuple):
    """One search's ordering and scratch arrays."""

    position: np.ndarray  # (n_variables,): even numbers, so that a sweep can stand between two variables
    old_position: np.ndarray  # (n_variables,): before the kick
    costs: np.ndarray  # (2 * n_variables,): of each variable's fit, and of its backup
    random_state: np.ndarray  # (1,)
    stacks: np.ndarray  # (2, n_variables): _WAITING and _BACKED_UP
    stack_sizes: np.ndarray  # (2,)
    is_stacked: np.ndarray  # (2, n_variables)
    affected: np.ndarray  # (n_variables,): begins with those whose parents a sweep would change, the nearest last
    group: np.ndarray  # (_LARGEST_GROUP,): the variables of a kick
    was_parent: np.ndarray  # (n_variables, n_places): at any time in the walk
    most_loss: float  # a trial sweep gives up once it has lost this much

    @classmethod
    def of(cls, lists: Lists, position: np.ndarray, most_loss: float, rng: np.random.Generator) -> "Walker":
        n_variables = len(position)
        even_position = 2 * position.astype(np.int32)
        return cls(
            position=even_position,
            old_position=even_position.copy(),
            costs=np.empty(2 * n_variables),
            random_state=new_state(rng),
            stacks=np.empty((2, n_variables), np.int64),
            stack_sizes=np.zeros(2, np.int64),
            is_stacked=np.zeros((2, n_variables), bool),
            affected=np.empty(n_variables, np.int64),
            group=np.empty(_LARGEST_GROUP, np.int64),
            was_parent=np.zeros(lists.listed.shape, bool),
            most_loss=most_loss,
        )

    def queue_all(self) -> None:
        """Make every variable wait for repair."""
        n_variables = len(self.position)
        self.stacks[_WAITING] = np.arange(n_variables)
        self.is_stacked[_WAITING] = True
        self.stack_sizes[_WAITING] = n_variables


@inline_kernel
def _push(walker: Walker, stack: int, variable: int) -> bool:
    """Put the variable on the stack, unless it is there already. Return whether it is new there."""
    if walker.is_stacked[stack, variable]:
        return False
    walker.is_stacked[stack, variable] = True
    walker.stacks[stack, walker.stack_sizes[stack]] = variable
    walker.stack_sizes[stack] += 1
    return True


@inner_kernel
def _change_fit(lists: Lists, fits: Fits, walker: Walker, child: int) -> float:
    """Back up the child's fit and settle it. Queue the child with its old and new parents, and return the gain."""
    if _push(walker, _BACKED_UP, child):
        backup_row = len(walker.position) + child
        copy_fit(fits, child, backup_row)
        walker.costs[backup_row] = walker.costs[child]
    old_cost = walker.costs[child]
    _push(walker, _WAITING, child)
    for is_second_pass in (False, True):  # the first pass queues the old parents, and the second the new
        if is_second_pass:
            walker.costs[child] = settle(lists, fits, child, child, walker.position)
        for place in fits.members[child, : fits.n_parents[child]]:
            _push(walker, _WAITING, np.int64(lists.listed[child, place]))
            walker.was_parent[child, place] = True
    return old_cost - walker.costs[child]


@inner_kernel
def _list_affected(lists: Lists, fits: Fits, walker: Walker, variable: int, direction: int) -> int:
    """Fill `walker.affected` for a sweep of the variable in this direction, and return how many are affected.

    They are the later variables that have this one as a parent, or the earlier ones that would gain by taking it.
    """
    position = walker.position
    affected = walker.affected
    n_affected = 0
    for entry in range(lists.first_lister[variable], lists.first_lister[variable + 1]):
        other = lists.listers[0, entry]
        place = lists.listers[1, entry]
        if direction * (position[other] - position[variable]) < 0:  # on the other side
            continue
        variance = fits.variances[other, place]
        is_affected = False
        if direction == EARLIER:
            unexplained = fits.variances[other, lists.own_place[other]]
            factor = lists.penalty_factors[other, place]
            is_affected = is_gainful(fits.covariances[other, place], variance, unexplained, factor, unexplained)
        elif variance < NEARLY_EXPLAINED:
            for member in range(fits.n_parents[other]):
                is_affected |= fits.members[other, member] == place
        if is_affected:  # insert it so that the nearest comes last
            hole = n_affected
            while hole > 0 and direction * position[affected[hole - 1]] < direction * position[other]:
                affected[hole] = affected[hole - 1]
                hole -= 1
            affected[hole] = other
            n_affected += 1
    return n_affected


@inner_kernel
def _next_own_change(lists: Lists, fits: Fits, row: int, variable: int, position: np.ndarray, direction: int) -> int:
    """Return where a sweep would next change the variable's own parents, as a position times the direction.

    That is at its last parent, or at the first later variable that it would take. It is _NOWHERE if there is none.
    """
    listed = lists.listed[variable]
    nearest = _NOWHERE
    if direction == EARLIER:
        for place in fits.members[row, : fits.n_parents[row]]:
            nearest = min(nearest, -position[listed[place]])
        return nearest

    own_place = lists.own_place[variable]
    factors = lists.penalty_factors[variable]
    covariances = fits.covariances[row]
    variances = fits.variances[row]
    unexplained = variances[own_place]
    here = position[variable]
    for place in range(len(listed)):
        there = position[np.uint64(listed[place])]
        is_better = is_gainful(covariances[place], variances[place], unexplained, factors[place], unexplained)
        is_nearer = (here < there) & (there < nearest)  # `&` saves unpredictable branches
        if (is_better & is_nearer) and can_add(fits, row, own_place, place):
            nearest = there
    return nearest


@inner_kernel
def _sweep(lists: Lists, fits: Fits, walker: Walker, variable: int, direction: int, target: int) -> tuple[float, int]:
    """Move the variable to `target`, an odd position, and return the gain and that position.

    If `target` is _NOWHERE, only try the direction, on copies of the fits. Then return the best gain among the
    positions at which something changed, and that position, or minus infinity and _NOWHERE if there was none.
    """
    position = walker.position
    origin = position[variable]
    is_trial = target == _NOWHERE
    own_trial_row = 2 * len(position)
    other_trial_row = own_trial_row + 1
    own_row = own_trial_row if is_trial else variable
    copy_fit(fits, variable, own_trial_row)
    n_affected = _list_affected(lists, fits, walker, variable, direction)

    # Stops are positions times the direction, so that the nearer one is always the lower.
    last_stop = _NOWHERE if is_trial else direction * target
    own_stop = _next_own_change(lists, fits, own_row, variable, position, direction)
    own_gain = 0.0
    others_gain = 0.0
    best_gain = -np.inf
    best_position = _NOWHERE
    n_tied = 0
    while True:
        other = walker.affected[max(0, n_affected - 1)]
        other_stop = direction * position[other] if n_affected > 0 else _NOWHERE
        stop = min(own_stop, other_stop)
        if stop >= last_stop:
            break
        position[variable] = direction * (stop + 1)
        if own_stop == stop:
            if is_trial:
                own_gain = walker.costs[variable] - settle(lists, fits, own_row, variable, position)
            else:
                own_gain += _change_fit(lists, fits, walker, variable)
            own_stop = _next_own_change(lists, fits, own_row, variable, position, direction)
        if other_stop == stop:
            n_affected -= 1
            if is_trial:
                copy_fit(fits, other, other_trial_row)
                others_gain += walker.costs[other] - settle(lists, fits, other_trial_row, other, position)
            else:
                others_gain += _change_fit(lists, fits, walker, other)

        gain = own_gain + others_gain
        if gain > best_gain - _ROUNDING:  # tied positions are equally likely
            n_tied = 1 if gain > best_gain + _ROUNDING else n_tied + 1
            if random_index(walker.random_state, n_tied) == 0:
                best_gain = gain
                best_position = position[variable]
        elif is_trial and gain < -walker.most_loss:
            break
    position[variable] = origin
    if is_trial:
        return best_gain, best_position

    # The variables that were passed close the gap, so that all positions are even again.
    low = min(origin, target)
    high = max(origin, target)
    for other in range(len(position)):
        was_passed = (low < position[other]) & (position[other] < high)
        position[other] -= 2 * direction if was_passed else 0
    position[variable] = target - direction
    return own_gain + others_gain, target


@inline_kernel
def _move(lists: Lists, fits: Fits, walker: Walker, variable: int, target: int) -> float:
    """Move the variable to an odd position, and return the gain."""
    direction = LATER if target > walker.position[variable] else EARLIER
    return _sweep(lists, fits, walker, np.int64(variable), np.int64(direction), np.int64(target))[0]


@inline_kernel
def _repair_one(lists: Lists, fits: Fits, walker: Walker, may_move_level: bool) -> tuple[float, bool]:
    """Give a random waiting variable its best position. Return the gain, and whether that was a level move."""
    waiting = walker.stacks[_WAITING]
    drawn = random_index(walker.random_state, walker.stack_sizes[_WAITING])
    variable = waiting[drawn]
    walker.stack_sizes[_WAITING] -= 1
    waiting[drawn] = waiting[walker.stack_sizes[_WAITING]]

    best_gain = -np.inf
    target = _NOWHERE
    first_direction = 2 * random_index(walker.random_state, 2) - 1  # EARLIER or LATER; it wins a tie
    for direction in (first_direction, -first_direction):
        trial_gain, trial_position = _sweep(lists, fits, walker, variable, direction, np.int64(_NOWHERE))
        if trial_gain > best_gain + _ROUNDING:
            best_gain = trial_gain
            target = trial_position

    is_level_move = may_move_level and abs(best_gain) <= _ROUNDING and not walker.is_stacked[_BACKED_UP, variable]
    gain = 0.0
    if best_gain > _ROUNDING or is_level_move:
        gain = _move(lists, fits, walker, variable, target)
    walker.is_stacked[_WAITING, variable] = False  # only now, so that its own move does not queue it again
    return gain, is_level_move


@inline_kernel
def _some_neighbour(lists: Lists, fits: Fits, walker: Walker, variable: int) -> int:
    """Return a random parent or child of the variable, or NONE if it has neither."""
    n_parents = fits.n_parents[variable]
    picked = NONE
    if n_parents > 0:
        place = fits.members[variable, random_index(walker.random_state, n_parents)]
        picked = lists.listed[variable, place]
    n_children = _list_affected(lists, fits, walker, variable, np.int64(LATER))
    if random_index(walker.random_state, n_parents + n_children) < n_children:
        picked = walker.affected[random_index(walker.random_state, n_children)]
    return picked


@inline_kernel
def _kick(lists: Lists, fits: Fits, walker: Walker) -> float:
    """Move each of a few connected variables past a neighbour, and return the gain."""
    group = walker.group
    position = walker.position
    group[0] = random_index(walker.random_state, len(position))
    size = 2 + int(uniform(walker.random_state) ** 2 * (len(group) - 1))  # the square favours small groups
    gain = 0.0
    for n_members in range(1, size):
        member = group[random_index(walker.random_state, n_members)]
        neighbour = _some_neighbour(lists, fits, walker, member)
        if neighbour == NONE:
            break
        group[n_members] = neighbour
        direction = LATER if position[neighbour] > position[member] else EARLIER
        gain += _move(lists, fits, walker, member, position[neighbour] + direction)
    return gain


@inline_kernel
def _keep_or_undo(fits: Fits, walker: Walker, keep: bool) -> None:
    """Let go of the backups. Unless `keep`, first restore the fits and the positions from them."""
    n_variables = len(walker.position)
    for variable in walker.stacks[_BACKED_UP, : walker.stack_sizes[_BACKED_UP]]:
        walker.is_stacked[_BACKED_UP, variable] = False
        if not keep:
            copy_fit(fits, n_variables + variable, variable)
            walker.costs[variable] = walker.costs[n_variables + variable]
    walker.stack_sizes[_BACKED_UP] = 0
    source = walker.position if keep else walker.old_position
    target = walker.old_position if keep else walker.position
    for variable in range(n_variables):
        target[variable] = source[variable]


@kernel
def walk(lists: Lists, fits: Fits, walker: Walker, repairs_left: int, most_kicks: int) -> int:
    """Repair the waiting variables, and kick whenever none waits. Return the number of kicks made.

    The call ends after `most_kicks` kicks or about `repairs_left` repairs, and a later call can carry on.
    """
    n_kicks = 0
    while repairs_left > 0 and (walker.stack_sizes[_WAITING] > 0 or n_kicks < most_kicks):
        is_kick = walker.stack_sizes[_WAITING] == 0
        if is_kick:
            gain = _kick(lists, fits, walker)
            n_kicks += 1
            level_moves = _LEVEL_MOVES_PER_KICK
            allowance = _MOST_REPAIRS_PER_KICK
        else:
            gain = 0.0
            level_moves = repairs_left
            allowance = repairs_left
        repairs_left -= 1

        while walker.stack_sizes[_WAITING] > 0 and allowance > 0:
            repair_gain, was_level_move = _repair_one(lists, fits, walker, level_moves > 0)
            gain += repair_gain
            if was_level_move:
                level_moves -= 1
            allowance -= 1
            repairs_left -= 1

        if is_kick and gain <= _ROUNDING:  # it has not paid, so its remaining repairs are dropped
            for variable in walker.stacks[_WAITING, : walker.stack_sizes[_WAITING]]:
                walker.is_stacked[_WAITING, variable] = False
            walker.stack_sizes[_WAITING] = 0
        if is_kick or walker.stack_sizes[_WAITING] == 0:
            _keep_or_undo(fits, walker, not is_kick or gain > -_ROUNDING)
    return n_kicks


@kernel
def refit(lists: Lists, fits: Fits, walker: Walker, parents: np.ndarray) -> None:
    """Fit every variable afresh on its padded row of `parents`, and settle it in the walker's ordering."""
    for child in range(len(parents)):
        matrix = lists.correlations[lists.matrix_of[child]]
        listed = lists.listed[child]
        own_place = lists.own_place[child]
        fits.n_parents[child] = 0
        for place in range(len(listed)):
            fits.covariances[child, place] = matrix[own_place, place]
            fits.variances[child, place] = 1.0
        for parent in parents[child]:
            if parent == NONE:
                continue
            for place in range(len(listed)):
                is_wanted = listed[place] == parent and lists.penalty_factors[child, place] < np.inf
                if is_wanted and can_add(fits, child, own_place, place):
                    add_parent(fits, child, matrix, place)
        walker.costs[child] = settle(lists, fits, child, child, walker.position)
