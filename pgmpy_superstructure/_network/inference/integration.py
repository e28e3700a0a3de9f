"""Integrate the open measurements of many cases: exactly under Gaussian factors, and else numerically.

A *link factor* is a logistic or an ordered regression on an open measurement. No open measurement has a curved effect.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..nodes.node import LinkNode, MeasurementNode, Node
from .cases import Cases, Factor

Network = Mapping[int, Node]
"""Each variable's distribution."""

_MOST_NEWTON_STEPS = 50
_LEAST_NEWTON_STEP = 1e-3  # in deviations; the mode only centres a proposal, so it need not be exact

# For Laplace's approximation, in deviations.
LONGEST_STEPS = 2 * 0.8 ** np.arange(30)  # they shrink, since Newton's method can circle around a steep logistic curve
LAST_STEP = 0.03  # the error that is left after it is about its square


class Posterior(NamedTuple):
    """Given all factors but the link factors, the open measurements are `means + roots @ z`, for a normal z."""

    log_weights: np.ndarray  # case: the integral of those factors
    means: np.ndarray  # case x slot
    roots: np.ndarray  # case x slot x dimension of z

    def points(self, normals: np.ndarray) -> np.ndarray:
        """Case x point x slot, from z as case x point x dimension, or the same points for all cases."""
        return self.means[:, None] + normals @ self.roots.transpose(0, 2, 1)

    def at(self, cases: np.ndarray) -> "Posterior":
        return Posterior(*(own.take(cases, axis=0) for own in self))


def integrate(network: Network, cases: Cases) -> Posterior:
    """By a QR factorisation of the standardised residuals. A precision matrix would square the condition number, and
    fail where one measurement nearly equals another."""
    n_slots = cases.n_slots
    log_weights = np.zeros(cases.size)
    gaussians = []
    for factor in cases.factors:
        node = network[factor.child]
        if not factor.slots:
            log_weights[factor.cases] += node.log_density(factor.values)
        elif isinstance(node, MeasurementNode):
            gaussians.append((node, factor))
    if not n_slots:
        return Posterior(log_weights, np.empty((cases.size, 0)), np.empty((cases.size, 0, 0)))

    residuals, log_constants = _residuals(gaussians, cases)
    triangle = np.linalg.qr(residuals, mode="r")
    diagonal = np.diagonal(triangle, axis1=1, axis2=2)
    signs = np.sign(diagonal[:, :n_slots, None])  # so that a draw does not depend on the library's choice
    roots = np.linalg.inv(signs * triangle[:, :n_slots, :n_slots])
    means = -(roots @ (signs * triangle[:, :n_slots, n_slots:]))[..., 0]
    log_volumes = n_slots / 2 * math.log(2 * math.pi) - np.log(np.abs(diagonal[:, :n_slots])).sum(axis=1)
    return Posterior(log_weights + log_constants + log_volumes - diagonal[:, n_slots] ** 2 / 2, means, roots)


