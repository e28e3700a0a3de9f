"""A mixed table as arrays for kernels, and the linear algebra that its scores and test share."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.constants import COLLINEAR, NONE
from ..._core.jit import allocating_inner_kernel, inline_kernel, inner_kernel, summing_kernel
from ..._core.notices import InputError
from ..._network.nodes.design import MOST_COEFFICIENTS
from ..._regression.bases import FREE, STRAIGHT
from ..._regression.standardising import standardise
from ..._table.table import Table

MOST_TERMS = 12_000
"""Of a whole table. Their correlation matrix then takes 1 GiB."""
_BLOCK_CELLS = 2**18  # of the terms that are written out at once
_FEWEST_BLOCK_ROWS = 1_000  # with fewer, adding a block's products takes longer than making them
_LEAST_SQUARES = 0.1  # a term's sum of squares is at least 0.5 if it varies, so less is rounding


class Design(NamedTuple):
    """A variable's *terms* are first those of its shapes (see `ModelColumn.terms`), which are numbers. Then, if it can
    have free effects, come the indicators of all its states but the first.

    A constant counts as a category of one state.
    """

    is_measurement: np.ndarray  # variable
    may_have_long_tails: np.ndarray  # variable
    has_skewed_noise: np.ndarray  # variable
    n_states: np.ndarray  # variable; 0 for a measurement
    line: np.ndarray  # variable: its index in `codes`
    codes: np.ndarray  # discrete variable x row
    first_shape: np.ndarray  # variable + 1: where its terms start in `values`. A category has none there
    values: np.ndarray  # term of a shape x row, standardised
    log_deviations: np.ndarray  # variable: of what standardising divided a measurement by
    first_term: np.ndarray  # variable + 1: where its terms start in `correlations`. A very wide category has none there
    correlations: np.ndarray  # term x term; 0 throughout for a term that never varies

    @classmethod
    def of(cls, table: Table, needs_correlations: bool = True) -> "Design":
        columns = table.columns
        is_measurement = table.columns.is_measurement & ~table.constant
        n_states = np.where(table.constant, 1, table.columns.n_states)
        line = (~is_measurement).cumsum() - 1
        codes = np.zeros(((~is_measurement).sum(), table.n_rows), np.uint16)
        for v in np.flatnonzero(n_states > 1):
            codes[line[v]] = table.values[v]

        n_shape_terms = np.where(table.constant, 0, [max(column.widths, default=0) for column in columns])
        first_shape = np.append(0, n_shape_terms.cumsum())
        values = np.empty((first_shape[-1], table.n_rows))
        for v in np.flatnonzero(n_shape_terms):
            values[first_shape[v] : first_shape[v + 1]] = columns[v].terms(table.values[v], n_shape_terms[v])
        deviations = _standardise_in_place(values)
        log_deviations = np.zeros(len(columns))
        log_deviations[is_measurement] = np.log(deviations[first_shape[:-1][is_measurement]])

        has_indicators = (n_shape_terms == 0) | [column.may_be_free for column in columns]
        n_indicators = np.where(has_indicators & (n_states <= MOST_COEFFICIENTS), n_states - 1, 0)
        first_term = np.append(0, (needs_correlations * (n_shape_terms + n_indicators)).cumsum())
        if first_term[-1] > MOST_TERMS:
            raise InputError(
                f"The measurements and the categories' states come to {first_term[-1]:,} terms, and a mixed table may "
                f"have {MOST_TERMS:,}. Select fewer columns, or merge states."
            )
        design = cls(
            is_measurement,
            np.array([column.basis.may_have_long_tails for column in columns]),
            np.array([column.basis.has_skewed_noise for column in columns]),
            n_states,
            line,
            codes,
            first_shape,
            values,
            log_deviations,
            first_term,
            np.empty((0, 0)),
        )
        return design._replace(correlations=design._correlations()) if first_term[-1] else design

    def straight_widths(self) -> np.ndarray:
        """Variable: the width with its fewest terms."""
        return np.where(np.diff(self.first_shape) > 0, STRAIGHT, FREE)

    def free_widths(self) -> np.ndarray:
        """Variable: free effects where it can have them, and else straight."""
        n_shape_terms = np.diff(self.first_shape)
        return np.where((n_shape_terms > 0) & (np.diff(self.first_term) <= n_shape_terms), STRAIGHT, FREE)

    def _correlations(self) -> np.ndarray:
        n_rows = self.codes.shape[1]
        n_terms = self.first_term[-1]
        owners = np.repeat(np.arange(len(self.line)), np.diff(self.first_term))  # term: its variable
        places = np.arange(n_terms) - self.first_term[owners]  # term: among those of its variable
        states = places - np.diff(self.first_shape)[owners] + 1  # term: the state that it indicates
        is_indicator = states > 0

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


def _standardise_in_place(values: np.ndarray) -> np.ndarray:
    """Of term x row. Gives each term's deviation."""
    deviations = np.empty(len(values))
    block_terms = 1 + _BLOCK_CELLS // values.shape[1]
    for first in range(0, len(values), block_terms):
        terms = slice(first, first + block_terms)
        values[terms], _, deviations[terms] = standardise(values[terms])
    return deviations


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


