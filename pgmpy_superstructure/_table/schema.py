"""The one record of how a table was read. It is decided once, and then goes with the table, the graph and the model."""

import difflib
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from .._core.messages import listed, require_columns
from .._core.notices import InputError, InputTypeError, notify
from .checks.frames import without_arrow_types, without_columns
from .column import RARE_STATE, Column, design_effect, with_rare_states
from .dates import in_days
from .headers import match_by_case
from .missing_codes import MissingCodes
from .survival import Survival
from .time.clock import with_time_column
from .time.timeline import History, Timeline

_LEAST_LIKENESS = 0.9  # of two names, for one to be suggested as a misspelling of the other


class Roles(NamedTuple):
    """The columns of a table that are no plain variables. Only a survival time is a node."""

    survival: Survival | None = None
    groups: Hashable = None  # names the clusters of rows, such as a patient's visits
    row_identifiers: Sequence[Hashable] = ()  # such as a row number or free text
    cluster_identifiers: Sequence[Hashable] = ()  # that rows share, besides the one that names the groups
    set_aside: Mapping[Hashable, str] = {}  # by `analyze`, each with the reason
    has_inferred_groups: bool = False
    weights: Hashable = None  # holds the rows' sampling weights
    time: Hashable = None  # orders the rows, which are then the steps of a series
    clocks: Sequence[Hashable] = ()  # that only restate the time, such as the day of the week
    counters: Sequence[Hashable] = ()  # that count the steps of each series from a start of its own; measurements
    usual_labels: Mapping[Hashable, Sequence[Any]] = {}  # of the columns whose other labels are one state
    placeholders: Sequence[Any] = ()  # such as "anonymous": among the groups, but no group

    def without_placeholders(self, data: pd.DataFrame) -> pd.DataFrame:
        """With gaps in their place."""
        return MissingCodes({self.groups: tuple(self.placeholders)}).as_gaps(data)

    @property
    def identifiers(self) -> list[Hashable]:
        """Those that have no part in the search."""
        return [*self.row_identifiers, *self.cluster_identifiers]

    @property
    def not_nodes(self) -> list[Hashable]:
        """The status, the entry, the identifiers, the groups, the weights and the time; not what is set aside."""
        names = [*(self.survival.columns[1:] if self.survival else ()), *self.identifiers, self.groups, self.weights]
        return [name for name in (*names, self.time, *self.clocks) if name is not None]

    @property
    def names(self) -> list[Hashable]:
        """All columns that have a role: the `not_nodes`, and a survival time."""
        return [self.survival.time, *self.not_nodes] if self.survival else self.not_nodes

    def read_columns(self, data: pd.DataFrame) -> pd.DataFrame:
        """The table without its identifiers and the columns that are set aside, whose gaps must cost no row."""
        return without_columns(data, {*self.identifiers, *self.clocks, *self.set_aside})

    def is_kept(self, data: pd.DataFrame, missing: str) -> np.ndarray:
        """Row: the policy for gaps keeps it."""
        if missing != "drop":
            return np.ones(len(data), bool)
        return self.read_columns(self.without_placeholders(data)).notna().all(axis=1).to_numpy()


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns that are nodes, as they were read, and the roles of the others. Variable `v` is `schema[v]`."""

    columns: tuple[Column, ...]
    roles: Roles = Roles()
    missing_codes: MissingCodes = MissingCodes()
    timeline: Timeline | None = None  # if the columns include earlier values

    @cached_property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, variable: int) -> Column:
        return self.columns[variable]

    @cached_property
    def variables(self) -> dict[Hashable, int]:
        """Each name's variable."""
        return {name: v for v, name in enumerate(self.names)}

    @cached_property
    def causes(self) -> list[Column]:
        """The hidden ones."""
        return [column for column in self.columns if column.is_hidden]

    @cached_property
    def usual_labels(self) -> dict[Hashable, Sequence[Any]]:
        """Of the columns whose other labels are one state. A stored model has no roles, but has that state."""
        return {**self.roles.usual_labels, **{own.name: own.states for own in self.columns if RARE_STATE in own.states}}

    @property
    def traits(self) -> Collection[Hashable]:
        """Of series: the columns that have no past of their own, such as a patient's sex."""
        return () if self.timeline is None else self.timeline.traits.keys()

    def without_causes(self) -> "Schema":
        return replace(self, columns=tuple(column for column in self.columns if not column.is_hidden))

    def design_effects(self, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Of pairs of variables; see `Clustering`."""
        correlations, sizes = np.transpose([column.clustering for column in self.columns])
        return design_effect(sizes.max(), correlations[ones], correlations[others])

    @cached_property
    def survival(self) -> int | None:
        """The variable that is a time to an event."""
        return next((v for v, column in enumerate(self.columns) if column.follow_up), None)

    @cached_property
    def events(self) -> dict[Hashable, int]:
        """From the name of the column of events to the variable of its time. Empty if there is none."""
        return {column.follow_up.event: v for v, column in enumerate(self.columns) if column.follow_up}

    @property
    def entries(self) -> list[Hashable]:
        """The name of the column of entry times, in a list that is empty if there is none."""
        return [own.follow_up.entry for own in self.columns if own.follow_up and own.follow_up.entry is not None]

    @property
    def times(self) -> list[Hashable]:
        """The name of the time to an event, in a list that is empty if there is none."""
        return [self.names[v] for v in self.events.values()]

    def number(self, option: str, name: Hashable) -> int:
        """The variable that the caller named in this option."""
        if name in self.events:
            time = self.names[self.events[name]]
            raise InputError(f"{option} names {name!r}, which is part of the time to an event. Name {time!r} instead.")
        if name not in self.variables:
            require_columns(option, [name], self.names)
        return self.variables[name]

    def replacing(self, columns: Mapping[int, Column]) -> "Schema":
        return replace(self, columns=tuple(columns.get(v, column) for v, column in enumerate(self.columns)))

    def with_variables(self, variables: np.ndarray) -> "Schema":
        return replace(self, columns=tuple(self.columns[v] for v in variables))

    def refuse_repeated_names(self, rows: pd.DataFrame) -> None:
        counts = Counter(name for name in rows if name in self.variables or name in self.events)
        repeated = [name for name, count in counts.items() if count > 1]
        if repeated:
            raise InputError(f"Duplicate column names: {listed(repeated)}. Rename or drop the repeats.")

    def own_name(self, name: Hashable) -> Hashable:
        """For a plain pair, the name of that earlier value, which reads well. Any other stays as it is."""
        return self.names[self.variables[name]] if name in self.variables else name

    def new_rows(self, rows: Any, needed: Collection[Hashable] = (), target: Hashable = None) -> pd.DataFrame:
        """The caller's rows, checked, with gaps for our codes, and with our names where theirs differ in letter case.

        The answer depends on the `needed` columns. The steps of a series also get their past, from one another,
        in which a `target` that is a trait has no part.
        """
        rows = self.own_cells(rows, needed)
        if self.timeline is None:
            return rows
        if self.timeline.time not in rows:
            self._warn_of_no_time(rows.columns, needed)
            return rows
        told = self.in_own_terms(without_columns(rows, [target] if target in self.traits else []))
        past = History(self.timeline, told, self.columns).at_own_rows() if len(rows) else rows
        past = without_columns(past, {*rows.columns}).set_axis(rows.index)
        return pd.concat([rows, past], axis=1)

    def _warn_of_no_time(self, header: pd.Index, needed: Collection[Hashable]) -> None:
        if any(column.is_past and column.name in needed and column.name not in header for column in self.columns):
            time = cast(Timeline, self.timeline).time
            notify("absent_columns", f"The rows lack {time!r}, so their earlier values are taken as gaps.", "", [time])

    def own_cells(self, rows: Any, needed: Collection[Hashable] = ()) -> pd.DataFrame:
        """The same, with no past."""
        if not isinstance(rows, pd.DataFrame):
            raise InputTypeError(f"rows must be a pandas DataFrame, not {type(rows).__name__}. For one row, use query.")
        placing = [] if self.timeline is None else [self.timeline.time, self.timeline.groups]
        placing = [name for name in placing if name is not None]
        for name in placing:
            rows = with_time_column(rows, name)
        matches = match_by_case(rows.columns, [*self.names, *self.events, *self.entries, *placing])
        for doubt in matches.doubts:
            notify("absent_columns", doubt)
        if matches.names:
            rows = rows.rename(columns=matches.names)
        if len(rows.columns) and self.variables.keys().isdisjoint(rows.columns):
            raise InputError(f"The rows have none of the model's columns, which are {listed(self.names)}.")
        self._warn_of_absent_columns(rows.columns, needed)
        return self.missing_codes.as_gaps(rows)

    def in_own_terms(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows, with the dates of our columns as numbers, and with one state for their rare labels."""
        rows = with_rare_states(without_arrow_types(rows), self.usual_labels)
        dated = {column.name for column in self.columns if column.is_date}
        for place, name in enumerate(rows.columns):
            if name in dated:
                rows.isetitem(place, in_days(name, rows.iloc[:, place]))
        return rows

    def _warn_of_absent_columns(self, header: pd.Index, needed: Collection[Hashable]) -> None:
        """Of those that are needed, or that seem to be there under a misspelt name."""
        others = {str(name).strip().lower(): name for name in header if name not in self.variables}
        absent = []
        remedy = ""
        needed = {self[self.variables[name]].source for name in needed}
        for name in (column.name for column in self.columns if not (column.is_hidden or column.is_past)):
            if name in header:
                continue
            close = difflib.get_close_matches(str(name).lower(), others, n=1, cutoff=_LEAST_LIKENESS)
            if close:
                remedy = remedy or f"If {others[close[0]]!r} is {name!r}, rename it."
            if close or name in needed:
                absent.append(name)
        if absent:
            notify("absent_columns", f"The rows lack {listed(absent)}. Those cells are taken as gaps.", remedy, absent)
