"""Whether a column that an experiment set was really cut off from its causes in those rows.

A drug or a knock-down often only shifts its target. A score that takes the cell as set then loses evidence, or turns
arcs round to explain what is left.
"""

from collections.abc import Hashable
from itertools import combinations

import networkx as nx
import numpy as np
from scipy import special

from .._regression.bases import commonest_first, indicators
from .._regression.dependence import dependence
from .._regression.standardising import standardise
from .._table.interventions import patterns_of
from .._table.normal_scores import NormalScores

_FALSE_ALARM = 0.001  # the chance of naming some column of a table in which all were cut off
_FEWEST_ROWS = 10
_MOST_PAIRS = 50  # of a column's children, that are tried as its causes
_MOST_WITHOUT_MIDDLE = 6.6  # the chi-squared up to which two causes count as unrelated; 99% of such pairs have less
_LEAST_CHANGE = 0.02  # the share of a child's remaining variance; less may be a curve that the terms do not follow
_MOST_EXPERIMENTS = 50  # that are told apart; rarer ones are pooled


def remaining_causes(terms: NormalScores, dag: nx.DiGraph) -> dict[Hashable, list[Hashable]]:
    """By column that was set: the causes that it still depends on in those rows."""
    fixed = np.asarray(terms.table.fixed)
    were_set = terms.table.names_of(np.flatnonzero(fixed.sum(axis=1) >= _FEWEST_ROWS))
    patterns = patterns_of(fixed)
    n_tests = sum(dag.degree[name] + len(_linked_children(dag, name)) for name in were_set)
    least = special.chdtri(1, _FALSE_ALARM / max(1, n_tests))
    found = {}
    for name in were_set:
        rows = _SetRows(terms, name, patterns)
        causes = [parent for parent in dag.pred[name] if rows.dependence(parent, name, []) > least]
        causes += [child for child in dag.succ[name] if rows.change_in(child, list(dag.pred[child])) > least]
        for one, other in _linked_children(dag, name):
            are_unrelated = rows.dependence(one, other, []) < _MOST_WITHOUT_MIDDLE
            if are_unrelated and rows.dependence(one, other, [name]) > least + _MOST_WITHOUT_MIDDLE:
                causes += [one, other]
        if causes:
            found[name] = list(dict.fromkeys(causes))
    return found


def _linked_children(dag: nx.DiGraph, name: Hashable) -> list[tuple[Hashable, Hashable]]:
    """A search that may not make two causes the column's parents makes them its children, and joins them."""
    pairs = combinations(dag.succ[name], 2)
    return [pair for pair in pairs if dag.has_edge(*pair) or dag.has_edge(*pair[::-1])][:_MOST_PAIRS]


class _SetRows:
    """Those in which one column was set. Each pattern of set cells may be an experiment with levels of its own."""

    def __init__(self, terms: NormalScores, name: Hashable, patterns: np.ndarray) -> None:
        self._terms = terms
        self._name = name
        self._is_set = np.asarray(terms.table.fixed)[terms.table.schema.variables[name]]
        self._patterns = patterns

    def dependence(self, one: Hashable, other: Hashable, given: list[Hashable]) -> float:
        terms = self._terms
        rows = terms.rows([one, other, *given])
        rows = rows[self._is_set[rows]]
        if len(rows) < _FEWEST_ROWS:
            return 0.0
        commonest = commonest_first(self._patterns[rows])[:_MOST_EXPERIMENTS]
        adjusting = np.hstack([terms.adjusting(given, rows), indicators(self._patterns[rows], commonest)])
        statistic = dependence(terms.straight(one)[rows], terms.straight(other)[rows], adjusting)
        return statistic / terms.design_effect(one, other)

    def change_in(self, child: Hashable, parents: list[Hashable]) -> float:
        """The chi-squared for a shift of the child in these rows, beyond what its parents explain.

        A true child follows a column alike whether or not that was set. A cause that passes for a child does not.
        """
        terms = self._terms
        rows = terms.rows([child, *parents], left_alone=[child])
        if min(self._is_set[rows].sum(), (~self._is_set[rows]).sum()) < _FEWEST_ROWS:
            return 0.0
        in_own_units = [_in_own_unit(terms, name, rows) for name in (child, *parents)]
        adjusting = np.hstack([terms.adjusting(parents, rows), *in_own_units[1:]])
        readings = (in_own_units[0], terms.straight(child)[rows])  # a relation may be straight in either
        statistic = min(dependence(own, self._is_set[rows, None] * 1.0, adjusting) for own in readings)
        return statistic / terms.design_effect(child, self._name) if statistic > _LEAST_CHANGE * len(rows) else 0.0


def _in_own_unit(terms: NormalScores, name: Hashable, rows: np.ndarray) -> np.ndarray:
    """Row x term. The normal scores of pooled experiments bend a straight relation."""
    if not terms.column(name).is_measurement:
        return terms.straight(name)[rows]
    return standardise(terms.values(name)[None, rows]).values.T
