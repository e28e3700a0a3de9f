import pytest
from oracles import BruteForce, Problem, gaussian_data, graph_score, skeleton, textbook_score
from pytest import approx

from pgmpy_superstructure import COS, PERM, hill_climb


def assert_local_optimum(result, oracle):
    assert oracle.admits(result.dag)
    assert result.score == approx(graph_score(oracle.score, result.dag), abs=1e-6)
    assert all(graph_score(oracle.score, dag) < result.score + 1e-5 for dag in oracle.one_move_away(result.dag))


@pytest.mark.parametrize("name", ["bic-d", "bdeu", "k2", "aic-g"])
@pytest.mark.parametrize("seed", range(12))
def test_no_single_move_improves_the_graph(seed, name):
    problem = Problem(seed, name, n=7)
    result = hill_climb(problem.data, **problem.options)
    assert_local_optimum(result, problem.oracle)
    assert not result.is_optimal


def test_finds_the_edges_that_bnlearn_does(bnlearn):
    data = bnlearn.dataset("learning.test")
    assert skeleton(hill_climb(data).dag) == bnlearn.skeleton("hc", data)


def test_rounding_does_not_choose_between_equivalent_arcs(bnlearn):
    data = bnlearn.dataset("gaussian.test")
    variants = [data.sample(frac=1, random_state=seed) for seed in range(5)] + [data * unit for unit in (1, 3, 10)]
    assert len({frozenset(hill_climb(variant).dag.edges) for variant in variants}) == 1


@pytest.mark.parametrize("search", [COS, PERM, hill_climb])
@pytest.mark.parametrize("name", ["bdeu", "bic-g"])
@pytest.mark.parametrize("seed", range(8))
def test_refinement_climbs_on_without_the_super_structure(seed, name, search):
    problem = Problem(seed, name)

    def learn(refine):
        if search is hill_climb:
            return hill_climb(problem.data, refine=refine, **problem.options)
        learner = search(problem.data)
        learner.estimate(refine=refine, **problem.options)
        return learner.result_

    refined = learn(refine=True)
    assert_local_optimum(refined, BruteForce(problem.data, problem.score, max_indegree=problem.oracle.max_indegree))
    assert refined.score >= learn(refine=False).score - 1e-9


def test_a_refined_graph_claims_no_proof():
    data = gaussian_data(0, 4, density=1)
    learner = COS(data)
    dag = learner.estimate("bic", super_structure=[], refine=True)
    assert dag.number_of_edges() > 0
    assert not learner.result_.is_optimal
    assert learner.result_.score == approx(graph_score(textbook_score(data, "bic-g"), dag))
    assert learner.result_.super_structure.number_of_edges() == 0
