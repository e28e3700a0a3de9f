"""Fit a network of series. Beside the learned links it needs two kinds of arc, which no report shows.

A column that has a trend, a season or a level gets those terms of the context as parents, so that all values stay in
their own units. And the earlier values get arcs among themselves, without which they would count as independent
wherever one is not known.
"""

import math
from collections.abc import Collection, Hashable
from dataclasses import replace
from functools import cached_property

import networkx as nx
import numpy as np

from ..._core.pgmpy_api import Arc
from ..._regression.stepwise import stepwise
from ..._table.likeness import Likeness
from ..._table.shaping import with_trends
from ..._table.table import Table
from ..._table.time.series import Series
from ..graphs.learned import Origin, causes_of
from ..parameters import Parameters
from .fit import fit_parameters

_MOST_FURTHER_PARENTS = 3  # of an earlier value, beside those that the links give it
_MOST_TRIED = 20  # terms for those, the most closely correlated
_MOST_CORRELATION = 0.9  # of a column with its last value. With more it wanders, and may leave the range that was seen


def fit_series(
    dag: nx.DiGraph,
    origin: Origin | None,
    open_arcs: Collection[Arc],
    series: Series,
    smoothing: float,
    rng: np.random.Generator,
    deadline: float = math.inf,
    keeps_units: bool = False,
) -> Parameters:
    """`dag` has the links. Of the earlier values, the model keeps those up to each column's longest lag."""
    lags: dict[int, int] = {}
    for name, v in series.table.schema.variables.items():
        own = [lag for lag in range(1, series.max_lag + 1) if dag.succ.get((name, -lag))]
        if own and v in series.all_lags:
            lags[v] = max(own)
    table = series.as_given(lags).table
    table = table.with_variables(np.flatnonzero(~table.constant | ~table.columns.is_measurement))
    causes = [cause.name for cause in causes_of(dag, origin)]
    graph = nx.DiGraph(dag.subgraph([*table.names, *causes]))
    graph.add_nodes_from(column.name for column in table.columns if not column.is_context)
    regressions = _Regressions(table)
    graph.add_edges_from(context_arcs(graph, table, series))
    repeated, associations = _arcs_into_the_past(graph, table, regressions)
    graph.add_edges_from([*repeated, *associations])

    timeline = series.timeline
    timeline = timeline._replace(levels=tuple(level for level in timeline.levels if level.name in graph))
    straight = _wandering(graph, table, series, regressions)
    table = replace(table, columns=table.columns.with_schema(timeline=timeline), clusters=None)
    fitted = fit_parameters(graph, origin, open_arcs, table, smoothing, rng, keeps_units, deadline, straight)
    variables = fitted.schema.variables
    inert = [(variables[tail], variables[head]) for tail, head in associations]  # no action passes along them
    return replace(fitted, confounded=[*fitted.confounded, *inert])


class _Regressions:
    """Among a table's variables, as straight terms."""

    def __init__(self, table: Table) -> None:
        self._variables = table.schema.variables
        self._names = table.names
        self._likeness = Likeness.of(with_trends(table))
        self._is_known = ~table.gaps()

    @cached_property
    def _correlations(self) -> np.ndarray:
        return self._likeness.terms @ self._likeness.terms.T / self._is_known.shape[1]

    def _terms_of(self, names: Collection[Hashable]) -> np.ndarray:
        return np.flatnonzero(np.isin(self._likeness.owners, self._numbers(names)))

    def _numbers(self, names: Collection[Hashable]) -> list[int]:
        """A hidden cause has none."""
        return [self._variables[name] for name in names if name in self._variables]

    def correlation(self, one: Hashable, other: Hashable) -> float:
        return np.abs(self._correlations[np.ix_(self._terms_of([one]), self._terms_of([other]))]).max(initial=0)

    def needed(
        self, child: Hashable, parents: Collection[Hashable], candidates: Collection[Hashable], most: float = math.inf
    ) -> list[Hashable]:
        """The candidates that earn their place beside the parents, in the rows that have the whole family."""
        own, given, tried = (self._terms_of(names) for names in ([child], parents, set(candidates) - set(parents)))
        rows = self._is_known[self._numbers([child, *parents])].all(axis=0)
        if not (len(own) and len(tried) and rows.sum() > len(given) + 2):
            return []
        least_gain = math.log(rows.sum()) / 2 + math.log(len(tried))
        if most < math.inf:
            closeness = np.abs(self._correlations[np.ix_(own, tried)]).max(axis=0)
            tried = tried[np.argsort(-closeness, kind="stable")[:_MOST_TRIED]]
        terms = self._likeness.terms[np.concatenate([tried, given, own])][:, rows]
        products = np.cov(terms)
        places = np.split(np.arange(len(terms)), [len(tried), len(tried) + len(given)])
        chosen = [
            tried[at]
            for outcome in places[2].tolist()
            for at in stepwise(
                products, outcome, places[0], least_gain, n_rows=int(rows.sum()), given=places[1].tolist(), most=most
            )
        ]
        names = list(dict.fromkeys(self._names[v] for v in self._likeness.owners[chosen]))
        return names if most == math.inf else names[: int(most)]


def context_arcs(graph: nx.DiGraph, table: Table, series: Series) -> list[Arc]:
    """A column may need its parents' baselines as well as its own, since those parents keep theirs."""
    schema = table.schema
    regressions = _Regressions(table)
    arcs = []
    by_name = {series.table.names[v]: baseline for v, baseline in series.baselines.by_variable.items()}
    calendar = series.timeline.calendar.names
    for name in (name for name in by_name if name in graph):
        members = [name, *(schema[schema.variables[own]].source for own in graph.pred[name] if own in schema.variables)]
        baselines = [by_name[member] for member in members if member in by_name]
        candidates = [level.name for baseline in baselines for level in baseline.levels]
        candidates += calendar if any(baseline.follows_calendar for baseline in baselines) else []
        arcs += [(term, name) for term in regressions.needed(name, graph.pred[name], candidates)]
    return arcs


def _arcs_into_the_past(graph: nx.DiGraph, table: Table, regressions: _Regressions) -> tuple[list[Arc], list[Arc]]:
    """The links again, one or more steps back, as far as the model reaches; and arcs for what is left to explain."""
    schema = table.schema
    places = {name: at for at, name in enumerate(nx.lexicographical_topological_sort(graph, key=repr))}
    traits = [name for name in table.names if name in schema.traits]
    before = [*traits, *(column.name for column in schema.columns if column.is_context and column.name in graph)]
    repeated, associations = [], []
    for column in sorted((own for own in schema.columns if own.lag), key=lambda own: (-own.lag, places[own.source])):
        parents = [schema[schema.variables[name]] for name in graph.pred[column.source] if name in schema.variables]
        shifted = [own.name if own.name in traits else (own.source, -own.lag - column.lag) for own in parents]
        shifted = [name for name in shifted if name in graph]
        repeated += [(name, column.name) for name in shifted]
        further = regressions.needed(column.name, shifted, before, _MOST_FURTHER_PARENTS)
        associations += [(name, column.name) for name in further]
        before.append(column.name)
    return repeated, associations


def _wandering(graph: nx.DiGraph, table: Table, series: Series, regressions: _Regressions) -> set[Hashable]:
    """The variables whose later values may lie far outside those that were seen. No curve or scale holds there."""
    sources = {series.table.names[v] for v, baseline in series.baselines.by_variable.items() if baseline.has_trend}
    sources |= {name for name in graph if regressions.correlation(name, (name, -1)) > _MOST_CORRELATION}
    return {column.name for column in table.columns if column.is_context or column.source in sources}
