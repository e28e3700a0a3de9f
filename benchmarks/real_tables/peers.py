"""What an analyst would fit with scikit-learn: a ridge regression with a cross-validated penalty, and a forest."""

import warnings

import numpy as np
import pandas as pd
from sklearn import ensemble, impute, linear_model, model_selection, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline


def _encoder(rows: pd.DataFrame) -> ColumnTransformer:
    """Numbers are standardised, and text is one-hot. Gaps get the median or the commonest state."""
    is_number = np.array([dtype.kind in "iufb" for dtype in rows.dtypes])
    numbers = make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler())
    texts = make_pipeline(
        impute.SimpleImputer(strategy="most_frequent"),
        preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return ColumnTransformer([("numbers", numbers, is_number), ("texts", texts, ~is_number)])


def peer_predictions(train: pd.DataFrame, known: pd.Series, test: pd.DataFrame, is_numeric: bool) -> dict:
    """Each peer's means for the test rows, or its probabilities of the sorted states."""
    encoder = _encoder(train).fit(train)
    train_terms = encoder.transform(train)
    test_terms = encoder.transform(test)
    trees = {"n_estimators": 200, "min_samples_leaf": 5, "random_state": 0}
    if is_numeric:
        peers = {
            "ridge": linear_model.RidgeCV(np.logspace(-3, 6, 19)),
            "forest": ensemble.RandomForestRegressor(**trees),
        }
        return {name: peer.fit(train_terms, known).predict(test_terms) for name, peer in peers.items()}
    folds = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
    peers = {
        "ridge": linear_model.LogisticRegressionCV(
            Cs=np.logspace(-4, 2, 13), cv=folds, scoring="neg_log_loss", max_iter=1_000
        ),
        "forest": ensemble.RandomForestClassifier(**trees),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # of defaults that do not bear on the fit
        return {name: peer.fit(train_terms, known).predict_proba(test_terms) for name, peer in peers.items()}
