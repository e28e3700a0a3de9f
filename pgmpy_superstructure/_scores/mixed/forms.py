"""The forms of `_network/nodes`, compiled: the best BIC among them for one family. A test holds each against its form.

A `family` is an array of the parents and then the child. `weight` is the penalty for one parameter. `widths` has
an entry for each variable of the table, and is all straight when a family's score begins and when it ends.
"""

import math

import numpy as np

from ..._core.jit import allocating_inner_kernel, inner_kernel
from ..._network.nodes.design import MOST_COEFFICIENTS
from ..._network.nodes.grouped import (
    FEWEST_GROUP_ROWS,
    FEWEST_ROWS_A_PARAMETER,
    KURTOSIS_BY_CHANCE,
    LEAST_GROUP_VARIANCE,
)
from ..._network.nodes.shapes import DISORDER_MARGIN, SHAPE_CHARGE
from ..._network.nodes.table import MOST_CELLS_A_ROW
from ..._regression.bases import FREE, STRAIGHT
from .design import (
    Design,
    count_groups,
    count_terms,
    eliminate,
    group_moments,
    label_groups,
    may_be_free,
    substitute_back,
    terms_at,
)
from .logistic import logistic_fit
from .probit import probit_fit
from .rows import logistic_units, probit_rows
from .shapes import gain_against_order, propose_shapes, straighten

_LOG_TWO_PI = math.log(2 * math.pi)
_LEAST_PARENT_VARIANCE = 1e-9  # within a group; a parent with less is constant there, and gets no slope


@allocating_inner_kernel
def _long_tail_charge(
    design: Design, family: np.ndarray, labels: np.ndarray, moments: np.ndarray, variances: np.ndarray
) -> float:
    """`moments` has been through `eliminate` for each group whose variance is above 0. Only those groups count."""
    coefficients = np.zeros((len(variances), moments.shape[1] - 1))  # group x term
    n_rows = 0.0
    squares = 0.0
    log_variances = 0.0
    for group in range(len(variances)):
        if variances[group] > 0:
            substitute_back(moments[group], coefficients[group])
            n_rows += moments[group, 0, 0]
            squares += moments[group, 0, 0] * variances[group]
            log_variances += moments[group, 0, 0] * math.log(variances[group])
    if n_rows == 0:
        return 0.0
    fourth_powers = 0.0
    for row in range(len(labels)):
        group = labels[row]
        if variances[group] > 0:
            residual = design.values[design.first_shape[family[-1]], row] - coefficients[group, 0]
            term = 1
            for parent in family[:-1]:
                if design.is_measurement[parent]:
                    residual -= coefficients[group, term] * design.values[design.first_shape[parent], row]
                    term += 1
            square = residual * residual / variances[group]
            fourth_powers += square * square
    excess = max(0.0, fourth_powers / n_rows - 3 - KURTOSIS_BY_CHANCE / math.sqrt(n_rows))
    return (n_rows * math.log(squares / n_rows) - log_variances) / 2 * excess / (2 + excess)


@allocating_inner_kernel
def _grouped_fit(design: Design, family: np.ndarray, n_groups: int, least_variance: float, floor: float) -> float:
    """The rows of a group that is too small or too uniform get the overall mean and variance, which are 0 and 1.

    Only a fit above the floor is exact.
    """
    labels = np.zeros(design.codes.shape[1], np.uint32)
    label_groups(design, family, labels)
    moments = group_moments(design, family, labels, n_groups)
    child = moments.shape[1] - 1  # its term
    fewest_rows = max(FEWEST_GROUP_ROWS, FEWEST_ROWS_A_PARAMETER * (child + 1))
    variances = np.zeros(n_groups)
    log_likelihood = 0.0
    for group in range(n_groups):
        n_rows = moments[group, 0, 0]
        deviance = moments[group, child, child]  # without its constant
        if n_rows >= fewest_rows:
            eliminate(moments[group], child, _LEAST_PARENT_VARIANCE * n_rows)
            residual_squares = moments[group, child, child]
            if residual_squares > least_variance * n_rows:
                variances[group] = residual_squares / n_rows
                deviance = n_rows * (1 + math.log(variances[group]))
        log_likelihood -= (n_rows * _LOG_TWO_PI + deviance) / 2
    if design.may_have_long_tails[family[-1]] and log_likelihood > floor:
        log_likelihood -= _long_tail_charge(design, family, labels, moments, variances)
    return log_likelihood


