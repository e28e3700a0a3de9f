"""A bounded pool of good parent sets for each variable, grown on demand where F is too large to enumerate.

A *context* is a choice of which candidates may be parents, as some ordering near the current one would make it.
The pool's best set in a context is extended by each candidate and shrunk by each member, until it stays the best.
"""

from typing import NamedTuple

import numpy as np

from .._core.constants import MIN_GAIN, NONE
from .._core.jit import inline_kernel, inner_kernel, kernel
from .._core.randomness import hashed
from .._statistics.protocols import Extensions
from .parent_sets import ParentSets

_BUT_DESCENDANTS, _EARLIER, _MOVED, _RANDOM = range(4)  # the kinds of context, which take turns
_MOST_FLIPPED = 0.6  # share of the candidates; more would leave nothing of the current ordering
_DRAWS_A_CONTEXT, _CONTEXTS_A_CHILD = 2**16, 1024  # room in a key, so that no two draws share one


class Pool(NamedTuple):
    """Arrays of variable x slot. Slot 0 holds the required parents, which fit every context. No set is dominated."""

    sizes: np.ndarray  # variable: its slots in use
    members: np.ndarray  # x place, filled from the left
    scores: np.ndarray
    signatures: np.ndarray  # a bit for each member, modulo 64: a quick way to rule out a subset
    n_tried: np.ndarray  # how many of the variable's candidates have extended the set; NONE before it is shrunk
    last_best: np.ndarray  # the last round in which it was best in some context

    @classmethod
    def empty(cls, n: int, n_slots: int, width: int) -> "Pool":
        shape = (n, n_slots)
        counters = (np.empty(shape, np.int32) for _ in range(2))
        members = np.empty((*shape, width), np.int32)
        return cls(np.zeros(n, np.int64), members, np.empty(shape), np.empty(shape, np.uint64), *counters)

    def widened(self, width: int) -> "Pool":
        padding = ((0, 0), (0, 0), (0, width - self.members.shape[2]))
        return self._replace(members=np.pad(self.members, padding, constant_values=NONE))

    def add(self, sets: ParentSets, in_round: int = NONE) -> None:
        """With a round, the sets count as of use in it."""
        rows, members = np.arange(len(sets)), np.empty(self.members.shape[2], np.int32)
        batch = Extensions.of(sets.children, sets.parents, rows, np.full(len(sets), NONE))
        absorb(self, batch, np.full(len(sets), -np.inf), sets.scores, members)
        if in_round != NONE:
            _mark_used(self, batch, in_round)

    def parent_sets(self, since: int = NONE) -> ParentSets:
        in_use = (np.arange(self.sizes.max()) < self.sizes[:, None]) & (self.last_best[:, : self.sizes.max()] >= since)
        in_use[:, 0] = True
        children, slots = np.nonzero(in_use)
        scores = self.scores[children, slots]
        ranking = np.lexsort((-scores, children))
        members = self.members[children[ranking], slots[ranking]]
        width = int((members.max(axis=0) != NONE).sum())
        return ParentSets(children.astype(np.int32), np.ascontiguousarray(members[:, :width]), scores[ranking])


class Contexts(NamedTuple):
    """What one round's contexts are drawn from."""

    candidates: np.ndarray  # variable x rank, in order of entry
    n_candidates: np.ndarray  # variable
    position: np.ndarray  # variable
    below: np.ndarray  # [v, u]: u descends from v in the current graph
    is_open: np.ndarray  # variable x context: its best set may still change
    round: int
    seed: np.uint64


@inline_kernel
def _is_subset(small: np.ndarray, large: np.ndarray) -> bool:
    for member in small:
        if member == NONE:
            break
        found = False
        for other in large:
            found |= other == member
        if not found:
            return False
    return True


@inline_kernel
def _signature(members: np.ndarray) -> np.uint64:
    signature = np.uint64(0)
    for member in members:
        if member != NONE:
            signature |= np.uint64(1) << np.uint64(member & 63)
    return signature


@inner_kernel
def best_within(pool: Pool, child: int, members: np.ndarray) -> int:
    """The slot of F_p as far as the pool knows it."""
    sets, scores, signatures = pool.members[child], pool.scores[child], pool.signatures[child]
    outside, best = ~_signature(members), 0
    for slot in range(pool.sizes[child]):
        if signatures[slot] & outside == 0 and scores[slot] > scores[best] and _is_subset(sets[slot], members):
            best = slot
    return best


@inner_kernel
def insert(pool: Pool, child: int, members: np.ndarray, score: float) -> bool:
    """Add the set unless it, or a subset as good, is there already."""
    sets, scores, signatures = pool.members[child], pool.scores[child], pool.signatures[child]
    n_tried, last_best = pool.n_tried[child], pool.last_best[child]
    signature, size = _signature(members), pool.sizes[child]
    if size > 0 and scores[best_within(pool, child, members)] >= score - MIN_GAIN:
        return False
    newest = NONE
    for slot in range(size - 1, 0, -1):
        if signature & ~signatures[slot] == 0 and score >= scores[slot] - MIN_GAIN and _is_subset(members, sets[slot]):
            size, newest = size - 1, max(newest, last_best[slot])
            for place in range(len(members)):
                sets[slot, place] = sets[size, place]
            scores[slot], signatures[slot] = scores[size], signatures[size]
            n_tried[slot], last_best[slot] = n_tried[size], last_best[size]
    slot = size
    if size == len(scores):  # full: the set that has been of no use for longest makes way
        slot = 1
        for other in range(2, size):
            if last_best[other] < last_best[slot] or (
                last_best[other] == last_best[slot] and scores[other] < scores[slot]
            ):
                slot = other
    for place in range(len(members)):
        sets[slot, place] = members[place]
    scores[slot], signatures[slot], n_tried[slot], last_best[slot] = score, signature, NONE, newest
    pool.sizes[child] = max(size, slot + 1)
    return True


