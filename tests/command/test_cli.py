import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from internals import cut_at, folder, limits_of, model_families, pipeline
from oracles import gaussian_data, mixed_data
from typer.testing import CliRunner

from pgmpy_superstructure import causal_discovery
from pgmpy_superstructure.cli import app
from pgmpy_superstructure.files import load_model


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
    with joblib.parallel_config("threading"):  # worker processes take seconds to start
        return CliRunner().invoke(app, ["learn", file, "--out", out, *flags], catch_exceptions=False)


def written_arcs():
    with open("out/edges.csv", encoding="utf-8", newline="") as file:
        header, *arcs = csv.reader(file)
    assert header == ["from", "to"]
    return [tuple(arc) for arc in arcs]


def written_files():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


def report():
    return Path("out/report.html").read_text("utf-8")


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
    search = pipeline.search

    def recording_search(learner, given, runtime):
        seen.update(vars(given.options))
        return search(learner, given, runtime)

    monkeypatch.setattr(pipeline, "search", recording_search)
    learn("--n-jobs", "1", "--super-structure", "MMPC", "--significance-level", "0.2")
    assert seen.items() >= {"n_jobs": 1, "super_structure": "mmpc", "significance_level": 0.2}.items()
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
        (["--time-limit", "-1"], "data.csv", "--time-limit must"),
        (["--constraints", "absent.csv"], "data.csv", "absent.csv: No such file"),
        (["--constraints", "cycle.csv"], "data.csv", "cycle"),
        (["--na", "yes"], "data.csv", '--missing "drop"'),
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
    folder.publish(Path("out"), {"edges.csv": "from,to\nx,y\n"})
    run = learn(*flags, file=file)
    assert run.exit_code == 1
    assert run.stderr.startswith("Error: ")
    assert cause in run.stderr
    assert written_arcs() == [("x", "y")]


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


def test_names_stay_text_in_spreadsheets(chain):
    chain.set_axis(["=1+1", 'é, "b"', "'c", "d"], axis=1).to_csv("data.csv", index=False)
    learn()
    assert {name for arc in written_arcs() for name in arc} == {"'=1+1", 'é, "b"', "''c"}


def test_a_full_run_writes_every_file(chain):
    Path("rules.csv").write_text("tier 1,c\ntier 2,b\nrequired,d,a\n")
    run = learn("--constraints", "rules.csv", "--bootstrap", "5", "--learner", "cos")
    assert (run.exit_code, run.stderr) == (0, "")
    of_analyze = {"validation.csv", "predictor.json", "effect.csv"}
    assert set(written_files()) == {*folder.OUTPUTS, ".superstructure.sha256"} - of_analyze
    assert {("c", "b"), ("d", "a")} <= set(written_arcs()) == set(load_model("out").edges())
    strengths = pd.read_csv("out/strengths.csv", index_col=["from", "to"])
    assert strengths.loc["c", "b"].to_dict() == {"strength": 1, "direction": 1}
    assert nx.read_graphml("out/network.graphml").edges["d", "a"] == {"oriented": True, "strength": 1}
    for fact in ("proved: no network within the constraints", "5 replicates", "d → a", "rules.csv", "no | yes"):
        assert fact in report()


def test_a_rerun_deletes_only_its_own_stale_files(chain):
    learn("--bootstrap", "2")
    Path("out/notes.txt").write_text("mine")
    Path("out/consensus.csv").write_text("edited")
    mixed_data().to_csv("data.csv", index=False)
    run = learn()
    assert run.exit_code == 0
    assert "--bins" in run.stderr and "--bins" in report()
    assert "consensus.csv in the output folder is not from this run" in run.stderr
    assert not {"strengths.csv", "model.json", "network.bif", "network-renamed.csv"} & set(written_files())
    assert (written_files()["notes.txt"], written_files()["consensus.csv"]) == (b"mine", b"edited")


