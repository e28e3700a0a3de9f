"""A drawn graph against the rows."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import dag_with_latents, dagitty_text, random_dag, sample_discrete, sample_gaussian, sample_mixed
from pgmpy.base import DAG, PDAG

from pgmpy_superstructure import InputError, check_network

FORK = DAG([("z", "a"), ("z", "b")])


def check(network, data, **options):
    return check_network(network, data, show_progress=False, **options)


def violated(network, data, **options):
    tests = check(network, data, **options)
    return {frozenset(pair) for pair in tests.loc[tests["is_violated"], ["one", "other"]].to_numpy()}


@pytest.mark.parametrize("seed", range(4))
def test_on_gaussian_rows_the_figures_are_those_of_dagitty(seed, bnlearn):
    rng = np.random.default_rng(seed)
    dag = dag_with_latents(rng, 6, seed % 3, 0.3)
    data = sample_gaussian(rng, dag, 500).drop(columns=list(dag.latents))
    data["x0"] += 0.1 * data["x5"]
    tests = check(dag, data)
    local_test = bnlearn.r("""function(g, d, x, y, z) {
        claim <- structure(list(X = x, Y = y, Z = as.character(z)), class = "dagitty.ci")
        found <- dagitty::localTests(g, d, type = "cis", tests = structure(list(claim), class = "dagitty.cis"))
        c(found$estimate, found$p.value, dagitty::dseparated(g, x, y, as.list(z)))
    }""")
    graph, frame = bnlearn.r["::"]("dagitty", "dagitty")(dagitty_text(dag)), bnlearn.frame(data)
    for one, other, given, p, effect, _ in tests.itertuples(index=False):
        expected = local_test(graph, frame, one, other, bnlearn.robjects.StrVector(given))
        assert [effect, p, 1] == pytest.approx(list(expected), rel=1e-6, abs=1e-12)
    claims = bnlearn.r["::"]("dagitty", "impliedConditionalIndependencies")(graph)
    pairs = {frozenset((claim[0][0], claim[1][0])) for claim in claims}
    assert {frozenset(pair) for pair in tests[["one", "other"]].to_numpy()} == pairs


@pytest.mark.parametrize("draw", [sample_gaussian, sample_discrete, sample_mixed])
def test_few_true_graphs_are_flagged(draw):
    n_flagged = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        dag = random_dag(rng, 6, 0.4)
        data = draw(rng, dag, 400)
        n_flagged += bool(violated(dag, data.mask(rng.random(data.shape) < 0.03)))
    assert n_flagged <= 3


def fork(n_rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n_rows)
    return pd.DataFrame({"z": z, "a": z + rng.normal(size=n_rows), "b": z + rng.normal(size=n_rows)})


@pytest.mark.parametrize(
    "link", [lambda a, z: 0.25 * a, lambda a, z: 0.3 * (a - z) ** 2, lambda a, z: 0.4 * (a - z) * z]
)
def test_a_straight_curved_or_interacting_edge_is_found(link):
    data = fork()
    assert not violated(FORK, data)
    assert violated(FORK, data.assign(b=data["b"] + link(data["a"], data["z"]))) == {frozenset("ab")}


def test_a_shared_curve_is_no_violation():
    data = fork(3000)
    assert not violated(FORK, data.assign(a=data["a"] + data["z"] ** 2, b=data["b"] + np.abs(3 * data["z"])))


def test_a_weak_link_in_many_rows_is_clear_and_no_violation():
    data = fork(40_000)
    test = check(FORK, data.assign(b=data["b"] + 0.04 * data["a"])).iloc[0]
    assert test["p"] < 1e-6 and not test["is_violated"]


def test_the_worst_violation_comes_first_whatever_the_units_and_the_order():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 4)), columns=list("abcd"))
    data = data.assign(b=data["b"] + 0.3 * data["a"], d=data["d"] - data["c"])
    empty = nx.empty_graph(list("abcd"), nx.DiGraph)
    tests, scaled = check(empty, data), check(empty, (data * [1e-6, 1, 1e6, 3]).iloc[::-1, ::-1])
    assert [{*row} for row in tests[["one", "other"]].to_numpy()[:2]] == [{"c", "d"}, {"a", "b"}]
    assert tests["is_violated"].tolist() == [True, True, False, False, False, False]
    assert scaled["p"].tolist() == pytest.approx(tests["p"].tolist())


def test_a_patients_rows_count_for_what_they_are_worth():
    flagged = {None: 0, "patient": 0}
    for seed in range(10):
        rng = np.random.default_rng(seed)
        patient = rng.permutation(np.arange(800) // 20)
        data = pd.DataFrame(rng.normal(size=(40, 3))[patient] + 0.3 * rng.normal(size=(800, 3)), columns=list("abc"))
        empty = nx.empty_graph(list("abc"), nx.DiGraph)
        flagged[None] += bool(violated(empty, data))
        flagged["patient"] += bool(violated(empty, data.assign(patient=patient)))
    assert flagged["patient"] <= 2 and flagged[None] >= 7


def test_a_cell_that_was_set_is_not_tested_against_its_causes():
    data = fork()
    is_set = data.index % 2 == 0
    data.loc[is_set, "b"] = data.loc[is_set, "a"].to_numpy()[::-1]
    chain = DAG([("a", "z"), ("z", "b")])
    assert not violated(chain, data, interventions=pd.DataFrame({"b": is_set}))


def test_a_time_to_an_event_is_one_node_with_its_status():
    data = fork()
    rng = np.random.default_rng(1)
    times = rng.exponential(np.exp(-0.5 * data["z"] - 0.4 * data["a"]))
    data = data.assign(time=np.minimum(times, 1.5), died=times < 1.5)
    graph = DAG([*FORK.edges, ("z", "died")])
    assert violated(graph, data, survival=("time", "died")) == {frozenset(["a", "time"])}


def test_a_left_out_lag_is_found():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 2))
    for step in range(1, 600):
        values[step] += [0.5 * values[step - 1, 0], 0.5 * values[step - 1].sum()]
    data = pd.DataFrame(values, columns=["a", "b"]).assign(day=range(600))
    own_past = [(("a", -1), "a"), (("b", -1), "b")]
    assert not violated(DAG([*own_past, (("a", -1), "b")]), data, time="day")
    assert frozenset([("a", -1), "b"]) in violated(DAG(own_past), data, time="day")


def test_graphs_that_imply_nothing_or_have_open_edges():
    assert check(DAG(list(combinations("zab", 2))), fork()).empty
    assert check(PDAG(undirected_ebunch=list(FORK.edges)), fork())["given"].tolist() == [("z",)]


def test_what_cannot_be_checked_is_refused():
    with pytest.raises(InputError, match=r"'zz'.*Did you mean 'z'.*latent"):
        check(DAG([("zz", "a")]), fork())
    with pytest.raises(InputError, match="'b', which no row has"):
        check(FORK, fork().assign(b=np.nan))
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 201)))
    with pytest.raises(InputError, match="up to 200"):
        check(nx.empty_graph(201, nx.DiGraph), wide)


def test_censoring_that_depends_on_a_column_is_no_violation():
    graph = DAG([("b", "time")])
    graph.add_node("a")
    n_flagged = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        a, b = rng.normal(size=(2, 1000))
        times, ends = rng.exponential(np.exp(-1.5 * b)), rng.exponential(0.7 * np.exp(-1.5 * a))
        data = pd.DataFrame({"a": a, "b": b, "time": np.minimum(times, ends), "died": times < ends})
        n_flagged += bool(violated(graph, data, survival=("time", "died")))
    assert n_flagged <= 1


@pytest.mark.parametrize("as_states", [False, True])
def test_a_shared_threshold_is_no_violation(as_states):
    n_flagged = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        age = rng.uniform(20, 90, 1000)
        a, b = 3 * (age > 65) + rng.normal(size=(2, 1000))
        data = pd.DataFrame({"z": age, "a": a > 1.5 if as_states else a, "b": b > 1.5 if as_states else b})
        n_flagged += bool(violated(FORK, data))
    assert n_flagged <= 1


def test_a_constant_column_has_tests_with_no_figures():
    tests = check(FORK, fork().assign(b=1.5))
    assert len(tests) == 1 and tests["p"].isna().all() and not tests["is_violated"].any()
    assert len(check(DAG([("b", "a"), ("b", "z")]), fork().assign(b=1.5)).dropna()) == 1
