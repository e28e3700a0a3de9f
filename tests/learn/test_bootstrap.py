"""Edge confidence, against bnlearn's."""

import itertools
import pickle

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from internals import Tally, estimated_threshold
from oracles import discrete_data, random_dag, skeleton
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.ci_tests import ChiSquare
from pgmpy.structure_score import BDeu
from pytest import approx

from pgmpy_superstructure import COS, PERM, bootstrap, causal_discovery

DATA = discrete_data(1, n=6, n_rows=120)


def resampled(learner=PERM, data=DATA, n_replicates=12, **options):
    return bootstrap(learner, data, n_replicates, **{"n_jobs": 1, "show_progress": False} | options)


@pytest.mark.slow
def test_strengths_agree_with_boot_strength_on_coronary(bnlearn):
    data = bnlearn.dataset("coronary")
    # With restarts, bnlearn's search finds the optimum of six variables too.
    table = bnlearn.r("""set.seed(1); boot.strength(coronary, R = 200, algorithm = "hc",
        algorithm.args = list(restart = 8, perturb = 10), cpdag = TRUE)""")
    theirs = pd.DataFrame({name: list(column) for name, column in zip(table.names, table, strict=True)})
    both = theirs.merge(
        resampled(COS, data, 200, scoring_method="bic").strengths, on=["from", "to"], suffixes=("_r", "")
    )
    mean = (both["strength"] + both["strength_r"]) / 2
    assert ((both["strength"] - both["strength_r"]).abs() <= 4 * np.sqrt(2 * mean * (1 - mean) / 200) + 0.01).all()
    assert (both["direction"] - both["direction_r"])[mean > 0.7].abs().max() < 0.15
    assert 2 * (both["strength_r"] > 0.1).sum() == (theirs["strength"] > 0.1).sum()


def test_the_threshold_and_the_edges_above_it_are_bnlearns(bnlearn):
    """The optimum lies where the threshold jumps, so now and then rounding puts the two on different sides."""
    cases = itertools.product(range(5), range(2, 13), [5, 20, 200])
    assert np.mean([has_bnlearns_threshold(bnlearn, 100 * seed + n, n, count) for seed, n, count in cases]) > 0.98


def has_bnlearns_threshold(bnlearn, seed, n, n_replicates):
    rng, tally = np.random.default_rng(seed), Tally([f"x{v}" for v in range(n)])
    pairs = [(u, v) for v in range(n) for u in range(v)]
    counts = rng.binomial(n_replicates, rng.beta(*rng.uniform(0.05, 1, 2), len(pairs)))
    for replicate in range(n_replicates):
        tally.add([pair for pair, count in zip(pairs, counts, strict=True) if replicate < count], [])
    judge = bnlearn.r("""function(from, to, strength) {
        table <- data.frame(from = c(from, to), to = c(to, from), strength = strength,
                            direction = rep(1:0, each = length(from)))
        table <- structure(table, class = c("bn.strength", "data.frame"), method = "bootstrap", threshold = 0,
                           nodes = union(from, to))
        threshold <- inclusion.threshold(table)
        c(threshold, narcs(averaged.network(table, threshold = threshold)))
    }""")
    ends = (bnlearn.robjects.StrVector([f"x{v}" for v in column]) for column in zip(*pairs, strict=True))
    threshold, n_arcs = judge(*ends, bnlearn.robjects.FloatVector(counts / n_replicates))
    assert tally.threshold() == estimated_threshold(counts / n_replicates)
    assert tally.consensus(threshold, None).number_of_edges() == n_arcs
    low, high = sorted([tally.threshold(), threshold])
    assert not ((low < counts / n_replicates) & (counts / n_replicates < high)).any()
    return low == approx(high)


@pytest.mark.parametrize("seed", range(30))
def test_the_consensus_of_one_equivalence_class_is_in_it(seed):
    dag = DAG(nx.convert_node_labels_to_integers(random_dag(np.random.default_rng(seed), 8, 0.4)))
    pdag, tally = dag.to_pdag(), Tally(list(dag))
    tally.add(list(pdag.directed_edges), list(pdag.undirected_edges))
    assert set(tally.consensus(0.5, None).to_pdag().edges()) == set(pdag.edges())


def test_the_consensus_drops_the_weakest_arc_of_a_cycle():
    tally = Tally(list("abc"))
    for arcs in [[(0, 1), (1, 2)]] * 3 + [[(1, 2), (2, 0)], [(0, 1), (2, 0)]] * 2:
        tally.add(arcs, [])
    with pytest.warns(UserWarning, match="leaves out 'c' -> 'a'"):
        assert set(tally.consensus(0.5, None).edges()) == {("a", "b"), ("b", "c")}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.notices("edges_left_out")
