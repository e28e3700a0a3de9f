"""The likelihood of rows that a model never saw.

The kinds of the columns and their states come from all rows, so a rare state is never passed over as unknown.
"""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from .._core.messages import listed, noting_warnings, require_columns, warn
from .._data.table import Table
from .._data.units import read_units
from .._models.fitted import FittedNetwork
from .folds import dealt, refuse_objects
from .given_graph import GivenGraph
from .pipeline import learn_from
from .preparation import runtime_for
from .study import SMOOTHING, Study

_FEWEST_ROWS = 3  # to fit on; a Gaussian score takes no fewer


def of_learner(learner: str, study: Study, n_folds: int, rng: np.random.Generator) -> pd.Series:
    options = study.given.options
    refuse_objects(options)

    def model_of(rows: np.ndarray) -> FittedNetwork:
        given = study.given._replace(table=_training_table(study.given.table, rows))
        with runtime_for(options) as runtime:
            result = learn_from(learner, given, runtime)
        return study._replace(given=given).fit(result)

    return _by_fold(model_of, study.raw, study.given.table.units, n_folds, rng)


def of_graphs(
    graph_from: Callable[[pd.DataFrame], GivenGraph],
    data: pd.DataFrame,
    kinds: Any,
    groups: Hashable,
    n_folds: int,
    rng: np.random.Generator,
) -> pd.Series:
    """`graph_from` is given each fold's training rows."""
    units = None
    if groups is not None:
        require_columns("groups", [groups], data.columns)
        units = read_units(groups, data[groups])

    def model_of(rows: np.ndarray) -> FittedNetwork:
        graph = graph_from(data.iloc[rows].copy())
        graph.warn_of_other_columns(data, groups)
        return graph.fit(_training_table(graph.read(data, kinds or {}, None), rows), SMOOTHING, rng)

    return _by_fold(model_of, data, units, n_folds, rng)


def _training_table(whole: Table, rows: np.ndarray) -> Table:
    if whole.fixed is not None:
        raise ValueError(
            "A cell that an experiment set has no likelihood, so cross_validate takes no interventions. "
            "Give it the rows in which nothing was set."
        )
    table = whole.with_rows(rows)
    became_constant = np.flatnonzero(table.constant & ~whole.constant)
    if len(became_constant):
        raise ValueError(
            f"Columns {listed(table.names_of(became_constant))} vary only within one fold, so the other folds give "
            "them no spread. Leave them out, or make them categories."
        )
    return table


def _by_fold(
    model_of: Callable[[np.ndarray], FittedNetwork],
    data: pd.DataFrame,
    units: np.ndarray | None,
    n_folds: int,
    rng: np.random.Generator,
) -> pd.Series:
    n_units = len(data) if units is None else len(np.unique(units))
    if n_folds > n_units:
        noun = "rows" if units is None else "groups"
        raise ValueError(f"n_folds is {n_folds:,}, but there are only {n_units:,} {noun}. Ask for fewer folds.")
    folds = dealt(np.zeros(len(data)), rng, units, n_folds)
    if len(data) - max(map(len, folds)) < _FEWEST_ROWS:
        raise ValueError(f"With {n_folds:,} folds, fewer than {_FEWEST_ROWS} rows are left to fit on. Add rows.")

    means = []
    with noting_warnings(silently=True) as cautions:  # so that each is given once
        for held_out in folds:
            model = model_of(np.setdiff1d(np.arange(len(data)), held_out))
            means.append(model.log_likelihood(data.iloc[held_out], random_state=rng).mean())
    for caution in cautions:
        warn(caution)
    return pd.Series(means, pd.RangeIndex(1, n_folds + 1, name="fold"), name="log_likelihood")
