"""A model of series: its forecasts, its other answers, and its forms on disk and in pgmpy."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from in_time import analysed, following, learned, panel, river, weather
from pgmpy.base import DAG
from pgmpy.inference import DBNInference
from pgmpy.models import DynamicBayesianNetwork
from scipy import stats
from statsmodels.tsa.api import VAR
from statsmodels.tsa.statespace.varmax import VARMAX

from pgmpy_superstructure import FittedNetwork, InputError, Notice, fit_network, load_model, save_model

NAMES = ["rain", "river"]
DATA = river()
STORED = Path(__file__).parents[1] / "stored/model-5/series"


def full_graph(n_lags):
    return DAG([*product([(name, -lag) for name in NAMES for lag in range(1, n_lags + 1)], NAMES), ("rain", "river")])


@pytest.mark.parametrize("n_lags", [1, 2, 4])
def test_forecasts_equal_a_var(n_lags):
    forecast = fit_network(full_graph(n_lags), DATA, time="day").forecast(DATA, 12)
    values = DATA[NAMES].to_numpy()
    assert forecast[NAMES].to_numpy() == pytest.approx(VAR(values).fit(n_lags).forecast(values, 12), abs=1e-9)


def test_forecasts_equal_a_var_with_a_trend():
    data = DATA.assign(rain=DATA["rain"] + DATA.index / 10, river=DATA["river"] - DATA.index / 2)
    forecast = fit_network(full_graph(2), data, time="day").forecast(data, 12)
    values = data[NAMES].to_numpy()
    assert forecast[NAMES].to_numpy() == pytest.approx(VAR(values).fit(2, trend="ct").forecast(values, 12), abs=1e-7)


def test_gaps_in_the_last_rows_are_filtered_as_kalman_does():
    fit = VAR(DATA[NAMES].to_numpy()).fit(2)
    history = DATA.copy()
    history.loc[397:, "river"] = history.loc[398, "rain"] = np.nan
    root = np.linalg.cholesky(fit.sigma_u)[np.tril_indices(2)]
    parameters = [*fit.intercept, *np.hstack(fit.coefs).ravel(), *root]
    expected = VARMAX(history[NAMES].to_numpy(), order=(2, 0)).filter(parameters).forecast(3)
    forecast = fit_network(full_graph(2), DATA, time="day").forecast(history.drop(index=398), 3)
    assert forecast[NAMES].to_numpy() == pytest.approx(expected, abs=0.1)


def test_a_season_and_a_trend_are_put_back():
    steps = np.arange(264)
    baseline = steps / 20 + 3 * np.sin(2 * np.pi * steps / 12) + 2 * (steps % 12 == 11)
    data = pd.DataFrame({"month": pd.date_range("2000-01", periods=264, freq="MS"), "sales": baseline})
    history = data.iloc[:240].assign(sales=baseline[:240] + np.random.default_rng(0).normal(size=240) / 4)
    forecast = analysed(history, time="month").model.forecast(history, 24)
    assert forecast["sales"].to_numpy() == pytest.approx(baseline[240:], abs=0.3)


def test_each_patient_goes_on_to_her_own_level():
    data = panel(100, 30).sample(frac=1, random_state=0)
    history = data[(data["visit"] < 25) | (data["patient"] == "P7003")]
    forecast = analysed(data, time="visit", groups="patient").model.forecast(history, 8)
    assert forecast["patient"].unique().tolist() == history["patient"].unique().tolist()
    last = forecast.groupby("patient").last()
    assert last["visit"].value_counts().to_dict() == {32: 99, 37: 1}
    assert last["arm"].equals(history.groupby("patient")["arm"].first().astype(last["arm"].dtype))
    assert last["pain"].to_numpy() == pytest.approx(history.groupby("patient")["pain"].mean(), abs=0.5)


@pytest.mark.parametrize("options", [{"time": "day"}, {"time": "visit", "groups": "patient"}])
def test_no_later_row_reaches_a_prediction(options):
    data, target = (DATA, "river") if "groups" not in options else (panel(), "mood")
    analysis = analysed(data, target=target, **options)
    is_early = data[options["time"]] <= data[options["time"]].median()
    for predict in (lambda rows: analysis.model.predict(rows, target), analysis.predictor.predict):
        pd.testing.assert_series_equal(predict(data[is_early]), predict(data)[is_early])


def test_a_forecast_is_the_prediction_from_the_past_alone():
    model = analysed(DATA, time="day").model
    blanked = DATA.assign(rain=DATA["rain"].mask(DATA.index == 300)).iloc[:301]
    assert model.forecast(DATA.iloc[:300], 1)["river"].item() == pytest.approx(model.predict(blanked, "river")[300])


def test_the_likelihood_of_a_step_is_given_its_past():
    fit = VAR(DATA[NAMES].to_numpy()).fit(2)
    expected = stats.multivariate_normal(cov=fit.sigma_u).logpdf(fit.resid)
    found = fit_network(full_graph(2), DATA, time="day").log_likelihood(DATA)
    assert found[2:].to_numpy() == pytest.approx(expected, abs=0.02)


def test_answers_with_an_unknown_past():
    data = river(20_000)
    model = analysed(data, time="day").model
    assert model.query("river")["std"] == pytest.approx(data["river"].std(), rel=0.02)
    slope = data["river"].cov(data["rain"]) / data["rain"].var()
    assert np.diff([model.query("river", {"rain": own})["mean"] for own in (0, 1)]) == pytest.approx(slope, abs=0.03)
    effects = np.diff([model.query("river", do={("rain", -2): own})["mean"] for own in (0, 1)])
    assert effects == pytest.approx(0.8, abs=0.03)
    assert list(model.sample(2)) == NAMES


def test_a_discrete_model_is_pgmpys_dynamic_network(tmp_path):
    data = weather().replace({"clear": 0, "cloudy": 1, "dry": 0, "wet": 1}).astype(int)  # DBNInference takes no labels
    model = fit_network(learned(data, time="step"), data, equivalent_sample_size=0)
    save_model(model, tmp_path)
    dynamic = load_model(tmp_path)
    assert isinstance(model.to_pgmpy(), DynamicBayesianNetwork) and dynamic.check_model()
    counted = pd.crosstab(data["sky"].shift(1), data["sky"], normalize="index")
    assert pytest.approx(counted.to_numpy()) == dynamic.get_cpds(("sky", 1)).get_values().T
    assert (
        pytest.approx(pd.crosstab(data["sky"], data["ground"], normalize="index").to_numpy(), abs=0.01)
        == dynamic.get_cpds(("ground", 0)).get_values().T
    )
    evidence = {("sky", 0): 1, ("ground", 0): 0}
    history = pd.DataFrame({"step": [0], "sky": [1], "ground": [0]})
    for name, step in product(["sky", "ground"], [1, 2]):
        likeliest = DBNInference(dynamic).forward_inference([(name, step)], evidence)[name, step].values.argmax()
        assert model.forecast(history, 2)[name][step - 1] == likeliest


def test_a_column_with_no_link_is_in_both_slices():
    data = weather().assign(coin=np.random.default_rng(1).choice(["heads", "tails"], 1_500))
    dynamic = fit_network(learned(data, time="step"), data).to_pgmpy()
    assert dynamic.check_model()
    for step in (0, 1):
        assert dynamic.get_cpds(("coin", step)).values[0] == pytest.approx((data["coin"] == "heads").mean(), abs=0.01)


def test_series_of_very_different_sizes_go_on_in_proportion(tmp_path):
    rng = np.random.default_rng(0)
    logs = rng.normal(10, 2, (40, 1)) + rng.normal(0.05, 0.02, (40, 15)).cumsum(axis=1)
    town, year = np.divmod(np.arange(600), 15)
    data = pd.DataFrame({"town": town, "year": year, "people": np.exp(logs).ravel()})
    save_model(analysed(data, time="year", groups="town").model, tmp_path)
    forecast = FittedNetwork.load(tmp_path).forecast(data, 1)
    assert forecast["people"].to_numpy() == pytest.approx(np.exp(logs[:, -1] + 0.05), rel=0.02)


def test_the_last_bend_of_a_shared_cycle_is_not_carried_on():
    rng = np.random.default_rng(0)
    shocks = rng.normal(size=(17, 1)) + rng.normal(size=(17, 50)) / 2
    state, year = np.divmod(np.arange(850), 17)
    data = pd.DataFrame({"state": state, "year": year, "rate": following(0.7, shocks).T.ravel()})
    for last in range(13, 17):
        history = data[data["year"] <= last]
        forecast = analysed(history, time="year", groups="state").model.forecast(history, 1)
        assert forecast["rate"].mean() == pytest.approx(0.7 * history["rate"][history["year"] == last].mean(), abs=1)


def test_a_stored_model_forecasts_the_same(tmp_path):
    data = panel().assign(sleep=lambda own: own["sleep"] > 0, age=lambda own: own.index // 8 / 3 + own["visit"] / 4)
    model = analysed(data, time="visit", groups="patient").model
    save_model(model, tmp_path)
    pd.testing.assert_frame_equal(FittedNetwork.load(tmp_path).forecast(data, 3), model.forecast(data, 3))
    assert "P70" not in (tmp_path / "model.json").read_text("utf-8")
    assert set(fit_network(FittedNetwork.load(tmp_path), data).dag.edges) == set(model.dag.edges)


def test_the_sample_of_version_5_forecasts_as_it_did():
    rows, expected = (pd.read_csv(STORED / name) for name in ("rows.csv", "forecast.csv"))
    pd.testing.assert_frame_equal(FittedNetwork.load(STORED).forecast(rows, 2), expected)


@pytest.mark.parametrize("damage", [{"timeline": None}, {"timeline": {"step": 0}}])
def test_a_damaged_timeline_is_named(damage, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(json.loads((STORED / "model.json").read_text("utf-8")) | damage))
    with pytest.raises(InputError, match="is damaged"):
        FittedNetwork.load(tmp_path)


def test_a_predictor_follows_a_series_that_grows():
    data = DATA.assign(river=following(1, 0.5 + np.random.default_rng(1).normal(size=400)))
    predictor = analysed(data.iloc[:300], time="day", target="river").predictor
    assert (predictor.predict(data.iloc[:350]) - data["river"])[300:].abs().mean() < 1.2


def test_what_cannot_be_forecast_is_refused():
    model = fit_network(full_graph(1), DATA, time="day")
    for history, steps, message in [
        (DATA, 0, "steps must be a whole number from 1"),
        (DATA.drop(columns="day"), 1, "time names 'day'"),
        (DATA.assign(day=range(400)), 1, "learned with dates"),
        (DATA.iloc[:0], 1, "no rows"),
        (DATA, 10**7, "may have 1,000,000 rows"),
    ]:
        with pytest.raises(InputError, match=message):
            model.forecast(history, steps)
    with pytest.raises(InputError, match="has no time"):
        fit_network(DAG([("rain", "river")]), DATA).forecast(DATA, 1)
    with pytest.warns(Notice, match="The rows lack 'day'"):
        model.predict(DATA[NAMES], "river")
