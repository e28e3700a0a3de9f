"""Read rows for the predictor. A gap gets the distribution that the network expects, given the rest of its row."""

from collections.abc import Hashable
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from ..._core.notices import collecting_notices
from ..._core.seeds import RandomState
from ..._network.fitted import FittedNetwork
from .features import Feature


class FeatureRows(NamedTuple):
    weights: list[np.ndarray]  # for each feature: row x level
    known: np.ndarray  # feature x row
    clusters: np.ndarray | None = None  # row, where the rows that are learned from belong together
    sampling_weights: np.ndarray | None = None  # of the rows that are learned from; they sum to the effective rows


def read_rows(features: list[Feature], rows: pd.DataFrame) -> FeatureRows:
    """A gap gets its column's overall distribution."""
    known = np.zeros((len(features), len(rows)), bool)
    all_weights = []
    for at, feature in enumerate(features):
        weights = np.empty((len(rows), feature.n_levels))
        if feature.name in rows:
            weights, known[at] = feature.read(rows[feature.name])
        weights[~known[at]] = feature.shares
        all_weights.append(weights)
    return FeatureRows(all_weights, known)


def filled_rows(
    features: list[Feature], rows: pd.DataFrame, network: FittedNetwork | None, target: Hashable, seed: RandomState
) -> FeatureRows:
    """The network never sees the target's cells, so a row is filled alike whether or not its target is known.

    Nor does it see a time to an event, which is not known yet when a prediction is wanted.
    """
    read = read_rows(features, rows)
    if network is None or read.known.all():
        return read
    graph = nx.Graph(network.dag.edges)
    hidden = {cause.name for cause in network._schema.causes}
    is_given = rows.notna().to_numpy()  # row x column
    unread = {target, *network._schema.times}
    for feature, weights, known in zip(features, read.weights, read.known, strict=True):
        if known.all() or feature.name not in graph:
            continue
        related = nx.node_connected_component(graph, feature.name) - unread - {feature.name}
        is_related = np.array([name in related for name in rows], bool)
        gaps = np.flatnonzero(~known & is_given[:, is_related].any(axis=1))
        if not len(gaps):
            continue
        evidence = rows.iloc[gaps, is_related]
        with collecting_notices(silently=True):  # they are about answers that the caller did not ask for
            if feature.states:
                probabilities = network.predict_proba(evidence, feature.name, random_state=seed).to_numpy()
                expected = probabilities @ feature.state_weights()
            else:
                means = network.predict(evidence, feature.name, random_state=seed).to_numpy()
                near = nx.node_boundary(graph, {feature.name, *hidden.intersection(graph[feature.name])})
                has_neighbour = is_given[np.ix_(gaps, is_related & [name in near for name in rows])].any(axis=1)
                expected = _spread_around(feature, means, np.where(has_neighbour, feature.unexplained, 1.0))
        is_answered = np.isfinite(expected).all(axis=1)
        weights[gaps[is_answered]] = expected[is_answered]
    return read


def _spread_around(feature: Feature, means: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
    """Row x level: the column's own distribution, moved to each mean and narrowed.

    The mean alone would not do for a curve: at the bottom of a U, the effect is far from its average.
    """
    deviations = feature.knots - feature.shares @ feature.knots
    weights = np.zeros((len(means), feature.n_levels))
    for deviation, share in zip(deviations, feature.shares, strict=True):
        weights += share * feature.weights_at(means + np.sqrt(unexplained) * deviation)
    return weights
