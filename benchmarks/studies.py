"""The harness's studies that the benchmarks read: same samples for all, shuffled columns, one thread each.

They are kept in benchmark-output/, so they resume. Delete that folder to start afresh.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from superstructure_compare import run_study

OUTPUT = Path("benchmark-output")
TEN = ["child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes", "diabetes", "pigs", "link"]
FURTHER = ["sachs", "water", "mildew", "barley", "pathfinder", "munin1"]  # no score was chosen on these
LARGEST = ["munin2", "munin3", "munin4"]  # nor on these, where tabu is too slow for more than one sample
GAUSSIAN = ["ecoli70", "magic-niab", "magic-irri", "arth150"]
WITH_GAPS = ["child", "insurance", "alarm", "hepar2", "ecoli70", "magic-niab", "cg-20-3", "logistic-20-3"]
WITH_GAPS_ALONE = [*WITH_GAPS, "cg-40-3", "logistic-40-3"]  # without the peer, so with more samples
GAPS = ["mcar10", "mar10", "mar30"]
KEY = ["network", "n_samples", "replicate"]


def _plan(networks: list[str], methods: str, n_samples: list[int], replicates: int = 3, **options: Any) -> dict:
    plan = {"networks": networks, "methods": methods.split(), "n_samples": n_samples, "replicates": replicates}
    return plan | {"score": "bic", "shuffle": True, "timeout": 600} | options


STUDIES = {
    "discrete": _plan(TEN, "tabu perm perm-auto", [300, 1_000, 5_000]),
    "further": _plan(FURTHER, "tabu perm perm-auto", [1_000, 5_000]),
    "largest": _plan(LARGEST, "tabu perm perm-auto", [1_000, 5_000], 1, timeout=1_800),
    "gaussian": _plan(GAUSSIAN, "flop pc.stable tabu perm perm-auto", [100, 1_000]),
    "sparse": _plan(["gaussian-200-4", "gaussian-500-4"], "flop perm perm-auto", [1_000]),
    "dense": _plan(
        [f"gaussian-{n}-{degree}" for n in (50, 200) for degree in (4, 8, 16)],
        "flop flop-20 perm-auto",
        [1_000, 5_000],
        1,
    ),
    "mixed": _plan(
        [f"{kind}-{n}-3" for kind in ("cg", "logistic") for n in (20, 40, 100)], "tabu perm-auto", [300, 1_000, 5_000]
    ),
    "survey": _plan(
        [f"{kind}-{n}-3" for kind in ("survey", "curved") for n in (20, 30)],
        "tabu tabu-normal-scores flop-normal-scores perm-auto",
        [400, 1_500, 4_000],
        10,
    ),
    "groups": _plan([f"groups-{n}-3" for n in (25, 40, 60)], "tabu perm-auto", [300, 1_000, 5_000], 5),
    "gaps": _plan(
        [f"{name}+{gaps}" for name in WITH_GAPS for gaps in GAPS], "structural.em perm-auto", [2_000], 1, timeout=600
    ),
    "gaps-alone": _plan([f"{name}+{gaps}" for name in WITH_GAPS_ALONE for gaps in GAPS], "perm-auto", [2_000], 10),
    "no-gaps": _plan(WITH_GAPS_ALONE, "perm-auto", [2_000], 10),
}


def results(name: str, **running: Any) -> pd.DataFrame:
    """A row for each sample, and a column for each measure and method. A failed run is NaN."""
    runs = run_study(OUTPUT / name, **STUDIES[name], **running).results
    return runs.pivot(index=KEY, columns="method").reindex(STUDIES[name]["networks"], level="network")


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values.astype(float)).mean()))


def error_ratio(runs: pd.DataFrame, method: str, peer: str) -> float:
    """The geometric mean of (SHD + 1) / (the peer's + 1), where both ran."""
    return geometric_mean((runs["shd", method] + 1) / (runs["shd", peer] + 1))
