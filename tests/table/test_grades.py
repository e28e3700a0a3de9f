"""Which columns are read as ordered, and how `kinds` and --ordered override that."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import skeleton
from pgmpy.base import DAG
from survey import auto_kinds, clinic
from typer.testing import CliRunner

from pgmpy_superstructure import PERM, causal_discovery, fit_network, hill_climb
from pgmpy_superstructure.cli import app

LABELS = {1: "none", 2: "mild", 3: "medium", 4: "bad, but bearable", 5: "worst"}


@pytest.fixture(scope="module")
def data():
    return clinic(600)


def test_grades_counts_and_costs_are_ordered(data):
    assert auto_kinds(data) == {
        "age": "measurement",
        "sex": "category",
        "pain": "ordered",
        "visits": "ordered",
        "cost": "ordered",
        "marker": "measurement",
    }


def test_a_categorical_is_ordered_only_if_it_says_so(data):
    labels = data["pain"].map(LABELS)
    in_order = pd.CategoricalDtype(list(LABELS.values()), ordered=True)
    assert auto_kinds(data.assign(pain=labels.astype(in_order)))["pain"] == "ordered"
    assert auto_kinds(data.assign(pain=labels))["pain"] == "category"
    assert auto_kinds(data.assign(pain=data["pain"].astype("category")))["pain"] == "category"


@pytest.mark.parametrize("kind", ["category", "measurement"])
def test_kinds_overrides_the_reading_up_to_the_model(data, kind):
    assert auto_kinds(data, kinds={"pain": kind})["pain"] == kind
    learned = [
        PERM(data).estimate("auto", kinds={"pain": kind}),
        hill_climb(data, "auto", kinds={"pain": kind}),
        causal_discovery.PERM(scoring_method="auto", kinds={"pain": kind}, return_type="dag").fit(data).causal_graph_,
    ]
    for dag in learned:
        answer = fit_network(dag, data).query("pain", data.drop(columns="pain").iloc[0].to_dict())
        assert ("mean" in answer.index) == (kind == "measurement")


def sites(seed):
    """Each site has its own level of a marker, of a grade and of a risk."""
    rng = np.random.default_rng(seed)
    site = rng.integers(6, size=800)
    levels = [rng.permutation(np.linspace(-1.2, 1.2, 6))[site] + rng.normal(size=len(site)) for _ in range(3)]
    columns = {"marker": levels[0], "grade": np.searchsorted([-1, 0, 1], levels[1]), "ill": levels[2] > 0}
    return pd.DataFrame({"site": 1 + site, "noise": rng.normal(size=len(site))} | columns)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.permutations(range(1, 7)))
def test_codes_keep_their_edges_in_any_order(seed, codes):
    data = sites(seed)
    data["site"] = data["site"].map(dict(enumerate(codes, 1)))
    assert skeleton(PERM(data).estimate("auto")) >= {frozenset({"site", name}) for name in ("marker", "grade", "ill")}


def test_a_chain_of_weakly_related_grades_is_found():
    """As categories, each edge would cost 36 parameters."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(5, 500))
    for item in range(1, 5):
        latent[item] += 0.35 * latent[item - 1]
    data = pd.DataFrame(np.searchsorted([-1.5, -0.9, -0.3, 0.3, 0.9, 1.5], latent.T))
    assert skeleton(PERM(data).estimate("auto")) == {frozenset({item, item + 1}) for item in range(4)}
    assert len(PERM(data).estimate("auto", kinds=dict.fromkeys(data, "category")).edges) < 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": ["pain"]}, "must map columns to kinds"),
        ({"kinds": {"pain": "ordinal"}}, "'pain' the kind 'ordinal'"),
        ({"kinds": {"pian": "ordered"}}, "pian"),
        ({"kinds": {"sex": "ordered"}}, "'sex'.*nothing tells the order"),
        ({"kinds": {"sex": "measurement"}}, "'sex'.*does not hold numbers"),
        ({"kinds": {"pain": "ordered"}, "scoring_method": "bdeu"}, "'pain'.*cannot take"),
    ],
)
def test_bad_kinds_are_refused(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PERM(data).estimate(**{"scoring_method": "auto"} | options)


def test_a_graph_of_ones_own_takes_kinds_too(data):
    """In so few rows a table would leave gaps between the grades, and an ordered regression leaves none."""
    rows = data[["pain", "visits"]].head(80)
    model = fit_network(DAG([("visits", "pain")]), rows, kinds={"pain": "ordered", "visits": "ordered"})
    visits = pd.DataFrame({"visits": sorted(rows["visits"].unique())})
    assert model.predict_proba(visits, "pain")[5].is_monotonic_increasing


def learn_from(data, folder, *flags):
    data.to_csv(folder / "data.csv", index=False)
    arguments = ["analyze", folder / "data.csv", "--out", folder, "--bootstrap", 0, *flags]
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_the_flag_lists_the_order_of_labels(data, tmp_path):
    flag = 'pain=none,mild,medium,"bad, but bearable",worst'
    done = learn_from(data.assign(pain=data["pain"].map(LABELS)), tmp_path, "--ordered", flag)
    assert done.exit_code == 0, done.output
    nodes = {node["name"]: node for node in json.loads((tmp_path / "model.json").read_text())["nodes"]}
    assert nodes["pain"]["states"] == list(LABELS.values())
    assert "trend" in nodes["pain"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--ordered", "pain"], "nothing tells the order"),
        (["--ordered", "pain=none,mild"], "does not list"),
        (["--ordered", "pain=none"], "two or more labels"),
        (["--ordered", "pian=a,b"], "pian"),
        (["--ordered", "visits", "--categorical", "visits"], "Choose one"),
    ],
)
def test_a_bad_flag_is_refused(data, tmp_path, flags, message):
    done = learn_from(data.assign(pain=data["pain"].map(LABELS)), tmp_path, *flags)
    assert done.exit_code != 0
    assert message in " ".join(done.output.split())


