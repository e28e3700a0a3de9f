"""The rows that an effect is estimated from."""

from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple, cast

import numpy as np

from .covariates import Covariate
from .dropout import dropout_predictors, related_to
from .g_computation import Design, Estimates, drawn_scores, standardised
from .imputation import filled
from .outcomes import Outcome, RestrictedMean, Target
from .propensity import Among, Propensities
from .strata import means_of_others
from .treatment import Treatment


class EffectSample(NamedTuple):
    treatment: Treatment
    target: Target
    columns: list[Covariate]  # all the others
    design_effects: np.ndarray  # column: how many rows are worth one independent row of it
    clusters: np.ndarray | None  # row, numbered from 0
    strata: dict[Hashable, np.ndarray]  # likewise, for each column that is adjusted for by comparing within its values
    weights: np.ndarray  # row: its sampling weight
    is_counted: np.ndarray  # row: it is in the averages. Of a patient's intervals, only the first is
    is_balanced: bool = False  # the arms are weighted by their propensities
    among: Among = "all"
    subgroups: Covariate | None = None
    cause_draws: Iterator[list[Covariate]] | None = None  # endless; of those `columns` that are hidden causes

    @property
    def has_intervals(self) -> bool:
        """Whether a patient's follow-up comes in several rows."""
        return self.target.goes_on is not None

    def outcome(self) -> Outcome:
        return self.target.outcome(self.weights)

    @property
    def n_rows(self) -> int:
        return len(self.target.variable.values)

    @property
    def names(self) -> list[Hashable]:
        """Of all that can be adjusted for."""
        return [*(column.name for column in self.columns), *self.strata]

    def fewest_events(self) -> float:
        """In any arm: its events or, of a binary target, its rows of the rarer state. Infinite for a mean."""
        rows = self.with_both_ends()
        outcome = rows.outcome()
        if outcome.is_linear:
            return np.inf
        values = rows.treatment.variable.values
        arms = np.zeros(len(values), np.intp) if rows.treatment.is_dose else np.unique(values, return_inverse=True)[1]
        n_events = np.bincount(arms[outcome.rows], outcome.observed * outcome.of_event, arms.max() + 1)
        n_without = np.bincount(arms) - n_events if self.target.is_binary else n_events
        return float(min(n_events.min(), n_without.min()))

    def with_columns(self, names: Collection[Hashable]) -> "EffectSample":
        places = [at for at, column in enumerate(self.columns) if column.name in names]
        return self._replace(
            columns=[self.columns[at] for at in places],
            design_effects=self.design_effects[places],
            strata={name: codes for name, codes in self.strata.items() if name in names},
        )

    def with_both_ends(self) -> "EffectSample":
        """Those that have the treatment and the target, with a usual value in any other gap."""
        rows = np.flatnonzero(~np.isnan(self.treatment.variable.values + self.target.variable.values))
        return self._replace(
            treatment=self.treatment._replace(variable=self.treatment.variable.at(rows)),
            target=self.target.at(rows),
            columns=[column.with_usual_value().at(rows) for column in self.columns],
            clusters=None if self.clusters is None else renumbered(self.clusters[rows]),
            strata={name: renumbered(codes[rows]) for name, codes in self.strata.items()},
            weights=self.weights[rows],
            is_counted=self.is_counted[rows],
            subgroups=self.subgroups and self.subgroups.at(rows),
        )

    def dropout_predictors(self, adjusted: Collection[Hashable], candidates: Collection[Hashable]) -> list[Hashable]:
        """The candidates that are not adjusted for, and explain who left follow-up, if the target is a time."""
        outcome = self.outcome()
        if not isinstance(outcome, RestrictedMean):
            return []
        given = [self.treatment.variable, *self.with_columns(adjusted).columns]
        others = self.with_columns(set(candidates).difference(adjusted)).columns
        return [column.name for column in dropout_predictors(outcome, given, others)]

    def completions(
        self, adjusted: Collection[Hashable], dropout: Collection[Hashable], rng: np.random.Generator
    ) -> Iterator["EffectSample"]:
        """As many as are wanted, or just these rows if nothing needs filling.

        A row with no target is best left out of the regression, and only predicted: drawn targets would pass their own
        model's faults on. They are drawn only if the gaps depend on something that is not `adjusted` for. Likewise a
        censored row gets the rest of its follow-up only if some columns explain the `dropout`.
        """
        fills_target = self._target_gaps_depend_on_others(adjusted)
        has_gaps = any(np.isnan(variable.values).any() for variable in (self.treatment.variable, *self.columns))
        if not (fills_target or has_gaps or dropout or self.cause_draws):
            yield self
            return
        while True:
            drawn = {cause.name: cause for cause in next(self.cause_draws)} if self.cause_draws else {}
            with_causes = self._replace(columns=[drawn.get(column.name, column) for column in self.columns])
            completed = with_causes._completed(fills_target, rng)
            yield completed._followed_up({*adjusted, *dropout}, rng) if dropout else completed

    @property
    def _groupings(self) -> list[np.ndarray]:
        """The strata and the clusters, each once."""
        strata = list(self.strata.values())
        is_new = self.clusters is not None and not any(np.array_equal(self.clusters, codes) for codes in strata)
        return [*strata, cast(np.ndarray, self.clusters)] if is_new else strata

    def _completed(self, fills_target: bool, rng: np.random.Generator) -> "EffectSample":
        ends = [self.treatment.variable, *self.target.stand_ins()]
        design = [Covariate(None, np.log(self.weights))] if np.ptp(self.weights) else []  # it may tell of the gaps too
        variables = filled([*ends, *self.columns, *design], len(ends), self._groupings, rng)
        return self._replace(
            treatment=self.treatment._replace(variable=variables[0]),
            target=Target(variables[1]) if fills_target else self.target,
            columns=variables[len(ends) : len(ends) + len(self.columns)],
        )

    def _followed_up(self, predictors: Collection[Hashable], rng: np.random.Generator) -> "EffectSample":
        """With an end for each row that dropped out, drawn from its hazard given these columns.

        To adjust for them instead would be wrong if the treatment moves them.
        """
        outcome = cast(RestrictedMean, self.outcome())
        scores = drawn_scores(self._design(predictors)._replace(clusters=None), rng)
        variable = self.target.variable._replace(values=outcome.with_drawn_ends(scores, rng).astype(float))
        return self._replace(target=self.target._replace(variable=variable))

    def _target_gaps_depend_on_others(self, adjusted: Collection[Hashable]) -> bool:
        """On another column, or on the target in the cluster's other rows, as when a bad first visit is the last."""
        target = self.target.variable
        is_blank = np.isnan(target.values)
        if not is_blank.any():
            return False
        others = [column for column in self.columns if column.name not in adjusted]
        if self.clusters is not None:
            others += [Covariate(None, own) for own in means_of_others(target.straight(), self.clusters, ~is_blank).T]
        return bool(related_to(is_blank * 1.0, [self.treatment.variable, *self.with_columns(adjusted).columns], others))

    def _design(self, adjusted: Collection[Hashable]) -> Design:
        used = self.with_columns(adjusted)
        columns = used.columns
        if self.subgroups is not None:  # they stand for their column, unless that has more values
            n_subgroups = len(self.subgroups.labels)
            columns = [
                own for own in columns if own.name != self.subgroups.name or len(np.unique(own.values)) > n_subgroups
            ]
        strata = list(used.strata.values())
        return Design(
            self.outcome(),
            self.treatment,
            columns,
            strata,
            self.clusters,
            self.weights,
            self.subgroups,
            self.among != "all",
        )

    def propensities(self, adjusted: Collection[Hashable]) -> Propensities:
        return Propensities.of(self.treatment.arms(), self.with_columns(adjusted).columns, self.weights, self.clusters)

    def estimates(self, adjusted: Collection[Hashable]) -> Estimates:
        balancing = np.ones(self.n_rows)
        shares = self.weights * self.is_counted
        if self.is_balanced or self.among != "all":
            propensities = self.propensities(adjusted)
            shares = shares * propensities.membership(self.among)
            balancing = propensities.balancing(self.among) if self.is_balanced else balancing
        return standardised(self._design(adjusted), balancing, shares)


def renumbered(codes: np.ndarray) -> np.ndarray:
    """From 0, with no number left out."""
    return np.unique(codes, return_inverse=True)[1]
