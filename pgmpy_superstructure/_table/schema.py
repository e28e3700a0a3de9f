"""The one record of how a table was read. It is decided once, and then goes with the table, the graph and the model."""

import difflib
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.messages import listed, require_columns
from .._core.notices import InputError, InputTypeError, notify
from .column import Column, design_effect
from .dates import in_days
from .headers import match_by_case

_LEAST_LIKENESS = 0.9  # of two names, for one to be suggested as a misspelling of the other


class Evidence(NamedTuple):
    """New rows, encoded as a model holds them."""

    values: list[np.ndarray]  # for each variable: row. Codes, or measurements on the model's scale; 0 in a gap
    known: np.ndarray  # variable x row

    def at(self, rows: np.ndarray) -> "Evidence":
        return Evidence([values[rows] for values in self.values], self.known[:, rows])


class Schema:
    """The columns, by variable: variable `v` is `schema[v]`."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self.columns = list(columns)
        self.names = [column.name for column in self.columns]

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, variable: int) -> Column:
        return self.columns[variable]

    @cached_property
    def variables(self) -> dict[Hashable, int]:
        """Each name's variable."""
        return {name: v for v, name in enumerate(self.names)}

    @cached_property
    def is_measurement(self) -> np.ndarray:
        return np.array([column.is_measurement for column in self.columns], bool)

    @cached_property
    def n_states(self) -> np.ndarray:
        return np.array([column.n_states for column in self.columns], np.int64)

    @cached_property
    def n_terms(self) -> np.ndarray:
        return np.array([column.n_terms for column in self.columns], np.int64)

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
        """The name of that variable's second column, and the variable. Empty if there is none."""
        return {column.follow_up.event: v for v, column in enumerate(self.columns) if column.follow_up}

    @property
    def times(self) -> list[Hashable]:
        """That variable's own name, likewise."""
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
        return Schema(columns.get(v, column) for v, column in enumerate(self.columns))

    def with_own_names(self, rows: Any) -> pd.DataFrame:
        """The caller's rows, checked, with each name that differs from ours only in letter case replaced by ours."""
        if not isinstance(rows, pd.DataFrame):
            raise InputTypeError(f"rows must be a pandas DataFrame, not {type(rows).__name__}. For one row, use query.")
        matches = match_by_case(rows.columns, [*self.names, *self.events])
        for doubt in matches.doubts:
            notify("absent_columns", doubt)
        if matches.names:
            rows = rows.rename(columns=matches.names)
        if len(rows.columns) and self.variables.keys().isdisjoint(rows.columns):
            raise InputError(f"The rows have none of the model's columns, which are {listed(self.names)}.")
        self._warn_of_misspelt_names(rows.columns)
        return rows

    def with_days(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows, with the dates of our columns as numbers."""
        dated = {column.name for column in self.columns if column.is_date}
        rows = rows.copy(deep=False)
        for place, name in enumerate(rows.columns):
            if name in dated:
                rows.isetitem(place, in_days(name, rows.iloc[:, place]))
        return rows

    def encode(self, rows: pd.DataFrame, without: int | None = None) -> Evidence:
        """Other columns are passed over. An absent column, a blank and a state that was never seen are all gaps."""
        present = [name for name in rows if name in self.variables]
        counts = Counter(name for name in rows if name in self.variables or name in self.events)
        repeated = [name for name, count in counts.items() if count > 1]
        if repeated:
            raise InputError(f"Duplicate column names: {listed(repeated)}. Rename or drop the repeats.")

        values = [np.zeros(len(rows), float if column.is_measurement else np.intp) for column in self.columns]
        known = np.zeros((len(self), len(rows)), bool)  # variable x row
        for name in present:
            v = self.variables[name]
            if v == without:
                continue
            follow_up = self[v].follow_up
            if follow_up and follow_up.event not in rows:
                notify(
                    "absent_columns",
                    f"The rows have {name!r} but not {follow_up.event!r}, so the time is taken as a gap.",
                    columns=[follow_up.event],
                )
                continue
            values[v], known[v], unknown_labels = self[v].encode_pair(rows) if follow_up else self[v].encode(rows[name])
            if unknown_labels and self[v].n_states > 1:
                notify(
                    "unknown_state",
                    f"Column {name!r} holds {listed(unknown_labels)}, which the model never saw and treats as a gap.",
                    f"Its states are {listed(self[v].states)}.",
                    columns=[name],
                )
        return Evidence(values, known)

    def _warn_of_misspelt_names(self, header: pd.Index) -> None:
        others = {str(name).strip().lower(): name for name in header if name not in self.variables}
        if not others:
            return
        for name in self.names:
            if name in header:
                continue
            for close in difflib.get_close_matches(str(name).lower(), others, n=1, cutoff=_LEAST_LIKENESS):
                notify(
                    "absent_columns",
                    f"The rows lack {name!r}, which is taken as a gap.",
                    f"If {others[close]!r} is that column, rename it.",
                    columns=[name],
                )
