"""Each variable's regression on its parents, kept so that the gain of any one change is known at once.

A fit holds what the parents leave unexplained of every listed variable. Adding or removing a parent updates all of that
in one pass over the list for each parent.
"""

from typing import NamedTuple

import numpy as np

from ...._core.constants import COLLINEAR
from ...._core.jit import inline_kernel, inner_kernel

REQUIRED = 1e-100
"""The toll of an arc that the graph must have: a reward that nothing else can make up for."""
_LEAST_VARIANCE = 100 * COLLINEAR  # updates gather more rounding than one factorisation does
_MARGIN = 1 - 1e-10  # so that rounding cannot add and remove one parent for ever


class Lists(NamedTuple):
    """The variables that each may take as parents. It is in its own list too. A *place* is an index into a list."""

    listed: np.ndarray  # variable x place
    own_place: np.ndarray  # variable
    correlations: np.ndarray  # matrix x place x place
    matrix_of: np.ndarray  # variable. Those with the same list and the same rows share one
    shares_of_rows: np.ndarray  # variable: its own, over the most that any has. Below 1 where it was set in some
    tolls: np.ndarray  # variable x place: the factor by which that parent must cut the variance. Infinite if barred
    first_lister: np.ndarray  # variable + 1
    listers: np.ndarray  # 2 x entry: for each variable, the others that may take it, and its place in their lists


class Fits(NamedTuple):
    """A row for each variable, another for its backup, and two for trials."""

    sizes: np.ndarray  # row
    members: np.ndarray  # row x member: the parents' places
    covariances: np.ndarray  # row x place: with the child, given the parents
    variances: np.ndarray  # row x place: given the parents
    inverse: np.ndarray  # row x member x member: of the parents' correlations
    weights: np.ndarray  # row x member: the coefficients
    along: np.ndarray  # place: scratch
    across: np.ndarray  # member: scratch

    @classmethod
    def empty(cls, n: int, n_places: int, most_parents: int) -> "Fits":
        rows, width = 2 * n + 2, min(most_parents, n_places)
        return cls(
            np.zeros(rows, np.int64),
            np.zeros((rows, width), np.int64),
            np.empty((rows, n_places)),
            np.empty((rows, n_places)),
            np.empty((rows, width, width)),
            np.empty((rows, width)),
            np.empty(n_places),
            np.empty(width),
        )


@inner_kernel
def copy(fits: Fits, source: int, target: int) -> None:
    size = fits.sizes[target] = fits.sizes[source]
    for values in (fits.covariances, fits.variances):
        old, new = values[source], values[target]
        for place in range(len(old)):
            new[place] = old[place]
    for one in range(size):
        fits.members[target, one], fits.weights[target, one] = fits.members[source, one], fits.weights[source, one]
        for other in range(size):
            fits.inverse[target, one, other] = fits.inverse[source, one, other]


@inner_kernel
def _shift(fits: Fits, row: int, matrix: np.ndarray, n_terms: int, to_covariance: float, to_variance: float) -> None:
    """Combine the first members' correlations by `fits.across`, and move the moments along that direction."""
    along, covariances, variances = fits.along, fits.covariances[row], fits.variances[row]
    for place in range(len(along)):
        along[place] = 0.0
    for member in range(n_terms):
        line, factor = matrix[fits.members[row, member]], fits.across[member]
        for place in range(len(along)):
            along[place] += factor * line[place]
    for place in range(len(along)):
        covariances[place] += to_covariance * along[place]
        variances[place] += to_variance * along[place] * along[place]


