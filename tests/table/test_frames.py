import copy
import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import BruteForce, digits, discrete_data, gaussian_data, mixed_data, skeleton, textbook_score
from pgmpy.base import DAG
from pgmpy.ci_tests import GSq
from pgmpy.structure_score import BIC, K2
from pytest import approx

from pgmpy_superstructure import COS, PERM, hill_climb, learn_super_structure

WARDS = pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})
KINDS = {
    "discrete": discrete_data(0, 3, density=1),
    "gaussian": gaussian_data(0, 3, density=1),
    "mixed": mixed_data(60),
}


def solved(data, state_names=None, **options):
    learner = COS(data, state_names)
    learner.estimate(**{"scoring_method": "bic", "super_structure": "complete"} | options)
    return learner.result_


def optimum(data, name="bic-d", **options):
    return approx(BruteForce(data, textbook_score(data, name, **options)).optimum(), abs=1e-5)


def with_gaps():
    """An independent pair with 12 of 40 cells blank in one column."""
    data = digits("00 01 10 11 " * 10)
    data.loc[:11, "b"] = None
    return data


@pytest.mark.parametrize(
    "dtype", [int, "uint8", "Int64", float, "float32", "Float64", bool, "boolean", str, "string", object, "category"]
)
def test_whole_numbers_bools_and_text_are_categories(dtype):
    learner = COS(WARDS.astype({"icu": dtype}))
    assert learner.estimate("bic").number_of_edges() == 1
    assert (learner.result_.scoring_method, learner.result_.score) == ("bic-d", optimum(WARDS))


@pytest.mark.parametrize(
    "labels", [[1, "1", 2.5], [(0, 1), (1, 0), (1, 1)], list(pd.interval_range(0, 3)), ["", " ", "é"], [-1, 2**62, 0]]
)
def test_any_hashable_states(labels):
    assert solved(WARDS.assign(ward=pd.Series(labels * 30, dtype=object))).score == optimum(WARDS)


def test_a_many_valued_whole_number_column_is_named_in_a_warning():
    data = WARDS.assign(age=np.arange(90) % 45)
    with pytest.warns(UserWarning, match="'age'") as caught:
        result = solved(data)
    assert len(caught) == 1
    assert "ward" not in str(caught[0].message)
    assert result.score == solved(data.astype("category")).score == optimum(data)


def test_a_gaussian_score_reads_whole_numbers_as_numbers():
    data = (gaussian_data(0, 3) * 10).round().astype(int)
    assert solved(data, scoring_method="bic-g").score == optimum(data, "bic-g")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "names",
    [[2, 0, 1], ["M. Work", "a + b", "<140"], [("a", 1), ("a", 2), ("b", 1)], [1.5, "x", frozenset([1])]],
    ids=["numbers", "spaces", "tuples", "assorted"],
)
def test_any_hashable_column_names(names, kind):
    data, options = KINDS[kind], {"super_structure": "mmpc", "max_cond_vars": 0}
    renamed, new = data.set_axis(pd.Index(names), axis=1), dict(zip(data, names, strict=True))
    plain, result = solved(data), solved(renamed)
    assert list(result.dag) == names
    assert set(result.dag.edges) == {(new[u], new[v]) for u, v in plain.dag.edges} != set()
    if kind != "mixed":  # its test fits random forests, which is slow
        assert set(PERM(renamed).estimate(return_type="pdag", **options)) == set(names)


def test_the_row_index_does_not_matter():
    data = with_gaps().assign(c=list("xy") * 20)
    assert solved(data.set_axis([7] * 40), missing="drop").score == optimum(data.dropna())


@pytest.mark.parametrize("learn", [COS, PERM, hill_climb, learn_super_structure])
def test_duplicate_column_names_are_named(learn):
    with pytest.raises(ValueError, match="Duplicate column names: 'dose'"):
        learn(discrete_data(0, 3).set_axis(["dose", "age", "dose"], axis=1))


def test_missing_values_can_be_an_error_that_names_columns_and_remedies():
    with pytest.raises(ValueError, match=r"Columns 'b' .*\"drop\".* 28 .*\"category\""):
        solved(with_gaps(), missing="error")


def test_dropping_rows_invents_no_edge():
    result = solved(with_gaps(), missing="drop")
    assert result.dag.number_of_edges() == 0
    assert result.score == optimum(with_gaps().dropna())


