"""The greatest likelihood of a multinomial logistic regression, by Newton's method."""

import math

import numpy as np

from ..._core.jit import allocating_inner_kernel, inline_kernel, inner_kernel
from .design import dot, eliminate

_MOST_STEPS = 40  # where the states can be separated, each step closes a fixed share of the gap
BLOCK_ROWS = 256  # so that a block's arrays stay in the first-level cache
_FEWEST_BLOCKS, _SAMPLE_SHARE, _SAMPLE_STEPS = 4, 7, 4  # the first steps need few rows
_CLOSE_ENOUGH = 1e-3  # of the next step's gain, which is then added unseen
_MOST_GAINS = 3  # all later steps together gain about as much as the next one, at worst
_LEAST_CURVATURE = 1e-10


@inline_kernel
def _exp(value: float) -> float:
    """For values up to 0. Unlike the library's, it compiles to vector instructions."""
    x = max(value, -40.0) / 256
    result = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):
        result *= result
    return result


@inner_kernel
def _predict(
    terms: np.ndarray, counts: np.ndarray, weights: np.ndarray, chances: np.ndarray, spare: np.ndarray
) -> float:
    """Fill `chances` (state x row), and return the log-likelihood. `spare[0]` gets the rows' totals."""
    totals, top, sums, n_rows, fit = spare[0], spare[1], spare[2], terms.shape[1], 0.0
    for row in range(n_rows):
        totals[row] = top[row] = sums[row] = 0.0
    for state in range(len(counts)):
        logits, seen = chances[state], counts[state]
        for row in range(n_rows):
            logits[row] = 0.0
            totals[row] += seen[row]
        for term in range(len(terms) if state else 0):
            weight, values = weights[(state - 1) * len(terms) + term], terms[term]
            for row in range(n_rows):
                logits[row] += weight * values[row]
        for row in range(n_rows):
            top[row] = max(top[row], logits[row])
        fit += dot(counts[state], logits)
    for state in range(len(counts)):
        logits = chances[state]
        for row in range(n_rows):
            logits[row] = _exp(logits[row] - top[row])
            sums[row] += logits[row]
    for state in range(1, len(counts)):
        own = chances[state]
        for row in range(n_rows):
            own[row] /= sums[row]
    product = 1.0  # one logarithm serves many rows
    for row in range(n_rows):
        if totals[row] == 1 and product < 1e250:
            product *= sums[row]
        elif totals[row]:
            fit, product = fit - math.log(product) - totals[row] * math.log(sums[row]), 1.0
    return fit - math.log(product) - dot(totals, top)


@inner_kernel
def _differentiate(
    terms: np.ndarray, counts: np.ndarray, chances: np.ndarray, spare: np.ndarray, system: np.ndarray
) -> None:
    """Add the curvature to the lower triangle, and the gradient to the last line."""
    totals, factors, weighted, width, last = spare[0], spare[1], spare[2], len(terms), len(system) - 1
    for one in range(len(counts) - 1):
        own, seen = chances[one + 1], counts[one + 1]
        for row in range(len(totals)):
            factors[row] = seen[row] - totals[row] * own[row]
        for term in range(width):
            system[last, one * width + term] += dot(factors, terms[term])
        for other in range(one + 1):
            theirs, is_same = chances[other + 1], 1.0 if one == other else 0.0
            for row in range(len(totals)):
                factors[row] = totals[row] * own[row] * (is_same - theirs[row])
            for term in range(width):
                values = terms[term]
                for row in range(len(totals)):
                    weighted[row] = factors[row] * values[row]
                for earlier in range(term + 1):
                    entry = dot(weighted, terms[earlier])
                    system[one * width + term, other * width + earlier] += entry
                    system[one * width + earlier, other * width + term] += entry * (earlier < term)


@allocating_inner_kernel
def _newton(
    terms: np.ndarray, counts: np.ndarray, weights: np.ndarray, most_steps: int, floor: float
) -> tuple[float, bool]:
    """Improves the weights in place. Returns the log-likelihood, and whether that is the last word."""
    size, best = len(weights), -np.inf
    step, system = np.zeros(size), np.empty((size + 1, size + 1))
    chances, spare = np.empty((counts.shape[1], counts.shape[2])), np.empty((3, counts.shape[2]))
    for _ in range(most_steps):
        fit = 0.0
        for line in range(size + 1):
            for column in range(size + 1):
                system[line, column] = 0.0
        for block in range(len(terms)):
            fit += _predict(terms[block], counts[block], weights, chances, spare)
            _differentiate(terms[block], counts[block], chances, spare, system)
        if not fit >= best:  # too far
            for at in range(size):
                step[at] /= 2
                weights[at] -= step[at]
            continue
        eliminate(system, size, _LEAST_CURVATURE)
        best, gain = fit, -system[size, size] / 2
        if gain < _CLOSE_ENOUGH:
            return min(0.0, fit + gain), True
        if fit + _MOST_GAINS * gain + 1 < floor:
            return -np.inf, True
        for at in range(size - 1, -1, -1):
            left = system[size, at]
            for later in range(at + 1, size):
                left -= system[later, at] * step[later]
            step[at] = left / system[at, at] if system[at, at] > 0 else 0.0
            weights[at] += step[at]
    return best, False


@allocating_inner_kernel
def logistic_fit(terms: np.ndarray, counts: np.ndarray, floor: float) -> float:
    """`terms` is block x term x row, the first term all ones. `counts` is block x state x row, and every state occurs.

    Each block is a fair sample of the rows. A fit that is clearly heading for less than the floor is minus infinity.
    """
    width, n_states = terms.shape[1], counts.shape[1]
    totals, weights = np.zeros(n_states), np.zeros((2, width * (n_states - 1)))
    for state in range(n_states):
        for block in range(len(terms)):
            totals[state] += dot(counts[block, state], terms[block, 0])
        if state:
            weights[0, (state - 1) * width] = weights[1, (state - 1) * width] = math.log(totals[state] / totals[0])
    if len(terms) >= _FEWEST_BLOCKS:
        sample = 1 + len(terms) // _SAMPLE_SHARE
        _newton(terms[:sample], counts[:sample], weights[0], np.int64(_SAMPLE_STEPS), -np.inf)
        fit, is_final = _newton(terms, counts, weights[0], np.int64(3 * _SAMPLE_STEPS), floor)
        if is_final:  # a sample can also mislead
            return fit
    return _newton(terms, counts, weights[1], np.int64(_MOST_STEPS), floor)[0]
