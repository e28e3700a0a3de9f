"""A survival trial on the command line."""

import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from pgmpy_superstructure import analyze
from pgmpy_superstructure.cli import app

ARMS = ["=$x^$ <b>", "_new"]
FLAGS = ["--survival-time", "days", "--event", "end=died", "--group", "centre", "--n-jobs", 1]
pytestmark = pytest.mark.slow


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, 400).round(1)
    arm = rng.integers(2, size=400)
    times = 900 * rng.exponential(size=400) / np.exp((age - 60) / 12 - 0.5 * arm)
    ends = rng.uniform(200, 1_200, 400)
    end = np.where(times < ends, "died", rng.choice(["alive", "moved"], 400))
    columns = {"centre": rng.integers(40, size=400), "age": age, "arm": np.array(ARMS)[arm]}
    return pd.DataFrame(columns | {"days": np.minimum(times, ends).round(), "end": end})


@pytest.fixture(scope="module")
def folder(trial, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    trial.to_csv(folder / "data.csv", index=False)
    question = ["--target", "days", "--treatment", "arm", "--root", "arm", "--root", "age", "--bootstrap", 3]
    done = run("analyze", folder / "data.csv", "--out", folder, *FLAGS, *question)
    assert done.exit_code == 0, done.output
    assert "died is the event" in done.output and "names 40 groups" in done.output and "Effect" in done.output
    return folder


def test_the_files_hold_what_python_gives(trial, folder):
    options = {"survival": ("days", "end", "died"), "groups": "centre", "roots": ["arm", "age"], "n_jobs": 1}
    analysis = analyze(trial, target="days", treatment="arm", n_replicates=3, **options)
    stored = pd.read_csv(folder / "effect.csv")
    assert stored[["from", "to"]].to_numpy().tolist() == [[f"'{ARMS[0]}", ARMS[1]]]
    numbers = analysis.effect.select_dtypes("number")
    np.testing.assert_allclose(stored[numbers.columns], numbers)
    assert stored[["outcome", "among"]].to_numpy().tolist() == [["died", "all"]]

    assert run("predict", folder, folder / "data.csv", "--target", "days", "--out", folder / "p.csv").exit_code == 0
    np.testing.assert_allclose(pd.read_csv(folder / "p.csv")["days"], analysis.predictor.predict(trial))


def test_the_report_puts_the_effect_first_and_keeps_text_as_text(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert re.findall("<h2>(.*?)</h2>", page)[0] == "The effect of arm on days"
    assert "<b>" not in page
    words = " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())
    estimate = pd.read_csv(folder / "effect.csv")["estimate"][0]
    for part in (
        f"a difference of {estimate:.0f} (",
        "E-value",
        "age, centre all graphs",
        "Harrell's C",
        "40 groups by centre",
    ):
        assert part in words
    pictures = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall('base64,([^"]*)', page)]
    texts = ["".join(picture.itertext()) for picture in pictures]
    assert sum(all(arm in text for arm in ARMS) for text in texts) == 3
    assert sum("The network" in text for text in texts) == 2


def test_query_gives_the_quantiles_that_are_reached(folder):
    done = run("query", folder, "days", "--given", "age=45")
    assert re.search(r"25% +\d+", done.output) and re.search("97.5% +not reached", done.output)
    assert run("query", folder, "age", "--given", "days=30", "--given", "end=died").exit_code == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--survival-time", "days"], "--survival-time and --event go together"),
        (["--survival-time", "days", "--event", "end"], "as in --event end=CODE"),
        (["--survival-time", "days", "--event", "ending=died"], "--event names 'ending'"),
        (["--group", "centre", "--ignore", "centre"], "which --ignore leaves out"),
        (["--group", "arm"], "name the column in --root instead"),
        (["--treatment", "arm"], "--treatment needs a --target"),
    ],
)
def test_bad_flags_are_named(folder, tmp_path, flags, message):
    done = run("analyze", folder / "data.csv", "--out", tmp_path / "out", *flags)
    assert done.exit_code != 0 and message in " ".join(done.output.split())
