"""Networks from files, as other programs write them and as people type them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import random_dag, sample_discrete
from pgmpy.base import DAG, PDAG

from pgmpy_superstructure import InputError, export_network, fit_network, read_network

ARCS = {("age", "drug"), ("drug", "cure"), ("age", "cure")}


@pytest.fixture
def read(tmp_path):
    def of_text(text, encoding="utf-8"):
        (tmp_path / "network.txt").write_bytes(text.encode(encoding))
        return read_network(tmp_path / "network.txt")

    return of_text


@pytest.mark.parametrize(
    "text",
    [
        "dag { age -> drug -> cure <- age }",
        'dag {\nbb="0,0,1,1"\nage [adjusted,pos="-1.2,0.5"]\nage -> { drug cure }\ndrug -> cure [pos="1,2"]\n}',
        "g <- dagitty('dag{age->drug;{age drug}->cure}')",
        "[age][drug|age][cure|age:drug]",
        '[1] "[age][drug|age][cure|age:drug]"\r\n',
        "   [age][drug|age]\n   [cure|age:drug]",
        "age,drug\ndrug,cure\nage,cure",
        "age\tdrug\t\r\n\r\n drug \tcure\r\nage\tcure",
        "My graph;;\n\nTo;From;Why\ndrug;age;doctors\ncure;drug;\ncure;age;\n;;",
        '"","from","to"\n"1","age","drug"\n"2","drug","cure"\n"3","age","cure"',
        "# old <- dagitty('dag{ cure -> age }')\ndagitty('dag{ age -> { drug cure } # all\n drug -> cure }')",
        r"""structure("dag {\n\"age\" -> drug\nage -> cure\ndrug -> cure\n}\n", class = "dagitty")""",
        'g <- model2network("[age][drug|age][cure|age:drug]")',
        '"from"\t"to"\n"1"\t"age"\t"drug"\n"2"\t"drug"\t"cure"\n"3"\t"age"\t"cure"',
        "from,to,weight\nage,drug,0.4\ndrug,cure,-1\nage,cure,1\ncure,age,0",
        "age,drug,cure\n0,1,1\n0,0,1\n0,0,0",
        "source,target\nage,drug\ndrug,cure\nage,cure",
        ",age,drug,cure\nage,0,1,1\ndrug,0,0,1\ncure,0,0,0",
        "age,drug,cure\nage,0,1,1\ndrug,0,0,1\ncure,0,0,0",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_way_to_write_a_graph_gives_that_graph(read, text, encoding):
    graph = read(text, encoding)
    assert type(graph) is DAG and set(graph.edges) == ARCS and len(graph) == 3


@pytest.mark.parametrize("suffix", ["bif", "graphml", "txt"])
def test_what_is_exported_is_read_again(suffix, tmp_path):
    rng = np.random.default_rng(0)
    dag = random_dag(rng, 7, 0.25)
    export_network(fit_network(dag, sample_discrete(rng, dag, 200)), tmp_path / f"network.{suffix}")
    graph = read_network(tmp_path / f"network.{suffix}")
    assert set(graph.edges) == set(dag.edges) and set(graph) == set(dag)


def test_dagittys_own_examples_are_read_as_dagitty_reads_them(bnlearn, read):
    for name in ("M-bias", "Shrier", "Polzer", "Sebastiani", "Thoemmes", "Kampen"):
        bnlearn.r(f'g <- dagitty::getExample("{name}"); e <- dagitty::edges(g)')
        graph = read(bnlearn.r("as.character(g)")[0])
        edges = set(zip(*(bnlearn.r(f"as.character(e${part})") for part in "vew"), strict=True))
        shared = {" <-> ".join(sorted((v, w))): (v, w) for v, kind, w in edges if kind == "<->"}
        arcs = {(v, w) for v, kind, w in edges if kind == "->"}
        assert set(graph.edges) == arcs | {(cause, end) for cause, pair in shared.items() for end in pair}
        assert graph.latents == {*bnlearn.r("as.character(dagitty::latents(g))"), *shared}


def test_open_and_bidirected_edges_and_hidden_causes_survive_graphml(read, tmp_path):
    graph = read('pdag { "M. Work" -- âge; âge <-> b; u [pos="1,2",latent]; u -> b }')
    export_network(graph, tmp_path / "network.graphml")
    for own in (graph, read_network(tmp_path / "network.graphml")):
        assert isinstance(own, PDAG) and own.latents == {"u", "b <-> âge"}
        assert {("M. Work", "âge"), ("âge", "M. Work"), ("b <-> âge", "b"), ("u", "b")} < set(own.edges)


def test_the_edges_of_a_run_keep_their_relations_lags_and_names(read):
    rows = ["a,b,False,open,0", "'=c,b,True,cause or confounded,2", "a,d,False,confounded,0", "e,,,,"]
    graph = read("\n".join(["from,to,is_directed,relation,lag", *rows]))
    assert set(graph.edges) == {("a", "b"), ("b", "a"), (("=c", -2), "b"), ("a <-> d", "a"), ("a <-> d", "d")}
    assert "e" in graph


def test_gephis_undirected_edge_is_open(read):
    assert set(read("Source,Target,Type\na,b,Undirected\nb,c,Directed").edges) == {("a", "b"), ("b", "a"), ("b", "c")}


def test_igraphs_nodes_go_by_their_names(read):
    graph = nx.DiGraph([("n0", "n1")])
    nx.set_node_attributes(graph, {"n0": "age", "n1": "drug"}, "name")
    assert list(read("\n".join(nx.generate_graphml(graph))).edges) == [("age", "drug")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no network"),
        ("a,b\nb,c\nc,a", "cycle"),
        ("a,a", "to itself"),
        ("a,b,c\n", "line 1"),
        ("from,to,lag\na,b,soon", "lag 'soon'"),
        ("from,to,is_directed,relation\na,b,TRUE,open", "agree"),
        ("from,to,strength,direction\na,b,0,0.5", "bootstrap"),
        ("constraint,from,to\nforbidden,a,b", "constraints"),
        ("dag { a -> b }\ndag { b -> a }", "2 graphs"),
        ("dag { a -> b", "closing brace"),
        ("dag { a -> -> b }", "'->'"),
        ("pag { a @-> b }", "PAG"),
        ("[a][b|a] and c", "'and c'"),
        ("<graphml>", "GraphML"),
        ("digraph { a -> b }", "DOT"),
        ("network n {\n}\nvariable a {\n}\nprobability ( b | a ) {\n}", "BIF"),
        (",a,b\na,0,-1\nb,1,0", "different ways"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(InputError, match=rf"network\.txt: .*{message}"):
        read(text)


@given(st.lists(st.sampled_from(["dag {", "}", "{", "[", "]", "a", "b", "->", "<->", '"', ",", "\n", "|", "="])))
def test_any_text_gives_a_graph_or_a_plain_error(tmp_path_factory, parts):
    path = tmp_path_factory.getbasetemp() / "any-network.txt"
    path.write_text(" ".join(parts))
    try:
        assert len(read_network(path))
    except InputError as error:
        assert path.name in str(error)


def test_an_adjacency_frame_is_read_by_its_labels():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["age", "drug", "cure"])
    frame = nx.to_pandas_adjacency(nx.DiGraph(list(ARCS)))
    for own in (frame.iloc[::-1], frame.astype(bool), 0.4 * frame, frame.reset_index(drop=True)):
        assert set(fit_network(own, data).dag.edges) == ARCS
    with pytest.raises(InputError, match="adjacency matrix"):
        fit_network(data, data)
