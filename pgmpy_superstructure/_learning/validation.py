"""Cross-validate the whole procedure, beside a regression and a guess that knows nothing of the row."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import calibration, metrics

from .._core.messages import noting_warnings, option, warn
from .._core.seeds import generator_of
from .._data.table import Table
from .._models.fitted import FittedNetwork
from .._statistics.objects import OBJECT_OPTIONS
from .baselines import NO_INFORMATION, baselines
from .folds import N_FOLDS, dealt
from .parallel import in_parallel
from .pipeline import learn_from
from .preparation import runtime_for
from .resampling import resample
from .study import Study

MOST_REPLICATES = 10
_FEWEST_ROWS = 2 * N_FOLDS
_MOST_BINS = 10  # of the calibration plot
_ROWS_A_BIN = 30  # with fewer, its points would be mostly noise
_LEAST_EXCESS = 1e-3  # of a loss over that of no information, as a share; less would not show in the printed figures


class Fold(NamedTuple):
    truth: np.ndarray  # held-out row
    predictions: dict[str, np.ndarray]  # by predictor: row, or row x state


class Validation(NamedTuple):
    target: Hashable
    scores: pd.DataFrame  # a row for each predictor
    curves: dict[str, tuple[np.ndarray, np.ndarray]]  # of a category: the observed shares, and the predicted ones
    n_rows: int
    n_replicates: int  # within each fold


def check_target(study: Study, target: Hashable) -> None:
    table = study.given.table
    v = table.schema.number(option("target"), target)
    objects = [name for name in OBJECT_OPTIONS if not isinstance(getattr(study.given.options, name), str | None)]
    if objects:
        raise ValueError(
            f"The {objects[0]} object holds all rows, so it cannot be cross-validated. Pass a name instead."
        )
    counts = np.unique(table.values[v][_scored_rows(table, v)], return_counts=True)[1]  # of each value
    if table.constant[v] or counts.sum() < _FEWEST_ROWS or counts.sum() - counts.max() < 2:
        raise ValueError(
            f"The target {target!r} is an identifier, hardly varies, or is known in fewer than {_FEWEST_ROWS} rows. "
            "Choose another."
        )


def _scored_rows(table: Table, v: int) -> np.ndarray:
    """Those in which the target was observed, and not set."""
    is_scored = np.ones(table.n_rows, bool)
    if table.blank is not None:
        is_scored &= ~table.blank[v]
    if table.fixed is not None:
        is_scored &= ~table.fixed[v]
    if table.schema[v].is_discrete:
        is_scored &= table.values[v].astype(np.intp) != table.schema[v].blank_code
    return np.flatnonzero(is_scored)


def validate(learner: str, study: Study, target: Hashable, n_replicates: int) -> Validation:
    n_replicates = min(n_replicates, MOST_REPLICATES)
    folds = predicted_folds(learner, study, target, n_replicates)
    truth = np.concatenate([fold.truth for fold in folds])
    pooled = {name: np.concatenate([fold.predictions[name] for fold in folds]) for name in folds[0].predictions}
    table = study.given.table
    if table.schema[table.schema.variables[target]].is_measurement:
        figures = {name: {"rmse": metrics.root_mean_squared_error(truth, means)} for name, means in pooled.items()}
        curves = {}
    else:
        figures = {name: {"auc": _auc(folds, name), "log_loss": _log_loss(truth, pooled[name])} for name in pooled}
        curves = {name: _curve(truth, pooled[name]) for name in pooled if name != NO_INFORMATION}
    scores = pd.DataFrame(figures).T
    _warn_if_useless(target, scores)
    return Validation(target, scores, curves, len(truth), n_replicates)


def predicted_folds(learner: str, study: Study, target: Hashable, n_replicates: int) -> list[Fold]:
    table = study.given.table
    options = study.given.options
    v = table.schema.variables[target]
    rows = _scored_rows(table, v)
    rng = generator_of(options.random_state)
    strata = np.zeros(len(rows)) if table.schema[v].is_measurement else table.values[v][rows]
    held_out = [rows[fold] for fold in dealt(strata, rng)]
    alone = replace(options, n_jobs=1, show_progress=False, random_state=int(rng.integers(2**63)))
    study = study._replace(given=study.given._replace(options=alone))
    tasks = [(learner, study, target, test, n_replicates) for test in held_out]
    return in_parallel(_predict_fold, tasks, options, "Cross-validation", "folds")


def model_without(learner: str, study: Study, target: Hashable, test: np.ndarray, n_replicates: int) -> FittedNetwork:
    """The whole procedure, on all rows but these."""
    part = study.with_rows(np.setdiff1d(np.arange(study.given.table.n_rows), test), target)
    if n_replicates:
        return part.fit(resample(learner, part.given, part.raw, n_replicates))
    with runtime_for(part.given.options) as runtime:
        return part.fit(learn_from(learner, part.given, runtime))


def _predict_fold(learner: str, study: Study, target: Hashable, test: np.ndarray, n_replicates: int) -> Fold:
    table = study.given.table
    v = table.schema.variables[target]
    is_set = np.zeros((len(table.names), len(test)), bool) if table.fixed is None else table.fixed[:, test]
    with noting_warnings(silently=True):  # the whole table gives them too
        model = model_without(learner, study, target, test, n_replicates)
        summaries = model._predict_in_experiment(
            study.raw.iloc[test], target, dict(zip(table.names, is_set, strict=True))
        )
    ours = summaries[:, 0] if table.schema[v].is_measurement else summaries
    train = np.setdiff1d(_scored_rows(table, v), test)
    return Fold(table.values[v][test], {"network": ours} | baselines(study, v, train, test))


def _auc(folds: list[Fold], predictor: str) -> float:
    """The mean over the folds, since each has its own model. In a fold, each state is set against the rest and counts
    by its rows, so that a misspelt label cannot outweigh a real state."""
    by_fold = []
    for truth, predictions in folds:
        states, counts = np.unique(truth, return_counts=True)
        if len(states) > 1:
            by_state = [metrics.roc_auc_score(truth == state, predictions[predictor][:, state]) for state in states]
            by_fold.append(np.average(by_state, weights=counts))
    return float(np.mean(by_fold))


def _log_loss(truth: np.ndarray, probabilities: np.ndarray) -> float:
    return metrics.log_loss(truth, probabilities.clip(0, 1), labels=np.arange(probabilities.shape[1]))


def _warn_if_useless(target: Hashable, scores: pd.DataFrame) -> None:
    measure, words = ("rmse", "RMSE") if "rmse" in scores else ("log_loss", "log loss")
    ours = scores.loc["network", measure]
    guess = scores.loc[NO_INFORMATION, measure]
    if ours > guess * (1 + _LEAST_EXCESS):
        warn(
            f"The network predicts {target!r} worse than no information does: its cross-validated {words} is "
            f"{ours:.4g}, against {guess:.4g}. Do not use it to predict {target!r}."
        )


def _curve(truth: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The calibration of the last of two states, or of all states together."""
    n_states = probabilities.shape[1]
    states = np.array([1]) if n_states == 2 else np.arange(n_states)
    happened = (truth[:, None] == states).ravel()
    predicted = probabilities[:, states].ravel().clip(0, 1)
    n_bins = min(_MOST_BINS, max(2, len(truth) // _ROWS_A_BIN))
    return calibration.calibration_curve(happened, predicted, n_bins=n_bins, strategy="quantile")
