"""Fitting with gaps, against closed forms and direct maximisation of the observed cells' likelihood."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import em, expectation
from oracles import random_dag, sample_discrete, sample_gaussian, sample_mixed
from pgmpy.base import DAG
from scipy import optimize, special, stats

from pgmpy_superstructure import fit_network

SEEDS = st.integers(0, 10**6)


def blanked(rng, data, driver):
    """Every other column is blank in 10% or 60% of the rows, by the driver's value."""
    values = data[driver].astype(float)
    is_high = (values > values.mean()).to_numpy()[:, None] == (rng.random(data.shape[1]) < 0.5)
    return data.mask(rng.random(data.shape) < np.where(is_high, 0.6, 0.1)).assign(**{driver: data[driver]})


def maximised(log_likelihood, start):
    found = optimize.minimize(lambda parameters: -log_likelihood(parameters), start, method="BFGS", tol=1e-4)
    return found.x


@settings(max_examples=8)
@given(SEEDS)
def test_measurements_reach_the_greatest_likelihood(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, 4, 0.7)
    data = blanked(rng, sample_gaussian(rng, dag, 3_000), "x0")
    is_arc, values = nx.to_numpy_array(dag).T > 0, data.to_numpy()
    patterns = [(seen, values[(data.notna() == seen).all(axis=1)][:, seen]) for seen in np.unique(data.notna(), axis=0)]

    def log_likelihood(parameters):
        slopes = np.zeros((4, 4))
        slopes[is_arc] = parameters[8:]
        total = np.linalg.inv(np.eye(4) - slopes)
        mean, covariance = total @ parameters[:4], (total * np.exp(2 * parameters[4:8])) @ total.T
        normals = ((stats.multivariate_normal(mean[seen], covariance[seen][:, seen]), rows) for seen, rows in patterns)
        return sum(normal.logpdf(rows).sum() for normal, rows in normals) / len(data)

    best = maximised(log_likelihood, np.zeros(8 + is_arc.sum()))
    cpds = [fit_network(dag, data).to_pgmpy().get_cpds(name) for name in dag]
    slopes = [dict(zip(cpd.evidence, cpd.beta[1:], strict=True))[u] for cpd in cpds for u in sorted(cpd.evidence)]
    ours = [*(cpd.beta[0] for cpd in cpds), *(np.log(cpd.std) for cpd in cpds), *slopes]
    assert ours == pytest.approx(best, abs=0.01)


@settings(max_examples=8)
@given(SEEDS)
def test_tables_reach_the_greatest_likelihood(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, 4, 0.6)
    data = blanked(rng, sample_discrete(rng, dag, 3_000, [2] * 4, concentration=3), "x0").astype(float)
    worlds = pd.DataFrame(product([0, 1], repeat=4), columns=list(dag))
    patterns, counts = np.unique(data.fillna(-1), axis=0, return_counts=True)
    agrees = ((patterns[:, None] == worlds.to_numpy()) | (patterns[:, None] < 0)).all(axis=2)
    groups = [worlds[list(dag.pred[name])].to_numpy() @ 2 ** np.arange(dag.in_degree[name]) for name in dag]
    starts = np.cumsum([0, *(2 ** dag.in_degree[name] for name in dag)])

    def joint(logits):
        own = np.array([logits[start + group.astype(int)] for start, group in zip(starts[:-1], groups, strict=True)])
        return special.expit(own * (2 * worlds.to_numpy().T - 1)).prod(axis=0)

    best = maximised(lambda logits: counts @ np.log(agrees @ joint(logits)), np.zeros(starts[-1]))
    model = fit_network(dag, data, equivalent_sample_size=0)
    assert np.exp(model.log_likelihood(worlds)).tolist() == pytest.approx(joint(best), abs=5e-4)


@settings(max_examples=6)
@given(SEEDS)
def test_a_mixed_network_reaches_the_greatest_likelihood(seed):
    """sex -> dose -> ill, where the first two are mostly blank among the ill."""
    rng = np.random.default_rng(seed)
    sex = rng.random(2_000) < 0.4
    dose = 1.5 * sex + rng.normal(size=2_000)
    ill = rng.random(2_000) < special.expit(1.5 * dose - 1)
    has_sex, has_dose = rng.random((2, 2_000)) < np.where(ill, 0.3, 0.9)
    grid = np.linspace(-6, 8, 281)

    def log_likelihood(parameters):
        logit, intercept, effect, log_deviation, base, slope = parameters
        total, of_grid = 0, special.expit(np.outer([-1, 1], base + slope * grid))
        for state in (0, 1):
            normal = stats.norm(intercept + effect * state, np.exp(log_deviation))
            known = normal.pdf(dose) * special.expit((2 * ill - 1) * (base + slope * dose))
            unknown = (of_grid @ normal.pdf(grid) * (grid[1] - grid[0]))[ill.astype(int)]
            is_possible = ~has_sex | (sex == state)
            total += is_possible * special.expit((2 * state - 1) * logit) * np.where(has_dose, known, unknown)
        return np.log(total).mean()

    logit, intercept, effect, log_deviation, base, slope = maximised(log_likelihood, np.zeros(6))
    data = pd.DataFrame({"sex": np.where(has_sex, sex, np.nan), "dose": np.where(has_dose, dose, np.nan), "ill": ill})
    model = fit_network(DAG([("sex", "dose"), ("dose", "ill")]), data, equivalent_sample_size=0)
    assert model.query("sex")[1] == pytest.approx(special.expit(logit), abs=2e-3)
    moments = model.query("dose", {"sex": 1})[["mean", "std"]].tolist()
    assert moments == pytest.approx([intercept + effect, np.exp(log_deviation)], abs=5e-3)
    assert model.query("ill", {"dose": 2.0})[True] == pytest.approx(special.expit(base + 2 * slope), abs=2e-3)


