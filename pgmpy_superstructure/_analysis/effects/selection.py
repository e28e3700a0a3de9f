"""Which further terms join a regression: a curve, or an effect that differs with another column.

A block of terms joins if the rows clearly show it, the best first.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from scipy import special

from ..._regression.bases import products
from ..._regression.newton import Fit
from ..._regression.sandwich import score_tests
from .covariates import Covariate

MOST_INTERACTING_TERMS = 12
MOST_REFINED = 25  # columns that may curve or change the effect: those most related to the treatment and the target
_MOST_PAIRED = 5  # of those, that may interact with one another
FALSE_ALARM = 0.005  # the chance that any one further block of terms joins for no reason
_MOST_FURTHER_BLOCKS = 12
_FEWEST_ROWS_A_TERM = 5  # rows or events; with fewer, no further terms join


def shapes_of(columns: Sequence[Covariate]) -> list[np.ndarray]:
    """Blocks of row x term: the curves of these columns, and the products of the first few."""
    blocks = [block for column in columns for block in column.curves()]
    for one, other in combinations([column.straight() for column in columns[:_MOST_PAIRED]], 2):
        if 0 < one.shape[1] * other.shape[1] <= MOST_INTERACTING_TERMS:
            blocks.append(products(one, other))
    return blocks


def refined(
    fit: Fit,
    candidates: list[np.ndarray],
    n_informative: float,
    clusters: np.ndarray | None,
    add: Callable[[int, Fit], Fit],
) -> Fit:
    """`candidates` are record x term, and `clusters` has each record's. `add` refits with the one in a given place."""
    n_terms = np.array([own.shape[1] for own in candidates])
    for _ in range(_MOST_FURTHER_BLOCKS if candidates else 0):
        has_room = _FEWEST_ROWS_A_TERM * (fit.coefficients.size + n_terms) <= n_informative
        if not has_room.any():
            break
        margins = score_tests(fit, candidates, clusters) - special.chdtri(n_terms, FALSE_ALARM)
        margins[~has_room] = 0
        if margins.max() <= 0:
            break
        fit = add(int(margins.argmax()), fit)
    return fit
