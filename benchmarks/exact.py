"""What COS proves, and how far each of its methods reaches."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import QUIET, from_r, network, peak_gigabytes, random_data, show, timed

from pgmpy_superstructure import COS, PERM


def _solved(data: pd.DataFrame, cls: type[COS | PERM] = COS, **options: object) -> dict:
    learner = cls(data)
    seconds, _ = timed(partial(learner.estimate, "bic", **options, **QUIET))
    result = learner.result_
    gap = np.nan if result.upper_bound is None else result.upper_bound - result.score
    size = {"variables": data.shape[1], "edges": result.super_structure.number_of_edges()}
    return {**size, "score": f"{result.score:.2f}", "proved": result.is_optimal, "gap": gap, "s": seconds}


def _on_random(n_variables: int, mean_degree: float, seed: int, **options: object) -> dict:
    data, skeleton = random_data(n_variables, mean_degree, 5_000, seed)
    return _solved(data, super_structure=skeleton, **options)


def _reach(method: str, mean_degree: float) -> dict:
    """The largest size at which two random problems are both proved within the limit."""
    reached = {"method": method, "mean degree": mean_degree, "variables": 0, "s": np.nan}
    for size in (20, 40, 80, 160, 320, 640, 1280):
        runs = []
        for seed in range(2):
            runs.append(_on_random(size, mean_degree, seed, method=method, max_indegree=4, time_limit=5))
            if not runs[-1]["proved"]:
                return reached
        reached |= {"variables": size, "s": max(run["s"] for run in runs)}
    return reached


def run() -> None:
    warnings.filterwarnings("ignore", "The search could not finish")
    rows = []
    for method in ("dp", "auto"):
        seconds = [_on_random(40, 2.5, seed, method=method)["s"] for seed in (0, 1, 2, *range(30))][3:]
        rows.append({"method": method, "problems": 30, "median s": np.median(seconds), "longest s": max(seconds)})
    show("40 variables of mean degree 2.5", rows)

    rows = []
    for name in ("alarm", "hepar2", "win95pts", "andes", "diabetes", "pigs", "link", "munin"):
        options = {"super_structure": network(name).dag, "max_indegree": 3, "time_limit": 600}
        rows.append({"network": name, **_solved(network(name).sample(5_000), **options), "GB": peak_gigabytes()})
    show("Within the true skeleton: 5,000 rows, max_indegree=3", rows)

    medical = ("asia", "child", "hepar2", "diabetes")
    show(
        "No super-structure given, 1,000 rows",
        [{"network": name, **_solved(network(name).sample(1_000))} for name in medical],
    )
    show("Reach within 5 s", [_reach(method, degree) for degree in (2, 3, 4) for method in ("dp", "ilp")])

    alarm = from_r("bnlearn::alarm")
    show(
        "bnlearn's alarm, all edges, max_indegree=3",
        [
            {"learner": "COS", **_solved(alarm, super_structure="complete", max_indegree=3, time_limit=600)},
            {"learner": "PERM", **_solved(alarm, PERM, max_indegree=3)},
        ],
    )
