"""What a study's settings plan, how they grow, and whether that can show any difference.

docs/reference/formats.md gives their format.
"""

import copy
import math
from collections.abc import Iterator
from typing import Any

from .._calls import Call

Settings = dict[str, Any]
_FIXED = ("kind", "seed", "score", "shuffle")  # a change in any would change the rows that are there

LEVEL = 0.05


def is_table(settings: Settings, network: str) -> bool:
    return "rows" in settings["networks"][network]


def sizes_of(settings: Settings, network: str) -> list[int]:
    """A real table has its own."""
    return settings["networks"][network].get("n_samples", settings["n_samples"])


def replicates_of(settings: Settings, network: str, method: str) -> int:
    return settings["fewer_replicates"].get(network, {}).get(method, settings["replicates"])


def planned(settings: Settings) -> Iterator[tuple[str, int, str, int]]:
    """Each network, size and method, with its number of replicates."""
    for network in settings["networks"]:
        for n_rows in sizes_of(settings, network):
            for method in settings["methods"]:
                yield network, n_rows, method, replicates_of(settings, network, method)


def reference_of(settings: Settings, reference: str | None) -> str:
    """The method that the others are tested against: by default the first."""
    methods = settings["methods"]
    if reference is not None and reference not in methods:
        raise ValueError(f"The reference {reference!r} is none of the study's methods. Choose from: {methods}.")
    return methods[0] if reference is None else reference


def conflict(stored: Settings, asked: Settings, redo: list[str]) -> str | None:
    """Why the rows that were asked for cannot stand beside the stored ones, if so."""
    for name in _FIXED:
        if stored[name] != asked[name]:
            return f"{name} ({stored[name]} there, {asked[name]} here)"
    for name, description in asked["networks"].items():
        if _without_sizes(stored["networks"].get(name, description)) != _without_sizes(description):
            return f"networks (another one is named {name!r} there)"
    for name, definition in asked["definitions"].items():
        is_replaced = name in redo and stored["networks"].keys() <= asked["networks"].keys()
        if name in stored["methods"] and not (is_replaced or _may_be_stored_as(stored, name, definition)):
            earlier = stored["definitions"].get(name, "a method with no parameters") or "a function"
            return f"methods ({name!r} is {earlier} there; to replace it, redo it on all networks)"
        if name == definition and name not in stored["methods"]:
            for other, earlier in stored["definitions"].items():
                if other == earlier and Call.parse(other) == Call.parse(name):
                    return f"methods ({name!r} is spelt {other!r} there)"
    return None


def _may_be_stored_as(stored: Settings, name: str, definition: str | None) -> bool:
    if name not in stored["definitions"]:  # its rows are from format 1 or 2, when no method took parameters
        return definition is None or not Call.parse(definition).parameters
    earlier = stored["definitions"][name]
    if earlier is None or definition is None:  # a callable, which may be the one that module:function names
        return all(text is None or ":" in text for text in (earlier, definition))
    return Call.parse(earlier) == Call.parse(definition)


def _without_sizes(description: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in description.items() if key != "n_samples"}


def grown(stored: Settings, asked: Settings) -> Settings:
    """With all that either has. What was there keeps its place."""
    settings = copy.deepcopy(stored)
    settings["replicates"] = max(stored["replicates"], asked["replicates"])
    settings["n_samples"] = _union(stored["n_samples"], asked["n_samples"])
    settings["methods"] = _union(stored["methods"], asked["methods"])
    settings["definitions"] |= asked["definitions"]
    for name, description in asked["networks"].items():
        own = settings["networks"].setdefault(name, description)
        if "n_samples" in description:
            own["n_samples"] = _union(own["n_samples"], description["n_samples"])
    return settings


def _union(earlier: list[Any], later: list[Any]) -> list[Any]:
    return list(dict.fromkeys([*earlier, *later]))


def fewest_pairs(n_comparisons: int) -> int:
    """With fewer samples, not even a clean sweep is significant: its exact two-sided p is 2 / 2^samples."""
    return math.floor(math.log2(2 * n_comparisons / LEVEL)) + 1


def weakness(settings: Settings, n_methods: int) -> str | None:
    """Of the largest family of comparisons that the study's report adjusts for."""
    n_comparisons = n_methods - 1 if settings["kind"] == "medical" else math.comb(n_methods, 2)
    n_cells = 1
    if settings["kind"] == "synthetic":  # its tests pool the cells
        n_cells = len({(network, n_rows) for network, n_rows, _, _ in planned(settings)})
    if not n_comparisons or settings["replicates"] * n_cells >= fewest_pairs(n_comparisons):
        return None
    n_replicates = settings["replicates"]
    n_needed = math.ceil(fewest_pairs(n_comparisons) / n_cells)
    n_for_reference = fewest_pairs(n_methods - 1) if settings["kind"] == "custom" else n_needed
    text = f"Too few replicates for {n_methods} methods: with {n_replicates:,}, "
    if n_replicates >= n_for_reference:
        return f"{text}only the tests against the reference can be significant. Those of all pairs need {n_needed}."
    text += f"not even a method that always wins can be significantly better. That needs {n_needed}"
    return f"{text}, or {n_for_reference} against the reference alone." if n_for_reference < n_needed else f"{text}."
