"""COS, PERM and hill climbing, each as a sequence of searches over integer variables."""

import math
from typing import NamedTuple

import numpy as np

from .._core.runtime import TooLarge
from .._scores.protocols import Regressions
from . import effort
from .candidates.guide import Guide
from .candidates.parent_sets import ParentSets
from .exact import all_subsets
from .exact.promising import PromisingEdges
from .exact.proof import exact_search, quick_optimum
from .graphs import sort_topologically
from .hill_climbing import climb
from .ordering.adaptive import AdaptiveSearch
from .ordering.gaussian.search import GaussianSearch
from .ordering.guided import GuidedSearch
from .ordering.insertion import insertion_search
from .ordering.swap import swap_search
from .problem import Problem


class _Attempt(NamedTuple):
    """One super-structure for COS to try, around the best graph so far, and the solver's work that it may take."""

    other_edges: float  # for each variable, besides those of the graph
    max_degree: int  # which the other edges may not raise a variable above
    most_work: float


# Each is tried if the one before ends without a proof.
_ATTEMPTS = (
    _Attempt(other_edges=2, max_degree=8, most_work=1e9),
    _Attempt(other_edges=0.5, max_degree=6, most_work=2e9),
    _Attempt(other_edges=0, max_degree=0, most_work=1e10),
)
_MOST_VARIABLES_UNRESTRICTED = 14  # up to here COS proves over all edges; beyond, that can take long
_MOST_VARIABLES_IN_A_HURRY = 2_000  # with more, setting up an attempt takes a second that cannot be cut short

# The parent sets that one attempt may score. With more, a failed attempt wastes more time; with fewer, more fail.
_MOST_COST_PER_ATTEMPT = 2_000_000  # in units of `LocalScore.family_cost`: a few seconds
_SETS_ALWAYS_ALLOWED = 2_000  # however slow the score
_SETS_ALWAYS_ALLOWED_PER_VARIABLE = 20  # besides those

# A problem is small, and all its sets are scored, if that is about what an adaptive search would score anyway.
_MOST_COST_PER_VARIABLE_WHEN_SMALL = 1024  # in units of `LocalScore.family_cost`
_SETS_PER_VARIABLE_ALWAYS_SMALL = 32  # however slow the score
_LARGEST_COUNTED_SET = 20  # larger ones only add to a count that is already too high

# An adaptive super-structure for another search. A denser one holds more true edges, and slows that search.
_SPARE_EDGES_PER_VARIABLE = 1
_MOST_DEGREE_WITH_SPARE_EDGES = 8

_ROUNDS_FOR_A_POOL = 3  # around the Gaussian search's graph, which is good already; more would seldom improve it
_ROUNDS_FOR_A_SKETCH = 2  # more would polish a graph that the true score changes anyway


class Strategy(NamedTuple):
    """How a learner is to search."""

    method: str
    is_adaptive: bool  # `problem.allowed` is then every possible arc, for the learner to choose among
    start: np.ndarray | None = None  # [child, parent]: edges that an adaptive search begins with


class Found(NamedTuple):
    """What a learner returns."""

    parents: list[list[int]]  # of each variable
    arcs: np.ndarray  # [child, parent]: those that were searched
    gap: float | None = None  # how much higher a graph of these arcs may score; 0 is a proof, and None no claim
    guide: Guide | None = None  # for a search on similar rows, if this was one that can give it


class _HeuristicResult(NamedTuple):
    graph: ParentSets
    sets: ParentSets  # the good parent sets that the search came across
    arcs: np.ndarray  # as in `Found`
    gap: float | None = None
    guide: Guide | None = None


def cos(problem: Problem, strategy: Strategy) -> Found:
    """Find an optimal graph: within the allowed arcs or, if there are too many, within the most promising ones."""
    if strategy.is_adaptive:
        can_search_all = problem.n_variables <= _MOST_VARIABLES_UNRESTRICTED and _is_small(problem)
        if not can_search_all:
            return _adaptive_cos(problem, strategy)
    sets, is_complete = _all_parent_sets(problem)
    choice, gap = exact_search(problem, sets, strategy.method)
    return Found(sets[choice].as_lists(), problem.allowed, gap if is_complete else None)


