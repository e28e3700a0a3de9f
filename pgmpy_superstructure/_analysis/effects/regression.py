"""A generalised linear model with a ridge penalty.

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
_LEAST_NEW_SHARE = 1e-6  # of a candidate's information; with less, the terms that are there already give it


class Regression(NamedTuple):
    outcome: Outcome
    terms: np.ndarray  # record x term
    coefficients: np.ndarray
    residuals: np.ndarray  # record
    variances: np.ndarray  # record: its information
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
            residuals, variances = outcome.derivatives(scores)
            factor = linalg.cholesky((terms.T * variances) @ terms + np.diag(penalties), lower=True)
            gradient = residuals @ terms - penalties * best
            step = linalg.cho_solve((factor, True), gradient)
            if step @ gradient < _LEAST_GAIN:
                break
        return cls(outcome, terms, best, residuals, variances, factor)

    @property
    def dispersion(self) -> float:
        if not self.outcome.is_linear:
            return 1.0
        return np.square(self.residuals).sum() / max(1, len(self.terms) - self.terms.shape[1])

    def drawn_coefficients(self, rng: np.random.Generator) -> np.ndarray:
        """From the normal approximation to their posterior, where the dispersion is 1."""
        return self.coefficients + np.linalg.solve(self.factor.T, rng.normal(size=len(self.coefficients)))

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        """From term x anything. The squared length of a whitened gradient is the model's own variance of its figure."""
        return linalg.solve_triangular(self.factor, vectors, lower=True, check_finite=False)

    def score_tests(self, blocks: list[np.ndarray], clusters: np.ndarray | None) -> np.ndarray:
        """For each block of record x term: the chi-squared that adding it would gain.

        With `clusters`, which has each row's, it is no more than the variance between those bears out.
        """
        candidates = np.hstack(blocks)
        sizes = self.variances @ np.square(candidates)
        explained = linalg.cho_solve((self.factor, True), (self.terms.T * self.variances) @ candidates)
        candidates -= self.terms @ explained
        slopes = candidates * self.residuals[:, None]  # record x term
        by_cluster = None if clusters is None else membership(clusters[self.outcome.rows], clusters.max() + 1) @ slopes
        statistics = []
        for own in np.split(np.arange(len(sizes)), np.cumsum([block.shape[1] for block in blocks])[:-1]):
            covariances = [self.dispersion * (candidates[:, own].T * self.variances) @ candidates[:, own]]
            if by_cluster is not None:
                covariances.append(by_cluster[:, own].T @ by_cluster[:, own])
            least = _LEAST_NEW_SHARE * sizes[own].sum() * max(self.dispersion, np.finfo(float).eps)
            statistics.append(min(_chi_squared(slopes[:, own].sum(axis=0), matrix, least) for matrix in covariances))
        return np.array(statistics)


def _chi_squared(gradient: np.ndarray, covariance: np.ndarray, least_variance: float) -> float:
    variances, directions = np.linalg.eigh(covariance)
    is_new = variances > least_variance
    return (np.square(gradient @ directions[:, is_new]) / variances[is_new]).sum()


def membership(owners: np.ndarray, n_owners: int) -> sparse.csr_array:
    """Owner x record."""
    return sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))), shape=(n_owners, len(owners)))
