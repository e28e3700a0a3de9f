"""From what the caller gave to the problem that a search solves."""

import functools
import math
import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import joblib
import networkx as nx
import numpy as np
import pandas as pd

from .._core.constants import NONE, padded
from .._core.messages import listed, on_command_line, setting
from .._core.notices import InputError, notify
from .._core.pgmpy_api import Arc, shows_progress
from .._core.runtime import Runtime
from .._core.seeds import seed_of
from .._network.graphs.learned import Origin
from .._scores.mixed.exact_fits import refuse_exact_fits
from .._scores.objects import OBJECT_OPTIONS
from .._scores.priors import Prior, WithPrior, make_prior
from .._scores.protocols import LocalScore, Policy, ScoreEntry
from .._scores.registry import SCORES
from .._scores.required import WithRequiredParents
from .._scores.selection import built, entry_for, holds_own_rows, make_score, make_test
from .._search.candidates.guide import Guide
from .._search.mmpc import mmpc
from .._search.problem import Problem
from .._table.checks.frames import check_frame
from .._table.checks.survival_pairs import warn_of_survival_pair
from .._table.column_order import order_by_content
from .._table.constraints import Constraints, read_constraints
from .._table.edge_matrices import pair_matrix
from .._table.inference.encoding import Reading, encode
from .._table.interventions import Experiment, read_interventions
from .._table.schema import Roles
from .._table.shaping import with_trends
from .._table.table import Table
from .option_checks import changed_test_options
from .order_or_tables import better_as_categories
from .own_scales import with_scales_and_curves
from .recipe import Recipe
from .roles import check_roles, constrained_by, dates_in, roles_in


class TooFewRows(InputError):
    """For the parents that the constraints require."""


class Input(NamedTuple):
    """What the caller gave, checked and encoded."""

    table: Table
    constraints: Constraints
    recipe: Recipe
    policy: Policy
    experiment: Experiment | None = None  # the cells that were set, for the graph to remember
    precedence: tuple[Hashable, Hashable] | None = None  # no path may lead from the second column to the first
    deadline: float = math.inf  # of the whole analysis, by `time.time`, which other processes share
    backwards: Sequence[tuple[int, int]] = ()  # (child, parent) of the arcs that skewed noise rules out
    is_prepared: bool = False  # the columns are in the search's order, and on their own scales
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

    def on_part(self, table: Table, share_of_penalty: float = 1.0) -> "Input":
        """With some of the table's rows, or with draws in its gaps."""
        return self._replace(table=table, policy=self.policy.for_part(share_of_penalty))

    def restricted(self, variables: np.ndarray) -> "Input":
        """To these variables. The recipe loses its edges at the others."""
        return self._replace(
            table=replace(self.table.with_variables(variables), places=None),
            constraints=self.constraints.with_variables(variables),
            recipe=self.recipe.among(self.table.names, variables),
        )


def read_input(data: pd.DataFrame, recipe: Recipe, roles: Roles | None = None) -> Input:
    """Unless the `roles` are given, they are found in the table."""
    check_frame(data)
    roles = roles or roles_in(data, recipe)
    check_roles(roles, data.columns, recipe)
    # Messages name rows by their places, since the index may hold identifiers. A file's index holds its lines.
    table = encode(data if on_command_line.get() else data.reset_index(drop=True), _reading(data, recipe, roles))
    if roles.survival is None:
        warn_of_survival_pair(table, recipe.declared.typed)

    names = list(data.columns)  # the options may name a column that is no node
    nodes = np.flatnonzero([name in table.schema.variables for name in names])
    constraints = read_constraints(recipe.expert_knowledge, names, recipe.max_indegree)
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
    reading = Reading(
        recipe.missing,
        recipe.read_as,
        state_names=recipe.state_names,
        kinds=dict.fromkeys(dates_in(data, recipe, roles), "measurement") | recipe.kinds,
        continuous=recipe.continuous,
        n_bins=recipe.n_bins,
        roles=roles,
    )
    if not recipe.is_auto:
        return reading
    return reading._replace(guesses=True, roots=recipe.roots, unordered=partial(better_as_categories, recipe.kinds))


def _require_names(recipe: Recipe, table: Table) -> None:
    """An object holds its own rows, whole."""
    needs = []  # what needs a name, and in which option
    if table.blank is not None:
        needs += [(f"The table has gaps, and {setting('missing', 'keep')}", name) for name in OBJECT_OPTIONS]
    for cause in ("survival", "groups"):
        if getattr(table.schema.roles, cause) is not None:
            needs += [(cause, name) for name in OBJECT_OPTIONS]
    if table.fixed is not None:
        needs.append(("interventions", "scoring_method"))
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


def in_own_order(given: Input) -> Input:
    order = order_by_content(given.table)
    return given._replace(table=given.table.with_variables(order), constraints=given.constraints.with_variables(order))


def on_own_scales(given: Input) -> Input:
    """With amounts in bins. Under "auto", also with skewed measurements as normal scores, and ready for curves."""
    table = given.table
    if any(column.is_amount for column in table.columns) and table.blank is None:
        refuse_exact_fits(table, given.policy)  # which bins would hide
    table = with_trends(table)
    if given.recipe.is_auto:
        table, followers = with_scales_and_curves(table)
        given = given._replace(backwards=_backwards(followers, given))
    return given._replace(table=table)


