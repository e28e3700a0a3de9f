"""What it costs to stop once the strengths are settled: the graph and the strengths beside those of 200 replicates."""

import warnings
from itertools import product
from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import QUIET, network, show
from superstructure_compare import shd

from pgmpy_superstructure import analyze

FAMILIES = ("child", "alarm", "insurance", "gaussian-20-3", "logistic-20-3", "survey-20-3")
SIZES = (200, 1_000)
SEEDS = range(3_000, 3_003)


def _run(family: str, n_rows: int, seed: int, n_replicates: int | None) -> tuple[dict[str, Any], pd.DataFrame]:
    warnings.simplefilter("ignore", UserWarning)
    truth = network(family)
    data = truth.sample(n_rows, seed).sample(frac=1, axis=1, random_state=seed)
    measurements = data.select_dtypes(float)
    data[measurements.columns] = (measurements - measurements.mean()) / measurements.std()
    confidence = analyze(data, n_replicates=n_replicates, hidden_causes=False, **QUIET).confidence
    edges = confidence.strengths.assign(asked=n_replicates or "settled")
    edges["is_true"] = list(map(truth.dag.to_undirected().has_edge, edges["from"], edges["to"]))
    n_missed = truth.dag.number_of_edges() - edges["is_true"].sum()
    figures = {
        "asked": n_replicates or "settled",
        "replicates": confidence.n_replicates,
        "SHD": shd(confidence.consensus, truth.dag),
        "squared error of strengths": np.square(edges["strength"] - edges["is_true"]).sum() + n_missed,
    }
    return figures, edges


def run() -> None:
    cases = product(FAMILIES, SIZES, SEEDS, (None, 200))
    figures, edges = zip(*joblib.Parallel(-1)(joblib.delayed(_run)(*case) for case in cases), strict=True)
    show("Means over the tables", pd.DataFrame(figures).groupby("asked", sort=False).mean().reset_index())
    edges = pd.concat(edges, ignore_index=True)
    by_band = edges.groupby([pd.cut(edges["strength"], np.linspace(0, 1, 6)), "asked"], sort=False, observed=True)
    show("The share of true edges", by_band["is_true"].agg(["mean", "size"]).reset_index().sort_values("strength"))
