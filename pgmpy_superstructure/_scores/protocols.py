"""The two interfaces through which searches see the data, `LocalScore` and `IndependenceTest`, and their input.

A *family* is a child with a set of parents. Searches ask about many similar families at once, so a batch lists a few
families, its *bases*, and for each base the variables that *extend* it one at a time. The work on a base, such as
counting its rows, is then shared among its extensions.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._core.constants import NONE
from .._core.notices import Notice
from .._core.runtime import Runtime
from .._table.kinds import DataKind
from .._table.table import Table
from . import plans

SMALLEST_P_VALUE = 1e-300
"""A p-value is raised to this before its logarithm is taken."""

_LEAST_TAIL_AT_MEAN = 0.3  # every chi-squared distribution has more than this probability above its mean


class Extensions(NamedTuple):
    """A batch of questions for a score or a test.

    Base `b` is `children[b]` given `parents[b]`, and each of `extra[start[b]:start[b + 1]]` extends it alone. A score
    reads the extra variable as one more parent. A test asks whether it is independent of the child given the parents.
    """

    children: np.ndarray  # (n_bases,)
    parents: np.ndarray  # (n_bases, width), padded with NONE
    start: np.ndarray  # (n_bases + 1,)
    extra: np.ndarray  # (n_extensions,); NONE stands for the base itself

    @classmethod
    def of(cls, children: np.ndarray, parents: np.ndarray, bases: np.ndarray, extra: np.ndarray) -> "Extensions":
        """Build a batch in which `extra[i]` extends base number `bases[i]`. `bases` must be in rising order."""
        return cls(
            children=np.ascontiguousarray(children, np.int32),
            parents=np.ascontiguousarray(parents, np.int32),
            start=np.searchsorted(bases, np.arange(len(children) + 1)),
            extra=np.ascontiguousarray(extra, np.int32),
        )

    @classmethod
    def empty(cls, n_bases: int, width: int, n_extensions: int) -> "Extensions":
        """Allocate a batch of at most this size, for a kernel to fill."""
        return cls(
            children=np.empty(n_bases, np.int32),
            parents=np.empty((n_bases, width), np.int32),
            start=np.empty(n_bases + 1, np.int64),
            extra=np.empty(n_extensions, np.int32),
        )

    def first(self, n_bases: int) -> "Extensions":
        """Return a view of the first bases, with their extensions."""
        start = self.start[: n_bases + 1]
        return Extensions(self.children[:n_bases], self.parents[:n_bases], start, self.extra[: start[-1]])

    def bases(self) -> np.ndarray:
        """Return the number of each extension's base."""
        return np.repeat(np.arange(len(self.children)), np.diff(self.start))


