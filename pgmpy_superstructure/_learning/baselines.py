"""What a network's predictions are held against: a tuned regression, and a guess that knows nothing of the row."""

import warnings
from typing import Any

import numpy as np
from sklearn import impute, linear_model, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from .folds import dealt
from .study import Study

NO_INFORMATION = "no information"
_RIDGE_PENALTIES = np.logspace(-3, 6, 19)
_LOGISTIC_PENALTIES = np.logspace(4, -2, 7)


def baselines(study: Study, target: int, train: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    """Each one's predictions for the `test` rows: a mean, or a probability for each state."""
    table = study.given.table
    known = table.values[target][train]
    predictors = _predictors(study, target)
    encoder = _encoder(study).fit(predictors[train])
    train_terms = encoder.transform(predictors[train])
    test_terms = encoder.transform(predictors[test])
    column = table.schema[target]
    if column.is_measurement:
        ridge = linear_model.RidgeCV(_RIDGE_PENALTIES).fit(train_terms, known)  # by leaving each row out
        return {"linear regression": ridge.predict(test_terms), NO_INFORMATION: np.full(len(test), known.mean())}

    counts = np.bincount(known, minlength=column.n_states)
    shares = (counts + 1 / column.n_states) / (len(known) + 1)  # what a network with no edge says
    probabilities = np.tile(shares, (len(test), 1))
    if np.count_nonzero(counts) > 1:
        regression = _tuned_logistic(train_terms, known)
        probabilities[:, counts > 0] = regression.predict_proba(test_terms) * shares[counts > 0].sum()
    return {"logistic regression": probabilities, NO_INFORMATION: np.tile(shares, (len(test), 1))}


def _tuned_logistic(terms: Any, states: np.ndarray) -> linear_model.LogisticRegression:
    """With the penalty that has the least log loss in folds of these rows. A state's only row is never held out."""
    rows = np.arange(len(states))
    may_leave = rows[np.bincount(states)[states] > 1]
    places = np.unique(states, return_inverse=True)[1]  # among the regression's classes
    log_likelihoods = np.zeros(len(_LOGISTIC_PENALTIES))
    for fold in filter(len, dealt(states[may_leave], np.random.default_rng(0))):
        test = may_leave[fold]
        train = np.setdiff1d(rows, test)
        for at, penalty in enumerate(_LOGISTIC_PENALTIES):
            probabilities = _logistic(terms[train], states[train], penalty).predict_proba(terms[test])
            log_likelihoods[at] += np.log(probabilities[np.arange(len(test)), places[test]].clip(min=1e-15)).sum()
    return _logistic(terms, states, _LOGISTIC_PENALTIES[log_likelihoods.argmax()])


def _logistic(terms: Any, states: np.ndarray, penalty: float) -> linear_model.LogisticRegression:
    """Lighter rows amount to a stronger penalty, whose own argument changes its name in scikit-learn 1.10."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # of the weakest penalties, where states can be separated
        warnings.filterwarnings("ignore", "The number of unique classes")  # the target is known to be a category
        return linear_model.LogisticRegression(max_iter=1_000).fit(terms, states, np.full(len(states), 1 / penalty))


def _predictors(study: Study, target: int) -> np.ndarray:
    """Row x variable, with gaps as NaN and measurements never binned. The target's column says nothing."""
    table = study.given.table
    predictors = np.array(table.values, float).T
    if table.blank is not None:
        predictors[table.blank.T] = np.nan
    for v, column in enumerate(table.schema.columns):
        if column.is_binned:
            predictors[:, v] = study.numbers(column.name)
    predictors[:, target] = 0
    return predictors


def _encoder(study: Study) -> ColumnTransformer:
    """Gaps get the median or the commonest state."""
    is_category = np.array([column.is_discrete and not column.is_binned for column in study.given.table.schema.columns])
    categories = make_pipeline(
        impute.SimpleImputer(strategy="most_frequent", keep_empty_features=True),
        preprocessing.OneHotEncoder(handle_unknown="ignore"),
    )
    measurements = make_pipeline(
        impute.SimpleImputer(strategy="median", keep_empty_features=True), preprocessing.StandardScaler()
    )
    return ColumnTransformer([("states", categories, is_category), ("values", measurements, ~is_category)])
