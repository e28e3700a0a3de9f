"""One column as it was read, and how its cells become numbers and come back."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import pandas as pd

from .._core.messages import advice, listed
from .._core.notices import InputError, notify
from .disclosure import pooled_quantiles, rounded_range
from .follow_up import FollowUp, Status
from .spells import Spells

Kind = Literal["category", "ordered", "measurement", "survival"]
KINDS = ("category", "ordered", "measurement")
"""Those that the option `kinds` can give."""

MISSING_STATE = "(missing)"
"""The state that a blank cell becomes under `missing="category"`."""
RARE_STATE = "(rare)"
"""The state that stands for a long tail of labels; see `inference/rare_labels.py`."""
UNUSED_STATE = "(identifier)"
"""The only state of a column that is not used."""
NO_STATE = -1
"""The code of a cell that is blank, or holds no state of its column."""


class Span(NamedTuple):
    """About where a column's numbers lay, in its own unit."""

    least: float
    median: float
    greatest: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Span":
        known = values[~np.isnan(values)]
        least, greatest = rounded_range(known)
        return cls(least, pooled_quantiles(known, (0.5,)).item(), greatest)

    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Beyond an extreme by half its distance from the median. New rows of a normal column hardly ever are."""
        lowest = self.least - (self.median - self.least) / 2
        highest = self.greatest + (self.greatest - self.median) / 2
        return (values < lowest) | (values > highest)


def design_effect(cluster_size: float, one: Any, other: Any) -> Any:
    """How many rows are worth one independent row, for the relation of columns with these intraclass correlations."""
    return 1 + (cluster_size - 1) * one * other


def effect_of_levels(cluster_size: float, correlation: Any, removed_variance: Any) -> Any:
    """What a design effect gains where one column has this intraclass correlation, and the other lost its levels.

    A trait's relation with a series is still as unsure as those levels made it.
    """
    return cluster_size * correlation * removed_variance


class Clustering(NamedTuple):
    """How alike a column is in the rows of one cluster, such as a patient."""

    correlation: float = 0.0  # intraclass
    cluster_size: float = 1.0  # of the cluster that a random row is in

    def design_effect(self, other_correlation: float = 1.0) -> float:
        return design_effect(self.cluster_size, self.correlation, other_correlation)

    def penalty_factor(self, n_rows: float) -> float:
        """By which BIC's penalty grows for a parameter that only whole clusters inform."""
        greatest = self.design_effect()
        if greatest == 1:
            return 1.0
        return max(1.0, greatest * math.log(max(2, n_rows / greatest)) / math.log(max(2, n_rows)))


class Cells(NamedTuple):
    """Some cells of a column, encoded."""

    values: np.ndarray  # row: a state's code, or a measurement; 0 where it is not known
    known: np.ndarray  # row
    unknown_labels: list[Any]  # those in the cells that are no state of the column


