"""What `analyze(...).predictor` answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import contributions_in, design, predictor_of, study_of, validation
from scipy import special
from sklearn import linear_model, metrics

from pgmpy_superstructure import analyze

QUIET = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}


def clinic(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.normal(60, 10, n_rows)
    site = rng.choice(["north", "south", "west"], n_rows)
    risk = (age - 60) / 10 + (site == "west")
    columns = {
        "age": age,
        "site": site,
        "dose": np.exp(rng.normal(size=n_rows)),
        "marker": risk + rng.normal(size=n_rows),
        "ill": np.where(risk + rng.logistic(size=n_rows) > 0, "yes", "no"),
        "pain": 1 + np.searchsorted([-1, 0.5, 2], risk + rng.logistic(size=n_rows)),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def of_pain():
    return predictor_of(clinic(), "pain")


@pytest.mark.parametrize("most_coefficients", [600, 20])
@pytest.mark.parametrize("target", ["marker", "ill", "site"])
def test_answers_are_scikit_learns_on_the_same_terms(target, most_coefficients, monkeypatch):
    """With few coefficients, the terms are principal components."""
    seen = {}
    choose_penalties = design.choose_penalties

    def recording(regression, *arguments):
        choice = choose_penalties(regression, *arguments)
        seen["terms"] = regression.terms[:, 1:] / np.sqrt(choice.penalties[1:])
        return choice

    monkeypatch.setattr(design, "choose_penalties", recording)
    monkeypatch.setattr(design, "_MOST_COEFFICIENTS", most_coefficients)
    data = clinic()
    predictor = predictor_of(data, target)
    terms = seen["terms"]
    if target == "marker":
        expected = linear_model.Ridge(1).fit(terms, data[target]).predict(terms)
        np.testing.assert_allclose(predictor.predict(data), expected, atol=1e-6)
        return
    expected = linear_model.LogisticRegression(tol=1e-8).fit(terms, data[target]).predict_proba(terms)
    with_one_more_row = (len(data) * expected + 1 / expected.shape[1]) / (len(data) + 1)
    probabilities = predictor.predict_proba(data)
    np.testing.assert_allclose(probabilities, with_one_more_row, atol=1e-3)
    assert predictor.predict(data).tolist() == probabilities.idxmax(axis=1).tolist()


@pytest.mark.parametrize(
    "effect",
    [lambda a, b: a**2, lambda a, b: 2.0 * (a > 0.5), lambda a, b: a * b],
    ids=["a U", "a threshold", "a product"],
)
def test_curves_and_interactions_are_found(effect):
    a, b, other, noise = np.random.default_rng(0).normal(size=(4, 1_500))
    data = pd.DataFrame({"a": a, "b": b, "other": other, "y": effect(a, b) + noise / 2})
    means = predictor_of(data[:1_000], "y").predict(data[1_000:])
    assert metrics.r2_score(effect(a, b)[1_000:], means) > 0.88


@pytest.mark.notices("extrapolation")
def test_weak_effects_add_up_where_the_network_has_no_edges_for_them():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1_400, 25))).add_prefix("x")
    means = 0.12 * data.sum(axis=1)
    predictor = predictor_of(data.assign(y=means + rng.normal(size=1_400))[:400], "y")
    assert metrics.r2_score(means[400:], predictor.predict(data[400:])) > 0.7


def test_a_grade_has_its_true_probabilities_and_mean():
    data = clinic(2_000)
    risk = ((data["age"] - 60) / 10 + (data["site"] == "west")).to_numpy()
    expected = np.diff(special.expit(np.array([-1, 0.5, 2]) - risk[:, None]), prepend=0, append=1)
    predictor = predictor_of(data[["age", "site", "pain"]], "pain")
    probabilities = predictor.predict_proba(data)
    assert list(probabilities) == [1, 2, 3, 4]
    assert np.abs(probabilities.to_numpy() - expected).mean() < 0.02
    assert np.abs(predictor.predict(data) - expected @ [1, 2, 3, 4]).mean() < 0.06


def test_numbers_that_are_codes_need_not_be_in_order():
    x = np.random.default_rng(0).normal(size=300)
    data = pd.DataFrame({"x": x, "code": np.array([2, 3, 1])[np.searchsorted([-0.5, 0.5], x)]})
    assert (predictor_of(data, "code").predict_proba(data).idxmax(axis=1) == data["code"]).mean() > 0.95


@pytest.mark.notices("absent_columns")
def test_a_gap_in_a_measurement_gets_the_mean_given_the_rest():
    """With a correlation of 0.8, the mean of y = x² + x given the proxy p is (0.8 p)² + 0.36 + 0.8 p."""
    x, error, noise = np.random.default_rng(0).normal(size=(3, 3_000))
    data = pd.DataFrame({"x": x, "proxy": 0.8 * x + 0.6 * error, "y": x**2 + x + noise / 4})
    proxies = np.array([-1.0, 0.0, 1.0])
    means = predictor_of(data, "y").predict(pd.DataFrame({"proxy": proxies}))
    np.testing.assert_allclose(means, (0.8 * proxies) ** 2 + 0.36 + 0.8 * proxies, atol=0.12)


def test_a_gap_in_a_category_gets_the_mean_and_the_risk_given_the_rest():
    rng = np.random.default_rng(0)
    smokes = rng.random(3_000) < 0.5
    data = pd.DataFrame({"smokes": smokes, "coughs": smokes ^ (rng.random(3_000) < 0.2)})
    rows = pd.DataFrame({"smokes": [None, None], "coughs": [False, True]})
    means = predictor_of(data.assign(y=10 * smokes + rng.normal(size=3_000)), "y").predict(rows)
    np.testing.assert_allclose(means, [2, 8], atol=0.3)
    risks = predictor_of(data.assign(y=rng.random(3_000) < 0.2 + 0.6 * smokes), "y").predict_proba(rows)[True]
    np.testing.assert_allclose(risks, [0.32, 0.68], atol=0.04)


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([1e-9, 0.3, 1e12]), st.sampled_from(["marker", "ill", "pain"]))
def test_no_answer_depends_on_a_unit_or_the_order_of_columns_and_no_input_changes(seed, factor, target):
    data = clinic(80, seed)
    data["age"] = data["age"].round(1).mask(np.arange(80) % 9 == 0)
    changed = data.assign(age=factor * (data["age"] + 5), dose=factor * data["dose"], marker=factor * data["marker"])
    changed = changed.iloc[:, ::-1]
    before = changed.copy()
    ours, theirs = predictor_of(data, target), predictor_of(changed, target)
    if target != "ill":
        unit = factor if target == "marker" else 1
        np.testing.assert_allclose(theirs.predict(changed) / unit, ours.predict(data), atol=1e-4)
    if target != "marker":
        probabilities = theirs.predict_proba(changed)
        np.testing.assert_allclose(probabilities, ours.predict_proba(data), atol=1e-4)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    pd.testing.assert_frame_equal(changed, before)


def test_naming_a_target_does_not_change_the_graph():
    """The effects are weak, so that any favour to the target would add edges."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 6))).add_prefix("x")
    data["y"] = data.to_numpy() @ np.linspace(0.1, 0.35, 6) + rng.normal(size=200)
    plain, aimed = (analyze(data, target=target, **QUIET | {"n_replicates": 3}) for target in (None, "y"))
    assert plain.predictor is None
    assert set(aimed.result.dag.edges) == set(plain.result.dag.edges)
    assert set(aimed.model.dag.edges) == set(plain.model.dag.edges)


