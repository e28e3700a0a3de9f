"""The `survival` option: a time, how it ended, and any entry become one variable."""

from collections.abc import Collection, Hashable
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import stats

from .._core.messages import advice, listed, option, require_columns, setting
from .._core.notices import InputError, InputTypeError, notify
from .column import MISSING_STATE, Column, read_spells
from .follow_up import FollowUp, Status
from .kinds import MANY_STATES
from .status_words import event_label, means_censoring, names_an_event, says_yes

FEWEST_EVENTS = 5
_MOST_DIFFERENCE_IN_GAPS = 0.2  # between the labels of a status, in the share of their rows that lack the time
_MOST_STRAY_GAPS = 0.05  # share of the rows. More may be all those of one kind
_FALSE_ALARM = 1e-4


class Survival(NamedTuple):
    time: Hashable
    event: Hashable
    code: Any = None  # the label of an event; None leaves it to be found
    censoring: tuple[Any, ...] | None = None  # the labels that mean it; likewise
    entry: Hashable = None
    horizon: float | None = None  # of a restricted mean; None leaves it to the rows

    @classmethod
    def of(cls, column: Column) -> "Survival":
        """As that column was read."""
        follow_up = cast(FollowUp, column.follow_up)
        status = follow_up.status
        return cls(column.name, follow_up.event, status.labels[0], status.censoring, follow_up.entry)

    @property
    def columns(self) -> list[Hashable]:
        return [self.time, self.event] if self.entry is None else [self.time, self.event, self.entry]

    def column(self, data: pd.DataFrame, weights: np.ndarray) -> Column:
        """With the curve of the rows that have all its cells."""
        self._require_even_gaps(data)
        status = self._status(data)
        spells = read_spells(data, self.time, self.event, status, self.entry)
        spells, weights = spells.at(spells.is_known), weights[spells.is_known]
        if spells.is_event.sum() < FEWEST_EVENTS or spells.times.max() == 0:
            raise InputError(
                f"{spells.is_event.sum()} rows have {self.event!r} = {status.labels[0]!r} and a time in {self.time!r}. "
                f"A time to an event needs {FEWEST_EVENTS}, and times above 0. Check the columns, and "
                f"{self._how_to_code()}."
            )
        follow_up = FollowUp.of(self.event, status, self.entry, spells, weights)
        if self.horizon is not None and not follow_up.event_times[0] < self.horizon <= follow_up.end:
            raise InputError(
                f"{option('horizon')} is {self.horizon:g}, but must lie after the first event and within follow-up: "
                f"above {follow_up.event_times[0]:g}, and at most {follow_up.end:g}. "
                f"Give it in the unit of {self.time!r}."
            )
        return Column.of_survival(self.time, follow_up._replace(horizon=self.horizon or follow_up.horizon))

    def require_whole_follow_up(self, data: pd.DataFrame) -> None:
        """Before the rows with gaps are dropped: refuse to lose all who had no event."""
        self._require_even_gaps(data)
        labels = data[self.event].dropna().unique()
        if _has_many(data[self.event].isna()) and not any(map(means_censoring, labels)) and not self.censoring:
            raise InputError(
                f"Column {self.event!r} may be blank for all who had no event, and {setting('missing', 'drop')} would "
                f"leave them out. Fill in a code for them, or name the one that they have in {option('censoring')}."
            )

    def _require_even_gaps(self, data: pd.DataFrame) -> None:
        """Gaps that lose those who had no event would make the event seem far more common."""
        if self.entry is not None and _has_many(data[self.entry].isna() & data[self.time].notna()):
            raise InputError(
                f"The entry {self.entry!r} is blank in {data[self.entry].isna().mean():.0%} of the rows. Fill in 0 for "
                "those that were followed from the start, and leave out any others."
            )
        has_time, has_status = (data[name].notna().to_numpy() for name in (self.time, self.event))
        n_rows = pd.crosstab(
            data[self.event].astype(str).to_numpy()[has_status], has_time[has_status]
        )  # label x has a time
        if n_rows.shape[0] < 2 or n_rows.shape[1] < 2:
            return
        shares = n_rows[False] / n_rows.sum(axis=1)
        if (
            np.ptp(shares.to_numpy()) > _MOST_DIFFERENCE_IN_GAPS
            and stats.chi2_contingency(n_rows).pvalue < _FALSE_ALARM
        ):
            raise InputError(
                f"Column {self.time!r} is blank in {shares.max():.0%} of the rows with {self.event!r} = "
                f"{shares.idxmax()}, and in {shares.min():.0%} of those with {shares.idxmin()}. Without those rows "
                "the curves would be wrong. For a row with no event, fill in the time at which it was last seen."
            )

    def _status(self, data: pd.DataFrame) -> Status:
        cells = data[self.event]
        counts = cells.astype(object).value_counts()
        labels = sorted(counts.index.tolist(), key=lambda label: (-counts[label], str(label)))
        if not 0 < len(labels) <= MANY_STATES:
            raise InputError(
                f"Column {self.event!r} is to say whether each row had the event, but has {len(labels):,} different "
                f"values. {advice('Give survival the time first, and then', 'Give --event')} a column of a few codes."
            )
        censored = self.among(self.censoring or (), labels)
        events = [label for label in labels if label not in censored]
        if self.code is None:
            code = events[0] if censored and len(events) == 1 else self._usual_code(labels)
        else:
            code = self._given_code(labels)
        others = [label for label in labels if label != code]
        censoring = (
            self._usual_censoring(others, cells.isna())
            if self.censoring is None
            else self.among(self.censoring, others)
        )
        competing = tuple(label for label in others if label not in censoring)
        if competing and self.censoring is None:
            notify(
                "competing_events",
                f"In {self.event!r}, the event {code!r} is taken to compete with {listed(competing)}. So curves and "
                "risks are cumulative incidences.",
                f"If a code only ends follow-up, name it in {option('censoring')}.",
                [self.event],
            )
        if not censoring and _has_many(cells.isna() & data[self.time].isna()):
            raise InputError(
                f"Every row with a {self.event!r} had an event, and the others lack {self.time!r} too. Without those "
                "who had none, the curves would be wrong. Fill in the time at which they were last seen."
            )
        if not censoring and (cells.isna() & data[self.time].notna()).any():
            finding = f"No label in {self.event!r} means censoring, so a blank is taken to mean that."
            notify("event_code", finding, "If it is a gap, leave the time blank too.", [self.event])
            others.append(MISSING_STATE)
        return Status((code, *others), competing)

    def among(self, codes: Collection[Any], labels: list[Any]) -> list[Any]:
        """The labels that these codes stand for, as a number does for its text."""
        places, is_label, _ = Column(self.event, "category", tuple(labels)).encode(pd.Series(list(codes), dtype=object))
        return [labels[place] for place in places[is_label]]

    def _given_code(self, labels: list[Any]) -> Any:
        for code in self.among([self.code], labels):
            return code
        raise InputError(
            f"No row has the event's code {self.code!r} in {self.event!r}. Choose one of {listed(labels)}."
        )

    def _usual_censoring(self, others: list[Any], is_blank: pd.Series) -> list[Any]:
        """Among the labels other than the event's."""
        if censoring := [label for label in others if means_censoring(label)]:
            return censoring
        unclear = [label for label in others if not names_an_event(label)]
        if not unclear:
            return []
        if len(others) == 1 and not _has_many(is_blank):  # else it may be a second cause, and the blanks the living
            return others
        example = advice(f"censoring=[{unclear[0]!r}]", "--censoring CODE")
        blanks = " If it is the blanks, fill in 0 for them." if is_blank.any() else ""
        raise InputError(
            f"Besides the event, column {self.event!r} holds {listed(others)}, and nothing tells which of them mean "
            f"that follow-up just ended. Name those, as in {example}. The others then compete with it.{blanks}"
        )

    def _usual_code(self, labels: list[Any]) -> Any:
        code = event_label(self.event, labels)
        if code is None:
            raise InputError(
                f"Column {self.event!r} holds {listed(labels)}, and nothing tells which of them is the event. "
                f"Please {self._how_to_code()}."
            )
        if not (names_an_event(code) or says_yes(code)):
            notify(
                "event_code",
                f"{self.event!r} = {code!r} is taken as the event.",
                f"To change that, {self._how_to_code()}.",
                columns=[self.event],
            )
        return code

    def _how_to_code(self) -> str:
        in_python = f"survival=({self.time!r}, {self.event!r}, code)"
        return f"give the event's code, as in {advice(in_python, f'--event {self.event}=CODE')}"


