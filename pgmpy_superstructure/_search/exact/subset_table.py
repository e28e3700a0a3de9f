"""A growing hash table of subsets of the variables.

A subset is a row of 64-bit words, so any number of variables fits: variable `v` is bit `v % 64` of word `v // 64`.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inline_kernel, kernel, lowest_bit

ONE = np.uint64(1)

_ROWS_INDEXED_PER_CALL = 2**20  # more would delay Ctrl-C


class SubsetTable(NamedTuple):
    """Subsets in order of entry, each with its size and a value."""

    subsets: np.ndarray  # (capacity, n_words)
    sizes: np.ndarray  # (capacity,)
    values: np.ndarray  # (capacity,)
    slots: np.ndarray  # (2 * capacity,): row numbers, placed by hash; NONE in an empty slot
    n_rows: np.ndarray  # (1,), so that kernels can raise it

    @classmethod
    def empty(cls, capacity: int, n_words: int) -> "SubsetTable":
        return cls(
            subsets=np.empty((capacity, n_words), np.uint64),
            sizes=np.empty(capacity, np.int16),
            values=np.empty(capacity),
            slots=np.full(2 * capacity, NONE, np.int32),
            n_rows=np.zeros(1, np.int64),
        )

    @staticmethod
    def bytes_per_row(n_words: int) -> int:
        return 8 * n_words + 2 + 8 + 2 * 4  # the subset, its size, its value and two slots

    def grown(self, capacity: int) -> "SubsetTable":
        """Return a copy with room for so many subsets."""
        n_rows = int(self.n_rows[0])
        table = SubsetTable.empty(capacity, self.subsets.shape[1])
        table.subsets[:n_rows] = self.subsets[:n_rows]
        table.sizes[:n_rows] = self.sizes[:n_rows]
        table.values[:n_rows] = self.values[:n_rows]
        table.n_rows[0] = n_rows
        for first in range(0, n_rows, _ROWS_INDEXED_PER_CALL):
            _index(table, first, min(n_rows, first + _ROWS_INDEXED_PER_CALL))
        return table


@inline_kernel
def slot_of(table: SubsetTable, subset: np.ndarray) -> int:
    """Return the slot that holds the subset's row, or else the empty one where it belongs."""
    digest = np.uint64(0)
    for word in range(len(subset)):
        digest = (digest ^ subset[word]) * np.uint64(0x9E3779B97F4A7C15)
        digest = (digest ^ (digest >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    n_slots = len(table.slots)
    slot = (int(np.int64(digest >> np.uint64(32))) * n_slots) >> 32  # scales the top 32 bits to the slots
    while table.slots[slot] != NONE:
        difference = np.uint64(0)
        for word in range(len(subset)):
            difference |= table.subsets[table.slots[slot], word] ^ subset[word]
        if difference == 0:
            break
        slot = slot + 1 if slot + 1 < n_slots else 0
    return slot


@kernel
def _index(table: SubsetTable, first: int, stop: int) -> None:
    """Give these rows their slots."""
    for row in range(first, stop):
        table.slots[slot_of(table, table.subsets[row])] = row


@kernel
def keep_least(table: SubsetTable, subset: np.ndarray, size: int, value: float) -> None:
    """Add the subset with this value or, if it is there already, keep the lower value. The table must have room."""
    slot = slot_of(table, subset)
    row = np.int64(table.slots[slot])
    if row != NONE:
        table.values[row] = min(table.values[row], value)
        return
    row = table.n_rows[0]
    table.n_rows[0] += 1
    table.slots[slot] = row
    for word in range(len(subset)):
        table.subsets[row, word] = subset[word]
    table.sizes[row] = size
    table.values[row] = value


@inline_kernel
def take_component(adjacent: np.ndarray, rest: np.ndarray, component: np.ndarray, frontier: np.ndarray) -> int:
    """Move the connected component of the lowest member of `rest` into `component`. Return its size, or 0 if none.

    `adjacent` has each variable's neighbours as a subset. `frontier` is a scratch subset, for the members whose
    neighbours are still to be visited.
    """
    n_words = len(rest)
    open_word = NONE  # a word of the frontier that is not empty
    for word in range(n_words - 1, -1, -1):
        component[word] = 0
        frontier[word] = 0
        if rest[word] != 0:
            open_word = word
    if open_word == NONE:
        return 0
    lowest_member = ONE << np.uint64(lowest_bit(rest[open_word]))
    component[open_word] = lowest_member
    frontier[open_word] = lowest_member
    rest[open_word] ^= lowest_member

    size = 0
    while open_word != NONE:
        variable = 64 * open_word + lowest_bit(frontier[open_word])
        frontier[open_word] &= frontier[open_word] - ONE  # clears that bit
        size += 1
        open_word = NONE
        for word in range(n_words):
            reached = adjacent[variable, word] & rest[word]
            rest[word] ^= reached
            component[word] |= reached
            frontier[word] |= reached
            if frontier[word] != 0:
                open_word = word
    return size
