"""From the replicates' votes to one network, and what "auto" does beyond them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from internals import Tally, columns_of
from oracles import skeleton
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure import PERM, analyze, bootstrap

QUIET = {"n_jobs": 1, "show_progress": False}


SIX_STATES = columns_of(dict.fromkeys(range(4), tuple(range(6))))


def tally_of(graphs, *arguments):
    tally = Tally(*arguments)
    for arcs in graphs:
        tally.add(arcs, [])
    return tally


def test_a_toss_up_turns_rather_than_close_a_cycle():
    """Each replicate has the whole triangle, and each arc of the cycle wins by two to one."""
    tally = tally_of([[(0, 1), (1, 2), (0, 2)], [(1, 2), (2, 0), (1, 0)], [(2, 0), (0, 1), (2, 1)]], [0, 1, 2])
    dag = tally.consensus(0.5, None)
    assert dag.number_of_edges() == 3 and nx.is_directed_acyclic_graph(dag)


def test_parents_that_never_met_do_not_share_a_table_that_the_rows_cannot_fill():
    """Variable 0 has two of three parents in each replicate."""
    graphs = [[(1, 0), (2, 0)], [(2, 0), (3, 0)], [(1, 0), (3, 0)]]
    with pytest.warns(UserWarning, match="leaves out 3 -> 0.*too large to fill"):
        assert tally_of(graphs, [0, 1, 2, 3], SIX_STATES, 500).consensus(0.5, None).in_degree[0] == 2
    assert tally_of(graphs, [0, 1, 2, 3], SIX_STATES, 5_000).consensus(0.5, None).in_degree[0] == 3
    together = [*graphs, [(1, 0), (2, 0), (3, 0)]]
    assert tally_of(together, [0, 1, 2, 3], SIX_STATES, 500).consensus(0.5, None).in_degree[0] == 3
    turnable = [[(1, 0), (2, 0), (0, 3)], [(1, 0), (3, 0)], [(2, 0), (3, 0)], [(1, 0), (2, 0)]]
    assert set(tally_of(turnable, [0, 1, 2, 3], SIX_STATES, 500).consensus(0.5, None).edges) == {(1, 0), (2, 0), (0, 3)}


@pytest.mark.slow
def test_on_a_thin_table_the_replicates_and_their_consensus_are_like_one_search():
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(1_500, 3)) + 0.5 * rng.normal(size=(1_500, 1))
    answers = np.digitize(np.repeat(traits, 5, axis=1) + rng.normal(size=(1_500, 15)), [-2, -1, 0, 1, 2])
    data = pd.DataFrame(answers).add_prefix("item")
    single, whole = (analyze(data[:1_000], n_replicates=n, **QUIET) for n in (0, 20))
    assert whole.confidence.strengths["strength"].sum() == pytest.approx(len(single.result.dag.edges), rel=0.2)
    alone, together = (analysis.model.log_likelihood(data[1_000:]).mean() for analysis in (single, whole))
    assert together > alone - 0.1


@pytest.mark.slow
@pytest.mark.parametrize("scoring_method", ["auto", None])
def test_an_edge_in_every_replicate_is_kept(scoring_method):
    rng = np.random.default_rng(7)
    data = pd.DataFrame(rng.normal(size=(3_000, 4)) @ rng.normal(size=(4, 14)) + rng.normal(size=(3_000, 14)))
    confidence = bootstrap(PERM, data, 20, scoring_method=scoring_method, **QUIET)
    certain = confidence.strengths.query("strength == 1")
    assert set(map(frozenset, zip(certain["from"], certain["to"], strict=True))) <= skeleton(confidence.consensus)


def test_edges_that_split_the_vote_do_not_all_drop_out():
    """Any one of four near copies explains y, so none is in half the replicates."""
    rng = np.random.default_rng(3)
    level = rng.normal(size=(400, 1))
    data = pd.DataFrame(level + 0.02 * rng.normal(size=(400, 4)), columns=list("abcd"))
    data["y"] = level[:, 0] + rng.normal(size=400)
    assert bootstrap(PERM, data, 40, scoring_method="auto", **QUIET).consensus.degree["y"] == 1
    given = bootstrap(PERM, data, 40, scoring_method="auto", threshold=0.9, **QUIET)
    assert given.consensus.degree["y"] == 0


def test_a_nearly_certain_edge_stays_though_the_search_does_without_it():
    tally = tally_of([[(0, 1), (1, 2), (2, 3)]] * 6 + [[(1, 0), (1, 2)]] * 4, [0, 1, 2, 3])
    assert set(tally.consensus(0.5, None, searched=[(1, 2), (2, 0)]).edges) == {(1, 0), (1, 2)}


def test_required_parents_that_a_subsample_cannot_bear_get_a_full_sample():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.integers(4, size=(200, 3)), columns=list("abc"))
    knowledge = ExpertKnowledge(required_edges=[("a", "c"), ("b", "c")])
    found = bootstrap(PERM, data, 5, scoring_method="auto", expert_knowledge=knowledge, **QUIET)
    assert set(found.consensus.edges) == {("a", "c"), ("b", "c")}