def count_intervals(column: Column, rows: pd.DataFrame, clusters: np.ndarray, groups: Hashable) -> np.ndarray | None:
    """Row: the intervals of its patient's follow-up. None if the groups are no such patients."""
    spells = column.spells(rows)
    spells, of_spells = spells.at(spells.is_known), clusters[spells.is_known]
    if not spells.are_intervals(of_spells):
        return None
    if n_early := spells.overlaps(of_spells).sum():  # she would be at risk twice at once
        raise InputError(
            f"The rows that share a {groups!r} are intervals of one follow-up, but {n_early:,} of them start before "
            f"the previous one stops at its {column.name!r}. Correct those rows, or drop the repeats."
        )
    return np.bincount(clusters)[clusters]


def _has_many(is_blank: pd.Series) -> bool:
    return bool(is_blank.mean() > _MOST_STRAY_GAPS)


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


def read_censoring(censoring: Any) -> tuple[Any, ...] | None:
    """One code stands for a list of it."""
    if censoring is None:
        return None
    codes = tuple(censoring) if types.is_list_like(censoring) else (censoring,)
    if not all(map(types.is_hashable, codes)):
        raise InputTypeError(f"censoring must list codes of the status, such as [0], not {censoring!r}.")
    return codes


def require_in_table(survival: Survival, data: pd.DataFrame) -> None:
    """Its columns, and the codes that the caller gave for censoring."""
    require_columns(advice("survival", "--survival-time"), [survival.time], data.columns)
    require_columns(advice("survival", "--event"), [survival.event], data.columns)
    require_columns(option("entry"), survival.columns[2:], data.columns)
    labels = data[survival.event].dropna().unique().tolist() if survival.censoring else []
    for code in survival.censoring or ():
        if len(labels) <= MANY_STATES and survival.among([code], labels) in (
            [],
            survival.among([survival.code], labels),
        ):
            raise InputError(
                f"{option('censoring')} names {code!r}, which is the event's code, or which no row has in "
                f"{survival.event!r}. Choose among {listed(labels)}."
            )
