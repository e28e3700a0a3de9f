"""A mixed table as arrays for kernels, and the linear algebra that its scores and test share."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.constants import COLLINEAR, NONE
from ..._core.jit import allocating_inner_kernel, inner_kernel, summing_kernel
from ..._data.table import Table
from ..._forms.terms import MOST_COEFFICIENTS

MOST_TERMS = 12_000
"""Of a whole table. Their correlation matrix then takes 1 GiB."""
_BLOCK_CELLS = 2**18  # of the terms that are written out at once
_FEWEST_BLOCK_ROWS = 1_000  # with fewer, adding a block's products takes longer than making them
_LEAST_SQUARES = 0.1  # a term's sum of squares is at least 0.5 if it varies, so less is rounding


class Design(NamedTuple):
    """A category's *terms* are the indicators of all its states but the first. A measurement is its own term.

    A constant counts as a category of one state.
    """

    is_measurement: np.ndarray  # variable
    n_states: np.ndarray  # variable; 0 for a measurement
    n_terms: np.ndarray  # variable
    line: np.ndarray  # variable: its index in `values` or in `codes`
    values: np.ndarray  # measurement x row, standardised
    codes: np.ndarray  # category x row
    log_deviations: np.ndarray  # variable: of what standardising divided by
    first_term: np.ndarray  # variable + 1: where its terms start in `correlations`. A very wide category has none there
    correlations: np.ndarray  # term x term; 0 throughout for a term that never varies

    @classmethod
    def of(cls, table: Table, needs_correlations: bool = True) -> "Design":
        is_measurement = table.schema.is_measurement & ~table.constant
        n_states = np.where(table.constant, 1, table.schema.n_states)
        n_terms = np.where(table.constant, 0, table.schema.n_terms)
        line = np.where(is_measurement, is_measurement.cumsum(), (~is_measurement).cumsum()) - 1

        values = np.empty((is_measurement.sum(), table.n_rows))
        log_deviations = np.zeros(len(table.names))
        for variables, standard in table.measurement_blocks():
            values[line[variables]] = standard.values
            log_deviations[variables] = np.log(standard.deviations)
        codes = np.zeros(((~is_measurement).sum(), table.n_rows), np.uint16)
        for v in np.flatnonzero(n_states > 1):
            codes[line[v]] = table.values[v]

        is_correlated = needs_correlations & (n_states <= MOST_COEFFICIENTS)
        first_term = np.append(0, np.where(is_correlated, n_terms, 0).cumsum())
        if first_term[-1] > MOST_TERMS:
            raise ValueError(
                f"The measurements and the categories' states come to {first_term[-1]:,} terms, and a mixed table may "
                f"have {MOST_TERMS:,}. Select fewer columns, or merge states."
            )
        design = cls(
            is_measurement, n_states, n_terms, line, values, codes, log_deviations, first_term, np.empty((0, 0))
        )
        return design._replace(correlations=design._correlations()) if first_term[-1] else design

    def _correlations(self) -> np.ndarray:
        n_rows = self.codes.shape[1]
        n_terms = self.first_term[-1]
        owners = np.repeat(np.arange(len(self.line)), np.diff(self.first_term))  # term: its variable
        is_indicator = ~self.is_measurement[owners]
        states = np.arange(n_terms) - self.first_term[owners] + 1  # term: the state that it indicates

        products = np.zeros((n_terms, n_terms))
        sums = np.zeros(n_terms)
        block_rows = _FEWEST_BLOCK_ROWS + _BLOCK_CELLS // n_terms
        for first in range(0, n_rows, block_rows):
            rows = slice(first, first + block_rows)
            block = np.empty((n_terms, min(block_rows, n_rows - first)))
            block[is_indicator] = self.codes[self.line[owners[is_indicator]], rows] == states[is_indicator, None]
            block[~is_indicator] = self.values[:, rows]
            products += block @ block.T
            sums += block.sum(axis=1)
        products -= np.outer(sums, sums / n_rows)
        norms = np.sqrt(np.where(np.diag(products) > _LEAST_SQUARES, np.diag(products), np.inf))
        products /= norms
        products /= norms[:, None]
        return products


@inner_kernel
def gather(parents: np.ndarray, extra: int, members: np.ndarray) -> int:
    """Put the parents and the extra in `members`, in rising order, and return their number."""
    size = 0
    for place in range(len(parents) + 1):
        member = parents[place] if place < len(parents) else extra
        if member == NONE:
            continue
        slot = size
        while slot > 0 and members[slot - 1] > member:
            members[slot] = members[slot - 1]
            slot -= 1
        members[slot] = member
        size += 1
    return size


@inner_kernel
def count_terms(design: Design, members: np.ndarray) -> tuple[int, int, float]:
    """The members' terms, their measurements, and the groups of their categories, as a float that cannot overflow."""
    n_terms = 0
    n_measurements = 0
    n_groups = 1.0
    for member in members:
        n_terms += design.n_terms[member]
        if design.is_measurement[member]:
            n_measurements += 1
        else:
            n_groups *= design.n_states[member]
    return n_terms, n_measurements, n_groups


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
    n_own = design.first_term[child + 1] - design.first_term[child]
    size = n_own
    for member in members:
        size += design.first_term[member + 1] - design.first_term[member]

    terms = np.empty(size, np.int64)  # the members', and then the child's
    matrix = np.empty((size, size))  # their correlations, in the lower triangle
    line = 0
    for place in range(len(members) + 1):
        member = members[place] if place < len(members) else child
        for term in range(design.first_term[member], design.first_term[member + 1]):
            terms[line] = term
            for column in range(line + 1):
                matrix[line, column] = design.correlations[term, terms[column]]
            line += 1
    eliminate(matrix, size, COLLINEAR)

    least = 0.0 if design.is_measurement[child] else COLLINEAR
    total = 0.0
    for own in range(size - n_own, size):
        total += math.log(max(matrix[own, own], least))
    return total


@inner_kernel
def label_groups(design: Design, members: np.ndarray, labels: np.ndarray) -> None:
    """Extend each row's label by its states of the categories among the members."""
    for member in members:
        if design.n_states[member] > 1:
            n_states = np.uint32(design.n_states[member])
            codes = design.codes[design.line[member]]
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
    lines = np.empty(len(members) + 1, np.int64)  # term: its line of `design.values`; the first term is the 1
    size = 1
    for member in members:
        if design.is_measurement[member]:
            lines[size] = design.line[member]
            size += 1
    moments = np.zeros((n_groups, size, size))
    # Unsigned places in a flat view spare the compiler a check for negative indices in each row.
    sums = moments.reshape(-1)
    group_stride = np.uint64(size * size)
    if size == 1:
        for label in labels:
            sums[label] += 1.0
    for term in range(1, size):
        values = design.values[lines[term]]
        sum_place = np.uint64(term * size)
        square_place = sum_place + np.uint64(term)
        count = 1.0 if term == 1 else 0.0  # the rows are counted in the first pass
        for row in range(len(labels)):
            group_start = labels[row] * group_stride
            value = values[row]
            sums[group_start] += count
            sums[group_start + sum_place] += value
            sums[group_start + square_place] += value * value
        for earlier in range(1, term):
            earlier_values = design.values[lines[earlier]]
            product_place = sum_place + np.uint64(earlier)
            for row in range(len(labels)):
                sums[labels[row] * group_stride + product_place] += values[row] * earlier_values[row]
    return moments
