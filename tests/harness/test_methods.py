"""Methods with parameters, learners that leave edges open, and the user's own."""

import math
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import Call, Scorer, split_list
from oracles import model_string, random_dag, skeleton
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import PC
from superstructure_compare import load_network, run_method, run_study, shd
from superstructure_compare.cli import app
from typer.testing import CliRunner

from pgmpy_superstructure import PERM

QUIET = {"workers": 1, "show_progress": False}


@pytest.fixture(scope="module")
def sample():
    return load_network("child").sample(500)


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    source = """
from pgmpy.base import PDAG
def learn(data, n, ends=("smoke", "lung")):
    return PDAG([], [tuple(ends)][:n])
"""
    (tmp_path / "own_learners.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("own_learners", None)


def test_values_are_literals():
    text = """f(a=1, max.sx=-2e-3, b=bic-g, c='x, y)', d=TRUE, e=None, f=[age, "b,c", 3], g={("u", "v"): 0.5}, h=Inf)"""
    expected = {"a": 1, "max.sx": -0.002, "b": "bic-g", "c": "x, y)", "d": True, "e": None, "f": ["age", "b,c", 3]}
    assert Call.parse(text) == ("f", expected | {"g": {("u", "v"): 0.5}, "h": math.inf})
    assert split_list(f"o'brien.bif, {text} ,,it's") == ["o'brien.bif", text, "it's"]
    assert Call.parse("trial (2).csv(na='?')") == ("trial (2).csv", {"na": "?"})


@pytest.mark.parametrize("text", ["f(a=len('x'))", "f(a=1+1)", "f(0.05)", "f(a=1, a=2)", "f(a=)", "f(a=[open('x')])"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"no literal|name=value"):
        Call.parse(text)


def test_text_reaches_r_as_text(sample, tmp_path):
    with pytest.raises(ValueError, match="bnlearn: valid score"):
        run_method(f"""tabu(score='file.create("{tmp_path}/made")')""", sample)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("method", "call"),
    [
        ("tabu(score=bic)", "tabu(data)"),
        ("tabu(score=bde)", 'tabu(data, score = "bde")'),
        ("hc(iss=50, maxp=1)", 'hc(data, score = "bde", iss = 50, maxp = 1)'),
        ("hc(score=aic, restart=3, perturb=9)", '{set.seed(0); hc(data, score = "aic", restart = 3, perturb = 9)}'),
        ("pc.stable", "pc.stable(data)"),
        ("pc.stable(alpha=0.3, test=x2, max.sx=1)", 'pc.stable(data, alpha = 0.3, test = "x2", max.sx = 1)'),
        (
            "mmhc(alpha=1e-9, score=aic)",
            'mmhc(data, restrict.args = list(alpha = 1e-9), maximize.args = list(score = "aic"))',
        ),
        (
            "tabu+gs(alpha=1e-9, score=bic)",
            'rsmax2(data, restrict = "gs", maximize = "tabu", restrict.args = list(alpha = 1e-9))',
        ),
    ],
)
def test_parameters_are_bnlearns_own(bnlearn, sample, method, call):
    assert set(run_method(method, sample).edges) == bnlearn.arcs(call, sample)


def test_a_level_changes_a_skeleton_with_backtracking(sample):
    strict, usual = (run_method(f"hc+gs-backtracking{level}", sample) for level in ("(alpha=1e-30)", ""))
    assert strict.number_of_edges() < usual.number_of_edges()


def test_parameters_reach_our_learners_and_pgmpys(sample):
    states = {name: list(cells.cat.categories) for name, cells in sample.items()}
    expected = PERM(sample, states).estimate("qnml", max_indegree=1, roots=["Age"])
    assert set(run_method("perm(score=qnml, max_indegree=1, roots=[Age])", sample).edges) == set(expected.edges)
    few = sample.iloc[:, :7]
    expected = PC(significance_level=0.2, n_jobs=1, show_progress=False).fit(few).causal_graph_
    estimator = "pgmpy.causal_discovery:PC(significance_level=0.2, n_jobs=1, show_progress=False)"
    for method in ("pgmpy-pc(significance_level=0.2)", estimator, PC(significance_level=0.2, n_jobs=1)):
        learned = run_method(method, few)
        assert isinstance(learned, PDAG) and skeleton(learned) == skeleton(expected)


def test_run_method_takes_measurements(bnlearn):
    data = bnlearn.dataset("gaussian.test")[:500]
    for method in ("tabu", "tabu(score=bic)"):
        assert set(run_method(method, data).edges) == bnlearn.arcs("tabu(data)", data)
    assert set(run_method("hc+mmpc", data).edges) == bnlearn.arcs("mmhc(data)", data)
    for method in ("tabu(score=bdeu)", "perm(score=bdeu)", "pgmpy-hc(score=bdeu)"):
        with pytest.raises(ValueError, match=r"discrete|categor"):
            run_method(method, data)
    with pytest.warns(UserWarning, match="'F' has over 20 different integers"):
        run_method("hc", data.astype({"F": int}))


def test_open_edges_come_as_a_pdag(bnlearn):
    learned = run_method("pc.stable", bnlearn.dataset("learning.test").assign(alone=["x", "y"] * 2500))
    assert isinstance(learned, PDAG) and "alone" in learned
    assert list(map(set, learned.undirected_edges)) == [{"A", "B"}] and len(learned.directed_edges) == 4


@pytest.mark.parametrize("seed", range(8))
def test_the_shd_of_a_pdag_equals_bnlearns(bnlearn, seed):
    network = load_network("child" if seed % 2 else "alarm")
    data = network.sample(300 * (1 + seed), seed)
    in_r = bnlearn.r("function(data, model) shd(suppressWarnings(pc.stable(data)), model2network(model))")
    assert shd(run_method("pc.stable", data), network.dag) == in_r(bnlearn.frame(data), model_string(network.dag))[0]


@given(seed=st.integers(0, 10**6), n=st.integers(2, 8))
def test_a_pdag_is_measured_as_its_dags_are(seed, n):
    rng = np.random.default_rng(seed)
    dag, truth = DAG(random_dag(rng, n, rng.random())), random_dag(rng, n, rng.random())
    data = pd.DataFrame(rng.integers(2, size=(60, n)), columns=list(truth)).astype("category")
    scorer = Scorer(truth, data[:40], data[40:])
    of_pdag, of_dag = (scorer.measure(list(graph.edges), None) for graph in (dag.to_pdag(), dag))
    sid = of_dag.pop("sid")  # which differs among equivalent DAGs
    assert of_pdag.pop("sid") == (None if dag.to_pdag().undirected_edges else sid)
    assert of_pdag == pytest.approx(of_dag)


def _as_array(data):
    return _as_frame(data).loc[data.columns, data.columns].to_numpy()


def _as_frame(data):
    return nx.to_pandas_adjacency(load_network("asia").dag, sorted(data), weight=None) * -0.5


def _with_open_edges(data):
    return nx.to_pandas_adjacency(DAG(load_network("asia").dag).to_pdag(), weight=None, dtype=bool)


@pytest.mark.filterwarnings("ignore:Too few replicates", "ignore:.* failed on asia")
def test_a_learner_may_return_an_adjacency_matrix(tmp_path):
    methods = {"array": _as_array, "frame": _as_frame, "open": _with_open_edges}
    methods["rows"] = lambda data: pd.DataFrame(_as_frame(data).to_numpy(), index=sorted(data))
    methods["small"] = lambda data: np.eye(2)
    methods["coded"] = lambda data: np.eye(8, k=1) - np.eye(8, k=-1)
    methods["cycle"] = lambda data: np.roll(np.eye(8), 1, axis=1)
    runs = run_study(tmp_path, "asia", methods, replicates=1, shuffle=True, workers=1, show_progress=False).results
    runs = runs.set_index("method")
    assert runs.loc[["array", "frame", "open", "rows"], ["shd", "n_arcs"]].to_numpy().tolist() == [[0, 8]] * 4
    for method, cause in {"small": "shape (2, 2)", "coded": "1 in the parent's row", "cycle": "a cycle"}.items():
        assert cause in runs.loc[method, "reason"]


def test_only_the_hybrids_take_a_number_of_permutations():
    data = load_network("asia").sample(200, 0)
    assert run_method("hc+mmpc(test=mc-mi, B=50)", data).number_of_edges()
    with pytest.raises(ValueError, match=r"unused argument.*'B'"):
        run_method("mmhc(test=mc-mi, B=50)", data)


@pytest.mark.parametrize("arcs", [["ab", "bc", "ca"], ["ab", "ba", "bc", "cb", "cd", "dc", "da", "ad"]])
def test_marks_that_fit_no_dag_still_get_every_measure(arcs):
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 4)), columns=list("abcd")).astype("category")
    measured = Scorer(nx.DiGraph({"a": ["b"], "c": [], "d": []}), data, data).measure(list(map(tuple, arcs)), None)
    assert measured["n_arcs"] == len(set(map(frozenset, arcs))) and np.isfinite(measured["heldout_loglik"])


