"""Score and test objects hold data and caches. These make new ones, and leave the caller's as they are."""

import copy
import functools
import inspect
from typing import Any, NamedTuple

import pandas as pd
from pgmpy.structure_score import BaseStructureScore
from pgmpy.utils import build_state_names

OBJECT_OPTIONS = ("scoring_method", "ci_test")


def detached(supplied: Any) -> Any:
    """A copy that shares the data, and nothing that a call or `set_params` changes."""
    if not hasattr(supplied, "get_params") or isinstance(supplied, type):
        return supplied
    twin = copy.copy(supplied)
    for name, value in vars(supplied).items():
        vars(twin)[name] = copy.copy(value) if isinstance(value, dict | list | set) else detached(value)
    return with_fresh_cache(twin)


def with_fresh_cache(supplied: Any) -> Any:
    """pgmpy binds a score's cache to the object that made it."""
    if isinstance(supplied, BaseStructureScore):
        supplied._cached_local_score = functools.lru_cache(maxsize=10_000)(supplied._local_score)
    return supplied


class Recipe(NamedTuple):
    """How to build an object like this one on other rows."""

    cls: type
    arguments: dict[str, Any]

    @classmethod
    def of(cls, option: str, supplied: Any, rows: str) -> "Recipe":
        named = inspect.signature(type(supplied)).parameters.values()
        names = [p.name for p in named if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if "data" not in names or not all(hasattr(supplied, name) for name in names):
            raise ValueError(
                f"The {option} object cannot be rebuilt on {rows}. Pass a name instead, or an object whose "
                "constructor takes `data` and keeps each argument as an attribute of the same name."
            )
        return cls(type(supplied), {name: getattr(supplied, name) for name in names if name != "data"})

    def on(self, data: pd.DataFrame) -> Any:
        return self.cls(data=data, **copy.deepcopy(self.arguments))


def on_rows(option: str, supplied: Any, data: pd.DataFrame) -> Any:
    """The object itself if it holds no other rows than these, and otherwise one like it that holds these."""
    own = getattr(supplied, "data", None)
    if own is None or (isinstance(own, pd.DataFrame) and _has_same_cells(own, data)):
        return supplied
    recipe = Recipe.of(option, supplied, "the rows that fit was given, which are not its own")
    if isinstance(states := recipe.arguments.get("state_names"), dict):
        # pgmpy fills in the states that it saw. Only those that were declared say anything about other rows.
        seen = build_state_names(own)
        recipe.arguments["state_names"] = {name: its for name, its in states.items() if list(its) != seen.get(name)}
    return recipe.on(data)


def _has_same_cells(own: pd.DataFrame, data: pd.DataFrame) -> bool:
    def cells(series: pd.Series) -> pd.Series:  # pgmpy changes the types
        return series.astype(object).where(series.notna(), None).reset_index(drop=True)

    return len(own) == len(data) and all(name in own and cells(own[name]).equals(cells(data[name])) for name in data)