def _adaptive_cos(problem: Problem, strategy: Strategy) -> Found:
    """Run PERM, then prove over as many promising edges as a bounded effort allows. No attempt lowers the score."""
    runtime = problem.runtime
    with runtime.time_share(effort.HEURISTIC_SHARE):
        heuristic = _heuristic(problem, strategy.start)
    graph = heuristic.graph
    if runtime.is_late() or (runtime.timed_out and problem.n_variables > _MOST_VARIABLES_IN_A_HURRY):
        return Found(graph.as_lists(), heuristic.arcs)

    was_cut_short = runtime.timed_out
    promising = PromisingEdges(heuristic.sets)
    found = Found(graph.as_lists(), promising.around(graph, others_per_variable=0, max_degree=0))
    for attempt in _ATTEMPTS:
        if runtime.is_late():
            break
        edges = promising.around(graph, attempt.other_edges, attempt.max_degree)
        is_last = attempt is _ATTEMPTS[-1]
        with runtime.time_share(1 if is_last else effort.ATTEMPT_SHARE):
            outcome = _search_around(problem, graph, edges, strategy.method, attempt.most_work)
        if outcome is not None:
            graph, gap = outcome
            found = Found(graph.as_lists(), edges, gap)
            if gap == 0:
                break
    return found._replace(gap=None if was_cut_short else found.gap, guide=heuristic.guide)


