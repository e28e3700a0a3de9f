"""Random numbers for kernels, by SplitMix64: each number is a hash of a counter.

Every search owns its counter, the *state*, so threads cannot disturb one another.
"""

import numpy as np

from .jit import inline_kernel


@inline_kernel
def hashed(key: np.uint64) -> float:
    """Return a number in [0, 1) that looks random and depends only on the key."""
    key = key * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(key >> np.uint64(11)) / 2.0**53  # the top 53 bits, which is all that a float holds


@inline_kernel
def uniform(state: np.ndarray) -> float:
    """Draw a number in [0, 1), and advance the state."""
    state[0] += np.uint64(1)
    return hashed(state[0])


@inline_kernel
def random_index(state: np.ndarray, stop: int) -> int:
    """Draw a whole number from 0 to `stop - 1`, and advance the state."""
    return int(uniform(state) * stop)


def new_state(rng: np.random.Generator) -> np.ndarray:
    """Return a random state. It is an array of one number, so that a kernel can change it."""
    return rng.integers(2**63, size=1, dtype=np.uint64)
