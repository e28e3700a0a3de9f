"""Compare structure learners, R's bnlearn among them, on samples from known networks and on real tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._methods.registry import run_method
    from ._metrics.scorer import shd
    from ._report import build_report
    from ._sources.sources import load_network
    from ._studies import medical_study, run_study, synthetic_study
    from ._study.folder import load_study

__all__ = [
    "build_report",
    "load_network",
    "load_study",
    "medical_study",
    "run_method",
    "run_study",
    "shd",
    "synthetic_study",
]

# Loaded on first use, so that --help and worker processes import only what they need.
_HOMES = {
    "build_report": "_report",
    "load_network": "_sources.sources",
    "load_study": "_study.folder",
    "run_method": "_methods.registry",
    "shd": "_metrics.scorer",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, '_studies')}", __name__), name)
