"""Ordered regressions and curves, against statsmodels and enumeration."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import auto_families_in, auto_scores, fit_node
from oracles import BruteForce, graph_score, skeleton, subsets
from patsy import cr
from pgmpy.base import DAG
from pgmpy.inference import VariableElimination
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from survey import ARCS, clinic

from pgmpy_superstructure import COS, PERM, FittedNetwork, fit_network, save_model


@pytest.fixture(scope="module")
def data():
    return clinic(1_500)


@pytest.fixture(scope="module")
def model(data):
    return fit_network(DAG(ARCS), data)


def normal_scores(grades):
    """The mean of a normal variable in each grade's share of its range."""
    limits = stats.norm.ppf([0, *grades.value_counts(normalize=True).sort_index().cumsum().iloc[:-1], 1])
    return grades.map(dict(zip(sorted(grades.unique()), stats.truncnorm.mean(limits[:-1], limits[1:]), strict=True)))


def ordered_model(grades, terms):
    return OrderedModel(grades, terms, distr="probit").fit(method="bfgs", gtol=1e-8, maxiter=500, disp=False)


def test_a_parent_may_lie_far_from_zero(data):
    tables = data, data.assign(age=data["age"] + 1e9)
    near, far = (fit_network(DAG(ARCS[:2]), own).predict_proba(own[["age", "sex"]], "pain") for own in tables)
    assert far.to_numpy() == pytest.approx(near.to_numpy(), abs=1e-4)


def test_an_ordered_child_equals_statsmodels(data):
    terms = pd.DataFrame({"age": (data["age"] - 50) / 10, "sex": (data["sex"] == "woman").astype(float)})
    expected = ordered_model(data["pain"], terms)
    assert auto_scores(data, [("pain", ["age", "sex"])]) == pytest.approx([-expected.bic / 2], abs=0.01)

    fitted = fit_network(DAG(ARCS[:2]), data, equivalent_sample_size=0)
    probabilities = fitted.predict_proba(data[["age", "sex"]], "pain")
    np.testing.assert_allclose(probabilities, expected.predict(terms), atol=2e-4)


def test_an_ordered_parent_enters_by_its_normal_scores(data):
    expected = ordered_model(data["visits"], normal_scores(data["pain"]).to_frame())
    assert auto_scores(data, [("visits", ["pain"])]) == pytest.approx([-expected.bic / 2], abs=0.01)


def test_a_measurement_is_regressed_on_a_grades_trend(data):
    trend = normal_scores(data["pain"])
    data = data[["pain"]].assign(y=trend + np.random.default_rng(1).normal(size=len(data)))
    expected = sm.OLS(data["y"], sm.add_constant(trend)).fit()
    assert auto_scores(data, [("y", ["pain"])]) == pytest.approx([expected.llf - 3 * math.log(len(data)) / 2])


def test_a_curve_is_a_natural_spline():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2_000)
    data = pd.DataFrame({"x": x, "y": np.sin(2 * x) + 0.6 * rng.normal(size=len(x))})
    ranks = np.round(np.array([0.05, 0.275, 0.5, 0.725, 0.95]) * (len(x) - 1)).astype(int)
    knots = pd.Series(np.sort(x)).rolling(5, center=True).mean()[ranks].to_numpy()
    basis = cr(x, knots=knots[1:-1], lower_bound=knots[0], upper_bound=knots[-1])
    expected = sm.OLS(data["y"], basis).fit()
    penalty = 6 * math.log(len(x)) / 2 + 3  # five coefficients and a variance; and the charge for a shape
    assert auto_scores(data, [("y", ["x"])]) == pytest.approx([expected.llf - penalty])

    dag = PERM(data).estimate("auto")
    assert list(dag.edges) == [("x", "y")]
    means = fit_network(dag, data, equivalent_sample_size=0).predict(data[["x"]], "y")
    np.testing.assert_allclose(means, expected.fittedvalues, atol=1e-6)


