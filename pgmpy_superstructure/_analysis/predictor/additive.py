"""A fitted additive model: a row's scores are the sum of the effects of its columns, and of some pairs of them."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .gaps import FeatureRows

# The links, by which scores give an answer. predictor.json holds these words.
IDENTITY = "identity"
CUMULATIVE_LOGIT = "cumulative logit"
MULTINOMIAL_LOGIT = "multinomial logit"
LOG_HAZARD_RATIO = "log hazard ratio"

_PROBIT_VARIANCE = 8 / np.pi  # of the normal distribution that is closest to the logistic one at its centre


class Effect(NamedTuple):
    features: tuple[int, ...]  # one, or a pair
    values: np.ndarray  # level x score, or level x level x score

    def scores(self, weights: list[np.ndarray]) -> np.ndarray:
        """Row x score."""
        scores = np.tensordot(weights[self.features[0]], self.values, 1)
        if len(self.features) == 1:
            return scores
        return np.einsum("rl,rls->rs", weights[self.features[1]], scores)


class Additive(NamedTuple):
    link: str  # a multinomial logit has a score for each class, and the others have one
    intercepts: np.ndarray  # score
    cuts: np.ndarray  # of a cumulative logit: between each class and the next
    effects: list[Effect]

    def scores(self, rows: FeatureRows) -> np.ndarray:
        """Row x score."""
        scores = np.tile(self.intercepts, (rows.known.shape[1], 1))
        for effect in self.effects:
            scores += effect.scores(rows.weights)
        return scores

    def probabilities(self, rows: FeatureRows) -> np.ndarray:
        """Row x class. Gaps leave the scores uncertain, which draws the probabilities towards one another."""
        scores = self.scores(rows)
        variances = self._variances_from_gaps(rows)
        if self.link == CUMULATIVE_LOGIT:
            logits = (self.cuts - scores) / np.sqrt(1 + variances / _PROBIT_VARIANCE)
            return np.diff(special.expit(logits), prepend=0, append=1)
        of_differences = 2 * variances / max(1, scores.shape[1] - 1)  # between two classes, on average
        return special.softmax(scores / np.sqrt(1 + of_differences / _PROBIT_VARIANCE), axis=1)

    def _variances_from_gaps(self, rows: FeatureRows) -> np.ndarray:
        """Row x 1, summed over the scores. The gaps of a row are taken as independent."""
        variances = np.zeros((rows.known.shape[1], 1))
        for features, values in self.effects:
            if len(features) == 1:
                gaps = ~rows.known[features[0]]
                weights = rows.weights[features[0]][gaps]
                variances[gaps, 0] += (weights @ np.square(values) - np.square(weights @ values)).sum(axis=1)
        return variances