def test_the_command_sweeps_a_users_function_and_names_failures(own_module):
    methods = (
        "own_learners:learn(n=0), own_learners:learn(n=1, ends=[smoke, bronc]),own_learners:learn(n=1, ends=[a, b])"
    )
    flags = ["run", "--out", "out", "--networks", "asia", "--methods", methods, "--replicates", "2", "--workers", "1"]
    outcome = CliRunner().invoke(app, flags)
    results = pd.read_csv("out/results.csv").groupby("method")
    assert results["shd"].mean().dropna().tolist() == [8, 7]
    assert "failed on asia, 1,000 rows: ValueError: the method's graph has nodes that are not" in outcome.stderr
    assert "failed in 2, most often with" in outcome.stdout
    assert outcome.stderr.index("Too few replicates for 3 methods") < outcome.stderr.index("failed on asia")
    assert run_method("own_learners:learn(n=1)", load_network("asia").sample(9)).undirected_edges == {("smoke", "lung")}


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("tabu(alpah=1)", "unused argument.*alpah"),
        ("hc+gs-backtracking(max.sx=1)", "only test and alpha"),
        ("perm(max_indegre=2)", "max_indegre"),
        ("perm(score=bic, equivalent_sample_size=1)", "has no effect"),
        ("paper-hc(score=bdeu)", "takes no parameters"),
        ("own_learners:learn(n=1, alpha=2)", "alpha"),
        ("pgmpy.base:DAG", "is no method"),
    ],
)
def test_a_wrong_parameter_ends_the_study_before_it_starts(own_module, tmp_path, method, message):
    with pytest.raises(ValueError, match=message):
        run_study(tmp_path / "out", "asia", method, **QUIET)
    assert not (tmp_path / "out").exists()
