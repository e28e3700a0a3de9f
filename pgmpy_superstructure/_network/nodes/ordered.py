"""An ordered column as an ordered probit regression.

A latent value is the sum of the parents' effects and of standard normal noise. Rising *cuts* divide its range into the
states. So the column may have any distribution, and a parent shifts it up or down.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from ..._regression.bases import STRAIGHT
from .design import DesignMatrix, Effects
from .family import Family, Values
from .labelled import effect_lines, frame_of, own_index, state_labels
from .node import LinkNode, stored_array
from .shapes import proposed_shapes

_PRIOR_VARIANCE = 1.5  # of the coefficient of a standardised term, at an equivalent sample size of 1; as in a logit's
_LEAST_RIDGE = 1e-6  # without any, the coefficients would not be unique, nor finite where states can be separated
_LEAST_PRIOR_ROWS = 1e-5  # of each state; without any, the two cuts around an unseen state would coincide
_MOST_STEPS = 100
_LEAST_GAIN = 1e-4  # of a step, in twice the log-likelihood; the steps after it gain next to nothing
_OUTERMOST_CUT = 1e6  # stands for infinity, which times a density of 0 would be NaN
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
        rows = _Rows.of(family, terms, values, weights, smoothing)
        return cls._from_standard(family, terms, _newton(rows, rows.without_effects()))

    def refit(self, values: Values, weights: np.ndarray, smoothing: float) -> Self:
        """From the present parameters, unless they fit these rows worse than no effects do."""
        terms = DesignMatrix.of(self.family, values, weights)
        rows = _Rows.of(self.family, terms, values, weights, smoothing)
        standard = terms.from_raw(np.append(0, self.coefficients))
        present = np.concatenate([standard[1:], self.cuts - standard[0]])
        start = max(rows.without_effects(), present, key=rows.log_posterior)
        return self._from_standard(self.family, terms, _newton(rows, start))

    @classmethod
    def _from_standard(cls, family: Family, terms: DesignMatrix, parameters: np.ndarray) -> Self:
        """From the coefficients of the standardised terms, followed by the cuts."""
        coefficients, cuts = np.split(parameters, [family.n_terms - 1])
        raw = terms.to_raw(np.append(0, coefficients))
        return cls(family, raw[1:], cuts - raw[0])

    @cached_property
    def _effects(self) -> Effects:
        return Effects(self.family, np.append(0, self.coefficients))

    def _intervals(self, values: Values) -> "_Intervals":
        return _Intervals.of(self.cuts, values[self.family.child], self._effects.total(values))

    def probabilities(self, values: Values) -> np.ndarray:
        means = np.asarray(self._effects.total(values))[..., None]
        return np.exp(_Intervals.of(self.cuts, np.arange(self.family.n_states), means).log_probabilities)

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


class _Derivatives(NamedTuple):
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


class _Intervals(NamedTuple):
    """The range in which the noise must lie to give some state."""

    lower: np.ndarray
    upper: np.ndarray
    log_probabilities: np.ndarray

    @classmethod
    def of(cls, cuts: np.ndarray, states: np.ndarray, means: np.ndarray) -> "_Intervals":
        lower = np.append(-_OUTERMOST_CUT, cuts)[states] - means
        upper = np.append(cuts, _OUTERMOST_CUT)[states] - means
        # Each is mirrored into the lower tail, where small probabilities keep their digits.
        log_up_to_near_end = special.log_ndtr(np.minimum(upper, -lower))
        log_up_to_far_end = special.log_ndtr(np.minimum(lower, -upper))
        with np.errstate(divide="ignore", invalid="ignore"):
            log_share_between = np.log(-np.expm1(log_up_to_far_end - log_up_to_near_end))
        return cls(lower, upper, log_up_to_near_end + log_share_between)

    def derivatives(self) -> _Derivatives:
        log_factors = self.log_probabilities + math.log(2 * math.pi) / 2
        in_lower = -np.exp(-np.square(self.lower) / 2 - log_factors)
        in_upper = np.exp(-np.square(self.upper) / 2 - log_factors)
        return _Derivatives(
            in_lower,
            in_upper,
            lower_information=in_lower * (in_lower + self.lower),
            upper_information=in_upper * (in_upper + self.upper),
            shared_information=in_lower * in_upper,
        )


class _Rows(NamedTuple):
    """What a fit maximises. The *parameters* are the coefficients of the standardised terms, and then the cuts.

    The prior is a ridge, and a fraction of a row for each state, in which the parents are at their means.
    """

    terms: np.ndarray  # row x term, without the intercept
    states: np.ndarray  # row
    weights: np.ndarray  # row
    n_states: int
    ridge: float

    @classmethod
    def of(cls, family: Family, terms: DesignMatrix, values: Values, weights: np.ndarray, smoothing: float) -> "_Rows":
        n_states = family.n_states
        has_weight = weights > 0
        prior_rows = np.full(n_states, max(_LEAST_PRIOR_ROWS, smoothing / n_states))
        return cls(
            np.pad(terms.matrix[has_weight, 1:], ((0, n_states), (0, 0))),
            np.concatenate([values[family.child][has_weight], np.arange(n_states)]),
            np.concatenate([weights[has_weight], prior_rows]),
            n_states,
            max(_LEAST_RIDGE, smoothing / _PRIOR_VARIANCE),
        )

    def without_effects(self) -> np.ndarray:
        shares = np.bincount(self.states, self.weights) / self.weights.sum()
        return np.append(np.zeros(self.terms.shape[1]), special.ndtri(shares.cumsum()[:-1]))

    def intervals(self, parameters: np.ndarray) -> _Intervals:
        coefficients, cuts = np.split(parameters, [self.terms.shape[1]])
        return _Intervals.of(cuts, self.states, self.terms @ coefficients)

    def log_posterior(self, parameters: np.ndarray, intervals: _Intervals | None = None) -> float:
        """NaN if the cuts do not rise."""
        log_probabilities = (intervals or self.intervals(parameters)).log_probabilities
        return self.weights @ log_probabilities - self.ridge / 2 * np.square(parameters[: self.terms.shape[1]]).sum()

    def gradient_and_information(self, parameters: np.ndarray, intervals: _Intervals) -> tuple[np.ndarray, np.ndarray]:
        n_terms = self.terms.shape[1]
        ends = _Derivatives(*(self.weights * part for part in intervals.derivatives()))

        def by_cut(at_lower: np.ndarray, at_upper: np.ndarray) -> np.ndarray:
            """A cut is the lower end of the state above it, and the upper end of the one below."""
            return np.bincount(self.states, at_lower)[1:] + np.bincount(self.states, at_upper)[:-1]

        mean_with_lower = -(ends.lower_information + ends.shared_information)
        mean_with_upper = -(ends.upper_information + ends.shared_information)
        among_terms = (self.terms.T * ends.mean_information) @ self.terms + self.ridge * np.eye(n_terms)
        terms_with_cuts = np.array([by_cut(term * mean_with_lower, term * mean_with_upper) for term in self.terms.T])
        terms_with_cuts = terms_with_cuts.reshape(n_terms, self.n_states - 1)
        of_neighbours = np.diag(np.bincount(self.states, ends.shared_information)[1:-1], 1)
        among_cuts = np.diag(by_cut(ends.lower_information, ends.upper_information)) + of_neighbours + of_neighbours.T

        in_coefficients = ends.in_mean @ self.terms - self.ridge * parameters[:n_terms]
        gradient = np.concatenate([in_coefficients, by_cut(ends.in_lower, ends.in_upper)])
        return gradient, np.block([[among_terms, terms_with_cuts], [terms_with_cuts.T, among_cuts]])


def _newton(rows: _Rows, start: np.ndarray) -> np.ndarray:
    """The mode. statsmodels' OrderedModel takes no weights, and a hundred times as long."""
    best = start
    best_fit = -np.inf
    step = np.zeros_like(start)
    for _ in range(_MOST_STEPS):
        parameters = best + step
        intervals = rows.intervals(parameters)
        fit = rows.log_posterior(parameters, intervals)
        are_rising = (np.diff(parameters[rows.terms.shape[1] :]) > 0).all()
        if not (are_rising and fit >= best_fit):  # the last step went too far
            step /= 2
            continue
        best = parameters
        best_fit = fit
        gradient, information = rows.gradient_and_information(parameters, intervals)
        step = np.linalg.solve(information + _LEAST_RIDGE * np.eye(len(start)), gradient)
        if step @ gradient < _LEAST_GAIN:
            break
    return best
