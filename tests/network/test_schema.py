"""What was decided about a column when the graph was learned reaches the model, its answers and its file."""

import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG

from pgmpy_superstructure import PERM, FittedNetwork, analyze, bootstrap, fit_network, load_model, save_model
from pgmpy_superstructure.causal_discovery import PERM as Twin

LEARNED = {
    "learner": lambda data, **options: (learner := PERM(data), learner.estimate("auto", **options))[0],
    "dag": lambda data, **options: PERM(data).estimate("auto", **options),
    "pdag": lambda data, **options: PERM(data).estimate("auto", return_type="pdag", **options),
    "pickled twin": lambda data, **options: pickle.loads(pickle.dumps(Twin("auto", **options).fit(data))),
    "bootstrap": lambda data, **options: bootstrap(PERM, data, 5, n_jobs=1, scoring_method="auto", **options),
}
PAIN = pd.CategoricalDtype(["none", "mild", "severe", "unbearable"], ordered=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def trial(rng):
    x, was_set = rng.normal(size=2_000), np.arange(2_000) % 2 == 0
    return pd.DataFrame({"x": x, "y": np.where(was_set, 0, x) + rng.normal(size=2_000)}), pd.DataFrame({"y": was_set})


def slope_of(model):
    return model.to_pgmpy().get_cpds("y").beta[1]


@pytest.mark.parametrize("learned", LEARNED)
def test_cells_that_were_set_stay_out_of_the_fit(learned, trial):
    data, is_set = trial
    expected = np.polyfit(*data[~is_set["y"]].to_numpy().T, 1)[0]
    assert slope_of(fit_network(LEARNED[learned](data, interventions=is_set), data)) == pytest.approx(expected)


def test_the_experiment_follows_its_rows_and_no_others(trial, rng):
    data, is_set = trial
    dag = PERM(data).estimate("auto", interventions=is_set)
    part = data.sample(500, random_state=0)
    assert slope_of(fit_network(dag, part)) == pytest.approx(np.polyfit(*part[part.index % 2 == 1].to_numpy().T, 1)[0])
    on_all_rows = np.polyfit(data["x"], data["y"], 1)[0]
    assert slope_of(fit_network(dag, data, interventions=is_set & False)) == pytest.approx(on_all_rows)
    others = data.assign(y=3 * data["x"] + rng.normal(size=len(data)))
    with pytest.warns(UserWarning, match="interventions on 'y', but these are not the rows"):
        assert slope_of(fit_network(dag, others)) == pytest.approx(np.polyfit(others["x"], others["y"], 1)[0])


@pytest.mark.parametrize("learned", LEARNED)
def test_a_blank_stays_a_state(learned, rng):
    tested = rng.random(1_000) < 0.5
    data = pd.DataFrame({"test": pd.Series(rng.integers(2, size=1_000)).where(tested)})
    data["ill"] = rng.random(1_000) < np.where(tested, 0.6, 0.05)
    network = LEARNED[learned](data, missing="category")
    for rows in (data, data.replace({"test": {1.0: 7.0}})):
        model = fit_network(network, rows, equivalent_sample_size=0)
        assert model.predict_proba(rows[~tested], "ill")[True].tolist() == pytest.approx(
            [data["ill"][~tested].mean()] * (~tested).sum()
        )


def test_declared_states_stay():
    data = pd.DataFrame({"ward": [1, 3] * 30, "icu": [0, 1] * 30})
    dag = PERM(data, state_names={"ward": [3, 2, 1]}).estimate()
    assert fit_network(dag, data, equivalent_sample_size=0).query("ward").to_dict() == {3: 0.5, 2: 0, 1: 0.5}
    assert list(fit_network(dag, data).query("ward").index) == [3, 2, 1]
    assert list(fit_network(dag, data.replace({"ward": {1: 8, 3: 9}})).query("ward").index) == [8, 9]


def test_bins_stay(rng):
    dose = rng.normal(size=300)
    data = pd.DataFrame({"dose": dose, "ill": dose + rng.normal(size=300) > 0})
    analysis = analyze(data, bins=3, n_replicates=0)
    assert fit_network(analysis.result, data).query("ill", {"dose": 1}).equals(analysis.model.query("ill", {"dose": 1}))


def test_measurements_keep_their_normal_scores(rng, tmp_path):
    level = rng.normal(size=1_000)
    data = pd.DataFrame({"crp": np.exp(level), "ferritin": np.exp(level + rng.normal(0, 0.5, 1_000))})
    model = fit_network(PERM(data).estimate("auto"), data)
    assert (model.sample(2_000) > 0).all(axis=None)
    save_model(model, tmp_path)
    ((parent, child),) = model.dag.edges
    assert load_model(tmp_path, approximate=True).get_cpds(child).beta == pytest.approx(
        np.polyfit(data[parent], data[child], 1)[::-1]
    )


def test_an_ordered_categorical_comes_back_as_one(rng, tmp_path):
    pain = pd.Series(rng.choice(["none", "mild", "severe"], 200)).astype(PAIN)
    data = pd.DataFrame({"pain": pain, "icu": pain == "severe"})
    save_model(fit_network(DAG([("pain", "icu")]), data), tmp_path)
    model = FittedNetwork.load(tmp_path)
    assert list(model.query("pain").index) == ["none", "mild", "severe"]
    for cells in (model.sample(5)["pain"], model.predict(data, "pain"), model.impute(data[["icu"]])["pain"]):
        assert cells.dtype == PAIN


def test_a_stored_order_opens():
    model = FittedNetwork.load(Path(__file__).parents[1] / "stored/model-3/ordered")
    assert model.predict(pd.DataFrame({"icu": [True]}), "pain").equals(pd.Series(["severe"], dtype=PAIN))


@pytest.mark.notices("absent_columns")
def test_names_are_matched_in_any_letter_case_unless_that_is_ambiguous():
    data = pd.DataFrame({"Ward": [1, 2] * 20, "icu": [0, 1] * 20})
    model = fit_network(DAG([("Ward", "icu")]), data)
    assert model.predict(pd.DataFrame({"WARD": [2, 1]}), "icu").tolist() == [1, 0]
    with pytest.warns(UserWarning, match="ambiguous"):
        model.predict(pd.DataFrame({"WARD": [2], "ward": [1], "icu": 0}), "icu")


def test_a_model_remembers_as_much_as_its_graph(trial):
    data, is_set = trial
    data = data.assign(cost=np.exp(data["x"] + data["y"][::-1].to_numpy()))
    model = analyze(data, interventions=is_set, n_replicates=0).model
    assert fit_network(fit_network(model, data), data).sample(50).equals(model.sample(50))


def test_a_new_state_joins_the_declared_ones():
    data = pd.DataFrame({"ward": [2, 3] * 30, "icu": [0, 1] * 30})
    dag = PERM(data, state_names={"ward": [2, 3, 4]}).estimate()
    assert list(fit_network(dag, data.replace({"ward": {3: 1}})).query("ward").index) == [1, 2, 3, 4]


def test_a_state_is_found_in_another_formats_spelling():
    data = pd.DataFrame({"seen": ["2020-01-01 00:00:00", "2020-01-01 09:00:00"] * 20, "ill": ["True", "False"] * 20})
    model = fit_network(DAG([("seen", "ill")]), data, equivalent_sample_size=0)
    assert model.query("ill", {"seen": "2020-01-01"})["True"] == model.query("seen", {"ill": 1}).iloc[0] == 1


def test_a_model_can_be_pickled_after_it_has_answered_for_an_action():
    data = pd.DataFrame({"dose": [0, 1, 1] * 20, "cured": [0, 1, 0, 1] * 15})
    model = fit_network(nx.DiGraph([("dose", "cured")]), data)
    answer = model.query("cured", do={"dose": 1})
    assert pickle.loads(pickle.dumps(model)).query("cured", do={"dose": 1}).equals(answer)
