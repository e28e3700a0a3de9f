"""What the labels of a status mean, as far as their words and the column's name tell."""

import re
from collections.abc import Hashable
from typing import Any

from .headers import words_of

_YES = {"1", "true", "yes", "y"}
_NO = {"0", "false", "no", "n"}
_EVENT_WORDS = {
    "dead",
    "death",
    "died",
    "deceased",
    "event",
    "relapse",
    "relapsed",
    "progression",
    "recurred/progressed",
}
_CENSORING_WORDS = {"alive", "living", "censored", "diseasefree"}
_SAYS_CENSORED = re.compile(
    r"censor|alive|lost|ltfu|moved|emigrat|drop(ped)?.?out|withdr.*consent|none|no |event.?free|end of|ongoing"
)
_NAMES_CENSORING = re.compile(r"(is )?(censored|cnsr|alive|survived)")  # so a yes is no event
_MAY_NAME_CENSORING = re.compile(
    r"cens|cnsr|alive|surviv(ed|or)|^surv(ival)?$|lost|free"
)  # "cens" is often 1 for an event


def event_label(name: Hashable, labels: list[Any]) -> Any:
    """A word such as "dead". Else as R's survival package reads a status, unless its name says otherwise: 1 of 0 and 1,
    and 2 of 1 and 2. None if nothing tells."""
    by_word = {_word_of(label): label for label in labels}
    words = " ".join(words_of(name))
    if _NAMES_CENSORING.fullmatch(words):
        of_event, of_censoring = _NO, _YES
    elif _MAY_NAME_CENSORING.search(words):
        of_event, of_censoring = set(), _NO
    elif by_word.keys() == {"1", "2"}:
        of_event, of_censoring = {"2"}, {"1"}
    else:
        of_event, of_censoring = _YES, _NO
    events = (of_event | _EVENT_WORDS).intersection(by_word)
    are_others_censored = (of_censoring | _CENSORING_WORDS).issuperset(by_word.keys() - events)
    return by_word[events.pop()] if len(by_word) == len(labels) and len(events) == 1 and are_others_censored else None


def means_censoring(label: Any) -> bool:
    return _word_of(label) in _NO | _CENSORING_WORDS or _SAYS_CENSORED.match(_word_of(label)) is not None


def is_status_label(label: Any) -> bool:
    return _word_of(label) in {*_YES, *_NO, *_EVENT_WORDS, *_CENSORING_WORDS, "2"}


def _word_of(label: Any) -> str:
    """cBioPortal writes "1:DECEASED"."""
    return re.sub(r"^[0-9]:", "", str(label).strip().lower().removesuffix(".0"))


def names_an_event(label: Any) -> bool:
    return _word_of(label) in _EVENT_WORDS


def says_yes(label: Any) -> bool:
    return _word_of(label) in _YES
