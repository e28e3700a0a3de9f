"""A score that remembers. A heuristic search asks for many families again, from another base or in a later round.

Each variable has a random even number, and a family's *key* is the sum of its members' numbers, in whatever order they
come. The key picks one slot of the child's, and a new family overwrites whatever was there. If the score skipped a
family for being below a floor, the slot holds the key plus one, and that floor.
"""

import numpy as np

from ..._core.jit import kernel
from ..._core.runtime import Runtime
from ..._scores.protocols import Extensions, LocalScore, ScoreWrapper

_MOST_SLOTS = 2**21  # in all, which is 32 MiB; with fewer, more families are scored twice
_MOST_SLOTS_PER_VARIABLE = 2**13  # more would seldom be filled
_SLOTS_PER_PAIR = 64  # of variables; in a small network, more would take longer to clear than they save
_SLOT = np.dtype([("key", np.uint64), ("score", np.float64)])


class Remembered(ScoreWrapper):
    """A score with a cache. It does not keep the by-product that bounds need.

    Each child has its own slots, so that threads with different children cannot affect one another.
    """

    def __init__(self, score: LocalScore) -> None:
        super().__init__(score)
        n_variables = len(score.constant)
        even_numbers = 2 * np.random.default_rng(0).integers(2**63, size=n_variables, dtype=np.uint64)
        self._variable_keys = np.append(even_numbers, np.uint64(0))  # (n_variables + 1,); NONE adds nothing
        most_slots = min(_MOST_SLOTS_PER_VARIABLE, _MOST_SLOTS / n_variables, _SLOTS_PER_PAIR * n_variables)
        n_slots = 2 ** int(np.log2(most_slots))
        self._slots = np.zeros((n_variables, n_slots), _SLOT)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        floors = np.full(len(batch.children), -np.inf) if floors is None else floors
        scores = np.empty(len(batch.extra))
        unknown = batch._replace(start=np.empty_like(batch.start), extra=np.empty_like(batch.extra))
        unknown_keys = np.empty(len(batch.extra), np.uint64)
        _recall(self._slots, self._variable_keys, batch, floors, scores, unknown, unknown_keys)
        unknown = unknown.first(len(batch.children))
        if len(unknown.extra):
            new_scores = self._score.evaluate(unknown, runtime, floors)[0]
            scores[np.isnan(scores)] = new_scores
            _remember(self._slots, unknown, unknown_keys, floors, new_scores)
        return scores, scores


@kernel
def _recall(
    slots: np.ndarray,
    variable_keys: np.ndarray,
    batch: Extensions,
    floors: np.ndarray,
    scores: np.ndarray,
    unknown: Extensions,
    unknown_keys: np.ndarray,
) -> None:
    """Fill `scores` from the slots. An extension that is not there gets NaN, and goes into `unknown` with its key."""
    slot_mask = np.uint64(slots.shape[1] - 1)
    n_unknown = 0
    unknown.start[0] = 0
    for base in range(len(batch.children)):
        child_slots = slots[batch.children[base]]
        base_key = variable_keys[batch.children[base]]
        for parent in batch.parents[base]:
            base_key += variable_keys[parent]
        for extension in range(batch.start[base], batch.start[base + 1]):
            key = base_key + variable_keys[batch.extra[extension]]
            slot = child_slots[(key >> np.uint64(32)) & slot_mask]
            if slot.key == key:
                scores[extension] = slot.score
            elif slot.key == key + np.uint64(1) and slot.score <= floors[base]:
                scores[extension] = -np.inf
            else:
                scores[extension] = np.nan
                unknown.extra[n_unknown] = batch.extra[extension]
                unknown_keys[n_unknown] = key
                n_unknown += 1
        unknown.start[base + 1] = n_unknown


@kernel
def _remember(slots: np.ndarray, batch: Extensions, keys: np.ndarray, floors: np.ndarray, scores: np.ndarray) -> None:
    """Write the batch's scores into their slots."""
    slot_mask = np.uint64(slots.shape[1] - 1)
    for base in range(len(batch.children)):
        child_slots = slots[batch.children[base]]
        for extension in range(batch.start[base], batch.start[base + 1]):
            key = keys[extension]
            slot = child_slots[(key >> np.uint64(32)) & slot_mask]
            if scores[extension] == -np.inf:
                slot.key = key + np.uint64(1)
                slot.score = floors[base]
            else:
                slot.key = key
                slot.score = scores[extension]
