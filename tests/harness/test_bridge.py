"""The harness's methods, networks and metrics against real bnlearn and pgmpy."""

import gzip
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import platformdirs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import RandomNetworks, Scorer
from oracles import model_string, random_dag, skeleton
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import BIFWriter
from pytest import approx
from superstructure_compare import load_network, run_method, shd


@pytest.fixture(scope="module")
def child():
    return load_network("child")


@pytest.mark.parametrize("search", ["hc", "tabu"])
@pytest.mark.parametrize("restrict", ["gs", "fast.iamb", "mmpc", "si.hiton.pc"])
def test_stock_hybrids_equal_rsmax2(bnlearn, child, search, restrict):
    call = f'rsmax2(data, restrict="{restrict}", maximize="{search}", maximize.args=list(score="bde", iss=10))'
    for seed in range(3):
        data = child.sample(1000, seed)
        assert set(run_method(f"{search}+{restrict}", data).edges) == bnlearn.arcs(call, data)


@pytest.mark.parametrize("name", ["hc", "tabu", "mmhc", "h2pc"])
def test_plain_methods_equal_bnlearn_at_its_defaults(bnlearn, child, name):
    data = child.sample(1000)
    assert set(run_method(name, data, "bic").edges) == bnlearn.arcs(f"{name}(data)", data)


@pytest.mark.parametrize("restrict", ["gs", "fast.iamb", "mmpc", "si.hiton.pc"])
def test_backtracking_finds_the_skeleton_of_an_easy_network(bnlearn, restrict):
    learned = run_method(f"hc+{restrict}-backtracking", bnlearn.dataset("learning.test"))
    assert skeleton(learned) == set(map(frozenset, ["AB", "AD", "CD", "BE", "FE"]))


@pytest.mark.parametrize(("restrict", "published"), [("gs", -14508), ("fast.iamb", -13990), ("mmpc", -13173)])
def test_backtracking_gives_the_published_child_scores(child, restrict, published):
    scores = []
    for seed in range(12):
        data = child.sample(1000, seed)
        arcs = list(run_method(f"hc+{restrict}-backtracking", data).edges)
        scores.append(Scorer(child.dag, data, data).measure(arcs, None)["bdeu"])
    assert np.mean(scores) == approx(published, rel=0.02)


def test_any_name_or_label_survives_r(bnlearn):
    data = bnlearn.dataset("learning.test")
    names = dict(zip(data, ["a:b|[c]", 'x"); stop("', 7, ("t", 1), "Größe 体重", "NA"], strict=True))
    odd = data.apply(lambda c: c.cat.rename_categories({"a": "NA", "b": "(0, 5]"})).rename(columns=names)
    odd["constant"] = "same"
    learned = run_method("tabu+mmpc", odd)
    assert set(learned.edges) == {(names[u], names[v]) for u, v in run_method("tabu+mmpc", data).edges}
    assert list(learned) == list(odd)


def test_r_is_found_in_an_environment_that_was_not_activated():
    code = (
        "import pandas, superstructure_compare as c;"
        "print(len(c.run_method('hc', pandas.DataFrame({'a': [0, 1] * 20, 'b': [0, 1] * 20})).edges))"
    )
    bare = {"PATH": "/usr/bin:/bin", "HOME": os.path.expanduser("~")}
    assert subprocess.run([sys.executable, "-c", code], env=bare, capture_output=True, text=True).stdout == "1\n"


@given(seed=st.integers(0, 10**6), n=st.integers(2, 9))
def test_shd_equals_bnlearn(bnlearn, seed, n):
    rng = np.random.default_rng(seed)
    one, other = random_dag(rng, n, rng.random()), random_dag(rng, n, rng.random())
    in_r = bnlearn.r("function(a, b) shd(model2network(a), model2network(b))")
    assert shd(one, other) == in_r(model_string(one), model_string(other))[0]


def sid(learned, true):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30, len(true))), columns=list(true))
    return Scorer(true, data, data).measure(list(learned.edges), None)["sid"]


def wrong_effects(learned, true, rng):
    """In a linear model with random weights, by regression on the treatment and its learned parents."""
    weights = nx.to_numpy_array(true) * rng.uniform(0.5, 1.5, (len(true), len(true)))
    effects = np.linalg.inv(np.eye(len(true)) - weights)
    covariances = effects.T @ np.diag(rng.uniform(0.5, 1.5, len(true))) @ effects
    n_wrong = 0
    for at, treatment in enumerate(true):
        terms = [at, *(list(true).index(parent) for parent in learned.pred[treatment])]
        slopes = np.linalg.solve(covariances[np.ix_(terms, terms)], covariances[terms])[0]
        n_wrong += (~np.isclose(slopes, effects[at], rtol=0, atol=1e-9)).sum()
    return n_wrong


