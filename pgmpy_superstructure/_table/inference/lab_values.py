"""Measurements with a few words among them, such as "<5". They would pass for free text, or for many categories."""

import re

import numpy as np
import pandas as pd

from ..._core.messages import advice, listed
from ..._core.notices import InputError
from ..column import numbers_among
from ..kinds import MANY_STATES, is_categorical
from .identifiers import is_named_as_identifier, is_named_as_kind

_LIMIT = re.compile(r"[<>≤≥].*|\d+\+")


def refuse_words_among_numbers(data: pd.DataFrame) -> None:
    """Only the caller knows which number a word stands for. Whole numbers beside other words may be codes."""
    for name in data.columns[[dtype.kind == "O" for dtype in data.dtypes]]:
        cells = data[name]
        if is_categorical(cells) or is_named_as_identifier(name) or is_named_as_kind(name):
            continue
        labels = pd.Series(cells.dropna().astype(str).str.strip().unique(), dtype=object)
        numbers = numbers_among(labels)
        words = labels[np.isnan(numbers)].tolist()
        if not 0 < len(words) <= MANY_STATES < len(labels) - len(words):
            continue
        if (numbers % 1 > 0).any() or any(map(_LIMIT.fullmatch, words)):
            as_category = advice("make it a category in kinds", "name it with --categorical")
            raise InputError(
                f"Column {name!r} holds {listed(words)} among many numbers. Replace each by a number, or by a gap if "
                f"it means missing. If the numbers are codes, {as_category}."
            )
