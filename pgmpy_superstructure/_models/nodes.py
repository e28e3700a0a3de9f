"""The kinds of distribution that a variable can have given its parents.

`values[v]` holds state codes or measurements. The arrays may have any shapes that broadcast together.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

Values = Any  # a list or a dict of arrays, by variable
FEWEST_TABLE_ROWS = 5  # a table's group with fewer counts as unseen, and an answer that rests on it gets a warning
MOST_WATCHED_GROUPS = 2**20  # any table has fewer; a regression with more does not record which of them occurred
_LEAST_PROBABILITY = 1e-12  # of an extrapolated table; EM could never leave a probability of 0


class Family(NamedTuple):
    child: int
    parents: tuple[int, ...]
    sizes: tuple[int, ...]  # each parent's states; 0 for a measurement
    n_states: int  # the child's

    @property
    def members(self) -> tuple[int, ...]:
        return (*self.parents, self.child)

    @property
    def measurements(self) -> list[int]:
        return [parent for parent, size in zip(self.parents, self.sizes, strict=True) if not size]

    @property
    def categories(self) -> list[int]:
        return [parent for parent, size in zip(self.parents, self.sizes, strict=True) if size]

    @property
    def measured_members(self) -> list[int]:
        return self.measurements if self.n_states else [*self.measurements, self.child]

    @property
    def n_groups(self) -> int:
        return math.prod(filter(None, self.sizes))

    @property
    def n_terms(self) -> int:
        """The intercept, each measurement, and each state of a category but its first."""
        return 1 + sum(abs(size - 1) for size in self.sizes)

    def groups(self, values: Values) -> np.ndarray:
        """The configuration of the categorical parents, the last changing fastest."""
        group: Any = np.zeros((), np.intp)
        for parent, size in zip(self.parents, self.sizes, strict=True):
            group = group * size + values[parent] if size else group
        return group

    def effects(self, weights: np.ndarray) -> list[np.ndarray]:
        """Weights by term, as one array for each parent: its slope, or the effect of each of its states."""
        ends = np.cumsum([1, *(abs(size - 1) for size in self.sizes)])
        parts = [weights[first:stop] for first, stop in pairwise(ends)]
        zero = np.zeros_like(weights[:1])
        return [np.concatenate([zero, part]) if size else part[0] for part, size in zip(parts, self.sizes, strict=True)]


@dataclass(frozen=True, eq=False)
class Node(ABC):
    family: Family

    @abstractmethod
    def log_density(self, values: Values) -> np.ndarray: ...

    @abstractmethod
    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        """The quantiles at these shares."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """The parameters, as model.json holds them."""

    @abstractmethod
    def coordinates(self) -> np.ndarray:
        """The parameters as a vector in which any numbers are valid, so that EM can extrapolate them."""

    @abstractmethod
    def at_coordinates(self, coordinates: np.ndarray) -> Self: ...


class CategoryNode(Node):
    @abstractmethod
    def chances(self, values: Values) -> np.ndarray:
        """With the states along a last axis."""

    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        return (self.chances(values).cumsum(axis=-1)[..., :-1] <= uniforms[..., None]).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class TableNode(CategoryNode):
    table: np.ndarray  # group x state

    @cached_property
    def _logarithms(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.table)

    def chances(self, values: Values) -> np.ndarray:
        return self.table[self.family.groups(values)]

    def log_density(self, values: Values) -> np.ndarray:
        return self._logarithms[self.family.groups(values), values[self.family.child]]

    def stored(self) -> dict[str, Any]:
        return {"table": self.table.T.tolist()}

    def coordinates(self) -> np.ndarray:
        return self._logarithms.ravel()

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        table = special.softmax(coordinates.reshape(self.table.shape), axis=1)
        return replace(self, table=np.maximum(table, _LEAST_PROBABILITY))


@dataclass(frozen=True, eq=False)
class LogisticNode(CategoryNode):
    weights: np.ndarray  # term x state

    @cached_property
    def _effects(self) -> list[np.ndarray]:
        return self.family.effects(self.weights)

    def _log_chances(self, values: Values) -> np.ndarray:
        logits = self.weights[0]
        for parent, size, effect in zip(self.family.parents, self.family.sizes, self._effects, strict=True):
            logits = logits + (effect[values[parent]] if size else values[parent][..., None] * effect)
        logits = logits - logits.max(axis=-1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))

    def chances(self, values: Values) -> np.ndarray:
        return np.exp(self._log_chances(values))

    def log_density(self, values: Values) -> np.ndarray:
        is_own = values[self.family.child][..., None] == np.arange(self.family.n_states)
        return (self._log_chances(values) * is_own).sum(axis=-1)

    def slopes(self, parent: int) -> np.ndarray:
        """Of each state's logit, in a parent that is a measurement."""
        return self._effects[self.family.parents.index(parent)]

    def stored(self) -> dict[str, Any]:
        return {"logistic": self.weights.T.tolist()}

    def coordinates(self) -> np.ndarray:
        return self.weights.ravel()

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        return replace(self, weights=coordinates.reshape(self.weights.shape))


