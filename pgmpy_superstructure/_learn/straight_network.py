"""A quick network of straight lines, whose residuals show which columns need more than that."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
from scipy import special, stats

from .._core.constants import padded
from .._core.runtime import Runtime
from .._regression.bases import STRAIGHT, WIDTHS, spline_terms
from .._regression.dependence import dependence
from .._regression.standardising import standardise
from .._scores.priors import WithPrior, make_prior
from .._scores.protocols import Policy
from .._scores.registry import AUTO_SCORES
from .._search import learners
from .._search.problem import Problem
from .._table.associations import evenly_spaced
from .._table.basis import knots_of
from .._table.column import Column
from .._table.scales import Scale
from .._table.schema import Schema
from .._table.shaping import is_skewed, rescaled
from .._table.table import Table

_SEARCH_ROUNDS = 2  # more would hardly change its residuals
_FEWEST_ROWS = 30  # of a family, to tell the shape of its noise
# In log-likelihood, that a skewed column's own unit must gain. Normal scores give a model the truer quantiles.
_LEAST_GAIN_OF_OWN_UNIT = 5.0
_LEAST_GAIN_OF_A_TURN = 1.0  # with less, the noise is too near normal to show a direction
_LEAST_GAIN_OF_A_SHIFT = 10.0  # beyond the gain in normal noise
_FALSE_CURVE = 1e-4  # the chance that a curve seems to be left in residuals that have none


def straight_parents(table: Table) -> Sequence[Sequence[int]]:
    """Of each variable in a table of measurements, by a short search under the Gaussian score and the sparse prior."""
    n_variables = len(table.names)
    score = WithPrior(AUTO_SCORES["continuous"].build(table, Policy()), make_prior("sparse", table))
    allowed = np.outer(~score.constant, ~score.constant) & ~np.eye(n_variables, dtype=bool)
    with Runtime() as runtime:
        none_required = padded([()] * n_variables)
        problem = Problem(score, allowed, n_variables, np.random.default_rng(0), runtime, none_required)
        return learners.perm(problem._replace(most_rounds=_SEARCH_ROUNDS), learners.Strategy("auto", True)).parents


class StraightNetwork:
    """Among some variables, of which the `scaled` ones are normal scores. `scales` has those that could be.

    It is judged by a likelihood in which each family's noise may have any shape. That compares scales fairly and,
    where the noise is not normal, tells the directions that a Gaussian score leaves open (Shimizu et al. 2006).
    """

    def __init__(
        self, table: Table, variables: np.ndarray, scales: Mapping[int, Scale], scaled: frozenset[int]
    ) -> None:
        self.scaled = scaled
        self._candidates = list(scales)
        self._sample = table.with_rows(evenly_spaced(np.arange(table.n_rows)))
        self._penalty = math.log(self._sample.n_rows) / 2
        self._as_scores = rescaled(self._sample, scales)
        self._terms = cache(self._terms_of)
        self._gain = cache(self._gain_of)
        has_one_term = table.columns.n_terms[variables] == 1
        self.graph = self._searched(variables[has_one_term])
        self._orient()
        self._add_categories(variables[~has_one_term].tolist())

    def fit(self) -> float:
        """The log-likelihood beyond that of independent columns, less the penalties."""
        n_terms = sum(self._sample.columns.n_terms[parent] for parent, _ in self.graph.edges)
        return self._total(self.graph, self.scaled) - self._penalty * n_terms

    def choose_scales(self, variables: list[int]) -> None:
        """Change the scale of one of these at a time, while that gains."""
        is_settled = False
        while not is_settled:
            is_settled = True
            for v in variables:
                children = [v, *self.graph.succ[v]]
                if self._total(children, self.scaled ^ {v}) > self._total(children, self.scaled):
                    self.scaled ^= {v}
                    is_settled = False

    def covers(self, variable: int) -> bool:
        """Whether it has residuals here."""
        return variable in self.graph and self._sample.columns[variable].n_terms == 1

    def leaves_a_curve(self, curved: int, other: int) -> bool:
        """Whether a curve in the first explains some of the second's residuals, whichever a straight arc leads from.

        The search may have missed such an arc, or be unable to tell its direction.
        """
        rows = ~np.isnan(self._residuals(curved, self.graph.pred[curved], self.scaled))
        rows &= ~np.isnan(self._residuals(other, self.graph.pred[other], self.scaled))
        if rows.sum() < _FEWEST_ROWS:
            return True
        # The parents of each. A descendant holds the other's residuals, so only its own count.
        readings: list[tuple[Iterable[int], Iterable[int]]] = []
        if not nx.has_path(self.graph, other, curved):
            readings.append(((), {*self.graph.pred[other], curved}))
        if not nx.has_path(self.graph, curved, other):
            readings.append(({*self.graph.pred[curved], other}, self.graph.pred[other]))
        return all(
            _bends_with(
                self._residuals(other, of_other, self.scaled)[rows],
                self._residuals(curved, of_curved, self.scaled)[rows],
            )
            for of_curved, of_other in readings
        )

    def has_skewed_noise(self, variable: int) -> bool:
        """Of a skewed variable in its own unit: even with a regression for each group of its discrete neighbours.

        A child counts too, since nothing tells it from a parent that makes the variable a mixture of normals.
        """
        if variable not in self._candidates or variable in self.scaled:
            return False
        columns = self._sample.columns
        parents = sorted(self.graph.pred[variable])
        is_known = ~np.isnan(self._residuals(variable, parents, self.scaled))
        neighbours = nx.all_neighbors(self.graph, variable)
        states = [self._sample.values[v] for v in neighbours if columns[v].is_discrete and not columns[v].is_amount]
        groups = np.unique([np.zeros(len(is_known)), *states], axis=1, return_inverse=True)[1].ravel()
        standardised = []
        for rows in (is_known & (groups == group) for group in range(groups.max() + 1)):
            if rows.sum() >= _FEWEST_ROWS:
                standardised.append(
                    standardise(self._residuals(variable, parents, self.scaled, rows)[rows][None]).values[0]
                )
        noise = np.concatenate([[], *standardised])
        return len(noise) > 0 and bool(is_skewed(noise[None], np.array([len(noise)]))[0])

    def shifts(self) -> Iterator[tuple[int, int]]:
        """The arcs from a discrete variable that move skewed noise by a constant, and so gain more than normal noise
        would.

        A regression of the discrete variable on the measurement can use the sharp edge of that noise, which a Gaussian
        score cannot. So a search would turn such an arc round, and join the measurement's other parents to it.
        """
        for cause, child in self.graph.edges:
            if self._sample.columns[cause].is_measurement or not self.has_skewed_noise(child):
                continue
            parents = set(self.graph.pred[child])
            without, residuals = (self._residuals(child, own, self.scaled) for own in (parents - {cause}, parents))
            rows = ~np.isnan(residuals)
            if rows.sum() < _FEWEST_ROWS:
                continue
            excess = _negentropy(residuals[rows]) - _negentropy(without[rows])
            if rows.sum() * excess > _LEAST_GAIN_OF_A_SHIFT:
                yield cause, child

    def _searched(self, variables: np.ndarray) -> nx.DiGraph:
        """With means in the gaps."""
        read = self._sample.schema.with_variables(variables).columns
        numeric = tuple(Column(column.name, "measurement", clustering=column.clustering) for column in read)
        values = [np.nan_to_num(self._terms(v, v in self.scaled)[:, 0]) for v in variables.tolist()]
        table = replace(Table.of(Schema(numeric), values), clusters=self._sample.clusters)
        graph = nx.empty_graph(variables.tolist(), nx.DiGraph)
        for child, parents in zip(variables.tolist(), straight_parents(table), strict=True):
            graph.add_edges_from((parent, child) for parent in variables[parents].tolist())
        return graph

    def _add_categories(self, categories: list[int]) -> None:
        """Each as a parent of the measurements whose residuals it explains."""
        columns = self._sample.columns
        for child in [v for v in self.graph if columns[v].is_measurement]:
            before = self._residuals(child, self.graph.pred[child], self.scaled)
            for category in categories:
                after = self._residuals(child, [*self.graph.pred[child], category], self.scaled)
                rows = ~np.isnan(after)
                if rows.sum() >= _FEWEST_ROWS:
                    gain = rows.sum() * (_normal_entropy(before[rows]) - _normal_entropy(after[rows]))
                    if gain > self._penalty * columns[category].n_terms:
                        self.graph.add_edge(category, child)
                        before = after

    def _orient(self) -> None:
        """Turn one arc at a time, while that gains. One that leads forwards in time is right as it is."""
        lags = [column.lag for column in self._sample.columns]
        is_settled = False
        while not is_settled:
            is_settled = True
            for tail, head in [(tail, head) for tail, head in self.graph.edges if lags[tail] <= lags[head]]:
                before = self._total([tail, head], self.scaled)
                _turn(self.graph, tail, head)
                gain = self._total([tail, head], self.scaled) - before
                if gain > _LEAST_GAIN_OF_A_TURN and not nx.has_path(self.graph, tail, head):
                    is_settled = False
                else:
                    _turn(self.graph, head, tail)

    def _total(self, children: Iterable[int], scaled: frozenset[int]) -> float:
        total = 0.0
        for child in children:
            parents = frozenset(self.graph.pred[child])
            total += self._gain(child, parents, scaled & (parents | {child}))
            total += _LEAST_GAIN_OF_OWN_UNIT * (child in scaled)
        return total

    def _gain_of(self, child: int, parents: frozenset[int], scaled: frozenset[int]) -> float:
        """What the parents add to the child's log-likelihood."""
        if not parents:
            return 0.0
        residuals = self._residuals(child, parents, scaled)
        rows = ~np.isnan(residuals)
        if rows.sum() < _FEWEST_ROWS:
            return 0.0
        entropy = _entropy if self._sample.columns[child].is_measurement else _normal_entropy
        return rows.sum() * (entropy(self._terms(child, child in scaled)[rows, 0]) - entropy(residuals[rows]))

    def _residuals(
        self, child: int, parents: Iterable[int], scaled: frozenset[int], among: np.ndarray | bool = True
    ) -> np.ndarray:
        """Row. NaN where the family has a gap or an experiment set the child, and outside the rows `among`."""
        values = self._terms(child, child in scaled)[:, 0]
        terms = np.column_stack([np.ones(len(values)), *(self._terms(v, v in scaled) for v in sorted(parents))])
        rows = among & ~np.isnan(values + terms.sum(axis=1))
        if self._sample.fixed is not None:
            rows &= ~self._sample.fixed[child]
        return np.where(rows, values - terms @ np.linalg.lstsq(terms[rows], values[rows])[0], np.nan)

    def _terms_of(self, variable: int, is_scaled: bool) -> np.ndarray:
        """Row x term, standardised, with NaN in the gaps."""
        table = self._as_scores if is_scaled else self._sample
        column = table.columns[variable]
        values = table.values[variable]
        terms = (
            values == np.arange(1, column.n_states)[:, None] if column.is_category else column.terms(values, STRAIGHT)
        )
        is_known = ~table.gaps(np.array([variable]))[0]
        return np.where(is_known, standardise(np.array(terms, float), is_known * 1.0).values, np.nan).T