@inline_kernel
def n_shape_terms(design: Design, variable: int) -> int:
    return design.first_shape[variable + 1] - design.first_shape[variable]


@inline_kernel
def may_be_free(design: Design, variable: int) -> bool:
    """Whether it has a trend, and free effects as well."""
    return 0 < n_shape_terms(design, variable) < design.first_term[variable + 1] - design.first_term[variable]


@inline_kernel
def terms_at(design: Design, variable: int, width: int) -> int:
    """How many coefficients it has as a parent of this width."""
    return design.n_states[variable] - 1 if width == FREE else width


@inner_kernel
def count_terms(design: Design, members: np.ndarray, widths: np.ndarray) -> int:
    """Here and below, `widths` has an entry for each variable of the table."""
    n_terms = 0
    for member in members:
        n_terms += terms_at(design, member, widths[member])
    return n_terms


@inner_kernel
def count_groups(design: Design, members: np.ndarray) -> tuple[int, float]:
    """The members' measurements, and the groups of the others, as a float that cannot overflow."""
    n_measurements = 0
    n_groups = 1.0
    for member in members:
        if design.is_measurement[member]:
            n_measurements += 1
        else:
            n_groups *= design.n_states[member]
    return n_measurements, n_groups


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


@inner_kernel
def substitute_back(system: np.ndarray, solution: np.ndarray) -> None:
    """Solve equations that `eliminate` has been through. Their right side is the last line of `system`."""
    size = len(solution)
    for index in range(size - 1, -1, -1):
        remainder = system[size, index]
        for later in range(index + 1, size):
            remainder -= system[later, index] * solution[later]
        solution[index] = remainder / system[index, index] if system[index, index] > 0 else 0.0


@inline_kernel
def _term_range(design: Design, variable: int, width: int) -> tuple[int, int]:
    """In `correlations`."""
    first = design.first_term[variable]
    if width == FREE:
        return first + n_shape_terms(design, variable), design.first_term[variable + 1]
    return first, first + width


@allocating_inner_kernel
def log_unexplained(design: Design, child: int, members: np.ndarray, widths: np.ndarray) -> float:
    """The log determinant of the child's terms given the members'. Minus infinity if they fix a measurement."""
    first, stop = _term_range(design, child, widths[child])
    n_own = stop - first
    size = n_own
    for member in members:
        first, stop = _term_range(design, member, widths[member])
        size += stop - first

    terms = np.empty(size, np.int64)  # the members', and then the child's
    matrix = np.empty((size, size))  # their correlations, in the lower triangle
    line = 0
    for place in range(len(members) + 1):
        member = members[place] if place < len(members) else child
        first, stop = _term_range(design, member, widths[member])
        for term in range(first, stop):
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
    """Extend each row's label by its states of the discrete members."""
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
            lines[size] = design.first_shape[member]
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
