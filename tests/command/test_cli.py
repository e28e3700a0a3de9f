"""The flags and messages of `superstructure learn`."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from internals import cut_at, limits_of, pipeline
from learn_command import learn, report, written_arcs, written_files, written_skeleton
from oracles import gaussian_data, skeleton

from pgmpy_superstructure import causal_discovery
from pgmpy_superstructure.files import load_model


@pytest.mark.parametrize(("flags", "name"), [([], "PERM"), (["--learner", "cos"], "COS")])
def test_learns_the_chain_as_the_api_does(chain, flags, name):
    run = learn(*flags)
    expected = getattr(causal_discovery, name)(show_progress=False).fit(chain).result_
    assert (run.exit_code, run.stderr) == (0, "")
    assert written_skeleton() == ["ab", "bc"]
    assert skeleton(expected.dag) == set(map(frozenset, written_arcs()))
    for fact in (name, "1,000 rows, 4 variables", f"{expected.score:.3f} (bdeu-averaged"):
        assert fact in run.stdout


def test_flags_reach_the_learner(chain, monkeypatch):
    seen = {}
    search = pipeline.search

    def recording_search(given, runtime):
        seen.update(vars(given.recipe))
        return search(given, runtime)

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


@pytest.mark.notices("similar_states")
@pytest.mark.notices("merged_states")
def test_a_warning_is_one_plain_line(chain):
    chain.loc[0, "d"] = "YES"
    chain.to_csv("data.csv", index=False)
    run = learn()
    assert run.exit_code == 0
    [line] = run.stderr.splitlines()
    assert line.startswith("Warning: Column 'd'")


@pytest.mark.parametrize("n_rows", [100, 2000])
def test_an_identifier_is_named_and_takes_no_edge(chain, n_rows):
    pd.concat([chain, chain]).head(n_rows).assign(patient=[f"P{i}" for i in range(n_rows)]).to_csv(
        "data.csv", index=False
    )
    assert "patient an identifier" in " ".join(learn().stdout.split())
    assert not any("patient" in arc for arc in written_arcs())


def test_names_stay_text_in_spreadsheets(chain):
    chain.set_axis(["=1+1", 'é, "b"', "'c", "d"], axis=1).to_csv("data.csv", index=False)
    learn()
    assert {name for arc in written_arcs() for name in arc} == {"'=1+1", 'é, "b"', "''c"}


def test_column_flags_reach_the_model(chain):
    rows = np.arange(1000)
    chain.assign(id=rows, age=rows % 90, code=np.where(rows % 2, "01", "1.50"), unit=0.5).to_csv(
        "data.csv", index=False
    )
    run = learn("--ignore", "id", "--categorical", "code", "--bins", "2")
    assert run.stderr == ""
    states = load_model("out").states
    assert (states["age"], states["code"]) == (["<=44", ">44"], ["01", "1.50"])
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
    assert dict(zip(cpd.state_names["d"], cpd.values, strict=True)) == pytest.approx(expected, abs=1e-3)


def test_the_tables_are_the_observed_shares(chain):
    Path("rules.csv").write_text("required,c,b\nrequired,a,b\n")
    learn("--constraints", "rules.csv")
    share = chain.query("a == 'yes' and c == 'no'")["b"].eq("yes").mean()
    assert load_model("out").get_cpds("b").get_value(a="yes", c="no", b="yes") == pytest.approx(share, abs=1e-3)


def test_continuous_data_give_a_gaussian_model(chain):
    gaussian_data(0).assign(site="north").to_csv("data.csv", index=False)
    learn()
    assert {(u, cpd.variable) for cpd in load_model("out").get_cpds() for u in cpd.evidence} == set(written_arcs())
    assert "network.bif" not in written_files()


@pytest.mark.parametrize(
    ("column", "flags", "advice"),
    [
        (np.arange(1001), [], "If it is a measurement, say so with --continuous"),
        (np.arange(1001) % 30, ["--score", "bdeu"], "If they are categories, --categorical"),
        (np.arange(1001) / 7, ["--score", "bdeu"], "with --bins, mark it with --categorical"),
        ([np.nan, *np.arange(1000) / 7], ["--missing", "category"], "bin it with --bins"),
        ("x", ["--bins", "3"], "--bins has no effect"),
    ],
)
@pytest.mark.notices("identifier", "idle_option", "numbers_as_categories")
def test_advice_names_flags(chain, column, flags, advice):
    chain.iloc[np.arange(1001) % 1000].assign(e=column).to_csv("data.csv", index=False)
    assert learn(*flags).stderr.count(advice) == 1


def test_labels_stay_text_in_the_report(chain):
    chain.replace("yes", "<img src=x>").rename(columns={"a": "<script>"}).to_csv("data.csv", index=False)
    learn()
    assert "<script>" not in report() and "<img src=x>" not in report()
    assert "&lt;script&gt;" in report()
    assert load_model("out").states["<script>"] == ["<img src=x>", "no"]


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
    chain.value_counts().reset_index(name="people").to_csv("data.csv", index=False)
    assert "name it with --counts" in learn().stderr
    run = learn("--counts", "people")
    assert run.stderr == "" and "1,000 rows, 4 variables" in run.stdout
    assert written_files()["model.json"] == expected["model.json"]
    pd.testing.assert_frame_equal(pd.read_csv("out/edges.csv"), pd.read_csv(io.BytesIO(expected["edges.csv"])))


@pytest.mark.parametrize(
    ("count", "message"), [(0.5, "line 3 has '0.5'"), (-1, "line 3"), (None, "no value"), (1e7, "10,000,000")]
)
def test_bad_counts_are_refused(chain, count, message):
    chain.head(3).assign(n=[2, count, 1]).to_csv("data.csv", index=False)
    assert message in learn("--counts", "n").stderr


def test_whole_numbers_can_be_declared_continuous(chain):
    (gaussian_data(0) * 50).round().astype(int).to_csv("data.csv", index=False)
    run = learn(*(part for v in range(5) for part in ("--continuous", f"x{v}")), "--bootstrap", "2")
    assert run.stderr == "" and "(bic-g" in run.stdout


def test_a_file_of_edges_is_the_super_structure(chain):
    Path("edges.txt").write_text("From;To\nb;a\nc;d\n")
    learn("--super-structure", "edges.txt")
    assert written_skeleton() == ["ab"]


@pytest.mark.notices("outlying_rows")
def test_a_row_of_outliers_is_named_by_its_line(chain):
    data = gaussian_data(0)
    data.iloc[7, :2] = 123_456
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
