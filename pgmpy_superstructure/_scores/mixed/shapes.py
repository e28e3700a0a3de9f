"""The choice of shapes in `_network/nodes/shapes.py`, compiled. It reads only the terms' correlations."""

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import allocating_inner_kernel, inner_kernel
from ..._network.nodes.design import MOST_COEFFICIENTS
from ..._network.nodes.shapes import FEWEST_ROWS_A_TERM, SHAPE_CHARGE
from ..._regression.bases import FREE, STRAIGHT, WIDTHS
from .design import Design, count_terms, log_unexplained, may_be_free, n_shape_terms, terms_at

_OTHER_WIDTHS = (*WIDTHS[1:], FREE)


@allocating_inner_kernel
def propose_shapes(design: Design, family: np.ndarray, widths: np.ndarray, weight: float) -> tuple[np.ndarray, float]:
    """Change `widths` in place. Return the parents that were changed, in turn, and the last `log_unexplained`."""
    child = family[-1]
    parents = family[:-1]
    n_rows = design.codes.shape[1]
    n_child_terms = terms_at(design, child, widths[child])
    shaped = np.empty(len(parents), np.int64)
    n_shaped = 0
    present = log_unexplained(design, child, parents, widths)
    while present > -np.inf:
        n_terms = count_terms(design, parents, widths) + 1  # with the intercept
        best_gain = 0.0
        best_parent = NONE
        best_width = STRAIGHT
        best_unexplained = present
        for parent in parents:
            if widths[parent] != STRAIGHT:
                continue
            for width in _OTHER_WIDTHS:
                is_offered = may_be_free(design, parent) if width == FREE else width <= n_shape_terms(design, parent)
                n_more_terms = terms_at(design, parent, width) - STRAIGHT
                has_rows = FEWEST_ROWS_A_TERM * (n_terms + n_more_terms) <= n_rows
                if not (is_offered and has_rows and n_child_terms * (n_terms + n_more_terms) <= MOST_COEFFICIENTS):
                    continue
                widths[parent] = width
                unexplained = log_unexplained(design, child, parents, widths)
                gain = n_rows / 2 * (present - unexplained) - weight * n_child_terms * n_more_terms - SHAPE_CHARGE
                if best_gain < gain < np.inf:
                    best_gain = gain
                    best_parent = parent
                    best_width = width
                    best_unexplained = unexplained
            widths[parent] = STRAIGHT
        if best_parent == NONE:
            break
        widths[best_parent] = best_width
        shaped[n_shaped] = best_parent
        n_shaped += 1
        present = best_unexplained
    return shaped[:n_shaped], present


@inner_kernel
def straighten(parents: np.ndarray, widths: np.ndarray) -> None:
    for parent in parents:
        widths[parent] = STRAIGHT


@allocating_inner_kernel
def gain_against_order(design: Design, family: np.ndarray, widths: np.ndarray) -> float:
    """For an ordered child: what the parents tell of its indicators, beyond what they tell of its trend."""
    child = family[-1]
    of_trend = log_unexplained(design, child, family[:-1], widths)
    widths[child] = FREE
    of_indicators = log_unexplained(design, child, family[:-1], widths)
    without_parents = log_unexplained(design, child, family[:0], widths)
    widths[child] = STRAIGHT
    return design.codes.shape[1] / 2 * (without_parents - of_indicators + of_trend)


@allocating_inner_kernel
def previewed(design: Design, family: np.ndarray, widths: np.ndarray, weight: float) -> tuple[float, float]:
    """The fit by least squares in the best shapes, up to a constant for each child. And the penalty for the parents."""
    child = family[-1]
    shaped, unexplained = propose_shapes(design, family, widths, weight)
    n_terms = count_terms(design, family[:-1], widths)
    fit = -design.codes.shape[1] / 2 * unexplained
    penalty = weight * terms_at(design, child, widths[child]) * n_terms + SHAPE_CHARGE * len(shaped)
    if may_be_free(design, child):
        gain = gain_against_order(design, family, widths)
        further_penalty = weight * (design.n_states[child] - 2) * n_terms
        if gain > further_penalty:
            fit += gain
            penalty += further_penalty
    straighten(shaped, widths)
    return fit, penalty
