"""Networks with nodes that no sample shows, and the measures of causal claims."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from internals import Sample, Scorer, boss_fci, source_of
from superstructure_compare import run_study

QUIET = {"workers": 1, "show_progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:Too few replicates")


def drawn(name):
    return source_of(name)._draw(np.random.default_rng(0))


def test_nodes_with_several_children_are_hidden():
    network = drawn("alarm+hide3")
    hidden = set(network.whole.dag) - set(network.sample(5))
    assert len(hidden) == 3 and all(network.whole.dag.out_degree[name] > 1 for name in hidden)


@pytest.mark.parametrize("family", ["binary", "gaussian", "cg", "survey", "logistic"])
def test_a_family_gets_further_roots(family):
    network = drawn(f"{family}-12-2+hide2x5")
    whole = network.whole.dag
    hidden = set(whole) - set(network.sample(5))
    assert len(whole) == 14 and [(whole.in_degree[name], whole.out_degree[name]) for name in hidden] == [(0, 5)] * 2


@pytest.mark.parametrize(
    ("name", "message"),
    [("asia+hide1x3", "Only a random family"), ("asia+hide5", "has 2 nodes"), ("gaussian-5-2+hide1x9", "from 2 to 5")],
)
def test_what_cannot_be_hidden_is_refused(name, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        run_study(tmp_path, name, "perm", **QUIET)


def test_edges_and_causes_are_counted():
    """h is hidden. So a - d stands for a path, d - e is false, and a is a cause of c through b."""
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 5)), columns=list("abcde"))
    scorer = Scorer(nx.DiGraph(["ab", "bc", "ah", "hd", "he"]), data, data)
    arcs = [tuple(arc) for arc in ["ab", "ac", "ad", "de"]]
    measures = scorer.measure(arcs, None, causes=arcs)
    expected = {"false_arcs": 2, "precision": 1 / 3, "recall": 1 / 2, "cause_precision": 3 / 4, "cause_recall": 1 / 2}
    assert {name: measures[name] for name in expected} == pytest.approx(expected)


def test_a_study_shows_what_hidden_causes_gain(tmp_path):
    methods = {"on": "analyze(n_replicates=0)", "off": "analyze(n_replicates=0, hidden_causes=False)"}
    results = run_study(tmp_path, "gaussian-16-2+hide1x10", methods, replicates=2, **QUIET).results
    false_arcs = results.groupby("method")["false_arcs"].sum()
    assert set(results["status"]) == {"ok"} and 3 * false_arcs["on"] < false_arcs["off"]
    assert "Precision of causes" in (tmp_path / "report.html").read_text("utf-8")


def test_boss_fci_fails_on_gaps_and_gives_no_empty_graph():
    with pytest.raises(ValueError, match="no gaps"):
        boss_fci(Sample(pd.DataFrame({"a": [1, np.nan], "b": [1.0, 2]}), "bic"))
