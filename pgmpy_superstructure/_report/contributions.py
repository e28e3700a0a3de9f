"""How much each column moves the predictor's answer, and which way, for the report."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._analysis.predictor.additive import CUMULATIVE_LOGIT, Additive, Effect
from .._analysis.predictor.features import Feature
from .._analysis.predictor.outcome import SurvivalModel
from .._analysis.predictor.predictor import Parts, Predictor
from .._analysis.predictor.support import EffectTests, Support
from .._analysis.study import Study
from .time import CONTEXT

_LEAST_SHARE = 0.005  # a smaller one would be printed as 0%
_LEAST_TURN = 0.25  # of an effect's range. A curve that turns back by less is still said to rise or to fall
_TAIL = 0.02  # the share of rows at either end whose part of a curve is too uncertain to describe


class Contribution(NamedTuple):
    names: list[Hashable]  # a column, or the two of an interaction
    share: float
    shape: str


class Contributions(NamedTuple):
    subject: str  # what the shapes are of. Empty where the states have no order, and so no direction
    largest: list[Contribution]  # the largest first
    negligible: list[Hashable]  # the other columns


def contributions_of(predictor: Predictor, study: Study) -> Contributions:
    """An effect's share is its standard deviation over the rows, divided by the sum of those of all effects."""
    features = predictor._parts.features
    additive, subject = _described_model(predictor._parts)
    deviations = np.array([_deviation(effect, features) for effect in additive.effects])
    order = [at for at in np.argsort(-deviations, kind="stable") if deviations[at] > _LEAST_SHARE * deviations.sum()]
    in_order = dict.fromkeys(features[member].name for at in order for member in additive.effects[at].features)
    tests = EffectTests(study, predictor._parts.target.name, list(in_order), max(1, len(features)))
    largest = []
    of_context = 0.0
    for at in order:
        members, values = additive.effects[at]
        names = [features[member].name for member in members]
        if any(name in study.context for name in names):
            of_context += deviations[at] / deviations.sum()
            continue
        shape = ""
        if len(members) == 2 or subject:
            shape = _described([features[member] for member in members], values, tests.support(names))
        largest.append(Contribution(names, deviations[at] / deviations.sum(), shape))
    named = {*study.context, *(name for contribution in largest for name in contribution.names)}
    if of_context:
        largest = sorted([*largest, Contribution([CONTEXT], of_context, "")], key=lambda own: -own.share)
    return Contributions(subject, largest, [feature.name for feature in features if feature.name not in named])


def _described_model(parts: Parts) -> tuple[Additive, str]:
    target, _, mean_model, state_model = parts
    if isinstance(mean_model, SurvivalModel):
        return mean_model.additive, "The hazard of the event"
    if mean_model is not None:
        return mean_model.additive, f"The mean of {target.name}"
    assert state_model is not None
    if state_model.additive.link != CUMULATIVE_LOGIT:
        return state_model.additive, ""
    highest = target.states[state_model.classes.argmax()]
    return state_model.additive, f"The probability of {target.name} = {highest}"


def _deviation(effect: Effect, features: list[Feature]) -> float:
    """Effects have mean 0. The two columns of an interaction are taken as independent."""
    squares = np.square(effect.values).sum(axis=-1)
    for at in effect.features:
        squares = features[at].shares @ squares
    return float(np.sqrt(squares))


def _described(features: list[Feature], values: np.ndarray, support: Support) -> str:
    if support == "none":
        return "Not clear from these rows"
    if len(features) == 2:
        return "The effect of each depends on the other"
    return _shape(features[0], values[:, 0], may_turn=support == "curve")


def _shape(feature: Feature, values: np.ndarray, may_turn: bool) -> str:
    """`values` holds the effect at each level."""
    if not feature.is_numeric:
        occurring = np.flatnonzero(feature.shares)
        highest = feature.states[occurring[values[occurring].argmax()]]
        lowest = feature.states[occurring[values[occurring].argmin()]]
        return f"Highest at {highest}, lowest at {lowest}"
    shares = feature.shares[: len(feature.knots)] / feature.shares[: len(feature.knots)].sum()
    first, last = np.searchsorted(shares.cumsum(), [_TAIL, 1 - _TAIL])
    if first == last:  # nearly all rows have one value
        first, last = 0, len(shares) - 1
    knots = feature.knots[first : last + 1]
    curve = values[first : last + 1]
    rise = curve.max() - max(curve[0], curve[-1])
    dip = min(curve[0], curve[-1]) - curve.min()
    if not may_turn or max(rise, dip) <= _LEAST_TURN * np.ptp(curve):
        return "Rises with it" if curve[-1] > curve[0] else "Falls with it"
    if rise > dip:
        return f"Curved: highest near {knots[curve.argmax()]:.4g}"
    return f"Curved: lowest near {knots[curve.argmin()]:.4g}"
