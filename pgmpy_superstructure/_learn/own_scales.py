"""Each measurement's scale and curves under "auto", chosen by what its parents leave unexplained.

A column can be skewed because its noise is, while every effect on it is straight. Normal scores would then bend those
effects, and each would look curved from its far end. A search would add false arcs to make up for both. So a quick
network of straight lines is learned first, and its residuals decide.
"""

import math
from collections.abc import Collection, Mapping

import networkx as nx
import numpy as np

from .._table.associations import MOST_COLUMNS, evenly_spaced, squared_correlations
from .._table.kinds import MANY_STATES
from .._table.scales import Scale
from .._table.shaping import closer_as_scores, curved_pairs, rescaled, skewed_scales, with_curves
from .._table.table import Table
from .straight_network import StraightNetwork

_MOST_TRIED = 30  # skewed variables of a wide table
_N_PARTNERS = 3  # of each of those: the measurements that are closest to it
_FEWEST_MULTIPLIED = 20  # columns; fewer may all be related through a few arcs
_LEAST_SHARED = 0.06  # the squared correlation of a typical pair of them


def with_scales_and_curves(table: Table, seeks_causes: bool) -> tuple[Table, nx.DiGraph]:
    """With skewed measurements as normal scores, and with knots for curves, wherever straight lines will not do.

    Also gives a graph of variables, with an arc from each discrete one to all that skewed noise shows to follow it.
    """
    scales = skewed_scales(table, table.columns.is_measurement)
    followers = nx.DiGraph()
    network = None
    if seeks_causes and (of_all := _scales_under_a_multiplier(table)):
        table = rescaled(table, of_all)
    elif scales and len(table.names) > MOST_COLUMNS:
        table = rescaled(table, {v: scales[v] for v in _better_as_scores_among_many(table, scales)})
    elif scales:
        network = _best_network(table, _linear_variables(table), scales, closer_as_scores(table, scales))
        table = rescaled(table, {v: scales[v] for v in network.scaled})
        for cause, child in network.shifts():
            followers.add_edges_from((cause, v) for v in {child, *nx.descendants(network.graph, child)})

    curved = set()
    for variable, other in curved_pairs(table):
        network = network or StraightNetwork(table, _linear_variables(table), {}, frozenset())
        if not network.covers(other) or network.leaves_a_curve(variable, other):
            curved.add(variable)
    table = with_curves(table, curved)
    bases = {}
    for v in table.measurements.tolist():
        has_skewed_noise = network is not None and network.has_skewed_noise(v)
        bases[v] = table.columns[v].basis._replace(may_have_long_tails=True, has_skewed_noise=has_skewed_noise)
    return table.with_bases(bases), followers


def _scales_under_a_multiplier(table: Table) -> dict[int, Scale]:
    """For all the skewed measurements if they share one, as counts of genes share the size of a library. Else empty.

    No network of columns can choose their scales then, since it lacks the cause that they are straight in.
    """
    scales = skewed_scales(table, table.columns.is_measurement, is_pooled=True)
    if len(scales) < max(_FEWEST_MULTIPLIED, len(table.measurements) / 2):
        return {}
    some = np.array(list(scales)[:: math.ceil(len(scales) / MOST_COLUMNS)])
    as_scores = rescaled(table, {v: scales[v] for v in some.tolist()})
    shares = squared_correlations(*[as_scores.standardised_with_gaps(some)] * 2)[0]
    return scales if np.median(shares[np.triu_indices(len(some), 1)]) > _LEAST_SHARED else {}


def _linear_variables(table: Table) -> np.ndarray:
    """Those that a few straight terms stand for."""
    return np.flatnonzero((table.columns.n_terms < MANY_STATES) & ~table.without_survival().constant)


def _best_network(
    table: Table, variables: np.ndarray, scales: Mapping[int, Scale], guess: frozenset[int]
) -> StraightNetwork:
    """`guess` holds the skewed variables whose normal scores are more closely related to the others than they are
    themselves. Only those may take them. The search starts from none of them, and from all."""
    starts = dict.fromkeys([frozenset(), guess])
    network = max((StraightNetwork(table, variables, scales, start) for start in starts), key=StraightNetwork.fit)
    network.choose_scales(sorted(guess))
    return network


def _better_as_scores_among_many(table: Table, scales: Mapping[int, Scale]) -> Collection[int]:
    """A network of all would take too long. So all keep their units if most do in a network of some."""
    guess = closer_as_scores(table, scales)
    some = np.array(list(scales)[:: math.ceil(len(scales) / _MOST_TRIED)])
    sample = table.with_rows(evenly_spaced(np.arange(table.n_rows)))
    closeness = squared_correlations(*map(sample.standardised_with_gaps, (some, table.measurements)))[0]
    partners = table.measurements[np.argsort(-closeness, axis=1, kind="stable")[:, : 1 + _N_PARTNERS]]
    variables = np.union1d(some, partners)
    tried = {v: scales[v] for v in variables.tolist() if v in scales}
    network = _best_network(table, variables, tried, guess.intersection(tried))
    related = [v for v in tried if network.graph.degree[v]]
    return guess if 2 * len(network.scaled.intersection(related)) >= len(related) else ()
