"""missing="keep"."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import sample_discrete, sample_gaussian, sample_mixed, skeleton
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.structure_score import BIC

from pgmpy_superstructure import COS, PERM, bootstrap, causal_discovery, hill_climb, learn_super_structure

TRUTH = nx.DiGraph([("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")])
DRAWS = [sample_discrete, sample_gaussian, sample_mixed]


def with_gaps(draw, n_rows=1_500, share=0.2):
    rng = np.random.default_rng(1)
    data = draw(rng, TRUTH, n_rows)
    return data.mask(rng.random(data.shape) < share)


@pytest.mark.parametrize("cls", [PERM, COS])
@pytest.mark.parametrize("draw", DRAWS)
def test_the_graph_is_found_and_no_proof_is_claimed(draw, cls):
    data = with_gaps(draw)
    learner, before = cls(data), data.copy()
    assert skeleton(learner.estimate("auto", missing="keep")) == skeleton(TRUTH)
    assert not learner.result_.is_optimal and learner.result_.upper_bound is None
    assert data.equals(before)
    assert list(cls(data).estimate("auto", missing="keep").edges) == list(learner.result_.dag.edges)


def test_without_gaps_nothing_changes():
    data = with_gaps(sample_discrete, share=0)
    kept, plain = (causal_discovery.COS(missing=policy).fit(data).result_ for policy in ("keep", "error"))
    assert kept.is_optimal and kept.score == plain.score


@pytest.mark.parametrize("seed", range(3))
def test_drawn_cells_are_no_evidence(seed):
    """Nine in ten cells are blank, and u and v are never seen together."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(2_000, 4)), columns=list("uvwx")).mask(rng.random((2_000, 4)) < 0.9)
    data.loc[data["u"].notna(), "v"] = np.nan
    assert not PERM(data).estimate("auto", missing="keep", structure_prior={("u", "v"): 0.999}).edges


def test_columns_that_are_blank_together():
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 3)), columns=["treatment", "liver", "sex"])
    data = data.astype(float)
    data.loc[300:, ["treatment", "liver"]] = np.nan
    with pytest.warns(UserWarning, match="'treatment', 'liver' are often blank in the same rows"):
        assert PERM(data).estimate(missing="category").edges
    assert not PERM(data).estimate("auto", missing="keep").edges


@pytest.mark.slow
def test_everything_works_together():
    data = with_gaps(sample_mixed, 600, 0.1)
    knowledge = ExpertKnowledge(forbidden_edges=[("d", "e")], required_edges=[("a", "b")])
    options = {"scoring_method": "auto", "missing": "keep", "expert_knowledge": knowledge}
    options["interventions"] = pd.DataFrame({"a": True, "d": data.index < 30})
    graphs = [bootstrap(COS, data, 3, n_jobs=1, **options).consensus, hill_climb(data, **options).dag]
    graphs += [PERM(data).estimate(super_structure=it, **options) for it in ("mmpc", TRUTH)]
    for dag in graphs:
        assert {("a", "b"), ("a", "c")} <= set(dag.edges) and not dag.has_edge("d", "e")
    assert skeleton(learn_super_structure(data, ci_test="wilks", missing="keep")) >= skeleton(TRUTH)


def test_what_cannot_work_is_refused():
    data = with_gaps(sample_discrete)
    with pytest.raises(ValueError, match="Pass a name instead"):
        PERM(data).estimate(BIC(data.dropna()), missing="keep")
    data = with_gaps(sample_gaussian)
    with pytest.raises(ValueError, match="'a', 'twice' are collinear"):
        PERM(data.assign(twice=2 * data["a"])).estimate(missing="keep")
