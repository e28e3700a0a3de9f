"""What `superstructure learn` leaves in its folder, even when it fails or is interrupted."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from internals import model_families, pipeline
from learn_command import learn, report, written_arcs, written_files
from oracles import mixed_data

from pgmpy_superstructure.files import load_model


@pytest.mark.parametrize(
    ("flags", "file", "cause"),
    [
        ([], "absent.csv", "absent.csv: No such file"),
        (["--encoding", "utf-9"], "data.csv", "utf-9"),
        (["--score", "best"], "data.csv", "best"),
        (["--time-limit", "-1"], "data.csv", "--time-limit must"),
        (["--constraints", "absent.csv"], "data.csv", "absent.csv: No such file"),
        (["--constraints", "cycle.csv"], "data.csv", "cycle"),
        (["--na", "yes", "--missing", "error"], "data.csv", '--missing "drop"'),
        (["--ignore", "a", "--categorical", "a"], "data.csv", "both name 'a'"),
        (["--continuous", "a"], "data.csv", "in column 'a', and --continuous takes numbers"),
        (["--continuous", "a", "--score", "bdeu"], "data.csv", "needs --bins"),
        (["--counts", "a"], "data.csv", "line 2 has"),
        (["--super-structure", "mmhc"], "data.csv", "takes adaptive, mmpc, complete or a file"),
        (["--significance-level", "5"], "data.csv", "--significance-level must"),
        (["--n-jobs", "0"], "data.csv", "--n-jobs must"),
        (["--sheet", "1"], "data.csv", "--sheet is for"),
    ],
)
def test_a_failed_run_says_why_and_keeps_earlier_output(chain, tmp_path, flags, file, cause):
    (tmp_path / "cycle.csv").write_text("required,a,b\nrequired,b,a\n")
    assert learn().exit_code == 0
    before = written_files()
    run = learn(*flags, file=file)
    assert run.exit_code == 1
    assert run.stderr.startswith("Error: ")
    assert cause in run.stderr
    assert written_files() == before


def test_ctrl_c_keeps_earlier_output(chain, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    learn()
    before = written_files()
    monkeypatch.setattr(pipeline, "search", interrupted)
    run = learn("--max-indegree", "0")
    assert (run.exit_code, run.stderr) == (130, "Error: interrupted.\n")
    assert written_files() == before


@pytest.mark.parametrize("out", ["data.csv", "data.csv/below", "taken"])
def test_an_unusable_out_is_refused_before_reading(chain, tmp_path, out):
    (tmp_path / "taken/edges.csv").mkdir(parents=True)
    run = learn(file="absent.csv", out=out)
    assert run.exit_code == 1
    assert run.stderr.startswith(f"Error: --out {out}: ")


def test_the_input_is_never_replaced(chain):
    chain.to_csv("edges.csv", index=False)
    assert "replace the input" in learn(file="edges.csv", out=".").stderr
    assert "replace the input" in learn("--constraints", "edges.csv", out=".").stderr
    assert pd.read_csv("edges.csv").shape == chain.shape


def test_a_full_run_writes_every_file(chain):
    Path("rules.csv").write_text("tier 1,c\ntier 2,b\nrequired,d,a\n")
    run = learn("--constraints", "rules.csv", "--bootstrap", "5", "--learner", "cos")
    assert (run.exit_code, run.stderr) == (0, "")
    tables = {"edges.csv", "strengths.csv", "consensus.csv", "network-renamed.csv"}
    networks = {f"network.{suffix}" for suffix in ("bif", "graphml", "dot", "svg")}
    assert set(written_files()) == {*tables, *networks, "model.json", "report.html", ".superstructure.sha256"}
    assert {("c", "b"), ("d", "a")} <= set(written_arcs()) == set(load_model("out").edges())
    strengths = pd.read_csv("out/strengths.csv", index_col=["from", "to"])
    assert strengths.loc["c", "b"].to_dict() == {"strength": 1, "direction": 1}
    in_graphml = nx.read_graphml("out/network.graphml").edges["d", "a"]
    in_table = pd.read_csv("out/edges.csv", index_col=["from", "to"]).loc["d", "a"].dropna().to_dict()
    assert {name: in_graphml[name] for name in in_table} == pytest.approx(in_table, abs=1e-3)
    for fact in ("proved: no network within the constraints", "5 replicates", "d → a", "rules.csv", "no | yes"):
        assert fact in report()


def test_a_rerun_deletes_only_its_own_stale_files_and_says_so(chain):
    learn("--bootstrap", "2")
    Path("out/notes.txt").write_text("mine")
    mixed_data().to_csv("data.csv", index=False)
    run = learn()
    assert run.exit_code == 0
    (line,) = (line for line in run.stdout.splitlines() if "Removed" in line)
    for name in ("strengths.csv", "consensus.csv", "network.bif"):
        assert name in line and name not in written_files()
    assert written_files()["notes.txt"] == b"mine"


@pytest.mark.parametrize("name", ["edges.csv", "consensus.csv"])
def test_an_edited_file_is_neither_replaced_nor_deleted_unless_asked(chain, name):
    learn("--bootstrap", "2")
    Path("out", name).write_text("edited")
    before = written_files()
    run = learn()
    assert run.exit_code == 1 and name in run.stderr and "--overwrite" in run.stderr
    assert written_files() == before
    assert learn("--overwrite").exit_code == 0
    assert written_files().get(name) != b"edited"


@pytest.mark.notices("file_not_written")
def test_an_oversized_table_is_named_and_the_rest_written(chain, monkeypatch):
    monkeypatch.setattr(model_families, "MAX_PROBABILITIES", 10)
    Path("rules.csv").write_text("required,c,b\nrequired,a,b\nrequired,d,b\n")
    assert "'b', with 3 parents, alone needs 16" in learn("--constraints", "rules.csv").stderr
    assert "model.json" not in written_files()
    assert ("d", "b") in written_arcs()


@pytest.mark.notices("file_not_written")
def test_without_dot_the_rest_is_written(chain, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    run = learn()
    assert run.exit_code == 0
    assert "apt install graphviz" in run.stderr and "apt install graphviz" in report()
    assert "network.svg" not in written_files() and "network.dot" in written_files()


def test_a_killed_run_leaves_nothing_after_the_next(chain):
    for name in ("out/.k1ll3d_x/new", "out/.k1ll3d_x/old", "out/.settings/new"):
        Path(name).mkdir(parents=True)
    learn()
    assert [path.name for path in Path("out").iterdir() if path.is_dir()] == [".settings"]


# Each worker leaves a mark once it has run a replicate. And as on a busy machine, the thread that feeds the workers is
# the last to hold their semaphores, and is slow to release them.
MARKED_AND_SLOW = """
import atexit, importlib, pathlib, threading, time
from pgmpy_superstructure._learn import replicates

