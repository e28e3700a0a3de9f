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
from .identifiers import MOST_ROWS_A_PERSON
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
            if _has_free_text(n_people, n_all_people) or (name not in named and _has_many_rare(n_people)):
                found[name] = n_people.index[~is_rare].tolist()
    return found


def _has_free_text(n_people: pd.Series, n_all_people: int) -> bool:
    """In a small table every level of education is a rare phrase. But most people have one, and none is the rule."""
    of_rare = n_people[n_people < FEWEST_POOLED_ROWS]
    n_phrases = len({_wording(str(label)) for label in of_rare.index if _is_phrase(label)})
    are_exceptions = 2 * of_rare.sum() < n_all_people or 3 * n_people.max() > n_all_people
    return n_phrases > kinds.MANY_STATES or (n_phrases >= _FEWEST_PHRASES and are_exceptions)


def _is_phrase(label: object) -> bool:
    return len(str(label).split()) >= _FEWEST_WORDS_OF_A_PHRASE


def _wording(phrase: str) -> str:
    """Ranges such as "20 to 24" and "25 to 29" have the same wording. Two names with their phone numbers do not."""
    words = [word for word in phrase.split() if word[0].isalpha()]
    return phrase if len(words) >= _FEWEST_WORDS_OF_A_PHRASE else " ".join(words)


def _has_many_rare(n_people: pd.Series) -> bool:
    """Not if all labels are numbers, as the ages in a Categorical are, or quantities."""
    are_many = (n_people < FEWEST_POOLED_ROWS).sum() > kinds.MANY_STATES or (n_people == 1).sum() >= _FEWEST_ONE_OFFS
    labels = n_people.index.to_series()
    return are_many and bool(np.isnan(numbers_among(labels)).any()) and not kinds.are_steps_of_a_quantity(n_people)


def _people_by_label(cells: pd.Series, people: pd.Series | None) -> pd.Series:
    if people is None:
        return _with_copied_notes_once(rows_by_value(cells), cells)
    pairs = pd.DataFrame({"person": pd.factorize(people)[0], "label": pd.factorize(cells)[0]})
    return rows_by_value(cells[~np.asarray(pairs.duplicated() & (pairs["person"] >= 0))])


def _with_copied_notes_once(n_rows: pd.Series, cells: pd.Series) -> pd.Series:
    """A phrase that fills one short run of rows may be one patient's, unless the table is sorted by this column."""
    is_phrase = np.array([_is_phrase(label) for label in n_rows.index], bool)
    if not is_phrase.any():
        return n_rows
    codes = n_rows.index.get_indexer(cells)
    runs = codes[np.append(True, codes[1:] != codes[:-1])]  # the label of each, or -1 for a run of gaps
    n_runs = np.bincount(runs + 1, minlength=len(n_rows) + 1)
    is_sorted = n_runs.max() < FEWEST_POOLED_ROWS
    return n_rows if is_sorted else n_rows.mask(is_phrase & (n_runs[1:] == 1) & (n_rows <= MOST_ROWS_A_PERSON), 1)
