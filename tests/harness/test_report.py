"""Reports of folders whose results are made up, so that each finding has a known right answer."""

import re

import matplotlib
import numpy as np
import pytest
from made_up import FAILURE, Report
from superstructure_compare import build_report

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

HEPAR = {"hepar2": {"nodes": 70, "arcs": 123, "parameters": 1453, "mean_blanket": 4.5143}}
GRID = {"n6-m1": {"nodes": 6, "mean_degree": 1.0}, "n10-m1": {"nodes": 10, "mean_degree": 1.0}}
PAPER_METHODS = [f"paper-{name}" for name in ("os", "cos+", "perm+", "mmhc+", "hc", "cos", "perm", "mmhc")]
HYBRIDS = ["hc+gs", "hc+fast.iamb", "hc+mmpc", "hc+si.hiton.pc"]
KINDS = {
    "medical": (HEPAR, [*HYBRIDS, "tabu+gs", "cos"]),
    "synthetic": (GRID, PAPER_METHODS),
    "custom": ({"mine": {}}, ["first", "second"]),
}


@pytest.fixture(scope="module")
def medical(tmp_path_factory):
    # Against the paper's means: equal, 0.6% above and 4.8% above.
    means = {"hc+gs-backtracking": -33777.4908, "hc+fast.iamb-backtracking": -33500, "hc+mmpc-backtracking": -32000}
    means |= {"hc+si.hiton.pc-backtracking": -33000, "hc+gs": -33000, "hc+mmpc": -34000, "tabu+gs": -33000}
    means |= {"cos": -32500}

    def result(method, replicate):
        return {"bdeu": means[method] + (-1) ** replicate * 100, "shd": 5 if method == "cos" else 9}

    return Report(tmp_path_factory.mktemp("medical"), "medical", HEPAR, list(means), 10, result)


def test_errata_are_found(medical):
    assert "1,236 for HEPAR's arcs (123 in the network) and 3.51 for HEPAR's mean blanket (4.51" in medical.findings
    assert medical.table("table1")["verdict"].tolist() == ["erratum"]


def test_each_cell_is_judged_with_both_standard_errors(medical):
    cells = medical.table("table2").query("procedure == 'backtracking'")
    assert cells["verdict"].tolist() == ["reproduces", "within 1%", "differs"]
    assert cells["z"].iloc[1] == pytest.approx(204.8544 / np.sqrt(100**2 / 9 + 220.441**2 / 50))
    assert cells["relative_difference"].iloc[1] == pytest.approx(204.8544 / 33704.8544)
    assert "1 of 3 cells reproduce" in medical.findings
    assert "Not reproduced: HEPAR with HC+MMPC (off by up to 4.8%)" in medical.findings


def test_ranks_count_the_fourth_method_and_a_reversal_differs(medical):
    tests = medical.table("table7")
    np.testing.assert_array_equal(tests["rank_difference"], [1, 3, 2, np.nan])
    assert tests["published_rank_difference"].tolist() == [1.06, 2.55, 1.49, 2.55]
    assert tests["verdict"].tolist() == ["agrees", "agrees", "agrees", "differs"]
    assert "inferred" in (medical.folder / "tables" / "table7.tex").read_text()


def test_losses_of_cos_are_named(medical):
    assert "By BDeu it is better in 6 of 7 comparisons and worse in 1 (HEPAR: hc+mmpc-backtracking)" in medical.findings
    assert "By SHD it is better in 7 of 7 comparisons and worse in none" in medical.findings


def test_page_stands_alone_and_every_file_is_there(medical):
    assert {address[:5] for address in medical.addresses} == {"#sect", "data:"}
    assert "Dünder" in medical.text and "4.5, 4.6" in medical.text and "Unfinished" not in medical.text
    named = re.findall(r"(?:tables|figures)/[\w-]+\.\w+", medical.text)
    assert {"tables/table3.csv", "figures/figure4-shd-hepar2.pdf"} <= set(named)
    for name in named:
        for suffix in (".csv", ".md", ".tex") if name.startswith("tables") else (".png", ".pdf"):
            assert (medical.folder / name).with_suffix(suffix).stat().st_size


def test_rebuilding_gives_the_same_bytes_under_any_style(medical):
    def contents():
        return {path: path.read_bytes() for path in medical.folder.rglob("*.*")}

    before = contents()
    with matplotlib.rc_context({"font.size": 30, "savefig.bbox": "tight"}):
        build_report(medical.folder)
        assert matplotlib.rcParams["font.size"] == 30
    assert contents() == before


