"""Iterated local search by reinsertion, as in BOSS (Andrews et al. 2023) and FLOP (arXiv 2510.04970).

A sweep stops only where a parent set would change, and a kick repairs only the families that it disturbed.
"""

from typing import NamedTuple

import numpy as np

from ...._core.constants import NONE
from ...._core.jit import inline_kernel, inner_kernel, kernel
from ...._core.randomness import below, new_state, uniform
from .fits import Fits, Lists, add, can_add, copy, is_gainful, settle

_WAITING, _TOUCHED = range(2)
_FAR = 2**30
_ROUNDING = 1e-9  # in cost
_LEVEL_MOVES = 8  # after a kick; enough to cross a run of equivalent graphs
_MOST_REPAIRS = 30  # after a kick; one that needs more seldom gains
_LARGEST_GROUP = 6


class Walker(NamedTuple):
    position: np.ndarray  # variable: even numbers, so that a trial can stand between two
    old_position: np.ndarray  # variable: before the kick
    costs: np.ndarray  # row of the fits
    random: np.ndarray
    stacks: np.ndarray  # 2 x variable: those waiting for repair, and those whose fit has a backup
    heights: np.ndarray  # 2
    is_stacked: np.ndarray  # 2 x variable
    affected: np.ndarray  # those whose parents a sweep would change, nearest last
    group: np.ndarray  # those that a kick moves
    was_parent: np.ndarray  # variable x place: at any time
    most_loss: float  # a sweep turns back here

    @classmethod
    def of(cls, lists: Lists, position: np.ndarray, most_loss: float, rng: np.random.Generator) -> "Walker":
        n, position = len(position), 2 * position.astype(np.int32)
        stacks = np.empty((2, n), np.int64), np.zeros(2, np.int64), np.zeros((2, n), bool)
        scratch = np.empty(n, np.int64), np.empty(_LARGEST_GROUP, np.int64), np.zeros(lists.listed.shape, bool)
        return cls(position, position.copy(), np.empty(2 * n), new_state(rng), *stacks, *scratch, most_loss)

    def queue_all(self) -> None:
        self.stacks[_WAITING], self.is_stacked[_WAITING] = np.arange(len(self.position)), True
        self.heights[_WAITING] = len(self.position)


@inline_kernel
def _push(walker: Walker, stack: int, variable: int) -> bool:
    if walker.is_stacked[stack, variable]:
        return False
    walker.is_stacked[stack, variable], walker.stacks[stack, walker.heights[stack]] = True, variable
    walker.heights[stack] += 1
    return True


@inner_kernel
def _change(lists: Lists, fits: Fits, walker: Walker, child: int) -> float:
    """Settle the child's own fit, after a backup. Queues the family's members, and returns the gain."""
    if _push(walker, _TOUCHED, child):
        copy(fits, child, len(walker.position) + child)
        walker.costs[len(walker.position) + child] = walker.costs[child]
    before = walker.costs[child]
    _push(walker, _WAITING, child)
    for is_settled in (False, True):
        if is_settled:
            walker.costs[child] = settle(lists, fits, child, child, walker.position)
        for place in fits.members[child, : fits.sizes[child]]:
            _push(walker, _WAITING, np.int64(lists.listed[child, place]))
            walker.was_parent[child, place] = True
    return before - walker.costs[child]


@inner_kernel
def _list_affected(lists: Lists, fits: Fits, walker: Walker, variable: int, step: int) -> int:
    """Later variables that have this one as a parent, or earlier ones that would take it."""
    position, affected, count = walker.position, walker.affected, 0
    for entry in range(lists.first_lister[variable], lists.first_lister[variable + 1]):
        other, place = lists.listers[0, entry], lists.listers[1, entry]
        if step * (position[other] - position[variable]) < 0:
            continue
        variance, is_affected = fits.variances[other, place], False
        if step < 0:
            own = lists.own_place[other]
            left, covariance = fits.variances[other, own], fits.covariances[other, place]
            is_affected = is_gainful(covariance, variance, left, lists.tolls[other, place], left)
        elif variance < 1e-6:
            for member in range(fits.sizes[other]):
                is_affected |= fits.members[other, member] == place
        if is_affected:
            to, count = count, count + 1
            while to > 0 and step * position[affected[to - 1]] < step * position[other]:
                affected[to] = affected[to - 1]
                to -= 1
            affected[to] = other
    return count


