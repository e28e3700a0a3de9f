"""Rows that stand among the data, or as the header, and probably are not."""

import re

import numpy as np
import pandas as pd

from ..._core.notices import notify
from .delimited import Row
from .layout import FRACTION
from .text_columns import WHOLE_NUMBER, is_blank

_TOTALS_LABEL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def warn_if_header_is_data(header: Row, names: dict[int, str], cells: pd.DataFrame, decimal: str) -> None:
    labels = list(names.values())
    is_numbering = all(map(WHOLE_NUMBER.fullmatch, labels)) and set(np.diff(list(map(int, labels)))) == {1}

    def is_like_data(position: int, name: str) -> bool:
        is_number = FRACTION[decimal].fullmatch(name) or (WHOLE_NUMBER.fullmatch(name) and not is_numbering)
        return bool(is_number or cells[position].eq(name).any())

    unlike = [position for position, name in names.items() if not is_like_data(position, name)]
    # An identifier in the first row recurs no more than any other.
    is_only_an_identifier = len(unlike) == 1 and len(names) > 2 and cells[unlike[0]].is_unique
    if not unlike or is_only_an_identifier:
        notify(
            "header_like_data",
            f"The header on line {header.line} looks like a row of data.",
            "If the file has none, give --no-header. If it is repeated further down, delete the repeat.",
        )


def without_totals(cells: pd.DataFrame, label_position: int) -> pd.DataFrame:
    labels = cells[label_position]
    label = labels.iloc[-1]
    if len(cells) == 1 or not _TOTALS_LABEL.fullmatch(str(label).strip()) or labels.eq(label).sum() > 1:
        return cells
    notify("odd_row", f"The last row, {label!r}, is left out as totals.", "If it holds none, give it another label.")
    return cells.iloc[:-1].apply(lambda own: own.cat.remove_unused_categories() if own.dtype == "category" else own)


def warn_of_odd_end_rows(cells: pd.DataFrame, first_line: int) -> None:
    """A header, units or a footnote shows as labels that no other row has, in columns whose labels otherwise recur."""
    columns = [column for _, column in cells.items() if column.dtype == "category"]
    recurring = [column for column in columns if len(column.cat.categories) <= len(column) / 5]
    advice = {
        0: (f"Line {first_line}", "If it is the header, give --header-line; if it holds units, delete it."),
        -1: ("The last row", "If it is a footnote, delete it."),
    }
    for row, (place, remedy) in advice.items():
        filled = [column for column in recurring if not is_blank(column.iloc[[row]])[0]]
        if len(recurring) > 1 and filled and all(column.eq(column.iloc[row]).sum() == 1 for column in filled):
            label = filled[0].iloc[row].strip()[:40]
            notify("odd_row", f"{place} is read as data, but is like no other row ({label!r}).", remedy)
