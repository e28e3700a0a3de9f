"""Which arcs of a learned graph get an arrow, and which open edges would settle the most."""

from collections.abc import Callable, Collection, Hashable, Mapping
from itertools import combinations
from typing import NamedTuple

import networkx as nx

from ..._core.pgmpy_api import Arc
from ..._network.graphs.marked import COLLIDER, IMPLIED
from .triples import Triples

_MOST_TRIED = 40  # open edges whose consequences are worked out; each may take a test for each neighbour
_MOST_QUESTIONS = 3


class OpenEdge(NamedTuple):
    """An edge with no arrow, and how many other edges would get one if its direction were known."""

    tail: Hashable
    head: Hashable
    n_if_forwards: int
    n_if_backwards: int


def supported_arcs(dag: nx.DiGraph, given: Mapping[Arc, str], triples: Triples) -> dict[Arc, str]:
    """What supports each arc that has support. `given` has those of knowledge and experiments.

    An arrow never runs against the graph, so the model and the drawing agree.
    """
    support = dict(given)
    skeleton = nx.Graph(dag.edges)
    for middle in dag:
        for one, other in combinations(dag.pred[middle], 2):
            open_arcs = [arc for arc in ((one, middle), (other, middle)) if arc not in support]
            if open_arcs and not skeleton.has_edge(one, other) and triples.is_collider(one, middle, other):
                support |= dict.fromkeys(open_arcs, COLLIDER)
    return support | dict.fromkeys(_implied(skeleton, support, support, dag.has_edge, triples), IMPLIED)


def best_questions(dag: nx.DiGraph, directed: Collection[Arc], triples: Triples) -> list[OpenEdge]:
    """The few that settle most, over both answers. None of them would be settled by an answer to an earlier one."""
    skeleton = nx.Graph(dag.edges)
    open_arcs = [arc for arc in dag.edges if arc not in directed]
    open_degree = nx.Graph(open_arcs).degree
    open_arcs.sort(key=lambda arc: (-open_degree[arc[0]] - open_degree[arc[1]], sorted(map(str, arc))))

    def consequences(arc: Arc) -> set[Arc]:
        return _implied(skeleton, {*directed, arc}, [arc], lambda tail, head: True, triples)

    answers = {arc: (consequences(arc), consequences(arc[::-1])) for arc in open_arcs[:_MOST_TRIED]}
    questions: list[OpenEdge] = []
    settled: set[Arc] = set()
    for arc in sorted(answers, key=lambda arc: -sum(map(len, answers[arc]))):
        forwards, backwards = answers[arc]
        if (forwards or backwards) and settled.isdisjoint([arc, arc[::-1]]):
            questions.append(OpenEdge(arc[0], arc[1], len(forwards), len(backwards)))
            settled |= forwards | backwards
    return questions[:_MOST_QUESTIONS]


def _implied(
    skeleton: nx.Graph,
    known: Collection[Arc],
    fresh: Collection[Arc],
    is_possible: Callable[[Hashable, Hashable], bool],
    triples: Triples,
) -> set[Arc]:
    """The arcs that follow from the `fresh` ones among the `known`, by Meek's first two rules."""
    arcs = set(known)

    def is_open(tail: Hashable, head: Hashable) -> bool:
        return (tail, head) not in arcs and (head, tail) not in arcs and is_possible(tail, head)

    def following(tail: Hashable, head: Hashable) -> list[Arc]:
        found = []
        for other in skeleton[head]:
            if other == tail:
                continue
            if not skeleton.has_edge(tail, other):  # turned round, it would make a collider that the rows deny
                if is_open(head, other) and triples.is_chain(tail, head, other):
                    found.append((head, other))
            elif (head, other) in arcs and is_open(tail, other):  # turned round, these would close a cycle
                found.append((tail, other))
            elif (other, tail) in arcs and is_open(other, head):
                found.append((other, head))
        return found

    while fresh:  # in rounds, so that the order of the arcs has no say
        proposed = {arc for tail, head in fresh for arc in following(tail, head)}
        fresh = {arc for arc in proposed if arc[::-1] not in proposed}
        arcs.update(fresh)
    return arcs.difference(known)
