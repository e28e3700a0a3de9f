"""Each learner as a sequence of stages, over integers."""

import math
from typing import NamedTuple

import numpy as np

from ._search.exact import exact_search
from ._search.hill_climbing import climb
from ._search.insertion import insertion_search
from ._search.parent_sets import ParentSets, candidate_parent_sets
from ._search.problem import Problem
from ._search.swap import swap_search
from ._structure.adaptive import AdaptiveSearch
from ._structure.promising import PromisingEdges


class Request(NamedTuple):
    method: str
    is_adaptive: bool  # `allowed` is then every possible arc, for the learner to choose among
    start: np.ndarray | None = None  # edges that an adaptive search begins with


class Found(NamedTuple):
    parents: list[list[int]]
    arcs: np.ndarray  # those that were searched
    gap: float | None = None  # how much higher a graph of these arcs may score
    is_optimal: bool = False


def cos(problem: Problem, request: Request) -> Found:
    if request.is_adaptive:
        problem = problem._replace(allowed=adaptive_super_structure(problem, request.start) & problem.allowed)
    sets, complete = _all_parent_sets(problem)
    choice, gap = exact_search(sets, problem.rng, problem.runtime)
    return Found(sets[choice].as_lists(), problem.allowed, gap if complete else None, complete and gap is None)


def perm(problem: Problem, request: Request) -> Found:
    if request.method == "swap":
        if request.is_adaptive:
            problem = problem._replace(allowed=adaptive_super_structure(problem, request.start) & problem.allowed)
        sets = _all_parent_sets(problem)[0]
        choice = swap_search(sets, problem.rng.permutation(sets.n_variables), problem.runtime)[0]
    elif _is_small(problem):
        sets = _all_parent_sets(problem)[0]
        choice = insertion_search(sets, problem.rng, problem.runtime)
    else:
        search = _adaptive_search(problem, request.start)
        return Found(search.graph.as_lists(), search.arcs)
    return Found(sets[choice].as_lists(), problem.allowed)


def hill_climbing(problem: Problem, request: Request) -> Found:
    if request.is_adaptive:
        problem = problem._replace(allowed=adaptive_super_structure(problem, request.start) & problem.allowed)
    return Found(climb(problem, [()] * len(problem.allowed)), problem.allowed)


def adaptive_super_structure(problem: Problem, start: np.ndarray | None) -> np.ndarray:
    if _is_small(problem):
        return problem.allowed | problem.allowed.T
    with problem.runtime.time_share(0.5):
        search = _adaptive_search(problem, start)
    return PromisingEdges(search.graph, search.parent_sets()).super_structure(1, 8)


def _adaptive_search(problem: Problem, start: np.ndarray | None) -> AdaptiveSearch:
    search = AdaptiveSearch(problem, start)
    search.run()
    return search


def _all_parent_sets(problem: Problem) -> tuple[ParentSets, bool]:
    with problem.runtime.time_share(0.7):
        return candidate_parent_sets(problem)


def _is_small(problem: Problem) -> bool:
    """Whether scoring every parent set takes about as long as searching for the good ones."""
    degrees, counts = np.unique(problem.allowed.sum(axis=1), return_counts=True)
    n_sets = sum(
        count * math.comb(degree, size)
        for degree, count in zip(degrees.tolist(), counts.tolist(), strict=True)
        for size in range(min(degree, problem.max_indegree, 20) + 1)
    )
    return n_sets <= len(problem.allowed) * (1024 if problem.score.is_compiled else 32)
