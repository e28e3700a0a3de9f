"""COS: reduce the problem, then prove a graph optimal on each part, or bound how far it is from that."""

import contextlib
import math

import numpy as np

from ..._candidates.parent_sets import ParentSets
from ..._core.runtime import OutOfTime, Runtime, TooLarge
from .. import effort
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


def exact_search(
    problem: Problem, sets: ParentSets, method: str, position: np.ndarray | None = None, most_work: float = math.inf
) -> tuple[np.ndarray, float]:
    """Each variable's row of `sets`, and how much higher the optimum may score: 0 if that is proved optimal.

    The graph is at least as good as the ordering with these positions. `most_work` limits the solver.
    """
    if method == "auto" and sets.n_variables <= all_subsets.MOST_VARIABLES:
        return all_subsets.best_graph(sets), 0.0
    runtime, decomposition = problem.runtime, Decomposition(sets, problem.runtime)
    reduced, parts = decomposition.sets, []
    choice, start = reduced.first_rows()[:-1], problem.random_ordering() if position is None else position
    for rows, part in decomposition.parts():
        variables = np.unique(reduced.children[rows])
        parts.append((variables, rows, Incumbent(part, start[variables].argsort().argsort())))
    if position is None:
        with runtime.time_share(effort.INCUMBENT_SHARE):
            for _, _, best in parts:
                best.offer(insertion_search(best.sets, best.position, problem.rng, runtime)[1])
    top = float(reduced.scores[choice].sum()) - sum(best.bound for _, _, best in parts) + problem.score.offset

    with runtime.progress("Proving", "steps") as bar, contextlib.suppress(OutOfTime):

        def report() -> None:
            score, gap = top + sum(best.score for _, _, best in parts), sum(best.gap for _, _, best in parts)
            bar.set_postfix_str(f"score {score:,.2f}, bound {score + gap:,.2f}, gap {gap:,.2f}", refresh=False)
            bar.update()

        for _, _, best in parts:
            runtime.check_time()
            prices = Prices.of(best.sets, best.f)
            best.tighten_bound(prices.bound())
            report()
            if not best.gap:
                continue
            if method == "dp" or (method == "auto" and best.sets.n_variables <= _MOST_VARIABLES_FOR_DP):
                _solve_by_subsets(best, prices, most_work, runtime)
            else:
                solver = CuttingPlanes(best, problem.rng, runtime, report)
                solver.run(most_work)
                most_work -= solver.work
    for variables, rows, best in parts:
        choice[variables] = rows[best.choice]
    return decomposition.lift(choice), sum(best.gap for _, _, best in parts)


def quick_optimum(sets: ParentSets, runtime: Runtime) -> np.ndarray | None:
    """Each variable's row of `sets`, if the problem is small or falls into small parts."""
    if sets.n_variables <= all_subsets.MOST_VARIABLES:
        return all_subsets.best_graph(sets)
    decomposition = Decomposition(sets, runtime)
    choice, parts = decomposition.sets.first_rows()[:-1], list(decomposition.parts())
    if any(part.n_variables > all_subsets.MOST_VARIABLES for _, part in parts):
        return None
    for rows, part in parts:
        if runtime.is_late():
            return None
        choice[np.unique(decomposition.sets.children[rows])] = rows[all_subsets.best_graph(part)]
    return decomposition.lift(choice)


def _solve_by_subsets(best: Incumbent, prices: Prices, most_work: float, runtime: Runtime) -> None:
    try:
        best.choice = optimal_graph(best.f, prices, best.score, most_work, runtime)
        best.tighten_bound(best.score)
    except TooLarge:
        if most_work == runtime.seconds_left() == math.inf:
            raise  # under a limit, the caller has asked for the best so far
