"""Each family of learners as a function from a `Sample`, and any parameters, to what it `Learned`."""

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import PDAG
from pgmpy.causal_discovery import PC, HillClimbSearch
from pgmpy.structure_score import BIC, BDeu
from scipy import special
from sklearn.base import clone

from pgmpy_superstructure import COS, PERM, analyze, hill_climb, learn_super_structure

from .._metrics.marks import Arcs, arcs_of_matrix, marks_of
from .._sources.series import GROUPS, TIME
from .bnlearn import Bnlearn

SCORES = ("bdeu", "bic")
"""That a study can have."""
_QUIET: dict[str, Any] = {"n_jobs": 1, "show_progress": False}
_TEST_PARAMETERS = ("alpha", "test", "max.sx", "B")  # of a hybrid; the others are its search's
_EM_PARAMETERS = ("maximize", "fit", "impute", "max.iter")  # likewise of structural.em


@dataclass
class Sample:
    """What a method is given."""

    data: pd.DataFrame
    score: str
    true_indegree: int | None = None
    skeletons: dict[tuple, tuple[Arcs, float]] = field(default_factory=dict)

    @cached_property
    def states(self) -> dict[Any, list[Any]]:
        return {name: series.cat.categories.tolist() for name, series in self.data.select_dtypes("category").items()}

    @property
    def has_only_categories(self) -> bool:
        return len(self.states) == self.data.shape[1]

    @property
    def time_options(self) -> dict[str, Any]:
        """Of series, whose index has their steps. Only the methods that know of time get those."""
        options = {"time": TIME, "groups": GROUPS}
        return {option: name for option, name in options.items() if name in self.data.index.names}

    @property
    def with_time(self) -> pd.DataFrame:
        return self.data.copy().reset_index() if self.time_options else self.data

    def as_normal_scores(self) -> "Sample":
        """Every column as the normal scores of its ranks, which is how a Gaussian learner can take any of them."""
        numbers = self.data.apply(lambda cells: cells.cat.codes if cells.name in self.states else cells)
        shares = numbers.mask(self.data.isna()).rank() / (self.data.count() + 1)
        return Sample(shares.apply(special.ndtri), self.score)

    @cached_property
    def in_r(self) -> Bnlearn:
        return Bnlearn(self.data)


class Learned(NamedTuple):
    arcs: Arcs  # an open edge comes in both directions
    super_structure: Arcs | None = None
    borrowed_seconds: float = 0.0  # what an earlier method spent on the skeleton that they share
    is_pdag: bool = False
    causes: Arcs | None = None  # of a method that tells them from confounding: the arcs that it claims are causal


def bnlearn(search: str, sample: Sample, /, **parameters: Any) -> Learned:
    arguments = _with_score(sample, parameters)
    if search in ("mmhc", "h2pc"):
        of_tests, of_search = _parted(arguments, _TEST_PARAMETERS)
        arguments = {"restrict.args": of_tests, "maximize.args": of_search}
    elif search == "structural.em":
        of_em, of_search = _parted(arguments, _EM_PARAMETERS)
        arguments = of_em | {"maximize.args": of_search}
    return Learned(sample.in_r.learn(search, arguments))


def hybrid(search: str, restrict: str, sample: Sample, /, **parameters: Any) -> Learned:
    of_tests, of_search = _parted(_with_score(sample, parameters), _TEST_PARAMETERS)
    key = restrict, repr(of_tests)
    if key in sample.skeletons:
        skeleton, borrowed = sample.skeletons[key]
    else:
        start = time.perf_counter()
        method, _, backtracking = restrict.partition("-")
        skeleton = sample.in_r.restrict(method, bool(backtracking), of_tests)
        sample.skeletons[key] = skeleton, time.perf_counter() - start
        borrowed = 0.0
    return Learned(sample.in_r.learn(search, of_search, skeleton), skeleton, borrowed)


def _with_score(sample: Sample, parameters: dict[str, Any]) -> dict[str, Any]:
    """A study's score is put in bnlearn's words. Any other is bnlearn's own."""
    others = dict(parameters)
    score = others.pop("score", _studys_score(sample, sample.in_r.has_measurements))
    if score == "bdeu":
        return {"score": "bde", "iss": 10} | others
    return others if score == "bic" else parameters  # bnlearn's default is the BIC for the table's type


