"""What a column's cells look like: codes or measurements, row numbers, identifiers, dates or numbers as text."""

import re
from collections.abc import Collection
from decimal import Decimal
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

DataKind = Literal["discrete", "continuous", "mixed"]
"""What a whole table holds, or what a score takes: categories, measurements or both."""

MAX_STATES = 1_000
MANY_STATES = 20
"""With more different values than this, numbers are seldom codes."""
FIRST_ROWS = 4 * MANY_STATES
"""A look at so many rows shows most measurements for what they are, and saves a pass over the rest."""

FEWEST_ROWS_A_GRADE = 4
"""With fewer, the values are few only because the rows are."""
_MOST_GRADES = 5  # with more values, numbers such as 0, 0.5, 1, ... are a measurement
_FEWEST_IDENTIFIERS = 4  # two or three rows differ by chance
_FEWEST_DIGITS_OF_A_CODE = 5  # as in a postal code
_TIME_TYPES = {"date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64"}  # as pandas infers them
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
CLOCK_TIME = re.compile(r"[0-9]+:[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?")
_DAY = (  # 2024-01-31 or 31/1/24; 31 Jan 2024; January 31, 2024
    rf"[0-9]{{1,4}}([-/.])([0-9]{{1,2}}|{_MONTH})\2[0-9]{{1,4}}"
    rf"|[0-9]{{1,2}} ?{_MONTH} ?[0-9]{{4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
)
_PERIOD = rf"(1[89]|20)[0-9]{{2}}(-(0[1-9]|1[0-2])|[- ]?Q[1-4]| {_MONTH})|{_MONTH}[- ][0-9]{{4}}"  # 2024-01; 2024 Q1
_MOST_STEPS = 100
_QUANTITY = re.compile(r"[\W_]*\d[\d\W_]*((h?k|[cdmnuµ])?(g|l|L|m|mol)|%|(year|month|week|day|hour)s?)([/_]\w+)*")
_DATE = re.compile(rf"({_DAY})(\b|T).*|{_PERIOD}|{CLOCK_TIME.pattern}", re.IGNORECASE)


def is_categorical(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype)


def is_text(cells: pd.Series) -> bool:
    labels = cells.dtype.categories if is_categorical(cells) else cells
    return types.infer_dtype(labels) == "string"


def has_few_values(cells: pd.Series, must_be_whole: bool) -> bool:
    """For floats. Whole numbers turn into floats when a cell is blank, and are categories all the same."""
    if len(np.unique(cells.array[:FIRST_ROWS].dropna())) > MANY_STATES:
        return False
    values = np.asarray(cells.dropna().unique(), dtype=float)
    if must_be_whole and (values != np.round(values)).any():
        return False
    return len(values) <= MANY_STATES


def guessed_kind(cells: pd.Series) -> DataKind:
    """As an analyst would read numbers: many whole ones are measurements, and a few steps such as 0, 0.5, 1 a grade.

    "mixed" leaves it to the column's type.
    """
    if cells.dtype.kind not in "iuf":
        return "mixed"
    if cells.iloc[:FIRST_ROWS].nunique() > MANY_STATES:
        return "continuous"
    n_values = cells.nunique()
    if n_values <= _MOST_GRADES and cells.count() >= FEWEST_ROWS_A_GRADE * n_values:
        return "discrete"
    return "continuous" if n_values > MANY_STATES else "mixed"


