"""Replicates that follow a pilot, against searches that start from nothing."""

import threading

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from internals import pipeline, replicates
from oracles import discrete_data, graph_score, random_dag, sample_mixed, textbook_score
from pgmpy.causal_discovery import ExpertKnowledge
from pytest import approx

from pgmpy_superstructure import COS, PERM, bootstrap

QUIET = {"n_jobs": 1, "show_progress": False}
BY_BIC = {"scoring_method": "bic", **QUIET}
DATA = discrete_data(3, n=14, n_rows=400, density=0.2)  # with fewer columns, every parent set would be scored
MIXED = sample_mixed(np.random.default_rng(0), random_dag(np.random.default_rng(0), 12, 0.2), 300)


@pytest.fixture
def searches(monkeypatch):
    """What each search was given, and its result."""
    seen = []
    search = pipeline.search

    def watched(given, runtime):
        searched = search(given, runtime)
        seen.append((given, searched.result))
        return searched

    monkeypatch.setattr(pipeline, "search", watched)
    return seen


def strengths(data, n_replicates, **options):
    found = bootstrap(PERM, data, n_replicates, **QUIET | options).strengths
    return pd.Series(found["strength"].to_numpy(), [frozenset(ends) for ends in found[["from", "to"]].to_numpy()])


@pytest.mark.slow
def test_a_follower_comes_close_to_the_optimum_of_its_own_rows(searches):
    bootstrap(PERM, DATA, 8, **BY_BIC)
    followers = [(given, result) for given, result in searches if given.guide is not None]
    assert len(followers) == 6
    losses = []
    for given, result in followers:
        rows = given.table.to_frame(given.table.names)
        exact = COS(rows)
        exact.estimate(super_structure="complete", method="dp", **BY_BIC)
        assert result.score == approx(graph_score(textbook_score(rows, "bic-d"), result.dag))
        losses.append(exact.result_.score - result.score)
    assert min(losses) > -1e-4 and np.mean(losses) < 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (DATA, {}),
        (DATA.head(150), {"scoring_method": "bdeu"}),
        (DATA, {"scoring_method": "auto"}),
        (MIXED, {"scoring_method": "auto"}),
        (DATA.mask(np.random.default_rng(0).random(DATA.shape) < 0.1), {"scoring_method": "auto", "missing": "keep"}),
    ],
)
@pytest.mark.notices("edges_left_out")
def test_strengths_are_those_of_independent_searches(monkeypatch, data, options):
    shared = strengths(data, 24, **options)
    monkeypatch.setattr(replicates, "_n_pilots", lambda n_replicates, _: n_replicates)
    independent = strengths(data, 24, **options)
    differences = shared.sub(independent, fill_value=0)
    assert differences.abs().sum() < 0.15 * independent.sum()
    assert abs(differences.sum()) < 0.05 * independent.sum()


def test_a_follower_finds_an_arc_that_no_pilot_had(searches):
    bootstrap(PERM, DATA, 12, **BY_BIC)
    n_new = 0
    for given, result in searches[2:]:
        names = given.table.names
        guide = given.guide
        offered = {(names[v], names[child]) for child, row in zip(*guide[:2], strict=True) for v in row if v >= 0}
        n_new += len(set(result.dag.edges) - offered)
    assert n_new > 0


@pytest.mark.parametrize("cls", [PERM, COS])
def test_followers_obey_the_constraints(searches, cls):
    knowledge = ExpertKnowledge(required_edges=[("x9", "x4")], forbidden_edges=[("x1", "x2"), ("x2", "x1")])
    bootstrap(cls, DATA, 5, expert_knowledge=knowledge, roots=["x7"], max_indegree=2, **BY_BIC)
    assert len(searches) == 5
    for _, result in searches:
        dag = result.dag
        assert dag.has_edge("x9", "x4") and not nx.Graph(dag).has_edge("x1", "x2")
        assert dag.in_degree["x7"] == 0 and max(count for _, count in dag.in_degree) <= 2


@pytest.mark.parametrize("options", [{"super_structure": "mmpc"}, {"significance_level": 0.01}])
def test_replicates_that_make_their_own_tests_take_no_guide(searches, options):
    bootstrap(PERM, DATA, 4, **options, **BY_BIC)
    assert [given.guide for given, _ in searches] == [None] * 4


@pytest.mark.notices("edges_left_out")
def test_dense_graphs_give_no_guide_however_many_columns_are_constant(searches):
    noise = pd.DataFrame(np.random.default_rng(0).integers(3, size=(100, 14))).add_prefix("x")
    bootstrap(PERM, noise.assign(**{f"c{number}": 0 for number in range(20)}), 4, scoring_method="bdeu", **QUIET)
    assert [given.guide for given, _ in searches] == [None] * 4


@pytest.mark.slow
def test_the_workers_do_not_change_what_followers_find():
    data = DATA.mask(np.random.default_rng(0).random(DATA.shape) < 0.1)
    assert strengths(data, 6, missing="keep").equals(strengths(data, 6, missing="keep", n_jobs=2))


@pytest.mark.notices("few_known_rows")
def test_borrowed_draws_give_no_edge_to_columns_that_were_never_seen_together():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=300)
    data = pd.DataFrame({name: hidden + rng.normal(scale=0.5, size=300) for name in "abc"})
    data.loc[:149, "a"] = np.nan
    data.loc[150:, "b"] = np.nan
    found = strengths(data, 10, scoring_method="auto", missing="keep")
    assert set(found.index) == {frozenset("ac"), frozenset("bc")}


@pytest.mark.notices("few_known_rows")
def test_a_column_that_is_blank_in_all_of_a_followers_rows_takes_no_edge(searches):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.integers(2, size=60), "c": rng.integers(2, size=60)})
    data["b"] = data["a"].where(data.index.isin(data.drop_duplicates("a").index))
    bootstrap(PERM, data, 40, missing="keep", scoring_method="bdeu", **QUIET)
    unseen = [result for given, result in searches if given.table.blank[given.table.names.index("b")].all()]
    assert unseen and all(result.dag.degree["b"] == 0 for result in unseen)


@pytest.mark.notices("few_known_rows")
def test_the_search_ends_although_a_column_with_three_known_cells_is_fitted_exactly():
    data = pd.DataFrame(np.random.default_rng(28).normal(size=(80, 15)))
    data.iloc[3:, 14] = np.nan
    found = []

    def resample():
        found.append(bootstrap(PERM, data, 2, missing="keep", random_state=28, **QUIET))

    thread = threading.Thread(target=resample, daemon=True)  # no signal can stop a kernel that loops for ever
    thread.start()
    thread.join(timeout=180)
    assert found and found[0].consensus.degree[14] == 0


@pytest.mark.parametrize(("n_rows", "n_columns", "n_states"), [(300, 10, 3), (100, 14, 4), (300, 8, 6)])
def test_noise_has_no_strong_edge(n_rows, n_columns, n_states):
    noise = pd.DataFrame(np.random.default_rng(0).integers(n_states, size=(n_rows, n_columns))).astype("category")
    found = bootstrap(PERM, noise, 10, scoring_method="auto", **QUIET)
    assert not found.consensus.edges and found.strengths["strength"].sum() < 1
