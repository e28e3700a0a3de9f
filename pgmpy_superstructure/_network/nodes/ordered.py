"""An ordered column as an ordered probit regression.

A latent value is the sum of the parents' effects and of standard normal noise. Rising *cuts* divide its range into the
states. So the column may have any distribution, and a parent shifts it up or down.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from ..._regression.bases import STRAIGHT
from ..._regression.likelihood import Start
from ..._regression.newton import Fit, Regression
from ..._regression.probit import Intervals, OrderedProbit
from .design import DesignMatrix, Effects
from .family import Family, Values
from .labelled import effect_lines, frame_of, own_index, state_labels
from .node import LinkNode, stored_array
from .shapes import proposed_shapes

_PRIOR_VARIANCE = 1.5  # of the coefficient of a standardised term, at an equivalent sample size of 1; as in a logit's
_LEAST_RIDGE = 1e-6  # without any, the coefficients would not be unique, nor finite where states can be separated
_LEAST_PRIOR_ROWS = 1e-5  # of each state; without any, the two cuts around an unseen state would coincide
_LEAST_GAIN = 1e-4  # of a step, in twice the log-likelihood; the steps after it gain next to nothing
_LEAST_GAP = 1e-12  # between two extrapolated cuts


@dataclass(frozen=True, eq=False)
class OrderedNode(LinkNode):
    coefficients: np.ndarray  # term, without the intercept
    cuts: np.ndarray  # state - 1

    stored_key = "probit"
    is_compiled = True
    has_shapes = True

    @classmethod
    def takes(cls, family: Family) -> bool:
        """With no parent it would just be a table."""
        return bool(family.column.basis.trend) and bool(family.parents)

    @classmethod
    def shapings(cls, family: Family, values: Values, weights: np.ndarray) -> list[Family]:
        return proposed_shapes(family, values, weights, STRAIGHT)

    @classmethod
    def n_parameters(cls, family: Family) -> int:
        return family.n_terms - 1 + family.n_states - 1

    @classmethod
    def fit(cls, family: Family, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        terms = DesignMatrix.of(family, values, weights)
        fit = _regression(family, terms, values, weights, smoothing).fit(_ridge(smoothing))
        return cls._from_standard(family, terms, fit)

    def refit(self, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        """From the present parameters, unless they fit these rows worse than no effects do."""
        terms = DesignMatrix.of(self.family, values, weights)
        regression = _regression(self.family, terms, values, weights, smoothing)
        ridge = _ridge(smoothing)
        standard = terms.from_raw(np.append(0, self.coefficients))
        starts = (regression.likelihood.start(), Start(standard[None, 1:], self.cuts - standard[0]))
        start = min(starts, key=lambda start: regression.loss(ridge, start))
        return self._from_standard(self.family, terms, regression.fit(ridge, start))

    @classmethod
    def _from_standard(cls, family: Family, terms: DesignMatrix, fit: Fit) -> Self:
        raw = terms.to_raw(np.append(0, fit.coefficients))
        return cls(family, raw[1:], fit.baseline - raw[0])

    @cached_property
    def _effects(self) -> Effects:
        return Effects(self.family, np.append(0, self.coefficients))

    def _intervals(self, values: Values) -> "Intervals":
        return Intervals.of(self.cuts, values[self.family.child], self._effects.total(values))

    def probabilities(self, values: Values) -> np.ndarray:
        means = np.asarray(self._effects.total(values))[..., None]
        return np.exp(Intervals.of(self.cuts, np.arange(self.family.n_states), means).log_probabilities)

    def log_density(self, values: Values) -> np.ndarray:
        return self._intervals(values).log_probabilities

    def sample(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, self._effects.total(values) + special.ndtri(uniforms))

    def slopes(self, parent: int) -> np.ndarray:
        """The one predictor is the latent mean."""
        return np.array([self._effects.slope(parent)])

    def derivatives(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        ends = self._intervals(values).derivatives()
        return ends.in_mean[..., None], ends.mean_information.clip(0, 1)[..., None, None]

    def coordinates(self) -> np.ndarray:
        return np.concatenate([self.coefficients, self.cuts[:1], np.log(np.diff(self.cuts))])

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        coefficients, first_cut, log_gaps = np.split(coordinates, [len(self.coefficients), len(self.coefficients) + 1])
        cuts = np.append(first_cut, np.exp(log_gaps) + _LEAST_GAP).cumsum()
        return replace(self, coefficients=coefficients, cuts=cuts)

    def labelled(self) -> pd.DataFrame:
        (_, intercept), *lines = effect_lines(self.family, np.append(0, self.coefficients))
        for state, cut in zip(state_labels(self.family.column)[:-1], self.cuts, strict=True):
            lines.append((f"(cut after {state})", cut - intercept))
        return frame_of(lines, own_index(self.family))

    def stored(self) -> dict[str, Any]:
        return {"probit": self.coefficients.tolist(), "cuts": self.cuts.tolist()}

    @classmethod
    def restored(cls, family: Family, stored: dict[str, Any]) -> Self:
        cuts = stored_array(stored, "cuts", (family.n_states - 1,))
        if (np.diff(cuts) <= 0).any():
            raise ValueError("a variable's cuts do not rise")
        return cls(family, stored_array(stored, "probit", (family.n_terms - 1,)), cuts)


def _regression(
    family: Family, terms: DesignMatrix, values: Values, weights: np.ndarray, smoothing: float
) -> Regression:
    """The prior is a ridge, and a fraction of a row for each state, in which the parents are at their means."""
    n_states = family.n_states
    has_weight = weights > 0
    prior_rows = np.full(n_states, max(_LEAST_PRIOR_ROWS, smoothing / n_states))
    states = np.concatenate([values[family.child][has_weight], np.arange(n_states)])
    likelihood = OrderedProbit(states, np.concatenate([weights[has_weight], prior_rows]))
    matrix = np.pad(terms.matrix[has_weight, 1:], ((0, n_states), (0, 0)))
    return Regression(matrix, likelihood, _LEAST_GAIN)


def _ridge(smoothing: float) -> float:
    return max(_LEAST_RIDGE, smoothing / _PRIOR_VARIANCE)
