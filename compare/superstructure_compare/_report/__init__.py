"""From a study's folder to its page, tables and figures."""

import os
from pathlib import Path

from .._folder import load_study
from .custom import custom_sections
from .medical import medical_sections
from .output import write_report
from .published import MEDICAL_SOURCE, SYNTHETIC_SOURCE
from .record import record_section
from .runs import Runs
from .synthetic import synthetic_sections

__all__ = ["build_report"]

_KINDS = {
    "medical": (
        "Hybrid structure learners on medical networks",
        f"A rerun of {MEDICAL_SOURCE}, to whom the published figures belong. “Stock” is a hybrid as the installed "
        "bnlearn runs it. “Backtracking” restores the default of the paper's time, in which a node takes over what "
        "earlier nodes decided about it.",
        medical_sections,
    ),
    "synthetic": (
        "Searches within a super-structure on random networks",
        f"A rerun of the experiment in {SYNTHETIC_SOURCE}. A “+” adds unconstrained hill climbing to a search.",
        synthetic_sections,
    ),
    "custom": (
        "A comparison of structure learners",
        "Each method learned from the same samples of known networks. SHD is its distance from the true graph.",
        custom_sections,
    ),
}


def build_report(folder: str | os.PathLike[str]) -> Path:
    """Write `report.html`, `findings.md`, `tables/` and `figures/` for a study, finished or not. Returns the page."""
    study = load_study(folder)
    title, lead, sections_of = _KINDS[study.settings["kind"]]
    runs = Runs(study)
    return write_report(study.folder, title, lead, [*sections_of(runs), record_section(runs)])
