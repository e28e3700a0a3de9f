"""Steps (c) to (e) of Algorithm 1 (COS): M, by dynamic programming over the connected subsets Con(S).

Most of Con(S) cannot matter. A graph's score falls short of the bound in `prices` by a sum of losses, none
negative, one for each sink taken off. So a first pass, from the whole set down, lists the subsets reached
with no more loss than a known graph has, and M is computed for those.
"""

from typing import NamedTuple

import numpy as np

from ..._candidates.best_parents import BARRED, OPEN, BestParents, best_set
from ..._core.constants import MIN_GAIN, NONE
from ..._core.jit import allocating_kernel, inline_kernel
from ..._core.messages import option
from ..._core.runtime import MEMORY_BUDGET, Runtime, TooLarge
from .prices import Prices
from .subset_table import ONE, SubsetTable, keep_least, slot_of, take_component


class _Problem(NamedTuple):
    f: BestParents
    prices: Prices
    adjacent: np.ndarray
    most_loss: float


def optimal_graph(f: BestParents, prices: Prices, known_score: float, most_work: float, runtime: Runtime) -> np.ndarray:
    """The row of each variable's parent set. S must be connected, and some graph must reach `known_score`."""
    n = len(f.first_set) - 1
    adjacent = np.zeros((n, -(-n // 64)), np.uint64)
    owners = np.repeat(np.arange(n), np.diff(f.first_link))
    np.add.at(adjacent, (owners, f.neighbour // 64), ONE << (f.neighbour % 64).astype(np.uint64))
    rounding = MIN_GAIN + 1e-12 * abs(known_score)
    problem = _Problem(f, prices, adjacent, prices.bound() - known_score + rounding)
    step = 1 + 10_000_000 // (n * (20 + adjacent.size) + len(f.holders))
    m = _subsets_that_matter(problem, step, most_work, runtime)
    by_size = np.argsort(m.sizes[: m.n_rows[0]], kind="stable")
    sinks = np.empty(len(by_size), np.int16)  # M_g, as the sink X_i* of each subset; m.values becomes M_s
    with runtime.progress("Solving connected subsets", "subsets", len(by_size)) as bar:
        for first in range(0, len(by_size), step):
            runtime.check_time()
            _choose_sinks(problem, m, sinks, by_size[first : first + step])
            bar.update(step)
    choice = np.empty(n, np.int64)
    _trace_back(problem, m, sinks, choice)
    return choice


def _subsets_that_matter(problem: _Problem, step: int, most_work: float, runtime: Runtime) -> SubsetTable:
    """Each with the least loss at which it is reached, or infinity where it leads nowhere. Row 0 is the whole set."""
    n, n_words = problem.adjacent.shape
    most = int(min(MEMORY_BUDGET // (SubsetTable.bytes_per_row(n_words) + 10), most_work / 1_000))
    table = SubsetTable.empty(1024, n_words)
    keep_least(table, np.bitwise_or.reduce(problem.adjacent), n, 0.0)
    with runtime.progress("Listing connected subsets", "subsets") as bar:
        for size in range(n, 1, -1):
            layer = np.flatnonzero(table.sizes[: table.n_rows[0]] == size)
            for rows in np.split(layer, range(step, len(layer), step)):
                runtime.check_time()
                needed = int(table.n_rows[0]) + len(rows) * len(problem.f.neighbour)
                if needed > most:
                    raise TooLarge(
                        f"A part of the super-structure with {n} variables needs over {most:,} connected subsets, "
                        f'or {MEMORY_BUDGET / 2**30:g} GiB. Use method="ilp" or PERM, pass a sparser '
                        f"{option('super_structure')}, or set {option('time_limit')} to accept the best graph found."
                    )
                if needed > len(table.sizes):
                    table = table.grown(min(most, 3 * needed))
                _take_off_sinks(problem, table, rows)
                bar.update(table.n_rows[0] - bar.n)
    return table


@inline_kernel
def _as_sink(problem: _Problem, variable: int, subset: np.ndarray, barred: np.ndarray) -> tuple[int, float]:
    """F_p of the variable within the subset, and the loss of making it the sink there."""
    f, prices = problem.f, problem.prices
    loss = prices.net.scores[prices.net.first_set[variable]]
    for link in range(f.first_link[variable], f.first_link[variable + 1]):
        neighbour = f.neighbour[link]
        inside = (subset[neighbour >> 6] >> np.uint64(neighbour & 63)) & ONE
        barred[link] = OPEN if inside else BARRED
        loss += prices.of_link[link] * inside
    row = best_set(f, variable, barred)
    return row, loss - f.scores[row]


@inline_kernel
def _without(subset: np.ndarray, variable: int, rest: np.ndarray) -> bool:
    """Set `rest` to the subset less the variable, and return whether it was a member."""
    for word in range(len(subset)):
        rest[word] = subset[word]
    rest[variable >> 6] &= ~(ONE << np.uint64(variable & 63))
    return rest[variable >> 6] != subset[variable >> 6]


@allocating_kernel
def _take_off_sinks(problem: _Problem, table: SubsetTable, rows: np.ndarray) -> None:
    adjacent, barred = problem.adjacent, np.empty(len(problem.f.neighbour), np.uint64)
    rest, component, frontier = adjacent[0].copy(), adjacent[0].copy(), adjacent[0].copy()
    net, losses, least_losses = problem.prices.net, np.empty(len(adjacent)), np.empty(len(adjacent))
    for row in rows:
        subset, slack = table.subsets[row], problem.most_loss - table.values[row]
        for variable in range(len(adjacent)):
            if slack >= 0 and _without(subset, variable, rest):
                losses[variable] = _as_sink(problem, variable, subset, barred)[1]
                # Whenever its turn comes, a variable loses this much for the parents that are already gone.
                best_left = best_set(net, variable, barred)
                least_losses[variable] = net.scores[net.first_set[variable]] - net.scores[best_left]
                slack -= least_losses[variable]
        if slack < 0:
            table.values[row] = np.inf
            continue
        for sink in range(len(adjacent)):
            if _without(subset, sink, rest) and losses[sink] - least_losses[sink] <= slack:
                while True:
                    size = take_component(adjacent, rest, component, frontier)
                    if size == 0:
                        break
                    keep_least(table, component, size, table.values[row] + losses[sink])


@allocating_kernel
def _choose_sinks(problem: _Problem, m: SubsetTable, sinks: np.ndarray, rows: np.ndarray) -> None:
    """Steps (c) and (d): each subset's best sink by equation (5), with equation (9) for what it leaves."""
    adjacent, barred = problem.adjacent, np.empty(len(problem.f.neighbour), np.uint64)
    rest, component, frontier = adjacent[0].copy(), adjacent[0].copy(), adjacent[0].copy()
    for row in rows:
        subset, best = m.subsets[row], -np.inf
        for sink in range(len(adjacent) if m.values[row] < np.inf else 0):
            if _without(subset, sink, rest):
                parent_set, loss = _as_sink(problem, sink, subset, barred)
                if m.values[row] + loss <= problem.most_loss:
                    score = problem.f.scores[parent_set]
                    while score > -np.inf and take_component(adjacent, rest, component, frontier):
                        listed = m.slots[slot_of(m, component)]
                        score += -np.inf if listed == NONE else m.values[listed]
                    if score >= best:
                        best, sinks[row] = score, sink
        m.values[row] = best


@allocating_kernel
def _trace_back(problem: _Problem, m: SubsetTable, sinks: np.ndarray, choice: np.ndarray) -> None:
    """Step (e): take sinks off the whole set, by equations (7) and (8)."""
    left, barred = m.subsets[0].copy(), np.empty(len(problem.f.neighbour), np.uint64)
    component, frontier = left.copy(), left.copy()
    while take_component(problem.adjacent, left, component, frontier):
        sink = np.int64(sinks[m.slots[slot_of(m, component)]])
        choice[sink] = _as_sink(problem, sink, component, barred)[0]
        _without(component, sink, component)
        for word in range(len(left)):
            left[word] |= component[word]
