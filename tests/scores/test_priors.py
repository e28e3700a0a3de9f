"""Structure priors, the scores that go with them, and "auto"."""

import functools
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import local_scores
from oracles import (
    DISCRETE_SCORES,
    GAUSSIAN_SCORES,
    BruteForce,
    Problem,
    discrete_data,
    gaussian_data,
    graph_score,
    skeleton,
    sparse_charge,
    subsets,
    textbook_score,
    uniform_data,
    with_prior,
)
from pgmpy.structure_score import BIC

from pgmpy_superstructure import COS, PERM, bootstrap, causal_discovery, fit_network, hill_climb


def learned(data, scoring_method="bic", cls=PERM, **options):
    learner = cls(data)
    learner.estimate(scoring_method, **options)
    return learner.result_


def some_probabilities(seed, names):
    rng = np.random.default_rng(seed)
    return {arc: rng.choice([1e-6, 0.2, 0.9, 1 - 1e-12]) for arc in permutations(names, 2) if rng.random() < 0.4}


@pytest.mark.parametrize("name", DISCRETE_SCORES + GAUSSIAN_SCORES)
@given(seed=st.integers(0, 10**6), method=st.sampled_from(["auto", "dp"]), is_sparse=st.booleans())
def test_cos_equals_enumeration_under_a_prior(name, seed, method, is_sparse):
    problem = Problem(seed, name, n=4)
    probabilities = {} if is_sparse else some_probabilities(seed, problem.data)
    score = with_prior(problem.score, probabilities, is_sparse * sparse_charge(problem.data))
    oracle = BruteForce(problem.data, score, problem.oracle.allowed, problem.oracle.max_indegree)
    prior = "sparse" if is_sparse else probabilities
    result = learned(problem.data, cls=COS, structure_prior=prior, method=method, **problem.options)
    assert result.is_optimal
    assert result.score == pytest.approx(oracle.optimum()) == graph_score(score, result.dag)


@pytest.mark.parametrize("n_rows", [20, 1_000, 1_500])
def test_qnml_is_bnlearns(bnlearn, n_rows):
    data = uniform_data(0, [2, 3, 7, 11, 13, 17], n_rows)
    families = [(child, parents) for child in ("x0", "x5") for parents in subsets(["x1", "x2", "x3", "x4"])]
    expected = [bnlearn.local_score(bnlearn.frame(data), "qnml", child, list(parents)) for child, parents in families]
    assert local_scores(data, "qnml", families) == pytest.approx(expected, abs=1e-5)


def test_bge_is_bnlearns_on_standardised_columns(bnlearn):
    data = gaussian_data(0, 5, 40)
    frame, families = bnlearn.frame((data - data.mean()) / data.std()), [("x0", s) for s in subsets(data.columns[1:])]
    expected = [bnlearn.local_score(frame, "bge", child, list(parents)) for child, parents in families]
    assert local_scores(data * [1e-9, 1, 1e9, -3, 7] + [0, 5, 0, 0, 0], "bge", families) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("name", "draw"), [("qnml", discrete_data), ("bge", gaussian_data)])
def test_cos_equals_enumeration_with_the_new_scores(name, draw, seed):
    data, rewards = draw(seed, 4, [15, 200][seed % 2]), some_probabilities(seed, ["x0", "x1", "x2", "x3"])
    score = with_prior(functools.cache(lambda *family: local_scores(data, name, [family])[0]), rewards)
    optimum = BruteForce(data, score).optimum()
    assert learned(data, name, cls=COS, structure_prior=rewards).score == pytest.approx(optimum)


@pytest.mark.parametrize("draw", [discrete_data, gaussian_data])
def test_a_likely_arc_is_found_by_every_search(draw):
    data = draw(0, 16, 300, density=0)
    prior, name = {("x3", "x9"): 1 - 1e-15}, "bic-g" if draw is gaussian_data else "bic-d"
    results = [learned(data, cls=cls, structure_prior=prior) for cls in (PERM, COS)]
    results += [
        hill_climb(data, scoring_method="bic", structure_prior=prior),
        causal_discovery.PERM("bic", structure_prior=prior).fit(data).result_,
    ]
    for result in results:
        assert result.dag.has_edge("x3", "x9")
        assert result.score == pytest.approx(graph_score(with_prior(textbook_score(data, name), prior), result.dag))
        assert result.structure_prior == "uniform, with probabilities for 1 arc"
    assert frozenset(["x3", "x9"]) in skeleton(bootstrap(PERM, data, 3, structure_prior=prior, n_jobs=1).consensus)


def test_a_prior_works_with_a_score_object():
    data = discrete_data(1, 4)
    by_name, by_object = (
        learned(data, it, structure_prior="sparse") for it in ("bic-d", type("Own", (BIC,), {})(data))
    )
    assert by_object.score == pytest.approx(by_name.score)


@pytest.mark.parametrize(("draw", "name"), [(discrete_data, "bdeu-averaged"), (gaussian_data, "bic-g")])
def test_auto_says_what_it_chose(draw, name):
    result = learned(draw(0), "auto")
    assert (result.scoring_method, result.structure_prior) == (name, "sparse")
    assert result.score == pytest.approx(learned(draw(0), name, structure_prior="sparse").score)
    assert learned(draw(0), "auto", structure_prior="uniform").score == pytest.approx(learned(draw(0), name).score)


@pytest.mark.parametrize("n_states", [None, 2, 3, 5, 10])
@pytest.mark.parametrize("shape", [pytest.param((50, 500), marks=pytest.mark.slow), (5_000, 50), (200, 8)])
def test_auto_finds_next_to_nothing_in_noise(shape, n_states):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(n_states, size=shape) if n_states else rng.normal(size=shape))
    assert learned(data, "auto").dag.number_of_edges() <= shape[1] / 20


def test_auto_reads_numbers_as_an_analyst_would():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 90, 300)
    data = pd.DataFrame({"counter": rng.permutation(300), "age": age, "pressure": age + rng.integers(80, 110, 300)})
    with pytest.warns(UserWarning, match="is left out") as caught:
        result = learned(data, "auto")
    assert (result.scoring_method, skeleton(result.dag)) == ("bic-g", {frozenset(["age", "pressure"])})
    assert [warning.message.columns for warning in caught] == [("counter",)]
    grades = pd.DataFrame({"edema": [0, 0.5, 1] * 20, "ward": list("abc") * 20})
    assert list(fit_network(learned(grades, "auto").dag, grades).query("edema").index) == [0, 0.5, 1]


@pytest.mark.notices("too_many_parents")
def test_bic_warns_where_many_arcs_are_chance():
    with pytest.warns(UserWarning, match='by chance.*scoring_method="auto"'):
        assert learned(gaussian_data(0, 40, 50, density=0)).structure_prior == "uniform"


def test_bic_is_quiet_where_few_arcs_are_chance(notices):
    learned(gaussian_data(0, 15, 2_000, density=0))
    assert notices() == []


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("dense", "Choose one of"),
        ({("x0", "x1"): 1}, "'x0' -> 'x1'.*expert_knowledge"),
        ({("x0", "x1"): float("nan")}, "above 0"),
        ({("x0", "y"): 0.5}, "names 'y'"),
        ({"x0": 0.5}, "pair"),
        ([("x0", "x1")], "a dict"),
    ],
)
def test_a_bad_prior_is_named(prior, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learned(discrete_data(0), structure_prior=prior)
