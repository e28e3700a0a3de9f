"""What was decided about one column, and how its cells become numbers and come back."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import pandas as pd

from .._core.messages import advice, listed
from .._core.notices import InputError, notify
from .._regression.bases import STRAIGHT, WIDTHS, spline_terms, trend_terms
from .bins import Steps
from .disclosure import pooled_quantiles, rounded_range
from .follow_up import FollowUp
from .kinds import MANY_STATES
from .scales import Scale

Kind = Literal["category", "ordered", "measurement", "survival"]
KINDS = ("category", "ordered", "measurement")
"""Those that the option `kinds` can give."""

MISSING_STATE = "(missing)"
"""The state that a blank cell becomes under `missing="category"`."""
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


def design_effect(unit_size: float, one: Any, other: Any) -> Any:
    """How many rows are worth one independent row, for the relation of columns with these intraclass correlations."""
    return 1 + (unit_size - 1) * one * other


class Clustering(NamedTuple):
    """How alike a column is in the rows of one unit, such as a patient."""

    correlation: float = 0.0  # intraclass
    unit_size: float = 1.0  # of the unit that a random row is in

    def design_effect(self, other_correlation: float = 1.0) -> float:
        return design_effect(self.unit_size, self.correlation, other_correlation)

    def penalty_factor(self, n_rows: float) -> float:
        """By which BIC's penalty grows for a parameter that only whole units inform."""
        greatest = self.design_effect()
        if greatest == 1:
            return 1.0
        return max(1.0, greatest * math.log(max(2, n_rows / greatest)) / math.log(max(2, n_rows)))


class Cells(NamedTuple):
    """Some cells of a column, encoded."""

    values: np.ndarray  # row: a state's code, or a measurement on the model's scale; 0 where it is not known
    known: np.ndarray  # row
    unknown_labels: list[Any]  # those in the cells that are no state of the column


