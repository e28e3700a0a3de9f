"""The likelihoods of proportional hazards, in the steps of a survival curve.

A score is the logarithm of a row's relative risk r. The row comes through a step of hazard h with the probability
exp(-r h). This is the model of Prentice and Gloeckler (1978), so events may be tied.
"""

from typing import NamedTuple, Self

import numpy as np

from .likelihood import BaselineDerivatives, Derivatives, Likelihood, Start, sums_by_place

LARGEST_LOG = 50.0
"""Of a relative risk or a step's hazard, either way. Beyond, a probability is 0 or 1 to all digits."""

INSTANT = 1e-30
"""The hazard of a step that has no length. If events are in such steps, the likelihood is Poisson's."""


def reverse_cumsum(terms: np.ndarray) -> np.ndarray:
    """Along the first axis: the sum of each term and all later ones."""
    return terms[::-1].cumsum(axis=0)[::-1]


def bounded_exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(logs, -LARGEST_LOG, LARGEST_LOG))


class Exposures(NamedTuple):
    """The hazard that each row met."""

    survived: np.ndarray  # over the steps that it came through
    last: np.ndarray  # in the next step, which counts only if it had the event there
    is_event: np.ndarray

    @classmethod
    def of(
        cls, log_hazards: np.ndarray, n_before: np.ndarray, n_survived: np.ndarray, is_event: np.ndarray
    ) -> "Exposures":
        """At a relative risk of 1. A row came through the steps from number `n_before` up to number `n_survived`."""
        hazards = bounded_exp(log_hazards)
        passed = np.append(0, hazards.cumsum())
        return cls(passed[n_survived] - passed[n_before], np.append(hazards, 1)[n_survived], is_event)

    def at(self, log_risks: np.ndarray) -> "Exposures":
        risks = bounded_exp(log_risks)
        return Exposures(self.survived * risks, self.last * risks, self.is_event)

    @property
    def log_probabilities(self) -> np.ndarray:
        return self.is_event * np.log(-np.expm1(-self.last)) - self.survived

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The slope of each log-probability in the logarithm of the relative risk, and minus the curvature."""
        slopes, information = self.of_events()
        return slopes - self.survived, information + self.survived

    def of_events(self) -> tuple[np.ndarray, np.ndarray]:
        """The part of those that comes from the step of an event."""
        slopes = self.is_event * self.last * np.exp(-self.last) / -np.expm1(-self.last)
        return slopes, (slopes * (slopes + self.last - 1)).clip(min=0)


class KnownBaseline(Likelihood):
    """The hazard that each row would have met at a score of 0 is given. Its outcome is whether it had the event."""

    def __init__(self, exposures: Exposures, weights: np.ndarray | None = None) -> None:
        super().__init__(exposures.is_event, weights)
        self._exposures = exposures

    def on_rows(self, rows: np.ndarray) -> Self:
        return type(self)(Exposures(*(part[rows] for part in self._exposures)), self.weights[rows])

    def start(self) -> Start:
        return Start(np.zeros((1, 0)))

    def loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        return -self.weights @ self._exposures.at(scores[:, 0]).log_probabilities

    def derivatives(self, scores: np.ndarray, baseline: np.ndarray) -> Derivatives:
        exposures = self._exposures.at(scores[:, 0])
        slopes, information = exposures.derivatives()
        return Derivatives(
            -self.weights @ exposures.log_probabilities, -self.weights * slopes, self.weights * information
        )


class FreeBaseline(Likelihood):
    """Each step has a log hazard of its own, and these stand for the intercept.

    A row's outcomes are the steps that had passed when it entered and when it was last free of the event, and whether
    it had the event in the next.
    """

    def __init__(
        self, n_steps: int, n_before: np.ndarray, n_survived: np.ndarray, is_event: np.ndarray, weights: np.ndarray
    ) -> None:
        super().__init__(np.column_stack([n_before, n_survived, is_event]), weights)
        self._n_steps = n_steps

    def start(self) -> Start:
        """Kaplan-Meier's curve. Each step must have an event and a survivor, of some weight."""
        odds = self._of_events(self.weights) / self._of_survivors(self.weights)
        return Start(np.zeros((1, 0)), np.log(np.log1p(odds)))

    def loss(self, scores: np.ndarray, baseline: np.ndarray) -> float:
        return -self.weights @ Exposures.of(baseline, *self.outcomes.T).at(scores[:, 0]).log_probabilities

    def derivatives(self, scores: np.ndarray, baseline: np.ndarray) -> Derivatives:
        exposures = Exposures.of(baseline, *self.outcomes.T).at(scores[:, 0])
        event_slopes, event_information = (self.weights * part for part in exposures.of_events())
        survived = self.weights * exposures.survived
        risks = self.weights * bounded_exp(scores[:, 0])
        hazards = bounded_exp(baseline)

        def with_terms(terms: np.ndarray) -> np.ndarray:
            n_places = self._n_steps + 1
            of_events = sums_by_place(self.outcomes[:, 1:2], event_information, n_places, terms)[:-1]
            changes = sums_by_place(self.outcomes[:, :2], np.column_stack([-risks, risks]), n_places, terms)
            return of_events + hazards[:, None] * reverse_cumsum(changes)[1:]

        of_survivors = hazards * self._of_survivors(risks)
        curvatures = np.diag(self._of_events(event_information) + of_survivors)
        in_baseline = BaselineDerivatives(of_survivors - self._of_events(event_slopes), curvatures, with_terms)
        loss = -self.weights @ exposures.log_probabilities
        return Derivatives(loss, survived - event_slopes, event_information + survived, in_baseline)

    def _of_events(self, amounts: np.ndarray) -> np.ndarray:
        """Step: the sum over the rows that had their event in it."""
        _, n_survived, is_event = self.outcomes.T
        return np.bincount(n_survived, amounts * is_event, self._n_steps + 1)[:-1]

    def _of_survivors(self, amounts: np.ndarray) -> np.ndarray:
        """Step: the sum over the rows that came through it."""
        entering, leaving = (np.bincount(steps, amounts, self._n_steps + 1) for steps in self.outcomes.T[:2])
        return reverse_cumsum(leaving - entering)[1:]
