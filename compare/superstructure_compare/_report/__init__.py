"""From a study's folder to its page, tables and figures."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .._study.design import reference_of
from .._study.folder import Study, load_study
from .against_reference import reference_sections
from .choice import labels_of, relabelled
from .custom import custom_sections
from .document import Finding, Section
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


def build_report(
    folder: str | os.PathLike[str],
    *,
    reference: str | None = None,
    methods: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
) -> Path:
    """Write `report.html`, `findings.md`, `tables/` and `figures/` for a study, finished or not. Returns the page.

    Parameters
    ----------
    folder : str or path
        The study's folder. Its results stay as they are.
    reference : str, optional
        The method that the others are tested against, which the folder remembers. If none was ever given it is the
        first one shown, and the two papers' studies have no such tests.
    methods : list of str, optional
        The methods to show, in this order. By default all.
    drop : list of str
        Methods not to show.
    rename : dict, optional
        From a method to its name in the report. The other options take the study's own names.
    """
    study = load_study(folder)
    kind = study.settings["kind"]
    title, lead, sections_of = _KINDS[kind]
    labels = labels_of(study, methods, drop, rename or {})
    if reference is not None and reference_of(study.settings, reference) not in labels:
        raise ValueError(f"The reference {reference!r} is left out of the report. Keep it, or choose another.")
    reference = _remembered(study, reference)
    runs = Runs(relabelled(study, labels))
    sections = sections_of(runs)
    if runs.methods and (kind == "custom" or reference is not None):
        against = _against_reference(runs, None if reference is None else labels.get(reference, reference))
        sections = against + sections if kind == "custom" else sections + against
    left_out = [name for name in study.settings["methods"] if name not in labels]
    return write_report(study.folder, title, lead, [*sections, record_section(runs, left_out)])


def _against_reference(runs: Runs, reference: str | None) -> list[Section]:
    """The first method stands in for one that failed or is left out."""
    if reference is not None and reference in runs.methods:
        return reference_sections(runs, reference)
    first, *others = reference_sections(runs, runs.methods[0])
    if reference is not None:
        text = f"{reference} has no results here, so the methods are tested against {runs.methods[0]}."
        first = replace(first, findings=[Finding("Reference", text, is_warning=True), *first.findings])
    return [first, *others]


def _remembered(study: Study, reference: str | None) -> str | None:
    """So that the marks in a table keep their meaning when the study grows."""
    path = study.folder / "reference.txt"
    if reference is not None:
        path.write_text(reference_of(study.settings, reference) + "\n", encoding="utf-8")
    if not path.is_file():
        return None
    return reference_of(study.settings, path.read_text(encoding="utf-8").removesuffix("\n"))
