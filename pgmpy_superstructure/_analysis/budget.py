"""The time limit of a whole analysis, which its stages share."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._core.messages import option, setting
from .._core.notices import notify


@dataclass
class Timing:
    seconds: float = 0.0


class Budget:
    """It runs from its creation. Deadlines are by `time.time`, which worker processes share."""

    def __init__(self, time_limit: float | None) -> None:
        self._time_limit = time_limit
        self._end = time.time() + (time_limit or math.inf)

    def seconds_left(self) -> float:
        return self._end - time.time()

    def deadline(self, share: float) -> float:
        """For a stage that may take this share of the time that is left."""
        return time.time() + share * self.seconds_left()

    def allows(self, work: str, seconds: float) -> bool:
        """Whether work that takes about so long can be started. If not, the user is told."""
        has_time = self.seconds_left() > seconds
        if not has_time:
            self.tell_of_no_time(work)
        return has_time

    def tell_of_no_time(self, work: str) -> None:
        limit = setting("time_limit", self._time_limit)
        notify("out_of_time", f"{limit} left no time for {work}.", f"Raise {option('time_limit')}.")

    @contextmanager
    def timing(self) -> Iterator[Timing]:
        """What it yields holds the time that the block took, once that has ended."""
        timing = Timing()
        start = time.time()
        yield timing
        timing.seconds = time.time() - start
