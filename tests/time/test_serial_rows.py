"""Rows that follow one another, with no option given."""

import numpy as np
import pandas as pd
import pytest
from in_time import QUIET, RIVER, analysed, between_columns, following, learned, panel, river

from pgmpy_superstructure import PERM, Notice, bootstrap


def cross_section(n_rows=600):
    rng = np.random.default_rng(0)
    ward, age = rng.choice(list("abcd"), n_rows), rng.normal(size=n_rows)
    pressure = age + (ward == "b") + rng.normal(size=n_rows) / 2
    columns = {"ward": ward, "age": age, "pressure": pressure, "skewed": np.exp(age / 2) + rng.normal(size=n_rows) / 4}
    return pd.DataFrame(columns).assign(ill=pressure + rng.logistic(size=n_rows) > 0, years=(10 * age).round())


@pytest.mark.parametrize("keys", ["age", "ward", "ill", "years", ["ward", "pressure"], ["ill", "ward", "age"]])
@pytest.mark.parametrize("ascending", [True, False])
def test_a_sorted_table_gives_the_graph_that_it_gives_shuffled(keys, ascending):
    data = cross_section().drop(columns="age" if keys == "years" else "years")
    in_order, shuffled = (
        learned(own, return_type="pdag") for own in (data.sort_values(keys, ascending=ascending), data)
    )
    assert set(in_order.edges) == set(shuffled.edges)


@pytest.mark.parametrize("width", [5, 10])
def test_a_table_sorted_by_bands_of_age_gives_the_graph_that_it_gives_shuffled(width):
    rng = np.random.default_rng(0)
    data = cross_section().drop(columns="age").join(pd.DataFrame(rng.normal(size=(600, 4)), columns=list("wxyz")))
    in_order = data.iloc[np.argsort(data["years"] // width, kind="stable")]
    assert set(learned(in_order, return_type="pdag").edges) == set(learned(data, return_type="pdag").edges)


@pytest.mark.parametrize("n_series", [1, 4])
def test_a_slow_count_beside_other_series_is_no_sorting_key(n_series):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)))
    data.iloc[:, :n_series] = following(0.95, data.to_numpy()[:, :n_series])
    data["beds"] = following(0.98, np.random.default_rng(1).normal(size=500)).round()
    with pytest.warns(Notice, match="follow one another"):
        assert not learned(data).edges


def test_sensors_that_share_their_noise_and_drift_apart_are_series():
    rng, steps = np.random.default_rng(0), np.linspace(0, 1, 300)
    sensors = np.outer(steps, [2, 4, 6, 8]) + rng.normal(size=(300, 1)) + 0.15 * rng.normal(size=(300, 4))
    others = np.outer(steps, [4, 4, 4]) + rng.normal(size=(300, 3))
    with pytest.warns(Notice, match="follow one another"):
        assert not learned(pd.DataFrame(np.hstack([others, sensors]))).to_undirected().edges([0, 1, 2])


@pytest.mark.parametrize("case", ["of two", "of all", "weighted, falling", "rounded", "with gaps", "within classes"])
def test_a_table_sorted_by_a_total_that_it_lacks_gives_the_shuffled_graph(case):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(following(0.6, rng.normal(size=(6, 500))).T)
    weights = {"of two": [1, 0, 0, 1, 0, 0], "weighted, falling": [-1, -2, -3, -1, -2, -3]}.get(case, np.ones(6))
    data = data.iloc[np.argsort(data @ weights)]
    if case == "rounded":
        data = data.round(1)
    if case == "with gaps":
        data = data.mask(rng.random(data.shape) < 0.05).assign(seldom=pd.Series(rng.normal(size=100)))
    if case == "within classes":
        data = data.assign(group=rng.choice(list("abcd"), 500)).sort_values("group", kind="stable")
    shuffled = data.sample(frac=1, random_state=0)
    assert set(map(frozenset, learned(data).edges)) == set(map(frozenset, learned(shuffled).edges))


@pytest.mark.notices("serial_rows")
@pytest.mark.parametrize("n_rows, n_columns", [(600, 6), (400, 220)])
def test_arms_that_lie_in_blocks_keep_their_edge_beside_a_drift(n_rows, n_columns):
    """One jump is lost in the noise, but the means of the two arms are far apart."""
    noise, drift = np.random.default_rng(0).normal(size=(2, n_rows, n_columns))
    data = pd.DataFrame(noise + following(0.8, drift) / 2).assign(arm=np.repeat(["drug", "placebo"], n_rows // 2))
    data[0] += 2.5 * (data["arm"] == "drug")
    assert set(learned(data).to_undirected()["arm"]) == {0}


@pytest.mark.notices("serial_rows")
@pytest.mark.parametrize("kind", ["walk", "season", "era"])
def test_a_smooth_column_is_no_cause_of_noisy_ones_with_its_trend(kind):
    rng, steps = np.random.default_rng(0), np.arange(400)
    shared = np.sin(steps / 8) if kind == "season" else steps / 100
    smooth = {"walk": rng.normal(0.5, 1, 400).cumsum(), "season": rng.normal(shared, 0.05), "era": steps > 200}
    assert not learned(pd.DataFrame(shared[:, None] + rng.normal(size=(400, 4))).assign(smooth=smooth[kind])).edges


@pytest.mark.notices("serial_rows")
def test_a_rough_key_keeps_its_edge_beside_series():
    rng = np.random.default_rng(0)
    age = rng.normal(size=400)
    age = age[np.argsort((2 * age).round(), kind="stable")]
    data = pd.DataFrame(following(0.8, rng.normal(size=(400, 2))))
    found = learned(data.assign(age=age, pressure=age / 2 + rng.normal(size=400)))
    assert [set(edge) for edge in found.edges] == [{"age", "pressure"}]


@pytest.mark.notices("serial_rows")
@pytest.mark.parametrize("n_rows", [200, 1_000])
def test_small_counts_with_one_season_are_unrelated(n_rows):
    rng, steps = np.random.default_rng(0), np.arange(n_rows)[:, None]
    rates = np.exp(1 + rng.uniform(-1, 1, 10) * np.sin(2 * np.pi * steps / 12) + steps / n_rows)
    assert len(learned(pd.DataFrame(rng.poisson(rates))).edges) <= 1


@pytest.mark.notices("serial_rows")
def test_the_walks_of_several_sites_are_linked_to_the_site_alone():
    walks = np.random.default_rng(0).normal(size=(3, 200, 6)).cumsum(axis=1).reshape(600, 6)
    data = pd.DataFrame(walks).add_prefix("x").assign(site=np.repeat(list("abc"), 200))
    assert all("site" in edge for edge in learned(data).edges)


def test_a_designed_experiment_is_no_series():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"dose": np.tile(np.repeat(list("abc"), 10), 12), "sex": np.tile(["f", "m"], 180)})
    data["one"], data["other"] = (
        2 * (data["dose"] == "a") + rng.normal(size=360),
        2 * (data["sex"] == "f") + rng.normal(size=360),
    )
    assert set(map(frozenset, learned(data).edges)) == {frozenset(("dose", "one")), frozenset(("sex", "other"))}


