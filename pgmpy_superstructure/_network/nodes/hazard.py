"""A time to an event, under proportional hazards.

Each step of the curve has a hazard of its own, so the baseline may have any shape. The parents multiply all of them by
one factor. A row with the factor r comes through a step of hazard h with the probability exp(-r h). This is the model
of Prentice and Gloeckler (1978); with no parents it is Kaplan-Meier's curve.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from ..._regression.bases import STRAIGHT
from ..._table.follow_up import FollowUp, reverse_cumsum
from .design import DesignMatrix, Effects
from .family import Family, Values
from .labelled import effect_lines, frame_of, number_labels, own_index
from .node import LinkNode, stored_array
from .shapes import proposed_shapes

LARGEST_LOG = 50.0
"""Of a relative risk or a step's hazard, either way. Beyond, a probability is 0 or 1 to all digits."""
_PRIOR_VARIANCE = 1.5  # of the coefficient of a standardised term, at an equivalent sample size of 1; as in a logit's
_LEAST_RIDGE = 1e-6  # without any, a coefficient would not be finite where a group has no event
_LEAST_PRIOR_ROWS = 1e-7  # of each state; without any, a step with no event would have no finite logarithm
_MOST_STEPS = 100  # of Newton's method
_LEAST_GAIN = 1e-6  # of such a step, in twice the log-likelihood


