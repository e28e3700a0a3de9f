"""The compiled independence tests: for categories, Fisher's z for measurements, and Wilks' for both."""

import math

import numpy as np
from scipy import special

from .._core.constants import NONE
from .._core.jit import allocating_kernel
from .._core.runtime import Runtime, in_chunks
from .._network.nodes.design import MOST_COEFFICIENTS
from .._table.table import Table
from .discrete import summaries
from .discrete.counter import Counter
from .gaussian.correlations import Correlations
from .mixed.design import Design, count_terms, gather, log_unexplained, terms_at
from .mixed.exact_fits import refuse_exact_fits
from .protocols import ChiSquaredTest, Extensions, IndependenceTest, Policy

DISCRETE_TESTS = {"mi": summaries.MUTUAL_INFORMATION, "g_sq": summaries.G_SQUARED, "chi_square": summaries.CHI_SQUARED}

_LARGEST_CORRELATION = 0.999999  # as in pgmpy; the transform of 1 is infinite

_LARGEST_LOG_RATIO = 1e3  # stands for the infinite one of an exact fit
_SURELY_DEPENDENT = 10  # a statistic of so many times its degrees of freedom passes any level


class DiscreteTest(ChiSquaredTest):
    """One of `DISCRETE_TESTS`, summed over the configurations of the conditioning variables."""

    def __init__(self, table: Table, name: str, copies_a_row: float = 1.0) -> None:
        self.copies_a_row = copies_a_row
        self._counter = Counter(table)
        self._test = DISCRETE_TESTS[name]

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        return self._counter.summarise(batch, self._test, runtime)


class FisherZ(IndependenceTest):
    """Tests whether two measurements are uncorrelated given others."""

    def __init__(self, table: Table, policy: Policy) -> None:
        self._data = Correlations(table, policy.refuses_exact_fits)
        self._n_rows = table.n_rows / policy.copies_a_row

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        """Return each extension's z statistic, which is standard normal under independence."""
        _, partial_correlation, n_given, _ = self._data.regress(batch, runtime)
        rows_left = np.maximum(self._n_rows - n_given - 3, 0)
        return np.sqrt(rows_left) * np.arctanh(
            np.clip(partial_correlation, -_LARGEST_CORRELATION, _LARGEST_CORRELATION)
        )

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        log_one_tail = special.log_ndtr(-np.abs(self.statistics(batch, runtime)))
        return math.log(significance_level / 2) - log_one_tail


@allocating_kernel
def _test_batch(design: Design, widths: np.ndarray, batch: Extensions, first: int, stop: int, out: np.ndarray) -> None:
    """Bartlett's statistic and its degrees of freedom. A category with too many states for terms is dependent."""
    members = np.empty(batch.parents.shape[1] + 1, np.int64)
    base = 0
    for at in range(first, stop):
        while batch.start[base + 1] <= at:
            base += 1
        child = np.int64(batch.children[base])
        extra = np.int64(batch.extra[at])
        given = members[: gather(batch.parents[base], np.int64(NONE), members)]
        n_given_terms = count_terms(design, given, widths)
        before = log_unexplained(design, child, given, widths)
        given_and_extra = members[: gather(batch.parents[base], extra, members)]
        after = log_unexplained(design, child, given_and_extra, widths)

        n_child_terms = terms_at(design, child, widths[child])
        n_extra_terms = terms_at(design, extra, widths[extra])
        freedom = n_child_terms * n_extra_terms
        rows_left = max(0.0, design.codes.shape[1] - 1 - n_given_terms - (n_child_terms + n_extra_terms + 1) / 2)
        statistic = rows_left * min(before - after, _LARGEST_LOG_RATIO) if before > after else 0.0
        if max(n_child_terms, n_extra_terms) >= MOST_COEFFICIENTS:
            statistic = _SURELY_DEPENDENT * freedom
        out[0, at] = statistic
        out[1, at] = freedom


class Wilks(ChiSquaredTest):
    """Tests two variables' linear association given others, with categories as indicators of their states."""

    def __init__(self, table: Table, policy: Policy) -> None:
        refuse_exact_fits(table, policy)
        self.copies_a_row = policy.copies_a_row
        self._design = Design.of(table)
        self._widths = self._design.free_widths()

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        out = np.empty((2, len(batch.extra)))
        most_terms = np.diff(self._design.first_term).max() * (batch.parents.shape[1] + 2)
        seconds_each = 1e-6 + 1e-9 * most_terms**3

        def work(first: int, stop: int) -> None:
            _test_batch(self._design, self._widths, batch, first, stop, out)

        in_chunks(runtime, len(batch.extra), seconds_each, work)
        return out
