"""Bayesian network structure learning for pgmpy, under a super-structure of allowed edges."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._functions import hill_climb, learn_super_structure
    from .estimators import COS, PERM

__all__ = ["COS", "PERM", "hill_climb", "learn_super_structure"]

# Loaded on first use: pgmpy takes seconds to import, and only COS and PERM need pgmpy.estimators.
_HOMES = {"COS": "estimators", "PERM": "estimators", "hill_climb": "_functions", "learn_super_structure": "_functions"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
