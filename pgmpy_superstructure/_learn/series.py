"""From an input whose rows follow one another to one that a search can take."""

import statistics
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from .._core.messages import advice, listed, listed_arcs, option, require_columns
from .._core.notices import InputError, notify
from .._core.pgmpy_api import Knowledge
from .._core.seeds import seed_of
from .._table.clusters import with_clusters
from .._table.column import Column, Encoded, compact
from .._table.constraints import Constraints, read_constraints
from .._table.content_order import order_by_content
from .._table.edge_matrices import pair_matrix, undirected_graph
from .._table.runs import Runs, runs_in_frame, runs_of_traits
from .._table.schema import Schema
from .._table.table import Table
from .._table.time.serial import are_neighbours_alike, are_runs_alike, serial_dependence, unrelated_within
from .._table.time.series import Series, Unrolled
from .._table.time.timeline import source_of
from .input import Input, read_input
from .recipe import Recipe
from .straight_network import straight_parents

_CONTEXT_BINS = 4  # for a score that takes only categories


def read_for_search(data: pd.DataFrame, recipe: Recipe) -> Input:
    """Of a table that is `cleaned`."""
    given = read_input(data, recipe)
    return in_time(given, given.roles.without_placeholders(data).loc[given.roles.is_kept(data, recipe.missing)])


def in_time(given: Input, rows: pd.DataFrame, all_columns: pd.DataFrame | None = None) -> Input:
    """Unrolled if it has a time, and else with what its order says of its rows. `rows` are those of its table.

    `all_columns` has the same rows, where the table lacks columns that may be traits.
    """
    recipe = given.recipe
    if given.roles.time is None:
        return _with_neighbours(given, all_columns) if recipe.is_auto and not recipe.objects else given
    deepest = max((source_of(tail)[1] for tail, _ in recipe.lagged_knowledge.required), default=0)
    if recipe.max_lag is not None and deepest > recipe.max_lag:
        raise InputError(f"A required edge has the lag {deepest}, beyond {option('max_lag')}. Raise that.")
    rng = np.random.default_rng(seed_of(recipe.random_state))
    series = Series.of(given.table, rows, recipe.max_lag, may_take_logs=recipe.is_auto, rng=rng)
    return with_series(given, replace(series, max_lag=max(series.max_lag, deepest)))


def with_series(given: Input, series: Series) -> Input:
    """Unrolled for a search."""
    recipe = given.recipe
    unrolled = series.for_search(keeps_gaps=recipe.missing == "keep")
    if recipe.read_as == "discrete":
        unrolled = unrolled._replace(table=_with_binned_context(unrolled.table))
    has_spare_rows = unrolled.table.n_rows > len(unrolled.table.names) + series.baselines.n_removed
    share_of_penalty = series.baselines.inflation if recipe.is_auto else 1.0
    policy = given.policy._replace(share_of_penalty=share_of_penalty, refuses_exact_fits=has_spare_rows)
    return with_unrolled(given._replace(policy=policy), unrolled)


def with_unrolled(given: Input, unrolled: Unrolled) -> Input:
    """In the place of its own table, with the constraints and any super-structure carried over to every lag."""
    table, recipe = unrolled.table, given.recipe
    variables = given.table.schema.variables
    sources = np.array([variables.get(column.source, len(variables)) for column in table.columns])
    if recipe.named_super_structure is None:
        edges = pair_matrix("super_structure", recipe.super_structure, given.table.names)
        edges = _at_every_lag(edges | edges.T, sources) & ~table.columns.is_past[:, None]
        np.fill_diagonal(edges, False)
        recipe = replace(recipe, super_structure=list(undirected_graph(edges, table.names).edges))
    return given._replace(
        table=table, constraints=_constraints(given, table, sources), recipe=recipe, unrolled=unrolled
    )


