"""A fitted network's answers, against pgmpy, closed forms and one another."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import answers
from oracles import random_dag, sample_discrete, sample_gaussian, sample_mixed
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.inference import CausalInference, VariableElimination
from scipy import integrate, stats

from pgmpy_superstructure import PERM, FittedNetwork, InputError, fit_network, save_model


def fitted(draw, seed, n=6, n_rows=300):
    """The model, and rows with gaps."""
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, n, 0.4)
    data = draw(rng, dag, n_rows)
    return fit_network(dag, data), data.head(8).mask(rng.random((8, n)) < 0.4)


def evidence_of(row, target):
    return row.drop(target).dropna().to_dict()


@settings(max_examples=15)
@given(st.integers(0, 10**6))
@pytest.mark.notices("extrapolation")
def test_tables_equal_variable_elimination(seed):
    model, rows = fitted(sample_discrete, seed)
    theirs = VariableElimination(model.to_pgmpy())
    chances, logs = model.predict_proba(rows, "x0"), model.log_likelihood(rows)
    for at, row in rows.astype(object).iterrows():
        expected = theirs.query(["x0"], evidence_of(row, "x0"), show_progress=False).values
        assert chances.loc[at].to_numpy() == pytest.approx(expected)
        assert model.query("x0", evidence_of(row, "x0")).to_numpy() == pytest.approx(expected)
        if seen := row.dropna().to_dict():
            assert np.exp(logs[at]) == pytest.approx(theirs.query(list(seen), show_progress=False).get_value(**seen))
    assert chances.attrs["standard_error"] == 0
    assert model.predict(rows, "x0").tolist() == chances.idxmax(axis=1).tolist()


def test_do_equals_causal_inference():
    dag = DAG([("z", "x"), ("z", "y"), ("x", "m"), ("m", "y"), ("w", "y")])
    model = fit_network(dag, sample_discrete(np.random.default_rng(0), dag, 500))
    theirs = CausalInference(model.to_pgmpy()).query(["y"], do={"x": 1}, show_progress=False)
    assert model.query("y", do={"x": 1}).to_numpy() == pytest.approx(theirs.values)
    assert model.query("z", do={"x": 1}).to_numpy() == pytest.approx(model.query("z").to_numpy())


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_gaussians_equal_the_closed_form(seed):
    model, rows = fitted(sample_gaussian, seed)
    names, weights = list(rows), np.zeros((6, 6))
    cpds = [model.to_pgmpy().get_cpds(name) for name in names]
    for v, cpd in enumerate(cpds):
        weights[v, [names.index(parent) for parent in cpd.evidence]] = cpd.beta[1:]
    total = np.linalg.inv(np.eye(6) - weights)
    mean, covariance = total @ [cpd.beta[0] for cpd in cpds], total @ np.diag([cpd.std**2 for cpd in cpds]) @ total.T
    for at, row in rows.assign(x0=np.nan).iterrows():
        seen = row.notna().to_numpy()
        slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, 0])
        centre, spread = mean[0] + slopes @ (row - mean)[seen], np.sqrt(covariance[0, 0] - slopes @ covariance[seen, 0])
        answer = model.query("x0", row.dropna())
        assert answer[["mean", "std", "97.5%"]].tolist() == pytest.approx(
            [centre, spread, centre + 1.959964 * spread], abs=1e-5
        )
        assert model.predict(rows, "x0")[at] == pytest.approx(centre) == model.impute(row.to_frame().T)["x0"][at]
        if seen.any():
            density = stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)]).logpdf(row[seen])
            assert model.log_likelihood(row.to_frame().T)[at] == pytest.approx(density)
    effect = model.query("x0", do={"x1": 1})["mean"] - model.query("x0", do={"x1": 0})["mean"]
    assert effect == pytest.approx(total[0, 1], abs=1e-9)


@pytest.mark.parametrize("draw", [sample_discrete, sample_gaussian])
def test_past_the_memory_limit_it_samples_within_its_error(draw, monkeypatch):
    model, rows = fitted(draw, 0)
    ask = model.predict_proba if draw is sample_discrete else model.predict
    exact, logs = ask(rows, "x0"), model.log_likelihood(rows)
    monkeypatch.setattr(answers, "MOST_CELLS", 1)
    sampled, sampled_logs = ask(rows, "x0"), model.log_likelihood(rows)
    assert 0 < np.abs(sampled - exact).to_numpy().max() < 3 * sampled.attrs["standard_error"]
    assert np.abs(sampled_logs - logs).max() < 3 * sampled_logs.attrs["standard_error"]


def test_planning_for_each_pattern_of_gaps_changes_nothing(monkeypatch):
    model, rows = fitted(sample_discrete, 1)
    together = model.predict_proba(rows, "x0")
    monkeypatch.setattr(answers, "_MOST_SHARED_CELLS", 1)
    pd.testing.assert_frame_equal(model.predict_proba(rows, "x0"), together)


@pytest.mark.parametrize("is_skewed", [False, True])
@pytest.mark.notices("absent_columns")
def test_a_mixed_answer_is_the_integral_of_the_density(is_skewed):
    dag = DAG([("x0", "x1"), ("x1", "x2"), ("x0", "x2"), ("x2", "x3")])
    data = sample_mixed(np.random.default_rng(0), dag, 500)
    data["x1"] = np.exp(data["x1"]) if is_skewed else data["x1"]
    model, states = fit_network(dag, data), data["x0"].cat.categories
    grid = np.linspace(-5, 6, 4_001)
    grid = np.exp(grid) if is_skewed else grid
    rows = pd.DataFrame({"x0": np.repeat(states, len(grid)), "x1": np.tile(grid, len(states)), "x3": 0.5})
    joint = integrate.trapezoid(np.exp(model.log_likelihood(rows).to_numpy()).reshape(len(states), -1), grid)
    answer, alone = model.query("x0", {"x3": 0.5}), model.log_likelihood(pd.DataFrame({"x3": [0.5]}))
    assert answer.to_numpy() == pytest.approx(joint / joint.sum(), abs=3 * answer.attrs["standard_error"] + 2e-3)
    assert alone[0] == pytest.approx(np.log(joint.sum()), abs=0.03)
    assert model.query("x0", {"x1": 1.0, "x3": 0.5}).attrs["standard_error"] == 0
    assert model.query("x1")["50%"] == pytest.approx(model.sample(20_000)["x1"].median(), abs=0.05)


def test_a_rows_answer_does_not_depend_on_the_others():
    model, rows = fitted(sample_mixed, 0)
    one_by_one = pd.concat([model.predict_proba(rows[at : at + 1], "x0") for at in range(8)])
    assert model.predict_proba(rows, "x0").to_numpy() == pytest.approx(one_by_one.to_numpy())


@pytest.mark.notices("absent_columns")
def test_impossible_evidence_is_an_error():
    data = pd.DataFrame({"a": ["x", "y"] * 5, "b": ["x", "y"] * 5, "c": [0, 0, 1, 1, 1] * 2})
    graph = nx.DiGraph([("a", "b")])
    graph.add_node("c")
    model, rows = fit_network(graph, data, equivalent_sample_size=0), pd.DataFrame({"a": "x", "b": ["x", "y"]})
    with pytest.raises(ValueError, match="row 1 has probability 0"):
        model.predict(rows, "c")
    with pytest.raises(ValueError, match="impossible"):
        model.query("c", {"a": "x", "b": "y"})
    assert model.log_likelihood(rows)[1] == -np.inf
    assert fit_network(graph, data).log_likelihood(rows)[1] > -np.inf


def test_do_stops_only_where_a_direction_is_open():
    data = sample_gaussian(np.random.default_rng(0), nx.DiGraph([("a", "b"), ("c", "e"), ("d", "e")]), 500)
    learner = PERM(data)
    for network in (learner.estimate("auto"), learner, learner.result_.pdag):
        with pytest.raises(InputError, match="depends on a direction"):
            fit_network(network, data).query("b", do={"a": 1})
    fit_network(learner, data).query("e", do={"c": 1, "d": 0})
    fit_network(learner, data).query("b", given={"a": 1})
    known = learner.estimate("auto", expert_knowledge=ExpertKnowledge(temporal_order=[["a"], ["b"]]))
    fit_network(known, data).query("b", do={"a": 1})


def test_do_warns_of_no_effect_unless_the_target_is_known_to_come_first(tmp_path):
    data = sample_gaussian(np.random.default_rng(0), nx.DiGraph([("a", "b"), ("c", "e"), ("d", "e")]), 500)
    dag = PERM(data).estimate("auto", roots=["d"], expert_knowledge=ExpertKnowledge(temporal_order=[["a"], ["c"]]))
    save_model(fit_network(dag, data), tmp_path / "learned")
    save_model(fit_network(DAG(dag.edges), data), tmp_path / "written")
    learned, written = (FittedNetwork.load(tmp_path / name) for name in ("learned", "written"))
    with pytest.warns(UserWarning, match=r"Setting 'a' has no effect on 'e' here only because.*treatment='a'"):
        learned.query("e", do={"a": 1, "c": 1})
    learned.query("c", do={"e": 1})  # a settled arc leads from it
    learned.query("d", do={"c": 1})  # a root
    learned.query("a", do={"c": 1})  # an earlier tier
    written.query("e", do={"a": 1})
