"""The likelihood of rows that a model never saw.

The kinds of the columns and their states come from all rows, so a rare state is never passed over as unknown.

Measurements keep their own units. An ordinary fit gives a skewed one normal scores or not by its place in the graph,
and that gain would dwarf the worth of any arc.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import cast

import networkx as nx
import numpy as np
import pandas as pd

from ..._core.messages import listed, require_columns
from ..._core.notices import InputError, collecting_notices, issue, notify
from ..._learn.gap_cautions import warn_of_gaps
from ..._learn.input import runtime_for
from ..._learn.pipeline import learn_from
from ..._network.fitted import FittedNetwork
from ..._network.fitting.fit import fit_parameters
from ..._network.fitting.series import fit_series
from ..._network.graphs.given import GivenGraph
from ..._network.graphs.learned import Origin, origin_of
from ..._table.clusters import read_clusters
from ..._table.inference.declared import Kinds
from ..._table.inference.encoding import Reading, encode
from ..._table.runs import runs_in_frame, runs_of_traits
from ..._table.table import Table
from ..._table.time.clock import with_time_column
from ..._table.time.series import Series
from ..study import SMOOTHING, Study
from .folds import refuse_objects, stratified_folds
from .forwards import Split, forward_splits, study_before, with_past

_FEWEST_ROWS = 3  # to fit on; a Gaussian score takes no fewer

_Fold = tuple[FittedNetwork, np.ndarray]
"""The model of some rows, and the weights of all."""


def of_learner(study: Study, n_folds: int, rng: np.random.Generator) -> pd.Series:
    recipe = study.given.recipe
    refuse_objects(recipe)

    whole = study.given.table
    _warn_of_other_reading(study.as_read.given.table, study.as_read.raw, recipe.kinds)
    warn_of_gaps(whole)
    if study.series is not None:
        return _of_learner_forwards(study, study.series, n_folds, rng)

    def model_of(rows: np.ndarray) -> _Fold:
        table = _training_table(whole, rows)
        with runtime_for(recipe) as runtime:
            dag = learn_from(study.given.on_part(table), runtime).result.dag
        if not table.constant.all():
            table = table.with_variables(np.flatnonzero(~table.constant))
        return _fitted(dag, origin_of(dag), table, rng), whole.row_weights

    return _by_fold(model_of, study.raw, study.given.table.clusters, n_folds, rng)


def of_graph(
    graph: GivenGraph, data: pd.DataFrame, kinds: Kinds, groups: Hashable, n_folds: int, rng: np.random.Generator
) -> pd.Series:
    clusters = _clusters(data, groups)
    whole = _read(graph, data, kinds, groups)
    if clusters is None and (runs := runs_of_traits(whole) or runs_in_frame(data)):
        clusters = runs.numbers

    def model_of(rows: np.ndarray) -> _Fold:
        return _fitted(graph.dag, graph.origin, _training_table(whole, rows), rng), whole.row_weights

    return _by_fold(model_of, data, clusters, n_folds, rng)


def of_function(
    learn: Callable[[pd.DataFrame], GivenGraph],
    data: pd.DataFrame,
    kinds: Kinds,
    groups: Hashable,
    n_folds: int,
    rng: np.random.Generator,
) -> pd.Series:
    """Each fold's graph may read the table in a way of its own."""
    clusters = _clusters(data, groups)
    if clusters is None and (runs := runs_in_frame(data)):
        clusters = runs.numbers

    def model_of(rows: np.ndarray) -> _Fold:
        graph = learn(data.iloc[rows].copy())
        if graph.time is not None:
            raise InputError(
                f"The function learned a network of series, by {graph.time!r}, from rows that were drawn at random. "
                "Pass PERM, COS or that network itself, which are validated forwards."
            )
        whole = _read(graph, data, kinds, groups)
        return _fitted(graph.dag, graph.origin, _training_table(whole, rows), rng), whole.row_weights

    return _by_fold(model_of, data, clusters, n_folds, rng)


def _of_learner_forwards(study: Study, series: Series, n_folds: int, rng: np.random.Generator) -> pd.Series:
    def model_before(split: Split) -> FittedNetwork:
        part = study_before(study, split)
        with runtime_for(study.given.recipe) as runtime:
            dag = learn_from(part.given, runtime).result.dag
        return _fitted_to_series(dag, origin_of(dag), cast(Series, part.series), rng)

    return _forwards(model_before, study.as_read.raw, study.as_read.given.table, series, n_folds, rng)


def of_series(graph: GivenGraph, data: pd.DataFrame, kinds: Kinds, n_folds: int, rng: np.random.Generator) -> pd.Series:
    """Of a graph that has earlier values."""
    data = with_time_column(data, graph.time)
    whole = _read(graph, data, kinds, graph.groups)

    def model_before(split: Split) -> FittedNetwork:
        series = graph.series(whole.with_rows(split.train), data.iloc[split.train], graph.was_auto, rng)
        return _fitted_to_series(graph.dag, graph.origin, series, rng)

    return _forwards(model_before, data, whole, graph.series(whole, data, False, rng), n_folds, rng)


