"""Names and states as JSON values that give back the same value and the same type."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ..._core.notices import InputTypeError
from ..._table.time.timeline import Earlier

_NUMPY_TYPES = {
    name: np.dtype(name).type
    for name in (
        *("bool", "str", "float16", "float32", "float64"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}


def label_to_json(label: Any) -> Any:
    """Types must match exactly: a subclass, such as an Enum of strings, would come back as something else."""
    kind = type(label)
    if label is None or kind in (str, bool, int):
        return label
    if kind is float:
        return label if math.isfinite(label) else {"type": "float", "value": repr(label)}
    if kind in (tuple, Earlier):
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


def stored_label(name: Hashable, label: Hashable) -> Any:
    """`label` is the variable's name, or one of its states."""
    try:
        return label_to_json(label)
    except TypeError as error:
        raise InputTypeError(
            f"Variable {name!r} cannot be stored: {error}. Names and states may be text, numbers, booleans, None, "
            "NumPy scalars, pandas Intervals of numbers, or tuples of these. Convert others with str."
        ) from None
