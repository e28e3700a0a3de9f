"""Copies of the caller's score and test objects.

Such an object holds data and caches. These functions copy it or rebuild it on other rows, and never change it.
"""

import copy
import inspect
from typing import Any, NamedTuple

import pandas as pd
from pgmpy.utils import build_state_names

from .._core.notices import InputError
from .._core.pgmpy_api import with_fresh_cache

OBJECT_OPTIONS = ("scoring_method", "ci_test")


def detached(supplied: Any) -> Any:
    """Return a copy that shares the object's data, but nothing that a call or `set_params` changes."""
    if not hasattr(supplied, "get_params") or isinstance(supplied, type):
        return supplied
    duplicate = copy.copy(supplied)
    for name, value in vars(supplied).items():
        if isinstance(value, dict | list | set):
            vars(duplicate)[name] = copy.copy(value)
        else:
            vars(duplicate)[name] = detached(value)
    return with_fresh_cache(duplicate)


class Blueprint(NamedTuple):
    """How to build an object like this one on other rows."""

    cls: type
    arguments: dict[str, Any]

    @classmethod
    def of(cls, option: str, supplied: Any, rows: str) -> "Blueprint":
        """Read the constructor's arguments back from the object. `option` and `rows` are words for the error."""
        names = [
            parameter.name
            for parameter in inspect.signature(type(supplied)).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        if "data" not in names or not all(hasattr(supplied, name) for name in names):
            raise InputError(
                f"The {option} object cannot be rebuilt on {rows}. Pass a name instead, or an object whose "
                "constructor takes `data` and keeps each argument as an attribute of the same name."
            )
        return cls(type(supplied), {name: getattr(supplied, name) for name in names if name != "data"})

    def on(self, data: pd.DataFrame) -> Any:
        """Build the object on these rows."""
        return self.cls(data=data, **copy.deepcopy(self.arguments))


def on_rows(option: str, supplied: Any, data: pd.DataFrame) -> Any:
    """Return the object itself if it holds these rows or none, and otherwise one like it that holds these rows."""
    own_data = getattr(supplied, "data", None)
    if own_data is None or (isinstance(own_data, pd.DataFrame) and _has_same_cells(own_data, data)):
        return supplied
    blueprint = Blueprint.of(option, supplied, "the rows that fit was given, which are not its own")
    state_names = blueprint.arguments.get("state_names")
    if isinstance(state_names, dict):
        # pgmpy fills in the states that it saw. Only those that were declared say anything about other rows.
        seen = build_state_names(own_data)
        declared = {name: states for name, states in state_names.items() if list(states) != seen.get(name)}
        blueprint.arguments["state_names"] = declared
    return blueprint.on(data)


def _has_same_cells(own: pd.DataFrame, data: pd.DataFrame) -> bool:
    """Return whether `own` has every column of `data`, with equal values. Types are ignored: pgmpy changes them."""

    def cells(series: pd.Series) -> pd.Series:
        return series.astype(object).where(series.notna(), None).reset_index(drop=True)

    if len(own) != len(data):
        return False
    return all(name in own and cells(own[name]).equals(cells(data[name])) for name in data)
