"""pgmpy's conditional Gaussian scores (Andrews, Ramsey and Cooper 2018), compiled and independent of units.

A family's likelihood is that of its variables together, less that of the parents: a multinomial over the categories,
and in each group a Gaussian over the measurements.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from pgmpy import structure_score

from ..._core.jit import allocating_inner_kernel, allocating_kernel
from ..._core.messages import listed
from ..._core.notices import Notice
from ..._table.table import Table
from ..discrete.counting import renumber
from ..protocols import Extensions, Policy, ScoreEntry
from .batches import WORK_A_CALL, MixedScore
from .design import Design, count_groups, eliminate, gather, group_moments, label_groups
from .exact_fits import exactly_fitted, refuse_exact_fits

_SINGULAR = 1e-8  # a covariance with a smaller pivot counts as singular
_NUDGE = 1e-6  # pgmpy then adds this to each of its entries
_LOG_TWO_PI = math.log(2 * math.pi)


@allocating_inner_kernel
def _gaussian_fit(moments: np.ndarray) -> float:
    """Of one group, with the sample covariance or, if it has too few rows for one, the identity."""
    n_rows = moments[0, 0]
    size = len(moments) - 1  # the measurements
    eliminate(moments, np.int64(1), 0.0)  # centres them
    if n_rows < max(2, size):
        squares = 0.0
        for term in range(1, size + 1):
            squares += moments[term, term]
        return -(n_rows * size * _LOG_TWO_PI + squares) / 2

    # The covariance, with one more line whose corner becomes what the nudge takes off the Mahalanobis distances.
    matrix = np.empty((size + 1, size + 1))
    rank = 0
    log_determinant = 0.0
    for nudge in (0.0, _NUDGE):
        for line in range(size):
            for column in range(line + 1):
                matrix[line, column] = moments[line + 1, column + 1] / (n_rows - 1) + nudge
            matrix[size, line] = math.sqrt(nudge)
        matrix[size, size] = 0.0
        eliminate(matrix, size, _SINGULAR / 10 if nudge else _SINGULAR)
        rank = 0
        log_determinant = 0.0
        for pivot in range(size):
            if matrix[pivot, pivot] > 0:
                rank += 1
                log_determinant += math.log(matrix[pivot, pivot])
        if rank == size:
            break
    distances = (n_rows - 1) * (rank + matrix[size, size])
    return -(n_rows * (rank * _LOG_TWO_PI + log_determinant) + distances) / 2


@allocating_inner_kernel
def _joint_fit(design: Design, members: np.ndarray) -> float:
    """The log-likelihood of these variables together."""
    n_rows = design.codes.shape[1]
    labels = np.zeros(n_rows, np.uint32)  # row: its group
    n_groups = np.int64(1)
    for place in range(len(members)):
        label_groups(design, members[place : place + 1], labels)
        n_groups *= max(1, design.n_states[members[place]])
        if n_groups > n_rows:  # keep only the groups that occur, so that memory follows the rows
            n_groups = renumber(labels, np.empty(4 * n_rows, np.uint32), n_groups)
    moments = group_moments(design, members, labels, n_groups)
    has_measurements = moments.shape[1] > 1
    log_likelihood = 0.0
    for group in range(n_groups):
        n_group_rows = moments[group, 0, 0]
        if n_group_rows > 0:
            gaussian = _gaussian_fit(moments[group]) if has_measurements else 0.0
            log_likelihood += n_group_rows * math.log(n_group_rows / n_rows) + gaussian
    return log_likelihood


@allocating_kernel
def _score_batch(
    design: Design, batch: Extensions, floors: np.ndarray, setting: tuple, first: int, stop: int, scores: np.ndarray
) -> int:
    """`setting` holds the penalty for a parameter."""
    n_rows = design.codes.shape[1]
    family = np.empty(batch.parents.shape[1] + 2, np.int64)  # the parents, and then the child
    base = 0
    work = 0
    at = first
    while at < stop and work < WORK_A_CALL:
        while batch.start[base + 1] <= at:
            base += 1
        child = batch.children[base]
        n_parents = gather(batch.parents[base], np.int64(batch.extra[at]), family)
        family[n_parents] = child
        n_measurements, n_groups = count_groups(design, family[:n_parents])
        n_child_terms = 1 if design.is_measurement[child] else design.n_states[child] - 1
        n_parameters = n_groups * n_child_terms  # as pgmpy counts them
        if n_measurements or design.is_measurement[child]:
            n_parameters *= n_measurements + 2
        fit = _joint_fit(design, family[: n_parents + 1]) - _joint_fit(design, family[:n_parents])
        scores[at] = fit - setting[0] * n_parameters - n_rows * design.log_deviations[child]
        work += 2 * n_rows * (n_parents + 1) ** 2
        at += 1
    return at


class ConditionalGaussian(MixedScore):
    def __init__(self, table: Table, policy: Policy, name: str, weight: float) -> None:
        refuse_exact_fits(table, policy)
        design = Design.of(table, needs_correlations=False)
        for v in np.flatnonzero(design.n_states > 1):  # pgmpy counts only the states that occur
            occurs = np.bincount(table.values[v]) > 0
            design.codes[design.line[v]] = (occurs.cumsum() - 1)[table.values[v]]
            design.n_states[v] = occurs.sum()
        super().__init__(table, name, design, _score_batch, (float(weight),))

    def cautions(self, parents: list[list[int]]) -> Iterator[Notice]:
        fitted = list(exactly_fitted(self._table, parents))
        if fitted:
            yield Notice(
                "score_quirk",
                f"The arcs into {listed(fitted)} may be spurious: {self.name} rewards a group of rows that is too "
                "small or too uniform to show any variance.",
                'Merge rare states, or choose the score "auto".',
                columns=fitted,
            )


def _entry(name: str, cls: type, penalty: Callable[[int], float]) -> ScoreEntry:
    return ScoreEntry(
        name, "mixed", lambda table, policy: ConditionalGaussian(table, policy, name, penalty(table.n_rows)), cls
    )


ENTRIES = (
    _entry("bic-cg", structure_score.BICCondGauss, lambda n_rows: math.log(n_rows) / 2),
    _entry("aic-cg", structure_score.AICCondGauss, lambda _: 1),
    _entry("ll-cg", structure_score.LogLikelihoodCondGauss, lambda _: 0),
)
