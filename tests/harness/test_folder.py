"""Run folders that were damaged after they were written."""

import shutil
from pathlib import Path

import pytest
from superstructure_compare import load_study, run_study
from superstructure_compare.cli import app
from typer.testing import CliRunner

OPTIONS = {"networks": "asia", "methods": "perm", "replicates": 4, "workers": 1, "show_progress": False}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("whole"), **OPTIONS)


@pytest.fixture
def folder(whole, tmp_path):
    return Path(shutil.copytree(whole.folder, tmp_path / "copy"))


def keep_lines(path, count):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:count]))


@pytest.mark.parametrize(
    "line", ["asia,1000,3,perm,ok,-398", "asia,1000,3,perm,ok,-398" + "," * 10, "asia,1000,9,perm,error" + "," * 11]
)
def test_a_damaged_line_is_named(folder, line):
    keep_lines(folder / "results.csv", 4)
    with (folder / "results.csv").open("a") as file:
        file.write(line + "\n")
    with pytest.raises(ValueError, match=r"Line 5 of .*results\.csv is damaged"):
        load_study(folder)


def test_cut_settings_are_named(folder):
    keep_lines(folder / "study.json", 5)
    with pytest.raises(ValueError, match=r"study\.json is damaged"):
        load_study(folder)


def test_lost_arcs_are_reported_and_learned_again(folder, whole):
    keep_lines(folder / "arcs.jsonl", 2)
    with pytest.warns(UserWarning, match="lacks the arcs of 2 runs"):
        load_study(folder).arcs()
    resumed = run_study(folder, **OPTIONS)
    assert resumed.arcs().equals(whole.arcs())
    assert resumed.results.drop(columns="seconds").equals(whole.results.drop(columns="seconds"))


def test_a_folder_without_arcs_resumes_only_what_it_lacks(folder, whole):
    (folder / "arcs.jsonl").unlink()
    keep_lines(folder / "results.csv", 4)
    resumed = run_study(folder, **OPTIONS)
    assert resumed.results[:3].equals(whole.results[:3])
    assert set(resumed.arcs()["replicate"]) == {3}


def test_the_report_command_says_that_runs_are_missing(folder):
    keep_lines(folder / "results.csv", 3)
    assert "2 of 4 planned runs are missing" in CliRunner().invoke(app, ["report", str(folder)]).stderr
