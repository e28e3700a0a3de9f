"""Contingency tables of a child against an extra variable, one for each parent configuration (stratum).

Three methods fill the same `Tables`, and the cheapest that fits is used: popcounts of row bitsets for
a few cells, a dense histogram for a table no larger than the rows, and a pass over rows sorted by
stratum for the rest. Memory never follows the product of the parents' state counts.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inner_kernel, kernel, popcount
from ..._data.table import Table

MAX_BITSET_STATES = 16
_BLOCK_WORDS = 1024  # so that the bitsets in use stay in cache, however many rows there are
MAX_POPCOUNT_CELLS = 128
"""Popcounts beat a histogram up to about this many cells; benchmarks/counting.py measures it."""


class Codes(NamedTuple):
    """The last variable is a constant, so that the index NONE extends a family by nothing."""

    values: np.ndarray  # variable x row
    n_states: np.ndarray
    bitsets: np.ndarray  # (variable, state) x word: the rows in that state
    first_bitset: np.ndarray  # NONE for a variable with too many states
    max_popcount_cells: int

    @classmethod
    def of(cls, table: Table) -> "Codes":
        constant = np.zeros(table.n_rows, np.uint8)
        columns = [constant if states is None else c for c, states in zip(table.columns, table.states, strict=True)]
        values = np.stack([*columns, constant])
        n_states = np.array([1 if states is None else len(states) for states in table.states] + [1])
        n_bitsets = np.where(n_states <= MAX_BITSET_STATES, n_states, 0)
        first = np.where(n_bitsets > 0, np.cumsum(n_bitsets) - n_bitsets, NONE)
        n_words = -(-table.n_rows // 64)
        n_words += -n_words % 16 if -n_words % 16 < 8 else 0  # whole vectors, with no slow remainder
        bitsets = np.zeros((n_bitsets.sum(), n_words), np.uint64)
        for variable in np.flatnonzero(n_bitsets):
            _pack(values[variable], bitsets[first[variable] :])
        return cls(values, n_states, bitsets, first, MAX_POPCOUNT_CELLS)


class Tables(NamedTuple):
    """Stratum `j` is a `heights[j]` (child) x `widths[j]` (extra) block of `counts`; blocks follow one another."""

    counts: np.ndarray
    heights: np.ndarray
    widths: np.ndarray


@kernel
def _pack(values: np.ndarray, bitsets: np.ndarray) -> None:
    for row in range(len(values)):
        bitsets[values[row], row >> 6] |= np.uint64(1) << np.uint64(row & 63)


@inner_kernel
def split_into_bitsets(
    codes: Codes, child: int, parents: np.ndarray, cells: np.ndarray, sizes: np.ndarray, heights: np.ndarray
) -> tuple[int, int]:
    """Fill `cells[0]` with the rows of each non-empty (stratum, child state).

    Returns the numbers of strata and cells, which are 0 when popcounts would not pay.
    """
    bitsets, first_bitset, n_states = codes.bitsets, codes.first_bitset, codes.n_states
    nominal, steps = float(n_states[child]), 1
    for parent in parents:
        if parent != NONE:
            nominal *= n_states[parent] if first_bitset[parent] != NONE else np.inf
            steps += 1
    if first_bitset[child] == NONE or nominal > 2 * codes.max_popcount_cells:
        return 0, 0
    side = steps % 2
    n_words = bitsets.shape[1]
    for word in range(n_words):
        cells[side, 0, word] = bitsets[-1, word]
    n_cells = n_strata = 1
    for step in range(len(parents) + 1):
        variable = parents[step] if step < len(parents) else child
        if variable == NONE:
            continue
        n_strata, n_cells = n_cells, 0
        for stratum in range(n_strata):
            before = n_cells
            for state in range(n_states[variable]):
                if n_cells > codes.max_popcount_cells:
                    return 0, 0
                rows, in_state = cells[side, stratum], bitsets[first_bitset[variable] + state]
                cell, size = cells[1 - side, n_cells], 0
                for word in range(n_words):
                    cell[word] = rows[word] & in_state[word]
                    size += popcount(cell[word])
                sizes[n_cells] = size
                n_cells += size > 0
            heights[stratum] = n_cells - before
        side = 1 - side
    return n_strata, n_cells


@inner_kernel
def count_by_popcount(cells: np.ndarray, sizes: np.ndarray, states: np.ndarray, counts: np.ndarray) -> None:
    width, n_words = states.shape
    for cell in range(len(sizes)):
        for state in range(width - 1):
            counts[cell * width + state] = 0
        counts[cell * width + width - 1] = sizes[cell]
    for first in range(0, n_words, _BLOCK_WORDS):
        for cell in range(len(sizes)):
            rows, rest = cells[cell, first : first + _BLOCK_WORDS], cell * width + width - 1
            for state in range(width - 1):
                if counts[rest] == 0:
                    break
                in_state, count = states[state, first : first + _BLOCK_WORDS], 0
                for word in range(len(rows)):
                    count += popcount(rows[word] & in_state[word])
                counts[cell * width + state] += count
                counts[rest] -= count


@inner_kernel
def renumber(labels: np.ndarray, scratch: np.ndarray, n_labels: int) -> int:
    """Number the labels that occur from 0, and return how many do."""
    n_seen = 0
    if n_labels <= len(scratch):
        scratch[:n_labels] = 0
        for row in range(len(labels)):
            label = labels[row]
            if scratch[label] == 0:
                n_seen += 1
                scratch[label] = n_seen
            labels[row] = scratch[label] - 1
        return n_seen
    n_slots = len(scratch) // 2  # open addressing: a label, then its number
    scratch[:] = 0
    for row in range(len(labels)):
        label = labels[row]
        slot = (((int(np.int64(label)) * 0x9E3779B1) & 0xFFFFFFFF) * n_slots) >> 32
        while scratch[2 * slot + 1] != 0 and scratch[2 * slot] != label:
            slot = slot + 1 if slot + 1 < n_slots else 0
        if scratch[2 * slot + 1] == 0:
            n_seen += 1
            scratch[2 * slot], scratch[2 * slot + 1] = label, n_seen
        labels[row] = scratch[2 * slot + 1] - 1
    return n_seen


@inner_kernel
def label_strata(codes: Codes, parents: np.ndarray, strata: np.ndarray, scratch: np.ndarray) -> int:
    """Give each row the number of its stratum, and return a bound on those numbers, at most the rows."""
    n_rows = len(strata)
    strata[:] = 0
    n_strata = int(np.int64(1))  # not a literal, for which Numba would compile the callee again
    for parent in parents:
        if parent != NONE:
            n_states, values = codes.n_states[parent], codes.values[parent]
            if n_strata * n_states > len(scratch):
                n_strata = renumber(strata, scratch, n_strata)
            for row in range(n_rows):
                strata[row] = strata[row] * np.uint32(n_states) + values[row]
            n_strata *= n_states
    return renumber(strata, scratch, n_strata) if n_strata > n_rows // 16 else n_strata


@inner_kernel
def count_by_histogram(cell_of_row: np.ndarray, values: np.ndarray, width: int, counts: np.ndarray) -> None:
    counts[:] = 0
    for row in range(len(values)):
        counts[np.uint64(cell_of_row[row] * np.uint32(width) + values[row])] += 1


@inner_kernel
def sort_by_stratum(strata: np.ndarray, ends: np.ndarray, order: np.ndarray) -> None:
    ends[:] = 0
    for stratum in strata:
        ends[stratum] += 1
    total = 0
    for stratum in range(len(ends)):
        total, ends[stratum] = total + ends[stratum], total
    for row in range(len(strata)):
        order[ends[strata[row]]] = row
        ends[strata[row]] += 1


@inner_kernel
def count_by_stratum(
    order: np.ndarray, ends: np.ndarray, child: np.ndarray, extra: np.ndarray, places: np.ndarray, tables: Tables
) -> None:
    """Give each stratum a block with just the states that occur in it. `places` comes and goes as zeros."""
    counts, heights, widths = tables
    first = offset = 0
    for stratum in range(len(ends)):
        height = width = 0
        for at in range(first, ends[stratum]):
            row = order[at]
            if places[0, child[row]] == 0:
                height += 1
                places[0, child[row]] = height
            if places[1, extra[row]] == 0:
                width += 1
                places[1, extra[row]] = width
        for cell in range(offset, offset + height * width):
            counts[cell] = 0
        for at in range(first, ends[stratum]):
            row = order[at]
            counts[offset + (places[0, child[row]] - 1) * width + places[1, extra[row]] - 1] += 1
        for at in range(first, ends[stratum]):
            places[0, child[order[at]]] = places[1, extra[order[at]]] = 0
        heights[stratum], widths[stratum] = height, width
        first, offset = ends[stratum], offset + height * width