@settings(max_examples=4)
@given(st.integers(0, 10**6), st.sampled_from([60, 400]))
@pytest.mark.notices("outlying_rows")
def test_every_family_is_fitted_in_the_form_that_was_scored(seed, n_rows):
    data = clinic(n_rows, seed).drop(columns="visits")
    families = [(child, parents) for child in data for parents in subsets(data.columns.drop(child), 2)]
    in_table = auto_families_in(data, families)
    for (family, values, weights), score in zip(in_table, auto_scores(data, families), strict=True):
        node = fit_node(family, values, weights, smoothing=1, is_mixed=True)
        assert type(node).bic(node.family, values, weights) == pytest.approx(score, abs=0.05)


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([80, 500]))
def test_cos_equals_enumeration(seed, n_rows):
    data = clinic(n_rows, seed).drop(columns="sex")
    families = [(child, parents) for child in data for parents in subsets(data.columns.drop(child))]
    scores = dict(zip(((child, frozenset(own)) for child, own in families), auto_scores(data, families), strict=True))

    def score(child, parents):
        return scores[child, frozenset(parents)]

    dag = COS(data).estimate("auto", structure_prior="uniform", super_structure="complete")
    assert graph_score(score, dag) == pytest.approx(BruteForce(data, score).optimum(), abs=0.02)


def test_the_graph_of_a_clinic_is_found_in_any_units(data):
    rescaled = data.assign(age=1e6 * data["age"] - 7, cost=data["cost"] / 1e5, pain=10 * data["pain"])
    for table in (data, rescaled):
        assert skeleton(PERM(table).estimate("auto")) == skeleton(nx.DiGraph(ARCS))


def test_samples_have_the_observed_shares_and_no_single_rows_value(data, model):
    drawn = model.sample(40_000)
    for name in ("pain", "visits"):
        shares = drawn[name].value_counts(normalize=True).to_dict()
        assert shares == pytest.approx(data[name].value_counts(normalize=True).to_dict(), abs=0.015)
    assert set(drawn["cost"]) & set(data["cost"]) == {0}
    assert stats.ks_2samp(drawn["cost"], data["cost"]).statistic < 0.015


def test_a_cost_that_is_mostly_zero_keeps_its_median_and_its_group_means():
    rng = np.random.default_rng(0)
    is_ill = rng.random(8_000) < 0.2
    need = 1.2 * is_ill + rng.normal(size=len(is_ill)) - 1.7
    data = pd.DataFrame({"ill": is_ill, "cost": np.where(need > 0, 100 * np.exp(need), 0)})
    model = fit_network(PERM(data).estimate("auto"), data)
    for state, mean in data.groupby("ill")["cost"].mean().items():
        answer = model.query("cost", {"ill": state})
        assert answer["mean"] == pytest.approx(mean, rel=0.08)
        assert answer["50%"] == 0
    assert model.impute(data[["ill"]].head(5))["cost"].tolist() == [0] * 5


def test_a_saved_model_gives_the_same_answers(data, model, tmp_path):
    save_model(model, tmp_path)
    loaded = FittedNetwork.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.sample(50), model.sample(50))
    pd.testing.assert_series_equal(loaded.log_likelihood(data), model.log_likelihood(data))