def test_rows_keep_their_index_and_their_target_is_not_read(of_pain):
    rows = clinic(5, seed=1).set_axis(list("aabcd")).assign(age=[np.nan, 50, 60, 70, np.nan])
    means = of_pain.predict(rows)
    assert means.name == "pain" and means.index.equals(rows.index)
    pd.testing.assert_series_equal(of_pain.predict(rows.assign(pain="?").rename(columns=str.upper)), means)
    assert of_pain.predict_proba(rows[:0]).shape == (0, 4)


def test_an_ordered_categorical_comes_back_as_one():
    data = clinic()
    levels = ["none", "mild", "bad", "worst", "never seen"]
    data["pain"] = pd.Categorical.from_codes(data["pain"] - 1, levels, ordered=True)
    assert predictor_of(data, "pain").predict(data).dtype == data["pain"].dtype


def test_an_unseen_state_is_a_gap_and_a_far_value_is_named(of_pain):
    row = clinic()[:1]
    with pytest.warns(UserWarning, match="'site' holds 'east', which the model never saw"):
        means = of_pain.predict(row.assign(site="east"))
    pd.testing.assert_series_equal(means, of_pain.predict(row.assign(site=None)))
    with pytest.warns(UserWarning, match="'age' is far outside the data.*Check the value and its unit"):
        assert 1 <= of_pain.predict(row.assign(age=1e300))[0] <= 4


