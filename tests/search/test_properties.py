"""Tiny tables of any content: full of ties, copies and constant columns."""

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from internals import local_scores
from oracles import DISCRETE_SCORES, BruteForce, graph_score, subsets, textbook_score
from pytest import approx

from pgmpy_superstructure import causal_discovery, hill_climb

scores = st.sampled_from(DISCRETE_SCORES)
tables = st.integers(2, 5).flatmap(
    lambda n: st.lists(st.tuples(*[st.integers(0, 2)] * n), min_size=2, max_size=25).map(
        lambda rows: pd.DataFrame(rows, columns=list("abcde")[:n])
    )
)


def solved(data, name, cls=causal_discovery.COS, **options):
    return cls(name, **{"super_structure": "complete"} | options).fit(data).result_


@given(tables, scores)
def test_local_scores_equal_the_textbook(data, name):
    families, textbook = [("a", parents) for parents in subsets(data.columns[1:])], textbook_score(data, name)
    assert local_scores(data, name, families) == approx([textbook(*family) for family in families], abs=1e-9)


@given(tables, scores, st.none() | st.integers(0, 3))
def test_cos_is_optimal_and_no_heuristic_beats_it(data, name, limit):
    oracle = BruteForce(data, textbook_score(data, name), max_indegree=limit)
    exact = solved(data, name, max_indegree=limit)
    assert exact.score == approx(oracle.optimum(), abs=1e-4)
    rivals = solved(data, name, causal_discovery.PERM, max_indegree=limit), hill_climb(data, name, max_indegree=limit)
    for result in (exact, *rivals):
        assert oracle.admits(result.dag)
        assert result.score == approx(graph_score(oracle.score, result.dag), abs=1e-8)
        assert result.score <= exact.score + 1e-4


@given(tables, scores, st.integers(0, 100))
def test_the_optimum_ignores_order_and_labels(data, name, seed):
    shuffled = data.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed).map("zxy".__getitem__)
    assert solved(shuffled, name).score == approx(solved(data, name).score, abs=1e-4)


@given(tables, scores)
def test_the_skeleton_of_the_optimum_is_super_structure_enough(data, name):
    best = solved(data, name)
    assert solved(data, name, super_structure=best.dag).score == approx(best.score, abs=1e-4)
