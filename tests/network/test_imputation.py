"""`impute` fills a row with its likeliest combination, and keeps what was given."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import answers
from mixed_oracle import MixedOracle, model_of, random_nodes
from oracles import random_dag, sample_discrete
from pgmpy.base import DAG
from pgmpy.inference import VariableElimination

from pgmpy_superstructure import analyze, fit_network

PLACES = (
    [("France", "Paris")] * 21 + [("France", "Lyon")] * 20 + [("France", "Lille")] * 19 + [("Spain", "Madrid")] * 40
)


@settings(max_examples=15)
@given(st.integers(0, 10**6))
@pytest.mark.notices("extrapolation")
def test_categories_get_the_combination_that_pgmpy_finds_likeliest(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, 6)
    data = sample_discrete(rng, dag, 200)
    model = fit_network(dag, data)
    rows = data.head(6).mask(rng.random((6, 6)) < 0.6)
    theirs = VariableElimination(model.to_pgmpy())
    for (_, row), (_, filled) in zip(rows.astype(object).iterrows(), model.impute(rows).iterrows(), strict=True):
        gaps = row.index[row.isna()].tolist()
        assert filled.drop(gaps).tolist() == row.dropna().tolist()
        if gaps:
            joint = theirs.query(gaps, row.dropna().to_dict(), show_progress=False)
            assert joint.get_value(**filled[gaps]) == pytest.approx(joint.values.max())


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), has_logistic=st.booleans())
def test_a_mixed_row_equals_enumeration_and_quadrature(seed, has_logistic, tmp_path_factory):
    rng = np.random.default_rng(seed)
    nodes = random_nodes(rng, n_measurements=2, has_logistic=has_logistic)
    model, oracle = model_of(nodes, tmp_path_factory.mktemp("model")), MixedOracle(nodes)
    row = model.sample(1, random_state=seed).mask(rng.random((1, len(nodes))) < 0.7)
    filled = model.impute(row)
    known = {v: filled.iloc[0, v] for v in range(len(nodes)) if pd.notna(row.iloc[0, v])}
    known = {v: int(value) if "states" in nodes[v] else value for v, value in known.items()}
    categories = [v for v, node in enumerate(nodes) if v not in known and "states" in node]

    def probability(states):
        earlier = list(zip(categories, states, strict=True))
        return np.prod([oracle.ask(v, known | dict(earlier[:at]))[state] for at, (v, state) in enumerate(earlier)])

    chosen = [int(filled.iloc[0, v]) for v in categories]
    best = max(map(probability, product(*(nodes[v]["states"] for v in categories))))
    assert probability(chosen) == pytest.approx(best, rel=0.05 if has_logistic else 1e-6)
    for v in set(range(len(nodes))) - {*known, *categories}:
        mean = oracle.ask(v, known | dict(zip(categories, chosen, strict=True)))[0]
        assert filled.iloc[0, v] == pytest.approx(mean, abs=1e-3 + 4 * filled.attrs["standard_error"])


@pytest.fixture(scope="module")
def places():
    return fit_network(DAG([("country", "city")]), pd.DataFrame(PLACES, columns=["country", "city"]))


def test_a_row_is_filled_as_a_whole(places):
    assert places.impute(pd.DataFrame({"country": [None]})).iloc[0].tolist() == ["Spain", "Madrid"]


def test_too_many_combinations_are_filled_in_turn_and_aloud(places, monkeypatch):
    monkeypatch.setattr(answers, "MOST_CELLS", 1)
    with pytest.warns(UserWarning, match="filled in turn"):
        assert tuple(places.impute(pd.DataFrame({"country": [None]})).iloc[0]) in PLACES[:60]


def test_an_unknown_state_stays_and_sways_nothing(places):
    rows = pd.DataFrame({"country": [None, "France"], "city": ["Rome", None]})
    with pytest.warns(UserWarning, match="never saw"):
        assert places.impute(rows).to_numpy().tolist() == [["France", "Rome"], ["France", "Paris"]]


@pytest.mark.parametrize("dtype", ["string", pd.CategoricalDtype(["Spain", "Italy", "France"], ordered=True)])
def test_the_given_type_stays(places, dtype):
    rows = pd.DataFrame({"Country": pd.array([None, "Spain"], dtype), "city": ["Lyon", "Madrid"]})
    filled = places.impute(rows)
    assert filled["Country"].dtype == rows["Country"].dtype and list(filled) == ["Country", "city"]
    assert filled["Country"].tolist() == ["France", "Spain"]


def test_the_numbers_of_a_binned_column_stay():
    data = pd.DataFrame({"dose": np.arange(100) / 8, "high": np.arange(100) >= 40})
    model = analyze(data, bins=2, n_replicates=0).model
    assert model.impute(pd.DataFrame({"dose": [0.3, None], "high": True}))["dose"].tolist() == [0.3, ">6.2"]


def test_a_new_category_takes_its_place_and_an_old_one_its_spelling():
    pain = pd.Categorical(["low", "mid", "high"] * 20, ["low", "mid", "high"], ordered=True)
    model = fit_network(DAG([("pain", "ward")]), pd.DataFrame({"pain": pain, "ward": [1, 2, 3] * 20}))
    rows = {"pain": pd.Categorical([None, "mid"], ["mid", "high"], ordered=True), "ward": pd.Categorical(["1", None])}
    filled = model.impute(pd.DataFrame(rows).astype({"ward": pd.CategoricalDtype(["1", "2"])}))
    assert filled["pain"].dtype == pain.dtype and filled.to_numpy().tolist() == [["low", "1"], ["mid", "2"]]
    assert model.impute(pd.DataFrame({"pain": ["mid"], "ward": pd.array([None], "null[pyarrow]")}))["ward"][0] == 2
