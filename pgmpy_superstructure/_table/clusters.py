"""The `groups` option: rows that belong together, such as a patient's visits.

The code calls such a group a *cluster*, since "group" already means a combination of a family's parents.
"""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from .._core.messages import option
from .._core.notices import InputError, notify
from .._regression.bases import STRAIGHT, commonest_first, indicators
from .._regression.sandwich import membership
from .._regression.standardising import standardise
from .column import Clustering
from .kinds import MANY_STATES
from .table import Table

FEWEST_CLUSTERS = 10
"""With fewer, the folds and the intervals have too little to go by. So few are better named in `roots`."""
_MOST_PARTNERS = 3  # that a column is regressed on within its clusters; further ones change little
_LEAST_VARIANCE = 1e-9  # of a standardised term within its clusters; with less it is constant there


def read_clusters(name: Hashable, cells: pd.Series) -> np.ndarray:
    """Row: the number of its cluster, from 0, in the order in which the clusters first occur."""
    try:
        clusters = pd.factorize(cells)[0]
    except TypeError as error:
        raise InputError(f"Column {name!r} cannot name groups ({error}). Convert it to text or numbers.") from None
    n_named = clusters.max() + 1
    if n_named < FEWEST_CLUSTERS:
        raise InputError(
            f"{option('groups')} needs at least {FEWEST_CLUSTERS} groups, and {name!r} names {n_named}. For a few "
            f"sites or batches, name the column in {option('roots')} instead."
        )
    is_blank = clusters < 0
    if is_blank.any():
        notify(
            "rows_without_group",
            f"{is_blank.sum():,} rows have no {name!r}. Each counts as a group of its own.",
            columns=[name],
        )
        clusters[is_blank] = n_named + np.arange(is_blank.sum())
    return clusters


def drawn_clusters(clusters: np.ndarray, n_drawn: int, with_replacement: bool, rng: np.random.Generator) -> np.ndarray:
    """The rows of so many random clusters."""
    distinct, numbers = np.unique(clusters, return_inverse=True)
    times_drawn = np.bincount(rng.choice(len(distinct), n_drawn, replace=with_replacement), minlength=len(distinct))
    return np.repeat(np.arange(len(clusters)), times_drawn[numbers])


def with_clusters(table: Table, clusters: np.ndarray) -> Table:
    """And with each column's clustering."""
    sizes = np.bincount(clusters)
    usual_size = sizes @ sizes / len(clusters)  # of the cluster that a random row is in
    varying = np.flatnonzero(~table.constant).tolist()
    if usual_size == 1 or not varying:
        return replace(table, clusters=clusters)
    blocks = [_terms(table, v) for v in varying]
    owners = np.repeat(varying, [block.shape[1] for block in blocks])  # term: its variable
    correlations = _correlations_within(np.hstack(blocks), owners, clusters)
    changes = {}
    for v in varying:
        correlation = float(correlations[owners == v].max())
        changes[v] = replace(table.schema[v], clustering=Clustering(correlation, float(usual_size)))
    return replace(table.with_columns(changes), clusters=clusters)


def _terms(table: Table, variable: int) -> np.ndarray:
    """Row x term, standardised, with NaN in the gaps: ranks, or an indicator for each of the commonest states."""
    column = table.columns[variable]
    is_known = ~table.gaps(np.array([variable]))[0]
    values = table.values[variable][is_known]
    if column.is_category:
        known_terms = indicators(values, commonest_first(values)[:MANY_STATES]).T
    else:
        known_terms = stats.rankdata(column.terms(values, STRAIGHT)[0] if column.follow_up else values)[None]
    terms = np.full((table.n_rows, len(known_terms)), np.nan)
    terms[is_known] = standardise(known_terms).values.T
    return terms


def _correlations_within(terms: np.ndarray, owners: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Term: its intraclass correlation as it is or, if that is higher, once its closest partners are allowed for.

    A parent that varies within clusters takes away only that part of the variance, and leaves the rest more clustered.
    """
    members = membership(clusters, clusters.max() + 1)  # cluster x row
    known = ~np.isnan(terms)
    filled = np.where(known, terms, 0)
    cluster_means = members @ filled / np.maximum(members @ known.astype(float), 1)
    within = known * (filled - cluster_means[clusters])
    variances = np.square(within).mean(axis=0)
    directions = within / np.sqrt(np.where(variances > _LEAST_VARIANCE, variances, np.inf))

    correlations = np.empty(len(owners))
    for term, owner in enumerate(owners):
        closeness = np.where(owners == owner, 0, np.abs(directions[:, term] @ directions))
        partners = np.argsort(-closeness, kind="stable")[:_MOST_PARTNERS]
        partners = partners[closeness[partners] > 0]
        slopes = np.linalg.lstsq(within[:, partners], within[:, term])[0]
        rows = known[:, term]
        residuals = filled[rows, term] - filled[np.ix_(rows, partners)] @ slopes
        correlations[term] = max(
            intraclass_correlation(values, clusters[rows]) for values in (filled[rows, term], residuals)
        )
    return correlations


def intraclass_correlation(values: np.ndarray, clusters: np.ndarray) -> float:
    """By a one-way analysis of variance, and no less than 0."""
    clusters = np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(clusters)
    if len(sizes) == len(values) or np.ptp(values) == 0:
        return 0.0
    if len(sizes) == 1:
        return 1.0
    means = np.bincount(clusters, values) / sizes
    between = sizes @ np.square(means - values.mean()) / (len(sizes) - 1)
    within = np.square(values - means[clusters]).sum() / (len(values) - len(sizes))
    size = (len(values) - sizes @ sizes / len(values)) / (len(sizes) - 1)
    return max(0.0, float((between - within) / (between + (size - 1) * within)))
