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
_NUMBER = r"-?(0|[1-9][0-9]*)([.,][0-9]+)*"  # a padded one is a code
_UNIT = (
    r"(?-i:[gLlmshU])"  # in this case only, unlike the seat 12G
    r"|[kdcmnuµμ](g|l|m|mol)|mol|mcg|kgs|lbs?|oz|in|ft|sq ?(ft|m)|miles?|[cm]m ?(hg|h2o)|kpa|bpm|iu|meq|kcal|°[cf]?|%"
    r"|ms|(sec|second|min|minute|hr|hour|day|wk|week|month|yr|year|unit)s?( old)?"
    r"|([^\d\s]\S*)?/[^\W\d]\w*"  # a rate, such as ng/mL
)
_CURRENCY = r"[$€£¥]|usd|eur|gbp"
_WITH_UNIT = re.compile(rf"-?({_CURRENCY}) ?{_NUMBER}|{_NUMBER}\s*({_UNIT}|{_CURRENCY})\.?", re.IGNORECASE)
_BLOOD_PRESSURE = re.compile(r"([6-9]|[12]\d)\d ?/ ?([3-9]|1[0-5])\d( ?mm ?hg)?", re.IGNORECASE)
_ROUND_NUMBER = re.compile(r"[05]\D*$")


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
        if len(counts) > MANY_STATES and (fault := _fault_of(counts.groupby(str.strip, sort=False).sum())):
            faults[name] = fault
    return faults


def _fault_of(counts: pd.Series) -> str:
    """`counts` is by label. Empty if there is none."""
    if fault := fault_of_form(counts):
        return fault
    if words := _words_among_measurements(counts.index.to_series()):
        return f"{listed(words)} among many numbers. Replace each by a number, or by a gap if it means missing"
    return ""


def fault_of_form(counts: pd.Series) -> str:
    """Empty unless the labels are many numbers with a unit, or blood pressures. `counts` is by label."""
    labels = counts.index.to_series()
    if len(labels) <= MANY_STATES:
        return ""
    if example := _example_of(_BLOOD_PRESSURE, labels):
        return f"pairs of numbers, such as {example!r}. Give each of the two a column of its own"
    are_steps = are_steps_of_a_quantity(counts)
    if are_steps and all(map(_ROUND_NUMBER.search, labels)):  # somebody set these, as doses are set
        return ""
    example = _example_of(_WITH_UNIT, labels)
    if example or (are_quantities(labels) and not are_steps):
        return f"numbers with a unit, such as {example or labels.iloc[0]!r}. Give them in one unit, and leave that out"
    return ""


def _example_of(form: re.Pattern[str], labels: pd.Series) -> str:
    """Empty unless many labels have this form, and most of those that are no plain numbers."""
    matches = list(filter(form.fullmatch, labels))
    are_many = len(matches) > MANY_STATES and 2 * len(matches) > np.isnan(numbers_among(labels)).sum()
    return matches[0] if are_many else ""


def _words_among_measurements(labels: pd.Series) -> list[str]:
    """None where the numbers may be codes, as whole ones are unless a word is a limit."""
    numbers = numbers_among(labels)
    words = labels[np.isnan(numbers)].tolist()
    are_mostly_numbers = len(words) <= MANY_STATES < len(labels) - len(words)
    are_measured = (numbers % 1 > 0).any() or any(map(_LIMIT.fullmatch, words))
    return words if are_mostly_numbers and are_measured and not any(map(_CODE.fullmatch, words)) else []
