"""Held-out log-likelihood on public tables: `analyze`'s consensus, beside one search, no hidden cause and no graph."""

import warnings

import pandas as pd
from common import show
from sklearn.model_selection import KFold
from studies import OUTPUT

from pgmpy_superstructure import analyze

from .tables import load, table

N_FOLDS = 3
# Only bfi and attrition had a part in choosing the settings of the consensus.
NAMES = "bfi birthwt indo_rct ICU mifem babies DoctorVisits attrition concrete Auto HELPrct"
MODELS = {
    "no graph": {"n_replicates": 0, "super_structure": [], "hidden_causes": False},
    "no hidden cause": {"n_replicates": 20, "hidden_causes": False},
    "one search": {"n_replicates": 0},
    "consensus": {"n_replicates": 20},  # the default of 200 would take several times as long
}


def _table(name: str) -> pd.DataFrame:
    """Of bfi only the items are used, so it has no target and is in neither half."""
    return load(name, "psych", "gender education age") if name == "bfi" else table(name)


def held_out(name: str) -> pd.DataFrame:
    """Each row's log-likelihood under each model. It is kept in the output folder, so that the benchmark resumes."""
    path = OUTPUT / "real-tables" / f"{name}.csv"
    if not path.exists():
        data, folds = _table(name), []
        for train, test in KFold(N_FOLDS, shuffle=True, random_state=0).split(data):
            analyses = {key: analyze(data.iloc[train], show_progress=False, **MODELS[key]) for key in MODELS}
            logs = {key: analysis.model.log_likelihood(data.iloc[test]) for key, analysis in analyses.items()}
            folds.append(pd.DataFrame(logs))
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.concat(folds).to_csv(path, index=False)
    return pd.read_csv(path)


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    rows = []
    for name in NAMES.split():
        logs = held_out(name)
        row = {"table": name, "rows": len(logs), **logs.mean()}
        for rival in ("one search", "no hidden cause"):
            gains = logs["consensus"] - logs[rival]
            row[f"gain over {rival}"] = f"{gains.mean():.3f} ± {gains.sem():.3f}"
        rows.append(row)
    show("Held-out log-likelihood a row", rows)
