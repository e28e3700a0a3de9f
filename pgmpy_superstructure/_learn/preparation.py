"""From what the caller gave to the problem that a search solves."""

import functools
import math
import time
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import joblib
import networkx as nx
import numpy as np
import pandas as pd
from pgmpy import config

from .._core.constants import NONE, padded
from .._core.messages import listed, on_command_line, setting
from .._core.notices import InputError, notify
from .._core.runtime import Runtime
from .._core.seeds import seed_of
from .._network.graphs.equivalence import Arc
from .._network.graphs.learned import Origin
from .._scores.mixed.exact_fits import refuse_exact_fits
from .._scores.objects import OBJECT_OPTIONS
from .._scores.priors import Prior, WithPrior, make_prior
from .._scores.protocols import LocalScore, ScoreEntry
from .._scores.registry import SCORES
from .._scores.required import WithRequiredParents
from .._scores.selection import built, data_kind, entry_for, holds_own_rows, is_auto, make_score, make_test
from .._search.candidates.guide import Guide
from .._search.mmpc import mmpc
from .._search.problem import Problem
from .._table.checks.frames import check_frame, rows_to_learn_from
from .._table.column_order import order_by_content
from .._table.constraints import Constraints, read_constraints, read_roots
from .._table.edge_matrices import pair_matrix, undirected_graph
from .._table.inference.batches import with_numbered_batches
from .._table.inference.encoding import encode
from .._table.interventions import Experiment, read_interventions
from .._table.shaping import with_trends
from .._table.table import StateNames, Table
from .options import Options, changed_test_options
from .order_or_tables import in_better_reading
from .own_scales import with_scales_and_curves
from .roles import Roles, tiers_in, with_constants_for


class TooFewRows(InputError):
    """For the parents that the constraints require."""


class Input(NamedTuple):
    """What the caller gave, checked and encoded."""

    table: Table
    constraints: Constraints
    options: Options
    roles: Roles
    experiment: Experiment | None = None  # the cells that were set, for the graph to remember
    tiers: Mapping[Hashable, int] = {}  # likewise; see `tier_numbers`
    precedence: tuple[Hashable, Hashable] | None = None  # no path may lead from the second column to the first
    deadline: float = math.inf  # of the whole analysis, by `time.time`, which other processes share
    backwards: Sequence[tuple[int, int]] = ()  # (child, parent) of the arcs that skewed noise rules out
    is_prepared: bool = False  # the columns are in the search's order, and on their own scales
    # What a replicate takes from a pilot; see `replicates.py`.
    guide: Guide | None = None
    completed: Table | None = None  # the table, with draws in its gaps

    def runtime(self) -> Runtime:
        """For one search."""
        return runtime_for(self.options, self.deadline)

    def restricted(self, variables: np.ndarray) -> "Input":
        """To these variables. The options lose their edges at the others."""
        table = replace(self.table.with_variables(variables), places=None)
        options = replace(self.options)
        if not isinstance(options.super_structure, str):
            edges = pair_matrix("super_structure", options.super_structure, self.table.names)
            options.super_structure = list(undirected_graph(edges[variables][:, variables], table.names).edges)
        if isinstance(options.structure_prior, Mapping):
            pair_matrix("structure_prior", options.structure_prior, self.table.names)  # refuses an unknown name
            options.structure_prior = {
                arc: probability
                for arc, probability in options.structure_prior.items()
                if all(name in table.schema.variables for name in arc)
            }
        return self._replace(table=table, constraints=self.constraints.with_variables(variables), options=options)


def read_input(
    data: pd.DataFrame,
    state_names: StateNames | None,
    options: Options,
    continuous: Collection[Hashable] = (),
    n_bins: int | None = None,
    roles: Roles | None = None,
) -> Input:
    """Unless the `roles` are given, they are found in the table."""
    kind = data_kind(options.scoring_method, options.ci_test)
    check_frame(data)
    roles = roles or Roles.found_in(data, state_names, options, continuous)
    options = replace(options, groups=roles.groups)
    roles.check(data.columns, state_names, options)
    rows = with_constants_for(data, roles.left_out)
    if not on_command_line.get():  # messages name rows by their places, since the index may hold identifiers
        rows = rows.reset_index(drop=True)
    if options.missing == "drop":
        rows = rows_to_learn_from(rows, "drop")
    table = encode(
        with_constants_for(rows, roles.names),
        state_names,
        options.missing,
        kind,
        continuous=continuous,
        guesses=is_auto(options.scoring_method),
        n_bins=n_bins,
        declared_kinds=dict.fromkeys(roles.dates, "measurement") | dict(options.kinds or {}),
    )
    if is_auto(options.scoring_method):
        settled = {*continuous, *roles.dates, *(options.kinds or {})}
        # The test of codes allows for groups, so they are applied once before their turn.
        table = with_numbered_batches(roles.with_groups(table, rows), rows, read_roots(options.roots), settled)
        if roles.groups is None:  # with groups, one score serves either reading
            table = in_better_reading(table, options.kinds or {})
    table = roles.applied_to(table, rows, options)
    constraints = read_constraints(options.expert_knowledge, table.names, options.max_indegree)
    constraints = constraints.with_roots(read_roots(options.roots), table.names)
    constraints = roles.constrained(constraints, table)
    experiment = None
    fixed = read_interventions(options.interventions, data.index, table.names)
    if fixed is not None:
        experiment = Experiment.of(data, fixed)
        fixed = fixed[:, roles.is_kept(data, options.missing)]
        table = replace(table, fixed=fixed)
        constraints = constraints.under_experiments(fixed, table.names)
    _require_names(options, table)
    given = Input(table, constraints, options, roles, experiment, tiers_in(options))
    if not roles.not_nodes:
        return given
    nodes = np.flatnonzero([name not in roles.not_nodes for name in table.names])
    if not len(nodes):
        raise InputError(f"The table has no column but {listed(roles.not_nodes)}, which identifies rows. Add some.")
    return given.restricted(nodes)


