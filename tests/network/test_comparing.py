"""compare_networks, at_threshold and model strings, against bnlearn."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import model_string, random_dag, skeleton
from pgmpy.base import DAG, PDAG

from pgmpy_superstructure import PERM, bootstrap, compare_networks, export_network, fit_network, score_network


def counts(comparison):
    """As bnlearn's true positives, false positives and false negatives."""
    turned = len(comparison.reversed)
    return [len(comparison.shared), len(comparison.extra) + turned, len(comparison.missing) + turned]


@given(seed=st.integers(0, 10**6), n=st.integers(2, 9))
def test_comparisons_equal_bnlearn(bnlearn, seed, n):
    rng = np.random.default_rng(seed)
    network, reference = random_dag(rng, n, rng.random()), random_dag(rng, n, rng.random())
    expected = bnlearn.r("""function(current, target) {
        current <- model2network(current)
        target <- model2network(target)
        c(shd(current, target), unlist(compare(cpdag(target), cpdag(current))), unlist(compare(target, current)))
    }""")(model_string(network), model_string(reference))
    comparison = compare_networks(network, reference)
    pdags = [PDAG(dag.edges) for dag in (network, reference)]
    for pdag in pdags:
        pdag.add_nodes_from(network)
    assert [comparison.shd, *counts(comparison), *counts(compare_networks(*pdags))] == list(expected)


def test_a_learned_network_is_compared_as_in_bnlearn(example):
    learner = PERM(example.data[:150])
    learner.estimate("auto")
    code = "h <- model2network(..1); c(shd(h, g), unlist(compare(cpdag(g), cpdag(h))))"
    comparison = compare_networks(learner, example.dag)
    assert [comparison.shd, *counts(comparison)] == list(example.in_r(code, model_string(learner.result_.dag)))


def test_each_edge_is_in_its_own_list():
    comparison = compare_networks(DAG(["ac", "bc", "cd", "de"]), DAG(["ac", "bc", "dc", "ef"]))
    assert comparison.shared == [("a", "c"), ("b", "c")]
    assert (comparison.reversed, comparison.extra, comparison.missing) == ([("c", "d")], [("d", "e")], [("e", "f")])
    with pytest.raises(ValueError, match="Only the network has 'Age', and only the reference has 'age'"):
        compare_networks(DAG([("Age", "ill")]), DAG([("age", "ill")]))


def test_a_threshold_gives_bnlearns_averaged_network(example):
    score = "bic-mixed" if example.name == "clgaussian.test" else "bic"
    confidence = bootstrap(PERM, example.data[:200], 20, scoring_method=score, n_jobs=1)
    forwards = confidence.strengths
    backwards = forwards.rename(columns={"from": "to", "to": "from"}).assign(direction=1 - forwards["direction"])
    code = """found <- read.csv(text = ..1, colClasses = c("character", "character", "numeric", "numeric"))
        class(found) <- c("bn.strength", "data.frame")
        found <- structure(found, method = "bootstrap", threshold = 0.5, nodes = names(d))
        tryCatch(arcs(averaged.network(found, threshold = ..2)), warning = function(of_cycle) character())"""
    sizes = set()
    for threshold in (0.3, 0.5, 0.85, 1.0):
        ends = list(example.in_r(code, pd.concat([forwards, backwards]).to_csv(index=False), threshold))
        expected = set(map(frozenset, zip(ends[: len(ends) // 2], ends[len(ends) // 2 :], strict=True)))
        if expected:  # else bnlearn dropped an edge of a cycle, where ours turns an open one
            assert skeleton(confidence.at_threshold(threshold).consensus) == expected
            sizes.add(len(expected))
    assert len(sizes) > 1


def test_a_threshold_is_as_if_it_had_been_given(examples):
    data = examples["clgaussian.test"].data[:200]
    options = {"scoring_method": "auto", "roots": ["H"], "max_indegree": 2, "n_jobs": 1}
    confidence = bootstrap(PERM, data, 10, **options)
    arcs, threshold = list(confidence.consensus.edges), confidence.threshold
    later, at_once = confidence.at_threshold(0.25), bootstrap(PERM, data, 10, threshold=0.25, **options)
    assert (list(later.consensus.edges), later.threshold) == (list(at_once.consensus.edges), 0.25)
    pd.testing.assert_series_equal(*(fit_network(one, data).log_likelihood(data) for one in (later, at_once)))
    assert (list(confidence.consensus.edges), confidence.threshold) == (arcs, threshold)
    for bad in (85, "0.5", None, np.nan):
        with pytest.raises(ValueError, match="from 0 to 1"):
            confidence.at_threshold(bad)


def test_bnlearn_reads_a_model_string(example, tmp_path):
    export_network(example.dag, tmp_path / "network.TXT")
    assert example.in_r("isTRUE(all.equal(model2network(readLines(..1)), g))", str(tmp_path / "network.TXT"))[0]


def test_a_pdag_is_written_as_one_of_its_dags(examples, tmp_path):
    example = examples["learning.test"]
    export_network(example.dag.to_pdag(), tmp_path / "network.txt")
    score = example.in_r("score(model2network(readLines(..1)), d)", str(tmp_path / "network.txt"))[0]
    assert score == pytest.approx(score_network(example.dag, example.data))


def test_odd_names_that_a_model_string_can_hold_survive(bnlearn, tmp_path):
    names = ["blood pressure (mmHg)", 'x"); stop("', "Größe", 7, " a,b\\ ", "NA"]
    export_network(nx.path_graph(names, nx.DiGraph), tmp_path / "network.txt")
    read = bnlearn.r('function(path) node.ordering(model2network(readLines(path, encoding = "UTF-8")))')
    assert list(read(str(tmp_path / "network.txt"))) == list(map(str, names))


@pytest.mark.parametrize("name", ["a:b", "x|y", "dose [mg]", "", "two\nlines", "1"])
def test_other_names_are_refused(tmp_path, name):
    with pytest.raises(ValueError, match=r"cannot hold the names.*Rename"):
        export_network(DAG([(name, 1)]), tmp_path / "network.txt")
    assert not list(tmp_path.iterdir())


def test_a_returned_dag_keeps_the_directions_that_were_fixed(examples):
    _, data, truth, _ = examples["learning.test"]
    learner = PERM(data)
    dag = learner.estimate(roots=["B"])
    assert compare_networks(dag, learner.result_.pdag).shd == 0
    assert compare_networks(dag, truth).reversed == compare_networks(learner, truth).reversed == [("B", "A")]


def test_a_pdag_that_fits_no_dag_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="No DAG has just the colliders"):
        export_network(PDAG([], [tuple(edge) for edge in ("AB", "BC", "CD", "DA")]), tmp_path / "network.txt")
