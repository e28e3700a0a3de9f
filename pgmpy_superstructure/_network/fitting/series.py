"""Fit a network of series. Beside the learned links it needs some arcs that no report shows.

A column that has a trend, a season or a level gets those terms of the context as parents, so that all values stay in
their own units. The earlier values get arcs among themselves, without which they would count as independent wherever
one is not known. And a model that is to forecast may give a measurement more of its past than a report would show.
"""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from functools import cached_property

import networkx as nx
import numpy as np

from ..._core.pgmpy_api import Arc
from ..._regression.dependence import dependence
from ..._regression.stepwise import stepwise
from ..._table.disclosure import rounded_range
from ..._table.likeness import Likeness
from ..._table.scales import Scale
from ..._table.shaping import rescaled, with_trends
from ..._table.table import Table
from ..._table.time.baselines import Baseline
from ..._table.time.series import Series
from ..._table.time.timeline import Earlier, source_of
from ..graphs.learned import Origin, causes_of
from ..parameters import Parameters
from .fit import fit_parameters

_MOST_FURTHER_PARENTS = 3  # of an earlier value, beside those that the links give it
_MOST_TRIED = 20  # terms for those, the most closely correlated
_MOST_CORRELATION = 0.9  # of a column with its last value. With more it wanders, and may leave the range that was seen
_MOST_WAY_A_RANGE = 1.5  # that a trend goes up and down, if it keeps its direction on the whole
_GAIN_OF_AIC = 1.0  # that a term needs, where it is known that some such terms matter
_CLEAR_DEPENDENCE = 6.6  # a chi-squared with one degree of freedom, which chance gives once in 100 times


def fit_series(
    dag: nx.DiGraph,
    origin: Origin | None,
    open_arcs: Collection[Arc],
    series: Series,
    smoothing: float,
    rng: np.random.Generator,
    deadline: float = math.inf,
    keeps_units: bool = False,
    own_lags: int = 0,
) -> Parameters:
    """`dag` has the links. Of the earlier values, the model keeps those up to each column's longest lag.

    With `own_lags`, a measurement may get more of its own earlier values, up to that lag. They stand in for a trend
    that bends, which says where a series has been, and not where it is going.
    """
    graph = nx.DiGraph(dag)
    if own_lags:
        graph.add_edges_from(_further_past(graph, series, own_lags))
    table = _table_for(graph, series, {})
    graph.remove_nodes_from(set(graph).difference(table.names, (cause.name for cause in causes_of(dag, origin))))
    graph.add_nodes_from(column.name for column in table.columns if not column.is_context)
    scales = _log_scales(table, series)
    regressions = _Regressions(table, scales)
    graph.add_edges_from(_context_arcs(graph, series, regressions, may_bend=not own_lags))
    repeated, associations = _arcs_into_the_past(graph, regressions)
    graph.add_edges_from([*repeated, *associations])

    timeline = series.timeline
    timeline = timeline._replace(levels=tuple(level for level in timeline.levels if level.name in graph))
    straight = {*_wandering(graph, series, regressions), *scales}
    table = replace(table, columns=table.columns.with_schema(timeline=timeline), clusters=None)
    fitted = fit_parameters(graph, origin, open_arcs, table, smoothing, rng, keeps_units, deadline, straight, scales)
    variables = fitted.schema.variables
    inert = [(variables[tail], variables[head]) for tail, head in associations]  # no action passes along them
    return replace(fitted, confounded=[*fitted.confounded, *inert])


def context_arcs(graph: nx.DiGraph, table: Table, series: Series) -> list[Arc]:
    """From the context that this unrolled table has, into the columns that need it beside their parents."""
    return _context_arcs(graph, series, _Regressions(table, {}), may_bend=True)


def _table_for(graph: nx.DiGraph, series: Series, least_lags: dict[int, int]) -> Table:
    """With each column's earlier values as far as its links reach. A constant measurement cannot be fitted."""
    lags = dict(least_lags)
    variables = series.table.schema.variables
    for name, lag in (source_of(tail) for tail, _ in graph.edges if tail not in variables):
        if variables.get(name) in series.all_lags:
            lags[variables[name]] = max(lag, lags.get(variables[name], 0))
    table = series.as_given(lags).table
    return table.with_variables(np.flatnonzero(~table.constant | ~table.columns.is_measurement))


