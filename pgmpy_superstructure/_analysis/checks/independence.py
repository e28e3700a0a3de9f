"""One test of conditional independence for columns of any kind: that their residuals are uncorrelated.

For normal measurements with straight effects it is Fisher's test of a partial correlation. It departs from that only
where the rows show the need: in the scale of a column, in what is regressed out, and in the variance.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, combinations
from typing import NamedTuple, cast

import numpy as np
from scipy import special, stats

from ..._network.nodes.hazard import hazard_regression
from ..._regression.bases import WIDTHS, commonest_first, indicators, normal_scores, products, spline_terms
from ..._regression.dependence import orthonormal
from ..._table.follow_up import FollowUp
from ..._table.normal_scores import NormalScores, within_most_rows
from ..._table.table import Table

_CLEAR = 1e-3  # a p-value below which the rows show that the plain test will not do
_CHARGE_FOR_A_FORM = 40  # multiplies the p-value of a curved or interacting relation, which is a further chance to pass
_KNOTS = (-1.7, -0.7, 0.0, 0.7, 1.7)  # of normal scores
_MOST_JUMPS = 3  # of one column along another
_DISTINCT_THRESHOLDS = 50  # about so many independent tests make up the search for one
_RIDGE = 0.01  # keeps a hazard finite in a state that has no event
_ROWS_A_TERM = 5
_MOST_TERMS = 200
_FEWEST_ROWS_FOR_A_SHAPE = 20  # as SciPy's test of normality needs
_MOST_CORRELATION = 1 - 1e-12


class Dependence(NamedTuple):
    """Both are NaN where too few rows vary."""

    p: float = math.nan
    effect: float = math.nan  # a partial correlation. It has no sign unless the relation is straight


class _Adjustment(NamedTuple):
    """Each is row x term."""

    straight: np.ndarray  # the given columns
    plain: np.ndarray  # orthonormal: a constant, any context, those columns, and the combinations of their states
    shapes: np.ndarray  # their curves and products
    measurements: list[np.ndarray]  # the values of those that are such


class IndependenceTest:
    def __init__(self, table: Table) -> None:
        self._table = within_most_rows(table)
        self._terms = NormalScores(self._table)
        self._constant = set(table.names_of(np.flatnonzero(table.constant)))
        self._martingale = lru_cache(maxsize=1)(self._martingale_residuals)
        self._straight = cache(self._straight_terms)
        self._adjustment = lru_cache(maxsize=1)(self._adjustment_for)

    def __call__(self, one: Hashable, other: Hashable, given: Sequence[Hashable]) -> Dependence:
        """From the rows that have all these columns, and in which no experiment set the `other`.

        A time to an event can be only the `other`.
        """
        terms = self._terms
        given = tuple(name for name in given if name not in self._constant)
        rows = terms.rows([one, other, *given], [] if terms.is_always_set(other) else [other])
        if len(rows) < _ROWS_A_TERM or self._constant & {one, other}:
            return Dependence()
        adjustment = self._adjustment(given, rows.tobytes())
        first = self._straight(one)[rows]
        second = self._martingale(given, rows.tobytes()) if other in terms.times else self._straight(other)[rows]
        clusters = terms.table.belong_together
        clusters = None if clusters is None else np.unique(clusters[rows], return_inverse=True)[1]

        needed, flexible = _regressors(adjustment, [first, second])
        are_normal = all(terms.column(name).is_measurement and name not in terms.times for name in (one, other))
        found = _dependence(first, second, needed, clusters, are_normal)
        if not all(terms.column(name).has_direction for name in (one, other)):
            found = found._replace(effect=abs(found.effect))

        for cause, effect in [(one, second)] if other in terms.times else [(one, second), (other, first)]:
            forms = self._forms(cause, rows, adjustment.straight)
            bent = _dependence(forms, effect, flexible, clusters, are_normal=False)
            if _CHARGE_FOR_A_FORM * bent.p < min(_CLEAR, found.p):
                found = Dependence(_CHARGE_FOR_A_FORM * bent.p, max(abs(bent.effect), abs(found.effect)))
        return found

    def _straight_terms(self, name: Hashable) -> np.ndarray:
        """Row x term. A measurement keeps its own unit if it passes for normal."""
        terms = self._terms
        values = terms.values(name)[terms.rows([name])]
        if terms.column(name).is_measurement and np.ptp(values):
            own = terms.in_own_units.straight(name)
            if len(values) < _FEWEST_ROWS_FOR_A_SHAPE or stats.normaltest(own[terms.rows([name]), 0])[1] > _CLEAR:
                return own
        return terms.straight(name)

    def _martingale_residuals(self, given: tuple[Hashable, ...], row_bytes: bytes) -> np.ndarray:
        """Row x 1: the events that a hazard model of the given columns expects, less those that happened.

        A score that knew nothing of those columns would go with whatever the censoring depends on.
        """
        v = cast(int, self._table.schema.survival)
        follow_up = cast(FollowUp, self._table.columns[v].follow_up)
        codes = self._table.values[v][np.frombuffer(row_bytes, np.intp)]
        adjustment = self._adjustment(given, row_bytes)
        terms = np.hstack([adjustment.plain, adjustment.shapes])
        if _ROWS_A_TERM * terms.shape[1] > follow_up.is_event(codes).sum():
            terms = adjustment.straight
        terms = orthonormal(terms - terms.mean(axis=0)) * math.sqrt(len(codes))
        fit = hazard_regression(follow_up, terms, codes, np.ones(len(codes)), smoothing=1).fit(_RIDGE)
        return -follow_up.exposures(fit.baseline, codes).at(fit.scores[: len(codes), 0]).derivatives()[0][:, None]

    def _forms(self, name: Hashable, rows: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Row x term: the square of a column, and its products with the given ones."""
        blocks = [self._terms.curved(name)[rows, self._straight(name).shape[1] :]]
        blocks.append(products(self._straight(name)[rows], given))
        return _first_blocks(blocks, len(rows))

    def _adjustment_for(self, given: tuple[Hashable, ...], row_bytes: bytes) -> _Adjustment:
        terms = self._terms
        rows = np.frombuffer(row_bytes, np.intp)
        straight = [self._straight(name)[rows] for name in given]
        discrete = [terms.values(name)[rows] for name in given if terms.column(name).is_discrete]
        measured = [name for name in given if terms.column(name).is_measurement]
        cells = [np.unique(discrete, axis=1, return_inverse=True)[1].ravel()] if discrete else []
        states = [indicators(codes, commonest_first(codes)[1:_MOST_TERMS]) for codes in (*discrete, *cells)]
        plain = np.hstack([terms.adjusting([], rows), *straight, _first_blocks(states, len(rows))])
        shapes = [terms.in_own_units.straight(name)[rows] for name in measured]
        shapes += [_curve(terms.straight(name)[rows, 0]) for name in measured]
        shapes += [products(*pair) for pair in combinations(straight, 2)]
        given_terms = np.hstack([np.empty((len(rows), 0)), *straight])
        return _Adjustment(
            given_terms,
            orthonormal(plain),
            _first_blocks(shapes, len(rows)),
            [terms.values(name)[rows] for name in measured],
        )


