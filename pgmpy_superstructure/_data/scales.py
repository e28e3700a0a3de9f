"""Normal scores for skewed measurements, on which a straight line would leave room for false arcs."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from .table import Table, measurement_blocks

_LEAST_SKEWNESS, _STANDARD_ERRORS = 0.75, 3
_KNOTS = np.linspace(-4, 4, 17)
_MOST_PARTNERS, _PARTNER_Z = 200, 4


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

    def log_slope(self, values: np.ndarray) -> np.ndarray:
        slopes = np.append(np.diff(self.scores) / np.diff(self.raw), np.ptp(self.scores) / np.ptp(self.raw))
        pieces = np.searchsorted(self.raw, values).clip(min=values == self.raw[0]) - 1  # both ends lead to the last
        return np.log(slopes[pieces])


def normalised(table: Table) -> tuple[Table, dict[int, Scale]]:
    """A clearly skewed column is transformed, unless it is more closely related to the others as it is."""
    scales, measurements, least = {}, [], _LEAST_SKEWNESS + _STANDARD_ERRORS * math.sqrt(6 / table.n_rows)
    for variables, block in measurement_blocks(table):
        measurements += variables.tolist()
        for v in variables[np.abs((block * block * block).mean(axis=1)) > least].tolist():
            if len((scale := Scale.of(table.observed(v))).raw) > 1:
                scales[v] = scale
    if not scales:
        return table, {}
    changed = {v: scale.forward(table.columns[v]) for v, scale in scales.items()}
    skewed, partners = np.array([*scales]), np.array(measurements[-_MOST_PARTNERS:])
    before, after = (
        np.square(_unit_rows(table, columns, skewed) @ _unit_rows(table, columns, partners).T)
        for columns in ({}, changed)
    )
    is_related = (after * table.n_rows > _PARTNER_Z**2) & (skewed[:, None] != partners)
    scales = {v: scales[v] for v in skewed[((after - before) * is_related).sum(axis=1) >= 0].tolist()}
    columns = [changed[v] if v in scales else column for v, column in enumerate(table.columns)]
    return replace(table, columns=columns), scales


def _unit_rows(table: Table, changed: dict[int, np.ndarray], variables: np.ndarray) -> np.ndarray:
    rows = np.array([changed.get(v, table.columns[v]) for v in variables.tolist()])
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.ptp(rows, axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
