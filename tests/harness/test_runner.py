"""Studies: resuming, failures, processes and clusters."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from distributed import LocalCluster
from superstructure_compare import build_report, load_study, run_study, synthetic_study
from superstructure_compare.cli import app
from typer.testing import CliRunner

METHODS = ["hc+mmpc", "tabu+mmpc", "perm"]
FLAGS = ["--networks", "asia", "--methods", ",".join(METHODS), "--replicates", "12"]
OPTIONS = {"networks": ["asia"], "methods": METHODS, "replicates": 12, "show_progress": False}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("reference"), **OPTIONS, workers=1)


def assert_same(study, reference):
    pd.testing.assert_frame_equal(study.results.drop(columns="seconds"), reference.results.drop(columns="seconds"))
    pd.testing.assert_frame_equal(study.arcs(), reference.arcs())


def test_a_study_stores_rows_arcs_and_versions(reference):
    assert reference.results["status"].tolist() == ["ok"] * 36
    assert len(reference.arcs()) == reference.results["n_arcs"].sum()
    assert reference.results["bdeu"].nunique() >= 12
    assert {"R", "bnlearn", "pgmpy", "pgmpy-superstructure"} <= reference.versions[0].keys()
    assert (reference.folder / "report.html").is_file()


def test_a_killed_study_resumes_on_two_workers_to_the_same_results(reference, tmp_path):
    command = [Path(sys.executable).with_name("superstructure-compare"), "run", "--out", tmp_path, *FLAGS]
    results = tmp_path / "results.csv"
    with subprocess.Popen([*command, "--workers", "1"]) as process:
        while process.poll() is None and not (results.exists() and results.read_text().count("\n") > 4):
            time.sleep(0.005)
        process.kill()
    before = load_study(tmp_path).results
    assert 4 <= len(before) < 36
    for name, torn in (("results.csv", "asia,1000,11,perm,ok,-24"), ("arcs.jsonl", '{"network":"as')):
        with (tmp_path / name).open("a") as file:
            file.write(torn)
    resumed = run_study(tmp_path, **OPTIONS, workers=2)
    assert_same(resumed, reference)
    assert len(before.merge(resumed.results)) == len(before)  # seconds included, so none ran again


def test_a_dask_cluster_gives_the_same_results(reference, tmp_path):
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert_same(run_study(tmp_path, **OPTIONS, scheduler=cluster.scheduler_address), reference)


@pytest.mark.parametrize("change", [{"seed": 1}, {"score": "bic"}, {"shuffle": True}, {"networks": {"asia": "cancer"}}])
def test_other_settings_are_refused(reference, change):
    before = (reference.folder / "results.csv").read_bytes()
    with pytest.raises(ValueError, match=f"other settings: {next(iter(change))}"):
        run_study(reference.folder, **OPTIONS | change)
    assert (reference.folder / "results.csv").read_bytes() == before


def test_redo_runs_only_the_named_method(reference, tmp_path):
    shutil.copytree(reference.folder, tmp_path, dirs_exist_ok=True)
    results = pd.read_csv(tmp_path / "results.csv")
    results.assign(seconds=999).to_csv(tmp_path / "results.csv", index=False)
    study = run_study(tmp_path, **OPTIONS, redo=["perm"], workers=1)
    assert_same(study, reference)
    assert set(study.results.query("seconds != 999")["method"]) == {"perm"}


@pytest.mark.filterwarnings("ignore:Too few replicates", "ignore:(r-error|r-crash|r-hang|cycle) failed on asia")
def test_failures_are_rows_and_the_study_goes_on(tmp_path):
    def in_r(code):
        def method(data):
            from rpy2 import rinterface

            rinterface.initr()
            rinterface.evalr(code)

        return method

    def chatty(data):
        print("noise on standard output")
        return nx.DiGraph([("smoke", "lung")])

    methods = {
        "r-error": in_r('stop("<b>no luck</b>")'),
        "r-crash": in_r("tools::pskill(Sys.getpid(), tools::SIGKILL)"),
        "r-hang": in_r("Sys.sleep(600)"),
        "cycle": lambda data: nx.DiGraph([("smoke", "lung"), ("lung", "smoke")]),
        "=chatty": chatty,
    }
    study = run_study(tmp_path, "asia", methods, replicates=1, workers=1, timeout=6, show_progress=False)
    rows = study.results.set_index("method")
    statuses = {"r-error": "error", "r-crash": "crash", "r-hang": "timeout", "cycle": "error", "=chatty": "ok"}
    assert rows["status"].to_dict() == statuses
    assert "no luck" in rows.loc["r-error", "reason"]
    assert rows.loc["=chatty", "precision"] == 1
    assert ",'=chatty," in (tmp_path / "results.csv").read_text()
    assert "&lt;b&gt;no luck" in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("ignore:Too few replicates")
def test_without_r_the_python_methods_still_run(tmp_path, monkeypatch):
    monkeypatch.setenv("R_HOME", os.fspath(tmp_path / "no-r-here"))
    with pytest.warns(UserWarning, match="conda-forge r-base"):
        study = run_study(tmp_path, "asia", ["hc", "perm"], replicates=1, workers=1, show_progress=False)
    assert study.results["status"].tolist() == ["error", "ok"]


@pytest.mark.filterwarnings("ignore:Too few replicates")
def test_the_papers_methods_keep_their_order_by_score(tmp_path):
    study = synthetic_study(tmp_path, nodes=[8], degrees=[2.5], n_samples=1000, replicates=6, workers=1)
    bic = study.results.pivot(index="replicate", columns="method", values="bic").rename(columns=lambda m: m[6:])
    assert bic.shape == (6, 8)
    for better, worse in [("cos", "perm"), ("cos", "mmhc"), ("cos+", "cos"), ("perm+", "perm"), ("mmhc+", "mmhc")]:
        assert (bic[better] >= bic[worse] - 1e-5).all()
    assert bic["os"].mean() >= bic["cos"].mean()


def test_a_folder_of_format_1_still_opens(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "study-1", tmp_path, dirs_exist_ok=True)
    study = load_study(tmp_path)
    assert len(study.results) == 4
    assert len(study.arcs()) == study.results["n_arcs"].sum()
    assert build_report(tmp_path).is_file()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["medical", "--networks", "alarm"], "not ['alarm']"),
        (["run", "--networks", "asia", "--methods", "taboo"], "No method is named 'taboo'"),
        (["run", "--networks", "asia", "--methods", "no_such:function"], "module:function"),
        (["run", "--networks", "absent.bif", "--methods", "perm"], "absent.bif"),
        (["synthetic", "--nodes", "six"], "--nodes takes numbers"),
        (["synthetic", "--nodes", "3"], "mean degree 2.5"),
        (["synthetic", "--replicates", "0"], "replicates must be"),
    ],
)
def test_user_errors_end_before_any_work(tmp_path, flags, message):
    outcome = CliRunner().invoke(app, [*flags, "--out", str(tmp_path / "out")])
    assert (outcome.exit_code, message in outcome.output) == (1, True)
    assert not (tmp_path / "out").exists()
