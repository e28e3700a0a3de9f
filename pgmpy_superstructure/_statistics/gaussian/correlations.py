"""The correlations of continuous columns, from which every Gaussian score and test follows."""

import math
import threading
from collections.abc import Iterable

import numpy as np
from scipy import linalg

from ..._core.constants import COLLINEAR, NONE
from ..._core.messages import advice, listed
from ..._core.runtime import Runtime, in_chunks
from ..._data.table import Table
from ..protocols import Extensions
from .cholesky import Source, regress

MOST_FOR_MATRIX = 800
"""With more columns the matrix takes seconds, so it is made only for a search that cannot do without."""
_BLOCK_CELLS = 2**22


def collinear(table: Table, variables: Iterable[int]) -> ValueError:
    names = table.names_of(variables)
    places = {table.outliers.get(name) for name in names}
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
    """Of the table's continuous columns; any other stands as uncorrelated. Refuses collinear columns.

    Up to `MOST_FOR_MATRIX` columns there is a `matrix`. Beyond, `rows` (variable x row) has correlations as products.
    """

    def __init__(self, table: Table) -> None:
        self.table, self.n_rows, self.refuses_collinear = table, table.n_rows, not table.is_resample
        self.varies = np.array([states is None for states in table.states]) & ~table.constant
        self.matrix: np.ndarray | None = None
        self.rows: np.ndarray | None = None
        self._lock = threading.Lock()
        if self.varies.any() and self.n_rows < 3:
            raise ValueError("Continuous columns need at least 3 rows, since any two points lie on a line.")
        self.log_variance = np.zeros(len(table.names))
        varying = np.flatnonzero(self.varies)
        if len(varying):
            norms = (self._make_rows if len(table.names) > MOST_FOR_MATRIX else self._make_matrix)(varying)
            self.log_variance[varying] = 2 * np.log(norms) - math.log(self.n_rows)
        else:
            self.rows = np.zeros((len(table.names), 1))

    def _make_matrix(self, varying: np.ndarray) -> np.ndarray:
        """Returns each centred column's norm."""
        columns = [self.table.columns[v] for v in varying]
        means = np.array([column.mean() for column in columns])
        scales = np.array([np.ptp(column) for column in columns])  # keeps squares within range
        products, block_rows = np.zeros((len(varying), len(varying))), _BLOCK_CELLS // len(varying)
        for first in range(0, self.n_rows, block_rows):
            block = np.stack([column[first : first + block_rows] for column in columns])
            block -= means[:, None]
            block /= scales[:, None]
            products += block @ block.T
        norms = np.sqrt(np.diag(products))
        products /= np.outer(norms, norms)
        if self.refuses_collinear:
            self._refuse_collinear(products, varying)
        self.matrix = np.eye(len(self.varies))
        self.matrix[np.ix_(varying, varying)] = products
        return norms * scales

    def _make_rows(self, varying: np.ndarray) -> np.ndarray:
        self.rows = rows = np.array(self.table.columns, float)
        rows -= rows.mean(axis=1, keepdims=True)
        scales = np.where(self.varies, np.ptp(rows, axis=1), np.inf)
        rows /= scales[:, None]
        norms = np.where(self.varies, np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)
        rows /= norms[:, None]
        if self.refuses_collinear:  # copies of a column lie side by side along any direction
            along = np.abs(rows @ np.random.default_rng(0).normal(size=self.n_rows))
            order = varying[np.argsort(along[varying])]
            for at in np.flatnonzero(np.diff(along[order]) < 10 * math.sqrt(COLLINEAR)):
                if abs(rows[order[at]] @ rows[order[at + 1]]) > 1 - COLLINEAR / 2:
                    raise collinear(self.table, order[at : at + 2])
        return (norms * scales)[varying]

    def _refuse_collinear(self, matrix: np.ndarray, varying: np.ndarray) -> None:
        pairs = np.argwhere(np.triu(np.abs(matrix) > 1 - COLLINEAR / 2, 1))
        if len(pairs):
            raise collinear(self.table, varying[pairs[0]])
        if not 2 < len(varying) < self.n_rows - 2:
            return  # with more columns than rows, some large sets are always collinear
        factor, pivots, rank, _ = linalg.lapack.dpstrf(matrix, tol=COLLINEAR)
        if rank < len(varying):
            weights = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank])
            raise collinear(self.table, varying[np.append(pivots[:rank][np.abs(weights) > 1e-5], pivots[rank]) - 1])

    def source(self, needs_matrix: bool, runtime: Runtime) -> Source:
        with self._lock:
            if self.matrix is None and self.rows is not None:
                if not needs_matrix:
                    return Source(self.rows, False)
                matrix, step = np.empty((len(self.rows),) * 2), max(8, 100 * _BLOCK_CELLS // self.rows.size)
                for first in range(0, len(matrix), step):
                    runtime.check_time()
                    np.matmul(self.rows[first : first + step], self.rows.T, out=matrix[first : first + step])
                np.fill_diagonal(matrix, 1)
                self.matrix = matrix
        return Source(np.asarray(self.matrix), True)

    def regress(self, batch: Extensions, runtime: Runtime, ridge: float = 0.0) -> np.ndarray:
        size, width = len(batch.extra), batch.parents.shape[1]
        source, out = self.source(bool((batch.extra != NONE).any()), runtime), np.empty((4, size))
        seconds_each = 2e-8 + 1e-9 * width**2 * (1 + width * min(1, len(batch.children) / max(1, size)))
        in_chunks(runtime, size, seconds_each, lambda first, stop: regress(source, batch, ridge, first, stop, out))
        return out