def _bends_with(outcomes: np.ndarray, values: np.ndarray) -> bool:
    """By their ranks, so that no long tail passes for a curve."""
    ranks = stats.rankdata(values) / len(values)
    knots = knots_of(ranks)
    if not knots:
        return True
    straight, *bends = spline_terms(ranks, knots, WIDTHS[-1])
    given = np.column_stack([np.ones(len(ranks)), straight])
    return dependence(stats.rankdata(outcomes)[:, None], np.column_stack(bends), given) > special.chdtri(
        1, _FALSE_CURVE
    )


def _turn(graph: nx.DiGraph, tail: int, head: int) -> None:
    graph.remove_edge(tail, head)
    graph.add_edge(head, tail)


def _entropy(values: np.ndarray) -> float:
    """Of a density that a monotone map makes normal, up to a constant."""
    scale = Scale.of(values)
    if len(scale.raw) < 2:
        return math.log(np.finfo(float).eps)
    scores = scale.forward(values).clip(scale.scores[0], scale.scores[-1])
    return float(np.mean(np.square(scores) / 2 - scale.log_slope(values)))


def _normal_entropy(values: np.ndarray) -> float:
    """For a discrete column, whose residuals have no density."""
    return math.log(max(values.std(), np.finfo(float).eps))


def _negentropy(values: np.ndarray) -> float:
    """How far they are from normal, up to a constant."""
    return _normal_entropy(values) - _entropy(values)
