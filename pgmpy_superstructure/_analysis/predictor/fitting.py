"""From a table and its network to a predictor."""

from collections.abc import Hashable

import networkx as nx
import numpy as np
import pandas as pd

from ..._network.fitted import FittedNetwork
from ..._regression.likelihood import as_effective
from ..._table.column import Column
from .design import evenly_spread
from .features import Feature, has_states, is_numeric
from .gaps import filled_rows, read_rows
from .outcome import MeanModel, StateModel, SurvivalModel
from .predictor import Parts, Predictor
from .terms import groups_of, trend_of

_MOST_CURVED_COLUMNS = 100  # in a wider table, only the target's Markov blanket gets curves
_MOST_WEIGHTS = 2**26  # rows x levels that are learned from: 512 MiB. A larger table is sampled
_MOST_ROWS = 200_000  # with more, the few hundred coefficients would hardly change
_MOST_ROWS_FOR_VARIANCE = 2_000  # enough to find a share of variance to about 0.02


def fit_predictor(
    rows: pd.DataFrame,
    clusters: np.ndarray | None,
    weights: np.ndarray,
    columns: list[Column],
    target: Column,
    dag: nx.DiGraph,
    network: FittedNetwork | None,
) -> Predictor:
    """`rows` holds the raw cells of the target, which has no gaps, and of the other `columns`."""
    blanket = _blanket(dag, target.name)
    features = []
    for column in columns:
        may_curve = len(columns) <= _MOST_CURVED_COLUMNS or column.name in blanket
        feature = Feature.of(column, rows[column.name], weights, may_curve)
        if feature is not None:
            features.append(feature)
    features = _with_unexplained_shares(features, rows, dag)

    cells = rows[target.name]
    is_numeric_target = is_numeric(target, cells)
    outcomes = _outcomes(target, rows)
    n_levels = 1 + sum(feature.n_levels for feature in features)
    sample = evenly_spread(outcomes, min(_MOST_ROWS, _MOST_WEIGHTS // n_levels))
    read = filled_rows(features, rows.iloc[sample], network, target.name, 0)
    read = read._replace(
        clusters=None if clusters is None else clusters[sample], sampling_weights=as_effective(weights[sample])
    )

    place = {feature.name: at for at, feature in enumerate(features)}
    groups = groups_of(
        features,
        ordered={place[column.name] for column in columns if column.has_order and column.name in place},
        blanket={place[name] for name in blanket if name in place},
        parents={place[name] for name in dag.pred[target.name] if name in place},
    )
    mean_model: MeanModel | SurvivalModel | None = None
    if target.follow_up:
        mean_model = SurvivalModel.fit(groups, read, target.follow_up, outcomes[sample])
    elif is_numeric_target:
        mean_model = MeanModel.fit(groups, read, target.numbers(cells)[sample])
    state_model = None
    record = Column(target.name, "measurement")
    if has_states(target):
        is_ordered = is_numeric_target or target.has_order
        state_model = StateModel.fit(groups, read, target, outcomes[sample], is_ordered)
        record = Column(target.name, "category", target.states, target.levels)
    return Predictor(Parts(record, features, mean_model, state_model), network)


def _outcomes(target: Column, rows: pd.DataFrame) -> np.ndarray:
    """Codes, or numbers."""
    if target.follow_up:
        return target.encode_pair(rows).values
    cells = rows[target.name]
    return target.encode(cells).values if has_states(target) else target.numbers(cells)


def _blanket(dag: nx.DiGraph, target: Hashable) -> set[Hashable]:
    spouses = {spouse for child in dag.succ[target] for spouse in dag.pred[child]}
    return {*dag.pred[target], *dag.succ[target], *spouses} - {target}


def _with_unexplained_shares(features: list[Feature], rows: pd.DataFrame, dag: nx.DiGraph) -> list[Feature]:
    """By a linear regression of each measurement on its neighbours. The target is no feature, so it is not one."""
    stride = 1 + len(rows) // _MOST_ROWS_FOR_VARIANCE
    read = read_rows(features, rows.iloc[::stride])
    trends = {
        feature.name: weights @ trend_of(feature) for feature, weights in zip(features, read.weights, strict=True)
    }
    changed = []
    for feature, known in zip(features, read.known, strict=True):
        neighbours = [trends[name] for name in nx.all_neighbors(dag, feature.name) if name in trends]
        if neighbours and not feature.states:
            terms = np.hstack(neighbours)[known]
            values = trends[feature.name][known, 0]  # with variance 1
            n_spare_rows = len(terms) - terms.shape[1] - 1
            if n_spare_rows > 0:
                residuals = values - terms @ np.linalg.lstsq(terms, values)[0]
                feature = feature._replace(unexplained=min(1.0, float(residuals @ residuals) / n_spare_rows))
        changed.append(feature)
    return changed
