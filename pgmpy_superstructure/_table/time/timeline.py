"""What a model of series knows of time, so that it can give new rows their past."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.constants import NONE
from ..._core.messages import require_columns
from ..column import Column
from .calendar import Calendar
from .clock import Clock
from .grid import series_numbers


class Earlier(NamedTuple):
    """The name of an earlier value. It equals the plain pair `(column, -lag)`, and reads well in a report."""

    column: Hashable
    step: int  # below 0

    def __str__(self) -> str:
        return f"{self.column} (lag {-self.step})"

    def __repr__(self) -> str:
        return repr(tuple(self))


def source_of(name: Hashable) -> tuple[Hashable, int]:
    """The column and the lag of a node, whose name is `(column, -lag)` if it is an earlier value."""
    if isinstance(name, tuple) and len(name) == 2 and isinstance(name[1], Integral) and int(name[1]) < 0:
        return name[0], -int(name[1])
    return name, 0


def plain_name(name: Hashable) -> Hashable:
    """For a frame that the caller gets. Before 3.0, pandas does not find a named tuple by the plain pair."""
    return tuple(name) if isinstance(name, Earlier) else name


def has_lag(arc: Any) -> bool:
    """Of whatever the caller gave as an edge."""
    return isinstance(arc, tuple | list) and len(arc) == 2 and source_of(arc[0])[1] > 0


class Term(NamedTuple):
    """A column's numbers, their logarithms or the codes of its ordered states, or else the indicator of one state."""

    column: Hashable
    state: int = NONE
    is_log: bool = False

    def of_values(self, values: np.ndarray) -> np.ndarray:
        if self.is_log:
            return np.log(np.where(values > 0, values, np.nan))
        return (values if self.state == NONE else values == self.state).astype(float)


class Level(NamedTuple):
    """How to tell a patient's own level in one term from her rows so far."""

    name: str  # of its node
    term: Term
    coefficients: np.ndarray  # of the usual value: a constant, the calendar's terms, and the timeline's `trait_terms`
    prior_steps: float  # her mean is shrunk as if she had so many more rows, all at the usual value


class Timeline(NamedTuple):
    time: Hashable
    groups: Hashable  # None for a single series
    clock: Clock
    calendar: Calendar
    # The columns that have no past of their own, with what each gains in a step: 0 for sex, and some for age.
    traits: Mapping[Hashable, float] = {}
    trait_terms: Mapping[Term, float] = {}  # each with its mean, which stands in for a gap
    levels: tuple[Level, ...] = ()


class History:
    """Some rows, laid out by a timeline. `columns` are a model's, with their earlier values and their context."""

    def __init__(self, timeline: Timeline, rows: pd.DataFrame, columns: Iterable[Column]) -> None:
        require_columns("The model's time", [timeline.time], rows.columns)
        if timeline.groups is not None:
            require_columns("The model's groups", [timeline.groups], rows.columns)
        self._timeline = timeline
        self._columns = {column.name: column for column in columns if not column.is_hidden}
        self.grid, self.order = timeline.clock.grid(rows[timeline.time], series_numbers(timeline.groups, rows))
        self._rows = rows.iloc[self.order].reset_index(drop=True)

    def at_own_rows(self) -> pd.DataFrame:
        """In the order in which they were given."""
        places = np.argsort(self.order)
        return self.at(self.grid.series[places], self.grid.steps[places])

    def at(self, series: np.ndarray, steps: np.ndarray) -> pd.DataFrame:
        """A row for each of these, with a column for each of the model's. No cell owes anything to a later row."""
        cells = self._timeline.calendar.terms(steps) | self._levels_before(series, steps)
        frame = {}
        for name, column in self._columns.items():
            if column.is_context:
                frame[name] = cells[str(name)]
            elif column.source in self._timeline.traits and column.source in self._rows:
                frame[name] = self._trait(name, series, steps)
            elif column.source in self._rows:
                frame[name] = cells_at(self._rows[column.source], self.grid.at(series, steps - column.lag))
        return frame_of(frame, pd.RangeIndex(len(steps)))

    def _trait(self, name: Hashable, series: np.ndarray, steps: np.ndarray) -> pd.Series:
        latest = self.grid.latest(series, steps)
        rows = np.where(latest == NONE, NONE, self.grid.latest_known(self._rows[name].notna().to_numpy())[latest])
        cells = cells_at(self._rows[name], rows)
        if drift := self._timeline.traits[name]:
            return pd.Series(self._columns[name].numbers(cells) + drift * (steps - self.grid.steps[rows]))
        return cells

    def _levels_before(self, series: np.ndarray, steps: np.ndarray) -> dict[str, np.ndarray]:
        timeline, grid = self._timeline, self.grid
        if not timeline.levels:
            return {}
        traits = [np.nan_to_num(self._values(term), nan=mean) for term, mean in timeline.trait_terms.items()]
        usual = np.column_stack([np.ones(len(grid)), *timeline.calendar.terms(grid.steps).values(), *traits])
        last = grid.latest(series, steps - 1)
        levels = {}
        for level in timeline.levels:
            excesses = self._values(level.term) - usual @ level.coefficients
            so_far = pd.DataFrame({"sum": np.nan_to_num(excesses), "count": ~np.isnan(excesses) * 1.0})
            sums, counts = so_far.groupby(grid.series).cumsum().to_numpy()[last].T
            levels[level.name] = np.where(last == NONE, 0, sums / (counts + level.prior_steps))
        return levels

    def _values(self, term: Term) -> np.ndarray:
        name = term.column
        if name not in self._rows:
            return np.full(len(self.grid), np.nan)
        is_trait = name in self._timeline.traits
        cells = self._trait(name, self.grid.series, self.grid.steps) if is_trait else self._rows[name]
        values, is_known, _ = self._columns[name].encode(cells)
        return np.where(is_known, term.of_values(values), np.nan)


def cells_at(cells: pd.Series, rows: np.ndarray) -> pd.Series:
    """With a gap for NONE."""
    return cells.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def frame_of(columns: Mapping[Hashable, pd.Series | np.ndarray], index: pd.Index) -> pd.DataFrame:
    """A name that is a pair stays one name, where pandas would make two levels of it."""
    frame = pd.DataFrame(dict(enumerate(columns.values())), pd.RangeIndex(len(index)))
    return frame.set_axis(pd.Index(list(columns), tupleize_cols=False), axis=1).set_axis(index)
