"""From a study's folder to its page, tables and figures."""

import os
from pathlib import Path

from .._design import reference_of
from .._folder import load_study
from .against_reference import reference_sections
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
        "Each method learned from the same samples. SHD is its distance from the true graph, where that is known. The "
        "held-out log-likelihood is that of a new row, with every graph fitted in the same way.",
        custom_sections,
    ),
}


def build_report(folder: str | os.PathLike[str], *, reference: str | None = None) -> Path:
    """Write `report.html`, `findings.md`, `tables/` and `figures/` for a study, finished or not. Returns the page.

    The methods are tested against the `reference`: by default the first, but none in the two papers' studies.
    """
    study = load_study(folder)
    kind = study.settings["kind"]
    title, lead, sections_of = _KINDS[kind]
    runs = Runs(study)
    sections = sections_of(runs)
    if kind == "custom":
        sections = reference_sections(runs, reference_of(study.settings, reference)) + sections
    elif reference is not None:
        sections += reference_sections(runs, reference_of(study.settings, reference))
    return write_report(study.folder, title, lead, [*sections, record_section(runs)])
