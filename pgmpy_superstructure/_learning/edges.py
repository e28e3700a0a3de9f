"""The edges that a run reports: each with its strength, what supports its arrow, and its effect."""

import math
from collections.abc import Hashable
from functools import cached_property

import networkx as nx
import pandas as pd

from .._edges.arrows import Question, best_questions, supported_arcs
from .._edges.effects import Effect, effect_of
from .._edges.terms import Terms
from .._edges.triples import Rule, Triples
from .._graphs.confidence import Confidence
from .._graphs.equivalence import Arc
from .._graphs.network import EXPERIMENT, KNOWLEDGE, Network
from .._graphs.result import Result
from .experiments import shown_one_by_one
from .preparation import Input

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

    def __init__(self, given: Input, result: Result, confidence: Confidence | None, rule: Rule = _RULE) -> None:
        self._given = given
        self._result = result
        self._confidence = confidence
        self._dag = confidence.consensus if confidence else result.dag
        self.terms = Terms(given.table)
        self._triples = Triples(self.terms, self._dag, rule)

    @cached_property
    def support(self) -> dict[Arc, str]:
        """For the arcs that have an arrow."""
        names = self._given.table.names
        barred_in_reverse = self._given.constraints.one_way(names).among(self._dag)
        given = {arc: EXPERIMENT if self.terms.is_always_set(arc[0]) else KNOWLEDGE for arc in barred_in_reverse}
        if self._given.table.fixed is not None:
            open_arcs = [arc for arc in self._dag.edges if arc not in given]
            shown = self._result._one_way.by_experiment | shown_one_by_one(self._dag, open_arcs, self._given)
            given |= {arc: EXPERIMENT for arc in open_arcs if arc in shown}
        return supported_arcs(self._dag, given, self._triples)

    @property
    def background(self) -> float:
        return self._triples.background

    def without_support(self) -> list[Arc]:
        return [arc for arc in self._dag.edges if arc not in self.support]

    @cached_property
    def network(self) -> Network:
        network = (self._confidence or self._result)._network
        edges = []
        for edge in network.edges:
            arc = edge.tail, edge.head
            support = self.support.get(arc, "")
            edges.append(edge._replace(is_directed=bool(support), support=support, sign=self.effects[arc].sign))
        return network._replace(edges=edges)

    @cached_property
    def effects(self) -> dict[Arc, Effect]:
        return {
            (tail, head): effect_of(self.terms, tail, head, self.allowed_for(tail, head))
            for tail, head in self._dag.edges
        }

    def allowed_for(self, tail: Hashable, head: Hashable) -> list[Hashable]:
        """All that could be a parent of the head or, with no arrow, of either end. So no guess of the search counts."""
        ends = [head] if (tail, head) in self.support else [tail, head]
        possible_parents = {
            neighbour
            for end in ends
            for neighbour in nx.all_neighbors(self._dag, end)
            if (end, neighbour) not in self.support
        }
        possible_parents -= {tail, head}
        return [name for name in self._dag if name in possible_parents]

    def has_other_sign_in_model(self, tail: Hashable, head: Hashable) -> bool:
        """The model allows just for the parents that the search gave the head, some of which it only guessed."""
        sign = self.effects[tail, head].sign
        other_parents = [name for name in self._dag.pred[head] if name != tail]
        if not sign or set(other_parents) == set(self.allowed_for(tail, head)):
            return False
        return effect_of(self.terms, tail, head, other_parents).sign == -sign

    def questions(self) -> list[Question]:
        return best_questions(self._dag, self.support, self._triples)

    def frame(self) -> pd.DataFrame:
        """Strongest first."""
        directions = {}
        if self._confidence is not None:
            for tail, head, _, direction in self._confidence.strengths.itertuples(index=False):
                directions[tail, head] = direction
                directions[head, tail] = 1 - direction
        rows = []
        for edge in sorted(self.network.edges, key=lambda edge: -(edge.strength or 0)):
            arc = edge.tail, edge.head
            effect = self.effects[arc]
            votes = (math.nan, math.nan) if edge.strength is None else (edge.strength, directions[arc])
            rows.append((*arc, *votes, edge.is_directed, edge.support, effect.estimate, effect.low, effect.high))
        return pd.DataFrame(rows, columns=list(_TYPES), dtype=object).astype(_TYPES)
