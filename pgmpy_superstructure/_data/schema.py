"""How each column was read, so that new rows are read the same way."""

import difflib
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.messages import advice, listed, require_columns, warn
from .binning import cut_at
from .columns import MISSING_STATE
from .scales import Scale


class Evidence(NamedTuple):
    values: list[np.ndarray]  # for each variable: row. Codes, or measurements on the model's scale; 0 in a gap
    known: np.ndarray  # variable x row

    def at(self, rows: np.ndarray) -> "Evidence":
        return Evidence([column[rows] for column in self.values], self.known[:, rows])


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


class Column(NamedTuple):
    name: Hashable
    states: list[Any] | None  # None for a measurement
    limits: list[float] | None = None  # of its bins
    scale: Scale | None = None  # from a skewed measurement to the normal scores that the model holds
    span: Span | None = None  # of a measurement, binned or not

    def encode(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray, list[Any]]:
        """The values, which of them are known, and the states that were never seen."""
        if self.states is None:
            values = self.numbers(cells)
            known = ~np.isnan(values)
            return np.where(known, self.scale.forward(values) if self.scale else values, 0.0), known, []
        try:
            at, distinct = pd.factorize(cells)
        except TypeError as error:
            raise ValueError(
                f"Column {self.name!r} holds values that cannot be states ({error}). Give one state in each cell. "
                "Only query takes a list of them."
            ) from None
        labels = distinct.tolist()
        codes = list(map(self._finder(), labels))
        if self.limits is not None and (raw := [place for place, code in enumerate(codes) if code < 0]):
            bins = cut_at(self.numbers(pd.Series([labels[place] for place in raw], dtype=object)), self.limits)
            for place, code in zip(raw, map(self._finder(), bins), strict=True):
                codes[place] = code
        values = np.array([*codes, self.states.index(MISSING_STATE) if MISSING_STATE in self.states else -1])[at]
        return values.clip(min=0), values >= 0, [label for label, code in zip(labels, codes, strict=True) if code < 0]

    def decode(self, values: np.ndarray) -> Any:
        if self.states is None:
            return self.scale.backward(values) if self.scale else values
        return self.labels().take(values).array

    def labels(self) -> pd.Index:
        return pd.Index(self.states, name=self.name, tupleize_cols=False)

    def _finder(self) -> Any:
        """A file holds the state 1 as "1", and pandas reads the state "TRUE" as True."""
        exact = {state: code for code, state in enumerate(self.states or ())}
        counts = Counter(map(_spelling, exact))
        alike = {_spelling(state): code for state, code in exact.items() if counts[_spelling(state)] == 1}
        return lambda label: exact.get(label, alike.get(_spelling(label), -1))

    def numbers(self, cells: pd.Series) -> np.ndarray:
        numbers = cells if cells.dtype.kind in "biuf" else pd.to_numeric(cells.astype(object), errors="coerce")
        values = numbers.to_numpy(dtype=float, na_value=np.nan)
        if len(faulty := cells[cells.notna().to_numpy() & ~np.isfinite(values)]):
            raise ValueError(
                f"Column {self.name!r} is a measurement, but holds {listed(faulty.unique().tolist())}. "
                f"Correct that or, if it means missing, {advice('replace it with NaN', 'name it with --na')}."
            )
        return values


def _spelling(label: Any) -> Any:
    text = str(label).strip()
    try:
        return float(text)
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text


class Schema:
    def __init__(self, columns: list[Column]) -> None:
        self.columns, self.names = columns, [column.name for column in columns]
        self._numbers = {name: v for v, name in enumerate(self.names)}

    def number(self, option: str, name: Hashable) -> int:
        if name not in self._numbers:
            require_columns(option, [name], self.names)
        return self._numbers[name]

    def encode(self, rows: pd.DataFrame, without: int | None = None) -> Evidence:
        """Other columns are passed over. An absent column, a blank and a state that was never seen are all gaps."""
        values = [np.zeros(len(rows), float if column.states is None else np.intp) for column in self.columns]
        known, present = np.zeros((len(values), len(rows)), bool), [name for name in rows if name in self._numbers]
        if repeated := [name for name, count in Counter(present).items() if count > 1]:
            raise ValueError(f"Duplicate column names: {listed(repeated)}. Rename or drop the repeats.")
        for name in (name for name in present if self._numbers[name] != without):
            v = self._numbers[name]
            values[v], known[v], unseen = self.columns[v].encode(rows[name])
            if unseen and len(self.columns[v].states or ()) > 1:
                warn(
                    f"Column {name!r} holds {listed(unseen)}, which the model never saw and treats as a gap. "
                    f"Its states are {listed(self.columns[v].states or ())}."
                )
        return Evidence(values, known)

    def check(self, rows: Any) -> None:
        if not isinstance(rows, pd.DataFrame):
            raise TypeError(f"rows must be a pandas DataFrame, not {type(rows).__name__}. For one row, use query.")
        others = {str(name).strip().lower(): name for name in rows if name not in self._numbers}
        if len(others) and not any(name in self._numbers for name in rows):
            raise ValueError(f"The rows have none of the model's columns, which are {listed(self.names)}.")
        for name in (name for name in self.names if others and name not in rows):
            for close in difflib.get_close_matches(str(name).lower(), others, n=1, cutoff=0.9):
                warn(
                    f"The rows lack {name!r}, which is taken as a gap. If {others[close]!r} is that column, rename it."
                )
