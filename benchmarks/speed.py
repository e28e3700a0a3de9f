"""MMPC beside bnlearn's, the gain from a second thread, and the largest problems."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from common import QUIET, in_new_process, network, peak_gigabytes, show, timed
from superstructure_compare._bnlearn import Bnlearn

from pgmpy_superstructure import PERM, learn_super_structure


def sparse_gaussian(n_variables: int, n_rows: int) -> pd.DataFrame:
    """Mean degree 3, with the columns in random order."""
    rng, skeleton = np.random.default_rng(0), nx.gnm_random_graph(n_variables, 3 * n_variables // 2, seed=0)
    values = rng.normal(size=(n_variables, n_rows))
    for child in skeleton:
        for parent in (other for other in skeleton[child] if other < child):
            values[child] += rng.choice([-1, 1]) * rng.uniform(0.3, 0.9) * values[parent]
    return pd.DataFrame(values[rng.permutation(n_variables)].T)


def largest(name: str) -> dict:
    data = sparse_gaussian(2_000, 5_000) if name == "Gaussian" else network(name).sample(5_000)
    PERM(data.iloc[:500, :120]).estimate(**QUIET)
    seconds, dag = timed(partial(PERM(data).estimate, **QUIET))
    return {"data": name, "variables": len(dag), "arcs": len(dag.edges), "s": seconds, "GB": peak_gigabytes()}


def run() -> None:
    rows = []
    for name in ("hepar2", "win95pts", "andes", "diabetes"):
        for n_rows in (1_000, 5_000):
            data = network(name).sample(n_rows)
            ours = timed(partial(learn_super_structure, data, **QUIET), repeats=2)[0]
            theirs = timed(partial(Bnlearn(data).restrict, "mmpc", False))[0]
            rows.append({"network": name, "rows": n_rows, "s": ours, "bnlearn s": theirs, "ratio": theirs / ours})
    show("MMPC", rows)

    rows = []
    PERM(network("andes").sample(500)).estimate(**QUIET)
    for name in ("diabetes", "pigs", "link"):
        learner = PERM(network(name).sample(5_000))
        one, two = (timed(partial(learner.estimate, n_jobs=jobs, show_progress=False))[0] for jobs in (1, 2))
        rows.append({"network": name, "1 thread s": one, "2 threads s": two, "ratio": one / two})
    show("Threads, at 5,000 rows", rows)
    show(
        "The largest problems, at 5,000 rows",
        [in_new_process("speed", f"largest({n!r})") for n in ("munin", "Gaussian")],
    )
