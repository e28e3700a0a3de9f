"""missing="keep".

Where few cells are known, chance has a say in any one table. So those tests state a rate over consecutive seeds.
"""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from internals import gap_cautions, observed
from oracles import sample_discrete, sample_gaussian, sample_mixed, skeleton
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.structure_score import BIC
from statsmodels.tools.eval_measures import aic, aicc

from pgmpy_superstructure import (
    COS,
    PERM,
    Notice,
    analyze,
    bootstrap,
    causal_discovery,
    cross_validate,
    hill_climb,
    learn_super_structure,
)

TRUTH = nx.DiGraph([("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")])
DRAWS = [sample_discrete, sample_gaussian, sample_mixed]


def with_gaps(draw, n_rows=1_500, share=0.2):
    rng = np.random.default_rng(1)
    data = draw(rng, TRUTH, n_rows)
    return data.mask(rng.random(data.shape) < share)


@pytest.mark.parametrize("cls", [PERM, COS])
@pytest.mark.parametrize("draw", DRAWS)
def test_the_graph_is_found_and_no_proof_is_claimed(draw, cls):
    data = with_gaps(draw)
    learner, before = cls(data), data.copy()
    assert skeleton(learner.estimate("auto", missing="keep")) == skeleton(TRUTH)
    assert not learner.result_.is_optimal and learner.result_.upper_bound is None
    assert data.equals(before)
    assert list(cls(data).estimate("auto", missing="keep").edges) == list(learner.result_.dag.edges)


