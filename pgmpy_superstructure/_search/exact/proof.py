"""COS: reduce the problem, then prove a graph optimal on each part, or bound how far it is from that."""

import contextlib
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.runtime import OutOfTime, Runtime, TooLarge
from .. import effort
from ..candidates.parent_sets import ParentSets
from ..ordering.insertion import insertion_search
from ..problem import Problem
from . import all_subsets
from .connected_subsets import optimal_graph
from .cuts.cutting_planes import CuttingPlanes
from .decomposition import Decomposition
from .incumbent import Incumbent
from .prices import Prices

_MOST_VARIABLES_FOR_DP = 16
"""Up to here the dynamic programme is quick on any graph, and the relaxation of a dense one can be slow."""


class _Part(NamedTuple):
    """An independent part of the reduced problem."""

    variables: np.ndarray  # its variables' numbers in the whole problem
    rows: np.ndarray  # its sets' rows in the reduced problem
    incumbent: Incumbent


def exact_search(
    problem: Problem, sets: ParentSets, method: str, position: np.ndarray | None = None, most_work: float = math.inf
) -> tuple[np.ndarray, float]:
    """Return each variable's row of `sets`, and how much higher the optimum may score: 0 if that is proved optimal.

    The graph is at least as good as the ordering with these positions. `most_work` limits the solver.
    """
    if method == "auto" and sets.n_variables <= all_subsets.MOST_VARIABLES:
        return all_subsets.best_graph(sets), 0.0
    runtime = problem.runtime
    decomposition = Decomposition(sets, runtime)
    parts = _started_parts(problem, decomposition, position)
    incumbents = [part.incumbent for part in parts]

    # A variable that is in no part takes its best set.
    choice = decomposition.sets.first_rows()[:-1]
    best_of_all = float(decomposition.sets.scores[choice].sum())
    score_outside_parts = best_of_all - sum(incumbent.bound for incumbent in incumbents) + problem.score.offset

    with runtime.progress("Proving", "steps") as bar, contextlib.suppress(OutOfTime):

        def report() -> None:
            score = score_outside_parts + sum(incumbent.score for incumbent in incumbents)
            gap = sum(incumbent.gap for incumbent in incumbents)
            bar.set_postfix_str(f"score {score:,.2f}, bound {score + gap:,.2f}, gap {gap:,.2f}", refresh=False)
            bar.update()

        for incumbent in incumbents:
            runtime.check_time()
            most_work -= _prove(problem, incumbent, method, most_work, report)

    for part in parts:
        choice[part.variables] = part.rows[part.incumbent.choice]
    return decomposition.original_choice(choice), sum(incumbent.gap for incumbent in incumbents)


def quick_optimum(sets: ParentSets, runtime: Runtime) -> np.ndarray | None:
    """Return each variable's row of `sets` in an optimal graph, if the problem is small or falls into small parts."""
    if sets.n_variables <= all_subsets.MOST_VARIABLES:
        return all_subsets.best_graph(sets)
    decomposition = Decomposition(sets, runtime)
    parts = list(decomposition.parts())
    if any(part.n_variables > all_subsets.MOST_VARIABLES for _, part in parts):
        return None
    choice = decomposition.sets.first_rows()[:-1]
    for rows, part in parts:
        if runtime.is_late():
            return None
        variables = np.unique(decomposition.sets.children[rows])
        choice[variables] = rows[all_subsets.best_graph(part)]
    return decomposition.original_choice(choice)


def _started_parts(problem: Problem, decomposition: Decomposition, position: np.ndarray | None) -> list[_Part]:
    """Return the parts, each with the graph of these positions or, if there are none, of an ordering search."""
    start = problem.random_ordering() if position is None else position
    parts = []
    for rows, sets in decomposition.parts():
        variables = np.unique(decomposition.sets.children[rows])
        position_in_part = start[variables].argsort().argsort()
        parts.append(_Part(variables, rows, Incumbent(sets, position_in_part)))
    if position is None:
        with problem.runtime.time_share(effort.INCUMBENT_SHARE):
            for _, _, incumbent in parts:
                _, improved = insertion_search(incumbent.sets, incumbent.position, problem.rng, problem.runtime)
                incumbent.offer(improved)
    return parts


def _prove(problem: Problem, incumbent: Incumbent, method: str, most_work: float, report: Callable[[], None]) -> float:
    """Close one part's gap as far as `most_work` allows. Return the work that the cutting planes took, if any."""
    prices = Prices.of(incumbent.sets, incumbent.lookup)
    incumbent.tighten_bound(prices.bound())
    report()
    if incumbent.gap == 0:
        return 0.0
    if method == "dp" or (method == "auto" and incumbent.sets.n_variables <= _MOST_VARIABLES_FOR_DP):
        _solve_by_subsets(incumbent, prices, most_work, problem.runtime)
        return 0.0
    solver = CuttingPlanes(incumbent, problem.rng, problem.runtime, report)
    solver.run(most_work)
    return solver.work


def _solve_by_subsets(incumbent: Incumbent, prices: Prices, most_work: float, runtime: Runtime) -> None:
    try:
        incumbent.choice = optimal_graph(incumbent.lookup, prices, incumbent.score, most_work, runtime)
        incumbent.tighten_bound(incumbent.score)
    except TooLarge:
        accepts_best_so_far = most_work < math.inf or runtime.seconds_left() < math.inf
        if not accepts_best_so_far:
            raise
