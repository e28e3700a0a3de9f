"""Late entries, competing events and sampling weights in a model, against R's survival package."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import Incidence, concordance, predictor_of, spells_of
from pgmpy.base import DAG

from pgmpy_superstructure import PERM, FittedNetwork, fit_network, save_model
from pgmpy_superstructure.evaluation import score_network

pytestmark = pytest.mark.notices("competing_events")
STORED = Path(__file__).parents[1] / "stored"
DESIGNS = list(itertools.product([False, True], repeat=3))


def cohort(n_rows, seed=0, enters_late=True, competes=True, is_weighted=True, decimals=1):
    """x raises the hazard of the event, and z that of the competing one."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=n_rows), 1 * (rng.random(n_rows) < 0.4)
    entry = (rng.uniform(-2, 3, n_rows).clip(min=0) * enters_late).round(decimals)
    waits = [rng.uniform(1, 6, n_rows), rng.exponential(5 * np.exp(-0.7 * x)), rng.exponential(7 * np.exp(-z))]
    waits = np.array(waits[: 2 + competes])
    time = (entry + waits.min(axis=0) + 10.0**-decimals).round(decimals)
    data = pd.DataFrame({"x": x, "z": z, "entry": entry, "time": time, "status": waits.argmin(axis=0)})
    return data.assign(w=rng.uniform(1, 3, n_rows) * (1 + z) if is_weighted else 1.0)


def fitted(data, parents=(), smoothing=0):
    data = data[[*parents, "entry", "time", "status", "w"]]
    dag = PERM(data).estimate(survival=("time", "status", 1), entry="entry", weights="w", max_indegree=0)
    dag.add_edges_from((parent, "time") for parent in parents)
    return fit_network(dag, data, equivalent_sample_size=smoothing)


SURVFIT = "survfit(Surv(entry, time, factor(status, 0:2)) ~ 1, d, weights = w, id = seq_len(nrow(d)))"


@pytest.mark.parametrize("design", DESIGNS, ids=str)
@pytest.mark.parametrize(("decimals", "tolerance"), [(1, 1e-5), (5, 0.012)], ids=["tied", "merged steps"])
def test_the_curve_is_survfits(design, decimals, tolerance, in_r):
    data = cohort(500, 0, *design, decimals)
    times = [0.5, 1, 2.5, 4, 5.5]
    expected = in_r(f"summary({SURVFIT}, times = c{tuple(times)})$pstate[, 2]", data)
    np.testing.assert_allclose(1 - fitted(data).survival(times), expected, atol=tolerance)


@settings(max_examples=10)
@given(st.integers(0, 1_000), st.sampled_from(DESIGNS))
def test_the_reports_curve_and_its_errors_are_survfits(in_r, seed, design):
    data = cohort(120, seed, *design)
    times = np.array([1, 2.5, 4])
    expected = in_r(f"with(summary({SURVFIT}, times = c(1, 2.5, 4)), c(pstate[, 2], std.err[, 2]))", data)
    incidence = Incidence(spells_of(data), data["w"].to_numpy())
    np.testing.assert_allclose([*incidence.at(times), *incidence.errors_at(times, np.arange(120))], expected, atol=1e-8)


def test_each_cause_has_coxs_coefficients(in_r):
    data = cohort(1_500, decimals=4)
    found = fitted(data, ["x", "z"]).parameters("time").loc[["x", "z=1"]]
    for code, (_, coefficients) in enumerate(found.items(), 1):
        expected = in_r(f"coef(coxph(Surv(entry, time, status == {code}) ~ x + z, d, weights = w))", data)
        np.testing.assert_allclose(coefficients, expected, atol=0.02)


def test_an_incidence_given_parents_is_that_of_constant_hazards():
    model = fitted(cohort(20_000, decimals=4), ["x", "z"])
    own, other = math.exp(0.7) / 5, math.e / 7
    expected = own / (own + other) * -np.expm1(-(own + other) * np.array([1, 3]))
    np.testing.assert_allclose(1 - model.survival([1, 3], {"x": 1, "z": 1}), expected, atol=0.02)


