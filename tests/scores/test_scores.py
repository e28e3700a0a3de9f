import math

import numpy as np
import pandas as pd
import pytest
from internals import local_scores, subsample_scores
from oracles import (
    DISCRETE_SCORES,
    GAUSSIAN_SCORES,
    BruteForce,
    digits,
    discrete_data,
    gaussian_data,
    graph_score,
    mixed_data,
    subsets,
    textbook_score,
    uniform_data,
)
from pgmpy import structure_score as pgmpy_scores
from pytest import approx

from pgmpy_superstructure import COS, PERM, Notice

# The shape of a table decides how it is counted.
TABLES = {
    "popcount": lambda: discrete_data(1, 4, 333, n_states=[2, 3, 2, 3]),
    "popcount, whole words": lambda: discrete_data(2, 4, 128, n_states=[2, 2, 2, 2]),
    "histogram": lambda: discrete_data(3, 3, 1500, density=1, n_states=[17, 18, 19], concentration=2),
    "by stratum": lambda: uniform_data(4, [40, 30, 35, 3], 150),
    "over 256 states": lambda: uniform_data(5, [300, 257, 2], 700),
}


def all_families(data):
    return [(child, parents) for child in data for parents in subsets(v for v in data if v != child)]


def solved(data, scoring_method="bic", **options):
    learner = COS(data)
    learner.estimate(scoring_method, super_structure="complete", **options)
    return learner.result_


def assert_optimal_for(scorer, result):
    score = lambda child, parents: scorer.local_score(child, tuple(sorted(parents)))  # noqa: E731
    assert graph_score(score, result.dag) == approx(BruteForce(result.dag, score).optimum(), abs=1e-5)
    assert result.score == approx(graph_score(score, result.dag), abs=1e-5)


@pytest.mark.parametrize("name", DISCRETE_SCORES)
@pytest.mark.parametrize("table", TABLES)
def test_discrete_scores_equal_bnlearn_and_the_textbook(bnlearn, table, name):
    data = TABLES[table]()
    families, frame = all_families(data), bnlearn.frame(data)
    scores, textbook = local_scores(data, name, families, equivalent_sample_size=3), textbook_score(data, name, 3)
    assert scores == approx([textbook(*family) for family in families], rel=1e-10)
    assert scores == approx([bnlearn.local_score(frame, name, *family, 3) for family in families], rel=1e-8)


@pytest.mark.parametrize("name", DISCRETE_SCORES)
@pytest.mark.parametrize("n_rows", [7_001, 70_001])
def test_extensions_that_share_a_histogram_equal_the_textbook(name, n_rows):
    """A child of 17 states rules out popcounts. The widest extension is too wide to share, and parts the others."""
    data = discrete_data(6, 9, n_rows, n_states=[17, 3, 2, 2, 3, 40, 2, 4, 5])
    child, *others = data
    bases = [(), tuple(others[:1]), tuple(others[:2])]
    families = [(child, (*base, extra)) for base in bases for extra in others if extra not in base]
    textbook = textbook_score(data, name, 3)
    scores = local_scores(data, name, families, equivalent_sample_size=3)
    assert scores == approx([textbook(*family) for family in families], rel=1e-10)


@pytest.mark.parametrize("name", ["bic-d", "aic-d", "ll-d"])
@pytest.mark.parametrize("table", TABLES)
def test_likelihood_scores_equal_pgmpy(table, name):
    data = TABLES[table]()
    families, scorer = all_families(data)[::2], pgmpy_scores.get_scoring_method(name, data)
    assert local_scores(data, name, families) == approx([scorer.local_score(*family) for family in families])


@pytest.mark.parametrize("name", ["bdeu", "bds", "k2"])
@pytest.mark.parametrize("n_states", [[2, 3, 2], [17, 2, 3]])
def test_dirichlet_scores_equal_pgmpy_when_every_configuration_occurs(n_states, name):
    data = uniform_data(0, n_states, 2000)
    families, scorer = all_families(data), pgmpy_scores.get_scoring_method(name, data)
    assert local_scores(data, name, families) == approx([scorer.local_score(*family) for family in families], rel=1e-9)


@pytest.mark.parametrize("name", DISCRETE_SCORES)
def test_more_configurations_than_rows(name):
    data = uniform_data(0, [2, 3, 900, 700, 5, 800, 4], 1000)
    data = pd.concat([data, data[:300], data[:100].assign(x0=1)]).astype("category")
    families, textbook = all_families(data)[::7], textbook_score(data, name)
    assert local_scores(data, name, families) == approx([textbook(*family) for family in families], rel=1e-9, abs=1e-8)


