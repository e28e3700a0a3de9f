"""What a graph that the user drew says should be adjusted for.

If any set of columns blocks the back doors, then so do all ancestors of the two ends that do not follow from the
treatment (van der Zander, Liśkiewicz and Textor 2014). Of those, the causes of the target sharpen the estimate, and
the rest only blur it (Henckel, Perković and Maathuis 2022). So the rest go wherever they are not needed.
"""

from collections import deque
from collections.abc import Hashable
from itertools import pairwise
from typing import cast

import networkx as nx

from ..._core.messages import option
from ..._core.notices import InputError
from ..._network.graphs.diagram import shared_causes_in
from ..._network.graphs.drawn import DrawnGraph
from ..study import Study
from .adjustment import AFTER_TARGET, AFTER_TREATMENT, MEDIATOR, EffectQuestion

NOT_NEEDED = "is not needed to block a back door, and could open one"


def drawn_question(study: Study, question: EffectQuestion, by: Hashable) -> EffectQuestion:
    """The question, with the graph's word on every column in place of the constraints'."""
    network = cast(DrawnGraph, study.given.recipe.network)
    treatment, target = question.treatment, question.target
    dag = _with_arc(network, treatment, target)
    after_treatment = _may_follow(network, dag, treatment, target)
    if by in after_treatment:
        raise InputError(
            f"{option('by')} names {by!r}, which may follow from the treatment in your network. Subgroups must be "
            "known before it."
        )
    columns = study.given.table.schema.columns
    past = {column.name for column in columns if column.is_past}
    subgroups = set() if by is None else {by}
    if study.roles.time is None:
        adjusted = _adjustment_set(network, dag, treatment, target, after_treatment, subgroups)
        _require_either_way(network, dag, treatment, target, adjusted)
    else:
        adjusted = _parents_in_series(network, dag, treatment, target) | subgroups
        adjusted |= past.intersection(question.earlier) if treatment in study.given.table.schema.traits else past

    after_target = nx.descendants(dag, target)
    others = [column.name for column in columns if column.name not in (treatment, target)]
    omitted = dict.fromkeys(others, NOT_NEEDED) | dict.fromkeys(after_treatment, AFTER_TREATMENT)
    omitted |= dict.fromkeys(after_treatment & nx.ancestors(dag, target), MEDIATOR)
    omitted |= dict.fromkeys(after_target, AFTER_TARGET)
    omitted = {name: omitted[name] for name in others if name not in adjusted}
    return question._replace(
        earlier=frozenset(adjusted),
        later=frozenset(omitted),
        unsettled=frozenset(),
        after_target=frozenset(after_target),
        after_treatment=frozenset(after_treatment),
        is_randomised=not dag.pred[treatment] and study.roles.time is None,
        omitted=omitted,
    )


def _with_arc(network: DrawnGraph, treatment: Hashable, target: Hashable) -> nx.DiGraph:
    """Whether there is an effect is what is asked, so the graph may not rule one out."""
    dag = nx.DiGraph(network.dag)
    if (target, treatment) in network.undecided:
        dag.remove_edge(target, treatment)
    dag.add_edge(treatment, target)
    return dag


def _may_follow(network: DrawnGraph, dag: nx.DiGraph, treatment: Hashable, target: Hashable) -> set[Hashable]:
    """From the treatment, whichever way the open edges point. Stops where the effect depends on that."""
    open_arcs = [arc for arc in network.undecided if set(arc) != {treatment, target}]
    directed = nx.restricted_view(dag, [], open_arcs)
    if nx.has_path(directed, target, treatment):
        path = _in_words(dag, nx.shortest_path(directed, target, treatment))
        raise InputError(
            f"In your network the target comes before the treatment: {path}. Turn one of these arcs, or swap the two."
        )
    possible = nx.DiGraph([*dag.edges, *((head, tail) for tail, head in open_arcs)])
    beyond_treatment = nx.restricted_view(possible, [treatment], [])
    for one, other in open_arcs:
        neighbour = other if one == treatment else one
        if treatment in (one, other) and nx.has_path(beyond_treatment, neighbour, target):
            raise _needs_direction(treatment, neighbour)
    if not nx.is_directed_acyclic_graph(dag):
        raise _needs_direction(*next(arc for arc in nx.find_cycle(dag) if arc in open_arcs))
    return nx.descendants(possible, treatment) - nx.ancestors(directed, treatment) - {target}