def test_without_gaps_nothing_changes():
    data = with_gaps(sample_discrete, share=0)
    kept, plain = (causal_discovery.COS(missing=policy).fit(data).result_ for policy in ("keep", "error"))
    assert kept.is_optimal and kept.score == plain.score


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.notices("few_known_rows")
def test_drawn_cells_are_no_evidence(seed):
    """Nine in ten cells are blank, and u and v are never seen together."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(2_000, 4)), columns=list("uvwx")).mask(rng.random((2_000, 4)) < 0.9)
    data.loc[data["u"].notna(), "v"] = np.nan
    assert not PERM(data).estimate("auto", missing="keep", structure_prior={("u", "v"): 0.999}).edges


@pytest.mark.notices("serial_rows")
def test_columns_that_are_blank_together():
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 3)), columns=["treatment", "liver", "sex"])
    data = data.astype(float)
    data.loc[300:, ["treatment", "liver"]] = np.nan
    with pytest.warns(UserWarning, match="'treatment', 'liver' are often blank in the same rows"):
        assert PERM(data).estimate(missing="category").edges
    assert not PERM(data).estimate("auto", missing="keep").edges


@pytest.mark.slow
@pytest.mark.notices("soft_intervention")
def test_everything_works_together():
    data = with_gaps(sample_mixed, 600, 0.1)
    knowledge = ExpertKnowledge(forbidden_edges=[("d", "e")], required_edges=[("a", "b")])
    options = {"scoring_method": "auto", "missing": "keep", "expert_knowledge": knowledge}
    options["interventions"] = pd.DataFrame({"a": True, "d": data.index < 30})
    graphs = [bootstrap(COS, data, 10, n_jobs=1, **options).consensus, hill_climb(data, **options).dag]
    graphs += [PERM(data).estimate(super_structure=it, **options) for it in ("mmpc", TRUTH)]
    for dag in graphs:
        assert {("a", "b"), ("a", "c")} <= set(dag.edges) and not dag.has_edge("d", "e")
    assert skeleton(learn_super_structure(data, ci_test="wilks", missing="keep")) >= skeleton(TRUTH)


def test_what_cannot_work_is_refused():
    data = with_gaps(sample_discrete)
    with pytest.raises(ValueError, match="Pass a name instead"):
        PERM(data).estimate(BIC(data.dropna()), missing="keep")
    data = with_gaps(sample_gaussian)
    with pytest.raises(ValueError, match="'a', 'twice' are collinear"):
        PERM(data.assign(twice=2 * data["a"])).estimate(missing="keep")


def noise(seed, n_columns, n_rows=2_000):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("n")


def edges_of(data, **options):
    return skeleton(PERM(data).estimate("auto", missing="keep", **options))


@pytest.mark.parametrize("is_category", [False, True])
def test_a_mostly_blank_column_keeps_its_strong_edge_and_gains_no_other(is_category):
    rng, data = noise(0, 12)
    assay = 3 * data["n0"] + rng.normal(size=2_000)
    data["assay"] = ((assay > 0).astype(float) if is_category else assay).mask(rng.random(2_000) < 0.95)
    assert edges_of(data) == {frozenset(("n0", "assay"))}


@pytest.mark.parametrize("share", [0.3, 0.7, 0.9])
@pytest.mark.parametrize("direct_effect", [0, -0.5])
def test_an_edge_around_a_blank_mediator_is_found_only_if_it_is_there(share, direct_effect):
    rng, data = noise(1, 20)
    mediator = data["n0"] + rng.normal(size=2_000)
    data["y"] = mediator + direct_effect * data["n0"] + rng.normal(size=2_000)
    data["mediator"] = mediator.mask(rng.random(2_000) < share)
    expected = [("n0", "mediator"), ("mediator", "y"), *([("n0", "y")] if direct_effect else [])]
    assert edges_of(data) == set(map(frozenset, expected))


@pytest.mark.parametrize("scoring_method", ["auto", None])
@pytest.mark.notices("few_known_rows")
def test_a_column_with_three_values_survives_the_bootstrap(scoring_method):
    data = noise(0, 4, 120)[1]
    data.loc[3:, "n3"] = np.nan
    found = bootstrap(PERM, data, 30, scoring_method=scoring_method, missing="keep", n_jobs=1)
    assert found.consensus.degree["n3"] == 0


def test_copies_and_sums_are_refused_though_no_row_is_complete():
    rng, data = noise(0, 12, 1_000)
    kg = rng.lognormal(4, 1, 1_000)
    for copies, message in (
        (data.assign(kg=kg, lb=2.20462 * kg), "'kg', 'lb' are collinear"),
        (data.assign(total=data["n0"] + data["n1"]), "'n0', 'n1', 'total' are collinear"),
    ):
        with pytest.raises(ValueError, match=message):
            edges_of(copies.mask(rng.random(copies.shape) < 0.4))


@pytest.mark.notices("few_known_rows")
def test_skewness_and_outliers_are_judged_on_the_known_cells():
    rng, data = noise(0, 2)
    data["mild"] = rng.gamma(16, size=2_000)  # a skewness of 0.5, which medians in the gaps would triple
    data["strong"] = rng.gamma(1.5, size=2_000)
    data[["mild", "strong"]] = data[["mild", "strong"]].mask(rng.random((2_000, 2)) < 0.9)
    data.loc[3:, "n1"] = np.nan
    assert causal_discovery.PERM("auto", missing="keep").fit(data).result_.normalised == ["strong"]


def test_an_arc_that_there_was_no_time_to_check_is_left_out(monkeypatch):
    """The time is up once the search has ended."""
    data = with_gaps(sample_gaussian).assign(f=np.arange(1_500) % 7 + 0.5)
    data["g"] = data["f"] + np.random.default_rng(0).normal(size=1_500)
    monkeypatch.setattr(observed, "_SECONDS_OF_GRACE", -600)
    with pytest.warns(UserWarning, match="could not finish within"):
        assert edges_of(data, time_limit=500) == {frozenset("fg")}


@pytest.mark.notices("few_known_rows")
def test_a_copy_in_a_few_shared_rows_gets_a_warning():
    data = noise(0, 2, 200)[1]
    data["copy"] = (2 * data["n0"]).mask(data.index > 105)
    data.loc[:99, "n0"] = np.nan
    with pytest.warns(UserWarning, match="'n0', 'copy' are collinear in the 6 rows"):
        edges_of(data)


def nearly_empty_noise(seed, n_known):
    """Only x0 and x1 are related."""
    data = pd.DataFrame(np.random.default_rng(seed).normal(size=(80, 14))).add_prefix("x")
    data["x1"] += data["x0"]
    data.loc[n_known:, ["x4", "x5", "x6"]] = np.nan
    return data


@pytest.mark.slow
@pytest.mark.notices("few_known_rows")
@pytest.mark.parametrize(("n_known", "most_false"), [(4, 0), (6, 3), (10, 5)])
def test_a_few_known_cells_are_not_fitted_by_many_parents(n_known, most_false):
    """The false arcs are counted over ten tables, each with 36 pairs that could have one."""
    dags = [PERM(nearly_empty_noise(seed, n_known)).estimate("auto", missing="keep") for seed in range(10)]
    assert all(nx.is_directed_acyclic_graph(dag) and frozenset({"x0", "x1"}) in skeleton(dag) for dag in dags)
    n_false = [sum(bool({"x4", "x5", "x6"} & set(arc)) for arc in dag.edges) for dag in dags]
    assert sum(n_false) <= most_false and max(n_false) <= (1 if n_known < 10 else 2)


@pytest.mark.notices("few_known_rows")
@pytest.mark.parametrize("seed", range(5))
def test_nearly_collinear_draws_leave_the_graph_acyclic(seed):
    """The few known cells are almost sums of other columns, and so are the draws that are fitted to them."""
    data = nearly_empty_noise(seed, 8)
    for name, one, other in (("x4", "x7", "x8"), ("x5", "x8", "x9"), ("x6", "x9", "x7")):
        data[name] = data[one] + data[other] + data[name] / 1_000
    dag = PERM(data).estimate("auto", missing="keep")
    assert nx.is_directed_acyclic_graph(dag) and frozenset({"x0", "x1"}) in skeleton(dag)


AROUND_M = {frozenset(pair) for pair in ("am", "ay", "by", "cy", "my")}


def with_a_nearly_empty_parent(seed):
    """m is known in 18 of 500 rows."""
    data = pd.DataFrame(np.random.default_rng(seed).normal(size=(500, 5)), columns=list("abcmy"))
    data["m"] = data["a"] + 0.5 * data["m"]
    data["y"] = data["a"] + data["b"] + data["c"] + 2 * data["m"] + 0.3 * data["y"]
    data.loc[18:, "m"] = np.nan
    return data


@pytest.fixture(scope="module")
def found_around_m():
    with pytest.warns(Notice, match="'m' have fewer than 30 known cells"):
        return [edges_of(with_a_nearly_empty_parent(seed)) for seed in range(20)]


@pytest.mark.slow
def test_a_nearly_empty_parent_can_join_complete_ones(found_around_m):
    """Today's rates, which the next test shows to be too low."""
    assert all(len(AROUND_M - edges) <= 1 and {frozenset("by"), frozenset("cy")} <= edges for edges in found_around_m)
    assert found_around_m.count(AROUND_M) >= 8


