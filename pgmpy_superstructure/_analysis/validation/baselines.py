"""What a network's predictions are held against: a tuned regression, and a guess that knows nothing of the row."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import impute, linear_model, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from ..._network.nodes.hazard import hazard_regression
from ..._regression.likelihood import as_effective
from ..._regression.newton import Regression
from ..._table.follow_up import FollowUp
from ..study import Study
from .folds import stratified_folds

NO_INFORMATION = "no information"
_RIDGE_PENALTIES = np.logspace(-3, 6, 19)
_LIKELIHOOD_PENALTIES = np.logspace(4, -2, 7)  # of a logistic or a Cox regression
_SQUARED_ERROR = "neg_mean_squared_error"


def baselines(study: Study, target: int, train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    """Each one's predictions for the `test` rows: a mean, a probability for each state, or a log relative risk."""
    table = study.given.table
    known = table.values[target][train]
    clusters = None if table.clusters is None else table.clusters[train]
    weights = as_effective(table.row_weights[train])
    predictors = _predictors(study, target)
    encoder = _encoder(study).fit(predictors[train])
    train_terms = encoder.transform(predictors[train])
    test_terms = encoder.transform(predictors[test])
    column = table.columns[target]
    if column.follow_up:
        coefficients = _tuned_cox(column.follow_up, _dense(train_terms), known, weights, clusters)
        return {"Cox regression": test_terms @ coefficients, NO_INFORMATION: np.zeros(len(test))}
    if column.is_measurement:
        splits = None if clusters is None else _splits(np.zeros(len(train)), clusters)  # None leaves each row out
        ridge = linear_model.RidgeCV(_RIDGE_PENALTIES, scoring=None if clusters is None else _SQUARED_ERROR, cv=splits)
        ridge.fit(train_terms, known, None if table.weights is None else weights)
        mean = np.average(known, weights=weights)
        return {"linear regression": ridge.predict(test_terms), NO_INFORMATION: np.full(len(test), mean)}

    counts = np.bincount(known, weights, column.n_states)
    shares = (counts + 1 / column.n_states) / (weights.sum() + 1)  # what a network with no edge says
    probabilities = np.tile(shares, (len(test), 1))
    if np.count_nonzero(counts) > 1:
        regression = _tuned_logistic(train_terms, known, weights, clusters)
        probabilities[:, counts > 0] = regression.predict_proba(test_terms) * shares[counts > 0].sum()
    return {"logistic regression": probabilities, NO_INFORMATION: np.tile(shares, (len(test), 1))}


def _splits(strata: np.ndarray, clusters: np.ndarray | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows to learn from and to test on, for each fold."""
    rows = np.arange(len(strata))
    return [
        (np.setdiff1d(rows, test), test)
        for test in stratified_folds(strata, np.random.default_rng(0), clusters)
        if len(test)
    ]


def _dense(terms: Any) -> np.ndarray:
    return terms.toarray() if sparse.issparse(terms) else terms


def _tuned_cox(
    follow_up: FollowUp, terms: np.ndarray, codes: np.ndarray, weights: np.ndarray, clusters: np.ndarray | None
) -> np.ndarray:
    """The coefficients, with the ridge penalty that has the greatest likelihood in folds of these rows."""
    terms = terms - terms.mean(axis=0)

    def on(rows: np.ndarray) -> Regression:
        return hazard_regression(follow_up, terms[rows], codes[rows], weights[rows], smoothing=1)

    log_likelihoods = np.zeros(len(_LIKELIHOOD_PENALTIES))
    for train, test in _splits(follow_up.without_entries(codes), clusters):
        regression, start = on(train), None
        for at, penalty in enumerate(_LIKELIHOOD_PENALTIES):
            fit = regression.fit(penalty, start)
            start = fit.as_start
            exposures = follow_up.exposures(fit.baseline, codes[test]).at(terms[test] @ fit.coefficients[0])
            log_likelihoods[at] += weights[test] @ exposures.log_probabilities
    return on(np.arange(len(codes))).fit(_LIKELIHOOD_PENALTIES[log_likelihoods.argmax()]).coefficients[0]


def _tuned_logistic(
    terms: Any, states: np.ndarray, weights: np.ndarray, clusters: np.ndarray | None
) -> linear_model.LogisticRegression:
    """With the penalty that has the least log loss in folds of these rows. A state's last rows are never held out."""
    rows = np.arange(len(states))
    may_leave = rows[np.bincount(states)[states] > 1]
    places = np.unique(states, return_inverse=True)[1]  # among the regression's classes
    log_likelihoods = np.zeros(len(_LIKELIHOOD_PENALTIES))
    for others, fold in _splits(states[may_leave], None if clusters is None else clusters[may_leave]):
        test = may_leave[fold][np.isin(states[may_leave[fold]], states[may_leave[others]])]
        train = np.setdiff1d(rows, test)
        for at, penalty in enumerate(_LIKELIHOOD_PENALTIES if len(test) else ()):
            probabilities = _logistic(terms[train], states[train], weights[train] / penalty).predict_proba(terms[test])
            log_likelihoods[at] += weights[test] @ np.log(
                probabilities[np.arange(len(test)), places[test]].clip(min=1e-15)
            )
    return _logistic(terms, states, weights / _LIKELIHOOD_PENALTIES[log_likelihoods.argmax()])


def _logistic(terms: Any, states: np.ndarray, weights: np.ndarray) -> linear_model.LogisticRegression:
    """Lighter rows amount to a stronger penalty, whose own argument changes its name in scikit-learn 1.10."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # of the weakest penalties, where states can be separated
        warnings.filterwarnings("ignore", "The number of unique classes")  # the target is known to be a category
        return linear_model.LogisticRegression(max_iter=1_000).fit(terms, states, weights)


def _predictors(study: Study, target: int) -> np.ndarray:
    """Row x variable, with gaps as NaN and measurements never binned. The target's column says nothing, and nor
    does a time to an event."""
    table = study.given.table.without_survival()
    predictors = np.array(table.values, float).T
    if table.blank is not None:
        predictors[table.blank.T] = np.nan
    for v, column in enumerate(table.columns):
        if column.is_binned:
            predictors[:, v] = study.numbers(column.name)
    predictors[:, target] = 0
    return predictors


def _encoder(study: Study) -> ColumnTransformer:
    """Gaps get the median or the commonest state."""
    is_category = np.array([column.is_discrete and not column.is_binned for column in study.given.table.columns])
    categories = make_pipeline(
        impute.SimpleImputer(strategy="most_frequent", keep_empty_features=True),
        preprocessing.OneHotEncoder(handle_unknown="ignore"),
    )
    measurements = make_pipeline(
        impute.SimpleImputer(strategy="median", keep_empty_features=True), preprocessing.StandardScaler()
    )
    return ColumnTransformer([("states", categories, is_category), ("values", measurements, ~is_category)])
