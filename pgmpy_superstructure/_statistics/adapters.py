"""Any object with pgmpy's score or CI-test interface, called one family at a time.

Such objects keep state between calls and hold the GIL, so they run on the calling thread.
"""

import functools
import inspect
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from .._core.constants import NONE
from .._core.messages import listed
from .._core.runtime import Runtime
from .._data.table import Table
from .protocols import Extensions, IndependenceTest, LocalScore


def _each_extension(batch: Extensions, runtime: Runtime) -> Iterator[tuple[int, list[int], int]]:
    with runtime.progress("Calling pgmpy", "calls", len(batch.extra)) as bar:
        for base, extra in zip(batch.bases().tolist(), batch.extra.tolist(), strict=True):
            runtime.check_time()
            yield int(batch.children[base]), [v for v in batch.parents[base].tolist() if v != NONE], extra
            bar.update()


class AdaptedScore(LocalScore):
    """`keys[v]` is what the scorer calls variable `v`."""

    is_cheap = is_thread_safe = False
    slowness = 10_000

    def __init__(self, scorer: Any, name: str, keys: Sequence[Hashable], table: Table) -> None:
        self.name, self.constant = name, table.constant
        self._scorer, self._keys, self._names = scorer, keys, table.names
        self._prior_per_arc = scorer.structure_prior_ratio("+") if hasattr(scorer, "structure_prior_ratio") else 0
        if hasattr(scorer, "structure_prior"):
            empty = DAG()
            empty.add_nodes_from(keys)
            self.offset = float(scorer.structure_prior(empty))
        self._family = functools.lru_cache(maxsize=1_000_000)(self._call)

    def _call(self, child: int, parents: tuple[int, ...]) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):  # a score that is not finite is dealt with below
            score = float(self._scorer.local_score(self._keys[child], tuple(self._keys[v] for v in parents)))
        if not math.isfinite(score):
            if parents and score != math.inf:
                return -math.inf
            raise ValueError(
                f"The score {self.name} is {score} for {self._names[child]!r} given "
                f"{listed(self._names[v] for v in parents) or 'no parents'}. "
                "Look for outliers and constant or collinear columns there, or choose another score."
            )
        # pgmpy's conditional Gaussian scores sum in hash order; rounding keeps that from breaking ties.
        return round(score, 9) + self._prior_per_arc * len(parents)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = [
            self._family(child, tuple(sorted({*parents, extra} - {NONE})))
            for child, parents, extra in _each_extension(batch, runtime)
        ]
        return np.array(scores, float), np.zeros(len(scores))


class AdaptedTest(IndependenceTest):
    """`test(X, Y, Z, significance_level=...)` says whether X and Y are independent given Z."""

    def __init__(self, test: Any, keys: Sequence[Hashable], data: pd.DataFrame) -> None:
        self._test, self._keys = test, keys
        # The functions of pgmpy.estimators.CITests take the data with every call.
        self._arguments = {"data": data} if "data" in inspect.signature(test).parameters else {}

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        return np.array([self._call(*case, significance_level) for case in _each_extension(batch, runtime)], float)

    def _call(self, x: int, given: list[int], y: int, significance_level: float) -> float:
        keys = self._keys
        conditions = [keys[v] for v in sorted(given)]
        independent = self._test(keys[x], keys[y], conditions, significance_level=significance_level, **self._arguments)
        if independent or getattr(self._test, "dof_", None) == 0:
            return 0.0
        p_value = getattr(self._test, "p_value_", math.nan)
        return math.log(significance_level / max(p_value, 1e-300)) if p_value < significance_level else 1e-9


def plain_keys(table: Table) -> list[str]:
    """pgmpy puts column names into formulas, so it gets names that are safe there."""
    return [f"v{variable}" for variable in range(len(table.names))]
