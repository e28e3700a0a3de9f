"""The edges that a run reports: each with its strength, what supports its arrow, and its effect."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import pairwise

import networkx as nx
import pandas as pd

from ..._core.pgmpy_api import Arc
from ..._learn.experiments import shown_one_by_one
from ..._learn.input import Input
from ..._network.graphs.confidence import Confidence
from ..._network.graphs.marked import EXPERIMENT, KNOWLEDGE, Network, network_of, with_strengths
from ..._network.graphs.result import Result
from ..._table.constraints import between_roots
from ..._table.normal_scores import NormalScores
from .arrows import OpenEdge, best_questions, supported_arcs
from .partial_correlations import PartialCorrelation, effect_of
from .triples import Rule, Triples

_RULE = Rule()
_TYPES = {
    "from": object,
    "to": object,
    "strength": float,
    "direction": float,
    "is_directed": bool,
    "support": str,
    "effect": float,
    "low": float,
    "high": float,
}


class Edges:
    """Of the consensus or, if there is none, of the single network. Each part is worked out when it is first needed."""

    def __init__(
        self, given: Input, result: Result, confidence: Confidence | None, kept: Sequence[Arc] = (), rule: Rule = _RULE
    ) -> None:
        """The `kept` arcs are there for a treatment's effect, whatever the rows say of them."""
        self._given = given = given.in_population()
        self._result = result
        self._confidence = confidence
        learned = confidence.consensus if confidence else result.dag
        self.kept = [arc for arc in kept if not learned.has_edge(*arc)]
        self.dag = self._with_kept_arcs(learned) if self.kept else learned
        self._between_roots = between_roots(self.dag.edges, given.recipe.tiers)
        self.terms = NormalScores(given.table)
        self._triples = Triples(self.terms, self.dag, rule)

    def _with_kept_arcs(self, learned: nx.DiGraph) -> nx.DiGraph:
        """No replicate has a path from the target to the treatment, but their votes can add up to one."""
        dag = learned.copy()
        required = {tuple(self._given.table.names[v] for v in arc[::-1]) for arc in self._given.constraints.required}
        for tail, head in self.kept:
            while nx.has_path(dag, head, tail):
                path = [arc for arc in pairwise(nx.shortest_path(dag, head, tail)) if arc not in required]
                dag.remove_edge(*min(path, key=lambda arc: self._votes(arc)[0]))
            dag.add_edge(tail, head)
        return dag

    @cached_property
    def _votes_by_arc(self) -> dict[Arc, tuple[float, float]]:
        votes = {}
        for tail, head, strength, direction in self._confidence.strengths.to_numpy() if self._confidence else ():
            votes[tail, head] = strength, direction
            votes[head, tail] = strength, 1 - direction
        return votes

    def _votes(self, arc: Arc) -> tuple[float, float]:
        """Its strength and its direction."""
        return self._votes_by_arc.get(arc, (0.0 if self._confidence else math.nan, math.nan))

    @cached_property
    def support(self) -> dict[Arc, str]:
        """For the arcs that have an arrow."""
        names = self._given.table.names
        barred_in_reverse = self._given.constraints.one_way(names).among(self.dag)
        given = {arc: EXPERIMENT if self.terms.is_always_set(arc[0]) else KNOWLEDGE for arc in barred_in_reverse}
        if self._given.table.fixed is not None:
            open_arcs = [arc for arc in self.dag.edges if arc not in given]
            shown = self._result._one_way.by_experiment | shown_one_by_one(self.dag, open_arcs, self._given)
            given |= {arc: EXPERIMENT for arc in open_arcs if arc in shown}
        supported = supported_arcs(self.dag, given, self._triples)
        return {arc: support for arc, support in supported.items() if arc not in self._between_roots}

    @property
    def background(self) -> float:
        return self._triples.background

    def without_support(self) -> list[Arc]:
        return [arc for arc in self.dag.edges if arc not in self.support]

    @cached_property
    def network(self) -> Network:
        network = network_of(self.dag, set())
        if self._confidence:
            network = with_strengths(network, self._confidence)
        edges = []
        for edge in network.edges:
            arc = edge.tail, edge.head
            support = self.support.get(arc, "")
            edges.append(edge._replace(is_directed=bool(support), support=support, sign=self.effects[arc].sign))
        return network._replace(edges=edges)

    @cached_property
    def effects(self) -> dict[Arc, PartialCorrelation]:
        return {
            (tail, head): effect_of(self.terms, tail, head, self.allowed_for(tail, head), self._result.normalised)
            for tail, head in self.dag.edges
        }

    def allowed_for(self, tail: Hashable, head: Hashable) -> list[Hashable]:
        """All that could be a parent of the head or, with no arrow, of either end. So no guess of the search counts."""
        ends = [head] if (tail, head) in self.support else [tail, head]
        possible_parents = {
            neighbour
            for end in ends
            for neighbour in nx.all_neighbors(self.dag, end)
            if (end, neighbour) not in self.support
        }
        possible_parents -= {tail, head}
        return [name for name in self.dag if name in possible_parents]

    def has_other_sign_in_model(self, tail: Hashable, head: Hashable) -> bool:
        """The model allows just for the parents that the search gave the head, some of which it only guessed."""
        sign = self.effects[tail, head].sign
        other_parents = [name for name in self.dag.pred[head] if name != tail]
        if not sign or set(other_parents) == set(self.allowed_for(tail, head)):
            return False
        return effect_of(self.terms, tail, head, other_parents, self._result.normalised).sign == -sign

    def questions(self) -> list[OpenEdge]:
        return best_questions(nx.restricted_view(self.dag, [], self._between_roots), self.support, self._triples)

    def frame(self) -> pd.DataFrame:
        """Strongest first."""
        rows = []
        for edge in sorted(self.network.edges, key=lambda edge: -(edge.strength or 0)):
            arc = edge.tail, edge.head
            effect = self.effects[arc]
            votes = self._votes(arc)
            rows.append((*arc, *votes, edge.is_directed, edge.support, effect.estimate, effect.low, effect.high))
        return pd.DataFrame(rows, columns=list(_TYPES), dtype=object).astype(_TYPES)
