"""The edges of a graph that the user drew. Each claims what she said, and has its effect in the rows."""

from functools import cached_property
from typing import cast

import networkx as nx

from ..._learn.input import Input
from ..._network.graphs.confidence import Confidence
from ..._network.graphs.drawn import DrawnGraph
from ..._network.graphs.marked import CONFOUNDED, KNOWLEDGE, network_of
from ..._network.graphs.result import Result
from ..._table.normal_scores import NormalScores
from .arrows import Arrows, OpenEdge
from .confounding import Confounding
from .reported import Edges


class DrawnEdges(Edges):
    def __init__(self, given: Input, result: Result, confidence: Confidence | None) -> None:
        """`hidden` has the latent nodes that the columns measure. The `confidence` is that of searches."""
        self.given = given
        self._confidence = confidence
        self._result = result
        self.kept = []
        self.dag = result.dag
        self.hidden = [column.name for column in given.table.schema.causes]
        self.terms = NormalScores(given.table)
        self._drawn = network_of(self.dag, set()).edges
        confounded = {edge.pair for edge in self._drawn if edge.relation == CONFOUNDED}
        self._confounding = Confounding(self.dag, confounded, set(), set())
        self._shown = nx.DiGraph(edge.pair for edge in self._drawn).subgraph(given.table.names).copy()

    @cached_property
    def _arrows(self) -> Arrows:
        undecided = cast(DrawnGraph, self.given.recipe.network).undecided
        arcs = {edge.pair for edge in self._drawn} - undecided - self._confounding.arcs
        return Arrows(dict.fromkeys(arcs, KNOWLEDGE), arcs, self._confounding.arcs)

    def questions(self) -> list[OpenEdge]:
        return []
