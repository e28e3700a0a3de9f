"""The learners that a study can name."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.causal_discovery import HillClimbSearch
from pgmpy.structure_score import BIC, BDeu
from scipy import special

from pgmpy_superstructure import COS, PERM, hill_climb, learn_super_structure

from ._bnlearn import Arcs, Bnlearn

SCORES = {"bdeu": "bdeu", "bic": "bic-d"}
_QUIET: dict[str, Any] = {"n_jobs": 1, "show_progress": False}


@dataclass
class Sample:
    """What a method is given."""

    data: pd.DataFrame
    score: str
    true_indegree: int | None = None
    skeletons: dict[str, tuple[Arcs, float]] = field(default_factory=dict)

    @cached_property
    def states(self) -> dict[Any, list[Any]]:
        return {name: series.cat.categories.tolist() for name, series in self.data.select_dtypes("category").items()}

    def as_normal_scores(self) -> "Sample":
        """Every column as the normal scores of its ranks, which is how a Gaussian learner can take any of them."""
        numbers = self.data.apply(lambda cells: cells.cat.codes if cells.name in self.states else cells)
        shares = numbers.mask(self.data.isna()).rank() / (self.data.count() + 1)
        return Sample(shares.apply(special.ndtri), self.score)

    @cached_property
    def in_r(self) -> Bnlearn:
        return Bnlearn(self.data)


class Learned(NamedTuple):
    arcs: Arcs
    super_structure: Arcs | None = None
    borrowed_seconds: float = 0.0  # what an earlier method spent on the skeleton that they share
    is_cpdag: bool = False


class Method(NamedTuple):
    learn: Callable[[Sample], Learned]
    needs_r: bool = False
    skeleton: str = ""  # methods with the same one run together


def _bnlearn(search: str, sample: Sample) -> Learned:
    return Learned(sample.in_r.maximize(search, sample.score))


def _hybrid(search: str, restrict: str, sample: Sample) -> Learned:
    if restrict in sample.skeletons:
        skeleton, borrowed = sample.skeletons[restrict]
    else:
        start, (method, _, backtracking) = time.perf_counter(), restrict.partition("-")
        skeleton, borrowed = sample.in_r.restrict(method, bool(backtracking)), 0.0
        sample.skeletons[restrict] = skeleton, time.perf_counter() - start
    return Learned(sample.in_r.maximize(search, sample.score, skeleton), skeleton, borrowed)


def _ours(cls: type[COS | PERM], sample: Sample, **options: Any) -> Learned:
    learner = cls(sample.data, sample.states)
    score = SCORES[sample.score] if len(sample.states) == sample.data.shape[1] else None
    missing = "keep" if sample.data.isna().any(axis=None) else "error"
    dag = learner.estimate(**{"scoring_method": score, "missing": missing, **options, **_QUIET})
    return Learned(list(dag.edges), list(learner.result_.super_structure.edges))


def _pc_stable(sample: Sample) -> Learned:
    return Learned(sample.in_r.pc_stable(), is_cpdag=True)


def _flop(restarts: int, sample: Sample) -> Learned:
    import flopsearch

    if sample.states:
        raise ValueError("FLOP takes only measurements")
    names, marks = list(sample.data), flopsearch.flop(np.ascontiguousarray(sample.data), 2.0, restarts=restarts)
    return Learned([(names[tail], names[head]) for tail, head in np.argwhere(marks)], is_cpdag=True)


def _on_normal_scores(learn: Callable[[Sample], Learned], sample: Sample) -> Learned:
    return learn(sample.as_normal_scores())


def _paper_search(cls: type[COS | PERM], method: str, refine: bool, sample: Sample) -> Learned:
    return _ours(
        cls, sample, scoring_method="bic-d", super_structure="mmpc", ci_test="mi", method=method, refine=refine
    )


def _paper_os(sample: Sample) -> Learned:
    """The paper gives its unconstrained search the true network's largest indegree."""
    options = {"super_structure": "complete", "method": "dp", "max_indegree": sample.true_indegree}
    return Learned(_ours(COS, sample, scoring_method="bic-d", **options).arcs)


