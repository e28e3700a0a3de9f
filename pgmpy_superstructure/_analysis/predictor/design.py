"""Fit an additive model to rows that have been read, within a bounded amount of work."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..._regression.hazards import KnownBaseline
from ..._regression.likelihood import Likelihood, Normal
from ..._regression.logit import CumulativeLogit, Logistic, MultinomialLogit
from ..._regression.newton import Fit, Regression
from .additive import CUMULATIVE_LOGIT, IDENTITY, LOG_HAZARD_RATIO, MULTINOMIAL_LOGIT, Additive, Effect
from .gaps import FeatureRows
from .penalties import choose_penalties
from .terms import Group

_MOST_COEFFICIENTS = 600  # a step of the fit takes the square of their number for each row
_MOST_TUNING_ROWS = 4_000  # a penalty is a prior, so one that is chosen on so many rows serves for more
_LEAST_VARIANCE = 1e-10  # of a principal component, as a share of the first one's. Less is rounding error
_TOLERANCE = 2e-2  # of the solver. Many fits are tried, and each starts from the last
_LINKS = {
    Normal: IDENTITY,
    Logistic: CUMULATIVE_LOGIT,
    CumulativeLogit: CUMULATIVE_LOGIT,
    MultinomialLogit: MULTINOMIAL_LOGIT,
    KnownBaseline: LOG_HAZARD_RATIO,
}


class Fitted(NamedTuple):
    model: Additive
    cost: float  # its held-out loss, to compare likelihoods by


def fit_additive(
    groups: list[Group], rows: FeatureRows, likelihood: Likelihood, strata: np.ndarray | None = None
) -> Fitted:
    """The penalties are chosen on rows that are spread over the `strata`: by default, over the outcomes."""
    if rows.sampling_weights is not None:
        likelihood = likelihood.weighted(rows.sampling_weights)
    allowances = _allowances(groups, len(likelihood.outcomes), _MOST_COEFFICIENTS // likelihood.n_scores)
    tuning = evenly_spread(likelihood.outcomes if strata is None else strata, _MOST_TUNING_ROWS)
    blocks = []
    rotations = []  # for each group: its own terms x those in the regression, or None if they are the same
    for group, allowance in zip(groups, allowances, strict=True):
        block = group.terms(rows.weights)
        rotation = _principal_axes(block[tuning], allowance) if group.n_terms > allowance else None
        rotations.append(rotation)
        blocks.append(block if rotation is None else block @ rotation)
    terms = np.hstack([np.ones((len(likelihood.outcomes), 1)), *blocks])
    sizes = [block.shape[1] for block in blocks]

    clusters = None if rows.clusters is None else rows.clusters[tuning]
    regression = Regression(terms[tuning], likelihood.on_rows(tuning), _TOLERANCE)
    choice = choose_penalties(regression, groups, sizes, clusters)
    fit = choice.fit
    if len(tuning) < len(terms):
        fit = Regression(terms, likelihood, _TOLERANCE).fit(choice.penalties, fit.as_start)
    return Fitted(_additive(fit, likelihood, groups, sizes, rotations), choice.cost)


def evenly_spread(outcomes: np.ndarray, n_rows: int) -> np.ndarray:
    """About so many rows, spread over the outcomes. If those are codes, each code is among them."""
    if len(outcomes) <= n_rows:
        return np.arange(len(outcomes))
    shuffled = np.random.default_rng(0).permutation(len(outcomes))
    by_outcome = shuffled[np.argsort(outcomes[shuffled], kind="stable")]
    rows = by_outcome[np.linspace(0, len(outcomes) - 1, n_rows).round().astype(int)]
    if outcomes.dtype.kind == "f":
        return np.sort(rows)
    return np.union1d(rows, np.unique(outcomes, return_index=True)[1])


def _allowances(groups: list[Group], n_rows: int, n_terms: int) -> list[int]:
    """How many terms each group may have. They share alike, and the larger get what the smaller leave."""
    allowances = [0] * len(groups)
    smallest_first = sorted(range(len(groups)), key=lambda at: groups[at].n_terms)
    for n_served, at in enumerate(smallest_first):
        share = (n_terms - sum(allowances)) // (len(groups) - n_served)
        allowances[at] = min(groups[at].n_terms, n_rows, share)
    return allowances


def _principal_axes(block: np.ndarray, n_axes: int) -> np.ndarray:
    """Term x axis. A ridge penalty shrinks the later axes most, and with an axis for each row nothing is lost."""
    is_wide = block.shape[1] > len(block)
    variances, axes = linalg.eigh(block @ block.T if is_wide else block.T @ block)  # the least first
    # Axes of equal variance stay or go together, since the order of the columns would choose among them.
    greatest_left_out = variances[-n_axes - 1] if n_axes < len(variances) else 0
    is_kept = variances > greatest_left_out + _LEAST_VARIANCE * variances[-1]
    if is_wide:
        return block.T @ axes[:, is_kept] / np.sqrt(variances[is_kept])
    return axes[:, is_kept]


def _additive(
    fit: Fit, likelihood: Likelihood, groups: list[Group], sizes: list[int], rotations: list[np.ndarray | None]
) -> Additive:
    """From coefficients to each effect's value at each level."""
    coefficients = fit.coefficients.T  # term x score
    if isinstance(likelihood, MultinomialLogit):
        coefficients = coefficients @ likelihood.contrasts
    intercepts, *by_group = np.split(coefficients, np.cumsum([1, *sizes])[:-1])
    values: dict[tuple[int, ...], np.ndarray] = {}
    for group, rotation, of_group in zip(groups, rotations, by_group, strict=True):
        if rotation is not None:
            of_group = rotation @ of_group
        by_piece = np.split(of_group, np.cumsum([piece.n_terms for piece in group.pieces])[:-1])
        for piece, of_piece in zip(group.pieces, by_piece, strict=True):
            values[piece.features] = values.get(piece.features, 0) + piece.effect(of_piece)
    link = _LINKS[type(likelihood)]
    cuts = np.r_[0, fit.baseline] if link == CUMULATIVE_LOGIT else fit.baseline
    return Additive(link, intercepts[0], cuts, [Effect(*item) for item in values.items()])
