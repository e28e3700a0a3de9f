"""The ordered probit likelihood: rising *cuts* divide a score with standard normal noise into the states."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from .likelihood import BaselineDerivatives, Derivatives, Likelihood, Start, sums_by_place

_FARTHEST_END = 1e6  # stands for infinity, which times a density of 0 would be NaN


class EndDerivatives(NamedTuple):
    """Of each interval's log-probability: the gradient in its two ends, and minus the Hessian."""

    in_lower: np.ndarray
    in_upper: np.ndarray
    lower_information: np.ndarray
    upper_information: np.ndarray
    shared_information: np.ndarray

    @property
    def in_mean(self) -> np.ndarray:
        """A higher mean lowers both ends."""
        return -(self.in_lower + self.in_upper)

    @property
    def mean_information(self) -> np.ndarray:
        return self.lower_information + 2 * self.shared_information + self.upper_information

    def in_cuts(self, states: np.ndarray, weights: np.ndarray, n_cuts: int, n_fixed: int = 0) -> BaselineDerivatives:
        """Of the rows' loss, in all cuts but the first `n_fixed`. It holds for any distribution of the noise."""
        ends = EndDerivatives(*(weights * part for part in self))

        def by_cut(at_lower: np.ndarray, at_upper: np.ndarray) -> np.ndarray:
            """A cut is the lower end of the state above it, and the upper end of the one below."""
            sums = np.bincount(states, at_lower, n_cuts + 1)[1:] + np.bincount(states, at_upper, n_cuts + 1)[:-1]
            return sums[n_fixed:]

        def with_terms(terms: np.ndarray) -> np.ndarray:
            with_lower = -(ends.lower_information + ends.shared_information)
            with_upper = -(ends.upper_information + ends.shared_information)
            places = states[:, None] + np.arange(2)  # among the cuts, with one more at each end
            sums = sums_by_place(places, np.column_stack([with_lower, with_upper]), n_cuts + 2, terms)
            return sums[1 + n_fixed : -1]

        of_neighbours = np.diag(np.bincount(states, ends.shared_information, n_cuts + 1)[1:-1], 1)[n_fixed:, n_fixed:]
        curvatures = np.diag(by_cut(ends.lower_information, ends.upper_information)) + of_neighbours + of_neighbours.T
        return BaselineDerivatives(-by_cut(ends.in_lower, ends.in_upper), curvatures, with_terms)


class Intervals(NamedTuple):
    """The range in which the noise must lie to give some state."""

    lower: np.ndarray
    upper: np.ndarray
    log_probabilities: np.ndarray

    @classmethod
    def of(cls, cuts: np.ndarray, states: np.ndarray, means: np.ndarray) -> "Intervals":
        lower = np.where(states > 0, np.append(0, cuts)[states] - means, -_FARTHEST_END)
        upper = np.where(states < len(cuts), np.append(cuts, 0)[states] - means, _FARTHEST_END)
        # Each is mirrored into the lower tail, where small probabilities keep their digits.
        log_up_to_near_end = special.log_ndtr(np.minimum(upper, -lower))
        log_up_to_far_end = special.log_ndtr(np.minimum(lower, -upper))
        with np.errstate(divide="ignore", invalid="ignore"):
            log_share_between = np.log(-np.expm1(log_up_to_far_end - log_up_to_near_end))
        return cls(lower, upper, log_up_to_near_end + log_share_between)

    def derivatives(self) -> EndDerivatives:
        log_factors = self.log_probabilities + math.log(2 * math.pi) / 2
        in_lower = -np.exp(-np.square(self.lower) / 2 - log_factors)
        in_upper = np.exp(-np.square(self.upper) / 2 - log_factors)
        return EndDerivatives(
            in_lower,
            in_upper,
            lower_information=in_lower * (in_lower + self.lower),
            upper_information=in_upper * (in_upper + self.upper),
            shared_information=in_lower * in_upper,
        )


class OrderedProbit(Likelihood):
    """The cuts are the baseline, and stand for the intercept. Each code occurs, with some weight.

    statsmodels' OrderedModel takes no weights, and a hundred times as long.
    """

    def start(self) -> Start:
        shares = np.bincount(self.outcomes, self.weights) / self.weights.sum()
        return Start(np.zeros((1, 0)), special.ndtri(shares.cumsum()[:-1]))

    def loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        return self._loss_of(Intervals.of(baseline, self.outcomes, scores[:, 0]), baseline)

    def derivatives(self, scores: np.ndarray, baseline: np.ndarray) -> Derivatives:
        intervals = Intervals.of(baseline, self.outcomes, scores[:, 0])
        ends = intervals.derivatives()
        in_cuts = ends.in_cuts(self.outcomes, self.weights, len(baseline))
        slopes = -self.weights * ends.in_mean
        return Derivatives(self._loss_of(intervals, baseline), slopes, self.weights * ends.mean_information, in_cuts)

    def _loss_of(self, intervals: Intervals, cuts: np.ndarray) -> float:
        return -self.weights @ intervals.log_probabilities if (np.diff(cuts) > 0).all() else np.inf
