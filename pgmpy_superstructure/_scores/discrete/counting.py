"""Contingency tables of a child against an extra variable, one for each *stratum*: a configuration of the parents.

A table's *height* is its number of the child's states, and its *width* that of the extra variable's. Four methods
fill the same `Tables`, and `tabulation.py` picks the cheapest that fits:

- For a few cells, *popcounts*. A bitset has a bit for each row of the data, and a cell's count is the number of bits
  that are set in an intersection of bitsets.
- For a table that is far smaller than the data, a margin of a joint histogram; see `joint.py`.
- For a table that is not much larger than the data, a histogram of its own.
- For the rest, a pass over the rows in order of stratum, which keeps only the states that occur in each.

So memory never follows the product of the parents' numbers of states.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inner_kernel, kernel, popcount
from ..._table.table import Table

MAX_POPCOUNT_CELLS = 128
"""Popcounts beat a histogram up to about this many cells; benchmarks/counting.py measures it."""

BLOCK_ROWS = 1024
"""A histogram takes this many rows at a time. With more, their entries would push the counts out of the cache."""

_MOST_STATES_FOR_BITSETS = 16  # a column with more would seldom be in so small a table, and its bitsets take memory
_BLOCK_WORDS = 1024  # with more, the bitsets in use leave the cache; fewer make the loops too short
_VECTOR_WORDS = 16  # the words that one turn of a vectorised popcount loop takes
_FEWEST_ROWS_PER_LABEL = 16  # with fewer, many strata are likely to be empty, and it pays to number them afresh


class Codes(NamedTuple):
    """The data as state numbers and as bitsets.

    One more variable follows the table's own. It is a constant, so that the index NONE extends a family by nothing.
    A measurement stands as a constant too.
    """

    values: np.ndarray  # (n_variables + 1, n_rows)
    n_states: np.ndarray  # (n_variables + 1,)
    bitsets: np.ndarray  # (n_bitsets, n_words): for each state of each variable, the rows in that state
    first_bitset: np.ndarray  # (n_variables + 1,); NONE for a variable with too many states
    max_popcount_cells: int

    @classmethod
    def of(cls, table: Table) -> "Codes":
        constant = np.zeros(table.n_rows, np.uint8)
        is_measurement = table.columns.is_measurement  # here, only a constant one can be
        columns = [constant if is_measurement[v] else codes for v, codes in enumerate(table.values)]
        values = np.stack([*columns, constant])
        n_states = np.append(np.where(is_measurement, 1, table.columns.n_states), 1)

        n_bitsets = np.where(n_states <= _MOST_STATES_FOR_BITSETS, n_states, 0)
        first_bitset = np.where(n_bitsets > 0, np.cumsum(n_bitsets) - n_bitsets, NONE)
        n_words = (table.n_rows + 63) // 64
        padding = -n_words % _VECTOR_WORDS
        if padding < _VECTOR_WORDS // 2:  # a few empty words cost less than a loop's slow remainder
            n_words += padding
        bitsets = np.zeros((n_bitsets.sum(), n_words), np.uint64)
        for variable in np.flatnonzero(n_bitsets):
            _fill_bitsets(values[variable], bitsets[first_bitset[variable] :])
        return cls(values, n_states, bitsets, first_bitset, MAX_POPCOUNT_CELLS)


class Tables(NamedTuple):
    """The table of stratum `j` is a block of `heights[j] * widths[j]` counts, one child state after another.

    The blocks follow one another in `counts`. The arrays are reused, and longer than any one family needs.
    """

    counts: np.ndarray
    heights: np.ndarray
    widths: np.ndarray


@kernel
def _fill_bitsets(values: np.ndarray, bitsets: np.ndarray) -> None:
    """Set each row's bit in the bitset of its state. Row `r` is bit `r % 64` of word `r // 64`."""
    for row in range(len(values)):
        bitsets[values[row], row >> 6] |= np.uint64(1) << np.uint64(row & 63)


