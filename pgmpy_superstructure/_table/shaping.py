"""Give a table's columns their bases: bins for amounts, normal scores for skewed measurements, and knots for curves."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy import stats

from .._regression.bases import STRAIGHT, trend_of
from .._regression.standardising import standardise
from .associations import Associations, evenly_spaced, is_small_enough, squared_correlations
from .basis import Basis, knots_of
from .bins import AmountBins
from .column import Column, Encoded, Span, compact
from .interventions import patterns_of
from .scales import Scale
from .table import Table

# The share of a column's variance that a curve must explain. Lower values admit more false curves under skewed noise,
# and higher ones lose thresholds.
_LEAST_CURVE = 0.01
_PER_STRAIGHT_SHARE = 0.4
_PER_SQUARED_SKEWNESS = 0.5
_SKEWNESS_OF_SCORES = 0.4  # that normal scores count as having, since they only hide their column's

_SCORE_BINS = 3  # for a test that takes only categories: an early event, a middling row, a long time without

_LEAST_SKEWNESS = 0.75  # with less, a straight line fits well enough
_STANDARD_ERRORS = 3  # by which a sample must exceed that, so that few rows do not make a column skewed by chance
_MOST_PARTNERS = 200  # that a skewed column is correlated with; all pairs of thousands would take minutes
_LEAST_PARTNER_Z = 4  # of a correlation; a weaker one may be chance, and has no say


def with_trends(table: Table) -> Table:
    """Each amount is cut into bins, and those and each ordered column get their states' normal scores."""
    amounts = [v for v in table.measurements.tolist() if table.columns[v].is_amount]
    cuts = {v: AmountBins.of(table.observed(v)) for v in amounts}
    table = table.with_bases({v: Basis(bins=cuts[v], span=Span.of(table.observed(v))) for v in amounts})
    table = table.with_values({v: compact(own.bin_of(table.values[v]), own.n_bins) for v, own in cuts.items()})
    bases = {}
    for v, column in enumerate(table.columns):
        if column.is_ordered:
            counts = np.bincount(table.observed(v), table.observed_weights(v), column.n_states)
            bases[v] = column.basis._replace(trend=trend_of(counts))
    return table.with_bases(bases)


def with_knots(table: Table, may_curve: np.ndarray) -> Table:
    """So that the effects of the measurements among these variables may curve. They must be on their final scales."""
    if not is_small_enough(table):
        return table
    knots = {v: knots_of(evenly_spaced(table.observed(v))) for v in table.measurements.tolist() if may_curve[v]}
    return table.with_bases({v: table.columns[v].basis._replace(knots=own) for v, own in knots.items()})


def with_curves(table: Table, curved: Collection[int]) -> Table:
    """With knots where a search may use them. The measurements must be on their final scales."""
    table = with_knots(table, np.isin(np.arange(len(table.names)), list(curved)))
    if not table.has_shapes:
        return table
    # An effect that is straight in a column's own unit is curved in its normal scores.
    return with_knots(table, np.array([column.basis.scale is not None for column in table.columns]))


def curved_pairs(table: Table) -> list[tuple[int, int]]:
    """Each measurement with each column that it has a marked curve towards.

    Where noise is skewed, a straight effect looks curved from its far end. A search that could curve everything would
    turn such arcs round, and add false ones to make up for it.
    """
    if not (len(table.measurements) and is_small_enough(table)):
        return []
    pairs = []
    straight, beyond = Associations(with_log_rank_scores(_in_one_experiment(table))).curve_shares()
    for v in table.measurements.tolist():
        if beyond[v].any():
            skewness = stats.skew(standardise(table.observed(v)[None]).values[0])
            if table.columns[v].basis.scale:
                skewness = _SKEWNESS_OF_SCORES
            least = _LEAST_CURVE + _PER_STRAIGHT_SHARE * straight[v] + _PER_SQUARED_SKEWNESS * skewness**2
            pairs += [(v, other) for other in np.flatnonzero(beyond[v] > least).tolist()]
    return pairs


def _in_one_experiment(table: Table) -> Table:
    """The largest group of rows in which the same cells were set. Pooled, several straight relations look curved."""
    if table.fixed is None:
        return table
    patterns = patterns_of(table.fixed)
    return table.with_rows(np.flatnonzero(patterns == np.bincount(patterns).argmax()))


