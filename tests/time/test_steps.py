"""From times to steps, and back."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_time import QUIET, RIVER, analysed, learned, panel, river

from pgmpy_superstructure import PERM, InputError, Notice, fit_network

DATA = river()
N = len(DATA)
DAYS = pd.date_range("2020-01-01", periods=N + 2)
# Each with two more, which a forecast must give.
TIMES = {
    "counter": pd.Series(np.arange(N + 2)),
    "tens below 0": pd.Series(np.arange(N + 2) * 10 - 5_000),
    "decimal years": pd.Series(1950 + np.arange(N + 2) / 12).round(3),
    "weeks": pd.Series(pd.date_range("2001-01-01", periods=N + 2, freq="7D")),
    "hours": pd.Series(pd.date_range("2021-03-20", periods=N + 2, freq="h", tz="Europe/Berlin")),
    "days through summer time": pd.Series(pd.date_range("2021-01-01", periods=N + 2, tz="Europe/Berlin")),
    "first of the month": pd.Series(pd.date_range("1980-01-01", periods=N + 2, freq="MS")),
    "last of the month": pd.Series(pd.date_range("1980-01-31", periods=N + 2, freq="ME")),
    "30th of the month": pd.Series([pd.Timestamp("1980-01-30") + pd.DateOffset(months=n) for n in range(N + 2)]),
    "half days through summer time": pd.Series(pd.date_range("2021-03", periods=N + 2, freq="12h", tz="Europe/Berlin")),
    "half milliseconds": pd.Series(pd.date_range("2021-03-25", periods=N + 2, freq="500us")),
    "quarters": pd.Series(pd.period_range("1900", periods=N + 2, freq="Q")),
    "durations": pd.Series(pd.to_timedelta(np.arange(N + 2) * 90, unit="s")),
}


@pytest.mark.parametrize("form", TIMES)
def test_any_form_of_time_gives_the_links_and_goes_on(form):
    data = DATA.assign(day=TIMES[form][:N])
    dag = learned(data, time="day")
    assert set(dag.edges) == RIVER
    times = fit_network(dag, data).forecast(data, 2)["day"].tolist()
    expected = TIMES[form][N:].tolist()
    assert times == (pytest.approx(expected, abs=0.002) if form == "decimal years" else expected)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])
def test_dates_as_text(spelling):
    data = DATA.assign(day=DATA["day"].dt.strftime(spelling))
    assert fit_network(learned(data, time="day"), data).forecast(data, 2)["day"].tolist() == DAYS[N:].tolist()


@pytest.mark.parametrize(("spelling", "step"), [("%Y%m%d", "D"), ("%y%m%d", "D"), ("%Y%m", "MS")])
def test_dates_as_numbers(spelling, step):
    dates = pd.date_range("2013-01-01", periods=N + 2, freq=step)
    data = DATA.assign(day=dates[:N].strftime(spelling).astype(int))
    dag = learned(data, time="day")
    assert set(dag.edges) == RIVER
    assert fit_network(dag, data).forecast(data, 2)["day"].tolist() == dates[N:].tolist()


def test_a_visit_and_its_date_both_go_on():
    data = panel()
    days = np.repeat(np.random.default_rng(0).integers(0, 900, 120), 8) + 28 * data["visit"]
    data["date"] = pd.Timestamp("2018-01-01") + pd.to_timedelta(days, "D")
    with pytest.warns(Notice, match="'visit' orders the rows"):
        forecast = analysed(data, groups="patient").model.forecast(data, 1)
    assert set(forecast["visit"]) == {8}
    assert forecast["date"].tolist() == (data["date"][7::8] + pd.Timedelta(days=28)).tolist()


@pytest.mark.parametrize("name", ["day", None])
def test_the_index_may_be_the_time(name):
    data = DATA.set_index("day").rename_axis(name)
    before = data.copy()
    with pytest.warns(Notice, match="is taken for the time"):
        model = analysed(data).model
    assert set(model.dag.edges) == RIVER
    assert model.forecast(data, 1)[name or "time"].item() == DAYS[N]
    assert model.predict(data, "river").index.equals(data.index)
    pd.testing.assert_frame_equal(model.impute(data), data)
    pd.testing.assert_frame_equal(data, before)


@settings(max_examples=10)
@given(st.randoms(use_true_random=False), st.floats(1e-6, 1e6))
def test_neither_the_order_nor_a_unit_counts(random, unit):
    data = panel(40, 6)
    changed = data.iloc[random.sample(range(len(data)), len(data)), ::-1].assign(mood=data["mood"] * unit + 7)
    one, other = (set(learned(own, time="visit", groups="patient").edges) for own in (data, changed))
    assert one == other


@pytest.mark.parametrize("missing", ["keep", "drop"])
def test_an_absent_step_never_closes_up(missing):
    """Closed up, a third of the lags would be wrong, and the slopes with them."""
    data = river(3_000).sample(frac=0.7, random_state=0)
    dag = learned(data, time="day", missing=missing)
    assert set(dag.edges) == RIVER
    slopes = fit_network(dag, data).parameters("river").iloc[:, 0]
    assert [slopes[("river", -1)], slopes[("rain", -2)]] == pytest.approx([0.7, 0.8], abs=0.07)


def test_weekly_visits_may_be_a_day_off_and_start_on_any_day():
    data = panel()
    rng = np.random.default_rng(0)
    days = data["visit"] * 7 + rng.integers(0, 2, len(data)) + np.repeat(rng.integers(0, 300, 120), 8)
    dated = data.assign(visit=pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D"))
    assert (("sleep", -1), "mood") in learned(dated, time="visit", groups="patient").edges


RANDOM_DAYS = np.sort(np.random.default_rng(0).choice(30 * N, N, replace=False))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.concat([DATA, DATA.iloc[[5]]]), {}, "same 'day': rows 5 and 400, at 2020-01-06"),
        (DATA.assign(day=np.arange(N) // 2), {}, "name that column in groups"),
        (DATA.assign(day=RANDOM_DAYS), {}, "'day' is spaced too irregularly"),
        (DATA.assign(day=np.arange(N) + (np.arange(N) == 9) / 2), {}, "from 8.0 to 9.5, and from 9.5 to 10.0"),
        (DATA.assign(day=DATA["day"].mask(DATA.index == 3)), {}, "1 rows have no 'day'"),
        (DATA.assign(day=[f"V{own}" for own in range(N)]), {}, "Give numbers, or dates"),
        (DATA.assign(day=pd.date_range("2020-01-01 22:00", periods=N, freq="min").strftime("%H:%M")), {}, "midnight"),
        (DATA.drop(columns="day"), {}, "time names 'day'"),
        (DATA.head(6), {}, "Only 5 rows"),
        (DATA, {"max_lag": 399}, "Lower max_lag"),
        (DATA, {"max_lag": 0}, "max_lag must be a whole number from 1"),
        (DATA, {"time": None, "max_lag": 2, "scoring_method": "bic"}, "Name their time"),
        (DATA, {"groups": "day"}, "No group has two rows"),
        (DATA.assign(dead=DATA["rain"] > 0), {"survival": ("river", "dead")}, "A time to an event cannot"),
    ],
)
def test_what_has_no_steps_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        PERM(data).estimate(**{"time": "day"} | options, **QUIET)


def test_columns_that_restate_the_time_are_no_nodes():
    parts = {"year": DATA["day"].dt.year, "weekday": DATA["day"].dt.day_name(), "k": np.arange(N) * 2.5}
    assert set(learned(DATA.assign(**parts), time="day").edges) == RIVER