def test_em_undoes_the_bias_of_gaps_in_a_grade():
    """The grade is blank where its child is high, so its complete rows understate it."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=6_000)
    grade = np.searchsorted([-1, 0, 1], x + rng.normal(size=len(x)))
    whole = pd.DataFrame({"x": x, "grade": grade, "y": grade + rng.normal(size=len(x))})
    data = whole.assign(grade=whole["grade"].mask((whole["y"] > 1.5) & (rng.random(len(x)) < 0.7)))
    model = fit_network(DAG([("x", "grade"), ("grade", "y")]), data)
    expected = np.diff(stats.norm.cdf([-np.inf, -1, 0, 1, np.inf], loc=0.5))
    assert model.query("grade", {"x": 0.5}).to_numpy() == pytest.approx(expected, abs=0.025)


def test_a_table_of_grades_alone_is_written_out_for_pgmpy(data):
    grades = data[["sex", "pain", "visits"]]
    model = fit_network(PERM(grades).estimate("auto"), grades)
    expected = VariableElimination(model.to_pgmpy()).query(["pain"], {"visits": 2}, show_progress=False)
    assert model.query("pain", {"visits": 2}).to_numpy() == pytest.approx(expected.values)


@pytest.mark.slow
def test_one_curve_does_not_spoil_a_dense_graph():
    rng = np.random.default_rng(0)
    is_arc = np.triu(rng.random((30, 30)) < 0.2, 1)
    slopes = is_arc * rng.uniform(0.4, 1, is_arc.shape) * rng.choice([-1, 1], is_arc.shape)
    data = pd.DataFrame(rng.normal(size=(2_000, 30)) @ np.linalg.inv(np.eye(30) - slopes))
    data[30] = data[0].abs() + rng.normal(size=len(data))
    true_edges = {frozenset(arc) for arc in [*np.argwhere(is_arc).tolist(), (0, 30)]}
    assert len(skeleton(PERM(data).estimate("auto")) ^ true_edges) <= 3


@pytest.mark.parametrize("seed", range(3))
def test_skewed_noise_does_not_pass_for_curves(seed):
    rng = np.random.default_rng(seed)
    cause = rng.exponential(size=3_000)
    data = pd.DataFrame({name: 0.7 * cause + rng.exponential(size=len(cause)) for name in "abc"} | {"cause": cause})
    assert skeleton(PERM(data).estimate("auto")) == {frozenset({"cause", name}) for name in "abc"}


def test_a_precise_effect_of_a_dose_that_is_often_zero_stays_straight():
    rng = np.random.default_rng(0)
    dose = np.where(rng.random(1_000) < 0.3, 0, rng.lognormal(3, 1, 1_000))
    data = pd.DataFrame({name: 2 * dose + rng.normal(0, 10, len(dose)) for name in "abc"} | {"dose": dose})
    assert skeleton(PERM(data).estimate("auto")) == {frozenset({"dose", name}) for name in "abc"}
    answer = fit_network(DAG([("dose", "a")]), data).query("a", {"dose": 200})
    assert answer[["mean", "std"]].tolist() == pytest.approx([400, 10], abs=3)


@pytest.mark.notices("absent_columns")
def test_the_density_of_an_amount_sums_to_one_and_falls_away_beyond_its_range(data):
    model = fit_network(DAG([("sex", "cost")]), data)
    costs = np.linspace(1e-3, data["cost"].max(), 50_000)
    is_paid = costs >= data["cost"][data["cost"] > 0].min() / 2
    densities = np.exp(model.log_likelihood(pd.DataFrame({"cost": [0, *costs[is_paid]]})))
    assert densities[0] + densities[1:].sum() * (costs[1] - costs[0]) == pytest.approx(1, abs=0.01)
    logs = model.log_likelihood(pd.DataFrame({"cost": [-500, 0, costs[-1], 20 * costs[-1]]}))
    assert logs[0] < logs[1] - 10 and logs[3] < logs[2] - 10


def test_an_amount_may_hold_values_that_differ_only_by_rounding(tmp_path):
    data = pd.DataFrame({"dose": [0.3, 0.1 + 0.2, 1.5, 2.5, 4.5, 8.5, 9.5] * 30, "ill": [False, True, True] * 70})
    save_model(fit_network(DAG([("ill", "dose")]), data), tmp_path)
    model = FittedNetwork.load(tmp_path)
    assert model.query("dose")["mean"] == pytest.approx(data["dose"].mean(), rel=0.01)
    assert np.isfinite(model.log_likelihood(data)).all()
