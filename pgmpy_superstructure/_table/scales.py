"""The map from a skewed measurement to its normal scores, and back."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from .disclosure import pooled_at

_KNOTS = np.linspace(-4, 4, 17)  # the normal scores at which the map may bend
_LEAST_STEP = 0.2  # from the last of those to the most extreme row; a shorter piece would have a wild slope
_LOG_MARGIN = 30  # a factor, on either side
_LOG_STEP = 0.03  # between knots; a straight piece is then within 0.0001 of the logarithm
_MOST_LOG_KNOTS = 600
_FARTHEST_Z = 30  # stands for infinity
_LEAST_CAPPED_SCORE = 2.5  # for a column whose two ends are both tied


class Scale(NamedTuple):
    """A rising, piecewise linear map. Beyond the knots it goes on at its mean slope."""

    raw: np.ndarray  # knot: in the column's own unit
    scores: np.ndarray  # knot

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        n_rows = len(values)
        top_score = -special.ndtri(0.5 / n_rows)
        inner_scores = _KNOTS[np.abs(_KNOTS) < top_score - _LEAST_STEP]
        scores = np.concatenate([[-top_score], inner_scores, [top_score]])
        ranks = (special.ndtr(scores) * n_rows - 0.5).round().astype(int).clip(0, n_rows - 1)
        raw, knot_of_score = np.unique(pooled_at(np.sort(values), ranks), return_inverse=True)
        # Scores that fall on one tied value merge into one knot, near where most of its rows lie.
        weights = special.ndtr(scores) * special.ndtr(-scores)
        return cls(raw, np.bincount(knot_of_score, scores * weights) / np.bincount(knot_of_score, weights))

    @classmethod
    def logarithmic(cls, least: float, greatest: float) -> "Scale":
        """For positive values that have lain in about this range, and may grow or shrink far beyond it."""
        ends = math.log(least / _LOG_MARGIN), math.log(greatest * _LOG_MARGIN)
        logs = np.linspace(*ends, min(_MOST_LOG_KNOTS, math.ceil((ends[1] - ends[0]) / _LOG_STEP)))
        return cls(np.exp(logs), logs - logs.mean())

    def reweighted(self, values: np.ndarray, weights: np.ndarray) -> "Scale":
        """With the same knots, whose scores are now those of the population that these rows stand for."""
        order = np.argsort(values, kind="stable")
        in_sample, in_population = (
            (own.cumsum() - own / 2) / own.sum() for own in (np.ones(len(values)), weights[order])
        )
        scores = special.ndtri(np.interp(special.ndtr(self.scores), in_sample, in_population))
        return self._replace(scores=scores) if (np.diff(scores) > 0).all() else self

    def forward(self, values: np.ndarray) -> np.ndarray:
        excess = values - values.clip(self.raw[0], self.raw[-1])
        return np.interp(values, self.raw, self.scores) + excess * np.ptp(self.scores) / np.ptp(self.raw)

    def backward(self, scores: np.ndarray) -> np.ndarray:
        """Within the range that was seen, so that a concentration is never negative."""
        return np.interp(scores, self.scores, self.raw)

    def raw_moments(self, means: np.ndarray, deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and deviation that `backward` gives to normal scores with these, from each straight piece."""
        centres = self.backward(means)
        if not deviations.all():  # plain draws
            return centres, deviations
        width = np.ptp(self.raw)  # the unit of the sums, which keeps squares within range
        ends = [-np.inf, *self.scores, np.inf]
        slopes = [0, *(np.diff(self.raw) / width / np.diff(self.scores)), 0]
        shift = np.zeros(len(means))
        square = np.zeros(len(means))
        for piece, slope in enumerate(slopes):
            knot = max(0, piece - 1)
            # On this piece, the raw value less the centre is level + rise * z, for z from low to high.
            level = (self.raw[knot] - centres) / width + slope * (means - self.scores[knot])
            rise = slope * deviations
            low = ((ends[piece] - means) / deviations).clip(-_FARTHEST_Z, _FARTHEST_Z)
            high = ((ends[piece + 1] - means) / deviations).clip(-_FARTHEST_Z, _FARTHEST_Z)
            mass = special.ndtr(high) - special.ndtr(low)
            first_moment = _normal_density(low) - _normal_density(high)
            second_moment = mass + low * _normal_density(low) - high * _normal_density(high)
            shift += level * mass + rise * first_moment
            square += level**2 * mass + 2 * level * rise * first_moment + rise**2 * second_moment
        return centres + width * shift, width * np.sqrt((square - shift**2).clip(min=0))

    def is_beyond(self, scores: np.ndarray) -> np.ndarray:
        """Whether `backward` caps these. A tied end, such as many zeros, stands for all the scores on its side."""
        return np.abs(scores) > max(np.abs(self.scores).max(), _LEAST_CAPPED_SCORE)

    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Beyond an end by over twice its last piece, which the most extreme row never is.

        Nothing tells how the scale goes on there.
        """
        pieces = np.diff(self.raw)
        return (values < self.raw[0] - 2 * pieces[0]) | (values > self.raw[-1] + 2 * pieces[-1])

    def log_slope(self, values: np.ndarray) -> np.ndarray:
        """Of `forward`, which turns a density of scores into one of raw values."""
        pieces = np.searchsorted(self.raw[1:-1], values)
        slopes = (np.diff(self.scores) / np.diff(self.raw))[pieces]
        is_beyond = (values < self.raw[0]) | (values > self.raw[-1])
        return np.log(np.where(is_beyond, np.ptp(self.scores) / np.ptp(self.raw), slopes))


def _normal_density(z: np.ndarray) -> np.ndarray:
    return np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi)
