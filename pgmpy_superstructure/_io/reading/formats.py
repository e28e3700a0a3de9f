"""Choose a file's reader by its suffix."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from ..._core.messages import listed
from ..._core.notices import InputError
from ..._table.checks.orientation import refuse_variables_in_rows
from ..._table.missing_codes import NAMED_CODES
from ..._table.totals import without_totals
from .delimited import delimited_rows, find_delimiter, given_delimiter, tidy
from .encodings import as_utf8
from .limits import read_as, read_within_limit
from .parquet import read_parquet, read_parquet_folder
from .request import ReadingFlags
from .statistical import read_sas, read_sas_transport, read_spss, read_stata
from .text_table import read_text
from .typed import TypedTable, checked
from .workbook import sheet_rows

_TYPED_READERS: dict[str, Callable[[bytes, str | None], TypedTable]] = {
    ".parquet": read_parquet,
    ".dta": read_stata,
    ".sav": read_spss,
    ".zsav": read_spss,
    ".sas7bdat": read_sas,
    ".xpt": read_sas_transport,
}
"""Each takes the file's bytes and the encoding that the user gave."""
_WORKBOOKS = (".xlsx", ".xlsm")
_STREAMS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNREAD = {
    "a Weka ARFF file": ".arff",
    "an SPSS portable file": ".por",
    "an R data file": ".rds .rda .rdata",
    "a workbook in a format other than .xlsx": ".xls .xlsb .ods .numbers",
    "an Arrow file": ".feather .arrow",
    "a JSON file": ".json .jsonl",
    "an HDF5 file": ".h5 .hdf5 .h5ad",
    "a MATLAB file": ".mat",
    "a Python or NumPy file": ".pkl .pickle .npy .npz",
    "a database": ".sqlite .db .mdb .accdb",
    "an archive in a format other than .zip": ".tar .tgz .7z .rar .zst",
    "a document": ".pdf .doc .docx",
}


def read_table(path: Path, **flags: Any) -> pd.DataFrame:
    """Read columns of text as Categorical, of whole numbers as integers, and of other numbers as floats.

    `flags` are the fields of `ReadingFlags`. The index says where each row is in the file. Messages name flags.
    """
    request = ReadingFlags(**flags)
    if request.no_header and request.header_line:
        raise InputError("--no-header and --header-line contradict each other. Choose one.")
    frame = _read(path, request)
    if request.checks_orientation:
        refuse_variables_in_rows(frame, "--transpose", "--no-transpose")
    frame = without_totals(frame)
    if request.na is not None:
        frame.attrs[NAMED_CODES] = tuple(map(tidy, request.na))
    return frame


def _read(path: Path, request: ReadingFlags) -> pd.DataFrame:
    if path.is_dir():
        _require_flags_apply(request, ".parquet")
        return checked(read_parquet_folder(path), request)
    name, content = _unpacked(path)
    suffix = PurePath(name).suffix.lower()
    for kind, suffixes in _UNREAD.items():
        if suffix in suffixes.split():
            raise InputError(f"this is {kind}, which is not read. Export the table as CSV or .xlsx.")
    _require_flags_apply(request, suffix)
    if suffix in _TYPED_READERS:
        return checked(_TYPED_READERS[suffix](content, request.encoding), request)
    first_line = request.header_line or 1
    if suffix in _WORKBOOKS:  # people type into a sheet as they do into a text file, with titles and notes
        rows = sheet_rows(content, request.sheet, request.decimal)
        return read_text((row for row in rows if row.line >= first_line), request, delimiter=",")
    utf8 = as_utf8(content, request.encoding)
    delimiter = given_delimiter(request.separator) or find_delimiter(utf8, first_line, request.may_have_one_column)
    return read_text(delimited_rows(utf8, delimiter, first_line), request, delimiter)


def _require_flags_apply(request: ReadingFlags, suffix: str) -> None:
    if request.sheet is not None and suffix not in _WORKBOOKS:
        raise InputError("--sheet is for .xlsx workbooks. Leave it out.")
    idle_flags = {}
    if suffix in _WORKBOOKS or suffix in _TYPED_READERS:
        idle_flags["--separator"] = bool(request.separator)
    if suffix in _TYPED_READERS:
        idle_flags |= {"--no-header": request.no_header, "--header-line": bool(request.header_line)}
    for flag, is_given in idle_flags.items():
        if is_given:
            raise InputError(f"{flag} does not apply to a file of this format. Leave it out.")


def _unpacked(path: Path) -> tuple[str, bytes]:
    """The name and the bytes of the file, or of the one that it holds."""
    suffix = path.suffix.lower()
    content = path.read_bytes()
    if suffix in _STREAMS:
        with read_as(f"a {suffix} file"), _STREAMS[suffix](io.BytesIO(content)) as stream:
            return path.stem, read_within_limit(stream)
    if suffix != ".zip":
        return path.name, content
    with read_as("a .zip file"):
        archive = zipfile.ZipFile(io.BytesIO(content))
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    names = [name for name in files if not PurePath(name).name.startswith(".")]  # macOS adds hidden companions
    if len(names) != 1:
        held = listed(names) or "no file"
        raise InputError(f"the archive holds {held}, where one table is needed. Unpack it, and give that table.")
    with read_as("a .zip file"), archive.open(names[0]) as stream:
        return names[0], read_within_limit(stream)
