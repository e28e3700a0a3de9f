"""Cross-validate the network and the predictor, beside a regression and a guess that knows nothing of the row."""

import time
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from sklearn import metrics

from ..._core.messages import option
from ..._core.notices import InputError, collecting_notices, notify
from ..._core.progress import own_stage
from ..._core.runtime import OutOfTime
from ..._core.seeds import generator_of
from ..._learn.parallel import in_parallel
from ..._learn.pipeline import learn_from
from ..._network.fitted import FittedNetwork
from ..._table.checks.frames import without_columns
from ..._table.follow_up import FollowUp
from ..._table.time.series import Series
from ..predictor.features import has_states, is_numeric, state_numbers
from ..predictor.predictor import Predictor
from ..predictor.training_rows import evidence_about, predictor_for, scored_rows
from ..study import Study
from .baselines import NO_INFORMATION, baselines
from .concordance import RiskBand, concordance, joined, risk_bands
from .folds import N_FOLDS, refuse_objects, stratified_folds
from .forwards import LAST_TIME, OwnPast, Split, forward_splits, study_before, with_past

PREDICTOR = "predictor"
_FEWEST_ROWS = 2 * N_FOLDS
_MOST_BINS = 10  # of the calibration plot
_ROWS_A_BIN = 30  # with fewer, its points would be mostly noise
_LEAST_EXCESS = 1e-3  # of a loss over that of no information, as a share; less would not show in the printed figures
_DIGITS = 12  # of a prediction; rows that are alike may differ in later ones


class Fold(NamedTuple):
    """Each dictionary is by method, and is empty where the target has no states, or is not numeric."""

    truth: np.ndarray  # held-out row: the code of its state
    weights: np.ndarray  # row
    predictions: dict[str, np.ndarray]  # row x state
    errors: dict[str, np.ndarray]  # row: the predicted mean less the true number
    concordances: Mapping[str, float] = {}  # of a time to an event
    bands: Sequence[RiskBand] = ()  # likewise, by the network


class Validation(NamedTuple):
    target: Hashable
    scores: pd.DataFrame  # a row for each method
    curves: dict[str, tuple[np.ndarray, np.ndarray]]  # of a category: the observed shares, and the predicted ones
    n_rows: int
    bands: list[RiskBand]  # of a time to an event


def check_target(study: Study, target: Hashable) -> None:
    table = study.given.table
    v = table.schema.number(option("target"), target)
    if table.columns[v].is_past or target in table.schema.traits:
        raise InputError(f"The target must be a column that changes by more than the time alone, not {target!r}.")
    refuse_objects(study.given.recipe)
    counts = np.unique(table.values[v][scored_rows(table, v)], return_counts=True)[1]  # of each value
    if table.constant[v] or counts.sum() < _FEWEST_ROWS or counts.sum() - counts.max() < 2:
        raise InputError(
            f"The target {target!r} is an identifier, hardly varies, or is known in fewer than {_FEWEST_ROWS} rows. "
            "Choose another."
        )