def test_column_flags_reach_the_model(chain):
    rows = np.arange(1000)
    chain.assign(id=rows, age=rows % 90, code=np.where(rows % 2, "01", "1.50"), unit=0.5).to_csv(
        "data.csv", index=False
    )
    run = learn("--ignore", "id", "--categorical", "code", "--bins", "2")
    assert run.stderr == ""
    states = load_model("out").states
    assert (states["age"], states["code"], states["unit"]) == (["<=44", ">44"], ["01", "1.50"], [0.5])
    assert "id" not in states
    lines = [" ".join(line.split()) for line in run.stdout.splitlines()]
    assert {"id ignored", "age from 0 to 89, binned into 2 states: <=44 | >44", "a 2 states: no | yes"} <= set(lines)


@pytest.mark.parametrize(
    ("values", "counts"),
    [
        ([0.1234, 0.2345, 0.3456, 0.4567, 0.5678, 0.6789], {"<=0.3": 2, "(0.3, 0.5]": 2, ">0.5": 2}),
        ([0] * 8 + [1.5, 2.5, np.nan], {"<=0": 8, ">0": 2}),
        ([1.5, 2.5] + [100] * 8, {"<=50": 2, ">50": 8}),
        ([1000.001, 1000.002], {"<=1000.001": 1, ">1000.001": 1}),
    ],
)
def test_bins_have_true_labels_despite_ties(values, counts):
    assert cut_at(np.array(values, float), limits_of(np.array(values, float), 3)).value_counts().to_dict() == counts


@pytest.mark.parametrize(
    ("policy", "expected"), [("drop", {1: 0.25, 2: 0.75}), ("category", {1: 0.2, 2: 0.6, "(missing)": 0.2})]
)
def test_the_model_follows_the_missing_policy(chain, policy, expected):
    chain.assign(d=["1", "2", "2", "2", ""] * 200).to_csv("data.csv", index=False)
    learn("--missing", policy)
    cpd = load_model("out").get_cpds("d")
    assert dict(zip(cpd.state_names["d"], cpd.values, strict=True)) == pytest.approx(expected)


def test_the_tables_are_the_observed_shares(chain):
    Path("rules.csv").write_text("required,c,b\nrequired,a,b\n")
    learn("--constraints", "rules.csv")
    share = chain.query("a == 'yes' and c == 'no'")["b"].eq("yes").mean()
    assert load_model("out").get_cpds("b").get_value(a="yes", c="no", b="yes") == pytest.approx(share)


def test_continuous_data_give_a_gaussian_model(chain):
    gaussian_data(0).assign(site="north").to_csv("data.csv", index=False)
    assert "leaves out 'site'" in learn().stderr
    assert {(u, cpd.variable) for cpd in load_model("out").get_cpds() for u in cpd.evidence} == set(written_arcs())
    assert "network.bif" not in written_files()


def test_an_oversized_table_is_named_and_the_rest_written(chain, monkeypatch):
    monkeypatch.setattr(model_families, "MAX_PROBABILITIES", 10)
    Path("rules.csv").write_text("required,c,b\nrequired,a,b\nrequired,d,b\n")
    assert "'b', with 3 parents, alone needs 16" in learn("--constraints", "rules.csv").stderr
    assert "model.json" not in written_files()
    assert ("d", "b") in written_arcs()


@pytest.mark.parametrize(
    ("column", "flags", "advice"),
    [
        (np.arange(1001), [], "may have 1,000. Leave out an identifier with --ignore"),
        (np.arange(1001) % 30, [], "bin measurements with --bins"),
        (np.arange(1001) / 7, ["--score", "bdeu"], "with --bins, mark it with --categorical"),
        ([np.nan, *np.arange(1000) / 7], ["--missing", "category"], "bin it with --bins"),
        (np.nan, [], "Leave them out with --ignore"),
        ("x", ["--bins", "3"], "--bins has no effect"),
    ],
)
def test_advice_names_flags(chain, column, flags, advice):
    chain.iloc[np.arange(1001) % 1000].assign(e=column).to_csv("data.csv", index=False)
    assert learn(*flags).stderr.count(advice) == 1


def test_labels_stay_text_in_the_report(chain):
    chain.replace("yes", "<img src=x>").rename(columns={"a": "<script>"}).to_csv("data.csv", index=False)
    learn()
    assert "<script>" not in report() and "<img src=x>" not in report()
    assert "&lt;script&gt;" in report()
    assert load_model("out").states["<script>"] == ["<img src=x>", "no"]