class MeasurementNode(Node):
    @abstractmethod
    def moments(self, values: Values) -> tuple[np.ndarray, Any]:
        """The mean and the deviation."""

    @abstractmethod
    def slope(self, values: Values, parent: int) -> Any: ...

    def log_density(self, values: Values) -> np.ndarray:
        mean, deviation = self.moments(values)
        return -(((values[self.family.child] - mean) / deviation) ** 2) / 2 - np.log(deviation * math.sqrt(2 * math.pi))

    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        mean, deviation = self.moments(values)
        return mean + deviation * special.ndtri(uniforms)


@dataclass(frozen=True, eq=False)
class LinearNode(MeasurementNode):
    weights: np.ndarray  # term
    deviation: float

    @cached_property
    def _effects(self) -> list[np.ndarray]:
        return self.family.effects(self.weights)

    def moments(self, values: Values) -> tuple[np.ndarray, Any]:
        mean = self.weights[0]
        for parent, size, effect in zip(self.family.parents, self.family.sizes, self._effects, strict=True):
            mean = mean + (effect[values[parent]] if size else effect * values[parent])
        return mean, self.deviation

    def slope(self, values: Values, parent: int) -> Any:
        return self._effects[self.family.parents.index(parent)]

    def stored(self) -> dict[str, Any]:
        return {"beta": self.weights.tolist(), "std": float(self.deviation)}

    def coordinates(self) -> np.ndarray:
        return np.append(self.weights, math.log(self.deviation))

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        return replace(self, weights=coordinates[:-1], deviation=np.exp(coordinates[-1]))


@dataclass(frozen=True, eq=False)
class GroupedNode(MeasurementNode):
    weights: np.ndarray  # group x (the intercept, then each measurement)
    deviations: np.ndarray  # group
    own_groups: tuple[int, ...] = ()  # those that were fitted by themselves. Known only while fitting

    def moments(self, values: Values) -> tuple[np.ndarray, Any]:
        group = self.family.groups(values)
        mean = self.weights[group, 0]
        for term, parent in enumerate(self.family.measurements, 1):
            mean = mean + self.weights[group, term] * values[parent]
        return mean, self.deviations[group]

    def slope(self, values: Values, parent: int) -> Any:
        return self.weights[self.family.groups(values), 1 + self.family.measurements.index(parent)]

    def stored(self) -> dict[str, Any]:
        return {"betas": self.weights.tolist(), "stds": self.deviations.tolist()}

    def coordinates(self) -> np.ndarray:
        return np.column_stack([self.weights, np.log(self.deviations)]).ravel()

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        by_group = coordinates.reshape(len(self.deviations), -1)
        return replace(self, weights=by_group[:, :-1], deviations=np.exp(by_group[:, -1]))


def restored(family: Family, stored: dict[str, Any]) -> Node:
    """Raises ValueError, or KeyError, unless the parameters suit the family."""

    def array(key: str, *shape: int) -> np.ndarray:
        values = np.array(stored[key], float)
        if values.shape != shape or not np.isfinite(values).all() or (key.startswith("std") and (values < 0).any()):
            raise ValueError(f"a variable's {key} has the wrong shape or an impossible number")
        return values

    if family.n_states and ("logistic" in stored or family.measurements):
        return LogisticNode(family, array("logistic", family.n_states, family.n_terms).T)
    if family.n_states:
        table = array("table", family.n_states, family.n_groups).T
        if (table < 0).any() or not np.allclose(table.sum(axis=1), 1, atol=0.01):  # pgmpy's tolerance
            raise ValueError("a variable's table does not hold probabilities")
        return TableNode(family, np.ascontiguousarray(table))
    if "betas" in stored:
        weights = array("betas", family.n_groups, 1 + len(family.measurements))
        return GroupedNode(family, weights, array("stds", family.n_groups))
    return LinearNode(family, array("beta", family.n_terms), float(array("std")))
