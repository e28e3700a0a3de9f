"""The greatest likelihood of an ordered probit regression, by Newton's method.

The *parameters* are the coefficients of the terms, and then the cuts. The rows are sorted by state, so that each sum
over a state's rows is one run of memory. `OrderedNode` is the model.
"""

import math

import numpy as np
from scipy import special

from ..._core.jit import allocating_inner_kernel, inline_kernel, inner_kernel, summing_kernel
from .design import dot, eliminate, substitute_back

# The normal distribution is looked up in a table, which takes a fifth of the time of erfc and exp.
_FARTHEST = 20  # deviations; a row that lies farther out counts as lying here
_POINTS_A_DEVIATION = 64  # between points, a cubic then errs by less than a millionth up to 8 deviations
_POINTS = np.arange(-_FARTHEST * _POINTS_A_DEVIATION, _FARTHEST * _POINTS_A_DEVIATION + 1) / _POINTS_A_DEVIATION
_NORMAL = np.column_stack([special.ndtr(_POINTS), np.exp(-np.square(_POINTS) / 2) / math.sqrt(2 * math.pi)])

_LEAST_PROBABILITY = 1e-90  # of a row; about what the table's end gives
_LEAST_PRODUCT = 1e-200  # a running product is turned into a logarithm here, before it can underflow
_MOST_EXPLAINED = 0.97  # of the latent variance, at the start; least squares can suggest more than all of it
_MOST_STEPS = 40  # only separable states need so many: each step then closes a fixed share of the gap
_LEAST_GAIN = 0.01  # a step that promises less is not taken, and its predicted gain is added instead
_MOST_GAIN_OVER_PREDICTED = 3  # all later steps together gain about as much as the next one, at worst
_LEAST_CURVATURE = 1e-9  # a coefficient with less is not identified, and stays where it is
_MEANS, _RESIDUALS, _WITH_LOWER, _WITH_UPPER, _WEIGHTED = range(5)  # the lines of the scratch space


@inline_kernel
def _normal(z: float) -> tuple[float, float]:
    """The distribution function and the density, by Taylor's series around the nearest point of the table."""
    z = min(max(z, -_FARTHEST), _FARTHEST)
    place = np.uint64((z + _FARTHEST) * _POINTS_A_DEVIATION + 0.5)
    point = place / _POINTS_A_DEVIATION - _FARTHEST
    offset = z - point
    first = point * offset
    second = first * first - offset * offset
    density = _NORMAL[place, 1]
    return _NORMAL[place, 0] + density * offset * (1 - first / 2 + second / 6), density * (1 - first + second / 2)


@summing_kernel
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for row in range(len(values)):
        total += values[row]
    return total


@allocating_inner_kernel
def _start(terms: np.ndarray, state_starts: np.ndarray) -> np.ndarray:
    """From the least squares regression of the states' normal scores. The terms are centred in place."""
    n_terms, n_rows = terms.shape
    n_states = len(state_starts) - 1
    parameters = np.empty(n_terms + n_states - 1)
    system = np.zeros((n_terms + 1, n_terms + 1))  # the sums of products of the terms, and last of the scores
    for term in range(n_terms):
        values = terms[term]
        mean = _sum(values) / n_rows
        for row in range(n_rows):
            values[row] -= mean
        for earlier in range(term + 1):
            system[term, earlier] = dot(values, terms[earlier])

    score_variance = 0.0
    lower_density = 0.0
    place = 0  # in the table, of the state's upper limit
    for state in range(n_states):
        first = state_starts[state]
        stop = state_starts[state + 1]
        upper_density = 0.0
        if state < n_states - 1:
            while _NORMAL[place, 0] < stop / n_rows:
                place += 1
            point = place / _POINTS_A_DEVIATION - _FARTHEST
            parameters[n_terms + state] = point - (_NORMAL[place, 0] - stop / n_rows) / _NORMAL[place, 1]
            upper_density = _normal(parameters[n_terms + state])[1]
        score = (lower_density - upper_density) * n_rows / (stop - first)
        score_variance += score * score * (stop - first) / n_rows
        for term in range(n_terms):
            system[n_terms, term] += score * _sum(terms[term, first:stop])
        lower_density = upper_density

    # The scores show the latent value's slopes shrunk by their own variance, and the noise is to have variance 1.
    eliminate(system, n_terms, _LEAST_CURVATURE)
    substitute_back(system, parameters[:n_terms])
    explained = -system[n_terms, n_terms] / n_rows / score_variance**2
    stretch = 1 / math.sqrt(1 - min(explained, _MOST_EXPLAINED))
    for index in range(len(parameters)):
        parameters[index] *= stretch / score_variance if index < n_terms else stretch
    return parameters