def test_without_dot_the_rest_is_written(chain, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    run = learn()
    assert run.exit_code == 0
    assert "apt install graphviz" in run.stderr and "apt install graphviz" in report()
    assert "network.svg" not in written_files() and "network.dot" in written_files()


def test_help_imports_nothing_heavy():
    program = "from pgmpy_superstructure.cli import app; app(['learn', '--help'])"
    run = subprocess.run([sys.executable, "-X", "importtime", "-c", program], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "--out" in run.stdout
    assert "typer" in imported
    assert not imported & {"numba", "pandas", "pgmpy", "sklearn"}


def test_counts_give_the_graph_and_model_of_the_rows(chain):
    learn()
    expected = written_files()
    chain.value_counts().reset_index(name="Freq").to_csv("data.csv", index=False)
    assert "name it with --counts" in learn().stderr
    run = learn("--counts", "Freq")
    assert run.stderr == "" and "1,000 rows, 4 variables" in run.stdout
    assert all(written_files()[name] == expected[name] for name in ("edges.csv", "model.json"))


@pytest.mark.parametrize(
    ("count", "message"), [(0.5, "line 3 has '0.5'"), (-1, "line 3"), (None, "no value"), (1e7, "10,000,000")]
)
def test_bad_counts_are_refused(chain, count, message):
    chain.head(3).assign(n=[2, count, 1]).to_csv("data.csv", index=False)
    assert message in learn("--counts", "n").stderr


def test_whole_numbers_can_be_declared_continuous(chain):
    (gaussian_data(0) * 50).round().astype(int).to_csv("data.csv", index=False)
    run = learn(*(part for v in range(5) for part in ("--continuous", f"x{v}")), "--bootstrap", "2")
    assert run.stderr == "" and "(bic-g)" in run.stdout


def test_a_file_of_edges_is_the_super_structure(chain):
    Path("edges.txt").write_text("From;To\nb;a\nc;d\n")
    learn("--super-structure", "edges.txt")
    assert written_skeleton() == ["ab"]


def test_a_long_identifier_takes_no_edge(chain):
    pd.concat([chain, chain]).assign(patient=[f"P{i}" for i in range(2000)]).to_csv("data.csv", index=False)
    run = learn()
    assert "'patient'" in run.stderr and "an identifier" in run.stdout
    assert not any("patient" in arc for arc in written_arcs())


def test_a_row_of_sentinels_is_named_by_its_line(chain):
    data = gaussian_data(0)
    data.iloc[7, :2] = 999_999
    Path("data.csv").write_text("\n" + data.to_csv(index=False).replace("\n", "\n\n", 2))
    assert "line 12 in 'x0', 'x1'" in learn().stderr


def test_the_model_is_least_squares_in_any_units(chain):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"income": rng.normal(5e4, 2e4, 2000), "rate": rng.normal(0.05, 0.01, 2000)})
    data.assign(spend=data["income"] / 2e4 + 100 * data["rate"] + rng.normal(0, 0.5, 2000)).to_csv(
        "data.csv", index=False
    )
    learn()
    cpd = load_model("out").get_cpds("spend")
    assert dict(zip(cpd.evidence, cpd.beta[1:], strict=True)) == pytest.approx({"income": 5e-5, "rate": 100}, rel=0.05)
    assert cpd.std == pytest.approx(0.5, rel=0.05)


def test_a_killed_run_leaves_nothing_after_the_next(chain):
    for name in ("out/.k1ll3d_x/new", "out/.k1ll3d_x/old", "out/.settings/new"):
        Path(name).mkdir(parents=True)
    learn()
    assert [path.name for path in Path("out").iterdir() if path.is_dir()] == [".settings"]


# Each worker leaves a mark once it has run a replicate. And as on a busy machine, the thread that feeds the workers is
# the last to hold their semaphores, and is slow to release them.
MARKED_AND_SLOW = """
import atexit, importlib, pathlib, threading, time
from pgmpy_superstructure._learning import resampling

queues = importlib.import_module("joblib.externals.loky.backend.queues")
synchronize = importlib.import_module("joblib.externals.loky.backend.synchronize")
plain, plain_feed, plain_unlink = resampling._replicate, queues.Queue._feed, synchronize.sem_unlink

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
    program = "import marked; marked.resampling._replicate = marked.replicate\n"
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
