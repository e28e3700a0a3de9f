"""Which edges get an arrow, and why."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import Arrows, Rule, Triples, arrows_of, best_questions, dependence, terms_of
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import stats
from statsmodels.multivariate.manova import MANOVA
from survey import clinic

from pgmpy_superstructure import InputError, analyze

Y_SHAPE = {("a", "c"): "collider", ("b", "c"): "collider", ("c", "d"): "implied"}


def arrows(data, n_replicates=0, **options):
    edges = analyze(data, n_replicates=n_replicates, n_jobs=1, show_progress=False, **options).edges
    assert edges["is_directed"].equals(edges["support"] != "")
    directed = edges[edges["is_directed"]]
    return dict(zip(zip(directed["from"], directed["to"], strict=True), directed["support"], strict=True))


def y_shaped(effect=lambda a: a, n_rows=1500):
    a, b, c, d = np.random.default_rng(0).normal(size=(4, n_rows))
    c += effect(a) + b
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d + c})


def chain(n_rows=600):
    return pd.DataFrame(np.random.default_rng(1).normal(size=(n_rows, 4)).cumsum(axis=1), columns=list("abcd"))


def test_dependence_has_the_p_value_of_wilks_test():
    rng = np.random.default_rng(0)
    first, second, other = rng.normal(size=(3, 500, 2))
    first += 0.1 * second + other
    adjusting = np.column_stack([np.ones(500), other])
    table = MANOVA(first, np.hstack([second, adjusting])).mv_test([("second", np.eye(5)[:2])]).results["second"]["stat"]
    expected = stats.chi2.isf(table.loc["Wilks' lambda", "Pr > F"], 1)
    assert dependence(first, second, np.hstack([adjusting, other])) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "data",
    [
        y_shaped(),
        y_shaped(np.square),
        y_shaped().mask(np.random.default_rng(1).random((1500, 4)) < 0.1),
        y_shaped().assign(a=lambda data: data["a"].round().clip(-2, 2), b=lambda data: np.exp(data["b"])),
        y_shaped(np.sign).assign(a=lambda data: data["a"] > 0, d=lambda data: pd.qcut(data["d"], 3, list("xzy"))),
    ],
    ids=["measurements", "curve", "gaps", "grade", "categories"],
)
def test_a_collider_and_what_follows_from_it(data):
    assert arrows(data) == Y_SHAPE


def test_a_collider_that_shows_only_within_the_states_of_its_middle():
    rng = np.random.default_rng(0)
    a, b, flips = rng.random((3, 2000)) < [[0.5], [0.5], [0.1]]
    triples = Triples(terms_of(pd.DataFrame({"a": a, "b": b, "c": a ^ b ^ flips})), DAG(["ac", "bc"]), Rule())
    assert triples.is_collider("a", "c", "b") and not triples.is_chain("a", "c", "b")


def test_a_chain_has_no_arrow_until_knowledge_gives_one():
    assert arrows(chain()) == {}
    expected = {("a", "b"): "knowledge", ("b", "c"): "implied", ("c", "d"): "implied"}
    assert arrows(chain(), roots=["a"]) == arrows(chain(), 5, roots=["a"]) == expected
    later = ExpertKnowledge(temporal_order=[["b"], ["c"]])
    assert arrows(chain(), expert_knowledge=later) == {("b", "c"): "knowledge", ("c", "d"): "implied"}


def test_a_hidden_link_between_the_ends_does_not_pass_for_a_collider():
    """The truth is a -> c -> b, and a hidden cause of a and b undoes a third of their correlation."""
    hidden, a, b, c = np.random.default_rng(0).normal(size=(4, 5000))
    c += a + 0.5 * hidden
    data = pd.DataFrame({"a": a + 0.5 * hidden, "b": b + 0.5 * c - 0.6 * hidden, "c": c})
    assert not Triples(terms_of(data), DAG(["ac", "bc"]), Rule()).is_collider("a", "c", "b")


def test_weak_links_all_over_the_table_raise_the_bar():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(3000, 12)))
    weak = y_shaped(lambda a: 0.15 * a, 3000)[["a", "b", "c"]]
    dag = DAG(["ac", "bc"])
    dag.add_nodes_from(noise)
    clean = Triples(terms_of(weak.join(noise)), dag, Rule())
    linked = Triples(terms_of(weak.join(noise + 0.35 * rng.normal(size=(3000, 1)))), dag, Rule())
    assert clean.background < 2 and linked.background > 20
    assert clean.is_collider("a", "c", "b") and not linked.is_collider("a", "c", "b")


@pytest.mark.parametrize("n_replicates", [0, 5])
def test_an_experiment_gives_an_arrow_only_with_enough_set_cells(n_replicates):
    def trial(n_set):
        rng = np.random.default_rng(0)
        is_set = np.arange(600) < n_set
        a = rng.normal(size=600)
        b = np.where(is_set, rng.normal(size=600), a + rng.normal(size=600))
        return arrows(pd.DataFrame({"a": a, "b": b}), n_replicates, interventions=pd.DataFrame({"b": is_set}))

    assert trial(200) == {("a", "b"): "experiment"}
    assert trial(1) == {}
    randomised = arrows(chain(), n_replicates, interventions=pd.DataFrame({"a": [True] * 600}))
    assert randomised == {("a", "b"): "experiment", ("b", "c"): "implied", ("c", "d"): "implied"}


def test_edges_are_the_consensus_with_the_votes_of_the_bootstrap():
    analysis = analyze(y_shaped(n_rows=300), n_replicates=5, n_jobs=1, show_progress=False)
    edges = analysis.edges.set_index(["from", "to"])
    assert list(analysis.edges)[:6] == ["from", "to", "strength", "direction", "is_directed", "support"]
    assert set(edges.index) == set(analysis.confidence.consensus.edges)
    votes = analysis.confidence.strengths.set_index(["from", "to"]).loc[edges.index]
    assert edges[["strength", "direction"]].to_numpy().tolist() == votes.to_numpy().tolist()
    assert analyze(y_shaped()[["a", "b"]], n_replicates=0).edges.dtypes.equals(analysis.edges.dtypes)


def test_neither_units_nor_the_order_of_columns_matter():
    data = clinic(500)
    changed = data.assign(age=data["age"] * 1e6 + 3, cost=data["cost"] / 1e4).iloc[:, ::-1]
    one, other = (
        analyze(each, n_replicates=0, n_jobs=1).edges.set_index(["from", "to"]).sort_index() for each in (data, changed)
    )
    assert one["is_directed"].any()
    pd.testing.assert_frame_equal(one, other)


class Separations:
    """Stands for endless rows from a graph."""

    def __init__(self, dag):
        self.dag = dag

    def is_collider(self, one, middle, other):
        return self.dag.has_edge(one, middle) and self.dag.has_edge(other, middle)

    def is_chain(self, one, middle, other):
        return not self.is_collider(one, middle, other)


@settings(max_examples=60)
@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)).filter(lambda arc: arc[0] < arc[1]), min_size=1))
def test_with_endless_rows_the_arrows_are_among_those_of_the_equivalence_class(arcs):
    dag = DAG(sorted(arcs))
    support = arrows_of(dag, Arrows({}, ()), Separations(dag)).support
    in_colliders = {
        (parent, child)
        for parent, child in dag.edges
        if any(other != parent and other not in nx.all_neighbors(dag, parent) for other in dag.pred[child])
    }
    assert {arc for arc, source in support.items() if source == "collider"} == in_colliders
    assert set(support) <= set(dag.to_pdag().directed_edges)


def test_the_question_that_settles_most_comes_first():
    dag = nx.DiGraph(["ab", "bc", "cd", "ce", "xy", "pq", "qr"])
    questions = best_questions(dag, Arrows({}, ()), Separations(dag))
    assert questions[0] == ("b", "c", 2, 1)
    assert ("p", "q", 1, 0) in questions and all(question.tail != "x" for question in questions)


def test_an_action_through_an_edge_with_no_arrow_stops():
    """The search takes x -> y <- z for a collider, on evidence that is too weak for an arrow."""
    rng = np.random.default_rng(0)
    x, z, y = rng.normal(size=(3, 400))
    z = z - np.polyval(np.polyfit(x, z, 1), x)
    analysis = analyze(pd.DataFrame({"x": x, "z": z, "y": y + 0.3 * x + 0.3 * z}), n_replicates=0)
    assert len(analysis.result.pdag.directed_edges) == 2
    assert not analysis.edges["is_directed"].any()
    with pytest.raises(InputError, match="direction"):
        analysis.model.query("y", do={"x": 1})
