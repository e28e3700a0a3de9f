"""Bring numbers to mean 0 and deviation 1, so that nothing after depends on their unit."""

from typing import NamedTuple

import numpy as np


class Centring(NamedTuple):
    """The first step: to mean 0 and a range of 1, where no square overflows. A correlation needs no more."""

    means: np.ndarray  # variable
    ranges: np.ndarray  # variable

    @classmethod
    def of(cls, raw: np.ndarray | list[np.ndarray], weights: np.ndarray | None = None) -> "Centring":
        """`raw` is variable x row. A list of arrays is not copied into one."""
        if isinstance(raw, list):
            return cls(np.array([values.mean() for values in raw]), np.array([np.ptp(values) for values in raw]))
        return cls(np.average(raw, axis=1, weights=weights), np.ptp(raw, axis=1))

    def applied_to(self, raw: np.ndarray) -> np.ndarray:
        """For all or some of the rows. A variable that does not vary becomes 0."""
        centred = raw - self.means[:, None]
        centred /= np.where(self.ranges > 0, self.ranges, np.inf)[:, None]
        return centred


class Standardised(NamedTuple):
    values: np.ndarray  # variable x row; all 0 for a variable that does not vary
    means: np.ndarray  # variable
    deviations: np.ndarray  # variable; 0 if it does not vary


def standardise(raw: np.ndarray, weights: np.ndarray | None = None) -> Standardised:
    """`raw` is variable x row, and is not changed. `weights` has a weight for each row, or for each cell."""
    centring = Centring.of(raw, weights)
    values = centring.applied_to(raw)
    spreads = values.std(axis=1) if weights is None else np.sqrt(np.average(values**2, axis=1, weights=weights))
    values /= np.where(spreads > 0, spreads, np.inf)[:, None]
    return Standardised(values, centring.means, centring.ranges * spreads)


class Standardiser(NamedTuple):
    """For one variable, so that other values of it can be put on the same scale."""

    mean: float
    deviation: float  # 0 if it does not vary

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None = None) -> "Standardiser":
        found = standardise(values[None], weights)
        return cls(found.means[0], found.deviations[0])

    def applied_to(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.deviation
