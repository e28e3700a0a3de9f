"""The forms of `_forms`, compiled: the best BIC among them for one family. A test holds each against its form.

A `family` is an array of the parents and then the child. `weight` is the penalty for one parameter.
"""

import math

import numpy as np

from ..._core.jit import allocating_inner_kernel, inner_kernel
from ..._forms.grouped import FEWEST_GROUP_ROWS, FEWEST_ROWS_A_PARAMETER, LEAST_GROUP_VARIANCE
from ..._forms.table import MOST_CELLS_A_ROW
from ..._forms.terms import MOST_COEFFICIENTS
from .design import Design, count_terms, eliminate, group_moments, label_groups, log_unexplained
from .logistic import BLOCK_ROWS, logistic_fit

_LOG_TWO_PI = math.log(2 * math.pi)
_LEAST_PARENT_VARIANCE = 1e-9  # within a group; a parent with less is constant there, and gets no slope


@allocating_inner_kernel
def _grouped_fit(design: Design, family: np.ndarray, n_groups: int, least_variance: float) -> float:
    """The rows of a group that is too small or too uniform get the overall mean and variance, which are 0 and 1."""
    labels = np.zeros(design.codes.shape[1], np.uint32)
    label_groups(design, family, labels)
    moments = group_moments(design, family, labels, n_groups)
    child = moments.shape[1] - 1  # its term
    fewest_rows = max(FEWEST_GROUP_ROWS, FEWEST_ROWS_A_PARAMETER * (child + 1))
    log_likelihood = 0.0
    for group in range(n_groups):
        n_rows = moments[group, 0, 0]
        deviance = moments[group, child, child]  # without its constant
        if n_rows >= fewest_rows:
            eliminate(moments[group], child, _LEAST_PARENT_VARIANCE * n_rows)
            residual_squares = moments[group, child, child]
            if residual_squares > least_variance * n_rows:
                deviance = n_rows * (1 + math.log(residual_squares / n_rows))
        log_likelihood -= (n_rows * _LOG_TWO_PI + deviance) / 2
    return log_likelihood


@allocating_inner_kernel
def _measurement_score(design: Design, family: np.ndarray, weight: float) -> float:
    """Linear, or grouped. Minus infinity if the parents fix the child."""
    child = family[-1]
    parents = family[:-1]
    n_rows = design.codes.shape[1]
    n_terms, n_measurements, n_groups = count_terms(design, parents)
    best = -np.inf
    log_variance = 0.0
    if n_terms < min(MOST_COEFFICIENTS, n_rows - 1):
        log_variance = log_unexplained(design, child, parents)
        if log_variance == -np.inf:
            return -np.inf
        best = -n_rows / 2 * (log_variance + _LOG_TWO_PI + 1) - weight * (n_terms + 2)
    if n_groups > 1 and n_groups * (n_measurements + 2) < n_rows:
        fit = _grouped_fit(design, family, int(n_groups), LEAST_GROUP_VARIANCE * math.exp(log_variance))
        best = max(best, fit - weight * n_groups * (n_measurements + 2))
    return best - n_rows * design.log_deviations[child]


@allocating_inner_kernel
def _cell_counts(design: Design, family: np.ndarray, n_groups: int) -> np.ndarray:
    """State x group, for a family of categories."""
    n_states = design.n_states[family[-1]]
    labels = np.zeros(design.codes.shape[1], np.uint32)
    label_groups(design, family, labels)
    by_label = np.zeros(n_groups * n_states, np.uint32)
    for label in labels:
        by_label[label] += 1
    counts = np.empty((n_states, n_groups))
    for state in range(n_states):
        for group in range(n_groups):
            counts[state, group] = by_label[group * n_states + state]
    return counts


@inner_kernel
def _table_fit(counts: np.ndarray) -> float:
    log_likelihood = 0.0
    for group in range(counts.shape[1]):
        total = 0.0
        for state in range(counts.shape[0]):
            count = counts[state, group]
            total += count
            log_likelihood += count * math.log(max(count, 1.0))
        log_likelihood -= total * math.log(max(total, 1.0))
    return log_likelihood


