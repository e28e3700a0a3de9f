"""Whether a design can show any difference at all."""

import math

from ._design import Settings, planned

LEVEL = 0.05


def fewest_pairs(n_comparisons: int) -> int:
    """With fewer samples, not even a clean sweep is significant: its exact two-sided p is 2 / 2^samples."""
    return math.floor(math.log2(2 * n_comparisons / LEVEL)) + 1


def weakness(settings: Settings) -> str | None:
    """Of the largest family of comparisons that the study's report adjusts for."""
    n_methods = len(settings["methods"])
    n_comparisons = n_methods - 1 if settings["kind"] == "medical" else math.comb(n_methods, 2)
    n_cells = 1
    if settings["kind"] == "synthetic":  # its tests pool the cells
        n_cells = len({(network, n_rows) for network, n_rows, _, _ in planned(settings)})
    if not n_comparisons or settings["replicates"] * n_cells >= fewest_pairs(n_comparisons):
        return None
    family = "its comparisons" if settings["kind"] == "medical" else "all pairs"
    text = (
        f"Too few replicates for {n_methods} methods: with {settings['replicates']:,}, not even a method that always "
        f"wins can reach significance at {LEVEL}, after Holm's adjustment for {family}. "
        f"That takes {math.ceil(fewest_pairs(n_comparisons) / n_cells)} replicates"
    )
    if settings["kind"] == "custom" and fewest_pairs(n_methods - 1) < fewest_pairs(n_comparisons):
        text += f", or {fewest_pairs(n_methods - 1)} for the tests against the reference alone"
    return f"{text}. They can be added later."
