"""The bridge to R's bnlearn, and the sole importer of rpy2. A table crosses it as numbers, so any name survives."""

import functools
import os
import sys
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._metrics.marks import Arcs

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
    source = resources.files(__package__).joinpath("bnlearn.R").read_text(encoding="utf-8")
    return _r().evalr(f"local({{{source}}})")


def versions() -> dict[str, str]:
    found = _r().evalr('c(as.character(getRversion()), as.character(packageVersion("bnlearn")))')
    return dict(zip(("R", "bnlearn"), found, strict=True))


def _integers(values: Any) -> Any:
    return _r().IntSexpVector.from_memoryview(memoryview(np.ascontiguousarray(values, np.int32).ravel()))


def _as_list(arguments: dict[str, Any]) -> Any:
    """A named list, built from values: no text passes through R's parser."""
    values = _r().ListSexpVector([_as_value(name, value) for name, value in arguments.items()])
    return _r().baseenv["names<-"](values, _r().StrSexpVector(list(arguments)))


def _as_value(name: str, value: Any) -> Any:
    if isinstance(value, dict) and name in ("restrict.args", "maximize.args"):
        return _as_list(value)
    if value is None:
        return _r().NULL
    if isinstance(value, bool):
        return _r().BoolSexpVector([value])
    if isinstance(value, int | float):
        return _r().FloatSexpVector([value])
    if isinstance(value, str):
        return _r().StrSexpVector([value])
    raise ValueError(f"bnlearn's {name} can be given only as one number, word, True, False or None, not {value!r}")


class Bnlearn:
    """A table, held in R. Floats are measurements, and all else are factors, with a Categorical's unused levels."""

    def __init__(self, data: pd.DataFrame) -> None:
        if data.columns.has_duplicates:
            raise ValueError("bnlearn's methods need distinct column names.")
        self._has_gaps = data.isna().any(axis=None)
        self._names = []
        columns = []
        n_states = []
        for name, series in data.items():
            states = None if series.dtype == float else pd.Categorical(series)
            if states is None or len(states.categories) > 1:  # bnlearn refuses a single state
                self._names.append(name)
                columns.append(series.to_numpy() if states is None else np.where(states.isna(), np.nan, states.codes))
                n_states.append(0 if states is None else len(states.categories))
        values = _r().FloatSexpVector.from_memoryview(memoryview(np.array(columns, float).ravel()))
        self._data = _functions()["as_data"](values, _integers(n_states))
        self.has_measurements = 0 in n_states

    def _complete(self) -> Any:
        if self._has_gaps:
            raise ValueError("bnlearn's methods take no missing values, but for structural.em.")
        return self._data

    def restrict(self, method: str, backtracking: bool, arguments: dict[str, Any]) -> Arcs:
        """The skeleton, with each edge in both directions."""
        return self._called("restrict", self._complete(), method, backtracking, _as_list(arguments))

    def learn(self, method: str, arguments: dict[str, Any], skeleton: Arcs | None = None) -> Arcs:
        """By the function of bnlearn's with this name. An open edge comes in both directions."""
        data = self._data if method == "structural.em" else self._complete()
        within = _r().NULL
        if skeleton is not None:
            number = {name: place for place, name in enumerate(self._names)}
            within = _r().IntSexpVector([number[arc[end]] for end in (0, 1) for arc in skeleton])
        return self._called("learn", data, method, _as_list(arguments), within)

    def _called(self, function: str, *arguments: Any) -> Arcs:
        numbers = _functions()["attempt"](_functions()[function], *arguments)
        if isinstance(numbers, _r().StrSexpVector):
            raise ValueError(f"bnlearn: {numbers[0]}")
        names = [self._names[number] for number in numbers]
        return list(zip(names[: len(names) // 2], names[len(names) // 2 :], strict=True))
