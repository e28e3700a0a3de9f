"""Edge confidence: learn again on resampled rows, and count what recurs."""

import inspect
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import joblib
import networkx as nx
import numpy as np
import pandas as pd
from pgmpy import config
from pgmpy.base import DAG
from tqdm.auto import tqdm

from .._core.messages import require_choice, warn
from .._data.constraints import OneWay
from .._data.edges import pair_matrix, undirected_graph
from .._data.table import StateNames, as_frame
from .._graphs.consensus import Tally
from .._graphs.equivalence import compelled_arcs
from .._graphs.result import drawing_or_text
from .._statistics.objects import OBJECT_OPTIONS, Recipe
from . import pipeline as _pipeline
from .options import Options, RandomState, is_number, require, seed_of


@dataclass(frozen=True, eq=False, repr=False)
class Confidence:
    """What `bootstrap` found.

    Attributes
    ----------
    strengths : pandas.DataFrame
        A row for each edge that was ever found, strongest first. `strength` is the share of replicates that have it.
        `direction` is the share of those in which it points from `from` to `to`, an undirected edge counting half.
    threshold : float
        The given or estimated one.
    consensus : pgmpy.base.DAG
        The edges that are stronger than the threshold, or in every replicate.
    n_replicates : int
    """

    strengths: pd.DataFrame
    threshold: float
    consensus: DAG
    n_replicates: int
    _one_way: OneWay = field(default_factory=OneWay)

    def __repr__(self) -> str:
        return (
            f"<Confidence: {len(self.strengths):,} edges in {self.n_replicates:,} replicates; "
            f"{self.consensus.number_of_edges():,} in the consensus at a threshold of {self.threshold:.3g}>"
        )

    _repr_mimebundle_ = drawing_or_text


def bootstrap(
    learner: Any,
    data: pd.DataFrame,
    n_replicates: int = 200,
    *,
    threshold: float | None = None,
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
    show_progress: bool = True,
    **options: Any,
) -> Confidence:
    """How often each edge, and each direction, recurs when the network is learned from resampled rows.

    Parameters
    ----------
    learner : COS or PERM, of either style
        The class, or an instance, which brings its options: those of its constructor or of its last `estimate`.
        The three options that `bootstrap` has too are replaced.
    threshold : float, optional
        The strength that an edge of the consensus must exceed. By default estimated (Scutari and Nagarajan 2013).
    n_jobs : int
        joblib's workers, each of which learns on one thread. `joblib.parallel_config` chooses the backend.
    random_state : int, NumPy Generator or RandomState, or None
        Seeds the resamples and their searches. The result does not depend on the workers.
    **options
        Options of the learner, in place of its own. `time_limit` holds for each replicate.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy_superstructure import PERM
    >>> bootstrap(PERM, pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30}), 20, n_jobs=1).strengths
       from   to  strength  direction
    0  ward  icu       1.0        0.5
    """
    require(
        "n_replicates", n_replicates, is_number(n_replicates, Integral) and n_replicates > 0, "a whole number from 1"
    )
    is_share = threshold is None or (is_number(threshold, Real) and 0 <= threshold <= 1)
    require("threshold", threshold, is_share, "a number from 0 to 1, or None")
    running = {"n_jobs": n_jobs, "random_state": random_state, "show_progress": show_progress}
    name, state_names, settings = _unpacked(learner, options | running)
    _pipeline.check(name, settings)
    data = as_frame(data)
    return resample(name, _pipeline.read_input(data, state_names, settings), data, n_replicates, threshold)


def resample(
    learner: str, given: _pipeline.Input, data: pd.DataFrame, n_replicates: int, threshold: float | None = None
) -> Confidence:
    job, names, options = _Job.of(learner, given, data), given.table.names, given.options
    tally, cautions = Tally(names), Counter[str]()
    seeds = np.random.SeedSequence(seed_of(options.random_state)).spawn(n_replicates)
    # The multiprocessing backend hands over results only at the end.
    is_lazy = getattr(joblib.parallel.get_active_backend()[0], "supports_return_generator", False)
    replicates = joblib.Parallel(options.n_jobs, return_as="generator" if is_lazy else "list")(
        map(joblib.delayed(_replicate), [job] * len(seeds), seeds)
    )
    hidden = not (options.show_progress and config.SHOW_PROGRESS)
    for directed, undirected, its_cautions in tqdm(
        replicates, "Bootstrap", n_replicates, leave=False, disable=hidden, unit=" replicates", delay=1
    ):
        tally.add(directed, undirected)
        cautions.update(its_cautions)
    for caution, count in cautions.items():
        warn(f"In {count:,} of {n_replicates:,} replicates: {caution}")
    threshold = tally.threshold() if threshold is None else float(threshold)
    consensus = tally.consensus(threshold, options.max_indegree)
    return Confidence(tally.strengths(), threshold, consensus, n_replicates, given.constraints.one_way(names))


def _unpacked(learner: Any, overrides: dict[str, Any]) -> tuple[str, StateNames | None, Options]:
    if not hasattr(learner, "_learner"):
        raise TypeError(f"learner must be this package's COS or PERM, as a class or an instance, not {learner!r}.")
    names = [option.name for option in fields(Options)]
    for name in overrides:
        require_choice("The option", name, names)
    own = learner if isinstance(learner, Options) else getattr(learner, "_options", Options())
    options = Options(**({name: getattr(own, name) for name in names} | overrides))
    return learner._learner, getattr(learner, "_declared_states", None), options


class _Job(NamedTuple):
    learner: str
    given: _pipeline.Input
    recipes: dict[str, Recipe]
    frame: pd.DataFrame | None  # the table's rows, where a recipe needs them

    @classmethod
    def of(cls, learner: str, given: _pipeline.Input, data: pd.DataFrame) -> "_Job":
        """Columns are typed once, so a state that a resample lacks still counts, as in bnlearn."""
        recipes = {}
        options = replace(given.options, n_jobs=1, show_progress=False, expert_knowledge=None)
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
    with _pipeline.runtime_for(options) as runtime:
        given = job.given._replace(table=table.with_rows(rows), options=options)
        result, cautions = _pipeline.search(job.learner, given, runtime)
    if runtime.was_interrupted:
        raise KeyboardInterrupt
    number = {name: v for v, name in enumerate(table.names)}
    compelled = compelled_arcs(result.dag, result._one_way.among(result.dag))
    arcs: dict[bool, list[Any]] = {True: [], False: []}
    for u, v in nx.edges(result.dag):
        arcs[(u, v) in compelled].append((number[u], number[v]))
    return arcs[True], arcs[False], cautions