@dataclass(frozen=True, eq=False)
class HazardNode(LinkNode):
    coefficients: np.ndarray  # term, without the intercept: logarithms of hazard ratios
    log_hazards: np.ndarray  # step: where all terms are 0

    stored_key = "log_hazard_ratios"
    is_compiled = True
    has_shapes = True

    @classmethod
    def takes(cls, family: Family) -> bool:
        return family.column.follow_up is not None

    @classmethod
    def shapings(cls, family: Family, values: Values, weights: np.ndarray) -> list[Family]:
        return proposed_shapes(family, values, weights, STRAIGHT)

    @classmethod
    def n_parameters(cls, family: Family) -> int:
        """Without the steps' hazards, which every family of this child has."""
        return family.n_terms - 1

    @classmethod
    def sample_size(cls, family: Family, values: Values, weights: np.ndarray) -> float:
        """Only events inform a hazard ratio (Volinsky and Raftery 2000)."""
        return max(2.0, weights @ _follow_up(family).is_event(values[family.child]))

    @classmethod
    def fit(cls, family: Family, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        terms = DesignMatrix.of(family, values, weights)
        ridge = max(_LEAST_RIDGE, smoothing / _PRIOR_VARIANCE)
        rows = HazardRows.of(_follow_up(family), terms.matrix[:, 1:], values[family.child], weights, smoothing)
        coefficients, log_hazards = rows.most_likely(ridge)
        raw = terms.to_raw(np.append(0, coefficients))
        return cls(family, raw[1:], log_hazards + raw[0])

    @cached_property
    def _effects(self) -> Effects:
        """They include the first step's logarithm, so that no term's origin makes them overflow."""
        return Effects(self.family, np.append(self.log_hazards[0], self.coefficients))

    def _exposures(self, codes: np.ndarray, log_risks: np.ndarray) -> "Exposures":
        return Exposures.of(_follow_up(self.family), self.log_hazards - self.log_hazards[0], codes, log_risks)

    def probabilities(self, values: Values) -> np.ndarray:
        log_risks = np.asarray(self._effects.total(values))[..., None]
        return np.exp(self._exposures(np.arange(self.family.n_states), log_risks).log_probabilities)

    def log_density(self, values: Values) -> np.ndarray:
        return self._exposures(values[self.family.child], self._effects.total(values)).log_probabilities

    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        cumulative_hazards = bounded_exp(self.log_hazards - self.log_hazards[0]).cumsum()
        return np.searchsorted(cumulative_hazards, -np.log1p(-uniforms) / bounded_exp(self._effects.total(values)))

    def slopes(self, parent: int) -> np.ndarray:
        """The one predictor is the logarithm of the relative risk."""
        return np.array([self._effects.slope(parent)])

    def derivatives(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        exposures = self._exposures(values[self.family.child], self._effects.total(values))
        slopes, information = exposures.derivatives()
        return slopes[..., None], information[..., None, None]

    def coordinates(self) -> np.ndarray:
        return np.concatenate([self.coefficients, self.log_hazards])

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        coefficients, log_hazards = np.split(coordinates, [len(self.coefficients)])
        return replace(self, coefficients=coefficients, log_hazards=log_hazards)

    def labelled(self) -> pd.DataFrame:
        (_, intercept), *lines = effect_lines(self.family, np.append(0, self.coefficients))
        for time, log_hazard in zip(number_labels(_follow_up(self.family).event_times), self.log_hazards, strict=True):
            lines.append((f"(log hazard at {time})", log_hazard + intercept))
        return frame_of(lines, own_index(self.family))

    def stored(self) -> dict[str, Any]:
        return {"log_hazard_ratios": self.coefficients.tolist(), "log_hazards": self.log_hazards.tolist()}

    @classmethod
    def restored(cls, family: Family, stored: dict[str, Any]) -> Self:
        coefficients = stored_array(stored, "log_hazard_ratios", (family.n_terms - 1,))
        return cls(family, coefficients, stored_array(stored, "log_hazards", (family.n_states - 1,)))


def _follow_up(family: Family) -> FollowUp:
    return cast(FollowUp, family.column.follow_up)


def bounded_exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(logs, -LARGEST_LOG, LARGEST_LOG))


class Exposures(NamedTuple):
    """The hazard that each row met."""

    survived: np.ndarray  # over the steps that it came through
    last: np.ndarray  # in the next step, which counts only if it had the event there
    is_event: np.ndarray

    @classmethod
    def of(cls, follow_up: FollowUp, log_hazards: np.ndarray, codes: np.ndarray, log_risks: np.ndarray) -> "Exposures":
        hazards = bounded_exp(log_hazards)
        risks = bounded_exp(log_risks)
        steps = follow_up.n_survived(codes)
        survived = np.append(0, hazards.cumsum())[steps] * risks
        return cls(survived, np.append(hazards, 1)[steps] * risks, follow_up.is_event(codes))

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


class HazardRows(NamedTuple):
    """What a fit maximises. Its prior adds a fraction of a row for each state, in which the terms are 0."""

    follow_up: FollowUp
    terms: np.ndarray  # row x term, centred, and without the intercept
    codes: np.ndarray  # row
    weights: np.ndarray  # row

    @classmethod
    def of(
        cls, follow_up: FollowUp, terms: np.ndarray, codes: np.ndarray, weights: np.ndarray, smoothing: float
    ) -> "HazardRows":
        n_states = follow_up.n_steps + 1
        prior_rows = np.full(n_states, max(_LEAST_PRIOR_ROWS, smoothing / n_states))
        all_terms = np.pad(terms, ((0, n_states), (0, 0)))
        return cls(follow_up, all_terms, np.append(codes, np.arange(n_states)), np.append(weights, prior_rows))

    def most_likely(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the steps' log hazards, by Newton's method from Kaplan-Meier's curve."""
        n_terms = self.terms.shape[1]
        odds = self._of_events(self.weights) / self._of_survivors(self.weights)
        best = np.append(np.zeros(n_terms), np.log(np.log1p(odds)))
        best_fit = -np.inf
        change = np.zeros_like(best)
        for _ in range(_MOST_STEPS):
            coefficients, log_hazards = np.split(best + change, [n_terms])
            exposures = Exposures.of(self.follow_up, log_hazards, self.codes, self.terms @ coefficients)
            fit = self.weights @ exposures.log_probabilities - ridge / 2 * coefficients @ coefficients
            if not fit >= best_fit:  # the last change went too far
                change /= 2
                continue
            best = best + change
            best_fit = fit
            change, gain = self._newton_change(coefficients, log_hazards, exposures, ridge)
            if gain < _LEAST_GAIN:
                break
        return best[:n_terms], best[n_terms:]

    def _newton_change(
        self, coefficients: np.ndarray, log_hazards: np.ndarray, exposures: Exposures, ridge: float
    ) -> tuple[np.ndarray, float]:
        """And twice its predicted gain. No two steps' hazards bear on each other, so they are eliminated first."""
        event_slopes, event_information = (self.weights * part for part in exposures.of_events())
        survived = self.weights * exposures.survived
        risks = self.weights * bounded_exp(self.terms @ coefficients)
        hazards = bounded_exp(log_hazards)

        def by_step(term: np.ndarray | float) -> np.ndarray:
            return self._of_events(event_information * term) + hazards * self._of_survivors(risks * term)

        in_steps = self._of_events(event_slopes) - hazards * self._of_survivors(risks)
        among_steps = by_step(1.0)
        terms_with_steps = np.array([by_step(term) for term in self.terms.T]).reshape(-1, len(hazards))
        in_terms = (event_slopes - survived) @ self.terms - ridge * coefficients
        among_terms = (self.terms.T * (event_information + survived)) @ self.terms + ridge * np.eye(len(coefficients))

        through_steps = terms_with_steps / among_steps
        of_terms = np.linalg.solve(
            among_terms - through_steps @ terms_with_steps.T, in_terms - through_steps @ in_steps
        )
        of_steps = (in_steps - of_terms @ terms_with_steps) / among_steps
        return np.append(of_terms, of_steps), of_terms @ in_terms + of_steps @ in_steps

    def _of_events(self, amounts: np.ndarray) -> np.ndarray:
        """Step: the sum over the rows that had their event in it."""
        return np.bincount(self.codes, amounts)[: self.follow_up.n_steps]

    def _of_survivors(self, amounts: np.ndarray) -> np.ndarray:
        """Step: the sum over the rows that came through it."""
        return reverse_cumsum(np.bincount(self.follow_up.n_survived(self.codes), amounts))[1:]
