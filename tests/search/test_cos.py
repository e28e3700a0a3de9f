from itertools import product

import networkx as nx
import numpy as np
import pytest
from internals import Candidates, connected_subsets
from oracles import (
    DISCRETE_SCORES,
    GAUSSIAN_SCORES,
    BruteForce,
    Problem,
    gaussian_data,
    graph_score,
    sample_discrete,
    sample_gaussian,
    subsets,
    textbook_score,
    uniform_data,
)
from pytest import approx

from pgmpy_superstructure import COS, PERM

SCORES = DISCRETE_SCORES + GAUSSIAN_SCORES


def solved(data, **options):
    learner = COS(data)
    learner.estimate(**options)
    return learner.result_


def assert_optimal(dag, oracle, optimum):
    assert oracle.admits(dag)
    assert graph_score(oracle.score, dag) == approx(optimum, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_oracles_agree_with_a_list_of_all_dags(seed):
    problem = Problem(seed, "bdeu", n=4)
    names, allowed = list(problem.data), lambda parent, child: (parent, child) not in [("x0", "x1"), ("x3", "x2")]
    oracle, scores = BruteForce(names, problem.score, allowed, 2), []
    for choice in product(*(subsets((u for u in names if u != v and allowed(u, v)), 2) for v in names)):
        dag = nx.DiGraph(dict(zip(names, choice, strict=True))).reverse()
        if nx.is_directed_acyclic_graph(dag):
            scores.append(graph_score(problem.score, dag))
    assert [oracle.optimum(), oracle.optimum_by_integer_program()] == approx([max(scores)] * 2, abs=1e-6)


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow
def test_equals_enumeration_with_pruning_on_and_off(seed, name):
    problem = Problem(seed, name)
    optimum = problem.oracle.optimum()
    for method in ("dp", "ilp", "auto"):
        result = solved(problem.data, method=method, **problem.options)
        assert_optimal(result.dag, problem.oracle, optimum)
        assert result.is_optimal
        assert [result.score, result.upper_bound] == approx([optimum] * 2, abs=1e-4)
    assert_optimal(Candidates(problem, prune=False).exact(), problem.oracle, optimum)


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("seed", range(40, 55))
def test_pruning_keeps_just_the_sets_that_beat_their_subsets(seed, name):
    problem = Problem(seed, name, n=6)
    oracle, score, gains = problem.oracle, problem.score, {}
    for child in problem.data:
        for parents in subsets(problem.super_structure[child], oracle.max_indegree):
            rivals = [score(child, subset) for subset in subsets(parents)[:-1]]
            gains[child, frozenset(parents)] = score(child, parents) - max(rivals, default=-np.inf)
    assert Candidates(problem, prune=False).families() == set(gains)
    kept = Candidates(problem).families()
    assert {family for family in gains if gains[family] > 1e-5} <= kept <= {f for f in gains if gains[f] > 0}


@pytest.mark.parametrize("name", ["bic-d", "k2", "bic-g"])
@pytest.mark.parametrize("seed", range(10))
def test_arcs_allowed_in_one_direction_only(seed, name):
    problem, rng = Problem(seed, name, n=6), np.random.default_rng(seed)
    arcs = {arc for arc in product(problem.data, repeat=2) if rng.random() < 0.6}
    problem.oracle = oracle = BruteForce(problem.data, problem.score, lambda *arc: arc in arcs)
    assert_optimal(Candidates(problem).exact(), oracle, oracle.optimum())


def ring_with(n, extra_edges):
    graph = nx.cycle_graph(n)
    graph.add_edges_from(extra_edges)
    return graph


LARGE = {
    **{f"cycle of {n}": nx.cycle_graph(n) for n in (63, 64, 65, 130)},
    "cycle with a chord": ring_with(70, [(0, 66)]),
    "cycle with leaves": ring_with(66, [(2 * v, 66 + v) for v in range(33)]),
    "two cycles and an island": nx.disjoint_union_all([nx.cycle_graph(66), nx.cycle_graph(9), nx.empty_graph(1)]),
    "path": nx.path_graph(150),
    "tree": nx.balanced_tree(3, 4),
    "star": nx.star_graph(69),
}


@pytest.mark.parametrize("name", ["bic-d", "bic-g"])
@pytest.mark.parametrize("shape", LARGE)
@pytest.mark.slow
def test_more_variables_than_bits_in_a_word(shape, name):
    rng, graph = np.random.default_rng(0), LARGE[shape]
    truth = nx.DiGraph()
    truth.add_nodes_from(rng.permutation(len(graph)).tolist())
    truth.add_edges_from(map(sorted, graph.edges))
    data = sample_gaussian(rng, truth, 200) if name == "bic-g" else sample_discrete(rng, truth, 200, [3] * len(graph))
    limit = 2 if shape == "star" else None
    oracle = BruteForce(data, textbook_score(data, name), graph.has_edge, limit)
    result = solved(data, scoring_method=name, super_structure=graph, max_indegree=limit, method="dp")
    assert result.is_optimal
    assert_optimal(result.dag, oracle, oracle.optimum_by_integer_program())


def test_a_hub_does_not_cost_two_to_its_degree():
    data = uniform_data(0, [3] * 70, 100)
    star = [("x0", leaf) for leaf in data.columns[1:]]
    result = solved(data, super_structure=star)
    assert result.is_optimal
    assert result.score == approx(solved(data, super_structure=star, max_indegree=3).score)


@pytest.mark.parametrize(("max_indegree", "published"), [(None, -24028.09478), (1, -24933.77702)])
def test_gobnilp_optima_of_learning_test(bnlearn, max_indegree, published):
    options = {"scoring_method": "bdeu", "equivalent_sample_size": 1, "max_indegree": max_indegree}
    result = solved(bnlearn.dataset("learning.test"), super_structure="complete", **options)
    assert result.score == approx(published, abs=1e-5)


def test_no_parents_allowed():
    data = gaussian_data(0)
    result = solved(data, super_structure="complete", max_indegree=0)
    assert result.score == approx(sum(textbook_score(data, "bic-g")(child, ()) for child in data))
    assert result.is_optimal


def test_too_many_connected_subsets_is_an_error_that_names_the_way_out(monkeypatch):
    monkeypatch.setattr(connected_subsets, "MEMORY_BUDGET", 2**22)
    data = gaussian_data(0, 40, density=0.2)
    options = {"super_structure": "complete", "max_indegree": 2}
    with pytest.raises(ValueError, match=r"connected subsets.*GiB.*PERM"):
        COS(data).estimate(method="dp", **options)
    assert PERM(data).estimate(method="swap", **options).number_of_edges() > 40


def test_too_many_parent_sets_is_an_error_that_names_the_way_out():
    class Unbounded:
        def local_score(self, child, parents):
            return 0

    with pytest.raises(ValueError, match=r"GiB.*max_indegree"):
        COS(gaussian_data(0, 40, density=0)).estimate(Unbounded(), super_structure="complete", method="dp")
