"""Real tables as sources, and the one fit that measures every method's graph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from internals import Scorer, table_of
from oracles import dag_of_model_string
from pytest import approx
from scipy import stats
from superstructure_compare import run_study
from superstructure_compare.cli import app
from survey import ARCS, clinic
from typer.testing import CliRunner

QUIET = {"workers": 1, "show_progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:Too few replicates")


def held_out(arcs, data, n_rows):
    return Scorer(None, data[:n_rows], data[n_rows:]).measure(arcs, None)["heldout_loglik"]


def test_a_conditional_gaussian_likelihood_equals_bnlearn(bnlearn):
    """bnlearn has no smoothing here, and the unbiased variance."""
    model = "[A][B][C][H][D|A:H][F|B:C][E|B:D][G|A:D:E:F]"
    code = (
        "function(m) logLik(bn.fit(model2network(m), clgaussian.test[1:4000, ]), clgaussian.test[4001:5000, ]) / 1000"
    )
    ours = held_out(list(dag_of_model_string(model).edges), bnlearn.dataset("clgaussian.test"), 4000)
    assert ours == approx(bnlearn.r(code)(model)[0], abs=1e-3)


def test_regressions_equal_statsmodels():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"ward": pd.Categorical(rng.choice(list("abc"), 4000)), "x": rng.normal(size=4000)})
    data["y"] = data["x"] + data["ward"].cat.codes + rng.normal(size=4000)
    data["ill"] = pd.Categorical((data["x"] + rng.logistic(size=4000) > 0).astype(int))
    train, test = (rows.astype({"ill": int}) for rows in (data[:3000], data[3000:]))

    def normal(formula):
        fit = smf.ols(formula, train).fit()
        return stats.norm.logpdf(test["y"], fit.predict(test), fit.resid.std(ddof=0)).mean()

    def binary(formula):
        return stats.bernoulli.logpmf(test["ill"], smf.logit(formula, train).fit(disp=False).predict(test)).mean()

    none = held_out([], data, 3000)
    assert held_out([("ward", "y"), ("x", "y")], data, 3000) - none == approx(normal("y ~ ward + x") - normal("y ~ 1"))
    assert held_out([("x", "ill")], data, 3000) - none == approx(binary("ill ~ x") - binary("ill ~ 1"), abs=2e-4)


def test_a_state_that_only_held_out_rows_have_counts_against_every_graph():
    data = pd.DataFrame({"x": np.linspace(-1, 1, 50), "kind": pd.Categorical(["a", "b"] * 24 + ["a", "rare"])})
    for arcs in ([], [("x", "kind")], [("kind", "x")]):
        assert -np.inf < held_out(arcs, data, 49) < -3


def test_a_table_is_prepared_alike_for_every_method():
    data = clinic(100).assign(id=range(100), name=[f"p{row}" for row in range(100)], site="one")
    data.loc[:9, "pain"] = np.nan
    given = data.copy()
    with pytest.warns(UserWarning) as caught:
        table = table_of("clinic", data)
    assert "'id', 'name', 'site' of clinic" in str(caught[0].message)
    assert "90 complete rows of clinic, of 100" in str(caught[1].message)
    assert list(table.data.select_dtypes("category")) == ["sex", "pain", "visits"] and data.equals(given)
    small, held = table.split(30, np.random.default_rng(0))
    large, same = table.split(72, np.random.default_rng(0))
    assert held.equals(same) and large[:30].equals(small)
    assert pd.concat([large, held])["age"].nunique() == 90


def test_no_measure_depends_on_a_format_or_a_unit(tmp_path):
    data = clinic(150).round(3)
    data.to_parquet(tmp_path / "clinic.parquet")
    data.assign(age=data["age"] * 1000).to_csv(tmp_path / "clinic.csv.gz", sep=";", decimal=",", index=False)
    methods = {"none": lambda rows: nx.DiGraph(), "tabu": "tabu", "auto": "perm-auto", "pc": "pc.stable"}
    results = [
        run_study(tmp_path / name[-2:], methods=methods, tables=tmp_path / name, replicates=3, **QUIET).results
        for name in ("clinic.parquet", "clinic.csv.gz")
    ]
    pd.testing.assert_frame_equal(*(rows.drop(columns="seconds") for rows in results), atol=1e-5)
    assert set(results[0]["n_samples"]) == {120} and results[0]["shd"].isna().all()
    means = results[0].groupby("method")["heldout_loglik"].mean()
    assert means.notna().all() and means["auto"] > means["none"]
    assert "splits of the same rows" in (tmp_path / "gz" / "findings.md").read_text()


def test_the_command_takes_options_and_sizes_beside_a_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pd.ExcelWriter("trial (2).xlsx") as workbook:
        pd.DataFrame({"note": ["none"]}).to_excel(workbook, sheet_name="About")
        clinic(100).to_excel(workbook, sheet_name="Data", index=False)
    table = "trial (2).xlsx(sheet=Data, ignore=[cost, marker])"
    flags = ["run", "--out", "out", "--methods", "hc", "--replicates", "1", "--workers", "1"]
    outcome = CliRunner().invoke(app, [*flags, "--tables", table, "--networks", "asia", "--n-samples", "50,200"])
    assert "only 80 rows beside the held-out ones" in outcome.stderr
    cells = pd.read_csv("out/results.csv")[["network", "n_samples"]].to_numpy().tolist()
    assert cells == [["asia", 50], ["asia", 200], ["trial (2)", 50], ["trial (2)", 80]]
    assert (
        "another one is named 'trial (2)'"
        in CliRunner().invoke(app, [*flags, "--tables", "trial (2).xlsx(sheet=Data)"]).stderr
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("clinic.csv(shet=2)", "no option shet"),
        ("clinic.csv(ignore=agee)", "Did you mean 'age'.*after the file's name"),
        ("clinic.csv(continuous=sex)", "'sex'"),
        (clinic(15), "15 complete rows"),
        (clinic(50).assign(rare=[1, 2] * 3 + [None] * 44), "emptiest columns are 'rare'"),
        (clinic(50).assign(age=[np.inf, *np.linspace(0, 1, 49)]), "'age' of table1 holds an infinite value"),
        (clinic(50)[["age"]], "fewer than two columns"),
    ],
)
def test_a_bad_table_is_named(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(tmp_path)
    clinic(50).to_csv("clinic.csv", index=False)
    with pytest.raises(ValueError, match=message):
        run_study("out", methods="hc", tables=source, **QUIET)
    assert not (tmp_path / "out").exists()


@pytest.mark.notices("possible_missing_code")
def test_a_declared_column_stays_and_a_stray_word_is_named(tmp_path):
    ages = np.random.default_rng(0).permutation(60)[:40] + 20
    pd.DataFrame({"age": ages, "dose": [*["1", "2", "4"] * 13, "high"]}).to_csv(tmp_path / "few.csv", index=False)
    with pytest.warns(UserWarning, match="'dose' of few holds numbers, but also 'high'"):
        table = table_of("few", f"{tmp_path / 'few.csv'}(continuous=age)")
    assert table.data["age"].tolist() == ages.tolist()


def test_a_table_with_its_true_graph_gets_the_distances(tmp_path):
    data, truth = clinic(200).assign(noise=np.random.default_rng(1).normal(size=200)), nx.DiGraph(ARCS)
    data.to_csv(tmp_path / "clinic.csv", index=False)
    nx.to_pandas_edgelist(truth).to_csv(tmp_path / "edges.csv", index=False)
    tables = {
        "file": f"{tmp_path / 'clinic.csv'}(truth='{tmp_path / 'edges.csv'}')",
        "graph": (data, truth),
        "edges": (data, nx.to_pandas_edgelist(truth)),
        "matrix": (data, nx.to_pandas_adjacency(truth)),
    }
    methods = {"right": lambda data: nx.DiGraph(truth), "false": lambda data: nx.DiGraph([("noise", "sex")])}
    runs = run_study(tmp_path / "out", tables=tables, methods=methods, replicates=1, **QUIET).results
    assert runs.groupby("method")["shd"].agg(set).to_dict() == {"right": {0}, "false": {len(ARCS) + 1}}
    assert set(runs.query("method == 'right'")["sid"]) == {0}
    findings = (tmp_path / "out" / "findings.md").read_text()
    assert "SHD: right (0.0)" in findings and "gives no edge to noise" in findings
    with pytest.raises(ValueError, match="another one is named 'graph'"):
        run_study(tmp_path / "out", tables={"graph": (data, truth.reverse())}, methods=methods, **QUIET)


def test_a_column_that_is_left_out_is_hidden_in_the_true_graph(tmp_path):
    clinic(200).to_csv(tmp_path / "clinic.csv", index=False)
    tables = [(f"{tmp_path / 'clinic.csv'}(ignore=pain)", nx.DiGraph(ARCS))]
    methods = {"skips": lambda data: nx.DiGraph([("sex", "visits")])}
    [run] = run_study(tmp_path / "out", tables=tables, methods=methods, replicates=1, **QUIET).results.itertuples()
    assert (run.network, run.false_arcs) == ("clinic", 0) and np.isnan(run.sid)


@pytest.mark.parametrize(
    ("arcs", "cause"),
    [
        ([("Age", "pain")], r"\['Age'\], which are no columns"),
        ([("age", "pain"), ("pain", "age")], "no direction"),
        ([("age", "pain"), ("pain", "cost"), ("cost", "age")], "the cycle"),
    ],
)
def test_a_true_graph_that_cannot_be_one_is_refused(arcs, cause):
    with pytest.raises(ValueError, match=cause):
        table_of("clinic", (clinic(50), nx.DiGraph(arcs)))