def _regressors(adjustment: _Adjustment, ends: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Two orthonormal sets of terms: those that the ends clearly need, and all that the rows can bear."""
    plain = adjustment.plain
    further = _residual_basis(np.hstack([adjustment.shapes, *_links(plain, ends)]), plain)
    flexible = np.hstack([plain, further]) if _has_room(len(plain), plain, further) else plain
    is_bent = any(_explains(further, _residual_basis(end, plain), plain.shape[1]) for end in ends)
    needed = flexible if is_bent else plain
    for _ in range(_MOST_JUMPS):
        jumps = [own for end in ends for own in _clear_jumps(end, needed, adjustment.measurements)]
        if not jumps:
            break
        needed = flexible = np.hstack([flexible, _residual_basis(np.column_stack(jumps), flexible)])
    return needed, flexible


def _clear_jumps(end: np.ndarray, known: np.ndarray, measurements: list[np.ndarray]) -> Iterator[np.ndarray]:
    """For each measurement at a threshold of which the end jumps, as at an age limit: whether a row lies above that."""
    residuals = _residual_basis(end, known) if measurements else np.empty(0)
    for values in measurements if residuals.size else ():
        order = np.argsort(values)
        # By threshold: the squared length of its indicator beyond the known terms, and its products with the residuals.
        spare = np.arange(1, len(values) + 1) - np.square(known[order].cumsum(axis=0)).sum(axis=1)
        shared = np.square(residuals[order].cumsum(axis=0)).sum(axis=1)
        is_threshold = (np.diff(values[order], append=values.max()) > 0) & (spare > 1)
        gains = np.divide(shared, spare, out=np.zeros(len(values)), where=is_threshold)
        if special.chdtrc(residuals.shape[1], len(values) * gains.max()) < _CLEAR / _DISTINCT_THRESHOLDS:
            yield (values > values[order[gains.argmax()]]).astype(float)


def _first_blocks(blocks: list[np.ndarray], n_rows: int) -> np.ndarray:
    """As many as the rows can bear."""
    most = min(_MOST_TERMS, n_rows / _ROWS_A_TERM)
    totals = accumulate(block.shape[1] for block in blocks)
    return np.hstack(
        [np.empty((n_rows, 0)), *(own for own, total in zip(blocks, totals, strict=True) if total <= most)]
    )


def _has_room(n_rows: int, *blocks: np.ndarray) -> bool:
    return 2 * sum(block.shape[1] for block in blocks) <= n_rows


def _curve(scores: np.ndarray) -> np.ndarray:
    return np.column_stack(spline_terms(scores, _KNOTS, WIDTHS[-1]))


def _links(plain: np.ndarray, ends: list[np.ndarray]) -> list[np.ndarray]:
    """Curves of each end's fitted value, as in Ramsey's test. They stand in for a link such as the logit."""
    fitted = [plain @ (plain.T @ end[:, 0]) for end in ends if end.shape[1] == 1 and plain.shape[1] > 2]
    return [_curve(normal_scores(own.round(9))) for own in fitted]


def _residual_basis(terms: np.ndarray, known: np.ndarray) -> np.ndarray:
    return orthonormal(terms - known @ (known.T @ terms))


def _explains(terms: np.ndarray, residuals: np.ndarray, n_known: int) -> bool:
    """Clearly. Both are orthonormal."""
    shared = terms.T @ residuals
    return shared.size > 0 and special.chdtrc(shared.size, (len(terms) - n_known) * np.square(shared).sum()) < _CLEAR


def _dependence(
    first: np.ndarray, second: np.ndarray, known: np.ndarray, clusters: np.ndarray | None, are_normal: bool
) -> Dependence:
    """The larger p-value of two tests. One takes the noise for even, and the other fails where a state is rare."""
    first, second = _residual_basis(first, known), _residual_basis(second, known)
    shared = first.T @ second
    n_spare_rows = len(known) - known.shape[1] - sum(shared.shape)
    if not shared.size or n_spare_rows <= 0:
        return Dependence()
    if shared.size == 1:
        effect = float(np.clip(shared.item(), -_MOST_CORRELATION, _MOST_CORRELATION))
        p = 2 * special.ndtr(-abs(math.atanh(effect)) * math.sqrt(n_spare_rows))
        if are_normal and clusters is None and _has_even_noise(first[:, 0], second[:, 0], effect):
            return Dependence(p, effect)
    else:
        correlations = np.linalg.svd(shared, compute_uv=False).clip(max=_MOST_CORRELATION)
        effect = float(correlations[0])
        wilks = -(n_spare_rows + (sum(shared.shape) - 1) / 2) * np.log1p(-np.square(correlations)).sum()
        p = special.chdtrc(shared.size, wilks)
    return Dependence(max(p, _sandwich_p(products(first, second), clusters)), effect)


def _has_even_noise(first: np.ndarray, second: np.ndarray, correlation: float) -> bool:
    """Whether the sandwich variance is Fisher's, within what chance gives normal columns."""
    influences = first * second - correlation * (np.square(first) + np.square(second)) / 2
    ratio = len(first) * np.square(influences).sum() / (1 - correlation**2) ** 2
    return bool(ratio < 1 - special.ndtri(_CLEAR) * 2 / math.sqrt(len(first)))


def _sandwich_p(terms: np.ndarray, clusters: np.ndarray | None) -> float:
    """That each term has the mean 0, by the second-order correction of Rao and Scott (1981)."""
    if clusters is not None:
        terms = np.column_stack([np.bincount(clusters, own) for own in terms.T])
    if len(terms) < 2:
        return 1.0
    centred = terms - terms.mean(axis=0)
    covariance = centred.T @ centred if len(terms) > terms.shape[1] else centred @ centred.T  # the same eigenvalues
    total = np.trace(covariance)
    if total == 0:
        return 0.0
    freedom = total**2 / np.square(covariance).sum()
    ratio = np.square(terms.sum(axis=0)).sum() / total * (len(terms) - 1) / len(terms)
    return float(special.fdtrc(freedom, freedom * (len(terms) - 1), ratio))