@inner_kernel
def split_into_bitsets(
    codes: Codes, child: int, parents: np.ndarray, cells: np.ndarray, sizes: np.ndarray, heights: np.ndarray
) -> tuple[int, int]:
    """Split the rows by each parent in turn, and then by the child, keeping the parts that are not empty.

    `cells[0]` gets a bitset for each pair of a stratum and a child state, `sizes` its number of rows, and `heights`
    the number of cells in each stratum. Return the numbers of strata and of cells.

    The caller must see that every variable has bitsets, and that the arrays have room for all possible cells.
    """
    bitsets = codes.bitsets
    first_bitset = codes.first_bitset
    n_states = codes.n_states
    n_words = bitsets.shape[1]

    n_splits = 1
    for parent in parents:
        n_splits += parent != NONE

    # Each split reads one half of `cells` and writes the other. The last must write half 0.
    source = n_splits % 2
    for word in range(n_words):
        cells[source, 0, word] = bitsets[-1, word]  # the constant's one state holds every row
    n_strata = 1
    n_cells = 1
    for place in range(len(parents) + 1):
        variable = parents[place] if place < len(parents) else child
        if variable == NONE:
            continue
        n_strata = n_cells
        n_cells = 0
        for stratum in range(n_strata):
            first_cell = n_cells
            for state in range(n_states[variable]):
                in_stratum = cells[source, stratum]
                in_state = bitsets[first_bitset[variable] + state]
                in_cell = cells[1 - source, n_cells]
                size = 0
                for word in range(n_words):
                    in_cell[word] = in_stratum[word] & in_state[word]
                    size += popcount(in_cell[word])
                sizes[n_cells] = size
                n_cells += size > 0  # an empty cell is overwritten by the next
            heights[stratum] = n_cells - first_cell
        source = 1 - source
    return n_strata, n_cells


@inner_kernel
def count_by_popcount(cells: np.ndarray, sizes: np.ndarray, states: np.ndarray, counts: np.ndarray) -> None:
    """Count the rows that each of the bitsets `cells` shares with each of the extra variable's bitsets `states`.

    The last state is not counted: it gets what the others leave of the cell's size.
    """
    width, n_words = states.shape
    for cell in range(len(sizes)):
        for state in range(width - 1):
            counts[cell * width + state] = 0
        counts[cell * width + width - 1] = sizes[cell]
    for first_word in range(0, n_words, _BLOCK_WORDS):
        for cell in range(len(sizes)):
            in_cell = cells[cell, first_word : first_word + _BLOCK_WORDS]
            last_entry = cell * width + width - 1
            for state in range(width - 1):
                if counts[last_entry] == 0:
                    break
                in_state = states[state, first_word : first_word + _BLOCK_WORDS]
                count = 0
                for word in range(len(in_cell)):
                    count += popcount(in_cell[word] & in_state[word])
                counts[cell * width + state] += count
                counts[last_entry] -= count


@inner_kernel
def renumber(labels: np.ndarray, scratch: np.ndarray, n_labels: int) -> int:
    """Replace labels below `n_labels` by numbers from 0, in order of first occurrence. Return how many occur."""
    n_seen = 0
    if n_labels <= len(scratch):
        # `scratch[label]` is the label's new number plus one, and 0 until the label is seen.
        scratch[:n_labels] = 0
        for row in range(len(labels)):
            label = labels[row]
            if scratch[label] == 0:
                n_seen += 1
                scratch[label] = n_seen
            labels[row] = scratch[label] - 1
        return n_seen

    # Too many labels to index by, so `scratch` becomes a hash table. A slot is a label, then its new number plus one.
    n_slots = len(scratch) // 2
    scratch[:] = 0
    for row in range(len(labels)):
        label = labels[row]
        hash_32_bits = (int(np.int64(label)) * 0x9E3779B1) & 0xFFFFFFFF
        slot = (hash_32_bits * n_slots) >> 32
        while scratch[2 * slot + 1] != 0 and scratch[2 * slot] != label:
            slot = slot + 1 if slot + 1 < n_slots else 0
        if scratch[2 * slot + 1] == 0:
            n_seen += 1
            scratch[2 * slot] = label
            scratch[2 * slot + 1] = n_seen
        labels[row] = scratch[2 * slot + 1] - 1
    return n_seen