def test_samples_evidence_and_a_stored_model_agree(tmp_path):
    data = cohort(2_000)
    model = fitted(data, ["x", "z"], smoothing=1)
    rows = model.sample(100_000)
    assert (rows["status"].eq(1) & (rows["time"] <= 3)).mean() == pytest.approx(
        1 - model.survival([3]).iloc[0], abs=0.006
    )
    early = rows[rows["status"].eq(2) & rows["time"].between(0.85, 1.15)]
    assert model.query("z", {"time": 1, "status": 2})[1] == pytest.approx(early["z"].mean(), abs=0.03)
    assert model.query("x", {"time": 1, "status": 2})["mean"] == pytest.approx(early["x"].mean(), abs=0.06)
    save_model(model, tmp_path)
    pd.testing.assert_series_equal(FittedNetwork.load(tmp_path).log_likelihood(data), model.log_likelihood(data))


def test_a_stored_model_of_competing_events_opens_whole():
    rows = pd.read_csv(STORED / "model-5/competing/rows.csv")
    model = FittedNetwork.load(STORED / "model-5/competing")
    np.testing.assert_allclose(model.log_likelihood(rows), rows["log_likelihood"])


def test_the_score_is_the_likelihood_of_both_causes():
    data = cohort(600, is_weighted=False).drop(columns="x")
    model = fitted(data, ["z"])
    likelihood = (model.log_likelihood(data) - np.log(model.query("z")[data["z"]].to_numpy())).sum()
    penalty = sum(math.log(data["status"].eq(code).sum()) / 2 for code in (1, 2))
    of_parent = np.log(model.query("z")[data["z"]].to_numpy()).sum() - math.log(600) / 2
    assert score_network(model, data, "bic") - of_parent == pytest.approx(likelihood - penalty, abs=0.01)


def test_a_cause_of_either_event_is_a_parent():
    dag = PERM(cohort(1_000)).estimate(survival=("time", "status", 1), entry="entry", weights="w")
    assert set(dag.edges) == {("x", "time"), ("z", "time")}


@pytest.mark.parametrize("enters_late", [False, True])
def test_the_predictor_gives_the_mean_time_without_the_event(enters_late, in_r):
    data = cohort(2_000, 0, enters_late)
    options = {"survival": ("time", "status", 1), "entry": "entry", "weights": "w", "horizon": 4}
    predicted = predictor_of(data, "time", **options).predict(data)
    time_lost = in_r(f"summary({SURVFIT}, rmean = 4)$table[2, 'rmean']", data)[0]
    assert np.average(predicted, weights=data["w"]) == pytest.approx(4 - time_lost, abs=0.06)


def test_concordance_with_entries_and_weights_is_rs(in_r):
    data = cohort(200, competes=False)
    expected = in_r("concordance(Surv(entry, time, status) ~ x, d, weights = w)$concordance", data)[0]
    assert concordance(spells_of(data), data["w"].to_numpy(), data["x"].to_numpy()) == pytest.approx(expected)


@pytest.mark.parametrize("blank_share", [0, 0.15])
def test_whole_weights_fit_as_repeated_rows_do(blank_share):
    rng = np.random.default_rng(0)
    site, x = rng.choice(list("abc"), 300), rng.normal(size=300)
    y = x + (site == "a") + rng.normal(size=300)
    grade = np.digitize(x + rng.normal(size=300), [-1, 0, 1])
    columns = {"site": site, "x": x, "y": y, "grade": grade, "ill": y + rng.logistic(size=300) > 0}
    data = pd.DataFrame(columns | {"cost": grade + rng.normal(size=300)}).mask(rng.random((300, 6)) < blank_share)
    weights = rng.integers(1, 3, 300)
    dag = DAG([("site", "y"), ("x", "y"), ("y", "ill"), ("x", "grade"), ("grade", "cost")])
    weighted = fit_network(dag, data.assign(w=weights), weights="w")
    repeated = fit_network(dag, data.loc[data.index.repeat(weights)])
    for name in data:
        pd.testing.assert_frame_equal(
            weighted.parameters(name), repeated.parameters(name), atol=1e-9 + blank_share / 10
        )
