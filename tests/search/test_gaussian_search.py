"""PERM on measurements, where parents are found on demand."""

import networkx as nx
import numpy as np
import pytest
from oracles import BruteForce, gaussian_data, graph_score, random_dag, sample_gaussian, skeleton, textbook_score
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure import COS, PERM


def learned(data, scoring_method="bic", cls=PERM, **options):
    learner = cls(data)
    learner.estimate(scoring_method, **options)
    return learner.result_


def drawn(seed, n, mean_degree, n_rows):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, n, mean_degree / (n - 1))
    return sample_gaussian(rng, dag, n_rows), dag


@pytest.mark.parametrize("seed", range(4))
def test_it_reaches_the_optimum_of_a_small_problem(seed):
    data = gaussian_data(seed, 14, 300, density=0.3)
    assert learned(data, "auto").score == pytest.approx(
        learned(data, "auto", cls=COS, super_structure="complete").score
    )


def test_a_dense_graph_scores_at_least_like_the_truth():
    data, truth = drawn(0, 30, 12, 1_000)
    result, score = learned(data, "bic-g"), textbook_score(data, "bic-g")
    assert result.score == pytest.approx(graph_score(score, result.dag))
    assert result.score >= graph_score(score, truth)


def test_constraints_hold_and_no_one_change_gains():
    data, truth = drawn(1, 18, 5, 400)
    required, forbidden = [(v, u) for u, v in list(truth.edges)[:3]], list(truth.edges)[3:9]
    result = learned(data, expert_knowledge=ExpertKnowledge(forbidden, required), max_indegree=4)
    score = textbook_score(data, "bic-g")
    oracle = BruteForce(data, score, lambda *arc: arc not in forbidden, 4)
    assert oracle.admits(result.dag) and set(required) <= set(result.dag.edges)
    rivals = [dag for dag in oracle.one_move_away(result.dag) if set(required) <= set(dag.edges)]
    assert max(graph_score(score, dag) for dag in rivals) <= result.score + 1e-6


@pytest.fixture(scope="module")
def wide():
    return drawn(0, 850, 2, 300)


@pytest.mark.slow
def test_screening_finds_a_wide_network(wide):
    data, truth = wide
    far = next((u, v) for u in truth for v in truth if not nx.has_path(truth.to_undirected(), u, v))
    result = learned(data, "auto", expert_knowledge=ExpertKnowledge(required_edges=[far]))
    assert result.dag.has_edge(*far)
    assert len(skeleton(result.dag) ^ skeleton(truth)) < 0.1 * len(truth.edges)


@pytest.mark.slow
@pytest.mark.parametrize("members", [["x1"], ["x1", "x700"]])
def test_collinear_columns_are_named_in_a_wide_table(wide, members):
    with pytest.raises(ValueError, match=r"'x1', .*'total' are collinear"):
        learned(wide[0].assign(total=wide[0][members].sum(axis=1)), "auto")