def _residuals(gaussians: list[tuple[MeasurementNode, Factor]], cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Case x factor x (slots + 1): each residual's slope in the open measurements, then its value where they are 0.
    And for each case, the log of the densities' constants."""
    n_lines = int(np.bincount(np.concatenate([factor.cases for _, factor in gaussians])).max())
    # The spare last column takes the slopes of the slot NONE.
    residuals = np.zeros((cases.size, max(n_lines, cases.n_slots + 1), cases.n_slots + 2))
    next_line = np.zeros(cases.size, np.intp)
    log_constants = np.zeros(cases.size)
    for node, factor in gaussians:
        mean, deviation = node.moments(factor.values)
        lines = next_line[factor.cases]
        residuals[factor.cases, lines, cases.n_slots] = (factor.values[factor.child] - mean) / deviation
        for member, slots in factor.slots.items():
            slope = 1.0 if member == factor.child else -node.slope(factor.values, member)
            residuals[factor.cases, lines, slots] = slope / deviation
        next_line[factor.cases] += 1
        log_constants[factor.cases] -= np.log(deviation * math.sqrt(2 * math.pi))
    return residuals[..., :-1], log_constants


def link_factors(network: Network, cases: Cases) -> list[tuple[LinkNode, Factor]]:
    """Those of an open measurement, which `integrate` leaves out."""
    pairs = [(network[factor.child], factor) for factor in cases.factors if factor.slots]
    return [(node, factor) for node, factor in pairs if isinstance(node, LinkNode)]


def link_log_density(network: Network, cases: Cases, points: np.ndarray) -> np.ndarray:
    """Case x point: the log of the product of those factors."""
    logs = np.zeros(points.shape[:2])
    for node, factor in link_factors(network, cases):
        logs[factor.cases] += node.log_density(factor.filled(points))
    return logs


def with_links(network: Network, cases: Cases, posterior: Posterior) -> Posterior:
    """With the link factors in its weights, by Laplace's approximation."""
    normals = np.zeros((cases.size, cases.n_slots))
    log_determinants = np.zeros(cases.size)
    moving, links = np.arange(cases.size), cases._replace(factors=[own for _, own in link_factors(network, cases)])
    for longest in LONGEST_STEPS:
        gradients, curvatures = _derivatives(network, links, posterior.at(moving), normals[moving])
        steps = np.linalg.solve(curvatures, gradients[..., None])[..., 0]
        log_determinants[moving] = np.linalg.slogdet(curvatures)[1]
        lengths = np.abs(steps).max(axis=1)
        normals[moving] += steps / np.maximum(1, lengths / longest)[:, None]
        going_on = np.flatnonzero(lengths > LAST_STEP)
        if not len(going_on):
            break
        moving, links = moving[going_on], links.picked(going_on[:, None])
    log_integrals = _log_density(network, cases, posterior, normals) - log_determinants / 2
    return posterior._replace(log_weights=posterior.log_weights + log_integrals)


def modes(network: Network, cases: Cases, posterior: Posterior) -> tuple[np.ndarray, np.ndarray]:
    """Case x dimension: the likeliest z given the link factors too, by Newton's method. And the log-density there.

    Those factors are log-concave, so normal draws around the mode have bounded importance weights.
    """
    best = np.zeros((cases.size, cases.n_slots))
    heights = _log_density(network, cases, posterior, best)
    step_lengths = np.ones(cases.size)
    for _ in range(_MOST_NEWTON_STEPS):
        gradients, curvatures = _derivatives(network, cases, posterior, best)
        steps = step_lengths[:, None] * np.linalg.solve(curvatures, gradients[..., None])[..., 0]
        is_moving = np.abs(steps).max(axis=1) > _LEAST_NEWTON_STEP
        if not is_moving.any():
            break
        trial_heights = _log_density(network, cases, posterior, best + steps)
        is_higher = is_moving & (trial_heights > heights)
        best[is_higher] += steps[is_higher]
        heights[is_higher] = trial_heights[is_higher]
        step_lengths[is_moving & ~is_higher] /= 2
        step_lengths[is_higher] = np.minimum(1, 2 * step_lengths[is_higher])
    return best, heights


def _log_density(network: Network, cases: Cases, posterior: Posterior, normals: np.ndarray) -> np.ndarray:
    """Case: of z and the link factors, up to a constant."""
    of_links = link_log_density(network, cases, posterior.points(normals[:, None]))
    return of_links[:, 0] - np.square(normals).sum(axis=1) / 2


def _derivatives(
    network: Network, cases: Cases, posterior: Posterior, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of that log-density, and minus its Hessian."""
    points = posterior.points(normals[:, None])
    gradients = -normals
    curvatures = np.tile(np.eye(cases.n_slots), (cases.size, 1, 1))
    for node, factor in link_factors(network, cases):
        gradient, information = (part[:, 0] for part in node.derivatives(factor.filled(points)))
        slopes = np.zeros((*gradient.shape, cases.n_slots))  # entry x predictor x dimension of z
        for parent, slots in factor.slots.items():
            loadings = np.where(slots[:, None] == NONE, 0, posterior.roots[factor.cases, slots])
            slopes += node.slopes(parent)[:, None] * loadings[:, None]
        gradients[factor.cases] += (gradient[:, None] @ slopes)[:, 0]
        curvatures[factor.cases] += slopes.transpose(0, 2, 1) @ information @ slopes
    return gradients, curvatures
