"""A measurement as one linear regression on the main effects of its parents."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._regression.bases import STRAIGHT
from .design import DesignMatrix, Effects
from .family import Family, Values
from .labelled import effect_lines, frame_of, own_index, spread_lines
from .node import MeasurementNode, stored_array
from .shapes import proposed_shapes

_LEAST_DEVIATION = 1e-9  # as a share of the column's range; keeps a density finite


@dataclass(frozen=True, eq=False)
class LinearNode(MeasurementNode):
    coefficients: np.ndarray  # term
    deviation: float

    stored_key = "beta"
    is_plain = True
    is_compiled = True
    has_shapes = True

    @classmethod
    def takes(cls, family: Family) -> bool:
        return family.column.is_measurement

    @classmethod
    def shapings(cls, family: Family, values: Values, weights: np.ndarray) -> list[Family]:
        """They are proposed by least squares, so here the last is the best."""
        return proposed_shapes(family, values, weights, STRAIGHT)[-1:]

    @classmethod
    def suits(cls, family: Family, n_rows: float) -> bool:
        return family.n_terms < n_rows

    @classmethod
    def n_parameters(cls, family: Family) -> int:
        return family.n_terms + 1

    @classmethod
    def fit(cls, family: Family, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        """By least squares, which needs no smoothing."""
        return cls.regressed(family, values, weights, is_unbiased=True)

    @classmethod
    def most_likely(cls, family: Family, values: Values, weights: np.ndarray) -> Self:
        return cls.regressed(family, values, weights, is_unbiased=False)

    @classmethod
    def regressed(cls, family: Family, values: Values, weights: np.ndarray, is_unbiased: bool) -> Self:
        target = values[family.child]
        found = DesignMatrix.of(family, values, weights).least_squares(slice(None), target, weights)
        least_deviation = _LEAST_DEVIATION * (np.ptp(target) or 1)
        return cls(family, found.coefficients, max(found.deviation(is_unbiased), least_deviation))

    @cached_property
    def _effects(self) -> Effects:
        return Effects(self.family, self.coefficients)

    def moments(self, values: Values) -> tuple[np.ndarray, Any]:
        return self._effects.total(values), self.deviation

    def slope(self, values: Values, parent: int) -> Any:
        return self._effects.slope(parent)

    def coordinates(self) -> np.ndarray:
        return np.append(self.coefficients, math.log(self.deviation))

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        return replace(self, coefficients=coordinates[:-1], deviation=np.exp(coordinates[-1]))

    def labelled(self) -> pd.DataFrame:
        lines = effect_lines(self.family, self.coefficients) + spread_lines(self.family.column, self.deviation)
        return frame_of(lines, own_index(self.family))

    def stored(self) -> dict[str, Any]:
        return {"beta": self.coefficients.tolist(), "std": float(self.deviation)}

    @classmethod
    def restored(cls, family: Family, stored: dict[str, Any]) -> Self:
        coefficients = stored_array(stored, "beta", (family.n_terms,))
        return cls(family, coefficients, float(stored_array(stored, "std", (), least=0)))