def _studys_score(sample: Sample, has_measurements: bool) -> str:
    return "bic" if has_measurements else sample.score


def _score_asked_for(sample: Sample, parameters: dict[str, Any], has_measurements: bool) -> tuple[Any, dict[str, Any]]:
    """As a `scoring_method`, where "bic" is the BIC for the table's type. Also gives the other parameters."""
    scores, others = _parted(parameters, ("score", "scoring_method"))
    if len(scores) > 1:
        raise ValueError("give score or scoring_method, not both")
    score = next(iter(scores.values()), _studys_score(sample, has_measurements))
    return "bic" if score is None else score, others


def _parted(parameters: dict[str, Any], names: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those with these names, and the others."""
    named = {name: parameters[name] for name in names if name in parameters}
    return named, {name: value for name, value in parameters.items() if name not in names}


def pc_stable(sample: Sample, /, **parameters: Any) -> Learned:
    return Learned(sample.in_r.learn("pc.stable", parameters), is_pdag=True)


def ours(cls: type[COS | PERM], sample: Sample, /, **parameters: Any) -> Learned:
    score, options = _score_asked_for(sample, parameters, not sample.has_only_categories)
    learner = cls(sample.with_time, sample.states)
    defaults: dict[str, Any] = {"scoring_method": score, **sample.time_options, **_QUIET}
    graph = learner.estimate(**(defaults | options))
    allowed = nx.restricted_view(learner.result_.super_structure, _latents(graph), [])
    return _from_graph(graph)._replace(super_structure=list(allowed.edges))


def ours_auto(cls: type[COS | PERM], sample: Sample, /, **options: Any) -> Learned:
    if options.keys() & {"score", "scoring_method"}:
        raise ValueError(f'its score is "auto". For another, use {cls.__name__.lower()}')
    return ours(cls, sample, score="auto", **options)


def ours_analyze(sample: Sample, /, **options: Any) -> Learned:
    edges = analyze(sample.with_time, state_names=sample.states, **(sample.time_options | _QUIET | options)).edges
    edges["from"] = [(tail, -lag) if lag else tail for tail, lag in zip(edges["from"], edges["lag"], strict=True)]
    arcs = {relation: list(zip(own["from"], own["to"], strict=True)) for relation, own in edges.groupby("relation")}
    return _from_pag(arcs.get("cause", []), arcs.get("cause or confounded", []), arcs.get("open", []))


def boss_fci(sample: Sample, /, alpha: float = 0.01, penalty_discount: float = 2.0, depth: int = -1) -> Learned:
    """It takes only numbers, so a table with categories goes in as normal scores."""
    if sample.data.isna().any(axis=None):
        raise ValueError("BOSS-FCI takes no gaps")  # it would give an empty graph
    from tetrad_port import TetradPort

    data = sample.as_normal_scores().data if sample.states else sample.data
    names = {f"V{place}": name for place, name in enumerate(data)}  # its edges come as text
    pag = TetradPort().run_boss_fci(data.set_axis(names, axis=1), alpha, penalty_discount, depth)[1]
    kinds = ("directed_edges", "partially_oriented_edges", "circle_edges", "undirected_edges")
    causes, arrows, circles, lines = ([(names[tail], names[head]) for tail, head in pag[kind]] for kind in kinds)
    return _from_pag(causes, arrows, [*circles, *lines])


def _from_pag(causes: Arcs, other_arrows: Arcs, open_edges: Arcs) -> Learned:
    """Its direct edges, which are all but the confounded ones."""
    arcs = [*causes, *other_arrows, *open_edges, *((head, tail) for tail, head in open_edges)]
    return Learned(arcs, is_pdag=True, causes=causes)


def flop(sample: Sample, /, lambda_bic: float = 2.0, restarts: int = 0) -> Learned:
    import flopsearch

    if sample.states:
        raise ValueError("FLOP takes only measurements")
    names = list(sample.data)
    marks = flopsearch.flop(np.ascontiguousarray(sample.data), lambda_bic, restarts=restarts)
    return Learned([(names[tail], names[head]) for tail, head in np.argwhere(marks)], is_pdag=True)


def on_normal_scores(learn: Callable[..., Learned], sample: Sample, /, **parameters: Any) -> Learned:
    return learn(sample.as_normal_scores(), **parameters)


def paper_search(cls: type[COS | PERM], method: str, refine: bool, sample: Sample) -> Learned:
    return ours(cls, sample, scoring_method="bic-d", super_structure="mmpc", ci_test="mi", method=method, refine=refine)


def paper_os(sample: Sample) -> Learned:
    """The paper gives its unconstrained search the true network's largest indegree."""
    options: dict[str, Any] = {"super_structure": "complete", "method": "dp", "max_indegree": sample.true_indegree}
    return Learned(ours(COS, sample, scoring_method="bic-d", **options).arcs)


def paper_hc(sample: Sample) -> Learned:
    return Learned(list(hill_climb(sample.data, "bic-d", state_names=sample.states, **_QUIET).dag.edges))


def paper_mmhc(refine: bool, sample: Sample) -> Learned:
    shared = {"state_names": sample.states, **_QUIET}
    skeleton = learn_super_structure(sample.data, "mmpc", scoring_method="bic", ci_test="mi", rule="both", **shared)
    result = hill_climb(sample.data, "bic-d", super_structure=skeleton, refine=refine, **shared)
    return Learned(list(result.dag.edges), list(skeleton.edges))


def pgmpy_hc(sample: Sample, /, **parameters: Any) -> Learned:
    has_measurements = not sample.data.select_dtypes(float).empty
    score, others = _score_asked_for(sample, parameters, has_measurements)
    if score == "bdeu" and has_measurements:
        raise ValueError("BDeu takes only categories")
    if score in SCORES and not has_measurements:  # pgmpy would take whole numbers for measurements
        score = (BDeu if score == "bdeu" else BIC)(sample.data)
    elif score == "bic":
        score = None  # pgmpy then chooses the BIC for the table's type
    defaults = {"scoring_method": score, "return_type": "dag", "show_progress": False}
    return users(HillClimbSearch, sample, **(defaults | others))


def pgmpy_pc(sample: Sample, /, **parameters: Any) -> Learned:
    return users(PC, sample, **(_QUIET | parameters))


def users(learner: Any, sample: Sample, /, **parameters: Any) -> Learned:
    """A function of the table, or an estimator in the style of `pgmpy.causal_discovery`, as a class or an instance."""
    data = sample.data.copy()
    if hasattr(learner, "fit"):
        estimator: Any = learner(**parameters) if inspect.isclass(learner) else clone(learner).set_params(**parameters)
        graph = estimator.fit(data).causal_graph_
    else:
        graph = learner(data, **parameters)
    if isinstance(graph, np.ndarray | pd.DataFrame):
        arcs = arcs_of_matrix(graph, list(sample.data))
        has_open_edges = len(marks_of(arcs)) < len(arcs)
        is_pdag = has_open_edges and all(tail != head for tail, head in arcs)
        return Learned(arcs, is_pdag=True) if is_pdag else _from_graph(nx.DiGraph(arcs))
    if not isinstance(graph, nx.DiGraph):
        raise ValueError(
            f"the method must return a pgmpy DAG or PDAG, or an adjacency matrix, not this {type(graph).__name__}"
        )
    if unknown := [node for node in graph if node not in sample.data and node not in _latents(graph)]:
        raise ValueError(f"the method's graph has nodes that are not columns: {unknown[:5]}")
    return _from_graph(graph)


def _latents(graph: nx.DiGraph) -> set[Any]:
    return set(getattr(graph, "latents", ()))


def _from_graph(graph: nx.DiGraph) -> Learned:
    """Without its arcs at any hidden causes."""
    latents = _latents(graph)
    arcs = [arc for arc in graph.edges if latents.isdisjoint(arc)]
    if isinstance(graph, PDAG) and not nx.number_of_selfloops(graph):
        return Learned(arcs, is_pdag=True)
    if not nx.is_directed_acyclic_graph(graph):
        cycle = " -> ".join(repr(tail) for tail, _ in nx.find_cycle(graph))
        raise ValueError(
            f"the method's graph has a cycle through {cycle}. "
            "To leave edges open, return a pgmpy PDAG, or a matrix that has them both ways"
        )
    return Learned(arcs)
