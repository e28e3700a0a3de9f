import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from pgmpy_superstructure import causal_discovery
from pgmpy_superstructure._edge_file import write_edges
from pgmpy_superstructure.cli import app


@pytest.fixture
def chain(tmp_path, monkeypatch):
    """A sample of a -> b -> c and an unrelated d, saved as data.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    flips = np.random.default_rng(0).random((1000, 4)) < [0.5, 0.1, 0.1, 0.5]
    flips[:, :3] = np.logical_xor.accumulate(flips[:, :3], axis=1)
    frame = pd.DataFrame(np.where(flips, "yes", "no"), columns=list("abcd"))
    frame.to_csv("data.csv", index=False)
    return frame


def learn(*flags, file="data.csv", out="out"):
    return CliRunner().invoke(app, ["learn", file, "--out", out, *flags], catch_exceptions=False)


def written_arcs():
    with open("out/edges.csv", encoding="utf-8", newline="") as file:
        header, *arcs = csv.reader(file)
    assert header == ["from", "to"]
    return [tuple(arc) for arc in arcs]


def written_skeleton():
    return sorted("".join(sorted(arc)) for arc in written_arcs())


@pytest.mark.parametrize(("flags", "name"), [([], "PERM"), (["--learner", "cos"], "COS")])
def test_learns_the_chain_as_the_api_does(chain, flags, name):
    run = learn(*flags)
    expected = getattr(causal_discovery, name)(show_progress=False).fit(chain).result_
    assert (run.exit_code, run.stderr) == (0, "")
    assert written_skeleton() == ["ab", "bc"]
    assert written_arcs() == sorted(expected.dag.edges())
    for fact in (name, "1,000 rows, 4 variables", f"{expected.score:.3f} (bic-d)"):
        assert fact in run.stdout


def test_flags_reach_the_learner(chain, monkeypatch):
    seen = {}
    fit = causal_discovery.PERM.fit

    def recording_fit(self, frame):
        seen.update(self.get_params())
        return fit(self, frame)

    monkeypatch.setattr(causal_discovery.PERM, "fit", recording_fit)
    learn("--score", "bdeu", "--max-indegree", "0", "--seed", "7", "--time-limit", "300")
    assert seen.items() >= {"scoring_method": "bdeu", "max_indegree": 0, "random_state": 7, "time_limit": 300}.items()
    assert written_arcs() == []


def test_flags_reach_the_reader(chain):
    chain.loc[:9, "d"] = "?"
    with open("data.csv", "w", encoding="cp1252", newline="") as file:
        file.write("Enquête, 2024\n")
        chain.replace({"yes": "1,0", "no": "0,0"}).to_csv(file, index=False)
    run = learn("--encoding", "cp1252", "--header-line", "2", "--decimal", ",", "--na", "?", "--missing", "drop")
    assert "10 dropped" in run.output
    assert written_skeleton() == ["ab", "bc"]


def test_a_warning_is_one_plain_line(chain):
    chain.loc[0, "d"] = "YES"
    chain.to_csv("data.csv", index=False)
    run = learn()
    assert run.exit_code == 0
    [line] = run.stderr.splitlines()
    assert line.startswith("Warning: Column 'd'")


def test_an_identifier_column_is_named(chain):
    chain.head(100).assign(patient=[f"P{i}" for i in range(100)]).to_csv("data.csv", index=False)
    assert "'patient'" in learn().stderr


@pytest.mark.parametrize(
    ("flags", "file", "cause"),
    [
        ([], "absent.csv", "absent.csv: No such file"),
        (["--encoding", "utf-9"], "data.csv", "utf-9"),
        (["--score", "best"], "data.csv", "best"),
        (["--time-limit", "-1"], "data.csv", "time"),
        (["--na", "yes"], "data.csv", '--missing "drop"'),
    ],
)
def test_a_failed_run_says_why_and_keeps_earlier_output(chain, tmp_path, flags, file, cause):
    write_edges([("x", "y")], tmp_path / "out/edges.csv")
    run = learn(*flags, file=file)
    assert run.exit_code == 1
    assert run.stderr.startswith("Error: ")
    assert cause in run.stderr
    assert written_arcs() == [("x", "y")]


def test_an_interrupted_write_keeps_earlier_output(chain, tmp_path):
    def interrupted():
        yield "a", "b"
        raise KeyboardInterrupt

    path = tmp_path / "out/edges.csv"
    write_edges([("x", "y")], path)
    with pytest.raises(KeyboardInterrupt):
        write_edges(interrupted(), path)
    assert written_arcs() == [("x", "y")]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("out", ["data.csv", "data.csv/below", "taken"])
def test_an_unusable_out_is_refused_before_reading(chain, tmp_path, out):
    (tmp_path / "taken/edges.csv").mkdir(parents=True)
    run = learn(file="absent.csv", out=out)
    assert run.exit_code == 1
    assert run.stderr.startswith(f"Error: --out {out}: ")


def test_the_input_is_never_replaced(chain):
    chain.to_csv("edges.csv", index=False)
    assert "replace the input" in learn(file="edges.csv", out=".").stderr
    assert pd.read_csv("edges.csv").shape == chain.shape


def test_names_stay_text_in_spreadsheets(chain):
    chain.set_axis(["=1+1", 'é, "b"', "'c", "d"], axis=1).to_csv("data.csv", index=False)
    learn()
    assert {name for arc in written_arcs() for name in arc} == {"'=1+1", 'é, "b"', "''c"}


def test_help_imports_nothing_heavy():
    program = "from pgmpy_superstructure.cli import app; app(['learn', '--help'])"
    run = subprocess.run([sys.executable, "-X", "importtime", "-c", program], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "--out" in run.stdout
    assert "typer" in imported
    assert not imported & {"numba", "pandas", "pgmpy", "sklearn"}