@inner_kernel
def _add_state(
    lower_cut: float, upper_cut: float, scratch: np.ndarray, first: int, stop: int, sums: np.ndarray
) -> float:
    """Return the log-likelihood of one state's rows, and fill in their derivatives.

    `sums` gets the gradient in the lower and the upper cut, and the information for each of them and for both.
    """
    means = scratch[_MEANS, first:stop]
    residuals = scratch[_RESIDUALS, first:stop]
    with_lower = scratch[_WITH_LOWER, first:stop]
    with_upper = scratch[_WITH_UPPER, first:stop]
    lower_gradient = upper_gradient = lower_total = upper_total = shared_total = 0.0
    log_likelihood = 0.0
    product = 1.0
    for row in range(len(means)):
        lower = max(lower_cut - means[row], -_FARTHEST)
        upper = min(upper_cut - means[row], _FARTHEST)
        sign = -1.0 if lower + upper > 0 else 1.0  # in the lower tail, small shares keep their digits
        below_lower, lower_density = _normal(sign * lower)
        below_upper, upper_density = _normal(sign * upper)
        probability = max(sign * (below_upper - below_lower), _LEAST_PROBABILITY)
        product *= probability
        if product < _LEAST_PRODUCT:
            log_likelihood += math.log(product)
            product = 1.0

        inverse = 1 / probability
        in_lower = -lower_density * inverse
        in_upper = upper_density * inverse
        lower_information = in_lower * (in_lower + lower)
        upper_information = in_upper * (in_upper + upper)
        shared_information = in_lower * in_upper
        residuals[row] = -(in_lower + in_upper)
        with_lower[row] = -(lower_information + shared_information)
        with_upper[row] = -(upper_information + shared_information)
        lower_gradient += in_lower
        upper_gradient += in_upper
        lower_total += lower_information
        upper_total += upper_information
        shared_total += shared_information
    sums[0] = lower_gradient
    sums[1] = upper_gradient
    sums[2] = lower_total
    sums[3] = upper_total
    sums[4] = shared_total
    return log_likelihood + math.log(product)


@inner_kernel
def _differentiate(
    terms: np.ndarray,
    state_starts: np.ndarray,
    parameters: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
    system: np.ndarray,
) -> float:
    """Return the log-likelihood. Put the information in the lower triangle of `system`, and the gradient below it."""
    n_terms, n_rows = terms.shape
    n_states = len(state_starts) - 1
    size = len(parameters)
    for line in range(size + 1):
        for column in range(line + 1):
            system[line, column] = 0.0
    means = scratch[_MEANS]
    for row in range(n_rows):
        means[row] = 0.0
    for term in range(n_terms):
        coefficient = parameters[term]
        values = terms[term]
        for row in range(n_rows):
            means[row] += coefficient * values[row]

    log_likelihood = 0.0
    for state in range(n_states):
        first = state_starts[state]
        stop = state_starts[state + 1]
        lower = n_terms + state - 1  # the places of its cuts
        upper = lower + 1
        has_lower = state > 0
        has_upper = state < n_states - 1
        lower_cut = parameters[lower] if has_lower else -np.inf
        upper_cut = parameters[upper] if has_upper else np.inf
        if not lower_cut < upper_cut:
            return -np.inf
        log_likelihood += _add_state(lower_cut, upper_cut, scratch, first, stop, sums)
        if has_lower:
            system[size, lower] += sums[0]
            system[lower, lower] += sums[2]
            for term in range(n_terms):
                system[lower, term] += dot(scratch[_WITH_LOWER, first:stop], terms[term, first:stop])
        if has_upper:
            system[size, upper] += sums[1]
            system[upper, upper] += sums[3]
            for term in range(n_terms):
                system[upper, term] += dot(scratch[_WITH_UPPER, first:stop], terms[term, first:stop])
        if has_lower and has_upper:
            system[upper, lower] = sums[4]

    with_lower = scratch[_WITH_LOWER]
    with_upper = scratch[_WITH_UPPER]
    weighted = scratch[_WEIGHTED]
    for term in range(n_terms):
        values = terms[term]
        system[size, term] = dot(scratch[_RESIDUALS], values)
        for row in range(n_rows):
            weighted[row] = -(with_lower[row] + with_upper[row]) * values[row]
        for earlier in range(term + 1):
            system[term, earlier] = dot(weighted, terms[earlier])
    return log_likelihood


@allocating_inner_kernel
def probit_fit(terms: np.ndarray, state_starts: np.ndarray, floor: float) -> float:
    """Return the greatest log-likelihood, or minus infinity if the fit is clearly heading for less than the floor.

    `terms` is (n_terms, n_rows), with no intercept, and is overwritten. Every state has some rows.
    """
    if len(state_starts) < 3:  # only one state occurs
        return 0.0
    parameters = _start(terms, state_starts)
    size = len(parameters)
    step = np.zeros(size)
    system = np.empty((size + 1, size + 1))
    scratch = np.empty((_WEIGHTED + 1, terms.shape[1]))
    sums = np.empty(5)
    best = -np.inf
    for _ in range(_MOST_STEPS):
        log_likelihood = _differentiate(terms, state_starts, parameters, scratch, sums, system)
        if not log_likelihood > best:  # lower, or NaN: the last step went too far, so take half of it back
            for index in range(size):
                step[index] /= 2
                parameters[index] -= step[index]
            continue
        best = log_likelihood

        eliminate(system, size, _LEAST_CURVATURE)
        predicted_gain = -system[size, size] / 2
        if predicted_gain < _LEAST_GAIN:
            return min(0.0, log_likelihood + predicted_gain)
        if log_likelihood + _MOST_GAIN_OVER_PREDICTED * predicted_gain + 1 < floor:
            return -np.inf
        substitute_back(system, step)
        for index in range(size):
            parameters[index] += step[index]
    return best
