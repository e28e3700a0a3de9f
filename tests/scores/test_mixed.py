"""Scores and the test for categories together with measurements."""

import numpy as np
import pandas as pd
import pytest
from internals import ci_tests, local_scores
from oracles import BruteForce, mixed_bic, random_dag, sample_mixed, skeleton, subsets
from pgmpy.structure_score import AICCondGauss, BICCondGauss, LogLikelihoodCondGauss
from statsmodels.multivariate.manova import MANOVA

from pgmpy_superstructure import COS, PERM, learn_super_structure

pytestmark = pytest.mark.filterwarnings("ignore:Maximum Likelihood optimization")


def drawn(seed, n, n_rows, density=0.5):
    rng = np.random.default_rng(seed)
    dag = random_dag(rng, n, density)
    return sample_mixed(rng, dag, n_rows), dag


def families_of(data, most):
    return [(child, parents) for child in data for parents in subsets(data.columns.drop(child), most)]


@pytest.mark.parametrize("n_rows", [150, pytest.param(1_500, marks=pytest.mark.slow)])
def test_bic_mixed_equals_statsmodels(n_rows):
    data = drawn(0, 5, n_rows)[0]
    data["x3"] *= 1 + 2 * data["x0"].cat.codes * data["x1"]  # for the regression in each group to win
    families, oracle = families_of(data, 3), mixed_bic(data)
    assert local_scores(data, "bic-mixed", families) == pytest.approx([oracle(*it) for it in families], abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_cos_equals_enumeration(seed):
    data, learner = (data := drawn(seed, 4, 200)[0]), COS(data)
    learner.estimate("bic-mixed")
    assert learner.result_.is_optimal
    assert learner.result_.score == pytest.approx(BruteForce(data, mixed_bic(data)).optimum(), abs=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cls"), [("bic-cg", BICCondGauss), ("aic-cg", AICCondGauss), ("ll-cg", LogLikelihoodCondGauss)]
)
@pytest.mark.parametrize("n_rows", [14, 200])
def test_conditional_gaussian_scores_are_pgmpys(name, cls, n_rows):
    data = drawn(1, 4, n_rows)[0]
    data[["x1", "x3"]] = data[["x1", "x3"]].apply(lambda column: (column - column.mean()) / column.std(ddof=0))
    families, theirs = families_of(data, 3 if n_rows > 14 else 2), cls(data)
    assert local_scores(data, name, families) == pytest.approx([theirs.local_score(*it) for it in families], abs=1e-5)


@pytest.mark.parametrize("size", [2, 5, 12])
def test_a_small_group_with_no_variance_earns_no_arc(size):
    values = np.random.default_rng(0).normal(size=300)
    values[:size] = 0.1
    data = pd.DataFrame({"site": (["rare"] * size + ["a", "b"] * 150)[:300], "level": values})
    assert not PERM(data).estimate("bic-mixed").edges


def test_a_measurement_can_be_the_parent_of_a_category():
    rng = np.random.default_rng(0)
    age, dose = rng.normal(size=(2, 1_000))
    data = pd.DataFrame({"age": age, "dose": dose, "ill": age + dose + rng.logistic(size=1_000) > 0})
    learner = PERM(data)
    assert set(learner.estimate("auto", return_type="pdag").edges) == {("age", "ill"), ("dose", "ill")}
    assert learner.result_.scoring_method == "bic-mixed"


def test_the_pool_search_finds_a_mixed_network():
    data, truth = drawn(0, 16, 1_500, 0.15)
    assert len(skeleton(PERM(data).estimate("auto")) ^ skeleton(truth)) <= 1


def test_skewed_columns_invent_no_arc():
    rng = np.random.default_rng(0)
    chain = np.exp(1.5 * rng.normal(size=(1_000, 6)).cumsum(axis=1) / np.sqrt(np.arange(1, 7)))
    learner = PERM(pd.DataFrame(chain))
    assert skeleton(learner.estimate("auto")) == {frozenset([v, v + 1]) for v in range(5)}
    assert learner.result_.normalised == list(range(6))
    assert skeleton(learner.estimate("bic-g", structure_prior="sparse")) != {frozenset([v, v + 1]) for v in range(5)}


def test_skewed_columns_on_a_straight_line_stay_as_they_are():
    learner = PERM(pd.DataFrame(np.random.default_rng(0).lognormal(size=(2_000, 4)).cumsum(axis=1)))
    assert skeleton(learner.estimate("auto")) == {frozenset([v, v + 1]) for v in range(3)}
    assert learner.result_.normalised == []


def test_wilks_agrees_with_manova():
    data = drawn(3, 4, 400, density=0)[0].assign(x0=pd.Categorical([0, 1, 2, 1] * 100))
    outcomes = pd.get_dummies(data["x0"], drop_first=True, dtype=float).to_numpy()
    terms = pd.get_dummies(data[["x1", "x3", "x2"]], drop_first=True, dtype=float).assign(one=1.0).to_numpy()
    theirs = MANOVA(outcomes, terms).mv_test().results["x0"]["stat"].loc["Wilks' lambda", "Pr > F"]
    assert ci_tests(data, "wilks", [("x0", "x1", ["x2", "x3"])])[1] == pytest.approx([theirs], rel=1e-3)


def test_mmpc_keeps_the_true_edges_with_wilks():
    data, truth = drawn(0, 10, 2_000, 0.2)
    assert skeleton(truth) <= skeleton(learn_super_structure(data, ci_test="wilks"))


def test_a_category_with_hundreds_of_states_gets_its_edge_and_a_warning():
    rng = np.random.default_rng(0)
    clinic = rng.integers(250, size=10_000)
    data = pd.DataFrame(rng.normal(size=(10_000, 16))).add_prefix("n").assign(clinic=pd.Categorical(clinic))
    data["cost"] = 3 * rng.normal(size=250)[clinic] + rng.normal(size=10_000)
    with pytest.warns(UserWarning, match="'clinic' have over 200 states"):
        assert list(PERM(data).estimate("auto").edges) == [("clinic", "cost")]


@pytest.mark.slow
def test_bic_points_to_auto_where_it_takes_arcs_that_bnlearn_forbids(bnlearn):
    data = bnlearn.dataset("clgaussian.test")
    with pytest.warns(UserWarning, match='measurement be the parent of a category.*scoring_method="auto"'):
        assert len(PERM(data).estimate("bic").edges) > 10
    assert len(PERM(data).estimate("auto").edges) == bnlearn.r("narcs(hc(clgaussian.test))")[0]
