"""Each edge's effect in a sentence: the child at two values of the parent, with its other parents as in the data."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from .._core.messages import noting_warnings
from .._data.column import Column
from .._forms.node import CategoryNode
from .._models.fitted import FittedNetwork

_MOST_ROWS = 1_000
_LEAST_COMPARED = 0.03  # share of the rows; a rarer state's estimate would be the extreme by chance
_MIXED_SIGNS = 0.1  # share of the effect that runs the other way


def effects_of(model: FittedNetwork, rows: pd.DataFrame) -> dict[tuple[Hashable, Hashable], str]:
    """A sentence for each arc (parent, child) that the rows allow one for."""
    schema = model._schema
    with noting_warnings(silently=True):
        values, known = schema.encode(rows.sample(min(len(rows), _MOST_ROWS), random_state=0))
    sentences = {}
    for node in model._parameters.nodes:
        family = node.family
        has_parents = known[list(family.parents)].all(axis=0)
        if not has_parents.any():
            continue
        as_observed = {parent: values[parent][has_parents] for parent in family.parents}
        for parent, column in family.parent_columns.items():
            levels = _levels(column, values[parent][known[parent]])
            outcomes = _outcomes(node, as_observed | {parent: levels[:, None]})
            sentences[column.name, family.column.name] = _sentence(column, levels, family.column, outcomes)
    return sentences


def _levels(column: Column, values: np.ndarray) -> np.ndarray:
    """The values of a parent that are compared: its quartiles, or its states that are not rare."""
    if column.is_measurement:
        quartiles = np.quantile(values, [0.25, 0.75])
        return quartiles if np.ptp(quartiles) else np.array([values.min(), values.max()])
    counts = np.bincount(values, minlength=column.n_states)
    second_largest = np.sort(counts)[-2:][0]
    return np.flatnonzero(counts >= min(_LEAST_COMPARED * len(values), second_largest))


def _outcomes(node: Any, values: dict[int, np.ndarray]) -> np.ndarray:
    """Level x row x the child's states, or x its one typical value."""
    steps = node.family.column.steps
    if steps:
        return (node.probabilities(values) @ steps.means())[..., None]
    if isinstance(node, CategoryNode):
        return node.probabilities(values)
    return node.family.column.decode(node.moments(values)[0])[..., None]


def _sentence(parent: Column, levels: np.ndarray, child: Column, outcomes: np.ndarray) -> str:
    """About the child's state that changes most, between the two levels at which it differs most."""
    means = outcomes.mean(axis=1)  # level x state
    state = _last_greatest(np.ptp(means, axis=0).round(9))
    first, second = sorted((int(means[:, state].argmin()), _last_greatest(means[:, state])))
    before = means[first, state]
    after = means[second, state]
    if child.is_quantity:
        change = after - before
        manner = "on average" if child.is_amount else "typically"
        claim = f"{child.name} is {manner} {_number(abs(change), change)} {'higher' if change > 0 else 'lower'}"
        figures = f"{_number(after, change)} against {_number(before, change)}"
    else:
        claim = f"{child.name} = {_state(child, state)} is {'more' if after > before else 'less'} likely"
        figures = f"{after:.0%} against {before:.0%}"
    if parent.is_quantity:
        low, high = parent.decode(levels[[first, second]])
        contrast = f"{parent.name} is {_number(high, high - low)} than where it is {_number(low, high - low)}"
    else:
        contrast = f"{parent.name} = {_state(parent, levels[second])} than where it is {_state(parent, levels[first])}"
    sentence = f"{claim} where {contrast}: {figures}."
    if _has_mixed_signs(outcomes[second, :, state] - outcomes[first, :, state]):
        sentence += " The sign depends on its other parents."
    return sentence


def _last_greatest(numbers: np.ndarray) -> int:
    return int(np.flatnonzero(numbers == numbers.max())[-1])


def _has_mixed_signs(changes: np.ndarray) -> bool:
    rises = changes.clip(min=0).sum()
    falls = -changes.clip(max=0).sum()
    return min(rises, falls) > _MIXED_SIGNS * (rises + falls)


def _state(column: Column, code: int) -> str:
    state = column.states[code]
    return f"{state:g}" if isinstance(state, float) and abs(state) < 1e5 else str(state)


def _number(value: float, difference: float) -> str:
    """With the digits that show a difference of this size."""
    decimals = 1 - int(np.floor(np.log10(abs(difference)))) if difference else 0
    return f"{value:,.{max(0, decimals)}f}" if -9 < decimals < 7 else f"{value:.3g}"
