"""Structural EM (Friedman 1997), with drawn values in place of expected counts."""

from typing import NamedTuple

import numpy as np

from .._core.blas import one_blas_thread
from .._core.constants import padded
from .._core.runtime import Runtime
from .._core.seeds import seed_of
from .._network.fitting.completion import Completion
from .._network.fitting.families import families_of
from .._network.inference.relevance import Part
from .._network.nodes.choice import fit_node
from .._network.nodes.family import AtRows, Family
from .._network.nodes.node import Node
from .._scores.gaussian.copies import refuse_collinear
from .._search import effort, learners
from .._search.problem import Problem
from .._table.edge_matrices import pair_matrix
from .._table.table import Table
from .input import Input
from .observed_arcs import MUCH_BLANK, ObservedCells
from .preparation import problem_of

_SMOOTHING = 1.0
_LAST_ROUNDS = 4  # of the search on the last completed table; more gain nothing
_PRIOR_LENIENCY = 10  # the sparse prior's charge is multiplied by each end's share of known cells, to this power
_PENALTY_LENIENCY = 3  # likewise the score's penalty, by the table's share
_LEAST_SHARE_OF_PENALTY = 0.8  # below, noise would fill the graph
_FIRST_SWEEPS = 3  # of the regressions that start the emptiest columns, which may be one another's predictors
_SWEEPS_OF_NEW_ROWS = 6  # their draws start from each column alone, and need a few to fit the rest of the row


class _Effort(NamedTuple):
    fewest_rounds: int
    rounds_if_all_blank: int  # beyond those
    fits: int  # in a round
    sweeps: int  # of drawing, after each fit


_EFFORT = _Effort(fewest_rounds=4, rounds_if_all_blank=30, fits=2, sweeps=1)
_MIXED_EFFORT = _Effort(fewest_rounds=2, rounds_if_all_blank=10, fits=1, sweeps=2)  # logistic fits are slow


