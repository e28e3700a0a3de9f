"""Rows that belong together, and batches."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from internals import (
    Normal,
    Regression,
    auto_families_in,
    auto_scores,
    fit_node,
    held_out_loss,
    intraclass_correlation,
    pipeline,
)
from survey import auto_kinds

from pgmpy_superstructure import COS, PERM, analyze, bootstrap, hill_climb

QUIET = {"n_jobs": 1, "show_progress": False}
PATIENTS = np.repeat(np.arange(60), 10)


def visits(seed, n_traits=20):
    """Independent traits of patients, and a dose that acts on a level at each visit."""
    rng = np.random.default_rng(seed)
    traits = {f"trait{at}": rng.normal(size=60)[PATIENTS] for at in range(n_traits)}
    traits |= {name: values > 0 for name, values in list(traits.items())[::2]}
    dose = rng.normal(size=600)
    level = 0.4 * dose + rng.normal(size=60)[PATIENTS] + rng.normal(size=600)
    return pd.DataFrame(traits | {"dose": dose, "level": level, "patient": PATIENTS})


@pytest.mark.parametrize("learner", [COS, PERM])
def test_traits_get_no_false_edges_and_visits_keep_the_true_one(learner):
    n_false = 0
    for seed in range(5):
        dag = learner(visits(seed)).estimate("auto", groups="patient")
        assert "patient" not in dag and dag.to_undirected().has_edge("dose", "level")
        n_false += dag.number_of_edges() - 1
    assert n_false <= 5


@pytest.mark.parametrize("scoring_method", ["bic-g", "bic-mixed"])
@given(st.integers(0, 10**6), st.floats(0.1, 0.5))
def test_repeated_rows_have_the_evidence_of_single_ones(scoring_method, seed, slope):
    rng = np.random.default_rng(seed)
    first = rng.normal(size=60)
    single = pd.DataFrame({"a": first, "b": slope * first + rng.normal(size=60)})
    gain = -30 * math.log1p(-(single["a"].corr(single["b"]) ** 2)) - math.log(60) / 2
    repeated = single.iloc[PATIENTS].assign(patient=PATIENTS)
    best, empty = (hill_climb(repeated, scoring_method, groups="patient", max_indegree=most) for most in (1, 0))
    assert best.score - empty.score == pytest.approx(10 * max(0, gain), abs=1e-6)


def test_groups_of_one_row_change_nothing():
    data = visits(0, 4).drop(columns="patient").sample(frac=1, random_state=0)
    plain = hill_climb(data, "auto")
    grouped = hill_climb(data.assign(row=range(600)), "auto", groups="row")
    assert grouped.score == pytest.approx(plain.score) and set(grouped.dag.edges) == set(plain.dag.edges)


def test_the_fit_and_the_score_choose_one_form():
    """The score refunds the surcharge on the straight terms, which the arcs pay instead."""
    data = visits(1, 4)
    families = [("trait1", ["trait0", "trait2"]), ("trait0", ["trait1"]), ("level", ["dose", "trait0"])]
    n_straight = [4, 2, 4]
    scores = auto_scores(data, families, groups="patient")
    for score, n, case in zip(scores, n_straight, auto_families_in(data, families, groups="patient"), strict=True):
        family, values, weights = case
        node = fit_node(family, values, weights, smoothing=0, is_mixed=True)
        refund = (family.column.clustering.penalty_factor(600) - 1) * math.log(600) / 2 * n
        assert score == pytest.approx(node.bic(node.family, values, weights) + refund, abs=0.01)


def test_the_intraclass_correlation_equals_a_mixed_models():
    data = visits(2, 0)
    fit = smf.mixedlm("level ~ 1", data, groups="patient").fit()
    between = fit.cov_re.iloc[0, 0]
    expected = between / (between + fit.scale)
    assert intraclass_correlation(data["level"].to_numpy(), PATIENTS) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("scoring_method", ["auto", "bic-mixed"])
def test_the_bootstrap_takes_whole_groups(monkeypatch, scoring_method):
    sizes = []
    search = pipeline.search

    def watched(given, runtime):
        sizes.append(np.bincount(given.table.clusters, minlength=60))
        return search(given, runtime)

    monkeypatch.setattr(pipeline, "search", watched)
    bootstrap(PERM, visits(0, 2), 3, scoring_method=scoring_method, groups="patient", **QUIET)
    assert all((own % 10 == 0).all() and (own == 0).any() for own in sizes[:3])


@pytest.mark.notices("useless_predictor")
def test_no_patient_is_on_both_sides_of_a_fold():
    data = visits(0, 6).assign(outcome=np.random.default_rng(9).normal(size=60)[PATIENTS])
    scores = analyze(data, target="outcome", groups="patient", n_replicates=0, **QUIET).validation["rmse"]
    assert scores.min() > 0.95 * data["outcome"].std() and scores.max() < 1.2 * data["outcome"].std()


def test_the_predictor_leaves_out_whole_groups():
    data = visits(0, 6)
    terms = np.column_stack([np.ones(600), data.filter(like="trait").astype(float)])
    outcomes = data["level"].to_numpy()
    penalties = np.append(0, np.full(6, 3.0))
    errors = []
    for fold in range(10):
        is_held = fold == PATIENTS % 10
        kept = terms[~is_held]
        coefficients = np.linalg.solve(kept.T @ kept + np.diag(penalties), kept.T @ outcomes[~is_held])
        errors += list(outcomes[is_held] - terms[is_held] @ coefficients)
    regression = Regression(terms, Normal(outcomes), tolerance=1e-10)
    assert held_out_loss(regression.fit(penalties), PATIENTS) == pytest.approx(300 * np.log(np.mean(np.square(errors))))


def test_an_edges_interval_counts_patients_and_not_rows():
    rng = np.random.default_rng(0)
    first = rng.normal(size=60)
    single = pd.DataFrame({"a": first, "b": first + rng.normal(size=60)})
    expected = analyze(single, n_replicates=0).edges[["low", "high"]]
    found = analyze(single.iloc[PATIENTS].assign(id=PATIENTS), groups="id", n_replicates=0).edges[["low", "high"]]
    np.testing.assert_allclose(found, expected, atol=0.05)


def test_more_traits_than_patients_are_not_collinear():
    dag = PERM(visits(0, 140).select_dtypes("number")).estimate("auto", groups="patient")
    assert dag.number_of_edges() < 5


def test_bad_groups_are_named():
    data = visits(0, 2)
    for groups, error, message in (
        ("patients", ValueError, "Did you mean 'patient'"),
        (data["patient"], TypeError, "must be the name of a column"),
        ("trait0", ValueError, "at least 10 groups.*roots"),
    ):
        with pytest.raises(error, match=message):
            PERM(data).estimate("auto", groups=groups)
    with pytest.warns(UserWarning, match="10 rows have no 'patient'"):
        PERM(data.assign(patient=data["patient"].mask(PATIENTS == 3))).estimate("auto", groups="patient")


@pytest.mark.parametrize(
    ("name", "ids"), [("patient", PATIENTS), ("k", PATIENTS * 7 + 1000), ("k", [f"P{at}" for at in PATIENTS])]
)
@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.notices("groups_inferred")
def test_an_undeclared_id_names_the_groups(name, ids, is_shuffled):
    data = visits(0, 3).drop(columns="patient").assign(**{name: ids})
    data = data.sample(frac=1, random_state=0) if is_shuffled else data
    analysis = analyze(data, n_replicates=0)
    found = analysis.result
    is_a_guess = name == "k" and is_shuffled
    assert [notice.code for notice in analysis.notices] == ["groups_inferred"] * is_a_guess
    assert name not in found.dag and "names 60 groups of rows" in analysis._repr_html_()
    assert found.score == analyze(data, groups=name, n_replicates=0).result.score


def test_an_age_with_its_band_and_its_square_is_no_id():
    age = np.sort(np.random.default_rng(0).integers(20, 80, 600))
    columns = {"patient_age": age, "band": pd.cut(age, 4).astype(str), "square": age**2.0, "x": visits(0, 0)["dose"]}
    hill_climb(pd.DataFrame(columns), "auto")


@pytest.mark.parametrize("n_batches", [4, 30])
@pytest.mark.notices("numbers_as_codes")
def test_a_batch_in_roots_absorbs_shifts_in_mean_and_spread(n_batches):
    rng = np.random.default_rng(0)
    batch = rng.integers(n_batches, size=900)
    means, log_spreads = rng.normal(size=(2, n_batches, 8))
    data = pd.DataFrame(means[batch] + np.exp(log_spreads[batch] / 2) * rng.normal(size=(900, 8)))
    data[1] += 0.5 * data[0]
    dag = PERM(data.assign(batch=batch)).estimate("auto", roots=["batch"])
    assert {frozenset(arc) for arc in dag.edges if "batch" not in arc} == {frozenset((0, 1))}


def test_an_amount_that_heaps_at_round_numbers_is_no_code():
    rng = np.random.default_rng(0)
    spent = rng.integers(30, 90, 3_000)
    is_guessed = rng.random(3_000) < 0.6
    data = pd.DataFrame({"spent": np.where(is_guessed, 10 * np.round(spent / 10), spent)})
    data["care"] = rng.normal(size=3_000) - 2 * is_guessed
    assert auto_kinds(data)["spent"] != "category"


def test_a_root_that_acts_by_a_curve_stays_a_measurement():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 2_000)
    data = pd.DataFrame({"age": age, "x": np.sin(age / 10) + rng.normal(size=2_000) / 5, "retired": age >= 65})
    assert auto_kinds(data, roots=["age"])["age"] == "measurement"


@pytest.mark.parametrize(("kept", "shift", "is_soft"), [(1, 2, True), (1, 0, True), (0, 2, False), (0, 0, False)])
@pytest.mark.notices("soft_intervention")
def test_an_intervention_that_only_shifts_its_column_is_pointed_out(kept, shift, is_soft, notices):
    rng = np.random.default_rng(0)
    a, b, noise, last = rng.normal(size=(4, 1_000))
    is_set = rng.random(1_000) < 0.4
    gene = np.where(is_set, kept * (a + b) + shift, a + b) + noise
    data = pd.DataFrame({"a": a, "b": b, "gene": gene, "c": gene + last})
    PERM(data).estimate("auto", interventions=pd.DataFrame({"gene": is_set}))
    assert any("'gene' still depend on their causes" in str(notice) for notice in notices()) == is_soft


@pytest.mark.parametrize("is_soft", [True, False])
@pytest.mark.notices("soft_intervention")
def test_a_shifted_link_in_a_chain_is_pointed_out(is_soft, notices):
    rng = np.random.default_rng(0)
    a, noise, last = rng.normal(size=(3, 1_000))
    is_set = rng.random(1_000) < 0.4
    gene = np.where(is_set, is_soft * a + 1, a) + noise
    data = pd.DataFrame({"a": a, "gene": gene, "c": gene + last})
    PERM(data).estimate("auto", interventions=pd.DataFrame({"gene": is_set}))
    assert any("'gene' on 'a'" in str(notice) for notice in notices()) == is_soft


@pytest.mark.notices("set_aside")
def test_a_panel_is_found_beside_a_column_of_lists():
    many = pd.DataFrame({"k": [f"P{at // 2}" for at in range(2_400)], "x": np.arange(2_400) % 7, "tags": [[1]] * 2_400})
    analysis = analyze(many.drop(index=0).assign(visit=np.arange(1, 2_400) % 2), n_replicates=0)
    assert "names 1,200 groups" in analysis._repr_html_()
