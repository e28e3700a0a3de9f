"""A model with hidden causes, against closed forms, numerical integration and pgmpy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination
from scipy import special, stats
from sklearn.decomposition import FactorAnalysis
from with_causes import analysed, confounded_pair, graded, symptoms, traits

from pgmpy_superstructure import (
    FittedNetwork,
    InputError,
    cross_validate,
    fit_network,
    plot_network,
    save_model,
    score_network,
)

STORED = Path(__file__).parents[1] / "stored"
GRID = np.linspace(-6, 6, 601)
ITEMS, TRAIT = traits(n_traits=1, n_items=6)
TABLES = {
    "measurements": ITEMS,
    "grades": graded(ITEMS),
    "mixed": ITEMS.assign(A0=ITEMS["A0"] > 0, A1=graded(ITEMS)["A1"]),
    "categories": symptoms()[0],
}


@pytest.fixture(scope="module")
def models():
    return {kind: analysed(data).model for kind, data in TABLES.items()}


def test_measurements_have_the_likelihood_of_factor_analysis(models):
    oracle = FactorAnalysis(1, tol=1e-8, svd_method="lapack").fit(ITEMS)
    model = models["measurements"]
    np.testing.assert_allclose(model.log_likelihood(ITEMS), oracle.score_samples(ITEMS), atol=0.06)
    np.testing.assert_allclose(abs(model.predict(ITEMS, "hidden 1")), abs(oracle.transform(ITEMS)[:, 0]), atol=0.02)

    covariance = oracle.get_covariance()
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    expected = oracle.mean_[0] + (ITEMS - oracle.mean_).iloc[:, 1:] @ slopes
    np.testing.assert_allclose(model.predict(ITEMS, "A0"), expected, atol=0.01)


def test_loadings_are_those_of_factor_analysis():
    expected = FactorAnalysis(1, tol=1e-8, svd_method="lapack").fit(stats.zscore(ITEMS)).components_[0]
    loadings = analysed(ITEMS).hidden.set_index("column")["loading"]
    np.testing.assert_allclose(loadings[ITEMS.columns], abs(expected), atol=0.01)


def chances_of_grades(model, item):
    """Grade x point of the grid, from the ordered regression's parameters."""
    parameters = model.parameters(item).iloc[:, 0]
    cuts = np.concatenate([[-np.inf], parameters.filter(like="cut"), [np.inf]])
    return np.diff(special.ndtr(cuts[:, None] - parameters["hidden 1"] * GRID), axis=0)


def density_on_grid(model, known):
    mean, deviation = model.parameters("hidden 1").iloc[:, 0]
    chances = [chances_of_grades(model, item)[int(grade) - 1] for item, grade in known.items()]
    return np.prod([stats.norm.pdf(GRID, mean, deviation), *chances], axis=0)


@pytest.mark.parametrize("blank_share", [0, 0.6])
def test_grades_have_the_answers_of_numerical_integration(models, blank_share):
    model = models["grades"]
    rows = TABLES["grades"][:100].drop(columns="A0")
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < blank_share).assign(A0=np.nan)
    densities = np.array([density_on_grid(model, row.dropna()) for _, row in rows.iterrows()])
    np.testing.assert_allclose(model.log_likelihood(rows), np.log(np.trapezoid(densities, GRID)), atol=0.03)
    expected = densities @ chances_of_grades(model, "A0").T / densities.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(rows, "A0"), expected, atol=0.003)


@pytest.mark.parametrize("given", [{}, {"A1": 5}, {"A1": 5, "A2": 5, "A3": 5, "A4": 5}, {"A1": 3}])
def test_grades_with_little_noise_have_them_too(given):
    model = analysed(graded(TRAIT + (ITEMS - TRAIT) / 2)).model
    density = density_on_grid(model, given)
    expected = chances_of_grades(model, "A0") @ density / density.sum()
    np.testing.assert_allclose(model.query("A0", given=given), expected, atol=0.003)
    row = pd.DataFrame([given], columns=ITEMS.columns, dtype=float)
    np.testing.assert_allclose(model.predict_proba(row, "A0").iloc[0], expected, atol=0.02)


def test_classes_have_the_true_chances_and_pgmpys_answers(models):
    model = models["categories"]
    assert model.parameters("S0").loc["yes"].tolist() == pytest.approx([0.15, 0.8], abs=0.04)
    given = {"S1": "yes", "S2": "no", "S3": "yes"}
    expected = VariableElimination(model.to_pgmpy()).query(["S0"], given).get_value(S0="yes")
    assert model.query("S0", given=given)["yes"] == pytest.approx(expected)


