"""Fit one variable's distribution, in the form that "bic-mixed" would choose for it."""

import math
from collections.abc import Iterable

import numpy as np

from .._core.constants import FEWEST_GROUP_ROWS, LEAST_GROUP_VARIANCE, MOST_COEFFICIENTS
from .nodes import Family, GroupedNode, LinearNode, LogisticNode, Node, TableNode, Values
from .tables import fit_table

_PRIOR_VARIANCE = 4.0  # of a logistic weight on a standardised term, at an equivalent sample size of 1
_LEAST_RIDGE, _MOST_STEPS, _CLOSE_ENOUGH = 1e-6, 50, 1e-3
_LEAST_DEVIATION = 1e-9  # as a share of the column's own; keeps a density finite


def may_be_logistic(family: Family, is_mixed: bool) -> bool:
    is_small = family.n_terms * (family.n_states - 1) <= MOST_COEFFICIENTS
    return bool(family.measurements) or (is_mixed and is_small and len(family.parents) > 1)


def fit_node(family: Family, values: Values, weights: np.ndarray, smoothing: float, is_mixed: bool) -> Node:
    """Each row counts by its weight. `smoothing` is the equivalent sample size; outside a mixed network, categories
    have tables."""
    n_rows = weights.sum()
    forms: list[tuple[Node, int]] = []  # with their numbers of parameters
    if family.n_states:
        if may_be_logistic(family, is_mixed):
            forms.append((_logistic(family, values, weights, smoothing), family.n_terms * (family.n_states - 1)))
        if not family.measurements and not (forms and family.n_groups > n_rows):
            forms.append((fit_table(family, values, weights, smoothing), family.n_groups * (family.n_states - 1)))
    else:
        linear, n_grouped = _linear(family, values, weights), family.n_groups * (len(family.measurements) + 2)
        forms.append((linear, family.n_terms + 1))
        if family.n_groups > 1 and n_grouped < n_rows:
            forms.append((_grouped(linear, values, weights, _large_groups(family, values, weights)), n_grouped))
    if len(forms) == 1:
        return forms[0][0]
    return max(forms, key=lambda form: weights @ form[0].log_density(values) - math.log(n_rows) / 2 * form[1])[0]


def refit_node(node: Node, values: Values, weights: np.ndarray, smoothing: float) -> Node:
    """In the same form, as a step of EM needs."""
    if isinstance(node, TableNode):
        return fit_table(node.family, values, weights, smoothing)
    if isinstance(node, LogisticNode):
        return _logistic(node.family, values, weights, smoothing, start=node)
    linear = _linear(node.family, values, weights)
    return _grouped(linear, values, weights, node.own_groups) if isinstance(node, GroupedNode) else linear


