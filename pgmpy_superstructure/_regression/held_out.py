"""A fit's loss on rows that are left out, without fitting again."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg

from .newton import Fit

_FOLDS_OF_CLUSTERS = 10  # each takes a factorisation
_LEAST_REMAINDER = 1e-9  # of a row whose leverage is 1


def held_out_loss(fit: Fit, clusters: np.ndarray | None = None) -> float:
    """Each row is scored after one Newton step towards the fit without it. For a normal outcome that is exact.

    Rows that share one of the `clusters` are left out together.
    """
    if clusters is None:
        shifts = _shifts_without_each_row(fit)
    else:
        shifts = _shifts_without_folds(fit, np.unique(clusters, return_inverse=True)[1] % _FOLDS_OF_CLUSTERS)
    return fit.regression.likelihood.held_out_loss(fit.scores + shifts, fit.baseline)


def _shifts_without_each_row(fit: Fit) -> np.ndarray:
    """Row x score: how far that step moves a row's scores."""
    slopes = fit.derivatives.slopes[:, :, None]
    variances = _score_variances(fit)
    remainders = np.eye(len(fit.coefficients)) - fit.derivatives.curvatures @ variances  # 1 - leverage
    if len(fit.coefficients) == 1:  # far quicker than a solver for each row
        return (variances * slopes / remainders.clip(min=_LEAST_REMAINDER))[:, :, 0]
    return (variances @ np.linalg.solve(remainders, slopes))[:, :, 0]


def _shifts_without_folds(fit: Fit, folds: np.ndarray) -> np.ndarray:
    """Likewise, if its whole fold is left out."""
    derivatives = fit.derivatives
    hessian = fit.factor @ fit.factor.T
    shifts = np.empty_like(derivatives.slopes)
    for fold in np.unique(folds):
        rows = folds == fold
        terms = fit.regression.terms[rows]
        weighted = derivatives.curvatures[rows, :, :, None] * terms[:, None, None]  # row x score x score x term
        own_hessian = np.tensordot(terms, weighted, (0, 0)).transpose(1, 0, 2, 3)
        gradient = derivatives.slopes[rows].T @ terms  # score x term
        step = np.linalg.solve(hessian - own_hessian.reshape(hessian.shape), gradient.ravel())
        shifts[rows] = terms @ step.reshape(gradient.shape).T
    return shifts


def _score_variances(fit: Fit) -> np.ndarray:
    """Row x score x score: how uncertain the fit leaves a row's scores."""
    terms = fit.regression.terms
    n_scores, n_terms = fit.coefficients.shape
    if n_scores == 1:
        return np.square(fit.whitened(terms.T)).sum(axis=0)[:, None, None]
    covariance = linalg.cho_solve((fit.factor, True), np.eye(len(fit.factor)), check_finite=False)
    blocks = covariance.reshape(n_scores, n_terms, n_scores, n_terms)
    variances = np.empty((len(terms), n_scores, n_scores))
    for first, second in combinations_with_replacement(range(n_scores), 2):
        variances[:, first, second] = np.einsum("rt,rt->r", terms @ blocks[first, :, second], terms)
        variances[:, second, first] = variances[:, first, second]
    return variances
