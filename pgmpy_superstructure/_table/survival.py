"""The `survival` option: two columns, a time and how it ended, become one variable."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from .._core.messages import advice, listed, require_columns
from .._core.notices import InputError, InputTypeError, notify
from .column import Column, numbers_among
from .follow_up import FollowUp
from .headers import words_of
from .kinds import MANY_STATES

FEWEST_EVENTS = 5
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
_NAMES_CENSORING = re.compile(r"(is )?(censored|cnsr|alive|survived)")  # so a yes is no event
_MAY_NAME_CENSORING = re.compile(
    r"cens|cnsr|alive|surviv(ed|or)|^surv(ival)?$|lost|free"
)  # "cens" is often 1 for an event


class Survival(NamedTuple):
    time: Hashable
    event: Hashable
    code: Any = None  # the label of an event; None leaves it to be found

    def column(self, data: pd.DataFrame) -> Column:
        """With the curve of the rows that have both cells."""
        times = _times(self.time, data[self.time])
        labels = self._labels(data[self.event])
        places, has_label, _ = Column(self.event, "category", labels).encode(data[self.event])
        known = has_label & ~np.isnan(times)
        is_event = places[known] == 0
        if is_event.sum() < FEWEST_EVENTS or times[known].max() == 0:
            raise InputError(
                f"{is_event.sum()} rows have {self.event!r} = {labels[0]!r} and a time in {self.time!r}. A time to "
                f"an event needs {FEWEST_EVENTS}, and times above 0. Check the columns, and {self._how_to_code()}."
            )
        return Column.of_survival(self.time, FollowUp.of(self.event, labels, times[known], is_event))

    def _labels(self, cells: pd.Series) -> tuple[Any, ...]:
        """The event's first, and then the others, the commonest first."""
        counts = cells.astype(object).value_counts()
        labels = sorted(counts.index.tolist(), key=lambda label: (-counts[label], str(label)))
        if not 0 < len(labels) <= MANY_STATES:
            raise InputError(
                f"Column {self.event!r} is to say whether each row had the event, but has {len(labels):,} different "
                f"values. {advice('Give survival the time first, and then', 'Give --event')} a column of a few codes."
            )
        code = self._usual_code(labels) if self.code is None else self._given_code(labels)
        return (code, *(label for label in labels if label != code))

    def _given_code(self, labels: list[Any]) -> Any:
        places, is_label, _ = Column(self.event, "category", tuple(labels)).encode(pd.Series([self.code], dtype=object))
        if not is_label[0]:
            raise InputError(
                f"No row has the event's code {self.code!r} in {self.event!r}. Choose one of {listed(labels)}."
            )
        return labels[places[0]]

    def _usual_code(self, labels: list[Any]) -> Any:
        code = event_label(self.event, labels)
        if code is None:
            raise InputError(
                f"Column {self.event!r} holds {listed(labels)}, and nothing tells which of them is the event. "
                f"Please {self._how_to_code()}. The others then count as censoring."
            )
        if _word_of(code) not in _YES | _EVENT_WORDS:
            notify(
                "event_code",
                f"{self.event!r} = {code!r} is taken as the event, and any other value as censoring.",
                f"To change that, {self._how_to_code()}.",
                columns=[self.event],
            )
        return code

    def _how_to_code(self) -> str:
        in_python = f"survival=({self.time!r}, {self.event!r}, code)"
        return f"give the event's code, as in {advice(in_python, f'--event {self.event}=CODE')}"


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


def is_status_label(label: Any) -> bool:
    return _word_of(label) in {*_YES, *_NO, *_EVENT_WORDS, *_CENSORING_WORDS, "2"}


def _word_of(label: Any) -> str:
    """cBioPortal writes "1:DECEASED"."""
    return re.sub(r"^[0-9]:", "", str(label).strip().lower().removesuffix(".0"))


def read_survival(survival: Any) -> Survival | None:
    if survival is None:
        return None
    is_listed = isinstance(survival, tuple | list) and len(survival) in (2, 3)
    if not is_listed or not all(map(types.is_hashable, survival)):
        raise InputTypeError(
            'survival must name the time and the event, such as ("time", "status"), and may add the event\'s code, '
            f'as in ("time", "status", 2). It is {survival!r}.'
        )
    if survival[0] == survival[1]:
        raise InputError(f"{survival[0]!r} cannot be both the time and the event. Name two columns.")
    return Survival(*survival)


def require_pair(survival: Survival, columns: pd.Index) -> None:
    require_columns(advice("survival", "--survival-time"), [survival.time], columns)
    require_columns(advice("survival", "--event"), [survival.event], columns)


def _times(name: Hashable, cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "mM":
        raise InputError(
            f"Column {name!r} holds dates or durations. Give the time of follow-up as a number, such as days."
        )
    times = numbers_among(cells)
    faulty = cells[cells.notna().to_numpy() & ~(np.isfinite(times) & (times >= 0))]
    if len(faulty):
        raise InputError(
            f"Column {name!r} is a time to an event, but holds {listed(faulty.unique().tolist())}. Give numbers from "
            f"0 or, if it means missing, {advice('replace it with NaN', 'name it with --na')}."
        )
    return times
