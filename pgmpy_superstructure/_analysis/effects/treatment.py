"""The levels of a treatment that are compared, and its terms in a regression."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._regression.bases import indicators
from .covariates import Covariate

FEWEST_ROWS_AN_ARM = 3
_MOST_ORDERED_ARMS = 6  # with more values, an ordered treatment is a dose
MOST_ARMS = 20
"""Of a treatment whose labels have no order."""


class Treatment(NamedTuple):
    """It has *arms*, each of which is compared with the first. Or it is a *dose*, whose quartiles are compared."""

    variable: Covariate
    levels: np.ndarray
    is_dose: bool

    @classmethod
    def of(cls, variable: Covariate) -> "Treatment":
        """An arm with too few rows is no level."""
        values, counts = np.unique(variable.known, return_counts=True)
        if not variable.has_order or len(values) <= _MOST_ORDERED_ARMS:
            return cls(variable, values[counts >= FEWEST_ROWS_AN_ARM], is_dose=False)
        lower, upper = np.quantile(variable.known, [0.25, 0.75], method="nearest")
        if lower == upper:  # such as a dose that is mostly 0: compare that with a usual other one
            above = variable.known[variable.known > upper]
            below = variable.known[variable.known < lower]
            others = above if len(above) >= len(below) else below
            lower, upper = sorted([lower, np.quantile(others, 0.5, method="nearest")])
        return cls(variable, np.array([lower, upper]), is_dose=True)

    def labels(self) -> list[Any]:
        """Of the levels."""
        if self.variable.labels:
            return [self.variable.labels[int(level)] for level in self.levels]
        return [int(level) if level % 1 == 0 and abs(level) < 2**53 else level for level in self.levels.tolist()]

    def against(self, level: float) -> "Treatment":
        """With this level first. For a dose it may be any value, which then takes the place of the lower one."""
        others = self.levels[self.levels != level]
        return self._replace(levels=np.append(level, others[-1:] if self.is_dose else others))

    def arms(self) -> np.ndarray:
        """Row: the place of its level. Of a dose, 1 in the part that is nearer to the second level."""
        values = self.variable.values
        if self.is_dose:
            return ((values > self.levels.mean()) == (self.levels[1] > self.levels[0])).astype(np.intp)
        return (values[:, None] == self.levels).argmax(axis=1)

    def n_varying(self, strata: np.ndarray) -> int:
        """The number of strata whose rows differ in the treatment."""
        return int((pd.Series(self.variable.values).groupby(strata).nunique() > 1).sum())

    def terms(self, values: np.ndarray) -> np.ndarray:
        """Row x term."""
        if self.is_dose:
            return self.variable.straight(values)
        return indicators(values, self.levels[1:]) - indicators(self.variable.known, self.levels[1:]).mean(axis=0)

    def curves(self) -> list[Callable[[np.ndarray], np.ndarray]]:
        """Each gives row x term from a dose's values."""
        n_curves = len(self.variable.curves()) if self.is_dose else 0
        return [partial(self._curve, at) for at in range(n_curves)]

    def _curve(self, place: int, values: np.ndarray) -> np.ndarray:
        return self.variable.curves(values)[place]
