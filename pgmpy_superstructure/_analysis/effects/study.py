"""A study with a treatment: what naming it tells the search, and the rows from which its effect is estimated."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

import networkx as nx
import numpy as np
import pandas as pd

from ..._core.messages import advice, listed, option
from ..._core.notices import InputError, notify
from ..._core.seeds import generator_of
from ..._network.graphs.result import LearnedArcs
from ..._table.column import MISSING_STATE, Column
from ..._table.constraints import ROOT_TIER, comes_before
from ..._table.follow_up import FollowUp
from ..._table.spells import Spells
from ..edges.reported import Edges
from ..study import Study
from .adjustment import EffectOptions, EffectQuestion
from .back_doors import drawn_question
from .cautions import warn_of_confounding, warn_of_doubts
from .confounders import with_strata
from .covariates import Covariate
from .directions import Directions
from .estimation import TreatmentEffect, estimate_effect
from .hidden_confounders import with_hidden_confounders
from .options import as_asked, check_options
from .outcomes import Target
from .references import with_control_first, with_event_last
from .sample import EffectSample, renumbered
from .screening import require_adjustable
from .treatment import FEWEST_ROWS_AN_ARM, MOST_ARMS, Treatment

COMES_LAST = "is a time to an event, which comes after all else"
_FEWEST_ROWS = 10
_FEWEST_CLUSTERS_AN_ARM = 2  # one says nothing of how clusters vary


class EffectStudy(NamedTuple):
    """`rows` is read before the long work, so that a treatment that cannot be studied is refused at once."""

    question: EffectQuestion
    rows: EffectSample
    places: np.ndarray  # of those rows in the study's table

    @classmethod
    def of(cls, study: Study, treatment: Hashable, target: Hashable, options: EffectOptions) -> "EffectStudy":
        study = study.for_regressions()
        table = study.given.table
        _check(study, treatment, target)
        check_options(study, treatment, target, options)
        ends = [table.schema.variables[treatment], table.schema.variables[target]]
        others = [v for v in np.flatnonzero(~table.without_survival().constant).tolist() if v not in ends]
        question = _question(study, treatment, target, others, options)
        if study.given.recipe.network is not None:
            question = drawn_question(study, question, options.by)
        rows, places = _rows(study, ends[0], ends[1], others, options.reference)
        rows = as_asked(rows, question, options.by)
        rows = with_strata(rows, places, study, question)
        require_adjustable(question, rows)
        return cls(question, rows, places)

    def with_hidden_causes(self, study: Study, edges: Edges) -> "EffectStudy":
        if self.question.omitted is not None:
            return self
        return EffectStudy(*with_hidden_confounders(*self, study, edges), self.places)

    def effect(self, study: Study, edges: Edges, graphs: list[LearnedArcs], deadline: float) -> TreatmentEffect:
        """`graphs` are the replicates', or else just the single network."""
        rng = generator_of(study.given.recipe.random_state)
        if self.question.omitted is None:
            directions = Directions(self.question, edges.terms, edges.given.constraints.allowed, edges.background)
            omitted = directions.omissions(graphs, rng)
        else:
            omitted = [self.question.omitted]
        times = [name for name in study.given.table.schema.times if name != self.question.target]
        drawn = [own | dict.fromkeys(times, COMES_LAST) for own in omitted]
        causes = nx.ancestors(nx.restricted_view(edges.dag, [self.question.treatment], []), self.question.target)
        effect = estimate_effect(self.question, self.rows, drawn, causes, rng, deadline)
        warn_of_doubts(self.question, self.rows, effect, has_bootstrap=len(graphs) > 1)
        if edges.are_confounded(self.question.treatment, self.question.target):
            warn_of_confounding(self.question)
        return effect


def with_treatment_first(study: Study, treatment: Hashable, target: Hashable) -> Study:
    given = study.given
    variables = given.table.schema.variables
    is_barred = np.zeros_like(given.constraints.allowed)  # [child, parent]
    is_barred[variables[treatment], variables[target]] = True
    constraints = given.constraints.without_arcs(is_barred, given.table.names, "put the target before the treatment")
    return study._replace(given=given._replace(constraints=constraints, precedence=(treatment, target)))


