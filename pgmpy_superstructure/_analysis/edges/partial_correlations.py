"""An edge's effect: the partial correlation of its ends' normal scores, given some other columns."""

import math
from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._regression.dependence import orthonormal
from ..._table.normal_scores import NormalScores

_LEVEL = 0.95
_LEVEL_OF_A_REVERSAL = 0.99  # stricter, since several ways to split the rows are tried
_FEWEST_ROWS_A_SIDE = 30  # of a split; an interval from fewer is too rough to show a reversal
_MOST_CORRELATION = 1 - 1e-12  # keeps Fisher's z finite

# Why an edge has no one sign.
UNORDERED = "unordered"
U_SHAPED = "U-shaped"
ARCHED = "arched"
INTERACTING = "interacting"
TOO_FEW_ROWS = "too few rows"


class PartialCorrelation(NamedTuple):
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    obstacle: str = ""  # why there is no estimate
    column: Hashable = None  # that has no order, along which the curve turns, or that the sign depends on

    @property
    def sign(self) -> int:
        """0 unless the whole interval is on one side."""
        return int(self.low > 0) - int(self.high < 0)


def effect_of(
    terms: NormalScores,
    parent: Hashable,
    child: Hashable,
    others: list[Hashable],
    normalised: Collection[Hashable] = (),
) -> PartialCorrelation:
    """From the rows that have all these columns, and in which no experiment set the child.

    Ranks lose what is left once columns nearly fix one another: those that only ever rise all have the same ranks. So
    where ranks and the columns' own units disagree on the sign, the units count, if the search went by them too.
    `normalised` names the columns for which it did not.
    """
    for name in (parent, child):
        if not terms.column(name).has_direction:
            return PartialCorrelation(obstacle=UNORDERED, column=name)
    by_ranks = _effect_in(terms, parent, child, others)
    members = [parent, child, *others]
    if any(name in normalised or terms.column(name).is_amount for name in members):
        return by_ranks
    by_units = _effect_in(terms.in_own_units, parent, child, others)
    are_apart = by_units.low > by_ranks.high or by_units.high < by_ranks.low
    disagree = are_apart and by_units.sign != by_ranks.sign
    return by_units if disagree or by_ranks.obstacle == TOO_FEW_ROWS else by_ranks


def _effect_in(terms: NormalScores, parent: Hashable, child: Hashable, others: list[Hashable]) -> PartialCorrelation:
    rows = terms.rows([parent, child, *others], left_alone=[child])
    ends = np.hstack([terms.straight(parent), terms.straight(child)])[rows]  # row x end
    adjusting = terms.adjusting(others, rows)

    def correlation_in(part: np.ndarray, level: float) -> PartialCorrelation:
        clusters = terms.table.belong_together
        clusters = None if clusters is None else clusters[rows[part]]
        return _partial_correlation(ends[part], adjusting[part], clusters, level, terms.effect_of_levels(parent, child))

    def signs_in(parts: list[np.ndarray]) -> list[int]:
        large = [part for part in parts if part.sum() >= _FEWEST_ROWS_A_SIDE]
        return [correlation_in(part, _LEVEL_OF_A_REVERSAL).sign for part in large]

    effect = correlation_in(np.ones(len(rows), bool), _LEVEL)
    if effect.obstacle:
        return effect
    for at, name in enumerate((parent, child)):  # the arc may well point the wrong way
        if name in terms.times:  # it has no children, and censoring bends any relation along its scores
            continue
        signs = signs_in(_sides_of_the_turn(ends[:, at], ends[:, 1 - at], adjusting))
        if {-1, 1} <= set(signs):
            return PartialCorrelation(obstacle=U_SHAPED if signs[0] < 0 else ARCHED, column=name)
    for name in sorted(others, key=str):
        if {-1, 1} <= set(signs_in(_groups(terms, name, rows))):
            return PartialCorrelation(obstacle=INTERACTING, column=name)
    return effect


def _partial_correlation(
    ends: np.ndarray, adjusting: np.ndarray, clusters: np.ndarray | None, level: float, of_levels: float
) -> PartialCorrelation:
    """With an interval on Fisher's scale. Its variance is the larger of Fisher's, which holds for normal columns, and
    the sandwich estimate, which holds for any but is too small where a state is rare. It sums over any `clusters`.
    `of_levels` is the design effect that they no longer show."""
    known = orthonormal(adjusting)
    residuals = ends - known @ (known.T @ ends)
    n_spare_rows = len(ends) - known.shape[1] - 2
    if n_spare_rows <= 0 or np.isclose(residuals.std(axis=0), 0, atol=1e-6).any():
        return PartialCorrelation(obstacle=TOO_FEW_ROWS)
    first, second = (residuals / residuals.std(axis=0)).T
    correlation = float(np.mean(first * second).clip(-_MOST_CORRELATION, _MOST_CORRELATION))
    influences = first * second - correlation * (np.square(first) + np.square(second)) / 2
    quantile = special.ndtri((1 + level) / 2)
    if clusters is not None:
        n_clusters = len(np.unique(clusters))
        if n_clusters <= 3:
            return PartialCorrelation(obstacle=TOO_FEW_ROWS)
        influences = np.bincount(clusters, influences) * math.sqrt(n_clusters / (n_clusters - 3))  # as Fisher's n - 3
        quantile = special.stdtrit(n_clusters - 3, (1 + level) / 2)
    sandwich = np.square(influences).sum() / len(ends) / (1 - correlation**2) ** 2
    margin = quantile * math.sqrt((max(1.0, sandwich) + of_levels) / n_spare_rows)
    centre = math.atanh(correlation)
    return PartialCorrelation(correlation, math.tanh(centre - margin), math.tanh(centre + margin))


def _sides_of_the_turn(scores: np.ndarray, outcomes: np.ndarray, adjusting: np.ndarray) -> list[np.ndarray]:
    """Masks of the rows up to the vertex of a fitted parabola, and from it on. Both have the value nearest to it."""
    slope, bend = np.linalg.lstsq(np.column_stack([scores, np.square(scores), adjusting]), outcomes)[0][:2]
    if bend == 0:
        return []
    turn = scores[np.abs(scores + slope / (2 * bend)).argmin()]
    return [scores <= turn, scores >= turn]


def _groups(terms: NormalScores, name: Hashable, rows: np.ndarray) -> list[np.ndarray]:
    """Masks among these rows: one for each state of a category, or else for the lower and the upper half."""
    if terms.column(name).is_category:
        codes = terms.values(name)[rows]
        return [codes == code for code in np.unique(codes)]
    scores = terms.straight(name)[rows, 0]
    return [scores < 0, scores > 0]
