"""What the table's design is taken to be: its weights, its entries, and the meaning of its status."""

import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy.base import DAG
from typer.testing import CliRunner

from pgmpy_superstructure import PERM, InputError, Notice, analyze, bootstrap, fit_network, learn_super_structure
from pgmpy_superstructure.cli import app
from pgmpy_superstructure.evaluation import cross_validate, score_network
from pgmpy_superstructure.tables import read_table

QUICK = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}
PAIR = ("time", "status")


def survey(seed=0):
    """a and b are unrelated, but rows that have both were sampled far more often."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, 20_000)) < 0.3
    chance = np.where(a & b, 0.25, 0.04)
    income = np.exp(a + rng.normal(size=20_000) / 2)
    everyone = pd.DataFrame({"a": a, "b": b, "income": income, "w": 1 / chance})
    return everyone[rng.random(20_000) < chance], everyone


def cohort(n_rows=500):
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, n_rows)
    death, end = rng.exponential(6, n_rows) / np.exp((age - 60) / 15), rng.uniform(1, 10, n_rows)
    return pd.DataFrame({"age": age, "time": np.minimum(death, end), "status": 1 * (death < end)})


def test_the_search_the_bootstrap_and_the_model_are_of_the_population():
    data, everyone = survey()
    assert PERM(data.drop(columns="w")).estimate().to_undirected().has_edge("a", "b")
    analysis = analyze(data, weights="w", **QUICK | {"n_replicates": 20})
    assert [{row["from"], row["to"]} for _, row in analysis.edges.iterrows()] == [{"a", "income"}]
    assert analysis.model.query("b")[True] == pytest.approx(np.average(data["b"], weights=data["w"]), abs=1e-3)
    assert analysis.model.query("income")["mean"] == pytest.approx(everyone["income"].mean(), rel=0.05)
    assert len(bootstrap(PERM, data, 10, weights="w", n_jobs=1).consensus.edges) == 1


def test_the_predictor_and_its_validation_are_of_the_population():
    data, everyone = survey()
    analysis = analyze(data, target="a", weights="w", **QUICK)
    of_everyone = analysis.predictor.predict_proba(everyone)[True]
    assert of_everyone.mean() == pytest.approx(0.3, abs=0.03)
    log_loss = -np.log(np.where(everyone["a"], of_everyone, 1 - of_everyone)).mean()
    assert analysis.validation.loc["predictor", "log_loss"] == pytest.approx(log_loss, abs=0.04)
    assert analysis.validation.loc["no information", "log_loss"] == pytest.approx(0.611, abs=0.03)


@pytest.mark.parametrize("score", ["auto", "bic"])
@pytest.mark.parametrize("n_states", [None, 3])
def test_uneven_weights_add_no_evidence(score, n_states):
    n_edges = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        noise = pd.DataFrame(rng.integers(n_states, size=(600, 6)) if n_states else rng.normal(size=(600, 6)))
        n_edges += len(PERM(noise.assign(w=1e4 * rng.lognormal(0, 1, 600))).estimate(score, weights="w").edges)
    assert n_edges <= 3


@settings(max_examples=5)
@given(st.integers(0, 100), st.sampled_from([2.0**-20, 2.0**30]))
def test_neither_the_unit_of_the_weights_nor_the_order_of_the_rows_matters(seed, unit):
    data = survey(seed)[0]
    learners = [PERM(data), PERM(data.assign(w=unit * data["w"]).sample(frac=1, random_state=0))]
    assert len({frozenset(learner.estimate(weights="w").edges) for learner in learners}) == 1
    assert learners[0].result_.score == pytest.approx(learners[1].result_.score)


def test_a_learned_graph_remembers_its_weights():
    data = survey()[0]
    learner = PERM(data)
    dag = learner.estimate(weights="w")
    assert fit_network(dag, data).query("b")[True] == pytest.approx(0.3, abs=0.04)
    assert score_network(dag, data, "auto") == pytest.approx(learner.result_.score)
    with pytest.raises(InputError, match="learned with the weights 'w'"):
        fit_network(dag, data.drop(columns="w"))
    alone = DAG()
    alone.add_node("b")
    assert cross_validate(alone, data[["b", "w"]], weights="w").mean() == pytest.approx(-0.611, abs=0.03)


@pytest.mark.parametrize("name", ["pweight", "Sampling weight", "WTMEC2YR"])
def test_weights_are_known_by_their_name(name):
    with pytest.warns(Notice, match="taken as the rows' sampling weights"):
        assert name not in PERM(survey()[0].rename(columns={"w": name})).estimate()


def test_a_bare_weight_is_a_variable():
    assert "weight" in PERM(cohort()[["age"]].assign(weight=cohort()["time"])).estimate()


@pytest.mark.notices("weights_inferred")
def test_the_weight_that_spss_declares_is_used(tmp_path):
    data = survey()[0].astype(float)
    labels = {"a": "A label", "w": "Case weight"}
    notes = pd.DataFrame({"note": ["a long text " * 30] * len(data)}, index=data.index)
    pyreadstat.write_sav(
        pd.concat([notes, data], axis=1), tmp_path / "t.sav", column_labels=labels, missing_ranges={"a": [9]}
    )
    content = bytearray((tmp_path / "t.sav").read_bytes())
    (n_records,) = struct.unpack_from("<i", content, 68)
    struct.pack_into("<i", content, 76, n_records)  # the last variable's
    (tmp_path / "t.sav").write_bytes(content)
    model = analyze(read_table(tmp_path / "t.sav", ignore="note"), **QUICK).model
    assert "w" not in model.dag and model.query("b")[1] == pytest.approx(0.3, abs=0.04)
    done = CliRunner().invoke(app, ["learn", str(tmp_path / "t.sav"), "--out", str(tmp_path / "out")])
    assert "sampling weights, which leave" in done.stdout


@pytest.mark.parametrize(("weight", "message"), [(np.nan, "1 rows have none"), (-1, "1 rows have -1")])
def test_a_bad_weight_is_named(weight, message):
    data = survey()[0]
    with pytest.raises(InputError, match=message):
        PERM(data.assign(w=np.r_[weight, data["w"][1:]])).estimate(weights="w")


@pytest.mark.notices("rows_left_out")
def test_a_row_with_no_weight_counts_for_nothing():
    data = survey()[0]
    with_zeros, without = PERM(pd.concat([data, data.assign(w=0, income=1e9)])), PERM(data)
    for learner in (with_zeros, without):
        learner.estimate(weights="w")
    assert with_zeros.result_.score == without.result_.score


def curve(data, **options):
    return analyze(data, **{"survival": PAIR} | options, **QUICK).model.survival([2, 5]).tolist()


def test_codes_that_are_declared_as_censoring_do_not_compete():
    data = cohort()
    coded = data.assign(status=data["status"].mask(data["status"].eq(0) & (data.index % 2 == 0), 7))
    assert curve(coded, censoring=[0, 7]) == pytest.approx(curve(data))
    words = coded.assign(status=coded["status"].map({0: "alive", 1: "died", 7: "lost to follow-up"}))
    assert curve(words, survival=(*PAIR, "died")) == pytest.approx(curve(data))
    with pytest.warns(Notice, match="compete with 7"):
        assert curve(coded, survival=(*PAIR, 1))[1] > curve(data)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"survival": (*PAIR, 1)}, r"holds 3, 2.*censoring=\[3\]|holds 2, 3.*censoring=\[2\]"),
        ({"survival": (*PAIR, 1), "censoring": [0]}, "censoring names 0"),
        ({"survival": (*PAIR, 1), "censoring": [1]}, "censoring names 1"),
        ({"survival": (*PAIR, 1), "censoring": 2, "entry": "age"}, "the entry 'age' comes after the time"),
        ({"survival": (*PAIR, 1), "censoring": 2, "horizon": 99}, "horizon is 99"),
        ({"survival": (*PAIR, 1), "censoring": 2, "weights": "time"}, "only one of these"),
        ({"entry": "age", "kinds": {"time": "measurement"}}, "entry is for a time to an event"),
    ],
)
def test_an_unclear_design_stops(options, message):
    data = cohort()
    with pytest.raises(InputError, match=message):
        analyze(data.assign(status=data["status"].mask(data["status"].eq(0), 2 + data.index % 2)), **options, **QUICK)


def test_blanks_for_all_who_live_lose_nobody():
    data = cohort()
    with pytest.raises(InputError, match="'time' is blank in 100% of the rows with 'status' = 0"):
        curve(data.assign(time=data["time"].where(data["status"] == 1)))
    blank_status = data.assign(status=data["status"].where(data["status"] == 1))
    with pytest.warns(Notice, match="a blank is taken to mean that"):
        assert curve(blank_status) == pytest.approx(curve(data))
    with pytest.raises(InputError, match="'status' may be blank for all who had no event"):
        curve(blank_status, missing="drop")


@pytest.mark.parametrize("names", [("pfs_time", "pfs_status"), ("p", "q")])
def test_a_second_endpoint_is_left_out(names):
    data = cohort()
    progress = np.random.default_rng(1).exponential(4, len(data))
    second = [np.minimum(progress, data["time"]), 1 * ((progress < data["time"]) | data["status"].eq(1))]
    with pytest.warns(Notice, match="another endpoint than 'time'"):
        assert set(PERM(data.assign(**dict(zip(names, second, strict=True)))).estimate(survival=PAIR)) == {
            "age",
            "time",
        }


@pytest.mark.notices("survival_inferred")
@pytest.mark.parametrize(
    "names", [("start", "stop"), ("age_at_entry", "age_at_exit"), ("age", "age_at_death"), ("agein", "ageout")]
)
def test_an_entry_is_known_by_its_name(names):
    data = cohort()
    entry, time = names
    data = pd.DataFrame({entry: data["age"], time: data["age"] + data["time"], "died": data["status"]})
    declared = analyze(data, survival=(time, "died"), entry=entry, **QUICK).model
    with pytest.warns(Notice, match=f"'{entry}' looks like the time from which"):
        found = analyze(data, survival=(time, "died") if time == "ageout" else None, **QUICK).model
    pd.testing.assert_series_equal(found.survival([60, 70]), declared.survival([60, 70]))


def test_an_age_at_entry_is_no_entry_for_a_time_since_then():
    data = cohort().rename(columns={"age": "age_at_entry"}).assign(time=lambda rows: 100 + 365 * rows["time"])
    assert "age_at_entry" in PERM(data).estimate(survival=PAIR)


def test_intervals_are_one_follow_up():
    data = cohort().assign(id=range(500), since=0.0)
    halves = [data.assign(time=data["time"] / 2, status=0), data.assign(since=data["time"] / 2)]
    split = pd.concat(halves, ignore_index=True)
    with pytest.warns(Notice, match="'since' looks like the time from which"):
        assert curve(split) == pytest.approx(curve(data.drop(columns="since")), abs=0.005)
    with pytest.raises(InputError, match="1 of them start before the previous one stops"):
        curve(pd.concat([split, split.tail(1)]), entry="since")


def test_further_ways_to_lose_the_living_stop():
    data = cohort()
    is_dead = data["status"] == 1
    with pytest.raises(InputError, match="the others lack 'time' too"):
        curve(data.assign(time=data["time"].where(is_dead), status=data["status"].where(is_dead)))
    with pytest.raises(InputError, match="If it is the blanks, fill in 0"):
        curve(data.assign(status=pd.Series(1 + data.index % 2).where(is_dead)), survival=(*PAIR, 1))
    with pytest.raises(InputError, match="'time' is blank in 100%"):
        fit_network(PERM(data).estimate(survival=PAIR), data.assign(time=data["time"].where(is_dead)))
    with pytest.raises(InputError, match="Fill in 0 for those that were followed from the start"):
        curve(data.assign(began=(data["time"] / 2).where(data.index < 100)), entry="began")


def test_what_only_resembles_a_design_stays_a_variable():
    data = cohort().assign(time=lambda rows: 100 + 365 * rows["time"])
    rng = np.random.default_rng(1)
    smokes = rng.integers(0, 2, 500)
    others = {"smoking_status": smokes, "smoking_years": smokes * rng.integers(1, 40, 500)}
    others |= {name: rng.normal(60, 5, 500) for name in ("baseline", "final_weight")}
    assert set(others) < set(PERM(data.assign(**others)).estimate(survival=PAIR))
    assert set(others) <= set(PERM(pd.DataFrame(others)).estimate())


def test_a_column_that_follow_up_bounds_is_no_plain_variable():
    data = cohort()
    within = data["time"] * np.random.default_rng(1).random(500)
    with pytest.raises(InputError, match=r"'t1' never exceeds.*entry='t1'"):
        curve(data.assign(t1=within))
    assert curve(data.assign(t1=within), kinds={"t1": "measurement"})
    with pytest.warns(Notice, match="'response' look like another endpoint"):
        assert curve(data.assign(response=within.where(data.index < 300))) == pytest.approx(curve(data))


@pytest.mark.notices("set_aside")
def test_the_status_of_a_second_endpoint_may_have_exceptions():
    data = cohort()
    rng = np.random.default_rng(1)
    second = np.minimum(rng.exponential(4, 500), data["time"])
    marked = 1 * ((second < data["time"]) & (rng.random(500) < 0.97))
    assert set(PERM(data.assign(r=second, again=marked)).estimate(survival=PAIR)) == {"age", "time"}


def test_two_starts_are_enough_for_intervals():
    data = cohort().assign(id=range(500))
    late = data[data["time"] > 2]
    early = data.assign(start=0, time=data["time"].clip(upper=2), status=data["status"] * (data["time"] <= 2))
    with pytest.warns(Notice, match="'start' looks like the time from which"):
        assert curve(pd.concat([early, late.assign(start=2)])) == pytest.approx(curve(data), abs=0.005)


@pytest.mark.notices("entry_inferred")
@pytest.mark.parametrize("blank_share", [0, 0.1])
def test_a_patient_with_many_intervals_counts_once(blank_share):
    data = cohort().assign(id=range(500), age=lambda rows: rows["age"].mask(rows.index < 500 * blank_share))
    years = [data[data["time"] > start].assign(start=start) for start in range(10)]
    split = pd.concat(years).eval("status = status * (time <= start + 1)")
    split["time"] = np.minimum(split["time"], split["start"] + 1)
    model = fit_network(PERM(split).estimate(survival=PAIR), split)
    assert model.query("age")["mean"] == pytest.approx(data["age"].mean(), abs=0.4)
    assert model.survival([2, 5]).tolist() == pytest.approx(curve(data), abs=0.015)


@pytest.mark.parametrize("n_categories", [0, 10, 20])
def test_mmpc_keeps_its_level_under_weights(n_categories):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(
        {v: rng.choice(list("abc"), 800) if v < n_categories else rng.normal(size=800) for v in range(20)}
    )
    found = learn_super_structure(noise.assign(w=rng.lognormal(0, 0.8, 800)), weights="w")
    assert found.number_of_edges() <= 0.08 * 190
