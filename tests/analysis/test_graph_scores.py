"""score_network and arc_strengths, against bnlearn, pgmpy and the learners' own results."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.structure_score import K2, BDeu, BICCondGauss, BICGauss
from pytest import approx
from superstructure_compare import load_network

from pgmpy_superstructure import PERM, arc_strengths, fit_network, score_network

# bnlearn's Gaussian likelihoods have the unbiased variance, which moves a score by a few hundredths at most.
SCORES = [
    ("learning.test", None, '"bic"', 1e-6),
    ("learning.test", "aic-d", '"aic"', 1e-6),
    ("learning.test", "ll-d", '"loglik"', 1e-6),
    ("learning.test", "bdeu", '"bde", iss = 10', 1e-6),
    ("learning.test", "k2", '"k2"', 1e-6),
    ("learning.test", "qnml", '"qnml"', 1e-2),
    ("gaussian.test", None, '"bic-g"', 5e-3),
    ("gaussian.test", "ll-g", '"loglik-g"', 5e-3),
    ("clgaussian.test", "bic-mixed", '"bic-cg"', 5e-2),  # a regression for each group is best here, as bnlearn assumes
]


@pytest.mark.parametrize(("name", "ours", "theirs", "tolerance"), SCORES)
def test_scores_and_gains_equal_bnlearn(examples, name, ours, theirs, tolerance):
    example = examples[name]
    expected = example.in_r(f"score(g, d, type = {theirs})")[0]
    assert score_network(example.dag, example.data, ours) == approx(expected, abs=tolerance)
    tails, heads, changes = example.in_r(f"arc.strength(g, d, criterion = {theirs})")
    gains = arc_strengths(example.dag, example.data, ours).set_index(["from", "to"])["gain"]
    assert gains.is_monotonic_decreasing
    assert gains.to_dict() == approx(
        dict(zip(zip(tails, heads, strict=True), -np.array(changes), strict=True)), abs=tolerance
    )


def test_the_default_for_a_mixed_table_is_pgmpys_score(examples):
    _, data, dag, _ = examples["clgaussian.test"]
    assert score_network(dag, data) == approx(BICCondGauss(data).score(dag))


@pytest.mark.notices("score_quirk")
def test_score_objects_give_their_own_value(examples):
    _, data, dag, _ = examples["learning.test"]
    for score in (BDeu(data, equivalent_sample_size=1), K2(data)):
        assert score_network(dag, data, score) == approx(score.score(dag))
    _, data, dag, _ = examples["gaussian.test"]
    assert score_network(dag, data, BICGauss(data)) == approx(BICGauss(data).score(dag))


def test_a_pdag_has_the_score_of_its_dags(examples):
    _, data, dag, _ = examples["learning.test"]
    assert score_network(dag.to_pdag(), data) == approx(score_network(dag, data))


def visits(rng):
    patient = np.repeat(np.arange(40), 8)
    level = rng.normal(size=40)[patient]
    x = level + rng.normal(size=320)
    return pd.DataFrame({"patient": patient, "x": x, "y": x + rng.normal(size=320), "old": level > 0})


def trial(rng):
    risk = rng.normal(size=300)
    times = rng.exponential(np.exp(-risk))
    return pd.DataFrame({"risk": risk, "time": times.clip(max=2), "dead": times < 2, "noise": rng.normal(size=300)})


def with_blanks(rng):
    data = load_network("asia").sample(300, rng)
    return data.assign(lung=data["lung"].mask(data["smoke"] == "no"))


def survey(rng):
    return load_network("curved-10-2").sample(500, rng)


def codes(rng):
    site = rng.integers(30, size=600)
    return pd.DataFrame({"site": site, "y": rng.normal(size=30)[site] * 3 + rng.normal(size=600)})


SET = pd.DataFrame({"x": np.arange(320) % 2 == 0})


@pytest.mark.parametrize(
    ("table", "score", "options"),
    [
        (survey, "auto", {}),
        (survey, "bic", {}),
        (codes, "auto", {"kinds": {"site": "category"}}),
        (visits, "auto", {"groups": "patient"}),
        (visits, "auto", {"interventions": SET}),
        (trial, "auto", {"survival": ("time", "dead")}),
        (with_blanks, "bdeu", {"missing": "category"}),
    ],
)
@pytest.mark.notices("groups_inferred", "score_quirk")
def test_a_learned_network_has_the_score_of_its_result(table, score, options):
    data = table(np.random.default_rng(0))
    learner = PERM(data)
    dag = learner.estimate(score, **options)
    for network in (learner, dag, learner.result_.pdag if score != "auto" else learner.result_):
        assert score_network(network, data, score) == approx(learner.result_.score, abs=0.05)
    assert (arc_strengths(learner, data, score)["gain"] > 0).all()


@pytest.mark.notices("score_quirk")
def test_another_score_keeps_the_roles_but_reads_the_table_in_its_own_way():
    data = trial(np.random.default_rng(0))
    plain = PERM(data)
    plain.estimate("bic", survival=("time", "dead"))
    auto = PERM(data).estimate("auto", survival=("time", "dead"))
    assert set(auto.edges) == set(plain.result_.dag.edges) == {("risk", "time")}
    assert score_network(auto, data) == approx(plain.result_.score)

    data = survey(np.random.default_rng(0))
    auto = PERM(data).estimate("auto")
    for network in (auto, fit_network(auto, data)):
        assert score_network(network, data) == approx(score_network(auto.copy(), data))


def test_columns_that_the_graph_lacks_are_named(examples):
    _, data, _, _ = examples["learning.test"]
    with pytest.warns(UserWarning, match="lacks the columns 'C', 'D', 'E', 'F'"):
        score = score_network(DAG([("A", "B")]), data)
    assert score == approx(score_network(DAG([("A", "B")]), data[["A", "B"]]))


def test_a_graph_of_no_arcs_has_no_strengths(examples):
    dag = DAG()
    dag.add_nodes_from("ABCDEF")
    strengths = arc_strengths(dag, examples["learning.test"].data)
    assert strengths.empty and list(strengths) == ["from", "to", "gain"]


def test_an_arc_at_a_constant_column_gains_nothing(examples):
    for name in ("learning.test", "gaussian.test"):
        data = examples[name].data[["A", "B"]].assign(same=1.0 if name == "gaussian.test" else "x")
        gains = arc_strengths(DAG([("A", "same"), ("same", "B")]), data)["gain"]
        assert (gains <= 1e-9).all()


def test_bad_input_is_named(examples):
    _, data, dag, _ = examples["learning.test"]
    with pytest.raises(ValueError, match=r"Columns 'B' have missing values.*dropna"):
        score_network(dag, data.assign(B=data["B"].mask(data.index < 3)))
    with pytest.raises(ValueError, match="network names 'Z'"):
        score_network(DAG([("A", "Z")]), data)
    with pytest.raises(ValueError, match="'bde' is not known"):
        score_network(dag, data, "bde")
    with pytest.raises(ValueError, match="no variables"):
        score_network(DAG(), data)
    _, data, _, _ = examples["gaussian.test"]
    with pytest.raises(ValueError, match="'A'"):
        score_network(DAG([(name, "A") for name in "BCDEFG"]), data[:5])
