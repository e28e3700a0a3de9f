"""PERM's stronger search: several walkers improve one graph in different regions, and their gains are combined.

A graph is written as a *choice*, (n_variables,): each variable's row of the parent sets. `kicks.py` has the walk.
"""

import contextlib

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..._core.constants import MIN_GAIN, NONE
from ..._core.runtime import OutOfTime, Runtime
from ..._scores.plans import THOROUGH_WALKS, Walks
from ..candidates.best_parents import BestParents, undominated
from ..candidates.parent_sets import ParentSets
from ..graphs import label_differences, sort_topologically
from .kicks import Walker, kick_around
from .positions import Ordering
from .rounds import rounds

_N_WALKERS = 4  # fixed, so that the graph does not depend on the threads; more would clash more often
_FEWEST_VARIABLES_TO_SPLIT = 100  # a smaller graph has one walker, since its regions would overlap too much


def insertion_search(
    sets: ParentSets, position: np.ndarray, rng: np.random.Generator, runtime: Runtime
) -> tuple[np.ndarray, np.ndarray]:
    """Run rounds of `improve_ordering` from these positions. Return the last choice and positions."""
    choice = Ordering.of(BestParents.of(sets), position).choice

    def current_score() -> float:
        return sets.scores[choice].sum()

    for round_number, _ in rounds(len(choice), current_score, runtime):
        choice, position = improve_ordering(sets, position, THOROUGH_WALKS.in_round(round_number), rng, runtime)
    return choice, position


def improve_ordering(
    sets: ParentSets, position: np.ndarray, walks: Walks, rng: np.random.Generator, runtime: Runtime
) -> tuple[np.ndarray, np.ndarray]:
    """Search for one round. Return the choice and the positions.

    Weak arcs run in all directions and hold strong ones in a wrong orientation. So most rounds first search
    with a surcharge on each arc, and then let the weak ones back in.
    """
    lookup = BestParents.of(sets)
    first_choice = Ordering.of(lookup, position).choice
    choice = first_choice
    with contextlib.suppress(OutOfTime):
        if walks.surcharge:
            position = _order_by_strong_arcs(sets, position, walks, rng, runtime)
            choice = Ordering.of(lookup, position).choice
        for _ in range(walks.n_walks):
            choice = _walk(sets, lookup, choice, rng, runtime)
    choice = _combined(sets, [choice, first_choice])
    position = _some_ordering(sets.parents[choice], rng)
    return Ordering.of(lookup, position).choice, position


def _order_by_strong_arcs(
    sets: ParentSets, position: np.ndarray, walks: Walks, rng: np.random.Generator, runtime: Runtime
) -> np.ndarray:
    """Return the positions that a search reaches when each arc costs the surcharge too."""
    charged_scores = sets.scores - walks.surcharge * (sets.parents != NONE).sum(axis=1)
    strong = ParentSets.joined([ParentSets(sets.children, sets.parents, charged_scores)])
    strong = strong[undominated(strong, runtime)]
    lookup = BestParents.of(strong)
    choice = Ordering.of(lookup, position).choice
    for _ in range(walks.n_walks):
        choice = _walk(strong, lookup, choice, rng, runtime)
    return _some_ordering(strong.parents[choice], rng)


def _walk(
    sets: ParentSets, lookup: BestParents, choice: np.ndarray, rng: np.random.Generator, runtime: Runtime
) -> np.ndarray:
    """Let a walker improve each region of the graph, and return the choice that combines their gains."""
    parents = sets.parents[choice]
    regions = _regions(parents)
    generators = rng.spawn(len(regions))
    choices = [choice] * len(regions)

    def walk_in(region: int) -> None:
        position = _some_ordering(parents, generators[region])
        walker = Walker.of(lookup, position, generators[region])
        kick_around(lookup, sets.parents, walker, regions[region])
        choices[region] = walker.ordering.choice

    runtime.run_all(walk_in, range(len(regions)))
    return _combined(sets, choices)


def _some_ordering(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of a random ordering that suits the graph. Each such ordering opens other moves."""
    position = np.empty(len(parents), np.int64)
    sort_topologically(parents, rng.permutation(len(parents)), position)
    return position


def _regions(parents: np.ndarray) -> list[np.ndarray]:
    """Return equal groups of variables that lie close together in the graph, so that walkers seldom clash."""
    n_variables = len(parents)
    if n_variables < _FEWEST_VARIABLES_TO_SPLIT:
        return [np.arange(n_variables)]
    children, places = np.nonzero(parents != NONE)
    entries = np.ones(len(children), bool)
    arcs = sparse.csr_array((entries, (children, parents[children, places])), shape=(n_variables, n_variables))
    return np.array_split(reverse_cuthill_mckee(arcs).astype(np.int64), _N_WALKERS)


def _combined(sets: ParentSets, choices: list[np.ndarray]) -> np.ndarray:
    """Return the best choice, with what the others do better. The first wins a tie, so that a search can drift."""
    best, *others = sorted(choices, key=lambda choice: -round(sets.scores[choice].sum(), 6))
    for other in others:
        best = _best_of_both(sets, best, other)
    return best


def _best_of_both(sets: ParentSets, choice: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the choice, with each group of differences that the other does better and that closes no cycle."""
    group_of = np.empty_like(choice)
    label_differences(sets.parents, choice, other, group_of)
    gains = np.bincount(group_of, sets.scores[other] - sets.scores[choice])  # by group
    n_gainful = np.count_nonzero(gains > MIN_GAIN)

    variables = np.arange(len(choice))
    position = np.empty_like(choice)
    parents = sets.parents[choice]
    for group in np.argsort(-gains, kind="stable")[:n_gainful]:
        members = np.flatnonzero(group_of == group)
        parents[members] = sets.parents[other[members]]
        is_acyclic = sort_topologically(parents, variables, position)
        if is_acyclic:
            choice = np.where(group_of == group, other, choice)
        else:
            parents[members] = sets.parents[choice[members]]
    return choice
