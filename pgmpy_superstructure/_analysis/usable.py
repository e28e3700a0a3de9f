"""The study of those columns of a table that can be used. `analyze` sets the others aside, and says so."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import cast

import networkx as nx
import numpy as np
import pandas as pd

from .._core.messages import listed, option
from .._core.notices import InputError, collecting_notices, notify
from .._core.runtime import Runtime
from .._learn.drawn import require_fitting
from .._learn.input import cleaned
from .._learn.recipe import Recipe
from .._learn.roles import dates_in, roles_in
from .._network.graphs.drawn import DrawnGraph
from .._scores.gaussian.collinearity import Redundant
from .._scores.gaussian.copies import copied_pairs, refuse_collinear
from .._table.checks.monotone import cut_into, ordered_alike, ranked
from .._table.checks.unusable import equal_categories, restating, unusable_as
from .._table.kinds import MANY_STATES, holds_dates
from .._table.schema import Roles
from .._table.table import Table
from .effects.adjustment import EffectOptions
from .study import Copies, Study


class UsableColumns:
    """`study` holds the columns that are left so far.

    The target and the treatment are never set aside, nor is an end of a required edge or a column that an experiment
    set. Of columns that fix one another, the one that is declared to come first is the last to go.
    Under a drawn graph, just its own columns stay. A target may be named by its column of events.
    `data` is the table once it is `cleaned`.
    """

    def __init__(
        self, data: pd.DataFrame, recipe: Recipe, target: Hashable, treatment: Hashable, effect_options: EffectOptions
    ) -> None:
        asked = [target, treatment, effect_options.by]
        data, recipe = cleaned(data, replace(recipe, asked=asked, target=target))
        self.effect_options = effect_options
        self.data = data
        self._roles = roles_in(data, recipe)
        if recipe.network is not None:
            self._roles, recipe = _for_network(self._roles, data, recipe)
        self._recipe = recipe
        survival = self._roles.survival
        self.target = survival.time if survival and target == survival.event else target
        self.treatment = treatment
        self._needed = {*asked, *self._roles.names, *recipe.indispensable}
        self._needed.update(recipe.network.columns if recipe.network else ())
        self._tiers = recipe.tiers
        self._reasons = {} if recipe.network else self._unusable_columns()  # by column that is set aside
        self._unusable = list(self._reasons)
        self._originals: dict[Hashable, Hashable] = {}  # by copy of a category; the model still reads these
        self._mere_transformations: set[Hashable] = set()  # of which the list of columns says enough
        if recipe.network is None:
            self._find_redundant_columns()
        self.study = self._read_in_time()
        if recipe.network is not None:
            require_fitting(self.study.given)

    def _find_redundant_columns(self) -> None:
        """Copies are sought before any row is dropped, since their gaps are not to cost rows."""
        recipe = self._recipe
        survey = replace(recipe, missing="keep") if recipe.missing == "drop" and not recipe.objects else recipe
        with collecting_notices(silently=True):
            table = self._read(survey).given.table
        self._find_copied_measurements(table)
        self._find_totals(table)
        self._find_copied_categories(table)
        ranks = self._ranks(table)
        self._find_giveaways(table, ranks)
        self._find_copies_in_order(table, ranks)
        self._announce({name: why for name, why in self._reasons.items() if name not in self._mere_transformations})

    def do_without(self, redundant: Redundant) -> None:
        """Set aside one of the columns that a search found to fix one another."""
        schema = self.study.given.table.schema
        columns = sorted((schema[schema.variables[name]] for name in redundant.reasons), key=lambda own: own.lag)
        by_source: dict[Hashable, str] = {}
        for column in (own for own in columns if not own.is_context):
            by_source.setdefault(column.source, redundant.reasons[column.name])
        redundant = Redundant(str(redundant), by_source)
        name = self._spare_column(redundant)
        self._reasons[name] = redundant.reasons[name]
        self._announce({name: redundant.reasons[name]})
        with collecting_notices(silently=True):  # the first reading gave them all
            self.study = self._read_in_time()

    def _standing(self, name: Hashable) -> tuple[bool, float]:
        """Of columns that fix one another, the one with the highest stays."""
        return name in self._needed, -self._tiers.get(name, math.inf)

    def _spare_column(self, redundant: Redundant) -> Hashable:
        """If all are needed, their error stands."""
        for name in sorted(redundant.reasons, key=self._standing):
            if name not in self._needed and name not in self._reasons:
                return name
        raise redundant

    def _unusable_columns(self) -> dict[Hashable, str]:
        with_states = self._recipe.state_names if isinstance(self._recipe.state_names, Mapping) else ()
        declared = {*with_states, *dates_in(self.data, self._recipe, self._roles)}
        reasons = {}
        for name, cells in self.data.items():
            reason = unusable_as(cells)
            if reason and name not in self._needed and (name not in declared or cells.isna().all()):
                reasons[name] = reason
        if len(reasons) == self.data.shape[1]:
            found = "; ".join(f"{name!r} is {reason}" for name, reason in list(reasons.items())[:5])
            raise InputError(f"No column can be used: {found}. Convert some to numbers or categories.")
        return reasons

    def _find_copied_measurements(self, table: Table) -> None:
        for variables in nx.connected_components(nx.Graph(map(tuple, copied_pairs(table, Runtime())))):
            fullest_first = sorted(variables, key=lambda v: (-len(table.observed(v)), v))
            self._set_copies_aside(table, fullest_first)

    def _find_totals(self, table: Table) -> None:
        """In the columns' own units. The search would miss a total of skewed columns, whose scales it changes."""
        while True:
            try:
                refuse_collinear(table, [v for v in table.measurements if table.names[v] not in self._reasons])
                return
            except Redundant as redundant:
                if self._needed.issuperset(redundant.reasons):
                    return
                name = self._spare_column(redundant)
                self._reasons[name] = redundant.reasons[name]
            except InputError:  # shared outliers, which are for the search to judge
                return

    def _find_copied_categories(self, table: Table) -> None:
        """Two copies would share their edges between them, and each edge would look half as strong as it is."""
        for variables in equal_categories(table):
            for copy, original in self._set_copies_aside(table, variables).items():
                would_cost_rows = self._recipe.missing == "drop" and self.data[copy].hasnans
                gives_target_away = original == self.target
                if not (would_cost_rows or gives_target_away) and self._roles.time is None:
                    self._originals[copy] = original

    def _ranks(self, table: Table) -> dict[int, np.ndarray]:
        """By variable, for those that are left and have an order."""
        columns = {
            v: ranked(self.data[column.name], column)
            for v, column in enumerate(table.schema.columns)
            if column.name not in self._reasons and not table.constant[v]
        }
        return {v: ranks for v, ranks in columns.items() if ranks is not None}

    def _find_giveaways(self, table: Table, ranks: dict[int, np.ndarray]) -> None:
        """The columns that restate a status, or that a target of unordered classes was cut from."""
        found: dict[int, str] = {}
        if table.schema.survival is not None:
            status = next(iter(table.schema.events))
            found |= dict.fromkeys(restating(self.data[status], table), f"a copy of {status!r}")
        y = table.schema.variables.get(self.target)
        if y is not None and y not in ranks and table.columns[y].n_states <= MANY_STATES:
            classes = np.where(table.gaps(np.array([y]))[0], np.nan, table.values[y])
            found |= dict.fromkeys(cut_into(classes, ranks), _cut_from(self.target))
        for v, reason in found.items():
            if table.names[v] not in {*self._needed, *self._recipe.declared.typed}:
                self._reasons[table.names[v]] = reason

    def _find_copies_in_order(self, table: Table, ranks: dict[int, np.ndarray]) -> None:
        """Such as a column and its logarithm. One that merely groups another's values counts only beside an outcome."""
        outcomes = {self.target, *table.schema.times}
        copies = nx.Graph()
        for one, other, is_coarser in ordered_alike(
            {v: ranks[v] for v in ranks if table.names[v] not in self._reasons}
        ):
            names = {table.names[one], table.names[other]}
            spare = names.difference(self._needed, self._recipe.declared.typed)
            if not is_coarser:
                copies.add_edge(one, other)
            elif spare and names & outcomes:
                self._reasons[spare.pop()] = _cut_from((names & outcomes).pop())
        for variables in nx.connected_components(copies):
            originals = self._set_copies_aside(table, sorted(variables, key=lambda v: (-len(table.observed(v)), v)))
            self._mere_transformations.update(copy for copy in originals if self._costs_nothing(copy, originals[copy]))

    def _costs_nothing(self, copy: Hashable, original: Hashable) -> bool:
        """Whether no value, and nothing that the caller asked or declared, goes with this copy."""
        has_own_values = (self.data[copy].notna() & self.data[original].isna()).any()
        return not (
            has_own_values or self._has_given_edges or {copy, original}.intersection(self._recipe.declared.placed)
        )

    @property
    def _has_given_edges(self) -> bool:
        return self._recipe.named_super_structure is None or bool(self._recipe.arc_probabilities)

    def _set_copies_aside(self, table: Table, variables: list[int]) -> dict[Hashable, Hashable]:
        """Of these equal columns, the first of the highest standing stays. Returns it for each that goes."""
        kept = max(variables, key=lambda v: self._standing(table.names[v]))
        original = table.names[kept]
        originals = {}
        for v in variables:
            name = table.names[v]
            if v == kept or name in self._needed:
                continue
            is_blank, is_original_blank = table.gaps(np.array([v, kept]))
            n_own_values = np.count_nonzero(is_original_blank & ~is_blank)
            self._reasons[name] = f"a copy of {original!r}"
            if n_own_values:
                self._reasons[name] += f", but for {n_own_values:,} values that only it has: merge the two"
            originals[name] = original
        return originals

    def _announce(self, reasons: Mapping[Hashable, str]) -> None:
        if not reasons:
            return
        names_by_reason = defaultdict(list)
        for name, reason in reasons.items():
            names_by_reason[reason].append(name)
        found = "; ".join(f"{', '.join(map(repr, names))} ({reason})" for reason, names in names_by_reason.items())
        remedy = ""
        if self._has_given_edges:
            remedy = "Any edge that you gave for one of them goes too: give it for a column that stays."
        notify("set_aside", f"These columns cannot be used as they are, and are set aside: {found}.", remedy, reasons)

    def _read_in_time(self) -> Study:
        """A date of birth, or a column outside a drawn graph, is no node. It may still show whose each row is."""
        study = self._read(self._recipe)
        if self._recipe.network is not None:
            return study.in_time(self.data.loc[self._roles.is_kept(self.data, self._recipe.missing)])
        dates = [cells for cells in study.unusable.values() if holds_dates(cells)]
        return study.in_time(pd.concat([study.raw, *dates], axis=1) if dates else None)

    def _read(self, recipe: Recipe) -> Study:
        copies = {copy: original for copy, original in self._originals.items() if original not in self._reasons}
        unread = {name: reason for name, reason in self._reasons.items() if name not in copies}
        roles = self._roles._replace(set_aside={**self._roles.set_aside, **unread})
        study = Study.of(self.data, recipe, roles)
        is_kept = roles.is_kept(self.data, recipe.missing)
        study = study._replace(unusable={name: self.data[name][is_kept] for name in self._unusable})
        if not copies:
            return study
        without_copies = _without(study, {copy: self._reasons[copy] for copy in copies})
        return without_copies._replace(copies=Copies(copies, study.given.table))


