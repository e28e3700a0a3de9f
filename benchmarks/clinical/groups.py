"""False and missed edges where rows are a patient's visits, or come from several batches."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from common import QUIET, show
from scipy import special

from pgmpy_superstructure import PERM, analyze

N_PATIENTS = 60
N_VISITS = 10
N_TRAITS = 20
N_TABLES = 20
N_REPLICATES = 20
_TABLES_WITHOUT_GROUPS = 3  # their dense graphs take long to find
KINDS = ("measurements", "categories", "mixed")
SHIFTS = ("means", "spreads", "both")


def visits(kind: str, seed: int) -> tuple[pd.DataFrame, set[frozenset[str]]]:
    """Independent traits of patients, and a chain of five columns that vary by visit. And the true edges.

    Half of the variance of each of those five, beyond its parent's part, lies between patients.
    """
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(N_PATIENTS), N_VISITS)
    columns = {f"trait{at}": rng.normal(size=N_PATIENTS)[patients] for at in range(N_TRAITS)}
    for at in range(N_TRAITS):
        if kind == "categories" or (kind == "mixed" and at % 2):
            limits = special.ndtri(np.arange(1, 2 + at % 3) / (2 + at % 3))
            columns[f"trait{at}"] = np.array(list("abcd"))[np.searchsorted(limits, columns[f"trait{at}"])]
    before = np.zeros(len(patients))
    for at in range(5):
        values = 0.6 * before + (rng.normal(size=N_PATIENTS)[patients] + rng.normal(size=len(patients))) / np.sqrt(2)
        is_binary = kind == "categories" or (kind == "mixed" and at == 2)
        columns[f"visit{at}"] = values > 0 if is_binary else values
        before = np.sign(values) if is_binary else values
    data = pd.DataFrame(columns).assign(patient=patients)
    return data[rng.permutation(data.columns)], {frozenset((f"visit{at}", f"visit{at + 1}")) for at in range(4)}


def batches(shift: str, n_batches: int, seed: int) -> tuple[pd.DataFrame, set[frozenset[str]]]:
    """600 rows of 15 measurements with 10 true edges. A batch, which is a number, shifts each one's mean or spread."""
    rng = np.random.default_rng(seed)
    batch = rng.integers(n_batches, size=600)
    columns: dict[str, np.ndarray] = {}
    edges = set()
    for at in range(15):
        means = rng.normal(size=n_batches) * (shift != "spreads")
        spreads = np.exp(rng.normal(size=n_batches) * 0.6 * (shift != "means"))
        columns[f"x{at}"] = means[batch] + spreads[batch] * rng.normal(size=len(batch))
        if at >= 5:
            parent = f"x{rng.integers(at)}"
            columns[f"x{at}"] += rng.choice([-0.6, 0.6]) * columns[parent]
            edges.add(frozenset((parent, f"x{at}")))
    data = pd.DataFrame(columns).assign(batch=batch + 1)
    return data[rng.permutation(data.columns)], edges


def errors(arcs: Any, truth: set[frozenset[str]]) -> dict[str, int]:
    """An edge at the patient or the batch is neither."""
    edges = {frozenset(arc) for arc in arcs if not {"patient", "batch"} & set(arc)}
    return {"false": len(edges - truth), "missed": len(truth - edges)}


def of_visits(seeds: range) -> pd.DataFrame:
    rows = []
    for kind in KINDS:
        for seed in seeds:
            data, truth = visits(kind, seed)
            without_id = data.drop(columns="patient")
            graphs = {
                "no id": PERM(without_id).estimate("auto", **QUIET),
                "groups": PERM(data).estimate("auto", groups="patient", **QUIET),
                "groups, analyze": analyze(data, groups="patient", n_replicates=N_REPLICATES, **QUIET).model.dag,
            }
            if seed in seeds[:_TABLES_WITHOUT_GROUPS]:
                graphs["no id, shuffled"] = PERM(without_id.sample(frac=1, random_state=seed)).estimate("auto", **QUIET)
            rows += [{"columns": kind, "call": call} | errors(dag.edges, truth) for call, dag in graphs.items()]
    return pd.DataFrame(rows).groupby(["columns", "call"], sort=False).mean().reset_index()


def of_batches(seeds: range) -> pd.DataFrame:
    rows = []
    for n_batches in (3, 8, 30):
        for shift in SHIFTS:
            for seed in seeds:
                data, truth = batches(shift, n_batches, seed)
                graphs = {
                    "pooled": PERM(data.drop(columns="batch")).estimate("auto", **QUIET),
                    "root": PERM(data).estimate("auto", roots=["batch"], **QUIET),
                    "as a category": PERM(data).estimate("auto", roots=["batch"], kinds={"batch": "category"}, **QUIET),
                }
                cell = {"batches": n_batches, "shifts in": shift}
                rows += [cell | {"call": call} | errors(dag.edges, truth) for call, dag in graphs.items()]
    return pd.DataFrame(rows).groupby(["batches", "shifts in", "call"], sort=False).mean().reset_index()


def run() -> None:
    seeds = range(100, 100 + N_TABLES)  # the method was chosen on lower ones
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        show(f"{N_PATIENTS} patients with {N_VISITS} visits: mean edges, of 4 true ones", of_visits(seeds))
        show("Batches: mean edges, of 10 true ones", of_batches(seeds))
