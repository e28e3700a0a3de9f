"""What every form must provide. A subclass of `Node` is a form, and an instance is a fitted distribution."""

import contextlib
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from .family import Family, Values
from .shapes import SHAPE_CHARGE

MOST_WATCHED_GROUPS = 2**20
"""Any table has fewer groups. A regression with more does not record which of them occurred."""


@dataclass(frozen=True, eq=False)
class Node(ABC):
    """A variable's distribution given its parents. In a fit, each row counts by its entry in `weights`."""

    family: Family

    stored_key: ClassVar[str]  # the key in model.json that marks this form
    is_plain: ClassVar[bool] = False  # pgmpy has it too, so a network of one kind of column keeps to it
    is_compiled: ClassVar[bool] = False  # the kernel of "bic-mixed" covers it; else the score calls `most_likely`
    has_shapes: ClassVar[bool] = False  # it gives each parent a shape, and pays for one that is not straight
    fewest_group_rows: ClassVar[int] = 1  # an answer that rests on a group with fewer rows gets a warning

    @classmethod
    @abstractmethod
    def takes(cls, family: Family) -> bool:
        """Whether the form is defined for a child and parents of these kinds."""

    @classmethod
    def shapings(cls, family: Family, values: Values, weights: np.ndarray) -> list[Family]:
        """The family in each shape that is worth a fit to these rows."""
        return [family]

    @classmethod
    def suits(cls, family: Family, n_rows: float) -> bool:
        """Whether so many rows are enough for the form to compete with others."""
        return True

    @classmethod
    @abstractmethod
    def n_parameters(cls, family: Family) -> int:
        """As BIC counts them."""

    @classmethod
    def sample_size(cls, family: Family, values: Values, weights: np.ndarray) -> float:
        """Whose logarithm is in BIC's penalty."""
        return weights.sum()

    @classmethod
    @abstractmethod
    def fit(cls, family: Family, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        """`smoothing` is the equivalent sample size: the weight of the prior, in rows."""

    @classmethod
    def most_likely(cls, family: Family, values: Values, weights: np.ndarray) -> Self:
        """The fit whose likelihood is the score's."""
        return cls.fit(family, values, weights, smoothing=0)

    @classmethod
    def bic(cls, family: Family, values: Values, weights: np.ndarray, share_of_penalty: float = 1.0) -> float:
        """To compare forms by. With clusters of rows, all parameters are charged as if only those informed them."""
        log_densities = cls.most_likely(family, values, weights).log_density(values)
        log_likelihood = weights @ np.where(weights > 0, log_densities, 0)
        weight = share_of_penalty * math.log(cls.sample_size(family, values, weights)) / 2
        penalty = weight * family.column.clustering.penalty_factor(weights.sum()) * cls.n_parameters(family)
        if cls.has_shapes:
            penalty += SHAPE_CHARGE * family.n_shaped
        return log_likelihood - penalty

    def refit(self, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        """On other rows, with every choice but the parameters kept, as a step of EM needs."""
        return self.fit(self.family, values, weights, smoothing)

    def has_form_of(self, other: "Node") -> bool:
        """Whether the two differ only in their parameters."""
        return type(self) is type(other) and self.family.widths == other.family.widths

    @abstractmethod
    def log_density(self, values: Values) -> np.ndarray: ...

    @abstractmethod
    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        """The quantiles at these shares."""

    @abstractmethod
    def coordinates(self) -> np.ndarray:
        """The parameters as a vector in which any numbers are valid, so that EM can extrapolate them."""

    @abstractmethod
    def at_coordinates(self, coordinates: np.ndarray) -> Self: ...

    @abstractmethod
    def labelled(self) -> pd.DataFrame:
        """The parameters, as a user reads them."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """The parameters, as model.json holds them."""

    @classmethod
    @abstractmethod
    def restored(cls, family: Family, stored: dict[str, Any]) -> Self:
        """Raises ValueError, or KeyError, unless the stored parameters suit the family."""


class CategoryNode(Node):
    @abstractmethod
    def probabilities(self, values: Values) -> np.ndarray:
        """With the states along a last axis."""

    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        upper_limits = self.probabilities(values).cumsum(axis=-1)[..., :-1]
        return (upper_limits <= uniforms[..., None]).sum(axis=-1)


class LinkNode(CategoryNode):
    """The probabilities are log-concave functions of *predictors*, which are sums of the parents' effects."""

    @abstractmethod
    def slopes(self, parent: int) -> np.ndarray:
        """Of each predictor, in a measurement whose effect is straight."""

    @abstractmethod
    def derivatives(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """The log-density's gradient in the predictors, along a last axis, and minus its Hessian, along two."""


class MeasurementNode(Node):
    """Normal, around a mean that is linear in each parent that is a measurement, unless its effect is curved."""

    @abstractmethod
    def moments(self, values: Values) -> tuple[np.ndarray, Any]:
        """The mean and the deviation."""

    @abstractmethod
    def slope(self, values: Values, parent: int) -> Any:
        """Of the mean, in a measurement whose effect is straight."""

    def log_density(self, values: Values) -> np.ndarray:
        mean, deviation = self.moments(values)
        z = (values[self.family.child] - mean) / deviation
        return -(z**2) / 2 - np.log(deviation * math.sqrt(2 * math.pi))

    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        mean, deviation = self.moments(values)
        return mean + deviation * special.ndtri(uniforms)


def finite_array(nested: Any, name: str = "a field") -> np.ndarray:
    """From the nested lists in which arrays are stored."""
    with contextlib.suppress(TypeError, ValueError):
        array = np.array(nested, float)
        if np.isfinite(array).all():
            return array
    raise ValueError(f"{name} does not hold finite numbers in rows of one length")


def stored_array(stored: dict[str, Any], key: str, shape: tuple[int, ...], least: float = -np.inf) -> np.ndarray:
    array = finite_array(stored[key], f"a variable's {key}")
    if array.shape != shape or (array < least).any():
        raise ValueError(f"a variable's {key} has the wrong shape or an impossible number")
    return array
