"""Progress bars: one for each long step of a search, or one for a whole analysis, in place of those."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm.auto import tqdm

_SECONDS_BEFORE_SHOWN = 1
_SECONDS_BETWEEN_REDRAWS = 0.5
_WHOLE_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"

Reach = Callable[[float], None]
"""Takes the share of the work that is done."""

_reach_in_stage: ContextVar[Reach | None] = ContextVar("reach_in_stage", default=None)


class ProgressBar(tqdm):
    """A tqdm bar that is safe to use in a worker process."""

    _lock = threading.RLock()  # tqdm's own is a semaphore, which a worker leaks when Ctrl-C ends it


def _bar(is_shown: bool, **options: object) -> ProgressBar:
    """It appears only once the work has proved long."""
    return ProgressBar(delay=_SECONDS_BEFORE_SHOWN, leave=False, disable=not is_shown, file=sys.stderr, **options)


def bar_of_steps(description: str, unit: str, total: int | None, iterable: Iterable | None, is_shown: bool) -> tqdm:
    is_shown = is_shown and _reach_in_stage.get() is None
    return _bar(is_shown, iterable=iterable, desc=description, unit=f" {unit}", total=total)


class Stages:
    """The bar of a whole call. `work` is what each stage is expected to take, in any one unit."""

    def __init__(self, bar: ProgressBar, work: Mapping[str, float]) -> None:
        self._bar = bar
        self._work = work

    @contextmanager
    def stage(self, name: str) -> Iterator[Reach]:
        bar = self._bar
        start = bar.n

        def reach(share: float) -> None:
            bar.n = max(bar.n, min(start + share * self._work[name], bar.total))

        bar.set_description_str(name, refresh=False)
        token = _reach_in_stage.set(None if bar.disable else reach)
        try:
            yield reach
        finally:
            _reach_in_stage.reset(token)
        reach(1)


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
        try:
            yield Stages(bar, work)
        finally:
            has_ended.set()
            clock.join()


@contextmanager
def share_done(description: str, is_shown: bool) -> Iterator[Reach]:
    """Moves the bar of the stage that is under way or, if there is none, one of its own."""
    of_stage = _reach_in_stage.get()
    if not is_shown:
        yield lambda share: None
    elif of_stage is not None:
        yield of_stage
    else:
        with in_stages({description: 1}, is_shown) as stages, stages.stage(description) as reach:
            yield reach
