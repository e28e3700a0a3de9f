"""Which hidden causes are found, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.structure_score import BICGauss
from with_causes import analysed, children_of_causes, edges_between_columns, graded, symptoms, traits

from pgmpy_superstructure import COS, PERM, InputError, bootstrap, causal_discovery, hill_climb

TWO_TRAITS = [[f"{trait}{item}" for item in range(5)] for trait in "AB"]
ON = {"hidden_causes": True, "show_progress": False, "n_jobs": 1}


def learned(data, **options):
    return PERM(data).estimate(**ON, **options)


def strong_columns(analysis):
    strong = analysis.hidden[analysis.hidden["loading"].abs() > 0.3]
    return sorted(sorted(columns) for _, columns in strong.groupby("cause")["column"])


@pytest.mark.parametrize(
    "recorded",
    [
        lambda items: items,
        graded,
        lambda items: np.exp(items / 2),
        lambda items: items.mask(np.random.default_rng(1).random(items.shape) < 0.15),
        lambda items: items.assign(A0=items["A0"] > 0, B0=pd.qcut(items["B0"], 3, list("xzy")).astype(str)),
    ],
    ids=["measurements", "grades", "skewed", "gaps", "categories"],
)
def test_two_related_traits(recorded):
    analysis = analysed(recorded(traits()[0]))
    assert strong_columns(analysis) == TWO_TRAITS
    assert len(analysis.edges) <= 1
    assert analysis.model.dag.to_undirected().has_edge("hidden 1", "hidden 2")


@pytest.mark.parametrize(
    "search",
    [
        learned,
        lambda data: COS(data).estimate(**ON),
        lambda data: hill_climb(data, **ON).dag,
        lambda data: causal_discovery.PERM(return_type="dag", **ON).fit(data).causal_graph_,
        lambda data: bootstrap(PERM, data, n_replicates=10, **ON).consensus,
    ],
    ids=["PERM", "COS", "hill_climb", "twin", "bootstrap"],
)
def test_every_search_takes_the_option(search):
    dag = search(traits(n_traits=1, n_items=6)[0])
    assert children_of_causes(dag) == [[f"A{item}" for item in range(6)]] and not edges_between_columns(dag)


def test_a_learner_has_only_the_columns_unless_it_is_asked():
    data = traits()[0]
    assert set(PERM(data).estimate()) == set(analysed(data, hidden_causes=False).model.dag) == set(data)


@pytest.mark.parametrize("n_rows", [1_000, 10_000])
def test_an_arc_from_an_item_does_not_turn_into_a_star(n_rows):
    n_exact = 0
    for seed in range(6):
        data = traits(n_rows, seed=seed)[0]
        data["effect"] = data["A0"] + np.random.default_rng(100 + seed).normal(size=n_rows)
        dag = learned(data)
        n_exact += edges_between_columns(dag) == {frozenset(["A0", "effect"])} and len(dag.latents) == 2
    assert n_exact >= 5


@pytest.mark.parametrize("recorded", [lambda data: data, lambda data: data > 0], ids=["measurements", "categories"])
def test_a_cause_that_is_a_column_is_not_found_again(recorded):
    data, causes = traits(n_traits=1, n_items=8)
    hub = recorded(pd.Series(causes[:, 0]))
    assert not learned(recorded(data.sub(causes[:, 0] - 2 * hub + 1, axis=0)).assign(hub=hub)).latents


def test_networks_with_nothing_hidden_seldom_get_a_cause():
    n_with_cause = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        slopes = np.triu(rng.uniform(0.3, 1, (15, 15)) * rng.choice([-1, 0, 1], (15, 15), p=[0.1, 0.8, 0.1]), 1)
        data = pd.DataFrame(rng.normal(size=(1_000, 15)) @ np.linalg.inv(np.eye(15) - slopes))
        n_with_cause += bool(learned(data).latents)
    assert n_with_cause <= 1


def test_a_table_of_categories_gets_a_cause_with_states():
    analysis = analysed(symptoms()[0], 10)
    assert strong_columns(analysis) == [[f"S{number}" for number in range(6)]] and analysis.edges.empty
    assert analysis.model.query("hidden 1").to_dict() == pytest.approx({"class 1": 0.7, "class 2": 0.3}, abs=0.03)


def test_the_size_of_a_library_is_one_cause_of_all_counts():
    rng = np.random.default_rng(0)
    means = rng.lognormal(0, 0.5, (100, 1)) * rng.lognormal(5, 1, 60)
    dag = learned(pd.DataFrame(rng.poisson(means * rng.gamma(10, 0.1, means.shape))))
    assert list(map(len, children_of_causes(dag))) == [60] and len(edges_between_columns(dag)) <= 2


def test_neither_units_nor_the_order_of_columns_matter():
    data = traits()[0]
    changed = (data * np.geomspace(1e-5, 1e6, 10) + 7).iloc[:, ::-1]
    one, other = (analysed(each).hidden.set_index(["cause", "column"]).sort_index() for each in (data, changed))
    pd.testing.assert_frame_equal(one, other, atol=0.01)


def test_a_cause_does_not_take_the_name_of_a_column():
    data = traits(n_traits=1, n_items=6)[0].rename(columns={"A0": "Hidden 1"})
    assert learned(data).latents == {"hidden 2"}


def test_repeated_rows_are_no_further_evidence():
    """Chance alone makes the columns of 30 patients go together."""
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(30), 40)
    data = pd.DataFrame(rng.normal(size=(30, 12))[patients] + 0.5 * rng.normal(size=(1_200, 12)))
    assert not learned(data.assign(patient=patients), groups="patient").latents


def test_a_cause_is_found_in_groups():
    data = traits()[0].assign(patient=np.arange(1_000) // 4)
    assert strong_columns(analysed(data, groups="patient")) == TWO_TRAITS


def test_weights_give_the_loadings_of_the_population():
    data, causes = traits(8_000, n_traits=1, n_items=6)
    chances = np.where(np.abs(causes[:, 0]) > 1, 1, 0.3)
    sample = data.assign(w=1 / chances)[np.random.default_rng(1).random(8_000) < chances]
    assert analysed(sample, weights="w").hidden["loading"].tolist() == pytest.approx([0.5**0.5] * 6, abs=0.04)


def test_a_root_may_move_a_cause_and_is_moved_by_none():
    data, causes = traits(n_traits=1, n_items=6)
    dag = learned(data.assign(age=causes[:, 0] + 2 * np.random.default_rng(1).normal(size=1_000)), roots=["age"])
    assert set(dag.edges("age")) == {("age", "hidden 1")} and not dag.pred["age"]


@pytest.mark.parametrize("n_set", [500, 1_000])
def test_cells_that_were_set_are_no_evidence_of_a_cause(n_set):
    data = traits(1_500, n_traits=1, n_items=6)[0]
    is_set = np.arange(1_500) < n_set
    data.loc[is_set, "A0"] = np.random.default_rng(1).normal(3, 1, n_set)
    analysis = analysed(data, interventions=pd.DataFrame({"A0": is_set}))
    assert analysis.hidden["loading"].tolist() == pytest.approx([0.5**0.5] * 6, abs=0.08) and analysis.edges.empty


def test_a_cause_may_move_a_time_to_an_event():
    data, causes = traits(n_traits=1, n_items=6)
    times = np.random.default_rng(1).exponential(np.exp(-causes[:, 0]))
    dag = learned(data.assign(time=times.clip(max=2), died=times < 2), survival=("time", "died"))
    assert list(dag.pred["time"]) == ["hidden 1"]


def test_constraints_hold_beside_a_cause():
    data = traits()[0]
    data["A1"] += data["A0"]
    knowledge = ExpertKnowledge(required_edges=[("B0", "B1")])
    dag = learned(data, super_structure=[("B0", "B1"), ("A2", "A3")], expert_knowledge=knowledge, max_indegree=2)
    assert dag.latents and dag.has_edge("B0", "B1") and not dag.to_undirected().has_edge("A0", "A1")
    assert max(degree for _, degree in dag.in_degree) <= 2


def test_cos_claims_no_proof_of_a_graph_with_a_cause():
    learner = COS(traits(n_traits=1, n_items=6)[0])
    learner.estimate(**ON)
    assert not learner.result_.is_optimal


def test_a_score_that_holds_its_own_rows_cannot_take_a_cause():
    data = traits(300, n_traits=1)[0]
    with pytest.raises(InputError, match=r"hidden_causes.*Pass a name"):
        learned(data, scoring_method=BICGauss(data))
    assert analysed(data, scoring_method=BICGauss(data)).hidden.empty


@pytest.mark.parametrize("n_sites", [4, 8, 30])
def test_a_recorded_site_is_not_replaced_by_a_cause(n_sites):
    rng = np.random.default_rng(0)
    sites = rng.integers(n_sites, size=600)
    data = pd.DataFrame(rng.normal(size=(n_sites, 1))[sites] + rng.normal(size=(600, 8)))
    assert not learned(data.assign(site=[f"site {number}" for number in sites])).latents


def test_a_true_cause_stays_beside_a_site():
    rng = np.random.default_rng(1)
    sites = rng.integers(10, size=1_000)
    shifted = pd.DataFrame(rng.normal(size=(10, 1))[sites] + rng.normal(size=(1_000, 8))).add_prefix("x")
    data = traits(n_traits=1, n_items=6)[0].join(shifted).assign(site=[f"site {number}" for number in sites])
    assert strong_columns(analysed(data)) == [[f"A{item}" for item in range(6)]]


def test_classes_may_move_a_time_to_an_event():
    data, is_ill = symptoms()
    times = np.random.default_rng(1).exponential(np.exp(-1.0 * is_ill))
    model = analysed(data.assign(time=times.clip(max=2), died=times < 2), survival=("time", "died")).model
    assert model.parameters("time").iloc[1, 0] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("knowledge", ["tiers", "experiment"])
def test_a_column_that_comes_first_moves_the_cause(knowledge):
    items = traits(n_traits=1, n_items=6)[0]
    dose = np.random.default_rng(1).normal(size=1_000)
    options = {
        "tiers": {"expert_knowledge": ExpertKnowledge(temporal_order=[["dose"], list(items)])},
        "experiment": {"interventions": pd.DataFrame({"dose": np.arange(1_000) < 300})},
    }
    model = analysed(items.add(dose, axis=0).assign(dose=dose), **options[knowledge]).model
    assert model.query("A0", do={"dose": 1})["mean"] == pytest.approx(1, abs=0.15)


def test_causes_keep_the_order_of_their_columns_tiers():
    data = traits()[0]
    for tiers in (TWO_TRAITS, TWO_TRAITS[::-1]):
        dag = learned(data, expert_knowledge=ExpertKnowledge(temporal_order=tiers))
        (first,) = dag.latents.intersection(dag.pred[tiers[0][0]])
        assert dag.latents.intersection(dag.succ[first])
