"""The tables, curves and ranks of a user's study, from results that are made up."""

import numpy as np
import pandas as pd
import pytest
from internals import critical_difference, means_with_intervals
from made_up import FAILURE, Report
from pytest import approx
from superstructure_compare import build_report
from superstructure_compare.cli import app
from typer.testing import CliRunner

METHODS = ["tabu", "perm-auto", "hc(score=bic)", "my_50%"]
NETWORKS = {"one": {}, "two": {}}
ERRORS = {"tabu": 20, "perm-auto": 10, "hc(score=bic)": 30, "my_50%": 20}


def result(method, replicate):
    if method == "my_50%" and replicate == 9:
        return FAILURE
    return {"shd": ERRORS[method] + replicate, "heldout_loglik": -ERRORS[method] - replicate / 10}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    definitions = dict(zip(METHODS, [*METHODS[:3], None], strict=True))
    folder = tmp_path_factory.mktemp("paper")
    return Report(folder, "custom", NETWORKS, METHODS, 10, result, n_samples=[200, 50], definitions=definitions)


def test_the_compact_table_has_spread_best_and_marks(report):
    latex = (report.folder / "tables/measure-shd.tex").read_text()
    assert r"\textit{one} & \multicolumn{2}{c}{50 rows} & \multicolumn{2}{c}{200 rows} \\" in latex
    assert r"tabu & 24.5 & \,$\pm$\,3.0 & 24.5" in latex
    assert r"perm-auto & \textbf{\boldmath 14.5} & \,$\pm$\,3.0$^{*}$ &" in latex
    assert r"hc(score=bic) & 34.5 & \,$\pm$\,3.0$^{\dagger}$ &" in latex
    assert r"my\_50\% & 24.0 & \,$\pm$\,2.7\,[9] &" in latex
    cell = report.table("measure-heldout_loglik").query("method == 'perm-auto'").iloc[0]
    assert (cell["p"], cell["holm_p"], cell["outcome"]) == (approx(2 / 1024), approx(6 / 1024), "better")


def test_a_cell_has_one_mean_everywhere(report):
    assert "Best means of up to 10 samples." in report.findings and "SHD: perm-auto (14.5)" in report.findings
    for name, column in (("summary", "shd"), ("measure-shd", "mean")):
        assert set(report.table(name).query("method == 'perm-auto'")[column]) == {14.5}


def test_every_measure_is_tested_and_drawn_and_the_test_is_named(report):
    assert report.table("paired")["measure"].nunique() == report.table("reference")["measure"].nunique() == 10
    assert len(list(report.folder.glob("figures/curves-*.pdf"))) == 10
    assert "Exact two-sided Wilcoxon" in report.text
    assert "perm-auto: better in 4 of 4 settings, and worse in none" in report.findings


def test_each_methods_score_is_shown(report):
    scores = report.table("methods").set_index("method")["score"]
    assert scores["tabu"] == "BDeu, with an equivalent sample size of 10"
    assert (scores["hc(score=bic)"], scores["my_50%"]) == ("BIC", "Its own")
    assert "tabu(score=bic)" in report.text


def test_a_network_counts_once_in_the_ranks(report):
    ranks = report.table("mean-ranks-shd")
    assert ranks.set_index("method")["mean_rank"].to_dict() == {
        "perm-auto": 1,
        "my_50%": 2,
        "tabu": 3,
        "hc(score=bic)": 4,
    }
    assert ranks["critical_difference"][0] == approx(2.569 * np.sqrt(4 * 5 / 12), abs=1e-3)  # Demšar's table 5
    assert "With only 2 networks, no two can be" in report.text


@pytest.mark.parametrize(("n_methods", "n_networks"), [(2, 2), (5, 10), (25, 4)])
def test_the_critical_difference_equals_r(bnlearn, n_methods, n_networks):
    expected = bnlearn.r("function(k, n) qtukey(0.95, k, Inf) / sqrt(2) * sqrt(k * (k + 1) / (6 * n))")
    assert critical_difference(n_methods, n_networks) == approx(expected(n_methods, n_networks)[0], rel=1e-5)


