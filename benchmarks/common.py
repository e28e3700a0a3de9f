"""Timing, made-up data and table printing for the benchmarks."""

import functools
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from io import StringIO
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from superstructure_compare import load_network

network = functools.cache(load_network)
QUIET: dict[str, Any] = {"n_jobs": 1, "show_progress": False}


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least of the wall times, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def in_new_process(module: str, call: str, environment: dict[str, str] | None = None) -> Any:
    """The value of `call` in a fresh interpreter, where peak memory and loading time start from nothing."""
    code = f"import json, sys; sys.path.insert(0, {sys.path[0]!r}); import {module}; print(json.dumps({module}.{call}))"
    run = subprocess.run([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(run.stdout.splitlines()[-1])


def from_r(expression: str) -> pd.DataFrame:
    command = ["Rscript", "-e", f"write.csv({expression}, row.names = FALSE)"]
    return pd.read_csv(StringIO(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout))


def random_data(
    n_variables: int, mean_degree: float, n_rows: int, seed: int, n_states: int = 2
) -> tuple[pd.DataFrame, nx.Graph]:
    """Rows from a network with a uniformly random skeleton and uniformly random distributions, and that skeleton."""
    skeleton = nx.gnm_random_graph(n_variables, int(n_variables * mean_degree / 2), seed=seed)
    model, draws = np.random.default_rng(seed).spawn(2)
    columns: dict[int, np.ndarray] = {}
    for child in skeleton:
        parents = [parent for parent in skeleton[child] if parent < child]
        configuration = np.zeros(n_rows, np.int64)
        for parent in parents:
            configuration = configuration * n_states + columns[parent]
        thresholds = model.dirichlet(np.ones(n_states), n_states ** len(parents)).cumsum(axis=1)[:, :-1]
        columns[child] = (draws.random((n_rows, 1)) > thresholds[configuration]).sum(axis=1).astype(np.int8)
    return pd.DataFrame(columns, copy=False), skeleton


def show(title: str, rows: list[dict[str, Any]] | pd.DataFrame) -> None:
    print(f"\n## {title}\n\n{pd.DataFrame(rows).to_string(index=False, float_format='{:.4g}'.format)}", flush=True)
