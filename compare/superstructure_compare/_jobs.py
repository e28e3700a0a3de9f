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

from ._gaps import WithGaps
from ._methods import BUILT_IN, Method, Sample
from ._metrics import Scorer
from ._sources import Source
from ._worker import Worker, WorkerLost

_HELD_OUT_ROWS = 2_000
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


# The rest runs in the worker process, which holds one job at a time.
_loaded: tuple[Job, Sample, Scorer]
_warm: set[tuple] = set()


def _load(job: Job) -> None:
    global _loaded
    warnings.simplefilter("ignore")
    # Nothing else enters the seed, so a sample is the same in every study and on every machine.
    # A network with gaps gets the rows that it has without them.
    name = job.network.rpartition("+")[0] if isinstance(job.source, WithGaps) else job.network
    rng = np.random.default_rng([job.seed, zlib.crc32(name.encode()), job.n_samples, job.replicate])
    truth = job.source._draw(rng)
    data, held_out = truth.sample(job.n_samples, rng), truth.sample(_HELD_OUT_ROWS, rng)
    # Variances grow along the causal order, and files list causes first. Neither may help a learner.
    measures = data.select_dtypes(float).copy()
    for rows in (data, held_out) if measures.size else ():
        rows[measures.columns] = (rows[measures.columns] - measures.mean()) / measures.std()
    given = job.source.blanked(data, rng) if isinstance(job.source, WithGaps) else data
    if job.shuffle or measures.size:
        given = given.iloc[:, rng.permutation(given.shape[1])]
    _loaded = job, Sample(given, job.score, max(map(len, truth.parents.values()))), Scorer(truth.dag, data, held_out)


def _warm_up(name: str) -> None:
    """Keep starting R and compiling kernels out of the seconds and the time-out."""
    job, sample, _ = _loaded
    kind = name, frozenset(dtype.kind for dtype in sample.data.dtypes)
    if kind not in _warm and name in BUILT_IN and name != "pgmpy-hc":
        _warm.add(kind)
        with contextlib.suppress(Exception):  # the real run reports it
            for n_columns in (6,) if job.methods[name].needs_r else (6, 20):
                job.methods[name].learn(Sample(sample.data.iloc[:500, :n_columns], job.score))


def _run(name: str) -> Run:
    job, sample, scorer = _loaded
    start = time.perf_counter()
    learned = job.methods[name].learn(sample)
    seconds = time.perf_counter() - start + learned.borrowed_seconds
    arcs = sorted((str(parent), str(child)) for parent, child in learned.arcs)
    return scorer.measure(learned.arcs, learned.super_structure, learned.is_cpdag) | {
        "seconds": round(seconds, 4)
    }, arcs