def test_an_interval_equals_r(in_r):
    values = pd.Series([3, 1, 4, np.nan, 1, 5], pd.Index([100] * 6, name="n_samples"))
    _, *ends = means_with_intervals(values, "shd").loc[100]
    assert ends == approx(in_r("t.test(d$x)$conf.int", values.dropna().to_frame("x")))


def test_an_interval_stops_where_its_measure_does():
    values = pd.Series([0, 0, 1], pd.Index([100] * 3, name="n_samples"))
    ends = {metric: means_with_intervals(values, metric).loc[100].tolist()[1:] for metric in ("bic", "shd", "recall")}
    low, high = ends["bic"]
    assert low < 0 < 1 < high and ends["shd"] == [0, high] and ends["recall"] == [0, 1]


def test_the_command_takes_another_reference(tmp_path):
    report = Report(tmp_path, "custom", {"one": {}}, METHODS, 10, result)
    (tmp_path / "figures" / "mine.pdf").write_text("the user's own")
    assert not CliRunner().invoke(app, ["report", str(tmp_path), "--reference", "hc(score=bic)"]).exit_code
    build_report(tmp_path)  # the folder remembers
    assert report.table("measure-shd")["outcome"].fillna("").tolist() == ["better", "better", "", "better"]
    assert (tmp_path / "figures" / "mine.pdf").exists()
    assert "Choose from" in CliRunner().invoke(app, ["report", str(tmp_path), "--reference", "hc"]).stderr


def test_a_scores_parameters_are_shown_and_ranks_outlast_a_missing_result(tmp_path):
    scores = {
        "perm(score=None)": "BIC",
        "hc(score=bic, k=20)": "BIC, with k=20",
        "tabu-normal-scores(score=bge)": "bge",
        "perm(scoring_method=bdeu, equivalent_sample_size=1)": "BDeu, with equivalent_sample_size=1",
    }
    methods = [*scores, "alias"]
    fewer = {"two": {"alias": 0}}
    Report(tmp_path, "custom", NETWORKS, methods, 1, lambda *_: {}, fewer, definitions={name: name for name in scores})
    lines = (tmp_path / "results.csv").read_text().splitlines(keepends=True)
    (tmp_path / "results.csv").write_text("".join(lines[:-1]))
    assert "Left out for a missing result: alias" in build_report(tmp_path).read_text()
    assert pd.read_csv(tmp_path / "tables/methods.csv")["score"].tolist() == [*scores.values(), "Not recorded"]


def test_the_command_chooses_drops_and_renames_methods(tmp_path):
    report = Report(
        tmp_path, "custom", {"one": {}}, METHODS, 10, result, definitions={"hc(score=bic)": "hc(score=bic)"}
    )
    results = (tmp_path / "results.csv").read_bytes()

    def errors(*flags):
        return CliRunner().invoke(app, ["report", str(tmp_path), *flags]).stderr

    assert not errors("--methods", "hc(score=bic),tabu,perm-auto", "--rename", "hc(score=bic)=HC (BIC), tabu = Tabu")
    assert report.table("measure-shd")["method"].tolist() == ["HC (BIC)", "Tabu", "perm-auto"]
    assert report.table("methods")["origin"].tolist()[:2] == ["bnlearn", "bnlearn"]
    assert set(report.table("reference")["other"]) == {"HC (BIC)"}
    assert not errors("--reference", "tabu") + errors("--drop", "tabu")
    assert report.table("summary")["method"].tolist() == METHODS[1:]
    findings = (tmp_path / "findings.md").read_text()
    assert "The study also ran tabu." in findings and "tabu has no results here" in findings
    assert "Choose from" in errors("--drop", "Tabu")
    assert "distinct names" in errors("--rename", "tabu=perm-auto")
    assert "METHOD=NAME" in errors("--rename", "hc(score=bic)")
    assert "is left out" in errors("--drop", "tabu", "--reference", "tabu")
    assert (tmp_path / "results.csv").read_bytes() == results
