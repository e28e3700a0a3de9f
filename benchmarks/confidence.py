"""The bootstrap beside bnlearn's boot.strength with tabu, its strengths, and the time of a whole analysis."""

import os
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from common import QUIET, from_r, in_new_process, network, show, timed

from pgmpy_superstructure import PERM, analyze, bootstrap
from pgmpy_superstructure._learn import replicates

N_REPLICATES = 200
N_PEER_REPLICATES = 50  # each of which takes the same time
BANDS = [0, 0.2, 0.4, 0.6, 0.8, 1]
# The networks, the rows, the share of blank cells, the score, and the samples of each network.
SIMULATIONS = {
    "Categories, BIC": (["child", "insurance", "alarm", "hepar2", "win95pts"], 1_000, 0, "bic", 4),
    "Categories": (["child", "insurance", "alarm", "hepar2", "win95pts"], 300, 0, "auto", 6),
    "Mixed": (["cg-20-3", "logistic-20-3", "survey-20-3", "cg-40-3"], 120, 0, "auto", 6),
    "Gaps": (["child", "insurance", "alarm", "cg-20-3"], 300, 0.15, "auto", 10),
}


def _pbc() -> pd.DataFrame:
    return from_r("survival::pbc").drop(columns="id")


def _sample(name: str, n_rows: int, seed: int = 0) -> pd.DataFrame:
    return network(name).sample(n_rows, seed).sample(frac=1, axis=1, random_state=seed)


def _our_replicate(data: pd.DataFrame, n_replicates: int = N_REPLICATES, **options: str) -> float:
    bootstrap(PERM, data, 4, **options, **QUIET)
    return timed(lambda: bootstrap(PERM, data, n_replicates, **options, **QUIET))[0] / n_replicates


def _peers_replicate(data: pd.DataFrame) -> float:
    """Columns with up to six values are factors."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        data.to_csv(path, index=False)
        table = f"read.csv('{path.as_posix()}', na.strings = '')"
        typed = f"data.frame(lapply({table}, function(x) if (length(unique(x)) < 7) factor(x) else as.numeric(x)))"
        call = f"suppressWarnings(bnlearn::boot.strength(data, R = {N_PEER_REPLICATES}, algorithm = 'tabu'))"
        return from_r(f"local({{data <- {typed}; system.time({call})[['elapsed']]}})").squeeze() / N_PEER_REPLICATES


def speed() -> None:
    rows = []
    for name in ("child", "alarm", "hepar2"):
        data = _sample(name, 1_000)
        ours = {
            "BIC": _our_replicate(data, scoring_method="bic"),
            "BIC, of 20": _our_replicate(data, 20, scoring_method="bic"),
        }
        rows.append({"table": name, **ours, "auto": _our_replicate(data, scoring_method="auto")})
        rows[-1]["bnlearn"] = _peers_replicate(data)
    pbc = _pbc()
    complete = pbc.dropna()
    rows.append({"table": "PBC, complete rows", "auto": _our_replicate(complete, scoring_method="auto")})
    rows[-1]["bnlearn"] = _peers_replicate(complete)
    rows.append({"table": "PBC", "auto": _our_replicate(pbc, scoring_method="auto", missing="keep")})
    show(f"Seconds for each of {N_REPLICATES} replicates", rows)


def _edges_by_strength(names: list[str], n_rows: int, blank_share: float, score: str, n_samples: int) -> pd.DataFrame:
    edges = []
    for name in names:
        skeleton = network(name).dag.to_undirected()
        for seed in range(n_samples):
            data = _sample(name, n_rows, seed)
            data = data.mask(np.random.default_rng(seed).random(data.shape) < blank_share)
            found = bootstrap(PERM, data, 100, scoring_method=score, missing="keep", show_progress=False).strengths
            is_true = [skeleton.has_edge(*ends) for ends in zip(found["from"], found["to"], strict=True)]
            edges.append(found.assign(is_true=is_true))
    return pd.concat(edges, ignore_index=True)


def calibration() -> None:
    """Both ways see the same resamples. A pilot searches from nothing, so with only pilots all are independent."""
    rows = []
    for title, simulation in SIMULATIONS.items():
        shared = _edges_by_strength(*simulation)
        with mock.patch.object(replicates, "_n_pilots", lambda n_replicates, _: n_replicates):
            independent = _edges_by_strength(*simulation)
        for way, edges in (("shared", shared), ("independent", independent)):
            bands = edges["is_true"].groupby(pd.cut(edges["strength"], BANDS), observed=False)
            rows.append({"tables": title, "searches": way} | {str(b): f"{x.mean():.2f} of {len(x)}" for b, x in bands})
    show("The share of true edges, by strength", rows)


def seconds_of_analysis(name: str, n_rows: int = 0, target: str | None = None) -> float:
    warnings.simplefilter("ignore", UserWarning)
    data = _pbc() if name == "pbc" else _sample(name, n_rows)
    return timed(lambda: analyze(data, target=target, n_replicates=N_REPLICATES, show_progress=False))[0]


def analyses() -> None:
    """Each in a new process, so the time includes starting the workers and loading the kernels."""
    calls = {
        "PBC": "'pbc'",
        "PBC, with a target": "'pbc', target='hepato'",
        **{f"{kind}-200-3, 2,000 rows": f"'{kind}-200-3', 2_000" for kind in ("cg", "logistic")},
        **{f"{kind}-60-3, 20,000 rows": f"'{kind}-60-3', 20_000" for kind in ("cg", "logistic")},
    }
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        calls = {"PBC, with nothing compiled": calls["PBC"]} | calls
        rows = [
            {"table": title, "s": in_new_process("confidence", f"seconds_of_analysis({arguments})", environment)}
            for title, arguments in calls.items()
        ]
    show("analyze, on two cores", rows)


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    for part in (speed, analyses, calibration):
        part()
