"""Read a JSON file that names its format and its version."""

import json
import math
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..._core.notices import InputError

Built = TypeVar("Built")

_NUMPY_TYPES = {
    name: np.dtype(name).type
    for name in (
        *("bool", "str", "float16", "float32", "float64"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}


def read_versioned(
    path: Path, format_name: str, newest_version: int, build: Callable[[dict[str, Any]], Built], if_damaged: str
) -> Built:
    """Whatever `build` trips over counts as damage. `if_damaged` follows the path, with a field for the {cause}."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != format_name:
            raise ValueError(f"its format is {stored['format']!r}")
        if type(stored["version"]) is not int or stored["version"] < 1:
            raise ValueError(f"no release wrote version {stored['version']!r}")
        if stored["version"] <= newest_version:
            return build(stored)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} {if_damaged.format(cause=cause)}") from None
    raise InputError(
        f"{path} has format version {stored['version']}, and this release reads up to version {newest_version}. "
        "Upgrade pgmpy-superstructure."
    )


def label_to_json(label: Any) -> Any:
    """Types must match exactly: a subclass, such as an Enum of strings, would come back as something else."""
    kind = type(label)
    if label is None or kind in (str, bool, int):
        return label
    if kind is float:
        return label if math.isfinite(label) else {"type": "float", "value": repr(label)}
    if kind is tuple:
        return {"type": "tuple", "items": list(map(label_to_json, label))}
    if kind is pd.Interval:
        left, right = label_to_json(label.left), label_to_json(label.right)
        return {"type": "interval", "left": left, "right": right, "closed": label.closed}
    if isinstance(label, np.generic) and (name := np.dtype(kind).name) in _NUMPY_TYPES:
        return {"type": "numpy", "dtype": name, "value": label_to_json(label.item())}
    raise TypeError(f"{label!r} is a {kind.__name__}")


def label_from_json(stored: Any) -> Hashable:
    match stored:
        case None | str() | int() | float():
            return stored
        case {"type": "float", "value": value}:
            return float(value)
        case {"type": "tuple", "items": items}:
            return tuple(map(label_from_json, items))
        case {"type": "interval", "left": left, "right": right, "closed": closed}:
            return pd.Interval(label_from_json(left), label_from_json(right), closed)
        case {"type": "numpy", "dtype": name, "value": value} if name in _NUMPY_TYPES:
            return _NUMPY_TYPES[name](label_from_json(value))
    raise ValueError(f"{stored!r} is not a label")
