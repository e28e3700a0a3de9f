"""Compiled independence tests for categories."""

import numpy as np

from ..._core.runtime import Runtime
from ..._table.table import Table
from ..protocols import ChiSquaredTest, Extensions
from . import summaries
from .counter import Counter

TESTS = {"mi": summaries.MUTUAL_INFORMATION, "g_sq": summaries.G_SQUARED, "chi_square": summaries.CHI_SQUARED}


class DiscreteTest(ChiSquaredTest):
    """One of `TESTS`, summed over the configurations of the conditioning variables."""

    def __init__(self, table: Table, name: str) -> None:
        self._counter = Counter(table)
        self._test = TESTS[name]

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        return self._counter.summarise(batch, self._test, runtime)