def test_pgmpy_gets_a_hidden_measurement_on_a_grid(models):
    exported = models["grades"].to_pgmpy()
    given = {"A1": 5, "A2": 4}
    assert exported.latents == {"hidden 1"}
    expected = VariableElimination(exported).query(["A0"], given).values
    np.testing.assert_allclose(models["grades"].query("A0", given=given), expected, atol=0.01)


@pytest.mark.notices("no_path")
@pytest.mark.parametrize("kind", TABLES)
def test_to_set_one_column_leaves_its_siblings_alone(models, kind):
    model, data = models[kind], TABLES[kind]
    acted, asked = data.columns[2:4]
    high = {acted: data[acted].quantile(0.9) if kind in ("measurements", "mixed") else data[acted].max()}
    before = model.query(asked)
    np.testing.assert_allclose(model.query(asked, do=high), before, atol=0.02)
    assert (model.query(asked, given=high) - before).abs().max() > 0.1


def test_no_action_passes_along_a_confounded_edge(tmp_path):
    save_model(analysed(confounded_pair()).model, tmp_path)
    model = FittedNetwork.load(tmp_path)
    for acted, asked in ("xy", "yx"):
        assert model.query(asked, do={acted: 3})[["mean", "std"]].tolist() == pytest.approx([0, 3**0.5], abs=0.1)
        assert model.query(asked, given={acted: 3})["mean"] == pytest.approx(1, abs=0.15)
    assert model.query("y", do={"a": 2})["mean"] == pytest.approx(0, abs=0.15)
    assert model.query("y", do={"b": 2})["mean"] == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize("kind", TABLES)
def test_samples_and_filled_rows_have_the_tables_own_columns(models, kind):
    model, data = models[kind], TABLES[kind]
    sample = model.sample(5_000)
    assert list(sample) == list(data)
    np.testing.assert_allclose(sample.rank().corr(), data.rank().corr(), atol=0.1)
    filled = model.impute(data[:50].mask(np.random.default_rng(0).random((50, 6)) < 0.3))
    assert list(filled) == list(data) and filled.notna().all(axis=None)


@pytest.mark.parametrize("kind", TABLES)
def test_a_saved_or_refitted_model_is_the_same(models, kind, tmp_path):
    model, data = models[kind], TABLES[kind]
    save_model(model, tmp_path)
    loaded = FittedNetwork.load(tmp_path)
    assert loaded.dag.latents == {"hidden 1"}
    np.testing.assert_allclose(loaded.log_likelihood(data), model.log_likelihood(data))
    refitted = fit_network(loaded, data)
    assert refitted.log_likelihood(data).mean() == pytest.approx(model.log_likelihood(data).mean(), abs=0.01)


def test_a_stored_model_with_hidden_causes_opens_whole():
    rows = pd.read_csv(STORED / "model-5/hidden/rows.csv")
    model = FittedNetwork.load(STORED / "model-5/hidden")
    np.testing.assert_allclose(model.log_likelihood(rows), rows["log_likelihood"])
    assert model.dag.latents == {"hidden 1"}
    assert model.query("y", do={"x": 3})["mean"] == pytest.approx(model.query("y")["mean"])


def test_the_score_of_a_graph_with_a_cause_is_that_of_the_columns(models):
    oracle = FactorAnalysis(1, tol=1e-8, svd_method="lapack").fit(ITEMS)
    n_parameters = 3 * 6 + 2  # the cause's own mean and variance count too
    expected = 1_000 * oracle.score(ITEMS) - n_parameters * np.log(1_000) / 2
    assert score_network(models["measurements"].dag, ITEMS, "bic") == pytest.approx(expected, abs=0.5)


def test_a_validation_fits_the_cause_in_each_fold(models):
    by_fold = cross_validate(models["measurements"].dag, ITEMS)
    truth = stats.multivariate_normal(cov=1 + np.eye(6)).logpdf(ITEMS).mean()
    assert by_fold.mean() == pytest.approx(truth, abs=0.03)


def test_classes_cannot_be_scored_on_measurements():
    dag = analysed(ITEMS, bins=3).result.dag
    with pytest.raises(InputError, match='pass "auto"'):
        score_network(dag, ITEMS)
    assert score_network(dag, ITEMS, "auto") > 1_000 * 6 * np.log(1 / 3)


def test_a_drawing_of_a_model_shows_its_confounded_pair():
    assert "neither causes the other" in plot_network(analysed(confounded_pair()).model).source
