"""A table of series, and the same *unrolled*: with the earlier values beside each row, as further variables.

A search gets the measurements with their baselines taken out. Nothing can be taken out of a state. So for discrete
columns, and for all columns in a model, the terms of the baselines are variables too: the *context*.
"""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._core.constants import NONE
from ..._core.messages import listed, option
from ..._core.notices import InputError
from ..._regression.dependence import orthonormal
from ..._regression.standardising import standardise
from ..checks.frames import MAX_COLUMNS
from ..clusters import FEWEST_CLUSTERS
from ..column import Clustering, Column
from ..schema import Schema
from ..table import Table, with_stand_ins
from .baselines import ROUNDING, Baselines, find_baselines
from .clock import Clock
from .grid import Grid, blocks_of, series_numbers
from .timeline import Earlier, Timeline, cells_at, frame_of

FEWEST_STEPS = 8
"""That have a whole past."""
# In log-likelihood, that logarithms must gain: in all, and in each row. With less, a shift of the unit would decide.
_LEAST_GAIN_OF_LOGS = 5.0
_LEAST_GAIN_A_ROW = 0.05
_MOST_CELLS = 200_000_000  # of an unrolled table


@dataclass(frozen=True, eq=False)
class Series:
    table: Table  # in the order of the grid, with each trait carried forward
    order: np.ndarray  # row: its place in the table as it was given
    grid: Grid
    timeline: Timeline
    baselines: Baselines
    max_lag: int
    in_logs: list[int]  # the variables whose baselines and links are those of their logarithms

    @classmethod
    def of(
        cls, table: Table, rows: pd.DataFrame, max_lag: int | None, may_take_logs: bool, rng: np.random.Generator
    ) -> "Series":
        """`rows` are the table's, and have its time and its groups."""
        time, groups = table.schema.roles.time, table.schema.roles.groups
        numbers = series_numbers(groups, rows)
        clock = Clock.of(rows[time], numbers)
        grid, order = clock.grid(rows[time], numbers)
        _require_steps(grid, max_lag or 1, time)
        table, traits = _with_traits(table.with_rows(order), grid)
        if not any(np.ptp(table.observed(v)) for v, name in enumerate(table.names) if name not in traits):
            raise InputError(f"No column changes with {time!r}, so there is no series. Leave {option('time')} out.")
        varying = [v for v in table.measurements.tolist() if table.names[v] not in traits]
        # One series is forecast better as it is. Several may differ in size so much that the largest would decide all.
        may_take_logs = may_take_logs and grid.n_series > 1
        in_logs = [v for v in varying if may_take_logs and _changes_in_proportion(table, v, grid)]
        baselines = find_baselines(table, traits, in_logs, grid, clock, max_lag, rng)
        levels = tuple(level for own in baselines.by_variable.values() for level in own.levels)
        timeline = Timeline(time, groups, clock, baselines.calendar, traits, baselines.trait_terms, levels)
        return cls(table, order, grid, timeline, baselines, baselines.max_lag, in_logs)

    @property
    def all_lags(self) -> dict[int, int]:
        return dict.fromkeys(self.baselines.by_variable, self.max_lag)

    def for_search(self, keeps_gaps: bool) -> "Unrolled":
        """With every lag of every column, the measurements without their baselines, and the others' context."""
        adjusted = {}
        needed: set[str] = set()
        for v, baseline in self.baselines.by_variable.items():
            if self.table.columns[v].is_measurement and not self.table.columns[v].is_amount:
                values = np.log(self.table.values[v]) if v in self.in_logs else self.table.values[v]
                is_blank = self.table.gaps(np.array([v]))[0]
                adjusted[v] = _less(values, baseline.of_calendar + baseline.of_patient, is_blank)
            else:
                needed.update(level.name for level in baseline.levels)
                needed.update(self.timeline.calendar.names if baseline.follows_calendar else ())
        rows = self._rows(self.all_lags, keeps_gaps)
        return self._unrolled(self.table.with_values(adjusted), self.all_lags, needed, rows)

    def as_given(self, lags: Mapping[int, int], rows: np.ndarray | None = None) -> "Unrolled":
        """With so many lags of these variables, the values as they were given, and all the context."""
        rows = self._rows(lags, keeps_gaps=True) if rows is None else rows
        return self._unrolled(self.table, lags, self.baselines.context, rows)

    def _rows(self, lags: Mapping[int, int], keeps_gaps: bool) -> np.ndarray:
        """Those whose past lies within their series."""
        depth = max(lags.values(), default=0)
        is_kept = self.grid.depths >= depth if keeps_gaps else self.grid.has_past(depth)
        if is_kept.sum() < FEWEST_STEPS:
            raise InputError(
                f"Only {is_kept.sum()} rows have all of the {depth} steps before them. Lower {option('max_lag')}, or "
                f"leave {option('missing')} at its default."
            )
        return np.flatnonzero(is_kept)

    def _unrolled(self, table: Table, lags: Mapping[int, int], needed: Collection[str], rows: np.ndarray) -> "Unrolled":
        _require_room(len(table.names) + sum(lags.values()) + len(needed), len(rows))
        present = table.with_rows(rows)
        series = self.grid.with_rows(rows).series
        columns = self._with_clustering(present, series)
        values, blank = list(present.values), list(present.gaps())
        is_blank = table.gaps()
        for lag in range(1, max(lags.values(), default=0) + 1):
            sources = self.grid.earlier(lag)[rows]
            for v in (v for v in sorted(lags) if lag <= lags[v]):
                blank.append((sources == NONE) | is_blank[v, sources])
                values.append(with_stand_ins(table.values[v][sources[~blank[-1]]], blank[-1]))
                columns.append(replace(columns[v], name=Earlier(table.names[v], -lag), lag=lag))
        context = {name: term[rows] for name, term in self.baselines.context.items() if name in needed}
        for name in _independent(context):
            columns.append(Column(name, "measurement", is_context=True))
            values.append(context[name])
            blank.append(np.zeros(len(rows), bool))

        schema = replace(table.schema, columns=tuple(columns), timeline=self.timeline)
        _require_own_names(schema)
        fixed = present.fixed
        has_many_series = series[-1] + 1 >= FEWEST_CLUSTERS
        unrolled = replace(
            Table.of(schema, values, np.array(blank) if np.any(blank) else None),
            fixed=None if fixed is None else np.pad(fixed, ((0, len(columns) - len(fixed)), (0, 0))),
            weights=present.weights,
            clusters=series if self.timeline.traits else None,
            blocks=series if has_many_series else blocks_of(len(rows), max(self.max_lag + 1, math.cbrt(len(rows)))),
        )
        return Unrolled(unrolled, self, rows)

    def _with_clustering(self, table: Table, series: np.ndarray) -> list[Column]:
        """Given its past and its baseline, a step is a row of its own. But a trait has one value for each patient."""
        traits = self.timeline.traits
        sizes = np.bincount(series)
        size = float(sizes @ sizes / len(series)) if traits else 1.0
        removed = {v: baseline.removed_variance for v, baseline in self.baselines.by_variable.items()}
        return [
            replace(
                column, clustering=Clustering(float(column.name in traits), size), removed_variance=removed.get(v, 0)
            )
            for v, column in enumerate(table.schema.columns)
        ]

    def frame(self, cells: pd.DataFrame, unrolled: "Unrolled") -> pd.DataFrame:
        """The caller's cells for an unrolled table, from those of the table as it was given. It lacks the time."""
        in_order = cells.iloc[self.order]
        frame: dict[Hashable, pd.Series | np.ndarray] = {}
        for name, own in in_order.items():
            is_carried = self.timeline.traits.get(name) == 0
            sources = self.grid.latest_known(own.notna().to_numpy()) if is_carried else np.arange(len(own))
            frame[name] = cells_at(own, sources[unrolled.rows])
        del frame[self.timeline.time]
        for column in unrolled.table.schema.columns:
            if column.is_context:
                frame[column.name] = self.baselines.context[str(column.name)][unrolled.rows]
            elif column.lag:
                frame[column.name] = cells_at(in_order[column.source], self.grid.earlier(column.lag)[unrolled.rows])
        return frame_of(frame, in_order.index[unrolled.rows])


