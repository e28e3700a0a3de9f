"""Cells that an experiment set."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import BruteForce, discrete_data, gaussian_data, skeleton, textbook_score
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.ci_tests import FisherZ

from pgmpy_superstructure import COS, PERM, bootstrap, causal_discovery, learn_super_structure


def some_cells(seed, data):
    return pd.DataFrame(np.random.default_rng(seed).random((len(data), 2)) < 0.3, columns=data.columns[:2])


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(["bic-d", "bdeu", "bic-g"]))
@pytest.mark.notices("soft_intervention")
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
    call = bnlearn.r(
        "function(m, d, a, b) score(model2network(m), d, type = 'mbde', iss = 10, exp = list(x0 = a, x1 = b))"
    )
    rows = (bnlearn.robjects.IntVector((np.flatnonzero(cells[v]) + 1).tolist()) for v in cells)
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


@pytest.mark.parametrize("scoring_method", ["auto", "k2"])
@pytest.mark.parametrize("kinds", ["ff", "cc", "cf"])
def test_a_direction_is_claimed_only_where_the_rows_bear_it_out(kinds, scoring_method):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 1_000))
    for n_set in (1, 400):
        is_set = np.arange(1_000) < n_set
        data = pd.DataFrame({"x": x, "y": np.where(is_set, 0, 1.5 * x) + noise})
        for name in (name for name, kind in zip(data, kinds, strict=True) if kind == "c" or scoring_method == "k2"):
            data[name] = data[name] > 0
        pdag = PERM(data).estimate(scoring_method, interventions=pd.DataFrame({"y": is_set}), return_type="pdag")
        assert set(pdag.edges) == ({("x", "y"), ("y", "x")} if n_set == 1 else {("x", "y")})


def dense_gaussian(n, density, n_rows, is_set):
    """The arcs run from earlier columns to later ones. `is_set` has a column for each."""
    rng = np.random.default_rng(0)
    weights = np.triu(rng.uniform(0.4, 1, (n, n)) * rng.choice([-1, 1], (n, n)) * (rng.random((n, n)) < density), 1)
    values = rng.normal(size=(n_rows, n))
    for v in range(n):
        values[:, v] += ~is_set[:, v] * (values @ weights[:, v])
    return pd.DataFrame(values / values.std(axis=0)), set(zip(*np.nonzero(weights), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(("n", "density", "n_rows"), [(40, 0.2, 2_000), (850, 0.002, 600)])
def test_the_gaussian_search_uses_each_variables_own_rows(n, density, n_rows):
    is_set = np.zeros((n_rows, n), bool)
    is_set[: n_rows // 2, n - 5 :] = is_set[n_rows // 2 :, n // 2] = is_set[:5, 0] = True
    data, truth = dense_gaussian(n, density, n_rows, is_set)
    dag = PERM(data).estimate("auto", interventions=pd.DataFrame(is_set))
    assert len(skeleton(dag) ^ set(map(frozenset, truth))) <= 0.03 * len(truth)
    assert {arc for arc in truth if arc[1] >= n - 5} <= set(dag.edges)


def test_mmpc_tests_on_the_rows_that_were_left_alone():
    """x causes y, which was mostly set. u and v are unrelated, but were both set high in the same rows."""
    rng = np.random.default_rng(0)
    x, y, u, v = rng.normal(size=(4, 2_000))
    is_set, is_high = np.arange(2_000) >= 60, np.arange(2_000) % 2 == 0
    data = pd.DataFrame({"x": x, "y": np.where(is_set, 30 * y, x + y), "u": u + 3 * is_high, "v": v + 3 * is_high})
    cells, level = pd.DataFrame({"y": is_set, "u": is_high, "v": is_high}), {"significance_level": 0.001}
    assert skeleton(learn_super_structure(data, **level)) == {frozenset("uv")}
    for rule in ("either", "both"):
        assert skeleton(learn_super_structure(data, rule=rule, interventions=cells, **level)) == {frozenset("xy")}
    assert list(PERM(data).estimate(super_structure="mmpc", interventions=cells, **level).edges) == [("x", "y")]
    with pytest.warns(UserWarning, match="ci_test object holds its own rows"):
        learn_super_structure(data, ci_test=FisherZ(data), interventions=cells)
