"""Fit each variable's distribution to a table with gaps, by EM.

A gap with no known descendant says nothing, and is left out. So most variables are fitted at once, and EM runs apart
for each set of variables that the other gaps tie together.
"""

import time
from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np

from ..._regression.likelihood import effective_rows
from ..._table.basis import Evidence
from ..._table.table import Table
from ..inference.relevance import Part
from ..nodes.choice import fit_node
from ..nodes.family import AtRows, Family
from ..nodes.node import MOST_WATCHED_GROUPS, Node
from .completion import Completion
from .expectation import Expectation, Expected, WeightedRows

_LEAST_SMOOTHING = 1e-6  # EM could never leave a probability of 0
_FEWEST_AVAILABLE_ROWS = 5  # beyond one for each term; with fewer, a first fit could be exact by chance
_TOLERANCE = 0.01  # of the distance to the optimum, in the standard errors of a table with no gaps
_LEAST_GAIN = 1e-3  # of log-likelihood in `_PATIENCE` cycles; with less, EM drifts along a ridge
_PATIENCE = 4
_MOST_CYCLES = 200
_STEP_GROWTH = 4  # the longest extrapolation grows by this while it succeeds, and shrinks by it otherwise
_MOST_LOSS = 1.0  # of log-likelihood, in an extrapolation that is kept; the prior may ask for some
_MOST_DRAWINGS = 12
_NOISE_OF_DRAWS = 0.05  # the log-likelihood that each parameter seems to gain on new draws, by chance
_HALF_A_ROW = 0.5  # expected numbers of rows are rounded


class Fit(NamedTuple):
    nodes: list[Node]  # by variable
    unseen: dict[int, np.ndarray]  # as in `Parameters`
    unsettled: list[int]  # the variables for which EM did not converge


def fit_nodes(
    table: Table,
    families: list[Family],
    smoothing: float,
    is_mixed: np.ndarray,
    rng: np.random.Generator,
    deadline: float,
) -> Fit:
    """`families` has parents first."""
    known = ~table.gaps()
    has_row = known.copy()  # for counting a group's rows
    known[[v for v in table.causes if table.columns[v].is_discrete]] = False  # their draws are only a start
    weights = table.weights_by_variable()
    design_effect = table.row_weights.sum() / effective_rows(table.row_weights)
    part = Part.for_likelihood(families, known, _uninformative_cells(table, families))
    nodes: dict[int, Node] = {}
    unseen: dict[int, np.ndarray] = {}
    unsettled: list[int] = []

    def keep(node: Node, rows: WeightedRows) -> None:
        child = node.family.child
        nodes[child] = node
        if 1 < node.family.n_groups <= MOST_WATCHED_GROUPS:
            shares = rows.weights / weights[child][rows.rows] * has_row[child, rows.rows]
            n_rows = np.bincount(node.family.groups(rows.values), shares, node.family.n_groups)
            is_unseen = n_rows < node.fewest_group_rows - _HALF_A_ROW
            if is_unseen.any():
                unseen[child] = is_unseen

    completion = Completion(table, rng)
    for tied in _tied_families(families, part):
        evidence = Evidence(table.values, known)
        em = _EM(tied, evidence, weights, design_effect, part, completion, max(smoothing, _LEAST_SMOOTHING), is_mixed)
        if not em.run(deadline):
            unsettled += [family.child for family in tied]
        for node in em.nodes:
            keep(node, em.expected.rows[node.family.child])
    for family in (family for family in families if family.child not in nodes):
        rows = _rows_at(table.values, part.used[family.child], weights[family.child])
        keep(
            fit_node(family, rows.values, rows.weights, smoothing, is_mixed[family.child], design_effect),
            rows,
        )
    return Fit([nodes[v] for v in range(len(families))], unseen, unsettled)


