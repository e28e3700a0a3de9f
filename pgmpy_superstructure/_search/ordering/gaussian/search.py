"""The rounds of the Gaussian ordering search.

Each round takes a random ordering that suits the current graph, fits every variable afresh, and walks (`moves.py`).
"""

import contextlib

import numpy as np

from ...._core.constants import COLLINEAR, MIN_GAIN, NONE
from ...._core.runtime import OutOfTime
from ...._scores.protocols import Regressions
from ...candidates.parent_sets import ParentSets
from ...graphs import sort_topologically
from ...problem import Problem
from ..rounds import rounds
from .fits import NEARLY_EXPLAINED, REQUIRED, Fits, Lists
from .lists import full_lists, short_lists
from .moves import Walker, refit, walk

_PATIENCE = 4  # idle rounds in a row that end the search; rounds are cheap here, and a gain may need a lucky kick
_VARIABLES_PER_KICK = 5  # in a round; more kicks would be worth less than a fresh ordering
_FEWEST_KICKS = 50  # in a round; with fewer, a small graph's rounds would be idle by chance
_MOST_REPAIRS_PER_VARIABLE = 200  # in a round; only a very dense graph needs so many
_SURCHARGE = 8  # on each arc at first, since weak arcs hold strong ones in a wrong orientation; more leaves too few
_MOST_SWEEP_LOSS = 100  # in score; a sweep that has lost more seldom recovers, and a lower limit misses some that do
_N_SCREENINGS = 5  # of the short lists; each reads all pairs of columns, and later ones find little
_ROUNDS_PER_SCREENING = 2  # more would gain less than fresh lists do
_RIDGE = 1e-6  # makes the correlations invertible where there are more columns than rows
_WORK_PER_CALL = 200_000  # repairs times places, or some hundredths of a second; more would delay Ctrl-C