def _require_names(options: Options, table: Table) -> None:
    """An object holds its own rows, whole."""
    needs = []  # what needs a name, and in which option
    if table.blank is not None:
        needs += [(f"The table has gaps, and {setting('missing', 'keep')}", name) for name in OBJECT_OPTIONS]
    for cause in ("survival", "groups"):
        if getattr(options, cause) is not None:
            needs += [(cause, name) for name in OBJECT_OPTIONS]
    if table.fixed is not None:
        needs.append(("interventions", "scoring_method"))
    for cause, name in needs:
        if not isinstance(getattr(options, name), str | None):
            raise InputError(f"{cause} cannot change the rows that the {name} object holds. Pass a name instead.")
    if table.fixed is not None and holds_own_rows(options.ci_test):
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
    """With amounts in steps. Under "auto", also with skewed measurements as normal scores, and ready for curves."""
    table = given.table
    if any(column.is_amount for column in table.schema.columns) and table.blank is None:
        refuse_exact_fits(table)  # which steps would hide
    table = with_trends(table)
    if is_auto(given.options.scoring_method):
        table, followers = with_scales_and_curves(table)
        given = given._replace(backwards=_backwards(followers, given))
    return given._replace(table=table)


def _backwards(followers: nx.DiGraph, given: Input) -> list[tuple[int, int]]:
    """(child, parent) of the arcs that run against these, unless the constraints leave no other way."""
    allowed = given.constraints.allowed
    return [(cause, follower) for cause, follower in followers.edges if allowed[follower, cause]]


def normalised_names(table: Table) -> list[Hashable]:
    return table.names_of(v for v, column in enumerate(table.schema.columns) if column.scale)


def origin_for(given: Input, fixed_arcs: list[Arc]) -> Origin:
    """What a graph that was learned from this input remembers. The input is on its own scales."""
    scaled = normalised_names(given.table) if is_auto(given.options.scoring_method) else None
    return Origin(
        given.table.schema,
        fixed_arcs,
        scaled,
        given.experiment,
        dict(given.tiers),
        given.roles.groups,
        given.roles.left_out,
    )


def prior_of(given: Input) -> Prior:
    default = "sparse" if is_auto(given.options.scoring_method) else "uniform"
    return make_prior(given.options.structure_prior, default, given.table)


def named_score(options: Options, whole: Table, part: Table) -> LocalScore:
    """The score that these options choose for the whole table, on some of its rows or columns."""
    entry = cast(ScoreEntry, entry_for(options.scoring_method, whole))
    return built(SCORES[entry.name], part, options.equivalent_sample_size)


def problem_of(given: Input, runtime: Runtime, shares_of_charge: np.ndarray | None = None) -> Problem:
    """The problem with no super-structure. `shares_of_charge` cuts the sparse prior's charge at each variable."""
    table = given.table
    options = given.options
    score = make_score(options.scoring_method, table, options.equivalent_sample_size, options.missing)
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
    max_indegree = len(table.names) if options.max_indegree is None else int(options.max_indegree)
    rng = np.random.default_rng(seed_of(options.random_state))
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


def is_named(options: Options, name: str) -> bool:
    return isinstance(options.super_structure, str) and options.super_structure == name


_count_cores = functools.cache(joblib.cpu_count)  # honours a container's CPU quota, at the cost of reading files


def runtime_for(options: Options, deadline: float = math.inf) -> Runtime:
    cores = _count_cores()
    jobs = options.n_jobs or 1
    threads = max(1, cores + 1 + jobs) if jobs < 0 else min(jobs, cores)
    time_limit = min(options.time_limit or math.inf, deadline - time.time())
    return Runtime(threads, time_limit, options.show_progress and config.SHOW_PROGRESS)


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
    options = given.options
    if not isinstance(options.super_structure, str):
        edges = pair_matrix("super_structure", options.super_structure, table.names)
    elif options.super_structure == "complete":
        edges = constraints.allowed
    elif options.super_structure == "adaptive" and rule == "either" and not changed_test_options(options):
        return None
    else:
        test = make_test(options.ci_test, table, options.missing, options.scoring_method)
        arcs = _possible_arcs(table.constant, constraints)
        edges = mmpc(test, arcs | arcs.T, options.significance_level, options.max_cond_vars, rule, runtime)
    arcs = (edges | edges.T) & constraints.allowed
    arcs[*constraints.required.T] = True
    return arcs | arcs.T
