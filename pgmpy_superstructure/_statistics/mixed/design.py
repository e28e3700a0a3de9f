"""A mixed table as arrays for kernels, and the linear algebra that its scores and test share."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.constants import COLLINEAR, MOST_COEFFICIENTS, NONE
from ..._core.jit import allocating_inner_kernel, inner_kernel, summing_kernel
from ..._data.table import Table

MOST_WIDTH = 12_000
_BLOCK_CELLS = 2**18


class Design(NamedTuple):
    """A category's *terms* are the indicators of all its states but the first. A measurement is its own term."""

    n_states: np.ndarray  # variable: 0 for a measurement, 1 for a constant
    line: np.ndarray  # variable: its index in `values` or in `codes`
    values: np.ndarray  # measurement x row, standardised
    codes: np.ndarray  # category x row
    log_scales: np.ndarray  # variable: what standardising divided by
    first_term: np.ndarray  # variable + 1
    correlations: np.ndarray  # term x term; 0 throughout for a term that never varies

    @classmethod
    def of(cls, table: Table, has_terms: bool = True) -> "Design":
        standard, log_scales = table.standardised()
        n_states = np.array(
            [len(its) if its else int(flat) for its, flat in zip(table.states, table.constant, strict=True)]
        )
        is_category, n_rows = n_states > 0, table.n_rows
        values = np.array([standard.columns[v] for v in np.flatnonzero(~is_category)]).reshape(-1, n_rows)
        codes = np.zeros((is_category.sum(), n_rows), np.uint16)
        line = np.where(is_category, is_category.cumsum(), (~is_category).cumsum()) - 1
        for v in np.flatnonzero(n_states > 1):
            codes[line[v]] = table.columns[v]
        widths = np.where(n_states > MOST_COEFFICIENTS, 0, np.abs(n_states - 1)) * has_terms
        if widths.sum() > MOST_WIDTH:
            raise ValueError(
                f"The measurements and the categories' states come to {widths.sum():,} terms, and a mixed table may "
                f"have {MOST_WIDTH:,}. Select fewer columns, or merge states."
            )
        design = cls(n_states, line, values, codes, log_scales, np.append(0, widths.cumsum()), np.empty((0, 0)))
        return design._replace(correlations=design._correlations()) if widths.any() else design

    def _correlations(self) -> np.ndarray:
        n_rows, owners = self.codes.shape[1], np.repeat(np.arange(len(self.line)), np.diff(self.first_term))
        is_state, states = self.n_states[owners] > 0, np.arange(len(owners)) - self.first_term[owners] + 1
        products, sums, step = np.zeros((len(owners),) * 2), np.zeros(len(owners)), 1_000 + _BLOCK_CELLS // len(owners)
        for first in range(0, n_rows, step):
            rows, block = slice(first, first + step), np.empty((len(owners), min(step, n_rows - first)))
            block[is_state] = self.codes[self.line[owners[is_state]], rows] == states[is_state, None]
            block[~is_state] = self.values[:, rows]
            products += block @ block.T
            sums += block.sum(axis=1)
        products -= np.outer(sums, sums / n_rows)
        norms = np.sqrt(np.where(np.diag(products) > 0.1, np.diag(products), np.inf))
        products /= norms
        products /= norms[:, None]
        return products


@inner_kernel
def gather(parents: np.ndarray, extra: int, members: np.ndarray) -> int:
    """Put the parents and the extra in `members`, in rising order, and return their number."""
    size = 0
    for place in range(len(parents) + 1):
        member = parents[place] if place < len(parents) else extra
        if member != NONE:
            to, size = size, size + 1
            while to > 0 and members[to - 1] > member:
                members[to] = members[to - 1]
                to -= 1
            members[to] = member
    return size


@inner_kernel
def count_terms(design: Design, members: np.ndarray) -> tuple[int, int, float]:
    """The terms, the measurements, and the configurations of the categories."""
    n_terms, n_measurements, configurations = 0, 0, 1.0
    for member in members:
        n_terms += abs(design.n_states[member] - 1)
        n_measurements += design.n_states[member] == 0
        configurations *= max(1, design.n_states[member])
    return n_terms, n_measurements, configurations


@inner_kernel
def eliminate(matrix: np.ndarray, n_pivots: int, least: float) -> None:
    """Gaussian elimination on the lower triangle, so that the diagonal holds what the earlier terms leave unexplained.

    A term with no more than `least` of that is passed over, and gets 0.
    """
    for pivot in range(n_pivots):
        if matrix[pivot, pivot] <= least:
            matrix[pivot, pivot] = 0.0
            continue
        for line in range(pivot + 1, len(matrix)):
            factor = matrix[line, pivot] / matrix[pivot, pivot]
            for column in range(pivot + 1, line + 1):
                matrix[line, column] -= factor * matrix[column, pivot]


@allocating_inner_kernel
def log_unexplained(design: Design, child: int, members: np.ndarray) -> float:
    """The log determinant of the child's terms given the members'. Minus infinity if they fix a measurement."""
    n_own = size = design.first_term[child + 1] - design.first_term[child]
    for member in members:
        size += design.first_term[member + 1] - design.first_term[member]
    terms, matrix, at = np.empty(size, np.int64), np.empty((size, size)), 0
    for place in range(len(members) + 1):
        member = members[place] if place < len(members) else child
        for term in range(design.first_term[member], design.first_term[member + 1]):
            terms[at] = term
            for column in range(at + 1):
                matrix[at, column] = design.correlations[term, terms[column]]
            at += 1
    eliminate(matrix, size, COLLINEAR)
    total = 0.0
    for at in range(size - n_own, size):
        total += math.log(max(matrix[at, at], COLLINEAR if design.n_states[child] else 0.0))
    return total


@inner_kernel
def label_groups(design: Design, members: np.ndarray, labels: np.ndarray) -> None:
    """Extend each row's label by its configuration of the categories."""
    for member in members:
        if design.n_states[member] > 1:
            n_states, codes = np.uint32(design.n_states[member]), design.codes[design.line[member]]
            for row in range(len(labels)):
                labels[row] = labels[row] * n_states + codes[row]


@summing_kernel
def dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for row in range(len(one)):
        total += one[row] * other[row]
    return total


@allocating_inner_kernel
def group_moments(design: Design, members: np.ndarray, labels: np.ndarray, n_groups: int) -> np.ndarray:
    """Group x term x term: the lower triangle of the sums of products of 1 and the measurements among the members."""
    lines, size = np.empty(len(members) + 1, np.int64), 1
    for member in members:
        if design.n_states[member] == 0:
            lines[size], size = design.line[member], size + 1
    moments = np.zeros((n_groups, size, size))
    sums, stride = moments.reshape(-1), np.uint64(size * size)
    if size == 1:
        for label in labels:
            sums[label] += 1.0
    for term in range(1, size):
        values, line = design.values[lines[term]], np.uint64(term * size)
        square, count = line + np.uint64(term), 1.0 if term == 1 else 0.0
        for row in range(len(labels)):
            at, value = labels[row] * stride, values[row]
            sums[at] += count
            sums[at + line] += value
            sums[at + square] += value * value
        for earlier in range(1, term):
            others, product = design.values[lines[earlier]], line + np.uint64(earlier)
            for row in range(len(labels)):
                sums[labels[row] * stride + product] += values[row] * others[row]
    return moments
