"""Where the data are silent: thin cells, combinations that never occurred, and values far outside."""

import re
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import random_dag, sample_discrete
from pgmpy.base import DAG
from pgmpy.inference import VariableElimination

from pgmpy_superstructure import FittedNetwork, InputError, analyze, fit_network, load_model, save_model

TRIANGLE = DAG([("old", "treated"), ("old", "stroke"), ("treated", "stroke")])
QUIET = {"n_jobs": 1, "show_progress": False}


def warnings_of(ask):
    """The texts of those about extrapolation. There may be no others."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ask()
    assert {warning.message.code for warning in caught} <= {"extrapolation"}
    return " ".join(str(warning.message) for warning in caught)


@pytest.fixture(scope="module")
def strokes():
    """Only the old were treated."""
    rng = np.random.default_rng(0)
    old = rng.random(6_000) < 0.5
    treated = old & (rng.random(6_000) < 0.5)
    stroke = rng.random(6_000) < np.select([treated, old], [0.02, 0.1], 0.01)
    return pd.DataFrame({"old": old, "treated": treated, "stroke": stroke})


@pytest.mark.notices("extrapolation")
def test_an_unseen_combination_gets_the_family_without_its_weakest_parent():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(4_000, 2)), columns=["strong", "weak"]).query("strong + weak < 2")
    data["y"] = rng.random(len(data)) < 0.1 + 0.7 * data["strong"] + 0.05 * data["weak"]
    for arcs in ([("strong", "y"), ("weak", "y")], [("weak", "y"), ("strong", "y")]):
        model = fit_network(DAG(arcs), data)
        simpler = data.query("strong == 1")["y"]
        assert model.query("y", {"strong": 1, "weak": 1})[True] == pytest.approx(
            (simpler.sum() + 1 / 4) / (len(simpler) + 1 / 2)
        )
        plenty = data.query("strong == 0 and weak == 1")["y"]
        assert model.query("y", {"strong": 0, "weak": 1})[True] == pytest.approx(
            (plenty.sum() + 1 / 8) / (len(plenty) + 1 / 4)
        )
    assert fit_network(DAG(arcs), data, equivalent_sample_size=0).query("y", {"strong": 0, "weak": 1})[
        True
    ] == pytest.approx(plenty.mean())


@pytest.mark.parametrize("is_measured", [False, True])
def test_an_answer_that_rests_on_one_names_the_columns(strokes, is_measured, tmp_path):
    data = strokes.assign(stroke=strokes["stroke"] + np.linspace(0, 5, 6_000)) if is_measured else strokes
    save_model(fit_network(TRIANGLE, data), tmp_path)
    model = FittedNetwork.load(tmp_path)
    with pytest.warns(
        UserWarning,
        match="combination of 'old', 'treated' that .* had together with 'stroke', by up to (49|50|51)%",
    ):
        risk = model.query("stroke", do={"treated": True})
    assert is_measured or risk[True] < 0.03
    with pytest.warns(UserWarning, match="1 of the answers rests on a combination of 'old', 'treated'"):
        model.predict(pd.DataFrame({"old": [False, True], "treated": True}), "stroke")
    assert not warnings_of(
        lambda: (model.query("stroke", {"treated": True}), model.query("stroke", do={"treated": False}))
    )
    assert not warnings_of(lambda: model.predict(data, "stroke"))


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_the_share_in_the_warning_is_the_probability_of_the_thin_combinations(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, 6, 0.6)
    data = sample_discrete(rng, dag, 80)
    model = fit_network(dag, data, equivalent_sample_size=10)
    target = max(dag, key=dag.in_degree)
    parents = list(dag.pred[target])
    others = [name for name in dag if name != target and name not in parents]
    seen = {name: data[name].iloc[-1] for name in others[:2]}
    joint = VariableElimination(model.to_pgmpy()).query(parents, seen, show_progress=False)
    well_seen = data.groupby(parents, observed=True).filter(lambda rows: len(rows) >= 5)[parents].drop_duplicates()
    expected = 1 - sum(joint.get_value(**row) for row in well_seen.to_dict("records"))
    found = re.search(rf"with '{target}', by up to (\d+)%", warnings_of(lambda: model.query(target, seen)))
    assert int(found[1]) == pytest.approx(100 * expected, abs=0.51) if expected > 0.05 else found is None


@pytest.fixture(scope="module")
def doses():
    rng = np.random.default_rng(0)
    dose = rng.lognormal(size=1_000)
    return pd.DataFrame({"dose": dose, "level": np.log(dose) + rng.normal(size=1_000), "age": rng.normal(size=1_000)})


@pytest.mark.parametrize("bins", [None, 3])
def test_a_value_far_outside_the_data_is_named_where_it_matters(doses, bins, tmp_path):
    save_model(analyze(doses, bins=bins, n_replicates=0, **QUIET).model, tmp_path)
    model, far = FittedNetwork.load(tmp_path), 100 * doses["dose"].max()
    for ask in (
        lambda: model.query("level", {"dose": far}),
        lambda: model.query("level", {"dose": -5}),
        lambda: model.predict(pd.DataFrame({"dose": [1, far]}), "level"),
        lambda: model.impute(pd.DataFrame({"dose": [1, far]})),
    ):
        assert "a value of 'dose' far outside the data" in warnings_of(ask)
    assert not warnings_of(lambda: model.query("level", {"dose": 1.01 * doses["dose"].max(), "age": 1_000}))


def test_a_capped_answer_says_so(doses):
    data = doses.assign(level=np.log(doses["dose"]) + 0.1 * doses["age"])
    model = analyze(data[["dose", "level"]], n_replicates=0, **QUIET).model
    with pytest.warns(UserWarning, match="capped: the model puts 'dose' beyond the range of the data"):
        median = model.query("dose", {"level": data["level"].max() + 1})["50%"]
    assert data["dose"].nlargest(3).min() < median < data["dose"].max()


def test_a_table_of_measurements_keeps_its_scale_and_its_pgmpy_form(doses, tmp_path):
    model = analyze(doses, n_replicates=0, **QUIET).model
    assert (model.sample(2_000)["dose"] > 0).all()
    save_model(model, tmp_path)
    ((parent, child),) = model.dag.edges
    for convert in (model.to_pgmpy, partial(load_model, tmp_path)):
        with pytest.raises(InputError, match=r"other answers about 'dose'.*approximate=True"):
            convert()
        theirs = convert(approximate=True)
        assert theirs.get_cpds(child).beta[::-1] == pytest.approx(np.polyfit(doses[parent], doses[child], 1))


def test_a_few_rows_do_not_silence_the_warning(strokes):
    data = pd.concat([strokes, pd.DataFrame({"old": [False], "treated": True, "stroke": True})])
    with pytest.warns(UserWarning, match="'old', 'treated' that fewer than 5 rows had"):
        fit_network(TRIANGLE, data).query("stroke", do={"treated": True})


@pytest.mark.notices("extrapolation")
def test_copies_share_an_unseen_combination_whatever_their_order(strokes):
    data = strokes.assign(treated=strokes["old"])
    for arcs in (TRIANGLE.edges, reversed(list(TRIANGLE.edges))):
        risk = fit_network(DAG(list(arcs)), data).query("stroke", {"old": False}, {"treated": True})[True]
        assert risk == pytest.approx(data.groupby("old")["stroke"].mean().mean(), abs=2e-4)


def test_what_the_gaps_leave_unidentified_is_named(strokes):
    data = strokes.assign(stroke=strokes["stroke"].astype(float).mask(strokes["old"]), coin=np.arange(6_000) % 2)
    with pytest.warns(UserWarning, match="a state of 'old' that fewer than 5 rows had together with 'stroke'"):
        fit_network(DAG([("old", "stroke"), ("stroke", "coin")]), data).query("stroke", {"old": True})
    data["coin"] = data["coin"].where(data["old"])
    with pytest.warns(UserWarning, match="Fewer than 3 rows have both ends of 'stroke' -> 'coin'"):
        fit_network(DAG([("stroke", "coin")]), data)


def test_a_skewed_column_is_far_outside_sooner_on_its_short_side(doses):
    model = analyze(doses, n_replicates=0, **QUIET).model
    assert "far outside" in warnings_of(lambda: model.query("level", {"dose": doses["dose"].min() / 1_000}))
    assert not warnings_of(lambda: model.impute(pd.DataFrame({"dose": [1], "age": 99})))
