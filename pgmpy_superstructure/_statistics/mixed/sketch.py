"""A Gaussian likeness of a mixed table, whose quick search gives the slow one a start."""

from dataclasses import replace
from typing import cast

import numpy as np

from ..._data.column import Column
from ..._data.table import Table
from ..gaussian.scores import GaussianScore
from ..protocols import Regressions


def sketch_of(table: Table, weight: float) -> Regressions:
    """Each column is one number: a measurement, a trend, or 0 and 1. A category with more states stays out."""
    numbers = {}
    for v, column in enumerate(table.schema.columns):
        if column.trend:
            numbers[v] = np.array(column.trend)[table.values[v]]
        elif column.n_states == 2:
            numbers[v] = table.values[v].astype(float)
    as_numbers = table.replacing({v: (Column(table.names[v], "measurement"), own) for v, own in numbers.items()})
    score = GaussianScore(replace(as_numbers, refuses_exact_fits=False), "bic-g", weight)
    return cast(Regressions, score.regressions)._replace(is_sketch=True)
