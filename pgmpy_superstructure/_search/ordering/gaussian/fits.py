"""Each variable's regression on its parents, kept so that the gain of any one change is known at once.

Each variable has a *list* of the variables that it may take as parents, and a *place* is an index into that list. Its
*fit* holds what its parents leave unexplained of every listed variable. Adding or removing a parent updates all of that
in one pass over the list for each parent.

The search minimises a *cost*: the logarithm of the child's unexplained variance times a *penalty factor* for each
parent. So a parent pays if it divides that variance by more than its factor, and no logarithm is needed to see that.
The local score is the cost times minus half the rows, plus a constant.
"""

from typing import NamedTuple

import numpy as np

from ...._core.constants import COLLINEAR, NONE
from ...._core.jit import inline_kernel, inner_kernel

REQUIRED = 1e-100
"""The penalty factor of an arc that the graph must have: a reward that nothing else can make up for."""

NEARLY_EXPLAINED = 1e-6
"""A listed variable with less variance than this, given the parents, may be one of the parents."""

_LEAST_VARIANCE = 100 * COLLINEAR  # of a new parent given the others; updates round more than one factorisation does
_MARGIN = 1 - 1e-10  # a change must gain more than this, so that rounding cannot add and remove one parent for ever
_MOST_CHANGES_PER_PARENT = 8  # in `settle`; far more than it needs unless rounding makes it cycle


class Lists(NamedTuple):
    """The variables that each may take as parents. A variable is in its own list too, though barred as a parent."""

    listed: np.ndarray  # (n_variables, n_places)
    own_place: np.ndarray  # (n_variables,)
    correlations: np.ndarray  # (n_matrices, n_places, n_places)
    matrix_of: np.ndarray  # (n_variables,); variables with the same list and the same rows share a matrix
    shares_of_rows: np.ndarray  # (n_variables,): of the most that any has; below 1 where an experiment set some
    penalty_factors: np.ndarray  # (n_variables, n_places); infinite for a barred parent
    first_lister: np.ndarray  # (n_variables + 1,): where each variable's entries begin in `listers`
    listers: np.ndarray  # (2, n_entries): a variable that may take this one as a parent, and this one's place there


class Fits(NamedTuple):
    """Regressions, one in each *row*: first each variable's own, then a backup of each, and then two for trials."""

    n_parents: np.ndarray  # (n_rows,)
    members: np.ndarray  # (n_rows, width): the parents' places
    covariances: np.ndarray  # (n_rows, n_places): with the child, given the parents
    variances: np.ndarray  # (n_rows, n_places): given the parents
    inverse: np.ndarray  # (n_rows, width, width): of the parents' correlations
    coefficients: np.ndarray  # (n_rows, width)
    direction: np.ndarray  # (width,): scratch, for the combination of parents along which a fit changes
    projections: np.ndarray  # (n_places,): scratch, for each listed variable's covariance with that combination

    @classmethod
    def empty(cls, n_variables: int, n_places: int, most_parents: int) -> "Fits":
        n_rows = 2 * n_variables + 2
        width = min(most_parents, n_places)
        return cls(
            n_parents=np.zeros(n_rows, np.int64),
            members=np.zeros((n_rows, width), np.int64),
            covariances=np.empty((n_rows, n_places)),
            variances=np.empty((n_rows, n_places)),
            inverse=np.empty((n_rows, width, width)),
            coefficients=np.empty((n_rows, width)),
            direction=np.empty(width),
            projections=np.empty(n_places),
        )


@inner_kernel
def copy_fit(fits: Fits, source: int, target: int) -> None:
    """Copy one row of the fits to another."""
    n_parents = fits.n_parents[source]
    fits.n_parents[target] = n_parents
    for moments in (fits.covariances, fits.variances):
        old = moments[source]
        new = moments[target]
        for place in range(len(old)):
            new[place] = old[place]
    for one in range(n_parents):
        fits.members[target, one] = fits.members[source, one]
        fits.coefficients[target, one] = fits.coefficients[source, one]
        for other in range(n_parents):
            fits.inverse[target, one, other] = fits.inverse[source, one, other]


@inner_kernel
def _update_moments(
    fits: Fits, row: int, matrix: np.ndarray, n_members: int, covariance_scale: float, variance_scale: float
) -> None:
    """Give the covariances and variances their rank-one update, along `fits.direction` over the first members."""
    projections = fits.projections
    covariances = fits.covariances[row]
    variances = fits.variances[row]
    for place in range(len(projections)):
        projections[place] = 0.0
    for member in range(n_members):
        correlations = matrix[fits.members[row, member]]
        weight = fits.direction[member]
        for place in range(len(projections)):
            projections[place] += weight * correlations[place]
    for place in range(len(projections)):
        covariances[place] += covariance_scale * projections[place]
        variances[place] += variance_scale * projections[place] * projections[place]


@inline_kernel
def _clear_parents(fits: Fits, row: int) -> None:
    """Make the parents' own moments exactly 0, whatever the rounding: a variance below NEARLY_EXPLAINED marks them."""
    for member in range(fits.n_parents[row]):
        place = fits.members[row, member]
        fits.covariances[row, place] = 0.0
        fits.variances[row, place] = 0.0


