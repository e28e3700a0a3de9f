"""A study as a report shows it: with some of its methods, in a chosen order, and under other names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._methods.registry import BUILT_IN
from .._study.folder import Study


def labels_of(
    study: Study, methods: Sequence[str] | None, drop: Sequence[str], rename: Mapping[str, str]
) -> dict[str, str]:
    """By each method that is shown: its name in the report."""
    known = study.settings["methods"]
    methods = [methods] if isinstance(methods, str) else methods
    drop = [drop] if isinstance(drop, str) else drop
    for option, names in (("methods", methods or ()), ("drop", drop), ("rename", rename)):
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"{option} names {unknown}, which the study lacks. Choose from: {known}.")
    if rename and study.settings["kind"] != "custom":
        raise ValueError("A paper's tables are laid out by the names of its methods. Leave out rename.")
    labels = {name: rename.get(name, name) for name in (known if methods is None else methods) if name not in drop}
    if not labels:
        raise ValueError(f"No method is left to report on. Choose from: {known}.")
    shown = list(labels.values())
    for label in shown:
        if not isinstance(label, str) or not label.strip() or not label.isprintable() or shown.count(label) > 1:
            raise ValueError(f"rename needs distinct names of one line each, unlike {label!r}.")
    return labels


def relabelled(study: Study, labels: dict[str, str]) -> Study:
    """With only these methods. The folder stays as it is."""

    def by_label(by_method: dict) -> dict:
        return {label: by_method[name] for name, label in labels.items() if name in by_method}

    # Formats 1 and 2 have no definitions, so only its name tells what a method was.
    by_name = {name: name for name, label in labels.items() if label != name and (name in BUILT_IN or ":" in name)}
    settings = study.settings | {
        "methods": list(labels.values()),
        "definitions": by_label(by_name | study.settings["definitions"]),
        "fewer_replicates": {network: by_label(own) for network, own in study.settings["fewer_replicates"].items()},
    }
    results = study.results[study.results["method"].isin(labels)]
    return replace(study, settings=settings, results=results.assign(method=results["method"].map(labels).astype("str")))