@pytest.mark.parametrize("share", [0.5, 0.98])
def test_a_mostly_blank_cause_has_andersons_closed_form(share):
    """The regression of x on y comes from the complete rows, and y's own moments from all."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    y = x + rng.normal(size=20_000)
    is_known = rng.random(20_000) < 2 * (1 - share) * special.expit(y)
    slope, intercept = np.polyfit(y[is_known], x[is_known], 1)
    model = fit_network(DAG([("x", "y")]), pd.DataFrame({"x": np.where(is_known, x, np.nan), "y": y}))
    assert model.query("x")["mean"] == pytest.approx(intercept + slope * y.mean(), abs=5e-3)
    assert model.query("x", {"y": -2.0})["mean"] == pytest.approx(intercept - 2 * slope, abs=0.01)


def test_a_blank_effect_is_fitted_on_the_rows_that_have_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4_000)
    data = pd.DataFrame({"x": x, "y": np.where(x > 0, np.nan, 2 * x + rng.normal(size=4_000))})
    cpd = fit_network(DAG([("x", "y")]), data).to_pgmpy().get_cpds("y")
    assert cpd.beta[::-1] == pytest.approx(np.polyfit(*data.dropna().to_numpy().T, 1))

    old = rng.random(8_000) < 0.5
    ill = pd.Series(rng.random(8_000) < np.where(old, 0.9, 0.1), dtype=float).mask(old & (rng.random(8_000) < 0.95))
    model = fit_network(DAG([("old", "ill")]), pd.DataFrame({"old": old, "ill": ill}), equivalent_sample_size=0)
    assert model.query("ill", {"old": True})[1] == pytest.approx(ill[old].mean())


def with_gaps(draw, seed=0, n=5):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, n, 0.6)
    whole = draw(rng, dag, 1_500)
    return dag, blanked(rng, whole, "x0"), whole


@pytest.mark.parametrize("draw", [sample_discrete, sample_gaussian, sample_mixed])
def test_clusters_that_are_drawn_come_close_to_the_exact_fit(draw, monkeypatch):
    dag, data, whole = with_gaps(draw)
    exact, complete = fit_network(dag, data), fit_network(dag, whole)
    monkeypatch.setattr(expectation, "_MOST_SLOTS", -1)
    drawn = fit_network(dag, data)
    noise, sampling_error = (
        np.abs(model.log_likelihood(whole) - exact.log_likelihood(whole)).mean() for model in (drawn, complete)
    )
    assert 0 < noise < sampling_error / 2


def test_it_warns_if_it_does_not_converge(monkeypatch):
    dag, data, _ = with_gaps(sample_gaussian)
    fit_network(dag, data)
    monkeypatch.setattr(em, "_MOST_CYCLES", 1)
    with pytest.warns(UserWarning, match="'x1'.* did not converge"):
        fit_network(dag, data)


@settings(max_examples=9)
@given(SEEDS, st.sampled_from([sample_discrete, sample_gaussian, sample_mixed]))
@pytest.mark.notices("absent_columns")
def test_unrelated_columns_change_nothing(seed, draw):
    dag, data, whole = with_gaps(draw, seed, n=4)
    if draw is sample_gaussian:
        data["x1"], whole["x1"] = np.exp(data["x1"]), np.exp(whole["x1"])
    rng = np.random.default_rng(seed + 1)
    others = pd.DataFrame({"ward": rng.choice(["a", "b"], len(data)), "age": rng.normal(size=len(data))})
    others = others.mask(rng.random(others.shape) < [0.1, 0.9])
    alone = fit_network(dag, data)
    beside = fit_network(nx.compose(nx.DiGraph([("age", "ward")]), dag), pd.concat([others, data], axis=1))
    assert beside.log_likelihood(whole[:50]).tolist() == pytest.approx(alone.log_likelihood(whole[:50]), abs=0.02)


def test_no_estimate_depends_on_a_unit():
    dag, data, whole = with_gaps(sample_mixed)
    plain = fit_network(dag, data).predict_proba(whole[:50], "x0")
    data, whole = (rows.assign(x1=1e9 * rows["x1"] + 1e11, x3=1e-9 * rows["x3"]) for rows in (data, whole))
    assert fit_network(dag, data).predict_proba(whole[:50], "x0").to_numpy() == pytest.approx(plain, abs=1e-4)


def test_a_cell_that_was_set_and_not_recorded_biases_nothing():
    rng = np.random.default_rng(0)
    x, is_set = rng.normal(size=6_000), np.arange(6_000) % 2 == 0
    y = np.where(is_set, 3, x) + rng.normal(size=6_000)
    data = pd.DataFrame({"x": x, "y": np.where(rng.random(6_000) < 0.5, np.nan, y), "z": y + rng.normal(size=6_000)})
    model = fit_network(DAG([("x", "y"), ("y", "z")]), data, interventions=pd.DataFrame({"y": is_set})).to_pgmpy()
    assert [*model.get_cpds("y").beta, *model.get_cpds("z").beta] == pytest.approx([0, 1, 0, 1], abs=0.06)
