"""Grows the pool where an ordering search is likely to need it.

A variable's *candidates* are the variables that have been admitted as its possible parents. A *context* is a choice of
which candidates are available, as some ordering near the current one would make it. The pool's best set in a context
is *explored*: extended by each candidate, and shrunk by each member. That repeats until the set stays the best.

A context is never stored. Its random numbers are hashes of the round's seed, the child and the context's number, so it
comes out the same each time that it is needed.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inline_kernel, inner_kernel, kernel
from ..._core.randomness import hashed
from ..._scores.protocols import Extensions
from .pool import Pool

# The kinds of context take turns. They make available:
_NON_DESCENDANTS = 0  # every candidate that would close no cycle in the current graph
_EARLIER = 1  # the candidates that precede the child in the current ordering
_MOVED = 2  # those that would, if the child came just after a random candidate
_ALL = 3  # every candidate, so that the choice owes nothing to the graph
_N_KINDS = 4

# From this context on, a random share of the candidates is then flipped, from available to not or the reverse.
FIRST_RANDOM_CONTEXT = 2
_MOST_FLIPPED_SHARE = 0.6  # more would leave nothing of the current ordering; less would stay too close to it

# The keys that each context and each child have to themselves, so that no two draws share one.
_KEYS_PER_CONTEXT = 2**16
_CONTEXTS_PER_CHILD = 1024
# Within a context, a candidate's draw has the candidate's number. These two come last.
_FLIP_RATE_DRAW = _KEYS_PER_CONTEXT - 1
_MOVE_DRAW = _KEYS_PER_CONTEXT - 2


class Contexts(NamedTuple):
    """What one round's contexts are drawn from."""

    candidates: np.ndarray  # (n_variables, n_variables): each row begins with the candidates, in order of admission
    n_candidates: np.ndarray  # (n_variables,)
    position: np.ndarray  # (n_variables,): in the current ordering
    is_descendant: np.ndarray  # [v, u]: u is v, or descends from it, in the current graph
    is_open: np.ndarray  # (n_variables, n_contexts): the context's best set may still change
    round_number: int
    seed: np.uint64


@inline_kernel
def first_key(contexts: Contexts, child: int, context: int) -> np.uint64:
    """Return the key at which the random numbers of this child and context begin."""
    return contexts.seed + np.uint64((child * _CONTEXTS_PER_CHILD + context) * _KEYS_PER_CONTEXT)


@inner_kernel
def best_in_context(pool: Pool, contexts: Contexts, child: int, context: int, is_available: np.ndarray) -> int:
    """Return the slot of the child's best set in this context. `is_available`, (n_variables,), is scratch space."""
    candidates = contexts.candidates[child, : contexts.n_candidates[child]]
    position = contexts.position
    key = first_key(contexts, child, context)
    kind = context % _N_KINDS

    child_position = position[child]
    flip_rate = 0.0
    if context >= FIRST_RANDOM_CONTEXT:
        flip_rate = _MOST_FLIPPED_SHARE * hashed(key + np.uint64(_FLIP_RATE_DRAW))
    if kind == _MOVED and len(candidates) > 0:
        passed = candidates[int(hashed(key + np.uint64(_MOVE_DRAW)) * len(candidates))]
        child_position = position[passed] + 1
        flip_rate /= 4  # the move is most of the change

    for candidate in candidates:
        if kind == _ALL:
            available = True
        elif kind == _NON_DESCENDANTS:
            available = not contexts.is_descendant[child, candidate]
        else:
            available = position[candidate] < child_position
        is_flipped = hashed(key + np.uint64(candidate)) < flip_rate
        is_available[candidate] = available != is_flipped

    sets = pool.members[child]
    scores = pool.scores[child]
    width = sets.shape[1]
    for required in sets[0]:
        if required != NONE:
            is_available[required] = True

    best = 0
    for slot in range(1, pool.n_sets[child]):
        if scores[slot] > scores[best]:
            place = 0  # stops at the first member that is not available, if there is one
            while place < width and sets[slot, place] != NONE and is_available[sets[slot, place]]:
                place += 1
            if place == width or sets[slot, place] == NONE:
                best = slot
    return best


@kernel
def propose(
    pool: Pool, contexts: Contexts, variables: np.ndarray, batch: Extensions, floors: np.ndarray, scratch: np.ndarray
) -> int:
    """Fill `batch` and `floors` with the untried sets around each open context's best. Return the number of bases.

    `scratch` is (n_variables,).
    """
    width = pool.members.shape[2]
    n_bases = 0
    n_extensions = 0
    batch.start[0] = 0
    for child in variables:
        n_candidates = contexts.n_candidates[child]
        for context in range(contexts.is_open.shape[1]):
            if not contexts.is_open[child, context]:
                continue
            slot = best_in_context(pool, contexts, child, context, scratch)
            pool.last_used[child, slot] = contexts.round_number
            n_tried = pool.n_tried[child, slot]
            if n_tried == n_candidates:
                # The set is explored. It may yet be beaten, but only if this very batch has something for the child.
                contexts.is_open[child, context] = n_bases > 0 and batch.children[n_bases - 1] == child
                continue
            pool.n_tried[child, slot] = n_candidates
            members = pool.members[child, slot]
            size = 0
            while size < width and members[size] != NONE:
                size += 1

            # One base extends the set by each candidate that has not been tried.
            batch.children[n_bases] = child
            floors[n_bases] = -np.inf
            for place in range(width):
                batch.parents[n_bases, place] = members[place]
            if size < width:
                floors[n_bases] = pool.scores[child, slot]
                for candidate in contexts.candidates[child, max(0, n_tried) : n_candidates]:
                    is_new = True
                    for place in range(size):
                        is_new &= members[place] != candidate
                    batch.extra[n_extensions] = candidate
                    n_extensions += is_new  # a member is overwritten by the next candidate
            n_bases += 1
            batch.start[n_bases] = n_extensions

            # The first time, further bases leave out one member each.
            if n_tried == NONE and size > 1:
                for left_out in range(size):
                    batch.children[n_bases] = child
                    floors[n_bases] = -np.inf
                    for place in range(width):
                        batch.parents[n_bases, place] = members[place]
                    batch.parents[n_bases, left_out] = NONE
                    batch.extra[n_extensions] = NONE
                    n_extensions += 1
                    n_bases += 1
                    batch.start[n_bases] = n_extensions
    return n_bases
