"""How a row's scores give the distribution of its target: a normal, a logit or a hazard."""

from typing import ClassVar, NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from ..._network.nodes.hazard import LARGEST_LOG

_LEAST_PROBABILITY = 1e-300  # keeps a logarithm finite


class Derivatives(NamedTuple):
    """Of the loss. Only a cumulative logit of over two states has cuts to fit."""

    slopes: np.ndarray  # row x score
    curvatures: np.ndarray  # row x score x score
    cut_slopes: np.ndarray = np.empty(0)  # cut
    cut_curvatures: np.ndarray = np.empty((0, 0))  # cut x cut
    mixed_curvatures: sparse.csr_array | None = None  # cut x row: by a cut and by the row's score


class Likelihood:
    """Of some rows' outcomes. `scores` are row x score, and a loss is minus a log-likelihood."""

    link: ClassVar[str]

    def __init__(self, outcomes: np.ndarray) -> None:
        self.outcomes = outcomes  # row: a number with variance 1, or a code from 0. Each code occurs

    @property
    def n_scores(self) -> int:
        return 1

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        """The intercepts and the cuts that fit best with no terms."""
        raise NotImplementedError

    def loss(self, scores: np.ndarray, cuts: np.ndarray) -> float:
        raise NotImplementedError

    def derivatives(self, scores: np.ndarray, cuts: np.ndarray) -> Derivatives:
        raise NotImplementedError

    def held_out_loss(self, scores: np.ndarray, cuts: np.ndarray) -> float:
        return self.loss(scores, cuts)


class Normal(Likelihood):
    link = "identity"

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([self.outcomes.mean()]), np.empty(0)

    def loss(self, scores: np.ndarray, cuts: np.ndarray) -> float:
        return np.square(scores[:, 0] - self.outcomes).sum() / 2

    def derivatives(self, scores: np.ndarray, cuts: np.ndarray) -> Derivatives:
        return Derivatives(scores - self.outcomes[:, None], np.ones((len(scores), 1, 1)))

    def held_out_loss(self, scores: np.ndarray, cuts: np.ndarray) -> float:
        """At the variance of these errors, so that it is in the same unit as the others'."""
        variance = 2 * self.loss(scores, cuts) / len(scores)
        return len(scores) / 2 * np.log(max(variance, _LEAST_PROBABILITY))


class CumulativeLogit(Likelihood):
    """P(code <= k) = expit(cut k - score). The first cut is 0, so two states make a logistic regression."""

    link = "cumulative logit"

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        logits = special.logit(np.bincount(self.outcomes).cumsum()[:-1] / len(self.outcomes))
        return -logits[:1], logits[1:] - logits[0]

    def loss(self, scores: np.ndarray, cuts: np.ndarray) -> float:
        if (np.diff(cuts, prepend=0) <= 0).any():
            return np.inf
        lower, upper = self._limits(scores, cuts)
        # This form of expit(upper) - expit(lower) keeps its precision in both tails.
        logs = special.log_expit(upper) + special.log_expit(-lower) + np.log(-np.expm1(lower - upper))
        return -logs.sum()

    def derivatives(self, scores: np.ndarray, cuts: np.ndarray) -> Derivatives:
        lower, upper = self._limits(scores, cuts)
        below = special.expit(lower)
        above = special.expit(-upper)
        lower_density = below * (1 - below)
        upper_density = above * (1 - above)
        slopes = (above - below)[:, None]
        curvatures = (lower_density + upper_density)[:, None, None]
        if not len(cuts):
            return Derivatives(slopes, curvatures)

        # Cut x row: the cut is the lower limit of the row's state, or the upper one.
        n_rows = len(scores)
        is_state = sparse.csr_array((np.ones(n_rows), (self.outcomes, np.arange(n_rows))))
        is_lower = is_state[2:]
        is_upper = is_state[1:-1]
        width_slopes = np.exp(lower - upper) / -np.expm1(lower - upper)
        width_curvatures = width_slopes * (1 + width_slopes)
        widens = is_upper - is_lower
        cut_slopes = is_lower @ below - is_upper @ above - widens @ width_slopes
        mixed_curvatures = sparse.csr_array(-(is_lower * lower_density) - is_upper * upper_density)
        cut_curvatures = ((widens * width_curvatures) @ widens.T).toarray() - np.diag(mixed_curvatures.sum(axis=1))
        return Derivatives(slopes, curvatures, cut_slopes, cut_curvatures, mixed_curvatures)

    def _limits(self, scores: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Row: the cuts on either side of its state, less its score."""
        limits = np.concatenate([[-np.inf, 0], cuts, [np.inf]])
        return limits[self.outcomes] - scores[:, 0], limits[self.outcomes + 1] - scores[:, 0]


class MultinomialLogit(Likelihood):
    """The scores are orthonormal contrasts of the states' logits, so the penalty treats all states alike."""

    link = "multinomial logit"

    def __init__(self, outcomes: np.ndarray) -> None:
        super().__init__(outcomes)
        self.contrasts = linalg.helmert(outcomes.max() + 1)  # score x state

    @property
    def n_scores(self) -> int:
        return len(self.contrasts)

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        return self.contrasts @ np.log(np.bincount(self.outcomes)), np.empty(0)

    def loss(self, scores: np.ndarray, cuts: np.ndarray) -> float:
        logs = special.log_softmax(scores @ self.contrasts, axis=1)
        return -logs[np.arange(len(scores)), self.outcomes].sum()

    def derivatives(self, scores: np.ndarray, cuts: np.ndarray) -> Derivatives:
        probabilities = special.softmax(scores @ self.contrasts, axis=1)  # row x state
        means = probabilities @ self.contrasts.T  # row x score
        products = np.einsum("ak,bk->kab", self.contrasts, self.contrasts)  # state x score x score
        covariances = np.tensordot(probabilities, products, 1) - means[:, :, None] * means[:, None, :]
        return Derivatives(means - self.contrasts.T[self.outcomes], covariances)


class Poisson(Likelihood):
    """Proportional hazards with a known baseline. An outcome is the baseline hazard that the row met: as it is if the
    row had the event, and negated if it was censored."""

    link = "log hazard ratio"

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(1), np.empty(0)

    def loss(self, scores: np.ndarray, cuts: np.ndarray) -> float:
        return self._expected_events(scores).sum() - scores[self.outcomes > 0].sum()

    def derivatives(self, scores: np.ndarray, cuts: np.ndarray) -> Derivatives:
        expected = self._expected_events(scores)
        return Derivatives(expected - (self.outcomes > 0)[:, None], expected[:, :, None])

    def _expected_events(self, scores: np.ndarray) -> np.ndarray:
        return np.abs(self.outcomes)[:, None] * np.exp(scores.clip(max=LARGEST_LOG))
