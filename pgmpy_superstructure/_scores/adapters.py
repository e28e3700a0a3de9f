"""Adapters for any object with pgmpy's score or CI-test interface, which is called one family at a time.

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
from .._core.notices import InputError
from .._core.runtime import Runtime
from .._table.table import Table
from . import plans
from .protocols import SMALLEST_P_VALUE, Extensions, IndependenceTest, LocalScore

_MOST_CACHED_FAMILIES = 1_000_000  # more would take over a few hundred megabytes; fewer would repeat slow calls
_SCORE_DECIMALS = 9  # pgmpy's conditional Gaussian scores sum in hash order; rounding keeps that from breaking ties
_WEAKEST_ASSOCIATION = 1e-9  # for a test that finds dependence and gives no p-value to rank it by


def _each_extension(batch: Extensions, runtime: Runtime) -> Iterator[tuple[int, list[int], int]]:
    """Yield the child, the parents and the extra variable of each extension, until time runs out."""
    with runtime.progress("Calling pgmpy", "calls", len(batch.extra)) as bar:
        for base, extra in zip(batch.bases().tolist(), batch.extra.tolist(), strict=True):
            runtime.check_time()
            parents = [parent for parent in batch.parents[base].tolist() if parent != NONE]
            yield int(batch.children[base]), parents, extra
            bar.update()


class AdaptedScore(LocalScore):
    """A score that calls `scorer.local_score`. `keys[v]` is the name by which the scorer knows variable `v`."""

    plan = plans.PYTHON_CALLS
    family_cost = 10_000
    is_thread_safe = False

    def __init__(self, scorer: Any, name: str, keys: Sequence[Hashable], table: Table) -> None:
        self.name = name
        self.constant = table.constant
        self._scorer = scorer
        self._keys = keys
        self._names = table.names
        self._prior_per_arc = scorer.structure_prior_ratio("+") if hasattr(scorer, "structure_prior_ratio") else 0
        if hasattr(scorer, "structure_prior"):
            empty = DAG()
            empty.add_nodes_from(keys)
            self.offset = float(scorer.structure_prior(empty))
        self._cached_family_score = functools.lru_cache(maxsize=_MOST_CACHED_FAMILIES)(self._family_score)

    def _family_score(self, child: int, parents: tuple[int, ...]) -> float:
        """Return the family's score with its prior, or minus infinity if the scorer cannot fit these parents."""
        parent_keys = tuple(self._keys[parent] for parent in parents)
        with np.errstate(divide="ignore", invalid="ignore"):  # a score that is not finite is dealt with below
            score = float(self._scorer.local_score(self._keys[child], parent_keys))
        if not math.isfinite(score):
            if parents and score != math.inf:
                return -math.inf
            raise InputError(
                f"The score {self.name} is {score} for {self._names[child]!r} given "
                f"{listed(self._names[v] for v in parents) or 'no parents'}. "
                "Look for outliers and constant or collinear columns there, or choose another score."
            )
        return round(score, _SCORE_DECIMALS) + self._prior_per_arc * len(parents)

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = []
        for child, parents, extra in _each_extension(batch, runtime):
            all_parents = {*parents, extra} - {NONE}
            scores.append(self._cached_family_score(child, tuple(sorted(all_parents))))
        return np.array(scores, float), np.zeros(len(scores))


class AdaptedTest(IndependenceTest):
    """A test that calls `test(X, Y, Z, significance_level=...)`, which says whether X and Y are independent given Z."""

    def __init__(self, test: Any, keys: Sequence[Hashable], data: pd.DataFrame) -> None:
        self._test = test
        self._keys = keys
        # The functions of pgmpy.estimators.CITests take the data with every call.
        self._arguments = {"data": data} if "data" in inspect.signature(test).parameters else {}

    def association(self, batch: Extensions, significance_level: float, runtime: Runtime) -> np.ndarray:
        associations = [
            self._association(x, given, y, significance_level) for x, given, y in _each_extension(batch, runtime)
        ]
        return np.array(associations, float)

    def _association(self, x: int, given: list[int], y: int, significance_level: float) -> float:
        keys = self._keys
        conditions = [keys[v] for v in sorted(given)]
        independent = self._test(keys[x], keys[y], conditions, significance_level=significance_level, **self._arguments)
        if independent or getattr(self._test, "dof_", None) == 0:
            return 0.0
        p_value = getattr(self._test, "p_value_", math.nan)
        if p_value < significance_level:
            return math.log(significance_level / max(p_value, SMALLEST_P_VALUE))
        return _WEAKEST_ASSOCIATION


def plain_keys(table: Table) -> list[str]:
    """Return a name for each column that is safe in the formulas that pgmpy builds from column names."""
    return [f"v{variable}" for variable in range(len(table.names))]