def _question(
    study: Study, treatment: Hashable, target: Hashable, others: list[int], options: EffectOptions
) -> EffectQuestion:
    table = study.given.table
    tiers = study.given.recipe.tiers
    allowed = study.given.constraints.allowed  # [child, parent]
    t = table.schema.variables[treatment]
    calendar = [] if table.schema.timeline is None else table.schema.timeline.calendar.names
    earlier, later, unsettled = set[Hashable](), set[Hashable](), set[Hashable]()
    for v in others:
        name = table.names[v]
        tier = tiers.get(name, math.nan)  # with no tier, no comparison holds
        column = table.columns[v]
        is_own_past = column.lag > 0 and column.source in (treatment, target)
        if name in calendar:
            earlier.add(name)
        elif column.is_past and treatment in table.schema.traits:  # which it may have moved from the start
            later.add(name)
        elif is_own_past or column.is_context or comes_before(name, treatment, tiers) or name == options.by:
            earlier.add(name)
        elif tier > tiers.get(target, math.nan) or (allowed[v, t] and not allowed[t, v]):
            later.add(name)
        elif allowed[v, t]:
            unsettled.add(name)
    after_target = frozenset(name for name in later if tiers.get(name, math.nan) > tiers.get(target, math.nan))
    is_randomised = tiers.get(treatment) == ROOT_TIER or not allowed[t].any()
    return EffectQuestion(
        treatment,
        target,
        frozenset(earlier),
        frozenset(later),
        frozenset(unsettled),
        after_target,
        frozenset(name for name in later if tiers.get(name, math.nan) > tiers.get(treatment, math.nan) > ROOT_TIER),
        frozenset(column.name for column in table.columns if not column.is_context),
        is_randomised,
        options.among,
    )


def _check(study: Study, treatment: Hashable, target: Hashable) -> None:
    given = study.given
    schema = given.table.schema
    if treatment == target:
        raise InputError(f"{target!r} cannot be both the treatment and the target. Name two columns.")
    if treatment in study.roles.names:
        raise InputError(
            f"{treatment!r} is part of a time to an event, which has no effects. Choose another treatment."
        )
    if schema[schema.number(option("treatment"), treatment)].is_past:
        raise InputError(f"The treatment must be a column, not {treatment!r}. Its effect is given at each lag.")
    required = nx.DiGraph([(schema.names[parent], schema.names[child]) for child, parent in given.constraints.required])
    required.add_nodes_from([treatment, target])
    tier = given.recipe.tiers.get(target)
    is_earlier = tier is not None and (tier == ROOT_TIER or tier < given.recipe.tiers.get(treatment, tier))
    if is_earlier or nx.has_path(required, target, treatment):
        raise InputError(
            f"The treatment {treatment!r} must come before the target {target!r}, but the roots, tiers or required "
            "edges put the target first. Change one of the two."
        )


def _rows(
    study: Study, t: int, y: int, others: list[int], reference: Mapping[Hashable, Any]
) -> tuple[EffectSample, np.ndarray]:
    """`t` and `y` are the variables of the treatment and the target."""
    table = study.given.table
    target = _target(study, y, reference)
    given = Covariate.of(_without_blank_state(table.columns[t]), study.raw[table.names[t]])
    is_used = np.ones(table.n_rows, bool) if table.fixed is None else ~table.fixed[y]
    if target.follow_up:  # a censored time cannot be filled in
        is_used &= ~np.isnan(target.variable.values)
    has_both = is_used & ~np.isnan(given.values + target.variable.values)
    treatment = _treatment(given.at(has_both), target.variable.name)
    treatment = with_control_first(treatment, reference, _has_own_order(study, t))
    if not treatment.is_dose:
        is_used &= np.isnan(given.values) | np.isin(given.values, treatment.levels)
        _require_clusters(treatment, None if table.clusters is None else table.clusters[has_both])
    rows = np.flatnonzero(is_used)
    treatment = treatment._replace(variable=given.at(rows))
    target = target.at(rows)
    clusters = None if table.clusters is None else renumbered(table.clusters[rows])
    is_first = np.ones(len(rows), bool)
    if target.follow_up:
        spells = study.spells().at(rows)
        target = _with_shared_horizon(target, spells, treatment, study.given.recipe.horizon is not None)
        if table.n_intervals is not None:
            by_patient = pd.Series(spells.times).groupby(clusters)
            is_first = spells.times == by_patient.transform("min").to_numpy()
            target = target._replace(goes_on=spells.times < by_patient.transform("max").to_numpy())
    columns = [Covariate.of(table.columns[v], study.raw[table.names[v]]).at(rows) for v in others]
    design_effects = np.array([table.columns[v].clustering.design_effect() for v in others])
    return EffectSample(
        treatment, target, columns, design_effects, clusters, {}, table.row_weights[rows], is_first
    ), rows


