"""The BGe score (Geiger and Heckerman 2002, as corrected by Kuipers, Moffa and Heckerman 2014).

The prior is bnlearn's default: the column means, with the weight of one row, and two more degrees of freedom than
there are columns. It has a scale of its own, so the columns are standardised.
"""

import math

import numpy as np
from scipy import special

from ..._core.constants import NONE
from ..._core.runtime import Runtime
from ..._table.table import Table
from ..protocols import Extensions, LocalScore, Policy, ScoreEntry
from .correlations import Correlations
from .scores import most_regressors

_SPARE_FREEDOM = 2  # the Wishart prior's degrees of freedom, less the number of columns
_PRIOR_SCALE = 0.5  # the diagonal of its scale matrix, which follows from that and the weight of one row


class BGe(LocalScore):
    """The log marginal likelihood of a linear regression under a normal-Wishart prior."""

    name = "bge"

    def __init__(self, table: Table, policy: Policy) -> None:
        n_rows = table.n_rows
        self.constant = table.constant
        self._data = Correlations(table, policy.refuses_exact_fits)
        self.most_parents = most_regressors(n_rows)

        # Both arrays are indexed by the number of parents.
        n_parents = np.arange(len(table.names))
        self._freedom = _SPARE_FREEDOM + n_parents + 1  # of the child's prior
        self._constant_terms = (
            special.gammaln((n_rows + self._freedom) / 2)
            - special.gammaln(self._freedom / 2)
            - (math.log(n_rows + 1) + n_rows * math.log(math.pi)) / 2
            + (self._freedom + n_parents) / 2 * math.log(_PRIOR_SCALE)
            - (n_rows + self._freedom + n_parents) / 2 * math.log(n_rows - 1)
        )

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        n_rows = self._data.n_rows
        ridge = _PRIOR_SCALE / (n_rows - 1)  # the prior, on the scale of correlations
        unexplained_by_base, partial_correlation, n_in_base, log_determinant = self._data.regress(batch, runtime, ridge)
        n_parents = n_in_base.astype(int) + (batch.extra != NONE)
        unexplained = unexplained_by_base * (1 - partial_correlation**2)
        misfit = (n_rows + self._freedom[n_parents]) * np.log(unexplained) + log_determinant
        scores = self._constant_terms[n_parents] - misfit / 2
        child_is_constant = np.repeat(self.constant[batch.children], np.diff(batch.start))
        scores[child_is_constant] = 0.0
        return scores, unexplained


ENTRIES = (ScoreEntry("bge", "continuous", BGe),)
