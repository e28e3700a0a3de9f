"""Refuse the actions whose effect a network cannot tell."""

from collections.abc import Callable, Mapping

import networkx as nx
import numpy as np

from .._core.messages import advice, listed
from .._core.notices import InputError
from .._table.column import Column
from .inference.directions import doubtful_arcs, with_arc_turned
from .inference.evidence import Conditions
from .parameters import Parameters

_LEAST_CHANGE = 0.05  # of an answer, in the target's standard deviations; a fit to draws can be off by a third of that
_LEAST_RELATIVE_CHANGE = 0.2  # of a small probability, which can double within a twentieth of a deviation
_LEAST_PROBABILITY = 0.001  # a rarer state has too few draws for that, so it is judged as if it had this
_MOST_ARCS_TURNED = 12  # those at the variables that are set come first, and further ones seldom matter alone


def require_reproduced_effect(parameters: Parameters, conditions: Conditions, target: int) -> None:
    missed = parameters.missed_effect
    if missed is None or missed.treatment not in conditions.forced or missed.target in conditions.forced:
        return
    affected = {missed.target, *nx.descendants(parameters.graph, missed.target)}
    if not affected.isdisjoint([target, *conditions.observed]):
        names = parameters.schema.names
        raise InputError(
            f"This network cannot tell what setting {names[missed.treatment]!r} does to {names[missed.target]!r}. "
            f"{missed.words} Take the effect from {advice('analysis.effect', 'effect.csv')} or from the report."
        )


def require_one_answer(
    parameters: Parameters,
    conditions: Conditions,
    target: int,
    figures_of: Callable[[Parameters], np.ndarray],
    draw: Callable[[], Mapping[int, np.ndarray]],
) -> None:
    """Stop if the answer would change with the direction of an open arc.

    `figures_of` answers the question in a network: a probability for each state, or the mean and the deviation.
    """
    doubtful = doubtful_arcs(parameters, conditions.forced, [target, *conditions.observed])
    if not doubtful:
        return
    names = parameters.schema.names
    column = parameters.columns[target]
    as_it_is = figures_of(parameters)
    draws = draw()
    for tail, head in doubtful[:_MOST_ARCS_TURNED]:
        turned = with_arc_turned(parameters, (tail, head), draws)
        if turned is None:
            continue
        otherwise = figures_of(turned)
        changes = _changes(column, as_it_is, otherwise)
        if changes.max() > 1:
            rarest_changed = int(np.where(changes > 1, as_it_is, np.inf).argmin())
            one, other = (_in_words(column, figures, rarest_changed) for figures in (as_it_is, otherwise))
            remedy = advice("roots or the tiers of expert_knowledge", "--root or --tier")
            raise InputError(
                f"The effect of setting {listed(names[v] for v in conditions.forced)} depends on a direction that the "
                f"rows do not show. If {names[tail]!r} causes {names[head]!r}, {one}. If {names[head]!r} causes "
                f"{names[tail]!r}, {other}. Say which comes first, with {remedy}, and learn again."
            )


def _changes(target: Column, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of each figure, as a multiple of the least change that matters. A state has the deviation of its indicator."""
    middle = (one + other) / 2
    if target.is_quantity:
        least = _LEAST_CHANGE * middle[1]
    else:
        rarer = np.minimum(middle, 1 - middle).clip(min=_LEAST_PROBABILITY)
        least = np.minimum(_LEAST_CHANGE * np.sqrt(rarer * (1 - rarer)), _LEAST_RELATIVE_CHANGE * rarer)
    return np.divide(np.abs(one - other), least, out=np.zeros(len(one)), where=least > 0)


def _in_words(target: Column, figures: np.ndarray, state: int) -> str:
    if not target.is_quantity:
        return f"{target.name!r} is {target.states[state]!r} with a probability of {figures[state]:.3g}"
    mean = "restricted mean" if target.follow_up else "mean"
    return f"{target.name!r} has a {mean} of {figures[0]:.4g} and a deviation of {figures[1]:.3g}"
