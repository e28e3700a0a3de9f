"""Candidate parent sets: steps (a) and (b) of Algorithm 1, less the sets that no optimal graph needs."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._core.constants import MIN_GAIN, NONE
from .._core.messages import option, setting
from .._core.runtime import MEMORY_BUDGET, OutOfTime, Runtime, TooLarge
from .._statistics.protocols import Bounds, Extensions, LocalScore
from .parent_sets import ParentSets

_BATCH_SIZE = 2**17  # sets; bounds the memory of the intermediate arrays


class _Level(NamedTuple):
    """Sets of one size, in lexical order, whose supersets may still be worth scoring."""

    children: np.ndarray
    parents: np.ndarray
    subsets: np.ndarray  # [i, place]: the previous level's row for set i less the parent at that place
    best: np.ndarray  # F_s: the top score among the set and its subsets
    detail: np.ndarray


def candidate_parent_sets(
    score: LocalScore,
    possible: np.ndarray,
    required: np.ndarray,
    max_indegree: int,
    runtime: Runtime,
    prune: bool = True,
    most_sets: float = math.inf,
) -> tuple[ParentSets, bool]:
    """Each child's subsets of `possible[child]` that beat all their own subsets, and whether time allowed for all.

    Required parents lead every row. Sizes, subsets and pruning concern the other parents alone.
    """
    variables, nobody = np.arange(len(required), dtype=np.int32), np.empty((len(required), 0), np.int32)
    with runtime.however_late():
        level = _Level(variables, required, nobody, *score.families(variables, required, runtime))
    found = [ParentSets(variables, required, level.best)]
    room = max_indegree - (required != NONE).sum(axis=1)
    if (room <= 0).all():
        return found[0], True
    allowed, with_required = possible & (room[:, None] > 0), possible.copy()
    allowed[found[0].members()], with_required[found[0].members()] = False, True
    if not allowed.any():
        return found[0], True
    with contextlib.suppress(OutOfTime):
        bounds = score.bounds(with_required, runtime) if prune else Bounds()
        if type(bounds) is Bounds:
            for (degree, most), count in Counter(zip(allowed.sum(axis=1).tolist(), room.tolist(), strict=True)).items():
                for size in range(min(degree, most) + 1):
                    _check_budget(count * math.comb(degree, size), size, allowed, most_sets)
        for size in range(1, max_indegree + 1):
            batches, n_sets = [], sum(map(len, found))
            for subsets, extra in _one_larger(level, allowed):
                runtime.check_time()
                children = level.children[subsets[:, -1]]
                parents = np.column_stack([level.parents[subsets[:, -1]], extra])
                promising = bounds.ceiling(children, parents) > level.best[subsets].max(axis=1)
                batches.append((children[promising], parents[promising], subsets[promising]))
                n_sets += int(promising.sum())
                _check_budget(n_sets, size, allowed, most_sets)
            if not batches:
                break
            with runtime.progress(f"Parent sets of {size}", "sets", sum(len(batch[0]) for batch in batches)) as bar:
                still_open = []
                while batches:
                    children, parents, subsets = batches.pop(0)
                    bases, base_of = np.unique(subsets[:, -1], return_inverse=True)
                    batch = Extensions.of(level.children[bases], level.parents[bases], base_of, parents[:, -1])
                    scores, detail = score.evaluate(batch, runtime)
                    best = level.best[subsets].max(axis=1)
                    improves = scores > best + MIN_GAIN
                    found.append(ParentSets(children, parents, scores)[improves if prune else np.isfinite(scores)])
                    best = np.where(improves, scores, best)
                    if size < max_indegree:
                        hopeful = ~bounds.hopeless(children, parents, detail, level.detail[subsets], best)
                        hopeful &= size < room[children]
                        still_open.append([part[hopeful] for part in (children, parents, subsets, best, detail)])
                    bar.update(len(scores))
            if still_open:
                level = _Level(*map(np.concatenate, zip(*still_open, strict=True)))
        return ParentSets.joined(found), True
    return ParentSets.joined(found), False


def _one_larger(level: _Level, allowed: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of the sets whose subsets are all in the level: those subsets' rows, and the last parent."""
    if level.subsets.shape[1] == 0:
        children, parents = (part.astype(np.int32) for part in np.nonzero(allowed))
        for first in range(0, len(children), _BATCH_SIZE):
            yield children[first : first + _BATCH_SIZE, None], parents[first : first + _BATCH_SIZE]
        return
    n, rows = len(allowed), np.arange(len(level.children))
    prefix, last = level.subsets[:, -1].astype(np.int64), level.parents[:, -1]
    keys = prefix * n + last
    n_later_siblings = np.searchsorted(prefix, prefix, side="right") - rows - 1
    batch_of_row = np.cumsum(n_later_siblings) // _BATCH_SIZE
    for batch in np.split(rows, np.flatnonzero(np.diff(batch_of_row)) + 1):
        counts = n_later_siblings[batch]
        base = np.repeat(batch, counts)
        sibling = base + 1 + np.arange(len(base)) - np.repeat(np.cumsum(counts) - counts, counts)
        wanted = level.subsets[base, :-1].astype(np.int64) * n + last[sibling, None]
        others = np.searchsorted(keys, wanted.T).T.clip(max=len(keys) - 1)
        present = (keys[others] == wanted).all(axis=1)
        if present.any():
            yield np.column_stack([others, sibling, base])[present].astype(np.int32), last[sibling[present]]


def _check_budget(n_sets: int, size: int, allowed: np.ndarray, most_sets: float) -> None:
    if n_sets > most_sets:
        raise TooLarge(f"There are over {most_sets:,} candidate parent sets.")
    if n_sets * (16 * size + 40) > MEMORY_BUDGET:
        raise TooLarge(
            f"The candidate parent sets of size {size} would take over {MEMORY_BUDGET / 2**30:g} GiB: a variable has "
            f"{allowed.sum(axis=1).max()} neighbours. Pass {setting('max_indegree', size - 1)} or less, "
            f"or a sparser {option('super_structure')}."
        )
