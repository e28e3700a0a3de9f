"""model.parameters: against bnlearn's coef, and each form's labels against the model's own answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pgmpy.base import DAG
from pytest import approx
from scipy import special, stats

from pgmpy_superstructure import PERM, FittedNetwork, fit_network, save_model

N_ROWS = 2000


def test_every_column_equals_bnlearn(example):
    model = fit_network(example.dag, example.data, equivalent_sample_size=0)
    for column in example.data:
        ours = model.parameters(column)
        parents = list(example.in_r("bn.fit(g, d)[[..1]]$parents", column))
        categories = [parent for parent in parents if example.data[parent].dtype == "category"]
        if len(categories) > 1:  # in R the first parent changes fastest
            ours = ours.reorder_levels(categories[::-1], axis=1).sort_index(axis=1)
        expected = list(example.in_r("coef(bn.fit(g, d)[[..1]])", column))
        if example.data[column].dtype == float:
            assert list(ours.loc["(std)"]) == approx(list(example.in_r("sigma(bn.fit(g, d)[[..1]])", column)))
            ours = ours.loc[["(intercept)", *(parent for parent in parents if parent not in categories)]]
        assert ours.to_numpy().ravel("F").tolist() == approx(expected)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def causes(rng):
    return pd.DataFrame({"ward": rng.choice(["a", "b", "c"], N_ROWS), "dose": rng.normal(5e6, 1e6, N_ROWS)})


def fitted(data, **options):
    return fit_network(DAG([(name, "y") for name in data if name != "y"]), data, equivalent_sample_size=0, **options)


def test_a_common_regression_equals_statsmodels(causes, rng, tmp_path):
    data = causes.assign(y=causes["dose"] / 1e6 + (causes["ward"] == "c") + rng.normal(size=N_ROWS))
    save_model(fitted(data), tmp_path)
    ours = FittedNetwork.load(tmp_path).parameters("y")["y"]
    ols = smf.ols("y ~ ward + dose", data).fit()
    assert list(ours.index) == ["(intercept)", "ward=a", "ward=b", "ward=c", "dose", "(std)"]
    assert ours.drop("ward=a").tolist() == approx([*ols.params, ols.scale**0.5]) and ours["ward=a"] == 0


def test_a_logistic_regression_equals_statsmodels(causes, rng):
    logits = np.outer(causes["dose"] / 1e6 - 5, [0, 1, -0.5]) + rng.gumbel(size=(N_ROWS, 3))
    data = causes.assign(y=logits.argmax(axis=1))
    ours = fitted(data, kinds={"y": "category"}).parameters("y")
    expected = smf.mnlogit("y ~ ward + dose", data).fit(disp=False).params
    assert not ours[0].any()
    np.testing.assert_allclose(ours.drop(index="ward=a", columns=0), expected, rtol=1e-3)


def test_an_ordered_regression_gives_the_models_probabilities(causes, rng):
    causes["grade"] = rng.integers(1, 6, N_ROWS)
    latent = causes["dose"] / 1e6 + causes["grade"] / 2 + rng.normal(size=N_ROWS)
    model = fitted(causes.assign(y=np.digitize(latent, [5, 6.5, 8])), kinds={"y": "ordered", "grade": "ordered"})
    ours = model.parameters("y")["y"]
    cuts = ours[[f"(cut after {state})" for state in range(3)]]
    expected = model.query("y", {"ward": "b", "dose": 4e6, "grade": 4}).cumsum()[:3]
    assert special.ndtr(cuts - ours["ward=b"] - ours["grade=4"] - 4e6 * ours["dose"]).tolist() == approx(list(expected))


def effects_at(parameters, parent):
    return {float(label.partition("=")[2]): effect for label, effect in parameters.items() if f"{parent}=" in label}


def test_a_curve_is_given_at_values_of_its_parent(causes, rng):
    model = fitted(causes.assign(y=np.abs(causes["dose"] / 1e6 - 5) + rng.normal(size=N_ROWS)))
    ours = model.parameters("y")["y"]
    assert len(effects_at(ours, "dose")) == 5
    for dose, effect in effects_at(ours, "dose").items():
        assert ours["(intercept)"] + effect == approx(model.query("y", {"ward": "a", "dose": dose})["mean"], abs=1e-4)


def test_normal_scores_lead_back_to_the_columns_units(causes, rng):
    log_dose = rng.normal(size=N_ROWS)
    model = fitted(causes.assign(dose=np.exp(log_dose), y=np.exp(log_dose + rng.normal(size=N_ROWS))))
    with pytest.warns(UserWarning, match="in its normal scores"):
        ours = model.parameters("y")["y"]
    scores = {float(label[17:-1]): score for label, score in ours.items() if label.startswith("(normal score of")}
    dose, effect = list(effects_at(ours, "dose").items())[8]
    upper_quartile = stats.norm.ppf(0.75, ours["(intercept)"] + effect, ours["(std)"])
    expected = model.query("y", {"ward": "a", "dose": dose})["75%"]
    assert np.interp(upper_quartile, list(scores.values()), list(scores)) == approx(expected, rel=1e-4)


def test_an_amount_is_labelled_by_its_values(rng):
    cost = rng.exponential(100, N_ROWS) * (rng.random(N_ROWS) < 0.3)
    dag = DAG()
    dag.add_node("cost")
    shares = fit_network(dag, pd.DataFrame({"cost": cost}), equivalent_sample_size=0).parameters("cost")["cost"]
    assert shares["0"] == approx((cost == 0).mean()) and " to " in shares.index[1]


def test_hazards_give_the_models_curve(causes, rng):
    times = rng.exponential(np.exp(5 - causes["dose"] / 1e6)).round(1) + 0.1
    data = causes.assign(time=times.clip(max=2), dead=times < 2)
    model = fit_network(PERM(data).estimate("auto", survival=("time", "dead")), data)
    ours = model.parameters("time")["time"]
    log_hazards = ours[[f"(log hazard at {time})" for time in (0.1, 0.2, 0.3)]]
    expected = model.survival(0.35, {"dose": 6e6}).item()
    assert np.exp(-np.exp(log_hazards + 6e6 * ours["dose"]).sum()) == approx(expected)


def test_the_frame_is_the_callers_own(examples):
    _, data, dag, _ = examples["learning.test"]
    model = fit_network(dag, data)
    before = model.query("B")
    table = model.parameters("B")
    table.iloc[:] = 0
    assert model.query("B").equals(before)
    with pytest.raises(ValueError, match="column names 'b'"):
        model.parameters("b")
