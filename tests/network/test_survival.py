"""A time to an event: its likelihood, its curves, and its stored form."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from internals import auto_families_in, auto_scores, concordance, fit_node, spells_of
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import special

from pgmpy_superstructure import PERM, FittedNetwork, fit_network, save_model

PAIR = ("time", "status")
STORED = Path(__file__).parents[1] / "stored/model-3/survival"


def cohort(n_rows, seed=0, decimals=1):
    rng = np.random.default_rng(seed)
    age = rng.normal(60, 10, n_rows)
    stage = rng.choice(list("abc"), n_rows)
    times = 5 * (rng.exponential(size=n_rows) / np.exp((age - 60) / 15 + 0.8 * (stage == "c"))) ** 0.7
    ends = rng.uniform(1, 8, n_rows)
    observed = np.minimum(times, ends).round(decimals)
    return pd.DataFrame({"age": age, "stage": stage, "time": observed, "status": (times <= ends).astype(int)})


def fitted(data, parents, smoothing=0, survival=PAIR):
    knowledge = ExpertKnowledge(required_edges=[(parent, survival[0]) for parent in parents])
    dag = PERM(data).estimate(survival=survival, super_structure=[], expert_knowledge=knowledge, missing="keep")
    return fit_network(dag, data, equivalent_sample_size=smoothing)


def by_glm(data):
    """A complementary log-log regression, with a record for each row at each time of an event that it reached."""
    times = np.unique(data.loc[data["status"] == 1, "time"])
    rows, steps = np.nonzero(data["time"].to_numpy()[:, None] >= times)
    records = data.iloc[rows]
    happened = (records["status"] == 1) & (records["time"] == times[steps])
    terms = np.column_stack([np.eye(len(times))[steps], records["age"] - 60, *(records["stage"] == s for s in "bc")])
    fit = sm.GLM(happened.astype(float), terms, sm.families.Binomial(sm.families.links.CLogLog())).fit(tol=1e-12)
    logs = np.log(np.where(happened, fit.fittedvalues, 1 - fit.fittedvalues))
    return times, fit.params.to_numpy(), np.bincount(rows, logs, len(data))


@pytest.fixture(scope="module")
def data():
    return cohort(400)


@pytest.mark.notices("absent_columns")
def test_the_likelihood_and_the_curves_equal_statsmodels(data):
    times, coefficients, log_likelihoods = by_glm(data)
    model = fitted(data, ["age", "stage"])
    of_time = model.log_likelihood(data) - model.log_likelihood(data[["age", "stage"]])
    np.testing.assert_allclose(of_time, log_likelihoods, atol=1e-4)

    risk = math.exp(10 * coefficients[-3] + coefficients[-1])
    curve = model.survival(times, given={"age": 70}, do={"stage": "c"})
    np.testing.assert_allclose(curve, np.exp(-risk * np.exp(coefficients[:-3]).cumsum()), atol=1e-4)

    penalty = 3 * math.log(data["status"].sum()) / 2
    score = auto_scores(data, [("time", ["age", "stage"])], survival=PAIR)[0]
    assert score == pytest.approx(log_likelihoods.sum() - penalty, abs=1e-3)


@given(st.integers(0, 10**6), st.integers(40, 300), st.integers(0, 3))
def test_the_score_is_that_of_the_fitted_node(seed, n_rows, decimals):
    data = cohort(n_rows, seed, decimals)
    data["grade"] = np.random.default_rng(seed).integers(1, 5, n_rows)
    data["time"] *= np.where(data["grade"] % 2, 1, 0.25)  # a zigzag, which needs a shape
    families = [("time", parents) for parents in ([], ["age"], ["stage", "grade"], ["age", "stage", "grade"])]
    options = {"survival": PAIR, "kinds": {"grade": "ordered"}}
    scores = auto_scores(data, families, **options)
    for score, (family, values, weights) in zip(scores, auto_families_in(data, families, **options), strict=True):
        node = fit_node(family, values, weights, smoothing=0, is_mixed=True)
        assert score == pytest.approx(node.bic(node.family, values, weights), abs=0.02)
        np.testing.assert_allclose(node.probabilities(values).sum(axis=-1), 1)


@pytest.mark.parametrize(("n_rows", "decimals", "tolerance"), [(150, 6, 1e-5), (400, 0, 1e-5), (5_000, 6, 0.01)])
def test_with_no_parents_the_curve_is_kaplan_meiers(in_r, n_rows, decimals, tolerance):
    data = cohort(n_rows, decimals=decimals)[["time", "status"]]
    times, shares = in_r("f <- survfit(Surv(time, status) ~ 1, d); c(f$time, f$surv)", data).reshape(2, -1)
    model = fitted(data, [])
    np.testing.assert_allclose(model.survival(times), shares, atol=tolerance)
    expected = in_r("quantile(survfit(Surv(time, status) ~ 1, d), c(.025, .25, .5, .75, .975))$quantile", data)
    assert math.isnan(expected[-1])
    np.testing.assert_allclose(model.query("time"), expected, atol=8 * tolerance)
    horizon = np.quantile(data["time"], 0.9, method="lower")
    mean = in_r(f"summary(survfit(Surv(time, status) ~ 1, d), rmean = {horizon})$table['rmean']", data)[0]
    assert model.predict(data.head(1), "time").iloc[0] == pytest.approx(mean, abs=10 * tolerance)


def test_the_hazard_ratio_is_coxs(in_r):
    data = cohort(3_000, decimals=6).drop(columns="stage")
    model = fitted(data, ["age"], smoothing=1)
    younger, older = (model.survival(3, given={"age": age}).iloc[0] for age in (60, 70))
    expected = 10 * in_r("coef(coxph(Surv(time, status) ~ age, d))", data)[0]
    assert math.log(math.log(older) / math.log(younger)) == pytest.approx(expected, abs=0.005)


def test_a_censored_time_is_evidence_about_its_causes(data):
    model = fitted(data.drop(columns="age"), ["stage"])
    shares = np.array([model.survival(4, given={"stage": stage}).iloc[0] for stage in "abc"]) * model.query("stage")
    np.testing.assert_allclose(model.query("stage", given={"time": 4, "status": 0}), shares / shares.sum())

    model = fitted(data, ["age", "stage"])
    ages = data["age"].mean() + data["age"].std() * special.ndtri((np.arange(60) + 0.5) / 60)
    shares = np.array([model.survival(4, given={"age": age, "stage": "a"}).iloc[0] for age in ages])
    answer = model.query("age", given={"time": 4, "status": 0, "stage": "a"})
    assert answer["mean"] == pytest.approx(np.average(ages, weights=shares), abs=0.15)
    assert model.survival(4, given={"stage": "a"}).iloc[0] == pytest.approx(shares.mean(), abs=0.005)


def test_gaps_in_a_parent_do_not_dilute_its_effect():
    data = cohort(2_000).drop(columns="stage")
    is_blank = np.random.default_rng(1).random(len(data)) < np.where(data["time"] < 2, 0.7, 0.1)
    with_gaps = data.assign(age=data["age"].mask(is_blank))
    expected, found = (fitted(rows, ["age"]).survival([1, 3, 5], given={"age": 75}) for rows in (data, with_gaps))
    np.testing.assert_allclose(found, expected, atol=0.03)


def test_samples_follow_the_curve_and_imputation_leaves_the_time(data):
    model = fitted(data, ["stage"])
    rows = model.sample(20_000)
    assert (rows["time"] > 3).mean() == pytest.approx(model.survival(3).iloc[0], abs=0.01)
    assert (rows.loc[rows["status"] == 0, "time"] == data["time"].max()).all()
    filled = model.impute(data.head(2).assign(time=[np.nan, 1.0], stage=None))
    assert filled["stage"].notna().all() and filled["time"].isna().tolist() == [True, False]


@given(st.sampled_from([1e-9, 1 / 365.25, 86_400.0, 1e12]))
def test_no_curve_depends_on_a_unit(data, unit):
    converted = data.assign(time=data["time"] * unit, age=data["age"] * unit + 1e3 * unit)
    expected = fitted(data, ["age"]).survival([0.95, 4.05], given={"age": 70})
    found = fitted(converted, ["age"]).survival(np.array([0.95, 4.05]) * unit, given={"age": 1070 * unit})
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.notices("undeclared_survival")
def test_questions_that_have_no_answer_say_so(data):
    model = fitted(data, ["stage"])
    with pytest.warns(UserWarning, match="No row was followed beyond time = 7.8"):
        assert model.survival([0, 100]).isna().tolist() == [False, True]
    with pytest.warns(UserWarning, match="'status' holds 'lost', which the model never saw"):
        model.log_likelihood(data.head(1).assign(status="lost"))
    with pytest.warns(UserWarning, match="have 'time' but not 'status'"):
        model.predict(data.drop(columns="status"), "stage")
    for call, message in (
        (lambda: model.survival([-1]), "numbers from 0"),
        (lambda: model.survival(["soon"]), "numbers from 0"),
        (lambda: model.query("status"), "Name 'time' instead"),
        (lambda: model.query("stage", given={"time": 2}), "needs both 'time' and 'status'"),
        (lambda: model.query("stage", do={"time": 2}), "has no effects"),
        (lambda: model.predict_proba(data, "time"), "Use predict, or survival"),
        (model.to_pgmpy, "no model for a time to an event"),
        (lambda: fit_network(model, data.drop(columns="status")), "names 'status'"),
        (lambda: fit_network(DAG([("stage", "time")]), data).survival(1), "no time to an event"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_a_model_and_a_pickled_graph_come_back_exactly(data, tmp_path):
    model = fitted(data, ["age", "stage"], smoothing=1)
    save_model(model, tmp_path)
    again = FittedNetwork.load(tmp_path)
    assert again.log_likelihood(data).equals(model.log_likelihood(data))
    assert again.query("time").equals(model.query("time"))
    pickled = pickle.dumps(PERM(data).estimate("auto", survival=PAIR))
    assert fit_network(pickle.loads(pickled), data).survival(0).iloc[0] > 0.99


def test_the_stored_sample_opens():
    stored = json.loads((STORED / "model.json").read_text("utf-8"))["nodes"][-1]
    hazard = np.exp(stored["log_hazards"])[np.array(stored["follow_up"]["times"]) <= 3].sum()
    risk = np.exp(np.dot(stored["log_hazard_ratios"], [70, 0, 1]))
    share = FittedNetwork.load(STORED).survival(3, given={"age": 70, "stage": "c"}).iloc[0]
    assert share == pytest.approx(math.exp(-hazard * risk))


@pytest.mark.parametrize("key", ["times", "limits", "scores", "labels"])
def test_a_damaged_follow_up_is_named(key, tmp_path):
    stored = json.loads((STORED / "model.json").read_text("utf-8"))
    stored["nodes"][-1]["follow_up"][key] = []
    (tmp_path / "model.json").write_text(json.dumps(stored), "utf-8")
    with pytest.raises(ValueError, match="is damaged"):
        FittedNetwork.load(tmp_path)


@given(st.integers(0, 10**6), st.integers(0, 2))
def test_concordance_equals_rs(in_r, seed, decimals):
    data = cohort(80, seed, decimals).drop(columns="stage").assign(age=lambda rows: (rows["age"] / 5).round())
    expected = in_r("concordance(Surv(time, status) ~ age, d)$concordance", data)[0]
    assert concordance(spells_of(data), np.ones(len(data)), data["age"].to_numpy()) == pytest.approx(expected)