def test_orderings_ties_and_os_on_shared_models(tmp_path):
    def result(method, replicate):
        place = PAPER_METHODS.index(method)
        # OS runs only the models on which every method scores low.
        run = {"bic": replicate * 1000 - place, "ser": {"paper-perm+": 1}.get(method, place)}
        return None if method == "paper-os" and replicate >= 6 else run

    report = Report(tmp_path, "synthetic", GRID, PAPER_METHODS, 8, result, {name: {"paper-os": 6} for name in GRID})
    assert "The paper's ordering reproduces. By mean rank it is COS+, PERM+, MMHC+, HC, COS, PERM" in report.findings
    assert "does not reproduce in full. By mean rank ours is COS+ = PERM+, MMHC+, HC, COS, PERM" in report.findings
    assert "MMHC+ beats COS" in report.findings and "Unfinished" not in report.text
    cell = report.table("ranks-ser").query("nodes == 6").set_index("method")["rank"]
    assert cell.to_dict() == {"COS+": 1, "PERM+": 1, "MMHC+": 3, "HC": 4, "COS": 5, "PERM": 6, "MMHC": 7}
    with_os = report.table("paired-bic").query("method == 'OS'")
    assert with_os["mean_difference"].tolist() == [1, 2, 3, 4, 5, 6, 7] and set(with_os["pairs"]) == {12}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("run", "warning"), [(None, "Unfinished study"), (FAILURE, "R died")])
def test_a_study_without_results_says_so_first(tmp_path, kind, run, warning):
    report = Report(tmp_path, kind, *KINDS[kind], 2, lambda *_: run)
    assert warning in (tmp_path / "findings.md").read_text().splitlines()[0]
    assert not re.search(r"\bnan\b", report.text, re.IGNORECASE)


@pytest.mark.parametrize("kind", KINDS)
def test_one_replicate_and_a_method_that_always_fails(tmp_path, kind):
    networks, methods = KINDS[kind]
    report = Report(tmp_path, kind, networks, methods, 1, lambda method, _: FAILURE if method == methods[1] else {})
    failures = report.table("failures")[["method", "status", "reason", "runs"]]
    assert failures.to_numpy().tolist() == [[methods[1], "crash", "R died", 1]] * len(networks)
    assert report.table("summary")["ok"].sum() == len(networks) * (len(methods) - 1)
    assert not re.search(r"\bnan\b", report.text, re.IGNORECASE)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["perm", "paper-os", "paper-hc"])
def test_a_single_method(tmp_path, kind, method):
    report = Report(tmp_path, kind, KINDS[kind][0], [method], 2, lambda *_: {})
    assert set(report.table("summary")["method"]) == {method}
    assert "reproduces" not in (tmp_path / "findings.md").read_text()


def test_names_stay_text_in_every_format(tmp_path):
    network, method = "../<script>a</script>", r"=[b](c)|$\bad{$_50%"
    scores = {method: 2, "plain": 1}
    report = Report(tmp_path, "custom", {network: {}}, list(scores), 8, lambda name, _: {"bdeu": scores[name]})
    assert "script" not in report.tags and network in report.text
    assert f"Best means of 8 samples. BDeu: {method} (2.0), clearly ahead of plain." in report.findings
    assert report.table("summary")["method"][0] == f"'{method}"
    markdown, latex = ((tmp_path / "tables" / f"summary.{suffix}").read_text() for suffix in ("md", "tex"))
    assert r"| ../&lt;script&gt;a&lt;/script&gt; | 1,000 | =\[b\](c)\|\$\\bad{\$\_50% |" in markdown
    assert r"& ={[}b{]}(c)\textbar{}\$\textbackslash{}bad\{\$\_50\% &" in latex
    assert [path.name for path in tmp_path.glob("figures/*.png")] == ["overview-1-script-a-script.png"]


def test_a_method_that_only_failed_is_among_the_failures_alone(tmp_path):
    runs = {"broken": FAILURE, "good": {"shd": 1}, "poor": {"shd": 5}}
    report = Report(tmp_path, "custom", {"mine": {}}, list(runs), 6, lambda name, _: runs[name], n_samples=[50, 200])
    naming = {path.stem for path in tmp_path.glob("tables/*.csv") if "broken" in path.read_text()}
    assert naming == {"failures", "replicates", "settings"}
    assert "clearly ahead of poor" in report.findings and "Too few replicates" not in report.findings


@pytest.mark.parametrize(
    ("replicates", "design", "claims"),
    [(6, "not even a method", []), (7, "only the tests against", ["better in 1"]), (8, "", ["better in 1", "clearly"])],
)
def test_the_findings_claim_just_what_the_design_allows(tmp_path, replicates, design, claims):
    distances = {"first": 9, "second": 1, "third": 3, "fourth": 5}
    Report(tmp_path, "custom", {"mine": {}}, list(distances), replicates, lambda name, _: {"shd": distances[name]})
    findings = (tmp_path / "findings.md").read_text()
    assert design in findings and ("Too few replicates" in findings) == bool(design)
    assert [claim for claim in ("better in 1", "clearly") if claim in findings] == claims
