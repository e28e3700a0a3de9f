"""Draw one variable given its parents and some of its children: a step of the Gibbs sampler or of a proposal."""

from typing import Any, TypeGuard

import numpy as np

from ..nodes.family import Values
from ..nodes.node import MeasurementNode, Node

Children = list[tuple[Node, Any]]
"""Each with the rows in which it counts: a boolean array, or True for all."""


def state_probabilities(node: Node, children: Children, values: Values, shape: tuple[int, ...]) -> np.ndarray:
    """State x `shape`. Uniform where every state is impossible. Overwrites the variable's entry of `values`."""
    states = np.arange(node.family.n_states)
    values[node.family.child] = states.reshape(-1, *[1] * len(shape))
    logs = np.zeros((len(states), *shape)) + node.log_density(values)
    for child, is_used in children:
        logs += np.where(is_used, child.log_density(values), 0)
    logs[:, np.isneginf(logs).all(axis=0)] = 0
    weights = np.exp(logs - logs.max(axis=0))
    return weights / weights.sum(axis=0)


def drawn_states(probabilities: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    return (probabilities.cumsum(axis=0)[:-1] <= uniforms).sum(axis=0)


def is_gaussian_in(child: Node, parent: int) -> TypeGuard[MeasurementNode]:
    return isinstance(child, MeasurementNode) and parent not in child.family.curved


def gaussian_moments(node: MeasurementNode, children: Children, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the deviation given the children that are Gaussian in it. Overwrites the variable's entry too."""
    variable = node.family.child
    mean, deviation = node.moments(values)
    values[variable] = mean
    precision = 1.0  # this and the shift are in units of the variable's own deviation
    shift = 0.0
    for child, is_used in children:
        if is_gaussian_in(child, variable):
            child_mean, child_deviation = child.moments(values)
            slope = is_used * child.slope(values, variable) * deviation / child_deviation
            precision = precision + slope**2
            shift = shift + slope * (values[child.family.child] - child_mean) / child_deviation
    return mean + deviation * shift / precision, deviation / np.sqrt(precision)
