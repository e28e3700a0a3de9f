"""Learn on resampled rows, on joblib's workers.

The first few replicates, the *pilots*, search from nothing. Each of the others *follows* one of them: it takes the
pilot's guide, which lists the families that are worth scoring, and the pilot's draws for the gaps. It then scores and
searches on its own rows. No replicate sees the graph of the whole table, which would favour that graph's edges.
"""

import contextlib
import inspect
import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.constants import NONE
from .._core.notices import Notice
from .._core.pgmpy_api import Arc
from .._core.progress import Stage
from .._network.graphs.learned import reversible_arcs
from .._network.graphs.result import LearnedArcs
from .._scores.objects import OBJECT_OPTIONS, Blueprint
from .._search.candidates.guide import Guide
from .._table.clusters import drawn_clusters
from .._table.edge_matrices import pair_matrix, undirected_graph
from .._table.table import Table
from . import pipeline
from .input import Input
from .option_checks import changed_test_options
from .parallel import in_parallel
from .preparation import TooFewRows

_DISTINCT_SHARE = 0.632  # of the rows, in a subsample: as many as a bootstrap sample holds
_FEWEST_ROWS = 3  # that a Gaussian score takes
_SHARE_OF_PENALTY = 0.8  # a subsample has less evidence; at this share it finds about as many edges as all rows do
_STAND_INS = {"scoring_method": "bic", "ci_test": None}  # until a blueprint is built. An object is resampled as BIC is

# With fewer pilots, the chance edges of each show in the strengths. More pilots take longer.
_REPLICATES_FOR_TWO_PILOTS = 25  # the pilots grow with the square root of the replicates
_MORE_PILOTS_IF_ALL_BLANK = 5  # times as many, since a pilot's draws tie its followers more closely than its guide does
_WORK_OF_A_PILOT = 4  # in followers, for the time left
_MOST_PARENTS_TO_GUIDE = 2  # on average, in the graph of a plain bootstrap sample


class _Lead(NamedTuple):
    """What a pilot passes on."""

    guide: Guide | None = None
    completed: Table | None = None  # the whole table, with draws in its gaps


class Replicate(NamedTuple):
    directed: list[Arc]  # the arcs that its equivalence class shares
    undirected: list[Arc]  # the others
    cautions: list[Notice]
    graph: LearnedArcs
    lead: _Lead  # empty, unless it is a pilot that finished in time


class _Job(NamedTuple):
    given: Input
    blueprints: dict[str, Blueprint]
    frame: pd.DataFrame | None  # the table's rows, where a blueprint needs them

    @classmethod
    def of(cls, given: Input, data: pd.DataFrame) -> "_Job":
        """Columns are typed once, so a state that a resample lacks still counts, as in bnlearn."""
        blueprints = {}
        recipe = replace(given.recipe, n_jobs=1, show_progress=False, interventions=None)
        if recipe.named_super_structure is None:
            edges = pair_matrix("super_structure", recipe.super_structure, given.table.names)
            recipe.super_structure = list(undirected_graph(edges, given.table.names).edges)
        for option in OBJECT_OPTIONS:
            supplied = getattr(recipe, option)
            takes_data = inspect.isroutine(supplied) and "data" in inspect.signature(supplied).parameters
            if not (supplied is None or isinstance(supplied, str) or takes_data):
                blueprints[option] = Blueprint.of(option, supplied, "a resample")
                setattr(recipe, option, _STAND_INS[option])
        frame = data.loc[given.roles.is_kept(data, recipe.missing)] if blueprints else None
        return cls(pipeline.prepared(given._replace(recipe=recipe, experiment=None, unrolled=None)), blueprints, frame)


class Replicates:
    """Learns them in batches, the first of which has the pilots. `n_usual` is how many there will probably be."""

    def __init__(self, given: Input, data: pd.DataFrame, n_usual: int, stage: Stage) -> None:
        self._given = given
        self._job = _Job.of(given, data)
        self._n_pilots = min(n_usual, _n_pilots(n_usual, given.table))
        self._stage = stage
        self._leads: list[_Lead] = []
        self._n_followers = 0
        self._work_done = 0.0
        self._usual_work = self._n_pilots * _WORK_OF_A_PILOT + n_usual - self._n_pilots

    def learn(self, seeds: list[np.random.SeedSequence]) -> list[Replicate]:
        """One for each seed, but for those that the deadline of an analysis cut short."""
        pilots = []
        if not self._leads:
            pilots = self._finished([(self._job, seed, None) for seed in seeds[: self._n_pilots]], _WORK_OF_A_PILOT)
            seeds = seeds[self._n_pilots :]
            if not (seeds and pilots):
                return pilots
            self._leads = _leads_of(pilots, self._given)
        numbered = enumerate(seeds, self._n_followers)
        self._n_followers += len(seeds)
        tasks = [(self._job, seed, self._leads[number % len(self._leads)]) for number, seed in numbered]
        return pilots + self._finished(tasks, work_of_each=1)

    def _finished(self, tasks: list[tuple], work_of_each: float) -> list[Replicate]:
        before = self._work_done
        self._work_done += len(tasks) * work_of_each
        planned = max(1, self._work_done / self._usual_work)

        def reach(n_done: int) -> None:
            self._stage.reach((before + n_done * work_of_each) / self._usual_work, planned)

        return list(filter(None, in_parallel(_replicate, tasks, self._given.recipe, self._given.deadline, reach)))