@given(seed=st.integers(0, 10**6), n=st.integers(2, 7))
def test_sid_counts_the_wrong_effects(seed, n):
    rng = np.random.default_rng(seed)
    learned, true = random_dag(rng, n, rng.random()), random_dag(rng, n, rng.random())
    assert sid(learned, true) == wrong_effects(learned, true, rng)


@given(seed=st.integers(0, 10**6), n=st.integers(2, 7))
def test_sid_equals_bnlearn(bnlearn, seed, n):
    """Only at the extremes, since bnlearn 5.1 miscounts for about one in five other pairs of graphs."""
    rng = np.random.default_rng(seed)
    true = random_dag(rng, n, rng.random())
    in_r = bnlearn.r("function(a, b) sid(model2network(a), model2network(b))")
    for learned in (nx.create_empty_copy(true), true, nx.transitive_closure_dag(true)):
        assert sid(learned, true) == in_r(model_string(learned), model_string(true))[0]


def test_the_scorer_equals_bnlearn_where_states_are_unseen(bnlearn, child):
    data, held_out = child.sample(15, 1), child.sample(50, 2)
    assert any(series.nunique() < len(series.cat.categories) for _, series in data.items())
    expected = bnlearn.r("""function(model, data, held_out) suppressWarnings({
        dag <- model2network(model)
        fitted <- bn.fit(dag, data, method = "bayes", iss = 10)
        c(score(dag, data, type = "bde", iss = 10), score(dag, data, type = "bic"), logLik(fitted, held_out) / 50)
    })""")(model_string(child.dag), bnlearn.frame(data), bnlearn.frame(held_out))
    measured = Scorer(child.dag, data, held_out).measure(list(child.dag.edges), None)
    assert [measured[name] for name in ("bdeu", "bic", "heldout_loglik")] == approx(list(expected))


def test_ser_counts_a_wrong_direction_as_half():
    data = pd.DataFrame({name: pd.Categorical([0, 1]) for name in "abcd"})
    scorer = Scorer(nx.DiGraph(["ac", "bc", "cd"]), data, data)
    measured = scorer.measure([tuple(arc) for arc in ("ac", "cb", "ad", "ab")], [("c", "a"), ("a", "b")])
    expected = {"shd": 5, "ser": 4 / 3, "precision": 2 / 4, "recall": 2 / 3, "super_structure_recall": 1 / 3}
    assert {name: measured[name] for name in expected} == approx(expected)


def test_a_named_network_has_its_published_size(child):
    assert child._describe().items() >= {"nodes": 20, "arcs": 25, "parameters": 230, "mean_blanket": 3.0}.items()
    assert "None" in child.states["DuctFlow"]


def test_models_and_bif_files_sample_their_own_distributions(tmp_path):
    table = [[0.1, 0.2, 0.3, 0.6, 0.8, 1.0], [0.9, 0.8, 0.7, 0.4, 0.2, 0.0]]
    states = {"a": ["p", "q"], "b": ["x", "y", "z"], "c": ["yes", "no"]}
    model = DiscreteBayesianNetwork([("b", "c"), ("a", "c")])
    model.add_cpds(
        TabularCPD("a", 2, [[0.4], [0.6]], state_names={"a": states["a"]}),
        TabularCPD("b", 3, [[0.3], [0.3], [0.4]], state_names={"b": states["b"]}),
        TabularCPD("c", 2, table, ["a", "b"], [2, 3], state_names=states),
    )
    (tmp_path / "m.bif").write_text(str(BIFWriter(model)), newline="\r\n")
    (tmp_path / "m.bif.gz").write_bytes(gzip.compress(str(BIFWriter(model)).encode()))
    for source in (model, tmp_path / "m.bif", str(tmp_path / "m.bif.gz")):
        data = load_network(source).sample(40_000)
        assert (data["c"] == "yes").groupby([data["a"], data["b"]]).mean().tolist() == approx(table[0], abs=0.025)


def test_bad_networks_are_named(tmp_path):
    (tmp_path / "notes.bif").write_text("not a network")
    with pytest.raises(ValueError, match=r"notes\.bif is not"):
        load_network(tmp_path / "notes.bif")
    with pytest.raises(ValueError, match=r"'asya'.*asia"):
        load_network("asya")


def test_a_damaged_cache_is_not_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "nowhere"))
    (tmp_path / "pgmpy-1.0.0-py3-none-any.whl").write_bytes(b"cut short")
    with pytest.raises(ValueError, match="could not be fetched"):
        load_network("asia")


@pytest.mark.parametrize(("nodes", "degree", "arcs"), [(6, 1, 3), (10, 1.5, 7), (20, 3, 30)])
def test_random_networks_have_the_papers_number_of_arcs(nodes, degree, arcs):
    dag = RandomNetworks(nodes, degree)._draw(np.random.default_rng(0)).dag
    assert (len(dag), len(dag.edges), nx.is_directed_acyclic_graph(dag)) == (nodes, arcs, True)
