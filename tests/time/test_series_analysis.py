"""`analyze` and the commands on series: edges, validation, effects and files."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from in_time import QUIET, analysed, following, learned, panel, river, weather
from internals import validation
from learn_command import learn, report
from typer.testing import CliRunner

from pgmpy_superstructure import PERM, InputError, Notice, cross_validate, fit_network, plot_network
from pgmpy_superstructure.cli import app


def test_edges_have_lags_arrows_and_effects():
    data = river(2_000)
    edges = analysed(data, time="day", n_replicates=10).edges.set_index(["from", "to", "lag"])
    assert sorted(edges.index) == [("rain", "rain", 1), ("rain", "river", 2), ("river", "river", 1)]
    assert edges["is_directed"].all() and set(edges["support"]) == {"time"} and (edges["strength"] == 1).all()
    fit = smf.ols("river ~ river.shift(1) + rain.shift(2)", data).fit()
    t_value = fit.tvalues["rain.shift(2)"]
    assert edges["effect"]["rain", "river", 2] == pytest.approx(
        t_value / np.hypot(t_value, fit.df_resid**0.5), abs=0.01
    )


def test_a_table_with_no_time_has_lag_0():
    data = river().sample(frac=1, random_state=0).assign(rain=lambda own: own["rain"] + own["river"])
    assert analysed(data.drop(columns="day")).edges["lag"].tolist() == [0]


def test_validation_stands_beside_the_last_value_and_an_autoregression():
    data = river(1_000)
    rmse = analysed(data, time="day", target="river").validation["rmse"]
    assert rmse["the same as last time"] == pytest.approx(np.sqrt(np.square(data["river"].diff()[500:]).mean()))
    own_past = smf.ols("river ~ river.shift(1) + river.shift(2)", data).fit().resid
    assert rmse["autoregression"] == pytest.approx(np.sqrt(np.square(own_past.loc[500:]).mean()), rel=0.02)
    assert rmse["network"] == pytest.approx(1, abs=0.08) and rmse["network"] < rmse["autoregression"]


def test_the_validation_of_states():
    """The sky changes on one day in five."""
    log_loss = analysed(weather(), time="step", target="sky").validation["log_loss"]
    entropy = -(0.2 * np.log(0.2) + 0.8 * np.log(0.8))
    assert log_loss[["network", "autoregression", "the same as last time"]].tolist() == pytest.approx(
        [entropy] * 3, abs=0.04
    )


@pytest.mark.parametrize("options", [{"time": "day"}, {"time": "visit", "groups": "patient"}])
def test_no_later_row_reaches_a_fold(options):
    data, target = (river(), "river") if "groups" not in options else (panel(n_visits=10), "mood")
    is_late = data[options["time"]] > data[options["time"]].quantile(0.85)
    changed = data.copy()
    changed.loc[is_late, target] += np.linspace(0, 9, is_late.sum())  # a trend, which only the last rows show
    studies = (analysed(own, **options)._findings.study for own in (data, changed))
    one, other = (validation.predicted_folds(study, target) for study in studies)
    for method in one[0].errors:
        assert one[2].errors[method] == pytest.approx(other[2].errors[method])
        assert one[-1].errors[method] != pytest.approx(other[-1].errors[method])


def test_cross_validate_goes_forwards():
    data = river()
    dag = learned(data, time="day", max_lag=2)
    expected = fit_network(dag, data.iloc[:200]).log_likelihood(data)[200:300].mean()
    assert cross_validate(dag, data, 2)[1] == pytest.approx(expected)
    assert cross_validate(PERM, data, 2, time="day", max_lag=2, **QUIET)[1] == pytest.approx(expected)
    with pytest.raises(InputError, match="validated forwards"):
        cross_validate(lambda rows: learned(rows, time="day"), data)


def dosed(lag):
    """The drug is given for yesterday's pain, and takes 1 off the pain so many days later."""
    rng = np.random.default_rng(0)
    drug, pain = np.zeros((2, 1_500))
    for step in range(2, 1_500):
        drug[step] = pain[step - 1] + drug[step - 1] + rng.logistic() > 0
        pain[step] = 0.6 * pain[step - 1] - drug[step - lag] + rng.normal()
    return pd.DataFrame({"step": range(1_500), "drug": drug > 0, "pain": pain})


