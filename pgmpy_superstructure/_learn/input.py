"""What the caller gave, checked and encoded: the table with its constraints and its recipe."""

import functools
import math
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd

from .._core.messages import on_command_line, setting
from .._core.notices import InputError, notify
from .._core.runtime import Runtime
from .._regression.likelihood import effective_rows
from .._scores.objects import OBJECT_OPTIONS
from .._scores.protocols import Policy
from .._scores.selection import holds_own_rows
from .._search.candidates.guide import Guide
from .._table.causes import Support
from .._table.checks.frames import check_frame
from .._table.checks.orientation import refuse_variables_in_rows
from .._table.column import Column
from .._table.constraints import Constraints, read_constraints
from .._table.content_order import rows_by_content
from .._table.counts import expanded_if_frequencies
from .._table.edge_matrices import pair_matrix, undirected_graph
from .._table.inference.encoding import Reading, encode
from .._table.inference.sentinels import with_gaps_for_codes
from .._table.interventions import FEWEST_FREE_ROWS, Experiment, read_interventions
from .._table.population import pseudo_population
from .._table.schema import Roles, Schema
from .._table.table import Table
from .._table.time.series import Unrolled
from .._table.time.unrelated_pairs import Unrelated
from .._table.totals import without_totals
from .._table.weights import find_weights, without_weightless
from .order_or_tables import better_as_categories
from .recipe import Recipe
from .roles import check_roles, constrained_by, dates_in, declared_roles, roles_in
from .time_column import with_dated_index


class Input(NamedTuple):
    """What every stage of a search works on."""

    table: Table
    constraints: Constraints
    recipe: Recipe
    policy: Policy
    experiment: Experiment | None = None  # the cells that were set, for the graph to remember
    precedence: tuple[Hashable, Hashable] | None = None  # no path may lead from the second column to the first
    deadline: float = math.inf  # of the whole analysis, by `time.time`, which other processes share
    backwards: Sequence[tuple[int, int]] = ()  # (child, parent) of the arcs that skewed noise rules out
    is_prepared: bool = False  # the columns are in the search's order, and on their own scales
    sampled: Schema | None = None  # of the weighted rows, if the table is their pseudo-population
    may_have_causes: bool = True  # False in a fold of a table whose whole rows showed none
    supports: Sequence[Support] = ()  # of the table's hidden causes
    log_density_of_draws: float = 0.0  # of those causes
    unrolled: Unrolled | None = None  # of series: where the table came from
    unrelated: Unrelated | None = None  # of rows that follow one another, and have no time
    traits: Sequence[Hashable] = ()  # the columns whose runs show the groups, if no column names them
    # What a replicate takes from a pilot; see `replicates.py`.
    guide: Guide | None = None
    completed: Table | None = None  # the table, with draws in its gaps

    def runtime(self) -> Runtime:
        """For one search."""
        return runtime_for(self.recipe, self.deadline)

    @classmethod
    def of(cls, table: Table, constraints: Constraints, recipe: Recipe) -> "Input":
        return cls(table, constraints, recipe, Policy(recipe.equivalent_sample_size, refuses_exact_fits=True))

    @property
    def roles(self) -> Roles:
        return self.table.schema.roles

    @property
    def has_groups(self) -> bool:
        """Named or not. Other clusters are mere stretches of a series."""
        return self.roles.groups is not None or bool(self.traits)

    def in_population(self) -> "Input":
        """As a search needs it, with copies of the rows in place of any weights.

        Gaps get their draws row by row, so the rows are first put in an order of their own, unless theirs is time's.
        """
        table = self.table
        if table.blank is not None and table.blocks is None and self.unrolled is None:
            table = table.with_rows(rows_by_content(table))
        if table.weights is None:
            return self._replace(table=table)
        population = pseudo_population(table)
        policy = self.policy._replace(copies_a_row=population.n_rows / effective_rows(table.weights))
        return self._replace(table=population, sampled=table.schema, policy=policy)

    def on_part(self, table: Table, share_of_penalty: float = 1.0) -> "Input":
        """With some of the table's rows, or with draws in its gaps."""
        return self._replace(table=table, policy=self.policy.for_part(share_of_penalty))

    @property
    def precedes_causes(self) -> np.ndarray:
        """Variable: no hidden cause moves it, since it is a root, is settled before the present, or was always set."""
        table = self.table
        is_root = table.columns.is_past | [
            name in self.recipe.roots or name in table.schema.traits for name in table.names
        ]
        return is_root if table.fixed is None else is_root | ((~table.fixed).sum(axis=1) < FEWEST_FREE_ROWS)

    def with_causes(self, causes: Sequence[Column], constraints: Constraints) -> "Input":
        """As further variables, which the constraints already have. A super-structure holds only between columns."""
        table = self.table.with_causes(causes)
        recipe = self.recipe
        if recipe.named_super_structure is None:
            edges = pair_matrix("super_structure", recipe.super_structure, self.table.names)
            edges = np.pad(edges, (0, len(causes)), constant_values=True) & ~np.eye(len(table.names), dtype=bool)
            recipe = replace(recipe, super_structure=list(undirected_graph(edges, table.names).edges))
        return self._replace(table=table, constraints=constraints, recipe=recipe)

    def restricted(self, variables: np.ndarray) -> "Input":
        """To these variables. The recipe loses its edges at the others."""
        return self._replace(
            table=replace(self.table.with_variables(variables), places=None),
            constraints=self.constraints.with_variables(variables),
            recipe=self.recipe.among(self.table.names, variables),
        )