@pytest.mark.parametrize("share_blank", [0, 0.1])
def test_sharp_rules_in_integer_codes_are_read_as_categories(share_blank):
    """Each rule rises with its parents, so no column alone speaks against its order."""
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(3, size=(3, 1_000))
    rules = pd.DataFrame({"least": np.minimum(a, b), "most": np.maximum(b, c), "either": np.where(c > 0, a, b)})
    noisy = rules.mask(rng.random(rules.shape) < 0.05, rng.integers(3, size=rules.shape))
    data = noisy.assign(a=a, b=b, c=c)
    data = data.mask(rng.random(data.shape) < share_blank)
    assert set(auto_kinds(data, missing="keep").values()) == {"category"}
    assert auto_kinds(data, missing="keep", kinds={"a": "ordered"})["a"] == "ordered"


@pytest.mark.parametrize("share_blank", [0, 0.1])
def test_a_table_of_grades_alone_is_read_as_ordered(share_blank):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(np.searchsorted([-1.5, -0.5, 0.5, 1.5], rng.normal(size=(600, 6)).cumsum(axis=1) / 2))
    data = data.mask(rng.random(data.shape) < share_blank)
    assert set(auto_kinds(data, missing="keep").values()) == {"ordered"}


def test_a_class_that_a_measurement_fixes_is_still_ordered():
    rng = np.random.default_rng(0)
    bmi = rng.normal(27, 5, 1_000)
    assert auto_kinds(pd.DataFrame({"bmi": bmi, "class": np.digitize(bmi, [18.5, 25, 30, 35])}))["class"] == "ordered"


def test_the_predict_command_gives_an_amounts_mean(data, tmp_path):
    assert learn_from(data, tmp_path).exit_code == 0
    arguments = ["predict", tmp_path, tmp_path / "data.csv", "--target", "cost", "--out", tmp_path / "costs.csv"]
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    assert pd.read_csv(tmp_path / "costs.csv")["cost"].mean() == pytest.approx(data["cost"].mean(), rel=0.15)
