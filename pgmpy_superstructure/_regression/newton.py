"""The one solver: Newton's method for any likelihood, with a ridge penalty on each term.

scikit-learn has no ordered or hazard model and keeps its Hessian to itself. statsmodels' penalised fits give no
covariance. The compiled scores have solvers of their own, which tests hold against this one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from .likelihood import Derivatives, Likelihood, Start

_MOST_STEPS = 100  # it takes about 3 from a neighbouring fit, and 15 where states are separated
_MOST_HALVINGS = 30  # of a step that does not lower the loss
# Added to the Hessian's diagonal. The first keeps it positive where every probability is 0 or 1, and the others are
# tried in turn where rounding has undone that.
_JITTERS = (1e-9, 1e-6, 1e-3, 1.0)


class Regression:
    """`terms` is row x term. A fit ends with the first step that promises to lower twice the loss by under `tolerance`.

    That step leaves about the square of its gain.
    """

    def __init__(self, terms: np.ndarray, likelihood: Likelihood, tolerance: float) -> None:
        self.terms = terms
        self.likelihood = likelihood
        self._tolerance = tolerance
        self._fixed_hessian: np.ndarray | None = None  # of a quadratic loss

    def fit(self, penalties: np.ndarray | float, start: Start | None = None) -> "Fit":
        """`penalties` holds the prior precision of each term's coefficients, or one for all."""
        point = self._flat(start or self.likelihood.start())
        n_coefficients = self.likelihood.n_scores * self.terms.shape[1]
        precisions = self._precisions(penalties, len(point))
        derivatives = self.likelihood.derivatives(*self._scores_and_baseline(point))
        loss = derivatives.loss + precisions @ np.square(point) / 2
        factor = np.zeros((0, 0))
        for _ in range(_MOST_STEPS if len(point) else 0):
            gradient = self._gradient(derivatives) + precisions * point
            factor, step = _solved(self._hessian(derivatives), precisions, gradient)
            if self.likelihood.is_quadratic or step @ gradient < self._tolerance:
                point = point - step if self._loss(precisions, point - step) <= loss else point
                break
            for _ in range(_MOST_HALVINGS):
                with np.errstate(all="ignore"):  # a wild step is refused below
                    trial = self.likelihood.derivatives(*self._scores_and_baseline(point - step))
                    trial_loss = trial.loss + precisions @ np.square(point - step) / 2
                if trial_loss <= loss:
                    point, derivatives, loss = point - step, trial, trial_loss
                    break
                step /= 2
            else:
                break
        return Fit(self, *self._parts(point), factor[:n_coefficients, :n_coefficients])

    def loss(self, penalties: np.ndarray | float, at: Start) -> float:
        """With the penalties."""
        point = self._flat(at)
        return self._loss(self._precisions(penalties, len(point)), point)

    def _flat(self, start: Start) -> np.ndarray:
        """A *point*: the coefficients of each score in turn, and then the baseline."""
        coefficients = np.zeros((self.likelihood.n_scores, self.terms.shape[1]))
        coefficients[:, : start.coefficients.shape[1]] = start.coefficients
        return np.concatenate([coefficients.ravel(), start.baseline])

    def _parts(self, point: np.ndarray) -> Start:
        shape = self.likelihood.n_scores, self.terms.shape[1]
        return Start(point[: shape[0] * shape[1]].reshape(shape), point[shape[0] * shape[1] :])

    def _precisions(self, penalties: np.ndarray | float, n_parameters: int) -> np.ndarray:
        """For each entry of a point. The baseline has no penalty."""
        precisions = np.zeros(n_parameters)
        self._parts(precisions).coefficients[:] = penalties
        return precisions

    def _scores_and_baseline(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        coefficients, baseline = self._parts(point)
        return self.terms @ coefficients.T, baseline

    def _loss(self, precisions: np.ndarray, point: np.ndarray) -> float:
        return self.likelihood.loss(*self._scores_and_baseline(point)) + precisions @ np.square(point) / 2

    def _gradient(self, derivatives: Derivatives) -> np.ndarray:
        gradient = (derivatives.slopes.T @ self.terms).ravel()
        return gradient if derivatives.in_baseline is None else np.append(gradient, derivatives.in_baseline.slopes)

    def _hessian(self, derivatives: Derivatives) -> np.ndarray:
        """Without the penalties. Only its lower triangle counts."""
        if self._fixed_hessian is not None:
            return self._fixed_hessian
        hessian = derivatives.hessian(self.terms)
        if self.likelihood.is_quadratic:
            self._fixed_hessian = hessian
        if derivatives.in_baseline is None:
            return hessian
        n_terms = len(hessian)
        whole = np.zeros(2 * [n_terms + len(derivatives.in_baseline.slopes)])
        whole[:n_terms, :n_terms] = hessian
        whole[n_terms:, :n_terms] = derivatives.in_baseline.mixed_curvatures(self.terms)
        whole[n_terms:, n_terms:] = derivatives.in_baseline.curvatures
        return whole


def _solved(hessian: np.ndarray, precisions: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The penalised Hessian's Cholesky factor in a lower triangle, and Newton's step."""
    for jitter in _JITTERS:
        factor, step, failure = linalg.lapack.dposv(hessian + np.diag(precisions + jitter), gradient, lower=True)
        if not failure:
            return factor, step
    raise np.linalg.LinAlgError("A regression's Hessian is not positive definite.")


@dataclass(frozen=True, eq=False)
class Fit:
    regression: Regression
    coefficients: np.ndarray  # score x term
    baseline: np.ndarray
    _factor: np.ndarray  # only its lower triangle counts

    @property
    def as_start(self) -> Start:
        return Start(self.coefficients, self.baseline)

    @cached_property
    def scores(self) -> np.ndarray:
        """Row x score."""
        return self.regression.terms @ self.coefficients.T

    @cached_property
    def derivatives(self) -> Derivatives:
        return self.regression.likelihood.derivatives(self.scores, self.baseline)

    @cached_property
    def factor(self) -> np.ndarray:
        """The lower Cholesky factor of the penalised Hessian in the coefficients, as it was before the last step."""
        return np.tril(self._factor)

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        """From coefficient x anything. The squared length of a whitened gradient is the variance of its figure."""
        return linalg.solve_triangular(self._factor, vectors, lower=True, check_finite=False)

    def drawn_coefficients(self, rng: np.random.Generator) -> np.ndarray:
        """Of the only score: from the normal approximation to their posterior, where the dispersion is 1."""
        return self.coefficients[0] + np.linalg.solve(self.factor.T, rng.normal(size=self.coefficients.size))
