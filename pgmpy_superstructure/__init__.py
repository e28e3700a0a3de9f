"""Bayesian network structure learning for pgmpy, under a super-structure of allowed edges."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core.notices import InputError, Notice

if TYPE_CHECKING:
    from ._learn.bootstrap import bootstrap
    from ._learn.functions import hill_climb, learn_super_structure
    from .analysis import analyze
    from .estimators import COS, PERM
    from .evaluation import arc_strengths, check_network, compare_networks, cross_validate, score_network
    from .files import export_network, load_model, read_network, save_model
    from .plotting import plot_network
    from .prediction import FittedNetwork, fit_network

__all__ = [
    "COS",
    "PERM",
    "FittedNetwork",
    "InputError",
    "Notice",
    "analyze",
    "arc_strengths",
    "bootstrap",
    "check_network",
    "compare_networks",
    "cross_validate",
    "export_network",
    "fit_network",
    "hill_climb",
    "learn_super_structure",
    "load_model",
    "plot_network",
    "read_network",
    "save_model",
    "score_network",
]

# Loaded on first use: pgmpy takes seconds to import, and only COS and PERM need pgmpy.estimators.
_HOMES = {
    "estimators": ("COS", "PERM"),
    "_learn.bootstrap": ("bootstrap",),
    "_learn.functions": ("hill_climb", "learn_super_structure"),
    "evaluation": ("arc_strengths", "check_network", "compare_networks", "cross_validate", "score_network"),
    "files": ("export_network", "load_model", "read_network", "save_model"),
    "analysis": ("analyze",),
    "prediction": ("FittedNetwork", "fit_network"),
    "plotting": ("plot_network",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
