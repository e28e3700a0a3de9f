"""A model of a graph whose latent nodes no column measures, against the whole true network."""

from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import dag_with_latents, dagitty_text, sample_gaussian
from pgmpy.base import ADMG, DAG
from pgmpy.causal_discovery import PC
from pgmpy.inference import VariableElimination

from pgmpy_superstructure import (
    FittedNetwork,
    InputError,
    arc_strengths,
    compare_networks,
    cross_validate,
    fit_network,
    plot_network,
    read_network,
    score_network,
)

STORED = Path(__file__).parents[1] / "stored/model-6"
FRONT_DOOR = ADMG(directed_ebunch=[("x", "m"), ("m", "y")], bidirected_ebunch=[("x", "y")])


def front_door(n_rows=4000):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=n_rows)
    x = hidden + rng.normal(size=n_rows)
    m = x + rng.normal(size=n_rows)
    return pd.DataFrame({"x": x, "m": m, "y": m + 2 * hidden + rng.normal(size=n_rows)})


def binary_world(dag, rng):
    """Every row of states, and each variable's probability in it given its parents."""
    rows = pd.DataFrame(product([0, 1], repeat=len(dag)), columns=list(dag))
    factors = {}
    for child in dag:
        parents = list(dag.pred[child])
        chances = rng.uniform(0.1, 0.9, 2 ** len(parents))[rows[parents].to_numpy(int) @ 2 ** np.arange(len(parents))]
        factors[child] = np.where(rows[child] == 1, chances, 1 - chances)
    return rows, pd.DataFrame(factors)


@pytest.mark.parametrize("seed", range(12))
def test_an_action_gets_the_true_answer_or_none(seed, bnlearn):
    rng = np.random.default_rng(seed)
    dag = dag_with_latents(rng, 4, 2, density=0.45)
    rows, factors = binary_world(dag, rng)
    columns = [name for name in dag if name not in dag.latents]
    counts = factors.prod(axis=1).groupby([rows[name] for name in columns]).sum().mul(100_000).round().astype(int)
    model = fit_network(dag, counts.index.repeat(counts).to_frame(index=False))
    for acted, target in ((one, other) for one in columns for other in columns if one != other):
        weights = factors.drop(columns=acted).prod(axis=1) * (rows[acted] == 1)
        try:
            answer = model.query(target, do={acted: 1})
        except InputError as error:
            sets = bnlearn.r(f'length(dagitty::adjustmentSets("{dagitty_text(dag)}", "{acted}", "{target}"))')
            assert "hidden causes" in str(error) and sets[0] == 0
        else:
            truth = np.average(rows[target], weights=weights)
            assert answer[1] == pytest.approx(truth, abs=0.02 if answer.attrs["standard_error"] else 0.002)


def test_a_front_door_is_used_and_seeing_stays_seeing(tmp_path):
    data = front_door()
    model = fit_network(FRONT_DOOR, data)
    model.save(tmp_path)
    for own in (model, FittedNetwork.load(tmp_path), fit_network(model, data), fit_network(model.dag, data)):
        assert own.query("y", do={"x": 1})["mean"] == pytest.approx(1, abs=0.12)
        assert own.query("y", {"x": 1})["mean"] == pytest.approx(np.polyval(np.polyfit(data.x, data.y, 1), 1), abs=0.01)
        assert "x -> y [arrowtail=normal dir=both]" in plot_network(own).source
    with pytest.raises(InputError, match="'x' and 'y'"):
        model.to_pgmpy()
    assert set(model.to_pgmpy(approximate=True).edges) == {("x", "m"), ("m", "y"), ("x", "y")}


def test_a_collider_between_two_hidden_causes_is_not_adjusted_for():
    dag = DAG([("u", "x"), ("u", "c"), ("v", "c"), ("v", "y"), ("x", "y")], latents={"u", "v"})
    data = sample_gaussian(np.random.default_rng(1), dag, 4000)
    answer = fit_network(dag, data).query("y", do={"x": 1})
    assert answer["mean"] == pytest.approx(np.polyval(np.polyfit(data.x, data.y, 1), 1), abs=0.05)
    assert answer.attrs["standard_error"] > 0


def test_an_effect_that_is_mixed_up_with_a_hidden_cause_is_refused():
    model = fit_network(ADMG([("x", "y")], [("x", "y")]), front_door(200))
    with pytest.raises(InputError, match="'x' and 'y' share one"):
        model.query("y", do={"x": 1})


@pytest.mark.parametrize("as_states", [False, True])
def test_a_latent_node_that_three_columns_measure_is_estimated(as_states):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=3000)
    data = pd.DataFrame(hidden[:, None] + 0.6 * rng.normal(size=(3000, 4)), columns=["a", "b", "c", "x"])
    data["y"] = data["x"] + 2 * hidden + rng.normal(size=3000)
    if as_states:
        data[["a", "b", "c"]] = data[["a", "b", "c"]] > 0
    model = fit_network(DAG([*(("u", name) for name in data), ("x", "y")], latents={"u"}), data)
    assert model.query("y", do={"x": 1})["mean"] == pytest.approx(1, abs=0.25)
    assert model.dag.latents == {"u"}


