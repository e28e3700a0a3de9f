"""Standard errors and tests by the sandwich estimator, for a fit with one score and no baseline.

Here a weight is no frequency: it says how much a row is to count, and the row is still one observation.

The regression's own rows are *records*, since a row of the table may have one for each period of its follow-up.

A fit follows its records, so their residuals are too small. Each is scaled up for its leverage, as in the HC2 and CR2
estimators of Bell and McCaffrey (2002). A figure is given by its `gradient` in the coefficients, and by `sampling`:
each row's own part in its error, as one of the rows that the figure is a mean of.
"""

import math
from itertools import pairwise, starmap

import numpy as np
from scipy import linalg, sparse

from .newton import Fit

_MOST_ROW_LEVERAGE = 0.75  # summed over a row's periods it can exceed 1, and one such row would decide the interval
_MOST_CLUSTER_LEVERAGE = 0.99  # a cluster that alone fixes a coefficient says nothing of its variance

_LEAST_NEW_SHARE = 1e-6  # of a candidate's information; with less, the terms that are there already give it


def _variances(fit: Fit) -> np.ndarray:
    """Record: its information, times its weight."""
    if len(fit.coefficients) > 1 or len(fit.baseline):
        raise NotImplementedError("Sandwich errors take one score and no baseline.")
    return fit.derivatives.curvatures[:, 0, 0]


def _dispersion(fit: Fit) -> float:
    if not fit.regression.likelihood.is_quadratic:
        return 1.0
    n_records, n_terms = fit.regression.terms.shape
    return 2 * fit.derivatives.loss / fit.regression.likelihood.weights.mean() / max(1, n_records - n_terms)


def _parts_by_model(fit: Fit, whitened_terms: np.ndarray, whitened_gradient: np.ndarray) -> np.ndarray:
    """Record: its part in a figure's variance, if the model is right."""
    spreads = _dispersion(fit) * _variances(fit) * fit.regression.likelihood.weights
    return spreads * np.square(whitened_terms @ whitened_gradient)


def _by_model(fit: Fit, whitened_terms: np.ndarray, whitened_gradient: np.ndarray) -> float:
    """The sandwich is too small where an arm or an event is rare, and this is its floor."""
    size = np.abs(whitened_gradient).max() or 1.0  # keeps squares within range
    unit = whitened_gradient / size
    by_prior = unit @ unit - _variances(fit) @ np.square(whitened_terms @ unit)
    return size * math.sqrt(_parts_by_model(fit, whitened_terms, unit).sum() + _dispersion(fit) * max(0, by_prior))


class RowErrors:
    """For independent rows."""

    def __init__(self, fit: Fit, rows: np.ndarray, n_rows: int) -> None:
        """`rows` has each record's."""
        self._fit = fit
        self._terms = whitened = fit.whitened(fit.regression.terms.T).T  # record x term
        self._records = records = membership(rows, n_rows)
        leverages = (records @ (np.square(whitened).sum(axis=1) * _variances(fit))).clip(max=_MOST_ROW_LEVERAGE)
        self._influences = records @ (whitened * -fit.derivatives.slopes) / np.sqrt(1 - leverages)[:, None]
        n_records, n_terms = whitened.shape
        self._freedom = max(1, n_records - n_terms) if fit.regression.likelihood.is_quadratic else math.inf

    def of(self, gradient: np.ndarray, sampling: np.ndarray) -> tuple[float, float]:
        whitened = self._fit.whitened(gradient)
        sandwich = math.hypot(*(self._influences @ whitened + sampling))
        return max(sandwich, _by_model(self._fit, self._terms, whitened)), min(
            self._freedom, self._of_weights(whitened)
        )

    def _of_weights(self, whitened: np.ndarray) -> float:
        """Satterthwaite's degrees of freedom, which are few if a few heavy rows decide the figure."""
        if np.ptp(self._fit.regression.likelihood.weights) == 0 or not whitened.any():
            return math.inf
        parts = self._records @ _parts_by_model(self._fit, self._terms, whitened / np.abs(whitened).max())
        return max(1.0, parts.sum() ** 2 / (parts @ parts)) if parts.any() else math.inf


