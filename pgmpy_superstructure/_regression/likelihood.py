"""What a likelihood must provide, so that the one solver and the held-out loss can take it.

Here a row's *score* is its linear predictor: the sum of the effects of its terms. Only a multinomial logit has several.
The *baseline* holds the parameters that no term multiplies, such as the cuts between grades. A *loss* is minus a
log-likelihood. A *weight* is a frequency: a row with the weight 3 counts as three rows, against a penalty too.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

NO_BASELINE = np.empty(0)


class Start(NamedTuple):
    """Where a fit begins."""

    coefficients: np.ndarray  # score x term, for the first terms. Any further ones start at 0
    baseline: np.ndarray = NO_BASELINE


class BaselineDerivatives(NamedTuple):
    slopes: np.ndarray  # baseline
    curvatures: np.ndarray  # baseline x baseline
    mixed_curvatures: Callable[[np.ndarray], np.ndarray]  # from row x term to baseline x term


def sums_by_place(places: np.ndarray, factors: np.ndarray, n_places: int, terms: np.ndarray) -> np.ndarray:
    """Place x term. Each row adds its `terms` at each of its `places`, times the matching one of its `factors`.

    `terms` is row x term. `places` and `factors` have a line for each row, of one length.
    """
    row_starts = np.arange(0, places.size + 1, places.shape[1])
    return sparse.csc_array((factors.ravel(), places.ravel(), row_starts), shape=(n_places, len(terms))) @ terms


class Derivatives:
    """A loss, with its slopes and curvatures in each row's scores. They include the row's weight."""

    curvatures: np.ndarray  # row x score x score

    def __init__(
        self, loss: float, slopes: np.ndarray, curvatures: np.ndarray, in_baseline: BaselineDerivatives | None = None
    ) -> None:
        """Both arrays have a number for each row."""
        self.loss = loss
        self.slopes = slopes[:, None]  # row x score
        self.curvatures = curvatures[:, None, None]
        self.in_baseline = in_baseline

    def hessian(self, terms: np.ndarray) -> np.ndarray:
        """In the coefficients of each score in turn; only its lower triangle counts. `terms` is row x term."""
        n_scores = self.slopes.shape[1]
        if n_scores == 1:  # a matrix times its own transpose takes half the time
            rooted = terms * np.sqrt(self.curvatures[:, 0].clip(min=0))
            return rooted.T @ rooted
        blocks = np.zeros(2 * (n_scores, terms.shape[1]))
        by_term = np.ascontiguousarray(terms.T)  # NumPy is slow along a short last axis
        for first, second in combinations_with_replacement(range(n_scores), 2):
            blocks[second, :, first] = (by_term * self.curvatures[:, first, second].copy()) @ by_term.T
        return blocks.reshape(2 * [n_scores * terms.shape[1]])


class Likelihood(ABC):
    """Of some rows' outcomes. `scores` is row x score."""

    n_scores = 1
    is_quadratic: ClassVar[bool] = False  # then one step of Newton's method is exact, and the Hessian never changes

    def __init__(self, outcomes: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.outcomes = outcomes  # row
        self.weights = np.ones(len(outcomes)) if weights is None else weights

    def weighted(self, weights: np.ndarray) -> Self:
        other = copy.copy(self)
        other.weights = weights
        return other

    def on_rows(self, rows: np.ndarray) -> Self:
        part = copy.copy(self)
        part.outcomes = self.outcomes[rows]
        part.weights = self.weights[rows]
        return part

    @abstractmethod
    def start(self) -> Start:
        """About the best fit with no effects. The first term is the constant, unless the baseline stands for that."""

    @abstractmethod
    def loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        """Infinite if the baseline is impossible."""

    @abstractmethod
    def derivatives(self, scores: np.ndarray, baseline: np.ndarray) -> Derivatives: ...

    def held_out_loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        """Minus the log-likelihood of rows that the fit did not see, to compare penalties and likelihoods by."""
        return self.loss(scores, baseline)


class Normal(Likelihood):
    """Least squares. The outcomes should have a variance of about 1, since a penalty is on that scale."""

    is_quadratic = True

    def start(self) -> Start:
        return Start(np.array([[np.average(self.outcomes, weights=self.weights)]]))

    def loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        return self.weights @ np.square(scores[:, 0] - self.outcomes) / 2

    def derivatives(self, scores: np.ndarray, baseline: np.ndarray) -> Derivatives:
        return Derivatives(self.loss(scores, baseline), self.weights * (scores[:, 0] - self.outcomes), self.weights)

    def held_out_loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        """The fit takes the variance to be 1. Here it is the mean square of the errors, as in a log-likelihood."""
        n_rows = self.weights.sum()
        return n_rows / 2 * np.log(max(2 * self.loss(scores, baseline) / n_rows, np.finfo(float).tiny))


def effective_rows(weights: np.ndarray) -> float:
    """Of sampling weights, by Kish: as many equal rows would give a mean the same variance."""
    return float(weights.sum() ** 2 / (weights @ weights))


def as_effective(weights: np.ndarray) -> np.ndarray:
    """Sampling weights as frequencies that sum to the effective rows."""
    return weights * (weights.sum() / (weights @ weights))