def _fitted_to_series(
    dag: nx.DiGraph, origin: Origin | None, series: Series, rng: np.random.Generator
) -> FittedNetwork:
    return FittedNetwork(fit_series(dag, origin, (), series, SMOOTHING, rng, keeps_units=True))


def _forwards(
    model_before: Callable[[Split], FittedNetwork],
    data: pd.DataFrame,
    whole: Table,
    series: Series,
    n_folds: int,
    rng: np.random.Generator,
) -> pd.Series:
    _refuse_experiments(whole)
    splits = forward_splits(series, n_folds)
    if len(splits) < n_folds:
        raise InputError(f"n_folds is {n_folds:,}, but the later steps make only {len(splits):,}. Ask for fewer folds.")

    def mean_of(split: Split) -> float:
        model = model_before(split)
        logs = model.log_likelihood(with_past(model, data, split), random_state=rng)
        return np.average(logs, weights=whole.row_weights[split.test])

    return _figures(map(mean_of, splits))


def _clusters(data: pd.DataFrame, groups: Hashable) -> np.ndarray | None:
    if groups is None:
        return None
    require_columns("groups", [groups], data.columns)
    return read_clusters(groups, data[groups])


def _read(graph: GivenGraph, data: pd.DataFrame, kinds: Kinds, groups: Hashable) -> Table:
    graph.warn_of_other_columns(data, groups)
    table = graph.read(data, kinds, None)
    if graph.origin is not None:
        _warn_of_other_reading(table, table.schema.missing_codes.as_gaps(data), kinds)
    return table


def _fitted(dag: nx.DiGraph, origin: Origin | None, table: Table, rng: np.random.Generator) -> FittedNetwork:
    return FittedNetwork(fit_parameters(dag, origin, (), table, SMOOTHING, rng, keeps_units=True))


def _warn_of_other_reading(table: Table, data: pd.DataFrame, kinds: Kinds) -> None:
    """A state has a probability, a measurement a density, and an amount some of each."""
    columns = [column for column in table.columns if not (column.follow_up or column.is_identifier)]
    own = {column.name: (column.is_quantity, column.is_amount) for column in columns}
    if not own:
        return
    declared = {column.name: "measurement" for column in columns if column.is_date}
    declared |= {name: kind for name, kind in kinds.items() if name in own}
    with collecting_notices(silently=True):
        usual = encode(data.loc[:, list(own)], Reading("keep", guesses=True, kinds=declared)).columns
    others = [column.name for column in usual if own[column.name] != (column.is_quantity, column.is_amount)]
    if others:
        notify(
            "not_comparable",
            f'Columns {listed(others)} are not read as "auto" reads them, or as they are for a graph that you wrote. '
            "So these figures cannot be compared with those.",
            "To compare them, give each call the same kinds.",
            columns=others,
        )


def _refuse_experiments(whole: Table) -> None:
    if whole.fixed is not None:
        raise InputError(
            "A cell that an experiment set has no likelihood, so cross_validate takes no interventions. "
            "Give it the rows in which nothing was set."
        )


def _training_table(whole: Table, rows: np.ndarray) -> Table:
    _refuse_experiments(whole)
    table = whole.with_rows(rows)
    became_constant = np.flatnonzero(table.constant & ~whole.constant)
    if len(became_constant):
        raise InputError(
            f"Columns {listed(table.names_of(became_constant))} vary only within one fold, so the other folds give "
            "them no spread. Leave them out, or make them categories."
        )
    return table


def _by_fold(
    model_of: Callable[[np.ndarray], _Fold],
    data: pd.DataFrame,
    clusters: np.ndarray | None,
    n_folds: int,
    rng: np.random.Generator,
) -> pd.Series:
    n_clusters = len(data) if clusters is None else len(np.unique(clusters))
    if n_folds > n_clusters:
        noun = "rows" if clusters is None else "groups"
        raise InputError(f"n_folds is {n_folds:,}, but there are only {n_clusters:,} {noun}. Ask for fewer folds.")
    folds = stratified_folds(np.zeros(len(data)), rng, clusters, n_folds)
    if len(data) - max(map(len, folds)) < _FEWEST_ROWS:
        raise InputError(f"With {n_folds:,} folds, fewer than {_FEWEST_ROWS} rows are left to fit on. Add rows.")

    def mean_of(held_out: np.ndarray) -> float:
        model, weights = model_of(np.setdiff1d(np.arange(len(data)), held_out))
        logs = model.log_likelihood(data.iloc[held_out], random_state=rng)
        return np.average(logs, weights=weights[held_out])

    return _figures(map(mean_of, folds))


def _figures(by_fold: Iterable[float]) -> pd.Series:
    """They are worked out here, so that each notice is given once."""
    with collecting_notices(silently=True) as cautions:
        means = list(by_fold)
    for caution in cautions:
        issue(caution)
    return pd.Series(means, pd.RangeIndex(1, len(means) + 1, name="fold"), name="log_likelihood")