@pytest.mark.slow
@pytest.mark.xfail(strict=True, raises=AssertionError, reason="About half of these tables lose a-m, m-y or a-y.")
def test_a_nearly_empty_parent_keeps_the_edges_that_its_rows_show(found_around_m):
    assert found_around_m.count(AROUND_M) >= 16


@pytest.mark.parametrize("seed", range(20))
def test_those_rows_leave_no_doubt_about_the_edges_of_m(seed):
    """So a lost edge is the search's fault. Each pays BIC, and AICc's surcharge, with 3 to spare for the prior."""
    rows = with_a_nearly_empty_parent(seed).dropna()

    def criterion(formula):
        fit = smf.ols(formula, rows).fit()
        sizes = {"nobs": len(rows), "df_modelwc": len(fit.params) + 1}
        return (aic(0, **sizes) - aicc(0, **sizes) - fit.bic) / 2

    assert criterion("m ~ a") > criterion("m ~ 1") + 3
    assert criterion("y ~ a + b + c + m") > criterion("y ~ a + b + c") + 3


@pytest.mark.parametrize(
    "learn",
    [
        lambda data: PERM(data).estimate("auto", missing="keep"),
        lambda data: bootstrap(PERM, data, 4, scoring_method="auto", missing="keep", n_jobs=1),
        lambda data: analyze(data, n_replicates=4, n_jobs=1),
        lambda data: cross_validate(PERM, data, n_folds=2, scoring_method="auto", missing="keep", n_jobs=1),
        lambda data: learn_super_structure(data, missing="keep"),
    ],
)
@pytest.mark.parametrize(("n_known", "n_warnings"), [(29, 1), (30, 0)])
@pytest.mark.notices("few_known_rows")
def test_nearly_empty_columns_are_named_once(notices, learn, n_known, n_warnings):
    learn(nearly_empty_noise(0, n_known))
    message = "Columns 'x4', 'x5', 'x6' have fewer than 30 known cells"
    assert sum(message in str(notice) for notice in notices()) == n_warnings