def test_averaged_bdeu_is_right_where_counts_are_large_and_table_sizes_collide():
    """Tables of 2 and of 253 cells share one slot of tabulated terms."""
    data = uniform_data(0, [2, 11, 23, 3], 3000)
    families, textbook = all_families(data) * 2, textbook_score(data, "bdeu-averaged")
    assert local_scores(data, "bdeu-averaged", families) == approx(
        [textbook(*family) for family in families], rel=1e-10
    )


def test_auto_charges_a_subsample_in_full_and_rules_out_a_vast_table():
    data = uniform_data(0, [2, 3, 20, 20, 20], 100).astype("category")
    families = [("x0", []), ("x0", ["x1"]), ("x2", ["x0", "x3"])]
    averaged = local_scores(data, "bdeu-averaged", families)
    *scores, vast = subsample_scores(data, [*families, ("x2", ["x3", "x4"])], 0.8)
    assert scores == approx(averaged) and vast == -np.inf


@pytest.mark.parametrize("name", GAUSSIAN_SCORES)
def test_gaussian_scores_equal_pgmpy(name):
    data = gaussian_data(0, 4, 80) * [1, 100, 0.01, 1] + [0, 1e4, 0, -7]
    families, scorer = all_families(data), pgmpy_scores.get_scoring_method(name, data)
    assert local_scores(data, name, families) == approx([scorer.local_score(*family) for family in families])


@pytest.mark.parametrize("name", GAUSSIAN_SCORES)
def test_gaussian_scores_equal_bnlearn_but_for_its_unbiased_variance(bnlearn, name):
    data = gaussian_data(1, 4, 50)
    families, frame, n = all_families(data), bnlearn.frame(data), len(data)
    for (child, parents), score in zip(families, local_scores(data, name, families), strict=True):
        p = len(parents) + 1  # bnlearn divides the squared residuals by n - p, and pgmpy by n
        assert score + n / 2 * math.log(1 - p / n) + p / 2 == approx(bnlearn.local_score(frame, name, child, parents))


@pytest.mark.parametrize(("name", "right"), [("k2", -4.6821), ("bds", -4.6568)])
def test_an_unseen_parent_configuration_adds_nothing(bnlearn, name, right):
    data = digits("000 011 102 001")
    assert local_scores(data, name, [("c", "ab")]) == approx([right], abs=5e-5)
    assert bnlearn.local_score(bnlearn.frame(data), name, "c", ["a", "b"]) == approx(right, abs=5e-5)


@pytest.mark.parametrize(("name", "right"), [("bdeu", -4.2891), ("bic-d", -4.1589)])
def test_declared_states_count(bnlearn, name, right):
    data = digits("00 01 11 11")
    assert local_scores(data, name, [("b", "a")], state_names={"b": list("012")}) == approx([right], abs=5e-5)
    frame = bnlearn.frame(data.astype({"b": pd.CategoricalDtype(list("012"))}))
    assert bnlearn.local_score(frame, name, "b", ["a"]) == approx(right, abs=5e-5)


def test_unused_categories_do_not_count():
    data = digits("00 01 11 11").astype({"b": pd.CategoricalDtype(list("012"))})
    assert local_scores(data, "bic-d", [("b", "a")]) == approx([-2.7726], abs=5e-5)


@pytest.mark.parametrize(("name", "n_states", "n_parents"), [("bic-d", 4, 32), ("bdeu", 10, 16)])
def test_vast_parent_sets_neither_overflow_nor_cancel(name, n_states, n_parents):
    data = uniform_data(0, [n_states] * (n_parents + 1), 100)
    child, *parents = data
    # Each row has a configuration of its own.
    right = {"bic-d": -math.log(100) / 2 * 3 * 4**32, "bdeu": -100 * math.log(10)}[name]
    assert local_scores(data, name, [(child, parents)]) == approx([right])


def test_the_name_bds_has_no_structure_prior():
    data = discrete_data(0, 4)
    result = solved(data, "bds")
    assert result.dag.number_of_edges() > 0
    assert result.score == approx(graph_score(textbook_score(data, "bds"), result.dag), abs=1e-6)


@pytest.mark.parametrize(
    ("data", "name"), [(discrete_data(0, 3), "bic-d"), (gaussian_data(0, 3), "bic-g"), (mixed_data(), "bic-cg")]
)
@pytest.mark.notices("score_quirk")
def test_bic_is_the_one_for_the_data_type(data, name):
    result = solved(data)
    assert result.scoring_method == name
    assert_optimal_for(pgmpy_scores.get_scoring_method(name, data), result)


@pytest.mark.parametrize("name", ["aic-cg", "ll-cg", "BIC-CG"])
def test_conditional_gaussian_scores_by_name(name):
    data = mixed_data()
    assert_optimal_for(pgmpy_scores.get_scoring_method(name, data), solved(data, name))


