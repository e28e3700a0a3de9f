"""Rows of totals, which are no observations."""

import re

import numpy as np
import pandas as pd

from .._core.messages import listed
from .._core.notices import notify
from .kinds import FIRST_ROWS, is_categorical

_NAMES_A_TOTAL = re.compile(r"(.*\W)?((grand|sub)?totals?|sum|all|overall)(\W.*)?", re.IGNORECASE)
_FEWEST_PARTS = 10  # of a sum that no label announces; fewer rows add up to another by chance
_MOST_COLUMNS = 50  # of numbers, and a tenth as many of labels, that are looked at
_MOST_LABELS = 10_000
_ROUNDING = 1e-3  # the parts may have been rounded after they were summed


def without_totals(data: pd.DataFrame) -> pd.DataFrame:
    """They are told by their arithmetic: a first or last row that sums the others, or labelled rows that do."""
    places = [at for at, dtype in enumerate(data.dtypes) if dtype.kind in "iuf"][:_MOST_COLUMNS]
    if not places or len(data) < 3:
        return data
    is_labelled = _labelled_as_totals(data)
    ends = data.iloc[[0, -1], places].to_numpy(float, na_value=np.nan)
    candidates = [(is_labelled, True)] if is_labelled.any() else []
    candidates += [
        (np.arange(len(data)) == end, False)
        for end, own in zip((0, len(data) - 1), ends, strict=True)
        if _stands_out(own, data.iloc[1:-1][:FIRST_ROWS], places)
    ]
    for is_total, has_label in candidates:
        numbers = data.iloc[:, places].to_numpy(float, na_value=np.nan)  # row x column
        if _sum_the_others(numbers, is_total, has_label):
            rows = data.index[is_total] if data.index.name in ("line", "column") else np.flatnonzero(is_total)
            noun = data.index.name if data.index.name in ("line", "column") else "row"
            notify(
                "rows_left_out",
                f"The totals in {noun} {listed(rows.tolist())} are left out, since they sum the other rows.",
            )
            return _without_rows(data, is_total)
    return data


def _stands_out(row: np.ndarray, others: pd.DataFrame, places: list[int]) -> bool:
    """A quick look, which saves nearly every table the sums."""
    sizes = np.abs(np.nan_to_num(others.iloc[:, places].to_numpy(float, na_value=np.nan))).max(axis=0)
    return bool((np.abs(row) > sizes).any())


def _labelled_as_totals(data: pd.DataFrame) -> np.ndarray:
    """Row: its index or one of its first texts says so."""
    places = [at for at, dtype in enumerate(data.dtypes) if dtype.kind == "O"][: _MOST_COLUMNS // 10]
    is_labelled = np.zeros(len(data), bool)
    for cells in [data.index, *(data.iloc[:, at] for at in places)]:
        if cells.dtype.kind != "O":
            continue
        labels = cells.dtype.categories if is_categorical(cells) else [*cells[:_MOST_LABELS], cells.array[-1]]
        texts = {label for label in labels if isinstance(label, str)}
        if totals := [text for text in texts if _NAMES_A_TOTAL.fullmatch(text.strip())]:
            is_labelled |= np.asarray(cells.isin(totals))
    return is_labelled


def _sum_the_others(numbers: np.ndarray, is_total: np.ndarray, is_labelled: bool) -> bool:
    """With a label, one column is enough. Subtotals and a grand total together hold the sum twice."""
    numbers = np.where(np.isfinite(numbers), numbers, 0)
    totals, parts = numbers[is_total].sum(axis=0), numbers[~is_total]
    is_telling = (totals != 0) & (np.count_nonzero(parts, axis=0) >= (2 if is_labelled else _FEWEST_PARTS))
    is_telling &= np.abs(numbers[is_total]).max(axis=0) > np.abs(parts).max(axis=0, initial=0)
    is_sum = np.zeros(len(totals), bool)
    for times in (1, 2) if is_total.sum() > 1 else (1,):
        is_sum |= is_telling & np.isclose(totals, times * parts.sum(axis=0), rtol=_ROUNDING, atol=0)
    return bool(is_sum.any()) if is_labelled else 2 * is_sum.sum() > np.count_nonzero(totals) or is_sum.sum() > 1


def _without_rows(data: pd.DataFrame, is_left_out: np.ndarray) -> pd.DataFrame:
    """Their labels are no longer states."""
    rest = data.loc[~is_left_out].copy()
    for at in range(data.shape[1]):
        cells = rest.iloc[:, at]
        if is_categorical(cells):
            gone = set(data.iloc[is_left_out, at].dropna()).difference(cells)
            rest.isetitem(at, cells.cat.remove_categories(list(gone)))
    return rest