@dataclass(frozen=True, eq=False)
class Column:
    """What was decided about a column when its table was read. A search or a fit adds a `Basis`, and changes nothing.

    A category or an ordered column is *discrete*: a table holds the codes of its states. So is a time to an event.
    An *amount*, such as a cost that is mostly 0, is a measurement with heavy ties.

    Code that works on a table's values asks `is_measurement` or `is_discrete`. Code that reads or writes the user's
    cells asks `is_quantity`.
    """

    name: Hashable
    kind: Kind
    states: tuple[Any, ...] = ()  # of a discrete column; a cell's code is its state's place here
    levels: tuple[Any, ...] = ()  # of an ordered Categorical, lowest first, with those that never occurred
    limits: list[float] | None = (
        None  # of a column that the caller had binned: the upper limit of each bin but the last
    )
    span: Span | None = None  # of the numbers in those bins
    is_identifier: bool = False  # a node of the caller's own graph that differs in every row, and so takes no edge
    is_amount: bool = False
    is_whole: bool = False  # a measurement that has no fractions, so its samples are rounded
    is_date: bool = False  # a measurement that comes as dates or durations, and is held in days
    follow_up: FollowUp | None = None  # of a time to an event; its states are the numbers of the steps of its curve
    clustering: Clustering = Clustering()
    is_hidden: bool = False  # a cause that no row has; a table holds draws of it
    reach: float = 0.0  # of a hidden measurement: the share of the columns that it was found to move
    lag: int = 0  # of an earlier value, whose name is (column, -lag)
    is_context: bool = False  # a term of a trend or a season, or a patient's level; see `time/series.py`
    removed_variance: float = 0.0  # of the patients' levels, which were taken out, as a share of a step's noise

    @staticmethod
    def of_survival(name: Hashable, follow_up: FollowUp) -> "Column":
        return Column(name, "survival", tuple(range(follow_up.n_steps + 1)), follow_up=follow_up)

    @property
    def source(self) -> Hashable:
        """The caller's column that it comes from."""
        return cast(tuple, self.name)[0] if self.lag else self.name

    @property
    def successor(self) -> Hashable:
        """Of an earlier value: the name of its column's value one step later."""
        return self.source if self.lag == 1 else (self.source, 1 - self.lag)

    @property
    def is_past(self) -> bool:
        """It is settled before the present step, so nothing in that can cause it."""
        return self.lag > 0 or self.is_context

    @property
    def is_measurement(self) -> bool:
        return self.kind == "measurement"

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def is_ordered(self) -> bool:
        return self.kind == "ordered"

    @property
    def is_discrete(self) -> bool:
        return not self.is_measurement

    @property
    def is_quantity(self) -> bool:
        """Its answers are a mean and quantiles, and not a probability for each state."""
        return self.is_measurement or self.is_amount or self.follow_up is not None

    @property
    def is_binned(self) -> bool:
        return self.limits is not None

    @property
    def has_order(self) -> bool:
        """Whether its values, but for a blank as a state, run from low to high.

        A score may still read it as a category, as all but "bic-mixed" do.
        """
        return not self.is_category or bool(self.levels) or self.is_binned

    @property
    def has_direction(self) -> bool:
        """Whether an effect of it, or on it, can have a sign. Of two states, the last counts as high."""
        return self.n_states <= 2 or (self.has_order and not self.has_blank_state)

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def has_blank_state(self) -> bool:
        return MISSING_STATE in self.states

    @property
    def blank_code(self) -> int:
        return self.states.index(MISSING_STATE) if self.has_blank_state else NO_STATE

    def labels(self) -> pd.Index:
        return pd.Index(list(self.states), name=self.name, tupleize_cols=False)

    def encode(self, cells: pd.Series) -> Cells:
        if not self.is_quantity:
            return self._encode_states(cells)
        values = self.numbers(cells)
        known = ~np.isnan(values)
        return Cells(np.where(known, values, 0.0), known, [])

    def encode_pair(self, rows: pd.DataFrame) -> Cells:
        """Of a time to an event, from its columns. A row that lacks one of their cells has a gap."""
        follow_up = cast(FollowUp, self.follow_up)
        spells = self.spells(rows)
        return Cells(np.where(spells.is_known, follow_up.codes(spells), 0), spells.is_known, [])

    def spells(self, rows: pd.DataFrame) -> Spells:
        """Of a time to an event."""
        follow_up = cast(FollowUp, self.follow_up)
        return read_spells(rows, self.name, follow_up.event, follow_up.status, follow_up.entry)

    def decode(self, values: np.ndarray) -> Any:
        if self.is_measurement:
            return values
        states = self.labels().take(values)
        if not self.levels:
            return states.array
        in_order = list(dict.fromkeys([*self.levels, *self.states]))
        return pd.Categorical(states, pd.Index(in_order, tupleize_cols=False), ordered=True)

    def numbers(self, cells: pd.Series) -> np.ndarray:
        """The cells as floats, with NaN in the gaps. Anything else than a finite number is an error."""
        values = numbers_among(cells)
        faulty = cells[cells.notna().to_numpy() & ~np.isfinite(values)]
        if len(faulty):
            raise InputError(
                f"Column {self.name!r} is a measurement, but holds {listed(faulty.unique().tolist())}. "
                f"Correct that or, if it means missing, {advice('replace it with NaN', 'name it with --na')}."
            )
        return values

    def _encode_states(self, cells: pd.Series) -> Cells:
        try:
            # pandas 2 would take the blanks of Arrow's null type for a label.
            label_of_row, distinct = pd.factorize(cells if cells.count() else cells.astype(object))
        except TypeError as error:
            raise InputError(
                f"Column {self.name!r} holds values that cannot be states ({error}). Give one state in each cell. "
                "Only query takes a list of them."
            ) from None
        labels = distinct.tolist()
        label_codes = self._codes_of(labels)
        codes = np.append(label_codes, self.blank_code)[label_of_row]  # factorize gives a blank the last place, -1
        unknown_labels = [labels[at] for at in np.flatnonzero(label_codes == NO_STATE)]
        return Cells(codes.clip(min=0), codes != NO_STATE, unknown_labels)

    def _codes_of(self, labels: list[Any]) -> np.ndarray:
        """A binned column takes numbers as well as the labels of its bins."""
        code_of = _state_finder(self.states)
        codes = np.array([code_of(label) for label in labels], np.intp)
        if self.limits is not None:
            places = np.flatnonzero(codes == NO_STATE)
            numbers = self.numbers(pd.Series([labels[at] for at in places], dtype=object))
            bin_codes = np.array([code_of(label) for label in bin_labels(self.limits)], np.intp)
            codes[places] = bin_codes[np.searchsorted(self.limits, numbers)]
        return codes


