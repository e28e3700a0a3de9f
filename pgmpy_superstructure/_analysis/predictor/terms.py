"""The terms of the regression: slopes and states, curves, tails and interactions, in groups that share a penalty."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..._regression.bases import contrast_terms, products, slope_and_tails, wave_terms
from ..._regression.standardising import standardise
from .features import Feature

LINEAR, CURVES, TAILS, INTERACTIONS = range(4)
"""The parts of the model. Each has a penalty."""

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
        return products(first, others[0])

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
        return standardise(feature.knots[None], feature.shares).values.T
    return _main_values(feature, is_ordered=False).linear


def _main_values(feature: Feature, is_ordered: bool) -> MainValues:
    shares = feature.shares
    if not feature.is_numeric and not is_ordered:
        no_terms = np.empty((len(shares), 0))
        return MainValues(contrast_terms(shares), no_terms, no_terms)
    places = feature.knots if feature.is_numeric else np.arange(len(shares) - feature.has_blank_state)
    own_shares = shares[: len(places)] / shares[: len(places)].sum()
    slope, tails = slope_and_tails(places, own_shares)
    curves = wave_terms(slope, own_shares)
    if not feature.has_blank_state:
        return MainValues(slope, curves, tails)
    is_blank = np.arange(len(shares)) == len(places)
    with_blank = ((0, 1), (0, 0))
    linear = np.column_stack([np.pad(slope, with_blank), is_blank - shares[-1]])
    return MainValues(linear, np.pad(curves, with_blank), np.pad(tails, with_blank))


def _interactions(trends: list[np.ndarray], choices: list[Collection[int]]) -> list[Piece]:
    """Of all pairs in the first choice of features that is small enough. So no column wins by coming first."""
    for members in choices:
        sizes = np.array([trends[at].shape[1] for at in members])
        if (sizes.sum() ** 2 - np.square(sizes).sum()) / 2 <= _MOST_INTERACTION_TERMS:
            return [Piece(pair, [trends[at] for at in pair]) for pair in combinations(sorted(members), 2)]
    return []
