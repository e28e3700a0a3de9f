"""Expert knowledge: no graph breaks it, COS stays exact under it, and conflicts are named."""

import copy
from itertools import permutations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import BruteForce, Problem, discrete_data, gaussian_data, graph_score, skeleton, textbook_score
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.structure_score import BIC
from pytest import approx
from superstructure_compare import load_network

from pgmpy_superstructure import COS, PERM, causal_discovery, hill_climb, learn_super_structure

DATA = discrete_data(0, n=4).set_axis(list("abcd"), axis=1)


class Knowledge:
    """Random constraints that some graph satisfies."""

    def __init__(self, seed, names, max_indegree=None, n_required=None):
        rng, self.names = np.random.default_rng(seed), list(names)
        order = [self.names[v] for v in rng.permutation(len(self.names))]
        forwards = [(u, v) for place, v in enumerate(order) for u in order[:place]]
        self.required = set()
        for at in rng.permutation(len(forwards))[: n_required or rng.integers(4)]:
            if sum(head == forwards[at][1] for _, head in self.required) != max_indegree:
                self.required.add(forwards[at])
        others = [arc for arc in permutations(self.names, 2) if arc not in self.required]
        self.forbidden = {arc for arc in others if rng.random() < 0.15}
        self.space = {arc for arc in others if rng.random() < 0.8} | self.required if rng.random() < 0.3 else set()
        tiers = np.sort(rng.integers(rng.integers(1, 4), size=len(order))).tolist()
        self.tier = {name: tier for name, tier in zip(order, tiers, strict=True) if rng.random() < 0.7}
        self.object = ExpertKnowledge(
            forbidden_edges=self.forbidden,
            required_edges=self.required,
            temporal_order=[[name for name in self.tier if self.tier[name] == tier] for tier in range(3)],
            search_space=self.space or None,
        )

    def allows(self, u, v):
        is_backwards = u in self.tier and v in self.tier and self.tier[u] > self.tier[v]
        return not is_backwards and (u, v) not in self.forbidden and (not self.space or (u, v) in self.space)

    def holds_in(self, dag):
        arcs = set(dag.edges())
        return nx.is_directed_acyclic_graph(dag) and self.required <= arcs and all(self.allows(*arc) for arc in arcs)

    def oracle(self, score, is_edge=lambda u, v: True, max_indegree=None):
        def constrained(child, parents):
            is_whole = all(u in parents for u, v in self.required if v == child)
            return score(child, parents) if is_whole else -np.inf

        def allowed(u, v):
            return (u, v) in self.required or (is_edge(u, v) and self.allows(u, v))

        return BruteForce(self.names, constrained, allowed, max_indegree)


def learned(cls, data, scoring_method="bic", **options):
    learner = cls(data)
    learner.estimate(scoring_method, show_progress=False, n_jobs=1, **options)
    return learner.result_


@pytest.mark.parametrize("scoring_method", ["bic-d", "ll-d", "bdeu", "k2", "bic-g"])
@given(seed=st.integers(0, 10_000))
@pytest.mark.slow
def test_constrained_cos_equals_constrained_enumeration(scoring_method, seed):
    problem = Problem(seed, scoring_method)
    most = problem.options["max_indegree"]
    knowledge = Knowledge(seed, problem.data, most)
    optimum = knowledge.oracle(problem.score, problem.super_structure.has_edge, most).optimum()
    for method in ("dp", "ilp"):
        result = learned(COS, problem.data, expert_knowledge=knowledge.object, method=method, **problem.options)
        assert result.is_optimal and knowledge.holds_in(result.dag)
        assert skeleton(result.dag) <= skeleton(result.super_structure)
        assert result.score == approx(graph_score(problem.score, result.dag), abs=1e-5)
        assert result.score == approx(optimum, abs=1e-4)


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10_000),
    search=st.sampled_from([(COS, "auto"), (PERM, "auto"), (PERM, "swap"), (None, None)]),
    n=st.sampled_from([5, 9, 18]),
    super_structure=st.sampled_from(["adaptive", "mmpc"]),
    max_indegree=st.sampled_from([None, 1, 2]),
    refine=st.booleans(),
)
@pytest.mark.slow
def test_no_graph_breaks_a_constraint(seed, search, n, **options):
    data = (gaussian_data if seed % 2 else discrete_data)(seed, n=n, density=2 / n)
    knowledge = Knowledge(seed, data, options["max_indegree"], n_required=1 + seed % n)
    options["expert_knowledge"] = knowledge.object
    cls, method = search
    result = learned(cls, data, method=method, **options) if cls else hill_climb(data, scoring_method="bic", **options)
    assert knowledge.holds_in(result.dag)
    assert max(count for _, count in result.dag.in_degree) <= (options["max_indegree"] or n)
    assert result.score == approx(graph_score(textbook_score(data, result.scoring_method), result.dag))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_searches_stay_strong_under_constraints(seed):
    data = load_network("child").sample(1000)
    options = {"expert_knowledge": Knowledge(seed, data, 2, n_required=6).object, "max_indegree": 4}
    exact = learned(COS, data, super_structure="complete", **options)
    assert exact.is_optimal
    assert exact.score - 15 < learned(PERM, data, **options).score <= exact.score + 1e-4


