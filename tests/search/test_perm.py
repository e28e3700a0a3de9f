from itertools import combinations, count

import numpy as np
import pytest
from internals import Candidates
from oracles import BruteForce, Problem, gaussian_data, graph_score, random_dag, textbook_score
from pytest import approx

from pgmpy_superstructure import PERM


def swaps_of(order):
    for i, j in combinations(range(len(order)), 2):
        swapped = list(order)
        swapped[i], swapped[j] = order[j], order[i]
        yield swapped


def problem_and_start(seed, name):
    """Small and dense, or large and sparse, where most swaps are of variables far apart."""
    rng = np.random.default_rng(seed)
    problem = Problem(seed, name, n=12 if seed % 2 else 6)
    if seed % 2:
        graph = random_dag(rng, 12, 0.2).to_undirected()
        problem.oracle = BruteForce(problem.data, problem.score, graph.has_edge, 3)
    return problem, rng.permutation(problem.data.columns).tolist()


@pytest.mark.parametrize("name", ["bic-d", "bdeu", "k2", "aic-g"])
@pytest.mark.parametrize("seed", range(16))
def test_the_graph_is_optimal_for_its_ordering_and_no_swap_improves_it(seed, name):
    problem, start = problem_and_start(seed, name)
    oracle = problem.oracle
    dag, order = Candidates(problem).swap(start)
    assert sorted(order) == sorted(start)
    assert oracle.admits(dag)
    assert all(order.index(parent) < order.index(child) for parent, child in dag.edges)
    assert graph_score(problem.score, dag) == approx(oracle.for_ordering(order), abs=1e-4)
    assert max(map(oracle.for_ordering, swaps_of(order))) < oracle.for_ordering(order) + 1e-4


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize("name", ["k2", "aic-g"])
@pytest.mark.parametrize("seed", range(10))
def test_each_step_is_the_best_swap(seed, name, prune):
    problem, start = problem_and_start(seed, name)
    candidates, value, order = Candidates(problem, prune), problem.oracle.for_ordering, start
    for steps in count(1):
        best = max(map(value, swaps_of(order)))
        reached = candidates.swap(start, steps)[1]
        if reached == order:
            assert best < value(order) + 1e-4
            break
        assert reached in swaps_of(order)
        assert value(reached) == approx(best, abs=1e-4)
        assert value(reached) > value(order)
        order = reached


def test_more_candidate_sets_than_bits_in_a_word():
    problem = Problem(0, "ll-g", n=9)
    problem.oracle = oracle = BruteForce(problem.data, problem.score, max_indegree=3)
    candidates = Candidates(problem)
    assert len(candidates.families()) > 9 * 64
    dag, order = candidates.swap(list(problem.data))
    assert graph_score(problem.score, dag) == approx(oracle.for_ordering(order), abs=1e-4)
    assert max(map(oracle.for_ordering, swaps_of(order))) < oracle.for_ordering(order) + 1e-4


@pytest.mark.parametrize("method", ["swap", "auto"])
@pytest.mark.parametrize("name", ["bic-d", "bds", "bic-g"])
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.notices("too_many_parents")
def test_the_estimator_keeps_its_limits_and_reports_its_score(seed, name, method):
    problem = Problem(seed, name)
    learner = PERM(problem.data)
    dag = learner.estimate(method=method, random_state=seed, **problem.options)
    assert problem.oracle.admits(dag)
    assert learner.result_.score == approx(graph_score(problem.score, dag), abs=1e-6)
    assert not learner.result_.is_optimal or learner.result_.score == approx(problem.oracle.optimum(), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_kicks_in_a_dense_graph_never_lose_score(seed):
    problem = Problem(seed, "ll-g", n=9)
    problem.oracle = oracle = BruteForce(problem.data, problem.score, max_indegree=3)
    best = -np.inf
    for dag, order in Candidates(problem).walks(10):
        score = graph_score(problem.score, dag)
        assert score == approx(oracle.for_ordering(order), abs=1e-4)
        assert score > best - 1e-4
        best = score


def test_the_seed_chooses_the_start():
    learner = PERM(gaussian_data(0, 12, density=0.3))
    options = {"super_structure": "complete", "max_indegree": 2, "method": "swap"}
    graphs = [frozenset(learner.estimate(random_state=seed, **options).edges) for seed in (0, 0, 1, 2, 3)]
    assert graphs[0] == graphs[1]
    assert len(set(graphs)) > 1


def test_a_hundred_variables():
    data = gaussian_data(0, 100, 500, density=0.02)
    learner, score = PERM(data), textbook_score(data, "bic-g")
    dag = learner.estimate("bic", super_structure="mmpc", method="swap")
    assert BruteForce(data, score, learner.result_.super_structure.has_edge).admits(dag)
    assert learner.result_.score == approx(graph_score(score, dag))
    assert dag.number_of_edges() > 70
