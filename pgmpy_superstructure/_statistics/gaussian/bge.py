"""The BGe score (Geiger and Heckerman 2002, as corrected by Kuipers, Moffa and Heckerman 2014).

The prior is bnlearn's default: the column means, with the weight of one row, and two more degrees of freedom than
there are columns. It has a scale of its own, so the columns are standardised.
"""

import math

import numpy as np
from scipy import special

from ..._core.constants import NONE
from ..._core.runtime import Runtime
from ..._data.table import Table
from ..entry import ScoreEntry
from ..protocols import Extensions, LocalScore
from .correlations import Correlations
from .scores import most_regressors

_SPARE_FREEDOM, _PRIOR_SCALE = 2, 0.5


class BGe(LocalScore):
    name = "bge"

    def __init__(self, table: Table, _: float) -> None:
        self.constant, self._data, n = table.constant, Correlations(table), table.n_rows
        self.most_parents = most_regressors(n)
        n_parents = np.arange(len(table.names))
        self._freedom = _SPARE_FREEDOM + n_parents + 1  # of the child's prior, given so many parents
        self._constants = (
            special.gammaln((n + self._freedom) / 2)
            - special.gammaln(self._freedom / 2)
            - (math.log(n + 1) + n * math.log(math.pi)) / 2
            + (self._freedom + n_parents) / 2 * math.log(_PRIOR_SCALE)
            - (n + self._freedom + n_parents) / 2 * math.log(n - 1)
        )

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        n = self._data.n_rows
        unexplained, partial, in_base, log_determinant = self._data.regress(batch, runtime, _PRIOR_SCALE / (n - 1))
        n_parents, unexplained = in_base.astype(int) + (batch.extra != NONE), unexplained * (1 - partial**2)
        scores = (
            self._constants[n_parents] - ((n + self._freedom[n_parents]) * np.log(unexplained) + log_determinant) / 2
        )
        scores[np.repeat(self.constant[batch.children], np.diff(batch.start))] = 0.0
        return scores, unexplained


ENTRIES = (ScoreEntry("bge", "continuous", BGe),)
