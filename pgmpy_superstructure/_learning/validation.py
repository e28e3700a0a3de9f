"""Cross-validate the whole procedure, beside a regression and a guess that knows nothing of the row."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import calibration, impute, linear_model, metrics, model_selection, preprocessing
from sklearn import pipeline as steps
from sklearn.compose import ColumnTransformer

from .._core.messages import noting_warnings, option, require_columns
from .._core.seeds import generator_of
from .._data.columns import MISSING_STATE, with_plain_numbers
from .._data.table import Table
from .._statistics.objects import OBJECT_OPTIONS
from .parallel import in_parallel
from .pipeline import learn_from
from .preparation import runtime_for
from .resampling import resample
from .study import Study

N_FOLDS, MOST_REPLICATES = 5, 10
_FEWEST_ROWS = 2 * N_FOLDS
_MOST_BINS, _ROWS_A_BIN = 10, 30  # of the calibration plot


class Validation(NamedTuple):
    target: Hashable
    scores: pd.DataFrame  # a row for each predictor
    curves: dict[str, tuple[np.ndarray, np.ndarray]]  # of a category: the observed shares, and the predicted ones
    n_rows: int
    n_replicates: int  # within each fold


def check_target(study: Study, target: Hashable) -> None:
    table, options = study.given.table, study.given.options
    require_columns(option("target"), [target], table.names)
    if objects := [name for name in OBJECT_OPTIONS if not isinstance(getattr(options, name), str | None)]:
        raise ValueError(
            f"The {objects[0]} object holds all rows, so it cannot be cross-validated. Pass a name instead."
        )
    v = table.names.index(target)
    values = table.columns[v][_scored_rows(table, v)]
    if (
        table.constant[v]
        or len(values) < _FEWEST_ROWS
        or len(values) - np.unique(values, return_counts=True)[1].max() < 2
    ):
        raise ValueError(
            f"The target {target!r} is an identifier, hardly varies, or is known in fewer than {_FEWEST_ROWS} rows. "
            "Choose another."
        )


def _scored_rows(table: Table, v: int) -> np.ndarray:
    """Those in which the target was observed, and not set."""
    is_scored, states = np.ones(table.n_rows, bool), table.states[v] or []
    for mask in (table.blank, table.fixed):
        is_scored &= True if mask is None else ~mask[v]
    return np.flatnonzero(
        is_scored & (table.columns[v] != states.index(MISSING_STATE) if MISSING_STATE in states else True)
    )


def validate(learner: str, study: Study, target: Hashable, n_replicates: int) -> Validation:
    table, options, v = study.given.table, study.given.options, study.given.table.names.index(target)
    rows, rng, n_replicates = (
        _scored_rows(table, v),
        generator_of(options.random_state),
        min(n_replicates, MOST_REPLICATES),
    )
    truth = table.columns[v][rows]
    is_stratified = table.states[v] is not None and np.bincount(truth)[truth].min() >= N_FOLDS
    splitter = model_selection.StratifiedKFold if is_stratified else model_selection.KFold
    folds = [test for _, test in splitter(N_FOLDS, shuffle=True, random_state=rng.integers(2**31)).split(rows, truth)]
    alone = replace(options, n_jobs=1, show_progress=False, random_state=int(rng.integers(2**63)))
    study = study._replace(given=study.given._replace(options=alone))
    tasks = [(learner, study, v, rows[test], n_replicates) for test in folds]
    parts = list(in_parallel(_predict_fold, tasks, options, "Cross-validation", "folds"))
    predictions, truth = (
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
        truth[np.concatenate(folds)],
    )
    if table.states[v] is None:
        errors = {name: metrics.root_mean_squared_error(truth, its) for name, its in predictions.items()}
        return Validation(target, pd.DataFrame({"rmse": errors}), {}, len(rows), n_replicates)
    scores = pd.DataFrame({name: _scores(truth, its) for name, its in predictions.items()}).T
    curves = {name: _curve(truth, its) for name, its in list(predictions.items())[:2]}
    return Validation(target, scores, curves, len(rows), n_replicates)


def _predict_fold(learner: str, study: Study, v: int, test: np.ndarray, n_replicates: int) -> dict[str, np.ndarray]:
    table, target = study.given.table, study.given.table.names[v]
    part = study.with_rows(np.setdiff1d(np.arange(table.n_rows), test), target)
    with noting_warnings(silently=True), runtime_for(part.given.options) as runtime:  # the whole table gives them too
        found = (
            resample(learner, part.given, part.raw, n_replicates)
            if n_replicates
            else learn_from(learner, part.given, runtime)
        )
        model = part.fit(found)
        ours = (model.predict if table.states[v] is None else model.predict_proba)(
            study.raw.iloc[test], target
        ).to_numpy()
    train, terms = np.setdiff1d(_scored_rows(table, v), test), _predictors(study, v)
    known, n_states = table.columns[v][train], len(table.states[v] or ())
    is_category = np.array(
        [bool(states) and name not in study.limits for name, states in zip(table.names, table.states, strict=True)]
    )
    if not n_states:
        peer = _regression(linear_model.Ridge(), is_category).fit(terms[train], known).predict(terms[test])
        return {"network": ours, "linear regression": peer, "no information": np.full(len(test), known.mean())}
    peer, shares = np.zeros(ours.shape), (np.bincount(known, minlength=n_states) + 0.5) / (len(known) + n_states / 2)
    peer[:, np.unique(known)] = 1.0
    if np.ptp(known):
        regression = _regression(linear_model.LogisticRegression(max_iter=1_000), is_category).fit(terms[train], known)
        peer[:, regression.classes_] = regression.predict_proba(terms[test])
    return {"network": ours, "logistic regression": peer, "no information": np.tile(shares, (len(test), 1))}


def _predictors(study: Study, target: int) -> np.ndarray:
    """Row x variable, with gaps as NaN and measurements never binned. The target's column says nothing."""
    table = study.given.table
    terms = np.array(table.columns, float).T
    if table.blank is not None:
        terms[table.blank.T] = np.nan
    for name in study.limits:
        terms[:, table.names.index(name)] = with_plain_numbers(study.raw[name]).to_numpy(dtype=float, na_value=np.nan)
    terms[:, target] = 0
    return terms


def _regression(model: Any, is_category: np.ndarray) -> Any:
    """Gaps get the median or the commonest state."""

    def filled(strategy: str, then: Any) -> Any:
        return steps.make_pipeline(impute.SimpleImputer(strategy=strategy, keep_empty_features=True), then)

    categories = filled("most_frequent", preprocessing.OneHotEncoder(handle_unknown="ignore"))
    parts = [
        ("states", categories, is_category),
        ("values", filled("median", preprocessing.StandardScaler()), ~is_category),
    ]
    return steps.make_pipeline(ColumnTransformer(parts), model)


def _scores(truth: np.ndarray, chances: np.ndarray) -> dict[str, float]:
    """With several states, the AUC is the mean of each against the rest."""
    auc = np.mean([metrics.roc_auc_score(truth == state, chances[:, state]) for state in np.unique(truth)])
    return {"auc": auc, "log_loss": metrics.log_loss(truth, chances, labels=np.arange(chances.shape[1]))}


def _curve(truth: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the last of two states, or of all states together."""
    states = np.arange(chances.shape[1])[int(chances.shape[1] == 2) :]
    happened, n_bins = (truth[:, None] == states).ravel(), min(_MOST_BINS, max(2, len(truth) // _ROWS_A_BIN))
    return calibration.calibration_curve(
        happened, chances[:, states].ravel().clip(0, 1), n_bins=n_bins, strategy="quantile"
    )
