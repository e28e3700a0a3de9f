"""Each learner as a sequence of stages, over integers."""

import math
from typing import NamedTuple

import numpy as np

from .._candidates.parent_sets import ParentSets
from .._core.runtime import TooLarge
from .._search import effort
from .._search.exact.all_subsets import MOST_VARIABLES
from .._search.exact.promising import PromisingEdges
from .._search.exact.proof import exact_search, quick_optimum
from .._search.graphs import sort_topologically
from .._search.hill_climbing import climb
from .._search.ordering.adaptive import AdaptiveSearch
from .._search.ordering.gaussian.search import GaussianSearch
from .._search.ordering.insertion import insertion_search
from .._search.ordering.swap import swap_search
from .._search.problem import Problem


class _Attempt(NamedTuple):
    """One super-structure for COS to try, around the best graph so far, and the solver's work that it may take."""

    other_edges: float  # for each variable
    max_degree: int
    most_work: float


_ATTEMPTS = (_Attempt(2, 8, 1e9), _Attempt(0.5, 6, 2e9), _Attempt(0, 0, 1e10))
_MOST_VARIABLES_UNRESTRICTED = 14
_MOST_SETS = 2_000_000  # in one attempt: a few seconds of scoring
_MOST_SLOW_SETS, _SLOW_SETS_A_VARIABLE = 2_000, 20  # however slow the score
_FEW_SETS, _FEW_SLOW_SETS = 1024, 32  # for each variable: about what an adaptive search scores anyway
_LARGEST_COUNTED_SET = 20  # larger ones only add to a count that is already too high
_NARROW_EDGES, _NARROW_DEGREE = 1, 8  # an adaptive super-structure's spare edges a variable, and its largest degree
_MOST_VARIABLES_IN_A_HURRY = 2_000  # with more, setting up an attempt takes a second that cannot be cut short
_ROUNDS_FOR_A_POOL = 3  # around a graph that is good already


class Request(NamedTuple):
    method: str
    is_adaptive: bool  # `allowed` is then every possible arc, for the learner to choose among
    start: np.ndarray | None = None  # edges that an adaptive search begins with


class Found(NamedTuple):
    parents: list[list[int]]
    arcs: np.ndarray  # those that were searched
    gap: float | None = None  # how much higher a graph of these arcs may score; 0 is a proof


class _Heuristic(NamedTuple):
    graph: ParentSets
    sets: ParentSets
    arcs: np.ndarray
    gap: float | None = None


def cos(problem: Problem, request: Request) -> Found:
    if request.is_adaptive and not (len(problem.allowed) <= _MOST_VARIABLES_UNRESTRICTED and _is_small(problem)):
        return _adaptive_cos(problem, request)
    sets, complete = _all_parent_sets(problem)
    choice, gap = exact_search(problem, sets, request.method)
    return Found(sets[choice].as_lists(), problem.allowed, gap if complete else None)


def _adaptive_cos(problem: Problem, request: Request) -> Found:
    """Prove over as many promising edges as a bounded effort allows. No attempt scores below PERM or the last."""
    n, runtime = len(problem.allowed), problem.runtime
    with runtime.time_share(effort.HEURISTIC_SHARE):
        graph, pool, arcs, _ = _heuristic(problem, request.start)
    if runtime.is_late() or (runtime.timed_out and n > _MOST_VARIABLES_IN_A_HURRY):
        return Found(graph.as_lists(), arcs)
    promising, position, was_cut_short = PromisingEdges(pool), np.empty(n, np.int64), runtime.timed_out
    most_sets = max(_MOST_SETS // problem.score.slowness, _MOST_SLOW_SETS + _SLOW_SETS_A_VARIABLE * n)
    found = Found(graph.as_lists(), promising.around(graph, 0, 0))
    for attempt in _ATTEMPTS:
        if runtime.is_late():
            break
        edges = promising.around(graph, attempt.other_edges, attempt.max_degree)
        with runtime.time_share(1 if attempt is _ATTEMPTS[-1] else effort.ATTEMPT_SHARE):
            try:
                sets, complete = _all_parent_sets(problem._replace(allowed=problem.allowed & edges), most_sets)
            except TooLarge:
                continue
            if complete:
                sort_topologically(graph.parents, np.arange(n), position)
                choice, gap = exact_search(problem, sets, request.method, position, attempt.most_work)
                graph = sets[choice]
                found = Found(graph.as_lists(), edges, gap)
        if found.gap == 0:
            break
    return found._replace(gap=None) if was_cut_short else found


def perm(problem: Problem, request: Request) -> Found:
    if request.method == "auto":
        heuristic = _heuristic(problem, request.start, needs_pool=False)
        return Found(heuristic.graph.as_lists(), heuristic.arcs, heuristic.gap)
    problem = _narrowed(problem, request)
    sets = _all_parent_sets(problem)[0]
    choice = swap_search(sets, problem.random_ordering().argsort(), problem.runtime)[0]
    return Found(sets[choice].as_lists(), problem.allowed)


def hill_climbing(problem: Problem, request: Request) -> Found:
    problem = _narrowed(problem, request)
    return Found(climb(problem), problem.allowed)


def adaptive_super_structure(problem: Problem, start: np.ndarray | None) -> np.ndarray:
    with problem.runtime.time_share(effort.NARROWING_SHARE):
        graph, pool, *_ = _heuristic(problem, start)
    return PromisingEdges(pool).around(graph, _NARROW_EDGES, _NARROW_DEGREE)


def _narrowed(problem: Problem, request: Request) -> Problem:
    if not request.is_adaptive:
        return problem
    return problem._replace(allowed=problem.allowed & adaptive_super_structure(problem, request.start))


def _heuristic(problem: Problem, start: np.ndarray | None, needs_pool: bool = True) -> _Heuristic:
    if _is_small(problem):
        sets, complete = _all_parent_sets(problem)
        if (choice := quick_optimum(sets, problem.runtime)) is not None:
            return _Heuristic(sets[choice], sets, problem.allowed, 0.0 if complete else None)
        choice = insertion_search(sets, problem.random_ordering(), problem.rng, problem.runtime)[0]
        return _Heuristic(sets[choice], sets, problem.allowed)
    if problem.score.regressions is not None:
        first = GaussianSearch(problem, problem.score.regressions)
        first.run()
        if (start is None and not needs_pool) or problem.runtime.is_late():
            return _Heuristic(first.graph, first.graph, first.arcs)
        problem = problem._replace(first_graph=first.graph.parents, most_rounds=_ROUNDS_FOR_A_POOL)
    search = AdaptiveSearch(problem, start)
    search.run()
    return _Heuristic(search.graph, search.sets, search.arcs)


def _all_parent_sets(problem: Problem, most_sets: float = math.inf) -> tuple[ParentSets, bool]:
    with problem.runtime.time_share(effort.ENUMERATION_SHARE):
        return problem.parent_sets(most_sets=most_sets)


def _is_small(problem: Problem) -> bool:
    """Whether scoring every parent set takes about as long as searching for the good ones."""
    degrees, counts = np.unique([np.count_nonzero(row) for row in problem.allowed], return_counts=True)
    n_sets = sum(
        count * math.comb(degree, size)
        for degree, count in zip(degrees.tolist(), counts.tolist(), strict=True)
        for size in range(min(degree, problem.max_indegree, _LARGEST_COUNTED_SET) + 1)
    )
    if problem.score.regressions is not None and len(problem.allowed) <= MOST_VARIABLES:
        return True
    return n_sets <= len(problem.allowed) * max(_FEW_SETS // problem.score.slowness, _FEW_SLOW_SETS)
