"""The evidence that a measurement lies between two limits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from ..nodes.family import Family, Values


@dataclass(frozen=True, eq=False)
class Window:
    """A known child of the measurement, with a probability of 1 within the limits and 0 outside.

    It has only what inference asks of a known node. Its family lists the measurement as curved, since inference draws
    such a measurement and does not integrate it. The sampler then takes those draws from `draw`.
    """

    family: Family
    low: float  # on the model's scale
    high: float

    def log_density(self, values: Values) -> np.ndarray:
        (measurement,) = self.family.parents
        return np.where((self.low <= values[measurement]) & (values[measurement] <= self.high), 0.0, -np.inf)

    def draw(self, mean: Any, deviation: Any, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the part of a normal distribution that lies within. Also gives the log of each draw's density."""
        within = stats.truncnorm((self.low - mean) / deviation, (self.high - mean) / deviation, mean, deviation)
        draws = within.ppf(uniforms).clip(self.low, self.high)
        return draws, within.logpdf(draws)
