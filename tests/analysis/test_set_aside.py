"""`analyze` sets aside the columns that it cannot use. The learners refuse them."""

import html

import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge
from typer.testing import CliRunner

from pgmpy_superstructure import PERM, analyze
from pgmpy_superstructure.cli import app

pytestmark = pytest.mark.notices("set_aside", "outlying_rows")  # even the clean table has one far value

N_ROWS = 300
RNG = np.random.default_rng(1)
DAYS = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 90, N_ROWS), "D"))
UNCLEAR_DAYS = DAYS.mask(DAYS.dt.day > 12, DAYS.min()).dt.strftime("%d/%m/%Y")
UNUSABLE = {
    "empty": (lambda data: np.nan, "empty"),
    "dates with two readings": (lambda data: UNCLEAR_DAYS, "a date or time"),
    "lists": (lambda data: [[row] for row in range(N_ROWS)], "lists or other nested values"),
    "another unit": (lambda data: 32 + 1.8 * data["x"], "a copy of 'x'"),
    "a copy with gaps": (lambda data: data["x"].mask(data.index < 30), "a copy of 'x'"),
    "a skewed copy": (lambda data: -data["visits"], "a copy of 'visits'"),
    "a total": (lambda data: data["x"] + data["y"], "a linear function of 'x', 'y'"),
    "other labels": (lambda data: data["site"].str.upper(), "a copy of 'site'"),
    "a group's mean": (lambda data: data.groupby("site")["y"].transform("mean"), "fixed by the state of 'site'"),
}


@pytest.fixture(scope="module")
def clean():
    rng = np.random.default_rng(0)
    site, x = rng.integers(6, size=N_ROWS), rng.normal(size=N_ROWS)
    visits = np.append(rng.geometric(0.1, N_ROWS - 1), 5_000)
    y = x + site / 2 + rng.normal(size=N_ROWS)
    return pd.DataFrame({"site": np.array(list("abcdef"))[site], "x": x, "y": y, "visits": visits})


def report_of(analysis):
    """As Jupyter shows it."""
    return html.unescape(analysis._repr_html_())


def analysed(data, **options):
    """With the texts of the notices."""
    analysis = analyze(data, **{"n_replicates": 0, "n_jobs": 1} | options)
    return analysis, " ".join(map(str, analysis.notices))


@pytest.mark.parametrize("case", UNUSABLE)
def test_the_rest_is_analysed_as_if_the_column_were_not_there(case, clean, notices):
    make, reason = UNUSABLE[case]
    data = clean.assign(odd=make(clean))
    before = data.copy()
    analysis, said = analysed(data)
    expected = analysed(clean)[0].result
    assert f"'odd' ({reason})" in said and data.equals(before)
    assert notices()[: len(analysis.notices)] == analysis.notices
    assert set(analysis.result.dag.edges) == set(expected.dag.edges) and analysis.result.score == expected.score
    page = report_of(analysis)
    assert "Left out: odd." in page and f"set aside: {reason}".replace("'", "&#39;") in page


def test_a_total_goes_wherever_it_stands(clean):
    data = clean.assign(total=clean["x"] + clean["y"])[["total", "y", "site", "x"]]
    assert set(analysed(data)[0].result.dag) == {"y", "site", "x"}


def test_strengths_validation_and_dropped_rows_are_those_of_the_clean_table(clean):
    options = {"n_replicates": 4, "target": "y", "missing": "drop"}
    analysis = analysed(
        clean.assign(empty=np.nan, seen=UNCLEAR_DAYS.mask(DAYS.index < 99), twin=clean["site"]), **options
    )[0]
    expected = analysed(clean, **options)[0]
    assert analysis.confidence.strengths.equals(expected.confidence.strengths)
    assert analysis.validation.equals(expected.validation)


def test_the_model_still_reads_a_copy_of_a_category(clean):
    model = analysed(clean.assign(code=clean["site"].str.upper()))[0].model
    assert model.query("y", {"code": "F"})["mean"] == pytest.approx(model.query("y", {"site": "f"})["mean"], abs=0.02)