def test_a_subclass_is_called_and_not_pruned_as_its_base():
    class WantsThreeParents(pgmpy_scores.BIC):
        def _local_score(self, variable, parents):
            return super()._local_score(variable, parents) + 10_000 * (variable == "x0" and len(parents) == 3)

    data = uniform_data(0, [4] * 4, 30)
    result = solved(data, WantsThreeParents(data))
    assert set(result.dag.pred["x0"]) == {"x1", "x2", "x3"}
    assert_optimal_for(WantsThreeParents(data), result)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["BIC", "BDeu", "BICGauss"])
def test_scores_of_pgmpy_estimators(name):
    from pgmpy import estimators

    data = gaussian_data(0, 3, density=1) if name == "BICGauss" else discrete_data(0, 3, density=1)
    result = solved(data, getattr(estimators, name)(data))
    assert_optimal_for(getattr(pgmpy_scores, name)(data), result)


class ScoreOf:
    def __init__(self, function):
        self.local_score = function


def test_any_object_with_local_score():
    wanted = {"x0": {"x1", "x2"}, "x1": {"x2"}, "x2": set()}
    result = solved(uniform_data(0, [2] * 3, 20), ScoreOf(lambda child, parents: set(parents) == wanted[child]))
    assert {child: set(result.dag.pred[child]) for child in wanted} == wanted
    assert result.score == 3


@pytest.mark.parametrize("value", [math.nan, -math.inf])
def test_a_family_without_a_score_is_never_chosen(value):
    scorer = ScoreOf(lambda child, parents: value if "x0" in parents else len(parents))
    result = solved(uniform_data(0, [2] * 3, 20), scorer)
    assert (result.score, result.dag.out_degree("x0")) == (3, 0)


def test_an_infinite_score_is_an_error_that_names_the_family():
    scorer = ScoreOf(lambda child, parents: math.inf if (child, parents) == ("x1", ("x0",)) else 0)
    with pytest.raises(ValueError, match="'x1' given 'x0'"):
        solved(uniform_data(0, [2] * 3, 20), scorer)


@pytest.mark.parametrize(("name", "make"), [("bic-d", discrete_data), ("aic-g", gaussian_data)])
def test_an_object_keeps_its_own_data(name, make):
    own = make(1, 5, 200).iloc[:, ::-1]  # other rows, another order and a spare column
    scorer = pgmpy_scores.get_scoring_method(name, own)
    assert_optimal_for(scorer, solved(make(0, 4), scorer))


def test_an_object_keeps_its_own_states_and_parameters():
    data = discrete_data(0, 4)
    result = solved(data, pgmpy_scores.BDeu(data, equivalent_sample_size=2.5, state_names={"x1": list(range(7))}))
    assert result.score == approx(BruteForce(data, textbook_score(data, "bdeu", 2.5, {"x1": 7})).optimum(), abs=1e-5)


def test_an_object_on_other_columns_is_refused():
    data = discrete_data(0, 3)
    with pytest.raises(ValueError, match="lacks columns 'x2'"):
        solved(data, pgmpy_scores.BIC(data[["x0", "x1"]]))


@pytest.mark.parametrize("name", ["K2", "BDs"])
def test_faulty_pgmpy_objects_are_called_as_they_are_with_one_warning(name):
    data = digits("000 011 102 001 " * 5)
    scorer = getattr(pgmpy_scores, name)(data)
    with pytest.warns(Notice) as caught:
        result = solved(data, scorer)
    [warning] = [warning for warning in caught if warning.category is Notice]
    assert name in str(warning.message)
    assert "unseen" in str(warning.message)
    assert warning.filename == __file__
    assert result.score == approx(scorer.score(result.dag))  # with the structure prior of BDs


@pytest.mark.notices("score_quirk")
def test_mixed_data_with_every_default():
    data = mixed_data()
    score = pgmpy_scores.BICCondGauss(data).local_score
    assert graph_score(score, PERM(data).estimate("bic")) == approx(BruteForce(data, score).optimum())


@pytest.mark.notices("score_quirk")
def test_arcs_that_rest_on_a_rare_state_are_flagged():
    rng = np.random.default_rng(0)
    group = ["rare"] * 2 + list(rng.choice(["a", "b"], 98))
    with pytest.warns(UserWarning, match="may be spurious"):
        PERM(pd.DataFrame({"group": group, "x": rng.normal(size=100), "y": rng.normal(size=100)})).estimate("bic")


@pytest.mark.notices("chance_arcs")
def test_more_gaussian_columns_than_rows():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 30)))
    learner = PERM(data)
    dag = learner.estimate("bic", super_structure="complete", max_indegree=2)
    assert learner.result_.score == approx(graph_score(textbook_score(data, "bic-g"), dag))