@pytest.mark.notices("absent_columns")
def test_bad_input_is_named_with_its_remedy(of_pain):
    rows = clinic()[:2]
    for predictor in (of_pain, predictor_of(clinic(), "ill", bins=3)):
        for cell in ("old", np.inf):
            with pytest.raises(ValueError, match=r"'age' is a measurement, but holds .* Correct that"):
                predictor.predict(rows.assign(age=cell))
    with pytest.raises(ValueError, match=r"Duplicate column names: 'age'\. Rename"):
        of_pain.predict(rows[["age", "age"]])
    with pytest.raises(ValueError, match="none of the model's columns"):
        of_pain.predict(rows.add_prefix("other "))
    with pytest.raises(TypeError, match="must be a pandas DataFrame"):
        of_pain.predict(rows.iloc[0])
    with pytest.raises(ValueError, match=r"'marker' is a measurement, so it has no states\. Use predict"):
        predictor_of(clinic(), "marker").predict_proba(rows)


def test_contributions_are_the_effects_standard_deviations():
    a, b, c, noise = np.random.default_rng(0).uniform(-1, 1, size=(4, 2_000))
    data = pd.DataFrame({"a": 1_000 * a, "b": b, "c": c, "noise": noise[::-1], "y": 3 * a - b + 3 * c**2 + noise / 10})
    deviations = np.std([3 * a, 3 * c**2, b], axis=1)
    contributions = contributions_in(data, "y")
    names, shares, shapes = zip(*contributions.largest, strict=True)
    assert names == (["a"], ["c"], ["b"]) and contributions.negligible == ["noise"]
    np.testing.assert_allclose(shares, deviations / deviations.sum(), atol=0.015)
    assert shapes[0] == "Rises with it" and shapes[2] == "Falls with it"
    assert float(shapes[1].removeprefix("Curved: lowest near")) == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_noise_gets_no_shape(seed):
    a, *noise, error = np.random.default_rng(seed).normal(size=(6, 300))
    contributions = contributions_in(pd.DataFrame(dict(enumerate(noise)) | {"a": a, "y": a / 2 + error}), "y")
    first, *others = (own.shape for own in contributions.largest)
    assert first == "Rises with it" and set(others) == {"Not clear from these rows"}


def test_a_grade_is_validated_in_its_own_unit_too():
    data = clinic(100)[["age", "pain"]].assign(pain=lambda rows: 10 * rows["pain"])
    scores = analyze(data, target="pain", **QUIET).validation
    assert list(scores) == ["auc", "log_loss", "rmse"]
    assert list(scores.index) == ["network", "logistic regression", "predictor", "no information"]
    folds = validation.predicted_folds(study_of(data, n_jobs=1, show_progress=False), "pain")
    numbers = np.array([10, 20, 30, 40])
    truth = numbers[np.concatenate([fold.truth for fold in folds])]
    for method in scores.index:
        means = np.concatenate([fold.predictions[method] for fold in folds]) @ numbers
        tolerance = 0.03 if method == "predictor" else 1e-9  # its mean has a model of its own
        assert scores["rmse"][method] == pytest.approx(metrics.root_mean_squared_error(truth, means), rel=tolerance)


def test_numbers_that_are_declared_a_category_are_labels():
    rng = np.random.default_rng(0)
    site = rng.choice([10, 20, 30, 40], 120)
    data = pd.DataFrame({"site": site, "level": (site % 20 == 0) + site / 40 + rng.normal(size=120) / 4})
    for target in data:
        declared = analyze(data, target=target, kinds={"site": "category"}, **QUIET)
        typed = analyze(data.astype({"site": "category"}), target=target, **QUIET)
        pd.testing.assert_series_equal(declared.predictor.predict(data), typed.predictor.predict(data))
        pd.testing.assert_frame_equal(declared.validation, typed.validation)
    assert data["site"].dtype.kind == "i"
