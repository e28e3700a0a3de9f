"""Ready a table for regressions with shapes: cut its amounts into steps, and give its columns their terms."""

from collections.abc import Collection

import numpy as np
from scipy import stats

from .._regression.bases import trend_of
from .._regression.standardising import standardise
from .associations import Associations, evenly_spaced, is_small_enough
from .basis import knots_of
from .bins import Steps
from .column import Span
from .inference.states import Encoded, compact
from .interventions import patterns_of
from .survival import with_log_rank_scores
from .table import Table

# The share of a column's variance that a curve must explain. Lower values admit more false curves under skewed noise,
# and higher ones lose thresholds.
_LEAST_CURVE = 0.01
_PER_STRAIGHT_SHARE = 0.4
_PER_SQUARED_SKEWNESS = 0.5
_SKEWNESS_OF_SCORES = 0.4  # that normal scores count as having, since they only hide their column's


def with_trends(table: Table) -> Table:
    """Each amount becomes an ordered column of steps, and each ordered column gets its states' normal scores."""
    amounts = [v for v in table.measurements.tolist() if table.schema[v].is_amount]
    table = table.replacing({v: _in_steps(table, v) for v in amounts})
    changes = {}
    for v, column in enumerate(table.schema.columns):
        if column.is_ordered:
            changes[v] = column._replace(trend=trend_of(np.bincount(table.observed(v), minlength=column.n_states)))
    return table.with_columns(changes)


def _in_steps(table: Table, variable: int) -> Encoded:
    numbers = table.observed(variable)
    steps = Steps.of(numbers)
    states = tuple(range(steps.n_steps))
    column = table.schema[variable]._replace(kind="ordered", states=states, steps=steps, span=Span.of(numbers))
    return Encoded(column, compact(steps.step_of(table.values[variable]), steps.n_steps))


def with_knots(table: Table, may_curve: np.ndarray) -> Table:
    """So that the effects of the measurements among these variables may curve. They must be on their final scales."""
    if not is_small_enough(table):
        return table
    knots = {v: knots_of(evenly_spaced(table.observed(v))) for v in table.measurements.tolist() if may_curve[v]}
    return table.with_columns({v: table.schema[v]._replace(knots=own) for v, own in knots.items()})


def with_curves(table: Table, curved: Collection[int]) -> Table:
    """With knots where a search may use them. The measurements must be on their final scales."""
    table = with_knots(table, np.isin(np.arange(len(table.names)), list(curved)))
    if not table.has_shapes:
        return table
    # An effect that is straight in a column's own unit is curved in its normal scores.
    return with_knots(table, np.array([column.scale is not None for column in table.schema.columns]))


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
            if table.schema[v].scale:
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