class StructuralEM:
    """`given` holds the latest completed table, and `parents` the graph that it was drawn from."""

    def __init__(self, given: Input, unscaled: Table, runtime: Runtime) -> None:
        """`unscaled` is the given table before any column became normal scores."""
        table = given.table
        self._unscaled = unscaled
        self._runtime = runtime
        self._rng = np.random.default_rng(seed_of(given.recipe.random_state))
        self._completion = Completion(table, self._rng)
        self._gaps = self._completion.gaps
        self._observed = ObservedCells(given, runtime)
        self._is_mixed = np.full(len(table.names), table.score_kind == "mixed")
        self._effort = _MIXED_EFFORT if table.score_kind == "mixed" else _EFFORT
        self._refuses_exact_fits = given.policy.refuses_exact_fits
        self.given = given.on_part(self._completion.table())
        self.parents: list[list[int]] = []  # empty until the first search
        self._nodes: dict[int, Node] = {}  # of the latest draws, by child
        self._edges = None
        if given.recipe.named_super_structure is None:
            self._edges = pair_matrix("super_structure", given.recipe.super_structure, table.names)
            self._edges[*given.constraints.required.T] = True

    def last_problem(self) -> Problem:
        return self._problem()._replace(most_rounds=_LAST_ROUNDS)

    def _problem(self, is_lenient: bool = False) -> Problem:
        """On the completed table, from the latest graph.

        Draws hide part of an absent arc's gain, so a lenient problem charges less. `supported` makes up for that.
        """
        given = self.given
        shares_of_charge = None
        if is_lenient:
            known_shares = 1 - self._gaps.mean(axis=1)
            shares_of_charge = known_shares**_PRIOR_LENIENCY
            share_of_penalty = max(_LEAST_SHARE_OF_PENALTY, known_shares.mean() ** _PENALTY_LENIENCY)
            given = given.on_part(given.table, share_of_penalty)
        problem = problem_of(given, self._runtime, shares_of_charge)
        return problem._replace(rng=self._rng, first_graph=padded(self.parents) if self.parents else None)

    @one_blas_thread
    def run(self) -> None:
        blank_shares = self._gaps.mean(axis=1)
        # One empty column needs many rounds, however full the others are.
        difficulty = max(blank_shares.mean(), blank_shares.max() ** 2)
        n_rounds = self._effort.fewest_rounds + round(self._effort.rounds_if_all_blank * difficulty)
        with self._runtime.time_share(effort.EM_SHARE):
            with self._runtime.time_share(effort.FIRST_FILLING_SHARE):
                self._start(np.flatnonzero(blank_shares >= MUCH_BLANK))
            for number in self._runtime.progress("Filling gaps", "rounds", iterable=range(n_rounds)):
                if self._runtime.is_late():
                    break
                problem = self._problem(is_lenient=True)._replace(most_rounds=1)
                if self._edges is not None:
                    problem = problem.within(self._edges | self._edges.T)
                self.parents = learners.perm(problem, learners.Strategy("auto", True)).parents
                if number == n_rounds - 1:
                    self.parents = self.supported(self.parents)
                self._redraw()

    def supported(self, parents: list[list[int]]) -> list[list[int]]:
        """Without the arcs that the observed cells do not bear out.

        A sum of columns shows only on the rows that have them all, so it is sought here, where a family points to one.
        It would otherwise lose an arc in silence, since an exact fit has no score.
        """
        if self._refuses_exact_fits:
            for child, members in enumerate(parents):
                refuse_collinear(self._unscaled, [child, *members])
        return self._observed.supported(self.given.table, parents)

    def completed(self, whole: Table) -> Table:
        """A table that has the same columns and more rows, with its gaps drawn from the latest graph."""
        completion = Completion(whole, self._rng)
        families, used = self._families_to_draw_from(completion.gaps, whole)
        nodes = [
            self._nodes.get(family.child) or self._fit(family, self._observed.informative_rows(family.child))
            for family in families
        ]
        for _ in range(_SWEEPS_OF_NEW_ROWS):
            completion.redraw(nodes, used, completion.gaps)
        return completion.table()

    def _start(self, emptiest: np.ndarray) -> None:
        """Draw these columns from regressions on their own observed rows, as chained equations do.

        Draws from a column alone would drown its edges: with 95% blank, a correlation of 0.95 becomes 0.05.
        """
        families = []
        for child in emptiest.tolist():
            if self._runtime.is_late():
                break
            predictors = self._observed.predictors(self.given.table, child)
            if predictors:
                families.append(Family.of(self.given.table.columns, child, predictors))
        for _ in range(_FIRST_SWEEPS):
            for family in families:
                if not self._runtime.is_late():
                    node = self._fit(family, self._observed.informative_rows(family.child))
                    self._completion.redraw([node], ~self._gaps, self._gaps)
        self.given = self.given._replace(table=self._completion.table())

    def _redraw(self) -> None:
        table = self.given.table
        families, used = self._families_to_draw_from(self._gaps, table)
        is_fitted = used if table.fixed is None else used & ~table.fixed
        for _ in range(self._effort.fits):
            if not self._runtime.is_late():
                self._nodes = {family.child: self._fit(family, is_fitted[family.child]) for family in families}
                for _ in range(self._effort.sweeps):
                    self._completion.redraw(list(self._nodes.values()), used, self._gaps)
        self.given = self.given._replace(table=self._completion.table())

    def _families_to_draw_from(self, gaps: np.ndarray, table: Table) -> tuple[list[Family], np.ndarray]:
        """Those of the latest graph that have gaps, parents first, and variable x row for where each is used.

        A gap with no known descendant informs no fit and no other draw. It would only slow EM down.
        """
        families = families_of(table, self.parents, self._is_mixed)
        is_set = None if table.fixed is None else table.fixed & ~gaps
        used = Part.for_likelihood(families, ~gaps, is_set).used
        has_gaps = gaps.any(axis=1)
        return [family for family in families if has_gaps[list(family.members)].any()], used

    def _fit(self, family: Family, is_wanted: np.ndarray) -> Node:
        """On the wanted rows or, for a column that was always set, on its known cells."""
        rows = np.flatnonzero(is_wanted if is_wanted.any() else ~self._gaps[family.child])
        values = AtRows(self._completion.values, rows)
        return fit_node(family, values, np.ones(len(rows)), _SMOOTHING, self._is_mixed[family.child])


class BorrowedDraws:
    """In place of `StructuralEM`, where one on other rows has drawn the gaps already."""

    def __init__(self, given: Input, completed: Table, runtime: Runtime) -> None:
        self._runtime = runtime
        table = given.table
        gaps = table.gaps()
        self._known_shares = 1 - gaps.mean(axis=1)
        self._observed = ObservedCells(given, runtime)
        # A column that is empty or constant in these rows has no gaps to speak of, and so takes no draws.
        as_they_are = np.flatnonzero(~gaps.any(axis=1)).tolist()
        self.given = given._replace(table=completed.with_values({v: table.values[v] for v in as_they_are}))

    def last_problem(self) -> Problem:
        """The draws favour the graph that they came from, so other arcs at columns with gaps are charged less."""
        return problem_of(self.given, self._runtime, self._known_shares**_PRIOR_LENIENCY)

    def supported(self, parents: list[list[int]]) -> list[list[int]]:
        return self._observed.supported(self.given.table, parents)
