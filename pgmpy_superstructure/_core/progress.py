"""Progress bars: one for each long step of a search, or one for a whole analysis, in place of those."""

import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm.auto import tqdm

_SECONDS_BEFORE_SHOWN = 1
_SECONDS_BETWEEN_REDRAWS = 0.5
_WHOLE_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"


class ProgressBar(tqdm):
    """A tqdm bar that is safe to use in a worker process."""

    _lock = threading.RLock()  # tqdm's own is a semaphore, which a worker leaks when Ctrl-C ends it


_shown_bar: ContextVar[ProgressBar | None] = ContextVar("shown_bar", default=None)


def _bar(is_shown: bool, **options: object) -> ProgressBar:
    """It appears only once the work has proved long."""
    return ProgressBar(delay=_SECONDS_BEFORE_SHOWN, leave=False, disable=not is_shown, file=sys.stderr, **options)


def bar_of_steps(description: str, unit: str, total: int | None, iterable: Iterable | None, is_shown: bool) -> tqdm:
    is_shown = is_shown and _shown_bar.get() is None
    return _bar(is_shown, iterable=iterable, desc=description, unit=f" {unit}", total=total)


class Stage:
    """Its part of the bar of a whole call."""

    def __init__(self, bar: ProgressBar, expected_work: float) -> None:
        self._bar = bar
        self._start = bar.n
        self._expected_work = expected_work
        self._later_work = bar.total - bar.n - expected_work

    def reach(self, done: float, planned: float = 1.0) -> None:
        """Both are multiples of the work that was expected."""
        self._bar.total = self._start + planned * self._expected_work + max(0.0, self._later_work)
        self._bar.n = self._start + done * self._expected_work

    def finish(self) -> None:
        self._bar.n = min(self._bar.total, max(self._bar.n, self._bar.total - self._later_work))


_shown_stage: ContextVar[Stage | None] = ContextVar("shown_stage", default=None)


class Stages:
    """The bar of a whole call. `work` is what each stage is expected to take, in any one unit."""

    def __init__(self, bar: ProgressBar, work: Mapping[str, float]) -> None:
        self._bar = bar
        self._work = work

    @contextmanager
    def stage(self, name: str) -> Iterator[Stage]:
        stage = Stage(self._bar, self._work[name])
        self._bar.set_description_str(name, refresh=False)
        token = _shown_stage.set(None if self._bar.disable else stage)
        try:
            yield stage
        finally:
            _shown_stage.reset(token)
        stage.finish()


@contextmanager
def in_stages(work: Mapping[str, float], is_shown: bool) -> Iterator[Stages]:
    """The time left is that of the work to come, at the pace so far."""
    has_ended = threading.Event()
    with _bar(is_shown, total=sum(work.values()), bar_format=_WHOLE_FORMAT, smoothing=0, miniters=0) as bar:

        def redraw() -> None:
            while is_shown and not has_ended.wait(_SECONDS_BETWEEN_REDRAWS):
                bar.update(0)

        clock = threading.Thread(target=redraw, daemon=True)  # a stage may be silent for long
        clock.start()
        token = _shown_bar.set(bar if is_shown else _shown_bar.get())
        try:
            yield Stages(bar, work)
        finally:
            _shown_bar.reset(token)
            has_ended.set()
            clock.join()


@contextmanager
def own_stage(description: str, is_shown: bool) -> Iterator[Stage]:
    """The stage that is under way or, if there is none, one with a bar of its own."""
    stage = _shown_stage.get()
    if is_shown and stage is not None:
        yield stage
    else:
        with in_stages({description: 1}, is_shown) as stages, stages.stage(description) as stage:
            yield stage


def clear_bar() -> None:
    """For a message. The bar comes back below it."""
    bar = _shown_bar.get()
    if bar is not None and bar.last_print_t >= bar.start_t + bar.delay:
        bar.clear()