def _uninformative_cells(table: Table, families: list[Family]) -> np.ndarray | None:
    """Variable x row: those that say nothing of their own distribution.

    These are the cells that were set, unless no other cell is left. A cell that was set and not recorded has no
    distribution to be drawn from, so its children are left out too.
    """
    if table.fixed is None:
        return None
    gaps = table.gaps()
    left_out = table.fixed.copy()
    for family in families:
        child = family.child
        parents = list(family.parents)
        has_lost_parent = (left_out[parents] & gaps[parents]).any(axis=0)
        has_free_cell = (~table.fixed[child] & ~gaps[child] & ~has_lost_parent).any()
        left_out[child] = has_lost_parent | (table.fixed[child] & has_free_cell)
    return left_out


def _rows_at(columns: list[np.ndarray], is_wanted: np.ndarray, weights: np.ndarray) -> WeightedRows:
    """All rows, if none is wanted."""
    rows = np.flatnonzero(is_wanted) if is_wanted.any() else np.arange(len(is_wanted))
    return WeightedRows(AtRows(columns, rows), weights[rows], rows)


def _tied_families(families: list[Family], part: Part) -> list[list[Family]]:
    """Each family with a hidden cell is tied to that cell's own family."""
    ties = nx.Graph()
    for family in families:
        members = [member for member in family.members if (part.hidden[member] & part.used[family.child]).any()]
        ties.add_edges_from((family.child, member) for member in members)
    number = {variable: at for at, tied in enumerate(nx.connected_components(ties)) for variable in tied}
    sets: dict[int, list[Family]] = {}
    for family in (family for family in families if family.child in number):
        sets.setdefault(number[family.child], []).append(family)
    return list(sets.values())


