"""Max-Min Parents and Children (Tsamardinos, Brown and Aliferi 2006), for all variables in step.

After step t every unfinished variable has t members, so one batch asks the same subsets of all of them.
"""

import contextlib
import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from .._core.constants import NONE
from .._core.runtime import OutOfTime, Runtime
from .._statistics.protocols import Extensions, IndependenceTest

RULES = ("either", "both")
_MOST_SUBSETS = 1_000
"""Subset sizes stop before one with more subsets than this. A hub then keeps spare edges, and costs no 2^degree."""
_BATCH_SIZE = 2**18


def mmpc(
    test: IndependenceTest,
    allowed: np.ndarray,
    significance_level: float,
    max_cond_vars: int | None,
    rule: str,
    runtime: Runtime,
) -> np.ndarray:
    """The symmetric matrix of the `allowed` edges that either end keeps, or that both do."""
    search = _Search(test, allowed | allowed.T, significance_level, max_cond_vars, runtime)
    with contextlib.suppress(OutOfTime):
        search.grow()
        search.shrink()
    return search.kept | search.kept.T if rule == "either" else search.kept & search.kept.T


class _Search:
    def __init__(
        self, test: IndependenceTest, allowed: np.ndarray, level: float, max_cond_vars: int | None, runtime: Runtime
    ) -> None:
        self.test, self.allowed, self.level, self.runtime = test, allowed, level, runtime
        self.max_given = len(allowed) if max_cond_vars is None else max_cond_vars
        self.kept = np.zeros_like(allowed)
        self.members = np.empty((len(allowed), 0), np.int32)  # in order of entry

    def grow(self) -> None:
        """Admit the candidate whose weakest association is strongest, and drop those that it separates."""
        n = len(self.allowed)
        targets, candidates = np.nonzero(np.triu(self.allowed))
        marginal = np.zeros((n, n), np.float32)
        marginal[targets, candidates] = self._weakest(targets, candidates, np.empty((1, 0), int))
        marginal += marginal.T
        targets, candidates = np.nonzero(marginal > 0)
        strength = marginal[targets, candidates].astype(float)
        with self.runtime.progress("MMPC", "candidates", len(targets)) as bar:
            while n_open := len(targets):
                ranking = np.lexsort((-strength, targets))
                best = ranking[np.flatnonzero(np.diff(targets, prepend=NONE))]
                newest = np.full(n, NONE, np.int32)
                newest[targets[best]] = candidates[best]
                self.members = np.column_stack([self.members, newest])
                self.kept[targets[best], candidates[best]] = True
                strength[best] = 0
                for subsets in self._subsets_with(self.members.shape[1] - 1):
                    alive = np.flatnonzero(strength > 0)
                    weakest = self._weakest(targets[alive], candidates[alive], subsets)
                    strength[alive] = np.minimum(strength[alive], weakest)
                alive = np.flatnonzero(strength > 0)
                targets, candidates, strength = targets[alive], candidates[alive], strength[alive]
                bar.update(n_open - len(targets))

    def shrink(self) -> None:
        """Drop members that later ones separate. Subsets of earlier members were tried on entry."""
        for place in self.runtime.progress("MMPC, backward", "steps", iterable=range(1, self.members.shape[1])):
            for subsets in self._subsets_with(place):
                targets, places = np.nonzero((self.members[:, :place] != NONE) & (self.members[:, [place]] != NONE))
                candidates = self.members[targets, places]
                weakest = self._weakest(targets, candidates, subsets)
                gone = weakest <= 0
                self.kept[targets[gone], candidates[gone]] = False
                self.members[targets[gone], places[gone]] = NONE

    def _subsets_with(self, place: int) -> Iterator[np.ndarray]:
        """Subsets of the places up to this one that include it: an array for each size."""
        for others in range(min(place + 1, self.max_given)):
            if others > 1 and math.comb(place, others) > _MOST_SUBSETS:
                return
            yield np.array([(*rest, place) for rest in combinations(range(place), others)])

    def _weakest(self, targets: np.ndarray, candidates: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        """Each pair's least association over those subsets of the target's members that it is not part of."""
        weakest = np.full(len(targets), np.inf)
        step = max(1, _BATCH_SIZE // max(1, len(targets)))
        for first in range(0, len(subsets), step):
            alive = np.flatnonzero(weakest > 0)
            if not len(alive):
                break
            owners, owner_of = np.unique(targets[alive], return_inverse=True)
            given = self.members[owners[None, :, None], subsets[first : first + step, None, :]]
            pair_given = given[:, owner_of]
            usable = ((pair_given != NONE) & (pair_given != candidates[alive, None])).all(axis=2)
            subset, pair = np.nonzero(usable)
            batch = Extensions.of(
                np.tile(owners, len(given)),
                given.reshape(len(given) * len(owners), subsets.shape[1]),
                subset * len(owners) + owner_of[pair],
                candidates[alive[pair]],
            )
            association = np.full(usable.shape, np.inf)
            association[usable] = self.test.association(batch, self.level, self.runtime)
            weakest[alive] = np.minimum(weakest[alive], association.min(axis=0))
        return weakest
