"""What the rows say of a *triple*: two *ends* that have no edge between them, and a *middle* that is joined to both.

In a collider the ends are independent, and become related once the middle is known. In a chain it is the other way
round. A weak or hidden link between the ends can mimic either, so a triple is judged against its table's other weak
links, in the manner of Efron's empirical null.
"""

import math
from collections.abc import Hashable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import special

from ..._regression.bases import products
from ..._regression.dependence import dependence
from ..._table.content_order import order_by_content
from ..._table.normal_scores import NormalScores

_CHARGE_FOR_A_FORM = 2.0  # taken off a curved or interacting test, since it is a further chance to pass
_MOST_INTERACTING_TERMS = 60  # with more, the test is slow and finds next to nothing
_MOST_BACKGROUND_PAIRS = 400  # enough to find the background to about an eighth
_PRIOR_PAIRS = 3  # that count as showing no weak link, so that one or two pairs do not set the background
_MEDIAN_BY_CHANCE = special.chdtri(1, 0.5)


class Rule(NamedTuple):
    """docs/benchmarks.md shows what happens on either side of these values."""

    doubt: float = 2.0  # the weight of the dependence that should be absent, against that which should be there
    least_evidence: float = 7.0  # in units of the background


class _Test(NamedTuple):
    """The dependence of the ends, in one form."""

    without_middle: float
    with_middle: float
    charge: float


