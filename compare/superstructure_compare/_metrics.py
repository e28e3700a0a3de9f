"""One scorer for every method's graph. It shares no code with any learner."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG
from scipy.special import gammaln, xlogy

EQUIVALENT_SAMPLE_SIZE = 10
_Marks = dict[frozenset, tuple | None]  # each edge of a CPDAG: its arc, or None if undirected


def shd(learned: nx.DiGraph, true: nx.DiGraph) -> int:
    """The structural Hamming distance between the DAGs' CPDAGs, as bnlearn counts it."""
    return sum(_errors(_cpdag(learned.edges), _cpdag(true.edges)))


def _cpdag(arcs: Iterable[tuple[Any, Any]]) -> _Marks:
    return _marks(DAG(list(arcs)).to_pdag().edges)


def _marks(arcs: Iterable[tuple[Any, Any]]) -> _Marks:
    known = set(arcs)
    return {frozenset(arc): None if arc[::-1] in known else arc for arc in known}


def _some_dag(marks: _Marks) -> list[tuple[Any, Any]]:
    """No arcs where the marks admit no DAG, as a constraint-based learner's may not."""
    undirected = [tuple(edge) for edge, arc in marks.items() if arc is None]
    try:
        return list(PDAG([arc for arc in marks.values() if arc], undirected).to_dag().edges)
    except ValueError:
        return []


def _errors(learned: _Marks, true: _Marks) -> tuple[int, int]:
    """Extra or missing edges, and wrongly oriented ones."""
    return len(learned.keys() ^ true.keys()), sum(learned[edge] != true[edge] for edge in learned.keys() & true.keys())


class Scorer:
    """Every declared state counts, as in bnlearn. Measurements have no BDeu, and mixed data no score at all."""

    def __init__(self, truth: nx.DiGraph, data: pd.DataFrame, held_out: pd.DataFrame) -> None:
        self._true, self._n_rows = _cpdag(truth.edges), len(data)
        self._names, both = list(data), pd.concat([data, held_out])
        categories = both.select_dtypes("category")
        self._n_states = {name: len(series.cat.categories) for name, series in categories.items()}
        self._codes = {name: series.array.codes for name, series in categories.items()}
        self._values = {name: series.to_numpy(float) for name, series in both.select_dtypes("number").items()}
        self._family = cache(self._score_regression if self._values else self._score_family)

    def measure(
        self, arcs: list[tuple[Any, Any]], super_structure: list[tuple[Any, Any]] | None, is_cpdag: bool = False
    ) -> dict[str, Any]:
        """A CPDAG lists an open edge in both directions, and is scored by one of its DAGs."""
        learned, n_true = _marks(arcs) if is_cpdag else _cpdag(arcs), len(self._true)
        parents: dict[Any, list[Any]] = {name: [] for name in self._names}
        for parent, child in _some_dag(learned) if is_cpdag else arcs:
            parents[child].append(parent)
        totals = [None] * 3
        if not (self._codes and self._values) and sum(map(len, parents.values())) == len(learned):
            totals = np.sum([self._family(child, frozenset(its)) for child, its in parents.items()], axis=0).tolist()
        wrong_edges, wrong_directions = _errors(learned, self._true)
        found = len(learned.keys() & self._true.keys())
        covered = None if super_structure is None else len(set(map(frozenset, super_structure)) & self._true.keys())
        return {
            **dict(zip(("bdeu", "bic", "heldout_loglik"), totals, strict=True)),
            "shd": wrong_edges + wrong_directions,
            "ser": _share(wrong_edges + wrong_directions / 2, n_true),
            "precision": _share(found, len(learned)),
            "recall": _share(found, n_true),
            "super_structure_recall": _share(covered, n_true),
            "n_arcs": len(learned),
            "false_arcs": len(learned) - found,
        }

    def _score_regression(self, child: Any, parents: frozenset) -> tuple[float, float, float]:
        n_rows, values = self._n_rows, self._values[child]
        design = np.column_stack(
            [np.ones(len(values)), *(self._values[parent] for parent in sorted(parents, key=repr))]
        )
        squares = (values - design @ np.linalg.lstsq(design[:n_rows], values[:n_rows])[0]) ** 2
        variance = max(squares[:n_rows].mean(), 1e-300)
        densities = -(math.log(2 * math.pi * variance) + squares / variance) / 2
        return math.nan, densities[:n_rows].sum() - math.log(n_rows) / 2 * (len(parents) + 2), densities[n_rows:].mean()

    def _score_family(self, child: Any, parents: frozenset) -> tuple[float, float, float]:
        """BDeu, BIC, and the mean log-probability of a held-out row under the BDeu posterior."""
        codes, n_states, n_rows = self._codes[child], self._n_states[child], self._n_rows
        configuration = np.zeros(len(codes), np.int64)
        for parent in sorted(parents, key=repr):  # renumbering keeps the table as small as the rows
            configuration = pd.factorize(configuration * self._n_states[parent] + self._codes[parent])[0]
        cell = configuration * n_states + codes
        counts = np.bincount(cell[:n_rows], minlength=(configuration.max() + 1) * n_states)
        totals = counts.reshape(-1, n_states).sum(axis=1)
        n_configurations = math.prod(float(self._n_states[parent]) for parent in parents)
        prior = EQUIVALENT_SAMPLE_SIZE / n_configurations
        cell_prior = prior / n_states
        bdeu = (gammaln(counts + cell_prior) - gammaln(cell_prior)).sum() - (
            gammaln(totals + prior) - gammaln(prior)
        ).sum()
        fit = xlogy(counts, counts).sum() - xlogy(totals, totals).sum()
        predicted = (counts[cell[n_rows:]] + cell_prior) / (totals[configuration[n_rows:]] + prior)
        return bdeu, fit - math.log(n_rows) / 2 * n_configurations * (n_states - 1), np.log(predicted).mean()


def _share(part: float | None, whole: int) -> float | None:
    return None if part is None or not whole else part / whole
