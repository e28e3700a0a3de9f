"""Ready a table for regressions with shapes: cut its amounts into steps, and give its columns their terms."""

import numpy as np

from .associations import Associations, evenly_spaced, is_small_enough
from .bases import knots_of, trend_of
from .cells import Encoded, compact
from .column import Span
from .steps import Steps
from .table import Table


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


def may_gain_by_curves(table: Table) -> bool:
    """Measurements alone have a much quicker search if all is straight, so there a curve must show in some pair."""
    if table.score_kind != "continuous":
        return True
    return is_small_enough(table) and Associations(_in_one_experiment(table)).shows_a_curve()


def _in_one_experiment(table: Table) -> Table:
    """The largest group of rows in which the same cells were set. Pooled, several straight relations look curved."""
    if table.fixed is None:
        return table
    patterns = np.unique(table.fixed[table.fixed.any(axis=1)], axis=1, return_inverse=True)[1].ravel()
    return table.with_rows(np.flatnonzero(patterns == np.bincount(patterns).argmax()))
