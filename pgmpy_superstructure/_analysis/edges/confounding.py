"""Pairs of columns that only share a hidden cause, and the arcs by which a graph makes up for that.

If x and y only share a cause, x's own cause a is unrelated to y. But once a graph has the arc from x to y, it needs
one from a to y as well, which just cancels the path through x. So such a triangle is the sign of a confounded pair.
"""

import math
from collections.abc import Collection, Hashable
from itertools import permutations
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import stats

from ..._core.pgmpy_api import Arc
from ..._network.graphs.equivalence import compelled_arcs, oriented
from .triples import Triples

_MOST_DEPENDENCE = 6.6  # of two columns that count as unrelated: a chi-squared that chance exceeds once in 100 times
_FALSE_DISCOVERIES = 0.25  # the share of such triangles that may be true effects which happen to cancel


class Confounding(NamedTuple):
    dag: nx.DiGraph  # an equivalent one, in which each make-up's tail is a parent of the confounded arc's
    arcs: set[Arc]  # between the confounded pairs
    make_ups: set[Arc]  # no edges of the true network. A model needs them, to hold the pair's association
    colliding: set[Arc]  # the arcs that get an arrowhead by the same tests


class _Triangle(NamedTuple):
    start: Hashable
    middle: Hashable
    end: Hashable


def confounding_in(
    dag: nx.DiGraph, fixed: Collection[Arc], protected: Collection[Arc], hidden: Collection[Hashable], triples: Triples
) -> Confounding:
    """The `fixed` arcs cannot turn round. The `protected` ones stay direct, whatever the rows say."""
    compelled = compelled_arcs(dag, fixed)
    triangles = [
        _Triangle(start, middle, end)
        for end in dag
        for start, middle in permutations(dag.pred[end], 2)
        if dag.has_edge(start, middle) or (dag.has_edge(middle, start) and (middle, start) not in compelled)
        if middle not in hidden and end not in hidden
        if (start, end) not in protected and (middle, end) not in protected
    ]
    found = Confounding(dag, set(), set(), set())
    for start, middle, end in _cancelling(triangles, triples):
        ends_arrowheads = _arrowheads_at_end(dag, middle, end, fixed, triples)
        is_taken = {(start, middle), (middle, end), (middle, start)} & found.make_ups or (start, end) in found.arcs
        if is_taken or not ends_arrowheads or _passes_on_a_cause(dag, middle, end, triples):
            continue
        colliding = {*found.colliding, *ends_arrowheads, (start, middle)}
        make_ups = {*found.make_ups, (start, end)}
        turned = _with_arcs(found.dag, {*compelled, *colliding, *make_ups})
        if turned is not None:
            found = Confounding(turned, {*found.arcs, (middle, end)}, make_ups, colliding - make_ups)
    return found


def _cancelling(triangles: list[_Triangle], triples: Triples) -> list[_Triangle]:
    """Those whose start and end are unrelated, clearest first.

    Were both paths real, their sum could be anything up to about the direct arc's size. So the ratio of the two is the
    chance of so close a cancellation, and the rule of Benjamini and Hochberg allows for how many triangles there are.
    """
    if not triangles:
        return []
    without_middle, with_middle = np.transpose([triples.straight_dependence(*own) for own in triangles])
    chances = np.sqrt(without_middle / np.maximum(with_middle, without_middle).clip(min=math.ulp(1)))
    passes = (stats.false_discovery_control(chances) <= _FALSE_DISCOVERIES) & (without_middle < _MOST_DEPENDENCE)
    clearest_first = [triangles[at] for at in np.argsort(chances, kind="stable") if passes[at]]
    return [own for own in clearest_first if triples.is_collider(*own)]


def _arrowheads_at_end(
    dag: nx.DiGraph, middle: Hashable, end: Hashable, fixed: Collection[Arc], triples: Triples
) -> set[Arc]:
    """Empty unless the end is known to be no cause of the middle, which it could otherwise simply be."""
    others = [own for own in dag.pred[end] if own != middle and own not in nx.all_neighbors(dag, middle)]
    colliding = {(own, end) for own in others if triples.is_collider(own, end, middle)}
    return {(middle, end), *colliding} if colliding or (middle, end) in fixed else set()


def _passes_on_a_cause(dag: nx.DiGraph, middle: Hashable, end: Hashable, triples: Triples) -> bool:
    """Whether another of its parents reaches the end through it, which shows it to be a cause after all."""
    others = [own for own in dag.pred[middle] if own not in nx.all_neighbors(dag, end)]
    return any(triples.is_chain(own, middle, end) for own in others)


def _with_arcs(dag: nx.DiGraph, wanted: set[Arc]) -> nx.DiGraph | None:
    """A copy that has these, and whose other arcs have turned only if they must. None if there is no such graph."""
    if all(dag.has_edge(*arc) for arc in wanted):
        return dag
    directed = nx.DiGraph()
    directed.add_nodes_from(dag)
    directed.add_edges_from(wanted)
    if not nx.is_directed_acyclic_graph(directed):
        return None
    free = [arc for arc in dag.edges if arc not in wanted and arc[::-1] not in wanted]
    arcs = {*wanted, *oriented(directed, dict.fromkeys(free, 1.0))}
    turned = dag.copy()
    turning = [arc for arc in dag.edges if arc not in arcs]
    turned.remove_edges_from(turning)
    turned.add_edges_from([(head, tail) for tail, head in turning])
    return turned
