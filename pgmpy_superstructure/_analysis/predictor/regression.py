"""A regression with a ridge penalty for each term, and its loss on rows that are left out one at a time."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .likelihoods import Derivatives, Likelihood, Normal

_MOST_STEPS = 50  # of Newton's method, which takes about 3 from a neighbouring fit, and 15 where states are separated
_MOST_HALVINGS = 30  # of a step that does not lower the loss
_TOLERANCE = 1e-2  # a step that gains less log-likelihood is the last. It leaves about the square of that
_FOLDS_OF_CLUSTERS = 10  # each takes a factorisation
_JITTER = 1e-9  # keeps the intercepts' part of the Hessian positive where every probability is 0 or 1


class Fit(NamedTuple):
    coefficients: np.ndarray  # score x term
    cuts: np.ndarray
    factor: np.ndarray  # the lower Cholesky factor of the Hessian in the coefficients, at the last step


class Regression:
    """`terms` is row x term, and the first is the constant 1. `penalties` holds each term's prior precision.

    Rows that share one of the `clusters` are left out together.
    """

    def __init__(self, terms: np.ndarray, likelihood: Likelihood, clusters: np.ndarray | None = None) -> None:
        self._folds = None if clusters is None else np.unique(clusters, return_inverse=True)[1] % _FOLDS_OF_CLUSTERS
        self._terms = terms
        self._likelihood = likelihood
        self._gram = terms.T @ terms if isinstance(likelihood, Normal) else None  # its Hessian never changes

    def fit(self, penalties: np.ndarray, start: Fit | None = None) -> Fit:
        """By Newton's method. scikit-learn has no cumulative logit, and keeps the Hessian to itself."""
        if start is None:
            coefficients = np.zeros((self._likelihood.n_scores, self._terms.shape[1]))
            coefficients[:, 0], cuts = self._likelihood.start()
        else:
            coefficients, cuts, _ = start
        n_coefficients = coefficients.size
        loss = self._penalised_loss(coefficients, cuts, penalties)
        for _ in range(_MOST_STEPS):
            derivatives = self._likelihood.derivatives(self._terms @ coefficients.T, cuts)
            slopes = derivatives.slopes.T @ self._terms + penalties * coefficients
            gradient = np.concatenate([slopes.ravel(), derivatives.cut_slopes])
            factor = linalg.cholesky(self._hessian(derivatives, penalties), lower=True, check_finite=False)
            step = linalg.cho_solve((factor, True), gradient, check_finite=False)
            earlier_loss = loss
            for _ in range(_MOST_HALVINGS):
                new_coefficients = coefficients - step[:n_coefficients].reshape(coefficients.shape)
                new_cuts = cuts - step[n_coefficients:]
                new_loss = self._penalised_loss(new_coefficients, new_cuts, penalties)
                if new_loss <= loss:
                    coefficients = new_coefficients
                    cuts = new_cuts
                    loss = new_loss
                    break
                step /= 2
            if self._gram is not None or earlier_loss - loss < _TOLERANCE:
                break
        return Fit(coefficients, cuts, factor[:n_coefficients, :n_coefficients])

    def held_out_loss(self, fit: Fit) -> float:
        """Each row is scored after one Newton step towards the fit without it. For a normal target that is exact."""
        scores = self._terms @ fit.coefficients.T
        derivatives = self._likelihood.derivatives(scores, fit.cuts)
        if self._folds is not None:
            shifts = self._shifts_without(self._folds, fit, derivatives)
            return self._likelihood.held_out_loss(scores + shifts, fit.cuts)
        variances = self._score_variances(fit)
        remainders = np.eye(scores.shape[1]) - derivatives.curvatures @ variances  # 1 - leverage
        if scores.shape[1] == 1:  # far quicker than a solver for each row
            shifts = variances * derivatives.slopes[:, :, None] / remainders.clip(min=_JITTER)
        else:
            shifts = variances @ np.linalg.solve(remainders, derivatives.slopes[:, :, None])
        return self._likelihood.held_out_loss(scores + shifts[:, :, 0], fit.cuts)

    def _shifts_without(self, folds: np.ndarray, fit: Fit, derivatives: Derivatives) -> np.ndarray:
        """Row x score: how far that step moves a row's scores, if its whole fold is left out."""
        hessian = fit.factor @ fit.factor.T
        shifts = np.empty_like(derivatives.slopes)
        for fold in np.unique(folds):
            rows = folds == fold
            terms = self._terms[rows]
            weighted = derivatives.curvatures[rows, :, :, None] * terms[:, None, None]  # row x score x score x term
            own_hessian = np.tensordot(terms, weighted, (0, 0)).transpose(1, 0, 2, 3)
            gradient = derivatives.slopes[rows].T @ terms  # score x term
            step = np.linalg.solve(hessian - own_hessian.reshape(hessian.shape), gradient.ravel())
            shifts[rows] = terms @ step.reshape(gradient.shape).T
        return shifts

    def _penalised_loss(self, coefficients: np.ndarray, cuts: np.ndarray, penalties: np.ndarray) -> float:
        loss = self._likelihood.loss(self._terms @ coefficients.T, cuts)
        return loss + (penalties * np.square(coefficients)).sum() / 2

    def _hessian(self, derivatives: Derivatives, penalties: np.ndarray) -> np.ndarray:
        """Its lower triangle, for the coefficients of each score in turn, and then the cuts."""
        diagonal = np.tile(penalties + _JITTER, self._likelihood.n_scores)
        if self._gram is not None:
            return self._gram + np.diag(diagonal)
        hessian = linalg.block_diag(np.diag(diagonal), derivatives.cut_curvatures)
        for first, second in combinations_with_replacement(range(self._likelihood.n_scores), 2):
            weighted = derivatives.curvatures[:, first, second, None] * self._terms
            hessian[self._places(second), self._places(first)] += self._terms.T @ weighted
        if derivatives.mixed_curvatures is not None:
            hessian[len(diagonal) :, : len(diagonal)] = derivatives.mixed_curvatures @ self._terms
        return hessian

    def _score_variances(self, fit: Fit) -> np.ndarray:
        """Row x score x score: how uncertain the fit leaves a row's scores."""
        n_scores = self._likelihood.n_scores
        if n_scores == 1:
            whitened = linalg.solve_triangular(fit.factor, self._terms.T, lower=True, check_finite=False)
            return np.square(whitened).sum(axis=0)[:, None, None]
        covariance = linalg.cho_solve((fit.factor, True), np.eye(len(fit.factor)), check_finite=False)
        variances = np.empty((len(self._terms), n_scores, n_scores))
        for first, second in combinations_with_replacement(range(n_scores), 2):
            block = covariance[self._places(first), self._places(second)]
            variances[:, first, second] = np.einsum("rt,rt->r", self._terms @ block, self._terms)
            variances[:, second, first] = variances[:, first, second]
        return variances

    def _places(self, score: int) -> slice:
        n_terms = self._terms.shape[1]
        return slice(score * n_terms, (score + 1) * n_terms)
