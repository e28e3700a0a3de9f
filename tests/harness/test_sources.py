"""Measurements, mixed tables and gaps; shuffled columns; and folders of each format."""

import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from superstructure_compare import load_network, load_study, medical_study, run_study

STORED = Path(__file__).parents[1] / "stored"
QUIET = {"workers": 1, "show_progress": False}


def test_a_gaussian_sample_follows_its_network():
    network = load_network("ecoli70")
    data = network.sample(20_000)
    assert (len(network.dag), network.dag.number_of_edges()) == (46, 70)
    for child, parents in network.parents.items():
        fitted = np.linalg.lstsq(np.column_stack([np.ones(len(data)), data[parents]]), data[child])[0]
        assert fitted == pytest.approx(network.weights[child], abs=0.15)


def test_only_logistic_networks_have_a_measurement_above_a_category():
    def has_one(network):
        return any(network.states[child] and not network.states[parent] for parent, child in network.dag.edges)

    assert has_one(load_network("logistic-20-3")) and not has_one(load_network("cg-20-3"))


def test_measurements_come_standardised_and_shuffled_and_gaps_as_asked(tmp_path):
    def checking(data):
        assert list(data) != sorted(data, key=lambda name: int(name[1:]))
        share = data.isna().mean(axis=None)
        assert 0.25 < share < 0.35 if share else np.allclose(data.std(), 1)
        return nx.DiGraph()

    names = ["gaussian-12-2", "gaussian-12-2+mcar30", "gaussian-12-2+mar30"]
    assert set(run_study(tmp_path, names, checking, replicates=1, **QUIET).results["status"]) == {"ok"}


@pytest.mark.filterwarnings("ignore:Too few replicates")
def test_the_new_methods_run(tmp_path):
    options = {"n_samples": 1_000, "replicates": 1, **QUIET}
    whole = run_study(tmp_path / "whole", "gaussian-8-2", ["perm-auto", "cos-auto", "pc.stable"], **options).results
    gaps = run_study(tmp_path / "gaps", "gaussian-5-2+mcar10", ["perm-auto", "structural.em"], **options).results
    for results in (whole, gaps):
        assert (results["recall"] > 0.7).all()
        assert results["false_arcs"].tolist() == pytest.approx(
            (results["n_arcs"] * (1 - results["precision"])).tolist(), abs=1e-4
        )


@pytest.mark.filterwarnings("ignore:Too few replicates")
def test_a_medical_folder_of_format_1_resumes_with_its_own_methods(tmp_path):
    stored = json.loads((STORED.parents[1] / "compare/results/medical/study.json").read_text())
    methods = [name for name in stored["settings"]["methods"] if not name.endswith("-auto")]
    settings = {
        "methods": methods,
        "replicates": 1,
        "fewer_replicates": {},
        "networks": {"asia": stored["settings"]["networks"]["asia"]},
    }
    stored |= {
        "format_version": 1,
        "settings": {k: v for k, v in stored["settings"].items() if k != "shuffle"} | settings,
    }
    (tmp_path / "study.json").write_text(json.dumps(stored))
    assert set(medical_study(tmp_path, networks=["asia"], replicates=1, **QUIET).results["method"]) == set(methods)


def test_format_1_gains_false_arcs_and_is_not_rewritten_by_reading(tmp_path):
    folder = shutil.copytree(STORED / "study-1", tmp_path / "copy")
    done = load_study(folder).results.query("status == 'ok'")
    assert (done["false_arcs"] <= done["shd"]).all() and done["false_arcs"].notna().all()
    assert (folder / "results.csv").read_bytes() == (STORED / "study-1/results.csv").read_bytes()


def test_format_2_opens_whole():
    study = load_study(STORED / "study-2")
    assert study.settings["shuffle"] and len(study.results) == 4
    assert (
        len(
            set(
                map(
                    frozenset,
                    study.arcs().query("method == 'pc.stable' and network == 'asia'")[["from", "to"]].to_numpy(),
                )
            )
        )
        == study.results["n_arcs"][0]
    )


def test_a_survey_has_every_kind_of_column():
    network = load_network("survey-20-3")
    data = network.sample(2_000)
    names = {kind: [name for name in data if network.kinds[name] == kind] for kind in network.kinds.values()}
    assert (data[names["yes or no"]].nunique() == 2).all()
    assert data[names["grade"]].nunique().between(3, 7).all()
    assert list(data.select_dtypes("integer")) == [name for name in data if name in names["grade"] + names["count"]]
    assert (data[names["cost"]] == 0).mean().between(0.35, 0.95).all()
    assert [len(names[kind]) for kind in ("yes or no", "grade", "count", "cost", "measurement")] == [4, 6, 2, 2, 6]


@pytest.mark.filterwarnings("ignore:Too few replicates")
def test_surveys_are_learned_as_they_are_and_by_normal_scores(tmp_path):
    methods = ["perm-auto", "tabu-normal-scores"]
    results = run_study(
        tmp_path, ["survey-10-2", "curved-10-2"], methods, n_samples=2_000, replicates=1, **QUIET
    ).results
    assert (results["recall"] > 0.5).all()
    assert (results.query("method == 'perm-auto'")["recall"] >= 0.9).all()
