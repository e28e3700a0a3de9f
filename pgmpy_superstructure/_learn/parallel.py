"""Independent runs on joblib's workers, and so on Dask."""

import contextlib
import threading
import time
from collections.abc import Callable, Generator
from itertools import takewhile
from typing import Any

import joblib

from .._core.messages import on_command_line
from .recipe import Recipe

_SECONDS_TO_START = 8  # workers take some seconds to import and load the kernels, and that cannot be cut short
_SECONDS_TO_SHUT_DOWN = 2


def in_parallel(
    work: Callable[..., Any], tasks: list[tuple], recipe: Recipe, deadline: float, reach: Callable[[int], None]
) -> list[Any]:
    """The results, in order. No task is handed out after the `deadline`, so there may be fewer.

    `reach` is told how many have come in.
    """
    # The multiprocessing backend hands over results only at the end.
    is_lazy = getattr(joblib.parallel.get_active_backend()[0], "supports_return_generator", False)
    is_command = on_command_line.get()
    in_time = takewhile(lambda _: time.time() < deadline, tasks)
    calls = (joblib.delayed(_worded_alike)(is_command, work, *task) for task in in_time)
    n_jobs = recipe.n_jobs if deadline - time.time() > _SECONDS_TO_START else 1
    results: Any = []
    try:
        results = joblib.Parallel(n_jobs, return_as="generator" if is_lazy else "list")(calls)
        finished = []
        for result in results:
            finished.append(result)
            reach(len(finished))
        return finished
    except KeyboardInterrupt:
        _shut_down(results)
        raise


def _shut_down(results: Any) -> None:
    """End the workers, and wait for the thread that fed them.

    That thread releases their queue's semaphores as it ends. joblib does not wait for it, and reports a leak if Python
    exits first. Only its name tells it from other threads.
    """
    if isinstance(results, Generator):
        with contextlib.suppress(KeyboardInterrupt):
            results.throw(KeyboardInterrupt)  # closing it instead would warn of unused results
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(_SECONDS_TO_SHUT_DOWN)


def _worded_alike(is_command: bool, work: Callable[..., Any], *arguments: Any) -> Any:
    """A worker does not inherit the wording of messages."""
    on_command_line.set(is_command)
    return work(*arguments)
