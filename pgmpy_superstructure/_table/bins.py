"""The *bins* of an amount: a count or a cost, held as a rising row of ranges. A much repeated value has its own.

The manual and model.json call them steps, to tell them from the bins that a user asks for.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from .disclosure import FEWEST_POOLED_ROWS, pooled_mean

LEAST_TIED_SHARE = 0.05
"""A value that so many of the rows have gets a bin of its own."""
FEWEST_TIED_ROWS = 5
"""Fewer rows may share a value just because it was rounded."""
MOST_SINGLE_VALUES = 20
"""With no more different values, each is a bin, unless it has too few rows."""
_LIMIT_SCORES = np.linspace(-3, 3, 21)  # normal scores. Bins this narrow keep over 99% of a normal column's variance
_MOST_VALUES_A_BIN = 16  # that are kept to stand for all of its rows


class AmountBins(NamedTuple):
    limits: np.ndarray  # bin - 1: the upper limit of each but the last, halfway between two rows' values
    values: np.ndarray  # the means of a few rows each, in rising order, and at least one in each bin
    shares: np.ndarray  # value: its probability within its bin

    @classmethod
    def of(cls, numbers: np.ndarray) -> "AmountBins":
        limits = limits_between_bins(numbers)
        rising = np.sort(numbers)
        is_whole = not (rising % 1).any()
        parts = [_pooled(part, is_whole) for part in np.split(rising, np.searchsorted(rising, limits, side="right"))]
        values, shares = map(np.concatenate, zip(*parts, strict=True))
        return cls(limits, values, shares)

    @property
    def n_bins(self) -> int:
        return len(self.limits) + 1

    def bin_of(self, numbers: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.limits, numbers)

    def value_at(self, bins: np.ndarray, uniforms: np.ndarray | float) -> np.ndarray:
        """Each bin's quantile at a share. With random shares, these are draws."""
        own_bins = self.bin_of(self.values)
        places = np.searchsorted(self.shares.cumsum(), bins + uniforms)  # each bin's shares sum to 1
        first_places = np.searchsorted(own_bins, bins)
        last_places = np.searchsorted(own_bins, bins, side="right") - 1
        return self.values[places.clip(first_places, last_places)]

    def means(self) -> np.ndarray:
        """Bin: the mean of its values."""
        return np.bincount(self.bin_of(self.values), self.shares * self.values)

    def summaries(self, probabilities: np.ndarray, quantiles: tuple[float, ...]) -> np.ndarray:
        """From row x bin to row x (the mean, the deviation and the quantiles)."""
        of_values = probabilities[:, self.bin_of(self.values)] * self.shares  # row x value
        return summaries_of(of_values, self.values, self.values, quantiles)

    def log_densities(self, numbers: np.ndarray) -> np.ndarray:
        """Of each number, given its bin. A bin of one value is a point, and has 0.

        Beyond the observed range the density falls away, by a factor of e for each width of the outermost bin.
        """
        widths = np.diff([self.values[0], *self.limits, self.values[-1]])
        widths = widths.clip(min=np.finfo(float).eps * widths.sum())
        if not (self.values % 1).any():  # an outermost whole number covers half a unit on its far side too
            widths[[0, -1]] += 0.5
        is_point = np.bincount(self.bin_of(self.values)) == 1
        bins = self.bin_of(numbers)
        excess = np.abs(numbers - numbers.clip(self.values[0], self.values[-1]))
        return -np.log(np.where(is_point, 1.0, widths))[bins] - excess / widths[bins]


def summaries_of(
    probabilities: np.ndarray, for_moments: np.ndarray, for_quantiles: np.ndarray, quantiles: tuple[float, ...]
) -> np.ndarray:
    """From row x outcome, and each outcome's rising number, to row x (the mean, the deviation and the quantiles)."""
    means = probabilities @ for_moments
    deviations = np.hypot.reduce(np.sqrt(probabilities) * (for_moments - means[:, None]), axis=1)
    totals = probabilities.cumsum(axis=1)[:, :-1]
    at_quantiles = [for_quantiles[(totals < share).sum(axis=1)] for share in quantiles]
    return np.column_stack([means, deviations, *at_quantiles])


def limits_between_bins(numbers: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(numbers, return_counts=True)
    last_places = _without_small_bins(_last_places(counts), counts)
    below = distinct[last_places]
    above = distinct[last_places + 1]
    return np.minimum(below / 2 + above / 2, np.nextafter(above, below))  # 0.3 and 0.1 + 0.2 have nothing between them


def _last_places(counts: np.ndarray) -> np.ndarray:
    """Where to cut. `counts` has the rows of each distinct value, in rising order, and a cut follows each place."""
    if len(counts) <= MOST_SINGLE_VALUES:
        return np.arange(len(counts) - 1)
    n_rows = counts.sum()
    n_up_to = counts.cumsum()
    at_quantiles = np.searchsorted(n_up_to, special.ndtr(_LIMIT_SCORES) * n_rows)
    n_on_smaller_side = np.minimum(n_up_to, n_rows - n_up_to)
    at_quantiles = at_quantiles[n_on_smaller_side[at_quantiles] >= FEWEST_TIED_ROWS]
    tied = np.flatnonzero(counts >= max(FEWEST_TIED_ROWS, LEAST_TIED_SHARE * n_rows))
    before_ties = tied[tied > 0] - 1
    after_ties = tied[tied < len(counts) - 1]
    return np.unique(np.concatenate([at_quantiles, before_ties, after_ties]))


def _without_small_bins(last_places: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A bin of too few rows would give their values away. The smallest joins its smaller neighbour, and so on."""
    while len(last_places) > 1:
        sizes = np.diff(counts.cumsum()[last_places], prepend=0, append=counts.sum())
        smallest = int(sizes.argmin())
        if sizes[smallest] >= FEWEST_POOLED_ROWS:
            break
        below, _, above = np.pad(sizes, 1, constant_values=counts.sum())[smallest : smallest + 3]
        last_places = np.delete(last_places, smallest - 1 if below < above else smallest)
    return last_places


def _pooled(rising: np.ndarray, is_whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """The values that stand for one bin's rows, and their shares. Only a bin of equal rows is left with just one."""
    fewest_pools = 2 if len(rising) >= FEWEST_POOLED_ROWS else 1
    pools = np.array_split(rising, np.clip(len(rising) // FEWEST_POOLED_ROWS, fewest_pools, _MOST_VALUES_A_BIN))
    means = np.array([pooled_mean(pool) for pool in pools])
    values, value_of_pool = np.unique(means.round() if is_whole else means, return_inverse=True)
    return values, np.bincount(value_of_pool, list(map(len, pools))) / len(rising)
