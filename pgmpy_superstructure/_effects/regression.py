"""A generalised linear model with a ridge penalty, and each row's influence on its coefficients.

statsmodels' penalised fits give no covariance, and it is not among the dependencies.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from .outcomes import Outcome

LEAST_PENALTY = 1e-8
"""Keeps the coefficients unique."""
_MOST_STEPS = 60
_LEAST_GAIN = 1e-7  # of a step, in twice the log-likelihood
_MOST_LEVERAGE = 0.99  # a unit that alone fixes a coefficient says nothing of its variance
_MOST_ROW_LEVERAGE = 0.75  # summed over a row's periods it can exceed 1, and one such row would decide the interval
_LEAST_NEW_SHARE = 1e-6  # of a candidate's information; with less, the terms that are there already give it


class Regression(NamedTuple):
    outcome: Outcome
    terms: np.ndarray  # record x term
    coefficients: np.ndarray
    residuals: np.ndarray  # record
    variances: np.ndarray  # record
    factor: np.ndarray  # the lower Cholesky factor of the penalised information

    @classmethod
    def fit(cls, outcome: Outcome, terms: np.ndarray, penalties: np.ndarray, start: np.ndarray) -> "Regression":
        """By Newton's method. `start` holds the first coefficients, and the others start at 0."""
        best = np.pad(start, (0, terms.shape[1] - len(start)))
        best_fit = -np.inf
        step = np.zeros_like(best)
        for _ in range(_MOST_STEPS):
            coefficients = best + step
            scores = terms @ coefficients
            fit = outcome.log_likelihood(scores) - penalties @ np.square(coefficients) / 2
            if not fit >= best_fit:  # the last step went too far
                step /= 2
                continue
            best = coefficients
            best_fit = fit
            means, variances = outcome.moments(scores)
            factor = linalg.cholesky((terms.T * variances) @ terms + np.diag(penalties), lower=True)
            gradient = (outcome.observed - means) @ terms - penalties * best
            step = linalg.cho_solve((factor, True), gradient)
            if step @ gradient < _LEAST_GAIN:
                break
        return cls(outcome, terms, best, outcome.observed - means, variances, factor)

    @property
    def dispersion(self) -> float:
        if not self.outcome.is_linear:
            return 1.0
        return np.square(self.residuals).sum() / max(1, len(self.terms) - self.terms.shape[1])

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        """From term x anything. The squared length of a whitened gradient is the model's own variance of its figure."""
        return linalg.solve_triangular(self.factor, vectors, lower=True, check_finite=False)

    def score_tests(self, blocks: list[np.ndarray]) -> np.ndarray:
        """For each block of record x term: the chi-squared that adding it would gain."""
        candidates = np.hstack(blocks)
        weighted = candidates * self.variances[:, None]
        explained = self.whitened(self.terms.T @ weighted)
        gradients = self.residuals @ candidates - self.whitened(self.residuals @ self.terms) @ explained
        statistics = []
        for own in np.split(np.arange(candidates.shape[1]), np.cumsum([block.shape[1] for block in blocks])[:-1]):
            information = candidates[:, own].T @ weighted[:, own]
            sizes, directions = np.linalg.eigh(information - explained[:, own].T @ explained[:, own])
            is_new = sizes > _LEAST_NEW_SHARE * np.trace(information)
            statistics.append((np.square(gradients[own] @ directions[:, is_new]) / sizes[is_new]).sum())
        return np.array(statistics) / max(self.dispersion, np.finfo(float).eps)

    def influences(self, units: np.ndarray | None) -> np.ndarray:
        """Unit x term, whitened, where each row is a unit unless `units` numbers them from 0.

        A fit follows its own rows, so their residuals are too small. Each is scaled up for its leverage, as in the HC2
        and CR2 estimators (Bell and McCaffrey 2002).
        """
        whitened = self.whitened(self.terms.T).T  # record x term
        owners = self.outcome.rows if units is None else units[self.outcome.rows]
        membership = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))  # unit x record
        influences = membership @ (whitened * self.residuals[:, None])
        rooted = whitened * np.sqrt(self.variances)[:, None]
        if units is None:
            leverages = membership @ np.square(rooted).sum(axis=1)
            return influences / np.sqrt(1 - leverages.clip(max=_MOST_ROW_LEVERAGE))[:, None]
        for unit, records in enumerate(np.split(membership.indices, membership.indptr[1:-1])):
            _, roots, directions = np.linalg.svd(rooted[records], full_matrices=False)
            stretches = 1 / np.sqrt(1 - np.square(roots).clip(max=_MOST_LEVERAGE)) - 1
            influences[unit] += (stretches * (directions @ influences[unit])) @ directions
        return influences