def with_log_rank_scores(table: Table, as_category: bool = False) -> Table:
    """For methods that know nothing of censoring: each row's score stands for its time and event."""
    v = table.schema.survival
    if v is None:
        return table
    column = table.columns[v]
    scores = column.terms(table.values[v], STRAIGHT)[0]
    if not as_category:
        return table.replacing({v: Encoded(Column(column.name, "measurement", clustering=column.clustering), scores)})
    limits = np.unique(np.quantile(scores, np.arange(1, _SCORE_BINS) / _SCORE_BINS))
    bins = compact(np.searchsorted(limits, scores), _SCORE_BINS)
    return table.replacing({v: Encoded(Column(column.name, "category", tuple(range(len(limits) + 1))), bins)})


def closer_as_scores(table: Table, scales: Mapping[int, Scale]) -> frozenset[int]:
    """The skewed variables but for those that are more closely correlated with the others as they are."""
    skewed = np.array(list(scales))
    gains = gain_in_relation(table, rescaled(table, scales), skewed, table.measurements[-_MOST_PARTNERS:])
    return frozenset(skewed[gains >= 0].tolist())


def rescaled(table: Table, scales: Mapping[int, Scale]) -> Table:
    """With these variables as normal scores."""
    table = table.with_bases({v: table.columns[v].basis._replace(scale=scale) for v, scale in scales.items()})
    return table.with_values({v: scale.forward(table.values[v]) for v, scale in scales.items()})


def skewed_scales(table: Table, is_considered: np.ndarray, is_pooled: bool = False) -> dict[int, Scale]:
    """For the measurements whose known cells are clearly skewed. There, straight lines leave room for false arcs.

    If `is_pooled`, and they are clearly skewed on average, none needs to be so by itself. A hidden cause of them all
    could not be straight in the scores of some and the units of others.
    """
    skewness = np.zeros(len(table.names))
    n_known = np.full(len(table.names), table.n_rows) - table.gaps().sum(axis=1)
    for variables, block in table.measurement_blocks():
        standard_values = block.values
        if table.blank is not None:
            standard_values = np.nan_to_num(table.standardised_with_gaps(variables))
        skewness[variables] = _skewness(standard_values, n_known[variables])
    is_clear = _is_clear(skewness, n_known)
    measurements = table.measurements
    if is_pooled and len(measurements) and _is_clear(np.median(skewness[measurements]), n_known[measurements].sum()):
        is_clear = np.abs(skewness) > _LEAST_SKEWNESS / 2
    scales = {}
    for v in np.flatnonzero(is_clear & is_considered).tolist():
        scales[v] = Scale.of(table.observed(v))
        if table.weights is not None:
            scales[v] = scales[v].reweighted(table.observed(v), table.observed_weights(v))
    return {v: scale for v, scale in scales.items() if len(scale.raw) > 1}


def is_skewed(standard_values: np.ndarray, n_known: np.ndarray) -> np.ndarray:
    """For each variable of variable x row, which has 0 in its gaps."""
    return _is_clear(_skewness(standard_values, n_known), n_known)


def _skewness(standard_values: np.ndarray, n_known: np.ndarray) -> np.ndarray:
    return (standard_values * standard_values * standard_values).sum(axis=1) / n_known


def _is_clear(skewness: np.ndarray, n_known: np.ndarray) -> np.ndarray:
    standard_error = np.sqrt(6 / n_known)
    return np.abs(skewness) > _LEAST_SKEWNESS + _STANDARD_ERRORS * standard_error


def gain_in_relation(table: Table, changed: Table, variables: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """For each of these variables: what the change adds to its squared correlations with its related partners."""

    def with_partners(source: Table) -> tuple[np.ndarray, np.ndarray]:
        return squared_correlations(source.standardised_with_gaps(variables), source.standardised_with_gaps(partners))

    before, n_shared = with_partners(table)  # variable x partner
    after = with_partners(changed)[0]
    is_related = (after * n_shared > _LEAST_PARTNER_Z**2) & (variables[:, None] != partners)
    return ((after - before) * is_related).sum(axis=1)
