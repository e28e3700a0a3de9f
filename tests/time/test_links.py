"""The links that are learned with a time."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from in_time import QUIET, RIVER, analysed, between_columns, following, learned, panel, river, weather
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure import (
    COS,
    PERM,
    InputError,
    arc_strengths,
    bootstrap,
    check_network,
    hill_climb,
    score_network,
)
from pgmpy_superstructure.causal_discovery import PERM as TwinPERM

STEPS = np.arange(300)[:, None]
SEASON = np.sin(2 * np.pi * STEPS / 12)
UNRELATED = {
    "slow": lambda rng: following(0.95, rng.normal(size=(300, 10))),
    "random walks": lambda rng: rng.normal(size=(300, 10)).cumsum(axis=0),
    "smooth": lambda rng: rng.normal(size=(300, 10)).cumsum(axis=0).cumsum(axis=0),
    "curved trend": lambda rng: following(0.3, rng.normal(size=(300, 10))) + 4 * np.tanh(STEPS / 40 - 3),
    "season": lambda rng: rng.normal(size=(300, 10)) + 10 * SEASON * rng.uniform(0.5, 2, 10),
    "seasonal states": lambda rng: rng.normal(size=(300, 10)) + 1.5 * SEASON > 0,
    "Markov chains": lambda rng: (rng.random((300, 10)) < 0.1).cumsum(axis=0) % 2,
}


@pytest.mark.notices("serial_rows")
@pytest.mark.parametrize("has_time", [True, False])
@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_series_have_at_most_one_link_in_ten_columns(kind, has_time):
    n_links = 0
    for seed in range(4):
        data = pd.DataFrame(UNRELATED[kind](np.random.default_rng(seed)))
        n_links += len(between_columns(learned(data.assign(step=STEPS), time="step") if has_time else learned(data)))
    assert n_links <= 4


def test_every_learner_takes_a_time():
    data = river()
    graphs = [
        COS(data).estimate(time="day", **QUIET),
        TwinPERM(time="day", return_type="dag", **QUIET).fit(data).causal_graph_,
        hill_climb(data, time="day", **QUIET).dag,
        bootstrap(PERM, data, 10, time="day", **QUIET).consensus,
        learned(data, time="day", super_structure="mmpc"),
        learned(data, time="day", return_type="pdag"),
    ]
    assert [set(graph.edges) for graph in graphs] == [RIVER] * len(graphs)


def test_max_lag_bounds_the_nodes():
    assert set(learned(river(), time="day", max_lag=1)) == {"rain", "river", ("rain", -1), ("river", -1)}


def test_a_long_lag_is_found():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=600)
    data = pd.DataFrame({"step": range(600), "cause": cause, "effect": np.roll(cause, 9) + rng.normal(size=600)})
    assert set(learned(data, time="step").edges) == {(("cause", -9), "effect")}


@pytest.mark.parametrize("score", ["auto", "bdeu", "bic"])
def test_categories(score):
    expected = {(("sky", -1), "sky"), (("ground", -1), "ground"), ("sky", "ground")}
    assert set(learned(weather(), time="step", scoring_method=score).edges) == expected


def test_gaps_in_cells():
    data = river(1_500)
    data[["rain", "river"]] = data[["rain", "river"]].mask(np.random.default_rng(0).random((1_500, 2)) < 0.2)
    assert set(learned(data, time="day").edges) == RIVER


def test_a_link_shows_through_a_shared_trend_and_season():
    data = river(730)
    baseline = np.arange(730) / 50 + 3 * np.sin(2 * np.pi * np.arange(730) / 7)
    assert (
        set(learned(data.assign(rain=data["rain"] + baseline, river=data["river"] - baseline), time="day").edges)
        == RIVER
    )


def test_a_hidden_cause_with_a_memory_is_one_node():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(800, 8))
    values[:, :6] += following(0.8, 0.6 * rng.normal(size=(800, 1)))
    analysis = analysed(pd.DataFrame(values, columns=list("abcdefgh")).assign(step=range(800)), time="step")
    assert sorted(analysis.hidden["column"]) == list("abcdef")
    assert (analysis.edges["from"] == analysis.edges["to"]).all()
    assert analysis.result.dag.subgraph(["a", "hidden 1"]).latents == {"hidden 1"}


@pytest.mark.parametrize("n_visits", [5, 8, 20])
def test_levels_are_no_links_however_few_the_visits(n_visits):
    expected = {(("sleep", -1), "mood"), ("arm", "pain")}
    graphs = [learned(panel(200, n_visits, seed), time="visit", groups="patient") for seed in range(4)]
    assert sum(len(between_columns(dag) ^ expected) for dag in graphs) <= 2


def test_a_slope_has_none_of_nickells_bias():
    """Centring each patient would give about 0.4 - 1.4 / 5."""
    model = analysed(panel(1_500, 6), time="visit", groups="patient").model
    assert model.parameters("sleep").iloc[:, 0][("sleep", -1)] == pytest.approx(0.4, abs=0.05)


def test_an_age_has_no_lags_and_a_few_series_will_do():
    data = panel(4, 150).drop(columns="arm").assign(age=lambda own: own.index // 150 * 7.3 + own["visit"] / 52)
    dag = learned(data, time="visit", groups="patient")
    assert ("age", -1) not in dag and (("sleep", -1), "mood") in dag.edges


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"roots": ["river"]}, lambda links: not any(head == "river" for _, head in links)),
        ({"super_structure": []}, lambda links: not links),
        ({"super_structure": [("river", "rain")]}, lambda links: links == {(("rain", -2), "river")}),
        ({"forbidden_edges": [("rain", "river")]}, lambda links: not any(head == "river" for _, head in links)),
        ({"forbidden_edges": [(("rain", -2), "river")]}, lambda links: (("rain", -2), "river") not in links),
        ({"required_edges": [(("river", -5), "rain")]}, lambda links: (("river", -5), "rain") in links),
        ({"required_edges": [("river", "rain")]}, lambda links: {("river", "rain"), (("rain", -2), "river")} <= links),
        ({"temporal_order": [["river"], ["rain"]]}, lambda links: (("rain", -2), "river") in links),
    ],
)
def test_knowledge(options, expected):
    if not options.keys() & {"roots", "super_structure"}:
        options = {"expert_knowledge": ExpertKnowledge(**options)}
    assert expected(between_columns(learned(river(), time="day", **options)))


@pytest.mark.parametrize(
    ("options", "message"), [({"max_lag": 2}, "has the lag 5"), ({"roots": ["rain"]}, "barred by another constraint")]
)
def test_knowledge_that_clashes(options, message):
    knowledge = ExpertKnowledge(required_edges=[(("river", -5), "rain")])
    with pytest.raises(InputError, match=message):
        learned(river(), time="day", expert_knowledge=knowledge, **options)


def test_an_arcs_gain_is_that_of_statsmodels():
    data = river()
    dag = learned(data, time="day", max_lag=2)
    rows = data.assign(last=data["river"].shift(1), earlier=data["rain"].shift(2)).iloc[2:]
    with_arc, without = (
        sm.OLS(rows["river"], sm.add_constant(rows[own])).fit() for own in (["last", "earlier"], ["last"])
    )
    gains = arc_strengths(dag, data).set_index("from")["gain"]
    assert gains[[("rain", -2)]].item() == pytest.approx((without.bic - with_arc.bic) / 2)
    learner = PERM(data)
    learner.estimate("bic", time="day", max_lag=2, **QUIET)
    assert score_network(learner, data) == pytest.approx(learner.result_.score)


@pytest.mark.notices("set_aside")
def test_a_lag_that_was_made_by_hand_is_set_aside():
    analysis = analysed(river().assign(yesterday=lambda own: own["river"].shift(1).bfill()), time="day", max_lag=2)
    assert set(analysis.result.dag.edges) == RIVER


def test_frames_name_earlier_values_by_plain_pairs(tmp_path):
    """pandas 2 would not match a subclass of tuple with them. The files still spell the lag out."""
    data = river()
    analysis = analysed(data, time="day", max_lag=2, n_replicates=4)
    dag = analysis.result.dag
    for names in (
        analysis.confidence.strengths["from"],
        arc_strengths(dag, data)["from"],
        check_network(dag, data, show_progress=False)["one"],
        analysis.model.parameters("river").index,
    ):
        assert {type(name) for name in names} - {str} == {tuple}
    analysis.save(tmp_path)
    assert "rain (lag 2)" in (tmp_path / "strengths.csv").read_text()
