"""What an edge may claim where causes can be hidden, and what follows for an effect and for a run's files."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import Arrows, Support, arrows_of, with_effect
from learn_command import learn, written_arcs, written_files
from pgmpy.causal_discovery import ExpertKnowledge
from with_causes import analysed, confounded_pair, traits

from pgmpy_superstructure import InputError, Notice

N_NODES = 8


def relations(data, n_replicates=0, **options):
    edges = analysed(data, n_replicates, **options).edges
    assert edges["is_directed"].equals(edges["relation"].str.startswith("cause"))
    ends = [pair if is_directed else sorted(pair) for *pair, is_directed in edges[["from", "to", "is_directed"]].values]
    return dict(zip(map("".join, ends), edges["relation"], strict=True))


class Margin:
    """Stands for endless rows of some of a graph's nodes. `dag` is their ancestral graph, in the nodes' own order."""

    def __init__(self, whole, seen):
        self._whole, self._seen = whole, set(seen)
        pairs = combinations(sorted(seen), 2)
        self.dag = nx.DiGraph(pair for pair in pairs if not nx.is_d_separator(whole, *pair, self._before(*pair)))

    def _before(self, one, other):
        """If any nodes separate the two, these do."""
        return (nx.ancestors(self._whole, one) | nx.ancestors(self._whole, other)) & self._seen - {one, other}

    def is_chain(self, one, middle, other):
        return middle in self._before(one, other)

    def is_collider(self, one, middle, other):
        return not self.is_chain(one, middle, other)


@settings(max_examples=300)
@given(st.integers(0, 10**6))
def test_with_endless_rows_every_claim_is_true(seed):
    rng = np.random.default_rng(seed)
    whole = nx.DiGraph(np.triu(rng.random((N_NODES, N_NODES)) < 0.35, 1))
    margin = Margin(whole, rng.permutation(N_NODES)[2:].tolist())
    confounded = {arc for arc in margin.dag.edges if not nx.has_path(whole, *arc)}
    arrows = arrows_of(margin.dag, Arrows({}, (), confounded), margin)
    assert not any(nx.has_path(whole, head, tail) for tail, head in arrows.support)
    assert all(nx.has_path(whole, *arc) for arc in arrows.causes)


@pytest.mark.parametrize(
    ("arcs", "causes"),
    [
        ("ac bc", ""),
        ("ac bc cd de", "cd de"),
        ("ac bc cd ce de", "cd ce"),
        ("ab ac bd cd", "bd cd"),
        ("ab cb bd cd", "bd cd"),
    ],
    ids=["collider", "rule 1", "open triangle", "rule 9", "rule 4"],
)
def test_the_causes_are_those_of_the_partial_ancestral_graph(arcs, causes):
    whole = nx.DiGraph(arcs.split())
    found = arrows_of(whole, Arrows({}, ()), Margin(whole, whole)).causes
    assert sorted(map("".join, found)) == causes.split()


@pytest.mark.parametrize("n_replicates", [0, 10])
@pytest.mark.parametrize(
    "recorded",
    [lambda data: data, lambda data: data.assign(a=np.exp(data["a"] / 2), y=data["y"].round().clip(-3, 3))],
    ids=["measurements", "mixed"],
)
def test_a_pair_that_only_shares_a_cause(recorded, n_replicates):
    expected = {"ax": "cause or confounded", "by": "cause or confounded", "xy": "confounded"}
    assert relations(recorded(confounded_pair()), n_replicates) == expected


def test_a_true_effect_is_not_taken_for_confounding():
    data = confounded_pair()
    data["y"] += 0.5 * data["x"]
    assert "confounded" not in relations(data).values()
    assert "confounded" not in relations(confounded_pair(), hidden_causes=False).values()


def test_only_a_required_edge_or_an_experiment_makes_a_cause_of_two_columns():
    pair = confounded_pair()[["a", "x"]]
    assert relations(pair) == {"ax": "open"}
    assert relations(pair, roots=["a"]) == {"ax": "cause or confounded"}
    assert relations(pair, roots=["a", "x"]) == {"ax": "confounded"}
    assert relations(pair, expert_knowledge=ExpertKnowledge(required_edges=[("a", "x")])) == {"ax": "cause"}
    assert relations(pair, interventions=pd.DataFrame({"a": [True] * len(pair)})) == {"ax": "cause"}


def test_a_hidden_cause_shows_that_its_column_causes_another():
    data = traits(n_traits=1, n_items=6)[0]
    data["e"] = data["A0"] + np.random.default_rng(1).normal(size=1_000)
    assert relations(data) == {"A0e": "cause"}


def treated_by_severity(seed, n_rows=1_000):
    """The treatment adds 1. Five columns measure the severity, each with as much noise."""
    data, severity = traits(n_rows, n_traits=1, seed=seed)
    rng = np.random.default_rng(1_000 + seed)
    is_treated = 1.5 * severity[:, 0] + rng.logistic(size=n_rows) > 0
    return data.assign(t=is_treated, y=is_treated + 2 * severity[:, 0] + rng.normal(size=n_rows))


@pytest.mark.notices("poor_overlap", "effect_differs")
def test_an_effect_is_adjusted_for_a_cause_that_other_columns_measure():
    tiers = ExpertKnowledge(temporal_order=[[f"A{item}" for item in range(5)], ["t"], ["y"]])
    effects = pd.concat(with_effect(treated_by_severity(seed), expert_knowledge=tiers).effect for seed in range(6))
    assert effects["estimate"].mean() == pytest.approx(1, abs=0.12)
    assert ((effects["low"] < 1) & (effects["high"] > 1)).sum() >= 5
    for_the_columns = with_effect(treated_by_severity(0), expert_knowledge=tiers, hidden_causes=False).effect
    assert for_the_columns["low"].item() > 1


@pytest.mark.notices("one_graph", "learned_directions")
def test_with_no_knowledge_the_interval_allows_for_the_cause():
    """Given the target, the treatment happens to be unrelated to the cause."""
    effects = pd.concat(with_effect(treated_by_severity(seed)).effect for seed in range(6))
    assert ((effects["low"] < 1) & (effects["high"] > 1)).sum() >= 5


def test_no_path_leads_through_a_cause_to_an_earlier_tier():
    tiers = ExpertKnowledge(temporal_order=[[f"A{item}" for item in range(5)], ["t"], ["y"]])
    for seed in range(5):
        assert nx.descendants(with_effect(treated_by_severity(seed), expert_knowledge=tiers).model.dag, "t") == {"y"}


def test_an_effect_is_not_adjusted_for_a_cause_that_follows_from_the_treatment():
    """The treatment adds 1 to the cause, and the cause 1 to the target."""
    data, cause = traits(n_traits=1)
    rng = np.random.default_rng(1)
    age, noise = rng.normal(size=(2, 1_000))
    t = age + rng.logistic(size=1_000) > 0
    data = data.add(t, axis=0).assign(age=age, t=t, y=age + cause[:, 0] + t + noise)
    tiers = ExpertKnowledge(temporal_order=[["age"], ["t"], [f"A{item}" for item in range(5)], ["y"]])
    analysis = with_effect(data, expert_knowledge=tiers)
    expected = smf.ols("y ~ t + age", data).fit().params["t[T.True]"]
    assert analysis.model.dag.has_edge("t", "hidden 1")
    assert analysis.effect["estimate"].item() == pytest.approx(expected, abs=0.01)


@pytest.mark.notices("one_graph", "learned_directions")
def test_an_effect_says_that_its_ends_only_share_a_cause(tmp_path):
    with pytest.warns(Notice, match="may only share a cause"):
        analysis = with_effect(confounded_pair().rename(columns={"x": "t"}))
    with pytest.raises(InputError, match="cannot tell what setting 't' does"):
        analysis.model.query("y", do={"t": 1})
    analysis.save(tmp_path)
    before_the_edges = (tmp_path / "report.html").read_text("utf-8").split("<h2>Network")[0]
    assert "may only share a cause" in before_the_edges


@pytest.mark.notices("files_removed")
def test_a_run_has_the_causes_in_all_its_files(tmp_path):
    analysis = analysed(traits()[0].rename(columns={"A0": "<b>=A0"}), 10)
    analysis.save(tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "hidden.csv"), analysis.hidden, check_dtype=False)
    assert analysis.hidden["strength"].median() == 1
    graph = nx.read_graphml(tmp_path / "network.graphml")
    assert nx.get_node_attributes(graph, "hidden") == {"hidden 1": True, "hidden 2": True}
    report = (tmp_path / "report.html").read_text("utf-8")
    assert report.count("It recurs in 100% of the replicates") == 2 and "<b>=A0" not in report

    analysed(traits()[0], hidden_causes=False).save(tmp_path)
    assert not (tmp_path / "hidden.csv").exists()


def test_the_command_looks_for_causes_unless_it_is_told_not_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    traits()[0].to_csv("data.csv", index=False)
    learn("--no-hidden-causes")
    assert len(written_arcs()) > 10 and "hidden.csv" not in written_files()
    learn()
    assert not written_arcs() and "hidden.csv" in written_files()


def test_a_cause_that_the_rows_barely_show_is_not_stable():
    strengths = []
    for n_rows in (100, 1_000):
        found = (analysed(traits(n_rows, 1, seed=seed)[0], 20).hidden["strength"] for seed in range(4))
        strengths.append(np.mean([own.max() if len(own) else 0 for own in found]))
    assert strengths[0] < 0.9 < strengths[1]


@pytest.mark.notices("learned_directions")
def test_a_cause_that_no_replicate_supports_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(Support, "holds_in", lambda *_: False)
    analysis = with_effect(treated_by_severity(0).join(confounded_pair(1_000, 5)[["a", "b", "x"]]), 20)
    analysis.save(tmp_path)
    assert analysis.result.dag.latents and not analysis.model.dag.latents and analysis.hidden.empty