class Unrolled(NamedTuple):
    table: Table  # the present variables keep their numbers
    series: Series
    rows: np.ndarray  # of the series' grid


def _require_steps(grid: Grid, max_lag: int, time: Hashable) -> None:
    has_past = grid.has_past(min(max_lag, len(grid)))
    if has_past.sum() < FEWEST_STEPS:
        steps, remedy = f"the {max_lag:,} steps", f"Lower {option('max_lag')}"
        if max_lag == 1:
            steps, remedy = "the step", f"Leave {option('time')} out"
        raise InputError(
            f"Only {has_past.sum()} rows have {steps} of {time!r} before them, and it takes {FEWEST_STEPS}. {remedy}, "
            "or add rows."
        )


def _require_room(n_variables: int, n_rows: int) -> None:
    if n_variables > MAX_COLUMNS or n_variables * n_rows > _MOST_CELLS:
        raise InputError(
            f"With their earlier values, the columns are {n_variables:,} variables in {n_rows:,} rows. There may be "
            f"{MAX_COLUMNS:,}, with {_MOST_CELLS:,} cells. Lower {option('max_lag')}, or leave columns out."
        )


def _require_own_names(schema: Schema) -> None:
    if len(schema.variables) < len(schema):
        taken = [name for v, name in enumerate(schema.names) if schema.variables[name] != v]
        raise InputError(f"The names {listed(taken)} are needed for earlier values or trends. Rename these columns.")


