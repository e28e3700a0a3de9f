"""An analysis of the user's own graph."""

import html
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from internals import adjusted_for
from oracles import dag_with_latents, dagitty_text, sample_gaussian
from pgmpy.base import ADMG, DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure import (
    InputError,
    Notice,
    analyze,
    compare_networks,
    export_network,
    fit_network,
    plot_network,
)

QUIET = {"n_jobs": 1, "show_progress": False}
CLINIC = DAG([("age", "drug"), ("age", "y"), ("drug", "m"), ("m", "y"), ("ward", "drug"), ("sex", "y"), ("y", "bill")])


def clinic(n_rows=600):
    return sample_gaussian(np.random.default_rng(0), CLINIC, n_rows)


def words_of(analysis):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", analysis._page)).split())


def test_adjustment_sets_are_valid_by_dagitty_and_exist_where_it_finds_one(bnlearn):
    is_valid = bnlearn.r("function(g, x, y, z) dagitty::isAdjustmentSet(dagitty::dagitty(g), as.list(z), x, y)")
    n_sets = bnlearn.r("function(g, x, y) length(dagitty::adjustmentSets(dagitty::dagitty(g), x, y))")
    outcomes = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        dag = dag_with_latents(rng, 6, 3, 0.35)
        columns = [name for name in nx.topological_sort(dag) if name not in dag.latents]
        x, y = (columns[at] for at in sorted(rng.choice(6, 2, replace=False)))
        dag.add_edge(x, y)
        try:
            adjusted = adjusted_for(dag, sample_gaussian(rng, dag, 60)[columns], x, y)
        except InputError as error:
            path = re.search(r"back door (.*), so", str(error))[1].split()
            assert n_sets(dagitty_text(dag), x, y)[0] == 0 and (path[0], path[1], path[-1]) == (x, "<-", y)
            steps = zip(path[:-1:2], path[1::2], path[2::2], strict=True)
            assert all(dag.has_edge(*((one, other) if arrow == "->" else (other, one))) for one, arrow, other in steps)
            outcomes.append("none")
        else:
            assert is_valid(dagitty_text(dag), x, y, bnlearn.robjects.StrVector(list(adjusted)))[0]
            outcomes.append("set")
    assert outcomes.count("none") >= 5 and outcomes.count("set") >= 30


def test_the_graph_is_fitted_as_it_is_and_says_what_to_adjust_for(tmp_path):
    data = clinic().assign(other=np.arange(600) % 3)
    analysis = analyze(data, network=CLINIC, treatment="drug", target="y", **QUIET)
    assert adjusted_for(CLINIC, data, "drug", "y") == {"age", "sex"}
    low, high = analysis.effect.loc[0, ["from", "to"]]
    slope = sm.OLS(data["y"], sm.add_constant(data[["drug", "age", "sex"]])).fit().params["drug"]
    assert analysis.effect["estimate"][0] == pytest.approx(slope * (high - low), rel=0.01)
    assert set(analysis.model.dag.edges) == set(analysis.result.dag.edges) == set(CLINIC.edges)
    assert set(analysis.edges["relation"]) == {"cause"} and analysis.confidence is None and not analysis.notices
    words = words_of(analysis)
    assert "the rows contradict none" in words and "Left out: other" in words and "consensus" not in words
    analysis.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "checks.csv")) == len(analysis.checks) > 10


def test_the_report_lists_the_violations_their_mend_and_the_idle_edge():
    drawn = DAG([*(arc for arc in CLINIC.edges if arc != ("age", "y")), ("sex", "ward")])
    with pytest.warns(Notice, match="The rows contradict"):
        words = words_of(analyze(clinic(), network=drawn, **QUIET))
    assert re.search(r"Further violations mended age → y \S+ \d+ Edges that the rows do not need", words)
    assert re.search(r"Partial correlation p sex → ward \S+ \S+ The network", words)


def test_hidden_causes_are_shown_as_they_were_drawn(tmp_path):
    whole = DAG([*(("trait", name) for name in "abc"), ("u", "c"), ("u", "d"), ("v", "d"), ("v", "e")])
    whole.add_edge("trait", "f")
    data = sample_gaussian(np.random.default_rng(0), whole, 500)[list("abcdef")]
    drawn = ADMG([arc for arc in whole.edges if arc[0] != "v"], [("d", "e")], latents={"trait", "u"})
    analysis = analyze(data, network=drawn, target="a", **QUIET)
    assert set(analysis.hidden["column"]) == set("abcf")
    assert analysis.edges[["from", "to", "relation"]].to_numpy().tolist() == [["d", "e", "confounded"]]
    analysis.save(tmp_path)
    assert set(nx.get_node_attributes(nx.read_graphml(tmp_path / "network.graphml"), "hidden")) == {"trait", "u"}