@inner_kernel
def add(fits: Fits, row: int, matrix: np.ndarray, place: int) -> None:
    size, members, inverse, across = fits.sizes[row], fits.members[row], fits.inverse[row], fits.across
    precision = 1 / fits.variances[row, place]
    weight = fits.covariances[row, place] * precision
    for one in range(size):
        total = 0.0
        for other in range(size):
            total -= inverse[one, other] * matrix[place, members[other]]
        across[one], inverse[one, size], inverse[size, one] = total, 0.0, 0.0
    across[size], members[size], inverse[size, size], fits.weights[row, size] = 1.0, place, 0.0, 0.0
    for one in range(size + 1):
        fits.weights[row, one] += weight * across[one]
        for other in range(size + 1):
            inverse[one, other] += precision * across[one] * across[other]
    fits.sizes[row] = size + 1
    _shift(fits, row, matrix, size + 1, -weight, -precision)
    fits.covariances[row, place] = fits.variances[row, place] = 0.0


@inner_kernel
def _remove(fits: Fits, row: int, matrix: np.ndarray, member: int) -> None:
    last, inverse, weights, across = fits.sizes[row] - 1, fits.inverse[row], fits.weights[row], fits.across
    variance = 1 / inverse[member, member]
    covariance = weights[member] * variance
    for one in range(last + 1):
        across[one] = inverse[member, one]
    _shift(fits, row, matrix, last + 1, covariance, variance)
    for one in range(last + 1):
        weights[one] -= covariance * across[one]
        for other in range(last + 1):
            inverse[one, other] -= variance * across[one] * across[other]
    for one in range(last):
        inverse[member, one] = inverse[one, member] = inverse[last, one]
    inverse[member, member], weights[member] = inverse[last, last], weights[last]
    fits.members[row, member], fits.sizes[row] = fits.members[row, last], last


@inline_kernel
def can_add(fits: Fits, row: int, own_place: int, place: int) -> bool:
    variance = fits.variances[row, place]
    left = fits.variances[row, own_place] * variance - fits.covariances[row, place] ** 2
    return variance > _LEAST_VARIANCE and left > COLLINEAR * variance and fits.sizes[row] < fits.members.shape[1]


@inline_kernel
def is_gainful(covariance: float, variance: float, unexplained: float, toll: float, to_beat: float) -> bool:
    """With no division. Members pass by rounding, so `can_add` has the last word."""
    return (unexplained * variance - covariance * covariance) * toll < to_beat * variance * _MARGIN


@inner_kernel
def cost(lists: Lists, fits: Fits, row: int, child: int) -> float:
    """The local score, up to a constant, over minus half the most rows."""
    total, product = 0.0, fits.variances[row, lists.own_place[child]]
    for member in range(fits.sizes[row]):
        product *= lists.tolls[child, fits.members[row, member]]
        if not 1e-50 < product < 1e50:
            total, product = total + np.log(product), 1.0
    return lists.shares_of_rows[child] * (total + np.log(product))


@inner_kernel
def settle(lists: Lists, fits: Fits, row: int, child: int, position: np.ndarray) -> float:
    """Drop the parents that come after the child, then grow and shrink until no one change gains. Returns the cost."""
    matrix, listed, tolls, own = (
        lists.correlations[lists.matrix_of[child]],
        lists.listed[child],
        lists.tolls[child],
        lists.own_place[child],
    )
    covariances, variances, members, limit = (
        fits.covariances[row],
        fits.variances[row],
        fits.members[row],
        position[child],
    )
    for _ in range(8 * len(members) + 8):
        unexplained = best = variances[own]
        chosen = -1
        for member in range(fits.sizes[row]):
            without = unexplained + fits.weights[row, member] ** 2 / fits.inverse[row, member, member]
            without = 0.0 if position[listed[members[member]]] > limit else without / tolls[members[member]]
            if without < best * _MARGIN:
                best, chosen = without, member
        if chosen >= 0:
            _remove(fits, row, matrix, chosen)
            continue
        for place in range(len(listed)):
            is_better = is_gainful(covariances[place], variances[place], unexplained, tolls[place], best)
            if is_better & (position[np.uint64(listed[place])] < limit) and can_add(fits, row, own, place):
                best, chosen = (unexplained - covariances[place] ** 2 / variances[place]) * tolls[place], place
        if chosen < 0:
            break
        add(fits, row, matrix, chosen)
    return cost(lists, fits, row, child)