class Bounds:
    """What a score can prove about parent sets without scoring them. This base class proves nothing."""

    def ceiling(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Return, for each parent set, a value that neither the set nor any superset scores above."""
        return np.full(len(children), np.inf)

    def hopeless(
        self,
        children: np.ndarray,
        parents: np.ndarray,
        detail: np.ndarray,
        detail_without: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """Return a mask of the parent sets whose every superset scores no higher than one of its own subsets.

        `detail`, (n_sets,), is the by-product of `LocalScore.evaluate` for each set. `detail_without`, (n_sets, k),
        is the same for the set without each of its last k parents. `best`, (n_sets,), is the top score among the set
        and its subsets.
        """
        return np.zeros(len(children), bool)


class Regressions(NamedTuple):
    """The parts of a score that is a Gaussian likelihood less a penalty for each arc.

    With them, a search can update the score by itself, which is much quicker than asking for each family.
    """

    samples: list[Any]  # of Correlations; just one, unless experiments leave the variables different rows
    sample_of: np.ndarray  # (n_variables,): the sample on which each variable is regressed
    charges: Callable[[np.ndarray, np.ndarray], np.ndarray]  # gives the penalty of each arc, from children and parents
    is_sketch: bool = False  # they only resemble the score, so their best graph is just a start

    @property
    def n_rows(self) -> np.ndarray:
        """The number of rows in each variable's sample."""
        return np.array([sample.n_rows for sample in self.samples])[self.sample_of]


class LocalScore(ABC):
    """A decomposable score: the score of a graph is `offset` plus the sum of its families' scores."""

    name: str
    constant: np.ndarray  # (n_variables,): a mask of those that have one value, and so are in no arc
    offset = 0.0
    most_parents = 32  # where a heuristic search stops adding parents
    plan = plans.QUICK_FAMILIES  # how much the adaptive search tries
    family_cost = 1  # roughly how many contingency tables could be counted in the time that one family takes
    is_thread_safe = True
    regressions: Regressions | None = None
    favoured = np.empty((0, 2), np.int64)  # (n_arcs, 2): the child and parent of each arc that a prior rewards

    @abstractmethod
    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the score of each extension, and a by-product for each that only this score's `Bounds` reads.

        `floors`, (n_bases,), says that the caller has no use for an extension that scores no higher than its base's
        floor. The score may skip such an extension and give it minus infinity.
        """

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        """Return bounds that hold while each child's parents come from `allowed[child]`."""
        return Bounds()

    def preview(self) -> "LocalScore | None":
        """Return a quicker score that ranks a base's extensions roughly alike, if there is one."""
        return None

    def cautions(self, parents: list[list[int]]) -> Iterator[Notice]:
        """Yield what the user should know about a graph that this score chose."""
        yield from ()

    def families(self, children: np.ndarray, parents: np.ndarray, runtime: Runtime) -> tuple[np.ndarray, np.ndarray]:
        """Evaluate these families as they are, with no extra parent."""
        n_families = len(children)
        batch = Extensions.of(children, parents, np.arange(n_families), np.full(n_families, NONE))
        return self.evaluate(batch, runtime)


class IndependenceTest(ABC):
    """A test of whether two variables are independent given others."""

    @abstractmethod
    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        """Return a number for each extension that is positive for dependence, and grows with the evidence."""


class ChiSquaredTest(IndependenceTest):
    """A test whose statistic has a chi-squared distribution under independence."""

    copies_a_row = 1.0  # see `Policy`; each copy adds to the statistic, and not to the evidence

    @abstractmethod
    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        """Return the statistics and the degrees of freedom, as an array of shape (2, n_extensions)."""

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        statistic, freedom = self.statistics(batch, runtime)
        statistic = statistic / self.copies_a_row
        p_value = np.ones(len(statistic))
        # The tail is costly to compute, and at the usual levels a statistic below its mean is never significant.
        may_reject = (freedom > 0) & ((statistic > freedom) | (significance_level > _LEAST_TAIL_AT_MEAN))
        p_value[may_reject] = special.chdtrc(freedom[may_reject], statistic[may_reject])
        log_p = np.log(np.maximum(p_value, SMALLEST_P_VALUE))

        # Where the p-value underflows, the leading term of the gamma tail still ranks the evidence.
        underflows = p_value <= SMALLEST_P_VALUE
        half_statistic = statistic[underflows] / 2
        shape = freedom[underflows] / 2
        leading_term = (shape - 1) * np.log(half_statistic) - half_statistic - special.gammaln(shape)
        log_p[underflows] = np.minimum(log_p[underflows], leading_term)
        return math.log(significance_level) - log_p


class ScoreWrapper(LocalScore):
    """A score that passes everything on to another score. A subclass overrides what it changes."""

    def __init__(self, score: LocalScore) -> None:
        self._score = score
        self.name = score.name
        self.constant = score.constant
        self.offset = score.offset
        self.most_parents = score.most_parents
        self.plan = score.plan
        self.family_cost = score.family_cost
        self.is_thread_safe = score.is_thread_safe
        self.regressions = score.regressions
        self.favoured = score.favoured

    def bounds(self, allowed: np.ndarray, runtime: Runtime) -> Bounds:
        return self._score.bounds(allowed, runtime)

    def preview(self) -> LocalScore | None:
        return self._score.preview()

    def cautions(self, parents: list[list[int]]) -> Iterator[Notice]:
        return self._score.cautions(parents)


class Policy(NamedTuple):
    """How a search wants its table judged."""

    equivalent_sample_size: float = 10
    share_of_penalty: float = 1.0  # that the scores of "auto" charge. It follows what the rows are worth
    refuses_exact_fits: bool = False  # a column that others fit exactly is an error
    copies_a_row: float = 1.0  # of a pseudo-population: its rows for each effective one

    def for_part(self, share_of_penalty: float = 1.0) -> "Policy":
        """For some of the rows, or for drawn values. There, an exact fit is just chance."""
        return Policy(self.equivalent_sample_size, share_of_penalty * self.share_of_penalty, False, self.copies_a_row)


class ScoreEntry(NamedTuple):
    """What the rest of the package may know about a named score."""

    name: str
    kind: DataKind  # of the data that it takes; "mixed" takes any
    build: Callable[[Table, Policy], LocalScore]
    pgmpy_class: type | None = None  # objects of exactly this class are built like the name, on their own data
    takes_sample_size: bool = False
    default_test: str | None = None  # MMPC's on a mixed table, in place of pgmpy's
    differing_class: type | None = None  # pgmpy's class of this name, where that computes something else
