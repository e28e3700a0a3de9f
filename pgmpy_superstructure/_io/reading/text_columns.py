"""Type a column of delimited text from its cells."""

import re
from functools import partial

import numpy as np
import pandas as pd

from ..._core.notices import notify
from .delimited import Text, tidy
from .labels import check_labels, text_column, to_numbers, warn_of_near_repeats

WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,18}")


def label_column(cells: pd.Series, name: str, decimal: str, missing: set[str]) -> pd.Series:
    """Categories as they are written, with those that are numbers in their order."""
    codes, states = _factorize(cells, missing)
    warn_of_near_repeats(states, name)
    in_order = to_numbers(states, decimal).sort_values(kind="stable").index.tolist()
    return pd.Series(pd.Categorical.from_codes(codes, states).reorder_categories(in_order))


def type_column(cells: pd.Series, name: str, position: int, body: Text, decimal: str, missing: set[str]) -> pd.Series:
    """Whole numbers, other numbers or text. `cells` holds labels, unless it was parsed as floats already."""
    if cells.dtype != "category":
        return cells
    codes, states = _factorize(cells, missing)
    if all(map(WHOLE_NUMBER.fullmatch, states)):
        integers = list(map(int, states))
        _warn_of_merged_codes(pd.Series(integers, index=states), name)
        dtype = "Int64" if (codes < 0).any() else "int64"
        return pd.Series(pd.array(integers, dtype=dtype).take(codes, allow_fill=True))

    numbers = to_numbers(states, decimal)
    if numbers.hasnans:
        locate = partial(body.locate, position)
        check_labels(states, name, locate, decimal)
        joined = [state for state in states if "\n" in state and body.delimiter in state]
        if joined:
            notify(
                "stray_quote",
                f"A stray quote may have joined rows: {locate(joined[0])} has a line break in column {name!r}.",
                "Close the quote there.",
                columns=[name],
            )
        return text_column(codes, states)
    _warn_of_merged_codes(numbers[[decimal in state for state in states]], name)
    # As in pandas' own parser, a missing code of -999 also covers -999.0.
    numbers = numbers.mask(numbers.isin(to_numbers(list(missing), decimal)))
    return pd.Series(numbers.array.take(codes, allow_fill=True))


def is_blank(cells: pd.Series) -> np.ndarray:
    if not isinstance(cells.array, pd.Categorical):
        return np.isnan(cells.to_numpy())
    is_blank_label = [not label.strip() for label in cells.array.categories.tolist()]
    return np.array([*is_blank_label, True])[cells.array.codes]  # the last serves -1, a cell that pandas made up


def _factorize(cells: pd.Series, missing: set[str]) -> tuple[np.ndarray, list[str]]:
    """Each cell's code, or -1 where it is missing; and the states, tidied and sorted."""
    labels = [tidy(label) for label in cells.array.categories.tolist()]
    states = sorted(set(labels) - missing)
    code_of_state = {state: code for code, state in enumerate(states)}
    label_codes = [code_of_state.get(label, -1) for label in labels]
    return np.array([*label_codes, -1])[cells.array.codes], states


def _warn_of_merged_codes(numbers: pd.Series, name: str) -> None:
    twins = numbers[numbers.duplicated(keep=False)].sort_values(kind="stable")
    if len(twins):
        notify(
            "merged_codes",
            f"Column {name!r} is read as numbers, so {twins.index[0]!r} and {twins.index[1]!r} are the same.",
            "If they are different codes, name the column with --categorical.",
            columns=[name],
        )