def test_options_may_name_a_column_that_is_set_aside(clean):
    data = clean.assign(seen=DAYS)[["seen", "site", "x", "y"]]
    knowledge = ExpertKnowledge(required_edges=[("y", "x")], temporal_order=[["seen", "site"], ["x", "y"]])
    edges = [("seen", "y"), ("site", "y")]
    analysis = analysed(data, expert_knowledge=knowledge, super_structure=edges, structure_prior={edges[0]: 0.9})[0]
    assert set(analysis.result.dag.edges) == {("site", "y"), ("y", "x")}


@pytest.mark.notices("useless_predictor")
def test_the_target_is_never_set_aside(clean):
    assert "'y' (a copy of 'twice')" in analysed(clean.assign(twice=2 * clean["y"]), target="twice")[1]
    assert "'site' (a copy of 'twin')" in analysed(clean.assign(twin=clean["site"]), target="twin")[1]
    assert "seen" in analysed(clean.assign(seen=DAYS), target="seen")[0].model.dag
    with pytest.raises(ValueError, match="No column can be used"):
        analysed(pd.DataFrame({"seen": UNCLEAR_DAYS, "empty": np.nan}))


def test_a_learner_keeps_its_errors_and_blames_no_outlier_for_a_copy(clean):
    with (
        pytest.raises(ValueError, match="'visits', 'copy' are collinear"),
        pytest.warns(UserWarning, match="Most of a column"),
    ):
        PERM(clean[["visits"]].assign(copy=clean["visits"], x=clean["x"])).estimate("bic-g")
    with pytest.raises(ValueError, match="only missing values"):
        PERM(clean.assign(empty=np.nan)).estimate("auto", missing="keep")


def test_the_commands(clean, tmp_path):
    clean.assign(empty=None, seen=UNCLEAR_DAYS).to_csv(tmp_path / "t.csv", index=False)
    common = [str(tmp_path / "t.csv"), "--out", str(tmp_path)]
    done = CliRunner().invoke(app, ["analyze", *common, "--bootstrap", "0"])
    assert done.exit_code == 0 and "'empty' (empty); 'seen' (a date or time)" in done.stderr
    assert CliRunner().invoke(app, ["learn", *common]).stderr == done.stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_total_is_found_where_few_rows_are_complete(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(300, 16))).add_prefix("x").eval("total = x0 + x1")
    assert "'total' (a linear function of 'x0', 'x1')" in analysed(data.mask(rng.random(data.shape) < 0.15))[1]


def test_a_total_of_skewed_columns_is_found(clean):
    data = np.exp(clean[["x", "y"]]).eval("total = x + y")
    assert "'total' (a linear function of 'x', 'y')" in analysed(data)[1]


@pytest.mark.parametrize("missing", ["drop", "keep"])
def test_the_gaps_of_a_copy_cost_no_rows(missing, clean):
    data = pd.concat([clean[["x", "site"]].add_prefix("old_")[::2], clean], axis=1).sort_index()
    analysis, said = analysed(data, missing=missing)
    assert "'old_x' (a copy of 'x'); 'old_site' (a copy of 'site')" in said
    assert analysis.result.score == analysed(clean)[0].result.score


def test_what_goes_with_a_copy_is_said(clean):
    data = clean.assign(x=clean["x"][:200], later=clean["x"][170:])
    said = analysed(data, super_structure=[("later", "y")])[1]
    assert "but for 100 values that only it has" in said and "Any edge that you gave" in said


def test_remarks_are_left_out_and_name_no_groups(clean):
    analysis, _ = analysed(clean.assign(odd=[f"remark {row % 70}" if row < 100 else None for row in range(N_ROWS)]))
    assert analysis.result.score == analysed(clean)[0].result.score
    assert "odd" not in analysis.model.dag and "remark" not in report_of(analysis)
