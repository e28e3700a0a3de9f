"""Algorithm 2 (PERM): steepest ascent over orderings, by swapping two variables."""

import contextlib
from typing import NamedTuple

import numpy as np

from ..._candidates.best_parents import BestParents
from ..._candidates.parent_sets import ParentSets
from ..._core.constants import MIN_GAIN
from ..._core.jit import allocating_kernel
from ..._core.runtime import OutOfTime, Runtime
from .positions import Ordering, move, passing_gains, refresh


class _Scan(NamedTuple):
    """One pass of step (c), which runs from the last position to the first and can pause between them."""

    links: np.ndarray
    gains: np.ndarray
    coming_forward: np.ndarray  # each later variable's gain from moving to the position in hand
    best_pair: np.ndarray
    best_gain: np.ndarray


def swap_search(sets: ParentSets, order: np.ndarray, runtime: Runtime) -> tuple[np.ndarray, np.ndarray]:
    """Climb from `order`. Returns each variable's row of `sets`, and the ordering reached."""
    f, n, order = BestParents.of(sets), len(order), order.copy()
    ordering = Ordering.of(f, np.argsort(order))
    n_links = len(f.neighbour)
    scan = _Scan(np.arange(n_links), np.empty(n_links), np.empty(n), np.empty(2, np.int64), np.empty(1))
    degree = int(np.diff(f.first_link).max())
    step = 1 + 100_000_000 // (n + min(n, degree**2) * min(len(f.holders), degree * np.diff(f.first_word).max()))
    with contextlib.suppress(OutOfTime), runtime.progress("PERM", "swaps") as bar:
        while True:
            scan.best_gain[0] = MIN_GAIN
            for stop in range(n, 0, -step):
                runtime.check_time()
                _find_best_swap(f, ordering, order, scan, max(0, stop - step), stop)
            if scan.best_gain[0] == MIN_GAIN:
                break  # step (e)
            order[scan.best_pair] = order[scan.best_pair[::-1]]  # step (d)
            ordering.position[order[scan.best_pair]] = scan.best_pair
            refresh(f, ordering)
            bar.update()
    return ordering.choice, order


@allocating_kernel
def _find_best_swap(f: BestParents, ordering: Ordering, order: np.ndarray, scan: _Scan, first: int, stop: int) -> None:
    """Step (c). Two variables with no link or neighbour in common gain by a swap what each gains by its own move."""
    links, gains, coming_forward, best_pair, best_gain = scan
    near = np.full(len(order), -1)
    for i in range(stop - 1, first - 1, -1):
        early = order[i]
        passing_gains(f, ordering, early, links, gains)
        coming_forward[early] = 0.0
        at, end = f.first_link[early], f.first_link[early + 1]
        for link in range(at, end):
            neighbour = f.neighbour[link]
            near[neighbour] = i
            if ordering.position[neighbour] > i:
                coming_forward[neighbour] = gains[f.twin[link]]
                for onward in range(f.first_link[neighbour], f.first_link[neighbour + 1]):
                    near[f.neighbour[onward]] = i
        going_back = 0.0
        for j in range(i + 1, len(order)):
            late = order[j]
            while at < end and ordering.position[f.neighbour[links[at]]] <= j:
                if ordering.position[f.neighbour[links[at]]] > i:
                    going_back = gains[links[at]]
                at += 1
            gain = going_back + coming_forward[late]
            if near[late] == i:
                gain = move(f, ordering, early, j + 0.5) + move(f, ordering, late, float(i))
                move(f, ordering, late, float(j))
                move(f, ordering, early, float(i))
            if gain > best_gain[0]:
                best_gain[0], best_pair[0], best_pair[1] = gain, i, j
