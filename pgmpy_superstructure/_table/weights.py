"""Sampling weights: how many members of a population each row stands for.

A fit takes them as frequencies. Whatever weighs evidence counts Kish's *effective rows*: as many equal rows as would
give a mean the same variance.
"""

import re
from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from .._core.messages import advice, listed, option, require_columns
from .._core.notices import InputError, notify
from .column import numbers_among
from .headers import words_of

DECLARED_WEIGHTS = "weights"
"""The key in a DataFrame's `attrs` under which a reader notes the column that its file declares as the weight."""

# A bare or a final "weight" is mostly a body's.
_NAMES_WEIGHTS = re.compile(
    r"(p|samp(le|ling)?|survey|svy|design|fnl|poststrat\w*|ipt?|ipc|llcp)(weights?|wg?ht|wg?t)"
    r"|finalwgt|(per|hh)wt|wt(int|mec)(yr|prp)|wtssall|ipt?w"
)
_LEAST_UNIT = 0.01  # of the mean weight. A fit's prior is worth one unit, and must not vanish beside the rows
_NO_WEIGHT = 1e-9  # stands for 0, so that no share is 0 / 0


def find_weights(data: pd.DataFrame, variables: Collection[Hashable]) -> Hashable:
    """The column that the file declares, or that its name gives away. It is none of the `variables`."""
    declared = data.attrs.get(DECLARED_WEIGHTS)
    names = [declared] if declared in data else [name for name in data if _are_weights(data[name])]
    names = [name for name in names if name not in variables]
    if len(names) > 1:
        raise InputError(
            f"Columns {listed(names)} all look like sampling weights. Name the one for this analysis with "
            f"{option('weights')}, and leave the others out."
        )
    for name in names:
        as_variable = advice("give its kind in kinds", "name it with --continuous")
        finding = f"Column {name!r} is taken as the rows' sampling weights, and is no variable."
        notify("weights_inferred", finding, f"If it is one, {as_variable}.", names)
    return names[0] if names else None


def _are_weights(cells: pd.Series) -> bool:
    is_named = _NAMES_WEIGHTS.fullmatch("".join(words_of(cells.name))) is not None
    return is_named and cells.dtype.kind in "iuf" and cells.min() >= 0


def read_weights(name: Hashable, data: pd.DataFrame) -> np.ndarray:
    """Row: its frequency. The lightest row has 1, so that their unit does not matter."""
    require_columns(option("weights"), [name], data.columns)
    weights = numbers_among(data[name])
    faulty = data[name][~(np.isfinite(weights) & (weights >= 0))]
    if len(faulty):
        raise InputError(
            f"Column {name!r} holds the sampling weights, but {len(faulty):,} rows have "
            f"{'none' if faulty.isna().all() else listed(faulty.dropna().unique().tolist())}. Give each row a number "
            "from 0. A row with 0 is left out."
        )
    if np.count_nonzero(weights) < 2:
        raise InputError(f"Fewer than 2 rows have a weight above 0 in {name!r}. Check that it holds the weights.")
    weights = weights / weights.max()
    unit = max(weights[weights > 0].min(), _LEAST_UNIT * weights.mean())
    return (weights / unit).clip(min=_NO_WEIGHT)


def without_weightless(name: Hashable, data: pd.DataFrame) -> pd.DataFrame:
    has_weight = read_weights(name, data) > _NO_WEIGHT
    if has_weight.all():
        return data
    notify("rows_left_out", f"{np.count_nonzero(~has_weight):,} rows are left out, since their {name!r} is 0.")
    return data.loc[has_weight]
