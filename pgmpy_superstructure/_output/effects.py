"""Each edge's effect in a sentence: the child at two values of the parent, with its other parents as in the data."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from .._core.messages import noting_warnings
from .._data.schema import Column
from .._models.fitted import FittedNetwork
from .._models.nodes import CategoryNode

_MOST_ROWS = 1_000
_LEAST_COMPARED = 0.03  # share of the rows; a rarer state's estimate would be the extreme by chance
_MIXED_SIGNS = 0.1  # share of the effect that runs the other way


def effects_of(model: FittedNetwork, rows: pd.DataFrame) -> dict[tuple[Hashable, Hashable], str]:
    columns, sentences = model._schema.columns, {}
    with noting_warnings(silently=True):
        values, known = model._schema.encode(rows.sample(min(len(rows), _MOST_ROWS), random_state=0))
    for child, node in zip(columns, model._parameters.nodes, strict=True):
        for parent in node.family.parents:
            is_usable = known[list(node.family.parents)].all(axis=0)
            if is_usable.any():
                others = {u: values[u][is_usable] for u in node.family.parents}
                levels = _levels(columns[parent], values[parent][known[parent]])
                outcomes = _outcomes(node, child, others | {parent: levels[:, None]})
                sentences[columns[parent].name, child.name] = _sentence(columns[parent], levels, child, outcomes)
    return sentences


def _levels(column: Column, values: np.ndarray) -> np.ndarray:
    """The quartiles, or the states that are not rare."""
    if column.states is None:
        quartiles = np.quantile(values, [0.25, 0.75])
        return quartiles if np.ptp(quartiles) else np.array([values.min(), values.max()])
    counts = np.bincount(values, minlength=len(column.states))
    return np.flatnonzero(counts >= min(_LEAST_COMPARED * len(values), np.sort(counts)[-2:][0]))


def _outcomes(node: Any, child: Column, values: dict[int, np.ndarray]) -> np.ndarray:
    """Level x row x state, or x the one typical value."""
    return node.chances(values) if isinstance(node, CategoryNode) else child.decode(node.moments(values)[0])[..., None]


def _sentence(parent: Column, levels: np.ndarray, child: Column, outcomes: np.ndarray) -> str:
    means = outcomes.mean(axis=1)
    state = means.shape[1] - 1 - int(np.ptp(means, axis=0).round(9)[::-1].argmax())
    first, second = sorted((means[:, state].argmin(), len(means) - 1 - means[::-1, state].argmax()))
    before, after = means[first, state], means[second, state]
    if child.states is None:
        change = f"is typically {_number(abs(after - before))} {'higher' if after > before else 'lower'}"
        claim, figures = (
            f"{child.name} {change}",
            f"{_number(after, after - before)} against {_number(before, after - before)}",
        )
    else:
        claim = f"{child.name} = {_state(child, state)} is {'more' if after > before else 'less'} likely"
        figures = f"{after:.0%} against {before:.0%}"
    if parent.states is None:
        low, high = parent.decode(levels)
        contrast = f"{parent.name} is {_number(high, high - low)} than where it is {_number(low, high - low)}"
    else:
        contrast = f"{parent.name} = {_state(parent, levels[second])} than where it is {_state(parent, levels[first])}"
    changes = outcomes[second, :, state] - outcomes[first, :, state]
    varies = min(changes.clip(min=0).sum(), -changes.clip(max=0).sum()) > _MIXED_SIGNS * np.abs(changes).sum()
    return f"{claim} where {contrast}: {figures}.{' The sign depends on its other parents.' * bool(varies)}"


def _state(column: Column, code: int) -> str:
    state = (column.states or [])[code]
    return f"{state:g}" if isinstance(state, float) and abs(state) < 1e5 else str(state)


def _number(value: float, difference: float | None = None) -> str:
    """With the digits that show a difference of this size."""
    size = abs(value if difference is None else difference)
    decimals = 1 - int(np.floor(np.log10(size))) if size else 0
    return f"{value:,.{max(0, decimals)}f}" if -9 < decimals < 7 else f"{value:.3g}"
