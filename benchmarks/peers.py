"""PERM's defaults beside other learners at theirs: same samples, same score, one thread each.

The runs are studies of the harness, kept in benchmark-output/, so this resumes. Delete that folder to start afresh.
"""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from common import network, show
from matplotlib.figure import Figure
from superstructure_compare import run_method, run_study

SMALL = ("child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes")
LARGE = ("diabetes", "pigs", "link")
OUTPUT = Path("benchmark-output")
TIMEOUT = 300


def miic(data: pd.DataFrame) -> nx.DiGraph:
    import pyagrum

    learner = pyagrum.BNLearner(pd.DataFrame({name: "s" + data[name].cat.codes.astype(str) for name in data}))
    learner.setNumberOfThreads(1)
    learner.useMIIC()
    return nx.DiGraph((learner.nameFromId(u), learner.nameFromId(v)) for u, v in learner.learnDAG().arcs())


def shuffled(data: pd.DataFrame) -> nx.DiGraph:
    """PERM starts from the order of the columns, and a network file often lists causes first."""
    return run_method("perm", data.sample(frac=1, axis=1, random_state=0), "bic")


def study(
    folder: str, names: tuple[str, ...], methods: object, timeout: float = TIMEOUT, **options: object
) -> pd.DataFrame:
    networks = {name: network(name) for name in names}
    done = run_study(OUTPUT / folder, networks, methods, timeout=timeout, **options)
    return done.results.assign(nodes=[len(networks[name].states) for name in done.results["network"]])


def beside_tabu(score: str, replicates_when_large: int, timeout_when_large: float) -> pd.DataFrame:
    options = {"n_samples": [1_000, 5_000], "score": score}
    runs = pd.concat(
        [
            study(f"{score}-small", SMALL, ["perm", "tabu"], replicates=3, **options),
            study(
                f"{score}-large",
                LARGE,
                ["perm", "tabu"],
                timeout_when_large,
                replicates=replicates_when_large,
                **options,
            ),
        ]
    )
    key = ["nodes", "network", "n_samples", "replicate"]
    ours, tabu = (runs[runs["method"] == method].set_index(key) for method in ("perm", "tabu"))
    pairs = pd.DataFrame(
        {
            "gain": (ours[score] - tabu[score]).round(4),
            "shd": ours["shd"],
            "tabu shd": tabu["shd"],
            "s": ours["seconds"],
            "tabu s": tabu["seconds"],
            "time ratio": ours["seconds"] / tabu["seconds"],
        }
    )
    cells = pairs.groupby(key[:3])
    table = cells.mean().assign(pairs=cells["gain"].count(), least_gain=cells["gain"].min())
    show(f"PERM beside tabu, {score}", table.assign(worst_time_ratio=cells["time ratio"].max()).reset_index())
    ratio = np.log((pairs["shd"] + 1) / (pairs["tabu shd"] + 1)).groupby("n_samples").mean()
    show("Geometric mean of (SHD + 1) / (tabu's + 1)", np.exp(ratio).rename("ratio").reset_index())
    return table


def draw(table: pd.DataFrame) -> None:
    table = table.xs(5_000, level="n_samples").reset_index()
    labels = [f"{name} ({nodes})" for nodes, name in zip(table["nodes"], table["network"], strict=True)]
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    time_axes, shd_axes = figure.subplots(1, 2, sharey=True)
    for axes, column, title in ((time_axes, "s", "Seconds"), (shd_axes, "shd", "Wrong edges (SHD)")):
        axes.hlines(labels, table[column], table[f"tabu {column}"], color="0.75", zorder=1)
        axes.scatter(table[f"tabu {column}"], labels, color="#D55E00", marker="s", label="bnlearn tabu")
        axes.scatter(table[column], labels, color="#0072B2", label="PERM")
        axes.set_xlabel(f"{title}; lower is better")
        axes.spines[["top", "right"]].set_visible(False)
    time_axes.set(xscale="log", ylabel="Network (variables)")
    shd_axes.set_xscale("symlog", linthresh=1)
    shd_axes.set_xlim(-0.3, 2 * table[["shd", "tabu shd"]].max(axis=None))
    time_axes.invert_yaxis()
    time_axes.legend(frameon=False)
    figure.savefig(OUTPUT / "perm-and-tabu.png", dpi=130)


def beside_others() -> None:
    options = {"n_samples": 5_000, "score": "bic", "replicates": 1}
    methods = {name: name for name in ("perm", "hc", "mmhc", "h2pc")} | {"miic": miic, "shuffled": shuffled}
    runs = pd.concat(
        [
            study("others", SMALL + LARGE, methods, 60, **options),
            study("pgmpy", ("alarm", "hepar2"), ["pgmpy-hc"], **options),
        ]
    )
    runs["bic gap"] = runs["bic"] - runs["network"].map(runs[runs["method"] == "perm"].set_index("network")["bic"])
    for column in ("bic gap", "shd", "seconds"):
        table = runs.pivot(index=["nodes", "network"], columns="method", values=column)
        show(f"5,000 rows, one sample: {column} (NaN: not run, failed, or over 60 s)", table.reset_index())


def run() -> None:
    draw(beside_tabu("bic", 3, TIMEOUT))
    # Under BDeu, runs on diabetes and link take minutes or more, so the large networks get one sample and less time.
    beside_tabu("bdeu", 1, 100)
    beside_others()
