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
from ..._data.table import Table
from ..discrete.counting import renumber
from ..entry import ScoreEntry
from ..protocols import Extensions
from .batches import WORK_A_CALL, MixedScore
from .design import Design, count_terms, eliminate, gather, group_moments, label_groups
from .exact_fits import exactly_fitted, refuse_exact_fits

_SINGULAR, _NUDGE = 1e-8, 1e-6  # pgmpy adds the second to each entry of a singular covariance
_LOG_TWO_PI = math.log(2 * math.pi)


@allocating_inner_kernel
def _gaussian_fit(moments: np.ndarray) -> float:
    """With the sample covariance or, in a group with too few rows for one, the identity."""
    n_rows, size = moments[0, 0], len(moments) - 1
    eliminate(moments, np.int64(1), 0.0)
    if n_rows < max(2, size):
        squares = 0.0
        for at in range(1, size + 1):
            squares += moments[at, at]
        return -(n_rows * size * _LOG_TWO_PI + squares) / 2
    matrix, rank, log_determinant = np.empty((size + 1, size + 1)), 0, 0.0
    for nudge in (0.0, _NUDGE):
        for line in range(size):
            for column in range(line + 1):
                matrix[line, column] = moments[line + 1, column + 1] / (n_rows - 1) + nudge
            matrix[size, line] = math.sqrt(nudge)  # so that the corner becomes what the nudge takes off the distances
        matrix[size, size], rank, log_determinant = 0.0, 0, 0.0
        eliminate(matrix, size, _SINGULAR / 10 if nudge else _SINGULAR)
        for at in range(size):
            if matrix[at, at] > 0:
                rank, log_determinant = rank + 1, log_determinant + math.log(matrix[at, at])
        if rank == size:
            break
    return -(n_rows * (rank * _LOG_TWO_PI + log_determinant) + (n_rows - 1) * (rank + matrix[size, size])) / 2


@allocating_inner_kernel
def _joint_fit(design: Design, members: np.ndarray) -> float:
    n_rows, n_groups, fit = design.codes.shape[1], np.int64(1), 0.0
    labels = np.zeros(n_rows, np.uint32)
    for at in range(len(members)):
        label_groups(design, members[at : at + 1], labels)
        n_groups *= max(1, design.n_states[members[at]])
        if n_groups > n_rows:
            n_groups = renumber(labels, np.empty(4 * n_rows, np.uint32), n_groups)
    moments = group_moments(design, members, labels, n_groups)
    for group in range(n_groups):
        size = moments[group, 0, 0]
        if size > 0:
            fit += size * math.log(size / n_rows) + (_gaussian_fit(moments[group]) if moments.shape[1] > 1 else 0.0)
    return fit


@allocating_kernel
def _score_batch(
    design: Design, batch: Extensions, floors: np.ndarray, setting: tuple, first: int, stop: int, scores: np.ndarray
) -> int:
    """`setting` holds the penalty for a parameter."""
    family, n_rows, base, work = np.empty(batch.parents.shape[1] + 2, np.int64), design.codes.shape[1], 0, 0
    while first < stop and work < WORK_A_CALL:
        while batch.start[base + 1] <= first:
            base += 1
        child, size = batch.children[base], gather(batch.parents[base], np.int64(batch.extra[first]), family)
        family[size], n_states = child, design.n_states[child]
        _, n_measurements, configurations = count_terms(design, family[:size])
        n_parameters = (
            configurations * abs(n_states - 1) * (n_measurements + 2 if n_measurements or not n_states else 1)
        )
        fit = _joint_fit(design, family[: size + 1]) - _joint_fit(design, family[:size])
        scores[first] = fit - setting[0] * n_parameters - n_rows * design.log_scales[child]
        first, work = first + 1, work + 2 * n_rows * (size + 1) ** 2
    return first


class ConditionalGaussian(MixedScore):
    def __init__(self, table: Table, name: str, weight: float) -> None:
        if not table.is_resample:
            refuse_exact_fits(table)
        design = Design.of(table, has_terms=False)
        for v in np.flatnonzero(design.n_states > 1):  # pgmpy counts the states that occur
            occurs = np.bincount(table.columns[v]) > 0
            design.codes[design.line[v]], design.n_states[v] = (occurs.cumsum() - 1)[table.columns[v]], occurs.sum()
        super().__init__(table, name, design, _score_batch, (float(weight),))

    def cautions(self, parents: list[list[int]]) -> Iterator[str]:
        if fitted := [*exactly_fitted(self._table, parents)]:
            yield (
                f"The arcs into {listed(fitted)} may be spurious: {self.name} rewards a group of rows that is too "
                'small or too uniform to show any variance. Merge rare states, or choose the score "auto".'
            )


def _entry(name: str, cls: type, penalty: Callable[[int], float]) -> ScoreEntry:
    return ScoreEntry(name, "mixed", lambda table, _: ConditionalGaussian(table, name, penalty(table.n_rows)), cls)


ENTRIES = (
    _entry("bic-cg", structure_score.BICCondGauss, lambda n_rows: math.log(n_rows) / 2),
    _entry("aic-cg", structure_score.AICCondGauss, lambda _: 1),
    _entry("ll-cg", structure_score.LogLikelihoodCondGauss, lambda _: 0),
)