def test_scores_and_folds_take_the_association_that_a_hidden_cause_makes():
    data = front_door(300)
    full = DAG([("x", "m"), ("m", "y"), ("x", "y")])
    assert score_network(FRONT_DOOR, data) == pytest.approx(score_network(full, data))
    assert cross_validate(FRONT_DOOR, data).tolist() == pytest.approx(cross_validate(full, data).tolist())
    gains = arc_strengths(FRONT_DOOR, data).merge(arc_strengths(full, data), on=["from", "to"])
    assert len(gains) == 2 and gains["gain_x"].tolist() == pytest.approx(gains["gain_y"].tolist())


@pytest.mark.parametrize("as_states", [False, True])
def test_an_arc_is_weighed_on_the_rows_that_have_its_family(as_states):
    data = front_door(400)
    data = (data > 0).astype("category") if as_states else data
    data = data.mask(np.random.default_rng(1).random(data.shape) < 0.1)
    gains = arc_strengths(DAG([("x", "m"), ("m", "y")]), data).set_index(["from", "to"])["gain"]
    for arc in gains.index:
        rows = data[list(arc)].dropna()
        assert gains[arc] == pytest.approx(
            score_network(DAG([arc]), rows) - score_network(nx.empty_graph(arc, nx.DiGraph), rows)
        )


def test_a_stored_model_with_a_diagram_opens():
    model = FittedNetwork.load(STORED)
    rows = pd.read_csv(STORED / "rows.csv")
    assert model.log_likelihood(rows).tolist() == pytest.approx(rows["log_likelihood"].tolist())
    assert model.query("y", do={"x": 1})["mean"] == pytest.approx(1, abs=0.12)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_fitted_learner_of_pgmpys_stands_for_its_graph():
    learner = PC(ci_test="pearsonr", show_progress=False, n_jobs=1).fit(front_door(500))
    assert compare_networks(learner, learner.causal_graph_).shd == 0
    assert compare_networks(learner.adjacency_matrix_, learner).shd == 0
    assert fit_network(learner, front_door(500)).dag.number_of_edges() == 3


def test_pgmpys_habits(examples, tmp_path):
    example = examples["learning.test"]
    model = fit_network(example.dag, example.data)
    expected = VariableElimination(model.to_pgmpy()).query(["D", "B", "F"], {"E": "a"}, show_progress=False)
    joint = model.query(variables=["D", "B", "F"], evidence={"E": "a"})
    assert joint.tolist() == pytest.approx([expected.get_value(D=d, B=b, F=f) for d, b, f in joint.index])
    apart = model.query(["D", "B"], {"E": "a"}, joint=False)
    assert apart["B"].tolist() == pytest.approx(joint.groupby(level="B").sum().tolist())
    assert model.query(["B"], {"E": "a"}).equals(apart["B"])
    assert model.query(["D", "C"], do={"B": "a"}).tolist() == pytest.approx(model.query(["D", "C"]).tolist())
    model.save(tmp_path / "model.bif")
    assert set(read_network(tmp_path / "model.bif").edges) == set(example.dag.edges)
    for call, message in [
        (lambda: model.query("A", {"B": "a"}, evidence={"B": "a"}), "two words"),
        (lambda: model.query(["A", "A"]), "only one of"),
        (lambda: model.query(), "needs a target"),
        (lambda: fit_network(FRONT_DOOR, front_door(50)).query(["x", "y"]), "joint=False"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_joint_query_of_states_under_a_measurement_follows_the_chain_rule():
    data = front_door(500)
    data = data.assign(m=data["m"] > 0, y=data["y"] > 0)
    model = fit_network(DAG([("x", "m"), ("x", "y")]), data)
    chained = model.query("m")[True] * model.query("y", {"m": True})[False]
    assert model.query(["m", "y"])[True, False] == pytest.approx(chained, abs=0.005)


def test_a_comparison_is_of_the_arcs_between_columns():
    chain = [("x", "m"), ("m", "y")]
    with_latent = DAG([*chain, ("u", "x"), ("u", "y")], latents={"u"})
    for same in (DAG(chain), with_latent, fit_network(FRONT_DOOR, front_door(50))):
        assert compare_networks(FRONT_DOOR, same).shd == 0
    assert compare_networks(FRONT_DOOR, DAG([*chain, ("x", "y")])).missing == [("x", "y")]


@pytest.mark.notices("extrapolation")
def test_evidence_far_beyond_what_floats_can_resolve_has_an_answer():
    data = front_door(200).assign(ill=np.arange(200) % 7 == 0)
    model = fit_network(DAG([("x", "m"), ("m", "y"), ("ill", "y")]), data)
    assert model.query("y", {"x": 1e18})["50%"] > 1e17
