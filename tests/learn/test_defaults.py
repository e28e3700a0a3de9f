"""What a user gets who gives no options."""

import pickle
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import skeleton
from pgmpy.base import DAG
from pytest import approx

import pgmpy_superstructure
from pgmpy_superstructure import (
    COS,
    PERM,
    InputError,
    Notice,
    analyze,
    bootstrap,
    causal_discovery,
    fit_network,
    hill_climb,
    score_network,
)

QUIET = {"n_jobs": 1, "show_progress": False}
CHAIN = {frozenset({"weight", "glucose"}), frozenset({"glucose", "triglycerides"})}
LEARNERS = {
    "PERM": lambda data: PERM(data).estimate(**QUIET),
    "COS": lambda data: COS(data).estimate(**QUIET),
    "twin": lambda data: causal_discovery.PERM(**QUIET).fit(data).causal_graph_,
    "hill_climb": lambda data: hill_climb(data, n_jobs=1).dag,
    "bootstrap": lambda data: bootstrap(PERM, data, 10, **QUIET).consensus,
    "analyze": lambda data: analyze(data, n_replicates=0, **QUIET).result.dag,
}


def whole_numbers(n_rows=400):
    rng = np.random.default_rng(0)
    weight = rng.normal(80, 14, n_rows)
    glucose = 40 + 0.8 * weight + rng.normal(0, 9, n_rows)
    triglycerides = 30 + 1.2 * glucose + rng.normal(0, 15, n_rows)
    return pd.DataFrame({"weight": weight, "glucose": glucose, "triglycerides": triglycerides}).round().astype(int)


@pytest.mark.parametrize("learner", LEARNERS)
def test_whole_numbers_and_gaps_need_no_option_and_get_no_warning(learner):
    data = whole_numbers()
    assert skeleton(LEARNERS[learner](data)) == CHAIN
    assert skeleton(LEARNERS[learner](data.mask(np.eye(400, 3, dtype=bool)))) == CHAIN


def test_many_unrelated_columns_get_hardly_an_arc():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(150, 80)))
    assert len(PERM(noise).estimate(**QUIET).edges) <= 2


def test_none_is_the_default_and_a_network_is_still_scored_by_bic():
    data = whole_numbers() / 7
    assert skeleton(PERM(data).estimate(None)) == CHAIN
    dag = DAG([("weight", "glucose"), ("glucose", "triglycerides")])
    assert score_network(dag, data) == score_network(dag, data, "bic") == score_network(dag, data, "bic-g")


@pytest.mark.parametrize("noise", ["lognormal", "exponential"])
def test_straight_effects_stay_straight_under_skewed_noise(noise):
    rng = np.random.default_rng(2)
    truth = nx.DiGraph([(0, 2), (1, 2), (2, 3), (1, 4), (3, 5), (4, 5), (5, 6), (0, 7), (6, 7)])
    data = pd.DataFrame(getattr(rng, noise)(size=(3_000, 8)))
    for child in range(8):
        for parent in truth.pred[child]:
            data[child] += rng.choice([-0.8, 0.8]) * data[parent]
    dag = PERM(data).estimate(**QUIET)
    assert skeleton(dag) == skeleton(truth)
    slope = np.polyfit(data[2], data[3], 1)[0]
    low, high = (fit_network(dag, data).query(3, {2: value})["mean"] for value in (0, 1))
    assert high - low == approx(slope, abs=0.02)


def test_columns_that_are_straight_in_logarithms_still_get_normal_scores():
    logs = np.random.default_rng(0).normal(size=(2_000, 5)).cumsum(axis=1)
    assert skeleton(PERM(pd.DataFrame(np.exp(logs))).estimate(**QUIET)) == skeleton(nx.path_graph(5))


def test_related_roots_keep_their_relation_and_get_no_arrow():
    rng = np.random.default_rng(0)
    smoker = rng.random(2_000) < 0.4
    age = rng.normal(50, 9, 2_000) - 8 * smoker
    data = pd.DataFrame({"smoker": smoker, "age": age, "volume": 6 - 0.04 * age + rng.normal(0, 0.3, 2_000)})
    analysis = analyze(data, roots=["age", "smoker"], n_replicates=0, **QUIET)
    between = analysis.edges[analysis.edges["to"] != "volume"]
    assert between["is_directed"].tolist() == [False]
    for state, rows in data.groupby("smoker"):
        assert analysis.model.query("volume", {"smoker": state})["mean"] == approx(rows["volume"].mean(), abs=0.02)
    # Neither root causes the other, so setting one leaves the other as it is.
    assert analysis.model.query("age", do={"smoker": True})["mean"] == approx(age.mean(), abs=0.1)
    assert analysis.model.query("smoker", do={"age": 30})[True] == approx(smoker.mean(), abs=0.01)