def is_whole(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iu":
        return True
    parts = (cells.iloc[:MANY_STATES], cells)  # the first rows usually settle it
    return all((part.dropna() % 1 == 0).all() for part in parts)


def is_numbering(cells: pd.Series) -> bool:
    """Whole numbers, each once, with few left out between them."""
    if cells.dtype.kind not in "iuf" or len(cells) <= MANY_STATES or cells.hasnans:
        return False
    if not holds_whole_numbers(cells):
        return False
    return int(cells.max()) - int(cells.min()) < 2 * len(cells) and cells.is_unique


def holds_whole_numbers(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf" and cells.count() > 0 and np.isfinite(cells.abs().max()) and is_whole(cells)


def holds_labels(cells: pd.Series) -> bool:
    """Texts or other values that can be states, in no order. Dates and numbers as text are none."""
    if is_categorical(cells):
        return not cells.dtype.ordered and cells.count() > 0
    if cells.dtype.kind != "O" or holds_dates(cells) or holds_numbers_as_text(cells):
        return False
    filled = cells.dropna()
    return len(filled) > 0 and (is_text(filled) or all(map(types.is_hashable, filled)))


def differs_in_every_row(cells: pd.Series, n_rows: int | None = None) -> bool:
    """Of labels, which then cannot be the states of a variable. `n_rows` counts any blanks that were dropped too."""
    if not holds_labels(cells):
        return False
    filled = cells.dropna()
    if len(filled) < max(_FEWEST_IDENTIFIERS, min((n_rows or len(cells)) / 2, MANY_STATES)):
        return False
    return filled.iloc[:FIRST_ROWS].is_unique and filled.is_unique


def holds_numbers_as_text(cells: pd.Series) -> bool:
    """Many of them, which are not written as codes are: with a leading 0, or long and all of one length."""
    labels = _many_labels(cells)
    if not labels or pd.to_numeric(pd.Series(labels), errors="coerce").hasnans:
        return False
    if not all(label.isdigit() for label in labels):
        return True
    lengths = set(map(len, labels))
    is_padded = any(len(label) > 1 and label.startswith("0") for label in labels)
    return not (is_padded or (len(lengths) == 1 and max(lengths) >= _FEWEST_DIGITS_OF_A_CODE))


def are_quantities(labels: Collection[object]) -> bool:
    """Numbers or ranges with a unit, such as "0_98_kg_m2" and "5-10 mg"."""
    return all(_QUANTITY.fullmatch(str(label)) for label in labels)


def are_steps_of_a_quantity(counts: pd.Series) -> bool:
    """`counts` is by label. Such labels name nobody, but too many of them are a measurement's values."""
    return len(counts) <= _MOST_STEPS and counts.mean() >= 2 and are_quantities(counts.index)


def holds_dates(cells: pd.Series) -> bool:
    """Or times, or durations. As text it takes many, since a few dates, such as those of batches, make good states."""
    if cells.dtype.kind != "O" or is_categorical(cells):
        return cells.dtype.kind in "mM"
    if len(cells) and isinstance(cells.array[0], str) and not _DATE.fullmatch(cells.array[0]):
        return False  # the first cell settles it for most
    return (
        types.infer_dtype(cells.dropna()) in _TIME_TYPES
        or are_many_dates(_many_labels(cells))
        or _are_single_dates(cells)
    )


def _are_single_dates(cells: pd.Series) -> bool:
    """Few, since the rows are or since it is mostly blank, and hardly any two the same."""
    texts = cells.dropna()
    if not _FEWEST_IDENTIFIERS <= len(texts) <= 2 * MANY_STATES or not is_text(texts):
        return False
    return 2 * texts.nunique() > len(texts) and all(map(_DATE.fullmatch, texts))


def are_many_dates(labels: list[str]) -> bool:
    return len(labels) > MANY_STATES and all(map(_DATE.fullmatch, labels))


def _many_labels(cells: pd.Series) -> list[str]:
    """The different texts of a column of plain text, if there are many."""
    if is_categorical(cells) or not is_text(cells):
        return []
    labels = cells.dropna().unique().tolist()
    return labels if len(labels) > MANY_STATES else []


def with_plain_numbers(cells: pd.Series) -> pd.Series:
    """Numbers that are held as Python objects, as floats. Database drivers return Decimals."""
    if cells.dtype == object:
        cells = cells.infer_objects()
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.CategoricalDtype | pd.StringDtype):
        return cells
    filled = cells.dropna()
    if not all(isinstance(cell, Decimal | Real) and not isinstance(cell, bool) for cell in filled):
        return cells
    if all(isinstance(cell, int | np.integer) for cell in filled):
        return cells  # floats would merge long codes
    return cells.astype(object).where(cells.notna(), np.nan).astype(float)
