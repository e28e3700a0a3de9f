"""A graph that is already there, and how a table is read for it."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import networkx as nx
import numpy as np
import pandas as pd

from ..._core.messages import listed, listed_arcs, require_columns
from ..._core.notices import InputError, notify
from ..._core.pgmpy_api import Arc
from ..._table.checks.frames import without_columns
from ..._table.column import with_rare_states
from ..._table.inference.declared import Kinds
from ..._table.inference.encoding import Reading, encode
from ..._table.inference.identifiers import people_in
from ..._table.inference.lab_values import refuse_measurements_as_text
from ..._table.inference.rare_labels import find_usual_labels
from ..._table.inference.reuse import encode_like
from ..._table.inference.sentinels import with_gaps_for_codes
from ..._table.interventions import read_interventions
from ..._table.kinds import holds_dates
from ..._table.missing_codes import MissingCodes
from ..._table.schema import Roles
from ..._table.table import Table
from ..._table.time.series import Series
from ..._table.time.timeline import source_of
from ..._table.weights import find_weights
from .learned import Origin, causes_of, without_unmeasured


class GivenGraph(NamedTuple):
    dag: nx.DiGraph
    undecided: set[Arc]  # the arcs whose direction is open
    origin: Origin | None  # None unless it was learned here
    missing_codes: Mapping[Hashable, tuple[Any, ...]] = {}  # that the caller gave
    given_weights: Hashable = None
    given_time: Hashable = None
    given_groups: Hashable = None

    @property
    def weights(self) -> Hashable:
        """The column of sampling weights: the caller's, or else the one that it was learned with."""
        is_learned = self.given_weights is None and self.origin is not None
        return cast(Origin, self.origin).schema.roles.weights if is_learned else self.given_weights

    @property
    def columns(self) -> Collection[Hashable]:
        """Its nodes, but for hidden causes. An earlier value stands for its column."""
        names = nx.restricted_view(self.dag, [cause.name for cause in causes_of(self.dag, self.origin)], [])
        return names if self.time is None else dict.fromkeys(source_of(name)[0] for name in names)

    @property
    def time(self) -> Hashable:
        """The column that orders its series. None if it has none."""
        timeline = None if self.origin is None else self.origin.schema.timeline
        return timeline.time if self.given_time is None and timeline is not None else self.given_time

    @property
    def was_auto(self) -> bool:
        return self.origin is not None and self.origin.was_auto

    def series(self, table: Table, data: pd.DataFrame, may_take_logs: bool, rng: np.random.Generator) -> Series:
        """`table` is what `read` made of the data. Trends, seasons and levels are those of these rows."""
        require_columns("The network's time", [self.time], data.columns)
        if self.groups is not None:
            require_columns("The network's groups", [self.groups], data.columns)
        earlier = {name: source_of(name) for name in self.dag if source_of(name)[1]}
        if into_the_past := list(self.dag.in_edges(earlier)):
            raise InputError(f"The arcs {listed_arcs(into_the_past)} lead into earlier values. Remove them.")
        roles = table.schema.roles._replace(time=self.time, groups=self.groups)
        table = replace(table, columns=table.columns.with_schema(roles=roles))
        max_lag = max((lag for name, (_, lag) in earlier.items() if self.dag.succ[name]), default=1)
        return Series.of(table, data, max_lag, may_take_logs, rng)

    def for_rows(self, data: pd.DataFrame, weights: Hashable) -> "GivenGraph":
        """With these weights or, by default, its own. The caller's own graph takes any that the rows show."""
        if weights is None and self.origin is None:
            weights = find_weights(data, self.dag)
        if weights in self.dag:
            raise InputError(f"{weights!r} cannot be both the weights and a node. Remove it from the network.")
        return self._replace(given_weights=weights)

    @property
    def groups(self) -> Hashable:
        """The column that told which rows belong together."""
        if self.given_groups is not None or self.origin is None:
            return self.given_groups
        schema = self.origin.schema
        return schema.roles.groups if schema.timeline is None else schema.timeline.groups

    def dates(self, data: pd.DataFrame) -> list[Hashable]:
        """The nodes that are read in days."""
        return [name for name in data if name in self.dag and holds_dates(data[name])]

    def events(self, kinds: Kinds) -> list[Hashable]:
        """The columns of events and of entries that go with the graph's time to an event, if it has one."""
        if self.origin is None:
            return []
        events = []
        for event, v in self.origin.schema.events.items():
            time = self.origin.schema.names[v]
            if time in self.dag and (event in self.dag or self.dag.succ[time] or time in kinds):
                raise InputError(
                    f"{time!r} was learned as a time to an event. It can have no children and no other kind, and "
                    f"{event!r} can be no node. Undo that change, or learn without survival."
                )
            if time in self.dag:
                events += [event, *self.origin.schema.entries]
        return events

    def own_columns(self, data: pd.DataFrame, kinds: Kinds) -> pd.DataFrame:
        if not self.dag:
            raise InputError("The network has no variables. For a graph of no arcs, use add_nodes_from(data.columns).")
        require_columns("network", self.columns, data.columns)
        events = self.events(kinds)
        require_columns("The network's time to an event", events, data.columns)
        if self.weights is not None and self.given_weights is None and self.weights not in data:
            raise InputError(
                f"The network was learned with the weights {self.weights!r}, which these rows lack. Add that column, "
                "with 1 in every row if they are not weighted."
            )
        has_entries = self.origin is not None and any(name in events for name in self.origin.schema.entries)
        others = {*events, self.weights, self.groups if has_entries else None}  # a group may be one follow-up
        return data.loc[:, [name in self.columns or name in others for name in data]]

    def usual_labels(self, data: pd.DataFrame, columns: Collection[Hashable]) -> dict[Hashable, Sequence[Any]]:
        """Of those `columns` whose other labels are one state: as it was learned or else as the rows show."""
        if self.origin is None:
            return {**find_usual_labels(data, columns, self.columns, people_in(without_columns(data, self.dag)))}
        return {name: labels for name, labels in self.origin.schema.usual_labels.items() if name in columns}

    def warn_of_other_columns(self, data: pd.DataFrame, groups: Hashable) -> None:
        """A graph written as a list of arcs lacks its unconnected variables, and so has fewer cells to explain."""
        own = self.own_columns(data, {})
        roles = self.origin.schema.roles if self.origin else Roles()
        left_out = {groups, self.time, *roles.clocks, *roles.identifiers, *roles.set_aside}
        others = [name for name in data if name not in own and name not in left_out]
        if others:
            notify(
                "not_comparable",
                f"The network lacks the columns {listed(others)}, so its figures leave them out, and cannot be "
                "compared with those of a network that has them.",
                "Add them with add_nodes_from, or drop them.",
                columns=others,
            )

    def read(self, data: pd.DataFrame, kinds: Kinds, interventions: Any) -> Table:
        """As it was learned or, if it was not, as under "auto"."""
        require_columns("kinds", kinds, data.columns)
        require_columns("missing_codes", self.missing_codes, data.columns)
        own = self.own_columns(data, kinds)
        fixed = self.cells_set_in(self.learned_codes.as_gaps(data), list(own.columns), interventions)
        own, codes = self._with_gaps_for_codes(own, kinds, fixed)
        declared = {name: kind for name, kind in kinds.items() if name in self.dag}
        undeclared = set(own).difference(kinds)
        roles = Roles(weights=self.weights, usual_labels=self.usual_labels(codes.as_gaps(data), undeclared))
        if self.origin is None:
            refuse_measurements_as_text(without_columns(own, {*kinds, self.weights}))
            in_days = dict.fromkeys(self.dates(own), "measurement")
            unordered = partial(self._grades_in_plain_parts, declared)
            reading = Reading("keep", guesses=True, kinds=in_days | declared, missing_codes=codes, unordered=unordered)
            table = encode(own, reading._replace(roles=roles))
        else:
            own = with_rare_states(own, roles.usual_labels)
            table = encode_like(own, replace(self.origin.schema, missing_codes=codes), declared, self.weights)
        return replace(table, fixed=None if fixed is None else fixed[own.columns.get_indexer(table.names)])

    @property
    def learned_codes(self) -> MissingCodes:
        return MissingCodes() if self.origin is None else self.origin.schema.missing_codes

    def _with_gaps_for_codes(
        self, data: pd.DataFrame, kinds: Kinds, fixed: np.ndarray | None
    ) -> tuple[pd.DataFrame, MissingCodes]:
        """Other rows may have codes of their own, but what was learned as a state stays one."""
        given = self.learned_codes._replace(by_column={**self.learned_codes.by_column, **self.missing_codes})
        columns = self.origin.schema.columns if self.origin else ()
        settled = {column.name for column in columns if not (column.is_measurement or column.is_binned)}
        settled.update([self.weights, *(name for name, kind in kinds.items() if kind == "category")])
        return with_gaps_for_codes(data, given.among(data.columns), settled, fixed, in_grades=False)

    def _grades_in_plain_parts(self, declared: Kinds, table: Table) -> Iterator[int]:
        """In a connected part that pgmpy could fit, grades are mere categories."""
        variables = table.schema.variables
        source = {name: name if name in variables else source_of(name)[0] for name in self.dag}
        dag = without_unmeasured(self.dag, None, table.schema)[0]
        for part in nx.weakly_connected_components(nx.relabel_nodes(nx.DiGraph(dag), source)):
            columns = {variables[name]: table.schema[variables[name]] for name in part if name in variables}
            has_cause = len(columns) < len(part)  # a hidden one, which is a measurement
            has_measurement = has_cause or any(column.is_measurement for column in columns.values())
            has_declared_order = any(column.is_ordered and column.name in declared for column in columns.values())
            if not (has_measurement or has_declared_order):
                yield from columns

    def cells_set_in(self, data: pd.DataFrame, names: list[Hashable], interventions: Any) -> np.ndarray | None:
        """Variable x row. By default those that the graph was learned with."""
        if interventions is None and self.origin is not None and self.origin.experiment is not None:
            return self.origin.experiment.cells_set_in(data, names)
        return read_interventions(interventions, data.index, names)
