"""Looking beyond a variable's candidates: extend a parent set by every allowed variable, and admit the best few."""

from typing import NamedTuple

import numpy as np

from .._core.constants import MIN_GAIN, NONE
from .._core.jit import inline_kernel, kernel
from .._core.randomness import hashed
from .._statistics.protocols import Extensions
from .pool import Contexts, Pool, best_in_context, best_within, draw_key, insert

_FIRST_CONTEXT, _FIRST_DRAW = 512, 2**15  # beyond those that the pool uses
_FROM_GRAPH = 0.6  # share of varied probes that start from the current parents, and not from another context's best
_BLIND = 0.6  # share that add a candidate unseen
_DROPPED, _DROPPED_IF_BLIND = 0.4, 0.3  # share of the starting set's members; about one of a usual set


class Probe(NamedTuple):
    """Number 0 extends the current parents, less the one at `left_out`. Later numbers extend a varied set."""

    number: int
    left_out: int
    allowed: np.ndarray  # child x parent
    parents: np.ndarray  # variable x place: the current graph
    share: float  # of the allowed variables, drawn at random
    picks: np.ndarray  # variable x sort x rank: the new parents worth a place
    is_crowded: np.ndarray  # more new parents were worth one than fit in `picks`
    is_related: np.ndarray  # child x parent: it was worth a place on its own


N_SORTS = 3


@inline_kernel
def _sort_of(contexts: Contexts, probe: Probe, child: int, extra: int) -> int:
    """Each sort has its own picks. Descendants would crowd out the rest, and both would crowd out a parent that
    matters only together with others."""
    return int(contexts.below[child, extra]) if probe.is_related[child, extra] else 2


@kernel
def propose_probes(
    pool: Pool,
    contexts: Contexts,
    probe: Probe,
    variables: np.ndarray,
    batch: Extensions,
    floors: np.ndarray,
    marks: np.ndarray,
) -> None:
    """One base for each variable. An extension is of use only above the base's floor, its best subset's score."""
    width, n_extra = pool.members.shape[2], 0
    batch.start[0] = 0
    for base in range(len(variables)):
        child, members, size = variables[base], batch.parents[base], 0
        key = draw_key(contexts, child, _FIRST_CONTEXT + probe.number) + np.uint64(_FIRST_DRAW)
        origin = probe.parents[child]
        kind = hashed(key) if probe.number > 0 else -1.0
        if kind > _FROM_GRAPH:
            origin = pool.members[
                child, best_in_context(pool, contexts, child, _FIRST_CONTEXT + 2 + probe.number, marks)
            ]
        left_out = NONE if probe.left_out == NONE else origin[probe.left_out]
        # A set that is no better for one more parent may be much better for two, so most probes add one blindly.
        blind, drop_rate = NONE, _DROPPED if 0 <= kind <= _FROM_GRAPH else 0.0
        if probe.number > 0 and contexts.n_candidates[child] > 0 and hashed(key + np.uint64(1)) < _BLIND:
            blind = contexts.candidates[child, int(hashed(key + np.uint64(2)) * contexts.n_candidates[child])]
            drop_rate = _DROPPED_IF_BLIND
        for place in range(width):
            members[place] = NONE
        for member in origin:
            if member not in (NONE, blind, left_out) and hashed(key + np.uint64(3 + member)) >= drop_rate:
                members[size] = member
                size += 1
        if blind != NONE and size < width - 1:
            members[size] = blind
            size += 1
        batch.children[base], floors[base] = child, pool.scores[child, best_within(pool, child, members)]
        if size < width:
            allowed = probe.allowed[child]
            for other in range(len(allowed)):
                marks[other] = allowed[other] and (probe.share >= 1 or hashed(~key + np.uint64(other)) < probe.share)
            if probe.share < 1:  # a missing parent is most often close to the family
                for member in range(size + 1):
                    near = members[member] if member < size else child
                    for other in contexts.candidates[near, : contexts.n_candidates[near]]:
                        marks[other] = allowed[other]
            for place in range(size):
                marks[members[place]] = False
            for other in range(len(allowed)):
                batch.extra[n_extra] = other
                n_extra += marks[other]
        batch.start[base + 1] = n_extra


@inline_kernel
def _rank(best: np.ndarray, scores: np.ndarray, at: int) -> None:
    """Put `at` among the indices of the highest scores, if it belongs there."""
    rank = len(best)
    while rank > 0 and (best[rank - 1] == NONE or scores[best[rank - 1]] < scores[at]):
        if rank < len(best):
            best[rank] = best[rank - 1]
        rank -= 1
    if rank < len(best):
        best[rank] = at


@kernel
def absorb_probes(
    pool: Pool, contexts: Contexts, probe: Probe, batch: Extensions, floors: np.ndarray, scores: np.ndarray
) -> None:
    n_picks = probe.picks.shape[2]
    for base in range(len(batch.children)):
        child, members = np.int64(batch.children[base]), batch.parents[base]
        picks, n_gainful = probe.picks[child], 0
        for at in range(batch.start[base], batch.start[base + 1]):
            if scores[at] > floors[base] + MIN_GAIN:
                n_gainful += 1
                probe.is_related[child, batch.extra[at]] |= members[0] == NONE
                _rank(picks[_sort_of(contexts, probe, child, batch.extra[at])], scores, at)
        if probe.number == 0 and probe.left_out == NONE:
            probe.is_crowded[child] = n_gainful > n_picks
        size = 0
        while size < len(members) and members[size] != NONE:
            size += 1
        for sort in range(N_SORTS):
            for rank in range(n_picks):
                at = picks[sort, rank]
                if at != NONE:
                    members[size] = batch.extra[at]
                    picks[sort, rank] = batch.extra[at] if insert(pool, child, members, scores[at]) else NONE


@kernel
def keep_likeliest(contexts: Contexts, probe: Probe, batch: Extensions, previews: np.ndarray, best: np.ndarray) -> None:
    """Cut each base's extensions down to those with the highest previews. `best` is scratch: sort x rank."""
    first = count = 0
    for base in range(len(batch.children)):
        best[:] = NONE
        for at in range(first, batch.start[base + 1]):
            if previews[at] > -np.inf:
                _rank(best[_sort_of(contexts, probe, np.int64(batch.children[base]), batch.extra[at])], previews, at)
        first = batch.start[base + 1]
        for sort in range(N_SORTS):
            for rank in range(best.shape[1]):
                best[sort, rank] = NONE if best[sort, rank] == NONE else batch.extra[best[sort, rank]]
        for sort in range(N_SORTS):
            for extra in best[sort]:
                if extra != NONE:
                    batch.extra[count] = extra
                    count += 1
        batch.start[base + 1] = count
