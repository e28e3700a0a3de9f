"""The terms of the regression: slopes and states, curves, tails and interactions, in groups that share a penalty."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .features import Feature

LINEAR, CURVES, TAILS, INTERACTIONS = range(4)
"""The parts of the model. Each has a penalty."""

_N_WAVES = 6  # of a curve, which can then turn five times. More would be too small to matter
_TAIL_DEVIATIONS = 3  # from the mean. Beyond that a slope goes on only if the few rows there bear it out
_MOST_INTERACTION_TERMS = 150  # all pairs of 17 columns. More cost time, and hide the real ones among them


class MainValues(NamedTuple):
    """Level x term, for each part in which a feature acts alone. Each term has mean 0."""

    linear: np.ndarray
    curves: np.ndarray
    tails: np.ndarray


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
    pieces_by_part: dict[int, list[Piece]] = {LINEAR: [], CURVES: [], TAILS: []}
    trends = []
    for at, feature in enumerate(features):
        values = _main_values(feature, at in ordered)
        pieces_by_part[LINEAR].append(Piece((at,), [values.linear]))
        pieces_by_part[CURVES].append(Piece((at,), [values.curves]))
        pieces_by_part[TAILS].append(Piece((at,), [values.tails]))
        trends.append(values.linear)
    pieces_by_part[INTERACTIONS] = _interactions(trends, [range(len(features)), blanket, parents])

    groups = []
    for part, pieces in pieces_by_part.items():
        for is_near in (True, False):
            members = [
                piece for piece in pieces if piece.n_terms and is_near == all(at in blanket for at in piece.features)
            ]
            if members:
                groups.append(Group(part, is_near, members))
    return groups


def trend_of(feature: Feature) -> np.ndarray:
    """Level x term: a standardised slope, or the contrasts of the states."""
    if feature.is_numeric and not feature.has_blank_state:
        return _standardised(feature.knots, feature.shares)[:, None]
    return _main_values(feature, is_ordered=False).linear


def _main_values(feature: Feature, is_ordered: bool) -> MainValues:
    shares = feature.shares
    if not feature.is_numeric and not is_ordered:
        no_terms = np.empty((len(shares), 0))
        return MainValues(_state_values(shares), no_terms, no_terms)
    places = feature.knots if feature.is_numeric else np.arange(len(shares) - feature.has_blank_state)
    own_shares = shares[: len(places)] / shares[: len(places)].sum()
    slope, tails = _slope_and_tails(places, own_shares)
    curves = _curves(slope, own_shares)
    if not feature.has_blank_state:
        return MainValues(slope, curves, tails)
    is_blank = np.arange(len(shares)) == len(places)
    with_blank = ((0, 1), (0, 0))
    linear = np.column_stack([np.pad(slope, with_blank), is_blank - shares[-1]])
    return MainValues(linear, np.pad(curves, with_blank), np.pad(tails, with_blank))


def _slope_and_tails(places: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """They add up to the standardised values. Two values are not split, since they have only one difference."""
    whole = _standardised(places, shares)[:, None]
    slope = whole.clip(-_TAIL_DEVIATIONS, _TAIL_DEVIATIONS)
    tails = whole - slope
    if np.count_nonzero(shares) < 3 or not tails[shares > 0].any():
        return whole, np.empty((len(places), 0))
    return slope - shares @ slope, tails - shares @ tails


def _state_values(shares: np.ndarray) -> np.ndarray:
    """Orthonormal contrasts: as if each state had a term of its own, but with one term less."""
    occurs = shares > 0
    contrasts = np.zeros((len(shares), occurs.sum() - 1))  # a state that never occurred has the mean effect, 0
    contrasts[occurs] = linalg.helmert(occurs.sum()).T
    contrasts[occurs] -= shares @ contrasts
    return contrasts


def _curves(slope: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Cosines of the ranks, so that skew and outliers do not matter. A quicker wave is smaller, and so costs more.

    Waves are flat at both ends, where a U is steepest, so the square of the slope's term goes with them.
    """
    n_values = int(np.count_nonzero(shares))
    if n_values < 3:
        return np.empty((len(shares), 0))
    ranks = shares.cumsum() - shares / 2
    frequencies = np.arange(1, min(_N_WAVES, n_values - 1) + 1)
    waves = np.sqrt(2) * np.cos(np.pi * np.outer(ranks, frequencies)) / frequencies
    curves = np.hstack([waves, np.square(slope) / 2])
    return curves - shares @ curves


def _standardised(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    places = (values - values[0]) / (values[-1] - values[0])  # the squares of a tiny unit would underflow
    deviations = places - shares @ places
    return deviations / np.sqrt(shares @ np.square(deviations))


def _interactions(trends: list[np.ndarray], choices: list[Collection[int]]) -> list[Piece]:
    """Of all pairs in the first choice of features that is small enough. So no column wins by coming first."""
    for members in choices:
        sizes = np.array([trends[at].shape[1] for at in members])
        if (sizes.sum() ** 2 - np.square(sizes).sum()) / 2 <= _MOST_INTERACTION_TERMS:
            return [Piece(pair, [trends[at] for at in pair]) for pair in combinations(sorted(members), 2)]
    return []