def cleaned(data: pd.DataFrame, recipe: Recipe) -> tuple[pd.DataFrame, Recipe]:
    """The first step of every call: the observations alone, with gaps for any codes, which the recipe then holds."""
    check_frame(data)
    if recipe.objects:  # they hold their own rows
        if recipe.missing_codes.by_column:
            raise InputError(
                f"missing_codes cannot change the rows that the {recipe.objects[0]} object holds. Pass a name instead."
            )
        return data, recipe
    if not on_command_line.get():  # there the reader has looked
        refuse_variables_in_rows(data, "data.T, with the labels as its index", "the table without their labels")
        data = without_totals(data)
    data = with_dated_index(data, recipe)
    if recipe.time is None:
        data = expanded_if_frequencies(data, {*recipe.declared.placed, *declared_roles(recipe).names})
    if recipe.weights is None:
        recipe = replace(recipe, weights=find_weights(data, {*recipe.declared.placed, *declared_roles(recipe).names}))
    if recipe.weights is not None:
        data = without_weightless(recipe.weights, data)
    labelled = {name for name, kind in recipe.kinds.items() if kind == "category"}
    settled = {*labelled, *(recipe.state_names if isinstance(recipe.state_names, Mapping) else ())}
    settled.update([recipe.groups, recipe.weights, recipe.time])
    if recipe.survival and recipe.survival.code is not None:
        settled.add(recipe.survival.event)
    if recipe.read_as == "discrete" and not recipe.n_bins:
        settled.update(data)
    fixed = read_interventions(recipe.interventions, data.index, list(data.columns))
    data, codes = with_gaps_for_codes(data, recipe.missing_codes, settled, fixed, in_grades=recipe.is_auto)
    return data, replace(recipe, missing_codes=codes)


def read_input(data: pd.DataFrame, recipe: Recipe, roles: Roles | None = None) -> Input:
    """Of a table that is `cleaned`. Unless the `roles` are given, they are found in it."""
    check_frame(data)
    roles = roles or roles_in(data, recipe)
    check_roles(roles, data, recipe)
    # Messages name rows by their places, since the index may hold identifiers. A file's index holds its lines.
    table = encode(data if on_command_line.get() else data.reset_index(drop=True), _reading(data, recipe, roles))

    names = list(data.columns)  # the options may name a column that is no node
    nodes = np.flatnonzero([name in table.schema.variables for name in names])
    knowledge = recipe.expert_knowledge if roles.time is None else recipe.knowledge_of_columns
    constraints = read_constraints(knowledge, names, recipe.max_indegree)
    constraints = constrained_by(roles, constraints.with_roots(recipe.roots, names), names)
    experiment = None
    fixed = read_interventions(recipe.interventions, data.index, names)
    if fixed is not None:
        experiment = Experiment.of(data, fixed)
        fixed = fixed[:, roles.is_kept(data, recipe.missing)]
        table = replace(table, fixed=fixed[nodes])
        constraints = constraints.under_experiments(fixed, names)
    _require_names(recipe, table)
    if len(nodes) < len(names):
        constraints = constraints.with_variables(nodes)
        recipe = recipe.among(names, nodes)
    return Input.of(table, constraints, recipe)._replace(experiment=experiment)


def _reading(data: pd.DataFrame, recipe: Recipe, roles: Roles) -> Reading:
    counters = roles.counters if recipe.read_as != "discrete" else ()
    reading = Reading(
        recipe.missing,
        recipe.read_as,
        state_names=recipe.state_names,
        kinds=dict.fromkeys([*dates_in(data, recipe, roles), *counters], "measurement") | recipe.kinds,
        continuous=recipe.continuous,
        n_bins=recipe.n_bins,
        roles=roles,
        missing_codes=recipe.missing_codes,
        roots=recipe.roots,
    )
    if not recipe.is_auto:
        return reading
    return reading._replace(guesses=True, finds_batches=True, unordered=partial(better_as_categories, recipe.kinds))


def _require_names(recipe: Recipe, table: Table) -> None:
    """An object holds its own rows, whole."""
    needs = []  # what needs a name, and in which option
    if table.blank is not None:
        needs += [(f"The table has gaps, and {setting('missing', 'keep')}", name) for name in OBJECT_OPTIONS]
    for cause in ("survival", "groups", "weights", "time"):
        if getattr(table.schema.roles, cause) is not None:
            needs += [(cause, name) for name in OBJECT_OPTIONS]
    if table.fixed is not None:
        needs.append(("interventions", "scoring_method"))
    if recipe.hidden_causes:
        needs += [("hidden_causes", name) for name in OBJECT_OPTIONS]
    for cause, name in needs:
        if name in recipe.objects:
            raise InputError(f"{cause} cannot change the rows that the {name} object holds. Pass a name instead.")
    if table.fixed is not None and holds_own_rows(recipe.ci_test):
        notify(
            "score_quirk",
            "The ci_test object holds its own rows, so MMPC takes the cells that were set as observed, and may miss "
            "edges.",
            "Pass a name instead.",
        )


_count_cores = functools.cache(joblib.cpu_count)  # honours a container's CPU quota, at the cost of reading files


def runtime_for(recipe: Recipe, deadline: float = math.inf) -> Runtime:
    cores = _count_cores()
    jobs = recipe.n_jobs or 1
    threads = max(1, cores + 1 + jobs) if jobs < 0 else min(jobs, cores)
    time_limit = min(recipe.time_limit or math.inf, deadline - time.time())
    return Runtime(threads, time_limit, recipe.shows_bars)
