"""The rows that an effect is estimated from."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
from scipy import special

from .._edges.dependence import dependence
from .filling import filled
from .standardisation import Estimates, standardised
from .target import Target
from .treatment import Treatment
from .variables import Variable

_FALSE_ALARM = 0.01  # the chance that a target's gaps seem to depend on some column, when they do not


class Rows(NamedTuple):
    treatment: Treatment
    target: Target
    columns: list[Variable]  # all the others
    design_effects: np.ndarray  # column: how many rows are worth one independent row of it
    units: np.ndarray | None  # row, numbered from 0

    @property
    def n_rows(self) -> int:
        return len(self.target.variable.values)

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

    def with_columns(self, names: Collection[Hashable]) -> "Rows":
        places = [at for at, column in enumerate(self.columns) if column.name in names]
        return self._replace(columns=[self.columns[at] for at in places], design_effects=self.design_effects[places])

    def with_both_ends(self) -> "Rows":
        """Those that have the treatment and the target, with a usual value in any other gap."""
        rows = np.flatnonzero(~np.isnan(self.treatment.variable.values + self.target.variable.values))
        return self._replace(
            treatment=self.treatment._replace(variable=self.treatment.variable.at(rows)),
            target=self.target.at(rows),
            columns=[column.with_usual_value().at(rows) for column in self.columns],
            units=None if self.units is None else np.unique(self.units[rows], return_inverse=True)[1],
        )

    def completions(self, n_completions: int, adjusted: Collection[Hashable], rng: np.random.Generator) -> list["Rows"]:
        """Just these rows, if nothing needs filling.

        A row with no target is best left out of the regression, and only predicted: drawn targets would pass their own
        model's faults on. They are drawn only if the row's unit has the other treatment too, so that the two stay
        paired, or if the gaps depend on a column that is not `adjusted` for.
        """
        is_paired = self.units is not None and self.treatment.varies_within(self.units)
        has_target_gaps = np.isnan(self.target.variable.values).any()
        fills_target = bool(has_target_gaps) and (is_paired or self._target_gaps_depend_on_others(adjusted))
        variables = [self.treatment.variable, *self.columns]
        if not (fills_target or any(np.isnan(variable.values).any() for variable in variables)):
            return [self]
        return [self._completed(fills_target, rng) for _ in range(n_completions)]

    def _completed(self, fills_target: bool, rng: np.random.Generator) -> "Rows":
        ends = [self.treatment.variable, *self.target.stand_ins()]
        variables = filled([*ends, *self.columns], len(ends), self.units, rng)
        return self._replace(
            treatment=self.treatment._replace(variable=variables[0]),
            target=Target(variables[1]) if fills_target else self.target,
            columns=variables[len(ends) :],
        )

    def _target_gaps_depend_on_others(self, adjusted: Collection[Hashable]) -> bool:
        is_blank = np.isnan(self.target.variable.values)
        others = [column for column in self.columns if column.name not in adjusted]
        if not others:
            return False
        given = [self.treatment.variable, *self.with_columns(adjusted).columns]
        terms = np.hstack([np.ones((self.n_rows, 1)), *(own.with_usual_value().straight() for own in given)])
        statistics = [dependence(is_blank[:, None] * 1.0, own.with_usual_value().straight(), terms) for own in others]
        return max(statistics) > special.chdtri(1, _FALSE_ALARM / len(others))

    def estimates(self, adjusted: frozenset[Hashable]) -> Estimates:
        columns = self.with_columns(adjusted).columns
        return standardised(self.target.outcome(), self.treatment, columns, self.units)