@inner_kernel
def _next_own_change(lists: Lists, fits: Fits, row: int, variable: int, position: np.ndarray, step: int) -> int:
    """The position, times `step`, of the last parent or of the first later variable that it would take."""
    listed, own, nearest = lists.listed[variable], lists.own_place[variable], _FAR
    if step < 0:
        for place in fits.members[row, : fits.sizes[row]]:
            nearest = min(nearest, -position[listed[place]])
        return nearest
    covariances, variances, tolls = fits.covariances[row], fits.variances[row], lists.tolls[variable]
    left, here = variances[own], position[variable]
    for place in range(len(listed)):
        there, is_better = (
            position[np.uint64(listed[place])],
            is_gainful(covariances[place], variances[place], left, tolls[place], left),
        )
        if is_better & (here < there) & (there < nearest) and can_add(fits, row, own, place):
            nearest = there
    return nearest


@inner_kernel
def _sweep(lists: Lists, fits: Fits, walker: Walker, variable: int, step: int, target: int) -> tuple[float, int]:
    """Move to `target`, an odd position. Or, given `_FAR`, only try that direction.

    Returns the gain and the position: the best of those where something changed, or `_FAR` if there was none.
    """
    position, is_trial, trial_row = walker.position, target == _FAR, 2 * len(walker.position)
    origin, n_affected = position[variable], _list_affected(lists, fits, walker, variable, step)
    row = trial_row if is_trial else variable
    copy(fits, variable, trial_row)
    own_change = _next_own_change(lists, fits, row, variable, position, step)
    own_gain = others_gain = 0.0
    best, best_position, n_tied = -np.inf, _FAR, 0
    while True:
        other = walker.affected[max(0, n_affected - 1)]
        other_change = step * position[other] if n_affected else _FAR
        reached = min(own_change, other_change)
        if reached >= (_FAR if is_trial else step * target):
            break
        position[variable] = step * (reached + 1)
        if own_change == reached:
            if is_trial:
                own_gain = walker.costs[variable] - settle(lists, fits, row, variable, position)
            else:
                own_gain += _change(lists, fits, walker, variable)
            own_change = _next_own_change(lists, fits, row, variable, position, step)
        if other_change == reached:
            n_affected -= 1
            if is_trial:
                copy(fits, other, trial_row + 1)
                others_gain += walker.costs[other] - settle(lists, fits, trial_row + 1, other, position)
            else:
                others_gain += _change(lists, fits, walker, other)
        gain = own_gain + others_gain
        if gain > best - _ROUNDING:
            n_tied = 1 if gain > best + _ROUNDING else n_tied + 1
            if below(walker.random, n_tied) == 0:
                best, best_position = gain, position[variable]
        elif is_trial and gain < -walker.most_loss:
            break
    position[variable] = origin
    if is_trial:
        return best, best_position
    low, high = min(origin, target), max(origin, target)
    for other in range(len(position)):
        position[other] -= 2 * step * ((low < position[other]) & (position[other] < high))
    position[variable] = target - step
    return own_gain + others_gain, target


@inline_kernel
def _move(lists: Lists, fits: Fits, walker: Walker, variable: int, target: int) -> float:
    step = 1 if target > walker.position[variable] else -1
    return _sweep(lists, fits, walker, np.int64(variable), np.int64(step), np.int64(target))[0]


@inline_kernel
def _reinsert(lists: Lists, fits: Fits, walker: Walker, may_idle: bool) -> tuple[float, bool]:
    """Give some waiting variable its best position. Returns the gain, and whether it moved for none."""
    waiting, at = walker.stacks[_WAITING], below(walker.random, walker.heights[_WAITING])
    variable = waiting[at]
    walker.heights[_WAITING] -= 1
    waiting[at] = waiting[walker.heights[_WAITING]]
    best, target, step = -np.inf, _FAR, 2 * below(walker.random, 2) - 1
    for direction in (step, -step):
        gain, reached = _sweep(lists, fits, walker, variable, direction, np.int64(_FAR))
        if gain > best + _ROUNDING:
            best, target = gain, reached
    is_idle = may_idle and abs(best) <= _ROUNDING and not walker.is_stacked[_TOUCHED, variable]
    gain = _move(lists, fits, walker, variable, target) if best > _ROUNDING or is_idle else 0.0
    walker.is_stacked[_WAITING, variable] = False
    return gain, is_idle


