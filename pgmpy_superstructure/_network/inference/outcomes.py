"""A question, the weighted cases that answer it, and the figures that a user gets from them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ..._core.constants import NONE
from ..._table.basis import ModelColumn
from .cases import Cases, normalised
from .integration import Network, Posterior

FEWEST_EFFECTIVE_DRAWS = 100
"""With fewer, a sample has probably missed the likely values, and its own estimate of its error is worthless."""


class Query(NamedTuple):
    target: int | None  # None asks how likely each row is
    column: ModelColumn | None  # the target's
    n_draws: int  # for each row, if it must be sampled
    seed: int
    quantiles: tuple[float, ...] = ()  # wanted of a measurement
    unseen: Mapping[int, np.ndarray] = {}  # by variable: the groups of its parents whose probability is wanted
    wants_states: bool = False  # of an amount or a time to an event: their probabilities, and not the mean
    may_approximate: bool = True  # around hidden causes, which is far quicker than sampling

    @property
    def n_figures(self) -> int:
        if self.column is None:
            return 0
        return 2 + len(self.quantiles) if self.column.is_measurement else self.column.n_states

    def of_likelihood(self) -> "Query":
        return Query(None, None, self.n_draws, self.seed, may_approximate=self.may_approximate)


class Answers(NamedTuple):
    """Each array has a line for each row."""

    summaries: np.ndarray  # the probability of each state; or the mean, the deviation and the quantiles
    log_likelihoods: np.ndarray  # with a target, only minus infinity means something: impossible evidence
    errors: np.ndarray  # standard error of a probability, the mean or the log-likelihood. 0 if exact, inf if failed
    unseen: dict[int, np.ndarray]  # by variable: the probability that its parents are in an unseen group
    is_capped: np.ndarray  # the model puts the target beyond the range that its scale can express

    @classmethod
    def empty(cls, n_rows: int, question: Query) -> "Answers":
        summaries = np.zeros((n_rows, question.n_figures))
        return cls(summaries, np.zeros(n_rows), np.zeros(n_rows), {}, np.zeros(n_rows, bool))

    def include(self, rows: np.ndarray, clusters: "Answers") -> None:
        """Take in the answers of some clusters of these rows. With a target, a row has only one."""
        self.summaries[rows] = clusters.summaries
        self.is_capped[rows] = clusters.is_capped
        np.add.at(self.log_likelihoods, rows, clusters.log_likelihoods)
        np.hypot.at(self.errors, rows, clusters.errors)
        for child, shares in clusters.unseen.items():
            self.unseen.setdefault(child, np.zeros(len(self.errors)))[rows] = shares


class Outcomes(NamedTuple):
    """What each case says of the target. A cluster's cases lie side by side."""

    counts: np.ndarray  # cluster: its cases
    log_weights: np.ndarray  # case; a cluster's weights sum to its likelihood
    centres: np.ndarray  # case: the target's state, its drawn value, or its mean. On the model's scale
    deviations: np.ndarray  # case: around that mean, or 0
    is_unseen: dict[int, np.ndarray]  # by variable, for each case

    @classmethod
    def of(cls, network: Network, cases: Cases, posterior: Posterior, question: Query) -> "Outcomes":
        centres = np.zeros(cases.size)
        deviations = np.zeros(cases.size)
        is_unseen: dict[int, np.ndarray] = {}
        for factor in cases.factors:
            if factor.child == question.target:
                centres[factor.cases] = factor.values[factor.child]
                slots = factor.slots.get(factor.child, np.full(len(factor.cases), NONE))
                is_open = slots != NONE
                open_cells = factor.cases[is_open], slots[is_open]
                centres[factor.cases[is_open]] = posterior.means[open_cells]
                deviations[factor.cases[is_open]] = np.hypot.reduce(posterior.roots[open_cells], axis=1, initial=0)
            if factor.child in question.unseen:
                groups = network[factor.child].family.groups(factor.values)
                flags = is_unseen.setdefault(factor.child, np.zeros(cases.size, bool))
                flags[factor.cases] = question.unseen[factor.child][groups]
        return cls(cases.counts, posterior.log_weights, centres, deviations, is_unseen)

    def effective_draws(self) -> np.ndarray:
        """Cluster: Kish's effective size of its sample."""
        weights = normalised(self.log_weights, self.counts)[0]
        squares = self._summed(np.square(weights))
        return np.divide(1, squares, out=np.zeros(len(squares)), where=squares > 0)

    def answers(self, question: Query, is_sampled: bool) -> Answers:
        """A line for each cluster."""
        weights, log_likelihoods = normalised(self.log_weights, self.counts)
        column = question.column
        is_capped = np.zeros(len(self.counts), bool)
        if column is None:
            summaries = np.empty((len(self.counts), 0))
            errors = np.sqrt(self._summed(np.square(weights)))
        elif column.is_discrete:
            shares = [self._summed(weights * (self.centres == state)) for state in range(column.n_states)]
            summaries = np.transpose(shares)
            errors = np.sqrt(self._summed(np.square(weights))) / 2  # the worst case, a probability of a half
        else:
            summaries, errors = self._of_measurement(weights, column, question.quantiles)
            if column.basis.scale:
                is_capped = column.basis.scale.is_beyond(self._summed(weights * self.centres))
        if is_sampled:
            errors[self.effective_draws() < FEWEST_EFFECTIVE_DRAWS] = np.inf
        else:
            errors[:] = 0
        unseen = {child: self._summed(weights * flags) for child, flags in self.is_unseen.items()}
        return Answers(summaries, log_likelihoods, errors, unseen, is_capped)

    def _summed(self, terms: np.ndarray) -> np.ndarray:
        return np.add.reduceat(terms, np.cumsum(self.counts) - self.counts)

    def _of_measurement(
        self, weights: np.ndarray, column: ModelColumn, quantiles: tuple[float, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The summaries, and the mean's standard error if the cases are draws."""
        centres, deviations = self.centres, self.deviations
        if column.basis.scale:
            centres, deviations = column.basis.scale.raw_moments(centres, deviations)
        starts = np.cumsum(self.counts) - self.counts
        means = self._summed(weights * centres)
        distances = np.hypot(centres - np.repeat(means, self.counts), deviations)
        spreads = np.hypot.reduceat(np.sqrt(weights) * distances, starts)  # squares could overflow
        by_effective_size = spreads * np.sqrt(self._summed(np.square(weights)))
        by_delta_method = np.hypot.reduceat(weights * distances, starts)
        summaries = np.zeros((len(means), 2 + len(quantiles)))
        summaries[:, 0] = means
        summaries[:, 1] = spreads
        for cluster in np.flatnonzero(self._summed(weights) > 0) if quantiles else ():
            own = slice(starts[cluster], starts[cluster] + self.counts[cluster])
            scores = _mixture_quantiles(weights[own], self.centres[own], self.deviations[own], quantiles)
            summaries[cluster, 2:] = column.decode(scores)
        return summaries, np.maximum(by_effective_size, by_delta_method)


def _mixture_quantiles(
    weights: np.ndarray, means: np.ndarray, deviations: np.ndarray, shares: tuple[float, ...]
) -> np.ndarray:
    if (means + deviations == means).any():  # plain draws, or means so far out that floats cannot hold the spread
        return np.quantile(means, shares, weights=weights, method="inverted_cdf")

    def excess(value: float, share: float) -> float:
        return weights @ special.ndtr((value - means) / deviations) - share

    low = (means - 8 * deviations).min()
    high = (means + 8 * deviations).max()
    tolerance = 1e-9 * deviations.min()
    return np.array([optimize.brentq(excess, low, high, (share,), tolerance, maxiter=500) for share in shares])
