"""One scorer for every method's graph."""

from functools import cache
from typing import Any

import gadjid
import networkx as nx
import numpy as np
import pandas as pd

from .fits import Fit, Fitter
from .marks import Arcs, Marks, cpdag_in_time, cpdag_of, some_dag


def shd(learned: nx.DiGraph, true: nx.DiGraph) -> int:
    """The structural Hamming distance between the CPDAGs of two DAGs or PDAGs, as bnlearn counts it."""
    return sum(_errors(cpdag_of(learned.edges), cpdag_of(true.edges)))


def _errors(learned: Marks, true: Marks) -> tuple[int, int]:
    """Extra or missing edges, and wrongly oriented ones."""
    return len(learned.keys() ^ true.keys()), sum(learned[edge] != true[edge] for edge in learned.keys() & true.keys())


class Scorer:
    """With no `truth`, it has only the measures of fit. The truth may have nodes that the rows lack."""

    def __init__(self, truth: nx.DiGraph | None, data: pd.DataFrame, held_out: pd.DataFrame) -> None:
        self._truth = None if truth is None else _Truth(truth, list(data))
        self._names = list(data)
        self._fit = cache(Fitter(data, held_out).fit)

    def measure(self, arcs: Arcs, super_structure: Arcs | None, causes: Arcs | None = None) -> dict[str, Any]:
        """An open edge comes in both directions, and the graph is then scored by one of its DAGs.

        `causes` are the arcs that it claims to be causal. By default they are those of its CPDAG.
        """
        dag = some_dag(arcs, self._names)
        parents: dict[Any, list[Any]] = {name: [] for name in self._names}
        for parent, child in dag:
            parents[child].append(parent)
        totals = np.sum([self._fit(child, frozenset(members)) for child, members in parents.items()], axis=0)
        measures = {**Fit(*totals.tolist())._asdict(), "n_arcs": len(dag)}
        if self._truth is None:
            return measures
        has_open_edges = len(arcs) > len(dag)  # its DAGs can range from the best SID to the worst
        sid = None if has_open_edges else self._truth.sid(dag)
        return measures | self._truth.distances(arcs, super_structure, causes) | {"sid": sid}


class SeriesScorer:
    """Series have only the distances from the truth, since a fit would depend on the methods' lags and levels."""

    def __init__(self, truth: nx.DiGraph, data: pd.DataFrame) -> None:
        self._truth = _Truth(truth, list(truth), present=set(data))

    def measure(self, arcs: Arcs, super_structure: Arcs | None, causes: Arcs | None = None) -> dict[str, Any]:
        n_arcs = len(set(map(frozenset, arcs)))
        return {"n_arcs": n_arcs} | self._truth.distances(arcs, super_structure, causes)


class _Truth:
    def __init__(self, whole: nx.DiGraph, names: list[Any], present: set[Any] | None = None) -> None:
        self._whole = whole
        self._names = names
        self._present = set(names) if present is None else present
        self._arcs = list(whole.subgraph(names).edges)
        self._marks = cpdag_in_time(self._arcs, self._present)
        # A path through hidden nodes alone may be drawn as an edge, or be left to a hidden cause.
        hidden = set(whole).difference(names)
        onwards = nx.DiGraph(whole.out_edges(hidden))
        self._optional = {
            frozenset((tail, end))
            for tail, head in whole.in_edges(hidden)
            if head in onwards
            for end in nx.descendants(onwards, head)
        }.difference(self._marks)

    def distances(self, arcs: Arcs, super_structure: Arcs | None, causes: Arcs | None) -> dict[str, Any]:
        learned = cpdag_in_time(arcs, self._present)
        causes = [arc for arc in learned.values() if arc] if causes is None else causes
        judged = {edge: mark for edge, mark in learned.items() if edge not in self._optional}
        return _distances(judged, self._marks, super_structure) | {
            "cause_precision": _share(sum(map(self._is_a_cause, causes)), len(causes)),
            "cause_recall": _share(len(set(causes).intersection(self._arcs)), len(self._arcs)),
        }

    def sid(self, dag: Arcs) -> int | None:
        """Peters and Bühlmann's structural intervention distance. It is not defined where causes are hidden."""
        if len(self._whole) > len(self._names):
            return None
        learned = nx.empty_graph(self._names, nx.DiGraph)
        learned.add_edges_from(dag)
        true, guess = (nx.to_numpy_array(own, self._names, np.int8, weight=None) for own in (self._whole, learned))
        return gadjid.sid(true, guess, edge_direction="from row to column")[1]

    def _is_a_cause(self, arc: tuple[Any, Any]) -> bool:
        return arc[0] in self._whole and nx.has_path(self._whole, *arc)


def _distances(learned: Marks, true: Marks, super_structure: Arcs | None) -> dict[str, Any]:
    wrong_edges, wrong_directions = _errors(learned, true)
    found = len(learned.keys() & true.keys())
    covered = None if super_structure is None else len(set(map(frozenset, super_structure)) & true.keys())
    return {
        "shd": wrong_edges + wrong_directions,
        "ser": _share(wrong_edges + wrong_directions / 2, len(true)),
        "precision": _share(found, len(learned)),
        "recall": _share(found, len(true)),
        "super_structure_recall": _share(covered, len(true)),
        "false_arcs": len(learned) - found,
    }


def _share(part: float | None, whole: int) -> float | None:
    return None if part is None or not whole else part / whole
