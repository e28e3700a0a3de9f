"""Decide what a column's different texts stand for: gaps, numbers or states."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._core.notices import InputError, notify
from ..._table.inference.identifiers import names_people
from ..._table.inference.lab_values import fault_of_form
from ..._table.kinds import MANY_STATES, are_many_dates
from ..._table.missing_codes import is_missing_word, is_surely_missing
from .numerals import WHOLE_NUMBER, DecimalMarks, are_numerals, has_unit, marks_allowed_by, plainly, to_numbers

_FORMATTED_NUMBER = re.compile(r"[-+(\u2212$€£<>≤≥=\s]*[0-9][0-9.,'\u2019\s]*[-%$€£)]?")
_ACCOUNTING_ZERO = re.compile(r"[$€£]\s*-\s*|-\s*[$€£]")
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_CODES = (re.compile(r"[0-9]+"), re.compile(r"[0-9]+\.[0-9]+"))
_DASHES = "-\u2013\u2014"
_GENOTYPE = re.compile(r"((\w)[/|]?\2\W?)+")
_MIXED_CASE = re.compile(r"^([A-Z]{2}[a-z]|[A-Za-z][a-z][A-Z]|[a-z][A-Z][A-Za-z])$")  # as the haplotypes DCe and DcE
_SHORT_ANSWERS = {"no", "m", "f", "y", "n"}  # other short labels, such as Co and CO, may differ by their case
_MOST_STRAY_WORDS = 3  # among numbers; more suggest codes, such as the diagnoses 250.01 and V57
_MOST_CHANCE_DISTINCT = 3  # so few rows may all differ without being identifiers
_MOST_CLASHES_SHOWN = 5


class Labels(NamedTuple):
    """A column of texts."""

    name: str
    codes: np.ndarray  # row: its text's place among the `states`, or -1 for a gap
    states: list[str]
    places: pd.Index  # row: where it is in the file

    def renamed(self, new_labels: list[str | None]) -> "Labels":
        """With a label for each state, or None for a gap. The new states are sorted."""
        states = sorted({label for label in new_labels if label is not None})
        code_of_state: dict[str | None, int] = {state: code for code, state in enumerate(states)}
        new_codes = [code_of_state.get(label, -1) for label in new_labels]
        return self._replace(codes=np.array([*new_codes, -1])[self.codes], states=states)

    def without(self, gaps: Collection[str]) -> "Labels":
        return self.renamed([None if state in gaps else state for state in self.states]) if gaps else self

    def place_of(self, label: str) -> str:
        place = self.places[np.argmax(self.codes == self.states.index(label))]
        return f"{self.places.name} {place} has {label[:40]!r} in column {self.name!r}"

    @property
    def may_be_quoted(self) -> bool:
        """Notices go into the report, where no identifier may."""
        return len(self.states) <= MANY_STATES and not names_people(self.name)

    def as_categories(self, is_ordered: bool = False) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(self.codes, self.states, ordered=is_ordered), self.places)


def as_numbers(labels: Labels, marks: DecimalMarks, is_measurement: bool = False) -> pd.Series | None:
    """None unless every text is a number, or a word for a gap. A few values with a unit, such as doses, are labels."""
    gaps = {state for state in labels.states if is_missing_word(state)}
    texts = [state for state in labels.states if state not in gaps]
    if gaps and not texts and not is_measurement:
        return None
    plain = _plain_texts(labels, texts, marks, is_measurement or len(texts) > MANY_STATES)
    if plain is None:
        return None
    if dashes := [gap for gap in sorted(gaps) if not gap.strip(_DASHES)]:
        finding = f"In column {labels.name!r}, {dashes[0]!r} among numbers is read as a gap."
        notify("missing_codes", finding, "If it means 0, write that.", [labels.name])
    known = labels.without(gaps)
    texts = [plain[state] for state in known.states]
    if all(map(WHOLE_NUMBER.fullmatch, texts)):
        numbers = pd.array(list(map(int, texts)), dtype="Int64" if (known.codes < 0).any() else "int64")
    else:
        numbers = pd.array(np.array(texts, float), dtype=np.dtype(float))
    if not is_measurement:
        _warn_of_merged_codes(known, pd.Series(numbers, known.states))
    return pd.Series(numbers.take(known.codes, allow_fill=True), labels.places)


def _plain_texts(labels: Labels, texts: list[str], marks: DecimalMarks, takes_units: bool) -> dict[str, str] | None:
    """By text: the same number as Python writes it. None if some text is no number."""
    if all(map(WHOLE_NUMBER.fullmatch, texts)):
        return {text: text for text in texts}
    plain = {text: "0" for text in texts if _ACCOUNTING_ZERO.fullmatch(text)}
    plain |= {text: text for text in texts if _INFINITY.fullmatch(text)}
    numerals = [text for text in texts if text not in plain]
    if not numerals:
        return plain
    if not are_numerals(numerals) or (has_unit(numerals[0]) and not takes_units):
        return None
    decimal = marks.of_column(numerals, labels.place_of)
    if decimal not in marks_allowed_by(numerals):
        return None
    return plain | {text: plainly(text, decimal) for text in numerals}


def _warn_of_merged_codes(labels: Labels, numbers: pd.Series) -> None:
    """Such as 01 and 1, or 250.1 and 250.10. Not 2 and 2.0, which is how programs differ."""
    twins = numbers[numbers.duplicated(keep=False)].sort_values(kind="stable")
    for _, own in twins.groupby(twins.to_numpy()):
        for pattern in _CODES:
            if len(codes := list(filter(pattern.fullmatch, own.index))) > 1:
                examples = ("01", "1") if names_people(labels.name) else codes
                notify(
                    "merged_codes",
                    f"Column {labels.name!r} is read as numbers, so codes such as {examples[0]!r} and {examples[1]!r} "
                    "are the same.",
                    "If they are different codes, name the column with --categorical.",
                    columns=[labels.name],
                )
                return


def as_states(labels: Labels, decimal: str, finds_gaps: bool) -> pd.Series:
    """A Categorical, which the learners trust; or plain text, where it may not be categories at all."""
    gaps = [state for state in labels.states if finds_gaps and is_surely_missing(state)]
    if len(labels.states) - len(gaps) > 1:  # beside a single label, such a word is what the column says
        labels = labels.without(gaps)
    _check_numbers_among(labels, decimal)
    labels = _spelt_alike(labels)
    warn_of_near_repeats(labels)
    states = labels.states
    n_filled = np.count_nonzero(labels.codes >= 0)
    is_like_identifiers = _MOST_CHANCE_DISTINCT < len(states) == n_filled
    is_doubtful = len(states) > MANY_STATES and (
        len(states) > n_filled / 2
        or are_many_dates(states)
        or not to_numbers(states, ".").hasnans
        or fault_of_form(pd.Series(np.bincount(labels.codes[labels.codes >= 0], minlength=len(states)), states))
    )
    categories = labels.as_categories()
    return categories.astype(object) if is_like_identifiers or is_doubtful else categories


def _check_numbers_among(labels: Labels, decimal: str) -> None:
    """Stop where the column was surely meant to hold numbers."""
    numbers = to_numbers(labels.states, decimal)
    words = [word for word in numbers.index[numbers.isna()] if not is_missing_word(word)]
    n_numbers = numbers.count()
    formatted = [word for word in words if _FORMATTED_NUMBER.fullmatch(word) and ", " not in word]  # not a list
    # Addresses and telephone numbers are all digits and marks too, but few of them are numbers in any format.
    n_meant = n_numbers + sum(are_numerals([word.lstrip("<>≤≥= ")]) for word in formatted)
    if formatted and n_meant > max(MANY_STATES, len(formatted) / 2) and not are_many_dates(labels.states):
        odd = next((word for word in formatted if plainly(word, decimal) == word), None)
        strays = [word for word in words if not _FORMATTED_NUMBER.fullmatch(word)]
        raise InputError(
            f"{labels.place_of(odd or (strays or formatted)[0])}, which cannot be read like the column's other "
            "numbers. Write them all in one unit and with no < or >, give the decimal mark with --decimal, or name "
            "the column with --categorical or --ignore."
        )
    if n_numbers > MANY_STATES and words and (len(words) <= _MOST_STRAY_WORDS or are_numerals(words)):
        raise InputError(
            f"{labels.place_of(words[0])}, among numbers. Correct it or, if it means missing, name it with --na. "
            "If the column holds codes, name it with --categorical."
        )
    if words and n_numbers > len(words) and labels.may_be_quoted:
        notify(
            "possible_missing_code",
            f"Column {labels.name!r} is read as categories, and {words[0]!r} as one of its states.",
            "If that means missing, name it with --na.",
            columns=[labels.name],
        )


def _spellings(states: list[str]) -> dict[str, list[str]]:
    """The sets of states that differ only in letter case, spacing or a full stop, by their plain form."""
    spellings = defaultdict(list)
    for state in states:
        plain = unicodedata.normalize("NFKC", state).casefold().removesuffix(".")
        spellings[" ".join(plain.split())].append(state)
    return {plain: group for plain, group in spellings.items() if len(group) > 1}


def _spelt_alike(labels: Labels) -> Labels:
    """A word gets its commonest spelling. The genotypes AA, Aa and aa stay apart, and so do serial codes."""
    counts = dict(zip(labels.states, np.bincount(labels.codes + 1, minlength=len(labels.states) + 1)[1:], strict=True))
    has_recurring_states = 2 * len(counts) <= sum(counts.values())
    usual: dict[str, str] = {}
    for plain, group in _spellings(labels.states).items():
        is_word = plain in _SHORT_ANSWERS or (len(plain) > 2 and not _GENOTYPE.fullmatch(plain))
        is_word &= not any(map(_MIXED_CASE.search, group))
        if is_word and (has_recurring_states or len(counts) <= MANY_STATES):
            usual |= dict.fromkeys(group, max(group, key=counts.__getitem__))
    if not usual:
        return labels
    changes = [f"{state!r} as {spelling!r}" for state, spelling in usual.items() if state != spelling]
    notify(
        "merged_states",
        f"Column {labels.name!r} spells some states in several ways, which are read as one"
        + (f": {_first_few(changes)}." if labels.may_be_quoted else "."),
        "To keep them apart, name the column with --categorical.",
        columns=[labels.name],
    )
    return labels.renamed([usual.get(state, state) for state in labels.states])


def warn_of_near_repeats(labels: Labels) -> None:
    groups = _spellings(labels.states) if labels.may_be_quoted else {}
    clashes = [" and ".join(map(repr, group)) for plain, group in groups.items() if not _GENOTYPE.fullmatch(plain)]
    if clashes:
        notify(
            "similar_states",
            f"Column {labels.name!r} has states that differ only in letter case, spacing or a full stop: "
            f"{_first_few(clashes)}.",
            "They are kept apart; if they mean the same, spell them alike.",
            columns=[labels.name],
        )


def _first_few(items: list[str]) -> str:
    return "; ".join(items[:_MOST_CLASHES_SHOWN])