def validate(study: Study, target: Hashable) -> Validation:
    folds = predicted_folds(study, target)
    truth = np.concatenate([fold.truth for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    figures: dict[str, dict[str, float]] = defaultdict(dict)  # by method, and then by measure
    curves = {}
    for name in folds[0].predictions:
        probabilities = np.concatenate([fold.predictions[name] for fold in folds])
        figures[name]["auc"] = _auc(folds, name)
        figures[name]["log_loss"] = _log_loss(truth, weights, probabilities)
        if name not in (NO_INFORMATION, LAST_TIME):
            curves[name] = _curve(truth, weights, probabilities)
    for name in folds[0].errors:
        errors = np.concatenate([fold.errors[name] for fold in folds])
        figures[name]["rmse"] = float(np.sqrt(np.average(np.square(errors), weights=weights)))
    for name in folds[0].concordances:
        figures[name]["c_index"] = float(pd.Series([fold.concordances[name] for fold in folds]).mean())
    scores = pd.DataFrame(figures).T
    scores = scores.loc[[*scores.index.drop(NO_INFORMATION), NO_INFORMATION]]
    _warn_if_useless(target, scores)
    return Validation(target, scores, curves, len(truth), joined([fold.bands for fold in folds]))


def predicted_folds(study: Study, target: Hashable) -> list[Fold]:
    recipe = study.given.recipe
    rng = generator_of(recipe.random_state)
    held_out = _held_out(study, target, rng)
    alone = replace(recipe, n_jobs=1, show_progress=False, random_state=int(rng.integers(2**63)))
    study = study._replace(given=study.given._replace(recipe=alone))
    predict = _predict_fold if study.series is None else _predict_forwards
    tasks = [(study, target, test) for test in held_out]
    with own_stage("Cross-validation", recipe.shows_bars) as stage:
        folds = in_parallel(predict, tasks, recipe, study.given.deadline, lambda n: stage.reach(n / len(tasks)))
    if len(folds) < len(tasks):
        raise OutOfTime
    return folds


def _held_out(study: Study, target: Hashable, rng: np.random.Generator) -> Sequence[np.ndarray | Split]:
    table = study.as_read.given.table
    v = table.schema.variables[target]
    rows = scored_rows(table, v)
    if study.series is not None:
        splits = [own for own in forward_splits(study.series, N_FOLDS) if all(np.isin(it, rows).any() for it in own)]
        if not splits:
            raise InputError(f"{target!r} is not known both in the earlier and in the later steps.")
        return splits
    strata = np.zeros(len(rows)) if table.columns[v].is_measurement else table.values[v][rows]
    if follow_up := table.columns[v].follow_up:
        strata = follow_up.without_entries(strata)
    clusters = study.given.table.clusters
    folds = stratified_folds(strata, rng, None if clusters is None else clusters[rows])
    return [rows[fold] for fold in folds if len(fold)]


def models_without(study: Study, target: Hashable, test: np.ndarray) -> tuple[FittedNetwork, Predictor]:
    """Learned from all rows but these. Raises OutOfTime once the study's deadline has passed."""
    part = study.with_rows(np.setdiff1d(np.arange(study.given.table.n_rows), test), target)
    return _models_of(part, target)


def _models_of(part: Study, target: Hashable) -> tuple[FittedNetwork, Predictor]:
    """One search stands for the consensus of replicates, which takes far longer and predicts no better."""
    deadline = part.given.deadline
    with part.given.runtime() as runtime:
        dag = learn_from(part.given, runtime).result.dag
    model = part.fit(dag, (), deadline)
    if time.time() > deadline:
        raise OutOfTime
    return model, predictor_for(part, target, model.dag, model)


def _predict_fold(study: Study, target: Hashable, test: np.ndarray) -> Fold:
    table = study.given.table
    v = table.schema.variables[target]
    column = table.columns[v]
    cells = study.raw[target]
    train = np.setdiff1d(scored_rows(table, v), test)
    is_set = np.zeros((len(table.names), len(test)), bool) if table.fixed is None else table.fixed[:, test]
    probabilities = {}
    means = {}
    with collecting_notices(silently=True):  # the whole table gives them too
        model, predictor = models_without(study, target, test)
        known_in_time = study.raw.iloc[test].drop(columns=list(table.schema.events))  # which makes the time a gap
        summaries = model._predict_in_experiment(known_in_time, target, dict(zip(table.names, is_set, strict=True)))
        rows = evidence_about(target, study, model.dag).iloc[test]
        if column.follow_up:
            return _survival_fold(study, v, train, test, summaries, predictor.predict(rows).to_numpy())
        if has_states(column):
            probabilities = {"network": summaries} | baselines(study, v, train, test)
            probabilities[PREDICTOR] = predictor.predict_proba(rows).to_numpy()
        else:
            means = {"network": summaries[:, 0]} | baselines(study, v, train, test)
        errors = {}
        if is_numeric(column, cells):
            if has_states(column):
                numbers = state_numbers(column, cells.iloc[train])
                means = {name: _means(by_state, numbers) for name, by_state in probabilities.items()}
            means[PREDICTOR] = predictor.predict(rows).to_numpy()
            errors = {name: mean - column.numbers(cells.iloc[test]) for name, mean in means.items()}
    return Fold(table.values[v][test], table.row_weights[test], probabilities, errors)


def _predict_forwards(study: Study, target: Hashable, split: Split) -> Fold:
    """The network and the baselines see only the past. The predictor also sees the rest of the same step."""
    as_read = study.as_read
    table = as_read.given.table
    v = table.schema.variables[target]
    column, cells = table.columns[v], as_read.raw[target]
    train = np.intersect1d(split.train, scored_rows(table, v))
    is_scored = np.isin(split.test, scored_rows(table, v))
    test = split.test[is_scored]
    own_past = OwnPast(cast(Series, study.series), split._replace(test=test))
    probabilities, errors = {}, {}
    with collecting_notices(silently=True):  # the whole table gives them too
        model, predictor = _models_of(study_before(study, split, target), target)
        rows = with_past(model, as_read.raw, split)[is_scored]
        past = without_columns(rows, set(table.names).difference(model._schema.traits))
        summaries = model._predict_in_experiment(past, target, {})
        if has_states(column):
            counts = np.bincount(table.values[v][train], minlength=column.n_states) + 1 / column.n_states
            probabilities = {"network": summaries} | own_past.probabilities(column, cells)
            probabilities[NO_INFORMATION] = np.tile(counts / counts.sum(), (len(test), 1))
            probabilities[PREDICTOR] = predictor.predict_proba(rows).to_numpy()
        if is_numeric(column, cells):
            numbers = column.numbers(cells)
            of_network = (
                _means(summaries, state_numbers(column, cells.iloc[train])) if probabilities else summaries[:, 0]
            )
            means = {"network": of_network} | own_past.means(numbers)
            means |= {
                NO_INFORMATION: np.full(len(test), numbers[train].mean()),
                PREDICTOR: predictor.predict(rows).to_numpy(),
            }
            errors = {name: mean - numbers[test] for name, mean in means.items()}
    return Fold(table.values[v][test], table.row_weights[test], probabilities, errors)


def _survival_fold(
    study: Study, target: int, train: np.ndarray, test: np.ndarray, of_network: np.ndarray, of_predictor: np.ndarray
) -> Fold:
    """From the network's probabilities of the steps, and the predictor's restricted means."""
    table = study.given.table
    follow_up = cast(FollowUp, table.columns[target].follow_up)
    codes = table.values[target][test]
    spells, weights = study.spells().at(test), table.row_weights[test]
    rankings = {"network": (of_network @ (follow_up.means() / follow_up.horizon)).round(_DIGITS)}
    rankings |= {name: -log_risks for name, log_risks in baselines(study, target, train, test).items()}
    rankings[PREDICTOR] = of_predictor
    concordances = {name: concordance(spells, weights, ranking) for name, ranking in rankings.items()}
    return Fold(codes, weights, {}, {}, concordances, risk_bands(follow_up, test, weights, of_network))


def _means(probabilities: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """From row x state and each state's number. A state that has none, such as a blank, is ruled out."""
    has_number = ~np.isnan(numbers)
    return probabilities[:, has_number] @ numbers[has_number] / probabilities[:, has_number].sum(axis=1)


def _auc(folds: list[Fold], method: str) -> float:
    """The mean over the folds, since each has its own model. In a fold, each state is set against the rest and counts
    by its rows, so that a misspelt label cannot outweigh a real state."""
    by_fold = []
    for truth, weights, predictions, *_ in folds:
        states = np.unique(truth)
        if len(states) > 1:
            by_state = [
                metrics.roc_auc_score(truth == state, predictions[method][:, state], sample_weight=weights)
                for state in states
            ]
            by_fold.append(np.average(by_state, weights=np.bincount(truth, weights)[states]))
    return float(np.mean(by_fold)) if by_fold else np.nan


def _log_loss(truth: np.ndarray, weights: np.ndarray, probabilities: np.ndarray) -> float:
    return metrics.log_loss(
        truth, probabilities.clip(0, 1), sample_weight=weights, labels=np.arange(probabilities.shape[1])
    )


def _warn_if_useless(target: Hashable, scores: pd.DataFrame) -> None:
    """Of the predictor. A network is often no better than a guess, since it leaves weak effects out."""
    if "c_index" in scores:
        c_index = scores.loc[PREDICTOR, "c_index"]
        is_useless = c_index < 0.5 - _LEAST_EXCESS
        figures = f"chance does: its cross-validated C is {c_index:.3f}"
    else:
        measure, words = ("log_loss", "log loss") if "log_loss" in scores else ("rmse", "RMSE")
        loss, guess = scores.loc[[PREDICTOR, NO_INFORMATION], measure]
        is_useless = loss > guess * (1 + _LEAST_EXCESS)
        figures = f"no information does: its cross-validated {words} is {loss:.4g}, against {guess:.4g}"
    if is_useless:
        finding = f"The predictor predicts {target!r} worse than {figures}."
        notify("useless_predictor", finding, f"Do not use it to predict {target!r}.", [target])


def _curve(truth: np.ndarray, weights: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The calibration of the last of two states, or of all states together."""
    n_states = probabilities.shape[1]
    states = np.array([1]) if n_states == 2 else np.arange(n_states)
    happened = (truth[:, None] == states).ravel()
    predicted = probabilities[:, states].ravel().clip(0, 1)
    n_bins = min(_MOST_BINS, max(2, len(truth) // _ROWS_A_BIN))
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, n_bins) / n_bins), predicted)
    bins = np.unique(bins, return_inverse=True)[1]
    weights = np.repeat(weights, len(states))
    totals = np.bincount(bins, weights)
    return np.bincount(bins, weights * happened) / totals, np.bincount(bins, weights * predicted) / totals
