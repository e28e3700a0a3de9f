"""The caller's `random_state`."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from .messages import advice, option

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def check_seed(seed: Any) -> None:
    is_number = isinstance(seed, Integral) and not isinstance(seed, bool) and int(seed) >= 0
    if not (is_number or isinstance(seed, np.random.RandomState | np.random.Generator | None)):
        wanted = advice("a whole number from 0, a NumPy Generator or RandomState, or None", "a whole number from 0")
        raise ValueError(f"{option('random_state')} must be {wanted}, not {seed!r}.")


def seed_of(random_state: RandomState) -> int | None:
    """A generator gives one draw, as in scikit-learn."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    return random_state


def generator_of(random_state: RandomState) -> np.random.Generator:
    check_seed(random_state)
    return np.random.default_rng(seed_of(random_state))
