"""What only resembles a code, a count, a footer or a gene is left as it is, and a clear case is not missed."""

import numpy as np
import pandas as pd
import pytest
from internals import find_sentinels

from pgmpy_superstructure import PERM, InputError, Notice, analyze
from pgmpy_superstructure.tables import read_table

QUICK = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}
N = 400
rng = np.random.default_rng(0)
AGE = rng.normal(60, 10, N)
DEATH, END = rng.exponential(20, N) / np.exp((AGE - 60) / 15), rng.uniform(5, 40, N)
COHORT = pd.DataFrame({"age": AGE, "time": np.minimum(DEATH, END), "died": (DEATH < END) * 1})
DAYS = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, N), "D"))


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return read_table(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize("name", ["frequency", "Freq"])
def test_a_frequency_beside_a_measurement_is_a_variable(name):
    data = pd.DataFrame({"age": AGE, "sex": rng.choice(["m", "f"], N), "left": rng.integers(0, 2, N)})
    assert name in PERM(data.assign(**{name: rng.integers(1, 40, N)})).estimate()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", rng.choice([9, 19, 29, 99], N)),
        ("price", rng.choice([199, 299, 499, 999], N)),
        ("price", rng.choice([19.99, 29.99, 49.99, 99.99], N)),
        ("covered", np.where(rng.random(N) < 0.1, 100, rng.uniform(0, 20, N))),
        ("study_day", rng.integers(-1, 30, N)),
    ],
)
def test_real_values_are_no_codes(name, values):
    assert find_sentinels(pd.DataFrame({name: values}), in_grades=True) == {}


def test_one_column_does_not_make_minus_one_a_code_in_a_change_score():
    data = pd.DataFrame({"age": np.where(rng.random(N) < 0.1, -1, AGE), "change": rng.integers(-1, 4, N)})
    assert find_sentinels(data, in_grades=True) == {"age": (-1,)}


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (pd.Series(AGE), -999.25),
        (pd.Series(rng.normal(size=N)), -9),
        (pd.Series(rng.choice([0, 10, 20], N)), 999),
        (DAYS, pd.Timestamp("1900-01-01")),
        (DAYS.dt.strftime("%Y-%m-%d"), "9999-12-31"),
    ],
)
def test_further_codes_are_gaps(values, code):
    is_coded = np.arange(N) < 32
    data = pd.DataFrame({"x": values, "age": AGE + rng.normal(size=N)})
    with pytest.warns(Notice, match="read as gaps"):
        coded = analyze(data.assign(x=values.mask(is_coded, code)), **QUICK)
    assert coded.result.score == analyze(data.assign(x=values.mask(is_coded)), **QUICK).result.score


@pytest.mark.notices("survival_inferred", "set_aside")
@pytest.mark.parametrize(
    "copy",
    [
        {"days": 30 * COHORT["time"]},
        {"log_of_it": np.log(COHORT["time"])},
        {"long": COHORT["time"] > 12},
        {"well": 1 - COHORT["died"]},
        {"cause": np.where(COHORT["died"], rng.choice(["heart", "cancer"], N), "none")},
    ],
    ids=list,
)
def test_a_copy_of_a_time_or_a_status_is_set_aside(copy):
    assert set(analyze(COHORT.assign(**copy), **QUICK).result.dag) == {"age", "time"}


@pytest.mark.notices("set_aside", "useless_predictor")
def test_the_source_of_unordered_classes_is_set_aside():
    band = np.array(["low", "mid", "high"])[np.digitize(AGE, [55, 65])]
    data = pd.DataFrame({"age": AGE, "band": band, "other": rng.normal(size=N)})
    assert "age" not in analyze(data, target="band", **QUICK).result.dag


@pytest.mark.parametrize("name", ["survival", "vital", "survival_status", "still_alive", "cvd_death"])
def test_an_unclear_status_stops_a_question_of_the_time(name):
    with pytest.raises(InputError, match=f"'time' and '{name}' look like"):
        analyze(COHORT.rename(columns={"died": name}), target="time", **QUICK)


def test_a_vague_pair_does_not_replace_the_target():
    with pytest.raises(InputError, match="'failed' alone would be a misleading target"):
        analyze(COHORT.set_axis(["age", "duration", "failed"], axis=1), target="failed", **QUICK)


def test_a_status_is_known_by_its_labels():
    data = COHORT.assign(died=np.where(COHORT["died"], "Dead", "Alive")).rename(columns={"died": "outcome"})
    with pytest.warns(Notice, match="read so, with 'Dead' as the event"):
        PERM(data).estimate()


def test_a_column_named_protein_is_no_label_of_genes():
    assert len(PERM(pd.DataFrame(rng.normal(size=(N, 4)), columns=["protein", "fat", "salt", "fibre"])).estimate()) == 4


def test_archived_samples_are_no_nodes():
    data = pd.DataFrame(rng.normal(size=(N, 8))).add_prefix("GSM1000").reset_index(names="id")
    with pytest.raises(InputError, match="a row for each gene"):
        PERM(data).estimate()


def test_a_counter_is_followed_beside_a_step():
    drift = np.arange(120)
    data = pd.DataFrame(drift[:, None] / 20 + rng.normal(size=(120, 4))).assign(jahr=drift + 1900, policy=drift > 70)
    assert "jahr" in PERM(data).estimate()


@pytest.mark.parametrize(
    "text",
    ["x;k\n0;a\n5.660;b\n2.336;a\n", "x\tk\n5\ta\n6,348\tb\n", "x,k\n7.558 €,a\n790 €,b\n", "x;k\n5.125;1\n7;0\n"],
)
def test_one_whole_number_settles_no_decimal_mark(text, read):
    with pytest.raises(InputError, match="--decimal"):
        read(text)


def test_hundreds_beside_a_final_zero_show_the_thousands(read):
    assert read("x;k\n790;a\n5.660;b\n2.336;a\n")["x"].tolist() == [790, 5660, 2336]


def test_addresses_and_haplotypes_are_labels(read):
    addresses = [".".join(map(str, parts)) for parts in rng.integers(1, 255, (N, 4))]
    table = pd.DataFrame({"ip": addresses, "rh": rng.choice(["DCe", "DcE", "Dce", "dce"], N)})
    with pytest.warns(Notice, match="kept apart"):
        assert read(table.to_csv(index=False)).astype(str).to_dict("list") == table.to_dict("list")


PEOPLE = "name,age,mass\n" + "".join(f"P{at},{30 + at},{90 - at}\n" for at in range(30))


@pytest.mark.notices("rows_left_out", "header_line")
@pytest.mark.parametrize(
    "text", [PEOPLE + "Mean,45,75\nSD,9,9\nN,30,30\n", "Exported by,J Smith,Clinic A\n\n" + PEOPLE]
)
def test_summaries_and_notes_as_wide_as_the_table_are_left_out(text, read):
    assert read(text).to_dict("list") == read(PEOPLE).to_dict("list")


def test_max_may_be_a_person(read):
    assert len(read(PEOPLE + "Max,41,80\n")) == 31
