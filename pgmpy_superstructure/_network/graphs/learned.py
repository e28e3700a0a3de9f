"""What a learned graph remembers of its table and its options, so that a fit need decide nothing again."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import networkx as nx
from pgmpy.base import DAG, PDAG

from ..._core.pgmpy_api import Arc, arcs_of, latents_of
from ..._table.column import Column
from ..._table.constraints import between_roots
from ..._table.interventions import Experiment
from ..._table.schema import Schema
from .diagram import Diagram, factorised, unmeasured
from .equivalence import compelled_arcs


class Origin(NamedTuple):
    schema: Schema
    fixed_arcs: list[Arc]  # whose direction the constraints or an experiment fixed
    normalised: list[Hashable] | None  # the columns that were learned from normal scores; None unless under "auto"
    experiment: Experiment | None
    tiers: dict[Hashable, int] | None = None  # see `tier_numbers`. None if the graph is the caller's own
    has_curves: bool = False  # some measurement's effects were allowed to curve
    open_arcs: Collection[Arc] | None = None  # whose direction is a guess. None leaves that to the graph's shape
    causes: Sequence[Column] = ()  # the hidden ones, which the schema lacks
    confounded: Collection[Arc] = ()  # that stand for a hidden cause of both their ends

    @property
    def was_auto(self) -> bool:
        return self.normalised is not None


class _Remembering(nx.DiGraph):
    """Hands its origin on to each graph that is made from it, where pgmpy and networkx would start afresh."""

    _origin: Origin | None = None

    def copy(self) -> Any:
        return self._handed_on(super().copy())

    def to_directed(self, as_view: bool = False) -> Any:
        return self.subgraph(self) if as_view else self.copy()

    def subgraph(self, nodes: Iterable[Hashable]) -> Any:
        return self._handed_on(super().subgraph(nodes))

    def edge_subgraph(self, edges: Iterable[Arc]) -> Any:
        return self._handed_on(super().edge_subgraph(edges))

    def _handed_on(self, graph: nx.DiGraph) -> nx.DiGraph:
        """A part of a graph has another shape, so the open arcs are settled first."""
        if self._origin is not None:
            remember(graph, self._origin._replace(open_arcs=reversible_arcs(self)))
        return graph


class LearnedGraph(_Remembering, DAG):
    """A pgmpy DAG that knows how its columns were read, and which of its directions are guesses."""

    def to_pdag(self) -> PDAG:
        return self._handed_on(super().to_pdag())


class LearnedPDAG(_Remembering, PDAG):
    """The same for a pgmpy PDAG."""

    def to_dag(self) -> DAG:
        return self._handed_on(super().to_dag())


def remember(graph: DAG | PDAG, origin: Origin) -> None:
    """The bases are not part of an origin, since each fit makes its own."""
    graph.__class__ = LearnedPDAG if isinstance(graph, PDAG) else LearnedGraph  # pgmpy builds only its own classes
    graph._origin = origin
    causes = [column.name for column in origin.causes if column.name in graph]
    if causes and not nx.is_frozen(graph):  # a view has the roles of its graph
        graph.with_role("latents", causes, inplace=True)


def origin_of(graph: nx.DiGraph) -> Origin | None:
    """None for a graph that was not learned here."""
    return graph._origin if isinstance(graph, _Remembering) else None


def causes_of(graph: nx.DiGraph, origin: Origin | None) -> list[Column]:
    """The hidden ones that it still has of those that were learned, and the caller's own latent nodes."""
    learned = {column.name: column for column in (origin.causes if origin else ()) if column.name in graph}
    declared = [Column(name, "measurement", is_hidden=True) for name in latents_of(graph) if name not in learned]
    return [*learned.values(), *declared]


def without_unmeasured(dag: nx.DiGraph, origin: Origin | None, schema: Schema) -> tuple[nx.DiGraph, Diagram | None]:
    """The graph that a fit or a score can take, with the diagram if it differs. `schema` is that of its table."""
    hidden = unmeasured(dag, [column.name for column in (origin.causes if origin else ())])
    return factorised(dag, hidden, {column.name for column in schema.columns if column.is_past}, schema.times)


def reversible_arcs(graph: nx.DiGraph) -> set[Arc]:
    """In a graph that was not learned here, every direction is the caller's word. So is an arc that she added."""
    origin = origin_of(graph)
    if origin is None:
        return set()
    if isinstance(graph, PDAG):
        return set(arcs_of(graph)[1])
    if origin.open_arcs is not None:
        return {arc for arc in origin.open_arcs if graph.has_edge(*arc)}
    compelled = compelled_arcs(graph, [arc for arc in origin.fixed_arcs if graph.has_edge(*arc)])
    return (set(graph.edges) - compelled) | between_roots(graph.edges, origin.tiers or {})
