"""Progress bars: one for each long step of a search, or one for a whole analysis, in place of those."""

import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from tqdm.auto import tqdm

_SECONDS_BEFORE_SHOWN = 1
_SECONDS_BETWEEN_REDRAWS = 0.5
_WHOLE_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"


class ProgressBar(tqdm):
    """A tqdm bar that is safe to use in a worker process."""

    _lock = threading.RLock()  # tqdm's own is a semaphore, which a worker leaks when Ctrl-C ends it


_shown_stages: ContextVar["Stages | None"] = ContextVar("shown_stages", default=None)


def _bar(is_shown: bool, **options: object) -> ProgressBar:
    """It appears only once the work has proved long."""
    return ProgressBar(delay=_SECONDS_BEFORE_SHOWN, leave=False, disable=not is_shown, file=sys.stderr, **options)


def bar_of_steps(description: str, unit: str, total: int | None, iterable: Iterable | None, is_shown: bool) -> tqdm:
    is_shown = is_shown and _shown_stages.get() is None
    return _bar(is_shown, iterable=iterable, desc=description, unit=f" {unit}", total=total)


class Stage:
    """Its part of the bar of a whole call."""

    def __init__(self, bar: ProgressBar, expected_work: float) -> None:
        self._bar = bar
        self._start = bar.n
        self._expected_work = expected_work
        self._later_work = bar.total - bar.n - expected_work

    def reach(self, done: float, planned: float = 1.0) -> None:
        """The work so far, and all that the stage is now to take. 1 stands for what was expected at its start."""
        self._bar.total = self._start + planned * self._expected_work + max(0.0, self._later_work)
        self._bar.n = self._start + done * self._expected_work

    def finish(self) -> None:
        self._bar.n = min(self._bar.total, max(self._bar.n, self._bar.total - self._later_work))


class Stages:
    """The bar of a whole call. `work` is what each stage is expected to take, in any one unit."""

    def __init__(self, bar: ProgressBar, work: Mapping[str, float]) -> None:
        self.bar = bar
        self.under_way: Stage | None = None
        self._work = work

    @contextmanager
    def stage(self, name: str) -> Iterator[Stage]:
        self.under_way = stage = Stage(self.bar, self._work[name])
        self.bar.set_description_str(name, refresh=False)
        try:
            yield stage
        finally:
            self.under_way = None
        stage.finish()


@contextmanager
def in_stages(work: Mapping[str, float], is_shown: bool) -> Iterator[Stages]:
    """The time left is that of the work to come, at the pace so far."""
    with _bar(is_shown, total=sum(work.values()), bar_format=_WHOLE_FORMAT, smoothing=0, miniters=0) as bar:
        stages = Stages(bar, work)
        with _showing(stages) if is_shown else nullcontext():
            yield stages


@contextmanager
def _showing(stages: Stages) -> Iterator[None]:
    """A thread redraws the bar, since a stage may be silent for long."""
    has_ended = threading.Event()

    def redraw() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_REDRAWS):
            stages.bar.update(0)

    clock = threading.Thread(target=redraw, daemon=True)
    clock.start()
    token = _shown_stages.set(stages)
    try:
        yield
    finally:
        _shown_stages.reset(token)
        has_ended.set()
        clock.join()


@contextmanager
def own_stage(description: str, is_shown: bool) -> Iterator[Stage]:
    """The stage that is under way or, if there is none, one with a bar of its own."""
    shown = _shown_stages.get()
    if is_shown and shown is not None and shown.under_way is not None:
        yield shown.under_way
    else:
        with in_stages({description: 1}, is_shown) as stages, stages.stage(description) as stage:
            yield stage


def clear_bar() -> None:
    """For a message. The bar comes back below it."""
    shown = _shown_stages.get()
    if shown is not None and shown.bar.last_print_t >= shown.bar.start_t + shown.bar.delay:
        shown.bar.clear()
