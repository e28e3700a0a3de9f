"""predictor.json, the predict command and the report."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special
from typer.testing import CliRunner

from pgmpy_superstructure import FittedNetwork, analyze
from pgmpy_superstructure.cli import app

STORED = Path(__file__).parents[1] / "stored" / "predictor-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "results")


def run_predict(folder, target):
    arguments = ["predict", folder, folder / "rows.csv", "--target", target, "--out", folder / "out.csv"]
    return CliRunner().invoke(app, list(map(str, arguments)))


def predicted(folder, target):
    done = run_predict(folder, target)
    assert done.exit_code == 0, done.output
    return pd.read_csv(folder / "out.csv").drop(columns="line")


def documented_scores(stored, part, rows):
    """Row x score, for rows with no gaps, by docs/reference/formats.md alone."""
    weights = []
    for column in stored["columns"]:
        cells, knots = rows[column["name"]], column["knots"]
        if knots:
            weights.append(np.column_stack([np.interp(cells, knots, unit) for unit in np.eye(len(knots))]))
        else:
            weights.append(np.column_stack([cells == state for state in column["states"]]))
    scores = np.tile(stored[part]["intercepts"], (len(rows), 1))
    for effect in stored[part]["effects"]:
        formula = "ra,as->rs" if len(effect["columns"]) == 1 else "ra,rb,abs->rs"
        scores += np.einsum(formula, *(weights[at] for at in effect["columns"]), effect["values"])
    return scores


def test_version_1_answers_as_it_did_and_as_its_format_says(folder):
    answers = predicted(folder, "pain")
    pd.testing.assert_frame_equal(answers, pd.read_csv(folder / "answers.csv"), atol=1e-6)

    stored = json.loads((folder / "predictor.json").read_text())
    rows = pd.read_csv(folder / "rows.csv").dropna()
    least, greatest = stored["mean"]["range"]
    means = least + (greatest - least) * documented_scores(stored, "mean", rows)[:, 0].clip(0, 1)
    part = stored["probabilities"]
    up_to = special.expit(part["cuts"] - documented_scores(stored, "probabilities", rows))
    probabilities = np.diff(up_to, prepend=0, append=1)[:, part["classes"]] * part["shares"] + part["floors"]
    np.testing.assert_allclose(answers.loc[rows.index], np.column_stack([means, probabilities]))


@pytest.mark.parametrize("case", ["another target", "no predictor", "another run"])
@pytest.mark.notices("absent_columns", "stale_predictor")
def test_the_network_answers_where_no_predictor_does(case, folder):
    target = "site" if case == "another target" else "pain"
    if case == "no predictor":
        (folder / "predictor.json").unlink()
    if case == "another run":
        (folder / "model.json").write_text(json.dumps(json.loads((folder / "model.json").read_text()), indent=3))
    expected = FittedNetwork.load(folder).predict_proba(pd.read_csv(folder / "rows.csv"), target)
    np.testing.assert_allclose(predicted(folder, target).iloc[:, 1:], expected)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda stored: stored.update(version=2), "Upgrade"),
        (lambda stored: stored.pop("columns"), "damaged"),
        (lambda stored: stored["columns"][0]["knots"].reverse(), "damaged"),
        (lambda stored: stored["columns"][1]["states"].reverse(), "damaged"),
        (lambda stored: stored["mean"]["effects"][0]["values"].pop(), "damaged"),
        (lambda stored: stored["probabilities"].update(floors=[0.5] * 4), "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(damage, words, folder):
    stored = json.loads((folder / "predictor.json").read_text())
    damage(stored)
    (folder / "predictor.json").write_text(json.dumps(stored))
    done = run_predict(folder, "pain")
    assert done.exit_code and "predictor.json" in done.output and words in done.output


@pytest.mark.notices("files_removed")
def test_a_saved_analysis_predicts_alike_and_its_report_keeps_text_as_text(tmp_path):
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=150), rng.choice(["<i>a", "<i>b"], 150)
    outcome = np.where(x + 2 * (arm == "<i>a") + rng.normal(size=150) > 1, "<u>yes", "<u>no")
    data = pd.DataFrame({"<b>x": np.where(np.arange(150) % 10, x, np.nan), "arm": arm, "<s>y": outcome})
    quiet = {"n_replicates": 0, "n_jobs": 1, "show_progress": False}
    analysis = analyze(data, target="<s>y", **quiet)
    analysis.save(tmp_path)
    data.to_csv(tmp_path / "rows.csv", index=False)
    answers = predicted(tmp_path, "<s>y")
    assert answers["<s>y"].tolist() == analysis.predictor.predict(data).tolist()
    np.testing.assert_allclose(answers.iloc[:, 1:], analysis.predictor.predict_proba(data))

    page = (tmp_path / "report.html").read_text("utf-8")
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>", "<s>"))
    assert "<td>Predictor</td>" in page and "Highest at &lt;i&gt;a, lowest at &lt;i&gt;b" in page
    assert "The probability of &lt;s&gt;y = &lt;u&gt;yes" in page

    analyze(data, **quiet).save(tmp_path)
    assert not (tmp_path / "predictor.json").exists()