def test_an_effect_allows_for_earlier_values_of_both_columns():
    data = dosed(0)
    effect = analysed(data, time="step", target="pain", treatment="drug").effect.iloc[0]
    fit = smf.ols("pain ~ drug + pain.shift(1) + drug.shift(1)", data.astype(float)).fit()
    assert effect["estimate"] == pytest.approx(fit.params["drug"], abs=0.05)
    assert effect["low"] < -1 < effect["high"] < effect["unadjusted"]


def test_an_effect_that_comes_later_has_a_row_for_each_lag():
    analysis = analysed(dosed(2), time="step", target="pain", treatment="drug")
    assert analysis.effect["lag"].tolist() == [0, 1, 2]
    assert analysis.effect["estimate"].tolist() == pytest.approx([0, 0, -1], abs=0.2)
    assert "Effect at lag 2" in analysis._page


def test_an_arm_is_not_adjusted_for_what_it_moved():
    data = panel(200)
    effect = analysed(data, time="visit", groups="patient", target="pain", treatment="arm").effect.iloc[0]
    means = data[data["visit"] > 0].groupby(["patient", "arm"], as_index=False)["pain"].mean()
    fit = smf.ols("pain ~ arm", means).fit()
    expected = [fit.params.iloc[1], *fit.conf_int().iloc[1]]
    assert effect[["estimate", "low", "high"]].tolist() == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"target": "visit"}, "'visit' is the time"),
        ({"target": ("pain", -1)}, "must be a column"),
        ({"target": "arm", "treatment": "pain"}, "has one value for each 'patient'"),
    ],
)
def test_questions_that_series_cannot_answer(question, message):
    with pytest.raises(InputError, match=message):
        analysed(panel(), time="visit", groups="patient", **question)


def test_a_target_with_one_value_for_each_patient_is_validated_on_other_patients():
    """Forwards in time, a patient's earlier rows would give the answer away."""
    data = panel(60, 6).assign(responds=np.random.default_rng(1).random(60).repeat(6) < 0.5)
    with pytest.warns(Notice):
        analysis = analysed(data, groups="patient", target="responds")
    assert "time_inferred" not in [notice.code for notice in analysis.notices]
    assert analysis.validation["auc"]["predictor"] < 0.7


def test_a_drawing_has_one_node_for_each_column():
    drawing = plot_network(learned(river(), time="day"))
    assert repr(drawing) == "<Drawing: 2 variables, 3 edges>"
    assert re.search('rain -> river .*label=" 2"', drawing.source) and "(lag" not in drawing.source


def test_from_a_file_to_a_forecast(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = panel(30, 60).rename(columns={"visit": "<b>day"})
    data["sleep"] += 2 * np.sin(2 * np.pi * data["<b>day"] / 7) + data["<b>day"] / 10
    data["<b>day"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(data["<b>day"], "D")).dt.strftime("%d.%m.%Y")
    data.drop(index=[5, 6]).to_csv("data.csv", index=False, sep=";")
    assert learn("--time", "<b>day", "--group", "patient", "--max-lag", "2", "--target", "mood").exit_code == 0
    assert "a trend; a weekly season; a level for each series" in report() and "2 absent steps" in report()
    assert "<b>" not in report() and "sleep (lag 1) o→ mood" in report().replace(" → ", " o→ ")
    assert not any("P70" in path.read_text("utf-8") for path in Path("out").glob("[!.]*"))
    assert ("sleep", "mood", 1) in nx.read_graphml("out/network.graphml").edges(data="lag")

    for command in (["forecast", "--steps", "2"], ["predict", "--target", "mood"]):
        arguments = [command[0], "out", "data.csv", *command[1:], "--out", f"{command[0]}.csv"]
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    forecast = pd.read_csv("forecast.csv")
    assert len(forecast) == 60 and forecast["<b>day"].unique().tolist() == ["2024-03-01", "2024-03-02"]
    expected = analysed(data.drop(index=[5, 6]), time="<b>day", groups="patient", max_lag=2).model.forecast(data, 2)
    assert forecast["mood"].to_numpy() == pytest.approx(expected["mood"], abs=0.05)
    assert pd.read_csv("predict.csv")["mood"].corr(data["mood"].drop(index=[5, 6]).reset_index(drop=True)) > 0.7


def test_a_model_with_no_time_cannot_forecast(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(following(0, np.random.default_rng(0).normal(size=(50, 2))), columns=["a", "b"]).to_csv(
        "data.csv", index=False
    )
    learn()
    result = CliRunner().invoke(app, ["forecast", "out", "data.csv", "--steps", "1", "--out", "next.csv"])
    assert result.exit_code != 0 and "Learn it with --time" in result.output