def test_the_consensus_obeys_the_constraints(seed):
    knowledge = ExpertKnowledge(required_edges=[("x5", "x4")], temporal_order=[["x0", "x1"], ["x2", "x3"]])
    found = resampled(data=discrete_data(seed, 6, 60), expert_knowledge=knowledge, max_indegree=2, threshold=0)
    dag = found.consensus
    assert nx.is_directed_acyclic_graph(dag) and max(count for _, count in dag.in_degree) <= 2
    assert dag.has_edge("x5", "x4") and not any(dag.has_edge(u, v) for u in ("x2", "x3") for v in ("x0", "x1"))
    assert ["x5", "x4", 1, 1] in found.strengths.to_numpy().tolist()


def test_a_given_threshold_selects_the_edges():
    found = resampled(threshold=0.8)
    strong = found.strengths.query("strength > 0.8")
    assert 0 < len(strong) < len(found.strengths)
    assert skeleton(found.consensus) == set(map(frozenset, strong[["from", "to"]].to_numpy()))
    assert list(found.consensus) == list(DATA)


@pytest.mark.slow
def test_the_seed_decides_and_the_backend_does_not():
    expected = resampled().strengths
    assert not resampled(random_state=1).strengths.equals(expected)
    assert resampled(n_jobs=2).strengths.equals(expected)
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, processes=False, dashboard_address=None)
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        assert resampled(n_jobs=-1).strengths.equals(expected)


def test_every_form_of_learner_brings_its_options():
    options = {"scoring_method": "bdeu", "equivalent_sample_size": 50, "ci_test": "chi_square"}
    expected = resampled(**options).strengths
    assert not resampled().strengths.equals(expected)
    estimator = PERM(DATA)
    estimator.estimate(**options)
    with_objects = causal_discovery.PERM(BDeu(DATA, equivalent_sample_size=50), ci_test=ChiSquare(DATA))
    for learner in (estimator, causal_discovery.PERM(**options), with_objects):
        assert resampled(learner).strengths.equals(expected)


def test_columns_keep_their_type_and_gaps_their_policy():
    data = DATA.set_axis([0, 1.5, ("a", 1), "b", "c", "d"], axis=1).assign(rare=[1] + [0] * 119)
    data.loc[5:20, "b"] = np.nan
    assert resampled(data=data, missing="drop").strengths.equals(resampled(data=data.dropna()).strengths)
    with pytest.raises(ValueError, match="'b' have missing values"):
        resampled(data=data, missing="error")


def test_replicates_that_run_out_of_time_are_counted_in_one_warning():
    with pytest.warns(UserWarning, match="In 12 of 12 replicates.*time_limit") as caught:
        found = resampled(time_limit=1e-9)
    assert (len(caught), len(found.strengths), found.consensus.number_of_edges()) == (1, 0, 0)


def test_resamples_of_wide_gaussian_data_are_not_refused_as_collinear():
    data = np.random.default_rng(0).normal(size=(20, 14))
    data[:, 1] += 3 * data[:, 0]
    assert resampled(data=data, max_indegree=1).strengths.query("strength == 1")[["from", "to"]].size == 2


def test_an_edge_that_is_mostly_undirected_still_leans_its_more_frequent_way():
    for arc in [(0, 1), (1, 0)]:
        tally = Tally([0, 1])
        for directed, undirected in [([arc], []), ([], [arc]), ([], [arc])]:
            tally.add(directed, undirected)
        assert list(tally.consensus(0.5, None).edges()) == [arc]


def test_an_estimator_keeps_its_options_through_pickling():
    estimator = PERM(DATA)
    estimator.estimate(BDeu(DATA), super_structure=iter([("x0", "x1"), ("x1", "x2")]))
    expected = resampled(scoring_method="bdeu", super_structure=[("x0", "x1"), ("x1", "x2")]).strengths
    assert len(expected) and resampled(pickle.loads(pickle.dumps(estimator))).strengths.equals(expected)


class Unrebuildable:
    def local_score(self, child, parents):
        return 0.0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_replicates": 0}, "n_replicates"),
        ({"threshold": 50}, "threshold"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"max_parents": 2}, "max_parents"),
        ({"learner": "perm"}, "COS or PERM"),
        ({"scoring_method": Unrebuildable()}, "cannot be rebuilt"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        resampled(**options)