def _has_own_order(study: Study, v: int) -> bool:
    column = study.given.table.columns[v]
    return bool(column.levels) or column.is_ordered or column.name in (study.given.recipe.state_names or ())


def _without_blank_state(column: Column) -> Column:
    return replace(column, states=tuple(state for state in column.states if state != MISSING_STATE))


def _target(study: Study, y: int, reference: Mapping[Hashable, Any]) -> Target:
    table = study.given.table
    column = table.columns[y]
    if column.follow_up:
        codes = np.where(table.gaps(np.array([y]))[0], np.nan, table.values[y])
        return Target(Covariate(column.name, codes), column.follow_up)
    variable = Covariate.of(_without_blank_state(column), study.raw[column.name], are_amounts=True)
    if not variable.has_order:
        raise InputError(
            f"The target {column.name!r} has the states {listed(variable.labels)}, in no order, so no one difference "
            f"gives an effect on it. Merge them into two, or give their order with {advice('kinds', '--ordered')}."
        )
    return Target(with_event_last(variable, reference, _has_own_order(study, y)))


def _treatment(variable: Covariate, target: Hashable) -> Treatment:
    """`variable` is in the rows that have the target too."""
    treatment = Treatment.of(variable)
    if len(variable.values) < _FEWEST_ROWS or len(treatment.levels) < 2:
        raise InputError(
            f"The treatment {variable.name!r} is an identifier, hardly varies, or is known together with {target!r} in "
            f"fewer than {_FEWEST_ROWS} rows. It needs two values with {FEWEST_ROWS_AN_ARM} rows each. Choose another."
        )
    if len(treatment.levels) > MOST_ARMS:
        raise InputError(
            f"The treatment {variable.name!r} has {len(treatment.levels)} states, and may have {MOST_ARMS}. Merge some."
        )
    rare = treatment._replace(levels=np.setdiff1d(variable.values, treatment.levels))
    if len(rare.levels) and not treatment.is_dose:
        notify(
            "rare_arm",
            f"Fewer than {FEWEST_ROWS_AN_ARM} rows have {variable.name!r} = {listed(rare.labels())}, so the effect "
            "leaves those rows out.",
            columns=[variable.name],
        )
    return treatment


def _require_clusters(treatment: Treatment, clusters: np.ndarray | None) -> None:
    if clusters is None:
        return
    for level, label in zip(treatment.levels, treatment.labels(), strict=True):
        if len(np.unique(clusters[treatment.variable.values == level])) < _FEWEST_CLUSTERS_AN_ARM:
            raise InputError(
                f"Only one group has {treatment.variable.name!r} = {label!r}, so that effect cannot be told from the "
                "group's own. Drop those rows, or merge arms."
            )


def _with_shared_horizon(target: Target, spells: Spells, treatment: Treatment, is_declared: bool) -> Target:
    """No later than the end of an arm's follow-up, unless that arm ended in an event."""
    follow_up = cast(FollowUp, target.follow_up)
    horizon = follow_up.horizon
    for level in () if treatment.is_dose else treatment.levels:
        is_in_arm = treatment.variable.values == level
        end = spells.times[is_in_arm].max()
        if not (spells.is_event | spells.is_competing)[is_in_arm & (spells.times == end)].all():
            horizon = min(horizon, end)
    if is_declared and horizon < follow_up.horizon:
        raise InputError(
            f"{option('horizon')} is {follow_up.horizon:g}, but follow-up ends at {horizon:g} in an arm of "
            f"{treatment.variable.name!r}. Choose no more than that."
        )
    event_times = follow_up.event_times[follow_up.n_survived(target.variable.values[spells.is_event])]
    if not (event_times < horizon).any():
        raise InputError(
            f"The arms of {treatment.variable.name!r} are compared up to {horizon:g}, and no event comes before then. "
            "Drop an arm that ends early or, if all rows were seen at one time, make the status a plain target."
        )
    return target._replace(follow_up=follow_up._replace(horizon=float(horizon)))