@allocating_inner_kernel
def _numbers_of_seen_states(codes: np.ndarray, n_states: int) -> np.ndarray:
    """State: its number among those that occur. One that does not, and so adds no count, shares an earlier one's."""
    numbers = np.zeros(n_states, np.int64)
    for code in codes:
        numbers[code] = 1
    n_seen = 0
    for state in range(n_states):
        n_seen += numbers[state]
        numbers[state] = max(0, n_seen - 1)
    return numbers


@allocating_inner_kernel
def _logistic_fit(design: Design, family: np.ndarray, n_terms: int, cells: np.ndarray, floor: float) -> float:
    """The *units* of the fit are the rows or, if `cells` holds their counts, the groups.

    They are dealt out to the blocks in turn, so that each block is a fair sample.
    """
    child = family[-1]
    child_codes = design.codes[design.line[child]]
    is_by_group = len(cells) > 0
    n_units = cells.shape[1] if is_by_group else design.codes.shape[1]
    n_blocks = 1 + n_units // BLOCK_ROWS
    block_length = (n_units + n_blocks - 1) // n_blocks
    state_numbers = _numbers_of_seen_states(child_codes, design.n_states[child])
    terms = np.zeros((n_blocks, n_terms + 1, block_length))
    counts = np.zeros((n_blocks, state_numbers[-1] + 1, block_length))

    for block in range(n_blocks):
        n_places = (n_units - block - 1) // n_blocks + 1
        for place in range(n_places):
            unit = block + place * n_blocks
            terms[block, 0, place] = 1.0
            if is_by_group:
                for state in range(len(cells)):
                    counts[block, state_numbers[state], place] += cells[state, unit]
            else:
                counts[block, state_numbers[child_codes[unit]], place] = 1.0

        first_term = 1
        stride = n_units  # of this parent's state in the number of a group
        for parent in family[:-1]:
            line = design.line[parent]
            if design.is_measurement[parent]:
                for place in range(n_places):
                    terms[block, first_term, place] = design.values[line, block + place * n_blocks]
            else:
                n_states = design.n_states[parent]
                stride //= n_states
                for place in range(n_places):
                    unit = block + place * n_blocks
                    code = unit // stride % n_states if is_by_group else np.int64(design.codes[line, unit])
                    term = first_term + code - 1 if code else 0  # the first state has only the intercept
                    terms[block, term, place] = 1.0
            first_term += design.n_terms[parent]
    return logistic_fit(terms, counts, floor)


@allocating_inner_kernel
def _category_score(design: Design, family: np.ndarray, weight: float, floor: float, is_promising: bool) -> float:
    """A table, or logistic. The slow logistic fit is made only if `is_promising`, or a table is above the floor."""
    parents = family[:-1]
    n_states = design.n_states[family[-1]]
    n_terms, n_measurements, n_groups = count_terms(design, parents)
    best = -np.inf
    cells = np.empty((0, 0))
    ceiling = 0.0  # of the logistic log-likelihood
    if n_measurements == 0 and (n_groups == 1 or n_groups * n_states <= MOST_CELLS_A_ROW * design.codes.shape[1]):
        cells = _cell_counts(design, family, int(n_groups))
        ceiling = _table_fit(cells)
        best = ceiling - weight * (n_states - 1) * n_groups
        if len(parents) < 2:
            return best

    penalty = weight * (n_states - 1) * (n_terms + 1)
    if ceiling - penalty <= floor or not (is_promising or best > floor):
        return -np.inf
    if (n_states - 1) * (n_terms + 1) > MOST_COEFFICIENTS:
        return best
    best = max(best, _logistic_fit(design, family, n_terms, cells, max(best, floor) + penalty) - penalty)
    return best if best > floor else -np.inf


@allocating_inner_kernel
def family_score(design: Design, family: np.ndarray, weight: float, floor: float, is_promising: bool) -> float:
    """A score that is not above the floor may come back as minus infinity."""
    if design.is_measurement[family[-1]]:
        return _measurement_score(design, family, weight)
    return _category_score(design, family, weight, floor, is_promising)
