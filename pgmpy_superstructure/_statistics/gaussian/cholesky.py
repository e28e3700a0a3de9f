"""The kernel that regresses a batch of families, from correlations."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.constants import COLLINEAR, NONE
from ..._core.jit import allocating_kernel, inline_kernel
from ..protocols import Extensions


class Source(NamedTuple):
    values: np.ndarray
    is_matrix: bool  # of correlations. Otherwise variable x row, scaled so that products are correlations


@inline_kernel
def _entry(source: Source, one: int, other: int) -> float:
    if source.is_matrix:
        return source.values[one, other]
    total = 0.0
    for row in range(source.values.shape[1]):
        total += source.values[one, row] * source.values[other, row]
    return total


@allocating_kernel
def regress(correlation: Source, batch: Extensions, ridge: float, first: int, stop: int, out: np.ndarray) -> None:
    """Fill `out` with the child's unexplained variance given the base, its partial correlation with the
    extra variable, the size of the base, and the determinant of all parents' correlations as a logarithm.

    `ridge` is added to each variance. Without one, the determinant is left out.
    """
    width = batch.parents.shape[1]
    factor = np.empty((width + 2, width + 1))  # Cholesky rows of the parents; then of the child and the extra
    members = np.empty(width, np.int64)
    base = 0
    while first < stop:
        while batch.start[base + 1] <= first:
            base += 1
        child = np.int64(batch.children[base])
        rank = size = np.int64(0)
        log_determinant = 0.0
        for parent in batch.parents[base]:
            if parent != NONE:
                size += 1
                left = ridge + _project(correlation, members, factor, rank, np.int64(parent), rank)
                if left > COLLINEAR:
                    factor[rank, rank], members[rank] = math.sqrt(left), parent
                    rank, log_determinant = rank + 1, log_determinant + math.log(left)
        unexplained = ridge + _project(correlation, members, factor, rank, child, width)
        last = min(stop, batch.start[base + 1])
        for at in range(first, last):
            extra, partial, left = np.int64(batch.extra[at]), 0.0, 1.0
            if extra != NONE and unexplained > COLLINEAR:
                left = ridge + _project(correlation, members, factor, rank, extra, width + 1)
                covariance = _entry(correlation, child, extra)
                for column in range(rank):
                    covariance -= factor[width, column] * factor[width + 1, column]
                if left > COLLINEAR:
                    partial = covariance / math.sqrt(left * unexplained)
            out[0, at], out[1, at], out[2, at] = unexplained, partial, size
            out[3, at] = log_determinant + math.log(left) if ridge else 0.0
        first = last


@inline_kernel
def _project(
    correlation: Source, members: np.ndarray, factor: np.ndarray, rank: int, variable: int, into: int
) -> float:
    """Write the variable's Cholesky row on the members to `factor[into]`, and return the variance left."""
    left = 1.0
    for line in range(rank):
        value = _entry(correlation, members[line], variable)
        for column in range(line):
            value -= factor[line, column] * factor[into, column]
        factor[into, line] = value / factor[line, line]
        left -= factor[into, line] ** 2
    return left
