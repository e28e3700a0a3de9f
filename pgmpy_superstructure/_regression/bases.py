"""Every way in which a column's values become the *terms* of a regression. Stored models depend on each of them.

| Who asks | A column with an order | One with none |
|---|---|---|
| A network's nodes and scores (`ModelColumn.terms`) | `trend_terms`, `spline_terms` | An effect for each state |
| The tests and effects of edges (`NormalScores`) | `normal_scores` | `indicators` |
| A treatment's effect (`Covariate`) | The standardised number, `normal_scores`, `spline_terms` | `indicators` |
| The predictor (`groups_of`) | `slope_and_tails`, `wave_terms` | `contrast_terms` |

`Column.has_order` tells them all which it is.

In a network, the first term is straight. Taking the first two adds a bend, and taking all four a free curve. So the
shape of a parent's effect is told by one number, its *width*.
"""

import numpy as np
from scipy import linalg, special, stats

from .standardising import standardise

STRAIGHT = 1
WIDTHS = (STRAIGHT, 2, 4)
FREE = 0
"""Stands for a width where a parent has an effect for each of its states."""

_UNSEEN_ROWS = 0.01  # that a declared state counts for if it has none, so that it keeps its own place in the order

_N_WAVES = 6  # of a curve, which can then turn five times. More would be too small to matter
_TAIL_DEVIATIONS = 3  # from the mean. Beyond that a slope goes on only if the few rows there bear it out


def trend_of(counts: np.ndarray) -> tuple[float, ...]:
    """Each state's normal score: the mean of a standard normal variable in the range that the state's share takes."""
    shares = np.maximum(counts, _UNSEEN_ROWS)
    shares = shares / shares.sum()
    limits = special.ndtri(shares.cumsum()[:-1])
    densities = np.pad(np.exp(-np.square(limits) / 2) / np.sqrt(2 * np.pi), 1)
    return tuple((-np.diff(densities) / shares).tolist())


def trend_terms(trend: tuple[float, ...]) -> np.ndarray:
    """State x term: the normal score, its square, and the same of the rank, which no rare state can dominate."""
    scores = np.array(trend)
    ranks = 2 * special.ndtr(scores) - 1
    return np.column_stack([scores, np.square(scores), ranks, np.square(ranks)])


def spline_terms(values: np.ndarray, knots: tuple[float, ...], width: int) -> list[np.ndarray]:
    """The values, and a natural cubic spline for each inner knot, the middle one first.

    Such a spline is 0 below the lowest knot, and goes on in a straight line above the highest.
    """
    lowest, lower, middle, upper, highest = knots
    span = highest - lowest
    positions = (values - lowest) / span
    within = positions.clip(0, 1)
    beyond = (positions - 1).clip(min=0)
    from_lowest = within * within * within
    terms = [values]
    for knot in (middle, lower, upper)[: width - 1]:
        place = (knot - lowest) / span
        past = (within - place).clip(min=0)
        terms.append(from_lowest - past * past * past / (1 - place) + 3 * place * beyond)
    return terms


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Row: the normal quantile at its rank. Tied values share their mean rank."""
    return special.ndtri((stats.rankdata(values) - 0.5) / len(values))


def commonest_first(codes: np.ndarray) -> np.ndarray:
    """The states that occur."""
    states, counts = np.unique(codes, return_counts=True)
    return states[np.argsort(-counts, kind="stable")]


def indicators(codes: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Row x state. Any other states share the constant term."""
    return (codes[:, None] == states).astype(float)


def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row x each pair of a term of the first and one of the second."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), first.shape[1] * second.shape[1])


def slope_and_tails(places: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """They add up to the standardised values. Two values are not split, since they have only one difference."""
    whole = standardise(places[None], shares).values.T
    slope = whole.clip(-_TAIL_DEVIATIONS, _TAIL_DEVIATIONS)
    tails = whole - slope
    if np.count_nonzero(shares) < 3 or not tails[shares > 0].any():
        return whole, np.empty((len(places), 0))
    return slope - shares @ slope, tails - shares @ tails


def contrast_terms(shares: np.ndarray) -> np.ndarray:
    """Orthonormal contrasts: as if each state had a term of its own, but with one term less."""
    occurs = shares > 0
    contrasts = np.zeros((len(shares), occurs.sum() - 1))  # a state that never occurred has the mean effect, 0
    contrasts[occurs] = linalg.helmert(occurs.sum()).T
    contrasts[occurs] -= shares @ contrasts
    return contrasts


def wave_terms(slope: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Cosines of the ranks, so that skew and outliers do not matter. A quicker wave is smaller, and so costs more.

    Waves are flat at both ends, where a U is steepest, so the square of the slope's term goes with them.
    """
    n_values = int(np.count_nonzero(shares))
    if n_values < 3:
        return np.empty((len(shares), 0))
    ranks = shares.cumsum() - shares / 2
    frequencies = np.arange(1, min(_N_WAVES, n_values - 1) + 1)
    waves = np.sqrt(2) * np.cos(np.pi * np.outer(ranks, frequencies)) / frequencies
    curves = np.hstack([waves, np.square(slope) / 2])
    return curves - shares @ curves
