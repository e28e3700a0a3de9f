"""A bounded pool of good parent sets for each variable, for when there are too many sets to enumerate.

A set is *dominated* if one of its subsets scores as high. No ordering would choose it, so the pool keeps none.
`contexts.py` and `probes.py` find the sets that are worth adding.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..._core.jit import inline_kernel, inner_kernel, kernel
from ..._scores.protocols import Extensions
from .parent_sets import ParentSets


class Pool(NamedTuple):
    """Each variable's sets, one in each *slot*. Slot 0 holds the required parents alone, and is never replaced."""

    n_sets: np.ndarray  # (n_variables,): the slots in use
    members: np.ndarray  # (n_variables, n_slots, width), filled from the left and padded with NONE
    # The rest are (n_variables, n_slots).
    scores: np.ndarray
    signatures: np.ndarray  # a bit for each member, modulo 64, which quickly shows that a set is no subset of another
    n_tried: np.ndarray  # how many of the variable's candidates have extended the set; NONE until it is first explored
    last_used: np.ndarray  # the last round in which the set was the best in some context; NONE if it never was

    @classmethod
    def empty(cls, n_variables: int, n_slots: int, width: int) -> "Pool":
        shape = (n_variables, n_slots)
        return cls(
            n_sets=np.zeros(n_variables, np.int64),
            members=np.empty((*shape, width), np.int32),
            scores=np.empty(shape),
            signatures=np.empty(shape, np.uint64),
            n_tried=np.empty(shape, np.int32),
            last_used=np.empty(shape, np.int32),
        )

    @property
    def width(self) -> int:
        """The most parents that a set can have."""
        return self.members.shape[2]

    def widened(self, width: int) -> "Pool":
        """Return the pool with room for sets of so many parents."""
        padding = ((0, 0), (0, 0), (0, width - self.width))
        return self._replace(members=np.pad(self.members, padding, constant_values=NONE))

    def add(self, sets: ParentSets, used_in_round: int = NONE) -> None:
        """Add the sets that are not dominated. Given a round, each set, or its best subset, counts as used in it."""
        batch = Extensions.of(sets.children, sets.parents, np.arange(len(sets)), np.full(len(sets), NONE))
        no_floors = np.full(len(sets), -np.inf)
        absorb(self, batch, no_floors, sets.scores, np.empty(self.width, np.int32))
        if used_in_round != NONE:
            _mark_used(self, batch, used_in_round)

    def parent_sets(self, used_since: int = NONE) -> ParentSets:
        """Return the sets that were used in this round or later, and those in slot 0. By default, return all."""
        n_slots = self.n_sets.max()
        is_filled = np.arange(n_slots) < self.n_sets[:, None]  # (n_variables, n_slots)
        is_wanted = is_filled & (self.last_used[:, :n_slots] >= used_since)
        is_wanted[:, 0] = True
        children, slots = np.nonzero(is_wanted)
        scores = self.scores[children, slots]
        ranking = np.lexsort((-scores, children))
        members = self.members[children[ranking], slots[ranking]]
        width = int((members.max(axis=0) != NONE).sum())
        return ParentSets(children.astype(np.int32), np.ascontiguousarray(members[:, :width]), scores[ranking])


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
    """Return the slot of the child's best set that is a subset of `members`, or 0 if there is none."""
    sets = pool.members[child]
    scores = pool.scores[child]
    signatures = pool.signatures[child]
    outside = ~_signature(members)
    best = 0
    for slot in range(pool.n_sets[child]):
        if signatures[slot] & outside == 0 and scores[slot] > scores[best] and _is_subset(sets[slot], members):
            best = slot
    return best


@inner_kernel
def insert(pool: Pool, child: int, members: np.ndarray, score: float) -> bool:
    """Add the set, unless it is there already or is dominated. Return whether it was added."""
    sets = pool.members[child]
    scores = pool.scores[child]
    signatures = pool.signatures[child]
    n_tried = pool.n_tried[child]
    last_used = pool.last_used[child]
    n_sets = pool.n_sets[child]
    if n_sets > 0 and scores[best_within(pool, child, members)] >= score - MIN_GAIN:
        return False

    # Remove the supersets that the new set dominates, by moving the last set into their slots. It takes over their use.
    signature = _signature(members)
    inherited_use = NONE
    for slot in range(n_sets - 1, 0, -1):
        if signature & ~signatures[slot] == 0 and score >= scores[slot] - MIN_GAIN and _is_subset(members, sets[slot]):
            inherited_use = max(inherited_use, last_used[slot])
            n_sets -= 1
            for place in range(len(members)):
                sets[slot, place] = sets[n_sets, place]
            scores[slot] = scores[n_sets]
            signatures[slot] = signatures[n_sets]
            n_tried[slot] = n_tried[n_sets]
            last_used[slot] = last_used[n_sets]

    target = n_sets
    if n_sets == len(scores):  # the pool is full: replace the worst of the sets that have gone unused for longest
        target = 1
        for slot in range(2, n_sets):
            is_older = last_used[slot] < last_used[target]
            if is_older or (last_used[slot] == last_used[target] and scores[slot] < scores[target]):
                target = slot
    for place in range(len(members)):
        sets[target, place] = members[place]
    scores[target] = score
    signatures[target] = signature
    n_tried[target] = NONE
    last_used[target] = inherited_use
    pool.n_sets[child] = max(n_sets, target + 1)
    return True


@kernel
def absorb(pool: Pool, batch: Extensions, floors: np.ndarray, scores: np.ndarray, members: np.ndarray) -> None:
    """Insert the batch's sets that score above their base's floor. `members`, (width,), is scratch space."""
    for base in range(len(batch.children)):
        size = 0
        for place in range(len(members)):
            members[place] = NONE
        for parent in batch.parents[base]:
            if parent != NONE:
                members[size] = parent
                size += 1
        for extension in range(batch.start[base], batch.start[base + 1]):
            if scores[extension] > floors[base] + MIN_GAIN:
                if size < len(members):
                    members[size] = batch.extra[extension]
                insert(pool, np.int64(batch.children[base]), members, scores[extension])


@kernel
def _mark_used(pool: Pool, batch: Extensions, round_number: int) -> None:
    """Record that the best subset of each base was used in this round."""
    for base in range(len(batch.children)):
        child = np.int64(batch.children[base])
        pool.last_used[child, best_within(pool, child, batch.parents[base])] = round_number
