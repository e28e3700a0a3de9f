"""Wrong edges in tables whose rows are roughly sorted, beside those of the same rows shuffled."""

import warnings
from itertools import product
from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import QUIET, show
from scipy.signal import lfilter

from pgmpy_superstructure import PERM

SEEDS = range(1_000, 1_010)  # the settings were chosen on seeds below 100
LENGTHS = (250, 1_000)
LAYOUTS = ("by a total", "by two bands", "by arm and outcomes", "by arm, with drift", "families, by a band")
_N_COLUMNS = 10
_FAMILY_SIZE = 4


def _noise(layout: str, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Row x column. The first column is the arm, if there is one. A family shares the first three."""
    noise, other = rng.normal(size=(2, n_rows, _N_COLUMNS))
    if layout == "by arm, with drift":
        noise += lfilter([0.25], [1, -0.93], other, axis=0)
    if layout.startswith("by arm"):
        noise[:, 0] = 2 * (np.arange(n_rows) > n_rows / 2)
    if layout == "families, by a band":
        families = np.arange(n_rows) // _FAMILY_SIZE
        noise = np.where(np.arange(_N_COLUMNS) < 3, noise[families], noise + 0.7 * other[families])
    return noise


def _order(layout: str, values: np.ndarray) -> np.ndarray:
    keys = {
        "by a total": [values[:, [1, 4, 7]].sum(axis=1)],
        "by two bands": [values[:, 0].round(), values[:, 4].round()],
        "by arm and outcomes": [values[:, 0], values[:, 7] > 0, values[:, 4] > 0, values[:, 6].round()],
        "by arm, with drift": [values[:, 0]],
        "families, by a band": [(2 * values[:, 0]).round()],
    }
    return np.lexsort(keys[layout][::-1])


def _one_table(layout: str, n_rows: int, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(seed)
    is_arc = np.triu(rng.random((_N_COLUMNS, _N_COLUMNS)) < 0.25, 1)
    is_arc[0, [2, 4, 6]] = True
    slopes = is_arc * rng.uniform(0.3, 0.9, is_arc.shape) * rng.choice([-1, 1], is_arc.shape)
    values = _noise(layout, n_rows, rng) @ np.linalg.inv(np.eye(_N_COLUMNS) - slopes)
    values /= values.std(axis=0)
    data = pd.DataFrame(values[_order(layout, values)]).sample(frac=1, axis=1, random_state=seed)

    true = set(map(frozenset, np.argwhere(is_arc).tolist()))
    row: dict[str, Any] = {"rows": layout, "edges": len(true)}
    for title, table in (("sorted", data), ("shuffled", data.sample(frac=1, random_state=seed))):
        found = set(map(frozenset, PERM(table).estimate(**QUIET).edges))
        row |= {f"{title}, false": len(found - true), f"{title}, missing": len(true - found)}
    return row


def run() -> None:
    cases = product(LAYOUTS, LENGTHS, SEEDS)
    runs = pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(_one_table)(*case) for case in cases))
    show("Wrong edges in roughly sorted tables", runs.groupby("rows", sort=False).mean().reset_index())
