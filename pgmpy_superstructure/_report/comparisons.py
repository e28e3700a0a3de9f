"""Each edge in its columns' own units: the child at two values of the parent, with its other parents as in the data."""

from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._core.notices import collecting_notices
from .._network.fitted import FittedNetwork
from .._network.nodes.node import CategoryNode
from .._table.basis import ModelColumn
from .._table.column import Column

_MOST_ROWS = 1_000
_LEAST_COMPARED = 0.03  # share of the rows; a rarer state's estimate would be the extreme by chance
_MIXED_SIGNS = 0.1  # share of the effect that runs the other way


def comparisons_of(model: FittedNetwork, rows: pd.DataFrame) -> dict[tuple[Hashable, Hashable], str]:
    """A sentence for each arc (parent, child) that the rows allow one for."""
    with collecting_notices(silently=True):
        rows = rows if model._schema.timeline is None else model._schema.new_rows(rows)
        values, known = model._columns.encode(rows.sample(min(len(rows), _MOST_ROWS), random_state=0))
    known[[column.is_hidden for column in model._columns]] = True  # at 0, which is its mean or its commonest state
    sentences = {}
    for node in model._parameters.nodes:
        family = node.family
        has_parents = known[list(family.parents)].all(axis=0)
        if not has_parents.any():
            continue
        as_observed = {parent: values[parent][has_parents] for parent in family.parents}
        for parent, column in family.parent_columns.items():
            if column.is_hidden or family.column.is_hidden:
                continue
            levels = _levels(column, values[parent][known[parent]])
            outcomes = _outcomes(node, as_observed | {parent: levels[:, None]})
            if _is_graded(family.column):
                outcomes = _in_one_figure(family.column, outcomes)
            sentences[column.name, family.column.name] = _sentence(column, levels, family.column, outcomes)
    return sentences


def _levels(column: ModelColumn, values: np.ndarray) -> np.ndarray:
    """The values of a parent that are compared: its quartiles, or its states that are not rare."""
    if not column.is_category:
        quartiles = np.quantile(values, [0.25, 0.75], method="linear" if column.is_measurement else "nearest")
        return quartiles if np.ptp(quartiles) else np.array([values.min(), values.max()])
    counts = np.bincount(values, minlength=column.n_states)
    second_largest = np.sort(counts)[-2:][0]
    return np.flatnonzero(counts >= min(_LEAST_COMPARED * len(values), second_largest))


def _outcomes(node: Any, values: dict[int, np.ndarray]) -> np.ndarray:
    """Level x row x the child's states, or x its one typical value."""
    states = node.family.column.basis.bins or node.family.column.follow_up
    if states:
        return (node.probabilities(values) @ states.means())[..., None]
    if isinstance(node, CategoryNode):
        return node.probabilities(values)
    return node.family.column.decode(node.moments(values)[0])[..., None]


def _is_graded(column: ModelColumn) -> bool:
    return column.is_ordered and not column.is_amount and column.n_states > 2


def _has_numbers(grade: ModelColumn) -> bool:
    """Whether a mean of its states means something. A Categorical's order need not be that of its numbers."""
    return all(isinstance(state, Real) for state in grade.states) and list(grade.states) == sorted(grade.states)


def _middle_state(grade: ModelColumn) -> int:
    """The lowest state of the upper half of the rows, or the second state if that is higher."""
    return int(np.searchsorted(grade.basis.trend, 0).clip(1, grade.n_states - 1))


def _upper_half(grade: ModelColumn) -> str:
    """It names its end, since the order of the states may not be the one that their labels suggest."""
    middle, last = (state_text(grade, state) for state in (_middle_state(grade), grade.n_states - 1))
    return last if middle == last else f"{middle} to {last}"


def _in_one_figure(grade: ModelColumn, probabilities: np.ndarray) -> np.ndarray:
    """Level x row x 1: a grade's mean or, if it has labels, the probability of its upper half. No one state tells."""
    if _has_numbers(grade):
        return (probabilities @ np.array(grade.states, float))[..., None]
    return probabilities[..., _middle_state(grade) :].sum(axis=-1, keepdims=True)


def _sentence(parent: ModelColumn, levels: np.ndarray, child: ModelColumn, outcomes: np.ndarray) -> str:
    """About the child's state that changes most, between the two levels at which it differs most."""
    means = outcomes.mean(axis=1)  # level x state
    state = _last_greatest(np.ptp(means, axis=0).round(9))
    first, second = sorted((int(means[:, state].argmin()), _last_greatest(means[:, state])))
    before = means[first, state]
    after = means[second, state]
    if child.is_quantity or (_is_graded(child) and _has_numbers(child)):
        change = after - before
        manner = "typically" if child.is_measurement else "on average"
        claim = f"{child.name} is {manner} {_number(abs(change), change)} {'higher' if change > 0 else 'lower'}"
        if child.follow_up:
            longer = f"{_number(abs(change), change)} {'longer' if change > 0 else 'shorter'}"
            claim = f"The mean time free of the event (up to {child.name} = {child.follow_up.horizon:g}) is {longer}"
        figures = f"{_number(after, change)} against {_number(before, change)}"
    else:
        event = _upper_half(child) if _is_graded(child) else state_text(child, state)
        claim = f"{child.name} = {event} is {'more' if after > before else 'less'} likely"
        figures = f"{after:.0%} against {before:.0%}"
    if parent.is_quantity:
        low, high = parent.decode(levels[[first, second]])
        contrast = f"{parent.name} is {_number(high, high - low)} than where it is {_number(low, high - low)}"
    else:
        low, high = (state_text(parent, level) for level in levels[[first, second]])
        contrast = f"{parent.name} is {high} than where it is {low}"
    sentence = f"{claim} where {contrast}: {figures}."
    if _has_mixed_signs(outcomes[second, :, state] - outcomes[first, :, state]):
        sentence += " In some rows it is the other way round."
    return sentence


def _last_greatest(numbers: np.ndarray) -> int:
    return int(np.flatnonzero(numbers == numbers.max())[-1])


def _has_mixed_signs(changes: np.ndarray) -> bool:
    rises = changes.clip(min=0).sum()
    falls = -changes.clip(max=0).sum()
    return min(rises, falls) > _MIXED_SIGNS * (rises + falls)


def state_text(column: Column, code: int) -> str:
    state = column.states[code]
    return f"{state:g}" if isinstance(state, float) and abs(state) < 1e5 else str(state)


def _number(value: float, difference: float) -> str:
    """With the digits that show a difference of this size."""
    decimals = 1 - int(np.floor(np.log10(abs(difference)))) if difference else 0
    return f"{value:,.{max(0, decimals)}f}" if -9 < decimals < 7 else f"{value:.3g}"
