"""Looks beyond a variable's candidates for new parents.

A *probe* extends one parent set of each variable by every allowed variable, or by a sample of them, and *picks* the few
that gain most. Those enter the pool, and are then admitted as candidates.

The picks come in three categories, each with its own places. Otherwise descendants, which are strongly related to the
child, would crowd out the rest, and both would crowd out a parent that matters only together with others.
"""

from typing import NamedTuple

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..._core.jit import inline_kernel, kernel
from ..._core.randomness import hashed
from ..._scores.protocols import Extensions
from .contexts import FIRST_RANDOM_CONTEXT, Contexts, best_in_context, first_key
from .pool import Pool, best_within, insert

N_CATEGORIES = 3
_CLOSES_NO_CYCLE, _DESCENDANT, _HELPS_ONLY_WITH_OTHERS = range(N_CATEGORIES)

# Probes use contexts and keys beyond those that grow the pool.
_FIRST_CONTEXT = 512
_FIRST_DRAW = 2**15
_ORIGIN_DRAW, _WHETHER_TO_GUESS_DRAW, _GUESS_DRAW, _FIRST_MEMBER_DRAW = range(4)

# How random probes vary their sets. More variation reaches further from the graph, and less often finds a gain.
_SHARE_FROM_GRAPH = 0.6  # start from the current parents; the rest start from the best set in a random context
_SHARE_WITH_GUESS = 0.6  # add a random candidate, since a set may be no better for one parent and much better for two
_DROP_RATE_FROM_GRAPH = 0.4  # of the members; about one of a usual set
_DROP_RATE_WITH_GUESS = 0.3  # lower, since the guess is a change already


class Probe(NamedTuple):
    """One probe's settings and outputs."""

    number: int  # 0 extends the current parents; each higher number extends a randomly varied set
    left_out: int  # a place in `parents` whose parent is left out, or NONE
    allowed: np.ndarray  # [child, parent]
    parents: np.ndarray  # (n_variables, width): the current graph
    share: float  # of the allowed variables that are tried, drawn at random
    picks: np.ndarray  # (n_variables, N_CATEGORIES, n_picks): the new parents, best first; NONE at the start
    has_spare_gains: np.ndarray  # (n_variables,): more variables improved the current parents than `n_picks`
    helps_alone: np.ndarray  # [child, parent]: some probe has seen this parent improve on the empty set


@inline_kernel
def _category(contexts: Contexts, probe: Probe, child: int, parent: int) -> int:
    if not probe.helps_alone[child, parent]:
        return _HELPS_ONLY_WITH_OTHERS
    return _DESCENDANT if contexts.is_descendant[child, parent] else _CLOSES_NO_CYCLE


@kernel
def propose_probes(
    pool: Pool,
    contexts: Contexts,
    probe: Probe,
    variables: np.ndarray,
    batch: Extensions,
    floors: np.ndarray,
    is_tried: np.ndarray,
) -> None:
    """Fill `batch` with one base for each of the variables, and `floors` with the score of each base's best subset.

    `is_tried`, (n_variables,), is scratch space.
    """
    width = pool.members.shape[2]
    n_extensions = 0
    batch.start[0] = 0
    for base in range(len(variables)):
        child = variables[base]
        key = first_key(contexts, child, _FIRST_CONTEXT + probe.number) + np.uint64(_FIRST_DRAW)

        # Choose the set to start from, and how to vary it.
        origin = probe.parents[child]
        guess = NONE
        drop_rate = 0.0
        if probe.number > 0:
            if hashed(key + np.uint64(_ORIGIN_DRAW)) <= _SHARE_FROM_GRAPH:
                drop_rate = _DROP_RATE_FROM_GRAPH
            else:
                context = _FIRST_CONTEXT + FIRST_RANDOM_CONTEXT + probe.number
                origin = pool.members[child, best_in_context(pool, contexts, child, context, is_tried)]
            n_candidates = contexts.n_candidates[child]
            if n_candidates > 0 and hashed(key + np.uint64(_WHETHER_TO_GUESS_DRAW)) < _SHARE_WITH_GUESS:
                guess = contexts.candidates[child, int(hashed(key + np.uint64(_GUESS_DRAW)) * n_candidates)]
                drop_rate = _DROP_RATE_WITH_GUESS
        left_out = NONE if probe.left_out == NONE else origin[probe.left_out]

        # Write the varied set as the base.
        members = batch.parents[base]
        for place in range(width):
            members[place] = NONE
        size = 0
        for member in origin:
            if member in (NONE, guess, left_out):
                continue
            if hashed(key + np.uint64(_FIRST_MEMBER_DRAW + member)) >= drop_rate:
                members[size] = member
                size += 1
        if guess != NONE and size < width - 1:
            members[size] = guess
            size += 1
        batch.children[base] = child
        floors[base] = pool.scores[child, best_within(pool, child, members)]

        # List the variables that extend it.
        if size < width:
            allowed = probe.allowed[child]
            is_sample = probe.share < 1
            for other in range(len(allowed)):
                is_tried[other] = allowed[other] and (not is_sample or hashed(~key + np.uint64(other)) < probe.share)
            if is_sample:  # a missing parent is most often a candidate of someone in the family
                for place in range(size + 1):
                    relative = members[place] if place < size else child
                    for candidate in contexts.candidates[relative, : contexts.n_candidates[relative]]:
                        is_tried[candidate] = allowed[candidate]
            for place in range(size):
                is_tried[members[place]] = False
            for other in range(len(allowed)):
                batch.extra[n_extensions] = other
                n_extensions += is_tried[other]  # one that is not tried is overwritten by the next
        batch.start[base + 1] = n_extensions


