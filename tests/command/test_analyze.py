"""analyze, as a function and a command; predict and query."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from internals import read_predictor, study_of
from oracles import gaussian_data
from typer.testing import CliRunner

from pgmpy_superstructure import FittedNetwork, analyze, load_model
from pgmpy_superstructure.cli import app

HOSTILE = "=<b>ill</b>"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    age, smokes = rng.integers(30, 80, 400), rng.random(400) < 0.4
    is_ill = (age - 55) / 8 + 2 * smokes + rng.logistic(size=400) > 1
    columns = {"id": range(1, 401), "age": age, "smokes": smokes, HOSTILE: np.where(is_ill, "=yes", "<i>no")}
    data = pd.DataFrame(columns | {"marker": np.exp(is_ill + rng.normal(size=400))})
    return data.assign(marker=data["marker"].mask(rng.random(400) < 0.1))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def folder(clinic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    clinic.to_csv(folder / "data.csv", index=False)
    done = run("analyze", folder / "data.csv", "--out", folder, "--target", HOSTILE, "--bootstrap", 12, "--n-jobs", 1)
    assert done.exit_code == 0, done.output
    return folder


def words_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def test_the_report_says_what_was_used_found_and_validated(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert "<b>" not in page and "<i>" not in page
    for sentence in (
        "400 of 400 rows and 4 columns were used. Left out: id.",
        f"{HOSTILE} = =yes is more likely where age is",
        "Joined to it age, smokes, marker",
        "a fold's network comes from one search, not from 12 replicates",
        "missing at random",
    ):
        assert sentence in words_of(page)
    scores = pd.read_csv(folder / "validation.csv", index_col=0)["auc"]
    assert scores["network"] > scores["logistic regression"] - 0.02 > 0.75


def test_predict_reads_raw_rows_and_writes_text(folder, clinic, tmp_path):
    rows = clinic.head(30)[["marker", "id", "age", "smokes"]].assign(note="a; b")
    rows.to_csv(tmp_path / "new.csv", index=False, sep=";")
    done = run(
        "predict", folder, tmp_path / "new.csv", "--target", HOSTILE, "--out", tmp_path / "p.csv", "--keep", "id"
    )
    assert done.exit_code == 0, done.output
    written = pd.read_csv(tmp_path / "p.csv")
    assert list(written) == ["line", "id", f"'{HOSTILE}", f"P({HOSTILE}=<i>no)", f"P({HOSTILE}==yes)"]
    assert set(written.iloc[:, 2]) == {"'=yes", "<i>no"} and written["id"].tolist() == list(range(1, 31))
    predictor = read_predictor(folder, FittedNetwork.load(folder))
    assert written.iloc[:, 3:].to_numpy() == pytest.approx(predictor.predict_proba(rows).to_numpy())
    assert run("predict", folder, tmp_path / "new.csv", "--target", "age", "--out", tmp_path / "new.csv").exit_code == 1


def test_predict_replaces_only_its_own_file_unless_asked(folder, clinic, tmp_path):
    clinic.head(5).to_csv(tmp_path / "new.csv", index=False)
    predict = ["predict", folder, tmp_path / "new.csv", "--target", "age", "--out", tmp_path / "p.csv"]
    assert run(*predict).exit_code == run(*predict).exit_code == 0
    assert "a file of that run" in run(*predict[:-1], folder / "edges.csv").stderr
    (tmp_path / "p.csv").write_text("mine")
    assert "--overwrite" in run(*predict).stderr and (tmp_path / "p.csv").read_text() == "mine"
    assert run(*predict, "--overwrite").exit_code == 0 and len(pd.read_csv(tmp_path / "p.csv")) == 5


def test_query(folder):
    done = run("query", folder, HOSTILE, "--given", "age=70", "--do", "smokes=true")
    expected = FittedNetwork.load(folder).query(HOSTILE, {"age": 70}, {"smokes": True})["=yes"]
    assert f"=yes {expected:.6g}" in " ".join(done.stdout.split())
    assert "97.5%" in run("query", folder, "marker", "--given", f"{HOSTILE}==yes").stdout
    both = run("query", folder, HOSTILE, "--given", "smokes=true", "--given", "smokes=false", "--given", "age=70")
    assert f"{FittedNetwork.load(folder).query(HOSTILE, {'age': 70})['=yes']:.6g}" in both.stdout
    assert "COLUMN=VALUE" in run("query", folder, "age", "--do", "smokes").stderr


def test_a_shuffled_target_is_not_predicted(clinic):
    data = clinic.assign(**{HOSTILE: np.random.default_rng(0).permutation(clinic[HOSTILE])})
    scores = analyze(data, target=HOSTILE, n_replicates=0, n_jobs=1).validation
    assert scores["auc"].tolist() == pytest.approx([0.5] * 4, abs=0.08)


def test_a_measurement_is_validated_by_its_error(tmp_path):
    data = gaussian_data(0, density=1).set_axis([0, 1, ("a", 2), "d", "e"], axis=1)
    analysis = analyze(data, target=0, n_replicates=4, n_jobs=2)
    errors = analysis.validation["rmse"]
    assert errors["network"] == pytest.approx(errors["linear regression"], rel=0.05)
    assert errors["network"] < errors["no information"]
    assert analysis.validation.equals(analyze(data, target=0, n_replicates=4, n_jobs=1).validation)
    analysis.save(tmp_path)
    assert set(load_model(tmp_path).edges) == set(analysis.confidence.consensus.edges)
    assert "RMSE" in analysis._repr_html_()


@pytest.mark.notices("extrapolation")
@pytest.mark.notices("absent_columns")
def test_bins_are_stored_and_made_afresh_in_each_fold(clinic):
    before, analysis = clinic.copy(), analyze(clinic, target=HOSTILE, bins=3, n_replicates=0, n_jobs=1)
    young, old = analysis.model.predict_proba(pd.DataFrame({"age": [-5, 200.5]}), HOSTILE)["=yes"]
    assert young < 0.5 < old and clinic.equals(before) and "id" not in analysis.model.dag
    fold = study_of(clinic, n_bins=3).with_rows(np.flatnonzero(clinic["age"] < 50), HOSTILE)
    assert max(fold.given.table.columns[fold.given.table.names.index("age")].limits) < 50


def test_a_model_from_learn_takes_raw_rows(folder, clinic, tmp_path):
    done = run("learn", folder / "data.csv", "--out", tmp_path, "--ignore", "id", "--bins", 2, "--missing", "keep")
    assert done.exit_code == 0, done.output
    assert (FittedNetwork.load(tmp_path).predict(clinic, HOSTILE) == clinic[HOSTILE]).mean() > 0.7


def test_a_large_network_is_drawn_in_parts(tmp_path):
    analyze(gaussian_data(0, 60, density=0.04), n_replicates=0).save(tmp_path)
    assert "Part 2 of" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "id"}, "identifier"),
        ({"target": "agee"}, "Did you mean 'age'"),
        ({"bins": 1}, "bins"),
        ({"seed": 1}, "'seed' is not known"),
    ],
)
def test_bad_options_are_named(clinic, options, message):
    with pytest.raises(ValueError, match=message):
        analyze(clinic, **options)


def test_experiments_on_the_command_line(tmp_path):
    a, noise = np.random.default_rng(0).normal(size=(2, 300))
    pd.DataFrame({"a": a, "b": np.where(np.arange(300) < 100, 0, a) + noise}).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "set.csv").write_text("B\n" + "TRUE\n" * 100 + "no\n" * 200)
    learn = ["learn", tmp_path / "d.csv", "--out", tmp_path]
    for flags, arc in ((["--interventions", tmp_path / "set.csv"], "a,b"), (["--randomised", "b"], "b,a")):
        assert run(*learn, *flags).exit_code == 0
        edges = pd.read_csv(tmp_path / "edges.csv")
        assert edges[["from", "to", "is_directed"]].to_numpy().tolist() == [[*arc.split(","), True]]
    (tmp_path / "set.csv").write_text("b\nTRUE\n")
    assert "has 1 rows, and the data 300" in run(*learn, "--interventions", tmp_path / "set.csv").stderr
