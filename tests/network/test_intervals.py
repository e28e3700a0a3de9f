"""An interval as evidence: against bnlearn's cpquery, closed forms, and the model's own samples."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pytest import approx
from scipy import stats

from pgmpy_superstructure import PERM, analyze, fit_network


def test_a_mean_equals_bnlearns(examples):
    example = examples["gaussian.test"]
    given = {"F": pd.Interval(25, 30), "A": pd.Interval(-np.inf, 1)}
    answer = fit_network(example.dag, example.data).query("B", given)
    code = (
        'set.seed(1); cpdist(bn.fit(g, d), nodes = "B", evidence = 25 < F & F < 30 & A < 1, method = "ls", n = 1e6)$B'
    )
    draws = np.array(example.in_r(code))
    assert answer[["mean", "std", "75%"]].tolist() == approx(
        [draws.mean(), draws.std(), np.quantile(draws, 0.75)], abs=0.04
    )


def test_a_probability_equals_bnlearns(examples):
    example = examples["clgaussian.test"]
    model = fit_network(example.dag, example.data)
    answer = model.query("F", {"G": pd.Interval(50, 70), "C": "a"})
    code = 'set.seed(1); cpquery(bn.fit(g, d), F == "a", 50 < G & G < 70 & C == "a", n = 2e6)'
    assert answer["a"] == approx(example.in_r(code)[0], abs=0.01)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("low", "high"), [(-0.5, 1), (0.3, 0.3000001), (7, np.inf), (-np.inf, np.inf)])
@pytest.mark.notices("extrapolation")
def test_a_gaussian_answer_has_its_closed_form(low, high, unit):
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    data = pd.DataFrame({"x": x * unit, "y": 2 * x + rng.normal(size=500)})
    slope, intercept = np.polyfit(x, data["y"], 1)
    ends = (np.array([low, high]) - x.mean()) / x.std(ddof=1)
    mean = low if high - low < 1e-3 else stats.truncnorm.mean(*ends, x.mean(), x.std(ddof=1))
    answer = fit_network(DAG([("x", "y")]), data).query("y", {"x": pd.Interval(low * unit, high * unit)})
    assert answer["mean"] == approx(intercept + slope * mean, abs=4 * answer.attrs["standard_error"])
    assert answer.attrs["standard_error"] < 0.01


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=3000)
    latent = risk + rng.normal(size=(4, 3000))
    columns = {
        "ill": risk > 0.3,
        "age": (50 + 4 * latent[0]).round().astype(int),
        "bilirubin": np.exp(latent[1]),
        "grade": np.digitize(latent[2], [-1, 0, 1, 2]),
        "cost": np.where(latent[3] > 0, 100 * np.exp(latent[3]), 0),
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    ("column", "interval"),
    [
        ("age", pd.Interval(50, 53, closed="neither")),
        ("age", pd.Interval(50, 50, closed="both")),
        ("bilirubin", pd.Interval(0, 0.5)),
        ("bilirubin", pd.Interval(3, 1e9)),
        ("grade", pd.Interval(1, 3, closed="left")),
        ("cost", pd.Interval(0, 180)),
        ("cost", pd.Interval(0, 180, closed="both")),
    ],
)
def test_an_answer_is_that_of_the_samples_within(clinic, column, interval):
    model = fit_network(DAG([("ill", name) for name in clinic if name != "ill"]), clinic)
    rows = model.sample(400_000)
    is_within = rows[column].astype(float).between(interval.left, interval.right, inclusive=interval.closed)
    assert model.query("ill", {column: interval})[True] == approx(rows["ill"][is_within].mean(), abs=0.008)


def test_bins_count_whole(clinic):
    data = clinic[["ill"]].assign(age=pd.cut(clinic["age"], [0, 45, 50, 55, 100]))
    model = fit_network(DAG([("age", "ill")]), data, equivalent_sample_size=0)
    for low, high in ((45, 50), (45, 55)):
        expected = clinic["ill"][clinic["age"].between(low, high, inclusive="right")].mean()
        assert model.query("ill", {"age": pd.Interval(low, high)})[True] == approx(expected)
    with pytest.raises(ValueError, match=r"cuts the bin \(45, 50\] of 'age'"):
        model.query("ill", {"age": pd.Interval(47, 55)})


def test_a_column_that_the_model_binned_takes_its_limits(clinic):
    model = analyze(clinic[["ill", "bilirubin"]], bins=3, n_replicates=0).model
    lowest, middle, _ = model.query("bilirubin").index
    limit = float(middle.strip("(]").split(", ")[1])
    by_labels = model.query("ill", {"bilirubin": [lowest, middle]})
    assert model.query("ill", {"bilirubin": pd.Interval(-np.inf, limit)}).equals(by_labels)
    assert model.query("ill", {"bilirubin": pd.Interval(0, limit)}).equals(by_labels)


def test_bad_intervals_are_named(clinic):
    data = clinic.assign(ward=["a", "b"] * 1500)
    model = fit_network(DAG([("ill", name) for name in data if name != "ill"]), data)
    for given, message in [
        ({"ward": pd.Interval(0, 1)}, "states of 'ward' are not numbers"),
        ({"grade": pd.Interval(1.2, 1.8)}, "holds no value that 'grade' has"),
        ({"age": pd.Interval(50.2, 50.8)}, "holds no range of 'age'"),
        ({"age": pd.Interval(pd.Timestamp(0), pd.Timestamp(1))}, "must be of numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.query("ill", given)
    with pytest.raises(ValueError, match="'age' cannot be set"):
        model.query("cost", do={"age": pd.Interval(50, 60)})
    with pytest.warns(UserWarning, match="'age' far outside the data"):
        model.query("ill", {"age": pd.Interval(600, 720)})


def test_a_survival_curve_takes_an_interval():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=1000)
    times = rng.exponential(np.exp(-risk))
    data = pd.DataFrame({"risk": risk, "time": times.clip(max=2), "dead": times < 2})
    model = fit_network(PERM(data).estimate("auto", survival=("time", "dead")), data)
    rows = model.sample(100_000).query("risk > 0.5")
    assert model.survival(1, {"risk": pd.Interval(0.5, np.inf)}).item() == approx((rows["time"] > 1).mean(), abs=0.01)
    with pytest.raises(ValueError, match="one value each"):
        model.query("risk", {"time": pd.Interval(0, 1), "dead": True})
