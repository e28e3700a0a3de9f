"""The penalty that a likelihood pays for the size of its table.

BIC and AIC charge for each parameter. Quotient NML (qNML; Silander et al. 2018) charges a difference of *regrets*. The
regret of a variable with so many states is the logarithm of the normaliser of its normalised maximum likelihood. The
penalty is the regret of the whole family, taken as one variable, less that of the parents.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._core.jit import inline_kernel

MOST_CONFIGURATIONS = 1e200
"""A number of parent configurations is capped at this, so that its products stay finite."""

# bnlearn's regret is exact up to these two limits, and approximate beyond. Scores that are compared must share that.
_MOST_EXACT_ROWS = 1_000
_MOST_EXACT_STATES = 100
_TABULATED_STATES = 4_096  # beyond, the approximation for many states is the closer at any number of rows


class Penalty(NamedTuple):
    """How a table is penalised, and which tables are ruled out."""

    per_parameter: float
    regrets: np.ndarray = np.empty(0)  # by number of states. If there are any, qNML replaces `per_parameter`
    share_of_rows: float = 1.0  # below 1 on a sample, which pays that share of the penalty for all rows
    most_cells: float = math.inf  # a larger table is ruled out, if it has parents
    most_filled_cells: float = math.inf  # so is one that has rows in more cells

    @classmethod
    def of_qnml(cls, n_rows: int) -> "Penalty":
        """Return qNML's penalty, with the regrets tabulated for so many rows."""
        n_states = np.arange(2.0, _TABULATED_STATES)
        regrets = np.concatenate([[0, 0], _regret_of_many_states.py_func(n_rows, n_states)])  # (_TABULATED_STATES,)
        if n_rows > _MOST_EXACT_ROWS:
            regrets[2:] = np.minimum(regrets[2:], _regret_of_few_states(n_rows, n_states))
        else:
            regrets[1 : _MOST_EXACT_STATES + 1] = _exact_regrets(n_rows)
        return cls(0.0, regrets)

    def of_tables(self, n_rows: int, n_configurations: np.ndarray, n_child_states: np.ndarray) -> np.ndarray:
        """Return the penalty of each of many tables. This is `penalty_of` for arrays."""
        n_cells = n_configurations * n_child_states
        if len(self.regrets):
            penalties = self._regret(n_rows, n_cells) - self._regret(n_rows, n_configurations)
        else:
            penalties = self.per_parameter * n_configurations * (n_child_states - 1)
        is_too_large = (n_configurations > 1) & (n_cells > self.most_cells)
        return np.where(is_too_large, np.inf, penalties)

    def _regret(self, n_rows: int, n_states: np.ndarray) -> np.ndarray:
        tabulated = self.regrets[np.minimum(n_states, len(self.regrets) - 1).astype(int)]
        return np.where(n_states < len(self.regrets), tabulated, _regret_of_many_states.py_func(n_rows, n_states))


@inline_kernel
def penalty_of(penalty: Penalty, n_rows: float, n_configurations: float, n_child_states: int) -> float:
    """Return the penalty of one table, which is infinite if the table is ruled out."""
    if n_configurations > 1 and n_configurations * n_child_states > penalty.most_cells:
        return np.inf
    regrets = penalty.regrets
    if len(regrets) == 0:
        per_configuration = penalty.per_parameter * (n_child_states - 1)
        if per_configuration == 0:  # the configurations may have overflowed, and 0 times infinity is NaN
            return 0.0
        return per_configuration * n_configurations

    parent_states = min(n_configurations, MOST_CONFIGURATIONS)
    family_states = parent_states * n_child_states
    if parent_states < len(regrets):
        parent_regret = regrets[int(parent_states)]
    else:
        parent_regret = _regret_of_many_states(n_rows, parent_states)
    if family_states < len(regrets):
        family_regret = regrets[int(family_states)]
    else:
        family_regret = _regret_of_many_states(n_rows, family_states)
    return family_regret - parent_regret


@inline_kernel
def _regret_of_many_states(n_rows: float, n_states: np.ndarray) -> np.ndarray:
    """Return the approximation of Szpankowski and Weinberger (2012)."""
    ratio = n_states / n_rows
    excess = 2 / (ratio * (1 + np.sqrt(1 + 4 / ratio)))  # their C - 1, without the cancellation
    leading = np.log(ratio) + (ratio + 2) * np.log1p(excess) - 1 / (1 + excess)
    return n_rows * leading - np.log(1 + excess + 2 / ratio) / 2


def _regret_of_few_states(n_rows: int, n_states: np.ndarray) -> np.ndarray:
    """Return Szpankowski's expansion in the number of rows (Kontkanen et al. 2003)."""
    log_gamma = special.gammaln(n_states / 2)
    quotient = n_states * np.exp(log_gamma - special.gammaln(n_states / 2 - 0.5))
    leading = (n_states - 1) / 2 * math.log(n_rows / 2) + math.log(math.pi) / 2 - log_gamma
    last = (3 + n_states * (n_states - 2) * (2 * n_states + 1)) / 36 - quotient**2 / 9
    return leading + quotient * math.sqrt(2 / n_rows) / 3 + last / n_rows


def _exact_regrets(n_rows: int) -> list[float]:
    """Return the regrets from one state up, by the recurrence of Kontkanen and Myllymäki (2007)."""
    # With two states, sum the greatest binomial likelihood over every way to split the rows.
    counts = np.arange(n_rows + 1)
    of_one_state = special.xlogy(counts, counts / n_rows) - special.gammaln(counts + 1)
    binary_regret = float(special.logsumexp(of_one_state + of_one_state[::-1])) + math.lgamma(n_rows + 1)
    regrets = [0.0, binary_regret]
    for n_states in range(3, _MOST_EXACT_STATES + 1):
        regrets.append(np.logaddexp(regrets[-1], regrets[-2] + math.log(n_rows / (n_states - 2))))
    return regrets
