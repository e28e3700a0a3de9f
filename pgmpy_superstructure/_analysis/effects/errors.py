"""The standard error of a figure from a regression, and its degrees of freedom, by the sandwich estimator.

A fit follows its own rows, so their residuals are too small. Each is scaled up for its leverage, as in the HC2 and CR2
estimators of Bell and McCaffrey (2002). A figure is given by its `gradient` in the coefficients, and by `sampling`:
each row's own part in its error, as one of the rows that the figure is a mean of.
"""

import math

import numpy as np

from .regression import Regression, membership

_MOST_ROW_LEVERAGE = 0.75  # summed over a row's periods it can exceed 1, and one such row would decide the interval
_MOST_CLUSTER_LEVERAGE = 0.99  # a cluster that alone fixes a coefficient says nothing of its variance


def _by_model(regression: Regression, whitened_gradient: np.ndarray) -> float:
    """The sandwich is too small where an arm or an event is rare, and this is its floor."""
    return math.sqrt(regression.dispersion) * math.hypot(*whitened_gradient)


class RowErrors:
    """For independent rows."""

    def __init__(self, regression: Regression, n_rows: int) -> None:
        self._regression = regression
        whitened = regression.whitened(regression.terms.T).T  # record x term
        records = membership(regression.outcome.rows, n_rows)
        leverages = (records @ (np.square(whitened).sum(axis=1) * regression.variances)).clip(max=_MOST_ROW_LEVERAGE)
        self._influences = records @ (whitened * regression.residuals[:, None]) / np.sqrt(1 - leverages)[:, None]
        n_records, n_terms = whitened.shape
        self._freedom = max(1, n_records - n_terms) if regression.outcome.is_linear else math.inf

    def of(self, gradient: np.ndarray, sampling: np.ndarray) -> tuple[float, float]:
        whitened = self._regression.whitened(gradient)
        sandwich = math.hypot(*(self._influences @ whitened + sampling))
        return max(sandwich, _by_model(self._regression, whitened)), self._freedom


class ClusterErrors:
    """For rows that come in `clusters`, which are numbered from 0."""

    def __init__(self, regression: Regression, clusters: np.ndarray, is_paired: bool) -> None:
        """If `is_paired`, the treatment varies within clusters, so its error may truly be less than the model's."""
        self._regression = regression
        self._clusters = clusters
        self._is_paired = is_paired
        whitened = regression.whitened(regression.terms.T).T  # record x term
        records = membership(clusters[regression.outcome.rows], clusters.max() + 1)
        self._influences = records @ (whitened * regression.residuals[:, None])  # cluster x term

        # Each cluster informs a few directions among the coefficients, and has a leverage in each.
        rooted = whitened * np.sqrt(regression.variances)[:, None]
        parts = [
            np.linalg.svd(rooted[own], full_matrices=False) for own in np.split(records.indices, records.indptr[1:-1])
        ]
        self._directions = np.vstack([part.Vh for part in parts])  # direction x term
        self._leverages = np.square(np.concatenate([part.S for part in parts])).clip(max=_MOST_CLUSTER_LEVERAGE)
        owners = np.repeat(np.arange(len(parts)), [len(part.S) for part in parts])
        self._own_directions = membership(owners, len(parts))  # cluster x direction
        stretches = 1 / np.sqrt(1 - self._leverages) - 1
        lengths = (self._directions * self._influences[owners]).sum(axis=1)
        self._influences += self._own_directions @ (self._directions * (stretches * lengths)[:, None])

    def of(self, gradient: np.ndarray, sampling: np.ndarray) -> tuple[float, float]:
        whitened = self._regression.whitened(gradient)
        error = math.hypot(*(self._influences @ whitened + np.bincount(self._clusters, sampling)))
        if not self._is_paired:
            error = max(error, _by_model(self._regression, whitened))
        return error, self._freedom(whitened / (np.abs(whitened).max() or 1))

    def _freedom(self, whitened: np.ndarray) -> float:
        """Satterthwaite's, which is small if few clusters inform the figure.

        The clusters' parts in the error have the covariance diag(own) - shared @ shared.T, under the model.
        """
        lengths = self._directions @ whitened
        own = self._own_directions @ (np.square(lengths) * self._leverages / (1 - self._leverages))
        factors = lengths * self._leverages / np.sqrt(1 - self._leverages)
        shared = self._own_directions @ (self._directions * factors[:, None])  # cluster x term
        shared_squares = np.square(shared).sum(axis=1)
        trace = (own - shared_squares).sum()
        trace_of_square = own @ (own - 2 * shared_squares) + np.square(shared.T @ shared).sum()
        return max(1.0, trace**2 / trace_of_square) if trace_of_square > 0 else 1.0