def test_replicates_give_the_drawn_edges_their_strengths():
    drawn = DAG([*CLINIC.edges, ("sex", "ward")])
    strengths = analyze(clinic(), network=drawn, n_replicates=10, **QUIET).edges.set_index("to")["strength"]
    assert strengths["ward"] < 0.3 and strengths["bill"] == 1


def test_an_effect_on_a_time_to_an_event_with_gaps_and_groups(in_r):
    rng = np.random.default_rng(0)
    age = rng.normal(size=800)
    drug = age + rng.logistic(size=800) > 0
    times = rng.exponential(np.exp(0.7 * drug - 0.8 * age))
    data = pd.DataFrame({"age": age, "drug": drug, "time": times.clip(max=3), "died": times < 3, "tired": drug + age})
    data["tired"] = (data["tired"] + rng.normal(size=800)).mask(rng.random(800) < 0.2)
    drawn = DAG([("age", "drug"), ("age", "time"), ("drug", "died"), ("drug", "tired"), ("age", "tired")])
    options = {"survival": ("time", "died"), "treatment": "drug", "target": "time", "groups": "site"}
    effect = analyze(data.assign(site=np.arange(800) % 40), network=drawn, **options, **QUIET).effect
    expected = np.exp(in_r("coef(coxph(Surv(time, died) ~ drug + age, d))[1]", data)[0])
    assert effect["hazard_ratio"][0] == pytest.approx(expected, rel=0.12)


def test_an_effect_in_a_series():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(800, 2))
    for step in range(1, 800):
        values[step] += [0.6 * values[step - 1, 1], 0.3 * values[step - 1, 1] - 0.5 * values[step - 1, 0]]
    data = pd.DataFrame(values, columns=["x", "y"]).assign(day=range(800))
    drawn = DAG([(("y", -1), "x"), (("y", -1), "y"), (("x", -1), "y")])
    analysis = analyze(data, network=drawn, time="day", treatment="x", target="y", **QUIET)
    slopes = analysis.effect["estimate"] / (analysis.effect["to"] - analysis.effect["from"])
    assert slopes.tolist() == pytest.approx([0, -0.5], abs=0.1)
    assert set(analysis.edges["lag"]) == {1} and len(analysis.model.forecast(data, 2)) == 2
    assert {str(tail) for tail, _ in analysis.result.dag.edges} == {"x (lag 1)", "y (lag 1)"}


def test_an_analysis_is_a_network_with_its_reports_arrows(tmp_path):
    data = clinic()
    learned = analyze(data, n_replicates=0, **QUIET)
    learned.save(tmp_path)
    export_network(learned, tmp_path / "own.graphml")
    assert (tmp_path / "own.graphml").read_text() == (tmp_path / "network.graphml").read_text()
    assert plot_network(learned).source == (tmp_path / "network.dot").read_text()
    assert compare_networks(learned, CLINIC).shd == 0 and len(fit_network(learned, data).dag) == 7
    assert (
        analyze(data, network=learned.edges, **QUIET).edges["is_directed"].sum() == learned.edges["is_directed"].sum()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": ADMG([("drug", "y")], [("drug", "y")])}, "back door drug <-> y"),
        ({"network": DAG([("y", "m"), ("m", "drug")])}, "y -> m -> drug"),
        ({"network": PDAG([("m", "y")], [("drug", "m")])}, "between 'drug' and 'm'"),
        *(
            ({"network": PDAG([("u", "m"), ("u", "y"), ("ward", "drug"), *arcs], [("drug", "m")], {"u"})}, "direction")
            for arcs in ([("drug", "y")], [("drug", "y"), ("ward", "m")])
        ),
        ({"network": DAG([("AGE", "drug"), ("age", "y")])}, "one column"),
        ({"network": DAG([("age", "y")])}, "lacks 'drug'"),
        ({"by": "m"}, "may follow from the treatment"),
        ({"roots": ["m"]}, "'drug' -> 'm'"),
        ({"expert_knowledge": ExpertKnowledge(required_edges=[("sex", "m")])}, "lacks the required"),
        ({"max_indegree": 2}, "max_indegree is for a search"),
        ({"learner": "cos"}, "learner is for a search"),
        ({"hidden_causes": True}, "latent nodes"),
        ({"network": "mine.txt"}, "read_network"),
    ],
)
@pytest.mark.notices("arbitrary_directions")
def test_what_the_graph_cannot_answer_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        analyze(clinic(100), treatment="drug", target="y", **{"network": CLINIC} | options, **QUIET)


def test_the_callers_graph_and_spelling_are_left_alone():
    drawn = DAG([("AGE", "Drug"), ("u", "Drug")], latents={"u"})
    analysis = analyze(clinic(), network=drawn, **QUIET)
    assert list(analysis.model.dag.edges) == [("age", "drug")]
    assert type(drawn) is DAG and set(drawn) == {"AGE", "Drug", "u"}
