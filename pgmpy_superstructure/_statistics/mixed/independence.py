"""Wilks' test of two variables' linear association given others, with categories as indicators of their states."""

import numpy as np

from ..._core.constants import MOST_COEFFICIENTS, NONE
from ..._core.jit import allocating_kernel
from ..._core.runtime import Runtime, in_chunks
from ..._data.table import Table
from ..protocols import ChiSquaredTest, Extensions
from .design import Design, count_terms, gather, log_unexplained
from .exact_fits import refuse_exact_fits


@allocating_kernel
def _test_batch(design: Design, batch: Extensions, first: int, stop: int, out: np.ndarray) -> None:
    """Bartlett's statistic and its degrees of freedom. A category with too many states for terms is dependent."""
    members, base = np.empty(batch.parents.shape[1] + 1, np.int64), 0
    for at in range(first, stop):
        while batch.start[base + 1] <= at:
            base += 1
        child, extra = np.int64(batch.children[base]), np.int64(batch.extra[at])
        given = members[: gather(batch.parents[base], np.int64(NONE), members)]
        n_given, before = count_terms(design, given)[0], log_unexplained(design, child, given)
        after = log_unexplained(design, child, members[: gather(batch.parents[base], extra, members)])
        ours, theirs = abs(design.n_states[child] - 1), abs(design.n_states[extra] - 1)
        rows_left = max(0.0, design.codes.shape[1] - 1 - n_given - (ours + theirs + 1) / 2)
        out[0, at], out[1, at] = rows_left * min(before - after, 1e3) if before > after else 0.0, ours * theirs
        if max(ours, theirs) >= MOST_COEFFICIENTS:
            out[0, at] = 10 * out[1, at]


class Wilks(ChiSquaredTest):
    def __init__(self, table: Table) -> None:
        if not table.is_resample:
            refuse_exact_fits(table)
        self._design = Design.of(table)

    def statistics(self, batch: Extensions, runtime: Runtime) -> np.ndarray:
        out = np.empty((2, len(batch.extra)))
        seconds_each = 1e-6 + 1e-9 * (np.diff(self._design.first_term).max() * (batch.parents.shape[1] + 2)) ** 3
        in_chunks(
            runtime, out.shape[1], seconds_each, lambda first, stop: _test_batch(self._design, batch, first, stop, out)
        )
        return out