def _search_around(
    problem: Problem, graph: ParentSets, edges: np.ndarray, method: str, most_work: float
) -> tuple[ParentSets, float] | None:
    """Search these edges exactly, from the graph. Return a graph and its gap, or None if the sets are too many."""
    n_variables = problem.n_variables
    always_allowed = _SETS_ALWAYS_ALLOWED + _SETS_ALWAYS_ALLOWED_PER_VARIABLE * n_variables
    most_sets = max(_MOST_COST_PER_ATTEMPT // problem.score.family_cost, always_allowed)
    try:
        sets, is_complete = _all_parent_sets(problem._replace(allowed=problem.allowed & edges), most_sets)
    except TooLarge:
        return None
    if not is_complete:
        return None
    position = np.empty(n_variables, np.int64)
    sort_topologically(graph.parents, np.arange(n_variables), position)
    choice, gap = exact_search(problem, sets, method, position, most_work)
    return sets[choice], gap


def perm(problem: Problem, strategy: Strategy) -> Found:
    """Find a good graph by searching orderings: by insertions under "auto", and otherwise by the paper's swaps."""
    if strategy.method == "auto":
        heuristic = _heuristic(problem, strategy.start, needs_sets=False)
        return Found(heuristic.graph.as_lists(), heuristic.arcs, heuristic.gap, heuristic.guide)
    problem = _narrowed(problem, strategy)
    sets, _ = _all_parent_sets(problem)
    first_order = problem.random_ordering().argsort()
    choice, _ = swap_search(sets, first_order, problem.runtime)
    return Found(sets[choice].as_lists(), problem.allowed)


def hill_climbing(problem: Problem, strategy: Strategy) -> Found:
    """Find a graph that no change of one arc improves."""
    problem = _narrowed(problem, strategy)
    return Found(climb(problem), problem.allowed)


def adaptive_super_structure(problem: Problem, start: np.ndarray | None) -> np.ndarray:
    """Return a symmetric matrix of the edges of PERM's graph, and the most promising others."""
    with problem.runtime.time_share(effort.NARROWING_SHARE):
        heuristic = _heuristic(problem, start)
    promising = PromisingEdges(heuristic.sets)
    return promising.around(heuristic.graph, _SPARE_EDGES_PER_VARIABLE, _MOST_DEGREE_WITH_SPARE_EDGES)


def _narrowed(problem: Problem, strategy: Strategy) -> Problem:
    """Return the problem within its adaptive super-structure, if the strategy asks for one."""
    if not strategy.is_adaptive:
        return problem
    return problem._replace(allowed=problem.allowed & adaptive_super_structure(problem, strategy.start))


def _heuristic(problem: Problem, start: np.ndarray | None, needs_sets: bool = True) -> _HeuristicResult:
    """Run the ordering search that suits the problem. Unless `needs_sets`, the sets may be just the graph's own."""
    if _is_small(problem):
        return _search_all_sets(problem)
    regressions = problem.score.regressions
    has_own_search = regressions is not None and not regressions.is_sketch
    if problem.guide is not None and not has_own_search:
        guided = GuidedSearch(problem, problem.guide)
        guided.run()
        return _HeuristicResult(guided.graph, guided.sets, guided.arcs)
    if regressions is not None and regressions.is_sketch:
        problem = _with_first_graph(problem, regressions)
    elif regressions is not None:
        gaussian = GaussianSearch(problem, regressions)
        gaussian.run()
        needs_pool = needs_sets or start is not None
        if not needs_pool or problem.runtime.is_late():
            return _HeuristicResult(gaussian.graph, gaussian.graph, gaussian.arcs)
        problem = problem._replace(first_graph=gaussian.graph.parents, most_rounds=_ROUNDS_FOR_A_POOL)
    adaptive = AdaptiveSearch(problem, start)
    adaptive.run()
    return _HeuristicResult(adaptive.graph, adaptive.sets, adaptive.arcs, guide=adaptive.guide)


def _with_first_graph(problem: Problem, sketch: Regressions) -> Problem:
    if problem.first_graph is not None:
        return problem
    gaussian = GaussianSearch(problem._replace(most_rounds=_ROUNDS_FOR_A_SKETCH), sketch)
    with problem.runtime.time_share(effort.FIRST_CLIMB_SHARE):
        gaussian.run()
    return problem._replace(first_graph=gaussian.graph.parents)


def _search_all_sets(problem: Problem) -> _HeuristicResult:
    """Score every parent set. Then find the optimum if that is quick, and otherwise search orderings."""
    sets, is_complete = _all_parent_sets(problem)
    optimum = quick_optimum(sets, problem.runtime)
    if optimum is not None:
        return _HeuristicResult(sets[optimum], sets, problem.allowed, 0.0 if is_complete else None)
    choice, _ = insertion_search(sets, problem.random_ordering(), problem.rng, problem.runtime)
    return _HeuristicResult(sets[choice], sets, problem.allowed)


def _all_parent_sets(problem: Problem, most_sets: float = math.inf) -> tuple[ParentSets, bool]:
    """Return the candidate parent sets, and whether their share of the time allowed for all of them."""
    with problem.runtime.time_share(effort.ENUMERATION_SHARE):
        return problem.parent_sets(most_sets=most_sets)


def _is_small(problem: Problem) -> bool:
    """Return whether scoring every parent set takes about as long as searching for the good ones."""
    regressions = problem.score.regressions
    if regressions is not None and not regressions.is_sketch and problem.n_variables <= all_subsets.MOST_VARIABLES:
        return True
    degrees, counts = np.unique(problem.degrees(), return_counts=True)
    n_sets = 0
    for degree, n_children in zip(degrees.tolist(), counts.tolist(), strict=True):
        largest = min(degree, problem.max_indegree, _LARGEST_COUNTED_SET)
        n_sets += n_children * sum(math.comb(degree, size) for size in range(largest + 1))
    affordable_per_variable = _MOST_COST_PER_VARIABLE_WHEN_SMALL // problem.score.family_cost
    return n_sets <= problem.n_variables * max(affordable_per_variable, _SETS_PER_VARIABLE_ALWAYS_SMALL)
