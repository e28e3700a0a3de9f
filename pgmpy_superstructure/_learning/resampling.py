"""Learn on resampled rows, on joblib's workers."""

import inspect
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from .._core.messages import warn
from .._core.seeds import seed_of
from .._data.edges import pair_matrix, undirected_graph
from .._graphs.confidence import Confidence
from .._graphs.consensus import Tally
from .._graphs.equivalence import compelled_arcs
from .._graphs.origin import remember
from .._statistics.objects import OBJECT_OPTIONS, Recipe
from .._statistics.selection import is_auto
from . import pipeline
from .parallel import in_parallel
from .preparation import Input, runtime_for


def resample(
    learner: str, given: Input, data: pd.DataFrame, n_replicates: int, threshold: float | None = None
) -> Confidence:
    job, names, options = _Job.of(learner, given, data), given.table.names, given.options
    tally, cautions = Tally(names), Counter[str]()
    seeds = np.random.SeedSequence(seed_of(options.random_state)).spawn(n_replicates)
    tasks = [(job, seed) for seed in seeds]
    for directed, undirected, its_cautions in in_parallel(_replicate, tasks, options, "Bootstrap", "replicates"):
        tally.add(directed, undirected)
        cautions.update(its_cautions)
    for caution, count in cautions.items():
        warn(f"In {count:,} of {n_replicates:,} replicates: {caution}")
    threshold = tally.threshold() if threshold is None else float(threshold)
    consensus = tally.consensus(threshold, options.max_indegree)
    remember(consensus, one_way := given.constraints.one_way(names), given.table, is_auto(options.scoring_method))
    return Confidence(tally.strengths(), threshold, consensus, n_replicates, one_way)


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
        frame = None if not recipes else data.dropna() if options.missing == "drop" else data
        return cls(learner, given._replace(options=options), recipes, frame)


def _replicate(job: _Job, seed: np.random.SeedSequence) -> tuple[list[Any], list[Any], list[str]]:
    """The directed and the undirected edges of one resample's equivalence class, and its cautions."""
    rng, table = np.random.default_rng(seed), job.given.table
    rows = rng.integers(table.n_rows, size=table.n_rows)
    options = replace(job.given.options, random_state=int(rng.integers(2**63)))
    if job.frame is not None:
        frame = job.frame.iloc[rows].reset_index(drop=True)
        for option, recipe in job.recipes.items():
            setattr(options, option, recipe.on(frame))
    with runtime_for(options) as runtime:
        given = job.given._replace(table=table.with_rows(rows), options=options)
        result, cautions = pipeline.search(job.learner, given, runtime)
    if runtime.was_interrupted:
        raise KeyboardInterrupt
    number = {name: v for v, name in enumerate(table.names)}
    compelled = compelled_arcs(result.dag, result._one_way.among(result.dag))
    arcs: dict[bool, list[Any]] = {True: [], False: []}
    for u, v in nx.edges(result.dag):
        arcs[(u, v) in compelled].append((number[u], number[v]))
    return arcs[True], arcs[False], cautions
