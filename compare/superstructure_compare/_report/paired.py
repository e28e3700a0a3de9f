"""Comparisons of methods that saw the same samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

LEVEL = 0.05
FEWEST_PAIRS = 6  # below this, an exact two-sided test cannot reach the level
HIGHER_IS_BETTER = {"bdeu": True, "bic": True, "shd": False, "ser": False, "seconds": False}
BETTER, WORSE, UNCLEAR, IDENTICAL, TOO_FEW = "better", "worse", "no clear difference", "identical", "too few samples"
PAIR_COLUMNS = "pairs wins ties losses mean_difference effect p holm_p outcome"
PAIR_NOTE = (
    "Two-sided Wilcoxon signed-rank tests on the samples where both methods succeeded. The effect is the rank-biserial "
    "correlation, from -1 to +1, and positive when the first method does better. Methods that tie on every sample are "
    f"identical, with p = 1. An outcome needs {FEWEST_PAIRS} pairs."
)
_DECIMALS = 5  # results.csv keeps six, and equivalent graphs can differ in the last


def signed_rank(differences: np.ndarray) -> tuple[float, float]:
    """The p-value of R's `wilcox.test(exact=FALSE, correct=FALSE)`, and the rank-biserial correlation."""
    nonzero = differences[differences != 0]
    if not len(nonzero):  # R and SciPy give NaN for a perfect tie, which is no evidence of a difference
        return (1.0, 0.0) if len(differences) else (np.nan, np.nan)
    ranks = stats.rankdata(np.abs(nonzero))
    p = stats.wilcoxon(nonzero, method="asymptotic", correction=False).pvalue
    return float(p), float(np.sign(nonzero) @ ranks / ranks.sum())


def holm(p_values: Iterable[float]) -> np.ndarray:
    """A test that could not be made stays NaN, and does not count."""
    adjusted = np.array(list(p_values), float)
    if (made := ~np.isnan(adjusted)).any():
        adjusted[made] = multipletests(adjusted[made], method="holm")[1]
    return adjusted


def compare(values: pd.DataFrame, pairs: Iterable[tuple[str, str]], metric: str) -> list[dict[str, Any]]:
    """One Holm family. `values` has a row for each sample and a column for each method."""
    rows = [_compare_pair(values, method, other, metric) for method, other in pairs]
    for row, adjusted in zip(rows, holm(row["p"] for row in rows), strict=True):
        row |= {"holm_p": adjusted, "outcome": _outcome(row, adjusted)}
    return rows


def _compare_pair(values: pd.DataFrame, method: str, other: str, metric: str) -> dict[str, Any]:
    differences = (values[method] - values[other]).dropna().round(_DECIMALS)
    gains = differences.to_numpy() * (1 if HIGHER_IS_BETTER[metric] else -1)
    p, effect = signed_rank(gains)
    return {
        "method": method,
        "other": other,
        "pairs": len(gains),
        "wins": int((gains > 0).sum()),
        "ties": int((gains == 0).sum()),
        "losses": int((gains < 0).sum()),
        "mean_difference": differences.mean(),
        "effect": effect,
        "p": p,
    }


def _outcome(row: dict[str, Any], p: float) -> str:
    if row["pairs"] < FEWEST_PAIRS:
        return TOO_FEW
    if row["ties"] == row["pairs"]:
        return IDENTICAL
    if p >= LEVEL:
        return UNCLEAR
    return BETTER if row["effect"] > 0 else WORSE


def ranks(values: pd.DataFrame, *, highest_first: bool, ties: str) -> pd.DataFrame:
    """Rank within each row. `ties` is pandas' `method`."""
    cells = values.to_numpy(float)
    # Counting clear leads, not rounding each value, keeps two nearly equal values from rounding apart.
    n_below = ((cells[:, :, None] - cells[:, None, :]).round(_DECIMALS) > 0).sum(axis=2)
    return pd.DataFrame(n_below, values.index, values.columns).rank(axis=1, method=ties, ascending=not highest_first)
