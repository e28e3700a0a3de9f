"""The edges that a run reports: each with its strength, what it may claim and why, and its effect."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import cast

import networkx as nx
import numpy as np
import pandas as pd

from ..._core.pgmpy_api import Arc
from ..._learn.experiments import shown_one_by_one
from ..._learn.input import Input
from ..._network.graphs.confidence import Confidence
from ..._network.graphs.learned import Origin, origin_of, remember
from ..._network.graphs.marked import (
    CAUSE,
    CAUSE_OR_CONFOUNDED,
    COLLIDER,
    CONFOUNDED,
    EXPERIMENT,
    KNOWLEDGE,
    OPEN,
    TIME,
    Edge,
    Network,
    network_of,
    with_strengths,
)
from ..._network.graphs.result import Result
from ..._table.constraints import between_roots
from ..._table.normal_scores import NormalScores
from .arrows import Arrows, OpenEdge, arrows_of, best_questions
from .confounding import Confounding, confounding_in
from .loadings import loading_of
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
    "relation": str,
    "lag": int,
}
_HIDDEN_TYPES = {"cause": object, "column": object, "loading": float, "strength": float}


class Edges:
    """Of the consensus or, if there is none, of the single network. Each part is worked out when it is first needed."""

    def __init__(
        self, given: Input, result: Result, confidence: Confidence | None, kept: Sequence[Arc] = (), rule: Rule = _RULE
    ) -> None:
        """`given` is what the result was learned from. The `kept` arcs are there for a treatment's effect.

        `dag` is the model's graph. Besides the edges, it has the loadings and the arcs that make up for confounding.
        """
        self.given = given
        self._result = result
        self._confidence = confidence
        learned = confidence.consensus if confidence else result.dag
        self.kept = [arc for arc in kept if not learned.has_edge(*arc)]
        self.dag = self._with_kept_arcs(learned) if self.kept else learned
        self.hidden = [column.name for column in given.table.schema.causes if column.name in self.dag]
        self.terms = NormalScores(given.table)
        self._confounding = self._find_confounding(rule)
        self.dag = self._confounding.dag  # some open arcs may have turned
        self._triples = Triples(self.terms, self.dag, rule)
        self._between_roots = between_roots(self.dag.edges, given.recipe.tiers)
        self._shown = nx.DiGraph(self.dag)  # what a report draws
        self._shown.remove_edges_from(self._confounding.make_ups)

    def _find_confounding(self, rule: Rule) -> Confounding:
        recipe = self.given.recipe
        if not recipe.hidden_causes:
            return Confounding(self.dag, set(), set(), set())
        protected = {*self._required, *self._known.causes, *self.kept}.difference(self.dag.out_edges(self.hidden))
        protected |= between_roots(self.dag.edges, recipe.tiers)
        triples = Triples(self.terms, self.dag, rule)
        found = confounding_in(self.dag, self._known.support, protected, self.hidden, triples)
        if not found.arcs:
            return found
        dag = found.dag.copy()
        remember(dag, cast(Origin, origin_of(dag))._replace(confounded=found.arcs))
        return found._replace(dag=dag)

    @cached_property
    def _required(self) -> set[Arc]:
        names = self.given.table.names
        return {(names[parent], names[child]) for child, parent in self.given.constraints.required}

    def _with_kept_arcs(self, learned: nx.DiGraph) -> nx.DiGraph:
        """No replicate has a path from the target to the treatment, but their votes can add up to one."""
        dag = learned.copy()
        for tail, head in self.kept:
            while nx.has_path(dag, head, tail):
                path = [arc for arc in pairwise(nx.shortest_path(dag, head, tail)) if arc not in self._required]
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
    def _known(self) -> Arrows:
        """From knowledge and experiments. That a hidden cause moves its columns is part of what it means."""
        table = self.given.table
        barred_in_reverse = self.given.constraints.one_way(table.names).among(self.dag)
        support = {arc: EXPERIMENT if self.terms.is_always_set(arc[0]) else KNOWLEDGE for arc in barred_in_reverse}
        support |= {arc: TIME for arc in support if self._precedes(*arc)}
        causes = {arc for arc in support if arc in self._required or arc[0] in self.hidden}
        if table.fixed is not None:
            open_arcs = [arc for arc in self.dag.edges if arc not in support]
            shown = self._result._one_way.by_experiment | shown_one_by_one(self.dag, open_arcs, self.given)
            support |= {arc: EXPERIMENT for arc in open_arcs if arc in shown}
            # To set only the head ends a relation, whether that was the tail's effect or a hidden cause's.
            were_set = set(table.names_of(np.flatnonzero(table.fixed.any(axis=1))))
            causes |= {arc for arc, own in support.items() if own == EXPERIMENT and arc[0] in were_set}
        return Arrows(support, causes)

    def _precedes(self, tail: Hashable, head: Hashable) -> bool:
        """In time: as an earlier value, or as a trait that a series had from its start."""
        traits = self.given.table.schema.traits
        return self.terms.column(tail).is_past or (tail in traits and head not in {*traits, *self.hidden})

    @cached_property
    def _arrows(self) -> Arrows:
        confounded = {*self._confounding.arcs, *self._between_roots}
        support = dict.fromkeys(self._confounding.colliding, COLLIDER) | dict(self._known.support)
        support = {arc: own for arc, own in support.items() if self._shown.has_edge(*arc)}
        return arrows_of(self._shown, Arrows(support, self._known.causes, confounded), self._triples)

    @cached_property
    def support(self) -> dict[Arc, str]:
        """For the arcs that have an arrow."""
        return {arc: own for arc, own in self._arrows.support.items() if arc not in self._arrows.confounded}

    def relation(self, tail: Hashable, head: Hashable) -> str:
        if (tail, head) in self._arrows.confounded:
            return CONFOUNDED
        if (tail, head) in self._arrows.causes:
            return CAUSE
        return CAUSE_OR_CONFOUNDED if (tail, head) in self.support else OPEN

    def are_confounded(self, one: Hashable, other: Hashable) -> bool:
        """By the rows."""
        return not self._confounding.arcs.isdisjoint([(one, other), (other, one)])

    @property
    def make_ups(self) -> set[Arc]:
        return self._confounding.make_ups

    @property
    def background(self) -> float:
        return self._triples.background

    def without_support(self) -> list[Arc]:
        """Of the model's arcs: those whose direction is a guess."""
        return [arc for arc in self._shown.edges if arc not in self.support and arc not in self._confounding.arcs]

    @cached_property
    def network(self) -> Network:
        """With the hidden causes."""
        network = network_of(self.dag, set())
        if self._confidence:
            network = with_strengths(network, self._confidence)
        edges = []
        for edge in (edge for edge in network.edges if edge.pair not in self.make_ups):
            arc = edge.pair
            support = self.support.get(arc, "")
            edge = edge._replace(is_directed=bool(support))
            if arc in self.effects:
                edge = edge._replace(support=support, sign=self.effects[arc].sign, relation=self.relation(*arc))
            elif arc in self.loadings and all(self.terms.column(end).has_direction for end in arc):
                edge = edge._replace(sign=int(np.sign(np.nan_to_num(self.loadings[arc]))))
            edges.append(edge)
        return network._replace(edges=edges)

    @cached_property
    def between_columns(self) -> list[Edge]:
        """Strongest first."""
        edges = [edge for edge in self.network.edges if edge.pair in self.effects]
        return sorted(edges, key=lambda edge: -(edge.strength or 0))

    @cached_property
    def effects(self) -> dict[Arc, PartialCorrelation]:
        """Of the edges between columns."""
        return {
            (tail, head): effect_of(self.terms, tail, head, self.allowed_for(tail, head), self._result.normalised)
            for tail, head in self._shown.edges
            if tail not in self.hidden and head not in self.hidden
        }

    @cached_property
    def loadings(self) -> dict[Arc, float]:
        """Of the arcs from a hidden cause to a column."""
        return {
            (cause, child): loading_of(self.terms, cause, child, self._other_parents(cause, child))
            for cause, child in self._shown.out_edges(self.hidden)
            if child not in self.hidden
        }

    def allowed_for(self, tail: Hashable, head: Hashable) -> list[Hashable]:
        """All that could be a parent of the head or, with no arrow, of either end. So no guess of the search counts."""
        ends = [head] if (tail, head) in self.support else [tail, head]
        possible_parents = {
            neighbour
            for end in ends
            for neighbour in nx.all_neighbors(self._shown, end)
            if (end, neighbour) not in self.support
        }
        possible_parents -= {tail, head}
        return [name for name in self.dag if name in possible_parents]

    def has_other_sign_in_model(self, tail: Hashable, head: Hashable) -> bool:
        """The model allows just for the parents that the search gave the head, some of which it only guessed."""
        sign = self.effects[tail, head].sign
        other_parents = self._other_parents(tail, head)
        if not sign or set(other_parents) == set(self.allowed_for(tail, head)):
            return False
        return effect_of(self.terms, tail, head, other_parents, self._result.normalised).sign == -sign

    def _other_parents(self, tail: Hashable, head: Hashable) -> list[Hashable]:
        """That have values."""
        return [name for name in self.dag.pred[head] if name != tail and name in self.terms.table.schema.variables]

    def questions(self) -> list[OpenEdge]:
        among_columns = nx.restricted_view(self._shown, self.hidden, self._between_roots)
        return best_questions(among_columns, self._arrows, self._triples)

    def frame(self) -> pd.DataFrame:
        rows = []
        for edge in self.between_columns:
            effect = self.effects[edge.pair]
            arrow = edge.is_directed, edge.support
            tail = self.terms.column(edge.tail)
            figures = effect.estimate, effect.low, effect.high
            rows.append((tail.source, edge.head, *self._votes(edge.pair), *arrow, *figures, edge.relation, tail.lag))
        return pd.DataFrame(rows, columns=list(_TYPES), dtype=object).astype(_TYPES)

    def hidden_frame(self) -> pd.DataFrame:
        """Cause by cause, with the greatest loading first."""
        arcs = sorted(
            self.loadings, key=lambda arc: (self.hidden.index(arc[0]), -np.nan_to_num(abs(self.loadings[arc])))
        )
        rows = [(*arc, self.loadings[arc], self._votes(arc)[0]) for arc in arcs]
        return pd.DataFrame(rows, columns=list(_HIDDEN_TYPES), dtype=object).astype(_HIDDEN_TYPES)
