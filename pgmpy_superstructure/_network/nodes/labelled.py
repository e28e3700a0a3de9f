"""A regression's coefficients as a user reads them: labelled, and in the parents' own units."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..._table.basis import ModelColumn
from ..._table.time.timeline import plain_name
from .design import Effects
from .family import Family

INTERCEPT = "(intercept)"

Line = tuple[Hashable, Any]  # a label, and a number or one for each column of the frame


def effect_lines(family: Family, coefficients: np.ndarray) -> list[Line]:
    """The intercept comes first. A straight measurement has a slope.

    Any other parent has an effect at each of its states, or at some of its values, against the first of them.
    """
    effects = Effects(family, coefficients)
    points = {parent: _points(family, parent) for parent in family.parents}
    origin = {parent: np.array(own[0][1] if own else 0.0) for parent, own in points.items()}
    intercept = effects.total(origin)
    lines: list[Line] = [(INTERCEPT, intercept)]
    for parent, own in points.items():
        name = family.parent_columns[parent].name
        if not own:
            lines.append((name, effects.slope(parent)))
        for label, value in own:
            lines.append((f"{name}={label}", effects.total(origin | {parent: np.array(value)}) - intercept))
    return lines


def _points(family: Family, parent: int) -> list[tuple[Any, Any]]:
    """Each is a label, and the code or the value on the model's scale. There are none where one slope says all."""
    column = family.parent_columns[parent]
    if column.is_discrete:
        return [(label, code) for code, label in enumerate(state_labels(column))]
    values = [*column.basis.knots] if parent in family.curved else []
    if column.basis.scale:
        values += column.basis.scale.scores.tolist()
    rising = np.unique(values)
    return list(zip(number_labels(column.decode(rising)), rising, strict=True))


def spread_lines(column: ModelColumn, deviation: Any) -> list[Line]:
    """Of a measurement. If it is modelled by its normal scores, these lead back to its own unit."""
    lines: list[Line] = [("(std)", deviation)]
    if column.basis.scale:
        for label, score in zip(number_labels(column.basis.scale.raw), column.basis.scale.scores, strict=True):
            lines.append((f"(normal score of {label})", np.full(np.shape(deviation), score)))
    return lines


def state_labels(column: ModelColumn) -> list[Any]:
    """An amount's bins go by the values that they hold."""
    if not column.basis.bins:
        return list(column.states)
    places = column.basis.bins.bin_of(column.basis.bins.values)
    texts = np.array(number_labels(column.basis.bins.values))
    held = [texts[places == place].tolist() for place in range(column.n_states)]
    return [own[0] if len(own) == 1 else f"{own[0]} to {own[-1]}" for own in held]


def number_labels(rising: np.ndarray) -> list[str]:
    """With six digits, or as many more as tell them apart."""
    for digits in range(6, 18):
        labels = [f"{number:.{digits}g}" for number in rising]
        if all(one != other for one, other in pairwise(labels)):
            break
    return labels


def states_index(column: ModelColumn) -> pd.Index:
    return pd.Index(state_labels(column), name=column.name, tupleize_cols=False)


def groups_index(family: Family) -> pd.Index:
    """A label for each group, or the child's name if there are none."""
    parents = [states_index(family.parent_columns[parent]) for parent in family.categories]
    if not parents:
        return own_index(family)
    return parents[0] if len(parents) == 1 else pd.MultiIndex.from_product(parents)


def own_index(family: Family) -> pd.Index:
    return pd.Index([family.column.name], tupleize_cols=False)


def frame_of(lines: Sequence[Line], columns: pd.Index) -> pd.DataFrame:
    labels = pd.Index([plain_name(label) for label, _ in lines], dtype=object, tupleize_cols=False)
    return pd.DataFrame(np.reshape([numbers for _, numbers in lines], (len(lines), -1)), labels, columns)
