"""Speak up where a column of text, which is about to become categories, was probably meant otherwise."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..._core.notices import InputError, notify
from ..._table.kinds import MANY_STATES, are_many_dates

_MISSING_LOOKALIKES = {"?", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n"}
_FORMATTED_NUMBER = re.compile(r"[-+(\u2212$€£<>≤≥=\s]*[0-9][0-9.,'\u2019\s]*[-%$€£)]?")
_WITH_UNIT = re.compile(r"[+-]?[0-9][0-9.,]*\s*(?P<unit>(?:°|[^\W\d_])[\w/]{0,9})")
_MOST_STRAY_WORDS = 3  # among numbers; more suggest codes, such as the diagnoses 250.01 and V57
_MOST_CHANCE_DISTINCT = 3  # so few rows may all differ without being identifiers
_MOST_CLASHES_SHOWN = 5


def to_numbers(labels: list[str], decimal: str) -> pd.Series:
    """Each label's value, or NaN, indexed by label."""
    swap_marks = str.maketrans(",.", ".,") if decimal == "," else {}
    with_points = pd.Series([label.translate(swap_marks) for label in labels], index=labels, dtype=object)
    return pd.to_numeric(with_points, errors="coerce").astype("float64")


def text_column(codes: np.ndarray, states: list[str]) -> pd.Series:
    """A Categorical, which the learners trust; or plain text, where it may not be categories at all."""
    categories = pd.Series(pd.Categorical.from_codes(codes, states))
    n_filled = np.count_nonzero(codes >= 0)
    is_like_identifiers = _MOST_CHANCE_DISTINCT < len(states) == n_filled
    is_doubtful = len(states) > MANY_STATES and (
        len(states) > n_filled / 2 or are_many_dates(states) or not to_numbers(states, ".").hasnans
    )
    return categories.astype(object) if is_like_identifiers or is_doubtful else categories


def check_labels(labels: list[str], name: str, locate: Callable[[str], str], decimal: str) -> None:
    """`locate` says in words where a label first occurs."""
    numbers = to_numbers(labels, decimal)
    words = numbers.index[numbers.isna()].tolist()
    n_numbers = len(labels) - len(words)

    def cell(label: str) -> str:
        return f"{locate(label)} has {label[:40]!r} in column {name!r}"

    formatted = [word for word in words if _FORMATTED_NUMBER.fullmatch(word)] or _with_one_unit(words)
    if formatted and n_numbers + len(formatted) > MANY_STATES and not are_many_dates(labels):
        raise InputError(
            f"{cell(formatted[0])}, which is not a plain number. "
            "Write it like -1234.5, with no unit, < or thousands separator, give the decimal mark with --decimal, "
            "or name the column with --categorical or --ignore."
        )
    if n_numbers > MANY_STATES and 0 < len(words) <= _MOST_STRAY_WORDS:
        raise InputError(
            f"{cell(words[0])}, among numbers. Correct it or, if it means missing, name it with --na. "
            "If the column holds codes, name it with --categorical."
        )
    suspects = [word for word in words if word.casefold() in _MISSING_LOOKALIKES]
    if not suspects and n_numbers > len(words):
        suspects = words
    if suspects:
        notify(
            "possible_missing_code",
            f"Column {name!r} is read as categories, and {suspects[0]!r} as one of its states.",
            "If that means missing, name it with --na.",
            columns=[name],
        )
    warn_of_near_repeats(words, name)


def warn_of_near_repeats(words: list[str], name: str) -> None:
    """They are not merged: the genotypes AA, Aa and aa are three states."""
    spellings = defaultdict(list)
    for word in words:
        plain = unicodedata.normalize("NFKC", word).casefold().removesuffix(".")
        spellings[" ".join(plain.split())].append(word)
    clashes = [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]
    if clashes:
        shown = "; ".join(clashes[:_MOST_CLASHES_SHOWN])
        notify(
            "similar_states",
            f"Column {name!r} has states that differ only in letter case, spacing or a full stop: {shown}.",
            "They are kept apart; if they mean the same, spell them alike.",
            columns=[name],
        )


def _with_one_unit(words: list[str]) -> list[str]:
    """Numbers that share a unit, as in "70 kg". Codes such as 4A and 4B have several endings."""
    matches = list(filter(None, map(_WITH_UNIT.fullmatch, words)))
    return [match[0] for match in matches] if len({match["unit"] for match in matches}) == 1 else []
