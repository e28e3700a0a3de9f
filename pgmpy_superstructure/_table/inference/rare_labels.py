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
from .placeholders import rows_by_value

_FEWEST_ONE_OFFS = 10
_FEWEST_PHRASES = 5
_FEWEST_WORDS_OF_A_PHRASE = 3


def find_usual_labels(
    data: pd.DataFrame, named: Collection[Hashable], people: pd.Series | None = None
) -> dict[Hashable, list[Any]]:
    """For each column with a long tail: the labels that are to stay, if any.

    A column that the caller `named`, such as a root, may be the codes of many small batches. So only free text is a
    tail there. `people` says whose each row is, so that a note which is copied from visit to visit counts once.
    """
    n_all_people = len(data) if people is None else people.nunique() + people.isna().sum()
    found = {}
    for name, dtype in data.dtypes.items():
        if dtype.kind == "O" and kinds.holds_labels(data[name]):
            n_people = _people_by_label(data[name], people)
            is_rare = n_people < FEWEST_POOLED_ROWS
            if _are_free_text(n_people[is_rare], n_all_people) or (name not in named and _has_many_rare(n_people)):
                found[name] = n_people.index[~is_rare].tolist()
    return found


def _are_free_text(n_people: pd.Series, n_all_people: int) -> bool:
    """Of the rare labels. In a small table, every level of education is a rare phrase, but most people have one."""
    n_phrases = sum(_n_words(str(label)) >= _FEWEST_WORDS_OF_A_PHRASE for label in n_people.index)
    return n_phrases > kinds.MANY_STATES or (n_phrases >= _FEWEST_PHRASES and 2 * n_people.sum() < n_all_people)


def _n_words(text: str) -> int:
    """A number is none, so "20 to 24" has one."""
    return sum(word[0].isalpha() for word in text.split())


def _has_many_rare(n_people: pd.Series) -> bool:
    """Not if all labels are numbers, as the ages in a Categorical are, or quantities."""
    are_many = (n_people < FEWEST_POOLED_ROWS).sum() > kinds.MANY_STATES or (n_people == 1).sum() >= _FEWEST_ONE_OFFS
    labels = n_people.index.to_series()
    return are_many and bool(np.isnan(numbers_among(labels)).any()) and not kinds.are_steps_of_a_quantity(n_people)


def _people_by_label(cells: pd.Series, people: pd.Series | None) -> pd.Series:
    if people is not None:
        pairs = pd.DataFrame({"person": pd.factorize(people)[0], "label": pd.factorize(cells)[0]})
        cells = cells[~np.asarray(pairs.duplicated() & (pairs["person"] >= 0))]
    return rows_by_value(cells)
