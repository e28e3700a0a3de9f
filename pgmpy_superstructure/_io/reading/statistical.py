"""The files of Stata, SPSS and SAS."""

import codecs
import datetime
import io
import re
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..._core.notices import InputError, notify
from . import limits
from .limits import read_as, require_cells
from .typed import TypedTable

# Where a file does not say. Both are western European, and the first can decode any byte.
_STATA_ENCODING = "latin-1"
_SAS_ENCODING = "cp1252"
_UNICODE_STATA = tuple(b"<stata_dta><header><release>%d" % release for release in range(118, 122))  # from Stata 14
_STATA_TYPES = {"int8": "Int64", "int16": "Int64", "int32": "Int64", "float": "float32"}
_STATA_PERIOD = re.compile(r"%-?t([wmqhy])")  # weeks, months, quarters, half-years or years
_MONTHS_A_PERIOD = {"m": 1, "q": 3, "h": 6}
_SAS_ENCODING_BYTE = 70  # 0 there stands for whatever the writing machine used
_LARGEST_EXACT_WHOLE = 2**53
_CHECKS = "its suffix and --encoding"


def read_stata(content: bytes, encoding: str | None) -> TypedTable:
    """The missing values .a to .z are gaps."""
    import pyreadstat

    is_unicode = content.startswith(_UNICODE_STATA)
    with read_as("a Stata file", _CHECKS):
        chosen = None if is_unicode else encoding or _STATA_ENCODING
        frame, metadata = _read_within_limit(pyreadstat.read_dta, content, chosen)
    for name, stored_type in metadata.readstat_variable_types.items():
        is_date = pd.api.types.infer_dtype(frame[name].dropna()) in ("date", "datetime", "datetime64")
        period = _STATA_PERIOD.match(metadata.original_variable_types[name] or "")
        if period and not is_date:
            frame[name] = frame[name].map(partial(_first_day, period[1]), na_action="ignore")
        elif stored_type in _STATA_TYPES and not is_date:
            frame[name] = frame[name].astype(_STATA_TYPES[stored_type])
    table = TypedTable(frame, metadata.variable_value_labels)
    if not is_unicode and encoding is None:
        _warn_of_assumed_encoding(table, _STATA_ENCODING)
    return table


def _first_day(period: str, number: float) -> datetime.date:
    """Stata counts periods from 1960, with 52 weeks to a year. pyreadstat converts only days and times."""
    count = int(number)
    if period == "y":
        return datetime.date(count, 1, 1)
    if period == "w":
        return datetime.date(1960 + count // 52, 1, 1) + datetime.timedelta(weeks=count % 52)
    years, months = divmod(count * _MONTHS_A_PERIOD[period], 12)
    return datetime.date(1960 + years, 1 + months, 1)


def read_spss(content: bytes, encoding: str | None) -> TypedTable:
    """The codes that it declares as missing are gaps. It has no type for whole numbers, so their values tell."""
    import pyreadstat

    with read_as("an SPSS file", _CHECKS):
        frame, metadata = _read_within_limit(pyreadstat.read_sav, content, encoding)
    for name, cells in list(frame.items()):
        if cells.dtype.kind == "f":
            numbers = cells.dropna().to_numpy()
            if (np.abs(numbers) < _LARGEST_EXACT_WHOLE).all() and (numbers % 1 == 0).all():
                frame[name] = cells.astype("Int64")
    ordinal = [name for name, measure in metadata.variable_measure.items() if measure == "ordinal"]
    return TypedTable(frame, metadata.variable_value_labels, ordinal)


def read_sas(content: bytes, encoding: str | None) -> TypedTable:
    """By pandas, which reads some files that pyreadstat does not."""

    def opened(chosen: str | None) -> Any:
        return pd.read_sas(io.BytesIO(content), format="sas7bdat", encoding=chosen, iterator=True)

    with read_as("a SAS data set", _CHECKS):
        header = opened(None)
        require_cells(header.row_count * header.column_count)
        is_declared = content[_SAS_ENCODING_BYTE] != 0 and not header.inferred_encoding.startswith("unknown")
        frame = opened(encoding or (header.inferred_encoding if is_declared else _SAS_ENCODING)).read()
    if not any(map(str, frame.columns)):  # as from a file that R's haven wrote
        raise InputError("its column names cannot be read. Export the table as CSV.")
    table = TypedTable(frame)
    if not is_declared and encoding is None:
        _warn_of_assumed_encoding(table, _SAS_ENCODING)
    return table


def _read_within_limit(read: Callable[..., Any], content: bytes, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """An SPSS file may not declare its number of rows, so the reading stops just past the limit."""
    encoding = None if encoding is None else codecs.lookup(encoding).name  # iconv knows fewer aliases
    metadata = read(io.BytesIO(content), metadataonly=True, encoding=encoding)[1]
    n_columns = max(1, metadata.number_columns)
    require_cells((metadata.number_rows or 0) * n_columns)
    row_limit = 0 if metadata.number_rows else limits.MAX_CELLS // n_columns + 1
    frame, metadata = read(io.BytesIO(content), encoding=encoding, row_limit=row_limit)
    require_cells(frame.size)
    return frame, metadata


def _warn_of_assumed_encoding(table: TypedTable, encoding: str) -> None:
    cells = (column.dropna().unique() for _, column in table.frame.items() if column.dtype.kind == "O")
    labels = (labels.values() for labels in table.value_labels.values())
    for text in chain(table.frame.columns, *cells, *labels):
        if isinstance(text, str) and not text.isascii():
            notify(
                "assumed_encoding",
                f"The file does not say how its text is encoded, so it is read as {encoding}, which gives "
                f"{text[:40]!r}.",
                "If that is garbled, give --encoding, such as utf-8 or cp1251.",
            )
            return
