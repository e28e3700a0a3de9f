"""A growing hash table of subsets of variables. A subset is a row of 64-bit words, so any number fits."""

from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inline_kernel, kernel, lowest_bit

ONE = np.uint64(1)


class SubsetTable(NamedTuple):
    subsets: np.ndarray  # row x word
    sizes: np.ndarray  # row
    values: np.ndarray  # row
    slots: np.ndarray  # rows, by hash
    n_rows: np.ndarray  # one number, which kernels raise

    @classmethod
    def empty(cls, capacity: int, n_words: int) -> "SubsetTable":
        subsets, slots = np.empty((capacity, n_words), np.uint64), np.full(2 * capacity, NONE, np.int32)
        return cls(subsets, np.empty(capacity, np.int16), np.empty(capacity), slots, np.zeros(1, np.int64))

    @staticmethod
    def bytes_per_row(n_words: int) -> int:
        return 8 * n_words + 18

    def grown(self, capacity: int) -> "SubsetTable":
        table, n_rows = SubsetTable.empty(capacity, self.subsets.shape[1]), int(self.n_rows[0])
        for old, new in zip(self[:3], table[:3], strict=True):
            new[:n_rows] = old[:n_rows]
        table.n_rows[0] = n_rows
        for first in range(0, n_rows, 2**20):
            _index(table, first, min(n_rows, first + 2**20))
        return table


@inline_kernel
def slot_of(table: SubsetTable, subset: np.ndarray) -> int:
    """The slot that holds the subset's row, or else the empty one where it belongs."""
    mixed = np.uint64(0)
    for word in range(len(subset)):
        mixed = (mixed ^ subset[word]) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    slot = (int(np.int64(mixed >> np.uint64(32))) * len(table.slots)) >> 32
    while table.slots[slot] != NONE:
        difference = np.uint64(0)
        for word in range(len(subset)):
            difference |= table.subsets[table.slots[slot], word] ^ subset[word]
        if difference == 0:
            break
        slot = slot + 1 if slot + 1 < len(table.slots) else 0
    return slot


@kernel
def _index(table: SubsetTable, first: int, stop: int) -> None:
    for row in range(first, stop):
        table.slots[slot_of(table, table.subsets[row])] = row


@kernel
def keep_least(table: SubsetTable, subset: np.ndarray, size: int, value: float) -> None:
    slot = slot_of(table, subset)
    row = np.int64(table.slots[slot])
    if row == NONE:
        row = table.slots[slot] = table.n_rows[0]
        table.n_rows[0] += 1
        for word in range(len(subset)):
            table.subsets[row, word] = subset[word]
        table.sizes[row], table.values[row] = size, value
    table.values[row] = min(table.values[row], value)


@inline_kernel
def take_component(adjacent: np.ndarray, rest: np.ndarray, component: np.ndarray, frontier: np.ndarray) -> int:
    """Move one maximal connected subset out of `rest`, and return its size: 0 if none is left."""
    n_words, at, size = len(rest), NONE, 0
    for word in range(n_words - 1, -1, -1):
        component[word] = frontier[word] = 0
        if rest[word] != 0:
            at = word
    if at != NONE:
        component[at] = frontier[at] = ONE << np.uint64(lowest_bit(rest[at]))
        rest[at] ^= component[at]
    while at != NONE:
        variable = 64 * at + lowest_bit(frontier[at])
        frontier[at] &= frontier[at] - ONE
        at, size = NONE, size + 1
        for word in range(n_words):
            reached = adjacent[variable, word] & rest[word]
            rest[word] ^= reached
            component[word] |= reached
            frontier[word] |= reached
            if frontier[word] != 0:
                at = word
    return size
