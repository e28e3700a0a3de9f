"""A treatment that follows the target's last value, as a dose follows a symptom: the bias and the coverage."""

import warnings
from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import QUIET, show

from pgmpy_superstructure import analyze

SEEDS = range(1_000, 1_100)
DESIGNS = {"one series of 500": (1, 500), "100 patients, 6 visits": (100, 6), "60 patients, 20 visits": (60, 20)}
EFFECT = -0.5
_BURN_IN = 30


def _table(n_series: int, n_steps: int, rng: np.random.Generator) -> pd.DataFrame:
    """A patient's level raises both her pain and her chance of the drug."""
    levels = rng.normal(size=n_series) * (n_series > 1)
    drug, pain = np.zeros((2, _BURN_IN + n_steps, n_series))
    for step in range(1, len(pain)):
        drug[step] = 0.8 * pain[step - 1] + drug[step - 1] + levels / 2 + rng.logistic(size=n_series) > 0.5
        pain[step] = 0.5 * pain[step - 1] + EFFECT * drug[step] + levels / 2 + rng.normal(size=n_series)
    series, steps = np.divmod(np.arange(n_series * n_steps), n_steps)
    columns = {"drug": drug[_BURN_IN:].T.ravel() > 0, "pain": pain[_BURN_IN:].T.ravel()}
    return pd.DataFrame(columns).assign(patient=series, visit=steps, other=rng.normal(size=len(steps)))


def _one_study(design: str, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore", UserWarning)
    data = _table(*DESIGNS[design], np.random.default_rng(seed))
    options = {"target": "pain", "treatment": "drug", "time": "visit", "groups": "patient", "n_replicates": 0}
    effect = analyze(data, **options, **QUIET).effect.iloc[0]
    return {
        "design": design,
        "bias": effect["estimate"] - EFFECT,
        "bias, unadjusted": effect["unadjusted"] - EFFECT,
        "coverage": effect["low"] < EFFECT < effect["high"],
    }


def run() -> None:
    tasks = [joblib.delayed(_one_study)(design, seed) for design in DESIGNS for seed in SEEDS]
    studies = pd.DataFrame(joblib.Parallel(-1)(tasks))
    show(f"An effect of {EFFECT}", studies.groupby("design", sort=False).mean().reset_index())
