"""Coverage of `analysis.effect` in studies whose centres differ both in whom they treat and in their outcomes."""

from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import show
from pgmpy.causal_discovery import ExpertKnowledge

from .effects import effect_of
from .simulation import TARGETS, Simulation

N_ROWS = 1_200
N_STUDIES = 100
N_REPLICATES = 10
FIRST_SEED = 2_000
BLANK_SHARE = 0.15


def one_study(kind: str, seed: int) -> list[dict[str, Any]]:
    """The strongest confounder is a trait of the centre, and the table has only the centre's name."""
    study = Simulation.random(kind, seed)
    rng = np.random.default_rng(seed)
    n_centres = rng.integers(12, 60)
    centres = rng.choice(n_centres, N_ROWS, p=rng.dirichlet(np.full(n_centres, 4)))
    hidden = study.baseline[np.abs(study.on_treatment * study.on_target).argmax()]
    study = study._replace(links=study.links * (np.array(study.baseline) != hidden))
    rows = study.rows(N_ROWS, rng, shared=(hidden, centres)).drop(columns=hidden)
    baseline = [name for name in study.baseline if name != hidden]
    later = [name for name in rows if name not in (*baseline, "treated")]
    options = {
        "target": "y",
        "treatment": "treated",
        "survival": ("y", "status") if kind == "survival" else None,
        "groups": "centre",
        "expert_knowledge": ExpertKnowledge(temporal_order=[baseline, ["treated"], later]),
    }
    is_blank = (rng.random(rows.shape) < BLANK_SHARE) & ~rows.columns.isin(["treated", "y", "status"])
    results = []
    for gaps, data in {"none": rows, f"{BLANK_SHARE:.0%}": rows.mask(is_blank).convert_dtypes()}.items():
        effect = effect_of(data.assign(centre=[f"c{number}" for number in centres]), N_REPLICATES, **options)[0]
        truth = study.true_effect(effect.get("horizon", np.nan))
        results.append(
            {
                "target": kind,
                "gaps": gaps,
                "coverage": effect["low"] <= truth <= effect["high"],
                "unadjusted coverage": effect["unadjusted_low"] <= truth <= effect["unadjusted_high"],
            }
        )
    return results


def run(first_seed: int = FIRST_SEED) -> None:
    seeds = range(first_seed, first_seed + N_STUDIES)
    tasks = [joblib.delayed(one_study)(kind, seed) for kind in TARGETS for seed in seeds]
    results = pd.DataFrame([row for rows in joblib.Parallel(-1)(tasks) for row in rows])
    means = results.groupby(["target", "gaps"], sort=False).mean().reset_index()
    show(f"{N_STUDIES} multicentre studies of {N_ROWS:,} rows for each target", means)
