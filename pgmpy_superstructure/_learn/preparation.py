"""From the input to the problem that a search solves: the columns' order and bases, the score and the allowed arcs."""

from collections.abc import Hashable
from dataclasses import replace
from typing import cast

import networkx as nx
import numpy as np

from .._core.constants import NONE, padded
from .._core.messages import listed
from .._core.notices import InputError
from .._core.pgmpy_api import Arc
from .._core.runtime import Runtime
from .._core.seeds import seed_of
from .._network.graphs.learned import Origin
from .._scores.mixed.exact_fits import refuse_exact_fits
from .._scores.priors import Prior, WithPrior, WithRequiredParents, make_prior
from .._scores.protocols import LocalScore, ScoreEntry
from .._scores.registry import SCORES
from .._scores.selection import built, entry_for, make_score, make_test
from .._search.mmpc import mmpc
from .._search.problem import Problem
from .._table.constraints import Constraints
from .._table.content_order import order_by_content
from .._table.edge_matrices import pair_matrix
from .._table.shaping import with_trends
from .._table.table import Table
from .input import Input
from .option_checks import changed_test_options
from .own_scales import with_scales_and_curves


class TooFewRows(InputError):
    """For the parents that the constraints require."""


def in_own_order(given: Input) -> Input:
    order = np.append(order_by_content(given.table.without_causes()), given.table.causes)
    return given._replace(table=given.table.with_variables(order), constraints=given.constraints.with_variables(order))


def on_own_scales(given: Input) -> Input:
    """With amounts in bins. Under "auto", also with skewed measurements as normal scores, and ready for curves."""
    table = given.table.without_causes()
    if any(column.is_amount for column in table.columns) and table.blank is None:
        refuse_exact_fits(table, given.policy)  # which bins would hide
    table = with_trends(table)
    if given.recipe.is_auto:
        table, followers = with_scales_and_curves(table, seeks_causes=given.recipe.hidden_causes)
        given = given._replace(backwards=_backwards(followers, given))
    return given._replace(table=table.with_causes_of(given.table))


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
    schema = given.sampled or given.table.schema.without_causes()
    causes = given.table.schema.causes
    return Origin(schema, fixed_arcs, scaled, given.experiment, given.recipe.tiers, has_curves, causes=causes)


def prior_of(given: Input) -> Prior:
    recipe = given.recipe
    # Of rows that follow one another, the pairs that may have an edge have earned it already.
    table = given.table if given.unrelated is None or given.has_groups else replace(given.table, clusters=None)
    return make_prior(recipe.structure_prior, table, recipe.arc_probabilities, given.policy.share_of_penalty)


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
        prior = prior._replace(shares=np.append(shares_of_charge, 1.0) * (1 if prior.shares is None else prior.shares))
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
    if given.unrelated is not None:
        allowed = allowed & ~given.unrelated.among(table.names)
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
