"""Cutting planes, bounds, and COS at its defaults."""

import gzip
import itertools
import signal

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from internals import Runtime, cutting_planes, exact, learners, named_file, pipeline
from oracles import BruteForce, discrete_data, gaussian_data, graph_score, skeleton
from pgmpy.causal_discovery import ExpertKnowledge
from pytest import approx
from superstructure_compare import load_network

from pgmpy_superstructure import COS, PERM


def learned(data, cls=COS, scoring_method="bic", **options):
    learner = cls(data)
    learner.estimate(scoring_method, show_progress=False, n_jobs=1, **options)
    return learner.result_


class ArbitraryScore:
    """Random local scores. With no equivalent graphs and no pattern, their relaxations are often fractional."""

    def __init__(self, seed, n):
        rng = np.random.default_rng(seed)
        self.frame = pd.DataFrame(np.eye(2, n, dtype=int) + np.arange(2)[:, None] * 2)
        self.scores = {
            (child, parents): 10 * np.sqrt(size) * rng.random()
            for child in range(n)
            for size in range(3)
            for parents in itertools.combinations([v for v in range(n) if v != child], size)
        }

    def local_score(self, child, parents):
        return self.scores[child, tuple(sorted(parents))]

    def solved(self, **options):
        return learned(self.frame, scoring_method=self, super_structure="complete", max_indegree=2, **options)


@pytest.fixture
def poor_start(monkeypatch):
    """PERM would hand over the optimum, and hide a search that only ever confirms it."""
    monkeypatch.setattr(exact, "insertion_search", lambda sets, position, *_: (None, position))
    monkeypatch.setattr(cutting_planes, "improve_ordering", lambda sets, position, *_: (None, position))


@pytest.mark.parametrize("seed", range(100))
def test_cutting_planes_equal_the_dynamic_programme_and_enumeration(poor_start, seed):
    score = ArbitraryScore(seed, 5 + seed % 5)
    by_cuts, by_subsets = score.solved(method="ilp"), score.solved(method="dp")
    assert by_cuts.is_optimal and by_subsets.is_optimal
    assert nx.is_directed_acyclic_graph(by_cuts.dag)
    assert graph_score(score.local_score, by_cuts.dag) == approx(by_subsets.score, abs=1e-5)
    if len(by_cuts.dag) <= 6:
        assert by_cuts.score == approx(BruteForce(list(score.frame), score.local_score, max_indegree=2).optimum())


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_both_methods_agree_on_dense_data(poor_start, seed):
    data = (discrete_data if seed % 2 else gaussian_data)(seed, n=12, n_rows=400, density=0.3)
    by_cuts, by_subsets = (learned(data, super_structure="complete", max_indegree=3, method=m) for m in ("ilp", "dp"))
    assert by_cuts.is_optimal
    assert by_cuts.score == approx(by_subsets.score, abs=1e-4)


@pytest.mark.parametrize("method", ["ilp", "dp"])
@pytest.mark.parametrize("by_signal", [False, True])
@pytest.mark.notices("out_of_time")
def test_an_interrupted_run_never_bounds_below_the_optimum(monkeypatch, poor_start, method, by_signal, notices):
    score, check_time, n_gaps = ArbitraryScore(4, 9), Runtime.check_time, 0
    optimum = score.solved(method="dp").score
    for n_looks in range(325, 400, 3):  # the first 333 are in scoring the sets
        looks = itertools.count()

        def stop_at_a_look(runtime, looks=looks, n_looks=n_looks):
            if next(looks) == n_looks:
                signal.raise_signal(signal.SIGINT) if by_signal else setattr(runtime, "_deadline", 0)
            check_time(runtime)

        monkeypatch.setattr(Runtime, "check_time", stop_at_a_look)
        learner = COS(score.frame)
        n_earlier = len(notices())
        try:
            learner.estimate(score, super_structure="complete", max_indegree=2, method=method, n_jobs=1)
            was_raised = False
        except KeyboardInterrupt:
            was_raised = True
        result = learner.result_
        assert nx.is_directed_acyclic_graph(result.dag)
        assert result.upper_bound is None or result.score - 1e-5 <= optimum <= result.upper_bound + 1e-5
        assert result.is_optimal or (was_raised if by_signal else len(notices()) > n_earlier)
        n_gaps += result.upper_bound is not None and not result.is_optimal
    assert n_gaps > 0
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("name", ["child", "alarm", "hepar2"])
@pytest.mark.slow
def test_the_default_proves_over_perms_graph_and_more(name):
    data = load_network(name).sample(1000)
    result, heuristic = learned(data), learned(data, PERM)
    assert result.is_optimal
    assert result.score >= heuristic.score - 1e-6
    assert skeleton(heuristic.dag) < skeleton(result.super_structure)
    assert learned(data, super_structure=result.super_structure, method="ilp").score == approx(result.score, abs=1e-3)


@pytest.mark.slow
def test_the_default_claims_nothing_where_a_hub_cannot_be_enumerated():
    rng = np.random.default_rng(0)
    hub = rng.normal(size=(5000, 1))
    data = pd.DataFrame(np.column_stack([hub, hub + rng.normal(size=(5000, 60))]))
    with pytest.warns(UserWarning, match="could not prove"):
        result = learned(data)
    assert (result.is_optimal, result.upper_bound) == (False, None)
    assert result.score == approx(learned(data, PERM).score)


@pytest.mark.slow
def test_the_default_gives_a_gap_when_its_effort_runs_out(monkeypatch):
    monkeypatch.setattr(learners, "_ATTEMPTS", (learners._Attempt(2, 8, 1),))
    data = load_network("alarm").sample(2000)
    with pytest.warns(UserWarning, match="could not prove"):
        result = learned(data)
    assert result.upper_bound > learned(data, super_structure=result.super_structure).score >= result.score - 1e-6


@pytest.mark.slow
def test_a_reference_optimum_within_the_true_skeleton(bnlearn, tmp_path):
    (tmp_path / "hepar2.bif").write_bytes(gzip.decompress(named_file("hepar2")[1]))
    sample = bnlearn.r("""function(bif, csv) {
        set.seed(1)
        write.csv(rbn(read.bif(bif), 5000), csv, row.names = FALSE)
    }""")
    sample(str(tmp_path / "hepar2.bif"), str(tmp_path / "rows.csv"))
    data = pd.read_csv(tmp_path / "rows.csv", keep_default_na=False)
    result = learned(data, super_structure=load_network("hepar2").dag, max_indegree=3)
    assert (result.is_optimal, result.score) == (True, approx(-163974.14, abs=0.01))


@pytest.mark.parametrize(
    ("parents", "options", "fault"),
    [
        ([[1], [2], [0]], {}, "has a cycle"),
        ([[], [0], []], {"super_structure": [("x1", "x2")]}, "not allowed"),
        ([[], [], []], {"expert_knowledge": ExpertKnowledge(required_edges=[("x0", "x1")])}, "lacks a required arc"),
        ([[], [], [0, 1]], {"max_indegree": 1}, "limit on parents"),
    ],
)
def test_a_faulty_search_returns_no_graph(monkeypatch, parents, options, fault):
    def faulty(problem, request):
        return learners.Found(parents, problem.allowed, 0)

    monkeypatch.setitem(pipeline._LEARNERS, "cos", faulty)
    with pytest.raises(RuntimeError, match=fault):
        COS(discrete_data(0, 3)).estimate(**options)
