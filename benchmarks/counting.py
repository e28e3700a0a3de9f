"""Local scores beside pgmpy's, and what popcounts and merged rows are worth."""

import numpy as np
import pandas as pd
from common import random_data, show, timed
from pgmpy.structure_score import BIC, BDeu, BICGauss

from pgmpy_superstructure._core.runtime import Runtime
from pgmpy_superstructure._scores.protocols import Extensions, LocalScore, Policy
from pgmpy_superstructure._scores.selection import make_score
from pgmpy_superstructure._table.inference.encoding import Reading, encode

N_VARIABLES, N_ROWS = 40, 5_000


def _batch(n_parents: int) -> Extensions:
    """For each of 200 random families one parent short, every extension: what a search asks for."""
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(N_VARIABLES), (200, 1)), axis=1)
    extra = orders[:, n_parents:]
    return Extensions.of(orders[:, 0], orders[:, 1:n_parents], np.repeat(range(200), extra.shape[1]), extra.ravel())


def _microseconds(score: LocalScore, batch: Extensions) -> float:
    return timed(lambda: score.evaluate(batch, Runtime()), repeats=5)[0] / len(batch.extra) * 1e6


def _beside_pgmpy(data: pd.DataFrame, label: str, name: str, peer_class: type, n_parents: int) -> dict:
    data = data.add_prefix("v")
    score, peer, batch = (
        make_score(name, encode(data, Reading()), Policy(), "error"),
        peer_class(data),
        _batch(n_parents),
    )
    families = [
        (f"v{child}", tuple(f"v{v}" for v in [*parents, batch.extra[first]]))
        for child, parents, first in zip(batch.children, batch.parents, batch.start[:60], strict=False)
    ]
    theirs = timed(lambda: [peer.local_score(*family) for family in families])[0] / len(families) * 1e6
    ours = _microseconds(score, batch)
    return {"data": label, "score": name, "parents": n_parents, "us": ours, "pgmpy us": theirs, "ratio": theirs / ours}


def run() -> None:
    frames = {states: random_data(N_VARIABLES, 2.5, N_ROWS, 0, states)[0] for states in (2, 3, 5)}
    rows = [
        _beside_pgmpy(data.astype("category"), f"{states} states", name, peer, n_parents)
        for states, data in frames.items()
        for name, peer in (("bic-d", BIC), ("bdeu", BDeu))
        for n_parents in (1, 3)
    ]
    normal = pd.DataFrame(np.random.default_rng(0).normal(size=(N_ROWS, N_VARIABLES)))
    show("Time for a local score", [*rows, _beside_pgmpy(normal, "Gaussian", "bic-g", BICGauss, 3)])

    rows = []
    score = make_score("bic-d", encode(frames[2], Reading()), Policy(), "error")
    for n_parents in range(1, 9):
        row: dict[str, float] = {"cells": 2**n_parents}
        for method, most_cells in (("popcount us", 1_000), ("histogram us", 0)):
            score._counter.codes = score._counter.codes._replace(max_popcount_cells=most_cells)
            score._counter._workspaces.clear()
            row[method] = _microseconds(score, _batch(n_parents))
        rows.append(row)
    show("Counting methods, on binary data", rows)

    shares = [
        {"variables": n, "distinct rows": len(random_data(n, 2.5, N_ROWS, 0)[0].drop_duplicates()) / N_ROWS}
        for n in (10, 20, 40, 100)
    ]
    show("The work left if duplicate rows were merged", shares)
