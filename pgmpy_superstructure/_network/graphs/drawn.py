"""A graph that the user drew, for an analysis to take in place of a learned one."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx
from pgmpy.base import DAG

from ..._core.messages import listed, listed_arcs, option, require_columns
from ..._core.notices import InputError
from ..._core.pgmpy_api import Arc, latents_of, mark_latents
from ..._table.constraints import between_roots
from ..._table.headers import match_by_case
from ..._table.schema import Roles, Schema
from ..._table.time.timeline import Earlier, source_of
from .building import require_acyclic
from .diagram import Diagram, add_shared_causes, shared_causes_in
from .given import GivenGraph


class DrawnGraph(NamedTuple):
    dag: DAG  # its hidden causes are latent nodes
    undecided: set[Arc]  # the arcs that were drawn with no direction
    lags: dict[Hashable, tuple[Hashable, int]]  # by earlier value: its column and its lag
    usual_labels: Mapping[Hashable, Sequence[Any]] = {}  # of a learned graph's columns whose other labels are one state

    @classmethod
    def of(cls, graph: GivenGraph, header: Collection[Hashable]) -> "DrawnGraph":
        """With the header's spelling of its names. A file holds every name as text."""
        latents = latents_of(graph.dag)
        sources = {name: (name, 0) if name in header else source_of(name) for name in graph.dag if name not in latents}
        if not sources:
            raise InputError(f"{option('network')} has no variable but latent ones. Add the table's columns to it.")
        by_text: dict[Hashable, Hashable] = {str(name): name for name in header}
        named = {source for source, _ in sources.values()}
        texts = {name: match_by_case([name], by_text).names.get(name, name) for name in named if name not in header}
        spellings = {name: by_text[text] for name, text in texts.items() if text in by_text}
        sources = {name: (spellings.get(source, source), lag) for name, (source, lag) in sources.items()}
        try:
            require_columns(option("network"), [source for source, _ in sources.values()], header)
        except InputError as error:
            raise InputError(f"{error} If it was not measured, mark it as latent.") from None

        names = {name: Earlier(source, -lag) if lag else source for name, (source, lag) in sources.items()}
        n_nodes = Counter(names.values())
        if alike := [name for name, own in names.items() if n_nodes[own] > 1]:
            raise InputError(f"{option('network')} has {listed(alike)}, which are one column. Spell them as it does.")
        lags = {names[name]: own for name, own in sources.items() if own[1]}
        drawn = cls(graph.dag, graph.undecided, lags)
        if graph.origin is not None:
            drawn = drawn._replace(usual_labels=graph.origin.schema.usual_labels)
            # Of a learned graph, these arcs only hold an association.
            inert = between_roots(graph.dag.edges, graph.origin.tiers or {}).union(graph.origin.confounded)
            drawn = drawn._replace(dag=nx.DiGraph(nx.restricted_view(graph.dag, [], inert)))
            add_shared_causes(drawn.dag, [arc for arc in graph.dag.edges if arc in inert])
        return drawn._renamed(names)

    def _renamed(self, names: dict[Any, Any]) -> "DrawnGraph":
        """An arc between two nodes that get the same name goes."""

        def renamed(arcs: Collection[Arc]) -> list[Arc]:
            ends = [(names.get(tail, tail), names.get(head, head)) for tail, head in arcs]
            return [(tail, head) for tail, head in ends if tail != head]

        shared = shared_causes_in(self.dag)
        graph = nx.restricted_view(self.dag, shared, [])
        dag = DAG()
        dag.add_nodes_from([names.get(name, name) for name in graph])
        dag.add_nodes_from([source for source, _ in self.lags.values()])
        dag.add_edges_from(renamed(graph.edges))
        mark_latents(dag, latents_of(graph))
        add_shared_causes(dag, renamed(shared.values()))
        require_acyclic(dag, option("network"))
        return self._replace(dag=dag, undecided={arc for arc in renamed(self.undecided) if dag.has_edge(*arc)})

    @property
    def latents(self) -> list[Hashable]:
        return latents_of(self.dag)

    @property
    def columns(self) -> list[Hashable]:
        others = {*self.latents, *self.lags}
        return [name for name in self.dag if name not in others]

    @property
    def max_lag(self) -> int:
        return max((lag for _, lag in self.lags.values()), default=0)

    def under(self, roles: Roles) -> "DrawnGraph":
        """A status is part of its time to an event. No other column that has a role can be a node."""
        graph = self
        if roles.survival is not None:
            time, event = roles.survival[:2]
            graph = self._renamed({event: time})
            if time in graph.dag and (arcs := list(graph.dag.out_edges(time))):
                graph = graph._turned_towards(time, arcs)
        for name in graph.columns:
            if name in roles.set_aside:
                raise InputError(f"{option('network')} has {name!r}, but {roles.set_aside[name]}. Say how to read it.")
        if clashes := [name for name in graph.columns if name in roles.not_nodes]:
            raise InputError(
                f"{option('network')} has {listed(clashes)}, which holds the groups, the weights, the time or the "
                "entry. Each of those is allowed for in its own way, and is no node. Remove it from the network."
            )
        if graph.lags and roles.time is None:
            raise InputError(f"{option('network')} has earlier values. Name the column of their {option('time')}.")
        if into_the_past := list(graph.dag.in_edges(graph.lags)):
            raise InputError(f"The arcs {listed_arcs(into_the_past)} lead into earlier values. Remove them.")
        return graph

    def _turned_towards(self, time: Hashable, arcs: list[Arc]) -> "DrawnGraph":
        if directed := [arc for arc in arcs if arc not in self.undecided]:
            raise InputError(
                f"The arcs {listed_arcs(directed)} leave a time to an event, which comes after all else. Remove them."
            )
        dag = self.dag.copy()
        dag.remove_edges_from(arcs)
        dag.add_edges_from([(head, time) for _, head in arcs])
        return self._replace(dag=dag, undecided=self.undecided.difference(arcs))

    def diagram(self, schema: Schema) -> Diagram:
        """Among a table's variables, but for its context. The earlier values share whatever came before them."""
        dag = nx.DiGraph(self.dag)
        before = object()
        dag.add_edges_from((before, column.name) for column in schema.columns if column.lag)
        return Diagram.of(dag, {*self.latents, before}.intersection(dag))
