"""Draw the directions of a learned graph's edges, each way as often as the rows support it.

A search returns one direction even where the rows hardly prefer it, and a confounder and a mediator differ only in the
direction of one edge. So a Gibbs sampler turns the edges near the treatment and the target. It goes by a Gaussian
likelihood of normal scores, which is the same for equivalent graphs and owes nothing to the columns' forms.
"""

import math
from collections.abc import Iterator
from functools import cache

import networkx as nx
import numpy as np

from ..._network.graphs.result import LearnedArcs
from ..._table.content_order import order_by_content
from ..._table.normal_scores import NormalScores
from .adjustment import EffectQuestion, Omissions, omissions

# That a neighbour of the treatment is its cause, and not its effect. Most columns of a study are recorded
# before the treatment. With 0, real confounders are often dropped; with 3, mediators are often adjusted for.
_LOG_ODDS_OF_A_CAUSE = 2.0
# A column with no edge to the treatment is taken for a weak cause of it, if it gains so much log-likelihood. Its
# relations with the treatment's neighbours then help to tell causes from effects.
_LEAST_WEAK_GAIN = 0.75
_MOST_WEAK_CAUSES = 10  # that are tried, the most closely related first
_MOST_NEAR_COLUMNS = 40  # whose edges are turned; further ones hardly bear on the effect
_FIRST_SWEEPS = 15  # before the first draw, so that it owes little to how the search broke ties
_SWEEPS_A_DRAW = 3
_N_DRAWS = 400  # over all graphs; a set with a share of 2.5% then seldom goes unseen
_LEAST_VARIANCE = 1e-3  # of a direction among correlations; those from different rows can even make it negative