@allocating_inner_kernel
def _measurement_score(design: Design, family: np.ndarray, widths: np.ndarray, weight: float) -> float:
    """Linear, or grouped. Minus infinity if the parents fix the child."""
    child = family[-1]
    parents = family[:-1]
    n_rows = design.codes.shape[1]
    n_measurements, n_groups = count_groups(design, parents)
    best = -np.inf
    log_variance = 0.0
    if count_terms(design, parents, widths) < min(MOST_COEFFICIENTS, n_rows - 1):
        shaped, log_variance = propose_shapes(design, family, widths, weight)
        n_terms = count_terms(design, parents, widths)
        straighten(shaped, widths)
        if log_variance == -np.inf:
            return -np.inf
        best = -n_rows / 2 * (log_variance + _LOG_TWO_PI + 1) - weight * (n_terms + 2) - SHAPE_CHARGE * len(shaped)
    if n_groups > 1 and n_groups * (n_measurements + 2) < n_rows and not design.has_skewed_noise[child]:
        penalty = weight * n_groups * (n_measurements + 2)
        fit = _grouped_fit(design, family, int(n_groups), LEAST_GROUP_VARIANCE * math.exp(log_variance), best + penalty)
        best = max(best, fit - penalty)
    return best - n_rows * design.log_deviations[child]


@allocating_inner_kernel
def _cell_counts(design: Design, family: np.ndarray, n_groups: int) -> np.ndarray:
    """State x group, for a family of discrete variables."""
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
def _regression_score(
    design: Design,
    family: np.ndarray,
    widths: np.ndarray,
    cells: np.ndarray,
    penalty: float,
    ceiling: float,
    floor: float,
) -> float:
    """A probit fit of a child that is read by its trend, and else a logistic one. No fit exceeds the `ceiling`."""
    if ceiling - penalty <= floor:
        return -np.inf
    if widths[family[-1]] == STRAIGHT:
        terms, state_starts = probit_rows(design, family, widths)
        return probit_fit(terms, state_starts, floor + penalty) - penalty
    block_terms, counts = logistic_units(design, family, widths, cells)
    return logistic_fit(block_terms, counts, floor + penalty) - penalty


@inner_kernel
def _n_parameters(design: Design, family: np.ndarray, widths: np.ndarray) -> int:
    """Of a discrete child's regression."""
    child = family[-1]
    return (
        design.n_states[child] - 1 + terms_at(design, child, widths[child]) * count_terms(design, family[:-1], widths)
    )


@allocating_inner_kernel
def _best_regression(
    design: Design,
    family: np.ndarray,
    widths: np.ndarray,
    weight: float,
    cells: np.ndarray,
    ceiling: float,
    floor: float,
) -> float:
    """Over the proposed shapes, from the last to the first. Only a score above the floor is exact."""
    child = family[-1]
    shaped, _ = propose_shapes(design, family, widths, weight)
    best = -np.inf
    if may_be_free(design, child):
        n_more_parameters = (design.n_states[child] - 2) * count_terms(design, family[:-1], widths)
        may_pay = DISORDER_MARGIN * gain_against_order(design, family, widths) > weight * n_more_parameters
        widths[child] = FREE
        n_parameters = _n_parameters(design, family, widths)
        if may_pay and n_parameters <= MOST_COEFFICIENTS:
            penalty = weight * n_parameters + SHAPE_CHARGE * len(shaped)
            best = _regression_score(design, family, widths, cells, penalty, ceiling, floor)
        widths[child] = STRAIGHT
    for n_shaped in range(len(shaped), -1, -1):
        straighten(shaped[n_shaped:], widths)
        penalty = weight * _n_parameters(design, family, widths) + SHAPE_CHARGE * n_shaped
        best = max(best, _regression_score(design, family, widths, cells, penalty, ceiling, max(best, floor)))
    return best


@allocating_inner_kernel
def _discrete_score(
    design: Design, family: np.ndarray, widths: np.ndarray, weight: float, floor: float, is_promising: bool
) -> float:
    """A table, or a regression. The slow regression is fitted only if `is_promising`, or a table is above the floor."""
    child = family[-1]
    parents = family[:-1]
    n_rows = design.codes.shape[1]
    n_states = design.n_states[child]
    n_measurements, n_groups = count_groups(design, parents)
    best = -np.inf
    cells = np.empty((0, 0))
    ceiling = 0.0  # of a regression's log-likelihood
    if n_measurements == 0 and (n_groups == 1 or n_groups * n_states <= MOST_CELLS_A_ROW * n_rows):
        cells = _cell_counts(design, family, int(n_groups))
        ceiling = _table_fit(cells)
        best = ceiling - weight * (n_states - 1) * n_groups
        is_saturated = len(parents) == 1 and widths[parents[0]] == FREE and widths[child] == FREE
        if len(parents) == 0 or is_saturated:
            return best

    if not (is_promising or best > floor):
        return -np.inf
    if _n_parameters(design, family, widths) > MOST_COEFFICIENTS:
        return best
    best = max(best, _best_regression(design, family, widths, weight, cells, ceiling, max(best, floor)))
    return best if best > floor else -np.inf


@allocating_inner_kernel
def family_score(
    design: Design, family: np.ndarray, widths: np.ndarray, weight: float, floor: float, is_promising: bool
) -> float:
    """A score that is not above the floor may come back as minus infinity."""
    if design.is_measurement[family[-1]]:
        return _measurement_score(design, family, widths, weight)
    return _discrete_score(design, family, widths, weight, floor, is_promising)
