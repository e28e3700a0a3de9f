"""The files of Stata, SPSS and SAS."""

import codecs
import datetime
import io
import math
import re
import struct
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.sas.sas_constants import encoding_names

from . import limits
from .encodings import encoding_of
from .limits import read_as, require_cells
from .typed import TypedTable

_ANY_BYTES = "latin-1"  # turns each byte into one character, and back
_UNICODE_STATA = tuple(b"<stata_dta><header><release>%d" % release for release in range(118, 122))  # from Stata 14
_STATA_TYPES = {"int8": "Int64", "int16": "Int64", "int32": "Int64", "float": "float32"}
_STATA_TIME = re.compile(r"%-?(?:t([cCdwmqhy])|(d))")  # from milliseconds to years; %d is the old form of %td
_MONTHS_A_PERIOD = {"m": 1, "q": 3, "h": 6}
_SPSS_DATE = re.compile(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[0-9.]*")
_SPSS_DURATION = re.compile(r"[DM]?TIME[0-9.]*")
_SPSS_LAYOUT_BYTE = 64  # of a small number, which shows the order of the bytes
_SPSS_WEIGHT_BYTE = 76
_SPSS_HEADER_BYTES = 176
_SAS_MOMENT = re.compile(r"(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|[BE]8601D[NTXZ]|IS8601D[NTZ]|NLDATM[A-Z]*)[0-9.]*")
_SAS_DATE = re.compile(
    r"(DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|YEAR|(DDMMYY|MMDDYY|MMYY|YYMM|YYMMDD|YYQR?)[BCDNPS]?"
    r"|YYMON|WEEK[A-Z]+|WORDDAT[EX]|[BE]8601DA|IS8601DA|NLDATE[A-Z]*|EURDF[A-Z]+)[0-9.]*"
)
_SAS_DURATION = re.compile(r"(TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|[BE]8601TM|IS8601TM)[0-9.]*")
_SAS_ENCODING_BYTE = 70  # 0 there stands for whatever the writing machine used
_START_OF_1960 = np.datetime64("1960-01-01")
_GREGORIAN_START = np.datetime64("1582-10-14")
_SECONDS_A_DAY = 86_400
_LARGEST_EXACT_WHOLE = 2**53
_CHECKS = "its suffix and --encoding"

_Reader = Callable[..., tuple[pd.DataFrame, Any]]


def read_stata(content: bytes, encoding: str | None) -> TypedTable:
    """The missing values .a to .z are gaps."""
    import pyreadstat

    with read_as("a Stata file", _CHECKS):
        if content.startswith(_UNICODE_STATA):
            frame, metadata = _read_within_limit(pyreadstat.read_dta, content, None)
        else:
            frame, metadata = _read_undeclared(pyreadstat.read_dta, content, encoding)
        for name, stored_type in metadata.readstat_variable_types.items():
            if time := _STATA_TIME.match(metadata.original_variable_types[name] or ""):
                frame[name] = _stata_dates(frame[name].astype(float), time[1] or time[2])
            elif stored_type in _STATA_TYPES:
                frame[name] = frame[name].astype(_STATA_TYPES[stored_type])
    labels = {
        name: {code: label for code, label in own.items() if not isinstance(code, str)}  # "a" stands for .a
        for name, own in metadata.variable_value_labels.items()
    }
    return TypedTable(frame, labels)


def _stata_dates(counts: pd.Series, unit: str) -> pd.Series:
    if unit in "cC":
        return _after(_START_OF_1960, counts / 1000)
    if unit == "d":
        return _after(_START_OF_1960, counts * _SECONDS_A_DAY)
    return counts.map(partial(_first_day, unit), na_action="ignore")


def _first_day(period: str, number: float) -> datetime.date:
    """Stata counts periods from 1960, with 52 weeks to a year."""
    count = int(number)
    if period == "y":
        return datetime.date(count, 1, 1)
    if period == "w":
        return datetime.date(1960 + count // 52, 1, 1) + datetime.timedelta(weeks=count % 52)
    years, months = divmod(count * _MONTHS_A_PERIOD[period], 12)
    return datetime.date(1960 + years, 1 + months, 1)


def _durations(seconds: pd.Series) -> pd.Series:
    return pd.Series((seconds.to_numpy(float) * 1000).round().astype("timedelta64[ms]"), seconds.index)


def _after(start: np.datetime64, seconds: pd.Series) -> pd.Series:
    return pd.Series(start + _durations(seconds).to_numpy(), seconds.index)


def read_spss(content: bytes, encoding: str | None) -> TypedTable:
    """The codes that it declares as missing are gaps. It has no type for whole numbers, so their values tell."""
    import pyreadstat

    with read_as("an SPSS file", _CHECKS):
        frame, metadata = _read_within_limit(pyreadstat.read_sav, content, encoding)
        weights = _spss_weights(content, [name for name in frame if metadata.readstat_variable_types[name] != "string"])
    for name, cells in list(frame.items()):
        form = metadata.original_variable_types[name] or ""
        if _SPSS_DATE.fullmatch(form):
            frame[name] = _after(_GREGORIAN_START, cells)
        elif _SPSS_DURATION.fullmatch(form):
            frame[name] = _durations(cells)
        elif cells.dtype.kind == "f":
            numbers = cells.dropna().to_numpy()
            if (np.abs(numbers) < _LARGEST_EXACT_WHOLE).all() and (numbers % 1 == 0).all():
                frame[name] = cells.astype("Int64")
    ordinal = [name for name, measure in metadata.variable_measure.items() if measure == "ordinal"]
    return TypedTable(frame, metadata.variable_value_labels, ordinal, weights)


def _spss_weights(content: bytes, numeric_names: list[str]) -> str | None:
    """The variable that the file is weighted by, which pyreadstat does not report.

    The header gives the number of its record in the dictionary. A text has several records, and a number has one.
    """
    order = "<" if content[_SPSS_LAYOUT_BYTE] else ">"
    (place,) = struct.unpack_from(f"{order}i", content, _SPSS_WEIGHT_BYTE)
    at = _SPSS_HEADER_BYTES
    n_numbers = 0
    for _ in range(place):
        _, width, has_label, n_missing = struct.unpack_from(f"{order}4i", content, at)
        n_numbers += width == 0
        at += 32 + 8 * abs(n_missing)
        if has_label:
            at += 4 + 4 * math.ceil(struct.unpack_from(f"{order}i", content, at - 8 * abs(n_missing))[0] / 4)
    return numeric_names[n_numbers - 1] if n_numbers else None


def read_sas(content: bytes, encoding: str | None) -> TypedTable:
    """pyreadstat leaves out the rows that SAS marked as deleted, and pandas knows more of its encodings."""
    import pyreadstat

    with read_as("a SAS data set", _CHECKS):
        code = content[_SAS_ENCODING_BYTE]
        declared = encoding_names.get(code) if code else None
        return _sas_table(*_read_undeclared(pyreadstat.read_sas7bdat, content, encoding or declared))


def read_sas_transport(content: bytes, encoding: str | None) -> TypedTable:
    import pyreadstat

    with read_as("a SAS transport file", _CHECKS):
        return _sas_table(*_read_undeclared(pyreadstat.read_xport, content, encoding))


def _sas_table(frame: pd.DataFrame, metadata: Any) -> TypedTable:
    for name, cells in list(frame.items()):
        form = (metadata.original_variable_types[name] or "").upper()
        if cells.dtype.kind != "f":
            continue
        if _SAS_MOMENT.fullmatch(form):
            frame[name] = _after(_START_OF_1960, cells)
        elif _SAS_DATE.fullmatch(form):
            frame[name] = _after(_START_OF_1960, cells * _SECONDS_A_DAY)
        elif _SAS_DURATION.fullmatch(form):
            frame[name] = _durations(cells)
    return TypedTable(frame)


def _read_undeclared(read: _Reader, content: bytes, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """For a file that does not say how its text is encoded. Unless the caller does, its texts tell, as a CSV's do."""
    frame, metadata = _read_within_limit(read, content, encoding or _ANY_BYTES)
    if encoding:
        return frame, metadata
    cells = (column.dropna().unique() for _, column in frame.items() if column.dtype.kind == "O")
    labels = (labels.values() for labels in metadata.variable_value_labels.values())
    texts = [text for text in chain(frame.columns, *cells, *labels) if isinstance(text, str) and not text.isascii()]
    if not texts:
        return frame, metadata
    return _read_within_limit(read, content, encoding_of("\n".join(texts).encode(_ANY_BYTES)))


def _read_within_limit(read: _Reader, content: bytes, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """A file may not declare its number of rows, so the reading stops just past the limit.

    Dates are left as numbers, since pyreadstat knows only some of their formats, and drops the days of a duration.
    """
    encoding = None if encoding is None else codecs.lookup(encoding).name  # iconv knows fewer aliases
    metadata = read(io.BytesIO(content), metadataonly=True, encoding=encoding)[1]
    n_columns = max(1, metadata.number_columns)
    require_cells((metadata.number_rows or 0) * n_columns)
    row_limit = 0 if metadata.number_rows else limits.MAX_CELLS // n_columns + 1
    frame, metadata = read(
        io.BytesIO(content), encoding=encoding, row_limit=row_limit, disable_datetime_conversion=True
    )
    require_cells(frame.size)
    return frame, metadata