@inline_kernel
def _offer(leaders: np.ndarray, scores: np.ndarray, extension: int) -> None:
    """Insert the extension into `leaders`, if it belongs there. Those are the best so far, padded with NONE."""
    rank = len(leaders)
    while rank > 0 and (leaders[rank - 1] == NONE or scores[leaders[rank - 1]] < scores[extension]):
        if rank < len(leaders):
            leaders[rank] = leaders[rank - 1]
        rank -= 1
    if rank < len(leaders):
        leaders[rank] = extension


@kernel
def absorb_probes(
    pool: Pool, contexts: Contexts, probe: Probe, batch: Extensions, floors: np.ndarray, scores: np.ndarray
) -> None:
    """Insert each base's best extensions into the pool, and fill the probe's outputs."""
    n_picks = probe.picks.shape[2]
    for base in range(len(batch.children)):
        child = np.int64(batch.children[base])
        members = batch.parents[base]
        picks = probe.picks[child]  # holds extensions at first, and their extra variables in the end

        n_gainful = 0
        for extension in range(batch.start[base], batch.start[base + 1]):
            if scores[extension] > floors[base] + MIN_GAIN:
                n_gainful += 1
                extra = batch.extra[extension]
                if members[0] == NONE:
                    probe.helps_alone[child, extra] = True
                _offer(picks[_category(contexts, probe, child, extra)], scores, extension)
        if probe.number == 0 and probe.left_out == NONE:
            probe.has_spare_gains[child] = n_gainful > n_picks

        size = 0
        while size < len(members) and members[size] != NONE:
            size += 1
        for category in range(N_CATEGORIES):
            for rank in range(n_picks):
                extension = picks[category, rank]
                if extension != NONE:
                    members[size] = batch.extra[extension]
                    was_added = insert(pool, child, members, scores[extension])
                    picks[category, rank] = batch.extra[extension] if was_added else NONE


@kernel
def keep_likeliest(
    contexts: Contexts, probe: Probe, batch: Extensions, previews: np.ndarray, leaders: np.ndarray
) -> None:
    """Cut each base's extensions down, in place, to those with the highest previews in each category.

    `leaders`, (N_CATEGORIES, n_kept), is scratch space, and its shape says how many are kept.
    """
    old_start = 0
    n_extensions = 0
    for base in range(len(batch.children)):
        child = np.int64(batch.children[base])
        leaders[:] = NONE
        for extension in range(old_start, batch.start[base + 1]):
            if previews[extension] > -np.inf:
                _offer(leaders[_category(contexts, probe, child, batch.extra[extension])], previews, extension)
        old_start = batch.start[base + 1]

        # Read all the leaders' variables before any of `batch.extra` is overwritten.
        for category in range(N_CATEGORIES):
            for rank in range(leaders.shape[1]):
                if leaders[category, rank] != NONE:
                    leaders[category, rank] = batch.extra[leaders[category, rank]]
        for category in range(N_CATEGORIES):
            for extra in leaders[category]:
                if extra != NONE:
                    batch.extra[n_extensions] = extra
                    n_extensions += 1
        batch.start[base + 1] = n_extensions
