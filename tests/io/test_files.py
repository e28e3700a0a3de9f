import datetime
import json
from pathlib import Path

import graphviz
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from internals import write_files
from oracles import digits, gaussian_data
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork
from pgmpy.readwrite import BIFReader

from pgmpy_superstructure.causal_discovery import PERM
from pgmpy_superstructure.files import export_network, load_model, save_model

STORED = Path(__file__).parents[1] / "stored"
TYPED_STATES = {
    "M. Work": ["<140", "(0, 5]", "=1+1", "<script>", "血圧", "", " a\n", "None", "1"],
    0: [None, 2, 2.5, True, float("inf"), 10**30],
    ("t", 1): [("a", (1, None)), (), np.int8(3), np.float32(0.1), np.True_, np.str_("s")],
    "dose": list(pd.qcut([0.1, 0.5, 2.25, 7], 2).categories),
    "alone": [pd.Interval(0, 5, "left")],
}


def random_model(states, arcs):
    rng, model = np.random.default_rng(0), DiscreteBayesianNetwork()
    model.add_nodes_from(list(states))
    model.add_edges_from(arcs)
    for node in states:
        parents = list(model.pred[node])
        sizes = [len(states[parent]) for parent in parents]
        table = rng.dirichlet(np.full(len(states[node]), 0.2), int(np.prod(sizes))).T
        names = {member: states[member] for member in [node, *parents]}
        model.add_cpds(TabularCPD(node, len(table), table, parents or None, sizes or None, names))
    return model


@pytest.fixture
def model():
    return random_model(TYPED_STATES, [("dose", 0), ("M. Work", 0), (0, ("t", 1))])


def test_a_discrete_model_comes_back_exactly(model, tmp_path):
    model.latents = {"dose"}
    save_model(model, tmp_path / "new/folder")
    loaded = load_model(str(tmp_path / "new/folder"))
    assert (list(loaded), set(loaded.edges()), loaded.latents) == (list(model), set(model.edges()), {"dose"})
    for node, states in TYPED_STATES.items():
        assert repr(loaded.get_cpds(node).state_names[node]) == repr(states)
        assert loaded.get_cpds(node).variables == model.get_cpds(node).variables
        assert np.array_equal(loaded.get_cpds(node).values, model.get_cpds(node).values)
    answers = [VariableElimination(each).query(["M. Work"], {0: 2.5}).values for each in (model, loaded)]
    assert answers[0] == pytest.approx(answers[1])


def test_a_gaussian_model_comes_back_exactly(tmp_path):
    model = LinearGaussianBayesianNetwork([("x2", "x1"), ("x0", "x1")])
    model.add_node("x3")
    save_model(model.fit(gaussian_data(0, n=4)), tmp_path)
    loaded = load_model(tmp_path)
    assert type(loaded) is LinearGaussianBayesianNetwork
    for node in model:
        before, after = model.get_cpds(node), loaded.get_cpds(node)
        assert (before.evidence, before.beta.tolist(), before.std) == (after.evidence, after.beta.tolist(), after.std)
    with pytest.raises(ValueError, match="only discrete"):
        export_network(model, tmp_path / "network.bif")


def test_models_of_format_version_1_open():
    model = load_model(STORED / "model-1")
    assert list(model) == ["M. Work", ("dose", 1), "血圧"]
    assert repr(model.get_cpds("血圧").state_names["血圧"]) == "[None, True, np.int64(3), inf]"
    answer = VariableElimination(model).query(["M. Work"], {("dose", 1): pd.Interval(0.0, 5.0)})
    assert answer.state_names["M. Work"] == ["<140", "=1+1"]
    assert answer.values == pytest.approx([0.25 * 0.9 / 0.525, 0.75 * 0.4 / 0.525])
    effect = load_model(STORED / "model-1/gaussian").get_cpds("effect")
    assert (effect.evidence, effect.beta.tolist(), effect.std) == (["dose"], [1, 2], 0.5)


@pytest.mark.parametrize(
    ("unstorable", "error", "message"),
    [
        (DAG(["ab"]), TypeError, "not DAG"),
        (DiscreteBayesianNetwork(["ab"]), ValueError, "no parameters for 'a', 'b'.*fit"),
        (LinearGaussianBayesianNetwork(["ab"]), ValueError, "no parameters for 'a', 'b'.*fit"),
        (random_model({"day": [datetime.date(2020, 1, 1)]}, []), TypeError, "'day' cannot be stored.*is a date"),
    ],
)
def test_a_refused_model_leaves_the_earlier_one(model, tmp_path, unstorable, error, message):
    save_model(model, tmp_path)
    with pytest.raises(error, match=message):
        save_model(unstorable, tmp_path)
    assert list(load_model(tmp_path)) == list(model)


