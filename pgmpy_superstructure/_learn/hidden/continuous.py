"""Hidden causes that are measurements: found in a table's likeness, and confirmed by its own score."""

import math
from dataclasses import replace
from typing import cast

import networkx as nx
import numpy as np
import pandas as pd

from ..._core.runtime import Runtime
from ..._network.fitting.causes import drawn_from, is_own_likeness, redrawn
from ..._network.fitting.families import families_of, graph_of
from ..._regression.factors import Scores, roots_of
from ..._scores.priors import charge_of_choice
from ..._table.causes import FEWEST_CHILDREN, MOST_TOLD_BY_A_COLUMN, Support, blank_causes, cause_names
from ..._table.column import design_effect
from ..._table.interventions import patterns_of
from ..._table.likeness import Likeness
from ..._table.table import Table
from ..input import Input
from .factor_search import Charges, FactorSearch
from .places import with_causes
from .trials import Trial

# A further charge on each arc from a column. A graph is chosen among so many that a dense one about ties with the
# causes that it stands for, as in a questionnaire. With 0 a trait is often lost, and with 2 one is often split.
_LEANING = 1.0


def continuous_causes(plain: Trial, rng: np.random.Generator, runtime: Runtime) -> tuple[Trial, list[Support]] | None:
    """`plain` has no hidden cause. None if it needs none."""
    table = plain.given.table
    rows = _rows_of_one_experiment(table)
    part = table.with_rows(rows)
    likeness = Likeness.of(part)
    is_earlier = plain.given.precedes_causes | (False if part.fixed is None else part.fixed.any(axis=1))
    if len(set(likeness.owners[~is_earlier[likeness.owners]])) <= FEWEST_CHILDREN:
        return None
    n_rows = _effective_rows(part)
    charges = Charges(n_rows, math.log(n_rows) / 2, charge_of_choice(part) + _LEANING)
    owners = likeness.owners
    is_past = table.columns.is_past[owners]
    search = FactorSearch(roots_of(likeness.terms), owners, is_earlier[owners], is_past, charges, rng, runtime)
    model = search.run()
    n_children = search.n_children(model.fit.parents)
    widest_first = np.argsort(-n_children, kind="stable")
    widest_first = widest_first[~_is_a_category(model.fit.scores, likeness, part)[widest_first]]
    if not len(widest_first):
        return None

    supports = []
    for factor in widest_first.tolist():
        rival = search.rival(model, factor)
        gains = np.zeros(table.n_rows)
        gains[rows] = model.fit.log_likelihoods(likeness.terms) - rival.fit.log_likelihoods(likeness.terms)
        supports.append(Support.of(gains * n_rows / len(rows), model.score - rival.score))

    reaches = n_children[widest_first] / np.count_nonzero(~table.constant)
    columns = blank_causes(cause_names(table.schema, len(widest_first)), table)
    given = with_causes(plain.given, [replace(own, reach=reach) for own, reach in zip(columns, reaches, strict=True)])
    scores = model.fit.scores.of_only(widest_first)
    trial = Trial(given, []).with_draws(*drawn_from(scores, likeness.at_rows_of(table), given.table, rng))
    if is_own_likeness(table):
        return trial, supports
    trial = _in_own_forms(trial, rows, rng, runtime)
    return (trial, supports) if _leaning_score(trial) > _leaning_score(plain.searched(runtime)) else None


def _is_a_category(scores: Scores, likeness: Likeness, table: Table) -> np.ndarray:
    """Factor: a category all but fixes it, as a site does its own shift. A likeness lacks most states of a wide one.

    A factor's estimate is shrunk by its reliability, and so the variance of its means in the states by the square.
    """
    estimates = scores.weights @ likeness.terms
    variances = estimates.var(axis=1)
    most_between = np.zeros(scores.n_factors)
    for v in (v for v in np.unique(likeness.owners).tolist() if table.columns[v].is_category):
        by_state = pd.DataFrame(estimates.T).groupby(table.values[v])
        squares_within = np.square(estimates - by_state.transform("mean").to_numpy().T).sum(axis=1)
        most_between = np.maximum(most_between, variances - squares_within / max(1, table.n_rows - by_state.ngroups))
    return most_between > MOST_TOLD_BY_A_COLUMN * np.square(variances)


def _leaning_score(trial: Trial) -> float:
    n_columns = len(trial.given.table.without_causes().names)
    return trial.score - _LEANING * sum(parent < n_columns for parents in trial.parents for parent in parents)


def _in_own_forms(trial: Trial, rows: np.ndarray, rng: np.random.Generator, runtime: Runtime) -> Trial:
    """Curves and categories leave arcs in a likeness that a false cause can explain, but not in their own forms.

    The draws so far hold only for these rows. In the others they take cells that were set for evidence.
    """
    table = trial.given.table
    parents = Trial(trial.given.on_part(table.with_rows(rows)), []).searched(runtime).parents
    if table.fixed is not None:
        parents = _for_all_experiments(parents, trial.given, table.fixed[:, rows[0]])
    is_mixed = np.ones(len(table.names), bool)
    drawn = redrawn(table, families_of(table, parents, is_mixed), is_mixed, rng)
    return Trial(trial.given, parents).with_draws(*drawn).searched(runtime)


def _for_all_experiments(parents: list[list[int]], given: Input, was_set: np.ndarray) -> list[list[int]]:
    """From the graph of the one that set these variables, with a loading on each variable that any experiment set.

    Such a cell then counts as evidence of the causes where it is free, and not where it was set.
    """
    graph = graph_of(parents)
    causes = given.table.causes.tolist()
    for v in np.flatnonzero(cast(np.ndarray, given.table.fixed).any(axis=1) & ~given.precedes_causes).tolist():
        if not was_set[v]:  # then that graph only guessed the direction
            graph.remove_edges_from([(v, cause) for cause in causes])
        graph.add_edges_from([(cause, v) for cause in causes if not nx.has_path(graph, v, cause)])
    return [sorted(graph.pred[v]) for v in range(len(parents))]


def _rows_of_one_experiment(table: Table) -> np.ndarray:
    """The most in which the same cells were set. Pooled, several experiments have the correlations of no graph."""
    if table.fixed is None:
        return np.arange(table.n_rows)
    patterns = patterns_of(table.fixed)
    return np.flatnonzero(patterns == np.bincount(patterns).argmax())


def _effective_rows(table: Table) -> float:
    """For those columns that are most alike within a cluster, and enough to be a cause's children."""
    correlations, sizes = np.transpose([column.clustering for column in table.columns])
    correlation = np.sort(correlations[~table.constant])[-FEWEST_CHILDREN]
    return max(2.0, table.n_rows / design_effect(sizes.max(), correlation, correlation))
