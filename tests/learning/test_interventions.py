"""Cells that an experiment set."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import BruteForce, discrete_data, gaussian_data, textbook_score
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure import COS, PERM, bootstrap, causal_discovery


def some_cells(seed, data):
    return pd.DataFrame(np.random.default_rng(seed).random((len(data), 2)) < 0.3, columns=data.columns[:2])


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(["bic-d", "bdeu", "bic-g"]))
def test_cos_equals_enumeration(seed, name):
    data = (gaussian_data if name == "bic-g" else discrete_data)(seed, 4, 100)
    cells, sizes = some_cells(seed, data), data.nunique().to_dict()
    scores = {v: textbook_score(data[~cells[v]] if v in cells else data, name, n_states=sizes) for v in data}
    learner = COS(data)
    learner.estimate(name, interventions=cells)
    assert learner.result_.is_optimal
    assert learner.result_.score == pytest.approx(BruteForce(data, lambda v, its: scores[v](v, its)).optimum())


def test_bdeu_becomes_bnlearns_mbde(bnlearn):
    data = discrete_data(0, 4)
    cells, learner = some_cells(0, data), PERM(data)
    dag = learner.estimate("bdeu", interventions=cells)
    model = "".join(f"[{v}{'|' * bool(dag.pred[v])}{':'.join(dag.pred[v])}]" for v in dag)
    call = bnlearn._r(
        "function(m, d, a, b) score(model2network(m), d, type = 'mbde', iss = 10, exp = list(x0 = a, x1 = b))"
    )
    rows = (bnlearn._robjects.IntVector((np.flatnonzero(cells[v]) + 1).tolist()) for v in cells)
    assert learner.result_.score == pytest.approx(call(model, bnlearn.frame(data), *rows)[0])


@pytest.fixture
def experiment():
    """a -> b -> c, with b set in a third of the rows."""
    rng = np.random.default_rng(0)
    a, noise, more = rng.normal(size=(3, 900))
    is_set = np.arange(900) % 3 == 0
    b = np.where(is_set, 0, a) + noise
    return pd.DataFrame({"c": b + more, "b": b, "a": a}), pd.DataFrame({"b": is_set})


def test_the_directions_that_it_identifies_are_kept(experiment):
    data, cells = experiment
    assert set(PERM(data).estimate(interventions=cells, return_type="pdag").edges) == {("a", "b"), ("b", "c")}
    assert set(bootstrap(PERM, data, 5, interventions=cells, n_jobs=1).strengths.head(2)["direction"]) == {1}


def test_rows_are_matched_by_their_labels(experiment):
    data, cells = experiment
    data.loc[:9, "a"] = np.nan
    part = causal_discovery.PERM(interventions=cells, missing="drop").fit(data.iloc[:600][::-1])
    assert part.result_.score == pytest.approx(
        causal_discovery.PERM(interventions=cells[10:600]).fit(data[10:600]).result_.score
    )


def test_a_randomised_column_has_no_parents(experiment):
    data, always = experiment[0], pd.DataFrame({"c": [True] * 900})
    assert ("c", "b") in PERM(data).estimate(interventions=always, return_type="pdag").directed_edges
    with pytest.raises(ValueError, match="set in all rows"):
        PERM(data).estimate(interventions=always, expert_knowledge=ExpertKnowledge(required_edges=[("b", "c")]))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["b"], "must be a DataFrame"),
        (pd.DataFrame({"z": [True] * 900}), "names 'z'"),
        (pd.DataFrame({"b": [True] * 9}), "lacks some"),
        (pd.DataFrame({"b": ["no"] * 900}), "holds 'no' for 'b'"),
        (pd.DataFrame({"b": [np.nan] * 900}), "True or False"),
    ],
)
def test_bad_interventions_are_named(experiment, cells, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PERM(experiment[0]).estimate(interventions=cells)
