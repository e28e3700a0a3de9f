"""Wilks' test of two variables' linear association given others, with categories as indicators of their states."""

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import allocating_kernel
from ..._core.runtime import Runtime, in_chunks
from ..._network.nodes.design import MOST_COEFFICIENTS
from ..._table.table import Table
from ..protocols import ChiSquaredTest, Extensions, Policy
from .design import Design, count_terms, gather, log_unexplained, terms_at
from .exact_fits import refuse_exact_fits

_LARGEST_LOG_RATIO = 1e3  # stands for the infinite one of an exact fit
_SURELY_DEPENDENT = 10  # a statistic of so many times its degrees of freedom passes any level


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
    def __init__(self, table: Table, policy: Policy) -> None:
        refuse_exact_fits(table, policy)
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
