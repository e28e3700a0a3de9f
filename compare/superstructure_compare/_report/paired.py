"""Comparisons of methods that saw the same samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._study.design import LEVEL, fewest_pairs
from .measures import HIGHER_IS_BETTER
from .signed_rank import EXACT, Test, signed_rank

FEWEST_PAIRS = fewest_pairs(1)
BETTER, WORSE, UNCLEAR, IDENTICAL, TOO_FEW = "better", "worse", "no clear difference", "identical", "too few samples"
PAIR_COLUMNS = "pairs wins ties losses mean_difference effect p holm_p outcome"
_DECIMALS = 5  # results.csv keeps six, and equivalent graphs can differ in the last


def pair_note(test: Test = EXACT) -> str:
    return (
        f"{test.description}, on the samples where both methods succeeded. Samples on which they tie are dropped, and "
        "methods that tie on all are identical, with p = 1. The effect is the rank-biserial correlation, from -1 to "
        f"+1, and positive when the first method does better. An outcome needs {FEWEST_PAIRS} pairs, and enough that "
        "a win on every one would be significant."
    )


def holm(p_values: Iterable[float]) -> np.ndarray:
    """A test that could not be made stays NaN, and does not count.

    statsmodels collects garbage in each call, which for the hundreds of calls of a report takes many seconds.
    """
    adjusted = np.array(list(p_values), float)
    n_tests = np.count_nonzero(~np.isnan(adjusted))
    rising = np.argsort(adjusted)[:n_tests]
    adjusted[rising] = np.maximum.accumulate(adjusted[rising] * np.arange(n_tests, 0, -1)).clip(max=1)
    return adjusted


def compare(
    values: pd.DataFrame, pairs: Iterable[tuple[str, str]], metric: str, test: Test = EXACT
) -> list[dict[str, Any]]:
    """One Holm family. `values` has a row for each sample and a column for each method."""
    rows = [_compare_pair(values, method, other, metric, test) for method, other in pairs]
    n_tests = sum(row["pairs"] > 0 for row in rows)
    for row, adjusted in zip(rows, holm(row["p"] for row in rows), strict=True):
        row |= {"holm_p": adjusted, "outcome": _outcome(row, adjusted, n_tests)}
    return rows


def _compare_pair(values: pd.DataFrame, method: str, other: str, metric: str, test: Test) -> dict[str, Any]:
    differences = (values[method] - values[other]).dropna().round(_DECIMALS)
    gains = differences.to_numpy() * (1 if HIGHER_IS_BETTER[metric] else -1)
    p, effect = signed_rank(gains, test)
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


def _outcome(row: dict[str, Any], p: float, n_tests: int) -> str:
    if row["pairs"] < FEWEST_PAIRS:
        return TOO_FEW
    if row["ties"] == row["pairs"]:
        return IDENTICAL
    if p >= LEVEL:
        return UNCLEAR if row["pairs"] >= fewest_pairs(n_tests) else TOO_FEW
    return BETTER if row["effect"] > 0 else WORSE


def best_of(means: pd.Series, highest_first: bool) -> list[str]:
    """The methods that share the first place."""
    places = ranks(means.dropna().to_frame().T, highest_first=highest_first, ties="min").iloc[0]
    return list(places.index[places == 1])


def ranks(values: pd.DataFrame, *, highest_first: bool, ties: str) -> pd.DataFrame:
    """Rank within each row. `ties` is pandas' `method`."""
    cells = values.to_numpy(float)
    # Counting clear leads, not rounding each value, keeps two nearly equal values from rounding apart.
    n_below = ((cells[:, :, None] - cells[:, None, :]).round(_DECIMALS) > 0).sum(axis=2)
    return pd.DataFrame(n_below, values.index, values.columns).rank(axis=1, method=ties, ascending=not highest_first)