queues = importlib.import_module("joblib.externals.loky.backend.queues")
synchronize = importlib.import_module("joblib.externals.loky.backend.synchronize")
plain, plain_feed, plain_unlink = replicates._replicate, queues.Queue._feed, synchronize.sem_unlink

def replicate(*arguments):
    found = plain(*arguments)
    pathlib.Path("mark").touch()
    return found

def feed(*arguments):
    plain_feed(*arguments)
    time.sleep(0.2)

def unlink(name):
    plain_unlink(name)
    time.sleep(0.5 * (threading.current_thread().name == "QueueFeederThread"))

queues.Queue._feed, synchronize.sem_unlink = staticmethod(feed), unlink
atexit.register(time.sleep, 0.3)
"""


@pytest.mark.slow
def test_ctrl_c_in_a_bootstrap_prints_one_line(chain):
    Path("marked.py").write_text(MARKED_AND_SLOW)
    program = "import marked; marked.replicates._replicate = marked.replicate\n"
    program += "from pgmpy_superstructure.cli import app; app()"
    command = [
        sys.executable,
        "-c",
        program,
        "learn",
        "data.csv",
        "--out",
        "out",
        "--bootstrap",
        "100000",
        "--n-jobs",
        "2",
    ]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, start_new_session=True
    ) as run:
        while run.poll() is None and not Path("mark").exists():
            time.sleep(0.05)
        os.kill(run.pid, signal.SIGINT)
        assert (run.communicate()[1], run.returncode) == ("Error: interrupted.\n", 130)