def _for_network(roles: Roles, data: pd.DataFrame, recipe: Recipe) -> tuple[Roles, Recipe]:
    """The columns that a drawn graph lacks are set aside, but for those that say how the rows were sampled."""
    network = cast(DrawnGraph, recipe.network).under(roles)
    survival = roles.survival
    asked = [name for name in recipe.asked if name in data and name not in roles.names]
    if survival and survival.time not in network.dag:
        if recipe.survival is not None or recipe.target in survival.columns:
            asked.append(survival.time)
        roles = roles._replace(survival=None)
    if lacking := [name for name in asked if name not in network.columns]:
        raise InputError(f"{option('network')} lacks {listed(lacking)}, which the question is about. Add it.")
    if empty := [name for name in network.columns if data[name].isna().all()]:
        raise InputError(f"{option('network')} has {listed(empty)}, which no row has a value of. Mark it as latent.")
    kept = {*network.columns, *roles.names}
    others = dict.fromkeys((name for name in data if name not in kept), "it is not in your network")
    return roles._replace(set_aside=others), replace(recipe, network=network)


def _cut_from(name: Hashable) -> str:
    return f"a copy of {name!r}, with one of the two cut into classes"


def _without(study: Study, reasons: Mapping[Hashable, str]) -> Study:
    kept = np.flatnonzero([name not in reasons for name in study.given.table.names])
    raw = study.raw.loc[:, [name not in reasons for name in study.raw]]
    return study._replace(raw=raw, given=study.given.restricted(kept), set_aside={**study.set_aside, **reasons})