def _paper_hc(sample: Sample) -> Learned:
    return Learned(list(hill_climb(sample.data, "bic-d", state_names=sample.states, **_QUIET).dag.edges))


def _paper_mmhc(refine: bool, sample: Sample) -> Learned:
    shared = {"state_names": sample.states, **_QUIET}
    skeleton = learn_super_structure(sample.data, "mmpc", ci_test="mi", rule="both", **shared)
    result = hill_climb(sample.data, "bic-d", super_structure=skeleton, refine=refine, **shared)
    return Learned(list(result.dag.edges), list(skeleton.edges))


def _pgmpy_hc(sample: Sample) -> Learned:
    score = (BDeu if sample.score == "bdeu" else BIC)(sample.data)
    search = HillClimbSearch(scoring_method=score, return_type="dag", show_progress=False)
    return Learned(list(search.fit(sample.data).causal_graph_.edges))


def _users(learner: Callable[[pd.DataFrame], nx.DiGraph], sample: Sample) -> Learned:
    dag = learner(sample.data.copy())
    if not isinstance(dag, nx.DiGraph) or not nx.is_directed_acyclic_graph(dag):
        raise ValueError(f"the method must return a DAG, not this {type(dag).__name__}")
    if unknown := [node for node in dag if node not in sample.data]:
        raise ValueError(f"the method's DAG has nodes that are not columns: {unknown[:5]}")
    return Learned(list(dag.edges))


HYBRIDS = {
    f"{search}+{restrict}": Method(partial(_hybrid, search, restrict), needs_r=True, skeleton=restrict)
    for suffix in ("", "-backtracking")
    for search in ("hc", "tabu")
    for restrict in (f"{name}{suffix}" for name in ("gs", "fast.iamb", "mmpc", "si.hiton.pc"))
}
PAPER_METHODS = {
    "paper-os": Method(_paper_os),
    "paper-cos": Method(partial(_paper_search, COS, "dp", False)),
    "paper-cos+": Method(partial(_paper_search, COS, "dp", True)),
    "paper-perm": Method(partial(_paper_search, PERM, "swap", False)),
    "paper-perm+": Method(partial(_paper_search, PERM, "swap", True)),
    "paper-mmhc": Method(partial(_paper_mmhc, False)),
    "paper-mmhc+": Method(partial(_paper_mmhc, True)),
    "paper-hc": Method(_paper_hc),
}
BUILT_IN = {
    **HYBRIDS,
    **{
        search: Method(partial(_bnlearn, search), needs_r=True)
        for search in ("hc", "tabu", "mmhc", "h2pc", "structural.em")
    },
    "pc.stable": Method(_pc_stable, needs_r=True),
    "flop": Method(partial(_flop, 0)),
    "flop-20": Method(partial(_flop, 20)),
    "flop-normal-scores": Method(partial(_on_normal_scores, partial(_flop, 0))),
    "tabu-normal-scores": Method(partial(_on_normal_scores, partial(_bnlearn, "tabu")), needs_r=True),
    "cos-auto": Method(partial(_ours, COS, scoring_method="auto")),
    "perm-auto": Method(partial(_ours, PERM, scoring_method="auto")),
    "pgmpy-hc": Method(_pgmpy_hc),
    "cos": Method(partial(_ours, COS)),
    "perm": Method(partial(_ours, PERM)),
    **PAPER_METHODS,
}


def resolve(method: str | Callable[[pd.DataFrame], nx.DiGraph]) -> Method:
    if callable(method):
        return Method(partial(_users, method))
    if method not in BUILT_IN:
        raise ValueError(f"No method is named {method!r}. Give a callable, or one of: {', '.join(BUILT_IN)}.")
    return BUILT_IN[method]


def require_score(score: str) -> None:
    if score not in SCORES:
        raise ValueError(f"score={score!r} is not known. Choose one of: {', '.join(SCORES)}.")


def run_method(method: str, data: pd.DataFrame, score: str = "bdeu") -> DAG:
    """Run one named method in this process, on a table whose columns are all taken as categories."""
    require_score(score)
    dag = DAG()
    dag.add_nodes_from(data.columns)
    dag.add_edges_from(resolve(method).learn(Sample(data.astype("category"), score)).arcs)
    return dag
