"""The two protocols that carry all statistics, and the batch that both take."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._core.constants import NONE
from .._core.runtime import Runtime


class Extensions(NamedTuple):
    """Base `b` is `children[b]` given `parents[b]`; each of `extra[start[b]:start[b + 1]]` extends it alone.

    A score reads an extension as one more parent. A test asks whether it is independent of the child.
    """

    children: np.ndarray  # base
    parents: np.ndarray  # base x place, padded with NONE
    start: np.ndarray  # base + 1
    extra: np.ndarray  # extension; NONE stands for the base itself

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


class Regressions(NamedTuple):
    """A score that is a Gaussian likelihood less a charge for each arc, which a search can then update by itself."""

    samples: list[Any]  # Correlations: one, unless experiments leave the variables different rows
    sample_of: np.ndarray  # variable: the one that it is regressed on
    charges: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of the arcs into these children from these parents

    @property
    def n_rows(self) -> np.ndarray:
        """Variable: of its sample."""
        return np.array([sample.n_rows for sample in self.samples])[self.sample_of]


class LocalScore(ABC):
    """A decomposable score: a graph's is `offset` plus the sum over its families."""

    name: str
    constant: np.ndarray  # the variables that are in no arc, because they have one value
    offset = 0.0
    most_parents = 32  # where a heuristic search stops adding parents
    is_cheap = True  # microseconds a family, so that a search can afford to try many
    slowness = 1  # how many counted tables a family costs, for an enumeration to budget by
    heeds_floors = True  # it skips large families that cannot reach theirs
    is_thread_safe = True
    regressions: Regressions | None = None
    favoured = np.empty((0, 2), np.int64)  # (child, parent) of the arcs that a prior speaks for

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

    def preview(self) -> "LocalScore | None":
        """A quicker score that ranks a base's extensions roughly alike, if there is one."""
        return None

    def cautions(self, parents: list[list[int]]) -> Iterator[str]:
        """What the user should know about a graph that this score chose."""
        yield from ()

    def families(self, children: np.ndarray, parents: np.ndarray, runtime: Runtime) -> tuple[np.ndarray, np.ndarray]:
        """`evaluate` for the parent sets as they are."""
        size = len(children)
        return self.evaluate(Extensions.of(children, parents, np.arange(size), np.full(size, NONE)), runtime)


class IndependenceTest(ABC):
    @abstractmethod
    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        """Positive where the test finds dependence, and the larger the stronger its evidence."""


class ChiSquaredTest(IndependenceTest):
    @abstractmethod
    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        """The statistic and the degrees of freedom of each test."""

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        statistic, freedom = self.statistics(batch, runtime)
        p_value = np.ones(len(statistic))
        # The tail is costly, and holds over 0.3 where the statistic is below its mean.
        open_cases = (freedom > 0) & ((statistic > freedom) | (significance_level > 0.3))
        p_value[open_cases] = special.chdtrc(freedom[open_cases], statistic[open_cases])
        log_p = np.log(np.maximum(p_value, 1e-300))
        tiny = p_value <= 1e-300  # the tail's leading term keeps such evidence in order
        half, shape = statistic[tiny] / 2, freedom[tiny] / 2
        log_p[tiny] = np.minimum(log_p[tiny], (shape - 1) * np.log(half) - half - special.gammaln(shape))
        return math.log(significance_level) - log_p


class ScoreWrapper(LocalScore):
    """Passes everything on to another score. A subclass overrides what it changes."""

    def __init__(self, score: LocalScore) -> None:
        self._score, self.name, self.constant, self.offset = score, score.name, score.constant, score.offset
        self.most_parents, self.is_cheap, self.is_thread_safe = score.most_parents, score.is_cheap, score.is_thread_safe
        self.heeds_floors = score.heeds_floors
        self.regressions, self.favoured, self.slowness = score.regressions, score.favoured, score.slowness

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        return self._score.bounds(allowed, runtime)

    def preview(self) -> LocalScore | None:
        return self._score.preview()

    def cautions(self, parents: list[list[int]]) -> Iterator[str]:
        return self._score.cautions(parents)
