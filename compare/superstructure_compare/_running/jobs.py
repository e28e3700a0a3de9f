"""One job: a sample, and the methods to run on it. The sample lives in a worker process, where they run."""

import contextlib
import time
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._methods.learners import Sample
from .._methods.registry import Method
from .._metrics.scorer import Scorer, SeriesScorer
from .._sources.gaps import WithGaps
from .._sources.hidden import PartlyHidden
from .._sources.series import SeriesNetwork
from .._sources.sources import Source
from .._sources.tables import RealTable
from .worker import Worker, WorkerLost

_HELD_OUT_ROWS = 2_000
_TRIAL_ROWS = 500
_TRIAL_COLUMNS = 4  # of each type
Run = tuple[dict[str, Any], list[tuple[str, str]]]


@dataclass(frozen=True)
class Job:
    network: str
    n_samples: int
    replicate: int
    source: Source
    methods: dict[str, Method]
    seed: int
    score: str
    shuffle: bool
    timeout: float | None


def runs_of(job: Job, worker: Worker) -> Iterator[Run]:
    """A row and its arcs for each method, whatever becomes of it."""
    is_loaded = False
    for name in job.methods:
        row = {"network": job.network, "n_samples": job.n_samples, "replicate": job.replicate, "method": name}
        try:
            if not is_loaded:
                worker.call(partial(_load, job))
                is_loaded = True
            worker.call(partial(_warm_up, name))
            measured, arcs = worker.call(partial(_run, name), job.timeout)
            yield row | measured | {"status": "ok"}, arcs
        except (WorkerLost, RuntimeError) as failure:
            status, reason = failure.args if isinstance(failure, WorkerLost) else ("error", str(failure))
            is_loaded = False
            yield row | {"status": status, "reason": reason}, []


def failures_of_trial(job: Job, worker: Worker) -> dict[str, str]:
    """The methods that raise an error on a small part of the job's sample, and why."""
    reasons = {}
    for name in job.methods:
        try:
            worker.call(partial(_load, job))
            worker.call(partial(_try, name), job.timeout)
        except RuntimeError as error:
            reasons[name] = str(error)
        except WorkerLost:  # which says nothing of its parameters
            continue
    return reasons


# The rest runs in the worker process, which holds one job at a time.
_loaded: tuple[Job, Sample, Scorer | SeriesScorer]
_warm: set[tuple] = set()


def _load(job: Job) -> None:
    global _loaded
    warnings.simplefilter("ignore")
    # Nothing else enters the seed, so a sample is the same in every study and on every machine.
    # A network with gaps gets the rows that it has without them, and a table holds out the same rows at every size.
    name = job.network.rpartition("+")[0] if isinstance(job.source, WithGaps) else job.network
    size = 0 if isinstance(job.source, RealTable) else job.n_samples
    rng = np.random.default_rng([job.seed, zlib.crc32(name.encode()), size, job.replicate])
    if isinstance(job.source, RealTable):
        data, held_out = job.source.split(job.n_samples, rng)
        _loaded = job, Sample(_shuffled(data, rng), job.score), Scorer(job.source.truth, data, held_out)
        return

    truth = job.source._draw(rng)
    data = truth.sample(job.n_samples, rng)
    held_out = truth.sample(_HELD_OUT_ROWS, rng)
    # Variances grow along the causal order, and files list causes first. Neither may help a learner.
    measures = data.select_dtypes(float).copy()
    for rows in (data, held_out) if measures.size else ():
        rows[measures.columns] = (rows[measures.columns] - measures.mean()) / measures.std()
    given = job.source.blanked(data, rng) if isinstance(job.source, WithGaps) else data
    if job.shuffle or measures.size:
        given = _shuffled(given, rng)
    whole = truth.whole if isinstance(truth, PartlyHidden) else truth
    scorer = SeriesScorer(truth.dag, data) if isinstance(truth, SeriesNetwork) else Scorer(whole.dag, data, held_out)
    _loaded = job, Sample(given, job.score, max(map(len, truth.parents.values()))), scorer


def _shuffled(data: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return data.iloc[:, rng.permutation(data.shape[1])]


def _try(name: str) -> None:
    """On a few columns of each type, and any that the parameters name."""
    job, sample, _ = _loaded
    method = job.methods[name]
    types = sample.data.dtypes.map(lambda dtype: dtype.kind)
    is_early = types.groupby(types).cumcount() < _TRIAL_COLUMNS
    is_named = [str(column) in str(method.definition) for column in sample.data]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".* (has|can have) no effect")  # COS and PERM only warn of an idle option
        method.learn(Sample(sample.data.iloc[:_TRIAL_ROWS, is_early.to_numpy() | is_named], job.score))


def _warm_up(name: str) -> None:
    """Keep starting R and compiling kernels out of the seconds and the time-out."""
    job, sample, _ = _loaded
    kind = name, frozenset(dtype.kind for dtype in sample.data.dtypes)
    if kind not in _warm and job.methods[name].warms_up:
        _warm.add(kind)
        with contextlib.suppress(Exception):  # the real run reports it
            for n_columns in (6,) if job.methods[name].needs_r else (6, 20):
                job.methods[name].learn(Sample(sample.data.iloc[:_TRIAL_ROWS, :n_columns], job.score))


def _run(name: str) -> Run:
    job, sample, scorer = _loaded
    start = time.perf_counter()
    learned = job.methods[name].learn(sample)
    seconds = time.perf_counter() - start + learned.borrowed_seconds
    arcs = sorted((str(parent), str(child)) for parent, child in learned.arcs)
    measures = scorer.measure(learned.arcs, learned.super_structure, learned.causes)
    return measures | {"seconds": round(seconds, 4)}, arcs