class ClusterErrors:
    """For rows that come in `clusters`, which are numbered from 0."""

    def __init__(self, fit: Fit, rows: np.ndarray, clusters: np.ndarray, is_paired: bool) -> None:
        """If `is_paired`, the treatment varies within clusters, so its error may truly be less than the model's."""
        self._fit = fit
        self._clusters = clusters
        self._is_paired = is_paired
        self._terms = whitened = fit.whitened(fit.regression.terms.T).T  # record x term
        records = membership(clusters[rows], clusters.max() + 1)
        self._influences = records @ (whitened * -fit.derivatives.slopes)  # cluster x term

        # Each cluster informs a few directions among the coefficients, and has a leverage in each.
        rooted = whitened * np.sqrt(_variances(fit))[:, None]
        parts = [
            np.linalg.svd(rooted[own], full_matrices=False) for own in np.split(records.indices, records.indptr[1:-1])
        ]
        self._directions = np.vstack([part.Vh for part in parts])  # direction x term
        self._leverages = np.square(np.concatenate([part.S for part in parts])).clip(max=_MOST_CLUSTER_LEVERAGE)
        owners = np.repeat(np.arange(len(parts)), [len(part.S) for part in parts])
        self._own_directions = membership(owners, len(parts))  # cluster x direction
        stretches = 1 / np.sqrt(1 - self._leverages) - 1
        lengths = (self._directions * self._influences[owners]).sum(axis=1)
        self._influences += self._own_directions @ (self._directions * (stretches * lengths)[:, None])

    def of(self, gradient: np.ndarray, sampling: np.ndarray) -> tuple[float, float]:
        whitened = self._fit.whitened(gradient)
        error = math.hypot(*(self._influences @ whitened + np.bincount(self._clusters, sampling)))
        if not self._is_paired:
            error = max(error, _by_model(self._fit, self._terms, whitened))
        return error, self._freedom(whitened / (np.abs(whitened).max() or 1))

    def _freedom(self, whitened: np.ndarray) -> float:
        """Satterthwaite's, which is small if few clusters inform the figure.

        The clusters' parts in the error have the covariance diag(own) - shared @ shared.T, under the model.
        """
        lengths = self._directions @ whitened
        own = self._own_directions @ (np.square(lengths) * self._leverages / (1 - self._leverages))
        factors = lengths * self._leverages / np.sqrt(1 - self._leverages)
        shared = self._own_directions @ (self._directions * factors[:, None])  # cluster x term
        shared_squares = np.square(shared).sum(axis=1)
        trace = (own - shared_squares).sum()
        trace_of_square = own @ (own - 2 * shared_squares) + np.square(shared.T @ shared).sum()
        return max(1.0, trace**2 / trace_of_square) if trace_of_square > 0 else 1.0


def score_tests(fit: Fit, blocks: list[np.ndarray], clusters: np.ndarray | None) -> np.ndarray:
    """For each block of record x term: the chi-squared that adding it would gain.

    With `clusters`, which has each record's, it is no more than the variance between those bears out.
    """
    terms = fit.regression.terms
    variances = _variances(fit)
    weights = fit.regression.likelihood.weights
    dispersion = _dispersion(fit)
    candidates = np.vstack([block.T for block in blocks])  # term x record, so that a block is one run of memory
    sizes = np.square(candidates) @ variances
    candidates -= linalg.cho_solve((fit.factor, True), (terms.T * variances) @ candidates.T).T @ terms.T
    slopes = fit.derivatives.slopes[:, 0]
    gradient = candidates @ slopes
    by_cluster = None if clusters is None else membership(clusters, clusters.max() + 1) @ (candidates * slopes).T
    spreads = dispersion * variances * weights

    statistics = []
    for own in starmap(slice, pairwise(np.cumsum([0, *(block.shape[1] for block in blocks)]))):
        covariances = [(candidates[own] * spreads) @ candidates[own].T]
        if by_cluster is not None:
            covariances.append(by_cluster[:, own].T @ by_cluster[:, own])
        least = _LEAST_NEW_SHARE * sizes[own].sum() * max(dispersion, np.finfo(float).eps)
        statistics.append(min(_chi_squared(gradient[own], matrix, least) for matrix in covariances))
    return np.array(statistics)


def _chi_squared(gradient: np.ndarray, covariance: np.ndarray, least_variance: float) -> float:
    variances, directions = np.linalg.eigh(covariance)
    is_new = variances > least_variance
    return (np.square(gradient @ directions[:, is_new]) / variances[is_new]).sum()


def membership(owners: np.ndarray, n_owners: int) -> sparse.csr_array:
    """Owner x record."""
    return sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))), shape=(n_owners, len(owners)))
