"""The Fisher z test of a partial correlation."""

import math

import numpy as np
from scipy import special

from ..._core.runtime import Runtime
from ..._table.table import Table
from ..protocols import Extensions, IndependenceTest, Policy
from .correlations import Correlations

_LARGEST_CORRELATION = 0.999999  # as in pgmpy; the transform of 1 is infinite


class FisherZ(IndependenceTest):
    """Tests whether two measurements are uncorrelated given others."""

    def __init__(self, table: Table, policy: Policy) -> None:
        self._data = Correlations(table, policy.refuses_exact_fits)

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        """Return each extension's z statistic, which is standard normal under independence."""
        _, partial_correlation, n_given, _ = self._data.regress(batch, runtime)
        rows_left = np.maximum(self._data.n_rows - n_given - 3, 0)
        return np.sqrt(rows_left) * np.arctanh(
            np.clip(partial_correlation, -_LARGEST_CORRELATION, _LARGEST_CORRELATION)
        )

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        log_one_tail = special.log_ndtr(-np.abs(self.statistics(batch, runtime)))
        return math.log(significance_level / 2) - log_one_tail
