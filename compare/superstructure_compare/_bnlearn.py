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
    """A table, held in R. Floats are measurements, and all else are factors, with a Categorical's unused levels."""

    def __init__(self, data: pd.DataFrame) -> None:
        if data.columns.has_duplicates:
            raise ValueError("bnlearn's methods need distinct column names.")
        self._names, self._has_gaps, columns, n_states = [], data.isna().any(axis=None), [], []
        for name, series in data.items():
            states = None if series.dtype == float else pd.Categorical(series)
            if states is None or len(states.categories) > 1:  # bnlearn refuses a single state
                self._names.append(name)
                columns.append(series.to_numpy() if states is None else np.where(states.isna(), np.nan, states.codes))
                n_states.append(0 if states is None else len(states.categories))
        values = _r().FloatSexpVector.from_memoryview(memoryview(np.array(columns, float).ravel()))
        self._data = _functions()["as_data"](values, _integers(n_states))

    def _complete(self) -> Any:
        if self._has_gaps:
            raise ValueError("bnlearn's methods take no missing values, but for structural.em.")
        return self._data

    def pc_stable(self) -> Arcs:
        """An open edge comes in both directions."""
        return self._named(_functions()["pc_stable"](self._complete()))

    def restrict(self, method: str, backtracking: bool) -> Arcs:
        """The skeleton, with each edge in both directions."""
        return self._named(_functions()["restrict"](self._complete(), method, backtracking))

    def maximize(self, method: str, score: str, skeleton: Arcs | None = None) -> Arcs:
        within, data = _r().NULL, self._data if method == "structural.em" else self._complete()
        if skeleton is not None:
            number = {name: place for place, name in enumerate(self._names)}
            within = _r().IntSexpVector([number[arc[end]] for end in (0, 1) for arc in skeleton])
        return self._named(_functions()["maximize"](data, method, score, within))

    def _named(self, numbers: Any) -> Arcs:
        names = [self._names[number] for number in numbers]
        return list(zip(names[: len(names) // 2], names[len(names) // 2 :], strict=True))
