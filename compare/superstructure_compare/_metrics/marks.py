"""A graph as the marks on its edges. A partially directed graph lists an open edge in both directions."""

from collections.abc import Collection, Iterable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG

Arcs = list[tuple[Any, Any]]
Marks = dict[frozenset, tuple | None]  # each edge: its arc, or None if it is open


def marks_of(arcs: Iterable[tuple[Any, Any]]) -> Marks:
    known = dict.fromkeys(arcs)
    return {frozenset(arc): None if arc[::-1] in known else arc for arc in known}


def arcs_of_matrix(matrix: np.ndarray | pd.DataFrame, names: list[Any]) -> Arcs:
    """A row's variable is the parent. An array, or a frame with no names, is in the order of `names`."""
    if matrix.shape != (len(names), len(names)):
        raise ValueError(f"The adjacency matrix has the shape {matrix.shape}. Give a row and a column for each column.")
    frame = pd.DataFrame(matrix)
    if isinstance(frame.index, pd.RangeIndex):
        frame = frame.set_axis(frame.columns)
    if isinstance(frame.columns, pd.RangeIndex):
        frame = frame.set_axis(frame.index, axis=1)
    if not isinstance(frame.index, pd.RangeIndex):
        if not set(frame.index) == set(frame.columns) == set(names):
            raise ValueError("The adjacency matrix must have the table's names along its rows and its columns.")
        frame = frame.loc[names, names]
    weights = frame.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    is_unclear = np.isnan(weights) | ((weights * weights.T != 0) & (weights != weights.T))
    if is_unclear.any():
        tail, head = np.argwhere(is_unclear)[0]
        raise ValueError(
            f"The adjacency matrix has {weights[tail, head]:g} from {names[tail]!r} to {names[head]!r}, and "
            f"{weights[head, tail]:g} back. Give 1 in the parent's row and 0 in the child's, or 1 in both for an edge "
            "with no direction."
        )
    return [(names[tail], names[head]) for tail, head in np.argwhere(weights)]


def cpdag_in_time(arcs: Iterable[tuple[Any, Any]], present: Collection[Any]) -> Marks:
    """Any other node is an earlier value, whose arcs keep their direction. A collider at that node sees to it."""
    arcs = list(arcs)
    earlier = {tail for tail, _ in arcs if tail not in present}
    anchors = [((tail, side), tail) for tail in earlier for side in ("left", "right")]
    added = set(map(frozenset, anchors))
    return {edge: mark for edge, mark in cpdag_of([*arcs, *anchors]).items() if edge not in added}


def cpdag_of(arcs: Iterable[tuple[Any, Any]]) -> Marks:
    """A constraint-based learner's marks may fit no DAG. Then they stand as they are."""
    marks = marks_of(arcs)
    dag = _extension(marks)
    return marks if dag is None else marks_of(DAG(dag).to_pdag().edges)


def some_dag(arcs: Arcs, names: list[Any]) -> Arcs:
    """One that the marks stand for. If there is none, one with the same edges, and all arcs that are on no cycle."""
    marks = marks_of(arcs)
    dag = _extension(marks)
    if dag is not None:
        return dag
    directed = nx.empty_graph(names, nx.DiGraph)
    directed.add_edges_from(arc for arc in marks.values() if arc)
    cycles = nx.condensation(directed)
    turn_of_cycle = {cycle: turn for turn, cycle in enumerate(nx.topological_sort(cycles))}
    turn = {name: (turn_of_cycle[cycles.graph["mapping"][name]], place) for place, name in enumerate(names)}
    return [(min(edge, key=turn.__getitem__), max(edge, key=turn.__getitem__)) for edge in marks]


def _extension(marks: Marks) -> Arcs | None:
    """A DAG with these arcs and no new collider, by taking off sinks (Dor and Tarsi 1992).

    pgmpy's version gives no sign when there is none, and needs names that can be sorted.
    """
    left = nx.DiGraph()
    for edge, arc in marks.items():
        one, other = arc or sorted(edge, key=repr)
        left.add_edges_from([(one, other)] if arc else [(one, other), (other, one)])

    def may_be_sink(node: Any) -> bool:
        parents = left.pred[node]  # with the open neighbours
        for neighbour in left.succ[node]:
            adjacent = {neighbour, *left.pred[neighbour], *left.succ[neighbour]}
            if neighbour not in parents or not adjacent.issuperset(parents):
                return False
        return True

    dag: Arcs = []
    while left:
        n_left = len(left)
        for node in list(left):
            if may_be_sink(node):
                dag += [(parent, node) for parent in left.pred[node]]
                left.remove_node(node)
        if len(left) == n_left:
            return None
    return dag
