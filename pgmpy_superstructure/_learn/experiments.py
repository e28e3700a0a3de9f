"""Which directions the rows of an experiment bear out.

In principle an arc is identified once its ends were set in different rows. But a few set cells tell next to nothing,
so each such arc is held against the equivalent graph that has it the other way round.
"""

import math
from collections.abc import Hashable
from dataclasses import replace

import networkx as nx
import numpy as np

from .._core.constants import padded
from .._core.pgmpy_api import Arc
from .._core.runtime import Runtime
from .._network.graphs.equivalence import compelled_arcs, oriented
from .._scores.interventions import WithInterventions
from .._scores.protocols import LocalScore
from .._table.constraints import OneWay
from .._table.interventions import FEWEST_FREE_ROWS, regimes_of
from .input import Input
from .preparation import named_score, on_own_scales

_LEAST_EVIDENCE = math.log(20)  # a Bayes factor that the wrong direction reaches in at most 1 table of 20


def shown_by_experiment(
    dag: nx.DiGraph, one_way: OneWay, given: Input, blank: np.ndarray | None, runtime: Runtime
) -> frozenset[Arc]:
    """Among the arcs that colliders and constraints leave open. `blank` marks the table's cells that hold draws."""
    number = given.table.schema.variables
    regimes = regimes_of(np.asarray(given.table.fixed))
    compelled = compelled_arcs(dag, one_way.among(dag))
    open_edges = nx.Graph([arc for arc in dag.edges if arc not in compelled])
    shown = []
    for tail, head in dag.edges:
        if (tail, head) in compelled or regimes[number[tail]] == regimes[number[head]]:
            continue
        rival = _with_reversed(dag, (tail, head), open_edges)
        ends = [number[tail], number[head]]
        rows = np.arange(given.table.n_rows) if blank is None else np.flatnonzero(~blank[ends].any(axis=0))
        if len(rows) >= FEWEST_FREE_ROWS and _evidence(dag, rival, given, rows, runtime) > _LEAST_EVIDENCE:
            shown.append((tail, head))
    return frozenset(shown)


def shown_one_by_one(dag: nx.DiGraph, arcs: list[Arc], given: Input) -> frozenset[Arc]:
    """Among these arcs, whatever colliders say of them. `given` is as it was read, with its gaps.

    Both ends get the parents of either, so that the two directions are equivalent but for the experiment.
    """
    number = given.table.schema.variables
    regimes = regimes_of(np.asarray(given.table.fixed))
    gaps = given.table.gaps()
    given = given._replace(table=replace(on_own_scales(given).table, blank=None))
    shown = []
    for tail, head in arcs:
        if regimes[number[tail]] == regimes[number[head]]:
            continue
        parents = {*dag.pred[tail], *dag.pred[head]} - {tail} - nx.descendants(dag, tail)
        pair = nx.DiGraph([(tail, head), *((parent, end) for parent in parents for end in (tail, head))])
        rival = {tail: parents | {head}, head: parents}
        rows = np.flatnonzero(~gaps[[number[name] for name in pair]].any(axis=0))
        if len(rows) >= FEWEST_FREE_ROWS and _evidence(pair, rival, given, rows, Runtime()) > _LEAST_EVIDENCE:
            shown.append((tail, head))
    return frozenset(shown)


def _with_reversed(dag: nx.DiGraph, arc: Arc, open_edges: nx.Graph) -> dict[Hashable, set[Hashable]]:
    """The parents that change in an equivalent graph with this open arc reversed, and as few others as may be."""
    tail, head = arc
    component = nx.node_connected_component(open_edges, tail)  # no arc outside it needs to turn
    children = [child for child in dag if child in component]
    other_arcs = [(parent, child) for child in children for parent in dag.pred[child] if (parent, child) != arc]
    rival = nx.empty_graph(children, nx.DiGraph)
    rival.add_edge(head, tail)
    rival.add_edges_from(other for other in other_arcs if not open_edges.has_edge(*other))
    free_to_turn = [other for other in other_arcs if open_edges.has_edge(*other)]
    rival.add_edges_from(oriented(rival, dict.fromkeys(free_to_turn, 1.0)))  # each leans the way that it points now
    parents = {child: set(rival.pred[child]) for child in children}
    return {child: members for child, members in parents.items() if members != set(dag.pred[child])}


def _evidence(
    dag: nx.DiGraph, rival: dict[Hashable, set[Hashable]], given: Input, rows: np.ndarray, runtime: Runtime
) -> float:
    """How much better the graph scores than its rival, less how much it does where neither was experimented on.

    That takes out what a score prefers for its form alone, as K2 and "bic-mixed" do.
    """
    members = set(rival).union(*rival.values(), *(dag.pred[child] for child in rival))
    table = given.table.with_variables(np.flatnonzero([name in members for name in given.table.names])).with_rows(rows)
    number = table.schema.variables
    children = np.array([number[child] for child in rival])
    ours = padded([sorted(number[parent] for parent in dag.pred[child]) for child in rival])
    theirs = padded([sorted(number[parent] for parent in parents) for parents in rival.values()])

    def lead(score: LocalScore) -> float:
        with runtime.however_late():
            totals = [float(score.families(children, parents, runtime)[0].sum()) for parents in (ours, theirs)]
        return totals[0] - totals[1]

    evidence = lead(WithInterventions(table, given.policy, lambda part, _: named_score(given, part)))
    untouched = np.flatnonzero(~np.asarray(table.fixed)[children].any(axis=0))
    preference = lead(named_score(given, table.with_rows(untouched))) if len(untouched) >= FEWEST_FREE_ROWS else 0.0
    return evidence - preference if math.isfinite(preference) else evidence
