"""Direct edges and claims of cause where nodes are hidden, false hidden causes where none is, and the traits of bfi."""

import warnings
from itertools import product
from typing import Any

import joblib
import networkx as nx
import numpy as np
import pandas as pd
from common import QUIET, show
from real_tables.tables import load
from studies import OUTPUT
from superstructure_compare._methods.learners import Sample, boss_fci
from superstructure_compare._sources.sources import source_of

from pgmpy_superstructure import analyze

N_REPLICATES = 20
FIRST_SEED = 1_000  # the settings were chosen on seeds below 100
SIZES = [500, 1_000, 2_000, 2_000, 5_000]  # each has a seed of its own
PARTLY_HIDDEN = [
    "gaussian-30-2+hide2x15",
    "gaussian-25-2+hide3x5",
    "gaussian-50-3+hide4x8",
    "gaussian-100-2+hide3x30",
    "gaussian-20-2+hide3x2",
    "gaussian-40-3+hide4",
    "survey-20-2+hide2x10",
    "survey-40-2+hide2x15",
    "logistic-30-2+hide2x12",
    "cg-30-2+hide2x12",
    "logistic-60-3+hide5",
    "alarm+hide3",
]
WHOLE = [f"{kind}-{n}-3" for kind in ("gaussian", "survey", "logistic", "cg") for n in (20, 50)]
WHOLE += ["gaussian-100-4", "curved-30-3", "binary-30-3", "alarm", "insurance", "ecoli70"]
_STRONG_LOADING = 0.3
_WIDE = 50  # columns
_DEPTH_IF_WIDE = 4  # of BOSS-FCI's tests. With no limit, one table of 100 columns took it over ten minutes


def drawn(family: str, n_rows: int, seed: int) -> tuple[pd.DataFrame, nx.DiGraph]:
    """Standardised and shuffled, with the graph of all nodes."""
    rng = np.random.default_rng(seed)
    network = source_of(family)._draw(rng)
    data = network.sample(n_rows, rng).sample(frac=1, axis=1, random_state=seed)
    measures = data.select_dtypes(float)
    data[measures.columns] = (measures - measures.mean()) / measures.std()
    return data, getattr(network, "whole", network).dag


def _errors(direct: list[tuple], causes: list[tuple], whole: nx.DiGraph, names: list[Any]) -> dict[str, int]:
    """An edge that stands for a path through hidden nodes alone is neither false nor missed."""
    found = set(map(frozenset, direct))
    true = set(map(frozenset, whole.subgraph(names).edges))
    hidden = set(whole).difference(names)
    false = [
        (one, other)
        for one, other in found - true
        if not any(nx.has_path(whole.subgraph([*hidden, one, other]), *ends) for ends in ((one, other), (other, one)))
    ]
    n_right = sum(nx.has_path(whole, *arc) for arc in causes)
    return {"false": len(false), "missing": len(true - found), "right": n_right, "wrong": len(causes) - n_right}


def _one_table(family: str, n_rows: int, seed: int) -> list[dict[str, Any]]:
    warnings.simplefilter("ignore", UserWarning)
    data, whole = drawn(family, n_rows, seed)
    rows = []
    for method, hidden_causes in (("ours", True), ("ours, off", False)):
        analysis = analyze(data, n_replicates=N_REPLICATES, hidden_causes=hidden_causes, **QUIET)
        edges = analysis.edges
        direct, causes = (
            list(zip(part["from"], part["to"], strict=True))
            for part in (edges[edges["relation"] != "confounded"], edges[edges["relation"] == "cause"])
        )
        found = {"hidden causes": analysis.hidden["cause"].nunique(), "confounded": len(edges) - len(direct)}
        rows.append({"method": method, **_errors(direct, causes, whole, list(data)), **found})
    peer = boss_fci(Sample(data, "bic"), depth=_DEPTH_IF_WIDE if data.shape[1] > _WIDE else -1)
    rows.append({"method": "BOSS-FCI", **_errors(peer.arcs, peer.causes, whole, list(data))})
    return [{"family": family, "seed": seed, **row} for row in rows]


def results(families: list[str]) -> pd.DataFrame:
    """Each table's are kept in the output folder, so that the benchmark resumes."""
    one_table = joblib.delayed(joblib.Memory(OUTPUT / "hidden", verbose=0).cache(_one_table))
    tasks = [one_table(family, size, seed) for family, (seed, size) in product(families, enumerate(SIZES, FIRST_SEED))]
    return pd.DataFrame([row for rows in joblib.Parallel(-1)(tasks) for row in rows])


def _show_totals(title: str, runs: pd.DataFrame) -> None:
    runs = runs.drop(columns="seed").assign(**{"tables with one": runs["hidden causes"] > 0})
    show(title, runs.groupby(["family", "method"], sort=False).sum().reset_index())
    show(f"{title}: in all", runs.drop(columns="family").groupby("method", sort=False).sum().reset_index())


def traits_of_bfi() -> pd.DataFrame:
    """An item's name begins with its trait's letter."""
    analysis = analyze(load("bfi", "psych", "gender education age"), show_progress=False)
    strong = analysis.hidden[analysis.hidden["loading"].abs() > _STRONG_LOADING]
    causes = strong.groupby("cause").agg(items=("column", lambda names: " ".join(sorted(names))))
    return causes.assign(edges=len(analysis.edges)).reset_index()


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    _show_totals("With hidden nodes", results(PARTLY_HIDDEN))
    _show_totals("With nothing hidden", results(WHOLE))
    show(f"The items of bfi with a loading over {_STRONG_LOADING}", traits_of_bfi())
