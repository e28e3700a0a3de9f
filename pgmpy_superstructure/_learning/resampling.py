"""Learn on resampled rows, on joblib's workers."""

import contextlib
import inspect
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.messages import warn
from .._core.seeds import seed_of
from .._data.edges import pair_matrix, undirected_graph
from .._data.interventions import regimes_of
from .._data.table import Table
from .._data.units import drawn_units
from .._graphs.confidence import Averaging, Confidence
from .._graphs.consensus import CLEAR_DIRECTION, NumberedArc, Tally, Vote
from .._graphs.equivalence import Arc, compelled_arcs
from .._graphs.result import Learned
from .._statistics.objects import OBJECT_OPTIONS, Recipe
from .._statistics.selection import is_auto
from . import pipeline
from .parallel import in_parallel
from .preparation import Input, TooFewRows, in_own_order, on_own_scales, origin_for, runtime_for

_DISTINCT_SHARE = 0.632  # of the rows, in a subsample: as many as a bootstrap sample holds
_FEWEST_ROWS = 3  # that a Gaussian score takes
_SHARE_OF_PENALTY = 0.8  # a subsample has less evidence; at this share it finds about as many edges as all rows do
_NEARLY_CERTAIN = 0.999  # the prior probability of a strong edge; it outweighs a coefficient, but no large table


def resample(
    learner: str, given: Input, data: pd.DataFrame, n_replicates: int, threshold: float | None = None
) -> Confidence:
    return resample_with_graphs(learner, given, data, n_replicates, threshold)[0]


def resample_with_graphs(
    learner: str, given: Input, data: pd.DataFrame, n_replicates: int, threshold: float | None = None
) -> tuple[Confidence, list[Learned]]:
    """With each replicate's graph, for what else is to be measured on it."""
    table = given.table
    options = given.options
    job = _Job.of(learner, given, data)
    tally = Tally(table.names, table.schema, table.n_rows)
    cautions = Counter[str]()
    *seeds, last_seed = np.random.SeedSequence(seed_of(options.random_state)).spawn(n_replicates + 1)
    tasks = [(job, seed) for seed in seeds]
    replicates = in_parallel(_replicate, tasks, options, "Bootstrap", "replicates")
    for replicate in replicates:
        tally.add(replicate.directed, replicate.undirected)
        cautions.update(replicate.cautions)
    for caution, count in cautions.items():
        warn(f"In {count:,} of {n_replicates:,} replicates: {caution}")

    is_searched = threshold is None and is_auto(options.scoring_method)
    threshold = tally.threshold() if threshold is None else float(threshold)
    searched = _search_among(tally.votes(), threshold, given, last_seed) if is_searched else None
    one_way = given.constraints.one_way(table.names)._replace(by_experiment=_clear_by_experiment(tally.votes(), table))
    averaging = Averaging(tally, options.max_indegree, origin_for(on_own_scales(in_own_order(given)), []), one_way)
    consensus = averaging.consensus(threshold, searched)
    confidence = Confidence(tally.strengths(), threshold, consensus, n_replicates, one_way, averaging)
    return confidence, [replicate.graph for replicate in replicates]


def _search_among(
    votes: list[Vote], threshold: float, given: Input, seed: np.random.SeedSequence
) -> list[NumberedArc] | None:
    """The best graph for all rows that is led by the votes. None if time ran out.

    Where two edges can stand in for one another they split the vote, and both may miss the threshold. A model with
    neither predicts worse than any replicate. And a large table may need more rows than most subsamples give it. So
    any edge that a replicate found may join, if it earns its place.
    """
    names = given.table.names
    own_prior = given.options.structure_prior
    prior = dict(own_prior) if isinstance(own_prior, Mapping) else {}
    edges = []
    for vote in votes:
        tail, head = names[vote.tail], names[vote.head]
        if vote.passes(threshold):
            prior[tail, head] = _NEARLY_CERTAIN
            if vote.may_turn:
                prior[head, tail] = _NEARLY_CERTAIN
        elif own_prior == "uniform":
            prior[tail, head] = prior[head, tail] = 0.5
        edges.append((tail, head))
    options = replace(
        given.options,
        structure_prior=prior,
        super_structure=edges,
        method="auto",
        refine=False,
        random_state=np.random.default_rng(seed),
    )
    table = replace(given.table, refuses_exact_fits=False)  # what the replicates accepted is not refused now
    with runtime_for(options) as runtime:
        dag = pipeline.search("perm", given._replace(table=table, options=options), runtime)[0].dag
    return None if runtime.timed_out else _numbered(dag.edges, table)


