"""Random numbers for kernels, from explicit state (SplitMix64), so that threads cannot disturb one another."""

import numpy as np

from .jit import inline_kernel


@inline_kernel
def hashed(key: np.uint64) -> float:
    """A number in [0, 1) that depends only on the key."""
    key = key * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(key >> np.uint64(11)) / 2.0**53


@inline_kernel
def uniform(state: np.ndarray) -> float:
    state[0] += np.uint64(1)
    return hashed(state[0])


@inline_kernel
def below(state: np.ndarray, stop: int) -> int:
    return int(uniform(state) * stop)


def new_state(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**63, size=1, dtype=np.uint64)