def _standard_terms(family: Family, values: Values, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row x term, centred and with measurements at deviation 1; and the matrix that takes weights back to raw terms."""
    terms, back, at = np.ones((len(weights), family.n_terms)), np.eye(family.n_terms), 1
    for parent, size in zip(family.parents, family.sizes, strict=True):
        block = values[parent][:, None] == np.arange(1, size) if size else values[parent][:, None]
        means, own = weights @ block / weights.sum(), slice(at, at + block.shape[1])
        spread = 1.0 if size else _deviation(block[:, 0] - means, weights) if np.ptp(block) else np.inf
        terms[:, own], back[0, own], at = (block - means) / spread, -means / spread, own.stop
        back[own] /= spread
    return terms, back


def _deviation(residuals: np.ndarray, weights: np.ndarray, n_fitted: float = 0) -> float:
    largest = np.abs(residuals).max() or 1.0  # keeps squares within range
    return largest * math.sqrt(weights @ (residuals / largest) ** 2 / max(weights.sum() - n_fitted, 1))


def _least_squares(terms: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    roots, centre = np.sqrt(weights), target[0]
    found = np.linalg.lstsq(terms * roots[:, None], (target - centre) * roots, rcond=1e-10)[0]
    deviation = _deviation(target - centre - terms @ found, weights, len(found))
    found[0] += centre
    return found, deviation


def _linear(family: Family, values: Values, weights: np.ndarray) -> LinearNode:
    (terms, back), target = _standard_terms(family, values, weights), values[family.child]
    found, deviation = _least_squares(terms, target, weights)
    return LinearNode(family, back @ found, max(deviation, _LEAST_DEVIATION * (np.ptp(target) or 1)))


def _large_groups(family: Family, values: Values, weights: np.ndarray) -> list[int]:
    fewest_rows = max(FEWEST_GROUP_ROWS, 2 * len(family.measurements) + 4)
    return np.flatnonzero(np.bincount(family.groups(values), weights) > fewest_rows - 1e-6).tolist()


def _grouped(linear: LinearNode, values: Values, weights: np.ndarray, candidates: Iterable[int]) -> GroupedNode:
    """A group that is not among the candidates, or is too uniform, keeps the common regression."""
    family, measurements = linear.family, linear.family.measurements
    categories = [(parent, size) for parent, size in zip(family.parents, family.sizes, strict=True) if size]
    codes = np.unravel_index(np.arange(family.n_groups), [size for _, size in categories])
    at_origin = dict.fromkeys(measurements, 0.0) | {
        parent: its for (parent, _), its in zip(categories, codes, strict=True)
    }
    slopes = np.tile([linear.slope(values, parent) for parent in measurements], (family.n_groups, 1))
    betas, deviations = (
        np.column_stack([linear.moments(at_origin)[0], slopes]),
        np.full(family.n_groups, linear.deviation),
    )
    own_family = Family(family.child, tuple(measurements), (0,) * len(measurements), 0)
    (terms, back), groups = _standard_terms(own_family, values, weights), family.groups(values)
    own_groups = []
    for group in candidates:
        rows = groups == group
        if not rows.any():
            continue
        found, deviation = _least_squares(terms[rows], values[family.child][rows], weights[rows])
        if (deviation / linear.deviation) ** 2 > LEAST_GROUP_VARIANCE:
            betas[group], deviations[group] = back @ found, deviation
            own_groups.append(group)
    return GroupedNode(family, betas, deviations, tuple(own_groups))


def _logistic(
    family: Family, values: Values, weights: np.ndarray, smoothing: float, start: LogisticNode | None = None
) -> LogisticNode:
    """Newton's method, with a Gaussian prior on each state's weights. scikit-learn's set-up takes longer than this."""
    (terms, back), n_states = _standard_terms(family, values, weights), family.n_states
    seen, ridge = values[family.child][:, None] == np.arange(n_states), max(_LEAST_RIDGE, smoothing / _PRIOR_VARIANCE)
    found, step, best = np.zeros((n_states, family.n_terms)), np.zeros((n_states, family.n_terms)), -np.inf
    if start is not None and weights @ start.log_density(values) > -weights.sum() * math.log(n_states):
        spreads = np.diag(back)[1:, None]
        slopes = np.divide(start.weights[1:], spreads, out=np.zeros_like(start.weights[1:]), where=spreads > 0)
        found = np.vstack([start.weights[0] - back[0, 1:] @ slopes, slopes]).T
    for _ in range(_MOST_STEPS):
        logits = terms @ found.T
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        if (fit := weights @ logits[seen] - ridge / 2 * np.square(found).sum()) < best:  # too far
            step /= 2
            found -= step
            continue
        best, chances = fit, np.exp(logits)
        gradient = ((seen - chances) * weights[:, None]).T @ terms - ridge * found
        by_state = (chances[:, :, None] * terms[:, None]).reshape(len(terms), -1)
        weighted = by_state.T * weights
        curvature, own = ridge * np.eye(found.size) - weighted @ by_state, weighted @ terms
        for state in range(n_states):
            block = slice(state * family.n_terms, (state + 1) * family.n_terms)
            curvature[block, block] += own[block]
        step = np.linalg.solve(curvature, gradient.ravel()).reshape(found.shape)
        found += step
        if (step * gradient).sum() < _CLOSE_ENOUGH:
            break
    return LogisticNode(family, back @ found.T)
