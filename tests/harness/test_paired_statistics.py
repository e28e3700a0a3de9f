from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import APPROXIMATE, compare, fewest_pairs, holm, ranks, signed_rank
from scipy import stats


@pytest.fixture(scope="module")
def r(bnlearn):
    """Call an R function on a vector of numbers."""
    from rpy2 import robjects  # importable once the bnlearn fixture has found R

    return lambda function, numbers: np.array(robjects.r(function)(robjects.FloatVector(numbers)))


def one_pair(first, second, metric="bdeu"):
    return compare(pd.DataFrame({"a": first, "b": second}, dtype=float), [("a", "b")], metric)[0]


@pytest.mark.parametrize("n", [1, 2, 6, 50, 3000])
@pytest.mark.parametrize("decimals", [0, 6], ids=["ties and zeros", "distinct"])
def test_the_papers_approximation_equals_r(r, n, decimals):
    differences = np.append(np.random.default_rng(n).normal(0.3, 2, n - 1).round(decimals), 1)
    p, v = r(
        "function(x) with(wilcox.test(x, exact = FALSE, correct = FALSE), c(p.value, statistic))",
        differences,
    )
    n_nonzero = np.count_nonzero(differences)
    assert signed_rank(differences, APPROXIMATE) == pytest.approx(
        (p, 4 * v / (n_nonzero * (n_nonzero + 1)) - 1), rel=1e-9, abs=0
    )


@pytest.mark.parametrize("n", [1, 2, 6, 10, 50, 400])
@pytest.mark.parametrize("shift", [0, 0.5, 9])
def test_the_exact_test_equals_r_and_scipy_without_ties(r, n, shift):
    differences = np.random.default_rng(n).permutation(n) + 1.0
    differences *= np.sign(np.random.default_rng(n).normal(shift, 1, n))
    p = signed_rank(np.append(differences, [0, 0]))[0]
    assert p == pytest.approx(r("function(x) wilcox.test(x, exact = TRUE)$p.value", differences)[0], rel=1e-9, abs=0)
    assert p == pytest.approx(stats.wilcoxon(differences, method="exact").pvalue, rel=1e-6)


@given(st.lists(st.integers(-3, 4), min_size=2, max_size=10).filter(any))
def test_the_exact_test_equals_enumeration_with_ties_and_zeros(r, differences):
    """R's own exact test refuses these, so R tries every sign."""
    in_r = """function(x) {
        x <- x[x != 0]
        sums <- as.matrix(expand.grid(rep(list(0:1), length(x)))) %*% rank(abs(x))
        observed <- wilcox.test(x, exact = FALSE)$statistic
        min(1, 2 * min(mean(sums <= observed), mean(sums >= observed)))
    }"""
    p = signed_rank(np.array(differences, float))[0]
    assert p == pytest.approx(r(in_r, differences)[0])
    assert p == pytest.approx(stats.wilcoxon(differences, method=stats.PermutationMethod(n_resamples=np.inf)).pvalue)


def test_beyond_the_exact_limit_the_approximation_is_close():
    differences = np.random.default_rng(0).normal(0.06, 1, 1000).round(1) + 0.05
    assert signed_rank(differences)[0] == pytest.approx(signed_rank(differences, APPROXIMATE)[0], abs=5e-4)


@pytest.mark.parametrize("n_methods", [2, 3, 5, 9])
def test_a_clean_sweep_is_significant_from_the_fewest_pairs_on(n_methods):
    pairs = list(combinations(range(n_methods), 2))
    values = pd.DataFrame(-np.outer(np.arange(1, fewest_pairs(len(pairs)) + 1), range(n_methods)))
    assert {row["outcome"] for row in compare(values, pairs, "bdeu")} == {"better"}
    for row in compare(values[1:], pairs, "bdeu"):
        assert row["holm_p"] >= 0.05 and row["outcome"] == "too few samples"


@pytest.mark.parametrize("p_values", [[0.03], [0.04, 0.001, 0.04, 0.6, 0.011, 1], [0.02, np.nan, 0.03], [np.nan]])
def test_holm_equals_r(r, p_values):
    np.testing.assert_allclose(holm(p_values), r("function(p) p.adjust(p, 'holm')", p_values))


@pytest.mark.parametrize("ties", ["average", "min"])
def test_ranks_equal_r(r, ties):
    values = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (20, 5)))
    expected = [r(f"function(x) rank(-x, ties.method = '{ties}')", row) for row in values.to_numpy()]
    np.testing.assert_array_equal(ranks(values, highest_first=True, ties=ties), expected)


def test_scores_that_differ_in_the_last_stored_digit_tie():
    scores = pd.DataFrame([[-2480.000004, -2480.000006, -2481]])
    assert ranks(scores, highest_first=True, ties="min").to_numpy().tolist() == [[1, 1, 3]]
    row = one_pair([-2480.000005] * 8, [-2480.000006] * 8)
    assert (row["outcome"], row["p"], row["effect"], row["ties"]) == ("identical", 1, 0, 8)


@pytest.mark.parametrize(("metric", "outcome", "effect"), [("bdeu", "better", 1), ("shd", "worse", -1)])
def test_direction_follows_the_metric(metric, outcome, effect):
    row = one_pair(range(1, 11), [0] * 10, metric)
    assert (row["outcome"], row["effect"], row["mean_difference"]) == (outcome, effect, 5.5)


def test_only_shared_samples_count():
    row = one_pair([1, 1, 1, 1, 1, np.nan, -100], [0, 0, 0, 0, 0, 100, np.nan])
    assert (row["pairs"], row["wins"], row["outcome"]) == (5, 5, "too few samples")
    assert np.isnan(one_pair([1, np.nan], [np.nan, 1])["p"])


def test_outcomes_follow_the_adjusted_p():
    values = pd.DataFrame({"a": [1.0, -2, 3, 4, 5, 6, 7], "b": 0.0, "c": 0.0})
    for row in compare(values, [("a", "b"), ("a", "c")], "bdeu"):
        assert row["p"] < 0.05 < row["holm_p"]
        assert row["outcome"] == "no clear difference"
