"""Measurements that are written as text, such as "<5" or "70.3 kg". They would pass for identifiers or categories."""

import re
from collections import defaultdict
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..._core.messages import advice, listed
from ..._core.notices import InputError
from ..column import numbers_among
from ..headers import words_of
from ..kinds import MANY_STATES, are_quantities, are_steps_of_a_quantity, is_categorical
from .identifiers import is_named_as_identifier, is_named_as_kind

_CODE = re.compile(r"[A-Z]\d[\d.]*")  # such as V45.81, whose fellows in ICD-9 look like numbers
_LIMIT = re.compile(r"[<>≤≥].*|\d+\+")
_NUMBER = r"-?(0|[1-9][0-9]*)([.,][0-9]+)*"  # a padded one is a code
# With no space, one letter or mere capitals are no unit, as in the seat 12A and the donor 1001UK.
_UNIT = r" (mm )?[^\d\s]\S*|°\w?|[%$€£¥]|(?![A-Z]+$)[^\W\d_][^\d\s]\S*"
_WITH_UNIT = re.compile(rf"-?(?P<currency>[$€£¥]|USD|EUR|GBP) ?{_NUMBER}|{_NUMBER}(?P<unit>{_UNIT})")
_LEAST_SHARE_OF_A_UNIT = 1 / 3
_PAIR = r"\d+ ?/ ?\d+"
_PRESSURE_WORDS = {"bp", "pressure"}


def refuse_measurements_as_text(data: pd.DataFrame) -> None:
    """Only the caller knows which numbers they stand for."""
    for name, fault in measurements_as_text(data).items():
        as_category = advice("make it a Categorical, or a category in kinds", "name it with --categorical")
        raise InputError(f"Column {name!r} holds {fault}. If they are codes, {as_category}.")


def measurements_as_text(data: pd.DataFrame) -> dict[Hashable, str]:
    """For each such column: what it holds, and the remedy."""
    faults = {}
    for name in data.columns[[dtype.kind == "O" for dtype in data.dtypes]]:
        cells = data[name]
        if is_categorical(cells) or is_named_as_identifier(name) or is_named_as_kind(name):
            continue
        counts = cells.dropna().astype(str).value_counts()
        if len(counts) > MANY_STATES and (fault := _fault_of(name, counts.groupby(str.strip, sort=False).sum())):
            faults[name] = fault
    return faults


def _fault_of(name: Hashable, counts: pd.Series) -> str:
    """`counts` is by label. Empty if there is none."""
    labels = counts.index.to_series()
    if len(labels) <= MANY_STATES:
        return ""
    if _PRESSURE_WORDS.intersection(words_of(name)) and len(pairs := labels[labels.str.match(_PAIR)]) > MANY_STATES:
        return f"pairs of numbers, such as {pairs.iloc[0]!r}. Give each of the two a column of its own"
    are_too_many_steps = are_quantities(labels) and not are_steps_of_a_quantity(counts)
    if example := labels.iloc[0] if are_too_many_steps else _example_with_unit(labels):
        return f"numbers with a unit, such as {example!r}. Give them in one unit, and leave that out"
    if words := _words_among_measurements(labels):
        return f"{listed(words)} among many numbers. Replace each by a number, or by a gap if it means missing"
    return ""


def _example_with_unit(labels: pd.Series) -> str:
    """Empty unless many labels are a number with one and the same unit. Others may have another unit, or none."""
    labels_by_unit = defaultdict(list)
    for match in filter(None, map(_WITH_UNIT.fullmatch, labels)):
        labels_by_unit[(match["currency"] or match["unit"]).strip().lower().rstrip("s.")].append(match[0])
    commonest = max(labels_by_unit.values(), key=len, default=[])
    n_not_plain = np.count_nonzero(np.isnan(numbers_among(labels)))
    return commonest[0] if len(commonest) > max(MANY_STATES, _LEAST_SHARE_OF_A_UNIT * n_not_plain) else ""


def _words_among_measurements(labels: pd.Series) -> list[str]:
    """None where the numbers may be codes, as whole ones are unless a word is a limit."""
    numbers = numbers_among(labels)
    words = labels[np.isnan(numbers)].tolist()
    are_mostly_numbers = len(words) <= MANY_STATES < len(labels) - len(words)
    are_measured = (numbers % 1 > 0).any() or any(map(_LIMIT.fullmatch, words))
    return words if are_mostly_numbers and are_measured and not any(map(_CODE.fullmatch, words)) else []
