"""The terms of the regression: slopes and states, curves, and interactions, in groups that share a penalty."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .columns import Feature

LINEAR, CURVES, INTERACTIONS = range(3)
"""The parts of the model. Each has a penalty."""

_STATE_SCALE = 1.0
_N_WAVES = 6
_WAVE_DECAY = 1.0
_MOST_INTERACTION_TERMS = 150
_RANK_TREND = False
_ALL_PAIRS = True
_CLIP=0
_RESTD=0
_TAILS=0


class Piece(NamedTuple):
    """The terms of one feature, or of a pair, in one part of the model."""

    features: tuple[int, ...]
    values: list[np.ndarray]  # for each feature: level x term. A pair's terms are all products of two

    @property
    def n_terms(self) -> int:
        return int(np.prod([values.shape[1] for values in self.values]))

    def terms(self, weights: list[np.ndarray]) -> np.ndarray:
        """Row x term."""
        first, *others = (weights[at] @ values for at, values in zip(self.features, self.values, strict=True))
        if not others:
            return first
        return (first[:, :, None] * others[0][:, None, :]).reshape(len(first), -1)

    def effect(self, coefficients: np.ndarray) -> np.ndarray:
        """From term x score to level x score, or to level x level x score for a pair."""
        if len(self.values) == 1:
            return self.values[0] @ coefficients
        first, second = self.values
        by_pair = coefficients.reshape(first.shape[1], second.shape[1], -1)
        return np.einsum("ka,lb,abs->kls", first, second, by_pair, optimize=True)


class Group(NamedTuple):
    part: int
    is_near: bool  # its features are in the target's Markov blanket
    pieces: list[Piece]

    @property
    def n_terms(self) -> int:
        return sum(piece.n_terms for piece in self.pieces)

    def terms(self, weights: list[np.ndarray]) -> np.ndarray:
        return np.hstack([piece.terms(weights) for piece in self.pieces])


def groups_of(
    features: list[Feature], ordered: Collection[int], blanket: Collection[int], parents: Collection[int]
) -> list[Group]:
    """The others are places among the features: of ordered labels, and of the target's blanket and parents."""
    linear = []
    curves = []
    trends = []
    for at, feature in enumerate(features):
        slope, waves = _main_values(feature, at in ordered)
        linear.append(Piece((at,), [slope]))
        curves.append(Piece((at,), [waves]))
        trends.append(waves[:, :1] if _RANK_TREND and waves.shape[1] else slope)
    interactions = _interactions(trends, [range(len(features)) if _ALL_PAIRS else blanket, blanket, parents])

    groups = []
    for part, pieces in ((LINEAR, linear), (CURVES, curves), (INTERACTIONS, interactions)):
        for is_near in (True, False):
            members = [
                piece for piece in pieces if piece.n_terms and is_near == all(at in blanket for at in piece.features)
            ]
            if members:
                groups.append(Group(part, is_near, members))
    return groups


def trend_of(feature: Feature) -> np.ndarray:
    """Level x term: a standardised slope, or the contrasts of the states."""
    return _main_values(feature, is_ordered=False)[0]


def _main_values(feature: Feature, is_ordered: bool) -> tuple[np.ndarray, np.ndarray]:
    """Level x term, for the linear part and for the curves. Each term has mean 0."""
    shares = feature.shares
    if not feature.is_numeric and not is_ordered:
        return _state_values(shares), np.empty((len(shares), 0))
    places = feature.knots if feature.is_numeric else np.arange(len(shares) - feature.has_blank_state)
    own_shares = shares[: len(places)] / shares[: len(places)].sum()
    slope = _standardised((places - places[0]) / (places[-1] - places[0]), own_shares)[:, None]
    waves = _waves(own_shares)
    if _CLIP and waves.shape[1]:
        clipped = slope.clip(-_CLIP, _CLIP)
        tail = slope - clipped
        slope = clipped - own_shares @ clipped
        if _RESTD: slope = _standardised(slope[:, 0], own_shares)[:, None]
        if _TAILS and tail.any(): waves = np.hstack([waves, _TAILS * (tail - own_shares @ tail)])
    if not feature.has_blank_state:
        return slope, waves
    is_blank = np.arange(len(shares)) == len(places)
    with_blank = ((0, 1), (0, 0))
    return np.column_stack([np.pad(slope, with_blank), is_blank - shares[-1]]), np.pad(waves, with_blank)


def _state_values(shares: np.ndarray) -> np.ndarray:
    """Orthonormal contrasts: as if each state had a term of its own, but with one term less."""
    occurs = shares > 0
    contrasts = np.zeros((len(shares), occurs.sum() - 1))  # a state that never occurred has the mean effect, 0
    contrasts[occurs] = linalg.helmert(occurs.sum()).T
    contrasts[occurs] -= shares @ contrasts
    return _STATE_SCALE * contrasts


def _waves(shares: np.ndarray) -> np.ndarray:
    """Cosines of the ranks, so that skew and outliers do not matter. A quicker wave is smaller, and so costs more."""
    n_values = np.count_nonzero(shares)
    if n_values < 3:
        return np.empty((len(shares), 0))
    ranks = shares.cumsum() - shares / 2
    frequencies = np.arange(1, min(_N_WAVES, n_values - 1) + 1)
    waves = np.sqrt(2) * np.cos(np.pi * np.outer(ranks, frequencies)) / frequencies**_WAVE_DECAY
    return waves - shares @ waves


def _standardised(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    deviations = values - shares @ values
    return deviations / np.sqrt(shares @ np.square(deviations))


def _interactions(trends: list[np.ndarray], choices: list[Collection[int]]) -> list[Piece]:
    """Of all pairs in the first choice of features that is small enough. So no column wins by coming first."""
    for members in choices:
        sizes = np.array([trends[at].shape[1] for at in members])
        if (sizes.sum() ** 2 - np.square(sizes).sum()) / 2 <= _MOST_INTERACTION_TERMS:
            return [Piece(pair, [trends[at] for at in pair]) for pair in combinations(sorted(members), 2)]
    return []
