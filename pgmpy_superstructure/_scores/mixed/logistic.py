"""The greatest likelihood of a multinomial logistic regression, by Newton's method.

State 0 is the reference, and each other state has a coefficient for each *term*, that is, each column of the design
matrix. The coefficients are one flat array, state after state. The rows come in *blocks* that fit the cache, and the
innermost loops run over a block's rows, so that they compile to vector instructions.
"""

import math

import numpy as np

from ..._core.jit import allocating_inner_kernel, inline_kernel, inner_kernel, summing_kernel
from .design import dot, eliminate, substitute_back

BLOCK_ROWS = 256
"""The most rows in a block. With more, its arrays leave the first-level cache; fewer make the loops too short."""

_MOST_STEPS = 40  # only separable states need so many: each step then closes a fixed share of the gap
_FEWEST_BLOCKS_TO_SAMPLE = 4  # with fewer, a start from a sample saves nothing
_BLOCKS_PER_SAMPLED_BLOCK = 7  # a smaller sample misleads more often; a larger one saves less
_STEPS_ON_SAMPLE = 4  # more would only fit the sample's noise
_DAMPING_ON_SAMPLE = 1.0  # added to each curvature, or a state with few rows in the sample would run far off
_LONGEST_STEP = 3.0  # of a coefficient, unless one is larger already. Towards a rare state, a whole step overshoots
_MOST_STEPS_AFTER_SAMPLE = 12  # a start that needs more was misleading, and the fit begins again
_LEAST_GAIN = 0.01  # a step that promises less is not taken, and its predicted gain is added instead
_MOST_GAIN_OVER_PREDICTED = 3  # all later steps together gain about as much as the next one, at worst
_LEAST_CURVATURE = 1e-10  # a coefficient with less is not identified, and stays where it is
_LARGEST_PRODUCT = 1e250  # a running product is turned into a logarithm here, before it can overflow


@inline_kernel
def _exp(value: float) -> float:
    """Return exp(value), for values up to 0. Unlike the library's function, this compiles to vector instructions."""
    x = max(value, -40.0) / 256
    result = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):  # raises the Taylor series to the power 256
        result *= result
    return result


@inner_kernel
def _predict(
    terms: np.ndarray, counts: np.ndarray, coefficients: np.ndarray, probabilities: np.ndarray, scratch: np.ndarray
) -> float:
    """Return one block's log-likelihood, and fill `probabilities` for every state but the reference.

    `terms` is (n_terms, n_rows); `counts` and `probabilities` are (n_states, n_rows). `scratch` is (3, n_rows), and
    its first row is left holding each row's total count.
    """
    n_terms, n_rows = terms.shape
    n_states = len(counts)
    totals = scratch[0]
    largest_logit = scratch[1]
    normaliser = scratch[2]
    for row in range(n_rows):
        totals[row] = 0.0
        largest_logit[row] = 0.0
        normaliser[row] = 0.0

    log_likelihood = 0.0
    for state in range(n_states):
        logits = probabilities[state]
        observed = counts[state]
        for row in range(n_rows):
            logits[row] = 0.0
            totals[row] += observed[row]
        if state > 0:
            for term in range(n_terms):
                coefficient = coefficients[(state - 1) * n_terms + term]
                values = terms[term]
                for row in range(n_rows):
                    logits[row] += coefficient * values[row]
        for row in range(n_rows):
            largest_logit[row] = max(largest_logit[row], logits[row])
        log_likelihood += dot(observed, logits)

    # The softmax, in place.
    for state in range(n_states):
        of_state = probabilities[state]
        for row in range(n_rows):
            of_state[row] = _exp(of_state[row] - largest_logit[row])
            normaliser[row] += of_state[row]
    for state in range(1, n_states):
        of_state = probabilities[state]
        for row in range(n_rows):
            of_state[row] /= normaliser[row]

    # Logarithms are slow, so the normalisers of many rows are multiplied first.
    product = 1.0
    for row in range(n_rows):
        if totals[row] == 1 and product < _LARGEST_PRODUCT:
            product *= normaliser[row]
        elif totals[row]:
            log_likelihood = log_likelihood - math.log(product) - totals[row] * math.log(normaliser[row])
            product = 1.0
    return log_likelihood - math.log(product) - dot(totals, largest_logit)