class GaussianSearch:
    """After `run`, `graph` is the best graph found, and `arcs[child, parent]` holds every arc that a move ever made."""

    def __init__(self, problem: Problem, score: Regressions) -> None:
        self._problem = problem
        self._score = score
        self._n_variables = problem.n_variables
        self._n_rows = int(score.n_rows.max())
        # The current graph, (n_variables, width), and its score up to a constant.
        self._parents = problem.required if problem.first_graph is None else problem.first_graph
        self._total = 0.0
        self.arcs = np.zeros((self._n_variables, self._n_variables), bool)

    def run(self) -> None:
        problem = self._problem
        needs_start = problem.first_graph is None
        has_matrix = self._score.samples[0].rows is None
        with contextlib.suppress(OutOfTime):
            if has_matrix:
                self._search(full_lists(problem, self._score), needs_start, problem.most_rounds)
            else:
                self._search_short_lists(needs_start)
        variables = np.arange(self._n_variables, dtype=np.int32)
        with problem.runtime.however_late():
            scores, _ = problem.score.families(variables, self._parents, problem.runtime)
        self.graph = ParentSets(variables, self._parents, scores)
        self.arcs[self.graph.members()] = True

    def _search_short_lists(self, needs_start: bool) -> None:
        """Take turns at screening new lists around the graph, and searching within them."""
        problem = self._problem
        n_screenings = min(_N_SCREENINGS, problem.most_rounds or _N_SCREENINGS)
        for screening in range(n_screenings):
            lists = short_lists(problem, self._score, self._parents, both_residuals=screening % 2 == 0)
            self._search(lists, needs_start and screening == 0, _ROUNDS_PER_SCREENING)
            problem.runtime.check_time()

    def _search(self, lists: Lists, needs_start: bool, most_rounds: int | None) -> None:
        problem = self._problem
        n_variables = self._n_variables
        fits = Fits.empty(n_variables, lists.listed.shape[1], problem.most_heuristic_parents)
        if needs_start:
            self._find_start(lists, fits)
        n_kicks = max(_FEWEST_KICKS, n_variables // _VARIABLES_PER_KICK)
        for _ in rounds(n_variables, lambda: self._total, problem.runtime, most_rounds, _PATIENCE):
            self._round(lists, fits, problem.rng.permutation(n_variables), n_kicks)
        self._refuse_exact_fits(lists, fits)

    def _find_start(self, lists: Lists, fits: Fits) -> None:
        """Take the best graph from a few orderings, without kicks. In a dense graph, no kick mends a bad start."""
        problem = self._problem
        surcharge_factor = np.exp(min(1.0, 2 * _SURCHARGE / self._n_rows))
        factors = lists.penalty_factors
        surcharged = lists._replace(penalty_factors=np.where(factors > REQUIRED, factors * surcharge_factor, REQUIRED))
        best_total = -np.inf
        best_parents = self._parents
        try:
            for order in [*_first_orders(lists), problem.rng.permutation(self._n_variables)]:
                self._parents = problem.required
                self._round(surcharged, fits, order, n_kicks=0)
                self._round(lists, fits, problem.rng.permutation(self._n_variables), n_kicks=0)
                if self._total > best_total + MIN_GAIN:
                    best_total = self._total
                    best_parents = self._parents
        finally:  # if time ran out during the first ordering, its unfinished graph stands
            if best_total > -np.inf:
                self._total = best_total
                self._parents = best_parents

    def _round(self, lists: Lists, fits: Fits, order: np.ndarray, n_kicks: int) -> None:
        """Walk from an ordering like this one that suits the graph. Fresh fits shed the rounding that has gathered."""
        problem = self._problem
        position = np.empty(self._n_variables, np.int64)
        sort_topologically(self._parents, order, position)
        walker = Walker.of(lists, position, 2 * _MOST_SWEEP_LOSS / self._n_rows, problem.rng)
        refit(lists, fits, walker, self._parents)
        walker.queue_all()
        repairs_per_call = 1 + _WORK_PER_CALL // lists.listed.shape[1]
        most_calls = 1 + _MOST_REPAIRS_PER_VARIABLE * self._n_variables // repairs_per_call
        try:
            for _ in range(most_calls):
                problem.runtime.check_time()
                n_kicks -= walk(lists, fits, walker, repairs_per_call, n_kicks)
                if n_kicks == 0 and not walker.stack_sizes.any():
                    break
        finally:
            self._record_graph(lists, fits, walker)

    def _record_graph(self, lists: Lists, fits: Fits, walker: Walker) -> None:
        """Make the walker's graph the current one, and note the arcs that it has tried."""
        n_variables = self._n_variables
        n_parents = fits.n_parents[:n_variables]
        width = n_parents.max()
        parents = np.take_along_axis(lists.listed, fits.members[:n_variables, :width], axis=1)
        self._parents = np.where(np.arange(width) < n_parents[:, None], parents, NONE).astype(np.int32)
        self._total = -self._n_rows / 2 * walker.costs[:n_variables].sum()
        children, places = np.nonzero(walker.was_parent)
        self.arcs[children, lists.listed[children, places]] = True

    def _refuse_exact_fits(self, lists: Lists, fits: Fits) -> None:
        """Show the score each family that one more parent would fit exactly, so that it can raise its error.

        The search steps round such families, and wide data was not checked for them beforehand.
        """
        n_variables = self._n_variables
        covariances = fits.covariances[:n_variables]  # (n_variables, n_places), like the arrays below
        variances = fits.variances[:n_variables]
        unexplained = variances[np.arange(n_variables), lists.own_place, None]
        determinants = unexplained * variances - covariances**2
        is_addable = (variances > NEARLY_EXPLAINED) & (lists.penalty_factors < np.inf)
        children, places = np.nonzero(is_addable & (determinants < COLLINEAR * variances))
        parents = np.column_stack([self._parents[children], lists.listed[children, places]])
        self._problem.score.families(children, parents, self._problem.runtime)


def _first_orders(lists: Lists) -> list[np.ndarray]:
    """Return the variables by how well the others explain each, and the reverse. That often follows the causes."""
    n_variables, n_places = lists.listed.shape
    if n_places < n_variables:
        return []  # too slow among thousands of variables, and a sparse graph depends little on its start
    on_most_rows = lists.correlations[lists.matrix_of[lists.shares_of_rows.argmax()]]
    precision = np.linalg.inv(on_most_rows + _RIDGE * np.eye(n_variables))
    order = np.argsort(np.diag(precision).round(6), kind="stable")  # rounded, so that equal variables tie
    return [order, order[::-1]]
