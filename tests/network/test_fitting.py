"""Parameters, raw rows, and the stored form."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from oracles import random_dag, sample_discrete, sample_gaussian, sample_mixed
from pgmpy.base import DAG
from pgmpy.inference import VariableElimination

from pgmpy_superstructure import PERM, FittedNetwork, InputError, fit_network, load_model, save_model

STORED = Path(__file__).parents[1] / "stored"
PAIR = DAG([("a", "b")])


@pytest.mark.notices("extrapolation")
def test_tables_are_smoothed_as_in_bdeu():
    data = pd.DataFrame({"a": list("xxxy"), "b": list("uuvv")})
    model = fit_network(PAIR, data, equivalent_sample_size=4)
    assert model.query("a").tolist() == pytest.approx([5 / 8, 3 / 8])
    assert model.query("b", {"a": "y"}).to_dict() == pytest.approx({"u": 1 / 3, "v": 2 / 3})


def test_a_logistic_node_equals_statsmodels():
    data = sample_mixed(np.random.default_rng(0), DAG([("b", "z"), ("a", "b")]), 400)[["z", "b"]]
    model = fit_network(DAG([("z", "b")]), data.assign(z=1e6 * data["z"] + 1e9), equivalent_sample_size=0)
    theirs = sm.MNLogit(data["b"].cat.codes, sm.add_constant(data["z"])).fit(disp=0).predict()
    assert model.predict_proba(pd.DataFrame({"z": 1e6 * data["z"] + 1e9}), "b").to_numpy() == pytest.approx(
        theirs, abs=1e-4
    )


def test_each_group_can_have_its_own_slope():
    rng = np.random.default_rng(0)
    sign, dose = rng.choice([-1, 1], 500), rng.normal(size=500)
    data = pd.DataFrame({"sign": sign, "dose": dose, "y": sign * dose + 0.1 * rng.normal(size=500)})
    model = fit_network(DAG([("sign", "y"), ("dose", "y")]), data)
    assert model.predict(pd.DataFrame({"sign": [-1, 1], "dose": 2}), "y").tolist() == pytest.approx([-2, 2], abs=0.05)


@pytest.mark.parametrize("draw", [sample_discrete, sample_gaussian, sample_mixed])
def test_em_undoes_gaps_that_depend_on_another_column(draw):
    rng = np.random.default_rng(0)
    whole = draw(rng, PAIR, 4_000)
    is_high = whole["b"].astype(float) > whole["b"].astype(float).mean()
    data = whole.assign(a=whole["a"].mask(is_high & (rng.random(4_000) < 0.7)))
    expected, found, naive = (fit_network(PAIR, rows).query("a").iloc[0] for rows in (whole, data, data.dropna()))
    assert abs(found - expected) < abs(naive - expected) / 3


def test_cells_that_were_set_are_left_out():
    data = pd.DataFrame({"a": [0, 1] * 20, "b": [0, 1] * 10 + [1] * 20})
    model = fit_network(PAIR, data, equivalent_sample_size=0, interventions=pd.DataFrame({"b": data.index >= 20}))
    assert model.query("b", {"a": 0}).tolist() == [1, 0]


def test_columns_keep_the_kinds_they_were_learned_with():
    data = pd.DataFrame({"a": [0, 0.5, 1] * 20, "b": np.arange(60.0) ** 0.5})
    assert "linear-gaussian" in repr(fit_network(PERM(data).estimate("bic"), data))
    assert "mixed" in repr(fit_network(PERM(data).estimate("auto"), data))


def test_raw_rows():
    model = fit_network(PAIR, pd.DataFrame({"a": [1, 2, 2] * 9, "b": ["no", "yes", "yes"] * 9}))
    rows = pd.DataFrame({"note": "?", "b": "no", "a": [2.0, "1", None, 7]}, index=list("pqrs"))
    before = rows.copy()
    with pytest.warns(UserWarning, match="'a' holds 7, which the model never saw"):
        assert model.predict(rows, "b").to_dict() == {"p": "yes", "q": "no", "r": "yes", "s": "yes"}
    assert model.impute(rows[:3]).to_dict("list") == {"note": ["?"] * 3, "b": ["no"] * 3, "a": [2, 1, 1]}
    assert rows.equals(before) and model.predict_proba(rows[:0], "b").shape == (0, 2)
    with pytest.warns(UserWarning, match="If 'A ' is 'a'"):
        model.predict(rows.rename(columns={"a": "A "}), "b")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.predict(pd.DataFrame({"z": [1]}), "a"), "none of the model's columns"),
        (lambda model: model.predict(pd.DataFrame({"b": ["high"]}), "a"), "'b' is a measurement, but holds 'high'"),
        (lambda model: model.predict_proba(pd.DataFrame({"a": [0]}), "b"), "no states"),
        (lambda model: model.query("c"), "names 'c'"),
        (lambda model: model.query("b", do={"a": 9}), "cannot be set to 9"),
        (lambda model: model.query("b", {"a": 0}, {"a": 1}), "only one of"),
        (lambda model: model.sample(-1), "n_rows"),
        (lambda model: model.to_pgmpy(), "no model for categories together with measurements"),
    ],
)
def test_bad_questions_are_named(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(fit_network(PAIR, sample_mixed(np.random.default_rng(0), PAIR, 100)))


@pytest.mark.parametrize("draw", [sample_discrete, sample_gaussian, sample_mixed])
def test_a_stored_model_answers_identically(draw, tmp_path):
    rng = np.random.default_rng(0)
    data = draw(rng, dag := random_dag(rng, 6), 300)
    model, rows = fit_network(dag, data), data.head(20).mask(rng.random((20, 6)) < 0.3)
    save_model(model, tmp_path)
    loaded = FittedNetwork.load(tmp_path)
    assert loaded.impute(rows).equals(model.impute(rows)) and loaded.sample(9).equals(model.sample(9))
    assert loaded.log_likelihood(rows).equals(model.log_likelihood(rows))
    if draw is not sample_mixed:
        assert nx.utils.edges_equal(load_model(tmp_path).edges, dag.edges)


def test_version_1_opens_whole():
    theirs, model = load_model(STORED / "model-1"), FittedNetwork.load(STORED / "model-1")
    for name in theirs:
        assert model.to_pgmpy().get_cpds(name) == theirs.get_cpds(name)
        expected = VariableElimination(theirs).query([name], show_progress=False).values
        assert model.query(name).to_numpy() == pytest.approx(expected)
    theirs, model = load_model(STORED / "model-1/gaussian"), FittedNetwork.load(STORED / "model-1/gaussian")
    assert all((model.to_pgmpy().get_cpds(name).beta == theirs.get_cpds(name).beta).all() for name in theirs)


def test_version_2_opens_whole():
    rows = pd.read_csv(STORED / "model-2/rows.csv")
    for kind in ("mixed", "binned"):
        assert FittedNetwork.load(STORED / "model-2" / kind).log_likelihood(rows).tolist() == pytest.approx(
            rows[kind].tolist()
        )
    assert load_model(STORED / "model-2/binned").check_model()


def test_version_5_opens_whole():
    rows = pd.read_csv(STORED / "model-5/rows.csv")  # with 999 among the pressures, and a ward named "?"
    assert FittedNetwork.load(STORED / "model-5").log_likelihood(rows).tolist() == pytest.approx(
        rows["log_likelihood"].tolist()
    )


def test_version_4_opens_whole():
    rows = pd.read_csv(STORED / "model-4/rows.csv")
    model = FittedNetwork.load(STORED / "model-4")
    assert model.log_likelihood(rows).tolist() == pytest.approx(rows["log_likelihood"].tolist())
    assert model.query("y", {"admitted": "2021-06-01"})["mean"] > model.query("y", {"admitted": "2020-03-01"})["mean"]
    with pytest.raises(InputError, match="allows for 'centre'"):
        model.query("y", do={"t": 1})


def test_version_3_opens_whole():
    rows = pd.read_csv(STORED / "model-3/rows.csv")
    mixed, scaled = (FittedNetwork.load(STORED / "model-3" / kind) for kind in ("mixed", "scaled"))
    assert mixed.log_likelihood(rows).tolist() == pytest.approx(rows["mixed"].tolist())
    assert scaled.log_likelihood(rows).tolist() == pytest.approx(rows["scaled"].tolist())
    assert load_model(STORED / "model-3/scaled", approximate=True).get_cpds("dose").beta == pytest.approx(
        [2.298027, 1.536149]
    )
    with pytest.warns(UserWarning, match="combination of 'old', 'treated'"):
        mixed.query("stroke", do={"treated": True})
    with pytest.warns(UserWarning, match="'level' far outside the data"):
        mixed.query("old", {"level": 50})


@pytest.mark.parametrize(("key", "value"), [("span", [3, 2, 1]), ("span", [1]), ("seen_groups", [9]), ("unscaled", {})])
def test_a_damaged_key_of_version_3_is_refused(key, value, tmp_path):
    stored = json.loads((STORED / "model-3/mixed/model.json").read_text())
    stored["nodes"][-1][key] = value
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match="is damaged"):
        FittedNetwork.load(tmp_path)


@pytest.mark.parametrize("key", ["logistic", "betas", "stds", "scale", "parents", "states"])
def test_a_damaged_model_is_refused(key, tmp_path):
    stored = json.loads((STORED / "model-2/mixed/model.json").read_text())
    next(node for node in stored["nodes"] if node.get(key))[key].pop()
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match="is damaged"):
        FittedNetwork.load(tmp_path)