class Directions:
    """`allowed` is [child, parent]. Likelihoods are divided by `background`, the inflation of chance links."""

    def __init__(self, question: EffectQuestion, terms: NormalScores, allowed: np.ndarray, background: float) -> None:
        self._question = question
        self._terms = terms
        self._allowed = allowed
        self._names = terms.table.names
        self._variables = terms.table.schema.variables
        self._treatment = self._variables[question.treatment]
        self._target = self._variables[question.target]
        self._rank = np.argsort(order_by_content(terms.table))  # so that the columns' order has no say
        self._correlations = cache(self._correlations_of)
        self._log_determinant = cache(self._log_determinant_of)
        ends = [question.treatment, question.target]
        design_effect = max(terms.column(name).clustering.design_effect() for name in ends)
        known_share = 1 - terms.table.gaps().mean()
        self._n_rows = terms.table.n_rows * known_share**2 / design_effect / background
        candidates = np.flatnonzero(allowed[self._treatment] & ~terms.table.constant).tolist()
        candidates.sort(key=lambda v: (-self._gain(self._treatment, frozenset(), v), self._rank[v]))
        self._possible_causes = candidates[:_MOST_WEAK_CAUSES]

    def omissions(self, graphs: list[LearnedArcs], rng: np.random.Generator) -> list[Omissions]:
        """Equally many for each graph."""
        n_draws = math.ceil(_N_DRAWS / len(graphs))
        return [omissions(self._question, dag) for graph in graphs for dag in self._draws(graph, n_draws, rng)]

    def _draws(self, graph: LearnedArcs, n_draws: int, rng: np.random.Generator) -> Iterator[nx.DiGraph]:
        known = {(self._variables[tail], self._variables[head]) for tail, head in graph.known}
        arcs = [(self._variables[tail], self._variables[head]) for tail, head in graph.arcs]
        arcs.sort(key=lambda arc: sorted(self._rank[list(arc)]))
        arcs += [(cause, self._treatment) for cause in self._weak_causes(arcs)]
        near = self._near_columns(arcs)
        parents = {v: frozenset(tail for tail, head in arcs if head == v and tail in near) for v in near}
        far_arcs = [(tail, head) for tail, head in arcs if head not in near]
        near_arcs = [(tail, head) for tail, head in arcs if tail in near and head in near]
        turning = [(tail, head) for tail, head in near_arcs if self._allowed[tail, head] and (tail, head) not in known]
        for sweep in range(_FIRST_SWEEPS + n_draws * _SWEEPS_A_DRAW):
            for at, threshold in enumerate(rng.logistic(size=len(turning)).tolist()):
                turning[at] = self._turned(parents, *turning[at], threshold)
            if sweep >= _FIRST_SWEEPS and (sweep - _FIRST_SWEEPS) % _SWEEPS_A_DRAW == 0:
                drawn = [*far_arcs, *((tail, head) for head in near for tail in parents[head])]
                dag = nx.DiGraph([(self._names[tail], self._names[head]) for tail, head in drawn])
                dag.add_nodes_from([self._question.treatment, self._question.target])
                yield dag

    def _weak_causes(self, arcs: list[tuple[int, int]]) -> list[int]:
        dag = nx.DiGraph([*arcs, (self._treatment, self._target)])
        parents = frozenset(dag.pred[self._treatment])
        are_linked = parents | nx.descendants(dag, self._treatment)
        others = [v for v in self._possible_causes if v not in are_linked]
        least_gains = [_LEAST_WEAK_GAIN * self._correlations(self._treatment, v).size for v in others]
        return [
            v for v, least in zip(others, least_gains, strict=True) if self._gain(self._treatment, parents, v) > least
        ]

    def _near_columns(self, arcs: list[tuple[int, int]]) -> set[int]:
        skeleton = nx.Graph([(self._treatment, self._target), *arcs])
        layers = nx.bfs_layers(skeleton, [self._treatment, self._target])
        nearest_first = [v for layer in layers for v in sorted(layer, key=self._rank.__getitem__)]
        return {*nearest_first[:_MOST_NEAR_COLUMNS], *skeleton[self._treatment], *skeleton[self._target]}

    def _turned(self, parents: dict[int, frozenset[int]], tail: int, head: int, threshold: float) -> tuple[int, int]:
        """Turns the arc in `parents` if that gains more than the threshold, and returns it as it then is."""
        before = {tail: parents[tail], head: parents[head]}
        others = parents[head] - {tail}
        gain = self._gain(tail, parents[tail], head) - self._gain(head, others, tail)
        gain += _LOG_ODDS_OF_A_CAUSE * ((tail == self._treatment) - (head == self._treatment))
        if gain <= threshold:
            return tail, head
        parents |= {tail: parents[tail] | {head}, head: others}
        if tail in _ancestors(parents, tail) or self._target in _ancestors(parents, self._treatment):
            parents |= before
            return tail, head
        return head, tail

    def _gain(self, child: int, parents: frozenset[int], extra: int) -> float:
        """The log-likelihood that one more parent adds."""
        before = self._log_determinant(parents | {child}) - self._log_determinant(parents)
        after = self._log_determinant(parents | {child, extra}) - self._log_determinant(parents | {extra})
        return self._n_rows / 2 * (before - after)

    def _log_determinant_of(self, variables: frozenset[int]) -> float:
        if not variables:
            return 0.0
        matrix = np.block([[self._correlations(one, other) for other in variables] for one in variables])
        return float(np.log(np.linalg.eigvalsh(matrix).clip(min=_LEAST_VARIANCE)).sum())

    def _correlations_of(self, one: int, other: int) -> np.ndarray:
        """Term x term, from the rows that have both columns."""
        names = self._names[one], self._names[other]
        rows = self._terms.rows(names)
        first, second = (_unit_length(self._terms.straight(name)[rows]) for name in names)
        return first.T @ second


def _unit_length(terms: np.ndarray) -> np.ndarray:
    """And centred. A term that does not vary becomes 0."""
    centred = terms - terms.sum(axis=0) / max(1, len(terms))
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 1e-9, lengths, np.inf)


def _ancestors(parents: dict[int, frozenset[int]], variable: int) -> set[int]:
    """networkx would take several times as long, and this runs for every turn."""
    found: set[int] = set()
    waiting = [variable]
    while waiting:
        new = parents[waiting.pop()] - found
        found |= new
        waiting += new
    return found
