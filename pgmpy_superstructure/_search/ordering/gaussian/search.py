"""The rounds of the Gaussian ordering search."""

import contextlib

import numpy as np

from ...._candidates.parent_sets import ParentSets
from ...._core.constants import COLLINEAR, MIN_GAIN, NONE
from ...._core.runtime import OutOfTime
from ...._statistics.protocols import Regressions
from ...graphs import sort_topologically
from ...problem import Problem
from ..insertion import rounds
from .fits import REQUIRED, Fits, Lists
from .lists import full_lists, short_lists
from .moves import Walker, refit, walk

_PATIENCE, _FEWEST_KICKS, _VARIABLES_A_KICK = 4, 50, 5
_RIDGE = 1e-6  # for more columns than rows
_SURCHARGE = 8  # on each arc: strong arcs first, which weak ones would hold in a wrong orientation
_MOST_LOSS = 100  # in score; a sweep that has lost more seldom recovers
_SCREENINGS = 5
_WORK_A_CALL = 200_000  # repairs times places: some hundredths of a second
_MOST_REPAIRS = 200  # for each variable, in a round


class GaussianSearch:
    """After `run`, `graph` is the best found, and `arcs[child, parent]` holds every arc that a move ever made."""

    def __init__(self, problem: Problem, score: Regressions) -> None:
        self._problem, self._score, n = problem, score, len(problem.allowed)
        self._most_parents = min(problem.max_indegree, max(problem.required.shape[1], problem.score.most_parents))
        self._parents = problem.required if problem.first_graph is None else problem.first_graph
        self.arcs, self._total = np.zeros((n, n), bool), 0.0
        self._n_rows = int(score.n_rows.max())

    def run(self) -> None:
        problem, variables = self._problem, np.arange(len(self.arcs), dtype=np.int32)
        with contextlib.suppress(OutOfTime):
            if self._score.samples[0].rows is None:
                self._search(full_lists(problem, self._score), problem.first_graph is None, problem.most_rounds)
            else:
                for number in range(min(_SCREENINGS, problem.most_rounds or _SCREENINGS)):
                    lists = short_lists(problem, self._score, self._parents, number % 2 == 0)
                    self._search(lists, number == 0 and problem.first_graph is None, 2)
                    problem.runtime.check_time()
        with problem.runtime.however_late():
            scores = problem.score.families(variables, self._parents, problem.runtime)[0]
        self.graph = ParentSets(variables, self._parents, scores)
        self.arcs[self.graph.members()] = True

    def _search(self, lists: Lists, is_first: bool, most_rounds: int | None) -> None:
        fits, runtime = Fits.empty(len(self.arcs), lists.listed.shape[1], self._most_parents), self._problem.runtime
        if is_first:
            self._begin(lists, fits)
        n = len(self.arcs)
        for _ in rounds(n, lambda: self._total, runtime, most_rounds, _PATIENCE):
            self._round(lists, fits, self._problem.rng.permutation(n), max(_FEWEST_KICKS, n // _VARIABLES_A_KICK))
        self._refuse_exact_fits(lists, fits)

    def _begin(self, lists: Lists, fits: Fits) -> None:
        """The best of a few descents. In a dense graph, no kick mends a start that is far off."""
        problem, best = self._problem, (-np.inf, self._parents)
        factor = np.exp(min(1.0, 2 * _SURCHARGE / self._n_rows))
        strong = lists._replace(tolls=np.where(lists.tolls > REQUIRED, lists.tolls * factor, REQUIRED))
        try:
            for order in [*_first_orderings(lists), problem.rng.permutation(len(self.arcs))]:
                self._parents = problem.required
                self._round(strong, fits, order, 0)
                self._round(lists, fits, problem.rng.permutation(len(order)), 0)
                best = (self._total, self._parents) if self._total > best[0] + MIN_GAIN else best
        finally:
            self._total, self._parents = best if best[0] > -np.inf else (self._total, self._parents)

    def _round(self, lists: Lists, fits: Fits, order: np.ndarray, n_kicks: int) -> None:
        """From an ordering like this one that suits the graph, and from fresh fits, free of gathered rounding."""
        problem, (n, n_places), n_rows = self._problem, lists.listed.shape, self._n_rows
        position = np.empty(n, np.int64)
        sort_topologically(self._parents, order, position)
        walker, step = Walker.of(lists, position, 2 * _MOST_LOSS / n_rows, problem.rng), 1 + _WORK_A_CALL // n_places
        refit(lists, fits, walker, self._parents)
        walker.queue_all()
        try:
            for _ in range(1 + _MOST_REPAIRS * n // step):
                problem.runtime.check_time()
                n_kicks -= walk(lists, fits, walker, step, n_kicks)
                if not (n_kicks or walker.heights.any()):
                    break
        finally:
            sizes = fits.sizes[:n, None]
            members = np.take_along_axis(lists.listed, fits.members[:n, : sizes.max()], axis=1)
            self._parents = np.where(np.arange(sizes.max()) < sizes, members, NONE).astype(np.int32)
            self._total = -n_rows / 2 * walker.costs[:n].sum()
            children, places = np.nonzero(walker.was_parent)
            self.arcs[children, lists.listed[children, places]] = True

    def _refuse_exact_fits(self, lists: Lists, fits: Fits) -> None:
        """The search steps round them. Wide data was not checked beforehand, so the score must see them, and raise."""
        n = len(self.arcs)
        covariances, variances = fits.covariances[:n], fits.variances[:n]
        left = variances[np.arange(n), lists.own_place, None] * variances - covariances**2
        children, places = np.nonzero((left < COLLINEAR * variances) & (variances > 1e-6) & (lists.tolls < np.inf))
        families = np.column_stack([self._parents[children], lists.listed[children, places]])
        self._problem.score.families(children, families, self._problem.runtime)


def _first_orderings(lists: Lists) -> list[np.ndarray]:
    """By how well the other variables explain each, both ways round, since that often grows along the causal order."""
    if lists.listed.shape[1] < len(lists.listed):
        return []  # too slow among thousands of variables, and a sparse graph depends little on its start
    fullest = lists.correlations[lists.matrix_of[lists.shares_of_rows.argmax()]]
    precision = np.linalg.inv(fullest + _RIDGE * np.eye(len(lists.listed)))
    order = np.argsort(np.diag(precision).round(6), kind="stable")
    return [order, order[::-1]]
