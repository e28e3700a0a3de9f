"""Many rows, many columns, time limits, and the first call."""

import os
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from common import QUIET, in_new_process, network, peak_gigabytes, random_data, show, timed

from pgmpy_superstructure import COS, PERM


def sparse_gaussian(n_variables: int, n_rows: int) -> tuple[pd.DataFrame, nx.Graph]:
    """Mean degree 3, with the columns standardised and in random order."""
    rng, skeleton = np.random.default_rng(0), nx.gnm_random_graph(n_variables, 3 * n_variables // 2, seed=0)
    values = rng.normal(size=(n_variables, n_rows))
    for child in skeleton:
        for parent in (other for other in skeleton[child] if other < child):
            values[child] += rng.choice([-1, 1]) * rng.uniform(0.3, 0.9) * values[parent]
    values, order = (values - values.mean(axis=1)[:, None]) / values.std(axis=1)[:, None], rng.permutation(n_variables)
    return pd.DataFrame(values[order].T, columns=order), skeleton


def many_columns(n_variables: int, n_rows: int, n_jobs: int) -> dict:
    PERM(sparse_gaussian(900, 50)[0]).estimate("auto", **QUIET)
    data, skeleton = sparse_gaussian(n_variables, n_rows)
    seconds, dag = timed(lambda: PERM(data).estimate("auto", n_jobs=n_jobs, show_progress=False))
    n_false = sum(not skeleton.has_edge(*arc) for arc in dag.edges)
    counts = {"true": len(skeleton.edges), "found": len(dag.edges), "false": n_false}
    return {"columns": n_variables, "rows": n_rows, "threads": n_jobs, **counts, "s": seconds, "GB": peak_gigabytes()}


def many_rows(n_rows: int) -> dict:
    PERM(random_data(100, 2.5, 5_000, 0, 3)[0]).estimate("bic", **QUIET)
    data = random_data(100, 2.5, n_rows, 0, 3)[0].sample(frac=1, axis=1, random_state=0)
    seconds, dag = timed(lambda: PERM(data).estimate("bic", **QUIET))
    return {"rows": n_rows, "arcs": len(dag.edges), "s": seconds, "GB": peak_gigabytes()}


def limits() -> None:
    warnings.simplefilter("ignore", UserWarning)
    wide, rows = sparse_gaussian(10_000, 200)[0], []
    tables = {"Gaussian": (wide, 2), "binary": (wide > 0, 2), "mixed": (network("logistic-100-3").sample(50_000), 1)}
    for name, (data, limit) in tables.items():
        for cls in (PERM, COS):
            cls(data.iloc[:200, : 900 if name == "Gaussian" else 70]).estimate("auto", **QUIET)
            seconds, dag = timed(lambda c=cls, d=data, s=limit: c(d).estimate("auto", time_limit=s, **QUIET))
            rows.append(
                {
                    "data": name,
                    "shape": data.shape,
                    "learner": cls.__name__,
                    "limit": limit,
                    "s": seconds,
                    "arcs": len(dag.edges),
                }
            )
    show("Time limits", rows)


def first_call() -> None:
    """The README's example, imports included."""
    example = re.findall(
        r"```python\n(.*?)```", Path(__file__).parents[1].joinpath("README.md").read_text("utf-8"), re.DOTALL
    )[0]
    with tempfile.TemporaryDirectory() as cache:
        command, environment = [sys.executable, "-c", example], os.environ | {"NUMBA_CACHE_DIR": cache}
        times = [
            timed(lambda: subprocess.run(command, env=environment, capture_output=True, check=True))[0]
            for _ in range(2)
        ]
    show("The README's example", [{"cold cache s": times[0], "warm s": times[1]}])


def run() -> None:
    show("100 three-state columns", [in_new_process("scale", f"many_rows({n})") for n in (10**5, 10**6)])
    two_threads = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    runs = [in_new_process("scale", "many_columns(2_000, 5_000, 1)")]
    show("Sparse Gaussian graphs", [*runs, in_new_process("scale", "many_columns(10_000, 1_000, 2)", two_threads)])
    limits()
    first_call()
