"""Max-Min Parents and Children (Tsamardinos, Brown and Aliferi 2006), for all variables in step.

Each variable, as a *target*, collects *members*: the variables that it seems to be adjacent to. The forward phase
admits the *candidate* whose weakest association with the target, over subsets of the members so far, is strongest. It
drops the candidates that some subset separates from the target. The backward phase then drops such members too.

After step t every unfinished target has t members. So a subset is written as *places* in the list of members, and one
batch asks about the same subsets for all targets.
"""

import contextlib
import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from .._core.constants import NONE
from .._core.runtime import OutOfTime, Runtime
from .._scores.protocols import Extensions, IndependenceTest

RULES = ("either", "both")

_MOST_SUBSETS = 1_000  # of one size, or sizes stop there. A hub then keeps spare edges, but costs no 2^degree tests
_TESTS_PER_BATCH = 2**18  # more would test pairs that are separated already; fewer would cost more calls


def mmpc(
    test: IndependenceTest,
    allowed: np.ndarray,
    significance_level: float,
    max_cond_vars: int | None,
    rule: str,
    runtime: Runtime,
) -> np.ndarray:
    """Return the symmetric matrix of the `allowed` edges that either end keeps, or that both do."""
    search = _Search(test, allowed | allowed.T, significance_level, max_cond_vars, runtime)
    with contextlib.suppress(OutOfTime):
        search.grow()
        search.shrink()
    if rule == "either":
        return search.is_member | search.is_member.T
    return search.is_member & search.is_member.T


class _Search:
    """The members of every target."""

    def __init__(
        self,
        test: IndependenceTest,
        allowed: np.ndarray,
        significance_level: float,
        max_cond_vars: int | None,
        runtime: Runtime,
    ) -> None:
        self._test = test
        self._allowed = allowed
        self._significance_level = significance_level
        self._runtime = runtime
        self._n_variables = len(allowed)
        self._most_given = self._n_variables if max_cond_vars is None else max_cond_vars
        self.is_member = np.zeros_like(allowed)  # [target, member]
        self._members = np.empty((self._n_variables, 0), np.int32)  # a column for each step; NONE in an empty place

    def grow(self) -> None:
        """Run the forward phase, until no target has a candidate left."""
        # The open pairs, in order of target, each with its weakest association so far.
        targets, candidates, strength = self._dependent_pairs()
        with self._runtime.progress("MMPC", "candidates", len(targets)) as bar:
            while len(targets):
                n_open = len(targets)
                ranking = np.lexsort((-strength, targets))
                first_of_each_target = np.flatnonzero(np.diff(targets, prepend=NONE))
                strongest = ranking[first_of_each_target]
                self._admit(targets[strongest], candidates[strongest])
                strength[strongest] = 0  # which closes those pairs

                newest_place = self._members.shape[1] - 1
                for subsets in self._subsets_with(newest_place):
                    pairs = np.flatnonzero(strength > 0)
                    weakest = self._weakest(targets[pairs], candidates[pairs], subsets)
                    strength[pairs] = np.minimum(strength[pairs], weakest)
                is_open = strength > 0
                targets = targets[is_open]
                candidates = candidates[is_open]
                strength = strength[is_open]
                bar.update(n_open - len(targets))

    def shrink(self) -> None:
        """Run the backward phase. Only subsets with a later member are tried, since the others were on entry."""
        later_places = range(1, self._members.shape[1])
        for later_place in self._runtime.progress("MMPC, backward", "steps", iterable=later_places):
            for subsets in self._subsets_with(later_place):
                is_filled = self._members != NONE
                targets, places = np.nonzero(is_filled[:, :later_place] & is_filled[:, [later_place]])
                members = self._members[targets, places]
                is_separated = self._weakest(targets, members, subsets) <= 0
                self.is_member[targets[is_separated], members[is_separated]] = False
                self._members[targets[is_separated], places[is_separated]] = NONE

    def _dependent_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the targets, candidates and associations of the pairs that are dependent given nothing."""
        ones, others = np.nonzero(np.triu(self._allowed))
        empty_subset = np.empty((1, 0), int)
        association = np.zeros((self._n_variables, self._n_variables), np.float32)
        association[ones, others] = self._weakest(ones, others, empty_subset)
        association += association.T
        targets, candidates = np.nonzero(association > 0)
        return targets, candidates, association[targets, candidates].astype(float)

    def _admit(self, targets: np.ndarray, members: np.ndarray) -> None:
        """Give each of these targets one more member, in a new place."""
        newest = np.full(self._n_variables, NONE, np.int32)
        newest[targets] = members
        self._members = np.column_stack([self._members, newest])
        self.is_member[targets, members] = True

    def _subsets_with(self, place: int) -> Iterator[np.ndarray]:
        """Yield the subsets whose last place is this one: an array (n_subsets, size) for each size."""
        for n_earlier in range(min(place + 1, self._most_given)):
            if n_earlier > 1 and math.comb(place, n_earlier) > _MOST_SUBSETS:
                return
            yield np.array([(*earlier, place) for earlier in combinations(range(place), n_earlier)])

    def _weakest(self, targets: np.ndarray, candidates: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        """Return each pair's least association given any of the subsets. A pair is left alone once it is separated."""
        weakest = np.full(len(targets), np.inf)
        subsets_per_batch = max(1, _TESTS_PER_BATCH // max(1, len(targets)))
        for first in range(0, len(subsets), subsets_per_batch):
            pairs = np.flatnonzero(weakest > 0)
            if len(pairs) == 0:
                break
            batch_subsets = subsets[first : first + subsets_per_batch]
            associations = self._associations(targets[pairs], candidates[pairs], batch_subsets)
            weakest[pairs] = np.minimum(weakest[pairs], associations.min(axis=0))
        return weakest

    def _associations(self, targets: np.ndarray, candidates: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        """Return the association of each pair given each subset, as (n_subsets, n_pairs).

        It is infinite where the subset has an empty place of the target's, or holds the candidate itself.
        """
        n_subsets, size = subsets.shape
        distinct_targets, target_of_pair = np.unique(targets, return_inverse=True)
        n_targets = len(distinct_targets)
        given = self._members[distinct_targets[None, :, None], subsets[:, None, :]]  # (n_subsets, n_targets, size)
        given_by_pair = given[:, target_of_pair]  # (n_subsets, n_pairs, size)
        is_testable = ((given_by_pair != NONE) & (given_by_pair != candidates[:, None])).all(axis=2)
        subset_of_test, pair_of_test = np.nonzero(is_testable)
        batch = Extensions.of(
            children=np.tile(distinct_targets, n_subsets),
            parents=given.reshape(n_subsets * n_targets, size),
            bases=subset_of_test * n_targets + target_of_pair[pair_of_test],
            extra=candidates[pair_of_test],
        )
        associations = np.full(is_testable.shape, np.inf)
        associations[is_testable] = self._test.association(batch, self._significance_level, self._runtime)
        return associations
