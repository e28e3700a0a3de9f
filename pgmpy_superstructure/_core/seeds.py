"""Checks the caller's `random_state`, and turns it into a seed or a generator."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from .messages import advice, option
from .notices import InputError

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def check_seed(seed: Any) -> None:
    """Raise ValueError unless the value can serve as a `random_state`."""
    if isinstance(seed, np.random.RandomState | np.random.Generator | None):
        return
    if isinstance(seed, Integral) and not isinstance(seed, bool) and int(seed) >= 0:
        return
    wanted = advice("a whole number from 0, a NumPy Generator or RandomState, or None", "a whole number from 0")
    raise InputError(f"{option('random_state')} must be {wanted}, not {seed!r}.")


def seed_of(random_state: RandomState) -> int | None:
    """Return a number or None as it is. From a generator, draw one seed, as scikit-learn does."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    return random_state


def generator_of(random_state: RandomState) -> np.random.Generator:
    """Return a new generator, seeded by the checked `random_state`."""
    check_seed(random_state)
    return np.random.default_rng(seed_of(random_state))
