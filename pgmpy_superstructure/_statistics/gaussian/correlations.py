"""Regressions among continuous columns, all from one correlation matrix."""

import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from scipy import linalg

from ..._core.constants import NONE
from ..._core.jit import allocating_kernel, inline_kernel
from ..._core.messages import advice, listed
from ..._core.runtime import Runtime, in_chunks
from ..._data.table import Table
from ..protocols import Extensions

COLLINEAR = 1e-11
"""A smaller share of unexplained variance is rounding error."""


@allocating_kernel
def _regress(correlation: np.ndarray, batch: Extensions, first: int, stop: int, out: np.ndarray) -> None:
    """Fill `out` with the child's unexplained variance given the base, its partial correlation with the
    extra variable, and the size of the base."""
    width = batch.parents.shape[1]
    factor = np.empty((width + 2, width + 1))  # Cholesky rows of the parents; then of the child and the extra
    members = np.empty(width, np.int64)
    base = 0
    while first < stop:
        while batch.start[base + 1] <= first:
            base += 1
        child = np.int64(batch.children[base])
        rank = size = np.int64(0)
        for parent in batch.parents[base]:
            if parent != NONE:
                size += 1
                left = _project(correlation, members, factor, rank, np.int64(parent), rank)
                if left > COLLINEAR:
                    factor[rank, rank], members[rank] = math.sqrt(left), parent
                    rank += 1
        unexplained = _project(correlation, members, factor, rank, child, width)
        last = min(stop, batch.start[base + 1])
        for at in range(first, last):
            extra, partial = np.int64(batch.extra[at]), 0.0
            if extra != NONE and unexplained > COLLINEAR:
                left = _project(correlation, members, factor, rank, extra, width + 1)
                covariance = correlation[child, extra]
                for column in range(rank):
                    covariance -= factor[width, column] * factor[width + 1, column]
                if left > COLLINEAR:
                    partial = covariance / math.sqrt(left * unexplained)
            out[0, at], out[1, at], out[2, at] = unexplained, partial, size
        first = last


@inline_kernel
def _project(
    correlation: np.ndarray, members: np.ndarray, factor: np.ndarray, rank: int, variable: int, into: int
) -> float:
    """Write the variable's Cholesky row on the members to `factor[into]`, and return the variance left."""
    left = 1.0
    for line in range(rank):
        value = correlation[members[line], variable]
        for column in range(line):
            value -= factor[line, column] * factor[into, column]
        factor[into, line] = value / factor[line, line]
        left -= factor[into, line] ** 2
    return left


def collinear(names: Sequence[Hashable], outliers: Mapping[Hashable, str]) -> ValueError:
    places = {outliers.get(name) for name in names}
    if len(places) == 1 and None not in places:
        return ValueError(
            f"Columns {listed(names)} have nearly all their variance in {places.pop()}, so they cannot be told apart. "
            "Correct those values or, if they are codes for missing ones, "
            + advice("replace them with NaN.", "name them with --na.")
        )
    return ValueError(
        f"Columns {listed(names)} are collinear: one is a linear function of the rest, "
        "which makes a Gaussian score infinite. Drop one of them."
    )


class Correlations:
    """Of the table's continuous columns; any other stands as uncorrelated. Refuses collinear columns."""

    def __init__(self, table: Table) -> None:
        self.names, self.n_rows, self.refuses_collinear = table.names, table.n_rows, not table.is_resample
        self.outliers = table.outliers
        self.varies = np.array([states is None for states in table.states]) & ~table.constant
        varying = np.flatnonzero(self.varies)
        if len(varying) and self.n_rows < 3:
            raise ValueError("Continuous columns need at least 3 rows, since any two points lie on a line.")
        means = np.array([table.columns[v].mean() for v in varying])
        scales = np.array([np.ptp(table.columns[v]) for v in varying])  # keeps squares within range
        products = np.zeros((len(varying), len(varying)))
        block_rows = max(1000, 2**22 // max(1, len(varying)))
        for first in range(0, self.n_rows if len(varying) else 0, block_rows):
            block = np.stack([table.columns[v][first : first + block_rows] for v in varying])
            block -= means[:, None]
            block /= scales[:, None]
            products += block @ block.T
        norms = np.sqrt(np.diag(products))
        products /= np.outer(norms, norms)
        if self.refuses_collinear:
            self._refuse_collinear(products, [table.names[v] for v in varying])
        self.matrix = np.eye(len(table.names))
        self.matrix[np.ix_(varying, varying)] = products
        self.log_variance = np.zeros(len(table.names))
        self.log_variance[varying] = 2 * np.log(norms * scales) - math.log(self.n_rows)

    def _refuse_collinear(self, matrix: np.ndarray, names: list[Hashable]) -> None:
        pairs = np.argwhere(np.triu(np.abs(matrix) > 1 - COLLINEAR / 2, 1))
        if len(pairs):
            raise collinear([names[v] for v in pairs[0]], self.outliers)
        if not 2 < len(names) < self.n_rows - 2:
            return  # with more columns than rows, some large sets are always collinear
        factor, pivots, rank, _ = linalg.lapack.dpstrf(matrix, tol=COLLINEAR)
        if rank < len(names):
            weights = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank])
            involved = [*pivots[:rank][np.abs(weights) > 1e-5], pivots[rank]]
            raise collinear([names[v - 1] for v in sorted(involved)], self.outliers)

    def regress(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        size, width = len(batch.extra), batch.parents.shape[1]
        out = np.empty((3, size))
        seconds_each = 2e-8 + 1e-9 * width**2 * (1 + width * min(1, len(batch.children) / max(1, size)))
        in_chunks(runtime, size, seconds_each, lambda first, stop: _regress(self.matrix, batch, first, stop, out))
        return out