class Column(NamedTuple):
    """A category or an ordered column is *discrete*: a table holds the codes of its states.

    An *amount*, such as a cost that is mostly 0, is read as a measurement. A search or a fit then cuts it into `steps`,
    which makes it ordered. Its answers are numbers all the same. So code that works on a table's values asks
    `is_measurement` or `is_discrete`, and code that reads or writes the user's cells asks `is_quantity`.

    A time to an event has the kind "survival". It too is discrete in a table, and a quantity to the user.
    """

    name: Hashable
    kind: Kind
    states: tuple[Any, ...] = ()  # of a discrete column; a cell's code is its state's place here
    levels: tuple[Any, ...] = ()  # of an ordered Categorical, lowest first, with those that never occurred
    limits: list[float] | None = None  # of a binned column: the upper limit of each bin but the last
    scale: Scale | None = None  # from a skewed measurement to its normal scores
    span: Span | None = None  # of a measurement, binned or not
    unused_as: str = ""  # why the column takes no edge, such as "an identifier"
    is_amount: bool = False
    is_whole: bool = False  # a measurement that has no fractions, so its samples are rounded
    is_date: bool = False  # a measurement that comes as dates or durations, and is held in days
    steps: Steps | None = None  # of an amount that has been cut; its states are their numbers
    trend: tuple[float, ...] = ()  # of an ordered column: each state's normal score
    knots: tuple[float, ...] = ()  # of a measurement whose effects may curve, on the model's scale
    may_have_long_tails: bool = False  # of a measurement in a search under "auto"; see `long_tail_charge`
    has_skewed_noise: bool = False  # likewise: in its own unit, whatever its parents and their groups
    follow_up: FollowUp | None = None  # of a time to an event; its states are the numbers of the steps
    clustering: Clustering = Clustering()

    @classmethod
    def of_survival(cls, name: Hashable, follow_up: FollowUp) -> "Column":
        return cls(name, "survival", tuple(range(follow_up.n_steps + 1)), follow_up=follow_up)

    @classmethod
    def unused(cls, name: Hashable, reason: str) -> "Column":
        return cls(name, "category", (UNUSED_STATE,), unused_as=reason)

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
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_terms(self) -> int:
        """Its fewest coefficients as a parent in a regression: a slope, or an effect for each state but the first."""
        return self.n_states - 1 if self.is_category else 1

    @property
    def widths(self) -> tuple[int, ...]:
        """How many of its terms it may have as a parent. A category has none, and only free effects."""
        if self.is_measurement:
            return WIDTHS if self.knots else (STRAIGHT,)
        if self.follow_up:
            return (STRAIGHT,)
        if not self.trend:
            return ()
        most_terms = self.n_states - 2 if self.may_be_free else self.n_states - 1
        return tuple(width for width in WIDTHS if width <= max(STRAIGHT, most_terms))

    @property
    def may_be_free(self) -> bool:
        """Whether a regression may pass over this ordered column's order, since its numbers could be mere codes."""
        return self.is_ordered and not self.is_amount and 2 < self.n_states <= MANY_STATES

    def terms(self, values: np.ndarray, width: int) -> list[np.ndarray]:
        """The first terms of some codes, or of measurements on the model's scale."""
        if self.follow_up:
            return [self.follow_up.scores[values]]
        if self.is_ordered:
            return [term[values] for term in trend_terms(self.trend).T[:width]]
        return [values] if width == STRAIGHT else spline_terms(values, self.knots, width)

    def as_read(self) -> "Column":
        """Without what a search or a fit took from its own rows."""
        column = self._replace(scale=None, trend=(), knots=(), may_have_long_tails=False, has_skewed_noise=False)
        return column._replace(kind="measurement", states=(), steps=None) if self.steps else column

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
        if self.steps:
            return Cells(np.where(known, self.steps.step_of(values), 0), known, [])
        if self.scale:
            values = self.scale.forward(values)
        return Cells(np.where(known, values, 0.0), known, [])

    def encode_pair(self, rows: pd.DataFrame) -> Cells:
        """Of a time to an event, from its two columns. A row that lacks either cell has a gap."""
        follow_up = cast(FollowUp, self.follow_up)
        times = self.numbers(rows[self.name])
        if (times < 0).any():
            raise InputError(f"Column {self.name!r} is a time to an event, but holds {np.nanmin(times):g}. Correct it.")
        places, has_label, unknown = Column(follow_up.event, "category", follow_up.labels).encode(rows[follow_up.event])
        if unknown:
            notify(
                "unknown_state",
                f"Column {follow_up.event!r} holds {listed(unknown)}, which the model never saw and treats as a gap.",
                f"Its states are {listed(follow_up.labels)}.",
                columns=[follow_up.event],
            )
        known = has_label & ~np.isnan(times)
        return Cells(np.where(known, follow_up.codes(times, places == 0), 0), known, [])

    def decode(self, values: np.ndarray) -> Any:
        """A step gives its median."""
        if self.steps:
            return self.steps.value_at(values, 0.5)
        if self.is_measurement:
            return self.scale.backward(values) if self.scale else values
        states = self.labels().take(values)
        if not self.levels:
            return states.array
        in_order = list(dict.fromkeys([*self.levels, *self.states]))
        return pd.Categorical(states, pd.Index(in_order, tupleize_cols=False), ordered=True)

    def decode_draws(self, values: np.ndarray, rng: np.random.Generator) -> Any:
        """As values that the column can take."""
        if self.steps:
            return self.steps.value_at(values, rng.random(len(values)))
        cells = self.decode(values)
        if self.is_whole:
            is_count = self.span is not None and self.span.least >= 0
            return cells.round().clip(min=0 if is_count else -np.inf)
        return cells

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
            label_of_row, distinct = pd.factorize(cells)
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
    """From a label to its state's code. A file holds the state 1 as "1", and pandas reads the state "TRUE" as True."""
    exact = {state: code for code, state in enumerate(states)}
    counts = Counter(map(_spelling, states))
    alike = {_spelling(state): code for state, code in exact.items() if counts[_spelling(state)] == 1}
    return lambda label: exact.get(label, alike.get(_spelling(label), NO_STATE))


def _spelling(label: Any) -> Any:
    text = str(label).strip().removesuffix(" 00:00:00")  # a date is the same with and without its midnight
    try:
        return float(text)
    except ValueError:
        return {"false": 0.0, "true": 1.0}.get(text.lower(), text)  # Stata and SPSS have only the numbers
