"""Wilcoxon's signed-rank test, two-sided. Zero differences are dropped, and equal sizes share their mean rank."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

_MOST_EXACT_PAIRS = 1_000  # the time grows with their cube, and the approximation is by then good to three decimals


class Test(NamedTuple):
    p_value: Callable[[np.ndarray], float]  # of differences that are not 0
    description: str


def _approximate(differences: np.ndarray) -> float:
    """R's `wilcox.test(exact = FALSE, correct = FALSE)`. SciPy 1.13 knows the method only by this name."""
    return float(stats.wilcoxon(differences, method="approx", correction=False).pvalue)


def _exact(differences: np.ndarray) -> float:
    """Over all ways to flip the signs. SciPy's own exact method assumes no ties, and otherwise tries every way."""
    if len(differences) > _MOST_EXACT_PAIRS:
        return _approximate(differences)
    ranks = (2 * stats.rankdata(np.abs(differences))).astype(int)  # doubled, so that a shared rank is whole
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    probabilities = np.zeros(smaller_sum + 1)  # of each sum of the positive ranks so far
    probabilities[0] = 1
    for rank in ranks:
        if rank <= smaller_sum:
            probabilities[rank:] += probabilities[:-rank].copy()
        probabilities /= 2
    return min(1.0, 2 * float(probabilities.sum()))


EXACT = Test(
    _exact,
    "Exact two-sided Wilcoxon signed-rank tests (by the normal approximation only where over "
    f"{_MOST_EXACT_PAIRS:,} pairs differ)",
)
APPROXIMATE = Test(
    _approximate,
    "Two-sided Wilcoxon signed-rank tests by the normal approximation, with no continuity correction, as in the paper",
)


def signed_rank(differences: np.ndarray, test: Test = EXACT) -> tuple[float, float]:
    """The p-value, and the rank-biserial correlation."""
    nonzero = differences[differences != 0]
    if not len(nonzero):  # R and SciPy give NaN for a perfect tie, which is no evidence of a difference
        return (1.0, 0.0) if len(differences) else (np.nan, np.nan)
    ranks = stats.rankdata(np.abs(nonzero))
    return test.p_value(nonzero), float(np.sign(nonzero) @ ranks / ranks.sum())
