"""What one graph says should be adjusted for: the columns that follow from neither the treatment nor the target.

That set holds every parent of the treatment, so it closes all back doors. It also holds causes of the target whose
edges were too weak to be found. And it does not depend on whether the graph has an arc between the two.
"""

import math
from collections.abc import Collection, Hashable
from typing import NamedTuple

import networkx as nx
import numpy as np

from .._graphs.equivalence import Arc, compelled_arcs

# Why a column is left out.
MEDIATOR = "lies between the treatment and the target"
AFTER_TARGET = "follows from the target"
AFTER_TREATMENT = "follows from the treatment"
NO_CONFOUNDER = "cannot have affected the treatment, and may follow from it"

_SWEEPS_A_DRAW = 3  # over the open arcs; an arc can turn only once its neighbours have
_FIRST_SWEEPS = 30  # before the first draw, so that it owes nothing to how the search broke ties

Omissions = dict[Hashable, str]
"""The columns that are not adjusted for, each with the reason."""


class Question(NamedTuple):
    treatment: Hashable
    target: Hashable
    # The columns that the constraints let follow from the treatment, and not cause it. To adjust for one could not
    # remove any bias, and might add some.
    later: frozenset[Hashable] = frozenset()


def omissions(question: Question, dag: nx.DiGraph) -> Omissions:
    treatment, target, later = question
    after_treatment = nx.descendants(dag, treatment)
    reasons = dict.fromkeys(later, NO_CONFOUNDER)
    reasons |= dict.fromkeys(after_treatment, AFTER_TREATMENT)
    reasons |= dict.fromkeys(after_treatment & nx.ancestors(dag, target), MEDIATOR)
    reasons |= dict.fromkeys(nx.descendants(dag, target), AFTER_TARGET)
    return {name: reason for name, reason in reasons.items() if name not in (treatment, target)}


def drawn_omissions(
    question: Question, dag: nx.DiGraph, fixed: Collection[Arc], n_draws: int, rng: np.random.Generator
) -> list[Omissions]:
    """Those of random graphs that are equivalent to this one, have its `fixed` arcs, and put the treatment first.

    The rows cannot tell such graphs apart, so the one that a search returns is no likelier than the others. An arc
    whose ends have the same other parents can turn round, and such turns reach them all (Chickering 1995).
    """
    graph = nx.DiGraph(dag.edges)
    graph.add_nodes_from(dag)
    open_arcs = _open_arcs_that_matter(question, dag, fixed)
    drawn = []
    for sweep in range(_FIRST_SWEEPS + n_draws * _SWEEPS_A_DRAW):
        # Half the picks pass, or a lone arc would turn at every one.
        for at in rng.integers(2 * len(open_arcs), size=2 * len(open_arcs)) if open_arcs else ():
            if at < len(open_arcs):
                open_arcs[at] = _turned_if_possible(question, graph, open_arcs[at])
        if sweep >= _FIRST_SWEEPS and (sweep - _FIRST_SWEEPS) % _SWEEPS_A_DRAW == 0:
            drawn.append(omissions(question, graph))
    return drawn


def n_draws_each(n_graphs: int, n_in_all: int = 400) -> int:
    """So many in all that a set with a share of 2.5% seldom goes unseen."""
    return math.ceil(n_in_all / n_graphs)


def _open_arcs_that_matter(question: Question, dag: nx.DiGraph, fixed: Collection[Arc]) -> list[Arc]:
    compelled = compelled_arcs(dag, fixed)
    open_arcs = [arc for arc in dag.edges if arc not in compelled]
    ways = nx.DiGraph([*dag.edges, *((head, tail) for tail, head in open_arcs), question[:2]])
    reached = nx.descendants(ways, question.treatment) | {question.treatment}
    return [(tail, head) for tail, head in open_arcs if tail in reached]


def _turned_if_possible(question: Question, graph: nx.DiGraph, arc: Arc) -> Arc:
    """Changes the graph, and returns the arc as it then is."""
    tail, head = arc
    if graph.pred[head].keys() - {tail} != graph.pred[tail].keys():
        return arc
    graph.remove_edge(tail, head)
    graph.add_edge(head, tail)
    if not nx.has_path(graph, question.target, question.treatment):
        return head, tail
    graph.remove_edge(head, tail)
    graph.add_edge(tail, head)
    return arc