@summing_kernel
def _add_products(terms: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add the weighted sum of the products of each two terms to the lower triangle of `sums`.

    A *tile* of three terms by three is summed in one pass, since loading the values takes longer than multiplying.
    """
    n_terms, n_rows = terms.shape
    last = n_terms - 1  # it stands in for the terms that a tile has too many
    for top in range(0, n_terms, 3):
        a, b, c = terms[top], terms[min(top + 1, last)], terms[min(top + 2, last)]
        for left in range(0, top + 1, 3):
            x, y, z = terms[left], terms[min(left + 1, last)], terms[min(left + 2, last)]
            ax = ay = az = bx = by = bz = cx = cy = cz = 0.0
            for row in range(n_rows):
                weighted_a, weighted_b, weighted_c = weights[row] * a[row], weights[row] * b[row], weights[row] * c[row]
                ax += weighted_a * x[row]
                ay += weighted_a * y[row]
                az += weighted_a * z[row]
                bx += weighted_b * x[row]
                by += weighted_b * y[row]
                bz += weighted_b * z[row]
                cx += weighted_c * x[row]
                cy += weighted_c * y[row]
                cz += weighted_c * z[row]
            tile = (ax, ay, az, bx, by, bz, cx, cy, cz)
            for term in range(top, min(top + 3, n_terms)):
                for earlier in range(left, min(left + 3, term + 1)):
                    sums[term, earlier] += tile[3 * (term - top) + earlier - left]


@inner_kernel
def _mirror(system: np.ndarray, n_terms: int) -> None:
    """The information between two states is symmetric in the terms, and only its lower triangle has been summed."""
    for top in range(n_terms, len(system) - 1, n_terms):
        for left in range(0, top, n_terms):
            for term in range(n_terms):
                for earlier in range(term):
                    system[top + earlier, left + term] = system[top + term, left + earlier]


@inner_kernel
def _differentiate(
    terms: np.ndarray, counts: np.ndarray, probabilities: np.ndarray, scratch: np.ndarray, system: np.ndarray
) -> None:
    """Add one block's information matrix to the lower triangle of `system`, and its gradient to the last row.

    The other arrays are as `_predict` left them. `_mirror` completes the sum over the blocks.
    """
    n_terms, n_rows = terms.shape
    gradient_row = len(system) - 1
    totals = scratch[0]
    for one in range(len(counts) - 1):
        one_probability = probabilities[one + 1]
        observed = counts[one + 1]
        residuals = scratch[1]
        for row in range(n_rows):
            residuals[row] = observed[row] - totals[row] * one_probability[row]
        for term in range(n_terms):
            system[gradient_row, one * n_terms + term] += dot(residuals, terms[term])

        covariances = scratch[1]  # of the two states' counts
        for other in range(one + 1):
            other_probability = probabilities[other + 1]
            is_same = 1.0 if one == other else 0.0
            for row in range(n_rows):
                covariances[row] = totals[row] * one_probability[row] * (is_same - other_probability[row])
            _add_products(terms, covariances, system[one * n_terms :, other * n_terms :])


@allocating_inner_kernel
def _newton(
    terms: np.ndarray, counts: np.ndarray, coefficients: np.ndarray, most_steps: int, damping: float, floor: float
) -> tuple[float, bool]:
    """Improve the coefficients in place. Return the log-likelihood, and whether more steps would be of no use."""
    n_blocks, n_states, n_rows = counts.shape
    size = len(coefficients)
    step = np.zeros(size)
    system = np.empty((size + 1, size + 1))  # the information matrix, with the gradient below it
    probabilities = np.empty((n_states, n_rows))
    scratch = np.empty((3, n_rows))
    best = -np.inf
    for _ in range(most_steps):
        log_likelihood = 0.0
        for row in range(size + 1):
            for column in range(size + 1):
                system[row, column] = damping if row == column < size else 0.0
        for block in range(n_blocks):
            log_likelihood += _predict(terms[block], counts[block], coefficients, probabilities, scratch)
            _differentiate(terms[block], counts[block], probabilities, scratch, system)

        if not log_likelihood >= best:  # lower, or NaN: the last step went too far, so take half of it back
            for index in range(size):
                step[index] /= 2
                coefficients[index] -= step[index]
            continue
        best = log_likelihood

        _mirror(system, terms.shape[1])
        eliminate(system, size, _LEAST_CURVATURE)
        predicted_gain = -system[size, size] / 2
        if predicted_gain < _LEAST_GAIN:
            return min(0.0, log_likelihood + predicted_gain), True
        if log_likelihood + _MOST_GAIN_OVER_PREDICTED * predicted_gain + 1 < floor:
            return -np.inf, True

        substitute_back(system, step)
        length = 0.0
        longest = _LONGEST_STEP
        for index in range(size):
            length = max(length, abs(step[index]))
            longest = max(longest, abs(coefficients[index]))
        for index in range(size):
            step[index] *= min(1.0, longest / length)
            coefficients[index] += step[index]
    return best, False


@allocating_inner_kernel
def logistic_fit(terms: np.ndarray, counts: np.ndarray, floor: float) -> float:
    """Return the greatest log-likelihood, or minus infinity if the fit is clearly heading for less than the floor.

    `terms` is (n_blocks, n_terms, n_rows), and the first term is all ones. `counts` is (n_blocks, n_states, n_rows),
    and every state occurs. Each block must be a fair sample of the rows.
    """
    n_blocks, n_terms, _ = terms.shape
    n_states = counts.shape[1]

    # Two copies of the fit that has intercepts alone.
    from_sample = np.zeros(n_terms * (n_states - 1))
    from_scratch = np.zeros(n_terms * (n_states - 1))
    state_totals = np.zeros(n_states)
    for state in range(n_states):
        for block in range(n_blocks):
            state_totals[state] += dot(counts[block, state], terms[block, 0])
        if state > 0:
            intercept = math.log(state_totals[state] / state_totals[0])
            from_sample[(state - 1) * n_terms] = intercept
            from_scratch[(state - 1) * n_terms] = intercept

    if n_blocks >= _FEWEST_BLOCKS_TO_SAMPLE:  # the first steps need few rows
        n_sampled = 1 + n_blocks // _BLOCKS_PER_SAMPLED_BLOCK
        _newton(
            terms[:n_sampled], counts[:n_sampled], from_sample, np.int64(_STEPS_ON_SAMPLE), _DAMPING_ON_SAMPLE, -np.inf
        )
        log_likelihood, is_final = _newton(terms, counts, from_sample, np.int64(_MOST_STEPS_AFTER_SAMPLE), 0.0, floor)
        if is_final:
            return log_likelihood
    return _newton(terms, counts, from_scratch, np.int64(_MOST_STEPS), 0.0, floor)[0]
