"""The two protocols that carry all statistics, and the batch that both take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._core.runtime import Runtime

NONE = -1
"""Stands for no variable, anywhere in a row of variables."""

MIN_GAIN = 1e-6
"""A smaller difference between scores is rounding, and never a reason to prefer a graph."""

_SHORTEST_CALL, _LONGEST_CALL = 2e-4, 5e-2


class Extensions(NamedTuple):
    """Base `b` is `children[b]` given `parents[b]`; each of `extra[start[b]:start[b + 1]]` extends it alone.

    A score reads an extension as one more parent. A test asks whether it is independent of the child.
    """

    children: np.ndarray
    parents: np.ndarray
    start: np.ndarray
    extra: np.ndarray

    @classmethod
    def of(cls, children: np.ndarray, parents: np.ndarray, bases: np.ndarray, extra: np.ndarray) -> "Extensions":
        """`bases`, in rising order, gives the base of each of `extra`."""
        children, parents, extra = (np.ascontiguousarray(part, np.int32) for part in (children, parents, extra))
        return cls(children, parents, np.searchsorted(bases, np.arange(len(children) + 1)), extra)

    @classmethod
    def room(cls, n_bases: int, width: int, n_extra: int) -> "Extensions":
        """Arrays for a kernel to fill."""
        children, parents = np.empty(n_bases, np.int32), np.empty((n_bases, width), np.int32)
        return cls(children, parents, np.empty(n_bases + 1, np.int64), np.empty(n_extra, np.int32))

    def first(self, n_bases: int) -> "Extensions":
        start = self.start[: n_bases + 1]
        return Extensions(self.children[:n_bases], self.parents[:n_bases], start, self.extra[: start[-1]])

    def bases(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.children)), np.diff(self.start))


def padded(sets: Sequence[Sequence[int]]) -> np.ndarray:
    rows = np.full((len(sets), max(map(len, sets), default=0)), NONE, np.int32)
    for row, members in zip(rows, sets, strict=True):
        row[: len(members)] = list(members)
    return rows


def in_chunks(runtime: Runtime, size: int, seconds_each: float, work: Callable[[int, int], object]) -> None:
    """Call `work(first, stop)` over `range(size)`, in pieces short enough to interrupt and to share among threads."""
    seconds = size * seconds_each
    shared = min(seconds / _SHORTEST_CALL, 4 * runtime.threads) if runtime.threads > 1 else 1
    pieces = min(size, int(max(1, shared, seconds / _LONGEST_CALL)))
    edges = [size * piece // pieces for piece in range(pieces + 1)] if size else []
    runtime.run_all(lambda span: work(*span), list(pairwise(edges)))


class Bounds:
    """What a score can prove about parent sets without scoring them. This base proves nothing."""

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """A value that neither these parent sets nor their supersets score above."""
        return np.full(len(children), np.inf)

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """Where every superset is dominated by a subset of its own.

        `detail_without[:, i]` belongs to the set less `parents[:, -k:][:, i]`, for its k columns;
        `best` is the top score among the set and its subsets.
        """
        return np.zeros(len(children), bool)


class LocalScore(ABC):
    """A decomposable score: a graph's is `offset` plus the sum over its families."""

    name: str
    constant: np.ndarray  # the variables that are in no arc, because they have one value
    offset = 0.0
    most_parents = 32  # where a heuristic search stops adding parents
    is_compiled = True  # cheap to call, and from several threads at once

    @abstractmethod
    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The score of each extension, and a by-product that only this score's `Bounds` reads.

        A score that cannot exceed its base's entry in `floors` may come back as -inf.
        """

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        """Bounds that hold while each child's parents come from `allowed[child]`."""
        return Bounds()

    def families(self, children: np.ndarray, parents: np.ndarray, runtime: Runtime) -> tuple[np.ndarray, np.ndarray]:
        """`evaluate` for the parent sets as they are."""
        size = len(children)
        return self.evaluate(Extensions.of(children, parents, np.arange(size), np.full(size, NONE)), runtime)


class IndependenceTest(ABC):
    @abstractmethod
    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        """Positive where the test finds dependence, and the larger the stronger its evidence."""
