"""Type a column of a data file from its cells, and speak up where it was probably meant otherwise."""

import re
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd

from .._data.columns import MANY_STATES
from .delimited import Text, tidy

WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,18}")
_MISSING_LOOKALIKES = {"?", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n"}
_FORMATTED_NUMBER = re.compile(r"[-+(\u2212$€£<>≤≥=\s]*[0-9][0-9.,'\u2019\s]*[-%$€£)]?")
_WITH_UNIT = re.compile(r"[+-]?[0-9][0-9.,]*\s*(?P<unit>(?:°|[^\W\d_])[\w/]{0,9})")
_DATE = re.compile(r"[0-9]{1,4}([-/.])\w{1,3}\1[0-9]{1,4}\b.*")


def _factorize(column: pd.Series, missing: set[str]) -> tuple[np.ndarray, list[str]]:
    labels = [tidy(label) for label in column.array.categories.tolist()]
    states = sorted(set(labels) - missing)
    code_of = {state: code for code, state in enumerate(states)}
    return np.array([code_of.get(label, -1) for label in labels] + [-1])[column.array.codes], states


def label_column(column: pd.Series, name: str, decimal: str, missing: set[str]) -> pd.Series:
    codes, states = _factorize(column, missing)
    _warn_of_near_repeats(states, name)
    in_order = _to_numbers(states, decimal).sort_values(kind="stable").index.tolist()
    return pd.Series(pd.Categorical.from_codes(codes, states).reorder_categories(in_order))


def type_column(column: pd.Series, name: str, position: int, body: Text, decimal: str, missing: set[str]) -> pd.Series:
    if column.dtype != "category":
        return column
    codes, states = _factorize(column, missing)
    if all(map(WHOLE_NUMBER.fullmatch, states)):
        _warn_of_merged_codes(pd.Series(list(map(int, states)), index=states), name)
        integers = pd.array(list(map(int, states)), dtype="Int64" if (codes < 0).any() else "int64")
        return pd.Series(integers.take(codes, allow_fill=True))
    numbers = _to_numbers(states, decimal)
    if numbers.hasnans:
        _check_states(numbers, name, position, body)
        categories = pd.Series(pd.Categorical.from_codes(codes, states))
        # The learners trust a Categorical, but warn of plain text that looks like identifiers.
        is_distinct = 3 < len(states) == (codes >= 0).sum()
        return (
            categories.astype(object) if is_distinct or len(states) > max(MANY_STATES, len(codes) / 2) else categories
        )
    _warn_of_merged_codes(numbers[[decimal in state for state in states]], name)
    # As in pandas' own parser, a missing code of -999 also covers -999.0.
    numbers = numbers.mask(numbers.isin(_to_numbers(list(missing), decimal)))
    return pd.Series(numbers.array.take(codes, allow_fill=True))


def _warn_of_merged_codes(numbers: pd.Series, name: str) -> None:
    if len(twins := numbers[numbers.duplicated(keep=False)].sort_values(kind="stable")):
        warnings.warn(
            f"Column {name!r} is read as numbers, so {twins.index[0]!r} and {twins.index[1]!r} are the same. "
            "If they are different codes, name the column with --categorical.",
            stacklevel=2,
        )


def _to_numbers(labels: list[str], decimal: str) -> pd.Series:
    """Each label's value, or NaN, indexed by label."""
    swap_marks = str.maketrans(",.", ".,") if decimal == "," else {}
    with_points = pd.Series([label.translate(swap_marks) for label in labels], index=labels, dtype=object)
    return pd.to_numeric(with_points, errors="coerce").astype("float64")


def _check_states(numbers: pd.Series, name: str, position: int, body: Text) -> None:
    """Speak up where a column that is about to become categories was probably meant otherwise."""
    words = numbers.index[numbers.isna()].tolist()
    number_count = len(numbers) - len(words)
    formatted = [word for word in words if _FORMATTED_NUMBER.fullmatch(word)] or _with_one_unit(words)
    lookalikes = [word for word in words if word.casefold() in _MISSING_LOOKALIKES]
    multiline = [word for word in words if "\n" in word and body.delimiter in word]

    def cell(label: str) -> str:
        return f"{body.locate(position, label)} has {label[:40]!r} in column {name!r}"

    if formatted and number_count + len(formatted) > MANY_STATES:
        raise ValueError(
            f"{cell(formatted[0])}, which is not a plain number. "
            "Write it like -1234.5, with no unit, < or thousands separator, give the decimal mark with --decimal, "
            "or name the column with --categorical or --ignore."
        )
    # Many words among the numbers suggest codes, such as the diagnoses 250.01 and V57.
    if number_count > MANY_STATES and len(words) <= 3:
        raise ValueError(
            f"{cell(words[0])}, among numbers. Correct it or, if it means missing, name it with --na. "
            "If the column holds codes, name it with --categorical."
        )
    if suspects := lookalikes or (words if number_count > len(words) else []):
        warnings.warn(
            f"Column {name!r} is read as categories, and {suspects[0]!r} as one of its states. "
            "If that means missing, name it with --na.",
            stacklevel=2,
        )
    if len(words) > MANY_STATES and all(map(_DATE.fullmatch, words)):
        warnings.warn(f"Column {name!r} holds dates, each of which becomes a state. See --ignore.", stacklevel=2)
    if multiline:
        warnings.warn(f"A stray quote may have joined rows: {cell(multiline[0])}.", stacklevel=2)
    _warn_of_near_repeats(words, name)


def _with_one_unit(words: list[str]) -> list[str]:
    """Numbers that share a unit, as in "70 kg". Codes such as 4A and 4B have several endings."""
    matches = list(filter(None, map(_WITH_UNIT.fullmatch, words)))
    return [match[0] for match in matches] if len({match["unit"] for match in matches}) == 1 else []


def _warn_of_near_repeats(words: list[str], name: str) -> None:
    spellings = defaultdict(list)
    for word in words:
        spellings[" ".join(word.casefold().split())].append(word)
    # Not merged: the genotypes AA, Aa and aa are three states.
    if clashes := [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]:
        warnings.warn(
            f"Column {name!r} has states that differ only in letter case or spacing: {'; '.join(clashes[:5])}. "
            "They are kept apart; if they mean the same, spell them alike.",
            stacklevel=2,
        )


def is_blank(column: pd.Series) -> np.ndarray:
    if not isinstance(column.array, pd.Categorical):
        return np.isnan(column.to_numpy())
    # The last entry serves code -1, a cell that pandas made up.
    return np.array([not label.strip() for label in column.array.categories.tolist()] + [True])[column.array.codes]
