"""Mutated valid files give a result or a clear error, never a traceback."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from oracles import discrete_data, gaussian_data
from superstructure_compare import load_study
from typer.testing import CliRunner

from pgmpy_superstructure import load_model
from pgmpy_superstructure.cli import app

STORED = Path(__file__).parents[1] / "stored"
PIECES = [
    *',;"\n\t\0 -.',
    "",
    "NA",
    "inf",
    "1e400",
    "1e-320",
    "9" * 30,
    "é",
    "0",
    "-1",
    "null",
    "[]",
    "{}",
    "true",
    "x0",
    "1.5",
]
RULES = "constraint,from,to\nrequired,x0,x1\nforbidden,x2,x1\ntier 1,x0\ntier 2,x1,x2\n"
# What a library says when we failed to check first.
RAW = re.compile(r"could not convert|broadcast|unpack|Length m|out of range|zero-size|empty sequence|array must|SVD")

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def mutated(text, rng):
    parts = re.findall(r"[\w.+-]+|.|\n", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(parts) + 1)
        span = rng.choice([0, 1, 1, 1, 1, 5, len(parts)])
        parts[at : at + span] = rng.choice([[rng.choice(PIECES)], [rng.choice(PIECES)], [], parts[at : at + span] * 2])
    return "".join(parts)


@pytest.mark.parametrize("target", ["data.csv", "rules.csv"])
@pytest.mark.parametrize("make", [discrete_data, gaussian_data])
@pytest.mark.slow
@pytest.mark.notices("file_not_written", "header_line", "idle_option", "merged_codes", "possible_missing_code")
def test_tables_and_constraints(tmp_path, monkeypatch, make, target):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")  # drawing takes longer than the rest
    rng, texts = random.Random(0), {"data.csv": make(0, 3, 25).to_csv(index=False), "rules.csv": RULES}
    statuses = set()
    for _ in range(60):
        for name, text in texts.items():
            Path(name).write_text(mutated(text, rng) if name == target else text, "utf-8")
        flags = rng.choice([[], ["--missing", "drop"], ["--missing", "category"], ["--bins", "3"]])
        run = CliRunner().invoke(
            app, ["learn", "data.csv", "--out", "out", "--constraints", "rules.csv", *flags], catch_exceptions=False
        )
        assert not RAW.search(run.stderr)
        assert run.exit_code == 0 or run.stderr.splitlines()[-1].startswith("Error: ")
        statuses.add(run.exit_code)
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    "file",
    [
        "model-1/model.json",
        "model-1/gaussian/model.json",
        "study-1/study.json",
        "study-1/results.csv",
        "study-1/arcs.jsonl",
    ],
)
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*lacks the arcs of")
def test_stored_files(tmp_path, file):
    path, rng = Path(shutil.copytree(STORED, tmp_path / "stored"), file), random.Random(0)
    text = path.read_text("utf-8")
    for _ in range(150):
        path.write_text(mutated(text, rng), "utf-8")
        try:
            load_model(path.parent).check_model() if "model" in file else load_study(path.parent).arcs()
        except ValueError as error:
            assert str(path.parent) in str(error)


@pytest.mark.parametrize("damage", ["cycle", "version"])
def test_an_impossible_model_does_not_load(tmp_path, damage):
    stored = json.loads((STORED / "model-1/gaussian/model.json").read_text("utf-8"))
    if damage == "version":
        stored["version"] = 0
    else:
        for at in (0, 1):
            stored["nodes"][at] |= {"parents": [1 - at], "beta": [0, 1]}
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=damage):
        load_model(tmp_path)