def _with_traits(table: Table, grid: Grid) -> tuple[Table, dict[Hashable, float]]:
    """The columns that are known at a patient's first visit, and then stay as they are or change like her age."""
    traits: dict[Hashable, float] = {}
    carried = {}
    is_blank = table.gaps()
    for v in np.flatnonzero(~table.constant).tolist() if grid.n_series > 1 else ():
        rows = np.flatnonzero(~is_blank[v])
        is_within = np.diff(grid.series[rows]) == 0
        rates = np.diff(table.values[v][rows].astype(float))[is_within] / np.diff(grid.steps[rows])[is_within]
        drift = float(np.median(rates)) if len(rates) and table.columns[v].is_measurement else 0.0
        if np.allclose(rates, drift, rtol=1e-6, atol=0) and is_blank[v, grid.firsts].mean() < 1 / 2:
            traits[table.names[v]] = drift
            sources = grid.latest_known(~is_blank[v])
            is_blank[v] = sources == NONE
            carried[v] = table.values[v][sources]
            if drift:
                carried[v] = carried[v] + drift * (grid.steps - grid.steps[sources])
    return replace(table.with_values(carried), blank=is_blank if is_blank.any() else None), traits


def _changes_in_proportion(table: Table, variable: int, grid: Grid) -> bool:
    """As a population or a price does: the regression on its last value is far likelier in logarithms (Box and Cox)."""
    values, is_known = table.values[variable], ~table.gaps(np.array([variable]))[0]
    last = grid.earlier(1)
    rows = np.flatnonzero(is_known & (last != NONE) & is_known[last])
    if table.columns[variable].is_amount or values.min() <= 0 or len(rows) < FEWEST_STEPS:
        return False

    def log_deviation(own: np.ndarray) -> float:
        now, before = standardise(np.array([own[rows], own[last[rows]]])).values
        return math.log(max(np.ptp(own) * ROUNDING, own[rows].std() * (now - np.mean(now * before) * before).std()))

    gain_a_row = log_deviation(values) - log_deviation(np.log(values)) - np.log(values[rows]).mean()
    return bool(gain_a_row > max(_LEAST_GAIN_A_ROW, _LEAST_GAIN_OF_LOGS / len(rows)))


def _less(values: np.ndarray, baseline: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
    """A measurement's values less their baseline. If that is all there is to them, they are constant."""
    left = (values - baseline)[~is_blank]
    is_rounding = np.ptp(left) < ROUNDING * np.ptp(values)
    return with_stand_ins(np.full(len(left), left[0]) if is_rounding else left, is_blank)


def _independent(terms: dict[str, np.ndarray]) -> list[str]:
    """Those that the earlier ones do not fix, as they do where there are few steps."""
    kept: dict[str, np.ndarray] = {}
    for name, term in terms.items():
        standardised = standardise(term[None]).values[0]
        if orthonormal(np.column_stack([*kept.values(), standardised])).shape[1] > len(kept):
            kept[name] = standardised
    return list(kept)
