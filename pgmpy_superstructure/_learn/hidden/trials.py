"""Try some hidden causes on a table with no gaps, and judge them by its own score.

The score takes the draws for a column. Less their log-density, it estimates the score of the columns alone (Cheeseman
and Stutz 1996), and so can be set against that of a graph with no hidden cause.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import padded
from ..._core.runtime import Runtime
from ..._search import learners
from ..._table.table import Table
from ..input import Input
from ..preparation import problem_of

_ROUNDS = 2  # of a search; more would hardly change the comparison


class Trial(NamedTuple):
    given: Input  # its table has the causes, with their draws
    parents: list[list[int]]
    log_density: float = 0.0  # of the draws
    score: float = -np.inf  # known once it is `searched`

    def with_draws(self, table: Table, log_densities: np.ndarray) -> "Trial":
        return Trial(self.given._replace(table=table), self.parents, float(log_densities.sum()))

    def searched(self, runtime: Runtime) -> "Trial":
        """With the best graph for its draws that PERM finds from its own, if it has one."""
        problem = problem_of(self.given, runtime)._replace(most_rounds=_ROUNDS)
        if self.parents:
            problem = problem._replace(first_graph=padded(self.parents))
        return self._replace(parents=learners.perm(problem, learners.Strategy("auto", True)).parents).scored(runtime)

    def scored(self, runtime: Runtime) -> "Trial":
        score = problem_of(self.given, runtime).score
        with runtime.however_late():
            of_families = score.families(np.arange(len(self.parents)), padded(self.parents), runtime)[0]
        return self._replace(score=float(of_families.sum()) - self.log_density)
