"""What the table shows of its columns is acted on, and gives what declaring it would."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from pgmpy_superstructure import PERM, InputError, Notice, analyze, fit_network, hill_climb
from pgmpy_superstructure.cli import app

QUICK = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}
N = 400
rng = np.random.default_rng(0)
DRUG = rng.random(N) < 0.5
DEATH, END = rng.exponential(np.where(DRUG, 20, 10)), rng.uniform(0, np.where(DRUG, 10, 20))
TRIAL = pd.DataFrame({"drug": DRUG, "time": np.minimum(DEATH, END), "status": (DEATH < END).astype(int)})


@pytest.mark.parametrize(
    ("time", "status", "labels"),
    [
        ("time", "status", [0, 1]),
        ("OS_MONTHS", "OS_STATUS", ["0:LIVING", "1:DECEASED"]),
        ("OS.time", "OS", [0, 1]),
        ("futime", "alive", ["yes", "no"]),
        ("days_to_stroke", "stroke", [False, True]),
    ],
)
def test_an_undeclared_time_and_status_are_a_pair(time, status, labels):
    data = pd.DataFrame({"drug": DRUG, time: TRIAL["time"], status: np.array(labels)[TRIAL["status"]]})
    with pytest.warns(Notice, match=f"'{time}' and '{status}' look like a time to an event.*read so"):
        assert hill_climb(data).score == hill_climb(TRIAL, survival=("time", "status")).score


@pytest.mark.notices("survival_inferred")
@pytest.mark.parametrize("target", ["time", "status"])
def test_the_effect_on_an_undeclared_pair(target):
    options = QUICK | {"target": target, "treatment": "drug", "roots": ["drug"]}
    declared = analyze(TRIAL, survival=("time", "status"), **options).effect
    pd.testing.assert_frame_equal(analyze(TRIAL, **options).effect, declared)


@pytest.mark.parametrize(
    ("name", "codes"), [("status", TRIAL["status"] * (1 + TRIAL.index % 2)), ("cens", TRIAL["status"])]
)
def test_a_doubtful_pair_stops_a_question_and_is_otherwise_left_out(name, codes):
    data = TRIAL[["drug", "time"]].assign(**{name: codes})
    for target in ("time", name):
        with pytest.raises(InputError, match=rf"survival=\('time', '{name}', code\).*kinds="):
            analyze(data, target=target, **QUICK)
    with pytest.warns(Notice, match="'time' is left out"):
        assert set(analyze(data, **QUICK).result.dag) == {"drug", name}
    assert set(hill_climb(data, kinds={"time": "measurement"}).dag) == set(data)


@pytest.mark.parametrize("names", [("waiting_time", "status"), ("time", "marital_status"), ("years_of_school", "died")])
def test_other_times_and_statuses_are_plain_columns(names):
    assert len(hill_climb(TRIAL.set_axis(["drug", *names], axis=1)).dag) == 3


LOG_Y = rng.normal(size=N)
SKEWED = pd.DataFrame({"x": LOG_Y + rng.normal(size=N), "y": np.exp(LOG_Y)})
COPIES = {
    "logarithm": LOG_Y,
    "rounded logarithm": LOG_Y.round(2),
    "with gaps": np.where(np.arange(N) % 4, LOG_Y, np.nan),
    "reciprocal": 1 / SKEWED["y"],
    "percentile": SKEWED["y"].rank(pct=True),
    "above the median": np.where(LOG_Y > 0, "high", "low"),
    "tertile": pd.qcut(LOG_Y, 3),
}


@pytest.mark.notices("set_aside")
@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_does_not_give_the_target_away(copy):
    beside = analyze(SKEWED.assign(copy=COPIES[copy]), target="y", **QUICK)
    assert "'copy' (a copy of 'y'" in str(beside.notices[0])
    pd.testing.assert_frame_equal(beside.validation, analyze(SKEWED, target="y", **QUICK).validation)


def test_a_logarithm_that_nothing_was_asked_of_is_only_listed():
    analysis = analyze(SKEWED.assign(log_y=LOG_Y), **QUICK)
    assert set(analysis.result.dag) == {"x", "y"} and "Left out: log_y." in analysis._repr_html_()


@pytest.mark.notices("set_aside")
def test_the_column_that_a_target_was_cut_from_is_set_aside():
    assert set(analyze(SKEWED.assign(high=LOG_Y > 1), target="high", **QUICK).result.dag) == {"x", "high"}


def test_columns_that_exclude_one_another_or_grow_together_are_no_copies():
    arm = rng.integers(0, 3, N)
    exclusive = {
        "a": arm == 0,
        "b": arm == 1,
        "dose_a": (arm == 0) * rng.random(N),
        "dose_b": (arm == 1) * rng.random(N),
    }
    growing = {name: rng.exponential(size=60).cumsum() for name in ("prices", "people")}
    for columns in (exclusive, growing):
        assert set(analyze(pd.DataFrame(columns), **QUICK).result.dag) == set(columns)


STEPS = np.arange(120)
DRIFTING = pd.DataFrame({name: STEPS / 25 + rng.normal(size=120) for name in "abcdef"})
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(STEPS * 3, "D")
CLOCKS = {
    "year": 1900 + STEPS,
    "k": STEPS,
    "seen": DAYS,
    "iso": DAYS.strftime("%Y-%m-%d"),
    "us": DAYS.strftime("%m/%d/%y %H:%M"),
    "in words": DAYS.strftime("%B %d, %Y"),
    "sas": DAYS.strftime("%d%b%Y").str.upper(),
    "quarters": pd.period_range("1990", periods=120, freq="Q").astype(str),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_a_counter_or_date_that_others_follow_is_a_variable(name):
    dag = PERM(DRIFTING.assign(**{name: CLOCKS[name]})).estimate()
    assert set(map(frozenset, dag.edges)) == {frozenset((name, other)) for other in DRIFTING}


@pytest.mark.notices("identifier")
def test_the_row_numbers_of_a_sorted_table_are_no_variable():
    assert "k" not in PERM(DRIFTING.sort_values("a").assign(k=STEPS)).estimate()


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.notices("groups_inferred", "serial_rows")
def test_only_its_name_tells_a_diagnosis_that_fixes_findings_from_a_person(is_sorted):
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 41)
    disease = rng.choice(40, 2_000, p=shares / shares.sum())
    disease = np.sort(disease) if is_sorted else disease
    data = pd.DataFrame({"diagnosis": [f"disease {'abcdefgh'[own // 5]}{'vwxyz'[own % 5]}" for own in disease]})
    data = data.assign(rash=disease % 2 == 0, fever=disease % 3 == 0, cough=rng.random(2_000) < 0.5)
    assert set(PERM(data).estimate(show_progress=False)) == set(data)
    assert "client" not in PERM(data.rename(columns={"diagnosis": "client"})).estimate(show_progress=False)


@pytest.mark.parametrize(("name", "n_usual"), [("diagnosis", 0), ("remark", 0), ("remark", 600)])
@pytest.mark.notices("set_aside", "identifier", "groups_inferred")
def test_free_text_with_some_repeats_reaches_no_file_under_any_name(name, n_usual, tmp_path):
    rng = np.random.default_rng(0)
    notes = [f"chest pain, Mr Name{number:03}son" for number in range(300)]
    data = pd.DataFrame(rng.normal(size=(375 + n_usual, 2)), columns=["x", "y"])
    analyze(data.assign(**{name: rng.permutation(notes + notes[:75] + ["none"] * n_usual)}), **QUICK).save(tmp_path)
    assert not [path.name for path in tmp_path.glob("[!.]*") if "Mr Name" in path.read_text("utf-8")]


@pytest.mark.parametrize("are_numbers", [False, True])
@pytest.mark.parametrize("name", ["client", "patient_id", "record_id"])
@pytest.mark.notices("groups_inferred")
def test_people_with_very_unequal_numbers_of_rows_are_groups(name, are_numbers):
    rng = np.random.default_rng(0)
    people = rng.permutation(np.repeat(np.arange(40), 400 // np.arange(1, 41)))
    data = pd.DataFrame(rng.normal(size=(40, 3))[people] + rng.normal(size=(len(people), 3)), columns=list("uvw"))
    data[["is_male", "smokes"]] = (rng.random((40, 2)) < 0.5)[people]
    words = [f"{'abcdefgh'[own // 5]}{'vwxyz'[own % 5]}" for own in people]
    data[name] = rng.choice(np.arange(1_000, 9_000), 40, replace=False)[people] if are_numbers else words
    dag = PERM(data).estimate(show_progress=False)
    assert name not in dag and not dag.edges


@pytest.mark.parametrize(("placeholder", "has_trait"), [("anonymous", False), ("walk-in", False), ("P9999", True)])
@pytest.mark.notices("rows_without_group", "one_graph")
def test_the_rows_of_a_placeholder_count_as_rows_with_no_id(placeholder, has_trait):
    rng = np.random.default_rng(0)
    people = np.r_[np.repeat(np.arange(100), 3), 100 + np.arange(300)]
    data = pd.DataFrame({"x": rng.normal(size=600), "patient_id": [f"P{own:04}" for own in people]})
    data["y"] = data["x"] + rng.normal(size=400)[people] + rng.normal(size=600)
    if has_trait:
        data["is_male"] = (rng.random(400) < 0.5)[people]
    with_placeholder, with_gaps = (
        analyze(data.assign(patient_id=data["patient_id"].where(people < 100, own)), **QUICK).edges
        for own in (placeholder, None)
    )
    pd.testing.assert_frame_equal(with_placeholder, with_gaps)


@pytest.mark.parametrize("absent", [None, "anonymous"])
@pytest.mark.notices("groups_inferred", "rows_without_group")
def test_the_people_among_many_rows_with_no_id_are_groups(absent):
    rng = np.random.default_rng(0)
    people = np.r_[np.repeat(np.arange(12), 25), 12 + np.arange(1_600)]
    data = pd.DataFrame(3 * rng.normal(size=(1_612, 6))[people] + rng.normal(size=(1_900, 6)))
    data["patient_id"] = [f"P{own:03}" if own < 12 else absent for own in people]
    assert not PERM(data.sample(frac=1, random_state=0)).estimate(show_progress=False).edges


@pytest.mark.parametrize("spelling", ["0_{0:02}_kg_m2", "{0}-{1} mg", "{2}g"])
def test_many_quantities_with_a_unit_are_states(spelling):
    steps = np.random.default_rng(0).integers(0, 80, 500)
    data = pd.DataFrame({"mass": [spelling.format(own, own + 1, 5 * own) for own in steps], "is_heavy": steps > 40})
    assert len(analyze(data, **QUICK).model.query("mass")) == len(set(steps))


def test_a_large_centre_is_a_group_however_it_is_spelt():
    rng = np.random.default_rng(0)
    centres = np.r_[np.zeros(500, int), np.repeat(np.arange(1, 15), 30)]
    data = pd.DataFrame(rng.normal(size=(15, 6))[centres] + rng.normal(size=(920, 6)))
    data["site"] = np.array(["St Thomas", *(f"Town{letter}" for letter in "abcdefghijklmn")])[centres]
    assert not PERM(data).estimate(groups="site", show_progress=False).edges


def test_a_few_repeated_addresses_beside_a_placeholder_are_just_left_out():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["x", "y"])
    data["email"] = ["not given"] * 290 + [f"{letter}@example.org" for letter in "aabbcdefgh"]
    assert set(PERM(data).estimate(show_progress=False)) == {"x", "y"}


@pytest.mark.notices("set_aside")
def test_a_birth_date_and_the_end_of_follow_up_are_left_out():
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 20, N), "D")
    data = TRIAL.assign(
        entered=start,
        left=start + pd.to_timedelta(TRIAL["time"], "D"),
        dob=start - pd.to_timedelta(rng.integers(9000, 20000, N), "D"),
    )
    assert set(analyze(data, survival=("time", "status"), **QUICK).result.dag) == {"drug", "time", "entered"}


COUNTS = pd.DataFrame({"sex": list("ffmm"), "ill": list("ynyn"), "Freq": [30, 10, 5, 45]})


@pytest.mark.notices("counts_inferred")
def test_a_column_of_frequencies_repeats_its_rows():
    model = fit_network(PERM(COUNTS).estimate(), COUNTS, equivalent_sample_size=0)
    assert model.query("ill", given={"sex": "f"})["y"] == pytest.approx(0.75)


@pytest.mark.notices("rows_left_out")
def test_totals_in_a_frame_are_no_observations():
    data = pd.DataFrame(rng.integers(10, 90, (60, 2)), columns=["a", "b"]).assign(ward=list("nms") * 20)
    subtotals = data.groupby("ward", as_index=False).sum().assign(ward=lambda sums: sums["ward"] + " Total")
    total = data[["a", "b"]].sum().to_frame("All").T
    for extra in ([total], [subtotals], [subtotals, total]):
        assert hill_climb(pd.concat([data, *extra])).score == hill_climb(data).score


def test_new_rows_may_spell_a_state_otherwise_but_not_lack_a_needed_column():
    sex = rng.choice(["Male", "Female"], N)
    data = pd.DataFrame({"sex": sex, "x": rng.normal(size=N), "y": 10 * (sex == "Male") + rng.normal(size=N)})
    analysis = analyze(data, target="y", **QUICK)
    for predict in (analysis.predictor.predict, lambda rows: analysis.model.predict(rows, "y")):
        assert predict(pd.DataFrame({"sex": ["male ", "Male"], "x": 0.0})).nunique() == 1
        with pytest.warns(Notice, match="lack 'sex'"):
            predict(pd.DataFrame({"gender": ["Male"], "x": [0.0]}))
    analysis.model.predict(pd.DataFrame({"sex": ["Male"]}), "y")


@pytest.mark.notices("few_known_rows")
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_columns_that_share_no_row_get_no_edge():
    data = pd.DataFrame({"bmi": np.nan, "remark": pd.Categorical([None] * 18, list("abc"))})
    data.loc[[0, 6, 12], "remark"] = list("abc")
    data.loc[[2, 8, 14], "bmi"] = [30.5, 26.4, 21.9]
    assert analyze(data, **QUICK).edges.empty


def test_a_wide_table_is_summed_up_on_the_console(tmp_path):
    pd.DataFrame(rng.normal(size=(100, 80))).add_prefix("g").to_csv(tmp_path / "t.csv", index=False)
    done = CliRunner().invoke(app, ["learn", str(tmp_path / "t.csv"), "--out", str(tmp_path / "out")])
    assert "measurement (80)" in done.stdout and done.stdout.count("\n") < 20
