"""Each column as regression terms that are free of its unit, and the rows in which some columns can be used."""

import copy
from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np

from .._regression.bases import commonest_first, indicators, normal_scores
from .._regression.standardising import standardise
from .column import Column, effect_of_levels
from .interventions import FEWEST_FREE_ROWS
from .kinds import MANY_STATES
from .shaping import with_log_rank_scores
from .table import Table

_MOST_ROWS = 50_000  # that are looked at. A correlation is then known to 0.01, and more rows only cost time


def within_most_rows(table: Table) -> Table:
    """A random sample of a long table. A stride could keep step with the rows of an experiment."""
    if table.n_rows <= _MOST_ROWS:
        return table
    return table.with_rows(np.random.default_rng(0).choice(table.n_rows, _MOST_ROWS, replace=False))


class NormalScores:
    """A column with an order enters by its normal scores, and any other by indicators of its states."""

    def __init__(self, table: Table) -> None:
        self.times = table.schema.times  # to an event; each is held as its scores
        self.table = table = within_most_rows(with_log_rank_scores(table))
        self._is_known = ~table.gaps()  # variable x row
        self._straight: dict[Hashable, np.ndarray] = {}
        self._keeps_units = False
        self._context = [column for column in table.schema.columns if column.is_context]

    @cached_property
    def in_own_units(self) -> "NormalScores":
        """The same, but a measurement enters by its standardised values."""
        terms = copy.copy(self)
        terms._straight = {}
        terms._keeps_units = True
        return terms

    def column(self, name: Hashable) -> Column:
        return self.table.columns[self._variable(name)]

    def values(self, name: Hashable) -> np.ndarray:
        return self.table.values[self._variable(name)]

    def rows(self, observed: Iterable[Hashable], left_alone: Iterable[Hashable] = ()) -> np.ndarray:
        """Those with no gap in the first columns, and in which no experiment set one of the others."""
        is_usable = self._is_known[[self._variable(name) for name in observed]].all(axis=0)
        if self.table.fixed is not None:
            for name in left_alone:
                is_usable &= ~self.table.fixed[self._variable(name)]
        return np.flatnonzero(is_usable)

    def design_effect(self, one: Hashable, other: Hashable) -> float:
        """How many rows are worth one independent row, for the relation of these columns."""
        of_clusters = self.column(one).clustering.design_effect(self.column(other).clustering.correlation)
        return of_clusters + self.effect_of_levels(one, other)

    def effect_of_levels(self, one: Hashable, other: Hashable) -> float:
        """The part of that which the rows no longer show, since the patients' levels were taken out."""
        ends = self.column(one), self.column(other)
        return sum(
            effect_of_levels(own.clustering.cluster_size, own.clustering.correlation, partner.removed_variance)
            for own, partner in (ends, ends[::-1])
        )

    def is_always_set(self, name: Hashable) -> bool:
        fixed = self.table.fixed
        return fixed is not None and int((~fixed[self._variable(name)]).sum()) < FEWEST_FREE_ROWS

    def straight(self, name: Hashable) -> np.ndarray:
        """Row x term. The terms of a gap mean nothing."""
        if name not in self._straight:
            is_known = self._is_known[self._variable(name)]
            values = self.values(name)[is_known]
            if self._keeps_units and self.column(name).is_measurement and name not in self.times:
                known_terms = standardise(values[None]).values.T
            elif self.column(name).has_direction:
                known_terms = normal_scores(values)[:, None]
            else:
                known_terms = indicators(values, commonest_first(values)[:-1][:MANY_STATES])
            self._straight[name] = np.zeros((self.table.n_rows, known_terms.shape[1]))
            self._straight[name][is_known] = known_terms
        return self._straight[name]

    def curved(self, name: Hashable) -> np.ndarray:
        """Row x term: with the square of the normal scores too, where that adds anything."""
        terms = self.straight(name)
        if not self.column(name).has_direction or self.column(name).n_states == 2:
            return terms
        return np.hstack([terms, np.square(terms)])

    def adjusting(self, names: Iterable[Hashable], rows: np.ndarray) -> np.ndarray:
        """Row x term: a constant, and the curved terms of the columns that are allowed for, and any context."""
        context = [standardise(self.values(column.name)[None]).values.T[rows] for column in self._context]
        return np.hstack([np.ones((len(rows), 1)), *(self.curved(name)[rows] for name in names), *context])

    def _variable(self, name: Hashable) -> int:
        return self.table.schema.variables[name]
