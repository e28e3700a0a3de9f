"""Measurements that are written as text, such as "<5" or "70.3 kg". They would pass for identifiers or categories."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..._core.messages import advice, listed
from ..._core.notices import InputError
from ..column import numbers_among
from ..kinds import MANY_STATES, are_quantities, are_steps_of_a_quantity, is_categorical
from .identifiers import is_named_as_identifier, is_named_as_kind

_CODE = re.compile(r"[A-Z]\d[\d.]*")  # such as V45.81, whose fellows in ICD-9 look like numbers
_LIMIT = re.compile(r"[<>≤≥].*|\d+\+")


def refuse_numbers_with_words(data: pd.DataFrame) -> None:
    """Only the caller knows which numbers they stand for."""
    for name, fault in numbers_with_words(data).items():
        as_category = advice("make it a Categorical, or a category in kinds", "name it with --categorical")
        raise InputError(f"Column {name!r} holds {fault}. If they are codes, {as_category}.")


def numbers_with_words(data: pd.DataFrame) -> dict[Hashable, str]:
    """For each such column: what it holds, and the remedy."""
    faults = {}
    for name in data.columns[[dtype.kind == "O" for dtype in data.dtypes]]:
        cells = data[name]
        if is_categorical(cells) or is_named_as_identifier(name) or is_named_as_kind(name):
            continue
        counts = cells.dropna().astype(str).value_counts()
        if len(counts) > MANY_STATES and (fault := _fault_of(counts.groupby(str.strip, sort=False).sum())):
            faults[name] = fault
    return faults


def _fault_of(counts: pd.Series) -> str:
    """`counts` is by label. Empty if there is none."""
    if len(counts) > MANY_STATES and are_quantities(counts.index) and not are_steps_of_a_quantity(counts):
        example = next(label for label in counts.index if any(map(str.isdigit, label)))
        return f"numbers with a unit, such as {example!r}. Give them in one unit, and leave that out"
    if words := _words_among_measurements(counts.index.to_series()):
        return f"{listed(words)} among many numbers. Replace each by a number, or by a gap if it means missing"
    return ""


def _words_among_measurements(labels: pd.Series) -> list[str]:
    """None where the numbers may be codes, as whole ones are unless a word is a limit."""
    numbers = numbers_among(labels)
    words = labels[np.isnan(numbers)].tolist()
    are_mostly_numbers = len(words) <= MANY_STATES < len(labels) - len(words)
    are_measured = (numbers % 1 > 0).any() or any(map(_LIMIT.fullmatch, words))
    return words if are_mostly_numbers and are_measured and not any(map(_CODE.fullmatch, words)) else []
