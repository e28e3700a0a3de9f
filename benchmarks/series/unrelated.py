"""False links among ten unrelated series, with and without their time."""

import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import QUIET, show
from scipy.signal import lfilter

from pgmpy_superstructure import analyze

SEEDS = range(1_000, 1_010)  # the settings were chosen on seeds below 100
LENGTHS = (100, 500)
N_REPLICATES = 20
_BURN_IN = 100


def _kinds(n_steps: int, rng: np.random.Generator) -> dict[str, Callable[[], np.ndarray]]:
    """Each gives step x column."""
    steps = np.arange(n_steps)[:, None]
    sizes = rng.uniform(0.5, 2, 10) * rng.choice([-1, 1], 10)
    season = np.sin(2 * np.pi * steps / 12)

    def following(slope: float) -> np.ndarray:
        return lfilter([1], [1, -slope], rng.normal(size=(_BURN_IN + n_steps, 10)), axis=0)[_BURN_IN:]

    return {
        "slope 0.5": lambda: following(0.5),
        "slope 0.95": lambda: following(0.95),
        "random walks": lambda: following(1),
        "random walks with drift": lambda: following(1) + 0.2 * sizes * steps,
        "a shared trend": lambda: following(0.3) + 5 * sizes * steps / n_steps,
        "a shared S-shaped trend": lambda: following(0.3) + 4 * sizes * np.tanh(8 * (steps / n_steps - 0.4)),
        "a shared season of 12": lambda: following(0.3) + 3 * sizes * season,
        "a shared weekly pattern": lambda: following(0.5) + 2 * sizes * rng.normal(size=7)[steps % 7],
        "seasons that grow": lambda: np.exp(0.05 * following(0.5) + np.abs(sizes) * steps / n_steps + 0.2 * season),
        "seasonal counts": lambda: rng.poisson(np.exp(1 + sizes * season / 2 + steps / n_steps)),
        "Markov chains": lambda: (rng.random((n_steps, 10)) < 0.1).cumsum(axis=0) % 2,
        "slow series cut in two": lambda: following(0.9) > 0,
        "a shared jump": lambda: following(0.3) + 2 * sizes * (steps > 0.6 * n_steps),
    }


def _one_table(kind: str, n_steps: int, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore", UserWarning)
    data = pd.DataFrame(_kinds(n_steps, np.random.default_rng(seed))[kind]()).add_prefix("x")
    row: dict[str, Any] = {"series": kind, "steps": n_steps}
    for title, table, options in (("no time", data, {}), ("time", data.assign(step=range(n_steps)), {"time": "step"})):
        edges = analyze(table, n_replicates=N_REPLICATES, **options, **QUIET).edges
        row[title] = int((edges["from"] != edges["to"]).sum())
    return row


def run() -> None:
    cases = product(_kinds(1, np.random.default_rng(0)), LENGTHS, SEEDS)
    runs = pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(_one_table)(*case) for case in cases))
    figures = runs.groupby(["series", "steps"], sort=False).agg(["mean", "max"])
    figures.columns = figures.columns.map(", ".join)
    show("False links among ten unrelated series", figures.reset_index())
