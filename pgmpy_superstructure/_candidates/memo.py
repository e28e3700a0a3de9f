"""A score that remembers. A heuristic search asks for many families again, from another base or in a later round."""

import numpy as np

from .._core.jit import kernel
from .._core.runtime import Runtime
from .._statistics.protocols import Extensions, LocalScore, ScoreWrapper

_MOST_SLOTS, _SLOTS_A_VARIABLE = 2**21, 2**13
_SLOT = np.dtype([("key", np.uint64), ("score", np.float64)])


class Remembered(ScoreWrapper):
    """Each child has its own slots, so that threads with different children cannot affect one another.

    The by-product for bounds is not kept.
    """

    def __init__(self, score: LocalScore) -> None:
        super().__init__(score)
        n = len(score.constant)
        # A family's key is the sum of these, which are even. One more marks a score that is only known to be below.
        self._words = np.append(2 * np.random.default_rng(0).integers(2**63, size=n, dtype=np.uint64), np.uint64(0))
        self._slots = np.zeros((n, min(_SLOTS_A_VARIABLE, 2 ** int(np.log2(_MOST_SLOTS / n)))), _SLOT)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        floors = np.full(len(batch.children), -np.inf) if floors is None else floors
        scores, keys = np.empty(len(batch.extra)), np.empty(len(batch.extra), np.uint64)
        unknown = batch._replace(start=np.empty_like(batch.start), extra=np.empty_like(batch.extra))
        _recall(self._slots, self._words, batch, floors, scores, unknown, keys)
        unknown = unknown.first(len(batch.children))
        if len(unknown.extra):
            found = self._score.evaluate(unknown, runtime, floors)[0]
            scores[np.isnan(scores)] = found
            _remember(self._slots, unknown, keys, floors, found)
        return scores, scores


@kernel
def _recall(
    slots: np.ndarray,
    words: np.ndarray,
    batch: Extensions,
    floors: np.ndarray,
    scores: np.ndarray,
    unknown: Extensions,
    keys: np.ndarray,
) -> None:
    """What is not known gets the score NaN, and goes into `unknown` with its key."""
    count = unknown.start[0] = 0
    for base in range(len(batch.children)):
        own, of_base = slots[batch.children[base]], words[batch.children[base]]
        for parent in batch.parents[base]:
            of_base += words[parent]
        for at in range(batch.start[base], batch.start[base + 1]):
            key = of_base + words[batch.extra[at]]
            slot = own[(key >> np.uint64(32)) & np.uint64(len(own) - 1)]
            if slot.key == key:
                scores[at] = slot.score
            elif slot.key == key + np.uint64(1) and slot.score <= floors[base]:
                scores[at] = -np.inf
            else:
                scores[at], unknown.extra[count], keys[count] = np.nan, batch.extra[at], key
                count += 1
        unknown.start[base + 1] = count


@kernel
def _remember(slots: np.ndarray, batch: Extensions, keys: np.ndarray, floors: np.ndarray, scores: np.ndarray) -> None:
    for base in range(len(batch.children)):
        own = slots[batch.children[base]]
        for at in range(batch.start[base], batch.start[base + 1]):
            slot, is_below = own[(keys[at] >> np.uint64(32)) & np.uint64(len(own) - 1)], scores[at] == -np.inf
            slot.key, slot.score = keys[at] + np.uint64(is_below), floors[base] if is_below else scores[at]