@inner_kernel
def label_strata(codes: Codes, parents: np.ndarray, strata: np.ndarray, scratch: np.ndarray) -> int:
    """Fill `strata` with the number of each row's stratum. Return how many numbers there are, at most the rows.

    Some numbers may go unused.
    """
    n_rows = len(strata)
    strata[:] = 0
    n_strata = int(np.int64(1))  # not a literal, for which Numba would compile the callee again
    for parent in parents:
        if parent != NONE:
            n_states = codes.n_states[parent]
            values = codes.values[parent]
            if n_strata * n_states > len(scratch):
                n_strata = renumber(strata, scratch, n_strata)
            for row in range(n_rows):
                strata[row] = strata[row] * np.uint32(n_states) + values[row]
            n_strata *= n_states
    if n_strata > n_rows // _FEWEST_ROWS_PER_LABEL:
        return renumber(strata, scratch, n_strata)
    return n_strata


@inner_kernel
def count_by_histogram(
    cell_of_row: np.ndarray, values: np.ndarray, width: int, entries: np.ndarray, counts: np.ndarray
) -> None:
    """Count the rows by their cell (a stratum and a child state) and by the extra variable's `values`.

    `entries`, (BLOCK_ROWS,), is scratch space. Filling it in a loop of its own lets that loop be vectorised.
    """
    counts[:] = 0
    for first_row in range(0, len(values), BLOCK_ROWS):
        block_cells = cell_of_row[first_row : first_row + BLOCK_ROWS]
        block_values = values[first_row : first_row + BLOCK_ROWS]
        for row in range(len(block_values)):
            entries[row] = block_cells[row] * np.uint32(width) + block_values[row]
        for row in range(len(block_values)):
            counts[entries[row]] += 1


@inner_kernel
def sort_by_stratum(strata: np.ndarray, ends: np.ndarray, order: np.ndarray) -> None:
    """Fill `order` with the rows in order of stratum, and `ends` with where each stratum ends there."""
    ends[:] = 0
    for stratum in strata:
        ends[stratum] += 1
    # Each size becomes the stratum's start, which then advances to its end as the rows are placed.
    start = 0
    for stratum in range(len(ends)):
        size = ends[stratum]
        ends[stratum] = start
        start += size
    for row in range(len(strata)):
        order[ends[strata[row]]] = row
        ends[strata[row]] += 1


@inner_kernel
def count_by_stratum(
    order: np.ndarray, ends: np.ndarray, child: np.ndarray, extra: np.ndarray, state_numbers: np.ndarray, tables: Tables
) -> None:
    """Give each stratum a table of just the states that occur in it. `child` and `extra` hold each row's state.

    `state_numbers`, (2, most_states), is scratch space that must be zeros, and is left as zeros. Within a stratum it
    numbers from 1 the child's states, and the extra variable's.
    """
    counts, heights, widths = tables
    start = 0
    offset = 0
    for stratum in range(len(ends)):
        height = 0
        width = 0
        for index in range(start, ends[stratum]):
            row = order[index]
            if state_numbers[0, child[row]] == 0:
                height += 1
                state_numbers[0, child[row]] = height
            if state_numbers[1, extra[row]] == 0:
                width += 1
                state_numbers[1, extra[row]] = width

        for cell in range(offset, offset + height * width):
            counts[cell] = 0
        for index in range(start, ends[stratum]):
            row = order[index]
            child_state = state_numbers[0, child[row]] - 1
            extra_state = state_numbers[1, extra[row]] - 1
            counts[offset + child_state * width + extra_state] += 1

        for index in range(start, ends[stratum]):
            row = order[index]
            state_numbers[0, child[row]] = 0
            state_numbers[1, extra[row]] = 0
        heights[stratum] = height
        widths[stratum] = width
        start = ends[stratum]
        offset += height * width
