"""The correlations of continuous columns, from which every Gaussian score and test follows."""

import math
import threading

import numpy as np
from scipy import linalg

from ..._core.constants import COLLINEAR, NONE
from ..._core.notices import InputError
from ..._core.runtime import Runtime, in_chunks
from ..._regression.standardising import Centring
from ..._table.table import Table
from ..protocols import Extensions
from .cholesky import Source, regress
from .collinearity import collinear, copies_among

MOST_FOR_MATRIX = 800
"""With more columns the matrix takes seconds, so it is made only for a search that cannot do without."""
_BLOCK_CELLS = 2**22  # of the copy of some rows that is multiplied at once: 32 MiB
_LEAST_WEIGHT = 1e-5  # in a linear relation; a column with less is there by rounding


class Correlations:
    """Of the table's continuous columns; any other stands as uncorrelated.

    Up to `MOST_FOR_MATRIX` columns there is a `matrix`. Beyond, `rows` (variable x row) has correlations as products.
    """

    def __init__(self, table: Table, refuses_exact_fits: bool) -> None:
        self.table = table
        self.refuses_exact_fits = refuses_exact_fits
        self.n_rows = table.n_rows
        self.varies = table.columns.is_measurement & ~table.constant  # variable
        self.log_variance = np.zeros(len(table.names))  # variable
        self.matrix: np.ndarray | None = None
        self.rows: np.ndarray | None = None
        self._lock = threading.Lock()
        if not self.varies.any():
            self.rows = np.zeros((len(table.names), 1))
        elif self.n_rows < 3:
            raise InputError("Continuous columns need at least 3 rows, since any two points lie on a line.")
        elif len(table.names) > MOST_FOR_MATRIX:
            self._make_rows()
        else:
            self._make_matrix()

    def _make_matrix(self) -> None:
        """Some rows at a time, so that a tall table is never copied whole."""
        table = self.table
        varying = table.measurements
        columns = [table.values[v] for v in varying]
        centring = Centring.of(columns)
        products = np.zeros((len(varying), len(varying)))
        block_rows = _BLOCK_CELLS // len(varying)
        for first in range(0, self.n_rows, block_rows):
            block = centring.applied_to(np.stack([values[first : first + block_rows] for values in columns]))
            products += block @ block.T
        norms = np.sqrt(np.diag(products))
        self._keep_variances(varying, norms * centring.ranges)
        products /= np.outer(norms, norms)
        if self.refuses_exact_fits:
            self._refuse_collinear(products, varying)
        self.matrix = np.eye(len(table.names))
        self.matrix[np.ix_(varying, varying)] = products

    def _make_rows(self) -> None:
        table = self.table
        self.rows = np.zeros((len(table.names), self.n_rows))
        n_blocks = math.ceil(self.rows.size / _BLOCK_CELLS)
        for variables in np.array_split(table.measurements, min(n_blocks, len(table.measurements))):
            raw = np.array([table.values[v] for v in variables])
            centring = Centring.of(raw)
            block = centring.applied_to(raw)
            norms = np.sqrt(np.einsum("ij,ij->i", block, block))
            self.rows[variables] = block / norms[:, None]
            self._keep_variances(variables, norms * centring.ranges)
        if self.refuses_exact_fits:
            for pair in copies_among(self.rows, table.measurements):
                raise collinear(table, pair)

    def _keep_variances(self, variables: np.ndarray, norms: np.ndarray) -> None:
        """From the lengths of the centred columns, in their own units."""
        self.log_variance[variables] = 2 * np.log(norms) - math.log(self.n_rows)

    def _refuse_collinear(self, matrix: np.ndarray, varying: np.ndarray) -> None:
        pairs = np.argwhere(np.triu(np.abs(matrix) > 1 - COLLINEAR / 2, 1))
        if len(pairs):
            raise collinear(self.table, varying[pairs[0]])
        if not 2 < len(varying) < self.table.n_clusters - 2:
            return  # with more columns than rows, or than clusters, some large sets are always collinear
        # A pivoted Cholesky factor ends at the first column that the earlier ones fix.
        factor, pivots, rank, _ = linalg.lapack.dpstrf(matrix, tol=COLLINEAR)
        if rank < len(varying):
            in_order = varying[pivots - 1]  # LAPACK counts from 1
            weights = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank])
            explaining = in_order[:rank][np.abs(weights) > _LEAST_WEIGHT]
            raise collinear(self.table, [*explaining, in_order[rank]])

    def source(self, needs_matrix: bool, runtime: Runtime) -> Source:
        """What the kernels read correlations from."""
        with self._lock:
            if self.matrix is None and self.rows is not None:
                if not needs_matrix:
                    return Source(self.rows, False)
                self.matrix = _products(self.rows, runtime)
        return Source(np.asarray(self.matrix), True)

    def regress(self, batch: Extensions, runtime: Runtime, ridge: float = 0.0) -> np.ndarray:
        """4 x extension, as `cholesky.regress` fills it."""
        n_extensions = len(batch.extra)
        n_parents = batch.parents.shape[1]
        source = self.source(bool((batch.extra != NONE).any()), runtime)
        out = np.empty((4, n_extensions))
        bases_an_extension = min(1, len(batch.children) / max(1, n_extensions))
        seconds_each = 2e-8 + 1e-9 * n_parents**2 * (1 + n_parents * bases_an_extension)

        def work(first: int, stop: int) -> None:
            regress(source, batch, ridge, first, stop, out)

        in_chunks(runtime, n_extensions, seconds_each, work)
        return out


def _products(rows: np.ndarray, runtime: Runtime) -> np.ndarray:
    """The correlation matrix, some lines at a time, so that the clock is seen."""
    matrix = np.empty((len(rows), len(rows)))
    block_size = max(8, 100 * _BLOCK_CELLS // rows.size)
    for first in range(0, len(matrix), block_size):
        runtime.check_time()
        np.matmul(rows[first : first + block_size], rows.T, out=matrix[first : first + block_size])
    np.fill_diagonal(matrix, 1)
    return matrix