def test_an_open_direction_stops_an_action_with_both_answers():
    data = whole_numbers()[["weight", "glucose"]]
    model = analyze(data, n_replicates=0, **QUIET).model
    with pytest.raises(InputError, match="roots or the tiers") as caught:
        model.query("glucose", do={"weight": 110})
    answers = dict(re.findall(r"If '(\w+)' causes '\w+', 'glucose' has a mean of ([\d.]+)", str(caught.value)))
    assert float(answers["weight"]) == approx(np.polyval(np.polyfit(data["weight"], data["glucose"], 1), 110), abs=1)
    assert float(answers["glucose"]) == approx(data["glucose"].mean(), abs=1)


def test_an_open_direction_stops_an_action_on_a_rare_event_too():
    rng = np.random.default_rng(0)
    drug = rng.random(40_000) < 0.5
    data = pd.DataFrame({"drug": drug, "bleed": rng.random(40_000) < np.where(drug, 0.006, 0.0017)})
    with pytest.raises(InputError, match="depends on a direction"):
        analyze(data, n_replicates=0, **QUIET).model.query("bleed", do={"drug": True})


COPIES = {
    "copy": lambda dag: dag.copy(),
    "subgraph": lambda dag: dag.subgraph(["stage", "months"]),
    "copy of a subgraph": lambda dag: dag.subgraph(["stage", "months"]).copy(),
    "through a PDAG": lambda dag: dag.to_pdag().to_dag(),
    "pickle": lambda dag: pickle.loads(pickle.dumps(dag)),
}


@pytest.mark.parametrize("way", COPIES)
def test_a_copy_of_a_graph_remembers_the_censoring(way):
    rng = np.random.default_rng(0)
    stage = rng.normal(size=600)
    months = rng.exponential(30 * np.exp(-0.8 * stage))
    data = pd.DataFrame({"stage": stage, "months": months.clip(max=24), "died": months < 24})
    dag = PERM(data).estimate(survival=("months", "died"), **QUIET)
    expected = fit_network(dag, data).survival([12], {"stage": 1}).iloc[0]
    assert expected == approx(np.exp(-12 / 30 * np.exp(0.8)), abs=0.06)
    assert fit_network(COPIES[way](dag), data).survival([12], {"stage": 1}).iloc[0] == approx(expected)


def test_a_copy_of_a_graph_remembers_its_open_directions():
    data = whole_numbers()
    dag = PERM(data).estimate(**QUIET)
    for same in (dag.copy(), dag.to_directed(), dag.subgraph(["weight", "glucose"])):
        with pytest.raises(InputError, match="depends on a direction"):
            fit_network(same, data[list(same)]).query("glucose", do={"weight": 110})


def test_a_curve_is_not_exported_as_a_line_unasked():
    dose = np.random.default_rng(0).uniform(-2, 2, 1_000)
    data = pd.DataFrame({"dose": dose, "harm": dose**2 + np.random.default_rng(1).normal(0, 0.3, 1_000)})
    model = analyze(data, roots=["dose"], n_replicates=0, **QUIET).model
    with pytest.raises(InputError, match=r"'harm'.*approximate=True"):
        model.to_pgmpy()
    assert model.to_pgmpy(approximate=True).get_cpds("harm").beta == approx(np.polyfit(dose, data["harm"], 1)[::-1])


@pytest.mark.filterwarnings("ignore:These columns cannot be used")
def test_a_notice_has_its_parts_and_is_kept_whatever_the_filters():
    (notice,) = analyze(whole_numbers().assign(empty=np.nan), n_replicates=0, **QUIET).notices
    assert isinstance(notice, Notice) and (notice.code, notice.columns) == ("set_aside", ("empty",))
    assert pickle.loads(pickle.dumps(notice)) == notice


def test_the_manual_lists_just_the_notices_that_there_are():
    package = Path(pgmpy_superstructure.__file__).parent
    source = "".join(path.read_text("utf-8") for path in package.rglob("*.py"))
    manual = (Path(__file__).parents[2] / "docs/notices.md").read_text("utf-8")
    listed = {code for cell in re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE) for code in re.findall(r"\w+", cell)}
    assert set(re.findall(r'(?:notify|Notice)\(\s*"(\w+)"', source)) == listed


@pytest.mark.parametrize("target", [None, "glucose"])
@pytest.mark.notices("out_of_time")
def test_a_time_limit_that_has_passed_starts_no_further_stage(target, notices):
    analysis = analyze(whole_numbers(), target=target, n_replicates=100_000, time_limit=1e-6, **QUIET)
    assert analysis.confidence is None and analysis.validation is None and notices() == analysis.notices
    assert {notice.code for notice in analysis.notices} == {"out_of_time"}


def test_many_codes_are_a_category_and_many_years_are_not():
    rng = np.random.default_rng(0)
    diagnosis, years = rng.integers(1, 36, (2, 1_500))
    stay = rng.normal(size=36)[diagnosis] + np.sin(years / 8) + rng.normal(size=1_500)
    with pytest.warns(Notice, match="codes") as caught:
        dag = PERM(pd.DataFrame({"diagnosis": 10 * diagnosis, "years": years, "stay": stay})).estimate(**QUIET)
    assert [warning.message.columns for warning in caught] == [("diagnosis",)]
    assert skeleton(dag) == {frozenset({"diagnosis", "stay"}), frozenset({"years", "stay"})}
