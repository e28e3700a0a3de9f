"""Compiled independence tests for categories."""

import math

import numpy as np
from scipy import special

from ..._core.runtime import Runtime
from ..._data.table import Table
from ..protocols import Extensions, IndependenceTest
from . import summaries
from .counter import Counter

TESTS = {"mi": summaries.MUTUAL_INFORMATION, "g_sq": summaries.G_SQUARED, "chi_square": summaries.CHI_SQUARED}


class DiscreteTest(IndependenceTest):
    def __init__(self, table: Table, name: str) -> None:
        self._counter, self._summary = Counter(table), TESTS[name]

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        """The statistic and the degrees of freedom of each test."""
        return self._counter.summarise(batch, self._summary, runtime)

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        statistic, freedom = self.statistics(batch, runtime)
        p_value = np.ones(len(statistic))
        # The tail is costly, and holds over 0.3 where the statistic is below its mean.
        open_cases = (freedom > 0) & ((statistic > freedom) | (significance_level > 0.3))
        p_value[open_cases] = special.chdtrc(freedom[open_cases], statistic[open_cases])
        log_p = np.log(np.maximum(p_value, 1e-300))
        tiny = p_value <= 1e-300  # the tail's leading term keeps such evidence in order
        half, shape = statistic[tiny] / 2, freedom[tiny] / 2
        log_p[tiny] = np.minimum(log_p[tiny], (shape - 1) * np.log(half) - half - special.gammaln(shape))
        return math.log(significance_level) - log_p
