import tracemalloc
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from internals import ci_tests
from oracles import discrete_data, gaussian_data, mixed_data, skeleton, subsets, uniform_data
from pgmpy import ci_tests as pgmpy_tests
from pytest import approx
from scipy import stats

from pgmpy_superstructure import learn_super_structure

# The shape of a table decides how it is counted.
TABLES = {
    "popcount": lambda: discrete_data(1, 4, 333, n_states=[2, 3, 2, 3]),
    "histogram": lambda: discrete_data(3, 3, 1500, density=1, n_states=[17, 18, 19], concentration=2),
    "by stratum": lambda: uniform_data(4, [40, 30, 35], 300),
    "over 256 states": lambda: uniform_data(5, [300, 20, 2], 700),
}


def all_questions(data):
    return [(x, y, given) for x, y in permutations(data, 2) for given in subsets(v for v in data if v not in (x, y))]


def assert_same(found, expected):
    statistics, p_values = zip(*expected, strict=True)
    assert found[0] == approx(statistics, rel=1e-7, abs=1e-7)
    assert found[1] == approx(p_values, rel=1e-6, abs=1e-290)


def by_strata(data, name, x, y, given):
    """SciPy's test, summed over the strata that occur."""
    codes = {column: series.cat.codes.to_numpy() for column, series in data.items()}
    strata = np.unique([np.zeros(len(data)), *(codes[v] for v in given)], axis=1, return_inverse=True)[1].ravel()
    statistic = freedom = 0
    for stratum in np.unique(strata):
        table = stats.contingency.crosstab(codes[x][strata == stratum], codes[y][strata == stratum]).count
        if min(table.shape) > 1:
            outcome = stats.chi2_contingency(table, lambda_={"g_sq": 0, "chi_square": 1}[name])
            statistic, freedom = statistic + outcome.statistic, freedom + outcome.dof
    return statistic, stats.chi2.sf(statistic, freedom) if freedom else 1


def mmpc_edges(data, ci_test, **options):
    return skeleton(learn_super_structure(data, "mmpc", ci_test=ci_test, **options))


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.slow
def test_mi_equals_bnlearn(bnlearn, table):
    data = TABLES[table]()
    questions, frame = all_questions(data), bnlearn.frame(data)
    assert_same(ci_tests(data, "mi", questions), [bnlearn.ci_test(frame, "mi", *question) for question in questions])


@pytest.mark.parametrize("name", ["g_sq", "chi_square"])
@pytest.mark.parametrize("table", TABLES)
def test_g_sq_and_chi_square_equal_scipy_and_pgmpy_where_it_has_an_answer(table, name):
    data = TABLES[table]()
    questions, test = all_questions(data), pgmpy_tests.get_ci_test(name, data)
    assert_same(ci_tests(data, name, questions), [by_strata(data, name, *question) for question in questions])
    with np.errstate(all="ignore"):
        answered = [question for question in questions if not np.isnan(test.run_test(*question)).any()]
    assert_same(ci_tests(data, name, answered), [test.run_test(*question) for question in answered])


@pytest.mark.parametrize(("name", "in_r"), [("g_sq", "mi"), ("chi_square", "x2")])
@pytest.mark.parametrize("n_states", [[3, 4, 3], [17, 3, 4]])
def test_g_sq_and_chi_square_equal_bnlearn_on_full_tables_beyond_2x2(bnlearn, n_states, name, in_r):
    data = uniform_data(0, n_states, 2000)
    questions, frame = all_questions(data), bnlearn.frame(data)
    assert_same(ci_tests(data, name, questions), [bnlearn.ci_test(frame, in_r, *question) for question in questions])


def test_fisher_z_equals_pgmpy_and_bnlearn(bnlearn):
    data = gaussian_data(0, 4, 60) * [1, 100, 0.01, 1] + [0, 1e4, 0, -7]
    questions, frame, test = all_questions(data), bnlearn.frame(data), pgmpy_tests.FisherZ(data)
    found = ci_tests(data, "fisher_z", questions)
    assert_same(found, [test.run_test(*question) for question in questions])
    assert_same(found, [bnlearn.ci_test(frame, "zf", *question) for question in questions])


