"""A treatment's effect where the confounder is hidden, and other columns measure it."""

from typing import Any

import joblib
import numpy as np
import pandas as pd
from clinical.effects import effect_of
from common import show
from pgmpy.causal_discovery import ExpertKnowledge

from .structure import FIRST_SEED

N_ROWS = 1_000
N_STUDIES = 100
N_REPLICATES = 10
EFFECT = 1.0


def _one_study(seed: int) -> list[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    severity = rng.normal(size=N_ROWS)
    slopes = rng.uniform(0.7, 1.3, rng.integers(4, 9))
    items = pd.DataFrame(np.outer(severity, slopes) + rng.normal(size=(N_ROWS, len(slopes)))).add_prefix("item ")
    is_treated = rng.uniform(0.7, 1.5) * severity + rng.logistic(size=N_ROWS) > 0
    outcome = EFFECT * is_treated + rng.choice([-1, 1]) * rng.uniform(0.7, 2) * severity + rng.normal(size=N_ROWS)
    data = items.assign(t=is_treated, y=outcome).sample(frac=1, axis=1, random_state=seed)
    rows = []
    for knowledge, tiers in (("tiers", ExpertKnowledge(temporal_order=[list(items), ["t"], ["y"]])), ("none", None)):
        for hidden_causes in (True, False):
            options = {"target": "y", "treatment": "t", "expert_knowledge": tiers, "hidden_causes": hidden_causes}
            effect = effect_of(data, N_REPLICATES, **options)[0]
            figures = {
                "coverage": effect["low"] <= EFFECT <= effect["high"],
                "absolute error": abs(effect["estimate"] - EFFECT),
                "width": effect["high"] - effect["low"],
            }
            rows.append({"knowledge": knowledge, "hidden causes": hidden_causes, **figures})
    return rows


def run() -> None:
    tasks = map(joblib.delayed(_one_study), range(FIRST_SEED, FIRST_SEED + N_STUDIES))
    results = pd.DataFrame([row for rows in joblib.Parallel(-1)(tasks) for row in rows])
    means = results.groupby(["knowledge", "hidden causes"], sort=False).mean().reset_index()
    show(f"Means over {N_STUDIES} studies with an effect of {EFFECT:g}", means)
