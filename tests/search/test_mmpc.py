from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import discrete_data, gaussian_data, random_dag, sample_gaussian, skeleton, subsets, uniform_data
from pgmpy.ci_tests import FisherZ

from pgmpy_superstructure import COS, learn_super_structure


def mmpc(data, **options):
    return learn_super_structure(data, "mmpc", **options)


def d_separation(dag, asked=None):
    def test(X, Y, Z, significance_level):
        if asked is not None:
            asked.append(Z)
        return nx.is_d_separator(dag, X, Y, set(Z))

    return test


@pytest.mark.parametrize("seed", range(20))
def test_a_perfect_test_gives_the_true_skeleton(seed):
    dag, data = random_dag(np.random.default_rng(seed), 8, 0.35), uniform_data(0, [2] * 8, 10)
    assert skeleton(mmpc(data, ci_test=d_separation(dag), rule="both")) == skeleton(dag)
    assert skeleton(mmpc(data, ci_test=d_separation(dag))) >= skeleton(dag)


def test_by_default_an_edge_stays_if_either_end_keeps_it():
    # x0 cannot separate itself from x2: that takes x3, which is no neighbour of x0.
    dag = nx.DiGraph([("x0", "x1"), ("x1", "x2"), ("x3", "x1"), ("x3", "x2")])
    found = mmpc(uniform_data(0, [2] * 4, 10), ci_test=d_separation(dag))
    assert skeleton(found) == skeleton(dag) | {frozenset(["x0", "x2"])}


@pytest.mark.parametrize("seed", range(8))
def test_an_edge_goes_only_if_some_set_separates_its_ends(seed):
    data = gaussian_data(seed, 6, 100)
    graph, test = mmpc(data, rule="both"), FisherZ(data)
    assert 0 < graph.number_of_edges() < 15
    for x, y in combinations(data, 2):
        if graph.has_edge(x, y):
            assert not any(test(x, y, given) for u, v in [(x, y), (y, x)] for given in subsets(set(graph[u]) - {v}))
        else:
            assert any(test(x, y, given) for given in subsets(set(data) - {x, y}))


@pytest.mark.parametrize(("dataset", "test"), [("learning.test", "mi"), ("coronary", "mi"), ("gaussian.test", "zf")])
def test_equals_bnlearn(bnlearn, dataset, test):
    data = bnlearn.dataset(dataset).rename(columns=lambda name: name.replace(" ", ""))
    assert skeleton(mmpc(data, rule="both")) == bnlearn.skeleton("mmpc", data, test=test)


def test_noise_has_no_edges(bnlearn):
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (500, 6)), columns=list("abcdef"))
    graph = mmpc(data, significance_level=0.01)
    assert list(graph) == list(data)
    assert skeleton(graph) == bnlearn.skeleton("mmpc", data, alpha=0.01) == set()


@pytest.mark.parametrize("level", [0.001, 0.05, 0.6])
def test_without_conditioning_the_edges_are_the_dependent_pairs(bnlearn, level):
    data = discrete_data(0, 8, 100, density=0.3)
    frame = bnlearn.frame(data)
    dependent = {
        frozenset(pair) for pair in combinations(data, 2) if bnlearn.ci_test(frame, "mi", *pair, ())[1] < level
    }
    assert skeleton(mmpc(data, max_cond_vars=0, significance_level=level)) == dependent


@pytest.mark.parametrize("most", [0, 1, 2])
def test_max_cond_vars_limits_the_conditioning_sets(most):
    dag, asked = random_dag(np.random.default_rng(0), 7, 0.7), []
    mmpc(uniform_data(0, [2] * 7, 10), ci_test=d_separation(dag, asked), max_cond_vars=most)
    assert max(map(len, asked)) == most


def test_a_hub_keeps_its_neighbours():
    star = nx.DiGraph([(0, leaf) for leaf in range(1, 70)])
    assert skeleton(mmpc(sample_gaussian(np.random.default_rng(0), star, 3000))) >= skeleton(star)


@pytest.mark.parametrize("ci_test", [None, "g_sq", "chi_square", "power_divergence"])
def test_a_constant_column_is_joined_to_nothing(ci_test):
    graph = mmpc(discrete_data(0, 2, density=1).assign(flat="same"), ci_test=ci_test)
    assert dict(graph.degree) == {"x0": 1, "x1": 1, "flat": 0}


def test_the_estimators_search_within_the_same_graph():
    data, options = discrete_data(0, 8), {"ci_test": "g_sq", "significance_level": 0.2, "max_cond_vars": 1}
    learner = COS(data)
    dag = learner.estimate(super_structure="mmpc", **options)
    assert skeleton(dag) <= skeleton(learner.result_.super_structure) == skeleton(mmpc(data, **options))
    assert skeleton(mmpc(data, **options)) != skeleton(mmpc(data))


@pytest.mark.parametrize("options", [{"method": "pc"}, {"rule": "and"}, {"significance_level": 5}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        learn_super_structure(discrete_data(0), **options)
