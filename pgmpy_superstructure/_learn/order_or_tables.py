"""Whether a table with no measurements is better read as grades, or as categories alone.

Each column's numbers may follow their order tolerably, and yet be the codes of a system of sharp rules. Then tables of
counts describe the rows better than regressions do, and their search is far quicker. So each reading climbs to a quick
graph, and the one whose graph gains more is taken.
"""

import math
from collections.abc import Collection, Hashable

import numpy as np

from .._core.constants import padded
from .._core.runtime import Runtime
from .._network.fitting.completion import Completion
from .._scores.priors import WithPrior, make_prior
from .._scores.protocols import LocalScore, Policy
from .._scores.registry import READING_SCORES
from .._search.hill_climbing import climb
from .._search.problem import Problem
from .._table.associations import evenly_spaced
from .._table.content_order import order_by_content
from .._table.inference.grades import without_order
from .._table.interventions import FEWEST_FREE_ROWS
from .._table.shaping import with_trends
from .._table.table import Table

_LEAST_ADVANTAGE = 10  # in score, that the categories need; the two scores differ by a few units on any small table
_MOST_PARENTS = 4  # in a quick graph; the families with more are few, and slow to fit
_MOST_COLUMNS = 100  # that are tried; more would take seconds that no time limit can cut short


def better_as_categories(declared: Collection[Hashable], table: Table) -> list[int]:
    """All the ordered variables, or none. `declared` names those whose kind the caller chose."""
    table = table.without_survival()
    ordered = [v for v, column in enumerate(table.columns) if column.is_ordered]
    is_asked_for = any(table.names[v] in declared or table.columns[v].levels for v in ordered)
    has_one_score = table.clusters is not None  # which serves either reading
    if table.kind != "discrete" or not ordered or is_asked_for or has_one_score:
        return []
    stride = math.ceil(len(table.names) / _MOST_COLUMNS)
    sample = table.with_variables(order_by_content(table)[::stride]).with_rows(evenly_spaced(np.arange(table.n_rows)))
    as_categories = without_order(sample, range(len(sample.names)))
    as_grades = with_trends(sample)
    with Runtime() as runtime:
        of_categories = _quick_graph(as_categories, runtime)
        gain_of_categories = _gain(as_categories, of_categories, runtime)
        graphs = (of_categories, _quick_graph(as_grades, runtime))
        gain_of_grades = max(_gain(as_grades, graph, runtime) for graph in graphs)
    return ordered if gain_of_categories > gain_of_grades + _LEAST_ADVANTAGE else []


def _score_of(table: Table, whole: Table) -> LocalScore:
    """`table` is the whole, or some of its rows and columns."""
    return READING_SCORES[whole.score_kind].build(table, Policy())


def _quick_graph(table: Table, runtime: Runtime) -> list[list[int]]:
    rng = np.random.default_rng(0)
    score = _score_of(Completion(table, rng).table(), table)
    if table.has_shapes:
        score = score.preview() or score
    varies = ~score.constant
    allowed = np.outer(varies, varies) & ~np.eye(len(varies), dtype=bool)
    with_prior = WithPrior(score, make_prior("sparse", table))
    return climb(Problem(with_prior, allowed, _MOST_PARENTS, rng, runtime, padded([()] * len(varies))))


def _gain(table: Table, graph: list[list[int]], runtime: Runtime) -> float:
    """Over the graph with no arcs. Each family counts on the rows that have all its members."""
    prior = make_prior("sparse", table)
    total = 0.0
    for child, parents in enumerate(graph):
        members = np.array([child, *parents])
        rows = np.flatnonzero(~table.gaps(members).any(axis=0))
        if not parents or len(rows) < FEWEST_FREE_ROWS:
            continue
        score = _score_of(table.with_variables(members).with_rows(rows), table)
        with_parents, alone = score.families(np.zeros(2, int), padded([range(1, len(members)), ()]), runtime)[0]
        charges = prior.of_arcs(np.full(len(parents), child), members[1:]).sum()
        total += max(0.0, with_parents - alone + charges)
    return total