def test_constraints_hold_when_there_is_no_time():
    data = discrete_data(0, n=30, density=0.1)
    knowledge = Knowledge(0, data, n_required=20)
    for cls, super_structure in product((COS, PERM), ("adaptive", "mmpc", "complete")):
        with pytest.warns(UserWarning, match="time_limit"):
            result = learned(
                cls, data, expert_knowledge=knowledge.object, super_structure=super_structure, time_limit=1e-6
            )
        assert knowledge.holds_in(result.dag)


def test_an_adapted_score_obeys_them():
    class Own(BIC):
        pass

    knowledge = Knowledge(3, DATA, n_required=2)
    result = learned(COS, DATA, scoring_method=Own(DATA), expert_knowledge=knowledge.object)
    assert result.score == approx(knowledge.oracle(textbook_score(DATA, "bic-d")).optimum())


def colliders(dag):
    pairs = ((u, v, w) for v in dag for u, w in permutations(dag.pred[v], 2))
    return {(u, v, w) for u, v, w in pairs if not dag.has_edge(u, w) and not dag.has_edge(w, u)}


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_a_pdag_directs_what_all_equivalent_graphs_that_obey_agree_on(seed):
    data = gaussian_data(seed, n=6, density=0.5)
    knowledge = Knowledge(seed, data)
    fitted = causal_discovery.PERM(expert_knowledge=knowledge.object, return_type="pdag").fit(data)
    dag, possible = fitted.result_.dag, set()
    for order in permutations(data):
        other = nx.DiGraph(tuple(sorted(arc, key=order.index)) for arc in dag.edges())
        if colliders(other) == colliders(dag) and knowledge.holds_in(other):
            possible |= set(other.edges())
    assert set(fitted.causal_graph_.edges()) == possible
    assert fitted.causal_graph_.directed_edges == {(u, v) for u, v in possible if (v, u) not in possible}
    assert list(fitted.causal_graph_) == list(data)


@pytest.mark.parametrize("seed", range(20))
def test_without_constraints_the_pdag_is_pgmpys(seed):
    result = learned(PERM, gaussian_data(seed, n=10, density=0.35))
    assert set(result.pdag.edges()) == set(result.dag.to_pdag().edges())


@pytest.mark.parametrize("method", ["mmpc", "adaptive"])
def test_a_super_structure_has_the_required_edges_and_not_the_ruled_out(method):
    data = gaussian_data(1, n=8, density=0.3)
    free = learn_super_structure(data, method)
    kept_out, brought_in = next(iter(free.edges)), next(iter(nx.complement(free).edges))
    knowledge = ExpertKnowledge(forbidden_edges=[kept_out, kept_out[::-1]], required_edges=[brought_in])
    constrained = learn_super_structure(data, method, expert_knowledge=knowledge)
    assert constrained.has_edge(*brought_in) and not constrained.has_edge(*kept_out)


@pytest.mark.slow
@pytest.mark.notices("chance_arcs")
def test_required_edges_may_be_many_or_touch_a_constant():
    data = gaussian_data(0, n=45, density=0.02, n_rows=200).assign(flat=1.0)
    required = [(name, "x0") for name in data if name != "x0"]
    assert set(required) <= set(
        learned(PERM, data, expert_knowledge=ExpertKnowledge(required_edges=required)).dag.edges
    )
    with pytest.raises(ValueError, match="cannot score 'x0' given its required parents"):
        learned(PERM, data.head(30), expert_knowledge=ExpertKnowledge(required_edges=required))


def test_the_callers_object_is_not_changed():
    knowledge = ExpertKnowledge(temporal_order=[["a"], ["b"]], search_space=[("a", "b"), ("c", "d")])
    before = copy.deepcopy(vars(knowledge))
    learned(COS, DATA, expert_knowledge=knowledge, return_type="pdag")
    assert vars(knowledge) == before


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"required_edges": [("a", "bb")]}, "required_edges names 'bb'.*Did you mean 'b'"),
        ({"forbidden_edges": [("z", "b")]}, "forbidden_edges names 'z'"),
        ({"search_space": [("z", "b")]}, "search_space names 'z'"),
        ({"temporal_order": [["a"], ["z"]]}, "temporal_order names 'z'"),
        ({"required_edges": [("a", "a")]}, "two different"),
        ({"required_edges": [("a", "b"), ("b", "c"), ("c", "a")]}, "'a' -> 'b', 'b' -> 'c', 'c' -> 'a' form a cycle"),
        ({"required_edges": [("a", "b")], "forbidden_edges": [("a", "b")]}, "'a' -> 'b' are also forbidden"),
        ({"required_edges": [("a", "b")], "temporal_order": [["b"], ["a"]]}, "'a' -> 'b' run from a later tier"),
        ({"required_edges": [("a", "b")], "search_space": [("b", "a")]}, "'a' -> 'b' are not in search_space"),
        ({"required_edges": [("a", "b"), ("c", "b")]}, "'a' -> 'b', 'c' -> 'b' give 'b' more .* max_indegree"),
    ],
)
def test_faults_are_named(knowledge, message):
    with pytest.raises(ValueError, match=message):
        learned(PERM, DATA, expert_knowledge=ExpertKnowledge(**knowledge), max_indegree=1)


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="ExpertKnowledge"):
        learned(PERM, DATA, expert_knowledge={"required_edges": [("a", "b")]})