def _n_pilots(n_replicates: int, table: Table) -> int:
    """An even number, so that two workers share them equally."""
    factor_for_gaps = 1 + _MORE_PILOTS_IF_ALL_BLANK * table.gaps().mean()
    n_pairs = round(math.sqrt(n_replicates / _REPLICATES_FOR_TWO_PILOTS) * factor_for_gaps)
    return 2 * max(1, n_pairs)


def _leads_of(pilots: list[Replicate], given: Input) -> list[_Lead]:
    """Each guide also gets the families of the other pilots' graphs."""
    leads = [pilot.lead for pilot in pilots]
    graphs = [lead.guide.graph for lead in leads if lead.guide is not None]
    if not _guides_suit(given, graphs):
        return [lead._replace(guide=None) for lead in leads]
    return [lead if lead.guide is None else lead._replace(guide=lead.guide.with_graphs(graphs)) for lead in leads]


def _guides_suit(given: Input, graphs: list[np.ndarray]) -> bool:
    """Guides are of no use in two cases.

    - Each replicate's own tests say where to search.
    - The plain bootstrap gives dense graphs. Their families mostly fit the rows that were drawn twice, so each sample
      has others.
    """
    recipe = given.recipe
    if recipe.named_super_structure == "mmpc" or (
        recipe.named_super_structure == "adaptive" and changed_test_options(recipe)
    ):
        return False
    most_arcs = _MOST_PARENTS_TO_GUIDE * np.count_nonzero(~given.table.constant)
    is_dense = any(np.count_nonzero(graph != NONE) > most_arcs for graph in graphs)
    return recipe.is_auto or not is_dense


def _replicate(job: _Job, seed: np.random.SeedSequence, lead: _Lead | None) -> Replicate | None:
    """With no lead, it is a pilot.

    A row drawn twice looks like dependence (Steck and Jaakkola 2003), most of all in a thin table. So "auto" draws
    no row twice. Other scores get the plain bootstrap, as in bnlearn.
    """
    if time.time() > job.given.deadline:
        return None
    rng = np.random.default_rng(seed)
    table = job.given.table
    if job.given.recipe.is_auto:
        with contextlib.suppress(TooFewRows):  # a bootstrap sample is larger
            return _learn_on(job, _subsample(table, rng), _SHARE_OF_PENALTY, rng, lead)
    return _learn_on(job, _bootstrap_sample(table, rng), 1.0, rng, lead)


def _subsample(table: Table, rng: np.random.Generator) -> np.ndarray:
    clusters = table.belong_together
    n_clusters = table.n_rows if clusters is None else len(np.unique(clusters))
    size = max(_FEWEST_ROWS, round(_DISTINCT_SHARE * n_clusters))
    if clusters is None:
        return np.sort(rng.permutation(table.n_rows)[:size])
    return drawn_clusters(clusters, size, with_replacement=False, rng=rng)


def _bootstrap_sample(table: Table, rng: np.random.Generator) -> np.ndarray:
    clusters = table.belong_together
    if clusters is None:
        return rng.integers(table.n_rows, size=table.n_rows)
    return drawn_clusters(clusters, len(np.unique(clusters)), with_replacement=True, rng=rng)


def _learn_on(
    job: _Job, rows: np.ndarray, share_of_penalty: float, rng: np.random.Generator, lead: _Lead | None
) -> Replicate | None:
    recipe = replace(job.given.recipe, random_state=int(rng.integers(2**63)))
    if job.frame is not None:
        frame = job.frame.iloc[rows].reset_index(drop=True)
        for option, blueprint in job.blueprints.items():
            setattr(recipe, option, blueprint.on(frame))
    # A hidden cause that these rows do not bear out becomes a constant, which takes no edge.
    supports = zip(job.given.table.causes.tolist(), job.given.supports, strict=True)
    unsupported = {
        v: 0 * job.given.table.values[v][rows] for v, own in supports if not own.holds_in(rows, share_of_penalty)
    }
    table = job.given.table.with_rows(rows).with_values(unsupported)
    given = job.given._replace(recipe=recipe).on_part(table, share_of_penalty)
    if lead is not None:
        given = given._replace(guide=lead.guide)
        if lead.completed is not None:
            given = given._replace(completed=lead.completed.with_rows(rows))
    with given.runtime() as runtime:
        result, cautions, guide, filling, *_ = pipeline.search(given, runtime)
    if runtime.was_interrupted:
        raise KeyboardInterrupt
    if runtime.timed_out and given.deadline < math.inf:  # its missing edges would lower their strengths
        return None

    own_lead = _Lead()
    if lead is None and not runtime.timed_out:
        own_lead = _Lead(guide, None if filling is None else filling.completed(job.given.table))
    graph = LearnedArcs.of(result)
    reversible = reversible_arcs(result.dag)
    directed = [arc for arc in graph.arcs if arc not in reversible]
    undirected = [arc for arc in graph.arcs if arc in reversible]
    return Replicate(directed, undirected, cautions, graph, own_lead)