@inner_kernel
def add_parent(fits: Fits, row: int, matrix: np.ndarray, place: int) -> None:
    """Add the variable at this place to the fit. `matrix` holds the correlations of the child's list."""
    members = fits.members[row]
    inverse = fits.inverse[row]
    direction = fits.direction
    new = fits.n_parents[row]
    precision = 1 / fits.variances[row, place]
    coefficient = fits.covariances[row, place] * precision

    # The direction is the new parent's residual, given the others.
    for one in range(new):
        total = 0.0
        for other in range(new):
            total -= inverse[one, other] * matrix[place, members[other]]
        direction[one] = total
        inverse[one, new] = 0.0
        inverse[new, one] = 0.0
    direction[new] = 1.0
    inverse[new, new] = 0.0
    members[new] = place
    fits.coefficients[row, new] = 0.0
    fits.n_parents[row] = new + 1

    for one in range(new + 1):
        fits.coefficients[row, one] += coefficient * direction[one]
        for other in range(new + 1):
            inverse[one, other] += precision * direction[one] * direction[other]
    _update_moments(fits, row, matrix, new + 1, -coefficient, -precision)
    _clear_parents(fits, row)


@inner_kernel
def _remove_parent(fits: Fits, row: int, matrix: np.ndarray, member: int) -> None:
    """Remove the parent at this index of `fits.members[row]`."""
    inverse = fits.inverse[row]
    coefficients = fits.coefficients[row]
    direction = fits.direction
    n_parents = fits.n_parents[row]
    variance = 1 / inverse[member, member]  # of that parent, given the others
    covariance = coefficients[member] * variance
    for one in range(n_parents):
        direction[one] = inverse[member, one]
    _update_moments(fits, row, matrix, n_parents, covariance, variance)
    for one in range(n_parents):
        coefficients[one] -= covariance * direction[one]
        for other in range(n_parents):
            inverse[one, other] -= variance * direction[one] * direction[other]

    # The last parent fills the gap.
    last = n_parents - 1
    for one in range(last):
        entry = inverse[last, one]
        inverse[member, one] = entry
        inverse[one, member] = entry
    inverse[member, member] = inverse[last, last]
    coefficients[member] = coefficients[last]
    fits.members[row, member] = fits.members[row, last]
    fits.n_parents[row] = last
    _clear_parents(fits, row)


@inline_kernel
def can_add(fits: Fits, row: int, own_place: int, place: int) -> bool:
    """Return whether there is room for this parent, and neither it nor the child would be explained exactly."""
    variance = fits.variances[row, place]
    determinant = fits.variances[row, own_place] * variance - fits.covariances[row, place] ** 2
    has_room = fits.n_parents[row] < fits.members.shape[1]
    return variance > _LEAST_VARIANCE and determinant > COLLINEAR * variance and has_room


@inline_kernel
def is_gainful(covariance: float, variance: float, unexplained: float, penalty_factor: float, to_beat: float) -> bool:
    """Return whether a new parent would bring the unexplained variance, times its factor, below `to_beat`.

    This is written without a division, for speed. A present parent can pass by rounding, so ask `can_add` too.
    """
    return (unexplained * variance - covariance * covariance) * penalty_factor < to_beat * variance * _MARGIN


@inner_kernel
def _cost(lists: Lists, fits: Fits, row: int, child: int) -> float:
    """Return the cost of the child's fit in this row, weighted by the child's share of the data's rows."""
    total = 0.0
    unexplained = fits.variances[row, lists.own_place[child]]
    # Among nearly collinear parents, rounding can ruin a fit. It then counts as explaining nothing.
    product = max(unexplained, COLLINEAR) if unexplained > 0 else 1.0
    for member in range(fits.n_parents[row]):
        product *= lists.penalty_factors[child, fits.members[row, member]]
        if not 1e-50 < product < 1e50:  # the next factor could take it out of the range of floats
            total += np.log(product)
            product = 1.0
    return lists.shares_of_rows[child] * (total + np.log(product))


@inner_kernel
def settle(lists: Lists, fits: Fits, row: int, child: int, position: np.ndarray) -> float:
    """Drop the parents that come after the child, then grow and shrink until no one change gains. Return the cost."""
    matrix = lists.correlations[lists.matrix_of[child]]
    listed = lists.listed[child]
    factors = lists.penalty_factors[child]
    own_place = lists.own_place[child]
    covariances = fits.covariances[row]
    variances = fits.variances[row]
    members = fits.members[row]
    child_position = position[child]
    for _ in range(_MOST_CHANGES_PER_PARENT * (len(members) + 1)):
        unexplained = variances[own_place]
        best = unexplained  # after the best change so far, with that parent's factor taken into account

        to_remove = NONE
        for member in range(fits.n_parents[row]):
            if position[listed[members[member]]] > child_position:
                to_remove = member
                break
            without = unexplained + fits.coefficients[row, member] ** 2 / fits.inverse[row, member, member]
            after_removal = without / factors[members[member]]
            if after_removal < best * _MARGIN:
                best = after_removal
                to_remove = member
        if to_remove != NONE:
            _remove_parent(fits, row, matrix, to_remove)
            continue

        to_add = NONE
        for place in range(len(listed)):
            is_better = is_gainful(covariances[place], variances[place], unexplained, factors[place], best)
            is_earlier = position[np.uint64(listed[place])] < child_position
            if (is_better & is_earlier) and can_add(fits, row, own_place, place):  # `&` saves an unpredictable branch
                best = (unexplained - covariances[place] ** 2 / variances[place]) * factors[place]
                to_add = place
        if to_add == NONE:
            break
        add_parent(fits, row, matrix, to_add)
    return _cost(lists, fits, row, child)
