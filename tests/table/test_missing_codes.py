"""A code for a missing value gives the answers that a blank would."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import find_sentinels
from pgmpy.base import DAG
from typer.testing import CliRunner

from pgmpy_superstructure import PERM, FittedNetwork, InputError, Notice, analyze, fit_network, hill_climb
from pgmpy_superstructure.cli import app

QUICK = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}
N = 500
rng = np.random.default_rng(0)
COLUMNS = {
    "pressure": rng.normal(140, 8, N).round(1),
    "age": rng.normal(50, 10, N).round().astype(int),
    "income": rng.lognormal(10, 0.8, N).round(-2),
    "grade": rng.integers(1, 6, N),
    "answer": rng.integers(1, 3, N),
    "change": rng.normal(0, 3, N).round(2),
}


def with_codes(values, *codes, share=0.08):
    coded = pd.Series(values).astype(float if any(code % 1 for code in codes) else values.dtype)
    coded[: int(share * N)] = np.resize(codes, int(share * N))
    return coded


def columns_with_codes(notices, **columns):
    hill_climb(pd.DataFrame(columns).assign(noise=np.random.default_rng(1).normal(size=N)))
    return [name for notice in notices() if notice.code == "missing_codes" for name in notice.columns]


@pytest.mark.notices("missing_codes")
@pytest.mark.parametrize("share", [0.02, 0.08, 0.6])
@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("pressure", [999]),
        ("pressure", [-99, 999.9]),
        ("pressure", [997, 998, 999]),
        ("pressure", [1234]),
        ("age", [999]),
        ("age", [-9]),
        ("income", [-1]),
        ("income", [9_999_999]),
        ("grade", [8, 9]),
        ("grade", [-9]),
        ("answer", [9]),
        ("change", [-999]),
    ],
)
def test_a_code_is_a_blank(name, codes, share):
    coded = pd.DataFrame(
        {
            name: with_codes(COLUMNS[name], *codes, share=share),
            "x": COLUMNS["change"] ** 2 + COLUMNS[name] / COLUMNS[name].std(),
        }
    )
    before = coded.copy()
    with pytest.warns(Notice, match=f"read as gaps: .* in '{name}'"):
        found = hill_climb(coded)
    assert found.score == hill_climb(coded.mask(coded.isin(codes))).score
    pd.testing.assert_frame_equal(coded, before)


REAL_VALUES = {
    "a cost of 0": np.where(np.arange(N) < 200, 0, COLUMNS["pressure"] * 10),
    "a limit of detection": np.maximum(COLUMNS["income"], 9_999),
    "half of that limit": np.where(COLUMNS["income"] < 10_000, 5_000, COLUMNS["income"]),
    "a ceiling": np.minimum(COLUMNS["age"] + 40, 99),
    "a scale around 0": COLUMNS["grade"] - 3,
    "a contrast": COLUMNS["answer"] * 2 - 3,
    "levels of an experiment": np.resize([0, 1, 3, 9], N),
    "hours": np.resize([0, 6, 12, 24, 96], N),
    "whole changes": (COLUMNS["change"] * 2 + 9).round(),
}


@pytest.mark.parametrize("case", REAL_VALUES)
def test_a_real_value_is_no_code(case, notices):
    assert not columns_with_codes(notices, x=REAL_VALUES[case])


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), tail=st.floats(0.3, 1.5), mean=st.floats(0, 5))
def test_long_tailed_counts_have_no_code(seed, tail, mean):
    draws = np.random.default_rng(seed)
    data = pd.DataFrame({"visits": draws.poisson(draws.lognormal(mean, tail, N)), "x": draws.normal(size=N)})
    assert not find_sentinels(data, in_grades=True)


@pytest.mark.notices("missing_codes")
def test_a_code_of_one_column_counts_in_the_others(notices):
    columns = {
        "pressure": with_codes(COLUMNS["pressure"], 999),
        "once": with_codes(COLUMNS["income"] / 1000, 999, share=1 / N),
        "among_real_values": with_codes(rng.uniform(0, 5000, N).round(), 999),
        "by_chance": with_codes(rng.uniform(0, 5000, N).round(), 999, share=1 / N),
    }
    assert columns_with_codes(notices, **columns) == ["pressure", "once", "among_real_values"]


@pytest.mark.notices("missing_codes")
def test_words_among_numbers_in_a_frame():
    data = pd.DataFrame({"pressure": COLUMNS["pressure"], "x": COLUMNS["pressure"] + COLUMNS["change"]})
    blank = data.assign(pressure=data["pressure"].mask(data.index < 40))
    assert hill_climb(blank.astype({"pressure": object}).fillna("?")).score == hill_climb(blank).score


def test_the_caller_has_the_last_word():
    data = pd.DataFrame({"grade": with_codes(COLUMNS["grade"], 9), "x": COLUMNS["change"]})
    for options, states in [
        ({"missing_codes": {"grade": []}}, [1, 2, 3, 4, 5, 9]),
        ({"kinds": {"grade": "category"}}, [1, 2, 3, 4, 5, 9]),
        ({"missing_codes": {"grade": [5, 9]}}, [1, 2, 3, 4]),
    ]:
        assert list(fit_network(PERM(data).estimate(**options), data).query("grade").index) == states
    with pytest.raises(InputError, match="missing_codes names 'Grade'"):
        hill_climb(data, missing_codes={"Grade": [9]})
    with pytest.raises(InputError, match="must map columns to codes"):
        hill_climb(data, missing_codes=[9])


@pytest.mark.notices("missing_codes")
def test_a_graph_of_ones_own_is_fitted_without_codes():
    data = pd.DataFrame({"pressure": with_codes(COLUMNS["pressure"], 999), "x": COLUMNS["change"]})
    graph = DAG()
    graph.add_nodes_from(data)
    assert fit_network(graph, data).query("pressure")["mean"] == pytest.approx(
        COLUMNS["pressure"][40:].mean(), abs=0.01
    )


TRAINING = pd.DataFrame({"pressure": COLUMNS["pressure"], "y": COLUMNS["pressure"] + COLUMNS["change"]})


@pytest.mark.notices("missing_codes")
def test_a_stored_model_reads_new_rows_alike(tmp_path):
    analysis = analyze(TRAINING.assign(pressure=with_codes(COLUMNS["pressure"], 999)), target="y", **QUICK)
    analysis.save(tmp_path)
    rows = pd.DataFrame({"pressure": [999, np.nan]})
    model = FittedNetwork.load(tmp_path)
    for answers in (analysis.predictor.predict(rows), model.predict(rows, "y"), model.impute(rows)["pressure"]):
        assert answers[0] == answers[1] == pytest.approx(140, abs=1)


def test_the_commands_remember_their_flags(tmp_path):
    def run(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)))
        assert done.exit_code == 0, done.output

    TRAINING.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "new.csv").write_text("pressure,y\nlost,1\n150,1\n151,1\n,1\n")
    flags = ["--na", "lost", "--na", "150", "--missing-codes", "pressure=151"]
    run("learn", tmp_path / "t.csv", "--out", tmp_path / "out", "--target", "y", "--n-jobs", 1, *flags)
    run("predict", tmp_path / "out", tmp_path / "new.csv", "--target", "y", "--out", tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["y"].nunique() == 1


def test_digits_that_few_rows_skip_part_no_codes():
    noise = pd.DataFrame(np.random.default_rng(0).integers(10, size=(30, 2000)))
    assert find_sentinels(noise, in_grades=True) == {}


def test_a_value_that_an_experiment_set_is_no_code():
    is_set = pd.DataFrame({"change": np.arange(N) >= N - 100})
    data = pd.DataFrame(
        {"change": with_codes(COLUMNS["change"], 999).mask(is_set["change"], -99), "age": COLUMNS["age"]}
    )
    with pytest.warns(Notice, match="read as gaps: 999 in 'change'"):
        dag = PERM(data).estimate(interventions=is_set)
    mean = data["change"][data["change"].abs() < 99].mean()
    assert fit_network(dag, data).query("change")["mean"] == pytest.approx(mean, abs=0.3)
