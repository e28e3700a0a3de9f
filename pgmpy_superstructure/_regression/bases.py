"""The *terms* by which a measurement or an ordered column enters a regression.

The first term is straight. Taking the first two adds a bend, and taking all four a free curve. So the shape of a
parent's effect is told by one number, its *width*.
"""

import numpy as np
from scipy import special

STRAIGHT = 1
WIDTHS = (STRAIGHT, 2, 4)
FREE = 0
"""Stands for a width where a parent has an effect for each of its states."""

_UNSEEN_ROWS = 0.01  # that a declared state counts for if it has none, so that it keeps its own place in the order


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
