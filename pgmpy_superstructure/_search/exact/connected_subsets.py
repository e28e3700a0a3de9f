"""Steps (c) to (e) of Algorithm 1 (COS) in Perrier et al.: dynamic programming over connected subsets.

The best graph on a connected subset of the super-structure, the paper's M, is its best *sink* (a variable with no
child) plus the best graphs on the components that the sink leaves.

Most connected subsets cannot matter. A graph's score falls short of the bound in `prices.py` by a sum of *losses*, none
negative, one for each sink taken off. So a first pass, from the whole set down, lists the subsets that are reached
with no more loss than a known graph has, and M is computed for those alone.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..._core.jit import allocating_kernel, inline_kernel
from ..._core.messages import option
from ..._core.runtime import MEMORY_BUDGET, Runtime, TooLarge
from ..candidates.best_parents import BARRED, OPEN, BestParents, best_set
from .prices import Prices
from .subset_table import ONE, SubsetTable, keep_least, slot_of, take_component

_WORK_PER_CALL = 10_000_000  # words read; more would delay Ctrl-C, and less would cost more calls
_WORK_PER_SUBSET = 1_000  # what one subset counts for in `most_work`, whose units are those of the cutting planes
_FIRST_CAPACITY = 1024  # of the table, in subsets; it grows as needed


class _Problem(NamedTuple):
    lookup: BestParents
    prices: Prices
    adjacent: np.ndarray  # (n_variables, n_words): each variable's neighbours, as a subset
    most_loss: float  # a graph that loses more is worse than the known one


def optimal_graph(
    lookup: BestParents, prices: Prices, known_score: float, most_work: float, runtime: Runtime
) -> np.ndarray:
    """Return the row of each variable's parent set in an optimal graph.

    The super-structure must be connected, and some graph must reach `known_score`. Raise TooLarge if the subsets would
    exceed the memory budget or `most_work`.
    """
    n_variables = len(lookup.first_set) - 1
    rounding = MIN_GAIN + 1e-12 * abs(known_score)
    problem = _Problem(lookup, prices, _adjacency(lookup), prices.bound() - known_score + rounding)
    work_per_subset = n_variables * (20 + problem.adjacent.size) + len(lookup.bitsets)
    subsets_per_call = 1 + _WORK_PER_CALL // work_per_subset

    table = _subsets_that_matter(problem, subsets_per_call, most_work, runtime)
    by_size = np.argsort(table.sizes[: table.n_rows[0]], kind="stable")
    sinks = np.empty(len(by_size), np.int16)  # each subset's best sink, X_i* in the paper
    with runtime.progress("Solving connected subsets", "subsets", len(by_size)) as bar:
        for first in range(0, len(by_size), subsets_per_call):
            runtime.check_time()
            _choose_sinks(problem, table, sinks, by_size[first : first + subsets_per_call])
            bar.update(subsets_per_call)
    choice = np.empty(n_variables, np.int64)
    _trace_back(problem, table, sinks, choice)
    return choice


def _adjacency(lookup: BestParents) -> np.ndarray:
    n_variables = len(lookup.first_set) - 1
    n_words = (n_variables + 63) // 64
    adjacent = np.zeros((n_variables, n_words), np.uint64)
    owners = np.repeat(np.arange(n_variables), np.diff(lookup.first_link))  # (n_links,)
    bits = ONE << (lookup.neighbour % 64).astype(np.uint64)
    np.add.at(adjacent, (owners, lookup.neighbour // 64), bits)
    return adjacent


def _subsets_that_matter(problem: _Problem, subsets_per_call: int, most_work: float, runtime: Runtime) -> SubsetTable:
    """Return a table of the subsets that an optimal graph may pass through. Row 0 is the whole set.

    A subset's value is the least loss at which it is reached, or infinity if it leads nowhere.
    """
    n_variables, n_words = problem.adjacent.shape
    n_links = len(problem.lookup.neighbour)
    bytes_per_subset = SubsetTable.bytes_per_row(n_words) + 10  # with its sink, and its rank by size
    most_subsets = int(min(MEMORY_BUDGET // bytes_per_subset, most_work / _WORK_PER_SUBSET))
    table = SubsetTable.empty(_FIRST_CAPACITY, n_words)
    whole_set = np.bitwise_or.reduce(problem.adjacent)
    keep_least(table, whole_set, n_variables, 0.0)
    with runtime.progress("Listing connected subsets", "subsets") as bar:
        for size in range(n_variables, 1, -1):
            layer = np.flatnonzero(table.sizes[: table.n_rows[0]] == size)
            for rows in np.split(layer, range(subsets_per_call, len(layer), subsets_per_call)):
                runtime.check_time()
                capacity_needed = int(table.n_rows[0]) + len(rows) * n_links  # each link may lead to one component
                if capacity_needed > most_subsets:
                    raise _too_many_subsets(n_variables, most_subsets)
                if capacity_needed > len(table.sizes):
                    table = table.grown(min(most_subsets, 3 * capacity_needed))
                _take_off_sinks(problem, table, rows)
                bar.update(table.n_rows[0] - bar.n)
    return table


def _too_many_subsets(n_variables: int, most_subsets: int) -> TooLarge:
    return TooLarge(
        f"A part of the super-structure with {n_variables} variables needs over {most_subsets:,} connected subsets, "
        f'or {MEMORY_BUDGET / 2**30:g} GiB. Use method="ilp" or PERM, pass a sparser '
        f"{option('super_structure')}, or set {option('time_limit')} to accept the best graph found."
    )


@inline_kernel
def _as_sink(problem: _Problem, variable: int, subset: np.ndarray, barred: np.ndarray) -> tuple[int, float]:
    """Return the row of the variable's best parent set within the subset, and the loss of making it the sink there.

    In `barred`, (n_links,), its links are left open to the subset's members alone.
    """
    lookup = problem.lookup
    prices = problem.prices
    share_of_bound = prices.net.scores[prices.net.first_set[variable]]
    for link in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
        neighbour = lookup.neighbour[link]
        is_inside = (subset[neighbour >> 6] >> np.uint64(neighbour & 63)) & ONE
        barred[link] = OPEN if is_inside else BARRED
        share_of_bound += prices.of_link[link] * is_inside  # a product, since a branch here is unpredictable
    row = best_set(lookup, variable, barred)
    return row, share_of_bound - lookup.scores[row]


@inline_kernel
def _remove(subset: np.ndarray, variable: int, rest: np.ndarray) -> bool:
    """Set `rest` to the subset without the variable, and return whether the variable was a member."""
    for word in range(len(subset)):
        rest[word] = subset[word]
    rest[variable >> 6] &= ~(ONE << np.uint64(variable & 63))
    return rest[variable >> 6] != subset[variable >> 6]


@allocating_kernel
def _take_off_sinks(problem: _Problem, table: SubsetTable, rows: np.ndarray) -> None:
    """Add to the table the components that each affordable sink leaves of the subsets in these rows."""
    adjacent = problem.adjacent
    n_variables = len(adjacent)
    net = problem.prices.net
    barred = np.empty(len(problem.lookup.neighbour), np.uint64)
    rest = adjacent[0].copy()  # three scratch subsets
    component = adjacent[0].copy()
    frontier = adjacent[0].copy()
    sink_losses = np.empty(n_variables)
    certain_losses = np.empty(n_variables)
    for row in rows:
        subset = table.subsets[row]
        slack = problem.most_loss - table.values[row]
        for variable in range(n_variables):
            if slack >= 0 and _remove(subset, variable, rest):
                sink_losses[variable] = _as_sink(problem, variable, subset, barred)[1]
                # Whenever its turn comes, a variable loses this much for the parents that are already gone.
                best_remaining = best_set(net, variable, barred)
                certain_losses[variable] = net.scores[net.first_set[variable]] - net.scores[best_remaining]
                slack -= certain_losses[variable]
        if slack < 0:
            table.values[row] = np.inf
            continue
        for sink in range(n_variables):
            if _remove(subset, sink, rest) and sink_losses[sink] - certain_losses[sink] <= slack:
                while True:
                    size = take_component(adjacent, rest, component, frontier)
                    if size == 0:
                        break
                    keep_least(table, component, size, table.values[row] + sink_losses[sink])


@allocating_kernel
def _choose_sinks(problem: _Problem, table: SubsetTable, sinks: np.ndarray, rows: np.ndarray) -> None:
    """Steps (c) and (d): find each subset's best sink by equation (5), with equation (9) for what it leaves.

    A subset's value changes from its loss to the score of its best graph, M_s. Smaller subsets must come first.
    """
    adjacent = problem.adjacent
    barred = np.empty(len(problem.lookup.neighbour), np.uint64)
    rest = adjacent[0].copy()  # three scratch subsets
    component = adjacent[0].copy()
    frontier = adjacent[0].copy()
    for row in rows:
        subset = table.subsets[row]
        loss_so_far = table.values[row]
        table.values[row] = -np.inf
        if loss_so_far == np.inf:
            continue
        for sink in range(len(adjacent)):
            if not _remove(subset, sink, rest):
                continue
            parent_set, loss = _as_sink(problem, sink, subset, barred)
            if loss_so_far + loss <= problem.most_loss:
                score = problem.lookup.scores[parent_set]
                while score > -np.inf and take_component(adjacent, rest, component, frontier):
                    component_row = table.slots[slot_of(table, component)]
                    score += -np.inf if component_row == NONE else table.values[component_row]
                if score >= table.values[row]:
                    table.values[row] = score
                    sinks[row] = sink


@allocating_kernel
def _trace_back(problem: _Problem, table: SubsetTable, sinks: np.ndarray, choice: np.ndarray) -> None:
    """Step (e): fill `choice` by taking the best sinks off the whole set, as in equations (7) and (8)."""
    barred = np.empty(len(problem.lookup.neighbour), np.uint64)
    remaining = table.subsets[0].copy()
    component = remaining.copy()  # two scratch subsets
    frontier = remaining.copy()
    while take_component(problem.adjacent, remaining, component, frontier):
        sink = np.int64(sinks[table.slots[slot_of(table, component)]])
        choice[sink] = _as_sink(problem, sink, component, barred)[0]
        _remove(component, sink, component)
        for word in range(len(remaining)):  # the rest of the component goes back
            remaining[word] |= component[word]
