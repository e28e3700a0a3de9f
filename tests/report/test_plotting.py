import xml.etree.ElementTree as ET

import graphviz
import networkx as nx
import pandas as pd
import pytest
from oracles import digits
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure.causal_discovery import PERM
from pgmpy_superstructure.plotting import Confidence, plot_network

SVG = "{http://www.w3.org/2000/svg}"
PAIR = digits("00 11 " * 30)


def groups(drawing, kind):
    root = ET.fromstring(drawing.pipe(format="svg"))
    return [group for group in root.iter(f"{SVG}g") if group.get("class") == kind]


def drawn_edges(drawing):
    """The attributes of each line that dot drew, under a name such as a->b or a--b."""
    edges = {}
    for group in groups(drawing, "edge"):
        ends = group.findtext(f"{SVG}title").split("->")
        has_arrow = group.find(f".//{SVG}polygon") is not None
        edges["->".join(ends) if has_arrow else "--".join(sorted(ends))] = group.find(f".//{SVG}path").attrib
    return edges


def drawn_labels(drawing):
    return sorted(" ".join(text.text for text in group.iter(f"{SVG}text")) for group in groups(drawing, "node"))


def test_what_was_learned_has_arrows_only_where_something_orients_them():
    free = PERM().fit(PAIR)
    assert set(drawn_edges(plot_network(free))) == set(drawn_edges(plot_network(free.result_))) == {"a--b"}
    tiered = PERM(expert_knowledge=ExpertKnowledge(temporal_order=[["b"], ["a"]])).fit(PAIR)
    assert set(drawn_edges(plot_network(tiered))) == {"b->a"}


def test_graphs_are_drawn_as_they_are():
    dag = DAG([("a", "b")])
    dag.add_node("alone")
    assert set(drawn_edges(plot_network(dag))) == {"a->b"}
    assert drawn_labels(plot_network(dag)) == ["a", "alone", "b"]
    assert set(drawn_edges(plot_network(PDAG([("a", "b")], [("c", "a")])))) == {"a->b", "a--c"}


def test_labels_stay_text():
    names = ["<script>", "<140", "<b>x</b>", "a:b", r"a\nb", r"\N", "end\\", '"q"', '\\"', "&amp;", "&no;", "R&D"]
    names += ["血圧", "%1", "node", "a|{b}", "=1+1", 7, ("t", 1), "a name that is long enough to be wrapped"]
    drawing = plot_network(nx.path_graph(names, nx.DiGraph))
    assert drawn_labels(drawing) == sorted(map(str, names))
    assert len(groups(drawing, "edge")) == len(names) - 1


def test_names_that_print_alike_or_not_at_all_stay_apart():
    drawing = plot_network(DAG([(1, "1"), ("1", "a\nb"), ("a\nb", "\0")]))
    assert drawn_labels(drawing) == ["1", "1 (2)", r"\x00", r"a\nb"]


def test_a_bootstrap_is_drawn_with_widths_and_clear_directions():
    rows = [("a", "b", 1.0, 0.9), ("b", "c", 0.6, 0.55), ("a", "c", 0.1, 1.0)]
    strengths = pd.DataFrame(rows, columns=["from", "to", "strength", "direction"])
    edges = drawn_edges(plot_network(Confidence(strengths, 0.5, DAG([("a", "b"), ("b", "c")]), 10, None)))
    assert set(edges) == {"a->b", "b--c"}
    assert float(edges["a->b"]["stroke-width"]) > float(edges["b--c"]["stroke-width"])
    assert drawn_edges(plot_network(DAG([("b", "a")]), strengths=strengths))["b->a"]["stroke-width"] == "3.4"


def test_a_reference_is_compared_as_a_cpdag():
    network = DAG([("a", "b"), ("c", "e"), ("d", "e"), ("f", "g")])
    drawing = plot_network(network, reference=DAG([("b", "a"), ("c", "e"), ("a", "g")]))
    colours = {edge: line["stroke"] for edge, line in drawn_edges(drawing).items()}
    legend = {text.text.strip("—-· \xa0"): text.get("fill") for text in groups(drawing, "graph")[0].iter(f"{SVG}text")}
    assert len(set(colours.values())) == 4
    assert colours == {
        "a--b": legend["in both"],
        "c->e": legend["in both, directed differently"],
        "d->e": legend["not in the reference"],
        "f--g": legend["not in the reference"],
        "a--g": legend["only in the reference"],
    }


@pytest.mark.parametrize(
    ("network", "options", "error", "message"),
    [
        (PERM(), {}, TypeError, "has been run"),
        (DAG(["ab"]), {"reference": DAG(["aB"])}, ValueError, "reference names 'B'"),
        (DAG(["ab"]), {"reference": nx.DiGraph(["ab", "ba"])}, ValueError, "reference has the cycle"),
        (DAG(["ab"]), {"strengths": {("a", "b"): 1}}, TypeError, "DataFrame with from, to and strength"),
        (DAG(["ab"]), {"strengths": pd.DataFrame({"from": "a", "to": "b", "strength": [80]})}, ValueError, "0 to 1"),
        (DAG(["ab"]), {"strengths": pd.DataFrame({"from": "y", "to": "z", "strength": [1]})}, ValueError, "'z'"),
        (nx.path_graph(501, nx.DiGraph), {}, ValueError, "501 variables.*may have 500"),
    ],
)
def test_bad_arguments_are_named(network, options, error, message):
    with pytest.raises(error, match=message):
        plot_network(network, **options)


def test_a_result_draws_itself_in_jupyter():
    assert "<svg" in PERM().fit(PAIR).result_._repr_mimebundle_(include=None, exclude=None)["image/svg+xml"]


def test_without_dot_the_message_says_what_to_install(monkeypatch, tmp_path):
    result = PERM().fit(PAIR).result_
    monkeypatch.setenv("PATH", str(tmp_path))
    [text] = plot_network(result)._repr_mimebundle_().values()
    assert repr(result) in text and "apt install graphviz" in text
    with pytest.raises(graphviz.ExecutableNotFound, match="apt install graphviz"):
        plot_network(result).render(outfile=tmp_path / "network.svg")


def test_a_comparison_keeps_the_directions_that_constraints_fix():
    tiered = PERM(expert_knowledge=ExpertKnowledge(temporal_order=[["b"], ["a"]])).fit(PAIR)
    same, turned = (drawn_edges(plot_network(tiered, reference=DAG([arc]))) for arc in ("ba", "ab"))
    assert set(same) == set(turned) == {"b->a"}
    assert same["b->a"]["stroke"] != turned["b->a"]["stroke"]
