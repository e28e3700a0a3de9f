"""A category, or an ordered column whose order does not hold, as a multinomial logistic regression."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._regression.bases import FREE
from ..._regression.likelihood import Start
from ..._regression.logit import MultinomialLogit, log_softmax
from ..._regression.newton import Regression
from .design import MOST_COEFFICIENTS, DesignMatrix, Effects
from .family import Family, Values
from .labelled import effect_lines, frame_of, states_index
from .node import LinkNode, stored_array
from .shapes import proposed_shapes, shapes_against_order

_PRIOR_VARIANCE = 4.0  # of the coefficient of a standardised term, at an equivalent sample size of 1
_LEAST_RIDGE = 1e-6  # without any, the coefficients would not be unique, nor finite where states can be separated
_LEAST_GAIN = 1e-3  # of a step, in twice the log-likelihood; the steps after it gain next to nothing


@dataclass(frozen=True, eq=False)
class LogisticNode(LinkNode):
    coefficients: np.ndarray  # term x state

    stored_key = "logistic"
    is_compiled = True
    has_shapes = True

    @classmethod
    def takes(cls, family: Family) -> bool:
        """With one categorical parent it would just be a table."""
        if not (family.column.is_category or family.column.may_be_free):
            return False
        straight = family.straight
        has_slope = len(straight.categories) < len(family.parents)
        is_small = cls.n_parameters(straight) <= MOST_COEFFICIENTS
        is_only_choice = bool(family.measurements) and family.column.is_category
        return is_only_choice or (is_small and (has_slope or len(family.parents) > 1))

    @classmethod
    def shapings(cls, family: Family, values: Values, weights: np.ndarray) -> list[Family]:
        if family.column.is_ordered:
            return shapes_against_order(family, values, weights)
        return proposed_shapes(family, values, weights, FREE)

    @classmethod
    def n_parameters(cls, family: Family) -> int:
        return family.n_terms * (family.n_states - 1)

    @classmethod
    def fit(cls, family: Family, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        terms = DesignMatrix.of(family, values, weights)
        start = np.zeros((family.n_states, family.n_terms))
        found = _mode(terms.matrix, values[family.child], weights, smoothing, start)
        return cls(family, terms.to_raw(found).T)

    def refit(self, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        """From the present coefficients, unless they fit these rows worse than none do."""
        family = self.family
        if weights @ self.log_density(values) <= -weights.sum() * math.log(family.n_states):
            return self.fit(family, values, weights, smoothing)
        terms = DesignMatrix.of(family, values, weights)
        found = _mode(terms.matrix, values[family.child], weights, smoothing, terms.from_raw(self.coefficients.T))
        return replace(self, coefficients=terms.to_raw(found).T)

    @cached_property
    def _effects(self) -> Effects:
        return Effects(self.family, self.coefficients)

    def _log_probabilities(self, values: Values) -> np.ndarray:
        return log_softmax(self._effects.total(values))

    def probabilities(self, values: Values) -> np.ndarray:
        return np.exp(self._log_probabilities(values))

    def log_density(self, values: Values) -> np.ndarray:
        logits = np.moveaxis(self._effects.total(values), -1, 0).copy()  # NumPy is slow along a short last axis
        logits -= logits.max(axis=0)
        own = sum(logit * (values[self.family.child] == state) for state, logit in enumerate(logits))
        return own - np.log(np.exp(logits).sum(axis=0))

    def slopes(self, parent: int) -> np.ndarray:
        """The predictors are the states' logits."""
        return self._effects.slope(parent)

    def derivatives(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self.probabilities(values)
        identity = np.eye(self.family.n_states)
        gradient = identity[values[self.family.child]] - probabilities
        return gradient, probabilities[..., None] * (identity - probabilities[..., None, :])

    def coordinates(self) -> np.ndarray:
        return self.coefficients.ravel()

    def at_coordinates(self, coordinates: np.ndarray) -> Self:
        return replace(self, coefficients=coordinates.reshape(self.coefficients.shape))

    def labelled(self) -> pd.DataFrame:
        """Log odds against the first state."""
        against_first = self.coefficients - self.coefficients[:, :1]
        return frame_of(effect_lines(self.family, against_first), states_index(self.family.column))

    def stored(self) -> dict[str, Any]:
        return {"logistic": self.coefficients.T.tolist()}

    @classmethod
    def restored(cls, family: Family, stored: dict[str, Any]) -> Self:
        return cls(family, stored_array(stored, "logistic", (family.n_states, family.n_terms)).T)


def _mode(terms: np.ndarray, states: np.ndarray, weights: np.ndarray, smoothing: float, start: np.ndarray) -> Any:
    """State x term, like `start`, under a Gaussian prior on each. scikit-learn's set-up takes longer than this fit."""
    likelihood = MultinomialLogit(states, weights, n_states=len(start))
    ridge = max(_LEAST_RIDGE, smoothing / _PRIOR_VARIANCE)
    fit = Regression(terms, likelihood, _LEAST_GAIN).fit(ridge, Start(likelihood.contrasts @ start))
    return likelihood.contrasts.T @ fit.coefficients
