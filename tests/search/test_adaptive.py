"""The default search: the adaptive super-structure and PERM's insertion search."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from internals import random_probes_in_a_long_search
from oracles import DISCRETE_SCORES, Problem, discrete_data, gaussian_data, graph_score, skeleton, textbook_score
from pgmpy.structure_score import BIC
from pytest import approx
from superstructure_compare import load_network, run_method

from pgmpy_superstructure import COS, PERM, learn_super_structure


def learned(data, cls=PERM, scoring_method="bic", **options):
    learner = cls(data)
    learner.estimate(scoring_method, show_progress=False, **options)
    return learner.result_


@pytest.mark.parametrize("name", [*DISCRETE_SCORES, "bic-g"])
@pytest.mark.parametrize("seed", range(5))
def test_perm_finds_the_optimum_of_small_problems(seed, name):
    problem = Problem(seed, name)
    assert learned(problem.data, **problem.options).score == approx(problem.oracle.optimum(), abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("make", "name"), [(discrete_data, "bic-d"), (gaussian_data, "bic-g")])
@pytest.mark.slow
def test_the_pool_search_comes_close_to_the_unconstrained_optimum(seed, make, name):
    data = make(seed, n=14, n_rows=500, density=0.2)
    result, optimum = learned(data), learned(data, COS, super_structure="complete", method="dp").score
    assert nx.is_directed_acyclic_graph(result.dag)
    assert skeleton(result.dag) <= skeleton(result.super_structure)
    assert result.score == approx(graph_score(textbook_score(data, name), result.dag))
    assert optimum - 2 <= result.score <= optimum + 1e-4


def test_perm_reaches_the_published_optimum_of_alarm(bnlearn):
    assert learned(bnlearn.dataset("alarm"), max_indegree=3).score == approx(-218632.31, abs=0.01)


@pytest.mark.parametrize("network", ["insurance", "hailfinder", "win95pts"])
@pytest.mark.parametrize("score", ["bic", "bdeu"])
@pytest.mark.slow
@pytest.mark.notices("chance_arcs")
def test_perm_scores_at_least_as_high_as_tabu(bnlearn, network, score):
    data = load_network(network).sample(1000, seed=7)
    states = {name: len(series.cat.categories) for name, series in data.items()}
    scorer = textbook_score(data, "bic-d" if score == "bic" else score, n_states=states)
    ours, theirs = (graph_score(scorer, run_method(method, data, score)) for method in ("perm", "tabu"))
    assert ours >= theirs - 1e-6


def test_parents_that_only_matter_together_are_found():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(2000, 20)))
    data[20] = data[3] ^ data[11] ^ (rng.random(2000) < 0.05)
    data[21] = data[20] ^ (rng.random(2000) < 0.2)
    data[22] = np.where(rng.random(2000) < 0.7, data[3], data[20])
    result = learned(data)
    assert result.dag.degree(11) > 0


@pytest.mark.parametrize(("combine", "n_probes"), [(np.logical_xor, 9), (np.logical_or, 3)])
@pytest.mark.notices("chance_arcs")
def test_probes_grow_only_where_many_parents_need_others(combine, n_probes):
    """Beside a fair coin, a rare cause says nothing by itself of their exclusive or."""
    rng = np.random.default_rng(0)
    coins = rng.random((1000, 35)) < 0.5
    rare_causes = rng.random((1000, 35)) < 0.2
    data = pd.DataFrame(np.column_stack([coins, rare_causes, combine(coins, rare_causes)]))
    assert random_probes_in_a_long_search(lambda: learned(data)) == n_probes


def test_a_hub_too_large_to_enumerate():
    rng = np.random.default_rng(0)
    hub = rng.normal(size=(3000, 1))
    data = pd.DataFrame(np.column_stack([hub + rng.normal(size=(3000, 70)), hub]))
    star = [(70, leaf) for leaf in range(70)]
    assert skeleton(learned(data, super_structure=star).dag) == set(map(frozenset, star))


def test_a_given_super_structure_and_indegree_bind_the_pool_search():
    data, edges = discrete_data(1, n=30, n_rows=2000, density=0.15), nx.gnp_random_graph(30, 0.7, seed=1)
    edges = nx.relabel_nodes(edges, dict(enumerate(data)))
    result = learned(data, super_structure=edges, max_indegree=3)
    assert skeleton(result.dag) <= skeleton(edges) == skeleton(result.super_structure)
    assert max(degree for _, degree in result.dag.in_degree) == 3


@pytest.mark.notices("chance_arcs")
def test_threads_do_not_change_a_large_graph():
    data = gaussian_data(0, n=160, n_rows=1000, density=0.015)
    assert set(learned(data, n_jobs=1).dag.edges) == set(learned(data, n_jobs=2).dag.edges)


def test_it_works_through_the_adapter():
    class Subclass(BIC):
        pass

    data = discrete_data(2, n=9, n_rows=300, density=0.25)
    assert learned(data, scoring_method=Subclass(data)).score == approx(learned(data).score, abs=1)


@pytest.mark.slow
def test_the_adaptive_super_structure_holds_perms_graph_and_more_true_edges_than_mmpc():
    network = load_network("alarm")
    data, true_edges = network.sample(2000), skeleton(network.dag)
    adaptive = skeleton(learn_super_structure(data, "adaptive"))
    assert skeleton(learned(data).dag) < adaptive
    assert len(adaptive & true_edges) > len(skeleton(learn_super_structure(data, rule="both")) & true_edges)
    assert skeleton(learned(data, method="swap").dag) <= adaptive


def test_a_test_option_makes_mmpc_the_starting_point():
    data = discrete_data(3, n=25, n_rows=300, density=0.1)
    start = skeleton(learn_super_structure(data, significance_level=0.6))
    assert start <= skeleton(learned(data, significance_level=0.6).super_structure)
    assert not start <= skeleton(learned(data).super_structure)


@pytest.mark.notices("chance_arcs")
def test_far_more_columns_than_rows_ends_with_a_warning():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 120)))
    with pytest.warns(UserWarning, match="max_indegree"):
        assert max(degree for _, degree in learned(data).dag.in_degree) == 3


@pytest.mark.slow
def test_perm_nears_the_optimum_within_a_super_structure_of_hubs_and_leaves():
    network = load_network("hepar2")
    data = network.sample(1000)
    heuristic, exact = PERM(data), COS(data)
    for learner in (heuristic, exact):
        learner.estimate(super_structure=network.dag, show_progress=False)
    assert exact.result_.score - 10 < heuristic.result_.score <= exact.result_.score + 1e-6
