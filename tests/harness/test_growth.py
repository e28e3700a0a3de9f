"""A finished study takes more methods, networks, sizes and replicates, and no row changes."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from superstructure_compare import build_report, load_study, medical_study, run_study

STORED = Path(__file__).parents[1] / "stored"
QUIET = {"workers": 1, "show_progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:Too few replicates")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("small"), "asia", {"mine": "perm"}, n_samples=300, replicates=2, **QUIET)


@pytest.fixture
def folder(small, tmp_path):
    return Path(shutil.copytree(small.folder, tmp_path / "copy"))


def lines(folder):
    return {line for name in ("results.csv", "arcs.jsonl") for line in (folder / name).read_text().splitlines()}


def test_a_grown_study_equals_one_that_was_run_whole(folder, tmp_path):
    before = lines(folder)
    methods = {"hc": "hc(score=bic)", "mine": "perm"}
    grown = run_study(folder, ["cancer", "asia"], methods, n_samples=100, replicates=3, **QUIET)
    whole = run_study(tmp_path / "whole", ["asia", "cancer"], methods, n_samples=[100, 300], replicates=3, **QUIET)
    assert before < lines(folder) and len(grown.results) == 24
    pd.testing.assert_frame_equal(grown.results.drop(columns="seconds"), whole.results.drop(columns="seconds"))
    assert grown.arcs().equals(whole.arcs())
    assert grown.settings["methods"] == ["mine", "hc"]
    figures = [sorted(path.name for path in study.folder.glob("figures/*")) for study in (grown, whole)]
    assert figures[0] == figures[1]  # none is left from the smaller study


def test_what_a_call_does_not_name_is_kept_and_reported(folder):
    study = run_study(folder, "asia", "cos", **QUIET)
    assert study.results.groupby(["method", "n_samples"]).size().to_dict() == {("cos", 300): 2, ("mine", 300): 2}
    with pytest.warns(UserWarning, match="1 of 6 planned runs are missing.*again with mine on asia"):
        run_study(folder, "asia", "cos", replicates=3, **QUIET)


def test_redo_drops_only_what_the_call_runs_again(folder):
    run_study(folder, "cancer", {"mine": "perm"}, **QUIET)
    on_asia = {line for line in lines(folder) if "asia" in line}
    assert len(run_study(folder, "cancer", {"mine": "perm"}, redo="mine", **QUIET).results) == 4
    assert on_asia < lines(folder)


def test_a_name_keeps_its_meaning(folder):
    before = lines(folder)
    with pytest.raises(ValueError, match="'mine' is perm there"):
        run_study(folder, "asia", {"mine": "cos"}, **QUIET)
    with pytest.raises(ValueError, match="reference 'yours' is none of the study's methods"):
        run_study(folder, "asia", "cos", reference="yours", **QUIET)
    assert lines(folder) == before
    assert run_study(folder, "asia", {"mine": "cos"}, redo="mine", **QUIET).settings["definitions"] == {"mine": "cos"}


@pytest.mark.parametrize("name", ["study-1", "study-2", "study-3", "study-4", "study-5"])
def test_a_folder_of_each_release_resumes_and_grows(tmp_path, name, recwarn):
    folder = Path(shutil.copytree(STORED / name, tmp_path / name))
    stored = load_study(folder)
    settings = stored.settings
    assert build_report(folder).is_file()
    (folder / "results.csv").write_text("".join((folder / "results.csv").read_text().splitlines(keepends=True)[:-1]))
    networks = [network for network in settings["networks"] if network != "clinic"]
    tables = [folder / "clinic.csv"] if "clinic" in settings["networks"] else []
    tables = [(table, folder / "truth.txt") for table in tables] if name == "study-5" else tables
    methods = [*settings["methods"], "hc(maxp=1)"]
    options = {"tables": tables, "replicates": settings["replicates"] + 1, "shuffle": settings["shuffle"], **QUIET}
    grown = run_study(folder, networks, methods, **options)
    assert set(grown.results["status"]) == {"ok"}
    said = [str(warning.message) for warning in recwarn if "Too few replicates" not in str(warning.message)]
    expected = {"study-2": "from an earlier release", "study-3": "the 57 complete rows of clinic"}.get(name)
    assert [expected in text for text in said] == [True] if expected else said == []
    assert len(grown.results) == len(settings["networks"]) * len(methods) * options["replicates"]
    assert len(stored.results[:-1].merge(grown.results)) == len(stored.results) - 1  # seconds included


def test_a_slow_method_keeps_its_limit_as_a_medical_study_grows(tmp_path):
    stored = json.loads((STORED.parents[1] / "compare/results/medical/study.json").read_text())
    child = {"child": stored["settings"]["networks"]["child"]}
    stored["settings"] |= {"methods": ["pgmpy-hc"], "replicates": 1, "fewer_replicates": {}, "networks": child}
    stored["settings"]["definitions"] = {}  # of the methods that were just taken out
    (tmp_path / "study.json").write_text(json.dumps(stored))
    with pytest.warns(UserWarning, match="5 of 12 planned runs are missing"):
        study = medical_study(tmp_path, networks=["child"], methods=["perm"], replicates=7, **QUIET)
    assert study.settings["fewer_replicates"] == {"child": {"pgmpy-hc": 5}}


def test_an_old_folders_name_takes_no_parameters_and_a_spelling_makes_no_new_method(tmp_path):
    folder = Path(shutil.copytree(STORED / "study-1", tmp_path / "old"))
    with pytest.raises(ValueError, match="'hc\\+mmpc' is a method with no parameters there"):
        run_study(folder, "asia", {"hc+mmpc": "hc+mmpc(score=bic)"}, **QUIET)
    folder = Path(shutil.copytree(STORED / "study-3", tmp_path / "new"))
    with pytest.raises(ValueError, match=r"is spelt 'tabu\(score=bic\)' there"):
        run_study(folder, "asia", "tabu(score = bic)", **QUIET)
