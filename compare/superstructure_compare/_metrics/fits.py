"""One way to fit a family, whatever method chose it. It shares no code with any learner."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlogy
from sklearn.linear_model import LogisticRegression

EQUIVALENT_SAMPLE_SIZE = 10
_LEAST_VARIANCE = 1e-12  # of a standardised column; keeps the density of an exact fit finite
_ROWS_A_PARAMETER = 5  # that every group needs, for the groups to get regressions of their own


class Fit(NamedTuple):
    """A family's part in each measure, or NaN if it has none."""

    bdeu: float
    bic: float
    heldout_loglik: float


class Fitter:
    """Every declared state counts, as in bnlearn. Its arrays hold the sample's rows, and then the held-out ones."""

    def __init__(self, data: pd.DataFrame, held_out: pd.DataFrame) -> None:
        both = pd.concat([data, held_out])
        categories = both.select_dtypes("category")
        self._n_rows = len(data)
        self._is_fitted = np.arange(len(both)) < len(data)
        self._n_states = {name: len(series.cat.categories) for name, series in categories.items()}
        self._codes = {name: series.array.codes for name, series in categories.items()}
        self._values = {name: series.to_numpy(float) for name, series in both.select_dtypes("number").items()}

    def fit(self, child: Any, parents: frozenset) -> Fit:
        """Measurements have no BDeu, and mixed data no score at all, since the methods' own differ."""
        in_order = sorted(parents, key=repr)
        if child in self._values:
            fit = self._regression(child, in_order)
        elif parents <= self._codes.keys():
            fit = self._table(child, in_order)
        else:
            fit = self._logistic(child, in_order)
        is_mixed = bool(self._codes and self._values)
        return fit._replace(bdeu=math.nan, bic=math.nan) if is_mixed else fit

    def _groups(self, categories: list[Any]) -> np.ndarray:
        """Row: the number of its combination of states. Renumbering keeps a table as small as the rows."""
        groups = np.zeros(len(self._is_fitted), np.int64)
        for name in categories:
            groups = pd.factorize(groups * self._n_states[name] + self._codes[name])[0]
        return groups

    def _terms(self, parents: list[Any]) -> np.ndarray:
        """Row x term: an intercept, each measurement, and an indicator for each state."""
        terms = [np.ones(len(self._is_fitted))]
        for name in parents:
            is_measurement = name in self._values
            terms.append(self._values[name] if is_measurement else np.eye(self._n_states[name])[self._codes[name]])
        return np.column_stack(terms)

    def _table(self, child: Any, parents: list[Any]) -> Fit:
        """The held-out rows get the probabilities of BDeu's posterior."""
        n_states = self._n_states[child]
        groups = self._groups(parents)
        cells = groups * n_states + self._codes[child]
        counts = np.bincount(cells[self._is_fitted], minlength=(groups.max() + 1) * n_states)
        totals = counts.reshape(-1, n_states).sum(axis=1)
        n_groups = math.prod(float(self._n_states[parent]) for parent in parents)
        prior = EQUIVALENT_SAMPLE_SIZE / n_groups
        cell_prior = prior / n_states
        bdeu = (gammaln(counts + cell_prior) - gammaln(cell_prior)).sum()
        bdeu -= (gammaln(totals + prior) - gammaln(prior)).sum()
        log_likelihood = xlogy(counts, counts).sum() - xlogy(totals, totals).sum()
        predicted = (counts[cells] + cell_prior) / (totals[groups] + prior)
        bic = log_likelihood - self._penalty(n_groups * (n_states - 1))
        return Fit(bdeu, bic, np.log(predicted[~self._is_fitted]).mean())

    def _regression(self, child: Any, parents: list[Any]) -> Fit:
        """One regression on all parents or, if BIC prefers that, one in each group of the categories."""
        values = self._values[child]
        categories = [name for name in parents if name in self._codes]
        measurements = [name for name in parents if name in self._values]
        n_parameters = len(measurements) + 2  # with the intercept and the variance
        n_state_effects = sum(self._n_states[name] - 1 for name in categories)
        common = self._fit_of(
            _log_densities(self._terms(parents), values, self._is_fitted), n_parameters + n_state_effects
        )
        groups = self._groups(categories)
        sizes = np.bincount(groups, self._is_fitted)
        if not categories or sizes.min() < _ROWS_A_PARAMETER * n_parameters:
            return common

        terms = self._terms(measurements)
        logs = np.empty(len(values))
        for group in range(len(sizes)):
            rows = groups == group
            if np.ptp(values[rows & self._is_fitted]) == 0:  # its likelihood would have no bound
                return common
            logs[rows] = _log_densities(terms[rows], values[rows], self._is_fitted[rows])
        return max(common, self._fit_of(logs, len(sizes) * n_parameters), key=lambda fit: fit.bic)

    def _logistic(self, child: Any, parents: list[Any]) -> Fit:
        """With a ridge, and a fraction of a row for each state, so that none has probability 0."""
        n_states = self._n_states[child]
        codes = self._codes[child]
        terms = self._terms(parents)[:, 1:]
        centre = terms[self._is_fitted].mean(axis=0)
        scales = np.maximum(terms[self._is_fitted].std(axis=0), 1)  # only counts and the like are not standardised
        terms = (terms - centre) / scales
        regression = LogisticRegression(max_iter=1_000)
        regression.fit(
            np.vstack([terms[self._is_fitted], np.zeros((n_states, terms.shape[1]))]),
            np.append(codes[self._is_fitted], np.arange(n_states)),
            sample_weight=np.append(np.ones(self._n_rows), np.full(n_states, 1 / n_states)),
        )
        probabilities = regression.predict_proba(terms[~self._is_fitted])
        own = probabilities[np.arange(len(probabilities)), codes[~self._is_fitted]]
        return Fit(math.nan, math.nan, np.log(own.clip(min=np.finfo(float).tiny)).mean())

    def _fit_of(self, logs: np.ndarray, n_parameters: int) -> Fit:
        bic = logs[self._is_fitted].sum() - self._penalty(n_parameters)
        return Fit(math.nan, bic, logs[~self._is_fitted].mean())

    def _penalty(self, n_parameters: float) -> float:
        return math.log(self._n_rows) / 2 * n_parameters


def _log_densities(terms: np.ndarray, values: np.ndarray, is_fitted: np.ndarray) -> np.ndarray:
    """Of every row, under the likeliest linear regression for the fitted ones."""
    squares = (values - terms @ np.linalg.lstsq(terms[is_fitted], values[is_fitted])[0]) ** 2
    variance = max(squares[is_fitted].mean(), _LEAST_VARIANCE)
    return -(math.log(2 * math.pi * variance) + squares / variance) / 2
