"""What every stage of one call shares: its threads, its deadline and its progress bars."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Self, TypeVar

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from tqdm.auto import tqdm

from .notices import InputError
from .progress import ProgressBar, bar_of_steps

Task = TypeVar("Task")

_LEAST_SECONDS_PER_CHUNK = 2e-4  # a shorter chunk is not worth handing to a thread; a higher limit idles threads
_MOST_SECONDS_PER_CHUNK = 5e-2  # a longer chunk delays Ctrl-C; shorter ones cost more calls
_CHUNKS_PER_THREAD = 4  # with fewer, one slow chunk keeps the other threads waiting; more cost more calls

MEMORY_BUDGET = 2**30
"""Bytes that one exact stage (the candidate parent sets, the subset table) may hold."""


class OutOfTime(Exception):
    """The deadline passed. The stage that catches this returns the best it has."""


class TooLarge(InputError):
    """An exact stage would exceed the memory budget. The message names the way out."""


class _CompilingNotice(event.Listener):
    """Tells the user, once in a process, why the first call is slow."""

    _was_shown = False

    def on_start(self, _: object) -> None:
        if not _CompilingNotice._was_shown:
            _CompilingNotice._was_shown = True
            ProgressBar.write("Compiling for this machine. That takes up to a minute, on first use only.", sys.stderr)

    def on_end(self, _: object) -> None:
        pass


class Runtime:
    """The threads, deadline and progress bars of one call.

    A kernel cannot be interrupted. So work is cut into short kernel calls, and Ctrl-C and the deadline are seen
    between them.
    """

    def __init__(self, threads: int = 1, time_limit: float | None = None, show_progress: bool = False) -> None:
        self.timed_out = False  # some stage has stopped short
        self.was_interrupted = False  # Ctrl-C came within `winding_up_on_interrupt`
        self._threads = threads
        self._calling_thread = threading.get_ident()
        self._is_closed = False
        self._must_finish = False
        self._deadline = math.inf if time_limit is None else time.monotonic() + time_limit
        self._show_progress = show_progress
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None
        self._listening = ExitStack()

    def __enter__(self) -> Self:
        if self._show_progress:
            self._listening.enter_context(event.install_listener("numba:compile", _CompilingNotice()))
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True  # after Ctrl-C, running tasks stop at their next look at the clock
        self._listening.close()
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    @property
    def threads(self) -> int:
        """The number of threads that the caller may use. A task that already runs in the pool has only its own."""
        return self._threads if threading.get_ident() == self._calling_thread else 1

    def seconds_left(self) -> float:
        """Return the time to the current stage's deadline, which is infinite if there is no time limit."""
        if self._must_finish:
            return math.inf
        if self.was_interrupted:
            return 0.0
        return self._deadline - time.monotonic()

    def is_late(self) -> bool:
        """Return whether the deadline has passed. If so, the caller must stop short, and `timed_out` records that."""
        if self._is_closed or self.seconds_left() <= 0:
            self.timed_out = True
            return True
        return False

    def check_time(self) -> None:
        """Raise OutOfTime if the deadline has passed."""
        if self.is_late():
            raise OutOfTime

    @contextmanager
    def time_share(self, share: float) -> Iterator[None]:
        """Let a stage spend only this share of the time left, so that later stages get some too."""
        deadline = self._deadline
        self._deadline = time.monotonic() + share * self.seconds_left()
        try:
            yield
        finally:
            self._deadline = deadline

    @contextmanager
    def however_late(self) -> Iterator[None]:
        """Suspend the deadline, for the little work without which there is no result at all."""
        self._must_finish = True
        try:
            yield
        finally:
            self._must_finish = False

    @contextmanager
    def winding_up_on_interrupt(self) -> Iterator[None]:
        """Let a first Ctrl-C act as the deadline, so that the best so far is kept. The caller raises it afterwards."""

        def wind_up(*_: object) -> None:
            if self.was_interrupted or global_compiler_lock.is_locked():  # the compiler never looks at the clock
                raise KeyboardInterrupt
            self.was_interrupted = True

        is_main_thread = threading.current_thread() is threading.main_thread()
        can_take_over = is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if can_take_over:
            signal.signal(signal.SIGINT, wind_up)
        try:
            yield
        finally:
            if can_take_over:
                signal.signal(signal.SIGINT, signal.default_int_handler)

    def run_all(self, work: Callable[[Task], object], tasks: Sequence[Task]) -> None:
        """Call `work` on each task, in parallel if there are threads.

        The tasks must write to separate outputs, so that the result is the same on any number of threads.
        """

        def run(task: Task) -> None:
            self.check_time()
            work(task)

        if self._pool is None or self.threads == 1 or len(tasks) == 1:
            for task in tasks:
                run(task)
        else:
            futures = [self._pool.submit(run, task) for task in tasks]
            wait(futures)
            for future in futures:
                future.result()

    def progress(self, description: str, unit: str, total: int | None = None, iterable: Iterable | None = None) -> tqdm:
        """Return a bar that appears only once the work has proved long."""
        return bar_of_steps(description, unit, total, iterable, self._show_progress)


def in_chunks(runtime: Runtime, size: int, seconds_each: float, work: Callable[[int, int], object]) -> None:
    """Call `work(first, stop)` over `range(size)`, in chunks short enough to interrupt and to share among threads.

    `seconds_each` is a rough estimate of the time that one item takes.
    """
    if size == 0:
        return
    seconds = size * seconds_each
    chunks_to_interrupt = seconds / _MOST_SECONDS_PER_CHUNK
    chunks_to_share = 1.0
    if runtime.threads > 1:
        chunks_to_share = min(seconds / _LEAST_SECONDS_PER_CHUNK, _CHUNKS_PER_THREAD * runtime.threads)
    n_chunks = min(size, int(max(1, chunks_to_share, chunks_to_interrupt)))
    boundaries = [size * chunk // n_chunks for chunk in range(n_chunks + 1)]
    runtime.run_all(lambda span: work(*span), list(pairwise(boundaries)))
