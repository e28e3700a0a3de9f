"""Words and numbers that stand for a gap, such as "n/a" and 999."""

import math
import re
from collections.abc import Collection, Hashable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.notices import InputTypeError

NAMED_CODES = "na"
"""The key in a DataFrame's `attrs` under which a reader notes the texts that it was told to read as gaps."""

_SURE_WORD = re.compile(r"[nN]/[aA]|[nN]\.[aA]\.?|NA|<NA>|NaN|nan|NaT|NULL|\\N|\?|\.|#(N/?[ADV]|[A-Z/0¡Ё-Я]+[!?])")
_WORD = re.compile(
    r"na|nan|null|[-\u2013\u2014.?]+|\.[a-z]|\(?(missing|blank|empty)\)?|unk(nown)?|refused|no (answer|data|response)"
    r"|(do ?n[o'\u2019]?t|did not) know|not (available|applicable|known|recorded|reported|measured|done|asked|stated)",
    re.IGNORECASE,
)


def is_surely_missing(text: str) -> bool:
    """As programs write a gap. "Na" and "null" may be states, of an element or a genotype."""
    return _SURE_WORD.fullmatch(text) is not None


def is_missing_word(text: str) -> bool:
    """Among numbers. "None" may mean 0, and "ND" a value too small to detect."""
    return is_surely_missing(text) or _WORD.fullmatch(text.strip("[]")) is not None


class MissingCodes(NamedTuple):
    """A schema remembers them, so that new rows are read as the first ones were."""

    by_column: Mapping[Hashable, tuple[Any, ...]] = {}  # an empty tuple says that the column has none
    everywhere: tuple[str, ...] = ()  # as they were named to the file's reader

    def among(self, names: Collection[Hashable]) -> "MissingCodes":
        return self._replace(by_column={name: codes for name, codes in self.by_column.items() if name in names})

    def as_gaps(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A new frame, if any cell holds a code."""
        if not self.everywhere and not any(self.by_column.values()):
            return rows
        rows = rows.copy(deep=False)
        for place, name in enumerate(rows.columns):
            if codes := (*self.by_column.get(name, ()), *self.everywhere):
                rows.isetitem(place, _without(rows.iloc[:, place], codes))
        return rows


def _without(cells: pd.Series, codes: tuple[Any, ...]) -> pd.Series:
    """A code is the same as a number and as its text."""
    numbers = pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce").dropna().to_numpy(float)
    if cells.dtype.kind in "iuf":
        is_single = cells.dtype.kind == "f" and cells.dtype.itemsize == 4  # -99.9 differs in 32 and 64 bits
        is_code = np.isin(cells.to_numpy(float, na_value=np.nan), numbers.astype(np.float32) if is_single else numbers)
    elif cells.dtype.kind in "OM":
        texts = cells.astype(object).map(lambda cell: str(cell).strip())
        is_code = texts.isin(list(map(str, codes))) | pd.to_numeric(texts, errors="coerce").isin(numbers)
    else:
        return cells
    if not is_code.any():
        return cells
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.cat.remove_categories(cells[is_code].dropna().unique().tolist())
    return (cells.convert_dtypes() if cells.dtype.kind in "iu" else cells).mask(is_code)


def read_missing_codes(given: Any) -> dict[Hashable, tuple[Any, ...]]:
    """The option `missing_codes`. One code stands for a list of it."""
    if not isinstance(given, Mapping | None):
        raise InputTypeError(f'missing_codes must map columns to codes, such as {{"age": [999]}}, not {given!r}.')
    lists = {name: codes if pd.api.types.is_list_like(codes) else [codes] for name, codes in (given or {}).items()}
    for name, codes in lists.items():
        if not all(isinstance(code, str) or (isinstance(code, Real) and math.isfinite(code)) for code in codes):
            raise InputTypeError(f"missing_codes gives {name!r} the codes {codes!r}. Give numbers or texts.")
    return {
        name: tuple(code if isinstance(code, str) else float(code) for code in codes) for name, codes in lists.items()
    }


def codes_in_words(codes: tuple[Any, ...]) -> str:
    return " and ".join(repr(code) if isinstance(code, str) else f"{code:.10g}" for code in codes)