@pytest.mark.parametrize("dtype", [object, "category", "string", float, "Int64"])
def test_a_blank_as_a_category(dtype):
    data = WARDS.assign(ward=WARDS["ward"].astype("Int64").mask(WARDS["ward"] == 2).astype(dtype))
    assert solved(data, missing="category").score == optimum(WARDS)


def test_gaps_in_continuous_data():
    data = gaussian_data(0, 3)
    data.loc[:9, "x1"] = np.nan
    assert solved(data, missing="drop").score == optimum(data.dropna(), "bic-g")
    with pytest.raises(ValueError, match="'x1' is continuous"):
        solved(data, missing="category")


def test_the_missing_policy_reaches_compiled_objects_and_refuses_others():
    data = with_gaps()
    assert solved(data, scoring_method=BIC(data), missing="drop").score == optimum(data.dropna())
    assert solved(data, scoring_method=BIC(data), missing="category").score == optimum(data.fillna("blank"))
    with pytest.raises(ValueError, match="own data has missing values in 'b'"):
        solved(data, scoring_method=K2(data), missing="drop")


def test_a_state_called_none_stays_a_state():
    data = pd.read_csv(io.StringIO("pain,icu\n" + "None,0\nNA,1\nnan,0\n" * 30), keep_default_na=False)
    assert COS(data).state_names["pain"] == ["NA", "None", "nan"]
    assert solved(data).score == optimum(WARDS)


@pytest.mark.parametrize("options", [{}, {"super_structure": "mmpc"}, {"scoring_method": "bic-cg"}])
def test_collinear_columns_are_named(options):
    data = gaussian_data(0, 4)
    with pytest.raises(ValueError, match="Columns 'x1', 'v' are collinear"):
        solved(data.assign(v=2 * data["x1"]), **options)
    with pytest.raises(ValueError, match="Columns 'x0', 'x2', 'v' are collinear"):
        solved(data.assign(v=data["x0"] - 3 * data["x2"] + 1), **options)


@pytest.mark.parametrize("value", ["same", 1, 0.1])
@pytest.mark.parametrize("kind", KINDS)
def test_a_constant_column_changes_nothing(kind, value):
    plain, result = solved(KINDS[kind]), solved(KINDS[kind].assign(flat=value))
    assert result.dag.degree("flat") == 0
    assert skeleton(result.dag) == skeleton(plain.dag)
    assert result.score == approx(plain.score)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_extreme_units(scale):
    data = gaussian_data(0, 4)
    assert solved(data * scale).score + data.size * np.log(scale) == approx(solved(data).score)


@pytest.mark.parametrize("cls", [COS, PERM])
def test_a_single_column(cls):
    learner = cls(WARDS[["ward"]])
    assert list(learner.estimate(refine=True)) == ["ward"]
    assert learner.result_.score == optimum(WARDS[["ward"]])


@pytest.mark.parametrize("empty", [[], (), set(), nx.Graph()])
@pytest.mark.parametrize("cls", [COS, PERM])
def test_an_empty_super_structure_allows_no_edge(cls, empty):
    dag = cls(WARDS).estimate(super_structure=empty)
    assert (list(dag), list(dag.edges)) == (["ward", "icu"], [])


@pytest.mark.parametrize("form", [list, set, iter, np.array, nx.Graph, nx.DiGraph, nx.MultiGraph, DAG])
def test_a_super_structure_is_undirected_in_any_form(form):
    data, pairs = gaussian_data(0, 4, density=1), [("x1", "x0"), ("x1", "x2"), ("x1", "x3")]
    result = solved(data, super_structure=form(pairs))
    assert skeleton(result.super_structure) == set(map(frozenset, pairs))
    assert result.score == approx(BruteForce(data, textbook_score(data, "bic-g"), nx.Graph(pairs).has_edge).optimum())


def test_declared_states():
    declared = {"ward": [4, 3, 2, 1]}
    assert COS(WARDS, declared).state_names == {"ward": [4, 3, 2, 1], "icu": [0, 1]}
    assert solved(WARDS, declared, scoring_method="bdeu").score == optimum(WARDS, "bdeu", n_states={"ward": 4})