@pytest.mark.parametrize(("n_rows", "n_warnings"), [(10, 1), (11, 0)])
@pytest.mark.notices("few_known_rows")
def test_one_blank_in_a_very_short_table_is_named(notices, n_rows, n_warnings):
    data = pd.DataFrame(np.random.default_rng(7).normal(size=(n_rows, 4)), columns=list("abcy"))
    data.loc[0, "y"] = np.nan
    edges_of(data)
    assert sum("Columns 'y' have fewer than" in str(notice) for notice in notices()) == n_warnings


@pytest.mark.parametrize(
    ("n_known", "n_shared", "n_warnings"), [(120, 0, 1), (120, 49, 1), (120, 50, 0), (60, 30, 0), (40, 29, 1)]
)
@pytest.mark.notices("few_known_rows")
def test_columns_that_are_seldom_known_together_are_named(notices, n_known, n_shared, n_warnings):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 3)), columns=list("abc"))
    first_of_c = n_known - n_shared
    data["a"] = data["a"].iloc[:n_known]
    data["c"] = data["c"].iloc[first_of_c : first_of_c + n_known]
    edges_of(data)
    assert sum("columns ('a', 'c') are known together" in str(notice) for notice in notices()) == n_warnings


def test_merged_cohorts_are_named_though_one_fills_the_limit_on_paired_columns(monkeypatch):
    monkeypatch.setattr(gap_cautions, "_MOST_COLUMNS_PAIRED", 2)
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 3)), columns=list("abc"))
    data.loc[100:, ["a", "b"]] = np.nan
    data.loc[:99, "c"] = np.nan
    with pytest.warns(UserWarning, match=r"columns \('a', 'c'\), \('b', 'c'\) are known together"):
        edges_of(data)


@pytest.mark.notices("few_known_rows")
@pytest.mark.parametrize("seed", range(5))
def test_the_strongest_parent_stays_where_the_rows_allow_only_a_few(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(200, 10))).add_prefix("x")
    data["y"] = data["x0"] + 0.05 * rng.normal(size=200)
    data.loc[8:, "y"] = np.nan
    assert frozenset({"x0", "y"}) in edges_of(data)


def test_the_surcharge_for_few_rows_is_that_of_aicc():
    plain, corrected = (criterion(llf=0, nobs=12, df_modelwc=5) for criterion in (aic, aicc))
    assert observed._small_sample_correction(12, n_parents=3) == pytest.approx((corrected - plain) / 2)


@pytest.mark.notices("few_known_rows", "too_many_parents")
@pytest.mark.parametrize("seed", range(5))
def test_a_strong_arc_outlasts_weak_ones_on_few_shared_rows(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(30, 15))).add_prefix("x")
    data["x1"] = data["x0"] + 0.2 * data["x1"]
    assert frozenset({"x0", "x1"}) in edges_of(data.mask(rng.random(data.shape) < 0.3))


def test_one_blank_in_a_short_table_costs_no_strong_arc():
    """So few rows may not tell which of the four columns is the sum, even without a blank."""
    n_right = 0
    for seed in range(10):
        data = pd.DataFrame(np.random.default_rng(seed).normal(size=(14, 4)), columns=list("abcy"))
        data["y"] = data["a"] + data["b"] + data["c"] + 0.05 * data["y"]
        data.loc[0, "y"] = np.nan
        dag = PERM(data).estimate("auto", missing="keep")
        assert set(dag.edges) == set(PERM(data.dropna()).estimate("auto").edges)
        n_right += sorted(dag.predecessors("y")) == ["a", "b", "c"]
    assert n_right >= 8


@pytest.mark.notices("few_known_rows")
@pytest.mark.parametrize("seed", range(5))
def test_ten_known_cells_are_enough_for_a_strong_edge(seed):
    data = nearly_empty_noise(seed, 10)
    data["x4"] = data["x9"] + 0.2 * data["x4"]
    assert frozenset({"x4", "x9"}) in edges_of(data)
