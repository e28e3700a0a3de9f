"""Run what a study's folder still lacks, on local processes or a Dask cluster."""

import contextlib
import platform
import queue
import threading
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
from tqdm.auto import tqdm

from . import _bnlearn
from ._folder import open_journal
from ._jobs import Job, Run, runs_of
from ._methods import Method, require_score
from ._sources import Source
from ._worker import Worker, WorkerLost

_PACKAGES = ("pgmpy-superstructure", "pgmpy", "numpy", "pandas", "scipy", "numba")


@dataclass(frozen=True)
class Plan:
    """All that decides a study's results."""

    kind: str
    networks: dict[str, Source]
    methods: dict[str, Method]
    n_samples: list[int]
    replicates: int
    seed: int
    score: str
    fewer_replicates: dict[str, dict[str, int]] = field(default_factory=dict)
    shuffle: bool = False

    def __post_init__(self) -> None:
        require_score(self.score)
        for name, values in (("networks", self.networks), ("methods", self.methods), ("n_samples", self.n_samples)):
            if not values:
                raise ValueError(f"{name} is empty. Give at least one.")
        _require_whole("replicates", self.replicates, 1)
        _require_whole("seed", self.seed, 0)
        for n_rows in self.n_samples:
            _require_whole("n_samples", n_rows, 2)

    def settings(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "seed": int(self.seed),
            "score": self.score,
            "replicates": int(self.replicates),
            "n_samples": list(map(int, self.n_samples)),
            "methods": list(self.methods),
            "networks": {name: source._describe() for name, source in self.networks.items()},
            "fewer_replicates": self.fewer_replicates,
            "shuffle": bool(self.shuffle),
        }

    def jobs(self, done: set[tuple], timeout: float | None) -> Iterator[Job]:
        for network, source in self.networks.items():
            counts = self.fewer_replicates.get(network, {})
            for n_rows in map(int, self.n_samples):
                for replicate in range(self.replicates):
                    groups: dict[str, dict[str, Method]] = {}
                    for name, method in self.methods.items():
                        if (
                            replicate < counts.get(name, self.replicates)
                            and (network, n_rows, replicate, name) not in done
                        ):
                            groups.setdefault(method.skeleton, {})[name] = method
                    for methods in groups.values():
                        yield Job(
                            network, n_rows, replicate, source, methods, self.seed, self.score, self.shuffle, timeout
                        )


def run_plan(
    plan: Plan,
    folder: Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = 3600,
    redo: Sequence[str] = (),
    show_progress: bool = True,
) -> None:
    if workers is not None:
        _require_whole("workers", workers, 1)
        if scheduler is not None:
            raise ValueError("Give workers or scheduler, not both: a cluster has its own workers.")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be seconds above 0, not {timeout!r}.")
    redo = [redo] if isinstance(redo, str) else list(redo)
    if unknown := [name for name in redo if name not in plan.methods and name != "failed"]:
        raise ValueError(f"redo names {unknown}. Choose from 'failed' and the study's methods: {list(plan.methods)}.")
    needs_r = any(method.needs_r for method in plan.methods.values())
    with _Local(workers or joblib.cpu_count()) if scheduler is None else _Cluster(scheduler) as backend:
        versions = backend.versions(needs_r)
        if problem := versions.pop("problem", None):
            warnings.warn(f"{problem} The other methods run; repeat with redo=failed afterwards.", stacklevel=4)
        with open_journal(folder, plan.settings(), versions, redo) as journal:
            jobs = list(plan.jobs(journal.done, timeout))
            total = len(journal.done) + sum(len(job.methods) for job in jobs)
            for row, arcs in tqdm(
                backend.runs(jobs), total=total, initial=len(journal.done), unit=" runs", disable=not show_progress
            ):
                journal.add(row, arcs)


def _versions(needs_r: bool) -> dict[str, str]:
    found = {"python": platform.python_version(), **{package: version(package) for package in _PACKAGES}}
    try:
        return found | (_bnlearn.versions() if needs_r else {})
    except _bnlearn.RUnavailable as error:
        return found | {"problem": str(error)}


def _ask_versions(worker: Worker, needs_r: bool) -> dict[str, str]:
    try:
        return worker.call(lambda: _versions(needs_r))
    except WorkerLost as loss:
        return worker.call(lambda: _versions(False)) | {"problem": f"R does not start: {loss.args[1]}."}


class _Local(contextlib.AbstractContextManager):
    def __init__(self, n_workers: int) -> None:
        self._workers = [Worker() for _ in range(n_workers)]
        self._threads, self._is_closed = ThreadPoolExecutor(n_workers), False

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()

    def versions(self, needs_r: bool) -> dict[str, str]:
        return _ask_versions(self._workers[0], needs_r)

    def runs(self, jobs: list[Job]) -> Iterator[Run]:
        waiting, finished = iter(jobs), queue.SimpleQueue[Run | Exception]()

        def work(worker: Worker) -> None:
            try:
                for run in (run for job in waiting for run in runs_of(job, worker)):
                    finished.put(run)
                    if self._is_closed:
                        break
            except Exception as error:
                finished.put(error)
            finally:
                worker.stop()

        for worker in self._workers:
            self._threads.submit(work, worker)
        for _ in range(sum(len(job.methods) for job in jobs)):
            if isinstance(run := finished.get(), Exception):
                raise run
            yield run


class _Cluster(contextlib.AbstractContextManager):
    def __init__(self, address: str) -> None:
        from distributed import Client

        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except OSError as error:
            raise ValueError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def versions(self, needs_r: bool) -> dict[str, str]:
        return self._client.submit(_versions_on_cluster, needs_r, pure=False).result()

    def runs(self, jobs: list[Job]) -> Iterator[Run]:
        from distributed import as_completed

        # Each job carries its network, so only a few wait on the scheduler at a time.
        futures = (self._client.submit(_runs_on_cluster, job, pure=False) for job in jobs)
        first = list(islice(futures, 8 + 4 * sum(self._client.nthreads().values())))
        running = as_completed(first, loop=self._client.loop)
        for future in running:
            yield from future.result()
            running.update(list(islice(futures, 1)))


_cluster_thread = threading.local()


def _own_worker() -> Worker:
    return vars(_cluster_thread).setdefault("worker", Worker())


def _versions_on_cluster(needs_r: bool) -> dict[str, str]:
    return _ask_versions(_own_worker(), needs_r)


def _runs_on_cluster(job: Job) -> list[Run]:
    return list(runs_of(job, _own_worker()))


def _require_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}.")
