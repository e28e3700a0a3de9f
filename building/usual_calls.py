"""Call the package as users do, on each kind of table, so that Numba compiles the kernels that those calls need."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_superstructure import COS, PERM, analyze, hill_climb

_N_ROWS = 300


def _measurements(n_columns: int) -> pd.DataFrame:
    """Each follows the one before."""
    noise = np.random.default_rng(0).normal(size=(_N_ROWS, n_columns))
    return pd.DataFrame(noise + 0.8 * np.roll(noise, 1, axis=1)).add_prefix("x")


def _categories(n_columns: int) -> pd.DataFrame:
    return _measurements(n_columns).map(lambda value: "abc"[int(np.digitize(value, [-0.5, 0.5]))])


def _with_gaps(data: pd.DataFrame) -> pd.DataFrame:
    return data.mask(np.random.default_rng(1).random(data.shape) < 0.05)


def _analyze(data: pd.DataFrame, **options: Any) -> None:
    analyze(data, n_replicates=10, n_jobs=1, show_progress=False, **options)


def on_mixed_tables() -> None:
    data = _measurements(16)
    data["x0"] = np.where(data["x0"] > 0, "yes", "no")
    data["x2"] = pd.cut(data["x2"], 3, labels=["a", "b", "c"], ordered=False)
    data["x4"] = pd.qcut(data["x4"], 5, labels=False)
    _analyze(_with_gaps(data), target="x1", treatment="x0")
    times = data.assign(x5=np.exp(data["x5"]), died=data["x8"] > 0).drop(columns="x8")
    _analyze(times, survival=("x5", "died"))


def on_other_tables() -> None:
    for data in (_measurements(16), _categories(16)):
        _analyze(_with_gaps(data))
    for n_columns in (6, 70):  # few columns are searched in other ways than many
        measurements, categories = _measurements(n_columns), _categories(n_columns)
        for data in (measurements, categories):
            PERM(data).estimate(show_progress=False)
            PERM(data).estimate("bic", super_structure="mmpc", show_progress=False)
            COS(data.iloc[:, :30]).estimate(show_progress=False)
            hill_climb(data, show_progress=False)
        PERM(categories).estimate("bdeu", show_progress=False)


if __name__ == "__main__":
    with ProcessPoolExecutor(2, initializer=warnings.simplefilter, initargs=("ignore",)) as pool:
        for call in [pool.submit(calls) for calls in (on_mixed_tables, on_other_tables)]:
            call.result()