def read_spells(rows: pd.DataFrame, time: Hashable, event: Hashable, status: Status, entry: Hashable) -> Spells:
    """With no time where the status is not known. Rows with no column of entries are at risk from the start."""
    times = _times(time, rows[time])
    entries = _times(entry, rows[entry]) if entry is not None and entry in rows else np.zeros(len(rows))
    if (entries > times).any():
        raise InputError(
            f"In {np.count_nonzero(entries > times):,} rows, the entry {entry!r} comes after the time {time!r}. Both "
            "must count from the same origin, as two ages do. Correct those rows, or leave them out."
        )
    places, has_label, unknown = Column(event, "category", status.labels).encode(rows[event])
    warn_of_unknown_states(event, unknown, status.labels)
    is_competing = np.array([label in status.competing for label in status.labels])[places]
    entries = np.where(entries == 0, -np.inf, entries)
    return Spells(entries, np.where(has_label, times, np.nan), has_label & (places == 0), has_label & is_competing)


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


def warn_of_unknown_states(name: Hashable, unknown_labels: list[Any], states: tuple[Any, ...]) -> None:
    if unknown_labels:
        notify(
            "unknown_state",
            f"Column {name!r} holds {listed(unknown_labels)}, which the model never saw and treats as a gap.",
            f"Its states are {listed(states)}.",
            columns=[name],
        )


def with_rare_states(rows: pd.DataFrame, usual_labels: Mapping[Hashable, Sequence[Any]]) -> pd.DataFrame:
    """In each of these columns, any text that is not among its usual labels becomes `RARE_STATE`."""
    if not usual_labels:
        return rows
    rows = rows.copy(deep=False)
    for place, (name, cells) in enumerate(list(rows.items())):
        if name in usual_labels and cells.dtype.kind == "O":
            rare_labels = Column(name, "category", tuple(usual_labels[name])).encode(cells).unknown_labels
            rows.isetitem(place, cells.astype(object).mask(cells.isin(rare_labels), RARE_STATE))
    return rows


def bin_labels(limits: list[float]) -> list[str]:
    """Unlike those of pandas.qcut, they hold the exact limits."""
    texts = [repr(limit).removesuffix(".0") for limit in limits]
    inner = [f"({low}, {high}]" for low, high in pairwise(texts)]
    return [f"<={texts[0]}", *inner, f">{texts[-1]}"]


def numbers_among(cells: pd.Series) -> np.ndarray:
    """The cells as floats, with NaN for all that is no number."""
    numbers = cells if cells.dtype.kind in "biuf" else pd.to_numeric(cells.astype(object), errors="coerce")
    return numbers.to_numpy(dtype=float, na_value=np.nan)


def _state_finder(states: tuple[Any, ...]) -> Callable[[Any], int]:
    """From a label to its state's code. A file holds the state 1 as "1", and pandas reads the state "TRUE" as True.

    Letter case and spacing do not count either, unless states differ by them.
    """
    exact = {state: code for code, state in enumerate(states)}
    counts = Counter(map(_spelling, states))
    alike = {_spelling(state): code for state, code in exact.items() if counts[_spelling(state)] == 1}
    return lambda label: exact.get(label, alike.get(_spelling(label), NO_STATE))


def _spelling(label: Any) -> Any:
    text = str(label).strip().removesuffix(" 00:00:00")  # a date is the same with and without its midnight
    try:
        return float(text)
    except ValueError:
        text = " ".join(text.casefold().split())
        return {"false": 0.0, "true": 1.0}.get(text, text)  # Stata and SPSS have only the numbers


class Encoded(NamedTuple):
    column: Column
    values: np.ndarray  # row

    @classmethod
    def constant(cls, name: Hashable, n_rows: int, is_identifier: bool = False) -> "Encoded":
        """A column of one state, which takes no edge."""
        return cls(Column(name, "category", (UNUSED_STATE,), is_identifier=is_identifier), np.zeros(n_rows, np.uint8))


def compact(codes: np.ndarray, n_states: int) -> np.ndarray:
    return codes.astype(np.uint8 if n_states <= 256 else np.uint16)