def test_rows_count_as_bartletts_formula_says():
    """For two series with the slope a, that is (1 - a²) / (1 + a²) of them."""
    data = pd.DataFrame(following(0.8, np.random.default_rng(0).normal(size=(20_000, 3))))
    with pytest.warns(Notice, match="as time, which gives links with lags") as caught:
        learned(data)
    counted = caught[0].message.finding.partition("count as about ")[2].split(" ")[0]
    assert int(counted.replace(",", "")) == pytest.approx(20_000 * 0.36 / 1.64, rel=0.1)


@pytest.mark.notices("serial_rows")
def test_a_true_edge_stays_and_its_interval_covers():
    n_covering = 0
    for seed in range(20):
        noise = following(0.8, np.random.default_rng(seed).normal(size=(1_000, 2)))
        edge = analysed(pd.DataFrame({"x": noise[:, 0], "y": noise.sum(axis=1)})).edges.iloc[0]
        n_covering += edge["low"] < 0.5**0.5 < edge["high"]
    assert n_covering >= 17


@pytest.mark.notices("serial_rows")
def test_a_cause_that_another_masks_keeps_its_edge():
    """Water goes with cement and offsets it, so by itself it says nothing of the strength."""
    noise = following(0.9, np.random.default_rng(0).normal(size=(1_000, 4)))
    data = pd.DataFrame(noise, columns=["cement", "sand", "water", "strength"])
    data["water"] += data["cement"] + data["sand"]
    data["strength"] += 3 * data["cement"] - data["water"]
    assert set(learned(data).to_undirected()["strength"]) == {"cement", "water"}


@pytest.mark.notices("serial_rows")
def test_related_walks_get_their_own_edges_and_no_others():
    n_wrong = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        is_arc = np.triu(rng.random((10, 10)) < 0.4, 1)
        slopes = is_arc * rng.uniform(0.3, 0.9, is_arc.shape) * rng.choice([-1, 1], is_arc.shape)
        data = pd.DataFrame(rng.normal(size=(1_000, 10)).cumsum(axis=0) @ np.linalg.inv(np.eye(10) - slopes))
        found, reordered = (set(map(frozenset, learned(own).edges)) for own in (data, data.iloc[:, ::-1] * 7))
        assert found == reordered
        n_wrong += len(found ^ set(map(frozenset, np.argwhere(is_arc).tolist())))
    assert n_wrong <= 8  # of about 90 edges


@pytest.mark.notices("serial_rows")
def test_the_bootstrap_finds_no_strong_edge_among_unrelated_series():
    data = pd.DataFrame(following(0.95, np.random.default_rng(0).normal(size=(500, 10))))
    assert not (bootstrap(PERM, data, 20, **QUIET).strengths["strength"] > 0.5).any()


@pytest.mark.parametrize("times", [None, {"week": range(400)}, {"k": range(1, 401)}])
def test_a_date_or_a_counter_becomes_the_time(times):
    data = river().sample(frac=1, random_state=0) if times is None else river().drop(columns="day").assign(**times)
    with pytest.warns(Notice, match="is taken for the time"):
        assert set(learned(data).edges) == RIVER


def test_the_visits_of_a_panel_become_the_time():
    with pytest.warns(Notice, match="'visit' orders the rows"):
        assert (("sleep", -1), "mood") in between_columns(learned(panel()))


def test_visits_that_share_only_a_level_stay_groups():
    rng = np.random.default_rng(0)
    data = panel()[["patient", "visit"]].assign(x=rng.normal(size=960) + np.repeat(rng.normal(size=120), 8))
    assert set(learned(data)) == {"visit", "x"}


@pytest.mark.notices("serial_rows")
@pytest.mark.parametrize("options", [{"kinds": {"day": "measurement"}}, {"roots": ["day"]}])
def test_a_declared_column_stays_a_variable(options):
    assert set(learned(river(), **options)) == {"day", "rain", "river"}


def test_a_named_score_takes_the_rows_as_they_are():
    data = river().drop(columns="day")
    in_order, shuffled = (PERM(own) for own in (data, data.sample(frac=1, random_state=0)))
    for learner in (in_order, shuffled):
        learner.estimate("bic", **QUIET)
    assert in_order.result_.score == pytest.approx(shuffled.result_.score)
