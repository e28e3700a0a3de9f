"""Exact inference in a linear Gaussian network, from its precision matrix."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from ..._data.schema import Evidence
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
    inherited = [np.abs(node.weights[1:] * deviations[list(node.family.parents)]).sum() for node in nodes]
    return bool((inherited < _MOST_AMPLIFICATION * deviations).all())


def condition(nodes: list[Any], evidence: Evidence, target: int | None) -> Conditional:
    """`nodes` are linear, with parents first. A variable that has none among them was set."""
    means, (n, n_rows) = np.array(evidence.values, float), evidence.known.shape
    deviations = np.array([node.deviation or _FOR_NO_NOISE for node in nodes])
    lines = np.repeat(np.arange(len(nodes)), [len(node.weights) for node in nodes])
    entries = np.concatenate([np.append(-node.weights[1:], 1) for node in nodes]) / deviations[lines]
    to_noise = sparse.csr_array((entries, (lines, [v for node in nodes for v in node.family.members])), (len(nodes), n))
    for node in nodes:  # a first guess, so that only small corrections are solved for
        means[node.family.child] = np.where(
            evidence.known[node.family.child], means[node.family.child], node.moments(means)[0]
        )
    intercepts = (np.array([node.weights[0] for node in nodes]) / deviations)[:, None]
    precision, pulls = (to_noise.T @ to_noise).toarray(), to_noise.T @ (intercepts - to_noise @ means)
    spreads, logs = np.zeros(n_rows), -np.log(deviations).sum() - evidence.known.sum(axis=0) / 2 * math.log(2 * math.pi)
    for rows in alike(evidence.known):
        if len(unknown := np.flatnonzero(~evidence.known[:, rows[0]])):
            factor = linalg.cho_factor(precision[np.ix_(unknown, unknown)], check_finite=False)
            wanted = np.column_stack([pulls[np.ix_(unknown, rows)], unknown == target])
            solved = linalg.cho_solve(factor, wanted, check_finite=False)
            means[np.ix_(unknown, rows)] += solved[:, :-1]
            spreads[rows] = math.sqrt(solved[:, -1] @ wanted[:, -1])
            logs[rows] -= np.log(np.diag(factor[0])).sum()
    return Conditional(means, spreads, logs - np.square(to_noise @ means - intercepts).sum(axis=0) / 2)
