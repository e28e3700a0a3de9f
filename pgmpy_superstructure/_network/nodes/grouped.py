"""A measurement with a regression of its own in each group of its discrete parents.

A group that is too small or too uniform gets none. Without smoothing, as in the score, it has the column's overall mean
and variance. With smoothing it leans on the simpler form, the common regression, as a thin group of a table does.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .design import DesignMatrix
from .family import Family, Values
from .labelled import effect_lines, frame_of, groups_index, spread_lines
from .linear import LinearNode
from .node import MeasurementNode, Node, stored_array

FEWEST_GROUP_ROWS = 10
"""With fewer, a group's own variance could be tiny by chance, and earn a false arc."""
FEWEST_ROWS_A_PARAMETER = 2
LEAST_GROUP_VARIANCE = 1e-6
"""As a share of the common regression's. A group with less holds one repeated value, whose likelihood has no bound."""
KURTOSIS_BY_CHANCE = 2 * math.sqrt(24)
"""Over the root of the rows: two standard errors of a normal sample's kurtosis."""
_ROUNDING = 1e-6  # of a sum of weights


@dataclass(frozen=True, eq=False)
class GroupedNode(MeasurementNode):
    coefficients: np.ndarray  # group x (the intercept, then each parent that is a measurement)
    deviations: np.ndarray  # group
    own_groups: tuple[int, ...] = ()  # those that were fitted by themselves. Known only while fitting

    stored_key = "betas"
    is_compiled = True

    @classmethod
    def takes(cls, family: Family) -> bool:
        return family.column.is_measurement and bool(family.categories)

    @classmethod
    def suits(cls, family: Family, n_rows: float) -> bool:
        """Where noise is skewed, any related category sorts out its long tail, and would pass for a cause."""
        return family.n_groups > 1 and cls.n_parameters(family) < n_rows and not family.column.basis.has_skewed_noise

    @classmethod
    def n_parameters(cls, family: Family) -> int:
        return family.n_groups * _n_group_parameters(family)

    @classmethod
    def fit(cls, family: Family, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        large_groups = _large_groups(family, values, weights)
        return cls._regressed(family, values, weights, large_groups, is_smoothed=smoothing > 0, is_unbiased=True)

    @classmethod
    def most_likely(cls, family: Family, values: Values, weights: np.ndarray) -> Self:
        large_groups = _large_groups(family, values, weights)
        return cls._regressed(family, values, weights, large_groups, is_smoothed=False, is_unbiased=False)

    @classmethod
    def bic(cls, family: Family, values: Values, weights: np.ndarray, share_of_penalty: float = 1.0) -> float:
        bic = super().bic(family, values, weights, share_of_penalty)
        if not family.column.basis.may_have_long_tails:
            return bic
        return bic - cls.most_likely(family, values, weights).long_tail_charge(values, weights)

    def long_tail_charge(self, values: Values, weights: np.ndarray) -> float:
        """The part of the gain from a variance for each group that may be due to a few far rows.

        Where noise has the kurtosis k, chance gains (k - 1) / 2 times what it does in normal noise (Box 1953).
        """
        own_weights = weights * np.isin(self.family.groups(values), self.own_groups)
        n_rows = own_weights.sum()
        if not n_rows:
            return 0.0
        means, deviations = self.moments(values)
        kurtosis = own_weights @ ((values[self.family.child] - means) / deviations) ** 4 / n_rows
        excess = max(0.0, kurtosis - 3 - KURTOSIS_BY_CHANCE / math.sqrt(n_rows))
        gain = n_rows * math.log(own_weights @ np.square(deviations) / n_rows) / 2 - own_weights @ np.log(deviations)
        return gain * excess / (2 + excess)

    def refit(self, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        is_smoothed = smoothing > 0
        return self._regressed(self.family, values, weights, self.own_groups, is_smoothed, is_unbiased=True)

    def has_form_of(self, other: Node) -> bool:
        return isinstance(other, GroupedNode) and other.own_groups == self.own_groups

    @classmethod
    def _regressed(
        cls,
        family: Family,
        values: Values,
        weights: np.ndarray,
        large_groups: Iterable[int],
        is_smoothed: bool,
        is_unbiased: bool,
    ) -> Self:
        common = LinearNode.regressed(family, values, weights, is_unbiased)
        fallback = common if is_smoothed else LinearNode.regressed(family.with_only([]), values, weights, is_unbiased)
        coefficients = _by_group(fallback, family)
        deviations = np.full(family.n_groups, fallback.deviation)

        terms = DesignMatrix.of(family.with_only(family.measurements), values, weights)
        groups = family.groups(values)
        own_groups = []
        for group in large_groups:
            rows = groups == group
            if not rows.any():
                continue
            found = terms.least_squares(rows, values[family.child], weights)
            deviation = found.deviation(is_unbiased)
            if (deviation / common.deviation) ** 2 > LEAST_GROUP_VARIANCE:
                coefficients[group] = found.coefficients
                deviations[group] = deviation
                own_groups.append(group)
        return cls(family, coefficients, deviations, tuple(own_groups))

    def moments(self, values: Values) -> tuple[np.ndarray, Any]:
        group = self.family.groups(values)
        mean = self.coefficients[group, 0]
        for term, parent in enumerate(self.family.measurements, 1):
            mean = mean + self.coefficients[group, term] * values[parent]
        return mean, self.deviations[group]

    def slope(self, values: Values, parent: int) -> Any:
        return self.coefficients[self.family.groups(values), 1 + self.family.measurements.index(parent)]

    def coordinates(self) -> np.ndarray:
        return np.column_stack([self.coefficients, np.log(self.deviations)]).ravel()

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        by_group = coordinates.reshape(len(self.deviations), -1)
        return replace(self, coefficients=by_group[:, :-1], deviations=np.exp(by_group[:, -1]))

    def labelled(self) -> pd.DataFrame:
        within_groups = self.family.with_only(self.family.measurements)
        lines = effect_lines(within_groups, self.coefficients.T) + spread_lines(self.family.column, self.deviations)
        return frame_of(lines, groups_index(self.family))

    def stored(self) -> dict[str, Any]:
        return {"betas": self.coefficients.tolist(), "stds": self.deviations.tolist()}

    @classmethod
    def restored(cls, family: Family, stored: dict[str, Any]) -> Self:
        coefficients = stored_array(stored, "betas", (family.n_groups, 1 + len(family.measurements)))
        return cls(family, coefficients, stored_array(stored, "stds", (family.n_groups,), least=0))


def _n_group_parameters(family: Family) -> int:
    """The slopes, the intercept and the variance."""
    return len(family.measurements) + 2


def _large_groups(family: Family, values: Values, weights: np.ndarray) -> list[int]:
    fewest_rows = max(FEWEST_GROUP_ROWS, FEWEST_ROWS_A_PARAMETER * _n_group_parameters(family))
    n_rows = np.bincount(family.groups(values), weights)
    return np.flatnonzero(n_rows > fewest_rows - _ROUNDING).tolist()


def _by_group(regression: LinearNode, family: Family) -> np.ndarray:
    """A regression on all or some of the family's parents, as an intercept and slopes for each of its groups."""
    states = np.unravel_index(np.arange(family.n_groups), family.category_sizes)
    at_origin = dict(zip(family.categories, states, strict=True)) | dict.fromkeys(family.measurements, 0.0)
    coefficients = np.zeros((family.n_groups, 1 + len(family.measurements)))
    coefficients[:, 0] = regression.moments(at_origin)[0]
    for term, parent in enumerate(family.measurements, 1):
        if parent in regression.family.parents:
            coefficients[:, term] = regression.slope(at_origin, parent)
    return coefficients
