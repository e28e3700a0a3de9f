"""Candidate parent sets: steps (a) and (b) of Algorithm 1 in Perrier et al., less the sets that no optimal graph needs.

Sets grow by one parent at a time, a *level* for each size. A set is a candidate only if it beats all its subsets. It
is scored only if all its subsets are still in their levels, and it stays in its own level only while the score's
bounds leave hope for a superset.

Required parents are in every set of their child. Sizes, subsets and pruning concern the other parents alone.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core.constants import MIN_GAIN, NONE
from ..._core.messages import option, setting
from ..._core.runtime import MEMORY_BUDGET, OutOfTime, Runtime, TooLarge
from ..._scores.protocols import Bounds, Extensions, LocalScore
from .parent_sets import ParentSets

_SETS_PER_BATCH = 2**17  # more would take more memory for the intermediate arrays; fewer would cost more calls


class _Level(NamedTuple):
    """Scored sets of one size, in lexical order, whose supersets may still be worth scoring."""

    children: np.ndarray  # (n_sets,)
    parents: np.ndarray  # (n_sets, required_width + size): the required parents come first
    subsets: np.ndarray  # (n_sets, size): the previous level's row for the set without each of its parents
    best: np.ndarray  # (n_sets,): the top score among the set and its subsets, the paper's F_s
    detail: np.ndarray  # (n_sets,): the score's by-product, for its bounds


class _Unscored(NamedTuple):
    """A batch of sets for the next level. The fields are as in `_Level`."""

    children: np.ndarray
    parents: np.ndarray
    subsets: np.ndarray


def candidate_parent_sets(
    score: LocalScore,
    possible: np.ndarray,
    required: np.ndarray,
    max_indegree: int,
    runtime: Runtime,
    prune: bool = True,
    most_sets: float = math.inf,
) -> tuple[ParentSets, bool]:
    """Return the subsets of each `possible[child]` that beat all their own subsets, and whether time allowed for all.

    `required` has a padded row of parents for each child. Without `prune`, every set with a finite score is returned.
    Raise TooLarge if there would be over `most_sets` sets, or more than fit the memory budget.
    """
    enumeration = _Enumeration(score, possible, required, max_indegree, runtime, prune, most_sets)
    if not enumeration.addable.any():
        return enumeration.found[0], True
    try:
        enumeration.run()
    except OutOfTime:
        return ParentSets.joined(enumeration.found), False
    return ParentSets.joined(enumeration.found), True


class _Enumeration:
    """Scores level after level. `found` holds the candidates so far, and begins with the required parents alone."""

    def __init__(
        self,
        score: LocalScore,
        possible: np.ndarray,
        required: np.ndarray,
        max_indegree: int,
        runtime: Runtime,
        prune: bool,
        most_sets: float,
    ) -> None:
        self._score = score
        self._possible = possible
        self._max_indegree = max_indegree
        self._runtime = runtime
        self._prune = prune
        self._most_sets = most_sets

        variables = np.arange(len(required), dtype=np.int32)
        with runtime.however_late():
            scores, detail = score.families(variables, required, runtime)
        no_subsets = np.empty((len(required), 0), np.int32)
        self._level = _Level(variables, required, no_subsets, scores, detail)
        self.found = [ParentSets(variables, required, scores)]

        self._most_added = max_indegree - (required != NONE).sum(axis=1)  # (n_variables,)
        self.addable = np.zeros(possible.shape, bool)  # [child, parent]
        has_room = self._most_added > 0
        if has_room.any():
            self.addable = possible & has_room[:, None]
            self.addable[self.found[0].members()] = False

    def run(self) -> None:
        bounds = self._bounds()
        if type(bounds) is Bounds:  # nothing will be pruned, so the sizes are known beforehand
            self._check_all_sizes()
        for size in range(1, self._max_indegree + 1):
            batches = self._promising_supersets(size, bounds)
            if not batches:
                break
            self._score_level(batches, size, bounds)

    def _bounds(self) -> Bounds:
        if not self._prune:
            return Bounds()
        possible_or_required = self._possible.copy()
        possible_or_required[self.found[0].members()] = True
        return self._score.bounds(possible_or_required, self._runtime)

    def _promising_supersets(self, size: int, bounds: Bounds) -> list[_Unscored]:
        """Return the sets of this size whose subsets are all in the level, and whose ceiling beats those subsets."""
        level = self._level
        batches = []
        n_sets = sum(map(len, self.found))
        for subsets, last_parents in _one_larger(level, self.addable):
            self._runtime.check_time()
            without_last = subsets[:, -1]
            children = level.children[without_last]
            parents = np.column_stack([level.parents[without_last], last_parents])
            is_promising = bounds.ceiling(children, parents) > level.best[subsets].max(axis=1)
            batches.append(_Unscored(children[is_promising], parents[is_promising], subsets[is_promising]))
            n_sets += int(is_promising.sum())
            self._check_budget(n_sets, size)
        return batches

    def _score_level(self, batches: list[_Unscored], size: int, bounds: Bounds) -> None:
        """Score the batches, and make the next level of their hopeful sets. Empties the list, to free its memory."""
        level = self._level
        hopeful_parts = []
        n_sets = sum(len(batch.children) for batch in batches)
        with self._runtime.progress(f"Parent sets of {size}", "sets", n_sets) as bar:
            while batches:
                children, parents, subsets = batches.pop(0)
                bases, base_of_set = np.unique(subsets[:, -1], return_inverse=True)
                extensions = Extensions.of(level.children[bases], level.parents[bases], base_of_set, parents[:, -1])
                scores, detail = self._score.evaluate(extensions, self._runtime)

                best_subset = level.best[subsets].max(axis=1)
                beats_subsets = scores > best_subset + MIN_GAIN
                is_candidate = beats_subsets if self._prune else np.isfinite(scores)
                self.found.append(ParentSets(children, parents, scores)[is_candidate])

                if size < self._max_indegree:
                    best = np.where(beats_subsets, scores, best_subset)
                    is_hopeful = ~bounds.hopeless(children, parents, detail, level.detail[subsets], best)
                    is_hopeful &= size < self._most_added[children]
                    scored = _Level(children, parents, subsets, best, detail)
                    hopeful_parts.append([field[is_hopeful] for field in scored])
                bar.update(len(scores))
        if hopeful_parts:
            self._level = _Level(*(np.concatenate(field) for field in zip(*hopeful_parts, strict=True)))

    def _check_all_sizes(self) -> None:
        degrees = self.addable.sum(axis=1).tolist()
        alike = Counter(zip(degrees, self._most_added.tolist(), strict=True))
        for (degree, most_added), n_children in alike.items():
            for size in range(min(degree, most_added) + 1):
                self._check_budget(n_children * math.comb(degree, size), size)

    def _check_budget(self, n_sets: int, size: int) -> None:
        if n_sets > self._most_sets:
            raise TooLarge(f"There are over {self._most_sets:,} candidate parent sets.")
        bytes_per_set = 16 * size + 40
        if n_sets * bytes_per_set > MEMORY_BUDGET:
            raise TooLarge(
                f"The candidate parent sets of size {size} would take over {MEMORY_BUDGET / 2**30:g} GiB: a variable "
                f"has {self.addable.sum(axis=1).max()} neighbours. Pass {setting('max_indegree', size - 1)} or less, "
                f"or a sparser {option('super_structure')}."
            )


def _one_larger(level: _Level, addable: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of the sets with one more parent whose subsets are all in the level.

    A batch is those subsets' rows, (n_sets, size), and each set's last parent, (n_sets,). As in the Apriori algorithm,
    a new set is the union of two *siblings*: sets of the level that differ only in their last parent.
    """
    if level.subsets.shape[1] == 0:  # the first level has one row for each child
        children, parents = (indices.astype(np.int32) for indices in np.nonzero(addable))
        for first in range(0, len(children), _SETS_PER_BATCH):
            batch = slice(first, first + _SETS_PER_BATCH)
            yield children[batch, None], parents[batch]
        return

    # A set is known by its prefix, the previous level's row for it without its last parent, and by that parent.
    n_variables = len(addable)
    prefix = level.subsets[:, -1].astype(np.int64)
    last_parent = level.parents[:, -1]
    keys = prefix * n_variables + last_parent  # in rising order

    all_rows = np.arange(len(keys))
    n_later_siblings = np.searchsorted(prefix, prefix, side="right") - all_rows - 1
    batch_of_row = np.cumsum(n_later_siblings) // _SETS_PER_BATCH
    for rows in np.split(all_rows, np.flatnonzero(np.diff(batch_of_row)) + 1):
        # Pair each row with each of its later siblings.
        counts = n_later_siblings[rows]
        earlier = np.repeat(rows, counts)  # (n_pairs,)
        first_pair = np.repeat(np.cumsum(counts) - counts, counts)
        later = earlier + 1 + np.arange(len(earlier)) - first_pair

        # The pair are two of the union's subsets. Look up the others, (n_pairs, size - 2).
        wanted_keys = level.subsets[earlier, :-1].astype(np.int64) * n_variables + last_parent[later, None]
        others = np.searchsorted(keys, wanted_keys.T).T.clip(max=len(keys) - 1)  # transposed, they are nearly sorted
        has_all = (keys[others] == wanted_keys).all(axis=1)
        if has_all.any():
            subsets = np.column_stack([others, later, earlier])
            yield subsets[has_all].astype(np.int32), last_parent[later[has_all]]
