"""One scorer for every method's graph."""

from functools import cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from .fits import Fit, Fitter
from .marks import Arcs, Marks, cpdag_of, some_dag


def shd(learned: nx.DiGraph, true: nx.DiGraph) -> int:
    """The structural Hamming distance between the CPDAGs of two DAGs or PDAGs, as bnlearn counts it."""
    return sum(_errors(cpdag_of(learned.edges), cpdag_of(true.edges)))


def _errors(learned: Marks, true: Marks) -> tuple[int, int]:
    """Extra or missing edges, and wrongly oriented ones."""
    return len(learned.keys() ^ true.keys()), sum(learned[edge] != true[edge] for edge in learned.keys() & true.keys())


class Scorer:
    """A real table has no `truth`, and so only the measures of fit."""

    def __init__(self, truth: nx.DiGraph | None, data: pd.DataFrame, held_out: pd.DataFrame) -> None:
        self._true = None if truth is None else cpdag_of(truth.edges)
        self._names = list(data)
        self._fit = cache(Fitter(data, held_out).fit)

    def measure(self, arcs: Arcs, super_structure: Arcs | None) -> dict[str, Any]:
        """An open edge comes in both directions, and the graph is then scored by one of its DAGs."""
        dag = some_dag(arcs, self._names)
        parents: dict[Any, list[Any]] = {name: [] for name in self._names}
        for parent, child in dag:
            parents[child].append(parent)
        totals = np.sum([self._fit(child, frozenset(members)) for child, members in parents.items()], axis=0)
        measures = {**Fit(*totals.tolist())._asdict(), "n_arcs": len(dag)}
        return measures if self._true is None else measures | _distances(cpdag_of(arcs), self._true, super_structure)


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
