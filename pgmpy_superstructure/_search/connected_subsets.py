"""Steps (c) to (e) of Algorithm 1 (COS): M, by dynamic programming over the connected subsets Con(S).

A subset is a row of 64-bit words, so any number of variables fits.
"""

from typing import NamedTuple

import numpy as np

from .._jit import kernel, lowest_bit
from .._runtime import MEMORY_BUDGET, Runtime, TooLarge
from .._statistics.protocols import NONE
from .best_parents import BARRED, OPEN, BestParents, best_set
from .parent_sets import ParentSets

_ONE = np.uint64(1)


class _M(NamedTuple):
    """The paper's M (Definition 4). The sink X_i* of each subset stands in for its graph M_g."""

    subsets: np.ndarray
    scores: np.ndarray
    sinks: np.ndarray
    slots: np.ndarray  # a hash table of the rows solved so far


class ConnectedSubsets:
    def __init__(self, sets: ParentSets) -> None:
        self._f, n = BestParents.of(sets), sets.n_variables
        self._adjacent = np.zeros((n, -(-n // 64)), np.uint64)
        owners, neighbours = np.repeat(np.arange(n), np.diff(self._f.first_link)), self._f.neighbour
        np.add.at(self._adjacent, (owners, neighbours // 64), _ONE << (neighbours % 64).astype(np.uint64))

    def count(self, most: int) -> int:
        """|Con(S)|, or some number above `most` if it is larger."""
        return _enumerate(self._adjacent, most, np.empty((0, self._adjacent.shape[1]), np.uint64))

    def count_within_budget(self) -> int:
        n, n_words = self._adjacent.shape
        most = MEMORY_BUDGET // (8 * n_words + 18)
        count = self.count(most)
        if count > most:
            raise TooLarge(
                f"A part of the super-structure with {n} variables has over {most:,} connected subsets, which would "
                f"take over {MEMORY_BUDGET / 2**30:g} GiB. Use PERM, or pass a sparser super_structure."
            )
        return count

    def solve(self, runtime: Runtime) -> np.ndarray:
        """The row of each variable's parent set in an optimal graph. S must be connected."""
        count, (n, n_words) = self.count_within_budget(), self._adjacent.shape
        subsets = np.empty((count, n_words), np.uint64)
        _enumerate(self._adjacent, count, subsets)
        m = _M(subsets, np.empty(count), np.empty(count, np.int16), np.full(2 * count, NONE, np.int32))
        step = 1 + 50_000_000 // (n * (100 + n * n_words) + len(self._f.holders))
        with runtime.progress("Connected subsets", "subsets", count) as bar:
            for first in range(0, count, step):
                runtime.check_time()
                _fill(self._f, self._adjacent, m, first, min(count, first + step))
                bar.update(min(step, count - first))
        choice = np.empty(n, np.int64)
        _trace_back(self._f, self._adjacent, m, choice)
        return choice


@kernel
def _enumerate(adjacent: np.ndarray, most: int, out: np.ndarray) -> int:
    """Count the connected subsets, and write them to `out` unless it is empty. Each follows its own subsets."""
    n, n_words = adjacent.shape
    shape = (n + 1, n_words)
    # At each depth: the subset; the neighbours yet to add; those added before; all that have been on offer.
    subset, pending = np.zeros(shape, np.uint64), np.zeros(shape, np.uint64)
    tried, offered = np.zeros(shape, np.uint64), np.zeros(shape, np.uint64)
    count = 0
    for lowest in range(n - 1, -1, -1):
        for word in range(n_words):
            tried[0, word] = offered[0, word] = 0
        for variable in range(lowest + 1):
            offered[0, variable >> 6] |= _ONE << np.uint64(variable & 63)
        pending[0, lowest >> 6] = _ONE << np.uint64(lowest & 63)
        depth = 0
        while depth >= 0:
            at = 0
            while at < n_words and pending[depth, at] == 0:
                at += 1
            if at == n_words:
                depth -= 1
                continue
            place = lowest_bit(pending[depth, at])
            variable, bit = 64 * at + place, _ONE << np.uint64(place)
            for word in range(n_words):
                subset[depth + 1, word] = subset[depth, word]
                pending[depth + 1, word] = tried[depth, word] | (adjacent[variable, word] & ~offered[depth, word])
                offered[depth + 1, word] = offered[depth, word] | adjacent[variable, word]
                tried[depth + 1, word] = 0
            pending[depth, at] ^= bit
            tried[depth, at] |= bit
            depth += 1
            subset[depth, at] |= bit
            if len(out):
                for word in range(n_words):
                    out[count, word] = subset[depth, word]
            count += 1
            if count > most:
                return count
    return count


@kernel
def _slot(m: _M, subset: np.ndarray) -> int:
    """The slot that holds the subset's row, or else the empty one where it belongs."""
    mixed = np.uint64(0)
    for word in range(len(subset)):
        mixed = (mixed ^ subset[word]) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    slot = (int(np.int64(mixed >> np.uint64(32))) * len(m.slots)) >> 32
    while m.slots[slot] != NONE:
        difference = np.uint64(0)
        for word in range(len(subset)):
            difference |= m.subsets[m.slots[slot], word] ^ subset[word]
        if difference == 0:
            break
        slot = slot + 1 if slot + 1 < len(m.slots) else 0
    return slot


@kernel
def _take_component(adjacent: np.ndarray, rest: np.ndarray, component: np.ndarray, frontier: np.ndarray) -> bool:
    """Move one maximal connected subset out of `rest`, if it has any."""
    n_words, at = len(rest), NONE
    for word in range(n_words - 1, -1, -1):
        component[word] = frontier[word] = 0
        if rest[word] != 0:
            at = word
    if at == NONE:
        return False
    component[at] = frontier[at] = _ONE << np.uint64(lowest_bit(rest[at]))
    rest[at] ^= component[at]
    while at != NONE:
        variable = 64 * at + lowest_bit(frontier[at])
        frontier[at] &= frontier[at] - _ONE
        at = NONE
        for word in range(n_words):
            reached = adjacent[variable, word] & rest[word]
            rest[word] ^= reached
            component[word] |= reached
            frontier[word] |= reached
            if frontier[word] != 0:
                at = word
    return True


@kernel
def _best_set_within(f: BestParents, variable: int, subset: np.ndarray, barred: np.ndarray) -> int:
    for link in range(f.first_link[variable], f.first_link[variable + 1]):
        neighbour = f.neighbour[link]
        barred[link] = OPEN if (subset[neighbour >> 6] >> np.uint64(neighbour & 63)) & _ONE else BARRED
    return best_set(f, variable, barred)


@kernel
def _fill(f: BestParents, adjacent: np.ndarray, m: _M, first: int, stop: int) -> None:
    """Step (d): the best sink of each subset by equation (5), with equation (9) for what it leaves."""
    n_words = adjacent.shape[1]
    rest, component, frontier = np.empty(n_words, np.uint64), np.empty(n_words, np.uint64), np.empty(n_words, np.uint64)
    barred = np.empty(len(f.neighbour), np.uint64)
    for row in range(first, stop):
        subset = m.subsets[row]
        m.scores[row] = -np.inf
        for at in range(n_words):
            untried = subset[at]
            while untried != 0:
                place = lowest_bit(untried)
                untried &= untried - _ONE
                score = f.scores[_best_set_within(f, 64 * at + place, subset, barred)]
                for word in range(n_words):
                    rest[word] = subset[word]
                rest[at] ^= _ONE << np.uint64(place)
                while _take_component(adjacent, rest, component, frontier):
                    score += m.scores[m.slots[_slot(m, component)]]
                if score >= m.scores[row]:
                    m.scores[row], m.sinks[row] = score, 64 * at + place
        m.slots[_slot(m, subset)] = row


@kernel
def _trace_back(f: BestParents, adjacent: np.ndarray, m: _M, choice: np.ndarray) -> None:
    """Step (e): peel sinks off the whole set, which is the last row, by equations (7) and (8)."""
    left, barred = m.subsets[-1].copy(), np.empty(len(f.neighbour), np.uint64)
    component, frontier = left.copy(), left.copy()
    while _take_component(adjacent, left, component, frontier):
        sink = np.int64(m.sinks[m.slots[_slot(m, component)]])
        choice[sink] = _best_set_within(f, sink, component, barred)
        component[sink >> 6] ^= _ONE << np.uint64(sink & 63)
        for word in range(len(left)):
            left[word] |= component[word]