def _at_every_lag(arcs: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """From a matrix of the columns to one of the variables. A column's own past and the context are always in it."""
    return np.pad(arcs | np.eye(len(arcs), dtype=bool), (0, 1), constant_values=True)[np.ix_(sources, sources)]


def _constraints(given: Input, table: Table, sources: np.ndarray) -> Constraints:
    """Tiers and required edges order the columns within one step. Roots and barred edges hold at every lag."""
    recipe, names = given.recipe, given.table.names
    knowledge = recipe.knowledge_of_columns or Knowledge()
    is_within = set(names).issuperset
    lasting = Knowledge(
        forbidden=list(filter(is_within, knowledge.forbidden)),
        search_space=list(filter(is_within, knowledge.search_space)),
    )
    roots = [name for name in recipe.roots if name in names]
    allowed = _at_every_lag(read_constraints(lasting, names, None).with_roots(roots, names).allowed, sources)
    allowed[: len(names), : len(names)] = given.constraints.allowed
    allowed[table.columns.is_past] = False
    is_trait = np.array([name in table.schema.traits for name in table.names])
    constraints = Constraints(allowed, given.constraints.required, is_free=False)
    reason = "lead from a column that changes into one that stays the same for each group"
    constraints = constraints.without_arcs(np.outer(is_trait, ~is_trait), table.names, reason)

    lagged = recipe.lagged_knowledge
    require_columns("An edge with a lag", {head for _, head in (*lagged.required, *lagged.forbidden)}, names)
    require_columns("An edge with a lag", {source_of(tail)[0] for tail, _ in lagged.forbidden}, names)
    forbidden = [arc for arc in lagged.forbidden if arc[0] in table.schema.variables]
    named = read_constraints(Knowledge(lagged.required, forbidden), table.names, None)
    required = np.vstack([constraints.required, named.required])
    _require_possible(required, constraints.allowed, table.names, recipe.max_indegree)
    constraints = Constraints(constraints.allowed & named.allowed, required, is_free=False)
    return constraints if table.fixed is None else constraints.under_experiments(table.fixed, table.names)


def _require_possible(required: np.ndarray, allowed: np.ndarray, names: list[Hashable], most: int | None) -> None:
    clashes = [(names[parent], names[child]) for child, parent in required if not allowed[child, parent]]
    if clashes:
        raise InputError(f"The required edges {listed_arcs(clashes)} are barred by another constraint. Remove one.")
    crowded = np.flatnonzero(np.bincount(required[:, 0]) > (len(names) if most is None else most))
    if len(crowded):
        raise InputError(
            f"The required edges give {listed(names[v] for v in crowded)} more parents than {option('max_indegree')} "
            "allows. Raise the limit or remove an edge."
        )


def _with_binned_context(table: Table) -> Table:
    changes = {}
    for v in np.flatnonzero(table.columns.is_context).tolist():
        limits = np.quantile(table.values[v], np.arange(1, _CONTEXT_BINS) / _CONTEXT_BINS)
        states, codes = np.unique(np.searchsorted(limits, table.values[v]), return_inverse=True)
        column = Column(table.names[v], "category", tuple(states.tolist()), is_context=True)
        changes[v] = Encoded(column, compact(codes, len(states)))
    return table.replacing(changes)


def _with_neighbours(given: Input, all_columns: pd.DataFrame | None) -> Input:
    """Where neighbouring rows are alike, take them for a series or for groups, unless the options explain it."""
    table = given.table
    if table.clusters is not None or table.fixed is not None:
        return given
    are_alike = are_neighbours_alike(table)
    runs = runs_of_traits(table) if are_alike else None
    if runs is None and all_columns is not None:
        runs = runs_in_frame(all_columns)
    is_survey = table.weights is not None  # its rows lie region by region, and are no steps in time
    may_be_series = are_alike and not is_survey and (runs is None or are_runs_alike(table, runs.numbers))
    if may_be_series and (found := serial_dependence(table, _straight_skeleton)):
        table, unrelated = found
        _tell_of_serial_rows(table)
        return given._replace(table=table, unrelated=unrelated)
    if runs is None:
        return given
    _tell_of_runs(runs)
    return given._replace(
        table=with_clusters(table, runs.numbers),
        unrelated=unrelated_within(table, runs.numbers, _straight_skeleton),
        traits=runs.traits,
    )


def _tell_of_runs(runs: Runs) -> None:
    notify(
        "groups_inferred",
        f"The rows come in {runs.numbers[-1] + 1:,} runs, each with one value of {listed(runs.traits)}. The rows of "
        "a run are taken to belong together, as a patient's do.",
        f"If a column names the groups, {advice('give it as groups', 'use --group')}. If the rows are independent, "
        "shuffle them.",
        runs.traits,
    )


def _tell_of_serial_rows(table: Table) -> None:
    by_likeness = sorted(table.columns, key=lambda column: -column.clustering.correlation)
    alike = [column for column in by_likeness if column.clustering.correlation > 1 / 2]
    names = [column.name for column in alike]
    design_effects = [column.clustering.design_effect(column.clustering.correlation) for column in alike]
    n_effective = max(2, table.n_rows / statistics.median(design_effects))
    notify(
        "serial_rows",
        f"Rows that follow one another are alike in {listed(names)}. For these columns, the {table.n_rows:,} rows "
        f"count as about {n_effective:,.0f}, and they are resampled in blocks.",
        f"If they are steps in time, name a column of dates or step numbers as {option('time')}, which gives links "
        f"with lags. If they come in batches, {advice('name those as groups', 'use --group')}. If the table is only "
        "sorted, shuffle its rows.",
        names,
    )


def _straight_skeleton(terms: np.ndarray) -> np.ndarray:
    """From row x term to term x term: the edges of a network of straight lines."""
    n_terms = terms.shape[1]
    schema = Schema(tuple(Column(term, "measurement") for term in range(n_terms)))
    order = order_by_content(Table.of(schema, list(terms.T)))
    arcs = np.zeros((n_terms, n_terms), bool)
    for child, parents in zip(order, straight_parents(Table.of(schema, list(terms.T[order]))), strict=True):
        arcs[child, order[list(parents)]] = True
    return arcs | arcs.T
