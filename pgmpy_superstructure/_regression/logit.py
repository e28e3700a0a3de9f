"""The logistic likelihoods: of two states, of ordered states, and of states in no order. Outcomes are codes from 0."""

import functools
from functools import cached_property

import numpy as np
from scipy import linalg, special

from .bases import products
from .likelihood import Derivatives, Likelihood, Start
from .probit import EndDerivatives

_MOST_SCORES_IN_PAIRS = 4  # with more, a product for each pair of scores takes longer than two large ones
_BLOCK_CELLS = 2**22  # of the array that a multinomial Hessian is summed from at a time: 32 MiB


class Logistic(Likelihood):
    """The score is the log odds of 1 against 0."""

    def start(self) -> Start:
        share = (self.weights @ self.outcomes + 0.5) / (self.weights.sum() + 1)  # never 0 or 1
        return Start(special.logit([[share]]))

    def loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        return -self.weights @ special.log_expit((2.0 * self.outcomes - 1) * scores[:, 0])

    def derivatives(self, scores: np.ndarray, baseline: np.ndarray) -> Derivatives:
        means = special.expit(scores[:, 0])
        slopes = self.weights * (means - self.outcomes)
        return Derivatives(self.loss(scores, baseline), slopes, self.weights * means * (1 - means))


class CumulativeLogit(Likelihood):
    """P(code <= k) = expit(cut k - score). The first cut is 0, and the others are the baseline. Each code occurs."""

    def start(self) -> Start:
        logits = special.logit(np.bincount(self.outcomes, self.weights).cumsum()[:-1] / self.weights.sum())
        return Start(-logits[None, :1], logits[1:] - logits[0])

    def loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        if (np.diff(baseline, prepend=0) <= 0).any():
            return np.inf
        lower, upper = self._limits(scores, baseline)
        # This form of expit(upper) - expit(lower) keeps its precision in both tails.
        logs = special.log_expit(upper) + special.log_expit(-lower) + np.log(-np.expm1(lower - upper))
        return -self.weights @ logs

    def derivatives(self, scores: np.ndarray, baseline: np.ndarray) -> Derivatives:
        lower, upper = self._limits(scores, baseline)
        below = special.expit(lower)
        above = special.expit(-upper)
        widening = np.exp(lower - upper) / -np.expm1(lower - upper)  # the slope of the last logarithm in `loss`
        of_width = widening * (1 + widening)
        ends = EndDerivatives(
            in_lower=-below - widening,
            in_upper=above + widening,
            lower_information=below * (1 - below) + of_width,
            upper_information=above * (1 - above) + of_width,
            shared_information=-of_width,
        )
        in_cuts = ends.in_cuts(self.outcomes, self.weights, n_cuts=1 + len(baseline), n_fixed=1)
        curvatures = below * (1 - below) + above * (1 - above)
        return Derivatives(
            self.loss(scores, baseline), self.weights * (above - below), self.weights * curvatures, in_cuts
        )

    def _limits(self, scores: np.ndarray, baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Row: the cuts on either side of its state, less its score."""
        limits = np.concatenate([[-np.inf, 0], baseline, [np.inf]])
        return limits[self.outcomes] - scores[:, 0], limits[self.outcomes + 1] - scores[:, 0]


class MultinomialLogit(Likelihood):
    """The scores are orthonormal contrasts of the states' logits, so a penalty treats all states alike."""

    def __init__(self, outcomes: np.ndarray, weights: np.ndarray | None = None, n_states: int | None = None) -> None:
        super().__init__(outcomes, weights)
        self.contrasts = _contrasts(n_states or int(outcomes.max()) + 1)  # score x state
        self.n_scores = len(self.contrasts)

    def start(self) -> Start:
        """Only if each state occurs."""
        return Start(self.contrasts @ np.log(np.bincount(self.outcomes, self.weights))[:, None])

    def loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        return self._loss_of(log_softmax(scores @ self.contrasts))

    def derivatives(self, scores: np.ndarray, baseline: np.ndarray) -> Derivatives:
        logs = log_softmax(scores @ self.contrasts)
        return _MultinomialDerivatives(self._loss_of(logs), np.exp(logs), self)

    def _loss_of(self, log_probabilities: np.ndarray) -> float:
        return -self.weights @ log_probabilities[np.arange(len(self.outcomes)), self.outcomes]


class _MultinomialDerivatives(Derivatives):
    """A row's curvatures are the covariances of the contrasts. With many states, there is no room to hold them all."""

    def __init__(self, loss: float, probabilities: np.ndarray, likelihood: MultinomialLogit) -> None:
        self._contrasts = likelihood.contrasts
        self._weights = likelihood.weights
        self._probabilities = probabilities  # row x state
        self._means = probabilities @ self._contrasts.T  # row x score
        self.loss = loss
        self.slopes = self._weights[:, None] * (self._means - self._contrasts.T[likelihood.outcomes])
        self.in_baseline = None

    @cached_property
    def curvatures(self) -> np.ndarray:  # type: ignore[override]
        n_scores = len(self._contrasts)
        squares = self._probabilities @ products(self._contrasts.T, self._contrasts.T)
        covariances = squares.reshape(-1, n_scores, n_scores) - self._means[:, :, None] * self._means[:, None, :]
        return self._weights[:, None, None] * covariances

    def hessian(self, terms: np.ndarray) -> np.ndarray:
        n_scores, n_states = self._contrasts.shape
        n_terms = terms.shape[1]
        if n_scores <= _MOST_SCORES_IN_PAIRS:
            return super().hessian(terms)
        by_state = np.zeros((n_states * n_terms, n_terms))  # the terms' products, weighted by each state's probability
        of_means = np.zeros((n_scores * n_terms, n_scores * n_terms))
        block_size = 1 + _BLOCK_CELLS // len(by_state)
        for first in range(0, len(terms), block_size):
            rows = slice(first, first + block_size)
            rooted = terms[rows] * np.sqrt(self._weights[rows, None])
            by_state += products(self._probabilities[rows], rooted).T @ rooted
            with_means = products(self._means[rows], rooted)
            of_means += with_means.T @ with_means
        halfway = by_state.reshape(n_states, n_terms, 1, n_terms) * self._contrasts.T[:, None, :, None]
        return (self._contrasts @ halfway.reshape(n_states, -1)).reshape(of_means.shape) - of_means


@functools.lru_cache(maxsize=32)
def _contrasts(n_states: int) -> np.ndarray:
    return linalg.helmert(n_states)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    """Along the last axis. That goes first meanwhile, since NumPy is slow along a short last axis, and SciPy slower."""
    by_state = np.moveaxis(logits, -1, 0).astype(float, order="C")
    by_state -= by_state.max(axis=0)
    by_state -= np.log(np.exp(by_state).sum(axis=0))
    return np.moveaxis(by_state, 0, -1)