@kernel
def absorb(pool: Pool, batch: Extensions, floors: np.ndarray, scores: np.ndarray, members: np.ndarray) -> None:
    """Add the batch's sets that score above their base's floor. `members` is scratch."""
    for base in range(len(batch.children)):
        size = 0
        for place in range(len(members)):
            members[place] = NONE
        for parent in batch.parents[base]:
            if parent != NONE:
                members[size] = parent
                size += 1
        for at in range(batch.start[base], batch.start[base + 1]):
            if scores[at] > floors[base] + MIN_GAIN:
                if size < len(members):
                    members[size] = batch.extra[at]
                insert(pool, np.int64(batch.children[base]), members, scores[at])


@kernel
def _mark_used(pool: Pool, batch: Extensions, in_round: int) -> None:
    for base in range(len(batch.children)):
        child = np.int64(batch.children[base])
        pool.last_best[child, best_within(pool, child, batch.parents[base])] = in_round


@inline_kernel
def draw_key(contexts: Contexts, child: int, context: int) -> np.uint64:
    """Where the random numbers of this child and context begin."""
    return contexts.seed + np.uint64((child * _CONTEXTS_A_CHILD + context) * _DRAWS_A_CONTEXT)


@inner_kernel
def best_in_context(pool: Pool, contexts: Contexts, child: int, context: int, is_available: np.ndarray) -> int:
    """Context 0 allows all but descendants, and 1 the earlier variables. The rest take turns: those two with some
    candidates flipped, the child moved beside a candidate, and a random choice that owes nothing to the graph."""
    candidates, position = contexts.candidates[child, : contexts.n_candidates[child]], contexts.position
    key, kind = draw_key(contexts, child, context), context % 4
    limit, flip_rate = (
        position[child],
        _MOST_FLIPPED * hashed(key + np.uint64(_DRAWS_A_CONTEXT - 1)) if context > 1 else 0.0,
    )
    if kind == _MOVED and len(candidates):
        limit = position[candidates[int(hashed(key + np.uint64(_DRAWS_A_CONTEXT - 2)) * len(candidates))]] + 1
        flip_rate /= 4
    for other in candidates:
        available = kind == _RANDOM or (
            not contexts.below[child, other] if kind == _BUT_DESCENDANTS else position[other] < limit
        )
        is_available[other] = available != (hashed(key + np.uint64(other)) < flip_rate)
    sets, scores, best = pool.members[child], pool.scores[child], 0
    for required in sets[0]:
        if required != NONE:
            is_available[required] = True
    for slot in range(1, pool.sizes[child]):
        if scores[slot] > scores[best]:
            place = 0
            while place < sets.shape[1] and sets[slot, place] != NONE and is_available[sets[slot, place]]:
                place += 1
            if place == sets.shape[1] or sets[slot, place] == NONE:
                best = slot
    return best


@kernel
def propose(
    pool: Pool, contexts: Contexts, variables: np.ndarray, batch: Extensions, floors: np.ndarray, marks: np.ndarray
) -> int:
    """Fill the batch with the untried neighbours of each open context's best set. Returns the number of bases."""
    width, n_bases, n_extra = pool.members.shape[2], 0, 0
    batch.start[0] = 0
    for child in variables:
        for context in range(contexts.is_open.shape[1]):
            if not contexts.is_open[child, context]:
                continue
            slot = best_in_context(pool, contexts, child, context, marks)
            members, n_tried = pool.members[child, slot], pool.n_tried[child, slot]
            pool.last_best[child, slot] = contexts.round
            if n_tried == contexts.n_candidates[child]:
                # A set that this very batch extends may yet be beaten.
                contexts.is_open[child, context] = n_bases > 0 and batch.children[n_bases - 1] == child
                continue
            pool.n_tried[child, slot] = contexts.n_candidates[child]
            size = 0
            while size < width and members[size] != NONE:
                size += 1
            for left_out in range(NONE, size if n_tried == NONE and size > 1 else 0):
                batch.children[n_bases], floors[n_bases] = child, -np.inf
                for place in range(width):
                    batch.parents[n_bases, place] = NONE if place == left_out else members[place]
                if left_out != NONE:
                    batch.extra[n_extra] = NONE
                    n_extra += 1
                elif size < width:
                    floors[n_bases] = pool.scores[child, slot]
                    for other in contexts.candidates[child, max(0, n_tried) : contexts.n_candidates[child]]:
                        is_new = True
                        for place in range(size):
                            is_new &= members[place] != other
                        batch.extra[n_extra] = other
                        n_extra += is_new
                n_bases += 1
                batch.start[n_bases] = n_extra
    return n_bases
