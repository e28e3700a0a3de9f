"""How often check_network flags a true graph, and how often it finds an edge that was left out."""

import math
import warnings
from itertools import combinations, product
from typing import Any

import joblib
import networkx as nx
import numpy as np
import pandas as pd
from common import network, show
from pgmpy.base import DAG
from scipy import special

from pgmpy_superstructure import check_network

SEEDS = range(2_000, 2_200)  # the settings were chosen on earlier seeds
LEFT_OUT = 0.15  # the partial correlation of the edge that is left out, given its head's parents
N_ROWS = 1_000
CASES = (
    *(("Gaussian", n_columns) for n_columns in (5, 10, 20)),
    *(
        (kind, 10)
        for kind in ("skewed", "heavy tails", "curved", "thresholds", "mixed", "10% gaps", "100 groups", "weak links")
    ),
)
NETWORKS = ("asia", "child", "alarm")


def _table(kind: str, dag: DAG, left_out: tuple[str, str] | None, rng: np.random.Generator) -> pd.DataFrame:
    """The graph's nodes are in the order of cause."""
    n_rows = 100_000 if kind == "weak links" else N_ROWS
    groups = np.arange(n_rows) // 10
    shared = rng.normal(size=n_rows)
    columns: dict[str, np.ndarray] = {}
    for at, child in enumerate(dag):
        terms = [(columns[parent] - columns[parent].mean()) / columns[parent].std() for parent in dag.pred[child]]
        if kind == "curved":
            terms = [rng.choice([np.abs, np.tanh, np.sin])(1.5 * term) for term in terms]
        if kind == "thresholds":
            terms = [3.0 * (term > 0.5) for term in terms]
        noise = rng.standard_t(3, n_rows) / math.sqrt(3) if kind == "heavy tails" else rng.normal(size=n_rows)
        if kind == "100 groups":
            noise = math.sqrt(0.7) * noise + math.sqrt(0.3) * rng.normal(size=groups[-1] + 1)[groups]
        values = sum(rng.choice([-1, 1]) * rng.uniform(0.4, 1) * term for term in terms) + noise
        if kind == "weak links":  # every two columns get a partial correlation of up to about 0.04
            values += rng.uniform(-0.2, 0.2) * shared
        if left_out and child == left_out[1]:
            parents = np.column_stack([np.ones(n_rows), *terms])
            tail = columns[left_out[0]]
            spread = (tail - parents @ np.linalg.lstsq(parents, tail)[0]).std()
            values += LEFT_OUT / math.sqrt(1 - LEFT_OUT**2) * (tail - tail.mean()) / spread
        is_cut = kind == "mixed" and at % 2 and not (left_out and child == left_out[1])
        columns[child] = np.digitize(values, [[0.5], [-0.5, 0.8]][at // 2 % 2]) if is_cut else values
    data = pd.DataFrame(columns)
    if kind == "skewed":
        data = np.exp(data / data.std())
    if kind == "10% gaps":  # more often where the first column is high
        chances = 0.2 * special.expit(2 * data.iloc[:, [0]].to_numpy()) * (np.arange(len(dag)) > 0)
        data = data.mask(rng.random(data.shape) < chances)
    data = data[rng.permutation(data.columns)]
    return data.assign(patient=groups) if kind == "100 groups" else data


def _one_graph(kind: str, n_columns: int, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(seed)
    names = [f"x{number}" for number in range(n_columns)]
    pairs = list(combinations(names, 2))
    left_out, *arcs = (pairs[at] for at in rng.permutation(len(pairs))[: 1 + round(1.3 * n_columns)])
    dag = DAG()
    dag.add_nodes_from(names)
    dag.add_edges_from(arcs)
    options = {"show_progress": False, "groups": "patient" if kind == "100 groups" else None}
    of_true = check_network(dag, _table(kind, dag, None, rng), **options)
    tests = check_network(dag, _table(kind, dag, left_out, rng), **options)
    violated = tests.loc[tests["is_violated"], ["one", "other"]].to_numpy()
    found = set(left_out) in map(set, violated)
    return {"table": kind, "columns": n_columns, "true graphs flagged": of_true["is_violated"].any(), "found": found}


def _of_network(name: str, n_rows: int, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore", UserWarning)
    source = network(name)
    tests = check_network(nx.DiGraph(source.dag), source.sample(n_rows, seed), show_progress=False)
    return {"network": name, "rows": n_rows, "true graphs flagged": tests["is_violated"].any()}


def run(seeds: range = SEEDS) -> None:
    cases = [(*case, seed) for case in CASES for seed in (seeds[:20] if case[0] == "weak links" else seeds)]
    runs = pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(_one_graph)(*case) for case in cases))
    show("Checks of a drawn graph", runs.groupby(["table", "columns"], sort=False).mean().reset_index())
    samples = product(NETWORKS, (200, 1_000, 5_000), seeds[:30])
    runs = pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(_of_network)(*sample) for sample in samples))
    show("Checks of benchmark networks", runs.groupby(["network", "rows"], sort=False).mean().reset_index())
