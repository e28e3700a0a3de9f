"""The time that hidden causes add to `analyze` with its defaults, and to predicting rows."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import show, timed
from real_tables.tables import load, table

from pgmpy_superstructure import analyze

from .structure import FIRST_SEED, drawn

FAMILIES = [
    "gaussian-30-2+hide2x15",
    "gaussian-100-2+hide3x30",
    "survey-20-2+hide2x10",
    "logistic-30-2+hide2x12",
    "alarm+hide3",
    "gaussian-50-3",
    "survey-20-3",
]
N_ROWS = 2_000
N_PREDICTED = 10_000
N_WITH_GAPS = 1_000
_BLANK_SHARE = 0.2


def _timings(name: str, data: pd.DataFrame, target: str) -> dict[str, object]:
    """Each cell has the seconds with hidden causes, and without."""
    rows = data.sample(N_PREDICTED, replace=True, random_state=0, ignore_index=True).drop(columns=target)
    with_gaps = rows.mask(np.random.default_rng(0).random(rows.shape) < _BLANK_SHARE)[:N_WITH_GAPS]
    seconds = {}
    for hidden_causes in (True, False):
        run = partial(analyze, data, hidden_causes=hidden_causes, show_progress=False)
        run(n_replicates=2)  # loads the kernels
        analysis_seconds, analysis = timed(run)
        predict = partial(analysis.model.predict, target=target)
        seconds[hidden_causes] = {
            "analyze": analysis_seconds,
            "predict": timed(partial(predict, rows), repeats=3)[0],
            "with gaps": timed(partial(predict, with_gaps), repeats=2)[0],
        }
    cells = {key: f"{own:.3f} / {seconds[False][key]:.3f}" for key, own in seconds[True].items()}
    ratios = {f"{key}: ratio": own / seconds[False][key] for key, own in seconds[True].items()}
    return {"table": name, **cells, **ratios}


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    rows = []
    for family in FAMILIES:
        data, whole = drawn(family, N_ROWS, FIRST_SEED)
        rows.append(_timings(family, data, target=max(data, key=whole.degree)))
    rows.append(_timings("bfi", load("bfi", "psych", "gender education age"), "N1"))
    rows.append(_timings("attrition", table("attrition"), "Attrition"))
    show("Seconds with hidden causes / without", rows)
