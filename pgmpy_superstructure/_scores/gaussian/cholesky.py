"""The kernel that regresses a batch of families, from correlations.

The correlations of a base's parents are factorised once, by Cholesky's method. The child and each extra variable then
cost one more row of the factor each.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.constants import COLLINEAR, NONE
from ..._core.jit import allocating_kernel, inline_kernel
from ..protocols import Extensions


class Source(NamedTuple):
    """Where correlations come from: their matrix, or the columns scaled so that their products are correlations."""

    values: np.ndarray  # (n_variables, n_variables) if `is_matrix`, and otherwise (n_variables, n_rows)
    is_matrix: bool


@inline_kernel
def _correlation(source: Source, one: int, other: int) -> float:
    if source.is_matrix:
        return source.values[one, other]
    total = 0.0
    for row in range(source.values.shape[1]):
        total += source.values[one, row] * source.values[other, row]
    return total


@allocating_kernel
def regress(source: Source, batch: Extensions, ridge: float, first: int, stop: int, out: np.ndarray) -> None:
    """Regress the extensions from `first` to `stop`, with `ridge` added to each variance.

    `out`, (4, n_extensions), gets in its rows:

    0. the share of the child's variance that the base leaves unexplained;
    1. the partial correlation of the child and the extra variable, given the base;
    2. the number of parents in the base;
    3. the log determinant of the correlations of all parents, the extra one included; 0 if there is no ridge.
    """
    width = batch.parents.shape[1]
    factor = np.empty((width + 2, width + 1))  # a Cholesky row for each parent, the child and the extra variable
    child_row = width
    extra_row = width + 1
    regressors = np.empty(width, np.int64)  # the parents, without those that are collinear with earlier ones
    base = 0
    while first < stop:
        while batch.start[base + 1] <= first:
            base += 1
        child = np.int64(batch.children[base])

        rank = np.int64(0)
        n_parents = 0
        log_determinant = 0.0
        for parent in batch.parents[base]:
            if parent != NONE:
                n_parents += 1
                parent_variance = ridge + _project(source, regressors, factor, rank, np.int64(parent), rank)
                if parent_variance > COLLINEAR:
                    factor[rank, rank] = math.sqrt(parent_variance)
                    regressors[rank] = parent
                    rank += 1
                    log_determinant += math.log(parent_variance)
        unexplained = ridge + _project(source, regressors, factor, rank, child, child_row)

        base_stop = min(stop, batch.start[base + 1])
        for extension in range(first, base_stop):
            extra = np.int64(batch.extra[extension])
            partial_correlation = 0.0
            extra_variance = 1.0
            if extra != NONE and unexplained > COLLINEAR:
                extra_variance = ridge + _project(source, regressors, factor, rank, extra, extra_row)
                covariance = _correlation(source, child, extra)
                for column in range(rank):
                    covariance -= factor[child_row, column] * factor[extra_row, column]
                if extra_variance > COLLINEAR:
                    partial_correlation = covariance / math.sqrt(extra_variance * unexplained)
            out[0, extension] = unexplained
            out[1, extension] = partial_correlation
            out[2, extension] = n_parents
            out[3, extension] = log_determinant + math.log(extra_variance) if ridge else 0.0
        first = base_stop


@inline_kernel
def _project(source: Source, regressors: np.ndarray, factor: np.ndarray, rank: int, variable: int, into: int) -> float:
    """Write the variable's Cholesky row to `factor[into]`, and return its variance given the `rank` regressors."""
    variance = 1.0
    for row in range(rank):
        covariance = _correlation(source, regressors[row], variable)
        for column in range(row):
            covariance -= factor[row, column] * factor[into, column]
        factor[into, row] = covariance / factor[row, row]
        variance -= factor[into, row] ** 2
    return variance
