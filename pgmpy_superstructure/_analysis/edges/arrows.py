"""What each arc of a learned graph may claim, as in a partial ancestral graph, and which open edges would settle most.

An *arrowhead* says that the arc's head is no cause of its tail. That leaves room for a hidden cause of both. Only a
*cause* says that the tail does cause the head. The rules are numbered as in Zhang (2008), and each triple that one
leans on must pass its test.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import networkx as nx

from ..._core.pgmpy_api import Arc
from ..._network.graphs.marked import COLLIDER, IMPLIED
from .triples import Triples

_MOST_TRIED = 40  # open edges whose consequences are worked out; each may take a test for each neighbour
_MOST_QUESTIONS = 3
_LONGEST_PATH = 4  # in edges, for rules 9 and 10; each further triple is a further chance of a wrong test


class Arrows(NamedTuple):
    support: Mapping[Arc, str]  # for each arc that has an arrowhead
    causes: Collection[Arc]  # those of them that are causes
    confounded: Collection[Arc] = ()  # those of them that have an arrowhead at the tail too


class OpenEdge(NamedTuple):
    """An edge with no arrow, and how many other edges would get one if its direction were known."""

    tail: Hashable
    head: Hashable
    n_if_forwards: int
    n_if_backwards: int


def arrows_of(dag: nx.DiGraph, given: Arrows, triples: Triples) -> Arrows:
    """With all that follows from the `given` ones, and from the colliders.

    An arrow never runs against the graph, so the model and the drawing agree.
    """
    support = dict(given.support)
    for middle in dag:
        for one, other in combinations(dag.pred[middle], 2):
            open_arcs = [arc for arc in ((one, middle), (other, middle)) if arc not in support]
            is_unshielded = not (dag.has_edge(one, other) or dag.has_edge(other, one))
            if open_arcs and is_unshielded and triples.is_collider(one, middle, other):
                support |= dict.fromkeys(open_arcs, COLLIDER)
    marks = _Marks(nx.Graph(dag.edges), given._replace(support=support), dag.has_edge, triples)
    marks.complete()
    return given._replace(support=dict.fromkeys(marks.arrowheads, IMPLIED) | support, causes=marks.causes)


def best_questions(dag: nx.DiGraph, arrows: Arrows, triples: Triples) -> list[OpenEdge]:
    """The few that settle most, over both answers. None of them would be settled by an answer to an earlier one."""
    skeleton = nx.Graph(dag.edges)
    open_arcs = [arc for arc in dag.edges if arc not in arrows.support]
    open_degree = nx.Graph(open_arcs).degree
    open_arcs.sort(key=lambda arc: (-open_degree[arc[0]] - open_degree[arc[1]], sorted(map(str, arc))))

    def consequences(arc: Arc) -> set[Arc]:
        marks = _Marks(skeleton, arrows, lambda tail, head: True, triples)
        marks.add({arc}, set())
        return marks.arrowheads.difference(arrows.support, [arc])

    answers = {arc: (consequences(arc), consequences(arc[::-1])) for arc in open_arcs[:_MOST_TRIED]}
    questions: list[OpenEdge] = []
    settled: set[Arc] = set()
    for arc in sorted(answers, key=lambda arc: -sum(map(len, answers[arc]))):
        forwards, backwards = answers[arc]
        if (forwards or backwards) and settled.isdisjoint([arc, arc[::-1]]):
            questions.append(OpenEdge(arc[0], arc[1], len(forwards), len(backwards)))
            settled |= forwards | backwards
    return questions[:_MOST_QUESTIONS]


class _Marks:
    """The arrowheads and the causes so far. Rules are applied in rounds, so that the order of the arcs has no say."""

    def __init__(
        self, skeleton: nx.Graph, known: Arrows, is_possible: Callable[[Hashable, Hashable], bool], triples: Triples
    ) -> None:
        self._skeleton = skeleton
        self._is_possible = is_possible
        self._triples = triples
        self._confounded = known.confounded
        self.arrowheads = set(known.support)
        self.causes = set(known.causes)

    def complete(self) -> None:
        fresh: tuple[set[Arc], set[Arc]] = set(self.arrowheads), set()
        while any(fresh):
            self.add(*fresh)
            unsettled = [arc for ends in self._skeleton.edges for arc in (ends, ends[::-1]) if self._may_be_cause(*arc)]
            causes = {arc for arc in unsettled if self._is_discriminated(*arc) or self._is_reached_either_way(*arc)}
            arrowheads = {arc for arc in unsettled if arc not in self.arrowheads and self._lies_between(*arc)}
            fresh = arrowheads | causes, causes

    def add(self, arrowheads: set[Arc], causes: set[Arc]) -> None:
        """With what follows from them by rules 1, 2 and 8."""
        while arrowheads:
            self.arrowheads |= arrowheads
            self.causes |= causes
            proposed = {own for arc in arrowheads for own in self._following(*arc)}
            arcs = {arc for arc, _ in proposed}
            proposed = {(arc, is_cause) for arc, is_cause in proposed if arc[::-1] not in arcs}
            causes = {arc for arc, is_cause in proposed if is_cause}
            arrowheads = {arc for arc, _ in proposed if arc not in self.arrowheads} | causes

    def _may_be_cause(self, tail: Hashable, head: Hashable) -> bool:
        """And is not known to be one yet."""
        return (tail, head) not in self.causes and self._may_lead(tail, head) and self._is_possible(tail, head)

    def _may_lead(self, tail: Hashable, head: Hashable) -> bool:
        return (head, tail) not in self.arrowheads and (tail, head) not in self._confounded

    def _is_chain(self, one: Hashable, middle: Hashable, other: Hashable) -> bool:
        return one != other and not self._skeleton.has_edge(one, other) and self._triples.is_chain(one, middle, other)

    def _following(self, tail: Hashable, head: Hashable) -> Iterator[tuple[Arc, bool]]:
        """From an arrowhead: each arc that gets one, and whether it is a cause."""
        for other in self._skeleton[head]:
            if self._may_be_cause(head, other) and self._is_chain(tail, head, other):  # rule 1
                yield (head, other), True
            if not self._skeleton.has_edge(tail, other):
                continue
            for first, middle, last in ((tail, head, other), (other, tail, head)):
                steps = {(first, middle), (middle, last)}
                if steps <= self.arrowheads and steps & self.causes and self._may_be_cause(first, last):
                    yield (first, last), steps <= self.causes  # rules 2 and 8

    def _lies_between(self, tail: Hashable, head: Hashable) -> bool:
        """Rule 3: the tail causes one of two columns, neither of which the head causes."""
        shared = [own for own in nx.common_neighbors(self._skeleton, tail, head) if (own, head) in self.arrowheads]
        return any(self._is_chain(one, tail, other) for one, other in combinations(shared, 2))

    def _is_discriminated(self, tail: Hashable, head: Hashable) -> bool:
        """Rule 4, on its shortest paths: past a collider that causes the head, the tail blocks what is left."""
        return any(
            self._is_chain(start, tail, head)
            for collider in nx.common_neighbors(self._skeleton, tail, head)
            if (tail, collider) in self.arrowheads and (collider, head) in self.causes
            for start in self._skeleton[collider]
            if start != tail and (start, collider) in self.arrowheads
        )

    def _is_reached_either_way(self, tail: Hashable, head: Hashable) -> bool:
        """Rules 9 and 10: the tail causes one of two neighbours, and either would pass that on to the head."""
        if (tail, head) not in self.arrowheads:
            return False
        leading = [own for own in self._skeleton[tail] if self._passes_on([tail, own], head)]
        return any(self._is_chain(one, tail, other) for one, other in combinations(leading, 2))

    def _passes_on(self, path: list[Hashable], goal: Hashable) -> bool:
        """Whether the path, if its first step is a cause, goes on as a chain of causes to the goal."""
        before, last = path[-2:]
        if not self._may_lead(before, last):
            return False
        if last == goal or len(path) > _LONGEST_PATH:
            return last == goal
        return any(
            self._passes_on([*path, own], goal) and ((last, own) in self.causes or self._is_chain(before, last, own))
            for own in self._skeleton[last]
            if own not in path and ((last, own) in self.causes or not self._skeleton.has_edge(before, own))
        )
