"""From a study's folder to its page, tables and figures."""

import os
from pathlib import Path

from .._study.design import reference_of
from .._study.folder import Study, load_study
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

    The methods are tested against the `reference`, which the folder remembers. If none was ever given it is the first
    method, and the two papers' studies have no such tests.
    """
    study = load_study(folder)
    kind = study.settings["kind"]
    title, lead, sections_of = _KINDS[kind]
    reference = _remembered(study, reference)
    runs = Runs(study)
    sections = sections_of(runs)
    if kind == "custom":
        sections = reference_sections(runs, reference_of(study.settings, reference)) + sections
    elif reference is not None:
        sections += reference_sections(runs, reference)
    return write_report(study.folder, title, lead, [*sections, record_section(runs)])


def _remembered(study: Study, reference: str | None) -> str | None:
    """So that the marks in a table keep their meaning when the study grows."""
    path = study.folder / "reference.txt"
    if reference is not None:
        path.write_text(reference_of(study.settings, reference) + "\n", encoding="utf-8")
    if not path.is_file():
        return None
    return reference_of(study.settings, path.read_text(encoding="utf-8").removesuffix("\n"))
