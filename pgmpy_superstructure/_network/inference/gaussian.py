"""Exact inference in a linear Gaussian network, from its precision matrix."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from ..._table.basis import Evidence
from .relevance import alike

_FOR_NO_NOISE = 1e-6  # stands in for a deviation of 0, which a pgmpy model may have
_MOST_AMPLIFICATION = 1e4  # of a parent's noise over its child's; the precision matrix squares it, and keeps 8 digits


class Conditional(NamedTuple):
    means: np.ndarray  # variable x row; a known value is its own mean
    deviations: np.ndarray  # row: the target's
    log_likelihoods: np.ndarray  # row


def is_well_conditioned(nodes: list[Any]) -> bool:
    """`nodes` are linear, by variable. Only `condition` can take a deviation of 0, so that always counts."""
    deviations = np.array([node.deviation for node in nodes])
    if not deviations.all():
        return True
    inherited = [np.abs(node.coefficients[1:] * deviations[list(node.family.parents)]).sum() for node in nodes]
    return bool((inherited < _MOST_AMPLIFICATION * deviations).all())


def condition(nodes: list[Any], evidence: Evidence, target: int | None) -> Conditional:
    """`nodes` are linear, with parents first. A variable that has none among them was set."""
    n_variables, n_rows = evidence.known.shape
    means = np.array(evidence.values, float)  # variable x row
    for node in nodes:  # a first guess, so that only small corrections are solved for
        child = node.family.child
        means[child] = np.where(evidence.known[child], means[child], node.moments(means)[0])

    # Each node's standardised noise is `to_noise @ values - intercepts`.
    noise_deviations = np.array([node.deviation or _FOR_NO_NOISE for node in nodes])
    to_noise = _to_noise(nodes, noise_deviations, n_variables)
    intercepts = (np.array([node.coefficients[0] for node in nodes]) / noise_deviations)[:, None]
    precision = (to_noise.T @ to_noise).toarray()
    gradients = to_noise.T @ (intercepts - to_noise @ means)  # variable x row: of the log-density, at the guess

    target_deviations = np.zeros(n_rows)
    log_likelihoods = -np.log(noise_deviations).sum() - evidence.known.sum(axis=0) / 2 * math.log(2 * math.pi)
    for rows in alike(evidence.known):
        unknown = np.flatnonzero(~evidence.known[:, rows[0]])
        if not len(unknown):
            continue
        factor = linalg.cho_factor(precision[np.ix_(unknown, unknown)], check_finite=False)
        is_target = unknown == target
        right_sides = np.column_stack([gradients[np.ix_(unknown, rows)], is_target])
        solved = linalg.cho_solve(factor, right_sides, check_finite=False)
        means[np.ix_(unknown, rows)] += solved[:, :-1]
        target_deviations[rows] = math.sqrt(solved[:, -1] @ is_target)
        log_likelihoods[rows] -= np.log(np.diag(factor[0])).sum()
    log_likelihoods -= np.square(to_noise @ means - intercepts).sum(axis=0) / 2
    return Conditional(means, target_deviations, log_likelihoods)


def _to_noise(nodes: list[Any], deviations: np.ndarray, n_variables: int) -> sparse.csr_array:
    """Node x variable: 1 at the child and minus the slope at each parent, over the node's deviation."""
    lines = np.repeat(np.arange(len(nodes)), [len(node.family.members) for node in nodes])
    members = [member for node in nodes for member in node.family.members]
    entries = np.concatenate([np.append(-node.coefficients[1:], 1) for node in nodes]) / deviations[lines]
    return sparse.csr_array((entries, (lines, members)), (len(nodes), n_variables))
