"""Mutated valid files give a result, or a refusal that names its cause. Any other exception is a bug."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from oracles import discrete_data, gaussian_data
from superstructure_compare import load_study
from typer.testing import CliRunner

from pgmpy_superstructure import InputError, load_model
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
RAW = re.compile(
    r"could not convert|broadcast|unpack|Length m|out of range|out of bounds|zero-size|empty sequence|array must|SVD"
    r"|array element|argument must|has no attribute|not subscriptable|not iterable|invalid literal|Errno"
)
# A command's error points to a line, a whole file, a column or the number of rows.
NAMES_A_CAUSE = re.compile(
    r"Error: ((data|rules)\.csv: (line \d+|the file|there are no rows) |[^:]*'x\d'|The data has \w+ sample).*[.?]$"
)
# A damaged file's error has the cause and then the remedy.
NAMES_THE_DAMAGE = re.compile(r"is damaged(, or is not from save_model)?( \(.+\)|: .+)\. [A-Z].+\.$", re.DOTALL)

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
        errors = [line for line in run.stderr.splitlines() if not line.startswith("Warning: ")]
        assert (run.exit_code, len(errors)) in {(0, 0), (1, 1)}, run.stderr
        assert all(NAMES_A_CAUSE.match(error) and run.stderr.endswith(f"{error}\n") for error in errors), run.stderr
        statuses.add(run.exit_code)
    assert statuses == {0, 1}


def refusals(folder, file):
    """The errors from loading 150 mutations of a stored file."""
    path, rng = Path(shutil.copytree(STORED, folder / "stored"), file), random.Random(0)
    text = path.read_text("utf-8")
    for _ in range(150):
        path.write_text(mutated(text, rng), "utf-8")
        try:
            load_model(path.parent).check_model() if "model" in file else load_study(path.parent).arcs()
        except ValueError as error:
            yield error


@pytest.mark.parametrize(
    ("file", "refusal"),
    [
        ("model-1/model.json", InputError),
        ("model-1/gaussian/model.json", InputError),
        ("study-1/study.json", ValueError),  # the harness has no error of its own
        ("study-1/results.csv", ValueError),
    ],
)
@pytest.mark.slow
def test_stored_files(tmp_path, file, refusal):
    errors = list(refusals(tmp_path, file))
    assert {type(error) for error in errors} == {refusal}
    for message in map(str, errors):
        assert str(Path(tmp_path, "stored", file).parent) in message and NAMES_THE_DAMAGE.search(message)


@pytest.mark.slow
def test_damaged_arcs_count_as_lost(tmp_path):
    with pytest.warns(UserWarning, match="lacks the arcs of"):
        assert list(refusals(tmp_path, "study-1/arcs.jsonl")) == []


@pytest.mark.parametrize(
    "file",
    [
        "model-1/model.json",
        "model-1/gaussian/model.json",
        "study-1/study.json",
        "study-1/results.csv",
    ],
)
@pytest.mark.slow
def test_no_refusal_is_in_a_librarys_words(tmp_path, file):
    assert [error for error in refusals(tmp_path, file) if RAW.search(str(error))] == []


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("model-1/gaussian/model.json", '"std": 0.5', '"std": -1'),
        ("model-1/gaussian/model.json", '"exposures": [0]', '"exposures": [9]'),
        ("study-1/results.csv", ",ok,", ",fine,"),
        ("model-1/gaussian/model.json", '"parents": [0]', '"parents": [9]'),
        ("model-1/gaussian/model.json", '"beta": [0.0]', '"beta": [{}]'),
        ("model-1/gaussian/model.json", '"beta": [0.0]', '"beta": [""]'),
        ("model-1/model.json", "[[0.25], [0.75]]", "[[0.25], []]"),
        ("study-1/results.csv", ",ok,", ",ok,x"),
    ],
)
def test_the_cause_of_damage_is_in_our_own_words(tmp_path, file, old, new):
    path = Path(shutil.copytree(STORED, tmp_path / "stored"), file)
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")
    load, refusal = (load_model, InputError) if "model" in file else (load_study, ValueError)
    with pytest.raises(refusal, match=NAMES_THE_DAMAGE) as caught:
        load(path.parent)
    assert not RAW.search(str(caught.value))


@pytest.mark.parametrize("damage", ["cycle", "version"])
def test_an_impossible_model_does_not_load(tmp_path, damage):
    stored = json.loads((STORED / "model-1/gaussian/model.json").read_text("utf-8"))
    if damage == "version":
        stored["version"] = 0
    else:
        for at in (0, 1):
            stored["nodes"][at] |= {"parents": [1 - at], "beta": [0, 1]}
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=damage):
        load_model(tmp_path)