class Triples:
    def __init__(self, terms: NormalScores, dag: nx.DiGraph, rule: Rule) -> None:
        self._terms = terms
        self._dag = dag
        self._rule = rule
        self._tests: dict[tuple[frozenset[Hashable], Hashable], list[_Test]] = {}
        self._tests_of_stand_ins: dict[tuple[frozenset[Hashable], Hashable], list[_Test]] = {}
        self._columns_of: dict[Hashable, list[Hashable]] = {}

    def is_collider(self, one: Hashable, middle: Hashable, other: Hashable) -> bool:
        tests = self._tests_of(one, middle, other)
        evidence = max(test.with_middle - self._rule.doubt * test.without_middle - test.charge for test in tests)
        return self._suffices(evidence)

    def is_chain(self, one: Hashable, middle: Hashable, other: Hashable) -> bool:
        """Or a fork, which the rows cannot tell from it.

        A hidden cause's draws follow the graph, and would only confirm it. So one of its columns is tested instead.
        """
        hidden = [name for name in (one, middle, other) if self._terms.column(name).is_hidden]
        if not hidden:
            tests = self._tests_of(one, middle, other)
        elif len(hidden) > 1 or middle in hidden:
            return False
        else:
            tests = self._tests_by_stand_in(hidden[0], middle, other if one in hidden else one)
        evidence = (test.without_middle - self._rule.doubt * test.with_middle - test.charge for test in tests)
        return self._suffices(max(evidence, default=0))

    def straight_dependence(self, one: Hashable, middle: Hashable, other: Hashable) -> tuple[float, float]:
        """Of the ends, without the middle and with it."""
        straight = self._tests_of(one, middle, other)[0]
        return straight.without_middle, straight.with_middle

    def _suffices(self, evidence: float) -> bool:
        least = self._rule.least_evidence
        return evidence > least and evidence > least * self.background  # the first is much the quicker to check

    @cached_property
    def background(self) -> float:
        """How many times more related than by chance the pairs with no edge are, given their parents. At least 1."""
        found = []
        for one, other in self._pairs_with_no_edge():
            parents = self._parents_of(one, other)
            rows = self._rows((one, other), parents)
            ends = [self._terms.straight(end)[rows] for end in (one, other)]
            statistic = dependence(ends[0], ends[1], self._terms.adjusting(parents, rows))
            found.append(statistic / self._terms.design_effect(one, other))
        if not found:
            return 1.0
        inflation = float(np.median(found)) / _MEDIAN_BY_CHANCE
        return max(1.0, (len(found) * inflation + _PRIOR_PAIRS) / (len(found) + _PRIOR_PAIRS))

    def _pairs_with_no_edge(self) -> list[tuple[Hashable, Hashable]]:
        """All, or a sample that does not depend on the order of the columns."""
        table = self._terms.table
        names = [table.names[v] for v in order_by_content(table) if not (table.constant[v] or table.columns[v].is_past)]
        names = [name for name in names if name in self._dag]  # a consensus may have lost a hidden cause
        if math.comb(len(names), 2) <= _MOST_BACKGROUND_PAIRS:
            pairs = list(combinations(names, 2))
        else:
            places = np.random.default_rng(0).integers(len(names), size=(_MOST_BACKGROUND_PAIRS, 2))
            pairs = [(names[one], names[other]) for one, other in places if one != other]
        return [pair for pair in pairs if not self._dag.has_edge(*pair) and not self._dag.has_edge(*pair[::-1])]

    def _tests_of(self, one: Hashable, middle: Hashable, other: Hashable) -> list[_Test]:
        key = frozenset((one, other)), middle
        if key not in self._tests:
            self._tests[key] = self._run_tests(one, middle, other, self._parents_of(one, other))
        return self._tests[key]

    def _tests_by_stand_in(self, cause: Hashable, middle: Hashable, other: Hashable) -> list[_Test]:
        """With the cause's closest column that has no edge to the two. Empty if it has no such column."""
        key = frozenset((cause, other)), middle
        if key not in self._tests_of_stand_ins:
            near = {middle, other, *nx.all_neighbors(self._dag, middle), *nx.all_neighbors(self._dag, other)}
            apart = [name for name in self._closest_first(cause) if name not in near]
            if not apart:
                return []
            parents = [name for name in self._parents_of(apart[0], other) if name != cause]
            self._tests_of_stand_ins[key] = self._run_tests(apart[0], middle, other, parents)
        return self._tests_of_stand_ins[key]

    def _closest_first(self, cause: Hashable) -> list[Hashable]:
        """The columns that it moves."""
        terms = self._terms

        def closeness(column: Hashable) -> float:
            rows = self._rows((column,), [])
            return dependence(terms.straight(cause)[rows], terms.straight(column)[rows], terms.adjusting([], rows))

        if cause not in self._columns_of:
            columns = [name for name in self._dag.succ[cause] if not terms.column(name).is_hidden]
            self._columns_of[cause] = sorted(columns, key=closeness, reverse=True)
        return self._columns_of[cause]

    def _run_tests(self, one: Hashable, middle: Hashable, other: Hashable, parents: list[Hashable]) -> list[_Test]:
        """Straight, curved, and with a relation that may differ with the middle. All on the same rows."""
        terms = self._terms
        parents = [name for name in parents if name not in (one, middle, other)]
        rows = self._rows((one, middle, other), parents)
        without_middle = terms.adjusting(parents, rows)
        with_middle = terms.adjusting([*parents, middle], rows)

        def tested(first: np.ndarray, second: np.ndarray, charge: float) -> _Test:
            return _Test(dependence(first, second, without_middle), dependence(first, second, with_middle), charge)

        first, between, second = (terms.straight(name)[rows] for name in (one, middle, other))
        straight = tested(first, second, 0.0)
        tests = [straight, tested(terms.curved(one)[rows], terms.curved(other)[rows], _CHARGE_FOR_A_FORM)]
        if max(first.shape[1], second.shape[1]) * between.shape[1] <= _MOST_INTERACTING_TERMS:
            either_way = (
                dependence(_with_products(first, between), second, with_middle),
                dependence(first, _with_products(second, between), with_middle),
            )
            tests.append(_Test(straight.without_middle, min(either_way), _CHARGE_FOR_A_FORM))
        design_effect = terms.design_effect(one, other)
        return [_Test(without / design_effect, given / design_effect, charge) for without, given, charge in tests]

    def _parents_of(self, one: Hashable, other: Hashable) -> list[Hashable]:
        return list(dict.fromkeys([*self._dag.pred[one], *self._dag.pred[other]]))

    def _rows(self, tested: tuple[Hashable, ...], parents: list[Hashable]) -> np.ndarray:
        """A cell that was set is cut off from its causes. A column that was always set has none, so its rows count."""
        left_alone = [name for name in tested if not self._terms.is_always_set(name)]
        return self._terms.rows([*tested, *parents], left_alone)


def _with_products(terms: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return np.hstack([terms, products(factors, terms)])