def _backwards(followers: nx.DiGraph, given: Input) -> list[tuple[int, int]]:
    """(child, parent) of the arcs that run against these, unless the constraints leave no other way."""
    allowed = given.constraints.allowed
    return [(cause, follower) for cause, follower in followers.edges if allowed[follower, cause]]


def normalised_names(table: Table) -> list[Hashable]:
    return table.names_of(v for v, column in enumerate(table.columns) if column.basis.scale)


def origin_for(given: Input, fixed_arcs: list[Arc]) -> Origin:
    """What a graph that was learned from this input remembers. The input is on its own scales."""
    scaled = normalised_names(given.table) if given.recipe.is_auto else None
    has_curves = any(column.basis.knots for column in given.table.columns)
    return Origin(given.table.schema, fixed_arcs, scaled, given.experiment, given.recipe.tiers, has_curves)


def prior_of(given: Input) -> Prior:
    recipe = given.recipe
    return make_prior(recipe.structure_prior, given.table, recipe.arc_probabilities, given.policy.share_of_penalty)


def named_score(given: Input, part: Table) -> LocalScore:
    """The score that the recipe chooses for the given table, on some of its rows or columns."""
    entry = cast(ScoreEntry, entry_for(given.recipe.scoring_method, given.table))
    return built(SCORES[entry.name], part, given.policy.for_part())


def problem_of(given: Input, runtime: Runtime, shares_of_charge: np.ndarray | None = None) -> Problem:
    """The problem with no super-structure. `shares_of_charge` cuts the sparse prior's charge at each variable."""
    table = given.table
    recipe = given.recipe
    score = make_score(recipe.scoring_method, table, given.policy, recipe.missing)
    prior = prior_of(given)
    if shares_of_charge is not None:
        prior = prior._replace(shares=np.append(shares_of_charge, 1.0))
    if not prior.is_flat:
        score = WithPrior(score, prior)
    required = np.empty((len(table.names), 0), np.int32)  # child x place
    if len(given.constraints.required):
        score = WithRequiredParents(score, given.constraints.required)
        children, parents = given.constraints.required.T
        required = padded([sorted(parents[children == child]) for child in range(len(table.names))])
        _require_a_score(score, required, table, runtime)
    allowed = _possible_arcs(score.constant, given.constraints)
    if given.backwards:
        allowed = allowed.copy()
        allowed[*np.transpose(given.backwards)] = False
        allowed[*given.constraints.required.T] = True
    max_indegree = len(table.names) if recipe.max_indegree is None else int(recipe.max_indegree)
    rng = np.random.default_rng(seed_of(recipe.random_state))
    return Problem(score, allowed, max_indegree, rng, runtime, required, guide=given.guide)


def _require_a_score(score: LocalScore, required: np.ndarray, table: Table, runtime: Runtime) -> None:
    with runtime.however_late():
        unscored = np.flatnonzero(np.isinf(score.families(np.arange(len(required)), required, runtime)[0]))
    if len(unscored):
        child = unscored[0]
        parents = listed(table.names_of(v for v in required[child] if v != NONE))
        raise TooFewRows(
            f"{score.name} cannot score {table.names[child]!r} given its required parents {parents}: "
            "there are too few rows for them. Require fewer."
        )


_count_cores = functools.cache(joblib.cpu_count)  # honours a container's CPU quota, at the cost of reading files


def runtime_for(recipe: Recipe, deadline: float = math.inf) -> Runtime:
    cores = _count_cores()
    jobs = recipe.n_jobs or 1
    threads = max(1, cores + 1 + jobs) if jobs < 0 else min(jobs, cores)
    time_limit = min(recipe.time_limit or math.inf, deadline - time.time())
    return Runtime(threads, time_limit, recipe.show_progress and shows_progress())


def _possible_arcs(constant: np.ndarray, constraints: Constraints) -> np.ndarray:
    """A constant column depends on nothing and explains nothing."""
    if not constant.any():
        return constraints.allowed
    arcs = constraints.allowed.copy()
    arcs[constant] = False
    arcs[:, constant] = False
    arcs[*constraints.required.T] = True
    return arcs


def allowed_edges(given: Input, rule: str, runtime: Runtime) -> np.ndarray | None:
    """The allowed edges; for "adaptive", those to start from, if the options ask for tests."""
    table = given.table
    constraints = given.constraints
    recipe = given.recipe
    if recipe.named_super_structure is None:
        edges = pair_matrix("super_structure", recipe.super_structure, table.names)
    elif recipe.super_structure == "complete":
        edges = constraints.allowed
    elif recipe.super_structure == "adaptive" and rule == "either" and not changed_test_options(recipe):
        return None
    else:
        test = make_test(recipe.ci_test, table, given.policy, recipe.missing, recipe.scoring_method)
        arcs = _possible_arcs(table.constant, constraints)
        edges = mmpc(test, arcs | arcs.T, recipe.significance_level, recipe.max_cond_vars, rule, runtime)
    arcs = (edges | edges.T) & constraints.allowed
    arcs[*constraints.required.T] = True
    return arcs | arcs.T
