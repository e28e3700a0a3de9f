"""The bridge to R's bnlearn, and the sole importer of rpy2. Only numbers cross it, so any name or label survives."""

import functools
import os
import sys
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Arcs = list[tuple[Any, Any]]

_HOW_TO_INSTALL = (
    "Install them with `micromamba install -c conda-forge r-base=4.5 r-bnlearn=5.1 rpy2=3.6` (or conda), "
    "or set R_HOME to an R that has bnlearn."
)


class RUnavailable(RuntimeError):
    pass


@functools.cache
def _r() -> Any:
    own_r = Path(sys.prefix, "lib", "R")
    if "R_HOME" not in os.environ and own_r.is_dir():  # an environment that was not activated
        os.environ["R_HOME"] = str(own_r)
    try:
        from rpy2 import rinterface

        rinterface.initr()
        rinterface.evalr('suppressMessages(loadNamespace("bnlearn"))')
    except Exception as error:  # rpy2 fails in many ways, by what is missing
        cause = " ".join(str(error).split())
        raise RUnavailable(f"bnlearn's methods need R, bnlearn and rpy2 ({cause}). {_HOW_TO_INSTALL}") from error
    return rinterface


@functools.cache
def _functions() -> Any:
    source = resources.files(__package__).joinpath("_bnlearn.R").read_text(encoding="utf-8")
    return _r().evalr(f"local({{{source}}})")


def versions() -> dict[str, str]:
    found = _r().evalr('c(as.character(getRversion()), as.character(packageVersion("bnlearn")))')
    return dict(zip(("R", "bnlearn"), found, strict=True))


def _integers(values: Any) -> Any:
    return _r().IntSexpVector.from_memoryview(memoryview(np.ascontiguousarray(values, np.int32).ravel()))


class Bnlearn:
    """A table of categories, held in R. Unused levels of a Categorical count as states."""

    def __init__(self, data: pd.DataFrame) -> None:
        if data.columns.has_duplicates or data.isna().any(axis=None):
            raise ValueError("bnlearn's methods need distinct column names and no missing values.")
        columns = {name: pd.Categorical(series) for name, series in data.items()}
        columns = {
            name: column for name, column in columns.items() if len(column.categories) > 1
        }  # bnlearn refuses these
        self._names = list(columns)
        codes, n_states = [c.codes for c in columns.values()], [len(c.categories) for c in columns.values()]
        self._data = _functions()["as_data"](_integers(codes), _integers(n_states))

    def restrict(self, method: str, backtracking: bool) -> Arcs:
        """The skeleton, with each edge in both directions."""
        return self._named(_functions()["restrict"](self._data, method, backtracking))

    def maximize(self, method: str, score: str, skeleton: Arcs | None = None) -> Arcs:
        within = _r().NULL
        if skeleton is not None:
            number = {name: place for place, name in enumerate(self._names)}
            within = _r().IntSexpVector([number[arc[end]] for end in (0, 1) for arc in skeleton])
        return self._named(_functions()["maximize"](self._data, method, score, within))

    def _named(self, numbers: Any) -> Arcs:
        names = [self._names[number] for number in numbers]
        return list(zip(names[: len(names) // 2], names[len(names) // 2 :], strict=True))
