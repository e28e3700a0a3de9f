"""Columns with a long tail of labels that few people share, such as remarks beside "none", or diagnoses.

A rare label may name somebody, and no model can learn from it. But the usual labels may be a confounder's. So the
column stays, and its rare labels become one state.
"""

import functools
import re
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from .. import kinds
from ..column import numbers_among
from ..disclosure import FEWEST_POOLED_ROWS
from ..runs import runs_in_frame
from .placeholders import rows_by_value, words_for_nobody

_FEWEST_ONE_OFFS = 10
_FEWEST_PHRASES = 5
_FEWEST_WORDS_OF_A_PHRASE = 3
_PHONE_NUMBER = re.compile(r"\b\d{3}[- ]\d{4}\b|\s\+?(\d[ /-]?){9}")


def find_usual_labels(
    data: pd.DataFrame, columns: Collection[Hashable], named: Collection[Hashable], people: pd.Series | None
) -> dict[Hashable, list[Any]]:
    """For each of these `columns` that has a long tail: the labels that are to stay, if any.

    A column that the caller `named`, such as a root, may be the codes of many small batches. So only free text is a
    tail there. `people` says whose each row is, so that a note which is copied from visit to visit counts once.
    """

    @functools.cache
    def people_in_runs() -> pd.Series | None:
        return None if (runs := runs_in_frame(data)) is None else pd.Series(runs.numbers)

    found = {}
    for name, dtype in data.dtypes.items():
        if name in columns and dtype.kind == "O" and kinds.holds_labels(data[name]):
            cells = data[name]
            may_be_notes = sum(map(_is_phrase, cells.unique())) >= _FEWEST_PHRASES
            owners = people_in_runs() if people is None and may_be_notes else people
            n_people = _people_by_label(cells, owners)
            n_all_people = len(data) if owners is None else owners.nunique() + owners.isna().sum()
            if _has_free_text(n_people, n_all_people) or (name not in named and _has_many_rare(n_people)):
                found[name] = n_people.index[n_people >= FEWEST_POOLED_ROWS].tolist()
    return found


def _has_free_text(n_people: pd.Series, n_all_people: int) -> bool:
    """In a small table every level of education is a rare phrase too. But remarks are the exception."""
    of_rare = n_people[n_people < FEWEST_POOLED_ROWS]
    n_phrases = sum(map(_is_phrase, of_rare.index))
    if n_phrases < _FEWEST_PHRASES:
        return False
    is_none_commonest = bool(words_for_nobody(pd.Series([n_people.idxmax()])))
    return n_phrases > kinds.MANY_STATES or 2 * of_rare.sum() < n_all_people or is_none_commonest


def _is_phrase(label: object) -> bool:
    """It has several words, or a phone number. Other numbers are no words, so "20 to 24" is no phrase."""
    n_words = sum(any(map(str.isalpha, part)) for part in str(label).split())
    return n_words >= _FEWEST_WORDS_OF_A_PHRASE or _PHONE_NUMBER.search(str(label)) is not None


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
