"""The rows that an effect is estimated from."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .filling import filled
from .standardisation import Estimates, standardised
from .target import Target
from .treatment import Treatment
from .variables import Variable


class Rows(NamedTuple):
    treatment: Treatment
    target: Target
    columns: list[Variable]  # all the others
    design_effects: np.ndarray  # column: how many rows are worth one independent row of it
    units: np.ndarray | None  # row, numbered from 0

    @property
    def n_rows(self) -> int:
        return len(self.target.variable.values)

    @property
    def has_gaps(self) -> bool:
        variables = [self.treatment.variable, self.target.variable, *self.columns]
        return any(np.isnan(variable.values).any() for variable in variables)

    def fewest_events(self) -> float:
        """In any arm: its events or, of a binary target, its rows of the rarer state. Infinite for a mean."""
        rows = self.with_both_ends()
        outcome = rows.target.outcome()
        if outcome.is_linear:
            return np.inf
        values = rows.treatment.variable.values
        arms = np.zeros(len(values), np.intp) if rows.treatment.is_dose else np.unique(values, return_inverse=True)[1]
        n_events = np.bincount(arms[outcome.rows], outcome.observed)
        return min(n_events.min(), (np.bincount(arms) - n_events).min()) if self.target.is_binary else n_events.min()

    def with_columns(self, is_kept: np.ndarray) -> "Rows":
        columns = [column for column, kept in zip(self.columns, is_kept, strict=True) if kept]
        return self._replace(columns=columns, design_effects=self.design_effects[is_kept])

    def with_both_ends(self) -> "Rows":
        """Those that have the treatment and the target, with a usual value in any other gap."""
        rows = np.flatnonzero(~np.isnan(self.treatment.variable.values + self.target.variable.values))
        return self._replace(
            treatment=self.treatment._replace(variable=self.treatment.variable.at(rows)),
            target=self.target.at(rows),
            columns=[column.with_usual_value().at(rows) for column in self.columns],
            units=None if self.units is None else np.unique(self.units[rows], return_inverse=True)[1],
        )

    def completed(self, rng: np.random.Generator) -> "Rows":
        ends = [self.treatment.variable, *self.target.stand_ins()]
        variables = filled([*ends, *self.columns], len(ends), rng)
        return self._replace(
            treatment=self.treatment._replace(variable=variables[0]),
            target=self.target if self.target.follow_up else Target(variables[1]),
            columns=variables[len(ends) :],
        )

    def estimates(self, adjusted: frozenset[Hashable]) -> Estimates:
        columns = [column for column in self.columns if column.name in adjusted]
        return standardised(self.target.outcome(), self.treatment, columns, self.units)