def _log_scales(table: Table, series: Series) -> dict[Hashable, Scale]:
    """By variable of an unrolled table."""
    by_source = {}
    for v in series.in_logs:
        ends = np.exp(rounded_range(np.log(series.table.observed(v) / series.table.observed(v).mean())))
        by_source[series.table.names[v]] = Scale.logarithmic(*ends * series.table.observed(v).mean())
    return {column.name: by_source[column.source] for column in table.columns if column.source in by_source}


class _Regressions:
    """Among a table's variables, as straight terms. Each is on the rows that have its child and its parents."""

    def __init__(self, table: Table, scales: Mapping[Hashable, Scale]) -> None:
        self.schema = table.schema
        table = rescaled(table, {self.schema.variables[name]: scale for name, scale in scales.items()})
        self._likeness = Likeness.of(with_trends(table))
        self._is_known = ~table.gaps()

    @cached_property
    def _correlations(self) -> np.ndarray:
        return self._likeness.terms @ self._likeness.terms.T / self._is_known.shape[1]

    def _terms_of(self, names: Collection[Hashable]) -> np.ndarray:
        return np.flatnonzero(np.isin(self._likeness.owners, self._numbers(names)))

    def _numbers(self, names: Collection[Hashable]) -> list[int]:
        """A hidden cause has none."""
        return [self.schema.variables[name] for name in names if name in self.schema.variables]

    def rows_with(self, names: Collection[Hashable]) -> np.ndarray:
        return np.flatnonzero(self._is_known[self._numbers(names)].all(axis=0))

    def wanders(self, name: Hashable) -> bool:
        with_last = self._correlations[np.ix_(self._terms_of([name]), self._terms_of([(name, -1)]))]
        return bool(np.abs(with_last).max(initial=0) > _MOST_CORRELATION)

    def closest(self, child: Hashable, candidates: Collection[Hashable]) -> list[Hashable]:
        tried = self._terms_of(candidates)
        closeness = np.abs(self._correlations[np.ix_(self._terms_of([child]), tried)]).max(axis=0, initial=0)
        return self._names_of(tried[np.argsort(-closeness, kind="stable")[:_MOST_TRIED]])

    def _names_of(self, terms: np.ndarray) -> list[Hashable]:
        return list(dict.fromkeys(self.schema.names[v] for v in self._likeness.owners[terms]))

    def dependence(self, child: Hashable, parents: Collection[Hashable], others: Collection[Hashable]) -> float:
        rows = self.rows_with([child, *parents, *others])
        own, given, tried = (self._likeness.terms[self._terms_of(it)][:, rows].T for it in ([child], parents, others))
        return dependence(own, tried, np.column_stack([np.ones(len(rows)), given]))

    def needed(
        self,
        child: Hashable,
        parents: Collection[Hashable],
        candidates: Collection[Hashable],
        least_gain: float | None = None,
    ) -> list[Hashable]:
        """The candidates that earn their place beside the parents: by default by BIC, with a charge for the choice."""
        own, given, tried = (self._terms_of(names) for names in ([child], parents, set(candidates) - set(parents)))
        rows = self.rows_with([child, *parents])
        if not (len(own) and len(tried) and len(rows) > len(given) + 2):
            return []
        least_gain = least_gain or math.log(len(rows)) / 2 + math.log(len(tried))
        products = np.cov(self._likeness.terms[np.concatenate([tried, given, own])][:, rows])
        of_tried, of_given, of_own = np.split(np.arange(len(products)), [len(tried), len(tried) + len(given)])
        chosen = [
            at
            for outcome in of_own.tolist()
            for at in stepwise(products, outcome, of_tried, least_gain, n_rows=len(rows), given=of_given.tolist())
        ]
        return self._names_of(tried[chosen])