def _numbered(arcs: Iterable[Arc], table: Table) -> list[NumberedArc]:
    variables = table.schema.variables
    return [(variables[tail], variables[head]) for tail, head in arcs]


def _clear_by_experiment(votes: list[Vote], table: Table) -> frozenset[Arc]:
    """The arcs whose ends were set in different rows, and whose direction the replicates agree on."""
    if table.fixed is None:
        return frozenset()
    regimes = regimes_of(table.fixed)
    clear = [vote for vote in votes if vote.direction >= CLEAR_DIRECTION and regimes[vote.tail] != regimes[vote.head]]
    return frozenset((table.names[vote.tail], table.names[vote.head]) for vote in clear)


class _Replicate(NamedTuple):
    directed: list[NumberedArc]  # the arcs that its equivalence class shares
    undirected: list[NumberedArc]  # the others
    cautions: list[str]
    graph: Learned


class _Job(NamedTuple):
    learner: str
    given: Input
    recipes: dict[str, Recipe]
    frame: pd.DataFrame | None  # the table's rows, where a recipe needs them

    @classmethod
    def of(cls, learner: str, given: Input, data: pd.DataFrame) -> "_Job":
        """Columns are typed once, so a state that a resample lacks still counts, as in bnlearn."""
        recipes = {}
        options = replace(given.options, n_jobs=1, show_progress=False, expert_knowledge=None, interventions=None)
        if not isinstance(options.super_structure, str):
            edges = pair_matrix("super_structure", options.super_structure, given.table.names)
            options.super_structure = list(undirected_graph(edges, given.table.names).edges)
        for option in OBJECT_OPTIONS:
            supplied = getattr(options, option)
            takes_data = inspect.isroutine(supplied) and "data" in inspect.signature(supplied).parameters
            if not (supplied is None or isinstance(supplied, str) or takes_data):
                recipes[option] = Recipe.of(option, supplied, "a resample")
                setattr(options, option, None)
        frame = None
        if recipes:
            frame = data.dropna() if options.missing == "drop" else data
        return cls(learner, given._replace(options=options, experiment=None), recipes, frame)


def _replicate(job: _Job, seed: np.random.SeedSequence) -> _Replicate:
    """A row drawn twice looks like dependence (Steck and Jaakkola 2003), most of all in a thin table. So "auto" draws
    no row twice. Other scores get the plain bootstrap, as in bnlearn."""
    rng = np.random.default_rng(seed)
    table = job.given.table
    if is_auto(job.given.options.scoring_method):
        with contextlib.suppress(TooFewRows):  # a bootstrap sample is larger
            return _learn_on(job, _subsample(table, rng), _SHARE_OF_PENALTY, rng)
    return _learn_on(job, _bootstrap_sample(table, rng), 1.0, rng)


def _subsample(table: Table, rng: np.random.Generator) -> np.ndarray:
    size = max(_FEWEST_ROWS, round(_DISTINCT_SHARE * table.n_units))
    if table.units is None:
        return np.sort(rng.permutation(table.n_rows)[:size])
    return drawn_units(table.units, size, with_replacement=False, rng=rng)


def _bootstrap_sample(table: Table, rng: np.random.Generator) -> np.ndarray:
    if table.units is None:
        return rng.integers(table.n_rows, size=table.n_rows)
    return drawn_units(table.units, table.n_units, with_replacement=True, rng=rng)


def _learn_on(job: _Job, rows: np.ndarray, share_of_penalty: float, rng: np.random.Generator) -> _Replicate:
    table = job.given.table.with_rows(rows).charging(share_of_penalty)
    options = replace(job.given.options, random_state=int(rng.integers(2**63)))
    if job.frame is not None:
        frame = job.frame.iloc[rows].reset_index(drop=True)
        for option, recipe in job.recipes.items():
            setattr(options, option, recipe.on(frame))
    with runtime_for(options) as runtime:
        result, cautions = pipeline.search(job.learner, job.given._replace(table=table, options=options), runtime)
    if runtime.was_interrupted:
        raise KeyboardInterrupt
    graph = Learned.of(result)
    compelled = compelled_arcs(result.dag, graph.known)
    directed = [arc for arc in result.dag.edges if arc in compelled]
    undirected = [arc for arc in result.dag.edges if arc not in compelled]
    return _Replicate(_numbered(directed, table), _numbered(undirected, table), cautions, graph)