@pytest.mark.parametrize(
    ("state_names", "message"),
    [({"wards": [1]}, "Did you mean 'ward'"), ({"ward": [1, 2]}, "'ward' holds 3"), ({"icu": [0, 1, 1]}, "twice")],
)
def test_bad_state_names(state_names, message):
    with pytest.raises(ValueError, match=message):
        solved(WARDS, state_names)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (WARDS[:1], {}, "at least 2"),
        (WARDS[[]], {}, "0 columns"),
        (WARDS.set_axis(["ward", None], axis=1), {}, "name is missing"),
        (WARDS.assign(bad=None), {"missing": "category"}, "'bad' hold only missing"),
        (WARDS.assign(bad=[1] + [None] * 89), {"missing": "drop"}, "leaves 1 row.*'bad'"),
        (WARDS.assign(bad=pd.date_range("2020", periods=90)), {"scoring_method": "bdeu"}, "'bad' holds dates"),
        (WARDS.assign(bad=[[1], [2]] * 45), {}, "'bad' holds values that cannot be states"),
        (WARDS.assign(bad=[np.inf, 0.5] * 45), {}, "'bad' holds infinite"),
        (pd.DataFrame({"bad": np.arange(2002) % 1001}), {}, "'bad' has 1,001 distinct"),
        (mixed_data(), {"scoring_method": "bdeu"}, "'dose' is continuous"),
        (mixed_data(), {"scoring_method": "bic-g"}, "'group' holds categories"),
        (WARDS, {"scoring_method": "k2", "ci_test": "fisher_z", "super_structure": "mmpc"}, "discrete.*continuous"),
    ],
)
def test_unusable_frames_are_refused_with_the_reason(data, options, message):
    with pytest.raises(ValueError, match=message):
        solved(data, **options)


@pytest.mark.parametrize("state_names", [["ward"], {"ward": 3}])
def test_state_names_of_the_wrong_type_are_named(state_names):
    with pytest.raises((TypeError, ValueError), match="state_names"):
        solved(WARDS, state_names)


def test_data_must_be_a_frame():
    with pytest.raises(TypeError, match="DataFrame"):
        COS("wards.csv")


BAD_OPTIONS = {
    "scoring_method": ["bik", "", BIC, 3],
    "ci_test": ["gsq", GSq, 3],
    "super_structure": ["full", None, 3, ["ward", "icu"], [("ward", "ward")], [("ward", "ICU")], nx.path_graph(2)],
    "equivalent_sample_size": [0, -1, np.inf, np.nan, "10"],
    "significance_level": [0, 1, np.nan, None],
    "max_cond_vars": [-1, 1.5],
    "max_indegree": [-1, 1.5, True, "2"],
    "method": ["fast", None],
    "refine": ["no", None],
    "missing": ["impute", None],
    "time_limit": [0, -1, np.nan, "1"],
    "return_type": ["graph"],
    "n_jobs": [0, 1.5],
    "random_state": [-1, "seed"],
    "show_progress": ["no"],
}


@pytest.mark.parametrize(("option", "value"), [(name, value) for name in BAD_OPTIONS for value in BAD_OPTIONS[name]])
def test_a_bad_option_is_named(option, value):
    with pytest.raises((ValueError, TypeError), match=option):
        COS(WARDS).estimate(**{option: value})


@pytest.mark.parametrize(("cls", "method"), [(COS, "swap"), (PERM, "dp")])
def test_each_estimator_has_its_own_methods(cls, method):
    with pytest.raises(ValueError, match="method"):
        cls(WARDS).estimate(method=method)


def test_numpy_numbers_are_good_options():
    options = {"max_indegree": np.int64(1), "n_jobs": np.int64(2), "random_state": np.int32(1), "refine": np.True_}
    result = solved(WARDS, scoring_method="bdeu", equivalent_sample_size=np.float32(2), **options)
    assert result.score == optimum(WARDS, "bdeu", equivalent_sample_size=2)


@pytest.mark.parametrize("options", [{"equivalent_sample_size": 1}, {"significance_level": 0.1}, {"ci_test": "g_sq"}])
def test_an_option_without_effect_is_named_in_a_warning(options):
    with pytest.warns(UserWarning, match=f"{next(iter(options))}.*no effect"):
        solved(WARDS, **options)


@pytest.mark.parametrize("cls", [COS, PERM])
@pytest.mark.parametrize("kind", KINDS)
def test_the_callers_objects_are_unchanged(kind, cls):
    data = KINDS[kind].assign(extra=np.resize([1, 2, None], len(KINDS[kind])) if kind == "discrete" else 1)
    graph, state_names = nx.path_graph(data.columns[:3]), {"extra": [3, 2, 1]}
    before = copy.deepcopy((data, graph, state_names))
    cls(data, state_names).estimate(super_structure=graph, missing="drop", refine=True)
    pd.testing.assert_frame_equal(data, before[0])
    assert nx.utils.graphs_equal(graph, before[1])
    assert state_names == before[2]