def _further_past(graph: nx.DiGraph, series: Series, n_lags: int) -> list[Arc]:
    """The own earlier values that AIC asks for, of each measurement that clearly follows them or has a bent trend."""
    columns = series.table.columns
    measured = [v for v in series.all_lags if columns[v].is_measurement and not columns[v].is_amount]
    table = _table_for(graph, series, dict.fromkeys(measured, n_lags))
    regressions = _Regressions(table, _log_scales(table, series))
    with_context = nx.compose(graph, nx.DiGraph(_context_arcs(graph, series, regressions, may_bend=False)))
    arcs: list[Arc] = []
    for v in (v for v in measured if columns[v].name in graph):
        name = columns[v].name
        parents = list(with_context.pred[name])
        past = {Earlier(name, -lag) for lag in range(1, n_lags + 1)}.difference(parents)
        has_bent_trend = series.baselines.by_variable[v].n_trend_terms > 1
        if has_bent_trend or regressions.dependence(name, parents, past) > _CLEAR_DEPENDENCE:
            arcs += [(earlier, name) for earlier in regressions.needed(name, parents, past, _GAIN_OF_AIC)]
    return arcs


def _context_arcs(graph: nx.DiGraph, series: Series, regressions: _Regressions, may_bend: bool) -> list[Arc]:
    """A column may need its parents' baselines as well as its own, since those parents keep theirs."""
    calendar, schema = series.timeline.calendar, regressions.schema
    by_name = {series.table.names[v]: baseline for v, baseline in series.baselines.by_variable.items()}
    arcs = []
    for name in (name for name in by_name if name in graph and name in schema.variables):
        parents = [own for own in graph.pred[name] if own in schema.variables]
        sources = {schema[schema.variables[own]].source for own in (name, *parents)}
        baselines = [by_name[source] for source in by_name if source in sources]
        slow = [level.name for baseline in baselines for level in baseline.levels]
        # The last bend of such a trend says nothing of what comes next, and its own past can stand in for it.
        is_erratic = (name, -1) in parents and (regressions.wanders(name) or _turns_back(by_name[name], series))
        if (may_bend and not is_erratic) or not schema[schema.variables[name]].is_measurement:
            slow += calendar.trend_names if any(baseline.n_trend_terms for baseline in baselines) else []
        elif all(baseline.n_trend_terms <= 1 for baseline in baselines):
            slow += calendar.trend_names[:1] if any(baseline.n_trend_terms for baseline in baselines) else []
        waves = calendar.wave_names({period for baseline in baselines for period in baseline.periods})
        chosen = regressions.needed(name, [*parents, *waves], slow)
        chosen += regressions.needed(name, [*parents, *chosen], waves, _GAIN_OF_AIC)
        arcs += [(term, name) for term in chosen]
    return arcs


def _turns_back(baseline: Baseline, series: Series) -> bool:
    """What the time explains of it rises and falls, as a business cycle does and a recovery does not."""
    by_step = baseline.of_calendar[np.unique(series.grid.steps, return_index=True)[1]]
    return bool(np.abs(np.diff(by_step)).sum() > _MOST_WAY_A_RANGE * np.ptp(by_step))


def _arcs_into_the_past(graph: nx.DiGraph, regressions: _Regressions) -> tuple[list[Arc], list[Arc]]:
    """The links again, one or more steps back, as far as the model reaches; and arcs for what is left to explain."""
    schema = regressions.schema
    places = {name: at for at, name in enumerate(nx.lexicographical_topological_sort(graph, key=repr))}
    before = [own.name for own in schema.columns if own.name in schema.traits or (own.is_context and own.name in graph)]
    repeated, associations = [], []
    for column in sorted((own for own in schema.columns if own.lag), key=lambda own: (-own.lag, places[own.source])):
        parents = [schema[schema.variables[name]] for name in graph.pred[column.source] if name in schema.variables]
        shifted = [own.name if own.name in schema.traits else (own.source, -own.lag - column.lag) for own in parents]
        shifted = [name for name in shifted if name in graph]
        repeated += [(name, column.name) for name in shifted]
        further = regressions.needed(column.name, shifted, regressions.closest(column.name, before))
        associations += [(name, column.name) for name in further[:_MOST_FURTHER_PARENTS]]
        before.append(column.name)
    return repeated, associations


def _wandering(graph: nx.DiGraph, series: Series, regressions: _Regressions) -> set[Hashable]:
    """The variables whose later values may lie far outside those that were seen. No curve or normal scores hold."""
    sources = {series.table.names[v] for v, own in series.baselines.by_variable.items() if own.n_trend_terms}
    sources |= {name for name in graph if regressions.wanders(name)}
    return {column.name for column in regressions.schema.columns if column.is_context or column.source in sources}
