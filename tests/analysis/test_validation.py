"""Cross-validation: its figures, and what a fold's model may know."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import predictor_text, study_of, validation
from oracles import random_dag, sample_mixed
from sklearn import linear_model, metrics, model_selection

from pgmpy_superstructure import analyze, save_model

QUIET = {"n_jobs": 1, "show_progress": False}


def quiet_study(data, bins=None, **options):
    return study_of(data, bins, **QUIET | options)


def validated(data, target, **options):
    return analyze(data, target=target, n_replicates=0, **QUIET, **options).validation


@pytest.mark.slow
@settings(max_examples=3)
@given(st.integers(0, 10**6))
def test_the_figures_are_scikit_learns_on_each_fold(seed):
    rng = np.random.default_rng(seed)
    data = sample_mixed(rng, random_dag(rng, 3, 0.8), 150)
    scores, folds = validated(data, "x0"), validation.predicted_folds(quiet_study(data), "x0")
    for name in scores.index:
        pairs = [(fold.truth, fold.predictions[name]) for fold in folds]
        aucs = [
            metrics.roc_auc_score(
                truth, shares.squeeze()[:, 1] if shares.shape[1] == 2 else shares, multi_class="ovr", average="weighted"
            )
            for truth, shares in pairs
        ]
        assert scores["auc"][name] == pytest.approx(np.mean(aucs))
        assert scores["log_loss"][name] == pytest.approx(np.mean([metrics.log_loss(*pair) for pair in pairs]))


def test_a_misspelt_label_does_not_bend_the_auc():
    x = np.random.default_rng(0).normal(size=300)
    data = pd.DataFrame({"x": x, "y": np.where(x > 0, "high", "low")})
    data.loc[0, "y"] = "hgih"
    auc = validated(data, "y")["auc"]
    assert auc["network"] > 0.98 and auc["logistic regression"] > 0.98 and auc["no information"] == 0.5


@pytest.mark.parametrize(("bins", "missing"), [(None, "keep"), (3, "category")])
@pytest.mark.notices("outlying_rows", "shared_gaps")
def test_nothing_of_the_held_out_rows_reaches_the_model(bins, missing, tmp_path):
    """They get other values, other gaps and a state of their own."""
    rng = np.random.default_rng(0)
    data = sample_mixed(rng, random_dag(rng, 5, 0.7), 300).astype({"x2": str})
    data["x1"] = np.exp(data["x1"])
    data = data.mask(rng.random(data.shape) < [0, 0.2, 0.1, 0, 0])
    test = np.arange(0, 300, 5)
    changed = data.copy()
    changed.loc[test, ["x1", "x3"]] = 3 + rng.random((60, 2))
    changed.loc[test, "x2"] = "!new"
    changed.loc[test[:9], ["x3", "x4"]] = np.nan
    changed.loc[test, "x0"] = data["x0"][0]
    texts = []
    for rows in (data, changed):
        study = quiet_study(rows, bins, missing=missing)
        model, predictor = validation.models_without(study, "x0", test)
        save_model(model, tmp_path)
        texts.append([(tmp_path / "model.json").read_text(), predictor_text(predictor, "")])
    assert texts[0] == texts[1]


def test_a_cell_that_was_set_is_no_evidence_about_its_causes():
    """Where y was left alone it gives x to within 0.1, and elsewhere not at all."""
    rng = np.random.default_rng(0)
    x, is_set = rng.normal(size=2_000), np.arange(2_000) % 2 == 0
    data = pd.DataFrame({"x": x, "y": np.where(is_set, rng.normal(size=2_000), x + rng.normal(0, 0.1, 2_000))})
    errors = validated(data, "x", interventions=pd.DataFrame({"y": is_set}))["rmse"]
    for method in ("network", "predictor"):
        assert errors[method] == pytest.approx(np.sqrt((np.mean(x[is_set] ** 2) + 0.01) / 2), rel=0.02)


def test_nor_is_a_set_cell_that_was_not_recorded():
    rng = np.random.default_rng(0)
    x, is_set = rng.normal(size=1_500), np.arange(1_500) % 2 == 0
    y = np.where(is_set, rng.normal(0, 4, 1_500), x + rng.normal(0, 0.1, 1_500))
    data = pd.DataFrame({"x": x, "y": np.where(is_set, np.nan, y), "z": y + rng.normal(size=1_500)})
    errors = validated(data, "x", interventions=pd.DataFrame({"y": is_set}))["rmse"]
    for method in ("network", "predictor"):
        assert errors[method] == pytest.approx(np.sqrt((np.mean(x[is_set] ** 2) + 0.01) / 2), rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("is_category", [False, True])
@pytest.mark.notices("useless_predictor")
def test_the_regression_is_tuned(is_category):
    """Among 60 columns of noise, scikit-learn's default penalty is far too weak."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(100, 61))).add_prefix("x")
    others, target = data.drop(columns="x0"), data["x0"] > 0 if is_category else data["x0"]
    plain, scoring = (
        (linear_model.LogisticRegression(), "neg_log_loss")
        if is_category
        else (linear_model.Ridge(), "neg_root_mean_squared_error")
    )
    untuned = -model_selection.cross_val_score(plain, others, target, scoring=scoring).mean()
    _, tuned, of_predictor, no_information = validated(others.assign(y=target), "y").iloc[:, -1]
    assert max(tuned, of_predictor) < 1.1 * no_information < 0.9 * untuned


def test_a_model_that_is_worse_than_no_information_is_called_so():
    data = pd.DataFrame(np.random.default_rng(0).integers(3, size=(60, 4)), columns=list("abcy"))
    with pytest.warns(UserWarning, match="predicts 'y' worse than no information"):
        scores = validated(data, "y", scoring_method="ll-d")["log_loss"]
    assert scores["network"] > scores["no information"]
