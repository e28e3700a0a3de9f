"""The level that each patient has of her own, in each column.

To take off her mean takes off some of her noise too, and with few visits that leaves false links (Nickell 1981). So her
level is drawn instead, from what her rows and the other patients say of it under an autoregression, by stochastic EM.
What is left after a draw varies as her true deviations would.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.covariance import ledoit_wolf

from ..._core.constants import NONE
from ..._regression.dependence import dependence
from .autoregression import sparse_parents
from .grid import Grid

_ROUNDS = 4  # in which the links are chosen anew
_SWEEPS_A_ROUND = 15
_SERIES_A_TRAIT = 3  # with more traits, they would explain the levels away
_MOST_OVERSHOOT = 1.5  # of a sweep, in a term that has more rows than its series' others. From 2 on it would diverge
_RIDGE = 1e-6  # on the variances of standardised terms


class Levels(NamedTuple):
    """Of standardised terms. A level is what the patient's traits do not explain."""

    drawn: np.ndarray  # series x term
    noise_ratios: np.ndarray  # term: the variance that the levels would add to a step's noise, as a share of that
    prior_steps: np.ndarray  # term: the steps that say as much of a level as the other patients do

    @classmethod
    def of_none(cls, n_series: int, n_terms: int) -> "Levels":
        return cls(np.zeros((n_series, n_terms)), np.zeros(n_terms), np.ones(n_terms))


def have_levels(values: np.ndarray, grid: Grid) -> np.ndarray:
    """Term: the mean of all its earlier values predicts it, beyond the last one. `values` is row x term."""
    rows = np.flatnonzero(grid.depths > 1)
    if grid.n_series == 1 or not len(rows):
        return np.full(values.shape[1], grid.n_series > 1)
    totals = values.cumsum(axis=0) - values
    firsts = grid.firsts[grid.series]
    running_means = (totals - totals[firsts])[rows] / (rows - firsts[rows])[:, None]
    evidence = [
        dependence(own[rows, None], mean[:, None], np.column_stack([np.ones(len(rows)), own[rows - 1]]))
        for own, mean in zip(values.T, running_means.T, strict=True)
    ]
    return np.array(evidence) > math.log(len(rows))


def draw_levels(values: np.ndarray, traits: np.ndarray, grid: Grid, n_lags: int, rng: np.random.Generator) -> Levels:
    """`values` is row x term, standardised, with NaN in the gaps. `traits` is series x term."""
    n_terms = values.shape[1]
    is_known = ~np.isnan(values)
    earlier = [grid.earlier(lag) for lag in range(1, n_lags + 1)]
    is_whole = grid.has_past(n_lags)
    is_blank = np.hstack([~is_known, *(~is_known[rows] | (rows == NONE)[:, None] for rows in earlier)])  # as `windows`
    levels = grid.means(values)
    fixed = _with_closest(traits, levels)

    for sweep in range(_ROUNDS * _SWEEPS_A_ROUND):
        deviations = np.where(is_known, values - levels[grid.series], 0)
        padded = np.vstack([deviations, np.zeros(n_terms)])  # which NONE picks
        windows = np.hstack([deviations, *(padded[rows] for rows in earlier)])
        if sweep % _SWEEPS_A_ROUND == 0:
            found = sparse_parents(windows[is_whole], n_terms, least_gain=math.log(is_whole.sum()) / 2)
            # Each has its own last value too, whose slope a wrong level hides.
            parents = [sorted({*own, n_terms + term}) for term, own in enumerate(found)]
            is_used = np.column_stack([~is_blank[:, [term, *own]].any(axis=1) for term, own in enumerate(parents)])
            counts = grid.sums(is_used)  # series x term
            n_steps = np.rint(np.maximum(counts.mean(axis=1), counts.max(axis=1) / _MOST_OVERSHOOT))
        slopes = _slopes(windows, is_used, parents)
        noise = (deviations - windows @ slopes) * is_used
        passed_on = np.eye(n_terms) - slopes.reshape(-1, n_terms, n_terms).sum(axis=0)  # from a level to the noise
        own = levels - fixed @ np.linalg.lstsq(fixed, levels)[0]

        of_noise = _covariance(noise[is_whole]) / is_used[is_whole].mean().clip(min=_RIDGE)
        of_levels = _covariance(own)
        weighted = linalg.solve(of_noise, passed_on.T, assume_a="pos")
        start_precision, level_precision = map(linalg.inv, (_covariance(deviations[grid.firsts]), of_levels))
        gradients = grid.sums(noise) @ weighted + deviations[grid.firsts] @ start_precision - own @ level_precision
        for count in np.unique(n_steps):
            root = linalg.cholesky(count * passed_on @ weighted + start_precision + level_precision)
            alike = n_steps == count
            whitened = linalg.solve_triangular(root, gradients[alike].T, trans="T")
            levels[alike] += linalg.solve_triangular(root, whitened + rng.normal(size=whitened.shape)).T

    own = levels - fixed @ np.linalg.lstsq(fixed, levels)[0]
    noise_ratios = np.square(own @ passed_on).mean(axis=0) / np.diag(of_noise)
    return Levels(own, noise_ratios, 1 / (np.diag(passed_on @ weighted) * np.diag(of_levels)).clip(min=_RIDGE))


def _with_closest(traits: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Series x term: a constant, and as many traits as the series can bear."""
    closeness = np.abs(traits.T @ (means - means.mean(axis=0))).max(axis=1)
    closest = np.argsort(-closeness, kind="stable")[: len(means) // _SERIES_A_TRAIT]
    return np.column_stack([np.ones(len(means)), traits[:, closest]])


def _slopes(windows: np.ndarray, is_used: np.ndarray, parents: list[list[int]]) -> np.ndarray:
    """Window's term x present term. `is_used` is row x present term."""
    slopes = np.zeros((windows.shape[1], len(parents)))
    for term, own in enumerate(parents):
        terms = windows[:, own] * is_used[:, term, None]
        ridge = _RIDGE * len(terms) * np.eye(len(own))
        slopes[own, term] = np.linalg.solve(terms.T @ terms + ridge, terms.T @ windows[:, term])
    return slopes


def _covariance(values: np.ndarray) -> np.ndarray:
    """Of row x term, about 0. The correlations are shrunk, since there may be fewer patients than terms."""
    deviations = np.sqrt(np.square(values).mean(axis=0) + _RIDGE)
    correlations = ledoit_wolf(values / deviations, assume_centered=True)[0] + _RIDGE * np.eye(values.shape[1])
    return correlations * np.outer(deviations, deviations)
