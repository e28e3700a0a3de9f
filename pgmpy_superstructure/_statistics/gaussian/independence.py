"""The Fisher z test."""

import math

import numpy as np
from scipy import special

from ..._core.runtime import Runtime
from ..._data.table import Table
from ..protocols import Extensions, IndependenceTest
from .correlations import Correlations


class FisherZ(IndependenceTest):
    def __init__(self, table: Table) -> None:
        self._data = Correlations(table)

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        _, partial, n_given, _ = self._data.regress(batch, runtime)
        rows_left = np.maximum(self._data.n_rows - n_given - 3, 0)
        return np.sqrt(rows_left) * np.arctanh(np.clip(partial, -0.999999, 0.999999))  # clipped as in pgmpy

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        return math.log(significance_level / 2) - special.log_ndtr(-np.abs(self.statistics(batch, runtime)))