class _EM:
    """After `run`, `nodes` holds the estimates and `expected` the rows that they were fitted to."""

    expected: Expected

    def __init__(
        self,
        families: list[Family],
        evidence: Evidence,
        weights: list[np.ndarray],
        design_effect: float,
        part: Part,
        completion: Completion,
        smoothing: float,
        is_mixed: np.ndarray,
    ) -> None:
        is_own = np.zeros((len(evidence.known), 1), bool)
        is_own[[family.child for family in families]] = True
        self._part = Part(part.hidden & is_own, part.used & is_own)
        self._evidence = evidence
        self._weights = weights
        self._design_effect = design_effect
        self._completion = completion
        self._smoothing = smoothing
        self._is_mixed = is_mixed
        self.nodes = [self._first_fit(family) for family in families]

    def _first_fit(self, family: Family) -> Node:
        """On the rows in which the whole family is known. If those are too few, on draws from each column alone."""
        is_used = self._part.used[family.child]
        is_available = is_used & self._evidence.known[list(family.members)].all(axis=0)
        has_enough = is_available.sum() >= family.n_terms + _FEWEST_AVAILABLE_ROWS
        rows = _rows_at(self._completion.values, is_available if has_enough else is_used, self._weights[family.child])
        return self._fitted(family, rows, max(self._smoothing, 1))

    def _fitted(self, family: Family, rows: WeightedRows, smoothing: float) -> Node:
        is_mixed = self._is_mixed[family.child]
        return fit_node(family, rows.values, rows.weights, smoothing, is_mixed, self._design_effect)

    def run(self, deadline: float) -> bool:
        """Whether it converged."""
        has_converged = self._with_these_forms(deadline)
        chosen = [self._with_best_form(node) for node in self.nodes]
        if all(new is old for new, old in zip(chosen, self.nodes, strict=True)):
            return has_converged
        self.nodes = chosen
        return self._with_these_forms(deadline)

    def _with_best_form(self, node: Node) -> Node:
        """The available cases may have been too few to tell, or a biased part. Expected values of the child are no
        evidence, so each group counts only for its rows with a known child."""
        family = _open_to_other_shapes(node.family)
        if not family.categories:
            return node
        rows = self.expected.rows[family.child]
        known_weights = rows.weights * self._evidence.known[family.child, rows.rows]
        if known_weights.sum() < family.n_terms + _FEWEST_AVAILABLE_ROWS:
            return node
        group_of_row = np.unique(family.groups(rows.values), return_inverse=True)[1]
        known_share_of_group = np.bincount(group_of_row, known_weights) / np.bincount(group_of_row, rows.weights)
        weights = rows.weights * known_share_of_group[group_of_row]
        rows = rows._replace(weights=weights).where(weights > 0)
        best = self._fitted(family, rows, self._smoothing)
        return node if best.has_form_of(node) else best

    def _with_these_forms(self, deadline: float) -> bool:
        expectation = Expectation(self.nodes, self._evidence, self._part, self._weights)
        if expectation.is_exact:
            return self._converge(expectation, _LEAST_GAIN, deadline)
        noise = _NOISE_OF_DRAWS * self._design_effect * sum(len(node.coordinates()) for node in self.nodes)
        for _ in range(_MOST_DRAWINGS):
            expectation.draw(self.nodes, self._completion)
            before = expectation.under(self.nodes).log_likelihood
            self._converge(expectation, noise / 10, deadline)
            if self.expected.log_likelihood - before < noise:
                return True
            if time.time() > deadline:
                break
        return False

    def _converge(self, expectation: Expectation, least_gain: float, deadline: float) -> bool:
        """By SQUAREM (Varadhan and Roland 2008): two steps of EM, a longer one along their path, and another of EM.

        `change`, `bend` and `length` are their |r|, |v| and -alpha. The first times the last estimates the distance to
        the optimum.
        """
        longest = float(_STEP_GROWTH)
        history: list[float] = []
        for _ in range(_MOST_CYCLES):
            start = self.nodes
            first = self._maximise(start, expectation.under(start))
            self.expected = expectation.under(first)
            second = self._maximise(first, self.expected)
            self.nodes = second
            change, bend = _path_lengths(start, first, second, self.expected)
            length = max(1.0, change / bend) if bend else 1.0
            history.append(self.expected.log_likelihood)
            is_flat = len(history) > _PATIENCE and np.ptp(history[-_PATIENCE - 1 :]) < least_gain
            if change * length < _TOLERANCE or is_flat:
                return True
            if time.time() > deadline:
                break
            length = min(length, longest)
            with np.errstate(all="ignore"):  # a wild step is refused below
                ahead = [_extrapolated(*path, length) for path in zip(start, first, second, strict=True)]
                expected = expectation.under(ahead)
            if expected.log_likelihood > self.expected.log_likelihood - _MOST_LOSS:
                self.expected = expected
                self.nodes = self._maximise(second, expected)
                if length == longest:
                    longest *= _STEP_GROWTH
            else:
                longest = max(1.0, length / _STEP_GROWTH)
        return False

    def _maximise(self, nodes: list[Node], expected: Expected) -> list[Node]:
        fitted = []
        for node in nodes:
            rows = expected.rows[node.family.child]
            fitted.append(node.refit(rows.values, rows.weights, self._smoothing))
        return fitted


def _open_to_other_shapes(family: Family) -> Family:
    """But to no new curve: the expected rows have only the mean and the spread of a measurement with none."""
    columns = {
        parent: column if parent in family.curved else replace(column, basis=column.basis._replace(knots=()))
        for parent, column in family.parent_columns.items()
    }
    return Family(family.child, family.column, columns)


def _path_lengths(start: list[Node], first: list[Node], second: list[Node], expected: Expected) -> tuple[float, float]:
    """The length of the first step, and of the second's difference from it.

    They are measured by the change in the rows' log-densities, so they are in standard errors, whatever the units.
    """
    change = bend = 0.0
    for path in zip(start, first, second, strict=True):
        rows = expected.rows[path[0].family.child]
        at_start, at_first, at_second = (node.log_density(rows.values) for node in path)
        change += rows.weights @ np.square(at_first - at_start)
        bend += rows.weights @ np.square(at_second - 2 * at_first + at_start)
    return np.sqrt(change), np.sqrt(bend)


def _extrapolated(start: Node, first: Node, second: Node, length: float) -> Node:
    step = first.coordinates() - start.coordinates()
    bend = second.coordinates() - first.coordinates() - step
    return second.at_coordinates(start.coordinates() + 2 * length * step + length**2 * bend)
