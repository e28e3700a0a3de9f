"""Algorithm 2 (PERM) of Perrier et al.: steepest ascent over orderings, by swapping two variables."""

import contextlib
from typing import NamedTuple

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..._core.jit import allocating_kernel
from ..._core.runtime import OutOfTime, Runtime
from ..candidates.best_parents import BestParents
from ..candidates.parent_sets import ParentSets
from .positions import Ordering, move, passing_gains, refresh

_WORK_PER_CALL = 100_000_000  # words read; more would delay Ctrl-C, and less would cost more calls


class _Scan(NamedTuple):
    """One pass of step (c), which runs from the last position to the first and can pause between them."""

    sorted_links: np.ndarray  # (n_links,), for `passing_gains`
    gains: np.ndarray  # (n_links,), from `passing_gains`
    gain_of_advancing: np.ndarray  # (n_variables,): what each later variable gains by moving to the position in hand
    best_pair: np.ndarray  # (2,): the positions of the best swap so far
    best_gain: np.ndarray  # (1,)


def swap_search(sets: ParentSets, order: np.ndarray, runtime: Runtime) -> tuple[np.ndarray, np.ndarray]:
    """Climb from `order`. Return each variable's row of `sets`, and the order reached."""
    order = order.copy()
    n_variables = len(order)
    lookup = BestParents.of(sets)
    ordering = Ordering.of(lookup, np.argsort(order))
    n_links = len(lookup.neighbour)
    scan = _Scan(
        sorted_links=np.arange(n_links),
        gains=np.empty(n_links),
        gain_of_advancing=np.empty(n_variables),
        best_pair=np.empty(2, np.int64),
        best_gain=np.empty(1),
    )
    positions_per_call = _positions_per_call(lookup, n_variables)
    with contextlib.suppress(OutOfTime), runtime.progress("PERM", "swaps") as bar:
        while True:
            scan.best_gain[0] = MIN_GAIN
            for stop in range(n_variables, 0, -positions_per_call):
                runtime.check_time()
                _find_best_swap(lookup, ordering, order, scan, max(0, stop - positions_per_call), stop)
            if scan.best_gain[0] == MIN_GAIN:
                break  # step (e): no swap gains
            order[scan.best_pair] = order[scan.best_pair[::-1]]  # step (d)
            ordering.position[order[scan.best_pair]] = scan.best_pair
            refresh(lookup, ordering)
            bar.update()
    return ordering.choice, order


def _positions_per_call(lookup: BestParents, n_variables: int) -> int:
    """Return how many positions one kernel call can scan in a short time, at worst."""
    degree = int(np.diff(lookup.first_link).max())
    trials_per_position = min(n_variables, degree**2)
    words_per_trial = min(len(lookup.bitsets), degree * np.diff(lookup.first_word).max())
    return 1 + _WORK_PER_CALL // (n_variables + trials_per_position * words_per_trial)


@allocating_kernel
def _find_best_swap(
    lookup: BestParents, ordering: Ordering, order: np.ndarray, scan: _Scan, first: int, stop: int
) -> None:
    """Step (c): try swapping each position from `first` to `stop` with each later one, and keep the best in `scan`.

    Two variables with no link or neighbour in common gain by a swap the sum of what each gains by its own move. Any
    other pair is swapped on trial.
    """
    sorted_links, gains, gain_of_advancing, best_pair, best_gain = scan
    position = ordering.position
    interacts_with = np.full(len(order), NONE)  # the last early position with which each variable needs a trial
    for early_position in range(stop - 1, first - 1, -1):
        early = order[early_position]
        first_link = lookup.first_link[early]
        stop_link = lookup.first_link[early + 1]
        passing_gains(lookup, ordering, early, sorted_links, gains)
        gain_of_advancing[early] = 0.0
        for link in range(first_link, stop_link):
            neighbour = lookup.neighbour[link]
            interacts_with[neighbour] = early_position
            if position[neighbour] > early_position:
                gain_of_advancing[neighbour] = gains[lookup.reverse_link[link]]
                for onward_link in range(lookup.first_link[neighbour], lookup.first_link[neighbour + 1]):
                    interacts_with[lookup.neighbour[onward_link]] = early_position

        gain_of_retreating = 0.0  # what the early variable gains by moving to the late position
        index = first_link
        for late_position in range(early_position + 1, len(order)):
            late = order[late_position]
            while index < stop_link and position[lookup.neighbour[sorted_links[index]]] <= late_position:
                if position[lookup.neighbour[sorted_links[index]]] > early_position:
                    gain_of_retreating = gains[sorted_links[index]]
                index += 1
            if interacts_with[late] == early_position:
                gain = move(lookup, ordering, early, late_position + 0.5)
                gain += move(lookup, ordering, late, float(early_position))
                move(lookup, ordering, late, float(late_position))
                move(lookup, ordering, early, float(early_position))
            else:
                gain = gain_of_retreating + gain_of_advancing[late]
            if gain > best_gain[0]:
                best_gain[0] = gain
                best_pair[0] = early_position
                best_pair[1] = late_position
