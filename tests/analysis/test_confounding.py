"""Confounders that are no plain columns, dropout, and the agreement of the model with the effect."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from internals import _by_rubins_rules, with_effect
from pytest import approx
from scipy import stats

from pgmpy_superstructure import FittedNetwork, InputError, Notice, save_model


def centres(n_centres, size):
    """Better centres treat more, and the treatment does nothing."""
    rng = np.random.default_rng(0)
    centre = np.repeat(np.arange(n_centres), size)
    standard, age = rng.normal(size=n_centres)[centre], rng.normal(size=len(centre))
    treated = standard + age / 2 + rng.logistic(size=len(centre)) > 0
    y = age + 1.5 * standard + rng.normal(size=len(centre))
    return pd.DataFrame({"centre": [f"c{number}" for number in centre], "age": age, "t": treated * 1, "y": y})


@pytest.mark.parametrize(
    ("n_centres", "options"), [(25, {"groups": "centre", "roots": ["age"]}), (420, {"roots": ["age", "centre"]})]
)
@pytest.mark.notices("many_states")
def test_rows_are_compared_within_centres_as_by_fixed_effects(n_centres, options):
    data = centres(n_centres, 12)
    found = with_effect(data, **options).effect.iloc[0]
    assert found["estimate"] == approx(smf.ols("y ~ t + age + centre", data).fit().params["t"], abs=0.01)
    assert found["low"] < 0 < found["high"] < found["unadjusted_low"]


def test_a_treatment_of_whole_centres_is_compared_between_them():
    data = centres(40, 12)
    data["t"] = data.index // 12 % 2
    found = with_effect(data, groups="centre", roots=["age"]).effect.iloc[0]
    assert found["estimate"] == approx(smf.ols("y ~ t + age", data).fit().params["t"], abs=0.01)


FORMS = {
    "a counter": lambda week: week + 1,
    "record numbers": lambda week: [f"R{number:04}" for number in week],
    "numbers as text": lambda week: (week / 4).astype(str),
    "timestamps": lambda week: pd.Timestamp("2015-03-01") + pd.to_timedelta(7 * week, "D"),
    "dates as text": lambda week: (pd.Timestamp("2015-03-01") + pd.to_timedelta(7 * week, "D")).strftime("%Y-%m-%d"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.notices("serial_rows")
def test_a_declared_confounder_counts_in_any_form(form):
    rng = np.random.default_rng(0)
    week = np.arange(400)
    data = pd.DataFrame(
        {"t": (week / 80 - 2.5 + rng.logistic(size=400) > 0) * 1, "y": week / 40 + rng.normal(size=400)}
    )
    found = with_effect(data.assign(admitted=FORMS[form](week)), roots=["admitted"]).effect.iloc[0]
    assert found["estimate"] == approx(smf.ols("y ~ t + week", data.assign(week=week)).fit().params["t"], abs=0.05)


@pytest.mark.notices("set_aside")
def test_a_declared_confounder_that_cannot_be_read_stops_the_analysis():
    data = centres(10, 10).assign(history=[[row] for row in range(100)])
    with pytest.raises(InputError, match="'history' is declared to come before"):
        with_effect(data, roots=["history"])


@pytest.mark.parametrize("name", ["centre", "admitted"])
@pytest.mark.notices("set_aside")
def test_a_confounder_that_no_graph_can_place_must_be_placed(name):
    data = centres(15, 60).sample(frac=1, random_state=0)
    if name == "admitted":
        days = data.groupby("centre")["y"].transform("mean").rank(method="first")
        data = data.drop(columns="centre").assign(admitted=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    with pytest.raises(InputError, match=rf"which came first.*roots=\['{name}'\]"):
        with_effect(data)
    assert with_effect(data, roots=[name, "age"]).effect["estimate"][0] == approx(0, abs=0.25)


@pytest.mark.parametrize("n_codes", [12, 60])
@pytest.mark.notices("groups_inferred")
def test_a_mediator_that_looks_like_an_identifier_does_not_hide_a_trials_effect(n_codes):
    rng = np.random.default_rng(0)
    treated = rng.random(600) < 0.5
    severity = pd.qcut(treated + rng.normal(size=600), n_codes, labels=False)
    y = 4 * severity / n_codes + rng.normal(size=600)
    data = pd.DataFrame({"t": treated, "diagnosis": [f"C{500 + code}" for code in severity], "y": y})
    assert with_effect(data, roots=["t"]).effect["estimate"][0] == approx(y[treated].mean() - y[~treated].mean())


@pytest.mark.notices("dropout")
def test_dropout_that_a_column_explains_is_made_up_for():
    rng = np.random.default_rng(1)
    treated, burden = rng.random(3_000) < 0.5, rng.normal(size=3_000)
    event = rng.exponential(3 * np.exp(-burden))
    leaving = np.where(treated, rng.exponential(3 * np.exp(-1.5 * burden)), np.inf).clip(max=4)
    data = pd.DataFrame({"t": treated, "burden": burden, "y": np.minimum(event, leaving), "died": event <= leaving})
    found = with_effect(data, roots=["t"], survival=("y", "died")).effect.iloc[0]
    assert found["hazard_ratio_low"] < 1 < found["hazard_ratio_high"]
    assert found["low"] < 0 < found["high"] < found["unadjusted"]


def test_the_e_value_of_a_time_is_that_of_the_ratio_of_time_lost():
    """The arms end with the same risk, so a ratio of risks would give 1."""
    rng = np.random.default_rng(0)
    treated = rng.random(800) < 0.5
    time = np.where(rng.random(800) < 0.6, rng.uniform(0, 2, 800) + 3 * treated, 6)
    data = pd.DataFrame({"t": treated, "y": time, "died": time < 6})
    found = with_effect(data, roots=["t"], survival=("y", "died")).effect.iloc[0]
    lost = (found["horizon"] - data["y"].clip(upper=found["horizon"])).groupby(data["t"]).mean()
    ratio = lost[False] / lost[True]
    assert found["e_value"] == approx(ratio + np.sqrt(ratio * (ratio - 1)), rel=0.05)
    assert 1 < found["e_value_limit"] < found["e_value"]


def test_completions_are_pooled_by_the_formulas_of_rubin_and_barnard():
    values = np.random.default_rng(0).normal(size=7)
    within, n_freedoms = 0.8**2, 40
    total = within + (1 + 1 / 7) * values.var(ddof=1)
    lost = 1 - within / total
    freedoms = stats.hmean([6 / lost**2, (n_freedoms + 1) / (n_freedoms + 3) * n_freedoms * (1 - lost)]) / 2
    found = _by_rubins_rules(np.array([[0.8]]), np.array([[n_freedoms]]), values[None])
    assert np.ravel(found) == approx([np.sqrt(total), freedoms])


def test_a_weak_treatment_keeps_its_edge_so_that_do_gives_the_effect():
    rng = np.random.default_rng(3)
    age, treated = rng.normal(size=500), rng.random(500) < 0.5
    data = pd.DataFrame({"age": age, "t": treated, "y": age + 0.12 * treated + rng.normal(size=500)})
    analysis = with_effect(data, roots=["t", "age"])
    assert not analysis.result.dag.has_edge("t", "y")
    assert ["t", "y", True] in analysis.edges[["from", "to", "is_directed"]].to_numpy().tolist()
    without, with_it = (analysis.model.query("y", do={"t": arm})["mean"] for arm in (False, True))
    assert with_it - without == approx(smf.ols("y ~ t + age", data).fit().params["t[T.True]"], abs=0.01)


def test_a_model_that_lacks_the_centres_gives_no_effect_even_when_loaded(tmp_path):
    model = with_effect(centres(25, 40), groups="centre", roots=["age"]).model
    save_model(model, tmp_path)
    for same in (model, FittedNetwork.load(tmp_path)):
        with pytest.raises(InputError, match=r"allows for 'centre'.*analysis.effect"):
            same.query("y", do={"t": 1})
        assert same.query("y", {"t": 1})["mean"] > same.query("y", {"t": 0})["mean"]


def test_a_confounding_date_that_has_two_readings_is_not_passed_over():
    rng = np.random.default_rng(0)
    month = rng.integers(36, size=600)
    seen = [f"01/{at % 12 + 1:02}/{2020 + at // 12}" for at in month]
    data = pd.DataFrame({"seen": seen, "t": (rng.random(600) < month / 36) * 1, "y": month / 6 + rng.normal(size=600)})
    with pytest.warns(Notice, match="set aside"), pytest.raises(InputError, match="'seen' is related to both"):
        with_effect(data)
