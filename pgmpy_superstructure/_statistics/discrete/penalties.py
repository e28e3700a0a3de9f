"""What a likelihood is charged for a table's size: for each parameter, or by quotient NML (Silander et al. 2018)."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._core.jit import inline_kernel

# bnlearn's regret is exact up to these, and approximate beyond. Scores that are compared must share that.
_MOST_EXACT_ROWS, _MOST_EXACT_STATES = 1_000, 100
_TABULATED_STATES = 4_096  # beyond, the approximation for many states is the closer at any number of rows


class Penalty(NamedTuple):
    per_parameter: float
    regrets: np.ndarray = np.empty(0)  # state count: the log normaliser of NML. If given, it replaces the above
    share: float = 1.0  # of the rows that are counted; the penalty is that share of the one for all
    most_cells: float = math.inf  # a larger table, if it has parents, is ruled out
    most_filled: float = math.inf  # so is one with rows in more cells
    regret_weight: float = 1.0  # multiplies qNML's penalty

    @classmethod
    def of_qnml(cls, n_rows: int) -> "Penalty":
        states = np.arange(2.0, _TABULATED_STATES)
        regrets = np.concatenate([[0, 0], _regret_of_many.py_func(n_rows, states)])
        if n_rows > _MOST_EXACT_ROWS:
            regrets[2:] = np.minimum(regrets[2:], _regret_of_few(n_rows, states))
        else:
            regrets[1 : _MOST_EXACT_STATES + 1] = _exact_regrets(n_rows)
        return cls(0.0, regrets)

    def of_tables(self, n_rows: int, configurations: np.ndarray, heights: np.ndarray) -> np.ndarray:
        is_too_large = (configurations > 1) & (configurations * heights > self.most_cells)
        return np.where(is_too_large, np.inf, self._of_tables(n_rows, configurations, heights))

    def _of_tables(self, n_rows: int, configurations: np.ndarray, heights: np.ndarray) -> np.ndarray:
        if not len(self.regrets):
            return self.per_parameter * configurations * (heights - 1)
        sizes = np.array([configurations * heights, configurations])
        tabulated = self.regrets[np.minimum(sizes, len(self.regrets) - 1).astype(int)]
        regrets = np.where(sizes < len(self.regrets), tabulated, _regret_of_many.py_func(n_rows, sizes))
        return self.regret_weight * (regrets[0] - regrets[1])


@inline_kernel
def penalty_of(penalty: Penalty, n_rows: float, configurations: float, height: int) -> float:
    if configurations > 1 and configurations * height > penalty.most_cells:
        return np.inf
    if not len(penalty.regrets):
        return penalty.per_parameter * (height - 1) * configurations if penalty.per_parameter * (height - 1) else 0.0
    total, size = 0.0, min(configurations, 1e200)
    for _ in range(2):
        regret = penalty.regrets[int(size)] if size < len(penalty.regrets) else _regret_of_many(n_rows, size)
        total, size = regret - total, size * height
    return penalty.regret_weight * total


@inline_kernel
def _regret_of_many(n_rows: float, states: np.ndarray) -> np.ndarray:
    """Szpankowski and Weinberger (2012)."""
    ratio = states / n_rows
    excess = 2 / (ratio * (1 + np.sqrt(1 + 4 / ratio)))  # their C - 1, without the cancellation
    leading = np.log(ratio) + (ratio + 2) * np.log1p(excess) - 1 / (1 + excess)
    return n_rows * leading - np.log(1 + excess + 2 / ratio) / 2


def _regret_of_few(n_rows: int, states: np.ndarray) -> np.ndarray:
    """Szpankowski's expansion in the rows (Kontkanen et al. 2003)."""
    log_gamma = special.gammaln(states / 2)
    quotient = states * np.exp(log_gamma - special.gammaln(states / 2 - 0.5))
    leading = (states - 1) / 2 * math.log(n_rows / 2) + math.log(math.pi) / 2 - log_gamma
    last = (3 + states * (states - 2) * (2 * states + 1)) / 36 - quotient**2 / 9
    return leading + quotient * math.sqrt(2 / n_rows) / 3 + last / n_rows


def _exact_regrets(n_rows: int) -> list[float]:
    """From one state up, by the recurrence of Kontkanen and Myllymäki (2007)."""
    ones = np.arange(n_rows + 1)
    halves = special.xlogy(ones, ones / n_rows) - special.gammaln(ones + 1)
    regrets = [0.0, float(special.logsumexp(halves + halves[::-1])) + math.lgamma(n_rows + 1)]
    for states in range(3, _MOST_EXACT_STATES + 1):
        regrets.append(np.logaddexp(regrets[-1], regrets[-2] + math.log(n_rows / (states - 2))))
    return regrets