DAMAGE = {
    "cut short": lambda text: text[:-20],
    "another program's": lambda text: "[1, 2]",
    "sum": lambda text: text.replace("0.25", "0.5"),
    "NaN": lambda text: text.replace("0.25", "NaN"),
    "shape": lambda text: text.replace('"<140", ', ""),
    "parent": lambda text: text.replace('"parents": [0]', '"parents": [-1]'),
    "cycle": lambda text: text.replace('"parents": [0]', '"parents": [1]'),
    "label": lambda text: text.replace("int64", "object"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(tmp_path, damage):
    (tmp_path / "model.json").write_text(DAMAGE[damage]((STORED / "model-1/model.json").read_text()))
    with pytest.raises(ValueError, match=r"model\.json is damaged"):
        load_model(tmp_path)


def test_an_absent_or_newer_model_is_explained(tmp_path):
    with pytest.raises(FileNotFoundError, match="Pass the folder"):
        load_model(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": "pgmpy-superstructure model", "version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        load_model(tmp_path)


@pytest.mark.parametrize("failing_move", range(3))
def test_an_interrupted_write_changes_nothing(tmp_path, monkeypatch, failing_move):
    write_files(tmp_path, {"changed": "old", "deleted": "old", "last": "old"})
    moves, replace = iter(range(99)), Path.replace

    def interrupted(source, target):
        if next(moves) == failing_move:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, {"changed": "new", "deleted": None, "added": "new", "last": "new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        ["changed", "deleted", "last"], "old"
    )


@pytest.mark.slow
def test_pgmpy_and_bnlearn_read_the_same_tables_from_bif(bnlearn, tmp_path):
    from rpy2.robjects import r

    names = ["M. Work", "M_Work", "m_work", "血圧", "年齢", "stable1", "table", "default", "variable", "probability"]
    names += ["network", "property", "type", "=1+1", "a//b", 7, "é", "NA", "alone"]
    labels = [["<140", ">140"], ["(0, 5]", "[0, 5)", "0_5"], ["高", "低"], [-1, 1.5, True], ["table", "default", "NA"]]
    labels += [["property", "variable", "probability"], ["a;b", "{", "%", ""], [1, "1"]]
    states = {name: labels[at % len(labels)] for at, name in enumerate(names)}
    model = random_model(states, [(names[at + step], names[at]) for at in range(16) for step in (2, 1)])
    export_network(model, tmp_path / "net.bif")

    changes = pd.read_csv(tmp_path / "net-renamed.csv", dtype=str, keep_default_na=False)
    renamed = {row.variable.removeprefix("'"): row.bif_variable for row in changes.itertuples()}
    assert (renamed["M. Work"], renamed["M_Work"], renamed["é"]) == ("M_Work_3", "M_Work", "e")
    assert ["M. Work", "<140", "M_Work_3", "lt140"] in changes.to_numpy().tolist()
    assert "'=1+1" in changes["variable"].tolist()
    in_pgmpy, in_r = BIFReader(tmp_path / "net.bif").get_model(), r["read.bif"](str(tmp_path / "net.bif"))
    assert len(in_pgmpy) == len(in_r) == len(model)
    for cpd in model.get_cpds():
        family = [renamed.get(str(member), str(member)) for member in cpd.variables]
        assert in_pgmpy.get_cpds(family[0]).variables == family
        assert np.array_equal(in_pgmpy.get_cpds(family[0]).values, cpd.values)
        table = in_r.rx2(family[0]).rx2("prob")
        assert list(in_r.rx2(family[0]).rx2("parents")) == family[1:]
        assert list(r["dimnames"](table)[0]) == in_pgmpy.states[family[0]]
        assert list(table) == pytest.approx(cpd.values.ravel(order="F"))


def test_graph_files_keep_names_isolated_nodes_and_open_directions(tmp_path):
    names = ['<b>"a:b"</b>', "血圧 & co", "alone"]
    learner = PERM().fit(digits("000 111 001 110 " * 15).set_axis(names, axis=1))
    export_network(learner, tmp_path / "net.graphml")
    graph = nx.read_graphml(tmp_path / "net.graphml")
    assert list(graph) == names
    assert list(graph.edges(data="oriented")) == [(*arc, False) for arc in learner.result_.dag.edges()]
    export_network(learner, tmp_path / "net.DOT")
    parsed = json.loads(graphviz.Source.from_file(tmp_path / "net.DOT").pipe(format="dot_json"))
    assert [node["name"] for node in parsed["objects"]] == names
    assert [edge["dir"] for edge in parsed["edges"]] == ["none"]


def test_an_unknown_suffix_is_refused(model, tmp_path):
    with pytest.raises(ValueError, match=r"\.graphml, \.dot or \.bif"):
        export_network(model, tmp_path / "network.xml")