def test_empty_strata_are_skipped(bnlearn):
    data = bnlearn.dataset("alarm")[:2000]
    rng = np.random.default_rng(0)
    questions = [(x, y, given) for x, y, *given in (rng.permutation(data.columns)[:5].tolist() for _ in range(20))]
    assert any(len(data[given].drop_duplicates()) < data[given].nunique().prod() for _, _, given in questions)
    assert_same(ci_tests(data, "g_sq", questions), [by_strata(data, "g_sq", *question) for question in questions])


@pytest.mark.parametrize("name", ["mi", "g_sq", "chi_square"])
def test_no_degrees_of_freedom_means_independent(name):
    data = pd.DataFrame({"a": [0, 1] * 20, "b": [0, 1] * 20, "copy": [0, 1] * 20, "flat": 0})
    assert_same(ci_tests(data, name, [("a", "flat", ()), ("flat", "a", ()), ("a", "b", ["copy"])]), [(0, 1)] * 3)


@pytest.mark.parametrize(("name", "right"), [("g_sq", 4.328), ("mi", 5.940)])
def test_yates_correction_follows_the_name(name, right):
    data = pd.DataFrame([(0, 0)] * 12 + [(0, 1)] * 5 + [(1, 0)] * 5 + [(1, 1)] * 12, columns=["a", "b"])
    assert ci_tests(data, name, [("a", "b", ())])[0] == approx([right], abs=5e-4)


@pytest.mark.parametrize("name", ["mi", "g_sq", "chi_square"])
def test_memory_follows_the_rows(name):
    data = uniform_data(0, [10] * 10, 200)
    x, y, *given = data
    ci_tests(data, name, [(x, y, ())])  # compiles
    tracemalloc.start()
    try:
        found = ci_tests(data, name, [(x, y, given)])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_same(found, [(0, 1)])
    assert peak < 2**24


class CalledChiSquare(pgmpy_tests.ChiSquare):
    """A subclass goes through the adapter."""


class CalledFisherZ(pgmpy_tests.FisherZ):
    pass


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("name", "cls", "make"),
    [("chi_square", CalledChiSquare, discrete_data), ("fisher_z", CalledFisherZ, gaussian_data)],
)
def test_the_adapter_and_the_compiled_test_find_the_same_edges(name, cls, make, seed):
    data = make(seed, 6, 200)
    assert mmpc_edges(data, cls(data)) == mmpc_edges(data, name) != set()


def test_a_subclass_is_called():
    class FindsNothing(pgmpy_tests.GSq):
        def is_independent(self, *arguments, **options):
            return True

    data = discrete_data(0, density=1)
    assert mmpc_edges(data, FindsNothing(data)) == set() != mmpc_edges(data, pgmpy_tests.GSq(data))


@pytest.mark.parametrize(("cls", "make"), [(pgmpy_tests.GSq, discrete_data), (pgmpy_tests.FisherZ, gaussian_data)])
def test_an_object_keeps_its_own_data(cls, make):
    data, own = make(0), make(1).iloc[:, ::-1]
    assert mmpc_edges(data, cls(own)) == mmpc_edges(own, cls(own)) != mmpc_edges(data, cls(data))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["chi_square", "g_sq", "pearsonr"])
def test_functions_of_pgmpy_estimators(name):
    from pgmpy.estimators import CITests

    data = mixed_data(400)
    data["group"] = (data["group"] == "high") + np.random.default_rng(1).normal(0, 1e-3, len(data))
    if name != "pearsonr":
        flips = np.random.default_rng(0).random((400, 3)) < [0.5, 0.15, 0.15]
        data = pd.DataFrame(np.logical_xor.accumulate(flips, axis=1), columns=data.columns)
    edges = mmpc_edges(data, getattr(CITests, name), significance_level=0.001)
    assert edges == {frozenset(["group", "dose"]), frozenset(["dose", "effect"])}


@pytest.mark.parametrize("name", ["pearsonr", "gcm", "power_divergence", "log_likelihood"])
def test_other_pgmpy_tests_by_name(name):
    make = gaussian_data if name in ("pearsonr", "gcm") else discrete_data
    data = make(0, 2, density=1).assign(noise=make(1, 1)["x0"])
    assert mmpc_edges(data, name, significance_level=0.001) == {frozenset(["x0", "x1"])}


def test_a_plain_callable_gets_names_and_the_level():
    levels = set()

    def test(X, Y, Z, significance_level):
        levels.add(significance_level)
        return {X, Y} != {"x0", "x2"}

    assert mmpc_edges(discrete_data(0), test, significance_level=0.2) == {frozenset(["x0", "x2"])}
    assert levels == {0.2}
