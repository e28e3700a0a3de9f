"""Where jobs run: on local processes, or on a Dask cluster."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from .jobs import Job, Run, runs_of
from .worker import Worker


class Local(contextlib.AbstractContextManager):
    def __init__(self, n_workers: int) -> None:
        self._workers = [Worker() for _ in range(n_workers)]
        self._threads = ThreadPoolExecutor(n_workers)
        self._is_closed = False

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()

    def with_worker(self, work: Callable[[Worker], Any]) -> Any:
        return work(self._workers[0])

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


class Cluster(contextlib.AbstractContextManager):
    def __init__(self, address: str) -> None:
        from distributed import Client

        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except OSError as error:
            raise ValueError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def with_worker(self, work: Callable[[Worker], Any]) -> Any:
        return self._client.submit(_with_own_worker, work, pure=False).result()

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


def _with_own_worker(work: Callable[[Worker], Any]) -> Any:
    return work(_own_worker())


def _runs_on_cluster(job: Job) -> list[Run]:
    return list(runs_of(job, _own_worker()))
