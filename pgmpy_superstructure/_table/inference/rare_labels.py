"""Columns with a long tail of labels that few people share, such as remarks beside "none", or diagnoses.

A rare label may name somebody, and no model can learn from it. But the usual labels may be a confounder's. So the
column stays, and its rare labels become one state.
"""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from .. import kinds
from ..column import numbers_among
from ..disclosure import FEWEST_POOLED_ROWS

_FEWEST_ONE_OFFS = 10  # that make a long tail; so do over `MANY_STATES` rare labels of any kind


def usual_labels(
    data: pd.DataFrame, settled: Collection[Hashable], people: pd.Series | None
) -> dict[Hashable, list[Any]]:
    """For each column with a long tail, but for the `settled` ones: the labels that are to stay, if any.

    `people` says whose each row is, so that a note which is copied from visit to visit counts once.
    """
    found = {}
    for name, dtype in data.dtypes.items():
        if dtype.kind == "O" and name not in settled and kinds.holds_labels(data[name]):
            n_people = _people_by_label(data[name], people)
            is_rare = n_people < FEWEST_POOLED_ROWS
            if _is_a_long_tail(n_people[is_rare]):
                found[name] = n_people.index[~is_rare].tolist()
    return found


def _is_a_long_tail(n_people: pd.Series) -> bool:
    """Of the rare labels. Numbers, such as the ages in a Categorical, are not one."""
    is_long = len(n_people) > kinds.MANY_STATES or (n_people == 1).sum() >= _FEWEST_ONE_OFFS
    return is_long and bool(np.isnan(numbers_among(n_people.index.to_series())).any())


def _people_by_label(cells: pd.Series, people: pd.Series | None) -> pd.Series:
    if people is not None:
        pairs = pd.DataFrame({"person": pd.factorize(people)[0], "label": pd.factorize(cells)[0]})
        cells = cells[~np.asarray(pairs.duplicated() & (pairs["person"] >= 0))]
    counts = cells.value_counts()
    return counts[counts > 0]