def _needs_direction(one: Hashable, other: Hashable) -> InputError:
    return InputError(
        f"What to adjust for depends on the direction of the edge between {one!r} and {other!r}, which your network "
        "leaves open. Give it one."
    )


def _adjustment_set(
    network: DrawnGraph,
    dag: nx.DiGraph,
    treatment: Hashable,
    target: Hashable,
    barred: set[Hashable],
    wanted: set[Hashable],
) -> set[Hashable]:
    """It has the `wanted` columns, and none of the `barred`."""
    back_doors = _back_doors(dag, treatment)
    ancestors = wanted.union(*(nx.ancestors(dag, name) for name in (target, *wanted)))
    adjusted = ancestors.difference(barred, network.latents, [treatment, target])
    if not nx.is_d_separator(back_doors, treatment, target, adjusted):
        path = _open_path(back_doors, treatment, target, adjusted)
        guessed = [step for step in pairwise(path) if not network.undecided.isdisjoint([step, step[::-1]])]
        raise _needs_direction(*guessed[0]) if guessed else _unblocked(dag, path)
    on_the_way = {target} | nx.descendants(dag, treatment) & ancestors
    sharpening = wanted.union(*(dag.pred[name] for name in on_the_way))
    for name in nx.lexicographical_topological_sort(dag, key=str):  # those nearer the target stay longer
        if name in adjusted - sharpening and nx.is_d_separator(back_doors, treatment, target, adjusted - {name}):
            adjusted.remove(name)
    return adjusted


def _back_doors(dag: nx.DiGraph, treatment: Hashable) -> nx.DiGraph:
    return nx.restricted_view(dag, [], list(dag.out_edges(treatment)))


def _require_either_way(
    network: DrawnGraph, dag: nx.DiGraph, treatment: Hashable, target: Hashable, adjusted: set[Hashable]
) -> None:
    """The set must still hold with an open edge turned round.

    Away from the treatment, equivalent graphs have the same sets. Hidden causes can make any direction matter.
    """
    for tail, head in sorted(network.undecided, key=str):
        if {tail, head} != {treatment, target} and (network.latents or treatment in (tail, head)):
            turned = nx.DiGraph(nx.restricted_view(dag, [], [(tail, head)]))
            turned.add_edge(head, tail)
            is_possible = nx.is_directed_acyclic_graph(turned)
            if is_possible and not nx.is_d_separator(_back_doors(turned, treatment), treatment, target, adjusted):
                raise _needs_direction(tail, head)


def _parents_in_series(network: DrawnGraph, dag: nx.DiGraph, treatment: Hashable, target: Hashable) -> set[Hashable]:
    """The treatment's own parents block its back doors to every later step too."""
    if hidden := [name for name in network.latents if name in dag.pred[treatment]]:
        raise InputError(
            f"In your network {treatment!r} has the hidden cause {hidden[0]!r}, which may also reach later values of "
            f"{target!r}. No set of columns blocks that. Add a column that holds it."
        )
    return set(dag.pred[treatment])


def _open_path(graph: nx.DiGraph, start: Hashable, end: Hashable, given: set[Hashable]) -> list[Hashable]:
    """A shortest one. networkx says only whether there is any."""
    opened = given.union(*(nx.ancestors(graph, name) for name in given))
    paths = {(start, False): [start]}  # by node, and whether the path points into it
    waiting = deque(paths)
    while waiting[0][0] != end:
        node, points_in = state = waiting.popleft()
        onwards = [] if node in given else [(child, True) for child in graph.succ[node]]
        is_collider = points_in  # if the path goes on to a parent
        is_open_towards_parents = node in opened if is_collider else node not in given
        if is_open_towards_parents:
            onwards += [(parent, False) for parent in graph.pred[node]]
        for step in (step for step in onwards if step not in paths):
            paths[step] = [*paths[state], step[0]]
            waiting.append(step)
    return paths[waiting[0]]


def _unblocked(dag: nx.DiGraph, path: list[Hashable]) -> InputError:
    return InputError(
        f"No set of columns blocks the back door {_in_words(dag, path)}, so your network does not allow the effect of "
        f"{path[0]!r} on {path[-1]!r} to be estimated by adjusting. Add a column for a hidden cause on that path."
    )


def _in_words(dag: nx.DiGraph, path: list[Hashable]) -> str:
    shared = shared_causes_in(dag)
    words = str(path[0])
    for one, other in pairwise(path):
        if other not in shared:
            arrow = "<->" if one in shared else "->" if dag.has_edge(one, other) else "<-"
            words += f" {arrow} {other}"
    return words