@inline_kernel
def _some_neighbour(lists: Lists, fits: Fits, walker: Walker, variable: int) -> int:
    count, picked = fits.sizes[variable], NONE
    if count:
        picked = lists.listed[variable, fits.members[variable, below(walker.random, count)]]
    n_children = _list_affected(lists, fits, walker, variable, np.int64(1))
    if below(walker.random, count + n_children) < n_children:
        picked = walker.affected[below(walker.random, n_children)]
    return picked


@inline_kernel
def _kick(lists: Lists, fits: Fits, walker: Walker) -> float:
    """Move each of a few connected variables past a neighbour."""
    group, position, gain = walker.group, walker.position, 0.0
    group[0] = below(walker.random, len(position))
    for count in range(1, 2 + int(uniform(walker.random) ** 2 * (len(group) - 1))):
        member = group[below(walker.random, count)]
        group[count] = other = _some_neighbour(lists, fits, walker, member)
        if other == NONE:
            break
        gain += _move(lists, fits, walker, member, position[other] + (1 if position[other] > position[member] else -1))
    return gain


@inline_kernel
def _conclude(fits: Fits, walker: Walker, keep: bool) -> None:
    n = len(walker.position)
    for variable in walker.stacks[_TOUCHED, : walker.heights[_TOUCHED]]:
        walker.is_stacked[_TOUCHED, variable] = False
        if not keep:
            copy(fits, n + variable, variable)
            walker.costs[variable] = walker.costs[n + variable]
    walker.heights[_TOUCHED] = 0
    source, target = (walker.position, walker.old_position) if keep else (walker.old_position, walker.position)
    for variable in range(n):
        target[variable] = source[variable]


@kernel
def walk(lists: Lists, fits: Fits, walker: Walker, n_repairs: int, n_kicks: int) -> int:
    """Repair the waiting variables; if none waits, kick. Stops after about `n_repairs`, and returns the kicks made."""
    made = 0
    while n_repairs > 0 and (walker.heights[_WAITING] > 0 or made < n_kicks):
        is_kick = walker.heights[_WAITING] == 0
        gain, level_moves = (_kick(lists, fits, walker), _LEVEL_MOVES) if is_kick else (0.0, n_repairs)
        made, n_repairs, allowance = made + is_kick, n_repairs - 1, _MOST_REPAIRS if is_kick else n_repairs
        while walker.heights[_WAITING] > 0 and allowance > 0:
            gained, is_idle = _reinsert(lists, fits, walker, level_moves > 0)
            gain, level_moves, allowance, n_repairs = gain + gained, level_moves - is_idle, allowance - 1, n_repairs - 1
        if is_kick and gain <= _ROUNDING:
            for variable in walker.stacks[_WAITING, : walker.heights[_WAITING]]:
                walker.is_stacked[_WAITING, variable] = False
            walker.heights[_WAITING] = 0
        if is_kick or walker.heights[_WAITING] == 0:
            _conclude(fits, walker, not is_kick or gain > -_ROUNDING)
    return made


@kernel
def refit(lists: Lists, fits: Fits, walker: Walker, parents: np.ndarray) -> None:
    """Fit all variables afresh, starting from their rows of `parents`."""
    for child in range(len(parents)):
        matrix, listed, own = lists.correlations[lists.matrix_of[child]], lists.listed[child], lists.own_place[child]
        fits.sizes[child] = 0
        for place in range(len(listed)):
            fits.covariances[child, place], fits.variances[child, place] = matrix[own, place], 1.0
        for parent in parents[child]:
            for place in range(0 if parent == NONE else len(listed)):
                if listed[place] == parent and lists.tolls[child, place] < np.inf and can_add(fits, child, own, place):
                    add(fits, child, matrix, place)
        walker.costs[child] = settle(lists, fits, child, child, walker.position)
