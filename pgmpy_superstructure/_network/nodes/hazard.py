"""A time to an event, under proportional hazards.

Each step of the curve has a hazard of its own, so the baseline may have any shape. The parents multiply all of them by
one factor. A row with the factor r comes through a step of hazard h with the probability exp(-r h). With no parents
it is Kaplan-Meier's curve.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from ..._regression.bases import STRAIGHT
from ..._regression.hazards import Exposures, FreeBaseline, bounded_exp
from ..._regression.newton import Regression
from ..._table.follow_up import FollowUp
from .design import DesignMatrix, Effects
from .family import Family, Values
from .labelled import effect_lines, frame_of, number_labels, own_index
from .node import LinkNode, stored_array
from .shapes import proposed_shapes

_PRIOR_VARIANCE = 1.5  # of the coefficient of a standardised term, at an equivalent sample size of 1; as in a logit's
_LEAST_RIDGE = 1e-6  # without any, a coefficient would not be finite where a group has no event
_LEAST_PRIOR_ROWS = 1e-7  # of each state; without any, a step with no event would have no finite logarithm
_LEAST_GAIN = 1e-6  # of a step of the fit, in twice the log-likelihood


@dataclass(frozen=True, eq=False)
class HazardNode(LinkNode):
    coefficients: np.ndarray  # term, without the intercept: logarithms of hazard ratios
    log_hazards: np.ndarray  # step: where all terms are 0

    stored_key = "log_hazard_ratios"
    is_compiled = True
    has_shapes = True

    @classmethod
    def takes(cls, family: Family) -> bool:
        return family.column.follow_up is not None and not family.column.follow_up.has_competing_events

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
        regression = hazard_regression(
            _follow_up(family), terms.matrix[:, 1:], values[family.child], weights, smoothing
        )
        fit = regression.fit(ridge)
        raw = terms.to_raw(np.append(0, fit.coefficients))
        return cls(family, raw[1:], fit.baseline + raw[0])

    @cached_property
    def _effects(self) -> Effects:
        """They include the first step's logarithm, so that no term's origin makes them overflow."""
        return Effects(self.family, np.append(self.log_hazards[0], self.coefficients))

    def _exposures(self, codes: np.ndarray, log_risks: np.ndarray) -> Exposures:
        return _follow_up(self.family).exposures(self.log_hazards - self.log_hazards[0], codes).at(log_risks)

    def hazards(self, values: Values) -> np.ndarray:
        """With the steps along a last axis."""
        risks = bounded_exp(np.asarray(self._effects.total(values)))
        return risks[..., None] * bounded_exp(self.log_hazards - self.log_hazards[0])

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


def hazard_regression(
    follow_up: FollowUp, terms: np.ndarray, codes: np.ndarray, weights: np.ndarray, smoothing: float
) -> Regression:
    """`terms` is row x term, centred, and without the intercept.

    The prior adds a fraction of a row for each state, in which the terms are 0.
    """
    n_states = follow_up.n_steps + 1
    prior_rows = np.full(n_states, max(_LEAST_PRIOR_ROWS, smoothing / n_states))
    codes = np.append(codes, np.arange(n_states))
    outcomes = follow_up.n_before(codes), follow_up.n_survived(codes), follow_up.is_event(codes)
    likelihood = FreeBaseline(follow_up.n_steps, *outcomes, np.append(weights, prior_rows))
    return Regression(np.pad(terms, ((0, n_states), (0, 0))), likelihood, _LEAST_GAIN)
