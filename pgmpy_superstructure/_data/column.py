"""What was decided about one column, and how its cells become numbers and come back."""

from collections import Counter
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from .._core.messages import advice, listed
from .scales import Scale

Kind = Literal["category", "measurement"]

MISSING_STATE = "(missing)"
"""The state that a blank cell becomes under `missing="category"`."""
UNUSED_STATE = "(identifier)"
"""The only state of a column that is not used."""
NO_STATE = -1
"""The code of a cell that is blank, or holds no state of its column."""


class Span(NamedTuple):
    """Where a column's numbers lay, in its own unit."""

    least: float
    median: float
    greatest: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Span":
        return cls(*np.nanquantile(values, [0, 0.5, 1]).tolist())

    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Beyond an extreme by half its distance from the median. New rows of a normal column hardly ever are."""
        lowest = self.least - (self.median - self.least) / 2
        highest = self.greatest + (self.greatest - self.median) / 2
        return (values < lowest) | (values > highest)


class Cells(NamedTuple):
    """Some cells of a column, encoded."""

    values: np.ndarray  # row: a state's code, or a measurement on the model's scale; 0 where it is not known
    known: np.ndarray  # row
    unknown_labels: list[Any]  # those in the cells that are no state of the column


class Column(NamedTuple):
    name: Hashable
    kind: Kind
    states: tuple[Any, ...] = ()  # of a category; a cell's code is its state's place here
    levels: tuple[Any, ...] = ()  # of an ordered Categorical, lowest first, with those that never occurred
    limits: list[float] | None = None  # of a binned column: the upper limit of each bin but the last
    scale: Scale | None = None  # from a skewed measurement to its normal scores
    span: Span | None = None  # of a measurement, binned or not
    unused_as: str = ""  # why the column takes no edge, such as "an identifier"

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
    def is_binned(self) -> bool:
        return self.limits is not None

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_terms(self) -> int:
        """Its coefficients as a parent in a regression: one slope, or an effect for each state but the first."""
        return 1 if self.is_measurement else self.n_states - 1

    @property
    def blank_code(self) -> int:
        return self.states.index(MISSING_STATE) if MISSING_STATE in self.states else NO_STATE

    def labels(self) -> pd.Index:
        return pd.Index(list(self.states), name=self.name, tupleize_cols=False)

    def encode(self, cells: pd.Series) -> Cells:
        if self.is_category:
            return self._encode_states(cells)
        values = self.numbers(cells)
        known = ~np.isnan(values)
        if self.scale:
            values = self.scale.forward(values)
        return Cells(np.where(known, values, 0.0), known, [])

    def decode(self, values: np.ndarray) -> Any:
        if self.is_measurement:
            return self.scale.backward(values) if self.scale else values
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
            raise ValueError(
                f"Column {self.name!r} is a measurement, but holds {listed(faulty.unique().tolist())}. "
                f"Correct that or, if it means missing, {advice('replace it with NaN', 'name it with --na')}."
            )
        return values

    def _encode_states(self, cells: pd.Series) -> Cells:
        try:
            label_of_row, distinct = pd.factorize(cells)
        except TypeError as error:
            raise ValueError(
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
