"""Normal scores for skewed measurements, on which a straight line would leave room for false arcs."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from .pairwise import squared_correlations
from .table import Table, measurement_blocks

_LEAST_SKEWNESS, _STANDARD_ERRORS = 0.75, 3
_KNOTS = np.linspace(-4, 4, 17)
_MOST_PARTNERS, _PARTNER_Z = 200, 4
_FARTHEST_Z = 30  # stands for infinity
_LEAST_CAPPED_SCORE = 2.5  # for a column whose two ends are both tied


class Scale(NamedTuple):
    """A rising, piecewise linear map. Beyond the knots it goes on at its mean slope."""

    raw: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        top = -special.ndtri(0.5 / len(values))
        scores = np.concatenate([[-top], _KNOTS[np.abs(_KNOTS) < top - 0.2], [top]])
        places = (special.ndtr(scores) * len(values) - 0.5).round().astype(int).clip(0, len(values) - 1)
        raw, knot = np.unique(np.sort(values)[places], return_inverse=True)
        shares = special.ndtr(scores) * special.ndtr(-scores)  # tied knots meet where most of their rows lie
        return cls(raw, np.bincount(knot, scores * shares) / np.bincount(knot, shares))

    def forward(self, values: np.ndarray) -> np.ndarray:
        beyond = (values - values.clip(self.raw[0], self.raw[-1])) * np.ptp(self.scores) / np.ptp(self.raw)
        return np.interp(values, self.raw, self.scores) + beyond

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
        """Beyond an end by over half of its last piece. Nothing tells how the scale goes on there."""
        pieces = np.diff(self.raw)
        return (values < self.raw[0] - pieces[0] / 2) | (values > self.raw[-1] + pieces[-1] / 2)

    def log_slope(self, values: np.ndarray) -> np.ndarray:
        slopes = np.append(np.diff(self.scores) / np.diff(self.raw), np.ptp(self.scores) / np.ptp(self.raw))
        pieces = np.searchsorted(self.raw, values).clip(min=values == self.raw[0]) - 1  # both ends lead to the last
        return np.log(slopes[pieces])


def _normal_density(z: np.ndarray) -> np.ndarray:
    return np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi)


def normalised(table: Table) -> tuple[Table, dict[int, Scale]]:
    """A clearly skewed column is transformed, unless it is more closely related to the others as it is."""
    is_measurement = np.array([states is None for states in table.states]) & ~table.constant
    scales = skewed_scales(table, is_measurement)
    if not scales:
        return table, {}
    skewed = np.array([*scales])
    partners = np.flatnonzero(is_measurement)[-_MOST_PARTNERS:]
    gains = gain_in_relation(table, rescaled(table, scales), skewed, partners)
    scales = {v: scales[v] for v in skewed[gains >= 0].tolist()}
    return rescaled(table, scales), scales


def rescaled(table: Table, scales: dict[int, Scale]) -> Table:
    columns = [scales[v].forward(column) if v in scales else column for v, column in enumerate(table.columns)]
    return replace(table, columns=columns)


def skewed_scales(table: Table, is_considered: np.ndarray) -> dict[int, Scale]:
    """For the measurements whose known cells are clearly skewed."""
    scales = {}
    for variables, block in measurement_blocks(table):
        n_known = np.full(len(variables), table.n_rows)
        if table.blank is not None:
            n_known -= table.blank[variables].sum(axis=1)
            block = np.nan_to_num(table.standardised_rows(variables))
        for v in variables[is_skewed(block, n_known) & is_considered[variables]].tolist():
            scales[v] = Scale.of(table.observed(v))
    return {v: scale for v, scale in scales.items() if len(scale.raw) > 1}


def is_skewed(standardised: np.ndarray, n_known: np.ndarray) -> np.ndarray:
    """For each line of variable x row, which has 0 in its gaps."""
    skewness = (standardised * standardised * standardised).sum(axis=1) / n_known
    return np.abs(skewness) > _LEAST_SKEWNESS + _STANDARD_ERRORS * np.sqrt(6 / n_known)


def gain_in_relation(table: Table, changed: Table, variables: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """For each of these variables: what the change adds to its squared correlations with its related partners."""
    before, n_shared = squared_correlations(table.standardised_rows(variables), table.standardised_rows(partners))
    after = squared_correlations(changed.standardised_rows(variables), changed.standardised_rows(partners))[0]
    is_related = (after * n_shared > _PARTNER_Z**2) & (variables[:, None] != partners)
    return ((after - before) * is_related).sum(axis=1)
