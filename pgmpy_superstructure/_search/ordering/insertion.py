"""PERM's stronger search: several walkers improve one graph in different places, and their gains are combined."""

import contextlib
import functools
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..._candidates.best_parents import BestParents, undominated
from ..._candidates.parent_sets import ParentSets
from ..._core.constants import MIN_GAIN, NONE
from ..._core.runtime import OutOfTime, Runtime
from ..graphs import label_differences, sort_topologically
from .kicks import Walker, kick_around
from .positions import Ordering

_SURCHARGES = (4, 16, 0)
_MOST_ROUNDS, _MOST_ROUNDS_WHEN_HUGE = 24, 9
_IDLE_GAIN = 0.02  # for each variable


def rounds(
    n_variables: int, score: Callable[[], float], runtime: Runtime, most: int | None = None, patience: int | None = None
) -> Iterator[tuple[int, bool]]:
    """Numbered rounds, until several in a row gain little. Each comes with whether the last was the first of those."""
    patience, n_idle = patience or min(4, max(3, 300 // n_variables)), 0  # small problems can afford more
    # Among thousands of variables some chance association always gains a little, so the rounds must run out.
    n_rounds = max(_MOST_ROUNDS_WHEN_HUGE, min(_MOST_ROUNDS, _MOST_ROUNDS * 1_000 // n_variables))
    with runtime.progress("Searching orderings", "rounds") as bar:
        for number in range(most or n_rounds):
            before = score()
            yield number, n_idle == 1
            n_idle = n_idle + 1 if score() - before < _IDLE_GAIN * n_variables else 0
            if n_idle == patience or runtime.is_late():
                return
            bar.set_postfix_str(f"score {score():,.1f}", refresh=False)
            bar.update()


def insertion_search(
    sets: ParentSets, position: np.ndarray, rng: np.random.Generator, runtime: Runtime
) -> tuple[np.ndarray, np.ndarray]:
    """Rounds of `improve_ordering`, from these positions."""
    choice = Ordering.of(BestParents.of(sets), position).choice
    for number, _ in rounds(len(choice), lambda: sets.scores[choice].sum(), runtime):
        choice[:], position = improve_ordering(sets, position, number, rng, runtime)
    return choice, position


def improve_ordering(
    sets: ParentSets, position: np.ndarray, number: int | None, rng: np.random.Generator, runtime: Runtime
) -> tuple[np.ndarray, np.ndarray]:
    """One round, or a last polish if it has no number. Returns each variable's row of `sets`, and its position.

    Weak arcs run in all directions and hold strong ones in a wrong orientation. So most rounds first search
    with a surcharge on each arc, and then let the weak ones back in.
    """
    f = BestParents.of(sets)
    before = choice = Ordering.of(f, position).choice
    with contextlib.suppress(OutOfTime):
        if number is not None and (surcharge := _SURCHARGES[number % len(_SURCHARGES)]):
            charged = sets.scores - surcharge * (sets.parents != NONE).sum(axis=1)
            strong = ParentSets.joined([ParentSets(sets.children, sets.parents, charged)])
            strong = strong[undominated(strong, runtime)]
            strong_f = BestParents.of(strong)
            rows = Ordering.of(strong_f, position).choice
            for _ in range(2):
                rows = _walk(strong, strong_f, rows, rng, runtime)
            choice = Ordering.of(f, _some_ordering(strong.parents[rows], rng)).choice
        for _ in range(1 if number is None else 2):
            choice = _walk(sets, f, choice, rng, runtime)
    position = _some_ordering(sets.parents[_combined(sets, [choice, before])], rng)
    return Ordering.of(f, position).choice, position


def _walk(
    sets: ParentSets, f: BestParents, choice: np.ndarray, rng: np.random.Generator, runtime: Runtime
) -> np.ndarray:
    parents = sets.parents[choice]
    regions = _regions(parents, 1 if len(choice) < 100 else 4)  # not one for each thread: threads must not matter
    graphs, generators = [choice] * len(regions), rng.spawn(len(regions))

    def walk(number: int) -> None:
        walker = Walker.of(f, _some_ordering(parents, generators[number]), generators[number])
        kick_around(f, sets.parents, walker, regions[number])
        graphs[number] = walker.ordering.choice

    runtime.run_all(walk, range(len(regions)))
    return _combined(sets, graphs)


def _some_ordering(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A graph fits many orderings, and each opens other moves."""
    position = np.empty(len(parents), np.int64)
    sort_topologically(parents, rng.permutation(len(parents)), position)
    return position


def _regions(parents: np.ndarray, count: int) -> list[np.ndarray]:
    """Equal groups of variables that lie close together in the graph, so that walkers seldom clash."""
    n = len(parents)
    if count == 1:
        return [np.arange(n)]
    children, places = np.nonzero(parents != NONE)
    arcs = sparse.csr_array((np.ones(len(children), bool), (children, parents[children, places])), shape=(n, n))
    return np.array_split(reverse_cuthill_mckee(arcs).astype(np.int64), count)


def _combined(sets: ParentSets, graphs: list[np.ndarray]) -> np.ndarray:
    """Of equal graphs the first wins, so that a search can drift."""
    ranked = sorted(graphs, key=lambda rows: -round(sets.scores[rows].sum(), 6))
    return functools.reduce(functools.partial(_best_of_both, sets), ranked)


def _best_of_both(sets: ParentSets, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The first graph, with each group of differences that the second does better and that closes no cycle."""
    variables, label, scratch = np.arange(len(one)), np.empty_like(one), np.empty_like(one)
    label_differences(sets.parents, one, other, label)
    gains = np.bincount(label, sets.scores[other] - sets.scores[one])
    parents = sets.parents[one]
    for group in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > MIN_GAIN)]:
        members = np.flatnonzero(label == group)
        parents[members] = sets.parents[other[members]]
        if sort_topologically(parents, variables, scratch):
            one = np.where(label == group, other, one)
        parents[members] = sets.parents[one[members]]
    return one
