"""What a learned graph remembers of its table and its options, so that a fit need decide nothing again."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import networkx as nx

from .._data.column import Clustering, Column, Span
from .._data.follow_up import FollowUp
from .._data.interventions import Experiment
from .._data.schema import Schema
from .equivalence import Arc, compelled_arcs

_RECORDS = {"span": Span, "follow_up": FollowUp, "clustering": Clustering}  # the fields of a column that are our types


class Origin(NamedTuple):
    schema: Schema
    fixed_arcs: list[Arc]  # whose direction the constraints or an experiment fixed
    normalised: list[Hashable] | None  # the columns that were learned from normal scores; None unless under "auto"
    experiment: Experiment | None
    tiers: dict[Hashable, int] | None = None  # see `tier_numbers`. None if the graph is the caller's own
    groups: Hashable = None  # the column that told which rows belong together

    @property
    def was_auto(self) -> bool:
        return self.normalised is not None


def remember(graph: nx.DiGraph, origin: Origin) -> None:
    """In built-in types, so that a pickled graph opens wherever pgmpy does. Each fit makes its own scales."""
    columns = [_plain(column) for column in origin.schema.columns]
    experiment = None if origin.experiment is None else tuple(origin.experiment)
    graph._origin = (columns, origin.fixed_arcs, origin.normalised, experiment, origin.tiers, origin.groups)


def pass_on(graph: nx.DiGraph, other: nx.DiGraph) -> None:
    if hasattr(graph, "_origin"):
        other._origin = graph._origin


def origin_of(graph: nx.DiGraph) -> Origin | None:
    """None for a graph that was not learned here."""
    if hasattr(graph, "_measurements"):  # a graph that an earlier release pickled knows only its kinds and arcs
        kinds = (Column(name, "measurement" if name in graph._measurements else "category") for name in graph)
        return Origin(Schema(kinds), graph._fixed_arcs, None, None, {})
    if not hasattr(graph, "_origin"):
        return None
    columns, fixed_arcs, normalised, experiment, tiers, groups = graph._origin
    schema = Schema(map(_restored, columns))
    experiment = None if experiment is None else Experiment(*experiment)
    return Origin(schema, fixed_arcs, normalised, experiment, tiers, groups)


def _plain(column: Column) -> dict[str, Any]:
    """The knots stay, to tell that the search had curves."""
    fields = column.as_read()._asdict() | {"knots": column.knots}
    return fields | {key: tuple(fields[key]) for key in _RECORDS if fields[key] is not None}


def _restored(fields: dict[str, Any]) -> Column:
    records = {key: record(*fields[key]) for key, record in _RECORDS.items() if fields[key] is not None}
    return Column(**(fields | records))


def reversible_arcs(dag: nx.DiGraph) -> set[Arc]:
    """In a graph that was not learned here, every direction is the caller's word."""
    origin = origin_of(dag)
    if origin is None:
        return set()
    return set(dag.edges) - compelled_arcs(dag, [arc for arc in origin.fixed_arcs if dag.has_edge(*arc)])
